"""The search that is good at any budget: steps from the best strings, which a model chooses."""

import math
from typing import NamedTuple

import numpy as np

from eda_core import kernels
from eda_core.algorithms.base import Run
from eda_core.arrays import Bytes
from eda_core.solver.memory import Memory
from eda_core.solver.moves import CROSS, KINDS, SCAN, SWAP, Move, Moves, moved
from eda_core.solver.surrogate import Surrogate
from eda_core.steps import Lane
from eda_core.strings import Strings

FIRST_STRINGS, BATCH = 8, 4
ELITE, CHILDREN = 6, 32
BOLDNESS = 1.05
MERGE_EVERY = 1.3
MERGE_MOST = 0.15
LAG_SIZE = 0.28
LAG_BOLD = 0.05
MUT_POWER = 0.5
MUTATION = 0.42
TRIES = 24
PARENT_DEPTH = 0.1
PATIENCE = 3.0
KICK = 0.1
TRUST, NOISE_SHARE, NOISE_ELITE = 0.4, 0.5, 8
GOLDEN = (math.sqrt(5) - 1) / 2


class Child(NamedTuple):
    x: Bytes
    move: Move | None = None
    parent: Bytes | None = None  # The best string when it was made,
    parent_score: float = math.inf  # with its score.


class Breeder:
    def __init__(self, run: Run, memory: Memory, lanes: int) -> None:
        self.run, self.memory, self.n = run, memory, run.problem.n
        self.batch = max(1, BATCH // lanes)
        self.lag = max(1.0, lanes / BATCH)
        self.same_ones = not run.problem.space.free
        self.model = Surrogate(self.n)
        self.elite: list[tuple[float, Bytes]] = []  # The best first, and of equal ones the newest.
        self.made = self.fitted_at = self.gained_at = self.restarts = 0
        self.is_flat = True  # Whether all scores have been the same.
        self.gains: dict[int, int] = {}  # Bits that gained in other children, with their values.
        self.merged_at = 0
        self.scanned = np.zeros(self.n, bool)
        self._start_moves()

    def _start_moves(self) -> None:
        self.moves = Moves(self.n, [SWAP, CROSS] if self.same_ones else list(KINDS), self.lag)
        self.least_size = self.moves.least_size = self.moves.least_size * self.lag**LAG_SIZE

    @property
    def favourite(self) -> Bytes | None:
        return self.elite[0][1] if self.elite else None

    def lane(self) -> Lane:
        problem = self.run.problem
        while True:
            children = [self._child() for _ in range(self.batch)]
            strings = Strings.pack(np.array([child.x for child in children]))
            repaired = problem.repair(strings, self.run.random)
            if repaired is not strings:
                rows = repaired.rows(dtype=np.uint8)
                children = [c._replace(x=x) for c, x in zip(children, rows, strict=True)]
            for child, score in zip(children, (yield repaired).tolist(), strict=True):
                self._learn(child, score)

    def adopt(self, x: Bytes, score: float) -> None:
        """Take in a string from elsewhere."""
        self._learn(Child(x), score)

    def _child(self) -> Child:
        self.made += 1
        lacks_data = self.made <= FIRST_STRINGS or self.model.seen < BATCH
        if lacks_data or (self.is_flat and self.run.random.floats(1)[0] < 0.7):
            return Child(self._random_string())
        if self.model.seen - self.fitted_at >= 2 * (1 + min(self.n, 1000) // 200):
            self._refit()
        score, best = self.elite[0]
        if self.gains and self.made >= self.merged_at + MERGE_EVERY * self.lag:
            x, self.merged_at = best.copy(), self.made
            x[list(self.gains)] = list(self.gains.values())
            self.gains = {}
            if not self.memory.knows(x):
                return Child(x, None, best, score)
        for tries in range(TRIES):
            *uniform, depth = self.run.random.floats(5).tolist()
            move = self.moves.draw(uniform, tries / 8)
            if move.kind == CROSS:
                x = self._crossed(tries)
                move = Move(CROSS, int(np.count_nonzero(x != best)))
            else:
                place = min(len(self.elite) - 1, int(-PARENT_DEPTH * math.log1p(-depth)))
                x = self._stepped(self.elite[place][1], move, tries)
            if not self.memory.knows(x):
                return Child(x, move, best, score)
        return Child(self._random_string())

    def _random_string(self) -> Bytes:
        """Of a density between a few ones and a few zeros, since good strings are often sparse."""
        lean = 2 * ((0.5 + GOLDEN * (self.made - 1)) % 1) - 1
        odds = max(2.0, self.n / 3) ** (lean * math.sqrt(abs(lean)))
        return (self.run.random.floats(self.n) < odds / (1 + odds)).astype(np.uint8)

    def _stepped(self, x: Bytes, move: Move, tries: int) -> Bytes:
        model, boldness = self.model, BOLDNESS * (1 + tries / 4) * self.lag**LAG_BOLD
        state = self.run.random.state
        gains = kernels.breeding.drawn_gains(state, x, model.slopes, model.doubts, boldness)
        if move.kind != SCAN:
            return moved(x, gains, move)
        if self.scanned.all():
            self.scanned[:] = False
        child = moved(x, np.where(self.scanned, -np.inf, gains), move)
        self.scanned |= child != x
        return child

    def _crossed(self, tries: int) -> Bytes:
        """Of several children of the elite, the new one that the model likes best."""
        n, age = self.n, self.model.seen
        flips = MUTATION * 50 * (n / 100) ** 0.8 / math.sqrt(age * (1 + age / n))
        rows, worth = kernels.breeding.children(
            self.run.random.state,
            np.array([x for _, x in self.elite]),
            CHILDREN,
            max(flips, 1 + tries / 8, self.moves.least_size),
            self.same_ones,
            self.model.slopes,
        )
        order = np.argsort(-worth - self.model.worth_of_counts(rows), kind="stable")
        return next((rows[i] for i in order if not self.memory.knows(rows[i])), rows[0]).copy()

    def _refit(self) -> None:
        model = self.model
        model.fit(self.elite[0][1])
        self.fitted_at = model.seen
        if self.run.archive.noisy:
            self._allow_for_noise()

    def _allow_for_noise(self) -> None:
        """Choose the elite mostly by the model, and keep steps large enough to show."""
        model = self.model
        order = np.argsort((1 - TRUST) * model.residuals - model.ranks, kind="stable")[:NOISE_ELITE]
        typical = float(np.sort(model.latest(16))[-4:][0])
        self.elite = [(typical, model.rows[i].copy()) for i in order]
        latest = model.latest(32)
        _, spread = kernels.selection.mean_and_deviation(latest, self.run.problem.ranking.floor)
        is_drowned = self.run.archive.noise > NOISE_SHARE * spread
        size = self.moves.least_size * (1.03 if is_drowned else 1 / 1.03)
        self.moves.least_size = min(
            max(size, self.least_size), max(self.least_size, NOISE_MOST * self.n)
        )

    def _learn(self, child: Child, score: float) -> None:
        x, elite = child.x, self.elite
        self.model.add(x, score)
        record = elite[0][0] if elite else -math.inf
        self.is_flat &= not elite or score == record
        if child.move:
            self.moves.learn(child.move, score, child.parent_score)
        if self.run.archive.noisy and elite:
            return
        if min(score, record) > child.parent_score:
            # Another child gained meanwhile. The changes of the lesser one may suit the better.
            lesser, better = (x, elite[0][1]) if score < record else (elite[0][1], x)
            changed = ((lesser != child.parent) & (lesser != better)).nonzero()[0]
            if len(changed) <= MERGE_MOST * self.n:
                self.gains.update(zip(changed.tolist(), lesser[changed].tolist(), strict=True))
        if score > record:
            self.gained_at = self.model.seen
        if len(elite) < ELITE or score >= elite[-1][0]:
            elite.insert(sum(other > score for other, _ in elite), (score, x))
            del elite[ELITE:]
        if self.model.seen - self.gained_at > PATIENCE * self.n:
            self._restart()

    def _restart(self) -> None:
        assert self.run.best_x is not None
        self.restarts += 1
        self.gained_at = self.model.seen
        kick = Move(SWAP, max(1, int(KICK * self.n / 2)))
        x = moved(self.run.best_x.astype(np.uint8), self.run.random.floats(self.n), kick)
        self.elite = [(-math.inf, x)]


NOISE_MOST = 0.1
