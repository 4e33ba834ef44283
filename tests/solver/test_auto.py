import math

import numpy as np
import pytest

import eda_core as eda
from eda_core import problems
from tests.solver.test_probing import black_box, random_function


def dense(n):
    """Every pair is linked, so no junction tree is small."""
    rng = np.random.default_rng(0)
    pairs = [(i, j) for i in range(n) for j in range(i)]
    return eda.ADF(n, [(pair, [0, 0, 0, rng.integers(-9, 10)]) for pair in pairs])


@pytest.mark.parametrize("minimize", [False, True])
def test_a_given_structure_is_proven_and_a_found_one_never(minimize):
    function = random_function(14, 0, minimize=minimize)
    values = function(np.arange(2**14)[:, None] >> np.arange(14) & 1)
    given, found = eda.optimize(function), eda.optimize(black_box(function, minimize=minimize))
    assert given.best_f == found.best_f == (values.min() if minimize else values.max())
    assert (given.stop, found.stop) == ("proven", "stalled")
    assert np.array_equal(found.structure.edges, function.edges)


def test_infeasibility_is_proven():
    result = eda.optimize(eda.ADF(2, [((0,), [0, -math.inf]), ((0,), [-math.inf, 0])]))
    assert (result.stop, result.feasible) == ("proven", False)


def test_a_wide_function_is_searched_until_it_stalls():
    first, second = (eda.optimize(dense(32), seed=seed) for seed in range(2))
    assert first.stop == second.stop == "stalled"
    assert first.best_f == second.best_f == dense(32)(first.best_x)
    assert first.evaluations < 50 < first.partial_evaluations


def test_a_limit_of_time_replaces_stalling():
    for problem in dense(32), black_box(problems.Trap(40)):
        assert eda.optimize(problem, max_seconds=0.3).stop == "max_seconds"


@pytest.mark.parametrize(
    ("problem", "budget"),
    [
        (problems.Trap(100, shuffle=1), 2900),
        (problems.IsoPeak(101, shuffle=1), 2900),
        (problems.LeadingOnes(100, shuffle=1), 10_000),
        (problems.HIFF(64, shuffle=1), 15_000),
        (problems.SixPeaks(40, t=10, shuffle=1), 50_000),
    ],
    ids=repr,
)
def test_black_boxes_are_solved_in_few_evaluations(problem, budget):
    assert eda.optimize(black_box(problem), target=problem.optimum, max_evaluations=budget).success


def test_a_structure_that_the_real_function_refutes_is_dropped():
    trap = problems.Trap(40, shuffle=0)
    result = eda.optimize(black_box(lambda x: trap(x) % 40, 40), target=39, seed=1)
    assert result.success
    assert result.structure is None


@pytest.mark.parametrize(
    ("function", "best"),
    [
        (lambda x: x.sum() - 100, -88),
        (lambda x: 3, 3),
        (lambda x: bool((x == np.arange(12) % 2).all()), 1),
        (lambda x: 1e15 + x.sum(), 1e15 + 12),
        (lambda x: 1e15 * x.sum(), 12e15),
        (lambda x: 1e-15 * x.sum(), 1e-15 * 12),
        (lambda x: x @ np.arange(12) if x.sum() <= 2 else -math.inf, 21),
        (lambda x: -math.inf, -math.inf),
    ],
)
def test_awkward_fitness_is_solved_with_no_limit_set(function, best):
    result = eda.optimize(eda.Function(function, 12))
    assert (result.best_f, result.stop) == (best, "stalled")


@pytest.mark.parametrize("side", [0, 1])
def test_feasible_strings_are_found_where_uniform_ones_never_are(side):
    problem = eda.Function(
        lambda x: (x == side)[:5].sum() if (x == side).sum() <= 5 else -math.inf, 80
    )
    assert eda.optimize(problem, target=5, max_evaluations=20_000).success


@pytest.mark.parametrize("limit", [{"target": 100}, {"max_evaluations": 20_000}])
def test_under_noise_the_best_string_is_the_best_on_average(limit):
    for seed in range(5):
        noise = np.random.default_rng(seed)
        problem = black_box(lambda x, noise=noise: x.sum(axis=1) + noise.normal(size=len(x)), 100)
        result = eda.optimize(problem, seed=seed, **limit)
        assert result.best_x.all()
        assert abs(result.best_f - 100) < 1


def test_pure_noise_stalls():
    noise = np.random.default_rng(0)
    assert eda.optimize(black_box(lambda x: noise.normal(size=len(x)), 5)).stop == "stalled"


def test_a_problem_that_repairs_gets_only_repaired_strings():
    class FirstIsZero(eda.Problem):
        def repair(self, strings, random):
            return eda.Strings.pack(strings.rows() * (np.arange(self.n) > 0))

        def values(self, rows):
            assert not rows[:, 0].any()
            return rows.sum(axis=1)

    assert eda.optimize(FirstIsZero(20), target=19).success


def test_ask_and_tell_with_a_larger_budget_takes_the_same_run_further():
    problem = problems.Trap(30, shuffle=0)

    def asked(budget):
        run, rows = eda.Optimizer(n=30, minimize=True, max_evaluations=budget), []
        while not run.done:
            rows += (x := run.ask()).tolist()
            run.tell(x, -problem(x))
        assert run.result.best_f == -30
        return rows

    short, long = asked(2000), asked(3000)
    assert (len(short), len(long)) == (2000, 3000)
    assert long[:1998] == short[:1998]  # The last two check the answer.


def test_ctrl_c_gives_the_best_so_far():
    trap, values = problems.Trap(50), []

    def function(x):
        if len(values) == 300:
            raise KeyboardInterrupt
        values.append(trap(x))
        return values[-1]

    result = eda.optimize(eda.Function(function, 50))
    assert (result.stop, result.evaluations, result.best_f) == ("interrupted", 300, max(values))


def test_an_exact_answer_is_proven_unless_a_lesser_target_stops_the_run():
    glass = problems.Ising(64)
    assert eda.optimize(glass).stop == "proven"
    assert eda.optimize(glass, target=glass.optimum + 10).stop == "target"


def test_a_bisection_stays_balanced():
    problem = problems.Bisection(60)
    result = eda.optimize(problem, max_generations=5)
    assert (result.stop, result.best_x.sum()) == ("max_generations", 30)
    assert result.best_f < problem(np.arange(60) % 2)
