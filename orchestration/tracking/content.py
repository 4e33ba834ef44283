"""What MLflow should hold of a study, read from the store."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from orchestration.analysis import tables
from orchestration.analysis.searches import search_summary
from orchestration.recipes import identify
from orchestration.store import Cell, Store, StoredSearch, StudyKey
from orchestration.store.records import Trial
from orchestration.tracking.layout import Layout

# MLflow takes a few thousand points a second, so curves are thinned as studies grow.
STEPS_PER_STUDY, FEWEST_STEPS, MOST_STEPS = 10_000, 10, 200
MEASURES = 3  # It rises when measures are added or change their meaning, so that runs are renewed.
# MLflow's statuses. An item that has ended is FINISHED here, though its run may be FAILED.
RUNNING, KILLED, FINISHED, FAILED = "RUNNING", "KILLED", "FINISHED", "FAILED"
_ANSWERS = ("found", "imprecise")


class Item(NamedTuple):
    """A cell or a search. `state` changes with its results."""

    key: str
    source: Cell | StoredSearch
    status: str
    state: str
    is_begun: bool


@dataclass
class Content:
    """All of a run but its files."""

    settings: Mapping[str, Any]
    measures: Mapping[str, Any]  # None where a measure does not apply
    status: str
    seconds: float  # of its trials
    tags: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    @property
    def metrics(self) -> dict[str, float]:
        """The measures that are numbers."""
        numbers = {k: v for k, v in self.measures.items() if isinstance(v, int | float | np.number)}
        return {name: float(value) for name, value in numbers.items() if not math.isnan(value)}


class StudyRuns:
    """One definition of the store, as runs."""

    def __init__(self, store: Store, study: StudyKey) -> None:
        self.store, self.study = store, store.study(study)
        self.items: list[Item] = []
        self.layout = Layout({})
        self.done = self.failed = self.wanted = 0  # trials
        self._counts: dict[tuple[int, int], tuple[int, int, int]] = {}
        self._known: dict[str, tuple[Any, Item]] = {}

    def look(self, is_running: bool, under_way: Collection[int] = ()) -> None:
        """Read the store again. `under_way` are cells whose first trials may not have ended."""
        self.study = self.store.study(self.study.id)
        # Two points of a grid may be one cell, which then has the trials of the larger.
        listed = self.store.cells(self.study.id)
        cells = {cell.hash: cell for cell in listed}
        cells |= {cell.hash: cell for cell in sorted(listed, key=lambda cell: cell.trials)}
        searches = {_key(search): search for search in self.store.searches(self.study.id)}
        sources: dict[str, Cell | StoredSearch] = {**searches, **cells}
        if sources.keys() != self.layout.names.keys():
            self.layout = Layout({key: source.settings for key, source in sources.items()})
        self.items = [self._item(*each, is_running, under_way) for each in sources.items()]
        every = [*cells.values(), *(cell for each in searches.values() for cell in each.cells)]
        longest = {cell.id: cell for cell in sorted(every, key=lambda cell: cell.trials)}
        counts = np.array([(*self._count(cell), cell.trials) for cell in longest.values()], int)
        self.done, self.failed, self.wanted = counts.reshape(-1, 3).sum(axis=0).tolist()

    def _count(self, cell: Cell) -> tuple[int, int]:
        key, numbers = (cell.id, cell.trials), range(cell.trials)
        if self._counts.get(key, (0, 0, 0))[0] != cell.revision:
            counts = (self.store.count(cell.id, numbers, each) for each in ("trials", "failures"))
            self._counts[key] = (cell.revision, *counts)  # type: ignore[assignment]
        return self._counts.get(key, (0, 0, 0))[1:]

    def _item(
        self, key: str, source: Cell | StoredSearch, is_running: bool, under_way: Collection[int]
    ) -> Item:
        cells = source.cells if isinstance(source, StoredSearch) else [source]
        counts = list(map(self._count, cells))
        facts: Any
        if isinstance(source, StoredSearch):
            has_ended, facts = bool(source.result), source.result or counts
        else:  # The run that is under way may yet mend a failure.
            ((done, failed),) = counts
            has_ended = done == source.trials or (failed > 0 and not is_running)
            facts = [done, failed, source.trials, source.uses]
        status = FINISHED if has_ended else RUNNING if is_running else KILLED
        is_begun = any(map(any, counts)) or any(cell.id in under_way for cell in cells)
        if self._known.get(key, [None])[0] != (mark := (facts, status, is_begun)):
            state = identify(facts, status, source.settings, MEASURES)
            self._known[key] = mark, Item(key, source, status, state, is_begun or has_ended)
        return self._known[key][1]

    def content(self, item: Item) -> Content:
        if isinstance(item.source, StoredSearch):
            return self._search(item.source, item.status)
        return self._cell(item.source, item.status)

    def _cell(self, cell: Cell, status: str) -> Content:
        measures = tables.cell_summary(self.store, cell)
        done, failed = measures["trials"], measures["failed"]
        tags = {"eda.kind": "cell", "result": _cell_result(measures, cell.trials, status)}
        seconds = done * (measures["seconds_mean"] or 0)
        shown = FAILED if failed and status == FINISHED else status
        content = Content(cell.in_force, measures, shown, seconds, tags)
        if status != FINISHED:
            content.notes.append(
                f"**{'Running' if status == RUNNING else 'Stopped'}: {done:,} of {cell.trials:,} "
                "trials have finished.** Short ones finish first, so these measures may mislead."
            )
        elif failed:
            content.notes.append(
                f"**{failed:,} of {cell.trials:,} trials failed** and are in no measure. "
                "`trials.csv` has their errors, and the next run tries them again."
            )
        elif measures["remarks"]:
            content.notes.append(f"Remarks: {measures['remarks']}.")
        content.notes.append("The metrics under `generation/` follow trial 0.")
        # A mean would change as trials are added, and MLflow cannot take back a point.
        if first := self.store.trials(cell, 1):
            content.curves = self._curves(first[0])
        return content

    def _curves(self, trial: Trial) -> dict[str, list[tuple[int, float]]]:
        history = trial.history
        length = len(history["best_f"])
        most = min(max(STEPS_PER_STUDY // len(self.items), FEWEST_STEPS), MOST_STEPS)
        steps = np.linspace(0, length - 1, min(length, most)).round().astype(int).tolist()
        return {
            f"generation/{name}": [(s, float(values[s])) for s in steps if np.isfinite(values[s])]
            for name, values in history.items()
            if name != "generation"
        }

    def _search(self, search: StoredSearch, status: str) -> Content:
        result = search_summary(self.store, search)
        # `population` is a parameter already, with the value "search".
        measures = {"best_population" if k == "population" else k: v for k, v in result.items()}
        seconds = sum(self.store.seconds(cell) for cell in search.cells)
        tags = {"eda.kind": "search", "eda.status": result["status"]}
        if status != FINISHED:
            measures["trials"] = done = sum(self._count(cell)[0] for cell in search.cells)
            tags["result"] = f"{'running' if status == RUNNING else 'stopped'}: {done:,} trials"
            return Content(search.in_force, measures, status, seconds, tags)
        tags["result"] = result["status"].replace("_", " ")
        if result["n95"] is not None:
            answer = "N{:g} {n95} [{n95_low}, {n95_high}]".format(
                100 * search.settings["search.success"], **result
            )
            tags["result"] = answer + f" {tags['result']}" * (result["status"] != "found")
        shown = FINISHED if result["status"] in _ANSWERS else FAILED
        content = Content(search.in_force, measures, shown, seconds, tags, [result["message"]])
        if result["status"] != "failed":  # Else its curve is not final.
            points = (search.result or {})["curve"]
            curve = [(size, successes / trials) for size, trials, successes, *_ in points]
            content.curves["success_by_population"] = curve
            content.notes.append("The steps of the metric `success_by_population` are populations.")
        return content


def _cell_result(measures: Mapping[str, Any], wanted: int, status: str) -> str:
    """The main measure with its interval, in the width of one column."""
    label, spec, names = "best", ".5g", ("best_f_mean", "best_f_mean_low", "best_f_mean_high")
    if measures["success_rate"] is not None:
        label, spec, names = "solved", ".0%", ("success_rate", "success_low", "success_high")
    shown = [format(measures[name], spec) for name in names if measures[name] is not None]
    text = " ".join([label, shown[0]]) if shown else ""
    text += " [{}, {}]".format(*shown[1:]) if len(shown) == 3 else ""
    if status != FINISHED or measures["failed"]:
        return f"{measures['trials']}/{wanted}: {text}".rstrip(": ")
    return text


def _key(search: StoredSearch) -> str:
    """Code that has come to read other files gives another search, on other cells."""
    if not (search.recipe.project and search.cells):
        return search.hash
    return identify(search.hash, search.cells[0].hash)
