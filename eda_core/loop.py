"""The one loop. It owns counting, stopping and history, for `optimize` and for ask and tell."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.algorithms.base import Algorithm, Run
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError, is_interrupt
from eda_core.evaluation.direct import Evaluator
from eda_core.evaluation.options import Calling
from eda_core.problems.base import Problem
from eda_core.problems.function import as_problem
from eda_core.problems.values import as_violations, exact_target
from eda_core.progress import Progress, Reporter, printer, reported
from eda_core.random import Random
from eda_core.result import Result
from eda_core.settings import (
    MAX_POPULATION_BITS,
    Count,
    Natural,
    PopulationSize,
    Positive,
    checked,
)
from eda_core.spaces import Space
from eda_core.steps import Ahead, Generation, Steps
from eda_core.strings import Strings
from eda_core.structure.network import Graph
from eda_core.version import raised_versions

Callback = Callable[[Result], object]
TOP, TOP_OF_KERNELS = 1000, 100  # A compiled problem is so quick that keeping more would show.


class Optimizer:
    """One run, step by step: `ask` for strings, `tell` their values, until it is `done`.

    For a black box give `n` or `space`, and if need be `minimize`, `noisy` and `constrained`. Or
    give a problem, whose structure the algorithm may use. The rest is as for `optimize`.
    """

    def __init__(
        self,
        algorithm: Algorithm | None = None,
        *,
        n: int | None = None,
        space: Space | None = None,
        minimize: bool = False,
        noisy: bool | None = None,
        constrained: bool = False,
        problem: Any = None,
        population: int | None = None,
        seed: int = 0,
        target: float | None = None,
        max_evaluations: int | None = None,
        max_generations: int | None = None,
        max_seconds: float | None = None,
        callback: Callback | None = None,
        start: Any = None,
        top: int | None = None,
    ) -> None:
        is_described = n is not None or space is not None
        if is_described and problem is None:
            problem = Problem(n, space=space, minimize=minimize, noisy=noisy)
            if checked("constrained", constrained, bool):
                problem.constrain()
        elif is_described or problem is None or minimize or constrained or noisy is not None:
            raise InputError("Give either n, with minimize if need be, or a problem.")
        self.problem = problem = as_problem(problem)
        self.algorithm = algorithm = _checked_algorithm(algorithm)
        if algorithm.local_search != "none":
            algorithm.check_local_search(problem)
        algorithm.check(problem)
        population = _checked_population(algorithm, problem, population)

        exact_target("target", target)
        self.target = problem.optimum if target is None else checked("target", target, float)
        goal = math.inf if self.target is None else problem.ranking.goal(self.target)
        usual_top = TOP_OF_KERNELS if problem.has_kernel else TOP
        top = usual_top if top is None else checked("top", top, Natural)
        self._archive = algorithm.archive(problem, goal, top)
        self._run = run = Run(problem, population, checked("seed", seed, Natural), self._archive)
        if start is not None:
            run.start = problem.space.checked("start", start) or None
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
        self._evaluator = Evaluator(problem)
        self._steps: Steps[str] | None = None
        self._batch: Strings | None = None  # What waits for values.
        self._proposed = 0  # The size of the batch before the budget cut it.
        self._asked = False
        self._unrecorded: list[Floats] = []
        self._history: list[dict[str, float]] = []
        self._networks: list[Graph | None] = []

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

    def tell(self, x: ArrayLike, values: ArrayLike, constraints: ArrayLike | None = None) -> None:
        """Give the values of the strings that `ask` returned, in their order.

        A constrained run also takes the values of its constraints, with one row a string.
        """
        batch = self._batch
        if not self._asked or batch is None:
            raise InputError("tell() was called before ask().")
        if not Strings.pack(x).equals(batch):
            raise InputError("tell() needs the strings of the last ask(), unchanged and in order.")
        if constraints is not None and not self.problem.ranking.takes_violations:
            raise InputError("To tell() constraints, make the Optimizer with constrained=True.")
        violations = None if constraints is None else as_violations(constraints, batch.size)
        scores = self.problem.checked_scores(values, violations, batch, 0, batch.size)
        self._asked = False
        self._learn(batch, scores)

    def run(self, calling: Calling | None = None, progress: bool | Reporter = False) -> Result:
        """Evaluate the problem until the run stops. An exception carries the `result` so far."""
        self._asked = False
        if not calling and not progress:  # A small trial would feel the cost of the contexts.
            return self._evaluate()
        with contextlib.ExitStack() as stack:
            if progress:
                report = progress if callable(progress) else stack.enter_context(printer())
                stack.enter_context(reported(self._progress, report))
            if calling:
                self._evaluator = stack.enter_context(self._evaluator_for(calling))
            return self._evaluate()

    @property
    def result(self) -> Result:
        """The result so far."""
        run, archive, ranking = self._run, self._archive, self.problem.ranking
        if archive.best_x is None:
            raise InputError("There is no result yet: no string has been given a value.")
        best_f = ranking.value_of(archive.best_score)
        return Result(
            best_x=archive.best_x.copy(),
            best_f=best_f,
            feasible=math.isfinite(best_f),
            success=None if self.target is None else archive.solved,
            target=self.target,
            evaluations=archive.evaluations,
            evaluations_to_best=archive.evaluations_to_best,
            partial_evaluations=run.partial_evaluations,
            generations=max(len(self._history) - 1, 0),
            stop=self.stop,
            noisy=archive.noisy,
            constant=archive.constant,
            exhausted=run.exhausted,
            repeats=archive.repeats,
            violation=ranking.violation_of(archive.best_score),
            failures=self._evaluator.failures,
            journalled=self._evaluator.journalled,
            journal_checks=self._evaluator.checks,
            read_sub_functions=run.structure is self.problem
            and bool(run.partial_evaluations or run.proven),
            shared_start=run.shared_start,
            improvements=archive.improvements,
            history=self._history,
            networks=self._networks,
            model=run.model,
            structure=run.structure,
            found_structure=run.structure is not None and run.structure is not self.problem,
            _shortlist=archive.shortlist,
            _ranking=ranking,
        )

    @contextlib.contextmanager
    def _evaluator_for(self, calling: Calling) -> Iterator[Evaluator]:
        run = self._run
        run.workers = calling.count
        start = run.start and run.start.words.tobytes()
        timed, name = bool(self._max_seconds), type(self.algorithm).__name__
        course = (
            name,
            raised_versions(type(self.algorithm)),
            run.population,
            run.workers,
            start,
            timed,
        )
        with calling.evaluator(self.problem, run.seed, course, run.max_evaluations) as evaluator:
            if evaluator.journal:
                run.earlier = evaluator.journal.earlier
                run.earlier_budget = evaluator.journal.budget_at
            yield evaluator

    def _progress(self, seconds: float) -> Progress:
        archive = self._archive
        evaluations, ended = archive.evaluations, self._evaluator.ended()
        best = archive.best_score if archive.repeats and archive.noisy else None
        if best is None and evaluations + len(ended):
            best = float(ended.max(initial=archive.best_score))
        best_f = None if best is None else self.problem.value_of(best)
        return Progress(seconds, evaluations + len(ended), self._evaluator.failures, best_f)

    def _evaluate(self) -> Result:
        run, archive, evaluator = self._run, self._archive, self._evaluator
        try:
            while (batch := self._next_batch()) is not None:
                self._learn(batch, evaluator.scores(batch, archive.stopping_score, run.deadline))
        except BaseException as error:
            interrupted = is_interrupt(error)
            self._count_the_rest(wait=False)
            if archive.best_x is not None and not self.stop:
                self._finish("interrupted" if interrupted else "error", tell=interrupted)
            if interrupted and self.algorithm.interruptible and archive.best_x is not None:
                return self.result
            raised = (
                KeyboardInterrupt() if isinstance(error, SystemError) and interrupted else error
            )
            vars(raised)["result"] = None if archive.best_x is None else self.result
            if raised is error:
                raise
            raise raised from None
        return self.result

    def _next_batch(self) -> Strings | None:
        if self._steps is None:
            if self._max_seconds:
                self._run.deadline = time.monotonic() + self._max_seconds
            steps, start = self.algorithm.search(self._run), self._run.start
            self._steps = _beginning_with(start, steps) if start else steps
            self._advance(None)
        return self._batch

    def _learn(self, batch: Strings, scores: Floats) -> None:
        archive, stopping = self._archive, self._archive.stopping_score
        cut = len(scores) < self._proposed
        # argmax, since max takes several times as long on a small batch.
        if self._run.workers == 1 and len(scores) and scores[scores.argmax()] >= stopping:
            scores = scores[: int((scores >= stopping).argmax()) + 1]
        self._count(batch, scores)
        if archive.solved:
            at_optimum = self.target == self.problem.optimum
            self._finish("proven" if self._run.proven and at_optimum else "target")
        elif cut and (reason := self._spent()):
            self._finish(reason)
        else:  # Scores are missing only where the archive wants a string checked.
            self._advance(scores)

    def _count(self, batch: Strings, scores: Floats) -> None:
        if len(scores):
            self._archive.add(batch, scores)
            self._unrecorded.append(scores)

    def _count_the_rest(self, wait: bool) -> None:
        for batch, scores in self._evaluator.finish(wait):
            self._count(batch, scores)

    def _advance(self, scores: Any) -> None:
        """Drive the algorithm to its next batch, or to a stop."""
        run, steps = self._run, self._steps
        assert steps
        self._batch = None
        try:
            step = steps.send(scores)
            while isinstance(step, Generation | Ahead) or not len(step):
                if isinstance(step, Ahead):
                    self._evaluator.announce(step.strings)
                elif isinstance(step, Generation) and (reason := self._end_generation(step.scores)):
                    return self._finish(reason)
                step = steps.send(np.empty(0))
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
        if not self.problem.space.free:
            batch = self.problem.space.admit(batch, Random(run.seed, f"admit {run.evaluations}"))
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
        run, evaluations = self._run, self._archive.evaluations
        if evaluations >= run.max_evaluations:
            return "max_evaluations"
        return "max_seconds" if evaluations and time.monotonic() >= run.deadline else None

    def _record(self, scores: Floats) -> None:
        run, ranking = self._run, self.problem.ranking
        mean, deviation = kernels.selection.mean_and_deviation(
            np.ascontiguousarray(scores, np.float64), ranking.floor
        )
        self._history.append(
            {
                "generation": run.generation,
                "evaluations": self._archive.evaluations,
                "best_f": ranking.value_of(self._archive.best_score),
                "mean_f": ranking.value_of(mean),
                "std_f": deviation,
                **run.notes,
            }
        )
        self._networks.append(run.model.network if run.model else None)
        run.generation += 1
        run.notes = {}
        self._unrecorded = []

    def _finish(self, reason: str, tell: bool = True) -> None:
        self._count_the_rest(wait=True)
        self.stop, self._batch = reason, None
        if self._steps:
            self._steps.close()
        if self._unrecorded:  # The last generation was cut short: record what it evaluated.
            self._record(np.concatenate(self._unrecorded))
            if self._callback and tell:
                self._callback(self.result)


def _beginning_with(start: Strings, steps: Steps[str]) -> Steps[str]:
    """The same steps, after the user's own solutions unless they begin with those anyway."""
    try:
        step = next(steps)
        first = step.strings if isinstance(step, Ahead) else step
        if not isinstance(first, Strings) or not start.equals(first.head(start.size)):
            yield start
        while True:
            step = steps.send((yield step))
    except StopIteration as end:
        return end.value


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
