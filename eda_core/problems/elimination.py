"""Variable elimination on a function's terms: a cheap order, its cost, and the best string."""

import itertools
import math

import numpy as np

from eda_core import kernels
from eda_core.arrays import Floats, Ints, Words
from eda_core.problems.terms import Terms
from eda_core.random import Random

MAX_BYTES = 2**31
# Each attempt's `easy` (see `kernels.triangulation.eliminate`): least fill-in alone, then sweeps.
ATTEMPTS = (62, 2, 4, 62, 6, 3, 62, 8)
FIRST_ATTEMPTS, MOST_ATTEMPTS = 3, 96
ENTRIES_PER_STEP = 10_000  # Another attempt pays while tables have more for each variable.
HOPELESS = 2.0**40  # No further attempt would bring so many entries down to what memory holds.

Triangulation = tuple[Ints, ...]  # The arguments of `Elimination`.


class Elimination:
    """A triangulated graph, held as the elimination that made it.

    Step s removes the variable order[s], whose neighbours then are
    separators[start[s]:start[s + 1]], in the order in which they go. `parent[s]` is the step of
    the first of them, or −1.
    """

    def __init__(self, order: Ints, start: Ints, neighbours: Ints) -> None:
        self.n = n = len(order)
        self.order, self.start = order, start
        self.widths = np.diff(start)
        self.largest = int(self.widths.max()) + 1  # The variables of the largest clique.
        self.entries = _entries(start)
        self.step_of = np.empty(n, np.int64)
        self.step_of[order] = np.arange(n)
        steps = np.sort(np.repeat(np.arange(n), self.widths) * n + self.step_of[neighbours]) % n
        self.separators = order[steps]
        self.parent = np.full(n, -1)
        self.parent[self.widths > 0] = steps[start[:-1][self.widths > 0]]

    def separator(self, step: int) -> tuple[int, ...]:
        return tuple(self.separators[self.start[step] : self.start[step + 1]].tolist())

    def table_start(self, sizes: Ints) -> Ints:
        """Where each variable's table starts in one array, given the size of each step's."""
        return np.concatenate([[0], np.cumsum(sizes[self.step_of])])


def _entries(start: Ints) -> float:
    """How many table entries one pass over the tree visits."""
    counts = np.bincount(np.diff(start)).tolist()
    return float(sum(count << (width + 1) for width, count in enumerate(counts)))


def triangulate(n: int, edges: Ints, limit: int) -> Triangulation | int:
    """The cheapest tree found or, failing that, the smallest clique that stopped an attempt."""
    random = Random(0, "triangulation")
    best, entries, obstacle = None, math.inf, n
    for attempt, easy in zip(range(MOST_ATTEMPTS), itertools.cycle(ATTEMPTS)):
        further = attempt >= FIRST_ATTEMPTS
        if further and not attempt * n * ENTRIES_PER_STEP < entries < HOPELESS:
            break
        ties = random.permutation(n) if further else np.arange(n)
        *found, stopped_by = kernels.triangulation.eliminate(n, edges, ties, easy, limit)
        if stopped_by:
            obstacle = min(obstacle, stopped_by)
        elif (cost := _entries(found[1])) < entries:
            best, entries = found, cost
            if len(found[2]) <= len(edges) or cost <= 8 * n:  # No edge added, or cliques of three.
                break
    return tuple(best) if best else obstacle


def working_bytes(tree: Elimination, kept: float) -> float:
    """The results that wait at one time, and `kept` bytes for each separator's configuration."""
    sizes = np.ldexp(1.0, tree.widths)
    used_at = np.where(tree.parent < 0, np.arange(tree.n), tree.parent)
    waiting = np.cumsum(sizes - np.bincount(used_at + 1, sizes, tree.n + 1)[:-1])
    return 8 * float(waiting.max()) + kept * tree.entries / 2


def best_string(tree: Elimination, terms: Terms) -> Ints:
    table_start = tree.table_start(1 << np.maximum(tree.widths - 6, 0))  # 64 choices to a word.
    choices = np.empty(table_start[-1], np.uint64)
    collect(tree, terms, table_start, choices, np.empty(0))
    return kernels.elimination.follow(tree.order, tree.start, tree.separators, table_start, choices)


def collect(
    tree: Elimination, terms: Terms, table_start: Ints, choices: Words, conditionals: Floats
) -> float:
    """Run `kernels.elimination.collect`. A term enters where the first of its variables goes."""
    constant = np.diff(terms.start) == 0
    steps = np.full(len(constant), tree.n - 1)
    steps[~constant] = np.minimum.reduceat(
        tree.step_of[terms.variables], terms.start[:-1][~constant]
    )
    receivers = np.concatenate([tree.parent, steps])
    inputs = receivers.argsort(kind="stable")
    input_start = np.cumsum(np.bincount(receivers + 1, minlength=tree.n + 1))
    return kernels.elimination.collect(
        tree.order,
        tree.start,
        tree.separators,
        input_start,
        inputs,
        *terms,
        table_start,
        choices,
        conditionals,
    )
