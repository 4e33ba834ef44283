"""Passes over the scores of a population."""

import numpy as np

from eda_core.arrays import Floats, Ints, Words
from eda_core.kernels.jit import inlined, kernel
from eda_core.kernels.random import next_below


@kernel
def fittest(state: Words, scores: Floats, count: int, threshold: float, tolerance: float) -> Ints:
    """Rising indices of all scores above the threshold, and of random ties up to the count."""
    chosen = np.empty(len(scores), np.uint8)
    tied = np.empty(len(scores) + 1, np.int64)
    places, ties = count, 0
    for i in range(len(scores)):
        above = scores[i] > threshold + tolerance
        chosen[i] = above
        places -= above
        tied[np.uint64(ties)] = i
        ties += (not above) & (scores[i] >= threshold - tolerance)
    for place in range(places):
        pick = place + next_below(state, ties - place)
        chosen[tied[pick]] = 1
        tied[pick] = tied[place]
    indices = np.empty(count + 1, np.int64)
    at = np.uint64(0)
    for i in range(len(scores)):
        indices[at] = i
        at += np.uint64(chosen[i])
    return indices[:count]


@kernel
def mean_and_deviation(scores: Floats, floor: float) -> tuple[float, float]:
    """Of the scores above the floor, which are the feasible ones; −inf and 0 if there are none."""
    mean, deviation = _moments(scores, floor, 1.0)
    if deviation < np.inf:
        return mean, deviation
    # A penalty such as the largest double makes the sums overflow.
    mean, deviation = _moments(scores, floor, 2.0**-600)
    return mean * 2.0**600, deviation * 2.0**600


@inlined
def _moments(scores: Floats, floor: float, scale: float) -> tuple[float, float]:
    total, feasible = 0.0, 0
    for score in scores:
        if score > floor:
            total += scale * score
            feasible += 1
    if not feasible:
        return -np.inf, 0.0
    mean, squares = total / feasible, 0.0
    for score in scores:
        if score > floor:
            squares += (scale * score - mean) * (scale * score - mean)
    return mean, np.sqrt(squares / feasible)


@kernel
def improvements(
    scores: Floats, best: float, tolerance: float, spent: int, sign: float, floor: float
) -> Floats:
    """Rows of (evaluation, value) for the first score of a run, and each that beats all before it.

    The last score is the best. One at or below the floor is infeasible, and counts as −inf.
    """
    found = np.empty((len(scores), 2), np.float64)
    count, last = 0, len(scores) - 1
    for i in range(len(scores)):
        beats = scores[i] > best + tolerance and scores[i] + tolerance < scores[last]
        if beats or i == last or spent + i == 0:
            best = scores[i]
            found[count, 0] = spent + i + 1
            found[count, 1] = sign * (best if best > floor else -np.inf) + 0.0
            count += 1
    return found[:count].copy()


@kernel
def boltzmann_weights(scores: Floats, beta: float) -> Floats:
    """exp(β · (score − the best)). NumPy's own exp depends on the CPU's vector instructions."""
    best = -np.inf
    for score in scores:
        best = max(best, score)
    weights = np.zeros(len(scores), np.float64)
    for i in range(len(scores)):
        if scores[i] > -np.inf:
            weights[i] = np.exp(beta * (scores[i] - best))
    return weights
