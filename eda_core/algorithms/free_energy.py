"""Algorithms that minimise the free energy (Mühlenbein and Höns, section 4)."""

import dataclasses

import numpy as np

from eda_core.algorithms.annealed import Annealed
from eda_core.algorithms.base import Run
from eda_core.algorithms.fda import Factorizing
from eda_core.inference.approximation import Approximation
from eda_core.inference.clusters import factorization_graph, require_regions
from eda_core.inference.independent import descend, require_mean_field
from eda_core.inference.potentials import Potentials
from eda_core.inference.region_graph import Propagation, RegionGraph
from eda_core.models.factorized import FactorizedModel
from eda_core.problems.additive import ADF
from eda_core.problems.base import Problem
from eda_core.settings import Count, Positive
from eda_core.steps import Steps
from eda_core.structure.factorization import Factorization
from eda_core.structure.factorize import Method, factorize


@dataclasses.dataclass(frozen=True, kw_only=True)
class FreeEnergyEDA(Annealed):
    """Each generation iterates on from the last, and notes whether that converged."""

    tolerance: Positive = 1e-3
    max_iterations: Count = 300

    def note(self, run: Run, reached: Approximation) -> None:
        run.notes |= {
            "free_energy": reached.free_energy,
            "iterations": reached.iterations,
            "unconverged": int(not reached.converged),
        }


@dataclasses.dataclass(frozen=True, kw_only=True)
class MeanField(FreeEnergyEDA):
    """Independent bits at the mean-field fixed point of the sub-functions, under a rising β."""

    def check(self, problem: Problem) -> None:
        require_mean_field(problem)

    def prepare(self, run: Run) -> Steps[float]:
        yield from ()
        assert run.structure
        run.memory = np.full(run.problem.n, 0.5)
        return run.structure.derived(Potentials).spread

    def model(self, run: Run, beta: float) -> FactorizedModel:
        assert run.structure
        reached = descend(
            run.structure, beta, run.memory, run.random, self.tolerance, self.max_iterations
        )
        self.note(run, reached)
        run.partial_evaluations += reached.iterations * len(run.structure.terms.variables)
        run.memory = reached.marginals
        return FactorizedModel.independent(reached.marginals)


def _regions(problem: ADF, method: Method, cut: int) -> tuple[Factorization, RegionGraph]:
    factorization = factorize(problem, method, cut=cut)
    return factorization, factorization_graph(problem, factorization)


@dataclasses.dataclass(frozen=True, kw_only=True)
class BKDA(Factorizing, FreeEnergyEDA):
    """The Bethe-Kikuchi distribution algorithm: FDA's factors at the least free energy."""

    def check(self, problem: Problem) -> None:
        additive = require_regions(problem, "BKDA")
        super().check(additive)
        additive.derived(_regions, self.factorization, self.cut)  # It refuses what is too large.

    def prepare(self, run: Run) -> Steps[float]:
        yield from ()
        assert run.structure
        factorization, graph = run.structure.derived(_regions, self.factorization, self.cut)
        run.partial_evaluations += graph.term_entries
        run.memory = factorization, Propagation(graph)
        return graph.potentials.spread

    def model(self, run: Run, beta: float) -> FactorizedModel:
        factorization, propagation = run.memory
        self.note(run, propagation.minimize(beta, self.tolerance, self.max_iterations))
        return propagation.model(factorization)
