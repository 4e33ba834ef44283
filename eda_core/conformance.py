"""Checks that every algorithm and problem passes, yours too. Each raises AssertionError."""

import contextlib
import dataclasses
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from eda_core.algorithms.base import Algorithm
from eda_core.algorithms.factorized import UMDA, FactorizedEDA
from eda_core.algorithms.generational import EDA
from eda_core.errors import InputError
from eda_core.loop import Optimizer
from eda_core.one_call import optimize
from eda_core.problems.additive import ADF
from eda_core.problems.base import Problem
from eda_core.problems.blocks import Plateau
from eda_core.problems.function import Function
from eda_core.problems.nk import NK
from eda_core.result import Result

ENUMERATED_BITS = 16
SHUFFLE_RUNS = 40
SHUFFLE_LEVEL = 1e-4  # So often a fair algorithm fails the test of shuffling by chance.

# For each kind of fitness that users bring, a table for a block of two bits.
AWKWARD_TABLES = {
    "negative": [-9.0, -7.0, -7.0, -2.0],
    "constant": [3.0, 3.0, 3.0, 3.0],
    "zero": [0.0, 0.0, 0.0, 0.0],
    "huge": [1e14, 2e14, 2e14, 3e14],
    "tiny": [1e-16, 2e-16, 2e-16, 3e-16],
    "partly infeasible": [-math.inf, 1.0, 1.0, 2.0],
}
# For each setting of a base class: two values that must give different runs, and what they need.
BASE_SETTINGS: dict[type, list[tuple[str, Any, Any, dict[str, Any]]]] = {
    Algorithm: [("local_search", "none", "kernighan_lin", {})],
    EDA: [
        ("selection", "truncation", "tournament", {}),
        ("tau", 0.2, 0.9, {"selected": None}),
        ("selected", 3, 9, {}),
        ("tournament_size", 1, 9, {"selection": "tournament"}),
        ("delta_beta", 0.01, 100.0, {"selection": "boltzmann"}),
        ("delta_beta_scale", 0.01, 10.0, {"selection": "boltzmann", "delta_beta": None}),
        ("replacement", "elitist", "rtr", {}),
        ("elite", 0, 3, {"replacement": "elitist"}),
        ("window", 1, 9, {"replacement": "rtr"}),
    ],
    FactorizedEDA: [("prior", 0.0, 50.0, {}), ("margin", 0.0, 0.49, {})],
}


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def _outcome(result: Result) -> str:
    """As text, in which NaN equals NaN."""
    return repr((result.best_x.tolist(), result.best_f, result.evaluations, result.history))


def _sizes(algorithm: Algorithm, population: int) -> dict[str, Any]:
    return {"population": population} if algorithm.needs_population else {}


def check_run(algorithm: Algorithm, problem: Problem, population: int = 100) -> None:
    """Same seed, same result, also by ask and tell; the budget is kept; f(best_x) == best_f."""
    budget = 5 * population // 2
    options = {**_sizes(algorithm, population), "seed": 1, "max_evaluations": budget}
    result = optimize(problem, algorithm, **options)
    _require(result.evaluations <= budget, "The budget is kept.")
    _require(problem(result.best_x) == result.best_f, "f(best_x) == best_f.")
    again = optimize(problem, algorithm, **options)
    _require(_outcome(again) == _outcome(result), "The same seed gives the same result.")

    run, asked = Optimizer(algorithm, problem=problem, **options), 0
    while not run.done:
        x = run.ask()
        asked += len(x)
        run.tell(x, problem(x))
    _require(asked <= budget, "Ask and tell keeps the budget.")
    if problem.infeasible_score == -math.inf:  # Else told values lack how infeasible a string is.
        _require(_outcome(run.result) == _outcome(result), "Ask and tell gives the same result.")


def check_algorithm(algorithm: Algorithm, population: int = 100) -> None:
    """`check_run`, awkward fitness values, inherited settings, and no gain from shuffling."""
    check_run(algorithm, Plateau(12, shuffle=0), population)
    _check_awkward_fitness(algorithm, population)
    _check_base_settings(algorithm, population)
    _check_shuffling(algorithm, population)


def _check_base_settings(algorithm: Algorithm, population: int) -> None:
    problem = NK(16)

    def outcome(settings: dict[str, Any]) -> str:
        changed = dataclasses.replace(algorithm, **settings)
        sizes = _sizes(algorithm, population)
        limits: dict[str, Any] = {"max_generations": 4, "max_evaluations": 2000 + 5 * population}
        result = optimize(problem, changed, **sizes, **limits, target=1e300)
        # An exact answer leaves a setting nothing to change.
        return repr(settings) if result.stop == "proven" else _outcome(result)

    for base, settings in BASE_SETTINGS.items():
        for name, one, other, needs in settings if isinstance(algorithm, base) else ():
            with contextlib.suppress(InputError):
                differ = outcome(needs | {name: one}) != outcome(needs | {name: other})
                _require(differ, f"The setting {name} is applied or refused.")


def _check_awkward_fitness(algorithm: Algorithm, population: int) -> None:
    n = 12
    problems: list[Problem] = []
    for table in AWKWARD_TABLES.values():
        additive = ADF(n, [((v, v + 1), table) for v in range(0, n, 2)])
        problems += [additive, Function(additive, n, vectorized=True)]
    black_boxes: list[Callable[[Any], Any]] = [
        lambda x: bool(x.all()),
        lambda x: x[:3].all(),
        lambda x: np.float32(x.sum()),
        lambda x: -math.inf,
        lambda x: x.sum() if x[0] else -sys.float_info.max,
    ]
    for problem in problems + [Function(function, n) for function in black_boxes]:
        with contextlib.suppress(InputError):  # It may refuse, but not crash or mislead.
            check_run(algorithm, problem, population)


def _check_shuffling(algorithm: Algorithm, population: int) -> None:
    from scipy import stats

    def ranks(shuffled: bool) -> list[float]:
        """A better value first, then fewer evaluations."""
        budget = 5 * population
        results = [
            optimize(
                Plateau(15, shuffle=seed if shuffled else None),
                algorithm,
                **_sizes(algorithm, population),
                seed=seed,
                max_evaluations=budget,
            )
            for seed in range(SHUFFLE_RUNS)
        ]
        return [result.best_f - result.evaluations_to_best / (budget + 1) for result in results]

    plain, shuffled = ranks(False), ranks(True)
    fair = plain == shuffled or stats.mannwhitneyu(plain, shuffled).pvalue > SHUFFLE_LEVEL
    _require(fair, "Shuffling the variables brings no gain or loss.")


def check_problem(problem: Problem) -> None:
    """A value depends on its string alone, a stated optimum is the optimum, and `check_run`."""
    rows = np.random.default_rng(0).integers(2, size=(65, problem.n))
    if problem.solution is not None:
        rows[0] = problem.solution
    values = problem(rows)
    _require(values.tolist() == [problem(x) for x in rows], "A value depends on its string alone.")
    if problem.optimum is not None:
        whole = problem.n <= ENUMERATED_BITS
        if whole:
            values = problem(np.arange(2**problem.n)[:, None] >> np.arange(problem.n) & 1)
        excess = (problem.sign * (values - problem.optimum)).max()
        _require(excess <= problem.tolerance, "No string is better than the stated optimum.")
        if problem.solution is not None:
            gap = abs(problem(problem.solution) - problem.optimum)
            _require(gap <= problem.tolerance, "The stated solution reaches the stated optimum.")
    check_run(UMDA(), problem)
