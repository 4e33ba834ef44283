"""What the driver has been sent and the store lacks. A thread writes it, so no actor waits."""

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from orchestration.execution.schedule import BatchResult, CellWork
from orchestration.store.records import JournalPart
from orchestration.store.writer import StoreWriter
from orchestration.usercode.sources import Sources
from orchestration.usercode.uses import Use

_MOST_UNWRITTEN = 30_000  # trials, past which the driver waits for the store
_A_TRANSACTION = 8192


class Recorder:
    """Call `flush` before any other use of the store."""

    def __init__(self, store: StoreWriter, sources: Sources) -> None:
        self._store, self._sources = store, sources
        self._trials: list[tuple[Any, ...]] = []
        self._failures: list[tuple[Any, ...]] = []
        self._uses: dict[CellWork, set[Use]] = defaultdict(set)
        self._parts: dict[tuple[int, int], JournalPart] = {}  # by the cell's id and the index
        self._journalled = set(store.journalled())
        self._threads = ThreadPoolExecutor(2)
        self._copying: Future[None] | None = None
        self._writing: Future[None] | None = None

    def add(self, work: CellWork, result: BatchResult) -> None:
        self._trials += result.trials
        self._failures += result.failures
        if result.uses:
            self._uses[work].update(result.uses)

    def add_part(
        self, work: CellWork, number: int, part: JournalPart, uses: Collection[Use]
    ) -> None:
        self.add(work, BatchResult(uses=uses))
        self._journalled.add(key := (work.cell, number))
        self._parts[key] = self._parts[key].then(part) if key in self._parts else part

    def journalled(self, cell: int, indices: range) -> list[int]:
        return [index for index in indices if (cell, index) in self._journalled]

    def journal(self, cell: int, number: int) -> JournalPart | None:
        self.flush()
        return self._store.journal(cell, number)

    def write(self) -> None:
        """Begin to, unless the last write goes on and little waits."""
        if self._writing and not self._writing.done() and len(self._trials) < _MOST_UNWRITTEN:
            return
        self._wait()
        if self._trials or self._failures or self._parts:
            uses = {
                work.cell: self._sources.origin(work.recipe.project).record(used)
                for work, used in self._uses.items()
                if work.recipe.project
            }
            rest = self._failures, uses, self._sources.contents, self._parts
            self._writing = self._threads.submit(self._store_all, self._trials, *rest)
            self._trials, self._failures, self._parts = [], [], {}
            self._uses.clear()

    def _store_all(self, trials: list[tuple[Any, ...]], *rest: Any) -> None:
        """The uses go in first. A small transaction fits into the log that the last has left."""
        for start in range(0, len(trials) or 1, _A_TRANSACTION):
            self._store.add(trials[start : start + _A_TRANSACTION], *(rest if not start else [[]]))
            if len(trials) > _A_TRANSACTION / 2 and (not self._copying or self._copying.done()):
                self._copying = self._store.checkpoint_on(self._threads)

    def flush(self) -> None:
        self._wait()
        self.write()
        self._wait()
        if self._copying:  # If it has failed, the next commit does its work.
            self._copying.exception()

    def _wait(self) -> None:
        """A failure stays: no later trial may be stored without the uses that were lost in it."""
        if self._writing:
            self._writing.result()
