"""What runs inside an actor: batches of trials, each under the study's time limit."""

import faulthandler
import logging
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from numba.core import event
from threadpoolctl import threadpool_limits

from orchestration.execution.trial import run_trial
from orchestration.recipes import Recipe
from orchestration.store.records import Failure, Trial, overtime
from orchestration.usercode.references import explain
from orchestration.usercode.workspace import Workspace

# Compiled code does not see the alarm. So long after it, the process ends itself.
GRACE_SECONDS = 1.0
_ERROR_LENGTH = 2000
# The driver hears of failures early, so that it can give a cell up.
_FAILURES_A_BATCH = 5


class TimeIsUp(BaseException):
    """Not an Exception, so that a user's `except Exception` cannot swallow it."""


class TimeLimit(event.Listener):
    """A limit on each trial's seconds. The clock stands while Numba compiles or loads."""

    def __init__(self) -> None:
        self._left = 0.0
        self._running = False
        self._depth = 0
        event.register("numba:compiler_lock", self)

    def _ring(self, *_: Any) -> None:
        if self._running and not self._depth:
            raise TimeIsUp

    def _start(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True, file=2)

    def _stop(self) -> float:
        faulthandler.cancel_dump_traceback_later()
        return signal.setitimer(signal.ITIMER_REAL, 0)[0]

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._running and self._depth == 1:
            self._left = self._stop()

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._running and not self._depth:
            self._start(max(self._left, 1e-3))

    @contextmanager
    def running(self, seconds: float) -> Iterator[None]:
        try:
            signal.signal(signal.SIGALRM, self._ring)  # A user's code may have replaced it.
            self._running = True
            self._start(seconds)
            yield
        finally:
            self._running = False
            self._stop()


class _Notifier(logging.Handler):
    def __init__(self, notify: Callable[[], object]) -> None:
        super().__init__()
        self.notify = notify

    def emit(self, record: logging.LogRecord) -> None:
        self.notify()


class Worker:
    def __init__(self, node: str, on_compile: Callable[[], object]) -> None:
        # One thread a trial: the variables reach libraries that load later, the call the others.
        for library in ("OMP", "OPENBLAS", "MKL"):
            os.environ[f"{library}_NUM_THREADS"] = "1"
        threadpool_limits(1)
        compiler = logging.getLogger("eda_core.compile")
        compiler.setLevel(logging.INFO)
        compiler.addHandler(_Notifier(on_compile))
        self._node = node
        self._limit = TimeLimit()
        self._files: dict[str, bytes] = {}
        self._workspace = Workspace(self._files.__getitem__)
        self._recipe = lru_cache(64)(Recipe.from_json)

    def run(
        self,
        cell: int,
        text: str,
        indices: Sequence[int],
        files: dict[str, bytes],
        seconds: float,
        timeout: float | None,
    ) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
        """Rows of trials and of failures, for as many of `indices` as start within `seconds`."""
        self._files.update(files)
        recipe, workspace = self._recipe(text), self._workspace
        trials, failures = [], []
        deadline = time.monotonic() + seconds
        with workspace.entered(recipe.algorithm, recipe.problem):
            for index in indices:
                started = time.monotonic()
                try:
                    trial = self._trial(recipe, index, timeout)
                except (Exception, TimeIsUp) as error:
                    spent, seed = time.monotonic() - started, recipe.trial_seed(index)
                    failure = Failure(
                        index, seed, spent, self._node, self._describe(error, timeout)
                    )
                    failures.append((cell, *failure))
                else:
                    trials.append((cell, *trial))
                if time.monotonic() > deadline or len(failures) >= _FAILURES_A_BATCH:
                    break
        return trials, failures

    def _trial(self, recipe: Recipe, index: int, timeout: float | None) -> Trial:
        if timeout is None:
            return run_trial(self._workspace, recipe, index, self._node)[0]
        # Reading an instance and finding its optimum are off the clock.
        problem = self._workspace.build(recipe.problem, index)
        if recipe.stop["target"] is None:
            getattr(problem, "optimum", None)
        with self._limit.running(timeout):
            return run_trial(self._workspace, recipe, index, self._node)[0]

    def close(self) -> None:
        """Ray ends an actor without running Python's finalizers."""
        self._workspace.close()

    def _describe(self, error: BaseException, timeout: float | None) -> str:
        if isinstance(error, TimeIsUp) and timeout:
            return overtime(timeout)
        text = explain(error, self._workspace.root)[:_ERROR_LENGTH]
        # An exception may hold bytes that are not text, and the store takes only text.
        return text.encode(errors="backslashreplace").decode()
