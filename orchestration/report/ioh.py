"""A study's trials in the IOHprofiler format, which IOHanalyzer and iohinspector read."""

import json
import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from eda_core import InputError
from orchestration.analysis.labels import grouped, identity, of_method
from orchestration.analysis.pooling import as_given
from orchestration.analysis.view import StudyView
from orchestration.messages import spell
from orchestration.output.files import new_folder
from orchestration.recipes import PER_TRIAL
from orchestration.store import Cell, Store
from orchestration.store.records import Trial, solution_text

# The release of IOHexperimenter whose files these follow.
FORMAT_VERSION = "0.3.18"
_NUMBERING = ("fid", "function_id", "problem_id")
_INSTANCE = ("problem.instance", "problem.shuffle")


def require_empty(folder: Path) -> None:
    """Readers take every file in a folder, so an older export would mix with the new one."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Give --ioh a new or an empty folder.")


class IohExport(NamedTuple):
    trials: int
    by_generation: int  # of them, those whose improvements are known only by generation


def export_ioh(view: StudyView, folder: Path) -> IohExport:
    """One folder for each algorithm, size and budget."""
    require_empty(folder)
    pooled = {*_INSTANCE, *(key for key in view.over if key.startswith("problem."))}

    def of_function(key: str) -> bool:
        return (key.startswith("problem") and key not in pooled) or key == "stop.target"

    def of_solver(key: str) -> bool:
        return (of_method(key) and not key.startswith("search.")) or key.startswith("stop.max")

    def function_of(cell: Cell) -> Hashable:
        own = cell.facts.ioh
        return (own["id"], own["name"]) if own else identity(as_given(cell.settings), of_function)

    cells = [each for each in view.distinct_cells if view.store.count(each.id, range(each.trials))]
    numbers = _function_numbers({function_of(cell): cell for cell in cells})
    instances: dict[int, dict[Any, int]] = defaultdict(lambda: defaultdict(count(1).__next__))
    solvers = grouped(cells, lambda cell: identity(as_given(cell.settings), of_solver))
    written = late = 0
    with new_folder(folder) as draft:
        for place, solver in enumerate(solvers, 1):
            for group in grouped(solver, function_of):
                first, number = group[0], numbers[function_of(group[0])]
                files = _Files(view.store, draft / f"algorithm-{place}", number, instances[number])
                sizes = grouped(group, lambda cell: cell.settings["n"])
                scenarios = [files.write_runs(each, sorted(pooled)) for each in sizes]
                info = spell({k: v for k, v in as_given(first.in_force).items() if of_solver(k)})
                info += "; improvements by generation" * bool(files.by_generation)
                own = first.facts.ioh or {"name": view.names.of(first, of_function)}
                # No experiment_attributes: iohinspector evaluates their values as Python.
                document = {
                    "version": FORMAT_VERSION,
                    "suite": view.study.name,
                    "function_id": number,
                    "function_name": own["name"],
                    "maximization": not any(any(cell.facts.minimize or ()) for cell in group),
                    "algorithm": {"name": view.names.of(first, of_solver), "info": info},
                    "attributes": ["evaluations", "raw_y"],
                    "scenarios": scenarios,
                }
                (files.folder / f"IOHprofiler_f{number}.json").write_text(json.dumps(document))
                written += sum(len(scenario["runs"]) for scenario in scenarios)
                late += files.by_generation
    return IohExport(written, late)


def _function_numbers(functions: dict[Hashable, Cell]) -> dict[Hashable, int]:
    """A function of `ioh` keeps its number, as does one that a setting numbers. Others count up."""
    numbers: dict[Hashable, int] = {}
    for function, cell in sorted(functions.items(), key=lambda pair: not pair[1].facts.ioh):
        given = [cell.settings.get(f"problem.{name}") for name in _NUMBERING]
        own = cell.facts.ioh["id"] if cell.facts.ioh else next(filter(None, given), None)
        if type(own) is int and own > 0 and own not in numbers.values():
            numbers[function] = own
    free = (number for number in count(1) if number not in numbers.values())
    return {function: numbers.get(function) or next(free) for function in functions}


class _Files:
    """The data of one algorithm on one function."""

    def __init__(
        self, store: Store, folder: Path, function: int, instances: dict[Any, int]
    ) -> None:
        self.store, self.folder, self.function, self.instances = store, folder, function, instances
        self.by_generation = 0

    def write_runs(self, cells: Sequence[Cell], pooled: Sequence[str]) -> dict[str, Any]:
        n = cells[0].settings["n"]
        path = f"data_f{self.function}/IOHprofiler_f{self.function}_DIM{n}.dat"
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        runs = []
        with (self.folder / path).open("w") as file:
            for cell in cells:
                for trial in self.store.trials(cell):
                    self.by_generation += trial.packed_improvements is None
                    file.write("evaluations raw_y\n")
                    file.writelines(f"{at} {y!r}\n" for at, y in _rows(trial))
                    best = {
                        "evals": trial.evaluations_to_best,
                        "y": _finite(trial.best_f),
                        "x": list(map(int, solution_text(trial.packed_x, cell.facts.space))),
                    }
                    instance = self._instance(cell, trial, pooled)
                    runs.append({"instance": instance, "evals": trial.evaluations, "best": best})
        return {"dimension": n, "path": path, "runs": runs}

    def _instance(self, cell: Cell, trial: Trial, pooled: Sequence[str]) -> int:
        if cell.facts.ioh:
            is_drawn = cell.settings.get("problem.instance") == PER_TRIAL
            # The facts are those of trial 0.
            return cell.facts.ioh["instance"] + trial.number * is_drawn
        values = map(cell.settings.get, pooled)
        return self.instances[tuple(trial.number if v == PER_TRIAL else v for v in values)]


def _rows(trial: Trial) -> list[tuple[int, float]]:
    """The best value so far, wherever it changed, and at the end.

    Readers find the start of a run by a row for evaluation 1. Where that is not known, it gets the
    mean of generation 0.
    """
    found = trial.improvements
    rows = dict(zip(map(int, found["evaluations"]), found["best_f"].tolist(), strict=True))
    if 1 not in rows:
        rows = {1: float(trial.history["mean_f"][0])} | rows
    rows[trial.evaluations] = trial.best_f
    return [(at, _finite(value)) for at, value in rows.items()]


def _finite(value: float) -> float:
    """JSON has no infinity, which is the value of an infeasible string."""
    return max(-sys.float_info.max, min(value, sys.float_info.max))
