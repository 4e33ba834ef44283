"""Graphs over the variables, and how a learned one compares with the function's own."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError
from eda_core.problems.additive import ADF, require_additive
from eda_core.problems.base import Problem


class Graph:
    """An undirected graph on n variables."""

    directed = False

    def __init__(self, n: int, arcs: ArrayLike = ()) -> None:
        self.n = n
        self.arc_array: Ints = np.array(arcs, np.int64, order="C").reshape(-1, 2)
        # As unsigned numbers, negative ones are too large as well.
        if len(self.arc_array) and self.arc_array.view(np.uint64).max() >= n:
            raise InputError(f"Arcs must join variables among 0 to {n - 1}.")

    @property
    def arcs(self) -> list[tuple[int, int]]:
        """The pairs (parent, child)."""
        return [(parent, child) for parent, child in self.arc_array.tolist()]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, {len(self.arc_array)} arcs)"


class BayesianNetwork(Graph):
    """An acyclic directed graph, in the layout that `kernels.factorized` describes."""

    directed = True

    def __init__(self, n: int, arcs: ArrayLike = ()) -> None:
        super().__init__(n, arcs)
        layout = kernels.factorized.arrange(n, self.arc_array)
        self.order, self.parent_start, self.parents, self.table_start = layout
        if len(self.order) < n:
            raise InputError("The arcs of a Bayesian network must not form a cycle.")

    def parents_of(self, child: int) -> Ints:
        return self.parents[self.parent_start[child] : self.parent_start[child + 1]]


class LearnedNetwork(BayesianNetwork):
    """A network with its score, and the path of its search: (fit, complexity) after each step."""

    def __init__(self, n: int, arcs: ArrayLike, score: float, path: Floats) -> None:
        super().__init__(n, arcs)
        self.score = score
        self.path = path


@functools.lru_cache(maxsize=8)
def empty_network(n: int) -> BayesianNetwork:
    return BayesianNetwork(n)


class ArcComparison(NamedTuple):
    """Arcs that are in G_ADF, arcs that are not, and edges of G_ADF that have no arc."""

    true: Ints
    spurious: Ints
    missed: Ints


def _edge_codes(problem: ADF) -> Ints:
    """One number an edge, rising as the edges do, and a last one that no arc reaches."""
    return np.append(problem.edges @ (problem.n, 1), problem.n**2)


def edge_places(arcs: Ints, problem: ADF) -> Ints:
    """For each arc, its place among `problem.edges` whatever its direction, or −1."""
    known = problem.derived(_edge_codes)
    parent, child = arcs.T
    codes = np.minimum(parent, child) * problem.n + np.maximum(parent, child)
    places = known.searchsorted(codes)
    return np.where(known[places] == codes, places, -1)


def compare_graphs(network: Graph, problem: Problem) -> ArcComparison:
    """Compare a network with the graph of an additive problem, ignoring direction."""
    additive, arcs = require_additive(problem, "A comparison of graphs"), network.arc_array
    places = edge_places(arcs, additive)
    true = places >= 0
    return ArcComparison(arcs[true], arcs[~true], np.delete(additive.edges, places[true], axis=0))
