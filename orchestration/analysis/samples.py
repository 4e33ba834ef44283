"""A study as the report sees it: cells and searches, with their instances pooled."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from orchestration.analysis import tables
from orchestration.analysis.logistic import Curve, curve_of_search
from orchestration.recipes import FORMULA, PER_TRIAL
from orchestration.report import estimates
from orchestration.report.estimates import ENOUGH, Interval, geometric_interval
from orchestration.search import Point
from orchestration.store import Cell, Store, StoredSearch
from orchestration.store.records import unpack_history

# Their values are draws from one distribution, so the report pools them unless told not to.
REPLICATES = ("problem.instance", "problem.shuffle", "study_seed")
# In place of a population: the size at or above a search's answer that has the most trials.
NEAR_ANSWER = "near N95"
# Curves over the course of a run rest on at most this many trials each.
MOST_HISTORIES = 500
# `place` is shared by the trials of different algorithms that form a pair, and `unit` by those of
# one instance. `cut` says that a limit ended the trial.
TRIAL = np.dtype(
    [
        *[(name, np.int64) for name in ("place", "unit", "evaluations")],
        ("best_f", float),
        *[(name, bool) for name in ("success", "cut", "failed")],
    ]
)
_INDICES = 2**32
_STATUS = {"not_reached": "not reached", "falls": "success falls again", "failed": "trials failed"}


def as_given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With each formula in place of its value, so that `4*n` is one setting for every n."""
    return {
        key: settings.get(key + FORMULA, value)
        for key, value in settings.items()
        if not key.endswith(FORMULA)
    }


class _Result:
    settings: dict[str, Any]

    @cached_property
    def given(self) -> dict[str, Any]:
        return as_given(self.settings)


@dataclass(eq=False)
class Sample(_Result):
    """The trials of one cell, or of several that are pooled."""

    store: Store
    settings: dict[str, Any]  # without those that are pooled
    cells: list[Cell]
    attempts: np.ndarray  # of TRIAL, failed trials included
    has_target: bool

    @cached_property
    def finished(self) -> np.ndarray:
        """The finished trials."""
        return self.attempts[~self.attempts["failed"]]

    @property
    def failed(self) -> int:
        return len(self.attempts) - len(self.finished)

    @property
    def pending(self) -> int:
        return sum(cell.trials for cell in self.cells) - len(self.attempts)

    @property
    def successes(self) -> int:
        return int(self.finished["success"].sum())

    @property
    def begun(self) -> bool:
        return len(self.finished) > 0

    @property
    def searched(self) -> bool:
        return self.cells[0].search is not None

    @cached_property
    def doubts(self) -> list[str]:
        """Why this sample's numbers are not to be relied on. Slow trials fail, and finish last."""
        doubts = [f"{self.failed:,} failed"] if self.failed else []
        if self.pending:
            doubts.append(f"{self.pending:,} not run yet")
        elif 0 < len(self.finished) < ENOUGH:
            doubts.append("too few trials")
        return doubts

    @property
    def remarks(self) -> list[str]:
        """The doubts, and why there may be no running time."""
        if self.has_target and len(self.finished) and not self.successes:
            return [*self.doubts, "no successes"]
        if self.has_target and self.successes < ENOUGH <= len(self.finished):
            return [*self.doubts, "too few successes"]
        return self.doubts

    @cached_property
    def success(self) -> Interval:
        """The interval allows for either outcome of each failed trial."""
        if not self.has_target:
            return Interval()
        found = estimates.rate(self.finished["success"], self.finished["unit"])
        if not self.failed:
            return found
        solved, units = self.attempts["success"], self.attempts["unit"]
        best = estimates.rate(solved | self.attempts["failed"], units)
        return found.covering(estimates.rate(solved, units).low, best.high)

    @cached_property
    def ert(self) -> Interval:
        runs = self.finished
        ert = estimates.expected_running_time(runs["evaluations"], runs["success"], runs["unit"])
        return Interval(ert.value) if self.doubts else ert

    @cached_property
    def best_f(self) -> Interval:
        feasible = self.finished[np.isfinite(self.finished["best_f"])]
        found = estimates.mean(feasible["best_f"], feasible["unit"])
        return Interval(found.value) if self.doubts else found

    @cached_property
    def sign(self) -> float:
        """-1 if the problem is minimised, 1 if maximised, 0 if nothing tells."""
        return sense(history for _, history in self.histories(ENOUGH))

    def histories(self, most: int = MOST_HISTORIES) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """The unit and the history of the first trials of each cell, about `most` in all."""
        units = iter(self.finished["unit"].tolist())
        each = max(1, most // len(self.cells))
        for cell in self.cells[:most]:
            numbers = [
                row[0] for row in self.store.columns(cell.id, range(cell.trials), ["number"])
            ]
            own = [next(units) for _ in numbers]
            wanted = range(numbers[:each][-1] + 1 if numbers else 0)
            rows = self.store.columns(cell.id, wanted, ["packed_history"])
            yield from zip(own, (unpack_history(packed) for (packed,) in rows), strict=False)


def sense(histories: Iterable[dict[str, np.ndarray]]) -> float:
    """The side of the mean on which the best value lies. So no problem has to be rebuilt."""
    for history in histories:
        known = np.isfinite(history["best_f"]) & np.isfinite(history["mean_f"])
        if lead := (history["best_f"][known] - history["mean_f"][known]).sum():
            return math.copysign(1, lead)
    return 0.0


@dataclass(eq=False)
class SearchSample(_Result):
    """One population search, or several that are pooled."""

    store: Store
    settings: dict[str, Any]
    searches: list[StoredSearch]
    row: dict[str, Any]  # of the `searches` table

    @property
    def begun(self) -> bool:
        return any(self.points)

    @property
    def bisected(self) -> bool:
        return self.searches[0].settings["search.method"] == "bisection"

    @property
    def wanted(self) -> float:
        """The rate of success that is asked for."""
        return self.searches[0].settings["search.success"]

    @property
    def doubts(self) -> list[str]:
        status = self.row["status"]
        return [] if status == "found" else [_STATUS.get(status, status)]

    @cached_property
    def points(self) -> list[list[Point]]:
        """The finished trials of each search, by size."""
        return [
            [
                Point(cell.settings["population"], len(rows), sum(won for (won,) in rows))
                for cell in search.cells
                if (rows := self.store.columns(cell.id, range(cell.trials), ["success"]))
            ]
            for search in self.searches
        ]

    @cached_property
    def curves(self) -> list[Curve]:
        """The fitted curve of each search that has an answer."""
        return [
            curve_of_search(points, search.settings["search.success"], search.result["n95"])
            for search, points in zip(self.searches, self.points, strict=True)
            if search.result and search.result.get("n95")
        ]

    @cached_property
    def n95(self) -> Interval:
        if self.row["n95"] is None:
            return Interval()
        found = Interval(*(float(self.row[key]) for key in ("n95", "n95_low", "n95_high")))
        if len(self.searches) == 1 and self.bisected:
            # A bracket says where the bisection stopped, not how far off it may be.
            return found.covering(*self.curves[0].size[1:])
        return found

    @cached_property
    def evaluations(self) -> Interval:
        """They are nearly proportional to the size, and so as uncertain as it is."""
        if self.row["n95"] is None:
            return Interval()
        found = self.n95.around(self.row["evaluations"])
        each = [search.result["evaluations"] for search in self.searches if search.result]
        return found.covering(*geometric_interval(each)[1:]) if len(each) > 1 else found


def load(
    store: Store, cells: Sequence[Cell], searches: Sequence[StoredSearch], over: Sequence[str]
) -> tuple[list[Sample], list[SearchSample]]:
    """The samples of the grid, then one near each answer; and the answers."""
    ids: dict[Any, int] = defaultdict(count().__next__)
    samples = [_sample(store, *group, ids) for group in tables.pooled(cells, _known(cells, over))]
    answers = []
    frame = tables.searches_frame(searches, _known(searches, over))
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    groups = tables.pooled(searches, _known(searches, over))
    for (settings, group), row in zip(groups, rows, strict=True):
        answers.append(SearchSample(store, settings, group, row))
        near = [cell for search in group if (cell := _near_answer(search))]
        if len(near) == len(group):
            size = near[0].settings["population"] if len(near) == 1 else None
            shared = settings | {"population": size, f"population{FORMULA}": NEAR_ANSWER}
            samples.append(_sample(store, shared, near, ids))
    return samples, answers


def _known(items: Sequence[tables.T], keys: Sequence[str]) -> list[str]:
    return [key for key in keys if any(key in item.settings for item in items)]


def _near_answer(search: StoredSearch) -> Cell | None:
    size = search.result and search.result.get("population")
    above = [cell for cell in search.cells if size and cell.settings["population"] >= size]
    return max(above, key=lambda cell: cell.trials, default=None)


def _sample(store: Store, shared: dict[str, Any], cells: list[Cell], ids: dict[Any, int]) -> Sample:
    keys = [key for key in cells[0].settings if key not in shared]
    # By the pooled settings alone, so that an instance has one label in every sample.
    bare = [replace(cell, settings={key: cell.settings.get(key) for key in keys}) for cell in cells]
    instances = tables.instances(bare)
    drawn = ["problem.instance"] + ["problem.shuffle"] * (len(set(instances)) == 1)
    parts, has_target = [], False
    for cell, instance in zip(cells, instances, strict=True):
        names = ("number", "success", "evaluations", "best_f", "stop")
        done = store.columns(cell.id, range(cell.trials), names)
        failed = store.columns(cell.id, range(cell.trials), ["number"], "failures")
        rows = [
            (number, 0, spent, math.nan if best is None else best, won == 1, "max_" in stop, False)
            for number, won, spent, best, stop in done
        ]
        part = np.array(rows + [(number, 0, 0, 0, 0, 0, True) for (number,) in failed], TRIAL)
        # With a new instance for each trial, the trials of one index share theirs.
        own = part["place"] * (PER_TRIAL in map(cell.settings.get, drawn))
        part["unit"] = ids[instance] * _INDICES + own
        part["place"] += ids[tuple(cell.settings.get(key) for key in keys)] * _INDICES
        parts.append(part)
        has_target |= bool(done) and done[0][1] is not None
    return Sample(store, shared, cells, np.concatenate(parts), has_target)


def selected(items: Sequence[tables.T], only: Mapping[str, Sequence[str]]) -> list[tables.T]:
    """Those with one of the values given. A setting that one lacks does not exclude it."""

    def matches(settings: Mapping[str, Any], key: str) -> bool:
        own = {_spelt(settings.get(each)) for each in (key, key + FORMULA) if each in settings}
        return not own or any(_spelt(value) in own for value in only[key])

    return [item for item in items if all(matches(item.settings, key) for key in only)]


def _spelt(value: Any) -> str | float:
    """As typed or as stored, 0.50 is 0.5 and null is None."""
    try:
        return float(str(value))
    except ValueError:
        return {"null": "None", "true": "True", "false": "False"}.get(str(value), str(value))
