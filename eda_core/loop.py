"""The one loop. It owns counting, stopping and history, for `optimize` and for ask and tell."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.algorithms.base import Algorithm, Generation, Run
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError, is_interrupt
from eda_core.problems.base import Problem
from eda_core.problems.function import Interrupted, as_problem
from eda_core.result import Result
from eda_core.settings import (
    MAX_POPULATION_BITS,
    Count,
    Natural,
    PopulationSize,
    Positive,
    checked,
)
from eda_core.strings import Strings
from eda_core.structure.network import Graph

Callback = Callable[[Result], object]


class Optimizer:
    """One run, step by step: `ask` for strings, `tell` their values, until it is `done`.

    Give n (and `minimize`) for a black box, or a problem whose structure the algorithm may use.
    A callback gets the result so far after each generation, and ends the run by returning True.
    """

    def __init__(
        self,
        algorithm: Algorithm | None = None,
        *,
        n: int | None = None,
        minimize: bool = False,
        problem: Any = None,
        population: int | None = None,
        seed: int = 0,
        target: float | None = None,
        max_evaluations: int | None = None,
        max_generations: int | None = None,
        max_seconds: float | None = None,
        callback: Callback | None = None,
    ) -> None:
        if n is not None and problem is None:
            problem = Problem(n, minimize=minimize)
        elif n is not None or problem is None or minimize:
            raise InputError("Give either n, with minimize if need be, or a problem.")
        self.problem = problem = as_problem(problem)
        self.algorithm = algorithm = _checked_algorithm(algorithm)
        if algorithm.local_search != "none":
            algorithm.check_local_search(problem)
        algorithm.check(problem)
        population = _checked_population(algorithm, problem, population)
        self._run = run = Run(problem, population, checked("seed", seed, Natural))

        self.target = problem.optimum if target is None else checked("target", target, float)
        if self.target is not None:
            run.goal = problem.sign * self.target - problem.tolerance
            run.goal = max(run.goal, math.nextafter(problem.infeasible_score, math.inf))
        if max_evaluations is not None:
            run.max_evaluations = checked("max_evaluations", max_evaluations, Count)
        if max_seconds is not None:
            max_seconds = checked("max_seconds", max_seconds, Positive)
        self.default_limit: int | None = None  # On generations, where the user has set no limit.
        if max_generations is not None:
            run.max_generations = checked("max_generations", max_generations, Natural)
        elif max_evaluations is None and max_seconds is None:
            self.default_limit = algorithm.default_max_generations
            run.max_generations = self.default_limit or math.inf
        self._max_seconds = max_seconds
        self._callback = callback

        self.stop: str | None = None
        self._steps = algorithm.search(run)
        self._batch: Strings | None = None  # What waits for values.
        self._proposed = 0  # The size of the batch before the budget cut it.
        self._asked = False
        self._unrecorded: list[Floats] = []
        self._history: list[dict[str, float]] = []
        self._networks: list[Graph | None] = []
        self._improvements: list[Floats] = []  # Blocks of rows (evaluation, value).

    @property
    def done(self) -> bool:
        return self.stop is not None

    def ask(self) -> Ints:
        """The strings that need a value, with shape (individuals, n)."""
        if self._asked:
            raise InputError("ask() was called twice: tell() the last strings' values first.")
        batch = self._next_batch()
        if batch is None:
            raise InputError(f"The run has stopped ({self.stop}): check .done, and read .result.")
        self._asked = True
        return batch.rows()

    def tell(self, x: ArrayLike, values: ArrayLike) -> None:
        """Give the values of the strings that `ask` returned, in their order."""
        batch = self._batch
        if not self._asked or batch is None:
            raise InputError("tell() was called before ask().")
        told = Strings.pack(x)
        if told.size != batch.size or not np.array_equal(told.words, batch.words):
            raise InputError("tell() needs the strings of the last ask(), unchanged and in order.")
        scores = self.problem.checked_scores(values, batch, 0, batch.size)
        self._asked = False
        self._learn(batch, scores)

    def run(self) -> Result:
        """Evaluate the problem until the run stops."""
        run = self._run
        self._asked = False
        try:
            while (batch := self._next_batch()) is not None:
                goal = math.inf if run.noisy else run.goal
                self._learn(batch, self.problem.scores_until(batch, goal, run.deadline))
        except (KeyboardInterrupt, SystemError) as interrupt:
            if not is_interrupt(interrupt):
                raise
            if isinstance(interrupt, Interrupted) and self._batch and len(interrupt.scores):
                self._count(self._batch, interrupt.scores)
            if not self.algorithm.interruptible or run.best_x is None:
                raise KeyboardInterrupt from None
            self._finish("interrupted")
        return self.result

    @property
    def result(self) -> Result:
        """The result so far."""
        run = self._run
        if run.best_x is None:
            raise InputError("There is no result yet: no string has been given a value.")
        best_f = self.problem.value_of(run.best_score)
        self._note_noisy_best()
        if len(self._improvements) > 1:
            self._improvements = [np.concatenate(self._improvements)]
        return Result(
            best_x=run.best_x.copy(),
            best_f=best_f,
            feasible=math.isfinite(best_f),
            success=None if self.target is None else run.best_score >= run.goal,
            target=self.target,
            evaluations=run.evaluations,
            evaluations_to_best=run.evaluations_to_best,
            partial_evaluations=run.partial_evaluations,
            generations=max(len(self._history) - 1, 0),
            stop=self.stop,
            read_sub_functions=run.structure is self.problem
            and bool(run.partial_evaluations or run.proven),
            shared_start=run.shared_start,
            improvements=self._improvements[0],
            history=self._history,
            networks=self._networks,
            model=run.model,
            structure=run.structure,
        )

    def _next_batch(self) -> Strings | None:
        if self._batch is None and not self.stop:
            if self._max_seconds:
                self._run.deadline = time.monotonic() + self._max_seconds
            self._advance(None)
        return self._batch

    def _learn(self, batch: Strings, scores: Floats) -> None:
        self._count(batch, scores)
        if self._run.best_score >= self._run.goal:
            at_optimum = self.target == self.problem.optimum
            self._finish("proven" if self._run.proven and at_optimum else "target")
        elif len(scores) < self._proposed:
            self._finish(self._spent())
        else:
            self._advance(scores)

    def _count(self, batch: Strings, scores: Floats) -> None:
        run = self._run
        if not run.noisy:
            best = int(scores.argmax())
            reached = scores[best] >= run.goal
            if reached:
                best = int((scores >= run.goal).argmax())
                scores = scores[: best + 1]
            score = float(scores[best])
            if score > run.best_score + self.problem.tolerance or reached or run.best_x is None:
                self._note_improvements(scores[: best + 1])
                run.best_score, run.best_x = score, batch.row(best)
                run.evaluations_to_best = run.evaluations + best + 1
        run.evaluations += len(scores)
        self._unrecorded.append(scores)

    def _note_improvements(self, scores: Floats) -> None:
        run, problem = self._run, self.problem
        self._improvements.append(
            kernels.selection.improvements(
                np.ascontiguousarray(scores),
                run.best_score,
                problem.tolerance,
                run.evaluations,
                problem.sign,
                problem.infeasible_score,
            )
        )

    def _note_noisy_best(self) -> None:
        """Under noise the algorithm keeps the best, and its estimate may also fall."""
        if self._run.noisy:
            best_f = self.problem.value_of(self._run.best_score)
            if not self._improvements or self._improvements[-1][-1, 1] != best_f:
                self._improvements.append(np.array([[self._run.evaluations, best_f]]))

    def _advance(self, scores: Any) -> None:
        """Drive the algorithm to its next batch, or to a stop."""
        run = self._run
        self._batch = None
        try:
            step = self._steps.send(scores)
            while isinstance(step, Generation) or not len(step):
                if isinstance(step, Generation) and (reason := self._end_generation(step.scores)):
                    return self._finish(reason)
                step = self._steps.send(np.empty(0))
        except StopIteration as end:
            return self._finish(end.value or "converged")
        if reason := self._spent():
            return self._finish(reason)
        batch = step if isinstance(step, Strings) else Strings.pack(step)
        if batch.n != self.problem.n:
            raise InputError(
                f"{type(self.algorithm).__name__} proposed strings of {batch.n} bits, "
                f"but the problem has {self.problem.n}."
            )
        self._proposed = batch.size
        self._batch = batch.head(int(min(batch.size, run.max_evaluations - run.evaluations)))

    def _end_generation(self, scores: Floats) -> str | None:
        self._record(scores)
        answer = self._callback(self.result) if self._callback else None
        if answer is True or answer is np.True_:
            return "callback"
        if self._run.generation > self._run.max_generations:
            return "max_generations"
        return self._spent()

    def _spent(self) -> str | None:
        run = self._run
        if run.evaluations >= run.max_evaluations:
            return "max_evaluations"
        return "max_seconds" if run.evaluations and time.monotonic() >= run.deadline else None

    def _record(self, scores: Floats) -> None:
        run, problem = self._run, self.problem
        self._note_noisy_best()
        mean, deviation = kernels.selection.mean_and_deviation(
            np.ascontiguousarray(scores, np.float64), problem.infeasible_score
        )
        self._history.append(
            {
                "generation": run.generation,
                "evaluations": run.evaluations,
                "best_f": problem.value_of(run.best_score),
                "mean_f": problem.value_of(mean),
                "std_f": deviation,
                **run.notes,
            }
        )
        self._networks.append(run.model.network if run.model else None)
        run.generation += 1
        run.notes = {}
        self._unrecorded = []

    def _finish(self, reason: str | None) -> None:
        self.stop, self._batch = reason, None
        self._steps.close()
        if self._unrecorded:  # The last generation was cut short: record what it evaluated.
            self._record(np.concatenate(self._unrecorded))
            if self._callback:
                self._callback(self.result)


def _checked_algorithm(algorithm: Algorithm | None) -> Algorithm:
    if algorithm is None:
        from eda_core.algorithms.auto import Auto

        return Auto()
    if not isinstance(algorithm, Algorithm):
        raise InputError(f"algorithm must be an instance such as LFDA(), not {algorithm!r}.")
    return algorithm


def _checked_population(algorithm: Algorithm, problem: Problem, population: int | None) -> int:
    name = type(algorithm).__name__
    if not algorithm.needs_population:
        if population is not None:
            raise InputError(f"{name} picks its own population sizes: leave population out.")
        return 0
    if population is None:
        raise InputError(f"{name} needs a population size, such as population=1000.")
    size: int = checked("population", population, PopulationSize)
    if size * problem.n > MAX_POPULATION_BITS:
        raise InputError(
            f"A population of {size:,} strings of {problem.n:,} bits passes the limit of "
            f"{MAX_POPULATION_BITS:,} bits. Use at most {MAX_POPULATION_BITS // problem.n:,}."
        )
    algorithm.check_population(problem, size)
    return size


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
) -> Result:
    """Optimise a problem. With no algorithm there is nothing to tune: the solver takes it."""
    return Optimizer(
        algorithm,
        problem=problem,
        population=population,
        seed=seed,
        target=target,
        max_evaluations=max_evaluations,
        max_generations=max_generations,
        max_seconds=max_seconds,
        callback=callback,
    ).run()
