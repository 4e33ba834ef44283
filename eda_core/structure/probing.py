"""Linkage probing: the sub-functions of a black box, from few evaluations.

Strings are named by the variables in which they differ from one base string. Where the function
and the polynomial found so far disagree, a chain of flips is halved down to the variable at which
the disagreement starts. That variable is held, the flips before it are halved in turn, and so on.
The held variables are a monomial, and evaluating all their subsets gives its coefficient.
"""

import itertools
import sys
from typing import Protocol

import numpy as np

from eda_core import kernels
from eda_core.arrays import Ints
from eda_core.problems.additive import ADF
from eda_core.problems.base import Problem
from eda_core.random import Random
from eda_core.spaces import Subsets
from eda_core.steps import Asking, Steps
from eda_core.strings import Strings
from eda_core.structure.polynomial import Monomial, Polynomial

MAX_ORDER = 8  # Variables in one sub-function. Each more doubles what giving up costs.
PROBES_PER_VARIABLE = 400
BUDGET_SHARE = 0.75  # Of the evaluations that the run has left.
AGREEMENTS = 256  # So many random strings in a row must agree with the polynomial.
CHECKED_AT_ONCE = 16
LARGEST_SCORE = 1e290  # Beyond it, sums of scores could overflow.
ROUNDING = 8 * sys.float_info.epsilon  # Of one score, as a share of the largest.


class Unsettled(Exception):
    """The function is noisy, infeasible somewhere, of high order, or too costly to probe."""


class Probed(Protocol):
    """What probing needs of a run."""

    problem: Problem
    random: Random

    @property
    def evaluations_left(self) -> float: ...


def probe(run: Probed, base: Ints | None = None) -> Steps[ADF | None]:
    """The run's function as an additive one, or None where probing does not settle.

    The answer agrees with many random strings, which makes it a good guess and no more.
    `base` is the string to probe around, by default a random one.
    """
    base = run.random.integers(2, run.problem.n) if base is None else base
    if isinstance(run.problem.space, Subsets):
        return None
    allowance = min(PROBES_PER_VARIABLE * len(base), BUDGET_SHARE * run.evaluations_left)
    try:
        polynomial = yield from Prober(run.problem, run.random, base, allowance).recover()
    except Unsettled:
        return None
    return polynomial.as_additive(run.problem.minimize)


class Prober:
    """Several generators of one prober may run side by side."""

    def __init__(self, problem: Problem, random: Random, base: Ints, allowance: float) -> None:
        self.problem, self.random, self.allowance = problem, random, allowance
        self.polynomial = Polynomial(base, 0.0, MAX_ORDER)
        self.known: dict[Monomial, float] = {}  # The scores of small sets of flips.
        self.tabulated: set[Monomial] = {()}  # Sets whose coefficient is known, be it zero.
        self.rounding = 0.0  # Of one score. Whole numbers have none.

    def recover(self) -> Asking[Polynomial]:
        n, random = self.problem.n, self.random
        nothing = np.empty(0, np.int64)
        first, again = yield from self.evaluate([nothing, nothing])
        self.polynomial.constant = self.known[()] = first
        if self.residual(nothing, again) or 2 * n > self.allowance:
            raise Unsettled
        yield from self.tabulate([(variable,) for variable in range(n)])
        chains, agreed = [random.permutation(n)], 0
        while agreed < AGREEMENTS:
            scores = yield from self.evaluate(chains)
            for chain, score in zip(chains, scores, strict=True):
                agreed += 1
                if self.residual(chain, score):
                    agreed = 0
                    yield from self.explain(chain, 0, 0, len(chain), score)
            chains = [self.random_chain() for _ in range(min(agreed + 1, CHECKED_AT_ONCE))]
        return self.polynomial

    def random_chain(self) -> Ints:
        """Mostly a uniform string; else a dense one, which shows monomials of high order."""
        draws = self.random.floats(self.problem.n + 1)
        share, draws = max(0.5, 2 * draws[0] - 1), draws[1:]
        return draws.argsort()[: np.count_nonzero(draws < share)]

    def explain(
        self, chain: Ints, held: int, low: int, high: int, score: float, split: int = 0
    ) -> Asking[None]:
        """Add monomials until the polynomial gives chain[:high] its score, as it does not now.

        It agrees on chain[:low] already, and what it lacks is taken to contain chain[:held].
        """
        while high - low > 1:
            middle = split if low < split < high else (low + high) // 2
            found = len(self.polynomial.coefficients)
            part = yield from self._score(chain[:middle])
            if found < len(self.polynomial.coefficients) and not self.residual(chain[:high], score):
                return  # Another generator has explained it meanwhile.
            if self.residual(chain[:middle], part):
                yield from self.explain(chain, held, low, middle, part)
                if not self.residual(chain[:high], score):
                    return
            low = middle
        yield from self._hold(chain[:high], held, score)

    def _hold(self, chain: Ints, held: int, score: float) -> Asking[None]:
        """Hold the chain's last variable as well, and search the flips before it."""
        if held == MAX_ORDER:
            raise Unsettled
        flips = chain.tolist()
        core, rest = flips[:held] + flips[-1:], flips[held:-1]
        if (monomial := tuple(sorted(core))) not in self.tabulated:
            yield from self.tabulate([monomial])
        if not rest or not self.residual(chain, score):
            return
        # Variables that are linked to all the held ones are the likeliest, so they go first.
        linked = set.intersection(*[self.polynomial.neighbours[v] for v in core]) if held else ()
        near = [v for v in rest if v in linked]
        chain, held = np.array(core + near + [v for v in rest if v not in linked]), held + 1
        yield from self.explain(chain, held, held, len(chain), score, held + len(near))

    def tabulate(self, sets: list[Monomial]) -> Asking[None]:
        """Find the coefficients of these sets and of all their subsets."""
        new: list[Monomial] = []
        listed: set[Monomial] = set()
        while sets := [
            s for s in dict.fromkeys(sets) if s not in self.tabulated and s not in listed
        ]:
            listed.update(sets)
            new = sets + new
            sets = [part for s in sets for part in itertools.combinations(s, len(s) - 1)]
        arrays = {flips: np.array(flips) for flips in new}
        if unknown := [flips for flips in new if flips not in self.known]:
            scores = yield from self.evaluate([arrays[flips] for flips in unknown])
            self.known.update(zip(unknown, scores, strict=True))
        for flips in new:  # Subsets come first, so what is left over is the set's own part.
            if flips not in self.tabulated:
                self.tabulated.add(flips)
                if coefficient := self.residual(arrays[flips], self.known[flips]):
                    self.polynomial.add(flips, coefficient)

    def residual(self, flips: Ints, score: float) -> float:
        """The score less the polynomial, or 0 where rounding explains that."""
        residual, summands = self.polynomial.residual(flips, score)
        return residual if abs(residual) > self.rounding * summands else 0.0

    def _score(self, flips: Ints) -> Asking[float]:
        if len(flips) > MAX_ORDER:
            return (yield from self.evaluate([flips]))[0]
        key = tuple(sorted(flips.tolist()))
        if key not in self.known:
            (self.known[key],) = yield from self.evaluate([flips])
        return self.known[key]

    def evaluate(self, batch: list[Ints]) -> Asking[list[float]]:
        self.allowance -= len(batch)
        if self.allowance < 0:
            raise Unsettled
        ends = np.array(list(itertools.accumulate(map(len, batch))))
        flips = batch[0] if len(batch) == 1 else np.concatenate(batch)
        words = kernels.polynomial.flipped_copies(self.polynomial.base, flips, ends)
        return [self.checked(score) for score in (yield Strings(words, len(batch))).tolist()]

    def checked(self, score: float) -> float:
        if score <= self.problem.ranking.floor or abs(score) > LARGEST_SCORE:
            raise Unsettled
        if abs(score) >= 2**53 or not score.is_integer():
            self.rounding = max(self.rounding, ROUNDING * abs(score))
        return score
