"""One trial: from a recipe and an index to the record that the store keeps."""

import random
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

import eda_core as eda
from eda_core.structure.network import edge_places
from orchestration.recipes import Recipe
from orchestration.store.records import KEPT_TRIALS, Trial, pack_history, pack_networks
from orchestration.usercode.workspace import Workspace


def run_trial(workspace: Workspace, recipe: Recipe, index: int, node: str) -> tuple[Trial, Any]:
    """The record and the full result. Call it inside `workspace.entered`."""
    started = time.perf_counter()
    seed = recipe.trial_seed(index)
    algorithm, problem = workspace.build(recipe.algorithm), workspace.build(recipe.problem, index)
    if recipe.algorithm.has_code or recipe.problem.has_code:
        # A noisy function that draws from a global generator then repeats with its trial.
        random.seed(seed)
        np.random.seed(seed % 2**32)
    result = eda.optimize(
        problem, algorithm, population=recipe.population, seed=seed, **recipe.stop
    )
    if result.stop == "interrupted":
        raise KeyboardInterrupt
    history = result.history
    keys = {key: None for row in history for key in row}
    columns: dict[str, Any] = {key: [row.get(key, np.nan) for row in history] for key in keys}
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
        np.packbits(result.best_x).tobytes(),
        pack_history(columns | arc_counts(result.networks, problem)),
        pack_networks(result.networks) if index < KEPT_TRIALS else None,
    ), result


def arc_counts(networks: Sequence[Any], problem: Any) -> dict[str, list[float]]:
    """The sizes of what `compare_graphs` gives, for all generations in one pass."""
    distinct = {id(network): network.arc_array for network in networks if network is not None}
    sizes = [len(arcs) for arcs in distinct.values()]
    if not any(sizes):
        return {}
    counts = {"arcs": sizes}
    if isinstance(problem, eda.ADF):
        hits = edge_places(np.concatenate(list(distinct.values())), problem) >= 0
        owners = np.arange(len(sizes)).repeat(sizes)
        true = np.bincount(owners[hits], minlength=len(sizes)).tolist()
        counts["true_arcs"] = true
        counts["spurious_arcs"] = [size - found for size, found in zip(sizes, true, strict=True)]
        counts["missed_arcs"] = [len(problem.edges) - found for found in true]
    place = {key: position for position, key in enumerate(distinct)}
    places = [place.get(id(network)) for network in networks]
    return {
        name: [np.nan if at is None else values[at] for at in places]
        for name, values in counts.items()
    }
