"""A search of a black box that learns linkage and needs no population size.

It is a population pyramid. New strings enter at the bottom. At each level a string takes groups
of variables from that level's strings, and if it gains by that, a copy joins the level above.
"""

import numpy as np

from eda_core import kernels
from eda_core.algorithms.base import Run
from eda_core.arrays import Bytes, Floats, Words
from eda_core.solver.populations import feasible_strings, largest_population
from eda_core.steps import Lane
from eda_core.strings import Strings
from eda_core.structure.linkage_tree import Groups, linkage_tree

REMEMBERED = 2**18  # Scores kept by the hash of their string, so that few are asked for twice.


class Pyramid:
    def __init__(self, run: Run, lanes: int) -> None:
        self.run, self.lanes = run, lanes
        self.levels: list[Bytes] = []
        self.members: set[int] = set()  # The hashes of all levels' strings.
        self.rounds = 0
        self.codes = run.random.words(run.problem.n)  # A hash is the XOR of those of the ones.
        self.memory = (self.codes, np.zeros(REMEMBERED, np.uint64), np.zeros(REMEMBERED))

    def lane(self) -> Lane:
        """Send new strings up the pyramid, more of them each time."""
        while True:
            self.rounds += 1
            count = min(4 + 2 * self.rounds // self.lanes, largest_population(self.run))
            yield from self._send_up(max(1, count // self.lanes))

    def _send_up(self, count: int) -> Lane:
        rows, scores = yield from feasible_strings(self.run, count)
        # One pass only: local optima would be too much alike to show the linkage.
        yield from self._flip_each(rows, scores)
        self._join(0, rows)
        level = 0
        while level < len(self.levels):
            donors, before = self.levels[level], scores.copy()
            groups = linkage_tree(Strings.pack(donors), self.run.random)
            yield from self._mix(rows, scores, groups, donors)
            level += 1
            self._join(level, rows[scores > before])

    def _flip_each(self, rows: Bytes, scores: Floats) -> Lane:
        singles = Groups.singles(self.run.random.permutation(self.run.problem.n))
        return self._mix(rows, scores, singles, rows[:0])

    def _mix(self, rows: Bytes, scores: Floats, groups: Groups, donors: Bytes) -> Lane:
        """Try each group on each string, in place: see `kernels.mixing.step`."""
        random, step = self.run.random, kernels.mixing.step
        progress = np.zeros((len(rows), 3), np.int64)
        progress[:, kernels.mixing.OFFSET] = random.integers(len(groups.ranges), len(rows))
        lanes = (rows, scores, self._hashes(rows), progress, np.empty(rows.shape, np.int64))
        arguments, told = (random.state, lanes, tuple(groups), donors, self.memory), np.empty(0)
        while True:
            words, count = step(*arguments, told)
            if not count:
                return
            told = yield Strings(np.ascontiguousarray(words[:, : -(-count // 64)]), count)

    def _hashes(self, rows: Bytes) -> Words:
        # The complement, since 0 marks an empty place in the memory.
        return ~np.bitwise_xor.reduce(rows * self.codes, axis=1)

    def _join(self, level: int, rows: Bytes) -> None:
        """Add to a level those of the strings that the pyramid does not hold yet."""
        new = {code: i for i, code in enumerate(self._hashes(rows).tolist())}
        rows = rows[[i for code, i in new.items() if code not in self.members]]
        self.members.update(new)
        if level < len(self.levels):
            self.levels[level] = np.concatenate([self.levels[level], rows])
        elif len(rows):
            self.levels.append(rows)
