"""Walks on an additive function, in short stretches, so that a run can stop between them."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.local_search import incidence
from eda_core.problems.additive import ADF
from eda_core.random import Random
from eda_core.strings import Strings

STRETCH = 2**23  # Sub-function values read in one stretch: some hundredths of a second.
LOG_UNIFORM = np.array([math.log((i + 0.5) / 2**12) for i in range(2**12)])
CACHE_LINE = 64  # Bytes.

# A stretch gives the best string that it met, and its work.
Walk = Iterator[tuple[Ints, int]]


class Cooling:
    """Temperatures that follow what single flips lose at a local optimum."""

    def __init__(self, function: ADF, optimum: Ints) -> None:
        self.sweeps_per_stretch = max(1, STRETCH // (function.n + len(function.terms.variables)))
        losses = -kernels.walks.flip_gains(tuple(function.score_terms), optimum)
        losses = np.sort(losses[losses > function.tolerance])
        # The penalty for an infeasible value says nothing of the scale of the others.
        mild = losses[losses < -function.infeasible_score / 2]
        losses = mild if len(mild) else losses if len(losses) else np.ones(1)
        self.small_loss = losses[len(losses) // 20]
        self.hot, self.cold = 0.3 * math.fsum(losses) / len(losses), self.small_loss / 10

    def stretches(self, heat: float, sweeps: int) -> Iterator[Floats]:
        """Temperatures that fall evenly, from a share `heat` of the way between cold and hot."""
        step = heat * (self.hot - self.cold) / sweeps
        for left in range(sweeps, 0, -self.sweeps_per_stretch):
            steps = np.arange(left, max(0, left - self.sweeps_per_stretch), -1) - 1
            yield self.cold + step * steps


class Annealer:
    """Anneals one string of any function."""

    def __init__(self, function: ADF, optimum: Ints, random: Random) -> None:
        self.random, self.cooling = random, Cooling(function, optimum)
        self.terms, self.incidence = tuple(function.score_terms), function.derived(incidence)

    def walk(self, x: Ints, heat: float, sweeps: int) -> Walk:
        x = x.copy()
        for temperatures in self.cooling.stretches(heat, sweeps):
            best = np.empty_like(x)
            work = kernels.walks.anneal(
                self.random.state, self.terms, self.incidence, x, best, temperatures, LOG_UNIFORM
            )
            yield best, work


class ReplicaAnnealer:
    """Anneals many strings of a spin glass's core at once, with its couplings in 16 bits."""

    def __init__(self, core: ADF, optimum: Ints, random: Random) -> None:
        self.random, self.cooling = random, Cooling(core, optimum)
        self.replicas = kernels.vectors.LANES
        terms = core.score_terms
        self.sweep_work = core.n + len(terms.origin)
        first, pair_of, _ = core.derived(incidence)
        owners = np.repeat(np.arange(core.n), np.diff(first))
        neighbours = (terms.variables[::2] + terms.variables[1::2])[pair_of] - owners
        # Spin 0 never flips, so its own field need not fit.
        couplings = np.where(owners > 0, terms.values[terms.origin[pair_of]], 0.0)
        self.scale, rounded = _in_16_bits(couplings, owners)
        # By how much rounding typically changes the loss of a flip.
        self.error = 2 * math.sqrt(np.square(rounded / self.scale - couplings).sum() / core.n)
        self.graph = (
            first,
            (self.replicas * neighbours).astype(np.uint32),
            (-2 * rounded).astype(np.int64).astype(np.int16),  # Sums of these wrap back.
            np.bincount(owners, rounded).astype(np.int16),
        )
        order = random.permutation(len(LOG_UNIFORM))
        self.log_uniform = np.resize(LOG_UNIFORM[order], kernels.spins.OFFSETS + self.replicas)
        self.spins = _on_cache_lines(core.n * self.replicas)

    def walk(self, strings: Strings, heat: float, sweeps: int) -> Iterator[int]:
        """Anneal in place a multiple of `replicas` strings. Each stretch gives its work."""
        packed, width = strings.words.view(np.uint8), self.replicas // 8
        for column in range(0, len(strings) // 8, width):
            block = packed[:, column : column + width]
            np.negative(np.unpackbits(block.ravel()), out=self.spins, dtype=np.int16)
            for temperatures in self.cooling.stretches(heat, sweeps):
                scaled = self.scale * temperatures
                kernels.spins.anneal(
                    self.random.state, self.graph, self.spins, scaled, self.log_uniform
                )
                yield len(temperatures) * self.sweep_work
            block[:] = np.packbits(self.spins < 0).reshape(block.shape)


def _in_16_bits(couplings: Floats, owners: Ints) -> tuple[float, Floats]:
    """A scale at which each owner's field fits, and the couplings as whole numbers at it."""
    limit = kernels.spins.LARGEST_FIELD
    room = limit / np.bincount(owners, np.abs(couplings)).max()
    scale = 2.0 ** (math.frexp(room)[1] - 1)  # A power of two keeps whole numbers exact.
    rounded = np.rint(couplings * scale)
    overflows = np.bincount(owners, np.abs(rounded)) > limit
    return scale, np.where(overflows[owners], np.trunc(couplings * scale), rounded)


def _on_cache_lines(count: int) -> NDArray[np.int16]:
    buffer = np.empty(2 * count + CACHE_LINE, np.uint8)
    return buffer[-buffer.ctypes.data % CACHE_LINE :][: 2 * count].view(np.int16)


class Weigher:
    """Makes the sub-functions that stay short of their best weigh more, which suits clauses."""

    def __init__(self, function: ADF, random: Random) -> None:
        self.random, self.incidence = random, function.derived(incidence)
        terms = function.score_terms
        below = -terms.sums(np.minimum(terms.strides, 0))
        sizes = terms.sums(np.abs(terms.strides)) + 1
        starts = np.cumsum(sizes) - sizes
        # Each term gets values of its own, since it gets a weight of its own.
        own = np.arange(sizes.sum()) + np.repeat(terms.origin - below - starts, sizes)
        self.losses: Floats = np.repeat(terms.largest(terms.values), sizes) - terms.values[own]
        # An infeasible value starts out as the worst of the others, or no walk would cross it.
        self.hard = -function.infeasible_score
        mild = self.losses[self.losses <= self.hard].max(initial=0.0) or 1.0
        self.units = np.minimum(self.losses, mild)
        self.terms = terms._replace(origin=starts + below)
        self.tolerance = 1e-9 * mild

    def walk(self, x: Ints, budget: int) -> Walk:
        x, weights = x.copy(), np.ones(len(self.terms.origin), np.int64)
        terms = tuple(self.terms._replace(values=-self.units))
        stretch = max(STRETCH, 8 * len(self.terms.variables))
        while budget > 0:
            best = np.empty_like(x)
            work = kernels.walks.weigh(
                self.random.state,
                terms,
                self.incidence,
                x,
                best,
                weights,
                self.units,
                self.losses,
                self.hard,
                self.tolerance,
                min(budget, stretch),
            )
            budget -= work
            yield best, work
