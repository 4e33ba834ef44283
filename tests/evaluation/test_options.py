"""Start, top, constraints and subsets, and the forms that a value may take."""

import itertools
import math
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import eda_core as eda
from eda_core.archive import leaders
from tests import shipped
from tests.evaluation.conftest import ALGORITHMS, VALUES, WEIGHTS, Counted, knapsack, outcome


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_start_is_evaluated_first(name):
    start = np.eye(50, dtype=int)[:3]
    problem = eda.Function(function := Counted(), 50)
    eda.optimize(problem, start=start, max_evaluations=100, **ALGORITHMS[name])
    assert function.calls[:3] == list(map(tuple, start.tolist()))
    assert name == "ldfa" or function.calls[3:6] != function.calls[:3]


def test_the_solver_improves_on_its_start():
    start = np.ones(400, int)
    start[:2] = 0
    problem = eda.Function(
        lambda x: x @ np.arange(1, 401) - 10**6 * (x.sum() < 390), 400, shuffle=None
    )
    assert eda.optimize(problem, start=start, max_evaluations=600).best_x.all()


@pytest.mark.parametrize(
    "start",
    [
        "0110",
        ["0110"],
        [0, 1, 1, 0],
        [np.array([False, True, True, False])],
        iter([(0, 1.0, 1, 0)]),
    ],
)
def test_a_start_may_be_one_solution_or_several_in_any_form(start):
    result = eda.optimize(eda.Function(np.sum, 4), start=start, max_evaluations=1)
    assert result.best_x.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ([[0, 2, 3, 1]], "only 0 and 1"),
        ([[0, 1]], "4 bits"),
        ([[0, 1, 1, 0], [1]], "4 bits each"),
        (["01x0"], "not a string of 4"),
        ([[1, 1, 1, 0]], r"has 3 ones, so it is not in Subsets\(n=4, k=2\)"),
    ],
)
def test_a_bad_start_is_refused(start, cause):
    with pytest.raises(eda.InputError, match=f"start.*{cause}"):
        eda.optimize(eda.Function(np.sum, space=eda.spaces.Subsets(4, 2)), start=start)


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("minimize", [False, True])
def test_top_gives_the_best_distinct_solutions(name, minimize, monkeypatch):
    monkeypatch.setattr(leaders, "MOST_BATCHES", 3)
    problem = eda.Function(function := Counted(), 50, minimize=minimize)
    result = eda.optimize(problem, max_evaluations=900, top=20, **ALGORITHMS[name])
    expected = sorted((knapsack(np.array(x)) for x in set(function.calls)), reverse=not minimize)
    top = result.top(20)
    assert [value for _, value in top] == [knapsack(x) for x, _ in top] == expected[:20]
    assert len({tuple(x) for x, _ in top}) == 20
    assert np.array_equal(top[0][0], result.best_x)
    with pytest.raises(eda.InputError, match="top=21"):
        result.top(21)


def black_box_algorithms():
    found = []
    for name in shipped.ALGORITHMS:
        algorithm = shipped.build("algorithm", name)
        try:
            algorithm.check(eda.Function(np.sum, 12))
        except eda.Unsuitable:
            continue
        found.append(pytest.param(algorithm, id=name))
    for selection in "proportional", "boltzmann":
        found.append(pytest.param(eda.UMDA(selection=selection), id=selection))
    return found


def sizes(algorithm):
    return {"population": 100} if algorithm.needs_population else {}


@pytest.mark.parametrize("algorithm", black_box_algorithms())
def test_a_function_on_subsets_gets_nothing_else(algorithm):
    function = Counted(lambda x: x @ np.arange(12))
    problem = eda.Function(function, space=eda.spaces.Subsets(12, 3), shuffle=1)
    result = eda.optimize(problem, algorithm, max_evaluations=1500, **sizes(algorithm))
    assert {sum(x) for x in function.calls} == {3}
    assert result.best_f >= 27


@pytest.mark.parametrize("k", [0, 1, 6, 7])
def test_a_small_space_of_subsets_is_gone_through(k):
    result = eda.optimize(
        eda.Function(lambda x: x @ 2 ** np.arange(7), space=eda.spaces.Subsets(7, k))
    )
    assert (result.exhausted, len(result.top(99))) == (True, math.comb(7, k))


def test_repair_flips_as_few_bits_as_it_can_and_favours_none():
    rows = np.tile([1, 1, 1, 1, 0, 0, 0], (2000, 1))
    for k, shares in (1, [1 / 4] * 4 + [0] * 3), (6, [1] * 4 + [2 / 3] * 3):
        repaired = eda.spaces.Subsets(7, k).repair(eda.Strings.pack(rows), eda.Random(0)).rows()
        assert set(repaired.sum(axis=1)) == {k}
        assert repaired.mean(axis=0) == pytest.approx(shares, abs=0.04)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("algorithm", black_box_algorithms())
def test_the_degree_of_violation_leads_to_a_small_feasible_region(algorithm):
    wanted = np.arange(12) % 2
    problem = eda.Function(np.sum, 12, constraints=lambda x: (x != wanted).sum() - 1)
    result = eda.optimize(problem, algorithm, max_evaluations=5000, **sizes(algorithm))
    assert (result.feasible, result.violation) == (True, 0)
    assert result.best_f == result.best_x.sum() >= 5


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_constrained_knapsack(vectorized):
    def over(x):
        return np.stack([x @ WEIGHTS - WEIGHTS.sum() // 10, -x.sum(axis=-1)], axis=-1)

    problem = eda.Function(lambda x: x @ VALUES, 50, vectorized, constraints=over)
    result = eda.optimize(problem, target=496, max_evaluations=30_000)
    assert result.best_f == 496
    assert all(over(x).max() <= 0 for x, _ in result.top(1000))

    told = eda.Optimizer(n=50, constrained=True, target=496, max_evaluations=30_000)
    while not told.done:
        told.tell(x := told.ask(), x @ VALUES, over(x))
    assert outcome(told.result) == outcome(result)


def test_with_nothing_feasible_the_answer_is_the_least_violation():
    problem = eda.Function(np.sum, 20, minimize=True, constraints=lambda x: [23.5 - x.sum(), -4])
    result = eda.optimize(problem, max_evaluations=300, target=100)
    assert (result.feasible, result.success, result.best_f) == (False, False, math.inf)
    assert (result.violation, result.top(3)) == (3.5, [])


@pytest.mark.parametrize(
    ("g", "cause"),
    [
        (lambda x: x.sum() <= 2, "true or false"),
        (lambda x: math.nan, "is nan"),
        (lambda x: None, "a number"),
    ],
)
def test_bad_constraints_are_refused(g, cause):
    with pytest.raises(eda.InputError, match=cause):
        eda.optimize(eda.Function(np.sum, 5, constraints=g))


FORMS = [
    lambda v: (v,),
    lambda v: [v],
    lambda v: np.array([v]),
    lambda v: np.array([[v]]),
    np.array,
    Fraction,
    Decimal,
]


@pytest.mark.parametrize(("form", "failures"), list(itertools.product(FORMS, [0, 1])))
def test_one_value_may_stand_in_a_container(form, failures):
    problem = eda.Function(lambda x: form(int(x.sum())), 9)
    assert eda.optimize(problem, max_evaluations=99, max_failures=failures).best_f == 9
    assert problem(np.ones((2, 9))).tolist() == [9, 9]


def test_a_batch_may_give_a_column_or_be_squeezed():
    for batch in lambda x: x.sum(axis=1, keepdims=True), lambda x: x.sum(axis=1).squeeze():
        assert eda.optimize(eda.Function(batch, 9, vectorized=True), target=9).success


def as_integer(x):
    return int("".join(map(str, x)), 2)


@pytest.mark.parametrize("name", ["auto", "umda"])
@pytest.mark.parametrize("kind", [int, np.uint64, Fraction])
@pytest.mark.parametrize("vectorized", [False, True])
def test_rounding_never_reaches_a_target(name, kind, vectorized):
    def f(x):
        return [kind(as_integer(row)) for row in x] if vectorized else kind(as_integer(x))

    options = ALGORITHMS[name] | {"start": np.ones(64), "max_evaluations": 50}
    problem = eda.Function(f, 64, vectorized)
    with pytest.raises(eda.InputError, match="more digits than a double"):
        eda.optimize(problem, target=2**64 - 1, **options)
    assert not eda.optimize(problem, target=2.0**64, **options).success
    assert eda.optimize(problem, target=2**64 - 2**11, **options).success


def test_rounding_never_reaches_a_target_from_above():
    problem = eda.Function(lambda x: 2**60 + 1, 3, minimize=True)
    assert not eda.optimize(problem, target=2**60).success


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("algorithm", black_box_algorithms())
def test_the_largest_double_works_as_a_penalty(algorithm):
    problem = eda.Function(lambda x: sys.float_info.max if x[0] else x.sum(), 12, minimize=True)
    result = eda.optimize(problem, algorithm, max_evaluations=5000, **sizes(algorithm))
    assert result.best_f <= 2
    assert all(math.isfinite(row[key]) for row in result.history for key in ("mean_f", "std_f"))
