"""A linear model of the ranks of the latest strings: DEUM's fitness model, as a guide.

Ranks make it blind to scale, so a penalty of any size, or an infeasible string, is one bad rank.
"""

import math

import numpy as np

from eda_core import kernels
from eda_core.arrays import Bytes, Floats
from eda_core.random import Random

WINDOW = 1.4  # Strings kept for each variable,
LEAST_WINDOW, MOST_BITS = 64, 2**20  # within these bounds.
FADING = 0.7  # The oldest string has lost so much of its weight.
CURVATURE = 0.45  # The order among the better strings matters more.
PENALTY, ITERATIONS = 0.55, 10  # Of ridge regression, which starts from the last slopes.
LEAST_DOUBT = 0.12  # In typical slopes.
# A penalty for too many or too few ones is common, and no sum of bits can express it. So the
# model has two more variables, on this scale: the roots of the ones above and below the best's.
COUNT_SCALE = 2.8


class Surrogate:
    def __init__(self, n: int) -> None:
        size = max(LEAST_WINDOW // (1 + n // MOST_BITS) + 1, int(min(WINDOW * n, MOST_BITS / n)))
        self.rows, self._columns = np.zeros((size, n), np.uint8), np.zeros((n, size), np.uint8)
        self.scores = np.zeros(size)
        self._ones, self._times = np.zeros(size, np.int64), np.zeros(size, np.int64)
        self.seen = self._fitted_at = 0
        self.fit_every = 2 * (1 + min(n, 1000) // 200)
        self.slopes = np.zeros(n + 2, np.float32)
        self.typical_slope = 1.0
        self._doubts = np.ones(n, np.float32)  # Roughly the standard error of each bit's slope.
        self.ranks = self.residuals = np.empty(0, np.float32)
        self._usual_ones = 0

    @property
    def is_stale(self) -> bool:
        return self.seen - self._fitted_at >= self.fit_every

    def add(self, x: Bytes, score: float) -> None:
        place = self.seen % len(self.scores)
        self.rows[place] = self._columns[:, place] = x
        self.scores[place], self._times[place] = score, self.seen
        self._ones[place] = np.count_nonzero(x)
        self.seen += 1

    def latest(self, count: int) -> Floats:
        return self.scores[np.arange(max(0, self.seen - count), self.seen) % len(self.scores)]

    def fit(self, best: Bytes) -> None:
        count, n = min(self.seen, len(self.scores)), len(best)
        scores, self._fitted_at = self.scores[:count], self.seen
        ranks = kernels.ridge.ranks(scores, scores.argsort())
        self.ranks = (ranks * (1 - CURVATURE + CURVATURE * ranks)).astype(np.float32)
        ages = (self.seen - self._times[:count]) / len(self.scores)
        self._usual_ones = int(np.count_nonzero(best))
        self.residuals, diagonal = kernels.ridge.fit(
            self.rows,
            self._columns,
            self._counts(self._ones[:count]),
            self.ranks,
            (1 - FADING * ages).astype(np.float32),
            PENALTY,
            ITERATIONS,
            self.slopes,
        )
        squares = np.square(self.slopes[:n], dtype=np.float64).cumsum()[-1]
        self.typical_slope = math.sqrt(squares / n) + 1e-6
        errors = np.sqrt(np.float32(PENALTY) / diagonal[:n]) + np.float32(LEAST_DOUBT)
        self._doubts = np.float32(self.typical_slope) * errors

    def drawn_gains(self, x: Bytes, boldness: float, random: Random) -> Floats:
        return kernels.breeding.drawn_gains(random.state, x, self.slopes, self._doubts, boldness)

    def worth_of_counts(self, rows: Bytes) -> Floats:
        above, below = self._counts(rows.sum(axis=1, dtype=np.int64))
        return above * self.slopes[-2] + below * self.slopes[-1]

    def _counts(self, ones: np.ndarray) -> np.ndarray:
        excess = (ones - self._usual_ones) * np.array([[1], [-1]])
        return (COUNT_SCALE * np.sqrt(np.maximum(excess, 0))).astype(np.float32)
