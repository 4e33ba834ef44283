"""The files of a study's runs: tables, networks and pictures."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
import yaml

from orchestration.analysis import tables
from orchestration.analysis.arcs import compared, true_graph
from orchestration.analysis.searches import search_summary
from orchestration.output.formats import to_csv
from orchestration.report.estimates import wilson
from orchestration.search import Point
from orchestration.store import Cell, StoredSearch
from orchestration.store.records import KeptNetwork, Trial
from orchestration.tracking.content import Item, StudyRuns

PICTURES_PER_STUDY = 32
TABLE_ROWS = 10_000
_LEARNED, _GIVEN, _NONE = range(3)


class Artifacts:
    """Make one for each look at the study."""

    def __init__(self, runs: StudyRuns) -> None:
        self._runs, self._store = runs, runs.store

    def of(self, item: Item) -> dict[str, bytes]:
        source, is_pictured = item.source, item.key in self._pictured
        # Parameters cannot change, while the path of a moved file can. This file is current.
        record = {"settings": source.in_force, "provenance": self._runs.study.provenance}
        files = {"settings.yaml": yaml.safe_dump(record, sort_keys=False).encode()}
        if isinstance(source, StoredSearch):
            return files | self._search(source, is_pictured)
        shown = replace(source, trials=min(source.trials, TABLE_ROWS))
        files["trials.csv"] = _csv(tables.trials_frame(self._store, [shown]), source.settings)
        files["generations.csv"] = _csv(tables.mean_history(self._store, shown), source.settings)
        return files | self._networks(source, is_pictured)

    @cached_property
    def _pictured(self) -> set[str]:
        """Learned networks first; then by hash, which spreads them over every axis of the grid."""
        cells = {
            each.key: each.source for each in self._runs.items if isinstance(each.source, Cell)
        }
        # An algorithm that has yet to run may learn.
        kinds: dict[Any, int] = defaultdict(lambda: _LEARNED)
        for cell in cells.values():
            name = cell.settings["algorithm"]
            if cell.revision and name not in kinds and (kind := self._kind(cell)) is not None:
                kinds[name] = kind
        ranked = sorted(cells, key=lambda key: (kinds[cells[key].settings["algorithm"]], key))
        searches = sorted(each.key for each in self._runs.items if each.key not in cells)
        return {*ranked[:PICTURES_PER_STUDY], *searches[:PICTURES_PER_STUDY]}

    def _kind(self, cell: Cell) -> int | None:
        """None if its first trial does not tell."""
        try:
            (trial,) = self._store.trials(cell, 1)
            served = _served(trial)
        except Exception:  # Its own run reports that.
            return None
        if len(served) > 1 or any(each.score is not None for each in served):
            return _LEARNED
        return None if trial.generations < 2 else _GIVEN if served else _NONE

    def _networks(self, cell: Cell, is_pictured: bool) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for trial in self._store.kept_trials(cell):
            if not (served := _served(trial)):
                continue
            problem = true_graph(self._store, cell, trial)
            stem = f"networks/trial-{trial.number}"
            if is_pictured and not files:
                from orchestration.tracking.pictures import networks_picture

                files[f"{stem}.png"] = networks_picture(served, problem)
            lines = [
                json.dumps({"generations": when, **compared(each, problem)})
                for each, when in served.items()
            ]
            files[f"{stem}.json"] = ("[\n" + ",\n".join(lines) + "\n]\n").encode()
        return files

    def _search(self, search: StoredSearch, is_pictured: bool) -> dict[str, bytes]:
        if not search.result or search.result["status"] == "failed":
            return {}
        curve = pd.DataFrame(search.result["curve"], columns=Point._fields)
        curve["success_rate"] = curve["successes"] / curve["trials"]
        curve[["success_low", "success_high"]] = list(map(wilson, curve.successes, curve.trials))
        files = {"search/curve.csv": _csv(curve, {})}
        if is_pictured:
            from orchestration.tracking.pictures import search_picture

            result, wanted = search_summary(self._store, search), search.settings["search.success"]
            files["search/curve.png"] = search_picture(curve, result, wanted)
        return files


def _served(trial: Trial) -> dict[KeptNetwork, list[int]]:
    """The generations of each network. An algorithm with independent variables shows none."""
    served: dict[KeptNetwork, list[int]] = defaultdict(list)
    for generation, network in enumerate(trial.networks):
        if network is not None:
            served[network].append(generation)
    return served if any(len(each.arc_array) or each.score is not None for each in served) else {}


def _csv(frame: pd.DataFrame, settings: Mapping[str, Any]) -> bytes:
    """A table without the columns that the run's parameters give."""
    return to_csv(frame.drop(columns=list(settings), errors="ignore")).encode()
