"""The one rule by which a published figure agrees with ours.

A paper's figure is a sample too. So our trials give the range in which 99 of 100 repeats of the
paper's experiment, with its own number of runs, would fall, and the figure is held against that.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from orchestration.report import estimates
from orchestration.report.estimates import ENOUGH, Interval, Z, student

# With some 200 figures to test, a range of 95% would call ten right ones wrong.
LEVEL = 0.99
_UPPER = (1 + LEVEL) / 2


class Verdict(StrEnum):
    AGREES = "agrees"
    DIFFERS = "differs"
    IMPRECISE = "not stated precisely enough"


class Span(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def meets(self, other: "Span") -> bool:
        return self.low <= other.high and other.low <= self.high

    def holds(self, other: "Span") -> bool:
        return self.low <= other.low and other.high <= self.high


SHARES, NON_NEGATIVE = Span(0, 1), Span(0)


class Published(NamedTuple):
    """What a paper says, and the values that it thereby allows. Mere words allow no test."""

    text: str
    values: Span | None = None
    # A claim, such as "better than", is about the true value and not about a sample.
    is_claim: bool = False

    @classmethod
    def number(cls, text: str) -> "Published":
        """A printed number stands for all that round to it."""
        value = Decimal(text)
        half = Decimal(10) ** int(value.as_tuple().exponent) / 2
        return cls(text, Span(float(value - half), float(value + half)))

    @classmethod
    def above(cls, text: str, bound: float) -> "Published":
        return cls(text, Span(math.nextafter(bound, math.inf)), is_claim=True)


class Estimate(NamedTuple):
    """Our value with its 95% interval, and where a repeat of the paper's experiment would fall."""

    ours: Interval
    trials: int
    expected: Span | None = None
    doubts: Sequence[str] = ()  # why it cannot carry a verdict
    possible: Span = Span()

    def within(self, possible: Span) -> "Estimate":
        """Cut to the values that the measure can take."""
        ours = Interval(*np.clip(self.ours, *possible).tolist())
        expected = self.expected and Span(*np.clip(self.expected, *possible).tolist())
        return self._replace(ours=ours, expected=expected, possible=possible)


@dataclass(frozen=True)
class Row:
    case: str
    measure: str
    published: Published
    estimate: Estimate
    # Where the paper leaves something open: each other choice, and the range expected under it.
    readings: Mapping[str, Span | None] = field(default_factory=dict)

    @property
    def expected(self) -> Span | None:
        """What the published values are held against."""
        if self.published.values is None or self.estimate.doubts:
            return None
        ours = self.estimate.ours
        return Span(ours.low, ours.high) if self.published.is_claim else self.estimate.expected

    @property
    def verdict(self) -> Verdict | None:
        """None where our own trials cannot tell."""
        values, expected = self.published.values, self.expected
        if values is None:
            return Verdict.IMPRECISE
        if expected is None:
            return None
        if not values.meets(expected):
            return Verdict.IMPRECISE if self._fitting else Verdict.DIFFERS
        undecided = self.published.is_claim and not values.holds(expected)
        return Verdict.IMPRECISE if undecided or self._is_vacuous else Verdict.AGREES

    @property
    def note(self) -> str:
        values, expected = self.published.values, self.expected
        if values and expected and not values.meets(expected) and self._fitting:
            return f"fits {' or '.join(self._fitting)}"
        return "any outcome fits" if self._is_vacuous else ", ".join(self.estimate.doubts)

    @property
    def _is_vacuous(self) -> bool:
        """A figure that could not have differed, such as the success of one run, is no evidence."""
        return self.expected is not None and self.expected.holds(self.estimate.possible)

    @property
    def _fitting(self) -> list[str]:
        values = self.published.values
        return [name for name, at in self.readings.items() if at and values and at.meets(values)]


def expect_mean(
    values: ArrayLike, units: ArrayLike | None, runs: int, deviation: float | None = None
) -> Estimate:
    """For a mean of `runs` runs: Student's prediction interval, with the paper's own deviation."""
    values = np.asarray(values, float)
    ours = estimates.mean(values, units) if len(values) else Interval()
    if len(values) < ENOUGH or not ours.bounded:
        return Estimate(ours, len(values), doubts=["too few trials"])
    count = len(estimates.unit_sums(units, values)[0])
    our_error = (ours.high - ours.value) / student(count)
    # A deviation of 0 in the paper's runs does not mean that they cannot vary.
    their_error = max(float(values.std(ddof=1)), deviation or 0) / math.sqrt(runs)
    half = float(special.stdtrit(count - 1, _UPPER)) * math.hypot(our_error, their_error)
    return Estimate(ours, len(values), Span(ours.value - half, ours.value + half))


def expect_geometric_mean(values: ArrayLike, runs: int) -> Estimate:
    """The same on a log scale, for values that span orders of magnitude."""
    logs = expect_mean(np.log(values), None, runs)
    expected = logs.expected and Span(*map(math.exp, logs.expected))
    return logs._replace(ours=Interval(*map(math.exp, logs.ours)), expected=expected)


def expect_rate(hits: ArrayLike, units: ArrayLike | None, runs: int) -> Estimate:
    """For the share of `runs` runs that succeed: the beta-binomial range, from Jeffreys's prior."""
    ours, trials = estimates.rate(hits, units), int(np.size(hits))
    if trials < ENOUGH:
        return Estimate(ours, trials, doubts=["too few trials"])
    # Wilson's bound, solved for the number of trials: pooled instances count for fewer.
    bound = ours.low if ours.value > 0.5 else ours.high
    weight = Z**2 * bound * (1 - bound) / (ours.value - bound) ** 2
    shape = weight * ours.value + 0.5, weight * (1 - ours.value) + 0.5
    low, high = stats.betabinom.ppf([1 - _UPPER, _UPPER], runs, *shape).tolist()
    return Estimate(ours, trials, Span(low / runs, high / runs), possible=SHARES)


def expect_population(ours: Interval, slope: float, success: float, runs: int) -> Span:
    """For the size at which `runs` runs reach a success rate. `slope` is of its logit in ln N."""
    their_error = 1 / math.sqrt(runs * success * (1 - success)) / slope
    our_error = math.log(ours.high / ours.low) / 2 / Z
    factor = math.exp(float(special.ndtri(_UPPER)) * math.hypot(our_error, their_error))
    return Span(ours.value / factor, ours.value * factor)
