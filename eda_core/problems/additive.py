"""Additively decomposed functions (Mühlenbein and Höns, definitions 4 and 5)."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError, Unsuitable
from eda_core.garbage import collector_paused
from eda_core.problems.base import KernelProblem, Problem
from eda_core.problems.elimination import (
    MAX_BYTES,
    Elimination,
    Triangulation,
    best_string,
    triangulate,
    working_bytes,
)
from eda_core.problems.terms import Terms
from eda_core.spaces import Bits, Space
from eda_core.strings import Strings

MAX_EDGES = 50_000_000
# Within these the exact solver takes about a second at most, so it supplies a default target.
CHEAP_SIZE, CHEAP_CLIQUE, CHEAP_ENTRIES = 2**17, 28, 2**29
T = TypeVar("T")


class ADF(KernelProblem):
    """A sum of sub-functions, each given as (variables, table).

    `terms` holds them as given, shuffled. `score_terms` holds them maximised, with a finite
    penalty in place of each infinity, so that a search can tell how infeasible a string is.
    """

    def __init__(
        self,
        n: int,
        terms: Terms | Iterable[tuple[Sequence[int], ArrayLike]],
        *,
        minimize: bool = False,
        optimum: float | None = None,
        solution: ArrayLike | None = None,
        grid: ArrayLike | None = None,
        shuffle: int | None = None,
    ) -> None:
        super().__init__(
            n,
            minimize=minimize,
            optimum=optimum,
            solution=solution,
            shuffle=shuffle,
            space=self._space(n),
        )
        terms = terms if isinstance(terms, Terms) else Terms.from_tables(terms)
        outside = terms.variables[(terms.variables < 0) | (terms.variables >= self.n)]
        if len(outside):
            raise InputError(f"Variable {outside[0]} is not among 0 to {self.n - 1}.")
        self.grid = None if grid is None else np.asarray(grid, np.int64)  # Variables by cell.
        if self.shuffle:
            terms = terms.relabelled(self.shuffle.place, self.shuffle.flipped)
            self.grid = None if self.grid is None else self.shuffle.place[self.grid]
        self.terms = terms
        self.score_terms = terms._replace(values=self._finite_scores())
        self._derived: dict[Any, Any] = {}

    def _space(self, n: int) -> Space:
        return Bits(n)

    def _finite_scores(self) -> Floats:
        scores = self.sign * self.terms.values
        if not (scores < np.inf).all():
            raise InputError(
                f"A table holds {self.terms.values[np.argmin(scores < np.inf)]}. Entries must be "
                f"finite, or {-self.sign * np.inf} for what is infeasible."
            )
        feasible = scores > -np.inf
        sizes = np.where(feasible, np.abs(scores), 0.0)
        count, whole = len(self.terms.origin), (sizes == np.round(sizes)).all()
        if whole and feasible.all() and sizes.max(initial=0) < 2**53 / max(count, 1):
            return scores  # Every sum is exact, so the terms need not be gone through.
        bound = float(self.terms.largest(sizes).sum())
        if bound >= 2**53 or not whole:
            self.tolerance = count * float(np.finfo(float).eps) * bound
        if feasible.all():
            return scores
        self.infeasible_score = -2 * (bound or 1.0)
        return np.where(feasible, scores, 2 * self.infeasible_score)

    def scores(self, strings: Strings) -> Floats:
        return kernels.additive.evaluate(strings.words, strings.size, *self.score_terms)

    @property
    def sub_functions(self) -> list[tuple[tuple[int, ...], Floats]]:
        """The pairs of variables and table, in the problem's own terms."""
        return [(tuple(scope), self.terms.table(t)) for t, scope in enumerate(self.terms.scopes())]

    @functools.cached_property
    def edges(self) -> Ints:
        """G_ADF: the pairs i < j that share a sub-function, sorted."""
        start, variables = self.terms.start, self.terms.variables
        sizes = np.diff(start)
        if (pairs := int((sizes * (sizes - 1) // 2).sum())) > MAX_EDGES:
            raise Unsuitable(
                f"The sub-functions join {pairs:,} pairs of variables; the limit for a "
                f"function's graph is {MAX_EDGES:,}."
            )
        codes = [np.empty(0, np.int64)]
        for k in np.unique(sizes[sizes > 1]):
            scopes = np.sort(variables[start[:-1][sizes == k, None] + np.arange(k)], axis=1)
            low, high = np.triu_indices(k, 1)
            codes.append((scopes[:, low] * self.n + scopes[:, high]).ravel())
        ordered = np.sort(np.concatenate(codes))
        return np.column_stack(np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], self.n))

    def derived(self, derive: Callable[..., T], *arguments: Any) -> T:
        """derive(self, *arguments), worked out once for all the runs on this problem."""
        key = (derive, arguments)
        if key not in self._derived:
            with collector_paused():
                self._derived[key] = derive(self, *arguments)
        return self._derived[key]


def triangulation(problem: ADF, limit: int) -> Triangulation | int:
    """As `triangulate`, for a function's graph."""
    widest = int(np.diff(problem.terms.start).max(initial=0))
    if widest > limit:
        return widest
    # A step removes fewer edges than its clique's size.
    if len(problem.edges) >= problem.n * limit:
        return len(problem.edges) // problem.n + 1
    return triangulate(problem.n, problem.edges, limit)


class SolvedADF(ADF):
    """An additive function whose optimum, unless stated, is worked out if that is cheap."""

    @functools.cached_property
    def optimum(self) -> float | None:
        if max(self.n, len(self.terms.variables)) > CHEAP_SIZE:
            return None
        found = self.derived(triangulation, CHEAP_CLIQUE)
        if isinstance(found, int):
            return None
        tree = Elimination(*found)
        if tree.entries > CHEAP_ENTRIES or working_bytes(tree, 1 / 8) > MAX_BYTES:
            return None
        best = self(best_string(tree, self.score_terms))
        return best if math.isfinite(best) else None


def require_additive(problem: Problem, who: str) -> ADF:
    if not isinstance(problem, ADF):
        raise Unsuitable(
            f"{who} needs the sub-functions of an additive problem, and {type(problem).__name__} "
            "is a black box. Give it as an ADF, or use lfda or ldfa, which find the structure."
        )
    return problem
