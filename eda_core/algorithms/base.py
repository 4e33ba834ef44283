"""An algorithm: settings, and a generator that proposes strings and is sent their scores."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from eda_core.archive.best import Archive
from eda_core.arrays import Floats, Ints
from eda_core.errors import Unsuitable
from eda_core.local_search import improve
from eda_core.models.base import Model
from eda_core.problems.additive import ADF, require_additive
from eda_core.problems.base import Problem
from eda_core.random import Random
from eda_core.settings import check_fields
from eda_core.steps import Steps
from eda_core.strings import Strings


class Run:
    """The state of one run. Algorithms hold only settings, so one serves any number of runs."""

    def __init__(
        self, problem: Problem, population: int, seed: int, archive: Archive | None = None
    ) -> None:
        self.problem = problem
        self.population = population  # 0 for an algorithm that picks its own sizes.
        self.seed = seed
        self.random = Random(seed)
        self.archive = archive or Archive(problem, math.inf, 0)  # It alone writes what was found.

        # The algorithm writes these.
        self.structure = problem if isinstance(problem, ADF) else None  # Given, or found.
        self.model: Model | None = None  # What the current generation is sampled from.
        self.memory: Any = None  # Whatever else it keeps between generations.
        self.notes: dict[str, float] = {}  # They join the current generation's row of history.
        self.partial_evaluations = 0
        self.proven = False  # Set before yielding a string that is known to be optimal.
        self.exhausted = False  # Whether it has evaluated every solution.
        self.shared_start = False  # Whether it has taken `first_population`.

        # The loop writes these.
        self.start: Strings | None = None  # The user's own solutions.
        self.earlier: Strings | None = None  # Those that a journal has from another course.
        self.workers = 1
        self.generation = 0
        self.max_evaluations = math.inf
        self.max_generations = math.inf
        self.deadline = math.inf  # On the clock of time.monotonic.
        self.earlier_budget: Callable[[int], float | None] = lambda evaluations: None

    @property
    def evaluations(self) -> int:
        return self.archive.evaluations

    @property
    def best_x(self) -> Ints | None:
        return self.archive.best_x

    @property
    def best_score(self) -> float:
        return self.archive.best_score

    @property
    def goal(self) -> float:
        """The score that counts as reaching the target."""
        return self.archive.goal

    @property
    def evaluations_left(self) -> float:
        """To plan with. A journal is replayed under the budget that it was written with."""
        return (self.earlier_budget(self.evaluations) or self.max_evaluations) - self.evaluations

    def first_population(self) -> Strings:
        """The user's start, then uniform strings: the same for every algorithm, so that
        comparisons are paired."""
        self.shared_start = True
        strings = Strings.uniform(
            self.problem.n, self.population, Random(self.seed, "generation 0")
        )
        return self.start.join(strings).head(self.population) if self.start else strings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """Fields are settings: they are checked against their annotations and appear in configs."""

    needs_population: ClassVar[bool] = True
    # The limit where the user sets none. None is for an algorithm that ends by itself.
    default_max_generations: ClassVar[int | None] = 1000
    # Whether `optimize` answers Ctrl-C with the best string so far.
    interruptible: ClassVar[bool] = False
    # Whether `search` sends its strings through `evaluated`. Each class with a search says so anew.
    applies_local_search: ClassVar[bool] = False

    local_search: Literal["none", "bitflip", "kernighan_lin"] = "none"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "search" in vars(cls) and "applies_local_search" not in vars(cls):
            cls.applies_local_search = False

    def __post_init__(self) -> None:
        check_fields(self)

    def check(self, problem: Problem) -> None:  # noqa: B027
        """Raise `Unsuitable` if the algorithm cannot take the problem."""

    def check_local_search(self, problem: Problem) -> None:
        """Raise `Unsuitable` if the `local_search` that is set would have no effect."""
        if not self.applies_local_search:
            raise Unsuitable(
                f"{type(self).__name__} has a search of its own, which applies no local search. "
                "Leave local_search out, or get scores by `strings, scores = yield from "
                "self.evaluated(run, strings)` and set `applies_local_search = True` in the class."
            )
        if not self.finds_structure(problem):
            require_additive(problem, "Local search")

    def finds_structure(self, problem: Problem) -> bool:
        """Whether the search finds the sub-functions before its first generation."""
        return False

    def check_population(self, problem: Problem, population: int) -> None:  # noqa: B027
        """Raise `InputError` if the settings do not fit a population of this size."""

    def archive(self, problem: Problem, goal: float, top: int) -> Archive:
        """What keeps the best strings of a run."""
        return Archive(problem, goal, top)

    @abstractmethod
    def search(self, run: Run) -> Steps[str]:
        """Yield batches and generations. To end before the loop does, return the reason."""

    def evaluated(self, run: Run, strings: Strings | np.ndarray) -> Steps[tuple[Strings, Floats]]:
        """The strings after repair and local search, with their scores."""
        strings = strings if isinstance(strings, Strings) else Strings.pack(strings)
        strings = run.problem.repair(strings, run.random)
        if self.local_search != "none" and run.structure:
            strings, work = improve(run.structure, strings, self.local_search, run.random)
            run.partial_evaluations += work
        return strings, (yield strings)
