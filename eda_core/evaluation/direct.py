"""The evaluator of most runs: it calls the function here, and any failure ends the run."""

import math
import time
from array import array
from typing import TYPE_CHECKING

import numpy as np

from eda_core.arrays import Floats
from eda_core.problems.base import Problem
from eda_core.problems.function import Function
from eda_core.problems.values import EXACT_INTEGERS, as_number
from eda_core.strings import Strings

if TYPE_CHECKING:
    from eda_core.evaluation.journal import Journal

CACHED_ENTRIES = 2**15  # Rows are unpacked in runs that stay in the CPU's cache.

Scored = list[tuple[Strings, Floats]]


class Evaluator:
    """Turns batches into scores. A subclass may do so elsewhere, or from a record."""

    journal: "Journal | None" = None
    failures = 0
    journalled = 0  # The scores that cost no call.
    checks = 0  # The calls that tested the journal.

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._batch: Strings | None = None
        self._scores = array("d")

    def announce(self, strings: Strings) -> None:
        """This batch will be asked for later, after those that were announced before it."""

    def scores(self, strings: Strings, goal: float, deadline: float) -> Floats:
        """Those of all the strings, or of the first ones if one reaches the goal or time is up."""
        problem = self.problem
        if not isinstance(problem, Function) or problem.vectorized:
            return problem.scores(strings)
        self._scores, self._batch = array("d"), strings
        call_each = self._call_both if problem.constraints else self._call_each
        call_each(problem, strings, goal, deadline)
        self._batch = None
        return np.frombuffer(self._scores)

    def ended(self) -> Floats:
        """The scores that are known but not handed over yet. Any thread may ask."""
        return np.array(self._scores[:] if self._batch else ())

    def finish(self, wait: bool) -> Scored:
        """Hand over what was evaluated and never asked for, or not to its end."""
        if self._batch is None:
            return []
        rest, self._batch = [(self._batch, self.ended())], None
        return rest

    def _call_both(self, problem: Function, strings: Strings, goal: float, deadline: float) -> None:
        """The function and its constraints, string by string."""
        for index in range(strings.size):
            self._scores.extend(problem.scores(strings.take(np.array([index]))))
            if self._scores[-1] >= goal or time.monotonic() >= deadline:
                return

    def _call_each(self, problem: Function, strings: Strings, goal: float, deadline: float) -> None:
        plain = problem.unshuffled(strings)
        function, sign, timed = problem.function, problem.sign, deadline < math.inf
        append, step = self._scores.append, max(1, CACHED_ENTRIES // problem.n)
        # Any other value needs a closer look.
        usual = {float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_}
        low, high = -EXACT_INTEGERS, EXACT_INTEGERS
        for start in range(0, plain.size, step):
            for row in problem.arguments(plain, start, start + step):
                value = function(row)
                try:
                    number = float(value) if type(value) in usual else math.nan
                except OverflowError:
                    number = math.nan
                if not low < number < high:
                    number = as_number(value, sign)
                    if not sign * number < math.inf:
                        raise problem.bad_value(value, plain.row(len(self._scores)))
                append(score := sign * number)
                if score >= goal or (timed and time.monotonic() >= deadline):
                    return
