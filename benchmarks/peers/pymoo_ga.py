"""pymoo's GA with uniform crossover, bit flips at rate 1/n and no duplicates."""

from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize

from benchmarks.best_seen import print_outcomes
from benchmarks.black_boxes import BlackBox


def search(f: BlackBox, n: int, budget: int, seed: int) -> None:
    class Negated(Problem):
        def _evaluate(self, rows: np.ndarray, out: dict[str, Any], **_: object) -> None:
            # The GA only compares losses, so an infinite one ranks last as it should.
            out["F"] = np.array([-f(x) for x in rows])

    algorithm = GA(
        pop_size=20 if budget <= 200 else 50,
        sampling=BinaryRandomSampling(),
        crossover=UniformCrossover(),
        mutation=BitflipMutation(),
        eliminate_duplicates=True,
    )
    minimize(Negated(n_var=n, xl=0, xu=1, vtype=bool), algorithm, ("n_eval", budget), seed=seed)


if __name__ == "__main__":
    print_outcomes(search)
