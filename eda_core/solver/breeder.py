"""The search that is good at any budget: steps from the best strings, which a model chooses."""

import math
from typing import NamedTuple

import numpy as np

from eda_core import kernels
from eda_core.algorithms.base import Run
from eda_core.arrays import Bytes
from eda_core.solver.blame import Blame
from eda_core.solver.marginals import FIRST_SHARE, Marginals
from eda_core.solver.memory import Memory
from eda_core.solver.moves import CROSS, KINDS, SCAN, SWAP, Move, Moves, moved
from eda_core.solver.surrogate import Surrogate
from eda_core.steps import Lane
from eda_core.strings import Strings

FIRST_STRINGS, BATCH = 8, 2
ELITE = 6
PARENT_DEPTH = 0.1  # The mean of an exponential draw of the parent's place in the elite.
CANDIDATES = 32  # Children by crossover, of which the model picks one.
TRIES = 24  # At a string that is not known yet. Each is bolder than the last.
RANDOM_ON_PLATEAU = 0.7  # The share of random strings while all scores are the same.
# It restarts after so many evaluations a variable without a gain, or else after this share of
# what the last gain took.
FIRST_PATIENCE, LATER_PATIENCE, PATIENCE_WITH_AGE = 3, 9, 0.4
KICK = 0.1  # Most restarts flip this share of the best string's bits.
# Every few restarts a genetic algorithm runs from random strings, each time with more of them.
RESTARTS_PER_GA, GA_POPULATION, GA_GROWTH = 3, 45, 1.3
GA_FLIPS = 1.5  # Mutations a child.
GA_PATIENCE = 10  # Generations without a gain.
# Under noise a string's rank is discounted by a part of what the model does not explain.
LEAST_DISCOUNT, DISCOUNT_BY_NOISE, ELITE_UNDER_NOISE = 0.2, 0.45, 8
GOLDEN = (math.sqrt(5) - 1) / 2


class Child(NamedTuple):
    x: Bytes
    move: Move | None = None
    parent: Bytes | None = None  # The best string when it was made,
    parent_score: float = math.inf  # with its score.


class Breeder:
    def __init__(self, run: Run, memory: Memory, lanes: int) -> None:
        self.run, self.memory, self.n = run, memory, run.problem.n
        self._batch = max(1, BATCH // lanes)
        self._same_ones = not run.problem.space.free
        self._kinds = [SWAP, CROSS] if self._same_ones else list(KINDS)
        self._model, self._moves = Surrogate(self.n), Moves(self.n, self._kinds)
        self._blame = Blame(self.n)
        self._marginals: Marginals | None = None  # Under noise.
        self._elite: list[tuple[float, Bytes]] = []  # The best first; of equal ones the newest.
        self._size = ELITE  # Larger while the genetic algorithm runs.
        self._random_due, self._random_made = FIRST_STRINGS, 0
        self._began_at = self._gained_at = self._restarts = 0
        self._is_flat = True  # Whether all scores have been the same.
        self._scanned = np.zeros(self.n, bool)

    @property
    def favourite(self) -> Bytes | None:
        return self._elite[0][1] if self._elite else None

    def lane(self) -> Lane:
        problem = self.run.problem
        while True:
            children = [self._child() for _ in range(self._batch)]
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
        model, random = self._model, self.run.random
        lacks_data = self._random_made < self._random_due or model.seen < FIRST_STRINGS // 2
        if lacks_data or (self._is_flat and random.floats(1)[0] < RANDOM_ON_PLATEAU):
            return Child(self._random_string())
        if model.is_stale:
            self._refit()
        if self._marginals and (x := self._marginals.proposal(random)) is not None:
            return Child(x)
        score, best = self._elite[0]
        for tries in range(TRIES):
            if self._size > ELITE:
                child = Child(self._crossed(tries))
            else:
                child = Child(*self._near_the_best(tries), best, score)
            if not self.memory.knows(child.x):
                return child
        return Child(self._random_string())

    def _random_string(self) -> Bytes:
        """Of a density between a few ones and a few zeros, since good strings are often sparse."""
        lean = 2 * ((0.5 + GOLDEN * self._random_made) % 1) - 1
        self._random_made += 1
        odds = max(2.0, self.n / 3) ** (lean * math.sqrt(abs(lean)))
        return (self.run.random.floats(self.n) < odds / (1 + odds)).astype(np.uint8)

    def _near_the_best(self, tries: int) -> tuple[Bytes, Move]:
        random, model, elite = self.run.random, self._model, self._elite
        *uniform, depth = random.floats(5).tolist()
        move = self._moves.draw(uniform, tries / 8)
        if move.kind == CROSS:
            x = self._crossed(tries)
            return x, Move(CROSS, int(np.count_nonzero(x != elite[0][1])))
        _, parent = elite[min(len(elite) - 1, int(-PARENT_DEPTH * math.log1p(-depth)))]
        gains = model.drawn_gains(parent, 1 + tries / 4, random)
        gains -= model.typical_slope * self._blame.penalties()
        if move.kind != SCAN:
            return moved(parent, gains, move), move
        if self._scanned.all():
            self._scanned[:] = False
        x = moved(parent, np.where(self._scanned, -np.inf, gains), move)
        self._scanned |= x != parent
        return x, move

    def _crossed(self, tries: int) -> Bytes:
        """Of several children of the elite, the new one that the model likes best."""
        n, model = self.n, self._model
        # Many bits mutate at first. From about n evaluations on it is one.
        early_flips = n**0.8 / 2 / math.sqrt(model.seen * (1 + model.seen / n))
        rows, worth = kernels.breeding.children(
            self.run.random.state,
            np.array([x for _, x in self._elite]),
            CANDIDATES,
            max(early_flips if self._size == ELITE else GA_FLIPS, 1 + tries / 8),
            self._same_ones,
            model.slopes,
        )
        order = np.argsort(-worth - model.worth_of_counts(rows), kind="stable")
        return next((rows[i] for i in order if not self.memory.knows(rows[i])), rows[0]).copy()

    def _refit(self) -> None:
        model, archive = self._model, self.run.archive
        model.fit(self._elite[0][1])
        if not archive.noisy:
            return
        share = self._marginals.share if self._marginals else FIRST_SHARE
        discount = LEAST_DISCOUNT + DISCOUNT_BY_NOISE * share
        order = np.argsort(discount * model.residuals - model.ranks, kind="stable")
        rows = model.rows[order[:ELITE_UNDER_NOISE]]
        # A step counts as a gain if it is among the best quarter lately: no lucky draw bars it.
        to_beat = float(np.sort(model.latest(16))[-4:][0])
        self._elite, self._size = [(to_beat, x) for x in rows], ELITE
        self._marginals = self._marginals or Marginals(rows)
        _, spread = kernels.selection.mean_and_deviation(model.latest(32), archive.ranking.floor)
        self._marginals.learn(model, rows, archive.noise, spread)

    def _learn(self, child: Child, score: float) -> None:
        elite, model = self._elite, self._model
        model.add(child.x, score)
        record = elite[0][0] if elite else -math.inf
        self._is_flat &= not elite or score == record
        if child.move:
            self._moves.learn(child.move, score, child.parent_score)
            self._blame.learn((child.x != child.parent).nonzero()[0], score, child.parent_score)
        if self._marginals:  # The model chooses the elite.
            return
        if score > record:
            self._gained_at = model.seen
        if len(elite) < self._size or score >= elite[-1][0]:
            elite.insert(sum(other > score for other, _ in elite), (score, child.x))
            del elite[self._size :]
        idle, age = model.seen - self._gained_at, self._gained_at - self._began_at
        patience = LATER_PATIENCE if self._restarts else FIRST_PATIENCE
        if self._size > ELITE:
            if idle > self.n + GA_PATIENCE * self._size:
                self._end_genetic_algorithm()
        elif idle > max(patience * self.n, PATIENCE_WITH_AGE * age):
            self._restart()

    def _restart(self) -> None:
        earlier, turn = divmod(self._restarts, RESTARTS_PER_GA)
        self._restarts += 1
        self._blame = Blame(self.n)
        if turn:
            kick = Move(SWAP, max(1, int(KICK * self.n / 2)))
            self._elite = [(-math.inf, moved(self._best, self.run.random.floats(self.n), kick))]
        else:  # With a new model, which cannot lead back to the old best.
            self._elite, self._model = [], Surrogate(self.n)
            self._size = int(GA_POPULATION * GA_GROWTH**earlier)
            self._random_due = self._random_made + self._size
        self._began_at = self._gained_at = self._model.seen

    def _end_genetic_algorithm(self) -> None:
        """Its best strings go on, and are crossed with the best of all."""
        if self.run.best_score > self._elite[0][0]:
            self._elite.insert(0, (self.run.best_score, self._best))
        del self._elite[ELITE:]
        self._size, self._moves = ELITE, Moves(self.n, self._kinds)
        self._began_at = self._gained_at = self._model.seen

    @property
    def _best(self) -> Bytes:
        assert self.run.best_x is not None
        return self.run.best_x.astype(np.uint8)
