"""The best string of a run that trusts no single value, since noise can appear anywhere."""

import dataclasses
import math
import sys

import numpy as np

from eda_core import kernels
from eda_core.archive.best import Archive
from eda_core.archive.leaders import Shortlist
from eda_core.arrays import Floats, Ints
from eda_core.problems.base import Problem
from eda_core.strings import Strings

ROUNDING = 1e-13  # Values that differ by a smaller share were only summed in another order.
# Where a function has few values, as a game has, chance often repeats one: so the repeats that
# confirm a string are this number divided by the number of values seen.
REPEATS_BY_VALUES, LEAST_REPEATS = 48, 2
# Under noise a mean reaches the target if it clears it by so many standard errors after the
# first number of calls, or at all after the second.
STANDARD_ERRORS, CLEAR_REPEATS, AMPLE_REPEATS = 4.0, 16, 256
LEVEL_ERRORS = 2.5  # A mean that falls short by fewer standard errors may yet be the target.
WORSE_ERRORS = 1.2  # A rival that trails the answer by more is turned down.


class Repeats(Strings):
    """Copies of a string that has been evaluated before. Their values are not lucky ones.

    Those of an `answer` make it the run's best string. The others only help to choose one.
    """

    __slots__ = ("answer", "x")

    def __init__(self, x: Ints, count: int, answer: bool = True) -> None:
        super().__init__(Strings.pack(np.tile(x, (count, 1))).words, count)
        self.x, self.answer = x.astype(np.int64), answer

    def head(self, size: int) -> "Repeats":
        return self if size >= self.size else Repeats(self.x, size, self.answer)

    def tail(self, start: int) -> "Repeats":
        return self.head(self.size - start)


@dataclasses.dataclass
class Measured:
    """A string with its repeated scores."""

    x: Ints
    floor: float
    scores: Floats = dataclasses.field(default_factory=lambda: np.empty(0))
    mean: float = -math.inf
    deviation: float = 0.0
    error: float = math.inf  # The standard error of the mean.

    def lead(self, other: "Measured") -> float:
        """In standard errors of the difference."""
        if self.mean == other.mean:
            return 0.0
        error, gap = math.hypot(self.error, other.error), self.mean - other.mean
        return gap / error if 0 < error < math.inf else math.copysign(math.inf, gap)

    def add(self, scores: Floats) -> None:
        self.scores = np.concatenate([self.scores, scores])
        feasible = np.count_nonzero(self.scores > self.floor)
        mean, deviation = kernels.selection.mean_and_deviation(self.scores, self.floor)
        # A call may fail by chance, but a string that is mostly infeasible is no answer.
        self.mean = mean if 2 * feasible >= len(self.scores) else float(np.sort(self.scores)[0])
        if feasible > 1:
            self.error = deviation / math.sqrt(feasible - 1)
            self.deviation = self.error * math.sqrt(feasible)


class CheckedArchive(Archive):
    """A best string counts once repeats have confirmed it. Under noise its score is their mean."""

    def __init__(self, problem: Problem, goal: float, top: int) -> None:
        super().__init__(problem, goal, top)
        self.most_repeats = sys.maxsize  # A small budget lowers it.
        self.gained_at = 0  # As `evaluations_to_best`, but for a lead that chance does not explain.
        self._trusted = problem.noisy is False
        self._values: set[float] = set()
        self._confirmations = self._lapses = 0
        self._answer: Measured | None = None  # The scores since it became the answer.
        self._measured: dict[bytes, Measured] = {}

    @property
    def repeats(self) -> int:
        return len(self._answer.scores) if self._answer else self._confirmations

    @property
    def repeats_to_confirm(self) -> int:
        """How many repeats a new best string needs while no noise is known."""
        wanted = max(LEAST_REPEATS, REPEATS_BY_VALUES // max(2, len(self._values)))
        return 0 if self._trusted else min(wanted, self.most_repeats)

    @property
    def solved(self) -> bool:
        if self.best_score < self.goal:
            return False
        if not self.noisy:
            return self.repeats >= self.repeats_to_confirm
        if not self._answer or self.repeats < CLEAR_REPEATS:
            return False
        margin = STANDARD_ERRORS * self._answer.error
        return self.repeats >= AMPLE_REPEATS or 0 < margin <= self.best_score - self.goal

    @property
    def is_level_with_target(self) -> bool:
        """Whether all of the answer's repeats together cannot tell it from the target."""
        if not self._answer or self.repeats < CLEAR_REPEATS:
            return False
        known = self.measured(self._answer.x)
        return self.goal - known.mean < LEVEL_ERRORS * known.error < math.inf

    @property
    def stopping_score(self) -> float:
        return math.inf if self.noisy or self.best_score >= self.goal else self.goal

    @property
    def shortlist(self) -> Shortlist:
        plain = super().shortlist
        if not self.noisy or not self._measured:
            return plain
        rows = Strings.pack([each.x for each in self._measured.values()])
        means = np.array([each.mean for each in self._measured.values()])
        return plain._replace(batches=((rows, means),))

    def measured(self, x: Ints) -> Measured:
        key = np.packbits(x).tobytes()
        return self._measured.setdefault(key, Measured(x.astype(np.int64), self.ranking.floor))

    def is_clearly_worse(self, x: Ints, other: Ints) -> bool:
        """By the noise of the answers, which a few calls of their own could not show."""
        ours, theirs = self.measured(x), self.measured(other)
        if not len(theirs.scores):
            return False
        error = self.noise * math.sqrt(1 / len(ours.scores) + 1 / len(theirs.scores))
        return ours.mean < theirs.mean - WORSE_ERRORS * error

    def add(self, batch: Strings, scores: Floats) -> None:
        if isinstance(batch, Repeats):
            self.evaluations += len(scores)
            self._add_repeats(batch, scores)
        elif not self.noisy:
            if len(self._values) < REPEATS_BY_VALUES:
                self._values.update(scores[:REPEATS_BY_VALUES].tolist())
            super().add(batch, scores)
        else:
            counted = self.evaluations + len(scores)
            if self.best_x is None:  # The first value has won no contest, so it is not lucky.
                super().add(batch, scores[:1])
            self.constant &= bool((scores == self.best_score).all())
            self.evaluations = counted

    def _improve(self, batch: Strings, scores: Floats, best: int) -> None:
        super()._improve(batch, scores, best)
        self._confirmations = self._lapses = 0
        self.gained_at = self.evaluations_to_best

    def _add_repeats(self, batch: Repeats, scores: Floats) -> None:
        is_best = self.best_x is not None and np.array_equal(batch.x, self.best_x)
        if not self.noisy:
            if not is_best:  # It was overtaken while it waited for a worker.
                return
            # One failed call says nothing about noise.
            given = scores[(scores > -np.inf) | (self.best_score == -np.inf)]
            self._lapses += len(scores) - len(given)
            agree = np.isclose(given, self.best_score, ROUNDING, self.ranking.tolerance).all()
            if agree and self._lapses <= 1:
                self._confirmations += len(given)
                return
            self.noisy, self.constant = True, False
        self.measured(batch.x).add(scores)
        if batch.answer:
            if not is_best and self.best_x is not None:
                if self.measured(batch.x).lead(self.measured(self.best_x)) > STANDARD_ERRORS:
                    self.gained_at = self.evaluations
                self.best_x, self.evaluations_to_best = batch.x, self.evaluations
            self._note_answer(scores, is_best)

    def _note_answer(self, scores: Floats, is_best: bool) -> None:
        assert self.best_x is not None
        is_first = self._answer is None
        # An ample sample stands alone: else an unlucky start could hide the target for long.
        if not self._answer or not is_best or len(scores) >= AMPLE_REPEATS:
            self._answer = Measured(self.best_x, self.ranking.floor)
        self._answer.add(scores)
        # A running mean, since two or three calls give a poor estimate.
        weight = min(1, len(self._answer.scores) / 8) if self.noise else 1
        self.noise += weight * (self._answer.deviation - self.noise)
        self.best_score = self._answer.mean
        row = np.array([[self.evaluations, self.ranking.value_of(self.best_score)]])
        # The improvements before the first mean were lucky draws.
        self._improvements = [row] if is_first else [*self._improvements, row]
