"""Annealing of a spin glass, with one replica in each lane of a vector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eda_core.arrays import Floats, Words
from eda_core.kernels.jit import kernel
from eda_core.kernels.random import fill_words
from eda_core.kernels.vectors import LANES, in_every_lane, load, store

U = np.uint64
LARGEST_FIELD = 2**15 - 1
OFFSETS = 2**12


@kernel
def anneal(
    state: Words, graph: Any, spins: NDArray[np.int16], temperatures: Floats, log_uniform: Floats
) -> None:
    """A Metropolis sweep of every replica at each temperature. Spin 0 stays as it is.

    spins[LANES · v + r] is spin v of replica r: 0 for +1, and all bits set for −1. `graph` is
    (first, places, steps, totals). For first[v] ≤ p < first[v + 1], a neighbour of v stands at
    places[p], and its being −1 adds steps[p] to the local field, which is otherwise totals[v].

    `log_uniform` holds OFFSETS + LANES values of ln u in random order. A spin reads its replicas'
    thresholds at one random offset, which spares a random number for each replica.
    """
    first, places, steps, totals = graph
    thresholds = np.empty(len(log_uniform), np.int16)
    words = np.empty(len(totals) // 4 + 1, np.uint64)
    offsets = words.view(np.uint16)
    for temperature in temperatures:
        for i in range(len(thresholds)):  # A flip loses twice the spin times its field.
            thresholds[i] = np.int32(min(-temperature / 2 * log_uniform[i], LARGEST_FIELD))
        fill_words(state, words, len(words))
        p = U(first[1])
        for v in range(U(1), U(len(totals))):
            field, end = in_every_lane(totals[v]), U(first[v + U(1)])
            while p < end:
                field = field + (load(spins, places[p]) & in_every_lane(steps[p]))
                p += U(1)
            spin = load(spins, U(LANES) * v)
            flips = (field ^ spin) - spin <= load(thresholds, offsets[v] & (OFFSETS - 1))
            store(spins, U(LANES) * v, spin ^ flips)
