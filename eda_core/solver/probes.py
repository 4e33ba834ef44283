"""Probing that can be put off: it knows at each step about how much more it will cost."""

import contextlib
import math
from collections.abc import Iterator

from eda_core.algorithms.base import Run
from eda_core.arrays import Ints
from eda_core.problems.additive import ADF
from eda_core.steps import Lane
from eda_core.structure.polynomial import Monomial
from eda_core.structure.probing import AGREEMENTS, MAX_ORDER, PROBES_PER_VARIABLE, Prober, Unsettled

FIRST_STAGE, STAGE_GROWTH = 6, 1.15
# The promise falls by this factor for each variable by which a monomial is larger than is usual,
# and twice more for each by which it is larger than all that a whole chain showed.
USUAL_ORDER, DOUBT_PER_ORDER = 5, 4.0
LEAST_ACTIVE, PROMISE_ON_PLATEAU = 0.5, 0.01
FIRST_GUESSES, GUESSES_PER_HIT = 32, 4
FIRST_AGREEMENTS = 16  # After so many the polynomial is worth solving, though its test goes on.


class Probes(Prober):
    """Each lane explains ever longer parts of a chain of its own, and then random strings."""

    def __init__(self, run: Run, base: Ints, score: float) -> None:
        self._granted = PROBES_PER_VARIABLE * len(base)
        super().__init__(run.problem, run.random, base, self._granted)
        self.polynomial.constant = self.known[()] = score
        self.has_given_up = False
        self._shares: list[float] = []  # How much of each lane's chain is explained.
        self._routine = 0  # The probes that a function with no interactions would need too.
        self._agreed = self._explaining = 0
        self._order_of_chain = MAX_ORDER  # The largest that was known when a chain ended.
        self._guesses_left = FIRST_GUESSES
        self._given = -1  # The size of the polynomial that was last given out.

    @property
    def projected_cost(self) -> float:
        """Of all probing, if interactions are as frequent as so far.

        A part of a chain holds a share of the pairs that is its own share squared. Where larger
        monomials have turned up, far more of them are to come.
        """
        n, on_interactions = self.problem.n, self._granted - self.allowance - self._routine
        power = max(2, self.polynomial.order - 2)
        seen = 1 - math.prod(1 - share**power for share in self._shares)
        return n + FIRST_AGREEMENTS + on_interactions / max(seen, (FIRST_STAGE / n) ** power)

    @property
    def promise(self) -> float:
        """From 0 to 1, how likely it seems that the polynomial will be whole and of use.

        Large monomials tend to be followed by larger ones. And where most variables do nothing,
        the base lies on a plateau, which hides what they do elsewhere.
        """
        tried = max(self._shares, default=0) * self.problem.n
        if tried >= 2 * FIRST_STAGE and len(self.polynomial.neighbours) < LEAST_ACTIVE * tried:
            return PROMISE_ON_PLATEAU
        order = self.polynomial.order
        doubts = max(0, order - USUAL_ORDER) + 2 * max(0, order - self._order_of_chain)
        return DOUBT_PER_ORDER**-doubts

    @property
    def has_news(self) -> bool:
        """Whether there is a structure that has not been given out."""
        is_settled = self._agreed >= FIRST_AGREEMENTS and not self._explaining
        is_new = self._given < len(self.polynomial.coefficients)
        return is_settled and is_new and not self.has_given_up

    def structure(self) -> ADF:
        self._given = len(self.polynomial.coefficients)
        return self.polynomial.as_additive(self.problem.minimize)

    def lane(self) -> Lane:
        try:
            self.checked(self.polynomial.constant)
            yield from self._own_chain()
            while self._agreed < AGREEMENTS:
                chain = self.random_chain()
                yield from self._account_for(chain, 0, len(chain))
                self._agreed += 1
        except Unsettled:
            self.has_given_up = True

    def _own_chain(self) -> Lane:
        n, index = self.problem.n, len(self._shares)
        chain = self.random.permutation(n)
        self._shares.append(0.0)
        for low, high in _stages(n):
            singles = [(v,) for v in chain[low:high].tolist() if (v,) not in self.tabulated]
            self._routine += sum(single not in self.known for single in singles)
            yield from self.tabulate(list(singles))
            yield from self._account_for(chain, low, high)
            self._shares[index] = high / n
        self._order_of_chain = min(self._order_of_chain, max(2, self.polynomial.order))

    def _account_for(self, chain: Ints, low: int, high: int) -> Lane:
        self._routine += 1
        (score,) = yield from self.evaluate([chain[:high]])
        if self.residual(chain[:high], score):
            self._explaining += 1
            yield from self.explain(chain, 0, low, high, score)
            self._agreed, self._explaining = 0, self._explaining - 1

    def _hold(self, chain: Ints, held: int, score: float) -> Lane:
        """Only for as long as the chain without its last variable agrees.

        Monomials that cancel each other hide there until one of them is found. To go on then
        would blame the held variables for the others, and hold ever more of them.
        """
        before, found = (yield from self._score(chain[:-1])), -1
        while found < len(self.polynomial.coefficients) and self.residual(chain, score):
            found = len(self.polynomial.coefficients)
            if len(chain) > held + 1 and self.residual(chain[:-1], before):
                yield from self.explain(chain, held, held, len(chain) - 1, before)
            else:
                yield from self._while_agreeing(
                    super()._hold(chain, held, score), chain[:-1], before
                )

    def tabulate(self, sets: list[Monomial]) -> Lane:
        """Then guess at larger monomials within cliques, for as long as that spares searches."""
        yield from super().tabulate(sets)
        while sets := list(dict.fromkeys(self._extensions(sets)))[: self._guesses_left]:
            self._guesses_left -= len(sets)
            yield from super().tabulate(sets)
            hits = sum(each in self.polynomial.coefficients for each in sets)
            self._guesses_left += GUESSES_PER_HIT * hits

    def _extensions(self, sets: list[Monomial]) -> Iterator[Monomial]:
        polynomial = self.polynomial
        for each in sets:
            if 1 < len(each) < polynomial.order and each in polynomial.coefficients:
                linked = set.intersection(*(polynomial.neighbours[v] for v in each)) - set(each)
                larger = (tuple(sorted((*each, v))) for v in sorted(linked))
                yield from (monomial for monomial in larger if monomial not in self.tabulated)

    def _while_agreeing(self, steps: Lane, flips: Ints, score: float) -> Lane:
        found = len(self.polynomial.coefficients)
        with contextlib.suppress(StopIteration):
            batch = next(steps)
            while found == len(self.polynomial.coefficients) or not self.residual(flips, score):
                found = len(self.polynomial.coefficients)
                batch = steps.send((yield batch))


def _stages(n: int) -> Iterator[tuple[int, int]]:
    low, high = 0, min(n, FIRST_STAGE)
    while low < n:
        yield low, high
        low, high = high, min(n, math.ceil(STAGE_GROWTH * high))
