"""A population search, or several that are pooled, and every measure of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from orchestration.analysis.logistic import Curve, curve_of_search
from orchestration.analysis.pooling import as_given, in_force
from orchestration.analysis.samples import CUT_BY_DEFAULT
from orchestration.report.estimates import Interval, geometric_interval
from orchestration.search import Point
from orchestration.store import Cell, Store, StoredSearch
from orchestration.store.records import DEFAULT_LIMIT

ANSWER = ("n95", "n95_low", "n95_high", "population", "evaluations")
_NEAR = np.log(1.15)
_DOUBTS = {
    "not_reached": "not reached",
    "falls": "success falls again",
    "failed": "trials failed",
    "limited": CUT_BY_DEFAULT,
}


def points_of(store: Store, search: StoredSearch, hopeful: bool = False) -> list[Point]:
    """Its finished trials by size. If `hopeful`, those that the default limit cut off succeed."""
    won = f"success OR stop_kind = '{DEFAULT_LIMIT}'" if hopeful else "success"
    return [
        Point(cell.settings["population"], len(rows), sum(each for (each,) in rows))
        for cell in search.cells
        if (rows := store.columns(cell.id, range(cell.trials), [won]))
    ]


def search_summary(store: Store, search: StoredSearch) -> dict[str, Any]:
    """`evaluations` are those at `population`: N95, or the size that needs the fewest."""
    result = search.result or {
        "status": "unfinished",
        "trials": sum(c.trials for c in search.cells),
    }
    row: dict[str, Any] = {key: result.get(key) for key in (*ANSWER, "trials", "status", "message")}
    if row["status"] in ("unfinished", "failed"):
        return row
    if search.facts.default_limit is not None and _rests_on_default_limit(store, search, row):
        message = (
            f"Trials were cut off at the default limit of {search.facts.default_limit:,} "
            "generations, and the answer would rest on that. Set stop.max_generations or "
            "stop.max_evaluations."
        )
        return row | dict.fromkeys(ANSWER) | {"status": "limited", "message": message}
    if row["n95"] and search.settings["search.method"] == "bisection":
        # A bracket says where the bisection stopped, not how far off it may be.
        low, high = row["n95_low"], row["n95_high"]
        size = curve_of_search(
            points_of(store, search), search.settings["search.success"], high
        ).size
        row |= {"n95_low": min(low, round(size.low)), "n95_high": max(high, round(size.high))}
        row |= {"bracket_low": low, "bracket_high": high}
    return row


def _rests_on_default_limit(store: Store, search: StoredSearch, row: dict[str, Any]) -> bool:
    """Whether the answer would leave its interval if the trials that were cut off had succeeded."""
    seen, hoped = points_of(store, search), points_of(store, search, hopeful=True)
    if seen == hoped:
        return False
    wanted, least = search.settings["search.success"], row["n95_low"] or np.inf
    pairs = zip(seen, hoped, strict=True)
    if any(a.population < least and a.rate < wanted <= b.rate for a, b in pairs):
        return True
    if row["n95"] is None or search.settings["search.method"] == "bisection":
        return False
    return curve_of_search(hoped, wanted, row["n95"]).size.value < least


def _pooled_summary(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(ANSWER) | {"trials": sum(each["trials"] for each in rows)}
    if missing := [each for each in rows if each["n95"] is None]:
        # The hardest instances are the ones without an answer, so the rest would mislead.
        message = f"{len(missing)} of {len(rows)} searches have no answer."
        return row | {"status": missing[0]["status"], "message": message}
    n95, low, high = geometric_interval([each["n95"] for each in rows])
    # Answers that happen to agree are still no surer than their own intervals allow.
    own = [np.log(each["n95_high"] / each["n95_low"]) / 2 for each in rows]
    least = float(np.exp(np.linalg.norm(own) / len(rows)))
    return row | {
        "n95": round(n95),
        "n95_low": round(min(low, n95 / least)),
        "n95_high": round(max(high, n95 * least)),
        "population": round(geometric_interval([each["population"] for each in rows])[0]),
        "evaluations": geometric_interval([each["evaluations"] for each in rows])[0],
        "status": "found" if all(each["status"] == "found" for each in rows) else "imprecise",
        "message": "The geometric mean of the pooled searches.",
    }


@dataclass(eq=False)
class SearchSample:
    """One population search, or several that are pooled."""

    store: Store
    settings: dict[str, Any]
    searches: list[StoredSearch]

    @cached_property
    def given(self) -> dict[str, Any]:
        return as_given(self.settings)

    @property
    def in_force(self) -> dict[str, Any]:
        return in_force(self.settings, self.searches)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return [search_summary(self.store, search) for search in self.searches]

    @cached_property
    def row(self) -> dict[str, Any]:
        """Its measures, as the `searches` table, MLflow and the report show them."""
        return self.rows[0] if len(self.rows) == 1 else _pooled_summary(self.rows)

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
        return [] if status == "found" else [_DOUBTS.get(status, status)]

    @cached_property
    def reads_sub_functions(self) -> bool:
        cells = filter(None, self.cells_at_answer)
        column = ["read_sub_functions"]
        return any(
            read for c in cells for (read,) in self.store.columns(c.id, range(c.trials), column)
        )

    @cached_property
    def points(self) -> list[list[Point]]:
        return [points_of(self.store, search) for search in self.searches]

    @cached_property
    def curves(self) -> list[Curve]:
        """The fitted curve of each search that has an answer."""
        return [
            curve_of_search(points, search.settings["search.success"], row["n95"])
            for search, points, row in zip(self.searches, self.points, self.rows, strict=True)
            if row["n95"]
        ]

    @property
    def cells_at_answer(self) -> list[Cell | None]:
        """For each search, the size with the most trials near its answer, or else the nearest."""

        def nearest(search: StoredSearch, size: int) -> Cell:
            def distance(cell: Cell) -> tuple[float, int]:
                return max(abs(np.log(cell.settings["population"] / size)), _NEAR), -cell.trials

            return min(search.cells, key=distance)

        pairs = zip(self.searches, self.rows, strict=True)
        return [row["population"] and nearest(search, row["population"]) for search, row in pairs]

    @property
    def n95(self) -> Interval:
        if self.row["n95"] is None:
            return Interval()
        return Interval(*(float(self.row[key]) for key in ANSWER[:3]))

    @cached_property
    def evaluations(self) -> Interval:
        """They are nearly proportional to the size, and so as uncertain as it is."""
        if self.row["n95"] is None:
            return Interval()
        found = self.n95.around(self.row["evaluations"])
        each = [row["evaluations"] for row in self.rows]
        return found.covering(*geometric_interval(each)[1:]) if len(each) > 1 else found
