"""SplitMix64. Its state is one counter, so a run of words vectorises."""

import random

import numpy as np

from eda_core.arrays import Floats, Words
from eda_core.kernels.jit import inlined, kernel

STEP = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _mix(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def next_word(state: Words) -> np.uint64:
    state[0] += STEP
    return _mix(state[0])


@inlined
def next_float(state: Words) -> float:
    """Uniform on [0, 1)."""
    return np.int64(next_word(state) >> np.uint64(11)) * 2.0**-53  # type: ignore[return-value]


@inlined
def next_below(state: Words, limit: int) -> int:
    return int(next_float(state) * limit)


@inlined
def fill_words(state: Words, out: Words, count: int) -> None:
    counter = state[0]
    for i in range(count):
        counter += STEP
        out[i] = _mix(counter)
    state[0] = counter


@kernel
def words(state: Words, count: int) -> Words:
    out = np.empty(count, np.uint64)
    fill_words(state, out, count)
    return out


@kernel
def floats(state: Words, count: int) -> Floats:
    out = np.empty(count, np.float64)
    for i in range(count):
        out[i] = next_float(state)
    return out


@kernel
def seed_numba(seed: int) -> None:
    """Compiled functions have generators of their own, which only compiled code can seed."""
    np.random.seed(seed)
    random.seed(seed)
