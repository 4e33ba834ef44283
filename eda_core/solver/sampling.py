"""LFDA at doubling population sizes, for functions on which single flips mislead.

These are noisy functions, and those whose strings must be repaired.
"""

import itertools
import math

import numpy as np

from eda_core import kernels
from eda_core.algorithms.base import Run
from eda_core.arrays import Bytes
from eda_core.solver.populations import (
    feasible_strings,
    largest_population,
    model_of_better_half,
    uniform_strings,
)
from eda_core.steps import Lane
from eda_core.strings import Strings

FIRST_POPULATION = 12  # Times √n.
PATIENCE = 5  # A population ends after so many generations without a better mean.


class Uniform:
    """For a space so small that most strings near the good ones are known."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def lane(self) -> Lane:
        while True:
            yield uniform_strings(self.run.problem, 64, self.run.random)


class Sampling:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.favourite: Bytes | None = None  # Of the last population that ended.

    def lane(self) -> Lane:
        size = FIRST_POPULATION * math.isqrt(self.run.problem.n)
        for doublings in itertools.count():
            # The first population is too small to tell linkage from chance.
            yield from self._evolve(
                min(size << doublings, largest_population(self.run)), doublings > 0
            )

    def _evolve(self, size: int, linked: bool) -> Lane:
        run = self.run
        rows, scores = yield from feasible_strings(run, size)
        strings, record, idle = Strings.pack(rows), -math.inf, 0
        while idle < PATIENCE:
            mean, _ = kernels.selection.mean_and_deviation(scores, run.problem.ranking.floor)
            record, idle = max(record, mean), 0 if mean > record else idle + 1
            model = model_of_better_half(run, strings, scores, linked)
            strings = run.problem.repair(model.sample(size, run.random), run.random)
            scores = yield strings
        # The most common string, which no single lucky value decides.
        rows, counts = np.unique(strings.rows(dtype=np.uint8), axis=0, return_counts=True)
        self.favourite = rows[counts.argmax()]
