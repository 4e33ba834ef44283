"""A trial as the store holds it: plain values, with its history and networks as one value each."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

# Trials with a lower index keep their networks. `eda replay` gives those of any other.
KEPT_TRIALS = 3
# The kinds of stop: the target, a limit that the user set, one that they did not, the algorithm's.
SOLVED, LIMIT, DEFAULT_LIMIT, OWN_END = "solved", "limit", "default_limit", "own"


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
    target: float | None
    stop_kind: str  # SOLVED, LIMIT, DEFAULT_LIMIT or OWN_END
    read_sub_functions: bool
    shared_start: bool | None
    packed_improvements: bytes | None
    packed_front: bytes | None = None

    @property
    def improvements(self) -> dict[str, np.ndarray]:
        """`best_f` wherever it changed, and the `evaluations` by then.

        Without `packed_improvements`, all but the last are known only by generation, and so late.
        """
        if self.packed_improvements:
            return unpack_columns(self.packed_improvements)
        history, last = self.history, max(self.evaluations_to_best, 1)
        spent, best = history["evaluations"], history["best_f"]
        changed = np.append(True, best[1:] != best[:-1]) & (spent > 0) & (spent < last)
        return {
            "evaluations": np.append(spent[changed], last),
            "best_f": np.append(best[changed], self.best_f),
        }

    @property
    def history(self) -> dict[str, np.ndarray]:
        """One array a quantity, one entry a generation; NaN where nothing was noted."""
        return unpack_columns(self.packed_history)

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
    output: str | None = None  # the last of what users' code printed


class JournalPart(NamedTuple):
    """Scores of a trial that has not ended, from its evaluation `first` on."""

    first: int
    scores: bytes
    seconds: float  # that all its calls have taken so far
    checkpoints: bytes  # what the trial needs to go on from the end of this part

    def then(self, later: "JournalPart") -> "JournalPart":
        """A part that begins earlier than this one ends replaces what it overlaps."""
        kept = 8 * (later.first - self.first)
        if not 0 < kept <= len(self.scores):
            return later
        return later._replace(first=self.first, scores=self.scores[:kept] + later.scores)


class Job(NamedTuple):
    """A definition's SLURM job."""

    study: int
    job: str
    log: str


class CellFacts(NamedTuple):
    """What holds for all trials of a cell, and its recipe does not say outright."""

    space: dict[str, Any]  # its `kind` says how a solution is packed
    minimize: list[bool] | None  # one for each objective; None if format 1 does not tell
    default_limit: int | None = None  # on generations, where the study sets no limit
    ioh: dict[str, Any] | None = None  # the function's `id` and `name` in that package, `instance`


def stop_kind(stop: str, default_limit: int | None) -> str:
    if stop in ("target", "proven"):
        return SOLVED
    if stop == "max_generations" and default_limit is not None:
        return DEFAULT_LIMIT
    return LIMIT if stop in ("max_generations", "max_evaluations", "max_seconds") else OWN_END


def bits(n: int) -> dict[str, Any]:
    return {"kind": "bits", "n": n}


def solution_text(packed_x: bytes, space: Mapping[str, Any]) -> str:
    return format(int.from_bytes(packed_x), f"0{8 * len(packed_x)}b")[: space["n"]]


def pack_columns(names: tuple[str, ...], columns: Any) -> bytes:
    """A line of JSON with the names, then each column as little-endian doubles."""
    return _header(names) + np.asarray(columns, "<f8").tobytes()


@lru_cache(maxsize=64)
def _header(names: tuple[str, ...]) -> bytes:
    return json.dumps(names).encode() + b"\n"


@lru_cache(maxsize=64)
def _column_names(header: bytes) -> list[str]:
    """A cell's trials mostly share one header, which would else be parsed for each."""
    return json.loads(header)


def unpack_columns(packed: bytes) -> dict[str, np.ndarray]:
    header, _, values = packed.partition(b"\n")
    names = _column_names(header)
    return dict(zip(names, np.frombuffer(values, "<f8").reshape(len(names), -1), strict=True))


def describe_network(network: Any) -> dict[str, Any]:
    """A network as plain values."""
    score, path = getattr(network, "score", None), getattr(network, "path", None)
    return {
        "n": int(network.n),
        "directed": bool(network.directed),
        "arcs": network.arc_array.tolist(),
        "score": None if score is None else float(score),
        "path": None if path is None else np.asarray(path).tolist(),
    }


def pack_networks(networks: Sequence[Any], edges: np.ndarray | None = None) -> bytes | None:
    """Compressed JSON. A structure that serves many generations stands once.

    `edges` are those of a user's additive problem, which a reader cannot build to ask.
    """
    distinct = {id(network): network for network in networks if network is not None}
    if not distinct:
        return None
    place = {key: position for position, key in enumerate(distinct)}
    document = {
        "networks": [describe_network(network) for network in distinct.values()],
        "generations": [place.get(id(network)) for network in networks],
        "edges": None if edges is None else edges.tolist(),
    }
    return zlib.compress(json.dumps(document).encode(), 1)


def unpack_edges(packed: bytes) -> list[list[int]] | None:
    return json.loads(zlib.decompress(packed)).get("edges")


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
