"""One trial: from a recipe and an index to the record that the store keeps."""

import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import eda_core as eda
from eda_core.evaluation.options import Calling
from orchestration.analysis.arcs import count_arcs, edges_to_keep
from orchestration.recipes import Recipe
from orchestration.store.records import (
    KEPT_TRIALS,
    Trial,
    pack_columns,
    pack_networks,
    stop_kind,
)
from orchestration.usercode.workspace import Workspace

COMPILING = "Compiling kernels. They are kept, so later runs start faster."


def prepare(workspace: Workspace, recipe: Recipe, index: int) -> None:
    """Reading an instance and finding its optimum are off the clock."""
    problem = workspace.build("problem", recipe.problem, index)
    if recipe.stop["target"] is None:
        getattr(problem, "optimum", None)


def run_trial(
    workspace: Workspace, recipe: Recipe, index: int, node: str, calling: Calling | None = None
) -> tuple[Trial, Any]:
    """The record and the full result."""
    started = time.perf_counter()
    seed = recipe.trial_seed(index)
    problem = workspace.build("problem", recipe.problem, index)
    optimizer = eda.Optimizer(
        workspace.build("algorithm", recipe.algorithm),
        problem=problem,
        population=recipe.population,
        seed=seed,
        top=0,
        **recipe.stop,
    )
    result = optimizer.run(calling)
    if result.stop == "interrupted":
        raise KeyboardInterrupt
    history = result.history
    keys = {key: None for row in history for key in row}
    columns: dict[str, Any] = {key: [row.get(key, np.nan) for row in history] for key in keys}
    networks = None
    if index < KEPT_TRIALS:
        edges = edges_to_keep(problem) if recipe.problem.has_code else None
        networks = pack_networks(result.networks, edges)
    columns |= count_arcs(result.networks, problem)
    return Trial(
        index,
        seed,
        None if result.success is None else bool(result.success),
        float(result.best_f),
        int(result.evaluations),
        int(result.evaluations_to_best),
        int(result.partial_evaluations),
        int(result.generations),
        str(result.stop),
        time.perf_counter() - started,
        node,
        optimizer.problem.space.encode(result.best_x),
        pack_columns(tuple(columns), list(columns.values())),
        networks,
        None if result.target is None else float(result.target),
        stop_kind(str(result.stop), optimizer.default_limit),
        result.read_sub_functions,
        result.shared_start,
        pack_columns(("evaluations", "best_f"), result.improvements.T),
    ), result


def when_compiling(notify: Callable[[], object]) -> None:
    class Notifier(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            notify()

    compiler = logging.getLogger("eda_core.compile")
    compiler.setLevel(logging.INFO)
    compiler.propagate = False
    compiler.addHandler(Notifier())
