"""The Boltzmann distribution of an additive function, exactly (definition 1, theorem 9)."""

import functools
import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.errors import Unsuitable
from eda_core.inference.exact import require_memory, require_unconstrained
from eda_core.inference.potentials import NOTHING_FEASIBLE, Potentials
from eda_core.inference.tables import checked_variables, project
from eda_core.models.factorized import FactorizedModel
from eda_core.models.table import require_full_table
from eda_core.problems.base import Problem
from eda_core.problems.elimination import collect
from eda_core.random import Random
from eda_core.settings import MAX_POPULATION_BITS, Natural, Range, checked
from eda_core.structure.junction import junction_tree
from eda_core.structure.network import Graph


class Boltzmann:
    """p(x) = exp(β f(x)) / Z, with −f for a minimised problem, through the junction tree.

    The variables of each set in `together` share a clique, which makes their marginal cheap.
    """

    def __init__(
        self, problem: Problem, beta: float = 1.0, together: Sequence[Sequence[int]] = ()
    ) -> None:
        self.problem = additive = require_unconstrained(problem, "The Boltzmann distribution")
        potentials = additive.derived(Potentials)
        self.beta = beta = potentials.checked_beta(beta)
        self.tree = tree = junction_tree(additive)
        if len(together):
            sets = [checked_variables(variables, problem.n) for variables in together]
            pairs = [(a, b) for variables in sets for a in variables for b in variables if a < b]
            edges = np.concatenate([additive.edges, np.array(pairs, np.int64).reshape(-1, 2)])
            self.tree = tree = junction_tree(Graph(problem.n, edges))
        require_memory(tree, 16)  # The conditionals, and later the separators' marginals.

        self._table_start = tree.table_start(1 << tree.widths)
        self._conditionals = np.empty(self._table_start[-1])
        terms = potentials.terms
        terms = terms._replace(values=potentials.exponents(terms.values, beta))
        log_sum = collect(
            tree, terms, self._table_start, np.empty(0, np.uint64), self._conditionals
        )
        if log_sum == -math.inf:
            raise Unsuitable(NOTHING_FEASIBLE)
        self.log_partition: float = log_sum + beta * potentials.offset  # ln Z

    @functools.cached_property
    def model(self) -> FactorizedModel:
        """The distribution as a Bayesian network (eq. 13 and 15)."""
        return FactorizedModel(self.tree.network, self._conditionals)

    @functools.cached_property
    def _distributed(self) -> tuple[Floats, Floats]:
        tree = self.tree
        return kernels.elimination.distribute(
            tree.order,
            tree.start,
            tree.separators,
            tree.parent,
            self._table_start,
            self._conditionals,
        )

    @property
    def marginals(self) -> Floats:
        """p(x_i = 1) for each variable."""
        return self._distributed[0]

    def marginal(self, variables: Sequence[int]) -> Floats:
        """The joint distribution of any few variables, with an axis for each."""
        variables = checked_variables(variables, self.problem.n)
        require_full_table(len(variables), "A marginal")
        if not variables:
            return np.ones(())
        step = int(self.tree.step_of[list(variables)].min())
        first = int(self.tree.order[step])
        clique = (*self.tree.separator(step), first)
        if not set(variables) <= set(clique):
            return Boltzmann(self.problem, self.beta, [variables]).marginal(variables)
        table = slice(*self._table_start[first : first + 2])
        mass, ones = self._distributed[1][table], self._conditionals[table]
        joint = np.column_stack([mass * (1 - ones), mass * ones]).reshape((2,) * len(clique))
        return project(joint, clique, variables)

    def sample(self, size: int, seed: int = 0) -> Ints:
        """Independent strings, with shape (size, n)."""
        most = MAX_POPULATION_BITS // 64 // self.problem.n  # Each bit becomes a word.
        size = checked("size", size, Annotated[int, Range(least=0, most=most)])
        return self.model.sample(size, Random(checked("seed", seed, Natural))).rows()
