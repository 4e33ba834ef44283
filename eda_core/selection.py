"""Selection: from the scores of a population to the indices of the selected strings."""

import math

import numpy as np

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.random import Random


def truncation(scores: Floats, count: int, random: Random, tolerance: float = 0.0) -> Ints:
    """The best `count`. Ties, which are scores within the tolerance, fall at random."""
    if count == 1:
        threshold = scores[scores.argmax()]
    else:
        ranked = scores.copy()
        ranked.partition(len(scores) - count)
        threshold = ranked[-count]
    return kernels.selection.fittest(random.state, scores, count, threshold, tolerance)


def tournament(scores: Floats, count: int, random: Random, size: int) -> Ints:
    """The winners of `count` tournaments, each among `size` strings drawn with replacement."""
    winners = random.integers(len(scores), count)
    for _ in range(size - 1):
        rivals = random.integers(len(scores), count)
        winners = np.where(scores[rivals] > scores[winners], rivals, winners)
    return winners


def proportional(scores: Floats, count: int, random: Random) -> Ints:
    """In proportion to the score or, if any is negative, to its lead over the worst feasible."""
    feasible = scores > -np.inf
    if np.abs(scores).max(initial=0.0, where=feasible) > 2.0**900:  # The sum would overflow.
        scores = scores * 2.0**-100
    weights = np.where(feasible, scores - scores.min(initial=0.0, where=feasible), 0.0)
    return _by_weight(weights if weights.any() else feasible.astype(float), count, random)


def boltzmann(scores: Floats, count: int, random: Random, delta_beta: float) -> Ints:
    """In proportion to exp(Δβ · score) (Mühlenbein and Höns, definition 2)."""
    return _by_weight(kernels.selection.boltzmann_weights(scores, delta_beta), count, random)


def scheduled_delta_beta(scores: Floats, scale: float) -> float:
    """Δβ = c / (the standard deviation of fitness); 0 where there is nothing to tell apart."""
    _, deviation = kernels.selection.mean_and_deviation(scores, -math.inf)
    return scale / deviation if deviation else 0.0


def _by_weight(weights: Floats, count: int, random: Random) -> Ints:
    """Stochastic universal sampling: each string's count is within one of its expectation."""
    order = random.permutation(len(weights))
    running = np.cumsum(weights[order] if weights.any() else np.ones(len(weights)))
    pointers = (np.arange(1, count + 1) - random.floats(1)) / count * running[-1]
    return order[running.searchsorted(pointers)]
