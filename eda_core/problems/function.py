"""A user's own function as a problem."""

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError
from eda_core.problems.base import Problem
from eda_core.problems.values import as_violations
from eda_core.settings import checked
from eda_core.spaces import Space

# For some sizes and instances, `ioh` states an optimum of these that other strings beat.
IOH_UNDERSTATED = ("MIS", "ConcatenatedTrap")


class Function(Problem):
    """A Python function of one array of 0 and 1 or, if `vectorized`, of a batch of them.

    Give `n`, the number of bits, or a `space` such as `spaces.Subsets(100, 10)`. `optimum` is the
    default target. `noisy` says whether a string's value can differ between calls; by default the
    solver finds out. A string is feasible where each entry of `constraints(x)` is at most 0.

    >>> Function(lambda x: x @ range(5), n=5, constraints=lambda x: x.sum() - 2)([0, 0, 0, 1, 1])
    7.0
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        n: int | None = None,
        vectorized: bool = False,
        minimize: bool = False,
        optimum: float | None = None,
        shuffle: int | None = None,
        *,
        space: Space | None = None,
        noisy: bool | None = None,
        constraints: Callable[[Any], Any] | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"function must be something to call, not {function!r}.")
        super().__init__(
            n, minimize=minimize, optimum=optimum, shuffle=shuffle, space=space, noisy=noisy
        )
        self.function, self.constraints = function, constraints
        self.vectorized: bool = checked("vectorized", vectorized, bool)
        if constraints is not None:
            if not callable(constraints):
                raise InputError(
                    f"constraints must be one function, which may give a list, not {constraints!r}."
                )
            self.constrain()

    def values(self, rows: Ints) -> ArrayLike:
        return self.function(rows) if self.vectorized else [self.function(row) for row in rows]

    def values_and_violations(self, rows: Ints) -> tuple[ArrayLike, Floats | None]:
        if self.constraints is None:
            return self.values(rows), None
        # The function may change the array that it gets.
        values, g = self.values(rows.copy()), self.constraints
        return values, as_violations(
            g(rows) if self.vectorized else [g(x) for x in rows], len(rows)
        )


class IohFunction(Function):
    """A problem of the `ioh` package, which keeps its name and its numbers there."""

    def __init__(self, problem: Any, optimum: float | None) -> None:
        self.meta_data = facts = problem.meta_data
        minimize = facts.optimization_type.name == "MIN"
        super().__init__(lambda x: problem(x.tolist()), facts.n_variables, False, minimize, optimum)
        # Those that ioh ships are free of noise. One that wraps a user's function may not be.
        self.noisy = None if "Wrapped" in type(problem).__name__ else False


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
