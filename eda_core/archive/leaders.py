"""The best distinct strings of a run."""

import math
from typing import NamedTuple

import numpy as np

from eda_core.arrays import Floats, Ints
from eda_core.strings import Strings

MOST_BITS = 2**27  # Of the strings kept, and again of the batches that wait to be looked through.
MOST_BATCHES = 128


class Shortlist(NamedTuple):
    """Batches that hold the best `limit` distinct strings, among others."""

    batches: tuple[tuple[Strings, Floats], ...]
    limit: int
    floor: float

    def best(self, count: int) -> tuple[np.ndarray, Floats]:
        """The feasible ones as rows of bytes, best first and then earliest, with their scores."""
        scores = np.concatenate([np.empty(0), *(scores for _, scores in self.batches)])
        order = np.flatnonzero(scores > self.floor)
        order = order[np.argsort(-scores[order], kind="stable")]
        found: dict[bytes, tuple[np.ndarray, float]] = {}
        start, step = 0, count + count // 4
        while len(found) < count and start < len(order):
            chosen = order[start : start + step]
            rows = self._rows(chosen)
            keys = map(bytes, np.packbits(rows, axis=1))
            for key, row, score in zip(keys, rows, scores[chosen].tolist(), strict=True):
                if key not in found and len(found) < count:
                    found[key] = row, score
            start += step
        return np.array([x for x, _ in found.values()]), np.array([s for _, s in found.values()])

    def _rows(self, chosen: Ints) -> np.ndarray:
        """The strings at these places of all batches together."""
        ends = np.cumsum([len(scores) for _, scores in self.batches])
        owners = ends.searchsorted(chosen, "right")
        rows = np.empty((len(chosen), self.batches[0][0].n), np.uint8)
        for owner in np.unique(owners).tolist():
            (strings, scores), own = self.batches[owner], owners == owner
            rows[own] = strings.take(chosen[own] - (ends[owner] - len(scores))).rows(dtype=np.uint8)
        return rows


class Leaders:
    """It only holds on to batches until there are many, so a short run pays next to nothing."""

    def __init__(self, n: int, limit: int, floor: float) -> None:
        self._limit, self._floor = min(limit, max(10, MOST_BITS // n)), floor
        self._batches: list[tuple[Strings, Floats]] = []
        self._bits = 0
        self._threshold = floor if limit else math.inf  # A score must beat it to be a leader.

    @property
    def shortlist(self) -> Shortlist:
        return Shortlist(tuple(self._batches), self._limit, self._floor)

    def add(self, strings: Strings, scores: Floats, highest: float) -> None:
        if highest <= self._threshold:
            return
        self._batches.append((strings, scores.copy()))
        self._bits += 64 * strings.words.size
        if self._bits > MOST_BITS or len(self._batches) > MOST_BATCHES:
            rows, scores = self.shortlist.best(self._limit)
            self._batches, self._bits = [(Strings.pack(rows), scores)], 0
            if len(scores) == self._limit:
                self._threshold = scores[-1]
