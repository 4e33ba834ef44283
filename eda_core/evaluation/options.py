"""How the user wants the function called, and the evaluator that follows from it."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from typing import Annotated

from eda_core.errors import InputError
from eda_core.evaluation.direct import Evaluator
from eda_core.evaluation.workers import Processes, ThisProcess, Workers
from eda_core.problems.base import Problem
from eda_core.settings import Natural, Positive, Range, checked

# Each takes some dozens of megabytes and of file descriptors.
ProcessCount = Annotated[int, Range(least=1, most=512)]


class Calling:
    """See `optimize`. It is false where it asks for nothing but plain calls in this process."""

    def __init__(
        self,
        workers: int | Workers = 1,
        journal: str | os.PathLike[str] | None = None,
        max_failures: int = 0,
        max_call_seconds: float | None = None,
    ) -> None:
        if journal is not None and not isinstance(journal, str | os.PathLike):
            raise InputError(f"journal must be the name of a file, not {journal!r}.")
        self.journal = journal
        self.max_failures: int = checked("max_failures", max_failures, Natural)
        self.max_call_seconds: float | None = None
        if max_call_seconds is not None:
            self.max_call_seconds = checked("max_call_seconds", max_call_seconds, Positive)
        if not isinstance(workers, Workers):
            count = checked("workers", workers, ProcessCount)
            # Only a call in another process can be stopped.
            workers = Processes(count) if count > 1 or max_call_seconds else ThisProcess()
        self.workers, self.count = workers, workers.count

    def __bool__(self) -> bool:
        elsewhere = not isinstance(self.workers, ThisProcess)
        return elsewhere or self.journal is not None or bool(self.max_failures)

    @contextlib.contextmanager
    def evaluator(
        self, problem: Problem, seed: int, course: tuple[object, ...], budget: float
    ) -> Iterator[Evaluator]:
        from eda_core.evaluation.dispatch import Dispatcher
        from eda_core.evaluation.journal import Journal

        with contextlib.ExitStack() as stack:
            journal = None if self.journal is None else Journal(self.journal, problem, seed)
            if journal:
                name = hashlib.sha256(repr((course, problem.noisy)).encode()).hexdigest()[:16]
                stack.enter_context(journal.opened(name, budget, self.max_failures))
            dispatcher = Dispatcher(
                problem, self.workers, journal, self.max_failures, self.max_call_seconds
            )
            stack.callback(dispatcher.close)
            dispatcher.open()
            yield dispatcher
