"""BEDA (Mühlenbein and Höns, algorithm 1)."""

import dataclasses

import numpy as np

from eda_core import kernels
from eda_core.algorithms.annealed import Annealed
from eda_core.algorithms.base import Run
from eda_core.inference.tables import score_table
from eda_core.models.table import TableModel, all_strings, require_full_table
from eda_core.problems.base import Problem
from eda_core.steps import Steps


@dataclasses.dataclass(frozen=True, kw_only=True)
class BEDA(Annealed):
    """The Boltzmann estimated distribution algorithm: exact selection on the table of all strings.

    The table of a black box costs 2^n evaluations. That of an additive function is summed from
    its sub-functions, at 2^n partial evaluations for each.
    """

    def check(self, problem: Problem) -> None:
        super().check(problem)
        require_full_table(problem.n, "BEDA")

    def prepare(self, run: Run) -> Steps[float]:
        if run.structure:
            scores = score_table(run.structure)
            run.partial_evaluations += len(scores) * len(run.structure.terms.origin)
        else:
            scores = run.problem.ranking.magnitudes((yield all_strings(run.problem.n)))
        feasible = scores[scores > -np.inf]
        run.memory = scores if len(feasible) else np.zeros(len(scores))
        return float(np.ptp(feasible)) if len(feasible) else 0.0

    def model(self, run: Run, beta: float) -> TableModel:
        # By theorem 3, selecting with each Δβ in turn gives the distribution at their sum.
        return TableModel(kernels.selection.boltzmann_weights(run.memory, beta))
