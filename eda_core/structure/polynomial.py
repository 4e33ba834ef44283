"""A function as a sparse polynomial around a base string (Mühlenbein and Höns, theorem 17)."""

import itertools
from collections import defaultdict

import numpy as np

from eda_core import kernels
from eda_core.arrays import Ints
from eda_core.problems.additive import ADF
from eda_core.problems.terms import Terms

Monomial = tuple[int, ...]  # Variables in rising order.


class Polynomial:
    """The score of the base, plus the coefficient of each monomial that is wholly flipped."""

    def __init__(self, base: Ints, constant: float, max_order: int) -> None:
        self.base = base
        self.constant = constant
        self.coefficients: dict[Monomial, float] = {}
        self.order = 0  # Of its largest monomial.
        self.neighbours: defaultdict[int, set[int]] = defaultdict(set)
        # The same once more, in the layout of `kernels.polynomial`.
        self._first = np.full(len(base), -1, np.int64)
        self._monomials = np.zeros((64, 2 + max_order), np.int64)
        self._values = np.zeros(64)

    def add(self, monomial: Monomial, coefficient: float) -> None:
        t = len(self.coefficients)
        if t == len(self._values):
            self._monomials = np.concatenate([self._monomials] * 2)
            self._values = np.concatenate([self._values] * 2)
        self._monomials[t, : 2 + len(monomial)] = self._first[monomial[0]], len(monomial), *monomial
        self._first[monomial[0]] = t
        self.order = max(self.order, len(monomial))
        self._values[t] = self.coefficients[monomial] = coefficient
        for variable in monomial:
            self.neighbours[variable].update(monomial)

    def residual(self, flips: Ints, score: float) -> tuple[float, float]:
        """What the polynomial leaves unexplained, and how many scores went into that figure."""
        value, summands = kernels.polynomial.evaluate(
            flips, self._first, self._monomials, self._values
        )
        return score - self.constant - value, summands

    def as_additive(self, minimize: bool) -> ADF:
        """One sub-function for each monomial that no other contains, in a problem's own sense."""
        left = {(): self.constant, **self.coefficients}
        tables: defaultdict[int, list[list[float]]] = defaultdict(list)
        scopes: defaultdict[int, list[Monomial]] = defaultdict(list)
        for scope in sorted(self.coefficients, key=len, reverse=True) or [(0,)]:
            if scope in left or () in left:
                choices = itertools.product((False, True), repeat=len(scope))
                subsets = (tuple(itertools.compress(scope, chosen)) for chosen in choices)
                tables[len(scope)].append([left.pop(subset, 0.0) for subset in subsets])
                scopes[len(scope)].append(scope)
        terms = Terms.from_tables([])
        for k, rows in tables.items():
            values = np.reshape(rows, (-1, *(2,) * k))
            for axis in range(1, k + 1):  # An entry is the sum over the subsets of its flips.
                values = values.cumsum(axis)
            values = values.reshape(len(rows), -1) * (-1 if minimize else 1)
            terms = terms.join(Terms.alike(np.array(scopes[k]), values))
        n = len(self.base)
        return ADF(n, terms.relabelled(np.arange(n), self.base), minimize=minimize)
