"""A study's tables, made from the store alone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from eda_core import InputError
from orchestration.analysis.frames import frame_of
from orchestration.analysis.pooling import in_force, pooled
from orchestration.analysis.samples import Sampler, histories_of
from orchestration.analysis.searches import ANSWER, SearchSample
from orchestration.messages import counted, unknown
from orchestration.recipes import trial_name
from orchestration.store import Cell, Store, StoredSearch, StudyKey
from orchestration.store.records import solution_text

TABLES = ("cells", "trials", "generations", "searches", "targets")
_TRIAL = (
    *("index", "seed", "success", "best_f", "best_x", "evaluations", "evaluations_to_best"),
    *("partial_evaluations", "generations", "stop", "target", "seconds", "node"),
)


def table(
    store: Store, study: StudyKey, name: str = "cells", over: Sequence[str] = ()
) -> pd.DataFrame:
    """One of `TABLES`. `over` names the settings whose values are pooled."""
    if name not in TABLES:
        raise unknown("table", name, TABLES)
    if name == "searches":
        return searches_frame(store, store.searches(study), over)
    cells = store.all_cells(study)
    if name == "cells":
        return cells_frame(store, cells, over)
    if name == "generations":
        return generations_frame(store, cells, over)
    if over:
        raise InputError(f"The {name} table lists single trials, so --over does not apply to it.")
    return trials_frame(store, cells) if name == "trials" else targets_frame(store, cells)


def cells_frame(store: Store, cells: Sequence[Cell], over: Sequence[str] = ()) -> pd.DataFrame:
    sampler, settings, rows = Sampler(store), [], []
    for shared, group in pooled(cells, over):
        origin: dict[str, Any] = {"pooled": len(group)} if over else {"cell": group[0].hash}
        if not over and group[0].search:
            origin["search"] = group[0].search
        sample = sampler.sample(group, shared)
        settings.append(sample.in_force)
        rows.append(sample.summary | origin)
    empty = pd.DataFrame(columns=["trials", "failed", "successes", "success_rate", "ert"])
    measures = frame_of(rows) if rows else empty
    stops = [column for column in measures if column.startswith("stop_")]
    measures[stops] = measures[stops].fillna(0).astype(int)
    last = [column for column in ("remarks", "pooled", "cell", "search") if column in measures]
    order = [column for column in measures if column not in last] + last
    return pd.concat([_settings_frame(settings), measures[order]], axis=1)


def cell_summary(store: Store, cell: Cell) -> dict[str, Any]:
    return Sampler(store).sample([cell]).summary


def trials_frame(store: Store, cells: Sequence[Cell]) -> pd.DataFrame:
    """One row a trial. A failed one has an `error`, and null for every result."""
    cells = _distinct_rows(cells)
    stored = [{"index": "number", "best_x": "packed_x"}.get(name, name) for name in _TRIAL]
    rows: list[tuple[Any, ...]] = []
    counts = []
    for cell in cells:
        space = cell.facts.space
        own: list[tuple[Any, ...]] = [
            (*row[:4], solution_text(row[4], space), *row[5:], None, None)
            for row in store.columns(cell.id, range(cell.trials), stored)
        ]
        own += [
            (each.number, each.seed, *[None] * 7, "failed", None, *each[2:])
            for each in store.failures(cell)
        ]
        rows += [(trial_name(cell.hash, row[0]), *row) for row in sorted(own, key=lambda r: r[0])]
        counts.append(len(own))
    frame = pd.DataFrame(rows, columns=["trial", *_TRIAL, "error", "output"])
    counters = ("evaluations", "evaluations_to_best", "partial_evaluations", "generations")
    kinds = {name: "Int64" for name in counters if frame[name].isna().any()}
    kinds["success"] = "boolean" if frame["success"].isna().any() else "bool"
    kinds["target"] = "float"
    return _with_settings([cell.in_force for cell in cells], counts, frame.astype(kinds))


def targets_frame(store: Store, cells: Sequence[Cell]) -> pd.DataFrame:
    """One row for each improvement of each trial."""
    cells, counts = _distinct_rows(cells), []
    trials, spent, best = [], [np.empty(0)], [np.empty(0)]
    for cell in cells:
        counts.append(0)
        for trial in store.trials(cell):
            found = trial.improvements
            spent.append(found["evaluations"])
            best.append(found["best_f"])
            name = trial_name(cell.hash, trial.number)
            trials.append((name, trial.number, trial.packed_improvements is None))
            counts[-1] += len(spent[-1])
    frame = pd.DataFrame(trials, columns=["trial", "index", "by_generation"])
    frame = frame.take(np.repeat(np.arange(len(trials)), list(map(len, spent[1:])) or 0))
    frame.insert(2, "evaluations", np.concatenate(spent).astype(np.int64))
    frame.insert(3, "best_f", np.concatenate(best))
    return _with_settings([cell.in_force for cell in cells], counts, frame.reset_index(drop=True))


def _histories(store: Store, cells: Iterable[Cell]) -> list[tuple[str, int, dict[str, Any]]]:
    return [
        (trial_name(cell.hash, index), index, history)
        for cell in cells
        for index, history in histories_of(store, cell).items()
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
    return _with_settings([in_force(*group) for group in groups], list(map(len, frames)), rows)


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


def searches_frame(
    store: Store, searches: Sequence[StoredSearch], over: Sequence[str] = ()
) -> pd.DataFrame:
    samples = [SearchSample(store, *group) for group in pooled(searches, over)]
    rows = [
        each.row | ({"pooled": len(each.searches)} if over else {"search": each.searches[0].hash})
        for each in samples
    ]
    settings = _settings_frame(each.in_force for each in samples)
    measures = frame_of(rows) if rows else pd.DataFrame(columns=[*ANSWER, "trials", "status"])
    return pd.concat([settings.drop(columns="population", errors="ignore"), measures], axis=1)


def _distinct_rows(cells: Sequence[Cell]) -> list[Cell]:
    """Without a search's cells whose trials the table already shows."""
    longest: dict[str, Cell] = {}
    for cell in sorted(cells, key=lambda cell: -cell.trials):
        longest.setdefault(cell.hash, cell)
    return [cell for cell in cells if not cell.search or longest[cell.hash] is cell]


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


def caveats(frame: pd.DataFrame) -> list[str]:
    """What a reader of a table's numbers must be told."""

    def total(column: str) -> int:
        return int(frame[column].sum()) if column in frame else 0

    said = []
    if failed := total("failed"):
        said.append(
            f"{counted(failed, 'trial')} failed, and no measure counts them. See --table trials."
        )
    if cut := total("cut_by_default"):
        said.append(
            f"{counted(cut, 'trial')} ended at the default limit on generations, which the study "
            "has not set. Set stop.max_evaluations or stop.max_generations for a fair comparison."
        )
    if "with_target" in frame and frame["with_target"].between(1, frame["trials"] - 1).any():
        said.append(
            "Some trials have no target, since their instance has no known optimum. Success and "
            "ERT are over the others, which `with_target` counts."
        )
    if 0 < total("read_sub_functions") < len(frame):
        readers = frame.loc[frame["read_sub_functions"], "algorithm"].unique()
        said.append(
            f"Evaluations leave out the work of {', '.join(readers)} on the sub-functions, and so "
            "cannot rank that against the rows without such work."
        )
    if total("by_generation"):
        said.append(
            "Rows with `by_generation` are of trials from store format 1, which kept the best "
            "value only at the end of each generation. All but a trial's last are late."
        )
    return said
