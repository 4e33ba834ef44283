"""Scoring a peer, which answers with the string of the best value that it has seen."""

import json
import sys
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.black_boxes import BlackBox
from benchmarks.families import FAMILIES

# Takes the function to maximise, its number of variables, the budget and the seed.
Search = Callable[[BlackBox, int, int, int], None]


def outcomes(search: Search, family: str, budgets: Sequence[int], seed: int) -> list[float]:
    """The true value of one run's answer at each budget. Evaluations past a budget don't count."""
    box = FAMILIES[family](seed)
    evaluations, best = 0, -np.inf
    answers: dict[int, np.ndarray] = {}

    def watched(x: np.ndarray) -> float:
        nonlocal evaluations, best
        x = x.astype(np.int64)
        value = box.f(x)
        evaluations += 1
        if value >= best:
            best = value
            answers.update({budget: x for budget in budgets if evaluations <= budget})
        return value

    search(watched, box.n, max(budgets), seed)
    if evaluations < max(budgets):
        raise RuntimeError(f"The peer stopped after {evaluations} evaluations of {family}.")
    return [float(box.true(answers[budget])) for budget in budgets]


def print_outcomes(search: Search) -> None:
    """A peer script's main: arguments are the family, then JSON lists of budgets and of seeds."""
    family, budgets, seeds = sys.argv[1], *map(json.loads, sys.argv[2:])
    print(json.dumps([outcomes(search, family, budgets, seed) for seed in seeds]))
