"""The search of a function whose sub-functions are given, or were found by probing."""

import functools
import math

import numpy as np

from eda_core import kernels, selection
from eda_core.algorithms.base import Run
from eda_core.arrays import Floats, Ints
from eda_core.inference.exact import exact_cost, maximize_exactly
from eda_core.local_search import Method
from eda_core.problems.additive import ADF
from eda_core.solver.broods import Broods, ModelBroods, SpinBroods
from eda_core.solver.incumbent import Incumbent
from eda_core.solver.populations import largest_population, uniform_strings
from eda_core.solver.spin_glass import SpinGlass
from eda_core.solver.walks import Weigher
from eda_core.steps import Steps
from eda_core.strings import Strings

LARGEST_CLIQUE = 28
LARGEST_TREE = 2**30  # Entries. So many take seconds, in which the run cannot stop.
ENTRIES_PER_PAIR = 1000  # What building the tree may cost, for each pair of linked variables.
FIRST_POPULATION, FIRST_SWEEPS = 4, 30  # Their product doubles with each round.
WORK_BEFORE_SPINS = 2**20  # A shorter search would not repay making a spin glass.
# The work of weighting as a share of annealing's.
SHARE_WHEN_BEHIND, SHARE_WHEN_LEVEL = 1 / 16, 1 / 2


class StructuredSearch:
    """It works on the sub-functions, and gives the real function only each new best string."""

    def __init__(self, run: Run, function: ADF, polish: Method) -> None:
        self.run, self.function = run, function
        self.best = Incumbent(run, function, polish)
        self.size = function.n + len(function.terms.variables)
        sizes = np.diff(function.terms.start)
        self.pairs = int((sizes * (sizes - 1)).sum()) // 2
        unconstrained = not function.balanced and function.infeasible_score == -math.inf
        self.spins_to_try = unconstrained and sizes.max(initial=0) <= 2
        self.broods: Broods = ModelBroods(self.best)
        self.weighted_share = SHARE_WHEN_LEVEL
        self.population, self.sweeps = FIRST_POPULATION, FIRST_SWEEPS
        self.founders_mean = -math.inf

    @property
    def solved(self) -> bool:
        return self.best.solved

    def grow(self) -> Steps[None]:
        """One round: the exact answer once the search has cost as much, else a longer search."""
        if self.best.score == -math.inf:
            yield from self.best.polished(self._uniform())
            yield from self.best.report(np.array([self.best.score]))
        yield from self.solve_exactly(self.best.work // self.broods.patience)
        soon_spent = self.best.work + self.population * self.sweeps * self.size
        if self.spins_to_try and soon_spent >= WORK_BEFORE_SPINS and not self.solved:
            yield from self._try_spins()
        if self.solved:
            return
        before = self.best.work
        evolved = yield from self._evolve()
        if not self.solved and not self.function.balanced:
            budget = math.ceil(self.weighted_share * (self.best.work - before))
            walk = self._weigher.walk(self._uniform().row(0), budget)
            _, weighted = yield from self.best.follow(walk)
            behind = SHARE_WHEN_BEHIND / self.broods.patience
            self.weighted_share = SHARE_WHEN_LEVEL if weighted >= evolved else behind

    def solve_exactly(self, most_entries: int = LARGEST_TREE) -> Steps[None]:
        """Solve it through the junction tree, if that has no more entries."""
        most_entries = min(most_entries, LARGEST_TREE)
        worth_a_look = not self.solved and ENTRIES_PER_PAIR * self.pairs <= most_entries
        if worth_a_look and self._entries <= most_entries:
            yield from self._prove(maximize_exactly(self.function, LARGEST_CLIQUE).best_x)

    def _prove(self, optimum: Ints) -> Steps[None]:
        self.run.proven = self.function is self.run.problem
        yield from self.best.offer(optimum[None])
        self.best.solved = True

    @functools.cached_property
    def _entries(self) -> float:
        if self.function.balanced:
            return math.inf
        cost = exact_cost(self.function, LARGEST_CLIQUE)
        return cost.entries if cost.fits else math.inf

    @functools.cached_property
    def _weigher(self) -> Weigher:
        return Weigher(self.function, self.run.random)

    def _uniform(self) -> Strings:
        return uniform_strings(self.function, 1, self.run.random)

    def _try_spins(self) -> Steps[None]:
        """Go on with the function as a spin glass, if 16 bits hold its couplings well enough."""
        self.spins_to_try = False
        glass = SpinGlass(self.function)
        yield from self.best.spend(self.size)
        while glass.eliminate(self.run.random):
            yield from self.best.spend(self.size)
        if not len(glass.couplings):
            yield from self._prove(glass.restored(np.zeros(1, np.int64)))
            return
        if broods := (yield from SpinBroods.if_precise(self.best, glass)):
            self.broods = broods
            self.weighted_share /= broods.patience

    def _evolve(self) -> Steps[float]:
        """Breed annealed strings until a generation brings nothing. Gives their best score."""
        sweeps = self.sweeps
        strings, scores = yield from self.broods.founders(self.population, sweeps)
        if self._longer_anneals_gain_more(scores):
            yield from self.best.report(scores)
            self.sweeps *= 2
            return float(scores.max())
        size = len(strings)
        self.population = min(size * 3 // 2, largest_population(self.run))
        self.sweeps = sweeps * 4 // 3
        while not self.solved:
            yield from self.best.report(scores)
            new, new_scores = yield from self.broods.offspring(strings, scores, sweeps)
            worst = scores.min()
            strings, scores = strings.join(new), np.concatenate([scores, new_scores])
            kept = selection.truncation(scores, size, self.run.random)
            strings, scores = strings.take(kept), scores[kept]
            if scores.min() <= worst + self.function.tolerance:
                break
        return float(scores.max())

    def _longer_anneals_gain_more(self, scores: Floats) -> bool:
        """Whether the last step in sweeps gained more than selection would: a standard deviation.

        The former grows with n and the latter with √n, so large functions get long anneals.
        """
        mean, deviation = kernels.selection.mean_and_deviation(scores, -math.inf)
        gain, self.founders_mean = mean - self.founders_mean, mean
        return not self.function.balanced and gain > deviation + self.function.tolerance
