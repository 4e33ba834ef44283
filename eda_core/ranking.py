"""From a function's values to scores, of which more is always better, and back."""

import dataclasses
import math
from typing import ClassVar

import numpy as np

from eda_core.arrays import Floats

# A violation becomes a score far below every value. Powers of two keep that exact.
VIOLATION_SCALE = 2.0**600
LEAST_VIOLATION, MOST_VIOLATION = 2.0**-200, 2.0**300
CONSTRAINED_FLOOR = -LEAST_VIOLATION * VIOLATION_SCALE


@dataclasses.dataclass(frozen=True)
class Ranking:
    """One objective. A string that scores `floor` or less is infeasible."""

    takes_violations: ClassVar[bool] = False

    sign: float
    tolerance: float = 0.0  # Scores that differ by no more are equal up to rounding.
    floor: float = -math.inf

    def scores(self, values: Floats, violations: Floats | None = None) -> Floats:
        return self.sign * values

    def value_of(self, score: float) -> float:
        """A score in the problem's own terms; the worst infinity if it is infeasible."""
        return self.sign * (score if score > self.floor else -math.inf) + 0.0

    def violation_of(self, score: float) -> float:
        return 0.0 if score > self.floor else math.inf

    def goal(self, target: float) -> float:
        """The least score that reaches a target."""
        return max(self.sign * target - self.tolerance, math.nextafter(self.floor, math.inf))

    def magnitudes(self, scores: Floats) -> Floats:
        """The scores of one population, for methods that use their sizes and not only the order."""
        return scores


@dataclasses.dataclass(frozen=True)
class Constrained(Ranking):
    """Feasible strings by their values, and below them the others by their violations."""

    takes_violations = True

    floor: float = CONSTRAINED_FLOOR

    def scores(self, values: Floats, violations: Floats | None = None) -> Floats:
        scores = self.sign * values
        graded = np.where(scores > self.floor, scores, -np.inf)
        if violations is None:
            return graded
        bounded = violations.clip(LEAST_VIOLATION, MOST_VIOLATION)
        return np.where(violations > 0, -VIOLATION_SCALE * bounded, graded)

    def violation_of(self, score: float) -> float:
        return 0.0 if score > self.floor else -score / VIOLATION_SCALE

    def magnitudes(self, scores: Floats) -> Floats:
        feasible = scores > self.floor
        return np.where(feasible, scores, -np.inf) if feasible.any() else scores / VIOLATION_SCALE
