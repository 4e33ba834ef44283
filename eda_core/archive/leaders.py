"""The best distinct strings of a run."""

import math
from typing import NamedTuple

import numpy as np

from eda_core.arrays import Floats
from eda_core.strings import Strings

MOST_BITS = 2**27  # Of the strings kept, and again of the batches that wait to be looked through.
MOST_BATCHES = 256


class Shortlist(NamedTuple):
    """Batches that hold the best `limit` distinct strings, among others."""

    batches: tuple[tuple[Strings, Floats], ...]
    limit: int
    floor: float

    def best(self, count: int) -> tuple[np.ndarray, Floats]:
        """The feasible ones as rows of bytes, best first and then earliest, with their scores."""
        if not self.batches:
            return np.empty((0, 0), np.uint8), np.empty(0)
        strings, scores = self._joined()
        order = np.flatnonzero(scores > self.floor)
        order = order[np.argsort(-scores[order], kind="stable")]
        found: dict[bytes, int] = {}
        start, step = 0, count + count // 4
        while len(found) < count and start < len(order):
            chosen = order[start : start + step]
            keys = map(bytes, np.packbits(strings.take(chosen).rows(dtype=np.uint8), axis=1))
            for key, place in zip(keys, chosen.tolist(), strict=True):
                found.setdefault(key, place)
            start, step = start + step, min(2 * step, max(step, MOST_BITS // 8 // strings.n))
        best = np.fromiter(found.values(), np.int64)[:count]
        return strings.take(best).rows(dtype=np.uint8), scores[best]

    def _joined(self) -> tuple[Strings, Floats]:
        """All batches word by word. What fills a batch's last word has the score −inf."""
        words = np.concatenate([strings.words for strings, _ in self.batches], axis=1)
        scores, start = np.full(64 * words.shape[1], -np.inf), 0
        for strings, own in self.batches:
            scores[start : start + len(own)] = own
            start += 64 * strings.words.shape[1]
        return Strings(words, len(scores)), scores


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
            self._batches, self._bits = [(Strings.pack(rows), scores)] if len(rows) else [], 0
            if len(scores) == self._limit:
                self._threshold = scores[-1]
