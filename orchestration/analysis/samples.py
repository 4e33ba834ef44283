"""The trials of a cell, or of several that are pooled, and every measure of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, zip_longest
from typing import Any

import numpy as np

from orchestration.analysis.arcs import History, with_empty_networks
from orchestration.analysis.pooling import as_given, in_force, instances
from orchestration.recipes import PER_TRIAL
from orchestration.report import estimates
from orchestration.report.estimates import ENOUGH, Interval
from orchestration.store import Cell, Store
from orchestration.store.records import DEFAULT_LIMIT, LIMIT, unpack_columns

# Curves over the course of a run rest on at most this many trials each.
MOST_HISTORIES = 500
# `place` is shared by the trials of different algorithms that form a pair, and `unit` by those of
# one instance. `cut` says that a limit ended the trial, and `by_default` that nobody had set it.
TRIAL = np.dtype(
    [
        *[(name, np.int64) for name in ("place", "unit", "evaluations", "partial_evaluations")],
        *[(name, float) for name in ("best_f", "seconds")],
        *[(name, bool) for name in ("success", "has_target", "cut", "by_default")],
        *[(name, bool) for name in ("read_sub_functions", "shared_start", "failed")],
    ]
)
_STORED = (
    *("number", "0", "evaluations", "partial_evaluations", "best_f", "seconds"),
    *("coalesce(success, 0)", "success IS NOT NULL"),
    *(f"stop_kind IN ('{LIMIT}', '{DEFAULT_LIMIT}')", f"stop_kind = '{DEFAULT_LIMIT}'"),
    *("read_sub_functions", "coalesce(shared_start, 0)", "0", "stop"),
)
_INDICES = 2**32
_SPREAD = ("mean", "std", "q25", "median", "q75")
CUT_BY_DEFAULT = "cut off by the default limit"
READS_SUB_FUNCTIONS = "reads the sub-functions"


def histories_of(store: Store, cell: Cell, most: int | None = None) -> dict[int, History]:
    """By index, of a cell's first trials."""
    numbers = range(cell.trials)
    if most is not None and most < cell.trials:
        done = store.columns(cell.id, numbers, ["number"])[:most]
        numbers = range(done[-1][0] + 1 if done else 0)
    rows = store.columns(cell.id, numbers, ["number", "packed_history"])
    histories = {number: unpack_columns(packed) for number, packed in rows}
    with_empty_networks(list(histories.values()), PER_TRIAL not in cell.settings.values())
    return histories


@dataclass(eq=False)
class Sample:
    """The trials of one cell, or of several that are pooled."""

    store: Store
    settings: dict[str, Any]  # without those that are pooled
    cells: list[Cell]
    attempts: np.ndarray  # of TRIAL, failed trials included
    stops: Counter[str]

    @cached_property
    def given(self) -> dict[str, Any]:
        return as_given(self.settings)

    @property
    def in_force(self) -> dict[str, Any]:
        return in_force(self.settings, self.cells)

    @cached_property
    def finished(self) -> np.ndarray:
        return self.attempts[~self.attempts["failed"]]

    @cached_property
    def judged(self) -> np.ndarray:
        """The finished trials that had a target. Success and running time are of these alone."""
        return self.finished[self.finished["has_target"]]

    @property
    def has_target(self) -> bool:
        return len(self.judged) > 0

    @property
    def failed(self) -> int:
        return len(self.attempts) - len(self.finished)

    @property
    def pending(self) -> int:
        return sum(cell.trials for cell in self.cells) - len(self.attempts)

    @property
    def successes(self) -> int:
        return int(self.judged["success"].sum())

    @property
    def cut_by_default(self) -> int:
        return int(self.finished["by_default"].sum())

    @cached_property
    def reads_sub_functions(self) -> bool:
        """Its evaluations then leave out most of its work."""
        return bool(self.finished["read_sub_functions"].any())

    @property
    def begun(self) -> bool:
        return len(self.finished) > 0

    @property
    def budget(self) -> float:
        return max(cell.settings.get("stop.max_evaluations") or math.inf for cell in self.cells)

    @cached_property
    def sign(self) -> float:
        """-1 if the problem is minimised, 1 if maximised, 0 if the store does not tell."""
        senses = {tuple(cell.facts.minimize) for cell in self.cells if cell.facts.minimize}
        return 0.0 if len(senses) != 1 else -1.0 if senses.pop()[0] else 1.0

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
        """The doubts, and what a reader must know of the running time."""
        remarks = list(self.doubts)
        if self.cut_by_default:
            remarks.append(f"{self.cut_by_default:,} {CUT_BY_DEFAULT}")
        if 0 < len(self.judged) < len(self.finished):
            remarks.append(f"only {len(self.judged):,} of {len(self.finished):,} have a target")
        if self.has_target and not self.successes:
            remarks.append("no successes")
        elif self.has_target and self.successes < ENOUGH <= len(self.finished):
            remarks.append("too few successes")
        return remarks + [READS_SUB_FUNCTIONS] * self.reads_sub_functions

    @cached_property
    def success(self) -> Interval:
        """The interval allows for either outcome of each failed trial."""
        if not self.has_target:
            return Interval()
        found = estimates.rate(self.judged["success"], self.judged["unit"])
        if not self.failed:
            return found
        tried = self.attempts[self.attempts["has_target"] | self.attempts["failed"]]
        best = estimates.rate(tried["success"] | tried["failed"], tried["unit"])
        return found.covering(estimates.rate(tried["success"], tried["unit"]).low, best.high)

    @cached_property
    def ert(self) -> Interval:
        trials = self.judged
        ert = estimates.expected_running_time(
            trials["evaluations"], trials["success"], trials["unit"]
        )
        return Interval(ert.value) if self.doubts or self.cut_by_default else ert

    @cached_property
    def _feasible(self) -> np.ndarray:
        return self.finished[np.isfinite(self.finished["best_f"])]

    @cached_property
    def best_f(self) -> Interval:
        found = estimates.mean(self._feasible["best_f"], self._feasible["unit"])
        return Interval(found.value) if self.doubts else found

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Its measures, as the `cells` table, MLflow and the report show them."""
        trials, (rate, low, high) = self.finished, self.success
        infeasible = len(trials) - len(self._feasible)
        remarks = self.remarks + [f"{infeasible:,} infeasible, not in the mean"] * bool(infeasible)
        measures = (
            {"trials": len(trials), "failed": self.failed}
            | {"successes": self.successes if self.has_target else None}
            | {"success_rate": rate, "success_low": low, "success_high": high}
            | self.ert.columns("ert")
            | _spread("best_f", self._feasible["best_f"])
            | self.best_f.columns("best_f_mean")
            | {"infeasible": infeasible}
            | _spread("evaluations", trials["evaluations"][trials["success"]])
            | {
                f"{name}_mean": trials[name].mean() if len(trials) else None
                for name in ("partial_evaluations", "seconds")
            }
            | {"with_target": len(self.judged), "cut_by_default": self.cut_by_default}
            | {"read_sub_functions": self.reads_sub_functions}
            | {f"stop_{reason}": number for reason, number in sorted(self.stops.items())}
            | {"remarks": "; ".join(remarks) or None}
        )
        return {
            name: (None if math.isnan(value) else float(value))
            if isinstance(value, float)
            else value
            for name, value in measures.items()
        }

    def histories(self, most: int = MOST_HISTORIES) -> Iterator[tuple[int, History]]:
        """The unit and the history of the first trials of each cell, about `most` in all."""
        units, start = self.finished["unit"].tolist(), 0
        for cell in self.cells[:most]:
            histories = histories_of(self.store, cell, max(1, most // len(self.cells)))
            yield from zip(units[start : start + len(histories)], histories.values(), strict=False)
            start += self.store.count(cell.id, range(cell.trials))


def _spread(name: str, values: np.ndarray) -> dict[str, float | None]:
    figures: list[Any] = [None] * len(_SPREAD)
    if len(values):
        deviation = values.std(ddof=1) if len(values) > 1 else None
        # As np.quantile, at a tenth of its cost for the few trials of most cells.
        places = np.array([0.25, 0.5, 0.75]) * (len(values) - 1)
        figures = [
            values.mean(),
            deviation,
            *np.interp(places, range(len(values)), np.sort(values)),
        ]
    return {f"{name}_{kind}": figure for kind, figure in zip(_SPREAD, figures, strict=True)}


class Sampler:
    """Reads samples. An instance has the same unit in all that one sampler has read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ids: dict[Any, int] = defaultdict(count().__next__)

    def sample(
        self,
        cells: Sequence[Cell],
        shared: dict[str, Any] | None = None,
        scales: Sequence[float] = (),
    ) -> Sample:
        """`shared` are the settings that are not pooled; by default those of the one cell.

        `scales` multiply the evaluations of each cell.
        """
        store, shared = self._store, cells[0].settings if shared is None else shared
        keys = [key for key in cells[0].settings if key not in shared]
        # By the pooled settings alone, so that an instance has one label in every sample.
        units = instances([{key: cell.settings.get(key) for key in keys} for cell in cells])
        drawn = ["problem.instance"] + ["problem.shuffle"] * (len(set(units)) == 1)
        parts, stops = [], Counter[str]()
        for cell, unit, scale in zip_longest(cells, units, scales):
            done = store.columns(cell.id, range(cell.trials), _STORED)
            failed = store.columns(cell.id, range(cell.trials), ["number"], "failures")
            stops.update(row[-1] for row in done)
            blank = (0,) * (len(_STORED) - 3)
            rows = [row[:-1] for row in done] + [(number, *blank, True) for (number,) in failed]
            part = np.array(rows, TRIAL)
            if scale:
                part["evaluations"] = np.rint(part["evaluations"] * scale)
            # With a new instance for each trial, the trials of one index share theirs.
            own = part["place"] * (PER_TRIAL in map(cell.settings.get, drawn))
            part["unit"] = self._ids[unit] * _INDICES + own
            part["place"] += self._ids[tuple(cell.settings.get(key) for key in keys)] * _INDICES
            parts.append(part)
        attempts = np.concatenate(parts) if parts[1:] else parts[0]
        return Sample(store, shared, list(cells), attempts, stops)
