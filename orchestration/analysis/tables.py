"""A study's four tables, made from the store alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from eda_core import InputError
from orchestration.messages import unknown
from orchestration.recipes import FORMULA, trial_name
from orchestration.report.estimates import geometric_interval, pooled_interval
from orchestration.store import Cell, Store, StoredSearch
from orchestration.store.records import bit_string, unpack_history

TABLES = ("cells", "trials", "generations", "searches")
_OUTCOME = ("success", "best_f", "evaluations", "partial_evaluations", "seconds", "stop")
_TRIAL = (
    *("index", "seed", "success", "best_f", "best_x", "evaluations", "evaluations_to_best"),
    *("partial_evaluations", "generations", "stop", "seconds", "node"),
)
_SPREAD = ("mean", "std", "q25", "median", "q75")
_ANSWER = ("n95", "n95_low", "n95_high", "population", "evaluations")
T = TypeVar("T", Cell, StoredSearch)


def table(store: Store, study: str, name: str = "cells", over: Sequence[str] = ()) -> pd.DataFrame:
    """One of `TABLES`. `over` names the settings whose values are pooled."""
    store.study(study)
    if name not in TABLES:
        raise unknown("table", name, TABLES)
    if name == "searches":
        return searches_frame(store.searches(study), over)
    cells = store.all_cells(study)
    if name == "cells":
        return cells_frame(store, cells, over)
    if name == "generations":
        return generations_frame(store, cells, over)
    if over:
        raise InputError("The trials table has one row a trial, so --over does not apply to it.")
    return trials_frame(store, cells)


def cells_frame(store: Store, cells: Sequence[Cell], over: Sequence[str] = ()) -> pd.DataFrame:
    groups = pooled(cells, over)
    rows = []
    for _, group in groups:
        origin: dict[str, Any] = {"pooled": len(group)} if over else {"cell": group[0].hash}
        if not over and group[0].search:
            origin["search"] = group[0].search
        rows.append(cell_summary(store, *group) | origin)
    measures = frame_of(rows or [cell_summary(store)]).iloc[: len(rows)]
    stops = [column for column in measures if column.startswith("stop_")]
    measures[stops] = measures[stops].fillna(0).astype(int)
    last = [column for column in ("pooled", "cell", "search") if column in measures]
    order = [column for column in measures if column not in last] + last
    return pd.concat([_settings_frame(settings for settings, _ in groups), measures[order]], axis=1)


def cell_summary(store: Store, *cells: Cell) -> dict[str, Any]:
    """The measures of one cell, or of several pooled. Failed trials count only as `failed`."""
    outcomes = [store.columns(cell.id, range(cell.trials), _OUTCOME) for cell in cells]
    rows = [row for outcome in outcomes for row in outcome]
    *numbers, stops = list(zip(*rows, strict=True)) or [()] * len(_OUTCOME)
    success, best_f, evaluations, partial, seconds = (np.array(each, float) for each in numbers)
    summary: dict[str, Any] = {
        "trials": len(rows),
        "failed": sum(store.count(cell.id, range(cell.trials), "failures") for cell in cells),
    } | dict.fromkeys(("successes", "success_rate", "success_low", "success_high", "ert"))
    if rows and not np.isnan(success).any():
        tallies: dict[str, list[int]] = {}
        for instance, outcome in zip(instances(cells), outcomes, strict=True):
            tallies.setdefault(instance, []).extend(row[0] for row in outcome)
        wins = [sum(tally) for tally in tallies.values() if tally]
        low, high = pooled_interval(wins, [len(tally) for tally in tallies.values() if tally])
        summary |= {
            "successes": sum(wins),
            "success_rate": sum(wins) / len(rows),
            "success_low": low,
            "success_high": high,
            "ert": float(evaluations.sum()) / sum(wins) if sum(wins) else None,
        }
    return (
        summary
        | _spread("best_f", best_f[np.isfinite(best_f)])
        | {"infeasible": int(np.isinf(best_f).sum())}
        | _spread("evaluations", evaluations[success == 1])
        | {"partial_evaluations_mean": float(partial.mean()) if rows else None}
        | {"seconds_mean": float(seconds.mean()) if rows else None}
        | {f"stop_{reason}": count for reason, count in sorted(Counter(stops).items())}
    )


def instances(cells: Sequence[Cell]) -> list[str]:
    """For each pooled cell, the unit that varies independently of the others.

    That is its instance: further seeds, shuffles or algorithms on it are no new instances.
    Within one instance it is each setting, of which other study seeds are just more trials.
    """

    def units(counts: Callable[[str], bool]) -> list[str]:
        return [repr([item for item in cell.settings.items() if counts(item[0])]) for cell in cells]

    found = units(lambda key: key != "problem.shuffle" and key.split(".")[0] in ("problem", "n"))
    return found if len(set(found)) > 1 else units(lambda key: key != "study_seed")


def _spread(name: str, values: np.ndarray) -> dict[str, float | None]:
    figures: list[Any] = [None] * len(_SPREAD)
    if len(values):
        deviation = float(values.std(ddof=1)) if len(values) > 1 else None
        figures = [
            float(values.mean()),
            deviation,
            *np.quantile(values, [0.25, 0.5, 0.75]).tolist(),
        ]
    return {f"{name}_{kind}": figure for kind, figure in zip(_SPREAD, figures, strict=True)}


def trials_frame(store: Store, cells: Sequence[Cell]) -> pd.DataFrame:
    """One row a trial. A failed one has an `error`, and null for every result."""
    cells = _distinct_rows(cells)
    stored = [{"index": "number", "best_x": "packed_x"}.get(name, name) for name in _TRIAL]
    rows: list[tuple[Any, ...]] = []
    counts = []
    for cell in cells:
        n = cell.settings["n"]
        own: list[tuple[Any, ...]] = [
            (*row[:4], bit_string(row[4], n), *row[5:], None)
            for row in store.columns(cell.id, range(cell.trials), stored)
        ]
        own += [
            (each.number, each.seed, *[None] * 7, "failed", each.seconds, each.node, each.error)
            for each in store.failures(cell)
        ]
        rows += [(trial_name(cell.hash, row[0]), *row) for row in sorted(own, key=lambda r: r[0])]
        counts.append(len(own))
    frame = pd.DataFrame(rows, columns=["trial", *_TRIAL, "error"])
    counters = ("evaluations", "evaluations_to_best", "partial_evaluations", "generations")
    kinds = {name: "Int64" for name in counters if frame[name].isna().any()}
    kinds["success"] = "boolean" if frame["success"].isna().any() else "bool"
    return _with_settings([cell.settings for cell in cells], counts, frame.astype(kinds))


def _histories(store: Store, cells: Iterable[Cell]) -> list[tuple[str, int, dict[str, Any]]]:
    return [
        (trial_name(cell.hash, index), index, unpack_history(packed))
        for cell in cells
        for index, packed in store.columns(
            cell.id, range(cell.trials), ("number", "packed_history")
        )
    ]


def generations_frame(
    store: Store, cells: Sequence[Cell], over: Sequence[str] = ()
) -> pd.DataFrame:
    """One row for each generation of each trial; pooled, one for each generation of a group."""
    if over:
        groups = pooled(cells, over)
        frames = [mean_history(store, *group) for _, group in groups]
    else:
        groups = [(cell.settings, [cell]) for cell in _distinct_rows(cells)]
        frames = [_stacked(_histories(store, group)) for _, group in groups]
    rows = pd.concat([frame for frame in frames if len(frame)] or [_stacked([])], ignore_index=True)
    return _with_settings([settings for settings, _ in groups], list(map(len, frames)), rows)


def _stacked(histories: Sequence[tuple[str, int, dict[str, Any]]]) -> pd.DataFrame:
    if not histories:
        return pd.DataFrame(columns=["trial", "index", "generation", "evaluations", "best_f"])
    names, indices, columns = zip(*histories, strict=True)
    lengths = [len(history["generation"]) for history in columns]
    data = {"trial": np.repeat(names, lengths), "index": np.repeat(indices, lengths)}
    for key in dict.fromkeys(key for history in columns for key in history):
        parts = zip(columns, lengths, strict=True)
        data[key] = np.concatenate([h[key] if key in h else np.full(n, np.nan) for h, n in parts])
    return pd.DataFrame(data).astype({"generation": int, "evaluations": int})


def mean_history(store: Store, *cells: Cell) -> pd.DataFrame:
    """Means by generation, over the `trials` that reached it.

    Only `best_f` is over all trials: one that has stopped keeps its last value.
    """
    rows = _stacked(_histories(store, cells))
    by_generation = rows.drop(columns=["trial", "index"]).groupby("generation")
    means = by_generation.mean()
    means.insert(0, "trials", by_generation.size())
    last = rows.drop_duplicates("trial", keep="last")
    if len(last):
        ended = last.groupby("generation")["best_f"].sum().reindex(means.index, fill_value=0)
        carried = ended.cumsum().shift(fill_value=0)
        means["best_f"] = (by_generation["best_f"].sum() + carried) / len(last)
    return means.reset_index()


def searches_frame(searches: Sequence[StoredSearch], over: Sequence[str] = ()) -> pd.DataFrame:
    groups = pooled(searches, over)
    rows = [
        _pooled_answer(group) if over else search_summary(group[0]) | {"search": group[0].hash}
        for _, group in groups
    ]
    settings = _settings_frame(each for each, _ in groups).drop(
        columns="population", errors="ignore"
    )
    empty = pd.DataFrame(columns=[*_ANSWER, "trials", "status"])
    return pd.concat([settings, frame_of(rows) if rows else empty], axis=1)


def search_summary(search: StoredSearch) -> dict[str, Any]:
    """`evaluations` are those at `population`: N95, or the size that needs the fewest."""
    result = search.result or {
        "status": "unfinished",
        "trials": sum(c.trials for c in search.cells),
    }
    return {key: result.get(key) for key in (*_ANSWER, "trials", "status", "message")}


def _pooled_answer(searches: Sequence[StoredSearch]) -> dict[str, Any]:
    answers = [search_summary(search) for search in searches]
    if len(answers) == 1:
        return answers[0] | {"pooled": 1}
    row: dict[str, Any] = dict.fromkeys(_ANSWER) | {"trials": sum(a["trials"] for a in answers)}
    if missing := [answer for answer in answers if answer["n95"] is None]:
        # The hardest instances are the ones without an answer, so the rest would mislead.
        message = f"{len(missing)} of {len(answers)} searches have no answer."
        return row | {"status": missing[0]["status"], "message": message, "pooled": len(answers)}
    n95, low, high = geometric_interval([answer["n95"] for answer in answers])
    # Answers that happen to agree are still no surer than their own intervals allow.
    own = [
        np.log(a["n95_high"] / a["n95_low"]) / 2 for a in answers if a["n95_high"] and a["n95_low"]
    ]
    least = float(np.exp(np.linalg.norm(own) / len(answers)))
    return row | {
        "n95": round(n95),
        "n95_low": round(min(low, n95 / least)),
        "n95_high": round(max(high, n95 * least)),
        "population": round(geometric_interval([a["population"] for a in answers])[0]),
        "evaluations": geometric_interval([answer["evaluations"] for answer in answers])[0],
        "status": "found" if all(a["status"] == "found" for a in answers) else "imprecise",
        "message": "The geometric mean of the pooled searches.",
        "pooled": len(answers),
    }


def pooled(items: Sequence[T], over: Sequence[str]) -> list[tuple[dict[str, Any], list[T]]]:
    """Cells or searches that differ only in the settings `over`, with the settings they share."""
    if not over:
        return [(item.settings, [item]) for item in items]
    known = {key for item in items for key in item.settings}
    dropped = {setting_named(key, known) for key in over} if items else set()
    groups: dict[tuple[Any, ...], tuple[dict[str, Any], dict[str, T]]] = {}
    for item in items:
        shared = {
            key: value
            for key, value in item.settings.items()
            if key.removesuffix(FORMULA) not in dropped
            and key.partition(".")[0] not in dropped
            # Over n, `4*n` is one value and its results are many.
            and not ("n" in dropped and key + FORMULA in item.settings)
        }
        identity = tuple((key, value) for key, value in shared.items() if value is not None)
        _, members = groups.setdefault(identity, (shared, {}))
        # Two names for one cell are no further evidence.
        if getattr(item, "trials", 1) > getattr(members.get(item.hash), "trials", 0):
            members[item.hash] = item
    return [(shared, list(members.values())) for shared, members in groups.values()]


def setting_named(key: str, known: set[str]) -> str:
    key = {"problem.n": "n", "seed": "study_seed"}.get(key, key)
    names = [key] if key in known else [name for name in known if name.endswith(f".{key}")]
    if len(names) != 1:
        raise unknown("setting", key, known)
    return names[0]


def _distinct_rows(cells: Sequence[Cell]) -> list[Cell]:
    """Without a search's cells whose trials the table already shows."""
    longest: dict[str, Cell] = {}
    for cell in sorted(cells, key=lambda cell: -cell.trials):
        longest.setdefault(cell.hash, cell)
    return [cell for cell in cells if not cell.search or longest[cell.hash] is cell]


def frame_of(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Whole numbers stay whole beside nulls, and a column of mixed kinds becomes text."""
    columns = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key) for row in rows]
        kinds = {type(value) for value in values}
        if kinds == {int, type(None)} and all(abs(value or 0) < 2**63 for value in values):
            columns[key] = pd.Series(values, dtype="Int64")
        elif kinds == {type(None)}:
            columns[key] = pd.Series(values, dtype=float)
        elif len(kinds - {type(None)}) > 1 and kinds & {str, bool}:
            columns[key] = pd.Series([None if value is None else str(value) for value in values])
        else:
            columns[key] = pd.Series(values)
    return pd.DataFrame(columns)


def _settings_frame(settings: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    frame = frame_of(list(settings))
    if not len(frame):
        return pd.DataFrame(columns=["algorithm", "problem", "n"])
    order = ("", "algorithm", "problem", "stop", "search")
    return frame[sorted(frame, key=lambda key: order.index(key.rpartition(".")[0]))]


def _with_settings(
    settings: Sequence[Mapping[str, Any]], counts: Sequence[int], rows: pd.DataFrame
) -> pd.DataFrame:
    repeated = _settings_frame(settings).take(np.repeat(np.arange(len(counts)), counts))
    return pd.concat([repeated.reset_index(drop=True), rows], axis=1)
