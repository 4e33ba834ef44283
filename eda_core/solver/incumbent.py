"""The best string of a search on sub-functions, and the work that the search has done."""

import math
import time

import numpy as np

from eda_core.algorithms.base import Run
from eda_core.arrays import Floats, Ints
from eda_core.local_search import Method, improve
from eda_core.problems.additive import ADF
from eda_core.solver.walks import Walk
from eda_core.steps import Generation, Steps
from eda_core.strings import Strings

WORK_PER_GENERATION = 2**27  # A longer generation is reported in parts.
MISFIT = 1e-9  # A found structure is wrong if it errs by this share of the function's size.


class Refuted(Exception):
    """The real function gave a string another value than the structure that probing found."""


class Incumbent:
    """It scores strings by the sub-functions, and gives the real function each new best one."""

    def __init__(self, run: Run, function: ADF, polish: Method) -> None:
        self.run, self.function, self.polish = run, function, polish
        terms = function.score_terms
        self.bound = math.fsum(terms.largest(terms.values))  # Every sub-function at its best.
        self.misfit = MISFIT * math.fsum(terms.largest(np.abs(terms.values)))
        self.x, self.score = np.zeros(function.n, np.int64), -math.inf
        self.solved = False
        self.work = self.work_to_best = self.work_reported = 0

    def follow(self, walk: Walk) -> Steps[tuple[Ints, float]]:
        """The best string of a walk, with its score."""
        best = self.x, -math.inf
        for x, work in walk:
            (score,) = yield from self.offer(x[None], work)
            if score > best[1]:
                best = x, score
            if self.solved:
                break
        return best

    def polished(self, strings: Strings) -> Steps[tuple[Strings, Floats]]:
        strings, work = improve(self.function, strings, self.polish, self.run.random)
        return strings, (yield from self.offer(strings.rows(), work))

    def offer(self, rows: Ints, work: int = 0) -> Steps[Floats]:
        """The scores of strings that took this much work."""
        scores = self.function.scores(Strings.pack(rows))
        best = int(scores.argmax())
        self._count(work)
        if scores[best] > self.score + self.function.tolerance:
            self.x, self.score = rows[best].copy(), scores[best]
            self.work_to_best = self.work
            self.solved = self.score >= self.bound - self.function.tolerance
            (real,) = yield rows[best : best + 1]
            if self.function is not self.run.problem and abs(real - scores[best]) > self.misfit:
                raise Refuted
        yield from self._report_if_due(scores)
        return scores

    def spend(self, work: int) -> Steps[None]:
        """Count work that gave no string, and let the run stop."""
        self._count(work)
        yield from self._report_if_due(np.array([self.score]))

    def report(self, scores: Floats) -> Steps[None]:
        self.work_reported = self.work
        if not self.solved:  # Else a limit could end the run in place of its proof.
            yield Generation(scores)

    def _count(self, work: int) -> None:
        self.work += work
        self.run.partial_evaluations += work

    def _report_if_due(self, scores: Floats) -> Steps[None]:
        overdue = self.work - self.work_reported > WORK_PER_GENERATION
        if overdue or time.monotonic() >= self.run.deadline:
            yield from self.report(scores)
