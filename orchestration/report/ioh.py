"""A study's trials in the IOHprofiler format, which IOHanalyzer and iohinspector read."""

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from eda_core import InputError
from orchestration.analysis.labels import grouped, identity, of_method
from orchestration.analysis.samples import as_given, sense
from orchestration.analysis.view import StudyView
from orchestration.messages import spell
from orchestration.recipes import PER_TRIAL
from orchestration.store import Cell, Store
from orchestration.store.records import Trial

# The release of IOHexperimenter whose files these follow.
FORMAT_VERSION = "0.3.18"
_INSTANCE = ("problem.instance", "problem.shuffle")


def require_empty(folder: Path) -> None:
    """Readers take every file in a folder, so an older export would mix with the new one."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Give --ioh a new or an empty folder.")


def export_ioh(view: StudyView, folder: Path) -> int:
    """One folder for each algorithm, size and budget. Returns the number of trials written."""
    require_empty(folder)
    pooled = {*_INSTANCE, *(key for key in view.over if key.startswith("problem."))}

    def of_function(key: str) -> bool:
        return (key.startswith("problem") and key not in pooled) or key == "stop.target"

    def of_solver(key: str) -> bool:
        return (of_method(key) and not key.startswith("search.")) or key.startswith("stop.max")

    functions: dict[Any, int] = defaultdict(count(1).__next__)
    instances: dict[int, dict[Any, int]] = defaultdict(lambda: defaultdict(count(1).__next__))
    cells = [each for each in view.distinct_cells if view.store.count(each.id, range(each.trials))]
    written = 0
    for number, solver in enumerate(
        grouped(cells, lambda c: identity(as_given(c.settings), of_solver)), 1
    ):
        for group in grouped(solver, lambda cell: identity(as_given(cell.settings), of_function)):
            first = group[0]
            function = functions[identity(as_given(first.settings), of_function)]
            files = _Files(
                view.store, folder / f"algorithm-{number}", function, instances[function]
            )
            sizes = grouped(group, lambda cell: cell.settings["n"])
            scenarios = [files.write_runs(each, sorted(pooled)) for each in sizes]
            settings = {k: v for k, v in as_given(first.settings).items() if of_solver(k)}
            # No experiment_attributes: iohinspector evaluates their values as Python.
            document = {
                "version": FORMAT_VERSION,
                "suite": view.study.name,
                "function_id": function,
                "function_name": view.names.of(first, of_function),
                "maximization": files.sign >= 0,
                "algorithm": {"name": view.names.of(first, of_solver), "info": spell(settings)},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": scenarios,
            }
            (files.folder / f"IOHprofiler_f{function}.json").write_text(json.dumps(document))
            written += sum(len(scenario["runs"]) for scenario in scenarios)
    return written


class _Files:
    """The data of one algorithm on one function."""

    def __init__(
        self, store: Store, folder: Path, function: int, instances: dict[Any, int]
    ) -> None:
        self.store, self.folder, self.function, self.instances = store, folder, function, instances
        self.sign = 0.0

    def write_runs(self, cells: Sequence[Cell], pooled: Sequence[str]) -> dict[str, Any]:
        n = cells[0].settings["n"]
        path = f"data_f{self.function}/IOHprofiler_f{self.function}_DIM{n}.dat"
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        runs = []
        with (self.folder / path).open("w") as file:
            for cell in cells:
                values = [cell.settings.get(key) for key in pooled]
                for trial in self.store.trials(cell):
                    history = trial.history
                    self.sign = self.sign or sense([history])
                    file.write("evaluations raw_y\n")
                    file.writelines(f"{at} {y!r}\n" for at, y in improvements(trial, history))
                    instance = tuple(trial.number if each == PER_TRIAL else each for each in values)
                    best = {
                        "evals": trial.evaluations_to_best,
                        "y": _finite(trial.best_f),
                        "x": np.unpackbits(
                            np.frombuffer(trial.packed_x, np.uint8), count=n
                        ).tolist(),
                    }
                    runs.append(
                        {
                            "instance": self.instances[instance],
                            "evals": trial.evaluations,
                            "best": best,
                        }
                    )
        return {"dimension": n, "path": path, "runs": runs}


def improvements(trial: Trial, history: dict[str, np.ndarray]) -> list[tuple[int, float]]:
    """The best value so far, wherever it is known to have changed, and at the end.

    The store has it by generation, and the exact evaluation of the last improvement. Readers find
    the start of a run by a row for evaluation 1, which gets the mean of generation 0.
    """
    rows = {1: float(history["mean_f"][0])}
    last = None
    for at, best in zip(history["evaluations"].tolist(), history["best_f"].tolist(), strict=True):
        if best != last and 0 < at < trial.evaluations_to_best:
            rows[int(at)] = last = best
    rows[max(trial.evaluations_to_best, 1)] = rows[trial.evaluations] = trial.best_f
    return [(at, _finite(value)) for at, value in rows.items()]


def _finite(value: float) -> float:
    """JSON has no infinity, which is the value of an infeasible string."""
    return max(-sys.float_info.max, min(value, sys.float_info.max))
