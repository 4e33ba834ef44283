"""Where the solver's strings come from: chance at first, and then a learned model."""

import numpy as np

from eda_core import selection
from eda_core.algorithms.base import Run
from eda_core.algorithms.factorized import UMDA
from eda_core.algorithms.lfda import LFDA
from eda_core.arrays import Bytes, Floats
from eda_core.models.factorized import FactorizedModel
from eda_core.problems.base import Problem
from eda_core.random import Random
from eda_core.steps import Asking
from eda_core.strings import Strings

MOST_LINKED = 2000  # Learning a network is quadratic: more variables are taken as independent.
MOST_BITS = 2**24  # Populations grow until they hold so many.


def largest_population(run: Run) -> int:
    return max(4, MOST_BITS // run.problem.n)


def uniform_strings(problem: Problem, count: int, random: Random) -> Strings:
    return problem.repair(Strings.uniform(problem.n, count, random), random)


def feasible_strings(run: Run, count: int) -> Asking[tuple[Bytes, Floats]]:
    """Uniform strings with their scores. An infeasible one moves halfway to the best, repeatedly.

    Until a feasible string is known, it moves towards all zeros or all ones.
    """
    problem, random = run.problem, run.random
    strings = uniform_strings(problem, count, random)
    rows, scores = strings.rows(dtype=np.uint8), (yield strings).copy()
    for _ in range(problem.n.bit_length() + 2):
        lost = np.flatnonzero(scores <= problem.infeasible_score)
        if not len(lost):
            break
        found = run.best_x is not None and run.best_score > problem.infeasible_score
        moves = Strings.uniform(problem.n, len(lost), random).rows(dtype=np.uint8)
        moved = np.where(moves, run.best_x if found else lost[:, None] % 2, rows[lost])
        strings = problem.repair(Strings.pack(moved), random)
        rows[lost], scores[lost] = strings.rows(dtype=np.uint8), (yield strings)
    return rows, scores


def model_of_better_half(
    run: Run, strings: Strings, scores: Floats, linked: bool = True
) -> FactorizedModel:
    """LFDA's model or, if not `linked`, UMDA's. It becomes the run's."""
    chosen = selection.truncation(scores, len(scores) // 2, run.random)
    learner = LFDA() if linked and strings.n <= MOST_LINKED else UMDA()
    model = run.model = learner.model(run, strings.take(chosen), scores[chosen])
    return model
