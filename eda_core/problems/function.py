"""A user's own function as a problem."""

import math
import time
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError
from eda_core.problems.base import Problem
from eda_core.settings import checked
from eda_core.strings import Strings

CACHED_ENTRIES = 2**15  # Rows are unpacked in runs that stay in the CPU's cache.
# For some sizes and instances, `ioh` states an optimum of these that other strings beat.
IOH_UNDERSTATED = ("MIS", "ConcatenatedTrap")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C within a batch, with the scores that were known by then."""

    def __init__(self, scores: Floats) -> None:
        super().__init__()
        self.scores = scores


class Function(Problem):
    """A Python function of one array of 0 and 1 or, if vectorized, of a batch of them."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        n: int,
        vectorized: bool = False,
        minimize: bool = False,
        optimum: float | None = None,
        shuffle: int | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"function must be something to call, not {function!r}.")
        super().__init__(n, minimize=minimize, optimum=optimum, shuffle=shuffle)
        self.function = function
        self.vectorized: bool = checked("vectorized", vectorized, bool)

    def values(self, rows: Ints) -> ArrayLike:
        return self.function(rows) if self.vectorized else [self.function(row) for row in rows]

    def scores_until(self, strings: Strings, goal: float, deadline: float) -> Floats:
        if self.vectorized:
            return self.scores(strings)
        plain = self.unshuffled(strings)
        function, sign, timed = self.function, self.sign, deadline < math.inf
        values = array("d")
        step = max(1, CACHED_ENTRIES // self.n)
        try:
            for start in range(0, plain.size, step):
                for row in self.arguments(plain, start, start + step):
                    value = function(row)
                    try:
                        values.append(value)
                    except (TypeError, OverflowError):
                        raise self.bad_value(value, plain.row(len(values))) from None
                    score = sign * values[-1]
                    if not score < goal or (timed and time.monotonic() >= deadline):
                        if not score < math.inf:
                            raise self.bad_value(values[-1], plain.row(len(values) - 1))
                        return sign * np.frombuffer(values)
        except KeyboardInterrupt:
            raise Interrupted(sign * np.array(values)) from None
        return sign * np.frombuffer(values)


class IohFunction(Function):
    """A problem of the `ioh` package, which keeps its name and its numbers there."""

    def __init__(self, problem: Any, optimum: float | None) -> None:
        self.meta_data = facts = problem.meta_data
        minimize = facts.optimization_type.name == "MIN"
        super().__init__(lambda x: problem(x.tolist()), facts.n_variables, False, minimize, optimum)


def as_problem(problem: Any) -> Problem:
    """A problem as it is, or one of the `ioh` package wrapped."""
    if isinstance(problem, Problem):
        return problem
    if not hasattr(problem, "meta_data"):
        raise InputError(
            f"{problem!r} is not a problem. Wrap a function as Function(f, n=...), "
            "or read a file with read(path)."
        )
    bounds = problem.bounds
    if bounds.lb.dtype.kind == "f" or (bounds.lb != 0).any() or (bounds.ub != 1).any():
        raise InputError(f"{problem.meta_data.name} is not a problem on bit strings.")
    stated = math.isfinite(problem.optimum.y) and problem.meta_data.name not in IOH_UNDERSTATED
    return IohFunction(problem, problem.optimum.y if stated else None)
