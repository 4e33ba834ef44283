"""The two ways in which the search on sub-functions makes annealed strings."""

import functools
import math
from typing import Protocol, Self

import numpy as np

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.local_search import improve
from eda_core.problems.additive import ADF
from eda_core.solver.incumbent import Incumbent
from eda_core.solver.populations import model_of_better_half, uniform_strings
from eda_core.solver.spin_glass import SpinGlass
from eda_core.solver.walks import Annealer, Cooling, ReplicaAnnealer
from eda_core.steps import Steps
from eda_core.strings import Strings

REHEAT = 0.35  # Offspring are annealed from this share of the heat, so their parts survive.
CHAMPION_REHEAT = 0.55  # Hotter, since partition crossover undoes what goes wrong.
SHORTER_BY = 8  # The champion's copies are annealed in so many times fewer sweeps.
LEAST_SWEEPS_TO_REFINE = 200  # Shorter anneals of its copies would be mere quenches.
SWEEPS_PER_DONOR = 6  # What a partition crossover costs. It gets no more time than annealing.
FRUITLESS_DONORS = 4  # Partition crossover stops after so many strings in a row bring nothing.

Scored = tuple[Strings, Floats]


class Broods(Protocol):
    """It offers its best strings to the incumbent."""

    patience: int  # It divides the work that is granted to weighting and to the junction tree.

    def founders(self, size: int, sweeps: int) -> Steps[Scored]:
        """At least `size` strings, annealed from random ones."""

    def offspring(self, parents: Strings, scores: Floats, sweeps: int) -> Steps[Scored]:
        """As many strings as parents, annealed from mixtures of them."""


class ModelBroods:
    """For any function: it samples LFDA's model, and anneals one string at a time."""

    patience = 1

    def __init__(self, best: Incumbent) -> None:
        self.best, self.function, self.random = best, best.function, best.run.random

    def founders(self, size: int, sweeps: int) -> Steps[Scored]:
        return self._annealed(uniform_strings(self.function, size, self.random), 1.0, sweeps)

    def offspring(self, parents: Strings, scores: Floats, sweeps: int) -> Steps[Scored]:
        model = model_of_better_half(self.best.run, parents, scores)
        sampled = self.function.repair(model.sample(len(parents), self.random), self.random)
        return self._annealed(sampled, REHEAT, sweeps)

    @functools.cached_property
    def _annealer(self) -> Annealer:
        return Annealer(self.function, self.best.x, self.random)

    def _annealed(self, strings: Strings, heat: float, sweeps: int) -> Steps[Scored]:
        rows = strings.rows()
        for x in rows:
            if self.function.balanced:  # Single flips would upset the balance.
                x[:] = (yield from self.best.polished(Strings.pack(x[None])))[0].row(0)
            elif not self.best.solved:
                x[:], _ = yield from self.best.follow(self._annealer.walk(x, heat, sweeps))
        return (yield from self.best.polished(Strings.pack(rows)))


class SpinBroods:
    """For a spin glass: it crosses pairs of strings of the core, and anneals many at a time.

    A model of single variables would blur a string with its mirror image, which is as good.
    The champion collects the best parts of all strings. It never breeds, as it would take over.
    """

    patience = 8  # A unit of its work takes less time, and serves every replica.

    def __init__(self, best: Incumbent, glass: SpinGlass, core: ADF, optimum: Ints) -> None:
        self.best, self.random = best, best.run.random
        self.glass, self.core, self.champion = glass, core, optimum
        self.annealer = ReplicaAnnealer(core, optimum, self.random)
        self.offered = False

    @classmethod
    def if_precise(cls, best: Incumbent, glass: SpinGlass) -> Steps[Self | None]:
        """None where 16 bits would blur the function's small losses, as beside huge penalties."""
        core, random = glass.core(), best.run.random
        small_loss = Cooling(best.function, best.x).small_loss
        yield from best.spend(len(core.terms.variables))
        optimum, work = improve(core, uniform_strings(core, 1, random), "bitflip", random)
        yield from best.spend(work)
        broods = cls(best, glass, core, optimum.row(0))
        yield from best.spend(len(core.terms.variables))
        return broods if max(broods.annealer.error, core.tolerance) < small_loss / 2 else None

    def founders(self, size: int, sweeps: int) -> Steps[Scored]:
        size += -size % self.annealer.replicas
        strings = uniform_strings(self.core, size, self.random)
        annealed, gain = yield from self._annealed(strings, 1.0, sweeps)
        if sweeps >= LEAST_SWEEPS_TO_REFINE:
            yield from self._refine_champion(sweeps // SHORTER_BY, gain / SHORTER_BY)
        return annealed

    def offspring(self, parents: Strings, scores: Floats, sweeps: int) -> Steps[Scored]:
        """Uniform crossover of each parent with a mate, or with its mirror image if nearer."""
        size, n = len(parents), self.core.n
        mates = parents.take((np.arange(size) + 1 + self.random.integers(size - 1, size)) % size)
        differences = parents.words ^ mates.words
        far = 2 * Strings(differences, size).rows(dtype=np.uint8).sum(axis=1) > n
        differences ^= Strings.pack(far[:, None]).words
        crossed = parents.words ^ (differences & Strings.uniform(n, size, self.random).words)
        return (yield from self._annealed(Strings(crossed, size), REHEAT, sweeps))[0]

    def _refine_champion(self, sweeps: int, least_gain: float) -> Steps[None]:
        """Reheat copies of it while that pays. On a lattice each copy gains in other places."""
        gain = math.inf
        while gain > least_gain + self.core.tolerance and not self.best.solved:
            copies = Strings.pack(self.champion[None]).take(np.zeros(self.annealer.replicas, int))
            _, gain = yield from self._annealed(copies, CHAMPION_REHEAT, sweeps)

    def _annealed(self, strings: Strings, heat: float, sweeps: int) -> Steps[tuple[Scored, float]]:
        """The annealed strings, and what the champion gained from them."""
        for work in self.annealer.walk(strings, heat, sweeps):
            yield from self.best.spend(work)
        scores = self.core.scores(strings)
        donors = np.argsort(-scores, kind="stable")[: 1 + sweeps // SWEEPS_PER_DONOR]
        gain = yield from self._improve_champion(strings.take(donors))
        if gain > self.core.tolerance or not self.offered:
            self.offered = True
            yield from self.best.polished(Strings.pack(self.glass.restored(self.champion)[None]))
        return (strings, scores + self.glass.constant), gain

    def _improve_champion(self, donors: Strings) -> Steps[float]:
        """Partition crossover with each donor in turn. Gives the gain."""
        terms, total, fruitless = tuple(self.core.score_terms), 0.0, 0
        for index in range(len(donors)):
            donor = _nearer_image(donors.row(index), self.champion)
            gain = kernels.partition.take_better_parts(terms, self.champion, donor)
            yield from self.best.spend(len(self.core.terms.variables))
            total += gain
            fruitless = 0 if gain > self.core.tolerance else fruitless + 1
            if fruitless == FRUITLESS_DONORS:
                break
        return total


def _nearer_image(x: Ints, other: Ints) -> Ints:
    return 1 - x if 2 * np.count_nonzero(x != other) > len(x) else x
