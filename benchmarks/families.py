"""Ordinary black boxes, written as users write them. All are maximised; a seed picks the instance.

The solver is tuned on `TUNED` alone, so that `HELD_BACK` shows how it does on what it has not seen.
The peers' environment imports this file too: it may need NumPy and ioh only.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import ioh
import numpy as np

from benchmarks.black_boxes import BlackBox

FOLDS = 5
RIDGE = 1.0
# Of ioh's PBO instances, 2 to 50 flip variables and 51 to 100 permute them.
FLIPPED, PERMUTED = range(2, 51), range(51, 101)


class Box(NamedTuple):
    """An instance. A noisy one carries its stream of noise, so each run needs a new one."""

    n: int
    f: BlackBox
    true: BlackBox  # `f` without its noise.


Family = Callable[[int], Box]


def noise_free(n: int, f: BlackBox) -> Box:
    return Box(n, f, f)


def generator(seed: int) -> np.random.Generator:
    """Not `default_rng(seed)`, whose draws an optimiser with the same seed would repeat."""
    return np.random.default_rng([seed, 0xB0C5])


def knapsack(seed: int, n: int, constraints: int = 1) -> Box:
    """Each capacity is a quarter of the total weight, and a unit above it costs 100."""
    rng = generator(seed)
    values, weights = rng.integers(1, 101, n), rng.integers(1, 101, (constraints, n))
    capacities = weights.sum(axis=1) // 4
    return noise_free(
        n, lambda x: float(values @ x - 100 * np.maximum(weights @ x - capacities, 0).sum())
    )


def knapsack_or_zero(seed: int, n: int) -> Box:
    """About one random string in a hundred fits."""
    values, weights = generator(seed).integers(1, 101, (2, n))
    capacity = weights.sum() // 3
    return noise_free(n, lambda x: float(values @ x) if weights @ x <= capacity else 0.0)


def quadratic_knapsack(seed: int, n: int) -> Box:
    rng = generator(seed)
    profits = np.triu(rng.integers(1, 101, (n, n)) * (rng.random((n, n)) < 0.5)).astype(float)
    weights = rng.integers(1, 51, n)
    capacity = 0.4 * weights.sum()
    return noise_free(n, lambda x: float(x @ profits @ x) if weights @ x <= capacity else -np.inf)


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, None] - others, axis=2)


def sensors(seed: int, n: int, wanted: int) -> Box:
    """Points in reach of a chosen sensor. One sensor too many costs more than it can gain."""
    rng = generator(seed)
    reaches = distances(rng.random((n, 2)), rng.random((200, 2))) < 0.15
    penalty = reaches.sum(axis=1).max() + 1
    return noise_free(
        n, lambda x: float(reaches[x == 1].any(axis=0).sum() - penalty * abs(x.sum() - wanted))
    )


def facility_location(seed: int, n: int) -> Box:
    """Minus the cost of opening sites and of serving each customer from the nearest open one."""
    rng = generator(seed)
    serving = 100 * distances(rng.random((n, 2)), rng.random((100, 2)))
    opening, unserved = rng.uniform(50, 150, n), 1000.0
    return noise_free(
        n, lambda x: -float(opening @ x + serving[x == 1].min(axis=0, initial=unserved).sum())
    )


def maximum_diversity(seed: int, n: int, wanted: int) -> Box:
    """The distances among the chosen points, with a square penalty for the wrong number of them."""
    points = generator(seed).random((n, 5))
    apart = np.triu(distances(points, points))
    penalty = wanted * apart.max()
    return noise_free(n, lambda x: float(x @ apart @ x - penalty * (x.sum() - wanted) ** 2))


def set_cover(seed: int, n: int) -> Box:
    """Minus the cost of the chosen sets. An uncovered element costs more than any set."""
    rng, elements = generator(seed), 100
    costs, contains = rng.integers(1, 101, n), rng.random((n, elements)) < 0.05
    contains[rng.integers(n, size=elements), np.arange(elements)] = True
    return noise_free(n, lambda x: -float(costs @ x + 200 * (~contains[x == 1].any(axis=0)).sum()))


def random_edges(rng: np.random.Generator, n: int, count: int) -> np.ndarray:
    """The two ends, as rows, of `count` different edges."""
    return rng.choice(np.array(np.triu_indices(n, 1)), count, replace=False, axis=1)


def vertex_cover(seed: int, n: int) -> Box:
    """Minus the weight of the chosen vertices. An uncovered edge costs more than any vertex."""
    rng = generator(seed)
    weights, (u, v) = rng.integers(1, 101, n), random_edges(rng, n, 2 * n)
    return noise_free(n, lambda x: -float(weights @ x + 200 * (x[u] + x[v] == 0).sum()))


def max_cut(seed: int, n: int) -> Box:
    u, v = random_edges(generator(seed), n, 3 * n)
    return noise_free(n, lambda x: float(np.count_nonzero(x[u] != x[v])))


def labs(seed: int, n: int) -> Box:
    """The merit factor of a sequence of signs. There is only one instance of each length."""

    def merit(x: np.ndarray) -> float:
        signs = 2 * x - 1
        correlations = np.correlate(signs, signs, "full")[n:]
        return float(n * n / (2 * correlations @ correlations))

    return noise_free(n, merit)


def noisy_linear(seed: int, n: int) -> Box:
    """Weights of both signs. The noise is about two and a half times a typical weight."""
    rng = generator(seed)
    weights = rng.normal(size=n)
    return Box(n, lambda x: float(weights @ x + rng.normal(scale=2)), lambda x: float(weights @ x))


def classification(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """400 standardised rows and labels of ±1: 15 columns inform, 15 echo those, the rest don't."""
    informative = rng.normal(size=(400, 15))
    echoes = informative @ rng.normal(size=(15, 15)) + rng.normal(scale=4, size=(400, 15))
    scores = informative @ rng.normal(size=15) + rng.normal(scale=2, size=400)
    rows = rng.permutation(np.hstack([informative, echoes, rng.normal(size=(400, n - 30))]), axis=1)
    labels = np.where(scores > np.median(scores), 1.0, -1.0)
    return (rows - rows.mean(axis=0)) / rows.std(axis=0), labels


def ridge_accuracy(rows: np.ndarray, labels: np.ndarray) -> BlackBox:
    """Cross-validated accuracy on the chosen columns, with consecutive rows as a fold."""
    rows, labels = rows.reshape(FOLDS, len(rows) // FOLDS, -1), labels.reshape(FOLDS, -1, 1)
    grams, moments = rows.mT @ rows, rows.mT @ labels
    # A fold is predicted from all the others.
    grams = grams.sum(axis=0) - grams + RIDGE * np.eye(rows.shape[2])
    moments = moments.sum(axis=0) - moments

    def accuracy(x: np.ndarray) -> float:
        chosen = np.flatnonzero(x)
        gram = grams.take(chosen, axis=1).take(chosen, axis=2)
        predictions = rows.take(chosen, axis=2) @ np.linalg.solve(gram, moments[:, chosen])
        return np.count_nonzero((predictions > 0) == (labels > 0)) / labels.size

    return accuracy


def feature_selection(seed: int, n: int) -> Box:
    return noise_free(n, ridge_accuracy(*classification(generator(seed), n)))


def reshuffled_feature_selection(seed: int, n: int) -> Box:
    """Each call draws one of 64 prepared splits into folds; the true value is the mean of all."""
    rng = generator(seed + 1_000_000)  # Other data than the tuned half's.
    rows, labels = classification(rng, n)
    orders = [rng.permutation(len(rows)) for _ in range(64)]
    splits = [ridge_accuracy(rows[order], labels[order]) for order in orders]
    return Box(
        n,
        lambda x: splits[rng.integers(len(splits))](x),
        lambda x: float(np.mean([accuracy(x) for accuracy in splits])),
    )


def subset_regression(seed: int, n: int) -> Box:
    """Minus the BIC of least squares. Neighbouring columns have a correlation of 0.8."""
    rng, samples = generator(seed), 100
    correlations = 0.8 ** abs(np.arange(n)[:, None] - np.arange(n))
    rows = rng.normal(size=(samples, n)) @ np.linalg.cholesky(correlations).T
    response = rows[:, rng.choice(n, 8, replace=False)] @ rng.normal(size=8)
    response += rng.normal(size=samples)
    gram, moments, total = rows.T @ rows, rows.T @ response, response @ response

    def minus_bic(x: np.ndarray) -> float:
        chosen = np.flatnonzero(x)
        explained = moments[chosen] @ np.linalg.solve(gram[chosen][:, chosen], moments[chosen])
        misfit = samples * np.log((total - explained) / samples)
        return -float(misfit + len(chosen) * np.log(samples))

    return noise_free(n, minus_bic)


def pbo(seed: int, fid: int, n: int, instances: range = FLIPPED) -> Box:
    instance = instances[seed % len(instances)]
    problem = ioh.get_problem(fid, instance, n, ioh.ProblemClass.PBO)

    def unscaled(x: np.ndarray) -> float:
        # An instance also moves values by up to 1,000, which would decide a median over instances.
        problem(x.tolist())
        return problem.state.current_internal.y

    return noise_free(n, unscaled)


TUNED: dict[str, Family] = {
    "knapsack-500": partial(knapsack, n=500),
    "knapsack-or-zero-60": partial(knapsack_or_zero, n=60),
    "sensors-100": partial(sensors, n=100, wanted=10),
    "feature-selection-100": partial(feature_selection, n=100),
    "set-cover-200": partial(set_cover, n=200),
    "labs-40": partial(labs, n=40),
    "noisy-linear-100": partial(noisy_linear, n=100),
    "max-cut-100": partial(max_cut, n=100),
    "pbo-epistasis-100": partial(pbo, fid=7, n=100),
    "pbo-leading-ones-50": partial(pbo, fid=2, n=50),
}
HELD_BACK: dict[str, Family] = {
    "five-knapsacks-100": partial(knapsack, n=100, constraints=5),
    "facility-location-50": partial(facility_location, n=50),
    "maximum-diversity-150": partial(maximum_diversity, n=150, wanted=15),
    "quadratic-knapsack-80": partial(quadratic_knapsack, n=80),
    "reshuffled-feature-selection-100": partial(reshuffled_feature_selection, n=100),
    "subset-regression-30": partial(subset_regression, n=30),
    "vertex-cover-300": partial(vertex_cover, n=300),
    # Its optimum is far from all ones already, and flips would hide that queens are few.
    "pbo-queens-64": partial(pbo, fid=23, n=64, instances=PERMUTED),
    "pbo-ruggedness-100": partial(pbo, fid=9, n=100),
    "pbo-linear-1000": partial(pbo, fid=3, n=1000),
}
FAMILIES = TUNED | HELD_BACK
