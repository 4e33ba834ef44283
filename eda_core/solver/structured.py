"""The search of a function whose sub-functions are given, or were found by probing."""

import functools
import math
import time

import numpy as np

from eda_core import selection
from eda_core.algorithms.base import Run
from eda_core.arrays import Floats, Ints
from eda_core.inference.exact import exact_cost, maximize_exactly
from eda_core.local_search import Method, improve
from eda_core.problems.additive import ADF
from eda_core.solver.populations import largest_population, model_of_better_half
from eda_core.solver.walks import Annealer, Walk, Weigher
from eda_core.steps import Generation, Steps
from eda_core.strings import Strings

LARGEST_CLIQUE = 28
LARGEST_TREE = 2**30  # Entries. So many take seconds, in which the run cannot stop.
ENTRIES_PER_PAIR = 1000  # What building the tree may cost, for each pair of linked variables.
FIRST_POPULATION, FIRST_SWEEPS = 4, 30  # Their product doubles with each round.
REHEAT = 0.35  # A sampled string is annealed from this share of the heat, so its parts survive.
WORK_PER_GENERATION = 2**27  # A longer generation is reported in parts.
# The work of weighting as a share of annealing's, after it did worse and after it did as well.
WEIGHTED_SHARES = (1 / 16, 1 / 2)
MISFIT = 1e-9  # A found structure is wrong if it errs by this share of the function's size.


class Refuted(Exception):
    """The real function gave a string another value than the structure that probing found."""


class StructuredSearch:
    """It works on the sub-functions, and gives the real function only each new best string."""

    def __init__(self, run: Run, function: ADF, polish: Method) -> None:
        self.run, self.function, self.polish = run, function, polish
        terms = function.score_terms
        self.size = function.n + len(terms.variables)
        sizes = np.diff(terms.start)
        self.pairs = int((sizes * (sizes - 1)).sum()) // 2
        self.bound = math.fsum(terms.largest(terms.values))  # Every sub-function at its best.
        self.misfit = MISFIT * math.fsum(terms.largest(np.abs(terms.values)))
        self.best_x, self.best_score = np.zeros(function.n, np.int64), -math.inf
        self.solved = False
        self.weighted_share = WEIGHTED_SHARES[True]
        self.population, self.sweeps = FIRST_POPULATION, FIRST_SWEEPS
        self.work = self.work_to_best = self.work_reported = 0

    def grow(self) -> Steps[None]:
        """One round: the exact answer once the search has cost as much, else a longer search."""
        if self.best_score == -math.inf:
            yield from self._polished(self._uniform(1))
            yield from self._report(np.array([self.best_score]))
        yield from self.solve_exactly(self.work)
        if self.solved:
            return
        before = self.work
        evolved = yield from self._evolve()
        if not self.solved and not self.function.balanced:
            budget = math.ceil(self.weighted_share * (self.work - before))
            _, weighted = yield from self._follow(
                self._weigher.walk(self._uniform(1).row(0), budget)
            )
            self.weighted_share = WEIGHTED_SHARES[bool(weighted >= evolved)]

    def solve_exactly(self, most_entries: int = LARGEST_TREE) -> Steps[None]:
        """Solve it through the junction tree, if that has no more entries."""
        most_entries = min(most_entries, LARGEST_TREE)
        worth_a_look = not self.solved and ENTRIES_PER_PAIR * self.pairs <= most_entries
        if worth_a_look and self._entries <= most_entries:
            best_x = maximize_exactly(self.function, LARGEST_CLIQUE).best_x
            self.run.proven = self.function is self.run.problem
            yield from self._offer(best_x[None])
            self.solved = True

    @functools.cached_property
    def _entries(self) -> float:
        if self.function.balanced:
            return math.inf
        cost = exact_cost(self.function, LARGEST_CLIQUE)
        return cost.entries if cost.fits else math.inf

    @functools.cached_property
    def _annealer(self) -> Annealer:
        return Annealer(self.function, self.best_x, self.run.random)

    @functools.cached_property
    def _weigher(self) -> Weigher:
        return Weigher(self.function, self.run.random)

    def _evolve(self) -> Steps[float]:
        """LFDA on annealed strings, until a generation brings nothing. Gives its best score."""
        run, random = self.run, self.run.random
        size, sweeps = self.population, self.sweeps
        self.population, self.sweeps = min(size * 3 // 2, largest_population(run)), sweeps * 4 // 3
        strings, scores = yield from self._annealed(self._uniform(size), 1.0, sweeps)
        while not self.solved:
            yield from self._report(scores)
            model = model_of_better_half(run, strings, scores)
            sampled = self.function.repair(model.sample(size, random), random)
            new, new_scores = yield from self._annealed(sampled, REHEAT, sweeps)
            worst = scores.min()
            strings, scores = strings.join(new), np.concatenate([scores, new_scores])
            kept = selection.truncation(scores, size, random)
            strings, scores = strings.take(kept), scores[kept]
            if scores.min() <= worst + self.function.tolerance:
                break
        return float(scores.max())

    def _uniform(self, count: int) -> Strings:
        random = self.run.random
        return self.function.repair(Strings.uniform(self.function.n, count, random), random)

    def _annealed(
        self, strings: Strings, heat: float, sweeps: int
    ) -> Steps[tuple[Strings, Floats]]:
        rows = strings.rows()
        for x in rows:
            if self.function.balanced:  # Single flips would upset the balance.
                x[:] = (yield from self._polished(Strings.pack(x[None])))[0].row(0)
            elif not self.solved:
                x[:], _ = yield from self._follow(self._annealer.walk(x, heat, sweeps))
        return (yield from self._polished(Strings.pack(rows)))

    def _follow(self, walk: Walk) -> Steps[tuple[Ints, float]]:
        """The best string of a walk, with its score."""
        best = self.best_x, -math.inf
        for x, work in walk:
            (score,) = yield from self._offer(x[None], work)
            if score > best[1]:
                best = x, score
            if self.solved:
                break
        return best

    def _polished(self, strings: Strings) -> Steps[tuple[Strings, Floats]]:
        strings, work = improve(self.function, strings, self.polish, self.run.random)
        return strings, (yield from self._offer(strings.rows(), work))

    def _offer(self, rows: Ints, work: int = 0) -> Steps[Floats]:
        """The scores by the sub-functions. A new best string goes to the real function."""
        self.work += work
        self.run.partial_evaluations += work
        scores = self.function.scores(Strings.pack(rows))
        best = int(scores.argmax())
        if scores[best] > self.best_score + self.function.tolerance:
            self.best_x, self.best_score = rows[best].copy(), scores[best]
            self.work_to_best = self.work
            self.solved = self.best_score >= self.bound - self.function.tolerance
            (real,) = yield rows[best : best + 1]
            if self.function is not self.run.problem and abs(real - scores[best]) > self.misfit:
                raise Refuted
        overdue = self.work - self.work_reported > WORK_PER_GENERATION
        if overdue or time.monotonic() >= self.run.deadline:
            yield from self._report(scores)
        return scores

    def _report(self, scores: Floats) -> Steps[None]:
        self.work_reported = self.work
        if not self.solved:  # Else a limit could end the run in place of its proof.
            yield Generation(scores)
