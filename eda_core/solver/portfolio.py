"""Shares the evaluations of a black box among the breeder, probing, and a search with linkage."""

import collections
import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from eda_core.algorithms.base import Run
from eda_core.arrays import Bytes, Floats
from eda_core.solver.breeder import Breeder
from eda_core.solver.memory import Memory
from eda_core.solver.probes import Probes
from eda_core.solver.pyramid import Pyramid
from eda_core.solver.sampling import Sampling, Uniform
from eda_core.steps import Lane, Steps, side_by_side
from eda_core.strings import Strings

LANES_PER_WORKER = 1.5  # Fewer leave workers idle behind a slow call; more choose on older news.
# Probing begins once the breeder has gained nothing for so many evaluations a variable. It goes on
# while it is to cost at most so many times all other search, or else has had less than a trickle.
QUIET, PROBING_LEAD, PROBING_TRICKLE = 0.7, 8, 0.03
LEAST_PROBES = 6  # For each variable. A smaller budget pays for no structure worth having.
# In evaluations a variable: the breeder is alone until it has gained nothing for so long. The
# search with linkage then has a trial, which its gains prolong. If that ends, the breeder has two
# evaluations in three, up to a limit. At all times it has a least share.
BREEDER_PATIENCE, LINKED_TRIAL, BREEDER_AFTER_TRIAL, BREEDER_SHARE = 12, 18, 100, 0.1
BREEDER_FIRST_UNDER_NOISE = 100  # There the two then share alike.
SPINNING = 20_000  # So many known strings in a row show that no new one is within reach.


class Proposer(Protocol):
    def lane(self) -> Lane: ...


class Portfolio:
    def __init__(self, run: Run) -> None:
        self.run, self.memory, problem = run, Memory(run.archive), run.problem
        self.width = round(LANES_PER_WORKER * run.workers) if run.workers > 1 else 1
        # Single flips mean nothing where strings are repaired.
        zeros = Strings.pack(np.zeros((1, problem.n), np.uint8))
        self.is_free = problem.space.free and problem.repair(zeros, run.random) is zeros
        self.breeder = Breeder(run, self.memory, self.width)
        self.pyramid, self.sampling = Pyramid(run, self.width), Sampling(run)
        self.uniform = Uniform(run)
        self.probes: Probes | None = None
        self._lanes: dict[tuple[Proposer, int], tuple[Lane, Strings | None]] = {}
        self._paid_at_gain: collections.Counter[Proposer] = collections.Counter()
        self._record, self._bred_alone = -math.inf, 0.0

    @property
    def is_exhausted(self) -> bool:
        return not self.run.archive.noisy and self.memory.total >= self.run.problem.space.size

    @property
    def is_out_of_strings(self) -> bool:
        if self.run.archive.noisy or (self.is_exhausted and self._can_probe(0)):
            return False  # Probing is free by now.
        return self.is_exhausted or self.memory.answered_in_a_row > SPINNING

    def favourites(self) -> list[Bytes]:
        """Under noise, the strings that the searches hold to be the best."""
        return [x for x in (self.sampling.favourite, self.breeder.favourite) if x is not None]

    def take_in(self, strings: Strings) -> Steps[Floats]:
        """Evaluate strings from elsewhere, and breed from them."""
        scores = yield from self.memory.scores(strings, None)
        rows = strings.rows(dtype=np.uint8)
        for index in np.argsort(scores, kind="stable").tolist():
            self.breeder.adopt(rows[index].copy(), float(scores[index]))
        self._record = max(self._record, scores.max())
        return scores

    def taking_in(self, steps: Steps[None]) -> Steps[None]:
        """The steps of another search, with `take_in` for its rows."""
        try:
            step = next(steps)
            while True:
                if isinstance(step, np.ndarray):
                    step = steps.send((yield from self.take_in(Strings.pack(step))))
                else:
                    step = steps.send((yield step))
        except StopIteration:
            return

    def search(self, is_done: Callable[[], bool]) -> Steps[None]:
        """Go on until told to stop, or until probing has a structure."""

        def slot(index: int) -> Lane:
            while not (
                is_done() or self.is_out_of_strings or (self.probes and self.probes.has_news)
            ):
                yield from self._step(self._due(index), index)

        yield from slot(0) if self.width == 1 else side_by_side(map(slot, range(self.width)))

    def _step(self, proposer: Proposer, index: int) -> Lane:
        key = proposer, index
        if key not in self._lanes:
            lane = proposer.lane()
            self._lanes[key] = lane, next(lane, None)
        lane, batch = self._lanes[key]
        if batch is None:
            return
        scores = yield from self.memory.scores(batch, proposer)
        best = int(scores.argmax())
        if scores[best] > self._record and not self.run.archive.noisy:
            self._record, self._paid_at_gain[proposer] = scores[best], self.memory.paid[proposer]
            if proposer is not self.breeder:
                self.breeder.adopt(batch.row(best).astype(np.uint8), float(scores[best]))
        try:
            self._lanes[key] = lane, lane.send(scores)
        except StopIteration:
            self._lanes[key] = lane, None

    def _due(self, index: int) -> Proposer:
        """Whose turn it is in one of the slots."""
        run, memory, n = self.run, self.memory, self.run.problem.n
        bred = memory.paid[self.breeder]
        if run.archive.noisy:
            is_behind = bred < max(BREEDER_FIRST_UNDER_NOISE * n, memory.paid[self.sampling])
            return self.breeder if is_behind or index else self.sampling
        is_crowded = 2 * memory.total > run.problem.space.size
        if self._can_probe(index) and run.best_x is not None:
            if not self.probes and (is_crowded or self._is_time_to_probe()):
                self.probes = Probes(run, run.best_x, run.best_score)
            if self.probes and (is_crowded or self._pays(self.probes)):
                return self.probes
        if is_crowded or memory.answered_in_a_row > 100 + 10 * n:
            return self.uniform
        linked = self.pyramid if self.is_free else self.sampling
        is_breeding = bred < self._allowed_to_breed(linked) or (index and not self.is_free)
        return self.breeder if is_breeding else linked

    def _allowed_to_breed(self, linked: Proposer) -> float:
        n, paid, at_gain = self.run.problem.n, self.memory.paid, self._paid_at_gain
        if not paid[linked]:
            self._bred_alone = at_gain[self.breeder] + BREEDER_PATIENCE * n
        past_trial = max(0, paid[linked] - LINKED_TRIAL * n - 2 * at_gain[linked])
        after_trial = min(2 * past_trial, BREEDER_AFTER_TRIAL * n)
        return self._bred_alone + max(after_trial, BREEDER_SHARE * paid[linked])

    def _is_time_to_probe(self) -> bool:
        n = self.run.problem.n
        idle = self.memory.paid[self.breeder] - self._paid_at_gain[self.breeder]
        return idle >= max(QUIET * n, 30) and self.run.evaluations_left > LEAST_PROBES * n

    def _can_probe(self, index: int) -> bool:
        if not self.probes:
            return self.is_free
        has_ended = (self.probes, index) in self._lanes and not self._lanes[self.probes, index][1]
        return not self.probes.has_given_up and not has_ended

    def _pays(self, probes: Probes) -> bool:
        spent, cost = self.memory.paid[probes], probes.projected_cost
        others = self.memory.total - spent
        if spent < PROBING_TRICKLE * others:
            return True
        is_affordable = cost - spent <= self.run.evaluations_left
        return is_affordable and cost <= PROBING_LEAD * probes.promise * others
