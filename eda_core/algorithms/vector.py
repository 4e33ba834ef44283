"""Algorithms that move a vector of probabilities: PBIL and the compact GA."""

import dataclasses

import numpy as np

from eda_core import kernels
from eda_core.algorithms.base import Algorithm, Run
from eda_core.algorithms.factorized import Margin
from eda_core.algorithms.generational import EDA
from eda_core.arrays import Floats
from eda_core.models.factorized import FactorizedModel
from eda_core.settings import Share
from eda_core.steps import Generation, Steps
from eda_core.strings import Strings

RESOLUTION = 2.0**-40


def are_alike(strings: Strings) -> bool:
    return not (strings.ones() % strings.size).any()


def last_vector(run: Run) -> Floats:
    last = run.model
    return last.probabilities if isinstance(last, FactorizedModel) else np.full(run.problem.n, 0.5)


def settled(vector: Floats, margin: float) -> Floats:
    """Within the margin. What only tends to 0 or 1 arrives there, so that a run can converge."""
    nearest = np.rint(vector)
    vector = np.where(np.abs(vector - nearest) < RESOLUTION, nearest, vector)
    return vector.clip(margin, 1 - margin) if margin else vector


@dataclasses.dataclass(frozen=True, kw_only=True)
class PBIL(EDA):
    """Population-based incremental learning: a vector moves towards the selected strings."""

    learning_rate: Share = 0.1
    margin: Margin = 0.0

    def model(self, run: Run, selected: Strings, scores: Floats) -> FactorizedModel:
        vector = last_vector(run)
        vector = vector + self.learning_rate * (selected.ones() / selected.size - vector)
        return FactorizedModel.independent(settled(vector, self.margin))


@dataclasses.dataclass(frozen=True, kw_only=True)
class cGA(Algorithm):
    """The compact GA: two strings compete, and a vector moves 1 / N towards the winner."""

    applies_local_search = True

    margin: Margin = 0.0

    def search(self, run: Run) -> Steps[str]:
        size = run.population
        levels = np.full(run.problem.n, float(size))
        strings, scores = yield from self.evaluated(run, run.first_population())
        recent = scores.tolist()
        while True:
            pair, certain = kernels.compact.compete(
                run.random.state, levels, 2 * size, self.margin, strings.words, scores
            )
            if len(recent) >= size:
                yield Generation(np.array(recent[:size]))
                del recent[:size]
            if certain or len(recent) < 2:
                run.model = FactorizedModel.independent(levels / (2 * size))
            if certain:
                yield from self.evaluated(run, Strings(pair, 2).head(1))
                return "converged"
            strings, scores = yield from self.evaluated(run, Strings(pair, 2))
            recent += scores.tolist()
