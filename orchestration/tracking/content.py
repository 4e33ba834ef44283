"""What MLflow should hold of a study, read from the store."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from orchestration.analysis import tables
from orchestration.analysis.searches import search_summary
from orchestration.output.formats import to_csv
from orchestration.recipes import identify
from orchestration.report.estimates import wilson
from orchestration.search import Point
from orchestration.store import Cell, Store, StoredSearch
from orchestration.store.records import KEPT_TRIALS, Trial
from orchestration.tracking.networks import network_files

PICTURES_PER_STUDY = 32
TABLE_ROWS = 10_000
# MLflow takes a few thousand points a second, so curves are thinned as studies grow.
STEPS_PER_STUDY, FEWEST_STEPS, MOST_STEPS = 10_000, 10, 200
CELL_COLUMNS = "success_rate", "evaluations_median", "best_f_mean"
SEARCH_COLUMNS = ("n95",)
MEASURES = 2  # It rises when measures are added or change their meaning, so that runs are renewed.
SIGN = "_Written by edalab._"


class Item(NamedTuple):
    """A cell or a search. `state` changes with its results, and is empty until it has ended."""

    key: str
    name: str
    state: str
    source: Cell | StoredSearch


@dataclass
class Content:
    """Everything in one run."""

    settings: Mapping[str, Any]
    measures: Mapping[str, Any]  # None where a measure does not apply
    notes: list[str]
    failed: bool
    tags: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    @property
    def description(self) -> str:
        return "\n\n".join([*self.notes, SIGN])

    @property
    def metrics(self) -> dict[str, float]:
        """The measures that are numbers."""
        numbers = {k: v for k, v in self.measures.items() if isinstance(v, int | float | np.number)}
        return {name: float(value) for name, value in numbers.items() if not math.isnan(value)}


class StudyRuns:
    """One study of the store, as runs."""

    def __init__(self, store: Store, study: str) -> None:
        self.store, self.study = store, store.study(study)
        self.size = 0
        self.columns: list[str] = []
        self._pictured: set[str] = set()
        self._counts = lru_cache(maxsize=None)(self._count)

    def items(self, last: bool) -> list[Item]:
        """The runs of the current definition. Failures show only at the `last` look."""
        # Two points of a grid may be one cell, which then has the trials of the larger.
        listed = self.store.cells(self.study.id)
        cells = {cell.hash: cell for cell in listed}
        cells |= {cell.hash: cell for cell in sorted(listed, key=lambda cell: cell.trials)}
        searches = {_key(search): search for search in self.store.searches(self.study.id)}
        sources: dict[str, Cell | StoredSearch] = {**searches, **cells}
        self.size = len(sources)
        self.columns = [*(CELL_COLUMNS if cells else ()), *(SEARCH_COLUMNS if searches else ())]
        # By hash, which spreads the pictures over every axis of the grid.
        self._pictured = {
            *sorted(cells)[:PICTURES_PER_STUDY],
            *sorted(searches)[:PICTURES_PER_STUDY],
        }
        varying = _varying(source.settings for source in sources.values())
        return [
            Item(key, _name(source.settings, varying), self._state(source, last), source)
            for key, source in sources.items()
        ]

    def _state(self, source: Cell | StoredSearch, last: bool) -> str:
        if isinstance(source, StoredSearch):
            return identify(source.result, source.settings, MEASURES) if source.result else ""
        done, failed = self._counts(source.id, source.trials, source.revision)
        if done == source.trials or (failed and last):
            return identify(done, failed, source.trials, source.settings, source.uses, MEASURES)
        return ""

    def _count(self, cell_id: int, trials: int, revision: int) -> tuple[int, int]:
        numbers = range(trials)
        return self.store.count(cell_id, numbers), self.store.count(cell_id, numbers, "failures")

    def content(self, item: Item) -> Content:
        source = item.source
        content = self._search(source) if isinstance(source, StoredSearch) else self._cell(source)
        # Parameters cannot change, while the path of a moved file can. This file is current.
        record = {"settings": source.in_force, "provenance": self.study.provenance}
        content.files["settings.yaml"] = yaml.safe_dump(record, sort_keys=False).encode()
        return content

    def _cell(self, cell: Cell) -> Content:
        store = self.store
        measures = tables.cell_summary(store, cell)
        failed = measures["failed"]
        content = Content(cell.in_force, measures, [], bool(failed), {"eda.kind": "cell"})
        if failed:
            content.notes.append(
                f"**{failed:,} of {cell.trials:,} trials failed** and are in no measure. "
                "`trials.csv` has their errors, and the next run tries them again."
            )
        elif measures["remarks"]:
            content.notes.append(f"Remarks: {measures['remarks']}.")
        shown = replace(cell, trials=min(cell.trials, TABLE_ROWS))
        content.files["trials.csv"] = _csv(tables.trials_frame(store, [shown]), cell.settings)
        content.files["generations.csv"] = _csv(tables.mean_history(store, shown), cell.settings)
        which = "all trials" if cell.trials <= TABLE_ROWS else f"the first {TABLE_ROWS:,} trials"
        content.notes.append(
            f"`trials.csv` lists {which}, and `generations.csv` has their means by generation. "
            "The metrics under `generation/` follow trial 0."
        )
        # A mean would change as trials are added, and MLflow cannot take back a point.
        if first := store.trials(cell, 1):
            content.curves = self._curves(first[0])
        if networks := network_files(store, cell, cell.hash in self._pictured):
            content.files |= networks
            content.notes.append(
                f"`networks/` holds the networks of the first {KEPT_TRIALS} trials; "
                f"{PICTURES_PER_STUDY} cells of a study at most have a picture too. "
                f"`eda replay {cell.hash}-INDEX --networks FILE` writes those of any other."
            )
        return content

    def _curves(self, trial: Trial) -> dict[str, list[tuple[int, float]]]:
        history = trial.history
        length = len(history["best_f"])
        most = min(max(STEPS_PER_STUDY // self.size, FEWEST_STEPS), MOST_STEPS)
        steps = np.linspace(0, length - 1, min(length, most)).round().astype(int).tolist()
        return {
            f"generation/{name}": [(s, float(values[s])) for s in steps if np.isfinite(values[s])]
            for name, values in history.items()
            if name != "generation"
        }

    def _search(self, search: StoredSearch) -> Content:
        result = search_summary(self.store, search)
        failed = result["status"] == "failed"
        tags = {"eda.kind": "search", "eda.status": result["status"]}
        # `population` is a parameter already, with the value "search".
        measures = {"best_population" if k == "population" else k: v for k, v in result.items()}
        content = Content(search.in_force, measures, [result["message"]], failed, tags)
        if failed:  # its curve is not final
            return content
        curve = pd.DataFrame((search.result or {})["curve"], columns=Point._fields)
        curve["success_rate"] = curve["successes"] / curve["trials"]
        curve[["success_low", "success_high"]] = list(map(wilson, curve.successes, curve.trials))
        content.files["search/curve.csv"] = _csv(curve, {})
        points = zip(curve["population"].tolist(), curve["success_rate"].tolist(), strict=True)
        content.curves["success_by_population"] = list(points)
        content.notes.append("The steps of the metric `success_by_population` are populations.")
        if _key(search) in self._pictured:
            from orchestration.tracking.pictures import search_picture

            wanted = search.settings.get("search.success")
            content.files["search/curve.png"] = search_picture(curve, result, wanted)
        return content


def _key(search: StoredSearch) -> str:
    """Code that has come to read other files gives another search, on other cells."""
    if not (search.recipe.project and search.cells):
        return search.hash
    return identify(search.hash, search.cells[0].hash)


def _varying(all_settings: Iterable[Mapping[str, Any]]) -> set[str]:
    """The settings that tell two runs of one algorithm and problem apart."""
    first: dict[tuple[Any, ...], Any] = {}
    return {
        key
        for settings in all_settings
        for key, value in settings.items()
        if first.setdefault((settings["algorithm"], settings["problem"], key), value) != value
    }


def _name(settings: Mapping[str, Any], varying: set[str]) -> str:
    """Such as `lfda isopeak-25 N=500 alpha=0.25`."""
    words = [str(settings["algorithm"]), f"{settings['problem']}-{settings['n']}"]
    if settings.get("population") is not None:
        words.append(f"N={settings['population']}")
    for key, value in settings.items():
        if key in varying and key not in ("n", "population") and value is not None:
            short = PurePath(value).name if key == "problem.path" else value
            words.append(f"{key.rpartition('.')[2]}={short}")
    return " ".join(words)[:250]


def _csv(frame: pd.DataFrame, settings: Mapping[str, Any]) -> bytes:
    """A table without the columns that the run's parameters give."""
    return to_csv(frame.drop(columns=list(settings), errors="ignore")).encode()
