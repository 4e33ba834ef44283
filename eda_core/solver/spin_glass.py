"""A function whose terms have at most two variables, as a spin glass less its easy spins."""

import numpy as np
from numpy.typing import NDArray

from eda_core.arrays import Floats, Ints
from eda_core.problems.additive import ADF
from eda_core.problems.graphs import edge_terms
from eda_core.random import Random

LEAST_ELIMINATED = 0.002  # A pass that removes a smaller share of the spins is the last.


class SpinGlass:
    """The score as constant + Σ J s_i s_j, which is the same when all spins flip.

    Spin v + 1 stands for variable v, which is 1 where that spin differs from spin 0. So a linear
    term is a coupling with spin 0. No pair stands twice, and no coupling is zero.
    """

    def __init__(self, function: ADF) -> None:
        start, variables, strides, origin, values = function.score_terms
        self.n = function.n + 1
        # A term with fewer than two variables is filled up with spin 0, which it ignores.
        slots = np.arange(2)[:, None]
        at = np.where(slots < np.diff(start), start[:-1] + slots, -1)
        (i, j), (a, b) = np.append(variables + 1, 0)[at], np.append(strides, 0)[at]
        f00, f01, f10, f11 = (values[origin + shift] / 4 for shift in (0, b, a, a + b))
        self.constant = float((f00 + f01 + f10 + f11).sum())
        zero = np.zeros_like(i)
        self._couple(
            np.concatenate([i, i, j]),
            np.concatenate([j, zero, zero]),
            np.concatenate(
                [(f00 + f11) - (f01 + f10), (f00 + f01) - (f10 + f11), (f00 + f10) - (f01 + f11)]
            ),
        )
        self._eliminated: list[tuple[Ints, Ints, Floats]] = []

    def _couple(self, i: Ints, j: Ints, couplings: Floats) -> None:
        present = couplings != 0
        codes = (np.minimum(i, j) * self.n + np.maximum(i, j))[present]
        order = codes.argsort(kind="stable")
        codes = codes[order]
        new = np.diff(codes, prepend=-1) > 0
        sums = np.bincount(np.cumsum(new) - 1, couplings[present][order])
        self.pairs = np.array(np.divmod(codes[new][sums != 0], self.n))
        self.couplings = sums[sums != 0].astype(np.float64)
        self.degrees = np.bincount(self.pairs.ravel(), minlength=self.n)

    def eliminate(self, random: Random) -> bool:
        """Maximise out spins of up to three neighbours. Tells whether to make another pass.

        Such a spin is worth |a s_i + b s_j + c s_k| at best, which is a constant plus couplings
        among i, j and k: the star-triangle transformation.
        """
        chosen = self._independent_easy_spins(random)
        enough = chosen.sum() > LEAST_ELIMINATED * np.count_nonzero(self.degrees)
        spins, neighbours, star = self._stars(chosen)
        self._eliminated.append((spins, neighbours, star))
        following, preceding = [1, 2, 0], [2, 0, 1]
        all_equal = np.abs(star[0] + star[1] + star[2])
        one_differs = np.abs(star[following] + star[preceding] - star)
        self.constant += (all_equal.sum() + one_differs.sum()) / 4
        triangle = (all_equal + one_differs) - (one_differs[following] + one_differs[preceding])
        kept = ~chosen[self.pairs].any(axis=0)
        self._couple(
            np.append(self.pairs[0, kept], neighbours[following]),
            np.append(self.pairs[1, kept], neighbours[preceding]),
            np.append(self.couplings[kept], triangle / 4),
        )
        return bool(enough)

    def _independent_easy_spins(self, random: Random) -> NDArray[np.bool_]:
        chosen = (self.degrees > 0) & (self.degrees <= 3)
        chosen[0] = False
        i, j = self.pairs[:, chosen[self.pairs].all(axis=0)]
        rank = self.degrees + random.floats(self.n)
        chosen[np.where(rank[i] > rank[j], i, j)] = False
        return chosen

    def _stars(self, chosen: NDArray[np.bool_]) -> tuple[Ints, Ints, Floats]:
        """The chosen spins, and for each a column of three neighbours and one of couplings."""
        side, pair = np.nonzero(chosen[self.pairs])
        order = self.pairs[side, pair].argsort(kind="stable")
        side, pair = side[order], pair[order]
        spins = np.flatnonzero(chosen)
        filled = np.arange(3) < self.degrees[spins, None]
        neighbours, star = np.zeros(filled.shape, np.int64), np.zeros(filled.shape)
        neighbours[filled], star[filled] = self.pairs[1 - side, pair], self.couplings[pair]
        return spins, neighbours.T, star.T

    def _core_spins(self) -> Ints:
        # In order of degree, so that the CPU can predict the loops over neighbours.
        coupled = np.flatnonzero(self.degrees[1:]) + 1
        return np.append(0, coupled[self.degrees[coupled].argsort(kind="stable")])

    def core(self) -> ADF:
        """Σ J s_i s_j as a function of spin 0 and the spins that still have a coupling."""
        spins = self._core_spins()
        index = np.zeros(self.n, np.int64)
        index[spins] = np.arange(len(spins))
        return ADF(len(spins), edge_terms(index[self.pairs].T, self.couplings, (1, -1, 1)))

    def restored(self, core_x: Ints) -> Ints:
        """The best string of the function that agrees with a string of the core."""
        signs = np.ones(self.n, np.int64)
        signs[self._core_spins()] = 1 - 2 * core_x
        for spins, neighbours, star in reversed(self._eliminated):
            a, b, c = star * signs[neighbours]
            signs[spins] = np.where(a + b + c < 0, -1, 1)
        return (signs[1:] != signs[0]).astype(np.int64)
