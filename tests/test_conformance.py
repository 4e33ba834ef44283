import dataclasses
import functools

import numpy as np
import pytest

import eda_core as eda
from eda_core.conformance import check_algorithm, check_problem, check_run
from tests.shipped import ALGORITHMS, PROBLEMS, build

NEED_LINKAGE = ["fda", "bkda", "lfda", "boa", "hboa", "ebna", "mnfda", "mneda", "ldfa"]


@functools.cache
def shuffled(name):
    return build("problem", name, shuffle=1)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_algorithm(name):
    check_algorithm(build("algorithm", name))


@pytest.mark.parametrize("name", PROBLEMS)
def test_problem(name):
    check_problem(shuffled(name))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_algorithm_takes_or_refuses_every_problem(name):
    algorithm, taken = build("algorithm", name), 0
    for problem in [eda.problems.OneMax(1), eda.problems.Dec3(9), *map(shuffled, PROBLEMS)]:
        try:
            algorithm.check(problem)
        except eda.Unsuitable:
            continue
        check_run(algorithm, problem, population=40)
        taken += 1
    assert taken


@pytest.mark.parametrize("name", ALGORITHMS)
def test_local_search_works_with_every_algorithm(name):
    algorithm = build("algorithm", name, local_search="kernighan_lin")
    population = 10 if algorithm.needs_population else None
    result = eda.optimize(eda.problems.Trap(15, shuffle=0), algorithm, population=population)
    assert result.success
    assert result.partial_evaluations or name == "auto"  # The solver needs no search here.


@pytest.mark.parametrize("name", sorted(set(ALGORITHMS) - {"beda"}))
def test_defaults_solve_an_easy_case(name):
    algorithm = build("algorithm", name)
    kind, size = (eda.problems.Dec3, 3000) if name in NEED_LINKAGE else (eda.problems.Plateau, 300)
    population = size if algorithm.needs_population else None
    for seed in range(5):
        assert eda.optimize(
            kind(30, shuffle=seed), algorithm, population=population, seed=seed
        ).success


def test_the_checks_catch_a_global_generator_and_a_liking_for_ones():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Guess(eda.Algorithm):
        seeded: bool
        ones: float

        def search(self, run):
            rng = np.random.default_rng(run.seed) if self.seeded else shared_generator
            while True:
                yield rng.random((run.population, run.problem.n)) < self.ones

    shared_generator = np.random.default_rng(0)
    check_algorithm(Guess(seeded=True, ones=0.5))
    with pytest.raises(AssertionError, match="same seed"):
        check_algorithm(Guess(seeded=False, ones=0.5))
    with pytest.raises(AssertionError, match="Shuffling"):
        check_algorithm(Guess(seeded=True, ones=0.8))


def test_the_checks_catch_a_wrong_optimum():
    with pytest.raises(AssertionError, match="stated optimum"):
        check_problem(eda.Function(sum, 10, optimum=9))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Restarts(eda.Algorithm):
    def check(self, problem):
        """As the docs show it, with no call of the base's."""

    def search(self, run):
        while True:
            rows = run.random.integers(2, run.population * run.problem.n).reshape(-1, run.problem.n)
            if self.applies_local_search:
                yield from self.evaluated(run, rows)
            else:
                yield rows


class Climbing(Restarts):
    applies_local_search = True


def test_local_search_is_applied_or_refused():
    def run(kind, problem):
        return eda.optimize(problem, kind(local_search="bitflip"), population=2, max_evaluations=2)

    assert run(Climbing, eda.problems.OneMax(60)).best_f == 60
    with pytest.raises(eda.Unsuitable, match="applies no local search"):
        run(Restarts, eda.problems.OneMax(60))
    with pytest.raises(eda.Unsuitable, match="black box"):
        run(Climbing, eda.Function(sum, 60))


def test_the_checks_catch_an_ignored_base_setting():
    class Boasts(Restarts):
        applies_local_search = True

        def evaluated(self, run, strings):
            return strings, (yield strings)

    class Truncates(eda.UMDA):
        def select(self, run, scores):
            return scores.argsort(kind="stable")[-self.selected_count(len(scores)) :]

    class NoPrior(eda.UMDA):
        def model(self, run, selected, scores):
            return eda.UMDA(margin=self.margin).model(run, selected, scores)

    for kind, name in (Boasts, "local_search"), (Truncates, "selection"), (NoPrior, "prior"):
        with pytest.raises(AssertionError, match=f"setting {name} is applied"):
            check_algorithm(kind())
