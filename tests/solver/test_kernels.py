"""The solver's kernels against obvious versions."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import eda_core as eda
from eda_core import kernels
from eda_core.solver.pyramid import Pyramid
from eda_core.solver.walks import LOG_UNIFORM, Annealer, Weigher
from eda_core.structure.counts import n_ln_n
from eda_core.structure.linkage_tree import linkage_tree
from eda_core.structure.polynomial import Polynomial
from tests.solver.test_probing import random_function

SIZES = [1, 63, 64, 65]


@pytest.mark.parametrize("size", SIZES)
def test_flipped_copies(size):
    rng = np.random.default_rng(size)
    base, masks = rng.integers(2, size=9), rng.integers(2, size=(size, 9))
    words = kernels.polynomial.flipped_copies(
        base, np.nonzero(masks)[1].copy(), masks.sum(axis=1).cumsum()
    )
    assert np.array_equal(words, eda.Strings.pack(base ^ masks).words)


@pytest.mark.parametrize("n", SIZES)
def test_a_polynomial_sums_its_flipped_monomials(n):
    rng = np.random.default_rng(n)
    polynomial = Polynomial(rng.integers(2, size=n), 7.0, 3)
    scopes = {tuple(sorted(rng.permutation(n)[: rng.integers(1, 4)].tolist())) for _ in range(200)}
    for scope in scopes:
        polynomial.add(scope, float(rng.integers(-9, 10)))
    additive = polynomial.as_additive(minimize=True)
    for mask in rng.integers(2, size=(20, n)):
        score = 7 + sum(c for s, c in polynomial.coefficients.items() if mask[list(s)].all())
        assert polynomial.residual(np.flatnonzero(mask), score)[0] == 0
        assert additive(polynomial.base ^ mask) == -score


@pytest.mark.parametrize("size", [2, 63, 64, 65])
def test_distances(size):
    rows = np.random.default_rng(size).integers(2, size=(size, 6))
    rows[1] = 1 - rows[0]

    def entropy(*columns):
        return stats.entropy(list(Counter(map(tuple, rows[:, columns])).values()))

    slow = [
        2 - (entropy(i) + entropy(j)) / entropy(i, j)
        for i, j in itertools.combinations(range(6), 2)
    ]
    fast = kernels.mixing.distances(eda.Strings.pack(rows).words, size, n_ln_n(size))
    assert np.allclose(fast, slow)


def test_the_linkage_tree_keeps_inseparable_variables_together():
    rng = np.random.default_rng(0)
    block_of = rng.permutation(12) // 3
    rows = np.column_stack([rng.integers(2, size=(200, 4))[:, block_of], np.ones(200)])
    variables, ranges = linkage_tree(eda.Strings.pack(rows), eda.Random(0))
    groups = [sorted(variables[first:last]) for first, last in ranges]
    assert all(np.flatnonzero(block_of == block).tolist() in groups for block in range(4))
    assert len(groups) == 6  # And two unions of blocks.


@pytest.mark.parametrize("size", SIZES)
def test_a_pass_of_flips_solves_a_linear_function_and_keeps_the_scores(size):
    rng = np.random.default_rng(size)
    weights, rows = (
        rng.integers(1, 9, 12) * rng.choice([-1, 1], 12),
        rng.integers(2, size=(size, 12)),
    )
    function, rows = eda.Function(lambda x: x @ weights, 12, vectorized=True), rows.astype(np.uint8)
    scores = function(rows)
    steps, told = Pyramid(eda.Run(function, 0, 0), 1)._flip_each(rows, scores), None
    with pytest.raises(StopIteration):
        while True:
            told = function.scores(steps.send(told))
    assert np.array_equal(scores, function(rows))
    assert (rows == (weights > 0)).all()


@pytest.mark.parametrize("n", [1, 63, 64, 65])
def test_ridge_regression_converges_to_least_squares(n):
    rng, m = np.random.default_rng(n), 50
    rows = rng.integers(2, size=(m + 9, n), dtype=np.uint8)  # The last rows must not count.
    extra, targets, weights = (rng.random(size, np.float32) for size in ((2, m), m, m))
    slopes = np.zeros(n + 2, np.float32)
    residuals, diagonal = kernels.ridge.fit(
        rows, rows.T.copy(), extra, targets, weights, 0.5, 100, slopes
    )
    design = np.column_stack([rows[:m], extra.T])
    design, wanted = (a - np.average(a, axis=0, weights=weights) for a in (design, targets))
    normal = design.T * weights @ design + 0.5 * np.eye(n + 2)
    assert np.allclose(slopes, np.linalg.solve(normal, design.T * weights @ wanted), atol=1e-4)
    assert np.allclose(residuals, wanted - design @ slopes, atol=1e-4)
    assert np.allclose(diagonal, np.diag(normal), rtol=1e-4)


def test_tied_scores_share_their_rank():
    scores = np.array([3, -np.inf, 3, 7, -np.inf, 0, 3])
    ranks = kernels.ridge.ranks(scores, scores.argsort())
    assert np.allclose(ranks, (stats.rankdata(scores) - 0.5) / 7)


def test_drawn_gains_have_the_models_mean_and_doubt():
    x, state = np.arange(2000, dtype=np.uint8) % 2, eda.Random(0).state
    slopes, doubts = np.full((2, 2000), [[3], [0.5]], np.float32)
    gains = kernels.breeding.drawn_gains(state, x, slopes, doubts, 4.0)
    assert stats.kstest((gains - np.where(x, -3, 3)) / 2, "norm").pvalue > 1e-3


@pytest.mark.parametrize("n", [8, 63, 64, 65])
def test_children_mix_their_parents_and_flip_as_many_ones_as_zeros(n):
    rng, state = np.random.default_rng(n), eda.Random(n).state
    parents = rng.permuted(np.tile(np.arange(n) < n // 2, (2, 1)), axis=1).astype(np.uint8)
    slopes = rng.normal(size=n).astype(np.float32)
    rows, worth = kernels.breeding.children(state, parents, 400, 0.0, False, slopes)
    assert np.allclose(worth, rows @ slopes, atol=1e-4)
    assert np.allclose(rows.mean(axis=0), parents.mean(axis=0), atol=0.1)
    assert ((rows == parents[0]) | (rows == parents[1])).all()
    rows, _ = kernels.breeding.children(state, parents[:1], 400, 4.0, False, slopes)
    assert ((rows > parents[0]).sum(axis=1) == 2).all() and (rows.sum(axis=1) == n // 2).all()
    rows, _ = kernels.breeding.children(state, parents, 400, 3.0, True, slopes)
    assert (rows.sum(axis=1) == n // 2).all()


def test_annealing_at_one_temperature_samples_the_boltzmann_distribution():
    function, random = random_function(3, 0), eda.Random(0)
    annealer, x = Annealer(function, np.zeros(3, np.int64), random), np.zeros(3, np.int64)
    arguments = annealer.terms, annealer.incidence, x, x.copy(), np.full(9, 0.7), LOG_UNIFORM
    counts = np.zeros(8)
    for _ in range(4000):
        kernels.walks.anneal(random.state, *arguments)
        counts[x @ [4, 2, 1]] += 1
    weights = np.exp(function(list(itertools.product((0, 1), repeat=3))) / 0.7)
    assert stats.chisquare(counts, 4000 * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("n", SIZES)
def test_weighting_satisfies_a_planted_formula(n):
    rng = np.random.default_rng(n)
    planted, clauses = rng.integers(2, size=n), []
    for _ in range(6 * n):
        scope = rng.permutation(n)[:3]
        table = np.ones((2,) * len(scope))
        table[tuple(rng.integers(2, size=len(scope)))] = 0
        table[tuple(planted[scope])] = 1
        clauses.append((scope.tolist(), table))
    function = eda.ADF(n, clauses)
    best, _ = next(Weigher(function, eda.Random(0)).walk(1 - planted, 10**6))
    assert function(best) == 6 * n


def test_weighting_crosses_what_is_infeasible():
    # Equal neighbours are a must, so each single flip of all zeros is infeasible.
    equal = [((v, v + 1), [0, -math.inf, -math.inf, 0]) for v in range(5)]
    function = eda.ADF(6, equal + [((v,), [0, 1]) for v in range(6)])
    best, _ = next(Weigher(function, eda.Random(0)).walk(np.zeros(6, np.int64), 10**5))
    assert best.all()
