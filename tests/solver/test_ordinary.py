"""The solver on functions with plateaus, penalties and noise."""

import math

import numpy as np
import pytest

import eda_core as eda
from tests.evaluation.conftest import VALUES, WEIGHTS, Counted, knapsack

SEEDS = range(20)


@pytest.mark.parametrize("function", [knapsack, eda.problems.Trap(50), lambda x: x[:3].sum()])
def test_only_the_best_string_so_far_is_ever_evaluated_again(function):
    counted, seen, best = Counted(function), set(), -math.inf
    result = eda.optimize(eda.Function(counted, 50), max_evaluations=6000)
    for x in counted.calls:
        best = max(best, value := function(np.array(x)))
        assert x not in seen or value == best
        seen.add(x)
    assert result.evaluations == len(counted.calls) < len(seen) + 40


def test_a_function_said_to_be_free_of_noise_gets_no_string_twice():
    counted = Counted()
    eda.optimize(eda.Function(counted, 50, noisy=False), max_evaluations=3000)
    assert len(set(counted.calls)) == len(counted.calls) == 3000


def test_a_knapsack_that_is_zero_nearly_everywhere():
    problem = eda.Function(lambda x: VALUES @ x * (WEIGHTS @ x <= WEIGHTS.sum() / 10), 50)
    assert eda.optimize(problem, max_evaluations=1000).best_f >= 400
    assert eda.optimize(problem, target=496, max_evaluations=30_000).best_f == 496


def test_half_the_budget_beats_a_one_plus_one_ea_on_a_knapsack():
    def ea(seed):
        rng = np.random.default_rng(seed)
        x = rng.integers(2, size=50)
        for flips in rng.random((400, 50)) < 1 / 50:
            x = max(x ^ flips, x, key=knapsack)
        return knapsack(x)

    problem = eda.Function(knapsack, 50)
    ours = [eda.optimize(problem, seed=seed, max_evaluations=200).best_f for seed in range(9)]
    assert np.median(ours) > np.median([ea(seed) for seed in range(9)])


def test_one_infeasible_call_changes_little():
    def evaluations(seed, bad_call):
        counted = Counted(lambda x: -math.inf if len(counted.calls) == bad_call else x.sum())
        return eda.optimize(eda.Function(counted, 100), seed=seed, target=100).evaluations

    clean, spoilt = (np.median([evaluations(s, bad) for s in range(5)]) for bad in (None, 2))
    assert spoilt < 1.5 * clean < 300


def test_the_result_says_what_was_found():
    rng = np.random.default_rng(0)
    functions = {
        "Structure found": eda.problems.Trap(30),
        "noisy": lambda x: x.sum() + rng.normal(),
        "Every value was the same": lambda x: 3,
    }
    for words, function in functions.items():
        result = eda.optimize(eda.Function(function, 30), max_evaluations=2000)
        assert [words in finding for finding in result.findings] == [True]


def test_noise_in_one_region_gives_no_false_success():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)

        def f(x, rng=rng):
            return 0 if x.sum() > 6 else 0.92 * x[:6].mean() + 0.05 * rng.normal()

        result = eda.optimize(eda.Function(f, 20), seed=seed, target=0.95, max_evaluations=600)
        assert (result.success, result.noisy) == (False, True)
        assert result.best_f == pytest.approx(0.92 * result.best_x[:6].mean(), abs=0.03)


def test_a_game_reports_its_chance_and_no_lucky_win():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        game = eda.Function(lambda x, rng=rng: rng.random() < 0.8 * x.mean(), 20)
        result = eda.optimize(game, seed=seed, max_evaluations=1000)
        assert result.noisy
        assert result.best_f == pytest.approx(0.8 * result.best_x.mean(), abs=0.25)


def test_a_rare_spike_is_not_the_answer():
    optimal = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        spiky = eda.Function(lambda x, rng=rng: x.sum() + 30 * (rng.random() < 0.02), 20)
        result = eda.optimize(spiky, seed=seed, max_evaluations=600)
        optimal += result.best_x.all()
        assert result.best_f == pytest.approx(result.best_x.sum(), abs=4)
    assert optimal >= 16


def test_strong_noise_is_averaged_away():
    rng = np.random.default_rng(0)
    problem = eda.Function(lambda x: x.sum() + 5 * rng.normal(), 100, shuffle=1)
    result = eda.optimize(problem, max_evaluations=4000)
    assert eda.problems.OneMax(100, shuffle=1)(result.best_x) >= 95


@pytest.mark.parametrize("calls", [20, 90])
def test_a_noisy_run_that_is_cut_short_has_a_recent_answer(calls):
    reached = []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        counted = Counted(lambda x, rng=rng: x.sum() + rng.normal(), fail_at=calls)
        with pytest.raises(OSError, match="licence") as raised:
            eda.optimize(eda.Function(counted, 40, noisy=True, shuffle=seed), seed=seed)
        reached.append(eda.problems.OneMax(40, shuffle=seed)(raised.value.result.best_x))
    assert np.median(reached) >= {20: 24, 90: 33}[calls]
