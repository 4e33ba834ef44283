"""New strings from good ones, under a linear model of what each bit is worth."""

import numpy as np

from eda_core.arrays import Bytes, Floats, Words
from eda_core.kernels.jit import inlined, kernel
from eda_core.kernels.random import next_below, next_float, next_word
from eda_core.kernels.ridge import Singles

U = np.uint64


@inlined
def _bell(state: Words) -> float:
    """Nearly a standard normal draw: the sum of the four uniform parts of one word."""
    word, total = next_word(state), 0
    for part in range(4):
        total += np.int64((word >> U(16 * part)) & U(0xFFFF))
    return (total - 2 * 0xFFFF) * (3**0.5 / 0x10000)


@kernel
def drawn_gains(
    state: Words, x: Bytes, slopes: Singles, doubts: Singles, boldness: float
) -> Floats:
    """What each flip gains, under one draw of the model (Thompson sampling)."""
    gains = np.empty(len(x), np.float64)
    for v in range(len(x)):
        gains[v] = (1 - 2 * np.int64(x[v])) * slopes[v] + boldness * doubts[v] * _bell(state)
    return gains


@kernel
def children(
    state: Words, parents: Bytes, count: int, flips: float, same_ones: bool, slopes: Singles
) -> tuple[Bytes, Floats]:
    """Uniform crossover, then about so many flips, as many of ones as of zeros.

    Returns the children, and for each the sum of the slopes of its ones.
    """
    size, n = parents.shape
    rows, worth = np.empty((count, n), np.uint8), np.zeros(count, np.float64)
    for c in range(count):
        x, one, other = rows[c], parents[next_below(state, size)], parents[next_below(state, size)]
        ones, wanted, word = 0, 0, U(0)
        for v in range(n):
            word = word >> U(1) if v & 63 else next_word(state)
            x[v] = one[v] if word & U(1) else other[v]
            ones, wanted = ones + x[v], wanted + one[v]
        # So many to flip of each kind, drawn without replacement.
        up = min(n - ones, int(flips / 2 + next_float(state)))
        down = min(ones, int(flips / 2 + next_float(state)))
        if same_ones:
            pairs = min(up, min(ones, wanted), n - max(ones, wanted))
            up, down = pairs + max(0, wanted - ones), pairs + max(0, ones - wanted)
        zeros = n - ones
        for v in range(n):
            if x[v]:
                if down and next_below(state, ones) < down:
                    x[v], down = 0, down - 1
                ones -= 1
            else:
                if up and next_below(state, zeros) < up:
                    x[v], up = 1, up - 1
                zeros -= 1
            worth[c] += slopes[v] * x[v]
    return rows, worth
