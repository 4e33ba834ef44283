import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eda_core as eda
from eda_core.solver.probes import Probes
from eda_core.steps import side_by_side
from eda_core.structure.probing import BUDGET_SHARE, probe


class Probe(eda.Algorithm):
    needs_population = False

    def search(self, run):
        run.structure = yield from probe(run)
        return "probed"


def black_box(function, n=None, minimize=False):
    return eda.Function(function, n or function.n, vectorized=True, minimize=minimize)


def rows(n):
    return np.random.default_rng(0).integers(2, size=(500, n))


def random_function(n, seed, scale=1.0, minimize=False):
    rng = np.random.default_rng(seed)
    scopes = [rng.permutation(n)[: rng.integers(1, 5)].tolist() for _ in range(n)]
    tables = [(scope, scale * rng.normal(size=2 ** len(scope))) for scope in scopes]
    return eda.ADF(n, tables, minimize=minimize)


@settings(max_examples=40)
@given(
    n=st.sampled_from([1, 2, 7, 30, 63, 64, 65]),
    seed=st.integers(0, 1000),
    scale=st.sampled_from([1e-15, 1.0, 1e15]),
    minimize=st.booleans(),
)
def test_a_real_function_is_recovered_at_any_scale(n, seed, scale, minimize):
    function = random_function(n, seed, scale, minimize)
    found = eda.optimize(black_box(function, minimize=minimize), Probe(), seed=seed).structure
    assert found.minimize == minimize
    assert np.array_equal(found.edges, function.edges)
    assert np.allclose(found(rows(n)), function(rows(n)), rtol=0, atol=1e-9 * scale)


@pytest.mark.parametrize("seed", range(5))
def test_terms_that_cancel_are_found(seed):
    for function in eda.problems.Trap(50, shuffle=seed), eda.problems.Ising(49, instance=seed):
        found = eda.optimize(black_box(function), Probe(), seed=seed).structure
        assert np.array_equal(found(rows(function.n)), function(rows(function.n)))
        assert np.array_equal(found.edges, function.edges)


def test_whole_numbers_are_exact_beside_a_huge_offset():
    trap = eda.problems.Trap(20, shuffle=0)
    found = eda.optimize(black_box(lambda x: 1e15 + trap(x), 20), Probe()).structure
    assert np.array_equal(found(rows(20)) - 1e15, trap(rows(20)))


def test_a_constant_has_no_edges():
    found = eda.optimize(eda.Function(lambda x: -2.5, 10), Probe()).structure
    assert not len(found.edges)
    assert set(found(rows(10))) == {-2.5}


def test_noise_infeasibility_and_high_order_end_it_early():
    noise = np.random.default_rng(0)
    for function, most in [
        (lambda x: x.sum() + noise.normal(), 2),
        (lambda x: -math.inf if x[0] and x[1] else x.sum(), 200),
        (lambda x: x.sum() % 2, 4000),
    ]:
        result = eda.optimize(eda.Function(function, 100), Probe())
        assert result.structure is None
        assert result.evaluations <= most


def test_it_keeps_to_its_share_of_the_budget():
    result = eda.optimize(black_box(eda.problems.Trap(100)), Probe(), max_evaluations=1000)
    assert (result.stop, result.structure) == ("probed", None)
    assert result.evaluations <= BUDGET_SHARE * 1000


def test_ldfa_counts_its_probes_and_samples_the_true_graph():
    problem, calls = eda.problems.Dec3(30, shuffle=1), []
    counting = black_box(lambda x: calls.append(len(x)) or problem(x), 30)
    result = eda.optimize(counting, eda.LDFA(), population=300, max_generations=1)
    assert result.evaluations == sum(calls)
    assert result.history[0]["evaluations"] > 300 + 30
    comparison = eda.compare_graphs(result.networks[1], problem)
    assert (len(comparison.spurious), len(comparison.missed)) == (0, 0)


def test_ldfa_learns_a_network_where_probing_does_not_settle():
    problem = eda.Function(lambda x: -math.inf if x[0] and x[1] else x.sum(), 20)
    result = eda.optimize(problem, eda.LDFA(), population=500, target=19)
    assert result.success
    assert result.structure is None


def test_ldfa_refuses_a_grid_before_it_probes():
    with pytest.raises(eda.Unsuitable, match="grid"):
        eda.LDFA(factorization="grid_tree").check(eda.problems.Ising(16))


@pytest.mark.parametrize("seed", range(6))
def test_probes_side_by_side_are_not_misled_by_each_others_finds(seed):
    trap = eda.problems.Trap(100, shuffle=seed)
    run = eda.Run(black_box(trap), 0, seed)
    base = eda.climb(trap, run.random.integers(2, 100))
    probes = Probes(run, base, float(trap(base)))
    steps, told = side_by_side(probes.lane() for _ in range(12)), None
    with pytest.raises(StopIteration):
        while True:
            step = steps.send(told)
            told = trap.scores(step) if isinstance(step, eda.Strings) else None
    assert np.array_equal(probes.structure().edges, trap.edges)
    assert sum(len(flips) > 6 for flips in probes.tabulated) == 0


def test_one_cubic_term_does_not_make_probing_try_every_triangle():
    rng = np.random.default_rng(0)
    pairs = np.triu(rng.integers(1, 9, (30, 30)) * rng.choice([-1, 1], (30, 30)))
    problem = eda.Function(lambda x: x @ pairs @ x + 7 * x[:3].prod(), 30)
    result = eda.optimize(problem, max_evaluations=3000)
    assert len(result.structure.edges) == 435
