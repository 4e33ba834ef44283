"""Kinds of step from a good string, each with a share and a size that follow its success."""

import bisect
import itertools
import math
from typing import NamedTuple

import numpy as np

from eda_core.arrays import Bytes, Floats

# A step flips bits of any kind, or only zeros, or only ones, or as many of each, or one more of
# either. So it can follow a limit on the number or the weight of the ones without knowing it.
FLIP, ADD, REMOVE, SWAP, SWAP_AND_ADD, SWAP_AND_REMOVE, CROSS, SCAN = KINDS = range(8)

FIRST_SIZE, LEAST_SIZE = 0.12, 0.7  # A share of the variables, and a number of them.
SPREAD = 0.3  # Of the logarithm of a step's size around that of its kind.
LONG_JUMPS = 0.04  # The share of steps whose size may be anything larger.
GROWTH, GROWTH_ON_TIE = 1.6, 1.07
SHRINKING, SHRINKING_OF_OTHERS = 0.79, 0.945
FORGETTING, PRIOR_USES, LEAST_SHARE = 0.967, 0.85, 0.036
REWARD_FOR_TIE = 0.13  # As a share of that for a gain, which grows with the step's size.
SCAN_BONUS = 1.5  # A scan tries each single flip in turn, so it misses no gain.


class Move(NamedTuple):
    kind: int
    size: int


class Moves:
    """A bandit over the kinds, with a success rule for the size of each."""

    def __init__(self, n: int, kinds: list[int]) -> None:
        self._kinds, self._largest = kinds, max(1.0, n / 2)
        self._sizes = dict.fromkeys(kinds, FIRST_SIZE * n)
        self._rewards, self._uses = dict.fromkeys(kinds, 0.0), dict.fromkeys(kinds, 0.0)

    def draw(self, uniform: list[float], enlarged_by: float) -> Move:
        """From four uniform numbers."""
        rates = {k: (self._rewards[k] + 1e-12) / (self._uses[k] + PRIOR_USES) for k in self._kinds}
        floor = LEAST_SHARE * math.fsum(rates.values())
        shares = ((rate + floor) * (SCAN_BONUS if k == SCAN else 1) for k, rate in rates.items())
        running = list(itertools.accumulate(shares))
        kind = self._kinds[bisect.bisect_left(running, uniform[0] * running[-1])]
        spread = math.exp(SPREAD * math.sqrt(6) * (uniform[1] - uniform[2]))
        size = max(self._sizes[kind], LEAST_SIZE) * spread + enlarged_by
        if uniform[3] < LONG_JUMPS:
            size *= (self._largest / size) ** (uniform[3] / LONG_JUMPS)
        return Move(kind, 1 if kind == SCAN else max(1, int(min(self._largest, size) + 0.5)))

    def learn(self, move: Move, score: float, parent_score: float) -> None:
        kind, sizes, reward = move.kind, self._sizes, math.sqrt(math.sqrt(move.size))
        for each in self._kinds:
            self._rewards[each] *= FORGETTING
            self._uses[each] *= FORGETTING
        self._uses[kind] += 1
        if score > parent_score:
            self._rewards[kind] += reward
            sizes[kind] = min(self._largest, GROWTH * math.sqrt(sizes[kind] * move.size))
        elif score == parent_score:
            self._rewards[kind] += REWARD_FOR_TIE * reward
            sizes[kind] = min(self._largest, GROWTH_ON_TIE * sizes[kind])
        else:
            sizes[kind] *= SHRINKING
            for each in self._kinds:
                sizes[each] = max(LEAST_SIZE, SHRINKING_OF_OTHERS * sizes[each])


def moved(x: Bytes, gains: Floats, move: Move) -> Bytes:
    """A copy in which the bits that gain the most are flipped, of those that the move allows."""
    kind, size = move
    child = x.copy()
    if kind in (FLIP, SCAN):
        child[_greatest(gains, size)] ^= 1
        return child
    ones, zeros = x.nonzero()[0], (x == 0).nonzero()[0]
    up, down = min(size, (len(zeros) + 1) // 2), min(size, (len(ones) + 1) // 2)
    if kind >= SWAP:
        up, down = (min(up, down) + (kind == more) for more in (SWAP_AND_ADD, SWAP_AND_REMOVE))
    if kind != REMOVE:
        child[zeros[_greatest(gains[zeros], up)]] = 1
    if kind != ADD:
        child[ones[_greatest(gains[ones], down)]] = 0
    return child


def _greatest(values: Floats, count: int) -> np.ndarray:
    """Their indices. A threshold gives the same ones on every CPU, even with ties."""
    if not 0 < count < len(values):
        return np.arange(min(count, len(values)))
    if count == 1:
        return values.argmax(0, keepdims=True)
    return (values >= np.partition(values, -count)[-count]).nonzero()[0][:count]
