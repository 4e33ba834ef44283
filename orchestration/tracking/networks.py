"""A cell's kept networks as files: data for each kept trial, and a picture of the first."""

import json
from collections import defaultdict

from orchestration.analysis.arcs import compared, true_graph
from orchestration.store import Cell, Store
from orchestration.store.records import KeptNetwork


def network_files(store: Store, cell: Cell, with_picture: bool) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for trial in store.kept_trials(cell):
        served: dict[KeptNetwork, list[int]] = defaultdict(list)
        for generation, network in enumerate(trial.networks):
            if network is not None:
                served[network].append(generation)
        # An algorithm that treats the variables as independent has nothing to show.
        if not any(len(network.arc_array) or network.score is not None for network in served):
            continue
        problem = true_graph(store, cell, trial)
        stem = f"networks/trial-{trial.number}"
        if with_picture and not files:
            from orchestration.tracking.pictures import networks_picture

            files[f"{stem}.png"] = networks_picture(served, problem)
        lines = [
            json.dumps({"generations": when, **compared(each, problem)})
            for each, when in served.items()
        ]
        files[f"{stem}.json"] = ("[\n" + ",\n".join(lines) + "\n]\n").encode()
    return files
