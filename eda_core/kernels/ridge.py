"""Weighted ridge regression on bits, by conjugate gradients from the last solution.

The bits are held by row and by column, so that both products are sums of scaled vectors. Those
vectorise with no reordering of any sum.
"""

import numpy as np
from numpy.typing import NDArray

from eda_core.arrays import Bytes, Floats
from eda_core.kernels.jit import inlined, kernel

Singles = NDArray[np.float32]
F = np.float32


@inlined
def _combine(vectors: Bytes, factors: Singles, count: int, out: Singles) -> None:
    """Add the first `count` vectors, each times its factor, to the start of `out`."""
    for i in range(count):
        factor, vector = factors[i], vectors[i]
        for j in range(min(len(out), len(vector))):
            out[j] += factor * F(vector[j])


@inlined
def _dot(a: Singles, b: Singles) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined
def _centred_prediction(
    columns: Bytes, extra: Singles, slopes: Singles, weights: Singles, total: float, out: Singles
) -> None:
    n = len(columns)
    for i in range(len(out)):
        out[i] = 0
    _combine(columns, slopes, n, out)
    for k in range(len(extra)):
        for i in range(len(out)):
            out[i] += slopes[n + k] * extra[k, i]
    mean = F(_dot(out, weights) / total)
    for i in range(len(out)):
        out[i] -= mean


@kernel
def fit(
    rows: Bytes,
    columns: Bytes,
    extra: Singles,
    targets: Singles,
    weights: Singles,
    penalty: float,
    iterations: int,
    slopes: Singles,
) -> tuple[Singles, Singles]:
    """Improve `slopes` in place: one for each bit, then one for each row of `extra`.

    Only the first len(targets) strings count, and the intercept is free. Returns the residuals,
    and for each slope the penalty plus the weighted sum of squares of its centred variable.
    """
    m, n, size = len(targets), len(columns), len(slopes)
    total = 0.0
    for i in range(m):
        total += weights[i]
    diagonal, weighted = np.zeros(size, F), np.empty(m, F)
    _combine(rows, weights, m, diagonal)
    for j in range(n):
        diagonal[j] = penalty + max(0.0, diagonal[j] * (1 - diagonal[j] / total))
    for k in range(len(extra)):
        mean, squares = _dot(weights, extra[k]) / total, 0.0
        for i in range(m):
            squares += weights[i] * (extra[k, i] - mean) * (extra[k, i] - mean)
        diagonal[n + k] = penalty + squares

    residuals, moved = np.empty(m, F), np.empty(m, F)
    _centred_prediction(columns, extra, slopes, weights, total, residuals)
    centre = _dot(targets, weights) / total
    for i in range(m):
        residuals[i] = targets[i] - centre - residuals[i]
    direction, gradient, last = np.zeros(size, F), np.empty(size, F), np.inf
    for _ in range(iterations):
        for i in range(m):
            weighted[i] = residuals[i] * weights[i]
        for j in range(size):
            gradient[j] = -penalty * slopes[j]
        _combine(rows, weighted, m, gradient)
        for k in range(len(extra)):
            gradient[n + k] += _dot(weighted, extra[k])
        steepness = 0.0
        for j in range(size):
            steepness += gradient[j] * gradient[j] / diagonal[j]
        if steepness < 1e-14:
            break
        for j in range(size):
            direction[j] = gradient[j] / diagonal[j] + steepness / last * direction[j]
        _centred_prediction(columns, extra, direction, weights, total, moved)
        curvature = penalty * _dot(direction, direction)
        for i in range(m):
            curvature += weights[i] * moved[i] * moved[i]
        for j in range(size):
            slopes[j] += steepness / curvature * direction[j]
        for i in range(m):
            residuals[i] -= steepness / curvature * moved[i]
        last = steepness
    return residuals, diagonal


@kernel
def ranks(scores: Floats, order: NDArray[np.int64]) -> Floats:
    """From 0 to 1, given the rising order of the scores. Ties share the mean of their ranks."""
    m, first = len(scores), 0
    out = np.empty(m, np.float64)
    while first < m:
        last = first + 1
        while last < m and scores[order[last]] == scores[order[first]]:
            last += 1
        for i in range(first, last):
            out[order[i]] = (first + last) / (2 * m)
        first = last
    return out
