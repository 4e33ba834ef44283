"""Exact answers through the junction tree (Mühlenbein and Höns, theorems 9 and 11)."""

import math
from typing import NamedTuple

from eda_core.arrays import Ints
from eda_core.errors import Unsuitable
from eda_core.problems.additive import ADF, require_additive
from eda_core.problems.base import Problem
from eda_core.problems.elimination import MAX_BYTES, best_string, working_bytes
from eda_core.structure.junction import CLIQUE_LIMIT, JunctionTree, TooWide, junction_tree


class Maximum(NamedTuple):
    """A best string, with its value in the problem's own terms."""

    best_x: Ints
    best_f: float

    @property
    def feasible(self) -> bool:
        """If not, no string is."""
        return math.isfinite(self.best_f)


class Cost(NamedTuple):
    """What `maximize_exactly` takes. Its time is in proportion to `entries`."""

    largest: int  # Variables in the largest factor: a lower bound where the rest is infinite.
    entries: float
    bytes: float

    @property
    def fits(self) -> bool:
        return self.bytes <= MAX_BYTES


def require_unconstrained(problem: Problem, who: str) -> ADF:
    """The problem, if its sub-functions say all there is to say about it."""
    additive = require_additive(problem, who)
    if additive.balanced:
        raise Unsuitable(
            f"{who} works on the sub-functions alone, and cannot keep the two sides of "
            f"{type(problem).__name__} equal. Use an algorithm that selects, such as fda or lfda."
        )
    return additive


def exact_cost(problem: Problem, limit: int = CLIQUE_LIMIT) -> Cost:
    """The cost of `maximize_exactly`; infinite if a factor would pass `limit` variables."""
    try:
        tree = junction_tree(require_unconstrained(problem, "The exact solver"), limit)
    except TooWide as refusal:
        return Cost(refusal.size, math.inf, math.inf)
    return Cost(tree.largest, tree.entries, working_bytes(tree, 1 / 8))


def maximize_exactly(problem: Problem, limit: int = CLIQUE_LIMIT) -> Maximum:
    """The optimum of an additive problem, in its own sense, by dynamic programming."""
    additive = require_unconstrained(problem, "The exact solver")
    tree = junction_tree(additive, limit)
    require_memory(tree, 1 / 8)
    x = best_string(tree, additive.score_terms)
    return Maximum(x, problem(x))


def require_memory(tree: JunctionTree, kept: float) -> None:
    if (needed := working_bytes(tree, kept)) > MAX_BYTES:
        raise Unsuitable(
            f"The junction tree has a factor of {tree.largest} variables (2^{tree.largest} "
            f"entries). Its tables need {needed / 2**30:,.1f} GiB, and the limit is "
            f"{MAX_BYTES // 2**30} GiB. Use an approximate method."
        )
