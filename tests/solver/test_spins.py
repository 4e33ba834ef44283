"""The search of functions whose terms have at most two variables, against obvious versions."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats
from scipy.sparse.csgraph import connected_components

import eda_core as eda
from eda_core import kernels, problems
from eda_core.solver.broods import ModelBroods, SpinBroods
from eda_core.solver.spin_glass import SpinGlass
from eda_core.solver.structured import StructuredSearch
from eda_core.solver.walks import ReplicaAnnealer
from tests.solver.test_probing import black_box, random_function


def all_strings(n):
    return np.array(list(itertools.product((0, 1), repeat=n)))


def pairwise(n, count, seed, real=False):
    """With linear and constant terms, and pairs that stand twice."""
    rng = np.random.default_rng(seed)
    scopes = [rng.permutation(n)[:k].tolist() for k in [0, 1, 1] + [2] * count]
    draw = rng.normal if real else lambda size: rng.integers(-3, 4, size)
    terms = [(scope, draw(size=2 ** len(scope))) for scope in scopes]
    return eda.ADF(n, terms, minimize=bool(seed % 2), shuffle=seed)


def eliminated(function):
    glass, random = SpinGlass(function), eda.Random(0)
    while glass.eliminate(random):
        pass
    return glass


def annealer_of(function):
    core = SpinGlass(function).core()
    return core, ReplicaAnnealer(core, eda.climb(core, np.zeros(core.n, int)), eda.Random(0))


def searched(function, rounds):
    search = StructuredSearch(eda.Run(function, 0, 0), function, "bitflip")
    for _ in range(rounds):
        steps, told = search.grow(), None
        with pytest.raises(StopIteration):
            while True:
                step = steps.send(told)
                told = function.sign * function(step) if isinstance(step, np.ndarray) else None
    return search


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("count", [0, 5, 12, 20, 40])
def test_elimination_keeps_the_optimum_and_each_score(count, real):
    for seed in range(6):
        function = pairwise(10, count, seed, real)
        glass = eliminated(function)
        core = glass.core()
        strings = all_strings(core.n)[:: 1 + 2 * (core.n > 9)]
        restored = np.array([glass.restored(x) for x in strings])
        assert np.allclose(function.sign * function(restored), core(strings) + glass.constant)
        best = (function.sign * function(all_strings(10))).max()
        assert core(all_strings(core.n)).max() + glass.constant == pytest.approx(best)
        assert not np.isin(glass.degrees[1:], [1, 2, 3]).any()


@pytest.mark.parametrize("n", [2, 63, 64, 65])
def test_each_replica_makes_metropolis_sweeps(n):
    core, annealer = annealer_of(pairwise(n, 4 * n, n))
    rows = np.random.default_rng(n).integers(2, size=(annealer.replicas, core.n))
    spins, temperatures = -rows.T.astype(np.int16).ravel(), np.array([2.0, 0.7, 0.0])
    scaled = annealer.scale * temperatures
    kernels.spins.anneal(eda.Random(1).state, annealer.graph, spins, scaled, annealer.log_uniform)
    random = eda.Random(1)
    for temperature in temperatures:
        offsets = random.words(core.n // 4 + 1).view(np.uint16) % kernels.spins.OFFSETS
        for v in range(1, core.n):
            gains = core(rows ^ (np.arange(core.n) == v)) - core(rows)
            rows[:, v] ^= gains >= temperature * annealer.log_uniform[offsets[v] :][: len(rows)]
    assert np.array_equal(-spins.reshape(core.n, -1).T, rows)


def test_replicas_at_one_temperature_sample_the_boltzmann_distribution():
    core, annealer = annealer_of(pairwise(3, 5, 0, real=True))
    annealer.cooling.hot = annealer.cooling.cold = 1.5
    strings = eda.Strings.pack(np.zeros((125 * annealer.replicas, 4), int))
    list(annealer.walk(strings, 1.0, 50))
    counts = np.bincount(strings.rows() @ [8, 4, 2, 1], minlength=8)
    weights = np.exp(core(all_strings(4)[:8]) / 1.5)
    assert stats.chisquare(counts, len(strings) * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("weight", [1.0, 1e-30, 1e30, 32767 / 13 / 4, 32767 / 13 / 4 * 1.0001])
def test_the_largest_field_does_not_overflow(weight):
    pairs = itertools.combinations(range(14), 2)
    core, annealer = annealer_of(eda.ADF(14, [(p, [weight, 0, 0, weight]) for p in pairs]))
    strings = eda.Strings.uniform(core.n, annealer.replicas, eda.Random(0))
    list(annealer.walk(strings, 0.01, 20))
    assert annealer.error < weight / 100
    assert not np.ptp(strings.rows()[:, 1:], axis=1).any()


@pytest.mark.parametrize("seed", range(20))
def test_partition_crossover_gives_the_best_mixture_of_parts(seed):
    function = random_function(14, seed) if seed % 2 else pairwise(14, 12, seed)
    x, donor = np.random.default_rng(seed).integers(2, size=(2, 14))
    linked = np.zeros((14, 14), bool)
    linked[tuple(function.edges.T)] = True
    _, part = connected_components(linked & np.outer(x != donor, x != donor), directed=False)
    mixtures = np.where(all_strings(part.max() + 1)[:, part], donor, x)
    before = function(x)
    gain = kernels.partition.take_better_parts(tuple(function.score_terms), x, donor)
    assert function(x) == pytest.approx(function(mixtures).max())
    assert gain == pytest.approx(function(x) - before)
    assert (mixtures == x).all(axis=1).any()


@pytest.mark.parametrize("real", [False, True])
def test_the_search_reaches_the_exact_optimum_of_a_long_strip(real):
    rng = np.random.default_rng(0)
    draw = rng.normal if real else lambda size: rng.integers(-3, 4, size)
    pairs = [(v, v + step) for v in range(1500) for step in (1, 3, 8)]
    function = eda.ADF(1508, [(pair, draw(size=4)) for pair in pairs])
    search = searched(function, 4)
    assert isinstance(search.broods, SpinBroods)
    assert not search.solved
    assert search.best.score == pytest.approx(eda.maximize_exactly(function).best_f)


def test_a_function_that_elimination_uses_up_is_proven():
    n, rng = 150_001, np.random.default_rng(0)  # Too large for a first look at its junction tree.
    ring = np.column_stack([np.arange(n), np.roll(np.arange(n), 1)])
    weights = rng.integers(1, 9, n)
    result = eda.optimize(problems.graphs.MaxCutInstance(n, ring, weights))
    assert (result.stop, result.best_f) == ("proven", weights.sum() - weights.min())


@pytest.mark.parametrize("penalty", [math.inf, 1e9])
def test_what_16_bits_cannot_hold_is_annealed_as_it_is(penalty):
    edges = problems.MaxCut(1000, degree=12).edges.tolist()
    apart = [(edge, [0, 0, 0, -penalty]) for edge in edges]
    search = searched(eda.ADF(1000, apart + [((v,), [0, 1]) for v in range(1000)]), 2)
    assert isinstance(search.broods, ModelBroods)
    assert search.best.score > 220


def test_a_longer_run_takes_the_same_run_further():
    problem = problems.MaxCut(3000, degree=6)
    short, long = (eda.optimize(problem, max_generations=limit) for limit in (4, 12))
    assert long.history[: len(short.history)] == short.history
    assert long.best_f == problem(long.best_x) > short.best_f


def test_a_found_structure_is_searched_as_a_spin_glass():
    problem = problems.MaxCut(150, degree=12, weights="signed")
    best = eda.optimize(problem).best_f
    assert eda.optimize(black_box(problem), target=best, max_evaluations=60_000).success
