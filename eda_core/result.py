"""What a run gives back."""

import dataclasses

import numpy as np

from eda_core.archive.leaders import Shortlist
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError
from eda_core.models.base import Model
from eda_core.problems.additive import ADF
from eda_core.ranking import Ranking
from eda_core.settings import Count, checked
from eda_core.structure.network import Graph


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """Values are in the problem's own terms. `stop` is None while the run goes on."""

    best_x: Ints
    best_f: float
    feasible: bool
    success: bool | None
    target: float | None  # The one given, or else the known optimum.
    evaluations: int
    evaluations_to_best: int
    partial_evaluations: int
    generations: int  # After generation 0.
    stop: str | None
    noisy: bool  # Stated, or found by the solver.
    constant: bool = dataclasses.field(repr=False)  # Every value was the same.
    exhausted: bool = dataclasses.field(repr=False)  # The solver has evaluated every solution.
    repeats: int = dataclasses.field(repr=False)  # Calls by which the solver checked best_x.
    violation: float = dataclasses.field(repr=False)  # Of best_x.
    failures: int = dataclasses.field(repr=False)
    journalled: int = dataclasses.field(repr=False)  # Evaluations that the journal had.
    journal_checks: int = dataclasses.field(repr=False)  # Calls that tested the journal.
    # Whether values of the given sub-functions were read, which `evaluations` does not count.
    read_sub_functions: bool = dataclasses.field(repr=False)
    shared_start: bool = dataclasses.field(repr=False)  # It began with `run.first_population()`.
    improvements: Floats = dataclasses.field(repr=False)  # Rows of (evaluations, best_f).
    history: list[dict[str, float]] = dataclasses.field(repr=False)
    networks: list[Graph | None] = dataclasses.field(repr=False)  # What made each generation.
    model: Model | None = dataclasses.field(repr=False)
    structure: ADF | None = dataclasses.field(repr=False)  # Given, or found by probing.
    found_structure: bool = dataclasses.field(repr=False)
    _shortlist: Shortlist = dataclasses.field(repr=False)
    _ranking: Ranking = dataclasses.field(repr=False)

    def top(self, count: int) -> list[tuple[Ints, float]]:
        """The best distinct feasible solutions as pairs (x, value), with `best_x` first.

        Under noise the solver lists only those that it has evaluated again, with their means.
        """
        count, kept = checked("count", count, Count), self._shortlist.limit
        rows, scores = self._shortlist.best(min(count, kept))
        if count > max(1, kept) and len(rows) == kept:
            raise InputError(f"The run kept its best {kept:,} solutions. Run it with top={count}.")
        others = [
            (x.astype(np.int64), self._ranking.value_of(score))
            for x, score in zip(rows, scores.tolist(), strict=True)
            if not np.array_equal(x, self.best_x)
        ]
        return [(self.best_x.copy(), self.best_f), *others][:count] if self.feasible else []

    @property
    def findings(self) -> list[str]:
        """What the run learned about the function, in sentences."""
        found = []
        if self.structure and self.found_structure and not self.constant:
            count = len(self.structure.terms.origin)
            found.append(f"Structure found. Sub-functions: {count:,}.")
        if self.noisy:
            basis = f"the mean of {self.repeats:,} fresh calls" if self.repeats > 1 else "one call"
            found.append(f"The function is noisy: best_f is {basis}.")
        if self.constant and self.evaluations > 1:
            found.append("Every value was the same, so best_x is no better than any other string.")
        if self.exhausted:
            found.append("Every solution has been evaluated.")
        if self.failures:
            found.append(f"Failed calls, which count as infeasible: {self.failures:,}.")
        if self.journalled:
            found.append(
                f"Evaluations from the journal: {self.journalled:,}. "
                f"Further calls that tested it: {self.journal_checks}."
            )
        return found
