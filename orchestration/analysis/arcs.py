"""Arcs against the problem's own graph: counted as a trial ends, and read the same way by all."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import eda_core as eda
from eda_core.structure.network import edge_places
from orchestration.store import Cell, Store
from orchestration.store.records import Trial, describe_network, unpack_edges

KINDS = ("true_arcs", "spurious_arcs", "missed_arcs")
MOST_KEPT_EDGES = 100_000
History = dict[str, np.ndarray]


def count_arcs(networks: Sequence[Any], problem: Any) -> dict[str, list[float]]:
    """The sizes of what `compare_graphs` gives, for all generations in one pass."""
    distinct = {id(network): network for network in networks if network is not None}
    if not distinct:
        return {}
    sizes = [len(network.arc_array) for network in distinct.values()]
    # A learner that finds no arc has found something too. UMDA has not looked.
    if not any(sizes) and not any(hasattr(network, "score") for network in distinct.values()):
        return {}
    counts = {"arcs": sizes}
    if isinstance(problem, eda.ADF):
        arcs = np.concatenate([network.arc_array for network in distinct.values()])
        owners = np.arange(len(sizes)).repeat(sizes)
        true = np.bincount(owners[edge_places(arcs, problem) >= 0], minlength=len(sizes)).tolist()
        counts["true_arcs"] = true
        counts["spurious_arcs"] = [size - found for size, found in zip(sizes, true, strict=True)]
        counts["missed_arcs"] = [len(problem.edges) - found for found in true]
    place = {key: position for position, key in enumerate(distinct)}
    places = [place.get(id(network)) for network in networks]
    return {
        name: [np.nan if at is None else values[at] for at in places]
        for name, values in counts.items()
    }


def with_empty_networks(histories: Sequence[History], same_graph: bool) -> Sequence[History]:
    """A trial that never had an arc may have noted none. Beside others of its cell, it counts 0."""
    noted = next((history for history in histories if "arcs" in history), None)
    for history in histories if noted else ():
        assert noted
        if "arcs" not in history and len(history["generation"]) > 1:
            none = np.where(history["generation"] > 0, 0.0, np.nan)
            history |= {key: none for key in ("arcs", *KINDS[:2]) if key in noted}
            if KINDS[2] in noted:
                edges = np.nanmax(noted[KINDS[0]] + noted[KINDS[2]]) if same_graph else np.nan
                history[KINDS[2]] = none + edges
    return histories


def edges_to_keep(problem: Any) -> np.ndarray | None:
    if not isinstance(problem, eda.ADF) or len(problem.terms.variables) > 10 * MOST_KEPT_EDGES:
        return None
    try:
        return problem.edges if len(problem.edges) <= MOST_KEPT_EDGES else None
    except eda.InputError:
        return None


def true_graph(store: Store, cell: Cell, trial: Trial) -> Any:
    """A problem with the graph of the trial's, if it had one. No code of the user's is run."""
    if not cell.recipe.problem.has_code:
        return store.problem(cell, trial.number) if KINDS[0] in trial.history else None
    edges = unpack_edges(trial.packed_networks) if trial.packed_networks else None
    if not edges:
        return None
    return eda.ADF(cell.facts.space["n"], [(edge, np.zeros(4)) for edge in edges])


def compared(network: Any, problem: Any) -> dict[str, Any]:
    """A network as plain values; with an additive problem, its true, spurious and missed arcs."""
    described = describe_network(network)
    if isinstance(problem, eda.ADF):
        comparison = eda.compare_graphs(network, problem)
        described |= {kind: arcs.tolist() for kind, arcs in comparison._asdict().items()}
    return described


def described_networks(networks: Sequence[Any], problem: Any) -> list[dict[str, Any]]:
    return [
        {"generation": generation, **compared(network, problem)}
        for generation, network in enumerate(networks)
        if network is not None
    ]
