"""Advances all cells and searches of a study together, and writes what finishes to the store."""

import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from orchestration.config.plan import Plan
from orchestration.execution.recorder import Recorder
from orchestration.execution.schedule import (
    BatchResult,
    CellWork,
    Died,
    Journalled,
    Returned,
    Schedule,
    gaps,
)
from orchestration.messages import say
from orchestration.provenance import provenance
from orchestration.recipes import Recipe, sized
from orchestration.search import Search
from orchestration.store.lookup import CellLookup
from orchestration.store.records import Failure
from orchestration.store.writer import Entry, StoreWriter
from orchestration.usercode.process import overtime

if TYPE_CHECKING:
    from orchestration.execution.pool import Pool

_WRITE_SECONDS = 0.25
_CRASH = (
    "Crash: the trial's process died each time that it ran, from a fault in compiled code, a call "
    "to exit, or lack of memory."
)
_ERROR = 1 + Failure._fields.index("error")  # Its place in a row, which starts with the cell's id.


@dataclass(eq=False)
class _Searching:
    id: int
    entry: Entry
    machine: Search
    asked: dict[int, int] = field(default_factory=dict)  # size → trials so far
    works: dict[int, CellWork] = field(default_factory=dict)  # by size


class Driver:
    """Making one defines the study and looks up what the store lacks; `run` runs that."""

    def __init__(self, store: StoreWriter, plan: Plan) -> None:
        self.store, self.plan = store, plan
        self.schedule, self.recorder = Schedule(), Recorder(store, plan.sources)
        self.works: dict[int, CellWork] = {}  # by the cell's id
        self.ran = self.reused = self.failed = 0
        self.lookup = CellLookup(store, plan.sources.origin, plan.lineage)
        self._watching: dict[CellWork, dict[_Searching, None]] = {}
        self._said: set[str] = set()

        named = plan.definition.name, plan.lineage
        self.study = store.define(
            *named, plan.config, provenance(), plan.entries, plan.sources.contents, self.lookup
        )
        ids, searches = store.search_ids(self.study), {}
        for entry in plan.entries:
            if entry.search is None:
                self._want(entry, entry.recipe, entry.settings, entry.trials or 0)
            elif entry.search not in searches:
                machine = Search(*plan.searches[entry.search])
                searches[entry.search] = _Searching(ids[entry.search], entry, machine)
        for search in searches.values():
            self._advance(search)

    @property
    def has_work(self) -> bool:
        return bool(self.schedule.waiting or self.schedule.running)

    def _want(
        self,
        entry: Entry,
        recipe: Recipe,
        settings: dict[str, Any],
        trials: int,
        urgent: bool = False,
    ) -> CellWork:
        """See to it that a cell's first `trials` trials exist."""
        cell = self.store.cell_id(recipe, entry, self.lookup)
        if cell not in self.works:
            self.works[cell] = CellWork(cell, recipe, settings)
        work = self.works[cell]
        if new := range(work.wanted, trials):
            work.wanted = trials
            stored = self.store.count(work.cell, new)
            work.finished += stored
            self.reused += stored
            if stored < len(new):
                done, failed = (self._numbers(work, new, table) for table in ("trials", "failures"))
                # Untried ones first: a cell that was given up gets a fair new chance.
                missing = gaps(new, sorted({*done, *failed})) + [range(i, i + 1) for i in failed]
                self.schedule.add(work, missing, urgent)
        return work

    def _numbers(self, work: CellWork, among: range, table: str) -> list[int]:
        return [number for (number,) in self.store.columns(work.cell, among, ["number"], table)]

    def _advance(self, search: _Searching) -> None:
        """Take a search through every round that the store can answer."""
        machine, entry = search.machine, search.entry
        self.recorder.flush()
        while machine.answer is None:
            for size, indices in machine.requests.items():
                if search.asked.get(size) != indices.stop:
                    search.asked[size] = indices.stop
                    recipe = replace(entry.recipe, population=size)
                    work = self._want(
                        entry, recipe, sized(entry.settings, size), indices.stop, True
                    )
                    search.works[size] = work
            works = [search.works[size] for size in machine.requests]
            if unsettled := [work for work in works if not work.settled]:
                self._watching.setdefault(unsettled[0], {})[search] = None
                break
            machine.tell(
                {
                    size: self._outcomes(search.works[size], indices)
                    for size, indices in machine.requests.items()
                }
            )
        probes = [(size, search.works[size].cell, trials) for size, trials in search.asked.items()]
        answer = asdict(machine.answer) if machine.answer else None
        self.store.save_search(search.id, probes, answer)

    def _outcomes(self, work: CellWork, indices: range) -> list[tuple[bool | None, int]]:
        rows = self.store.columns(work.cell, indices, ["number", "success", "evaluations"])
        known = {number: (bool(success), evaluations) for number, success, evaluations in rows}
        return [known.get(index, (None, 0)) for index in indices]

    def run(self, pool: "Pool", show: Callable[[Iterable[int]], object] = tuple) -> None:
        """`show` is told now and then which cells have a trial under way."""
        # Where standard error is a log, a line every half minute is enough.
        interval = 0.2 if sys.stderr.isatty() else 30
        bar = tqdm(
            desc=self.plan.definition.name,
            total=self.schedule.waiting,
            unit=" trials",
            mininterval=interval,
            maxinterval=interval,
            miniters=0,
            dynamic_ncols=True,
        )
        written = time.monotonic()
        pool.begin(self.schedule, self.plan.sources, self.recorder, self.plan.definition.timeout)
        try:
            while self.has_work:
                pool.feed()
                for event in pool.collect(_WRITE_SECONDS):
                    self._take(event)
                if time.monotonic() - written >= _WRITE_SECONDS or not self.has_work:
                    self.recorder.write()
                    show(pool.cells_under_way())
                    written = time.monotonic()
                    done = self.ran + self.failed
                    bar.total = done + self.schedule.waiting + self.schedule.running
                    bar.update(done - bar.n)
        finally:
            bar.close()
            self.recorder.flush()

    def _take(self, event: Returned | Journalled | Died) -> None:
        work = event.batch.work
        if isinstance(event, Returned):
            self._returned(event)
        elif isinstance(event, Died):
            self._died(event)
        else:
            self.recorder.add_part(work, *event[1:])
            if event.part.first:  # It gets further, so its deaths are no sign of a crash.
                work.deaths.pop(event.number, None)
        if work.settled:
            for search in self._watching.pop(work, ()):
                self._advance(search)

    def _returned(self, event: Returned) -> None:
        batch, (trials, failures, seconds, _, notes) = event
        self.recorder.add(batch.work, event.result)
        for topic in notes.keys() - self._said:
            self._said.add(topic)
            say(notes[topic])
        self.ran += len(trials)
        self.failed += len(failures)
        self.schedule.returned(batch, len(trials), [row[_ERROR] for row in failures], seconds)

    def _died(self, event: Died) -> None:
        batch, timeout = event.batch, self.plan.definition.timeout
        error = event.cause or _CRASH
        late = timeout is not None and event.seconds > timeout
        if timeout and late:
            error = overtime(timeout)
        if self.schedule.died(batch, late):
            work, index = batch.work, batch.indices.start
            failure = Failure(
                index, work.recipe.trial_seed(index), event.seconds, event.node, error
            )
            self._returned(Returned(batch, BatchResult([], [(work.cell, *failure)], event.seconds)))
