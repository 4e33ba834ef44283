import dataclasses
import time

import numpy as np
import pytest

import eda_core as eda
from eda_core.problems import Dec5, Flat, OneMax


class Counted:
    """OneMax that keeps what it is given, and then spoils it."""

    def __init__(self):
        self.seen = []

    def __call__(self, x):
        self.seen.append(x.copy())
        value = x.sum()
        x[:] = 0
        return value


def test_a_budget_is_kept_inside_a_generation():
    function = Counted()
    result = eda.optimize(
        eda.Function(function, 50), eda.UMDA(), population=100, max_evaluations=150
    )
    assert len(function.seen) == result.evaluations == 150
    assert (result.stop, result.success) == ("max_evaluations", None)
    assert [row["evaluations"] for row in result.history] == [100, 150]
    assert result.best_f == result.best_x.sum() == max(x.sum() for x in function.seen)


def test_evaluations_end_with_the_first_string_at_the_target():
    function = Counted()
    result = eda.optimize(eda.Function(function, 20), eda.UMDA(), population=100, target=20)
    assert [x.sum() for x in function.seen].index(20) + 1 == len(function.seen)
    assert result.evaluations == result.evaluations_to_best == len(function.seen)
    compiled = eda.optimize(OneMax(20), eda.UMDA(), population=100)
    assert (compiled.history, compiled.stop) == (result.history, "target")


@pytest.mark.parametrize("elite", [0, 1, 10])
def test_the_elite_is_not_evaluated_again(elite):
    result = eda.optimize(Flat(50), eda.UMDA(elite=elite), population=100, max_generations=3)
    assert (result.stop, result.generations) == ("max_generations", 3)
    assert result.evaluations == 100 + 3 * (100 - elite)


def test_a_converged_model_stops_the_run():
    result = eda.optimize(Dec5(50), eda.UMDA(), population=20)
    assert (result.stop, result.success) == ("converged", False)
    assert result.model.gives_one_string()


def test_a_margin_keeps_it_going_to_the_default_limit():
    result = eda.optimize(Flat(5), eda.UMDA(margin=0.2), population=4)
    assert (result.stop, result.generations) == ("max_generations", 1000)


def test_a_larger_budget_takes_the_same_run_further():
    short, long = (
        eda.optimize(Dec5(100), eda.LFDA(), population=100, max_evaluations=budget)
        for budget in (450, 900)
    )
    assert short.history[:-1] == long.history[: len(short.history) - 1]


def test_algorithms_share_generation_0_and_seeds_do_not():
    def first(algorithm, seed):
        return eda.Optimizer(algorithm, problem=Dec5(25), population=70, seed=seed).ask()

    assert np.array_equal(first(eda.FDA(), 0), first(eda.LFDA(), 0))
    assert not np.array_equal(first(eda.FDA(), 0), first(eda.FDA(), 1))


def test_a_minimised_problem_reports_in_its_own_terms():
    problem = eda.Function(lambda rows: 3 + rows.sum(axis=1), 20, vectorized=True, minimize=True)
    result = eda.optimize(problem, eda.UMDA(), population=100, target=3)
    assert (result.success, result.best_f, result.best_x.sum()) == (True, 3, 0)
    assert result.history[0]["mean_f"] == pytest.approx(13, abs=1)


def test_real_tables_allow_for_rounding_and_black_boxes_do_not():
    problem = eda.ADF(10, [((v,), [0, 0.1]) for v in range(10)])
    assert problem([1] * 10) < 1
    assert eda.optimize(problem, eda.UMDA(), population=200, target=1).success
    assert not eda.optimize(eda.Function(problem, 10), eda.UMDA(), population=200, target=1).success


def test_nothing_feasible_is_said_so():
    for problem in (eda.Function(lambda x: -np.inf, 4), eda.ADF(4, [((0,), [-np.inf] * 2)])):
        result = eda.optimize(problem, eda.UMDA(), population=10, target=-1e300)
        assert (result.feasible, result.success, result.best_f) == (False, False, -np.inf)


def test_a_time_limit_holds_inside_a_generation():
    problem = eda.Function(lambda x: time.sleep(0.01) or 0, 4)
    result = eda.optimize(problem, eda.UMDA(), population=10_000, max_seconds=0.05)
    assert result.stop == "max_seconds"
    assert result.evaluations <= 5


def test_a_callback_sees_each_generation_and_can_stop():
    seen = []

    def watch(result):
        seen.append(result.generations)
        return result.generations == 2

    result = eda.optimize(Flat(30), eda.UMDA(), population=50, callback=watch)
    assert (seen, result.stop) == ([0, 1, 2], "callback")


def test_an_interruptible_algorithm_keeps_the_best_of_a_broken_batch():
    class Patient(eda.UMDA):
        interruptible = True

    values = iter([1, 7, 2])

    def function(x):
        for value in values:
            return value
        raise KeyboardInterrupt

    result = eda.optimize(eda.Function(function, 9), Patient(), population=10)
    assert (result.stop, result.best_f, result.evaluations) == ("interrupted", 7, 3)
    with pytest.raises(KeyboardInterrupt):
        eda.optimize(eda.Function(function, 9), eda.UMDA(), population=10)


def test_ask_and_tell_out_of_order():
    run = eda.Optimizer(eda.UMDA(), n=5, population=4, max_generations=0)
    with pytest.raises(ValueError, match="before ask"):
        run.tell(np.zeros((4, 5)), np.zeros(4))
    x = run.ask()
    with pytest.raises(ValueError, match="twice"):
        run.ask()
    with pytest.raises(ValueError, match="unchanged"):
        run.tell(1 - x, np.zeros(4))
    with pytest.raises(ValueError, match="Expected 4 values"):
        run.tell(x, np.zeros(3))
    run.tell(x, [1, 2, 3, 4])
    assert run.result.best_x.tolist() == x[3].tolist()
    with pytest.raises(ValueError, match="has stopped"):
        run.ask()


@pytest.mark.parametrize("bad", [np.nan, None, np.inf, "3", [1, 2], np.ones(2), 1j])
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_bad_value_shows_its_string(bad, vectorized):
    def one(x):
        return bad if x.tolist() == [1, 0, 1] else 1.0

    function = (lambda rows: [one(x) for x in rows]) if vectorized else one
    with pytest.raises(ValueError, match="string 101 is"):
        eda.optimize(eda.Function(function, 3, vectorized), eda.UMDA(), population=100)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: eda.LFDA(alpha=-1), "alpha must be at least 0, not -1"),
        (lambda: eda.LFDA(alpha=np.nan), "alpha must be"),
        (lambda: eda.UMDA(tau=0), "tau must be above 0 and at most 1"),
        (lambda: eda.UMDA(elite=0.5), "whole number"),
        (lambda: eda.UMDA(selection="best"), "one of truncation"),
        (lambda: eda.optimize(OneMax(5), eda.UMDA(), population=1), "at least 2"),
        (lambda: eda.optimize(OneMax(5), eda.UMDA()), "needs a population"),
        (lambda: eda.optimize(OneMax(5), eda.UMDA, population=4), "instance"),
        (lambda: eda.optimize(sum, eda.UMDA(), population=4), "Function"),
        (lambda: eda.optimize(OneMax(5), eda.UMDA(elite=4), population=4), "at most 3"),
        (lambda: eda.optimize(OneMax(10**4), eda.UMDA(), population=10**8), "limit"),
        (lambda: eda.optimize(eda.Function(sum, 5), eda.FDA(), population=4), "black box"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_an_algorithm_may_yield_plain_rows_of_any_number():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Staircase(eda.Algorithm):
        needs_population = False

        def search(self, run):
            yield np.empty((0, 4))
            for ones in range(3):
                yield np.arange(4)[None] < ones
            return "top"

    result = eda.optimize(OneMax(4), Staircase())
    assert (result.stop, result.best_f, result.evaluations) == ("top", 2, 3)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("algorithm", [eda.UMDA(), eda.cGA(), None], ids=["umda", "cga", "auto"])
def test_improvements_are_the_records_among_all_calls(algorithm, minimize):
    sign, values = -1 if minimize else 1, []

    def f(x):
        values.append(float(x @ np.arange(30)) if values and x[0] else -sign * np.inf)
        return values[-1]

    size = {"population": 40} if algorithm else {}
    problem = eda.Function(f, 30, minimize=minimize)
    result = eda.optimize(problem, algorithm, **size, max_evaluations=300)
    records = [
        [at + 1, value]
        for at, value in enumerate(values)
        if all(sign * value > sign * earlier for earlier in values[:at])
    ]
    assert result.improvements.tolist() == records
    assert records[-1] == [result.evaluations_to_best, result.best_f]


def test_a_result_says_whether_sub_functions_were_read():
    ring = eda.problems.NK(20)

    def read(problem, algorithm=None):
        size = {"population": 20} if algorithm else {}
        return eda.optimize(problem, algorithm, **size, max_evaluations=2000).read_sub_functions

    assert read(ring) and read(ring, eda.UMDA(local_search="bitflip"))
    assert not read(ring, eda.FDA()) and not read(eda.Function(ring, 20))
