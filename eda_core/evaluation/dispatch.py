"""The evaluator of costly functions: calls go to workers, may fail, and are journalled."""

import dataclasses
import math
import time
from collections import deque
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from eda_core.arrays import Floats, Ints
from eda_core.errors import CallFailed, InputError
from eda_core.evaluation.calls import CallResult, Evaluation, Shown, arguments, describe, unpacked
from eda_core.evaluation.direct import Evaluator, Scored
from eda_core.evaluation.journal import Journal
from eda_core.evaluation.workers import Workers
from eda_core.problems.base import BATCH_ENTRIES, Problem
from eda_core.strings import Strings

# Where a string may reach the target, calls run ahead of the oldest open one by at most so many
# for each worker. All of those are made, so that the count does not depend on the clock.
WINDOW = 4


@dataclasses.dataclass(eq=False)
class _Batch:
    strings: Strings
    first: int | None  # Its place among the run's evaluations. None for a test of the journal.
    goal: float = math.inf
    opened: int = 0  # So many strings have been looked up or queued.
    settled: int = 0  # So many have their scores, with no gap, and stay short of the goal.

    def __post_init__(self) -> None:
        self.scores = np.full(self.strings.size, math.nan)
        self.outcomes: dict[int, Evaluation] = {}


@dataclasses.dataclass(eq=False)
class _Task:
    """One call, or with no batch the start of a worker."""

    batch: _Batch | None
    rows: Ints
    started: float = 0.0


class Dispatcher(Evaluator):
    def __init__(
        self,
        problem: Problem,
        workers: Workers,
        journal: Journal | None,
        max_failures: int,
        max_call_seconds: float | None,
    ) -> None:
        super().__init__(problem)
        self._workers, self.journal = workers, journal
        self._max_failures, self._time_limit = max_failures, max_call_seconds or math.inf
        self._window = WINDOW * workers.count if workers.count > 1 else 1
        self._batches: deque[_Batch] = deque()
        self._queue: deque[_Task] = deque()
        self._busy: dict[int, _Task] = {}
        self._idle: list[int] = []
        self._answers: SimpleQueue[tuple[int, _Task, Future[Any]]] = SimpleQueue()
        self._placed = 0
        self._deadline = math.inf
        self._error: BaseException | None = None

    def open(self) -> None:
        for place in range(self._workers.count):
            self._start(place)
        if self.journal:
            self.journal.verify(self._evaluated_again)

    def announce(self, strings: Strings) -> None:
        self._batches.append(_Batch(strings, self._placed))
        self._placed += strings.size

    def scores(self, strings: Strings, goal: float, deadline: float) -> Floats:
        if not self._batches:
            self.announce(strings)
            self._batches[0].goal = goal
        batch, self._deadline = self._batches[0], deadline
        assert batch.strings is strings
        self._complete(batch)
        known = ~np.isnan(batch.scores)
        count = len(known) if known.all() else int(known.argmin())
        scores = batch.scores[:count].copy()
        if known[count:].any():  # The clock left gaps. `finish` hands over the rest.
            batch.scores[:count] = math.nan
        else:
            self._batches.popleft()
            self._placed -= strings.size - count
        return scores

    def ended(self) -> Floats:
        scores = np.concatenate([np.empty(0), *(each.scores for each in self._batches.copy())])
        return scores[~np.isnan(scores)]

    def finish(self, wait: bool) -> Scored:
        try:
            for batch in self._batches if wait else ():
                self._complete(batch)
        except (Exception, SystemExit) as error:
            if error is not self._error:  # The run has its reason to stop already.
                raise
        found = [(each, np.flatnonzero(~np.isnan(each.scores))) for each in self._batches]
        self._batches = deque()
        return [(each.strings.take(rows), each.scores[rows]) for each, rows in found if len(rows)]

    def close(self) -> None:
        for place in [*self._busy, *self._idle]:
            self._workers.stop(place, place in self._busy)
        self._busy, self._idle = {}, []

    def _evaluated_again(self, strings: Strings) -> list[Evaluation]:
        self._batches.append(batch := _Batch(strings, None))
        try:
            self._complete(batch)
        finally:
            self._batches.clear()
        self.checks += strings.size
        return [batch.outcomes[row] for row in range(strings.size)]

    def _complete(self, batch: _Batch) -> None:
        """Keep the workers busy until this batch has all the scores that it is to get."""
        while True:
            going = not self._error and not (
                self._has_begun() and time.monotonic() >= self._deadline
            )
            if going:
                self._hand_out()
            calling = [task.batch for task in self._busy.values() if task.batch]
            if self._error and not calling:  # Calls under way are paid for, so they may end.
                raise self._error
            waits = batch.opened < self._reach(batch) or any(t.batch is batch for t in self._queue)
            if not self._error and batch not in calling and not (going and waits):
                return
            self._await_answer()

    def _has_begun(self) -> bool:
        """A run needs one value, however short its time."""
        return bool(self._batches[0].first) or not np.isnan(self._batches[0].scores[0])

    def _reach(self, batch: _Batch) -> int:
        """How many of a batch's strings may be evaluated by now."""
        size = batch.strings.size
        if batch.goal == math.inf or self.problem.vectorized:
            return size
        while batch.settled < size and batch.scores[batch.settled] < batch.goal:
            batch.settled += 1
        return min(size, batch.settled + self._window)

    def _hand_out(self) -> None:
        for batch in self._batches:
            while batch.opened < self._reach(batch) and len(self._queue) < self._workers.count:
                stop = batch.strings.size if self.problem.vectorized else batch.opened + 1
                self._queue_up(batch, np.arange(batch.opened, stop))
                batch.opened = stop
        while self._idle and self._queue:
            task, place = self._queue.popleft(), self._idle.pop()
            assert task.batch
            given = arguments(self.problem, task.batch.strings.take(task.rows))
            task.started, self._busy[place] = time.monotonic(), task
            self._watch(place, task, self._workers.call(place, given))

    def _queue_up(self, batch: _Batch, rows: Ints) -> None:
        if self.journal and batch.first is not None:
            recorded = self.journal.take(batch.strings.take(rows))
            known = {row: each for row, each in zip(rows.tolist(), recorded, strict=True) if each}
            self.journalled += len(known)
            self._settle(batch, known)
            rows = rows[[each is None for each in recorded]]
        parts = max(self._workers.count, -(-len(rows) * self.problem.n // BATCH_ENTRIES))
        if len(rows) == 1:
            self._queue.append(_Task(batch, rows))
        elif len(rows):
            self._queue += [
                _Task(batch, part) for part in np.array_split(rows, min(parts, len(rows)))
            ]

    def _start(self, place: int) -> None:
        future = self._workers.start(place, self.problem)
        task = self._busy[place] = _Task(None, np.empty(0, np.int64), math.inf)
        self._watch(place, task, future)

    def _watch(self, place: int, task: _Task, future: Future[Any]) -> None:
        future.add_done_callback(lambda _: self._answers.put((place, task, future)))

    def _await_answer(self) -> None:
        place, task = min(self._busy.items(), key=lambda item: item[1].started)
        left = task.started + self._time_limit - time.monotonic()
        try:
            place, task, future = self._answers.get(
                timeout=max(0, left) if left < math.inf else None
            )
        except Empty:
            return self._lose(place, f"The call passed its time limit of {self._time_limit:g} s.")
        if self._busy.get(place) is not task:  # It is the answer of a worker that was stopped.
            return
        death = future.exception()
        if death and self._workers.lost_its_node(place, death):
            self._workers.stop(place, True)
            self._queue.extendleft([task] if task.batch else [])
            return self._start(place)
        if death and not task.batch:
            raise InputError(f"A worker cannot load the function: {describe(death)}") from death
        if death:
            return self._lose(place, "The call killed its worker.")
        del self._busy[place]
        self._idle.append(place)
        if task.batch:
            self._take(task, unpacked(*future.result()))

    def _lose(self, place: int, reason: str) -> None:
        task = self._busy.pop(place)
        self._workers.stop(place, True)
        self._take(task, CallResult(time.monotonic() - task.started, error=CallFailed(reason)))
        if not self._error:
            self._start(place)

    def _take(self, task: _Task, reply: CallResult) -> None:
        batch, rows = task.batch, task.rows.tolist()
        assert batch
        if reply.error and len(rows) > 1 and self._max_failures:  # Find the strings at fault.
            self._queue.extendleft(_Task(batch, np.array([row])) for row in reversed(rows))
            return
        outcomes, failures = {}, self.failures
        for index, row in enumerate(rows):
            value = math.nan if reply.values is None else float(reply.values[index])
            violation = 0.0 if reply.violations is None else float(reply.violations[index])
            outcome = Evaluation(value, violation, reply.seconds / len(rows))
            if math.isnan(value):
                x = batch.strings.row(row)
                error = reply.error or self.problem.bad_value(Shown(reply.first_bad), x, violation)
                if (failures := failures + 1) > self._max_failures:
                    self._fail(error, x)
                    continue
                outcome = outcome._replace(error=describe(error))
            outcomes[row] = outcome
        if batch.first is None:
            batch.outcomes |= outcomes
            return
        if self.journal and outcomes:
            done = np.array(list(outcomes))
            self.journal.record(batch.first + done + 1, batch.strings.take(done), outcomes.values())
        self._settle(batch, outcomes)

    def _fail(self, error: BaseException, x: Ints) -> None:
        if not self._error:
            self._error = error
            if not isinstance(error, InputError):
                error.add_note(f"The string was {self.problem.space.text(x)}.")
            if self._max_failures:
                error.add_note(f"More than max_failures = {self._max_failures} calls have failed.")

    def _settle(self, batch: _Batch, outcomes: dict[int, Evaluation]) -> None:
        if outcomes:
            values, violations, _, errors = zip(*outcomes.values(), strict=True)
            failed = np.array([error is not None for error in errors])
            scores = self.problem.ranking.scores(np.array(values), np.array(violations))
            batch.scores[list(outcomes)] = np.where(failed, -np.inf, scores)
            self.failures += int(failed.sum())
