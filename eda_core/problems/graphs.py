"""Problems on a weighted graph, given or generated: a sub-function for each edge."""

import functools
import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.problems.additive import ADF, SolvedADF
from eda_core.problems.base import require_size, square_grid
from eda_core.problems.draws import random_graph, signs
from eda_core.problems.terms import Terms
from eda_core.random import instance_generator
from eda_core.settings import Length, Positive, Share, checked
from eda_core.spaces import Halves, Space
from eda_core.strings import Strings

Weights = Literal["unit", "signed"]
ENUMERATED_VERTICES = 22
CUT = (0, 1, 0)


def edge_terms(pairs: Ints, weights: ArrayLike, by_ones: tuple[int, ...]) -> Terms:
    """Each row of variables is worth its weight times by_ones[its number of ones]."""
    return Terms.alike(pairs, np.outer(np.asarray(weights), np.array(by_ones)) + 0.0, by_count=True)


def torus_edges(grid: Ints) -> Ints:
    """From each cell to the next in its row, then from each to the next in its column."""
    ahead = [np.roll(grid, -1, axis).ravel() for axis in (1, 0)]
    return np.column_stack([np.tile(grid.ravel(), 2), np.concatenate(ahead)])


def torus_grid(n: int, pairs: Ints) -> Ints | None:
    """The variables by cell, if the pairs are the edges of a torus that is numbered row by row."""
    if len(pairs) != 2 * n or n < 9:
        return None
    codes = np.sort(np.sort(pairs, axis=1) @ [n, 1])
    width = int(codes[2])  # The neighbours of 0 are 1, width − 1, width and n − width.
    if width < 3 or n % width or n // width < 3:
        return None
    grid = np.arange(n).reshape(-1, width)
    expected = np.sort(np.sort(torus_edges(grid), axis=1) @ [n, 1])
    return grid if np.array_equal(codes, expected) else None


class IsingInstance(SolvedADF):
    """The energy −Σ J s_i s_j, minimised. Bit 1 is the spin +1."""

    def __init__(
        self,
        n: int,
        pairs: Ints,
        couplings: ArrayLike,
        optimum: float | None = None,
        shuffle: int | None = None,
    ) -> None:
        terms, grid = edge_terms(pairs, couplings, (-1, 1, -1)), torus_grid(n, pairs)
        super().__init__(n, terms, minimize=True, optimum=optimum, grid=grid, shuffle=shuffle)


class MaxCutInstance(SolvedADF):
    """The weight of the edges between the two sides, maximised."""

    def __init__(self, n: int, pairs: Ints, weights: ArrayLike, shuffle: int | None = None) -> None:
        terms = edge_terms(pairs, weights, CUT)
        super().__init__(n, terms, grid=torus_grid(n, pairs), shuffle=shuffle)


class QUBOInstance(SolvedADF):
    """Σ q x_i x_j over the given pairs, of which (i, i) is a linear term."""

    def __init__(
        self, n: int, pairs: Ints, q: Floats, minimize: bool = True, shuffle: int | None = None
    ) -> None:
        linear, quadratic = (q != 0) & (same := pairs[:, 0] == pairs[:, 1]), (q != 0) & ~same
        terms = edge_terms(pairs[linear, :1], q[linear], (0, 1))
        terms = terms.join(edge_terms(pairs[quadratic], q[quadratic], (0, 0, 1)))
        super().__init__(n, terms, minimize=minimize, shuffle=shuffle)


class BisectionInstance(ADF):
    """The weight of the edges between two equal sides, minimised. For odd n they differ by one."""

    def __init__(self, n: int, pairs: Ints, weights: ArrayLike, shuffle: int | None = None) -> None:
        super().__init__(n, edge_terms(pairs, weights, CUT), minimize=True, shuffle=shuffle)

    def scores(self, strings: Strings) -> Floats:
        ones = kernels.subsets.ones(strings.words, strings.size)
        return np.where(np.abs(2 * ones - self.n) <= 1, super().scores(strings), -math.inf)

    def _space(self, n: int) -> Space:
        return Halves(n)

    @functools.cached_property
    def optimum(self) -> float | None:
        """By enumeration, since a junction tree cannot keep the sides equal."""
        if self.n > ENUMERATED_VERTICES:
            return None
        # The sides can be swapped, so the last vertex may stay on side 0.
        numbers = np.arange(2 ** (self.n - 1), dtype="<u4")
        numbers = numbers[np.abs(2 * np.bitwise_count(numbers).astype(np.int8) - self.n) <= 1]
        rows = np.unpackbits(numbers[:, None].view(np.uint8), 1, self.n, bitorder="little")
        return float(self(rows).min())


class Ising(IsingInstance):
    """A spin glass with couplings of ±1 on a square torus; the energy is minimised."""

    def __init__(self, n: int, instance: int = 0, shuffle: int | None = None) -> None:
        grid = square_grid("Ising", n)
        couplings = signs(instance_generator("instance", instance), 2 * grid.size)
        super().__init__(grid.size, torus_edges(grid), couplings, shuffle=shuffle)


class MaxCut(MaxCutInstance):
    """The largest cut of a random graph of a mean degree, with weights of 1 or, if signed, ±1."""

    def __init__(
        self,
        n: int,
        degree: float = 4.0,
        weights: Weights = "unit",
        instance: int = 0,
        shuffle: int | None = None,
    ) -> None:
        n, generator = checked("n", n, Length), instance_generator("instance", instance)
        pairs = random_graph(generator, n, n * checked("degree", degree, Positive) / 2, "degree")
        signed = checked("weights", weights, Weights) == "signed"
        drawn = signs(generator, len(pairs)) if signed else np.ones(len(pairs))
        super().__init__(n, pairs, drawn, shuffle)


class QUBO(QUBOInstance):
    """xᵀQx, minimised, for a random symmetric Q with a share of entries from −100 to 100."""

    def __init__(
        self, n: int, density: float = 0.1, instance: int = 0, shuffle: int | None = None
    ) -> None:
        n, generator = checked("n", n, Length), instance_generator("instance", instance)
        entries = max(1, checked("density", density, Share) * n * (n + 1) / 2)
        # The pairs i < j among n + 1 stand for the pairs i ≤ j − 1 among n.
        pairs = random_graph(generator, n + 1, entries, "density")
        pairs[:, 1] -= 1
        q = signs(generator, len(pairs)) * generator.randint(1, 101, size=len(pairs))
        super().__init__(n, pairs, symmetric(pairs, q), shuffle=shuffle)


class Bisection(BisectionInstance):
    """The smallest cut between equal halves of a random graph of a mean degree."""

    def __init__(
        self, n: int, degree: float = 5.0, instance: int = 0, shuffle: int | None = None
    ) -> None:
        n, generator = require_size("Bisection", n, 2), instance_generator("instance", instance)
        pairs = random_graph(generator, n, n * checked("degree", degree, Positive) / 2, "degree")
        super().__init__(n, pairs, np.ones(len(pairs)), shuffle)


class Checkerboard(ADF):
    """For each inner cell of a square, the number of its four neighbours that differ from it."""

    def __init__(self, n: int, shuffle: int | None = None) -> None:
        grid = square_grid("Checkerboard", n)
        inner = np.pad(np.ones(np.subtract(grid.shape, 2), np.int64), 1).ravel()
        pairs = torus_edges(grid)
        weights = inner[pairs].sum(axis=1)  # An edge counts once for each end that is inner.
        super().__init__(
            grid.size,
            edge_terms(pairs[weights > 0], weights[weights > 0], CUT),
            optimum=4 * inner.sum(),
            solution=np.indices(grid.shape).sum(axis=0).ravel() % 2,
            grid=grid,
            shuffle=shuffle,
        )


def symmetric(pairs: Ints, entries: ArrayLike) -> Floats:
    """The coefficients in xᵀQx of one triangle of a symmetric Q: off the diagonal, twice over."""
    return np.where(pairs[:, 0] == pairs[:, 1], 1.0, 2.0) * np.asarray(entries)
