"""Advances all cells and searches of a study together, and writes what finishes to the store."""

import sys
import time
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from orchestration.config.plan import Plan
from orchestration.execution.schedule import CellWork, Died, Returned, Schedule, gaps
from orchestration.recipes import Recipe, sized
from orchestration.search import Search
from orchestration.store import Store
from orchestration.store.records import Failure, Trial, overtime

if TYPE_CHECKING:
    from orchestration.execution.pool import Pool

_WRITE_SECONDS = 0.25
_CRASH = (
    "Crash: the trial's process died each time that it ran, from a fault in compiled code, a call "
    "to exit, or lack of memory."
)
# Places in a row, which starts with the cell's id.
_TRIAL_SECONDS = 1 + Trial._fields.index("seconds")
_FAILURE_SECONDS = 1 + Failure._fields.index("seconds")


@dataclass(eq=False)
class _Searching:
    hash: str
    recipe: Recipe
    settings: dict[str, Any]
    machine: Search
    asked: dict[int, int] = field(default_factory=dict)  # size → trials so far
    works: dict[int, CellWork] = field(default_factory=dict)  # of the current round


class Driver:
    """Making one looks up what the store lacks; `run` runs it."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self.store, self.plan = store, plan
        self.schedule = Schedule()
        self.works: dict[str, CellWork] = {}
        self.ran = self.reused = self.failed = 0
        self._trials: list[tuple[Any, ...]] = []
        self._failures: list[tuple[Any, ...]] = []
        self._watching: dict[CellWork, dict[_Searching, None]] = {}

        searches = {}
        for entry in plan.entries:
            if entry.search is None:
                self._want(entry.recipe, entry.settings, entry.trials or 0)
            elif entry.search not in searches:
                recipe, settings, smallest = plan.searches[entry.search]
                machine = Search(settings, smallest)
                searches[entry.search] = _Searching(entry.search, recipe, entry.settings, machine)
        self.searches = list(searches.values())
        for search in self.searches:
            self._advance(search)

    @property
    def has_work(self) -> bool:
        return bool(self.schedule.waiting or self.schedule.running)

    def _want(
        self, recipe: Recipe, settings: dict[str, Any], trials: int, urgent: bool = False
    ) -> CellWork:
        """See to it that a cell's first `trials` trials exist."""
        if recipe.hash not in self.works:
            self.works[recipe.hash] = CellWork(self.store.cell_id(recipe), recipe, settings)
        work = self.works[recipe.hash]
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
        machine = search.machine
        while machine.answer is None:
            for size, indices in machine.requests.items():
                if search.asked.get(size) != indices.stop:
                    search.asked[size] = indices.stop
                    recipe = replace(search.recipe, population=size)
                    work = self._want(recipe, sized(search.settings, size), indices.stop, True)
                    search.works[size] = work
            works = [search.works[size] for size in machine.requests]
            if unsettled := [work for work in works if not work.settled]:
                self._watching.setdefault(unsettled[0], {})[search] = None
                break
            self.write()
            machine.tell(
                {
                    size: self._outcomes(search.works[size], indices)
                    for size, indices in machine.requests.items()
                }
            )
        probes = [(search.works[size].recipe, trials) for size, trials in search.asked.items()]
        answer = asdict(machine.answer) if machine.answer else None
        self.store.save_search(search.hash, probes, answer)

    def _outcomes(self, work: CellWork, indices: range) -> list[tuple[bool | None, int]]:
        rows = self.store.columns(work.cell, indices, ["number", "success", "evaluations"])
        known = {number: (bool(success), evaluations) for number, success, evaluations in rows}
        return [known.get(index, (None, 0)) for index in indices]

    def run(self, pool: "Pool") -> None:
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
        try:
            while self.has_work:
                pool.feed(self.schedule, self.plan.sources.contents, self.plan.definition.timeout)
                for event in pool.collect(_WRITE_SECONDS):
                    self._died(event) if isinstance(event, Died) else self._returned(event)
                    if event.batch.work.settled:
                        for search in self._watching.pop(event.batch.work, ()):
                            self._advance(search)
                if time.monotonic() - written >= _WRITE_SECONDS or not self.has_work:
                    self.write()
                    written = time.monotonic()
                    done = self.ran + self.failed
                    bar.total = done + self.schedule.waiting + self.schedule.running
                    bar.update(done - bar.n)
        finally:
            bar.close()
            self.write()

    def _returned(self, event: Returned) -> None:
        batch, trials, failures = event
        self._trials += trials
        self._failures += failures
        self.ran += len(trials)
        self.failed += len(failures)
        seconds = sum(row[_TRIAL_SECONDS] for row in trials)
        seconds += sum(row[_FAILURE_SECONDS] for row in failures)
        self.schedule.returned(batch, len(trials), [row[-1] for row in failures], seconds)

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
            self._returned(Returned(batch, [], [(work.cell, *failure)]))

    def write(self) -> None:
        if self._trials or self._failures:
            self.store.add(self._trials, self._failures)
            self._trials, self._failures = [], []
