"""Algorithms that select nothing: they work out p_β from the function, under a rising β."""

import dataclasses
from abc import abstractmethod

from eda_core import kernels
from eda_core.algorithms.base import Run
from eda_core.algorithms.factorized import Tracking
from eda_core.inference.potentials import MAX_EXPONENT
from eda_core.models.base import Model
from eda_core.settings import Positive
from eda_core.steps import Generation, Steps

FLAT_GENERATIONS = 10  # After so many in a row with one value, at 1,000 times the β, a run ends.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Annealed(Tracking):
    """A subclass defines `prepare` and `model`."""

    applies_local_search = True

    delta_beta: Positive | None = None
    delta_beta_scale: Positive = 1.0

    @abstractmethod
    def prepare(self, run: Run) -> Steps[float]:
        """Fill `run.memory`. Return the size of a large difference in fitness."""

    @abstractmethod
    def model(self, run: Run, beta: float) -> Model:
        """The Boltzmann distribution, or an approximation. `run.model` is still the last one."""

    def search(self, run: Run) -> Steps[str]:
        problem = run.problem
        _, scores = yield from self.evaluated(run, run.first_population())
        yield Generation(scores)
        spread = (yield from self.prepare(run)) or 1.0
        beta, flat = 0.0, 0
        while True:
            _, deviation = kernels.selection.mean_and_deviation(scores, problem.infeasible_score)
            if self.delta_beta:
                beta += self.delta_beta
            elif deviation > problem.tolerance and (scores != scores[0]).any():
                beta, flat = beta + self.delta_beta_scale / deviation, 0
            elif flat < FLAT_GENERATIONS:
                beta, flat = max(2 * beta, 1 / spread), flat + 1
            else:
                return "converged"
            beta = run.notes["beta"] = min(beta, MAX_EXPONENT / spread)
            model = run.model = self.model(run, beta)
            _, scores = yield from self.evaluated(run, model.sample(run.population, run.random))
            yield Generation(scores)
            if model.gives_one_string():
                return "converged"
