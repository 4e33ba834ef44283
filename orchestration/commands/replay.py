"""`eda replay`"""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  Loaded now, so that the limit on threads reaches its BLAS.
from threadpoolctl import threadpool_limits

import eda_core as eda
from orchestration.execution.trial import run_trial
from orchestration.messages import say
from orchestration.recipes import Recipe
from orchestration.store import Store
from orchestration.store.records import Failure, Trial, describe_network
from orchestration.usercode.references import explain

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
    with Store() as store:
        recipe, stored = _look_up(store, args.trial)
        workspace, index = store.workspace, stored.number
        if isinstance(stored, Failure):
            say(f"This trial failed in its study. {stored.error}")
        try:
            with (
                threadpool_limits(1),
                redirect_stdout(sys.stderr),
                workspace.entered(recipe.algorithm, recipe.problem),
            ):
                again, result = run_trial(workspace, recipe, index, "")
        except Exception as error:
            print(f"{args.trial} fails: {explain(error, workspace.root)}")
            return 1
        if args.networks:
            _write_networks(args.networks, result.networks, workspace.build(recipe.problem, index))
    outcome = f"best_f={again.best_f}, {again.evaluations} evaluations, stop={again.stop}"
    if isinstance(stored, Failure):
        print(f"{args.trial} now runs to its end: {outcome}. Run its study again to store that.")
        return 1
    if differences := _differences(stored, again):
        print(f"{args.trial} differs from the stored trial in {', '.join(differences)}: {outcome}.")
        return 1
    print(f"{args.trial} matches the stored trial: {outcome}.")
    return 0


def _look_up(store: Store, name: str) -> tuple[Recipe, Trial | Failure]:
    cell_hash, _, index = name.partition("-")
    if index.isdecimal() and len(index) < 18 and (found := store.find_cell(cell_hash)):
        cell, recipe = found
        numbers = range(int(index), int(index) + 1)
        if rows := store.columns(cell, numbers, Trial._fields):
            return recipe, Trial(*rows[0])
        if rows := store.columns(cell, numbers, Failure._fields, "failures"):
            return recipe, Failure(*rows[0])
    raise eda.InputError(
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


def _write_networks(file: Path, networks: list[Any], problem: Any) -> None:
    rows = [
        {"generation": generation, **describe_network(network, problem)}
        for generation, network in enumerate(networks)
        if network is not None
    ]
    file.write_text(json.dumps(rows) + "\n")
    say(f"Wrote {len(rows)} networks to {file}.")
