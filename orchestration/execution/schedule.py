"""Which trials run next, and what becomes of those that fail or are lost. No I/O."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from orchestration.recipes import Recipe
from orchestration.store.records import JournalPart
from orchestration.usercode.uses import Use

# A cell is given up after so many failed attempts without one finished trial.
GIVE_UP_AFTER = 10
# A trial has crashed once so many workers have died on it, since one death may be by chance.
DEATHS = 3
DEATHS_IN_A_FAILING_CELL = 2
MAX_BATCH = 5000
# So many would take a whole cell trial by trial before its time is known. The last cell's serves,
# at the risk that a batch waits behind one long trial before its rest is handed out again.
MANY_WORKERS = 200


@dataclass(eq=False)
class CellWork:
    """The work on one cell, which a grid and several searches may share."""

    cell: int
    recipe: Recipe
    settings: dict[str, Any]
    wanted: int = 0  # Indices below it are stored, waiting or running.
    waiting: deque[range] = field(default_factory=deque)
    running: int = 0
    finished: int = 0  # in this run or before
    failed: int = 0
    bad_attempts: int = 0
    error: str = ""
    deaths: dict[int, int] = field(default_factory=dict)  # by the index of a suspect
    seconds: float | None = None  # of one trial

    @cached_property
    def text(self) -> str:
        return self.recipe.to_json()

    @property
    def given_up(self) -> bool:
        return not self.finished and self.bad_attempts >= GIVE_UP_AFTER

    @property
    def settled(self) -> bool:
        return not self.running and (self.given_up or not self.waiting)

    @property
    def unrun(self) -> int:
        return sum(map(len, self.waiting))


class Batch(NamedTuple):
    work: CellWork
    indices: range
    seconds: float  # expected; infinite if unknown
    alone: bool  # After a worker crash, each trial is retried alone to find the one that caused it.


class BatchTerms(NamedTuple):
    """Under which an actor runs a batch."""

    seconds: float  # after which no trial starts
    timeout: float | None  # of a trial
    pause: float  # between two parts of a journal


class BatchResult(NamedTuple):
    """What an actor made of a batch. Each row is a cell's id, then a `Trial` or a `Failure`."""

    trials: Sequence[tuple[Any, ...]] = ()
    failures: Sequence[tuple[Any, ...]] = ()
    seconds: float = 0.0
    uses: Collection[Use] = ()  # of users' code in the finished trials
    notes: Mapping[str, str] = {}  # for the user, by topic


class Returned(NamedTuple):
    batch: Batch
    result: BatchResult


class JournalWanted(NamedTuple):
    """An actor asks for the journal of a trial."""

    number: int


class Journalled(NamedTuple):
    """A trial goes on, and has sent a part of its journal."""

    batch: Batch
    number: int
    part: JournalPart
    uses: Collection[Use]


class Died(NamedTuple):
    batch: Batch
    node: str
    seconds: float
    cause: str | None  # if an exception got out of the batch


class Schedule:
    """Cells run one after another, so actors reuse what they have built; searches go first."""

    def __init__(self) -> None:
        self._queue: deque[CellWork] = deque()
        self._queued: set[CellWork] = set()
        self.waiting = 0  # trials, of all queued cells
        self.running = 0
        self._last_seconds: float | None = None

    def add(self, work: CellWork, indices: Iterable[range], urgent: bool = False) -> None:
        """Urgent trials go before the cell's others, and the cell before other cells."""
        ranges = [each for each in indices if each]
        if urgent:
            work.waiting.extendleft(reversed(ranges))
        else:
            work.waiting.extend(ranges)
        if work in self._queued:
            self.waiting += sum(map(len, ranges))
            if work.given_up:
                self._drop(work)
        elif work.waiting and not work.given_up:
            self._queued.add(work)
            self.waiting += work.unrun
            (self._queue.appendleft if urgent else self._queue.append)(work)

    def _drop(self, work: CellWork) -> None:
        self._queue.remove(work)
        self._queued.remove(work)
        self.waiting -= work.unrun

    def take(self, seconds: float, workers: int, idle: bool) -> Batch | None:
        """About `seconds` of work, or less where little is left for so many `workers`.

        An actor that is not `idle` gets nothing that another might start sooner.
        """
        if not self._queue:
            return None
        work = self._queue[0]
        first = work.waiting[0]
        alone = first.start in work.deaths
        if not idle and (alone or self.waiting <= workers):
            return None
        size = 1
        each = work.seconds or (self._last_seconds if workers >= MANY_WORKERS else None)
        if each and not alone:
            share = math.ceil(self.waiting / workers)
            size = max(1, min(int(seconds / each), share, MAX_BATCH))
        taken, rest = first[:size], first[size:]
        work.waiting.popleft()
        if rest:
            work.waiting.appendleft(rest)
        work.running += len(taken)
        self.running += len(taken)
        self.waiting -= len(taken)
        if not work.waiting:
            self._drop(work)
        return Batch(work, taken, len(taken) * (work.seconds or math.inf), alone)

    def returned(self, batch: Batch, finished: int, errors: Sequence[str], seconds: float) -> None:
        """A batch came back. Its trials after the finished and the failed ones did not start."""
        work, count = batch.work, finished + len(errors)
        work.finished += finished
        work.failed += len(errors)
        work.bad_attempts += len(errors)
        work.error = work.error or (errors[0] if errors else "")
        if count:
            self._last_seconds = work.seconds = max(seconds / count, 1e-6)
        self._put_back(batch, [batch.indices[count:]])

    def died(self, batch: Batch, late: bool = False) -> bool:
        """Its process died while it ran. True if that convicts its one trial, which then stays out.

        Otherwise each of its trials runs again alone, which finds a guilty one in one more death.
        A trial that was `late`, past the time limit, needs no third try.
        """
        work = batch.work
        work.bad_attempts += batch.alone
        for index in batch.indices:
            work.deaths[index] = work.deaths.get(index, 0) + 1
        limit = DEATHS_IN_A_FAILING_CELL if work.failed else DEATHS
        if batch.alone and (late or work.deaths[batch.indices.start] >= limit):
            return True
        self._put_back(batch, [batch.indices])
        return False

    def _put_back(self, batch: Batch, indices: list[range]) -> None:
        batch.work.running -= len(batch.indices)
        self.running -= len(batch.indices)
        self.add(batch.work, indices, urgent=True)


def gaps(numbers: range, present: Iterable[int]) -> list[range]:
    """The stretches of `numbers` that hold none of `present`, which rises."""
    found, start = [], numbers.start
    for number in [*present, numbers.stop]:
        if number > start:
            found.append(range(start, number))
        start = number + 1
    return found
