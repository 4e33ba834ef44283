"""Rates, means, expected running times and exponents, each with its 95% interval.

`units` labels each trial with its instance. Trials of one instance resemble each other, so where
there are several, the instances are the sample. Without `units`, trials are independent.
SciPy is imported where it is needed: it would add most of a second to every table.
"""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 999
# More units than this are summed into as many blocks, so that a bootstrap's cost is bounded.
BLOCKS = 40
# Below this many trials, or successes, a measure is shown but not relied on.
ENOUGH = 5


class Interval(NamedTuple):
    """A value and its 95% interval. What the data cannot tell is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def covering(self, low: float, high: float) -> "Interval":
        return Interval(self.value, min(self.low, low), max(self.high, high))

    def around(self, value: float) -> "Interval":
        """Another value, with the same relative uncertainty."""
        return Interval(value, value * self.low / self.value, value * self.high / self.value)


class PowerLaw(NamedTuple):
    """value = factor · size ^ exponent"""

    exponent: Interval
    factor: float
    bends: bool  # the points leave the line by more than their own errors explain


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """Wilson's score interval for a rate."""
    rate, spread = successes / trials, Z**2 / trials
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (rate * (1 - rate) + spread / 4)) / (1 + spread)
    return (0.0 if rate == 0 else centre - half), (1.0 if rate == 1 else centre + half)


def pooled_interval(successes: Sequence[int], trials: Sequence[int]) -> tuple[float, float]:
    """The interval of a rate over several instances, which may differ in difficulty.

    It is Wilson's at an effective number of trials: as many independent ones as would vary as
    much as the instances do, scaled down by (z/t)² since few instances estimate that variation.
    It is never narrower than that of independent trials.
    """
    wins, runs, count = np.asarray(successes), np.asarray(trials), len(trials)
    total = float(runs.sum())
    rate = float(wins.sum()) / total
    if count == 1:
        return wilson(rate * total, total)
    # Near a rate of 0 or 1 the instances cannot show how much they differ. An imagined one with
    # a rate of ½ stands for those not drawn; where all agree, each then counts as one trial.
    size, unseen = total / count, (rate - 0.5) ** 2
    observed = count / (count - 1) * float(((wins - rate * runs) ** 2).sum()) + size**2 * unseen
    independent = total * rate * (1 - rate) + size * unseen
    effective = total / max(1.0, observed / independent) * (Z / student(count)) ** 2
    return wilson(rate * effective, effective)


def geometric_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The geometric mean of two or more values, and Student's interval around it."""
    logs = np.log(values)
    half = student(len(logs)) * logs.std(ddof=1) / math.sqrt(len(logs))
    return math.exp(logs.mean()), math.exp(logs.mean() - half), math.exp(logs.mean() + half)


@cache
def student(count: int) -> float:
    """What replaces 1.96 when `count` units estimate the variance."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 0.975))


def unit_sums(units: ArrayLike | None, *columns: ArrayLike) -> list[np.ndarray]:
    """Each column summed by instance; with a single instance, each trial is a unit."""
    if units is not None:
        labels, numbers = np.unique(units, return_inverse=True)
        if len(labels) > 1:
            return [np.bincount(numbers, np.asarray(column, float)) for column in columns]
    return [np.asarray(column, float) for column in columns]


def rate(hits: ArrayLike, units: ArrayLike | None = None) -> Interval:
    """The mean of values between 0 and 1, with the interval that the `cells` table has."""
    wins, trials = unit_sums(units, hits, np.ones(np.size(hits)))
    if not len(trials):
        return Interval()
    total = float(trials.sum())
    if len(trials) == total:
        return Interval(wins.sum() / total, *wilson(wins.sum(), total))
    return Interval(wins.sum() / total, *pooled_interval(wins.tolist(), trials.tolist()))


def ratio(above: ArrayLike, below: ArrayLike, units: ArrayLike | None = None) -> Interval:
    """Σ above / Σ below, with Student's interval by the delta method."""
    tops, bottoms = unit_sums(units, above, below)
    if not bottoms.sum():
        return Interval()
    value, count = float(tops.sum() / bottoms.sum()), len(tops)
    if count < 2 or np.size(above) < ENOUGH:
        return Interval(value)
    error = math.sqrt(count) * (tops - value * bottoms).std(ddof=1) / bottoms.sum()
    return Interval(value, value - student(count) * error, value + student(count) * error)


def mean(values: ArrayLike, units: ArrayLike | None = None) -> Interval:
    return ratio(values, np.ones(np.size(values)), units)


def expected_running_time(
    evaluations: ArrayLike, success: ArrayLike, units: ArrayLike | None = None
) -> Interval:
    """All trials' evaluations over the number of successes, of which few give no interval."""
    spent, solved = np.asarray(evaluations, float), np.asarray(success, bool)
    value, _, high = ratio(spent, solved, units)
    if solved.sum() < ENOUGH:
        return Interval(value)
    spread = math.exp(min(high / value - 1, 50))  # On the log scale, where the ratio is less skew.
    # Unsuccessful trials may be too rare to show in the variance, so the rate's bounds count too.
    lost = spent.max() if solved.all() else spent[~solved].mean()
    _, least, most = rate(solved, units)
    bounds = (spent[solved].mean() + lost * (1 - share) / share for share in (most, least))
    return Interval(value, value / spread, value * spread).covering(*bounds)


def bootstrap(
    above: ArrayLike,
    below: ArrayLike | None = None,
    units: ArrayLike | None = None,
    seed: int | np.random.Generator = 0,
) -> np.ndarray:
    """Replicates of a positive mean, or of Σ above / Σ below with `below` a count.

    Resampling few units understates the variance, so the replicates are spread out on the log
    scale until they are as wide as Student's interval.
    """
    from scipy import stats

    sums = unit_sums(units, above, np.ones(np.size(above)) if below is None else below)
    if len(sums[0]) > BLOCKS:
        sums = unit_sums(np.arange(len(sums[0])) % BLOCKS, *sums)

    def log_ratio(tops: np.ndarray, bottoms: np.ndarray, axis: int = -1) -> np.ndarray:
        # A resample without a success counts as half of one, which keeps it finite and extreme.
        return np.log(tops.sum(axis) / np.maximum(bottoms.sum(axis), 0.5))

    count, centre = len(sums[0]), log_ratio(sums[0], sums[1])
    replicates = stats.bootstrap(
        sums, log_ratio, paired=True, n_resamples=RESAMPLES, method="percentile", rng=seed
    ).bootstrap_distribution
    widening = math.sqrt(count / (count - 1)) * student(count) / Z
    return np.exp(centre + widening * (replicates - centre))


def replicates_within(estimate: Interval, seed: int | np.random.Generator = 0) -> np.ndarray:
    """A parametric bootstrap of a positive estimate, log-normal out to each of its bounds."""
    normal = np.random.default_rng(seed).standard_normal(RESAMPLES)
    bounds = np.where(normal < 0, estimate.low, estimate.high)
    return estimate.value * (bounds / estimate.value) ** (np.abs(normal) / Z)


def percentiles(value: float, replicates: np.ndarray) -> Interval:
    return Interval(float(value), *np.quantile(replicates, [0.025, 0.975]).tolist())


def fit_exponent(
    sizes: Sequence[float], values: Sequence[float], replicates: Sequence[np.ndarray]
) -> PowerLaw:
    """The least-squares line of ln value on ln size, fitted again to each round of replicates.

    `replicates` has one array for each size, from `bootstrap` or `replicates_within`. Give those
    one generator, or different seeds, so that the sizes vary independently.
    """
    from scipy import special, stats

    x, y, rounds = np.log(sizes), np.log(values), np.log(replicates)
    line = stats.linregress(x, y)
    slopes = np.polyfit(x, rounds, 1)[0]
    # Against the best line given each point's own error, as a χ² test at 1% asks.
    errors = np.maximum(rounds.std(axis=1), 1e-3)
    misfit = (((y - np.polyval(np.polyfit(x, y, 1, w=1 / errors), x)) / errors) ** 2).sum()
    bends = len(x) > 2 and misfit > special.chdtri(len(x) - 2, 0.01)
    return PowerLaw(percentiles(line.slope, slopes), math.exp(line.intercept), bool(bends))
