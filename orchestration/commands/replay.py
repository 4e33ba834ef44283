"""`eda replay`"""

import json
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  Loaded now, so that the limit on threads reaches its BLAS.
from threadpoolctl import threadpool_limits

from eda_core import InputError
from eda_core.version import ALGORITHM_VERSIONS
from orchestration.analysis.arcs import described_networks
from orchestration.execution.hosted import TrialHost
from orchestration.execution.trial import run_trial
from orchestration.messages import say, some
from orchestration.output.files import check_output, require_folder_of, write_output
from orchestration.recipes import Project
from orchestration.store import Cell, Store
from orchestration.store.bundles import inputs_of
from orchestration.store.records import Failure, Trial
from orchestration.usercode.origin import Origin
from orchestration.usercode.protocol import CodeError
from orchestration.usercode.references import explain
from orchestration.usercode.sandbox import answered
from orchestration.usercode.uses import kept_files
from orchestration.usercode.workspace import Workspace

_COMPARED = (
    *("success", "best_f", "packed_x", "evaluations", "evaluations_to_best"),
    *("partial_evaluations", "generations", "stop"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("trial", metavar="TRIAL", help="from `eda results NAME --table trials`")
    parser.add_argument(
        "--networks", metavar="FILE", type=Path, help="write each generation's network as JSON"
    )


def run(args: Namespace) -> int:
    require_folder_of(args.networks)
    with Store() as store:
        cell, stored = _look_up(store, args.trial)
        if args.networks:
            studies = store.definitions() if args.networks.exists() else []
            check_output(args.networks, [path for s in studies for path in inputs_of(store, s)])
        if isinstance(stored, Failure):
            say(f"This trial failed in its study. {stored.error}")
            if stored.output:
                say(f"The last that it printed there:\n{stored.output}")
        try:
            replay = _hosted if cell.recipe.has_code else _built_in
            again, networks = replay(store, cell, stored.number, bool(args.networks))
        except (CodeError, InputError) as error:
            print(f"{args.trial} fails: {error}")
            return 1
    if args.networks:
        write_output(args.networks, json.dumps(networks).encode() + b"\n")
        say(f"Wrote {len(networks)} networks to {args.networks}.")
    outcome = f"best_f={again.best_f}, {again.evaluations} evaluations, stop={again.stop}"
    if isinstance(stored, Failure):
        print(f"{args.trial} now runs to its end: {outcome}. Run its study again to store that.")
        return 1
    if differences := _differences(stored, again):
        print(f"{args.trial} differs from the stored trial in {', '.join(differences)}: {outcome}.")
        name = cell.recipe.algorithm.target.removeprefix("eda_core.")
        if version := ALGORITHM_VERSIONS.get(name):
            say(f"This is version {version} of {name}. A trial of an earlier version cannot match.")
        return 1
    print(f"{args.trial} matches the stored trial: {outcome}.")
    return 0


def _built_in(store: Store, cell: Cell, index: int, networks: bool) -> tuple[Trial, Any]:
    workspace = Workspace({name: store.file(name) for name in cell.recipe.files}.__getitem__)
    try:
        with threadpool_limits(1):
            trial, result = run_trial(workspace, cell.recipe, index, "")
    except Exception as error:
        raise CodeError(explain(error)) from error
    problem = workspace.build("problem", cell.recipe.problem, index)
    return trial, networks and described_networks(result.networks, problem)


def _hosted(store: Store, cell: Cell, index: int, networks: bool) -> tuple[Trial, Any]:
    """From the store's copies. Variables and outside files, which it has not, must be here."""
    here, uses = str(Path.cwd()), store.uses(cell.uses)
    project = cell.recipe.project or Project(here, here, here)  # Format 1 knows none.
    contents = {name: store.file(name) for name in cell.recipe.files | kept_files(uses)}
    origin = Origin(project, contents, uses)
    if differing := origin.unlike_the_record():
        say(f"These differ from what the trial ran with: {some(differing)}.")
    with closing(TrialHost(contents, lambda _, text: say(text), shown=True)) as host:
        talk = host.run(cell.recipe, project, index, networks=networks)
        hosted = answered(talk, origin)
    return hosted.trial, hosted.networks


def _look_up(store: Store, name: str) -> tuple[Cell, Trial | Failure]:
    cell_hash, _, index = name.partition("-")
    if index.isdecimal() and len(index) < 18 and (cell := store.find_cell(cell_hash)):
        numbers = range(int(index), int(index) + 1)
        if rows := store.columns(cell.id, numbers, Trial._fields):
            return cell, Trial(*rows[0])
        if rows := store.columns(cell.id, numbers, Failure._fields, "failures"):
            return cell, Failure(*rows[0])
    raise InputError(
        f"There is no trial '{name}' in {store.home}. "
        "Take one from the column `trial` of `eda results NAME --table trials`."
    )


def _differences(stored: Trial, again: Trial) -> list[str]:
    names = [name for name in _COMPARED if getattr(stored, name) != getattr(again, name)]
    history = again.history
    if not all(
        np.array_equal(values, history.get(key, []), equal_nan=True)
        for key, values in stored.history.items()
    ):
        names.append("history")
    return [name.replace("packed_x", "best_x") for name in names]
