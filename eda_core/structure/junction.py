"""Junction trees (Mühlenbein and Höns, section 2.2)."""

import functools
from typing import Annotated

import numpy as np

from eda_core.errors import Unsuitable
from eda_core.problems.additive import ADF, require_additive, triangulation
from eda_core.problems.elimination import Elimination, Triangulation, triangulate
from eda_core.settings import Range, checked
from eda_core.structure.factorization import Factor, Factorization
from eda_core.structure.network import BayesianNetwork, Graph

CLIQUE_LIMIT = 48  # Far past what memory holds, so that a refusal can give the size.
CliqueLimit = Annotated[int, Range(least=1, most=62)]


class TooWide(Unsuitable):
    """No junction tree within the limit was found. Each attempt met a clique of `size` or more."""

    def __init__(self, size: int, limit: int) -> None:
        super().__init__(size, limit)
        self.size, self.limit = size, limit

    def __str__(self) -> str:
        return (
            f"The junction tree needs a factor of {self.size:,} variables or more "
            f"(2^{self.size} entries), and the limit is {self.limit}. Use an approximate method."
        )


class JunctionTree(Elimination):
    """The clusters that an elimination makes, and the factorisation that they give."""

    @functools.cached_property
    def network(self) -> BayesianNetwork:
        """Each variable with its separator as parents."""
        children = np.repeat(self.order, self.widths)
        return BayesianNetwork(self.n, np.column_stack([self.separators, children]))

    @functools.cached_property
    def _clusters(self) -> tuple[list[Factor], list[tuple[int, int]]]:
        order, widths = self.order.tolist(), self.widths.tolist()
        residuals: list[list[int]] = []
        separators, links = [], []
        cluster_of = [0] * self.n
        for step, up in reversed(list(enumerate(self.parent.tolist()))):
            # A step whose separator is the whole of its parent's cluster only extends that one.
            if up >= 0 and widths[step] > widths[up] and residuals[cluster_of[up]][-1] == order[up]:
                cluster_of[step] = cluster_of[up]
                residuals[cluster_of[up]].append(order[step])
                continue
            cluster_of[step] = len(residuals)
            if up >= 0:
                links.append((cluster_of[up], cluster_of[step]))
            residuals.append([order[step]])
            separators.append(self.separator(step))
        return list(map(Factor, map(tuple, residuals), separators)), links

    @functools.cached_property
    def factorization(self) -> Factorization:
        """A factor for each cluster. It has the running intersection property."""
        return Factorization(self.n, self._clusters[0])

    @property
    def cliques(self) -> list[tuple[int, ...]]:
        """The clusters: the maximal cliques of the triangulated graph."""
        return [tuple(sorted(residual + separator)) for residual, separator in self._clusters[0]]

    @property
    def links(self) -> list[tuple[int, int]]:
        """The tree's edges, as pairs of indices into `cliques`. Separate parts stay apart."""
        return self._clusters[1]

    def __repr__(self) -> str:
        return f"JunctionTree(n={self.n}, largest clique {self.largest})"


def junction_tree(source: ADF | Graph, limit: int = CLIQUE_LIMIT) -> JunctionTree:
    """The junction tree of a function or a graph, with cliques of at most `limit` variables.

    The triangulation is the cheapest of several greedy ones, always the same for the same graph.
    It raises `TooWide` if none keeps to the limit, and the lower the limit the sooner.
    """
    limit = checked("limit", limit, CliqueLimit)
    if isinstance(source, Graph):
        return _tree(triangulate(source.n, source.arc_array, limit), limit)
    return require_additive(source, "A junction tree").derived(_tree_of_function, limit)


def _tree_of_function(problem: ADF, limit: int) -> JunctionTree:
    return _tree(problem.derived(triangulation, limit), limit)


def _tree(found: Triangulation | int, limit: int) -> JunctionTree:
    if isinstance(found, int):
        raise TooWide(found, limit)
    return JunctionTree(*found)
