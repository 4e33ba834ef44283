"""`optimize`: a whole run in one call."""

import os
from typing import Any

from eda_core.algorithms.base import Algorithm
from eda_core.evaluation.options import Calling
from eda_core.evaluation.workers import Workers
from eda_core.loop import Callback, Optimizer
from eda_core.progress import Reporter
from eda_core.result import Result


def optimize(
    problem: Any,
    algorithm: Algorithm | None = None,
    *,
    population: int | None = None,
    seed: int = 0,
    target: float | None = None,
    max_evaluations: int | None = None,
    max_generations: int | None = None,
    max_seconds: float | None = None,
    callback: Callback | None = None,
    start: Any = None,
    top: int | None = None,
    workers: int | Workers = 1,
    journal: str | os.PathLike[str] | None = None,
    max_failures: int = 0,
    max_call_seconds: float | None = None,
    progress: bool | Reporter = False,
) -> Result:
    """Optimise a problem. With no algorithm there is nothing to tune: the solver takes it.

    Args:
        problem: a `Function`, an `ADF`, one of `problems`, a file from `read`, or one of `ioh`.
        algorithm: such as `LFDA()`, which needs a `population`.
        population: strings a generation.
        seed: with the same seed and workers, the run is the same.
        target: stop at this value. The default is the problem's known optimum.
        max_evaluations, max_generations, max_seconds: stop at the first of these limits.
        callback: gets the result after each generation, and ends the run by returning True.
        start: known solutions, which are evaluated first.
        top: how many of the best solutions to keep for `result.top`.
        workers: calls of the function at a time, each in a process of its own.
        journal: a file for every evaluation. The same call again goes on from there.
        max_failures: calls that may raise or give NaN, and then count as infeasible.
        max_call_seconds: a call that takes longer is stopped, and has failed.
        progress: True prints it; a function is given a `Progress` each second.

    Returns:
        A `Result`. An exception that ends the run has the result so far as its `result`.

    >>> import eda_core as eda
    >>> eda.optimize(eda.Function(lambda x: x @ [3, -1, 2], n=3), max_evaluations=50).best_x
    array([1, 0, 1])
    """
    optimizer = Optimizer(
        algorithm,
        problem=problem,
        population=population,
        seed=seed,
        target=target,
        max_evaluations=max_evaluations,
        max_generations=max_generations,
        max_seconds=max_seconds,
        callback=callback,
        start=start,
        top=top,
    )
    calling = Calling(workers, journal, max_failures, max_call_seconds)
    try:
        return optimizer.run(calling, progress)
    except Exception as error:
        if isinstance(result := vars(error).get("result"), Result):
            error.add_note(
                f"The best value of {result.evaluations:,} evaluations was {result.best_f:.15g}. "
                "This exception's `result` has the run so far."
            )
        raise
