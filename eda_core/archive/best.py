"""The best string of a run, where one value of a string is taken as the truth."""

import math

import numpy as np

from eda_core import kernels
from eda_core.archive.leaders import Leaders, Shortlist
from eda_core.arrays import Floats, Ints
from eda_core.problems.base import Problem
from eda_core.strings import Strings


class Archive:
    """It is told each evaluation, and alone writes what was found."""

    def __init__(self, problem: Problem, goal: float, top: int) -> None:
        self.ranking = problem.ranking
        self.goal = goal  # The score that counts as reaching the target.
        self.best_x: Ints | None = None
        self.best_score = -math.inf
        self.evaluations = self.evaluations_to_best = 0
        self.noisy = bool(problem.noisy)
        self.noise = 0.0  # The standard deviation of the best string's scores, once that is known.
        self.constant = True  # Whether every score so far was the same.
        self._leaders = Leaders(problem.n, top, self.ranking.floor)
        self._improvements: list[Floats] = []  # Blocks of rows (evaluation, value).

    @property
    def solved(self) -> bool:
        return self.best_score >= self.goal

    @property
    def stopping_score(self) -> float:
        """The rest of a batch can wait once one of its strings has scored this."""
        return self.goal

    @property
    def repeats(self) -> int:
        """How often the best string was evaluated again, to check it."""
        return 0

    @property
    def shortlist(self) -> Shortlist:
        return self._leaders.shortlist

    @property
    def improvements(self) -> Floats:
        if len(self._improvements) > 1:
            self._improvements = [np.concatenate(self._improvements)]
        return self._improvements[0]

    def add(self, batch: Strings, scores: Floats) -> None:
        """Take the scores of the first strings of a batch."""
        ranking, best = self.ranking, int(scores.argmax())
        highest = float(scores[best])
        if self.constant:
            is_as_before = self.best_x is None or highest == self.best_score
            self.constant = is_as_before and highest == float(scores[scores.argmin()])
        self._leaders.add(batch, scores, highest)
        if highest >= self.goal > self.best_score:
            self._improve(batch, scores, int((scores >= self.goal).argmax()))
        if self.best_x is None or highest > self.best_score + ranking.tolerance:
            self._improve(batch, scores, best)
        self.evaluations += len(scores)

    def _improve(self, batch: Strings, scores: Floats, best: int) -> None:
        ranking = self.ranking
        # Those up to the best so far are noted already, if that is in this batch.
        first = max(0, self.evaluations_to_best - self.evaluations)
        self._improvements.append(
            kernels.selection.improvements(
                np.ascontiguousarray(scores[first : best + 1]),
                self.best_score,
                ranking.tolerance,
                self.evaluations + first,
                ranking.sign,
                ranking.floor,
            )
        )
        self.best_score, self.best_x = float(scores[best]), batch.row(best)
        self.evaluations_to_best = self.evaluations + best + 1
