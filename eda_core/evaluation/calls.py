"""One call of a problem, as a worker makes it. Few imports here let workers start soon."""

import contextlib
import math
import pickle
import reprlib
import time
import traceback
from typing import Any, NamedTuple

import numpy as np

from eda_core.arrays import Floats
from eda_core.errors import CallFailed, InputError
from eda_core.problems.base import Problem
from eda_core.problems.values import as_numbers
from eda_core.strings import Strings


class Evaluation(NamedTuple):
    """What is known of one evaluation. A failed one has an `error`."""

    value: float
    violation: float = 0.0
    seconds: float = 0.0
    error: str | None = None


class CallResult(NamedTuple):
    """The answer to a call: values, in which NaN marks a bad one, or else an exception."""

    seconds: float
    values: Floats | None = None
    violations: Floats | None = None
    first_bad: str = ""  # The first bad value, as it was given.
    error: BaseException | None = None


class Shown(str):
    """Text that stands for a value in a message."""

    __repr__ = str.__str__


class _WorkerTraceback(Exception):
    """Shows where an exception arose in a worker."""

    worker_frames: traceback.StackSummary


def arguments(problem: Problem, strings: Strings) -> Any:
    """What `attempt` takes. Plain rows spare a worker the loading of Numba."""
    if problem.has_kernel:
        return strings
    return problem.arguments(problem.unshuffled(strings), 0, strings.size)


def attempt(problem: Problem, given: Any) -> CallResult:
    started = time.perf_counter()
    values: Any
    try:
        if problem.has_kernel:
            values, violations = problem.sign * problem.scores(given), None
        else:
            values, violations = problem.values_and_violations(given)
        numbers = as_numbers(values, len(given), problem.sign)
        if numbers is None and problem.vectorized:
            raise InputError(
                f"Expected {len(given)} values, one a string, but got {reprlib.repr(values)}."
            )
    except (Exception, SystemExit) as error:
        return CallResult(time.perf_counter() - started, error=error)
    numbers = np.array([math.nan]) if numbers is None else numbers
    valid, shown = problem.are_valid(numbers, violations), ""
    if not valid.all():
        bad = np.asarray(values, object).reshape(len(given), -1)[valid.argmin()].tolist()
        bad = [each.item() if isinstance(each, np.generic) else each for each in bad]
        shown, numbers[~valid] = reprlib.repr(bad[0] if len(bad) == 1 else bad), math.nan
    return CallResult(time.perf_counter() - started, numbers, violations, shown)


class _Raised(NamedTuple):
    pickled: bytes
    summary: str
    trace: str
    frames: traceback.StackSummary


def packed(reply: CallResult) -> tuple[CallResult, _Raised | None]:
    """A reply that any process can read, even if its exception cannot be pickled."""
    if reply.error is None:
        return reply, None
    import cloudpickle

    error, pickled = reply.error, b""
    with contextlib.suppress(Exception):
        pickled = cloudpickle.dumps(error)
    frames = [tuple(frame) for frame in traceback.extract_tb(error.__traceback__)]
    trace = "".join(traceback.format_exception(error))
    raised = _Raised(pickled, describe(error), trace, traceback.StackSummary.from_list(frames))
    return reply._replace(error=None), raised


def unpacked(reply: CallResult, raised: _Raised | None) -> CallResult:
    if raised is None:
        return reply
    error: BaseException = CallFailed(raised.summary)
    with contextlib.suppress(Exception):  # A class whose constructor takes other arguments.
        error = pickle.loads(raised.pickled)
    error.__cause__ = cause = _WorkerTraceback(f"\n{raised.trace}")
    cause.worker_frames = raised.frames
    return reply._replace(error=error)


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, CallFailed) else f"{type(error).__name__}: {error}"
