"""Strings with a set number of ones."""

import numpy as np

from eda_core.arrays import Ints, Words
from eda_core.kernels.configurations import add_weight
from eda_core.kernels.jit import kernel
from eda_core.kernels.random import next_below
from eda_core.kernels.strings import ONE, bit


@kernel
def ones(words: Words, size: int) -> Ints:
    """The number of ones in each string."""
    counts = np.zeros(64 * words.shape[1], np.int64)
    for v in range(len(words)):
        add_weight(words, v, 0, words.shape[1], 1, counts)
    return counts[:size]


@kernel
def balanced(state: Words, words: Words, size: int) -> Words:
    """Flip as few bits as will balance each string, drawn evenly from its larger side."""
    n, counts, out = len(words), ones(words, size), words.copy()
    for i in range(size):
        larger = int(2 * counts[i] > n)
        flips = abs(2 * counts[i] - n) // 2
        while flips:
            v = next_below(state, n)
            if bit(out, v, i) == larger:
                out[v, i >> 6] ^= ONE << np.uint64(i & 63)
                flips -= 1
    return out


@kernel
def with_ones(state: Words, words: Words, size: int, k: int) -> Words:
    """Flip as few bits as will leave k ones in each string, drawn evenly from those that can."""
    n, counts, out = len(words), ones(words, size), words.copy()
    for i in range(size):
        spare, flips = int(counts[i] > k), abs(counts[i] - k)
        left = counts[i] if spare else n - counts[i]
        for v in range(n if flips else 0):
            if bit(words, v, i) == spare:
                if next_below(state, left) < flips:
                    out[v, i >> 6] ^= ONE << np.uint64(i & 63)
                    flips -= 1
                left -= 1
    return out
