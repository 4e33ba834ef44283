"""Where calls are made: in this process, or in processes of this machine."""

import functools
import os
import pickle
import signal
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import Future
from typing import Any

from eda_core.errors import InputError
from eda_core.evaluation.calls import attempt, packed
from eda_core.problems.base import Problem

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
PARENT_CHECK_SECONDS = 0.5


class Workers(ABC):
    """`count` places, each of which makes one call at a time."""

    def __init__(self, count: int) -> None:
        self.count = count

    @abstractmethod
    def start(self, place: int, problem: Problem) -> Future[Any]:
        """Put a new worker in a place. The future ends when it is ready for calls."""

    @abstractmethod
    def call(self, place: int, arguments: Any) -> Future[Any]:
        """The future gives a `packed` reply, or raises if the worker died."""

    @abstractmethod
    def stop(self, place: int, busy: bool) -> None:
        """End the worker in a place: at once if it is busy."""

    def lost_its_node(self, place: int, death: BaseException) -> bool:
        """Whether a worker died with its machine, which is no fault of the call."""
        return False


class ThisProcess(Workers):
    def __init__(self) -> None:
        super().__init__(1)

    def start(self, place: int, problem: Problem) -> Future[Any]:
        self._problem = problem
        return _ended(None)

    def call(self, place: int, arguments: Any) -> Future[Any]:
        return _ended((attempt(self._problem, arguments), None))

    def stop(self, place: int, busy: bool) -> None:
        pass


def _ended(result: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(result)
    return future


class Processes(Workers):
    """Each has an executor of its own, since loky gives up a whole one when a worker dies."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._executors: dict[int, Any] = {}
        self._pickled = b""

    def start(self, place: int, problem: Problem) -> Future[Any]:
        import loky

        self._pickled = self._pickled or pickled(problem)
        threads = str(max(1, loky.cpu_count() // self.count))
        self._executors[place] = loky.ProcessPoolExecutor(
            1,
            initializer=_begin,
            initargs=(os.getpid(), self._pickled),
            env={name: os.environ.get(name, threads) for name in THREAD_VARIABLES},
        )
        return self._executors[place].submit(_load)

    def call(self, place: int, arguments: Any) -> Future[Any]:
        return self._executors[place].submit(_call, arguments)

    def stop(self, place: int, busy: bool) -> None:
        self._executors.pop(place).shutdown(wait=busy, kill_workers=busy)


def pickled(problem: Problem) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(problem)
    except Exception as error:
        raise InputError(
            f"The function cannot be sent to a worker ({error}). Open files, connections and "
            "locks inside it, or define it in a module that workers can import."
        ) from error


_sent = b""  # In a worker, the problem that it serves.


def _begin(parent: int, problem: bytes) -> None:
    """loky runs this in each worker, and so in one that it starts to free memory."""
    global _sent
    _sent = problem
    signal.signal(signal.SIGINT, lambda *_: None)  # The parent decides what Ctrl-C ends.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, nor the programs that they run."""
    import psutil

    while os.getppid() == parent:
        time.sleep(PARENT_CHECK_SECONDS)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(1)


@functools.cache
def _problem() -> Problem:
    return pickle.loads(_sent)


def _load() -> None:
    _problem()


def _call(arguments: Any) -> Any:
    return packed(attempt(_problem(), arguments))
