"""A trial as the store holds it: plain values, with its history and networks as one value each."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

import eda_core as eda

# Trials with a lower index keep their networks. `eda replay` gives those of any other.
KEPT_TRIALS = 3


@dataclass(frozen=True, eq=False)
class KeptNetwork:
    """The graph that generated one generation."""

    n: int
    directed: bool
    arc_array: np.ndarray  # (arcs, 2): parent, child
    score: float | None  # of a learned network
    path: np.ndarray | None  # (arcs + 1, 2): log-likelihood, complexity

    @property
    def arcs(self) -> list[tuple[int, int]]:
        return [(parent, child) for parent, child in self.arc_array.tolist()]


class Trial(NamedTuple):
    """A trial that ran to its end. The fields are the store's columns."""

    number: int  # the index within the cell
    seed: int
    success: bool | None
    best_f: float
    evaluations: int
    evaluations_to_best: int
    partial_evaluations: int
    generations: int
    stop: str
    seconds: float
    node: str
    packed_x: bytes
    packed_history: bytes
    packed_networks: bytes | None

    @property
    def history(self) -> dict[str, np.ndarray]:
        """One array a quantity, one entry a generation; NaN where nothing was noted."""
        return unpack_history(self.packed_history)

    @property
    def networks(self) -> list[KeptNetwork | None]:
        """One entry a generation, or none at all if this trial's networks were not kept."""
        return unpack_networks(self.packed_networks) if self.packed_networks else []


class Failure(NamedTuple):
    """A trial that raised, crashed its process or passed the time limit."""

    number: int
    seed: int
    seconds: float
    node: str
    error: str


def overtime(seconds: float) -> str:
    """The error of a trial that passed the time limit."""
    return f"Timeout: the trial passed its time limit of {seconds:g} s."


def bit_string(packed_x: bytes, n: int) -> str:
    return format(int.from_bytes(packed_x), f"0{8 * len(packed_x)}b")[:n]


def pack_history(columns: dict[str, Sequence[float]]) -> bytes:
    """A line of JSON with the names, then each column as little-endian doubles."""
    values = np.array(list(columns.values()), dtype="<f8")
    return json.dumps(list(columns)).encode() + b"\n" + values.tobytes()


@lru_cache(maxsize=64)
def _column_names(header: bytes) -> list[str]:
    """A cell's trials mostly share one header, which would else be parsed for each."""
    return json.loads(header)


def unpack_history(packed: bytes) -> dict[str, np.ndarray]:
    header, _, values = packed.partition(b"\n")
    names = _column_names(header)
    return dict(zip(names, np.frombuffer(values, "<f8").reshape(len(names), -1), strict=True))


def describe_network(network: Any, problem: Any = None) -> dict[str, Any]:
    """A network as plain values; with an additive problem, its true, spurious and missed arcs."""
    score, path = getattr(network, "score", None), getattr(network, "path", None)
    described = {
        "n": int(network.n),
        "directed": bool(network.directed),
        "arcs": network.arc_array.tolist(),
        "score": None if score is None else float(score),
        "path": None if path is None else np.asarray(path).tolist(),
    }
    if isinstance(problem, eda.ADF):
        comparison = eda.compare_graphs(network, problem)
        described |= {kind: arcs.tolist() for kind, arcs in comparison._asdict().items()}
    return described


def pack_networks(networks: Sequence[Any]) -> bytes | None:
    """Compressed JSON. A structure that serves many generations stands once."""
    distinct = {id(network): network for network in networks if network is not None}
    if not distinct:
        return None
    place = {key: position for position, key in enumerate(distinct)}
    document = {
        "networks": [describe_network(network) for network in distinct.values()],
        "generations": [place.get(id(network)) for network in networks],
    }
    return zlib.compress(json.dumps(document).encode(), 1)


def unpack_networks(packed: bytes) -> list[KeptNetwork | None]:
    document = json.loads(zlib.decompress(packed))
    distinct = [
        KeptNetwork(
            network["n"],
            network["directed"],
            np.array(network["arcs"], dtype=np.int64).reshape(-1, 2),
            network["score"],
            None if network["path"] is None else np.array(network["path"]),
        )
        for network in document["networks"]
    ]
    return [None if place is None else distinct[place] for place in document["generations"]]
