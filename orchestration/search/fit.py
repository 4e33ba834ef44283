"""The default search: a logistic curve in ln N, whose fit places the next trials."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orchestration.search.evidence import (
    FIRST_SIZE,
    Answer,
    Evidence,
    Point,
    Rounds,
    least_rate,
    pooled,
)
from orchestration.search.settings import SearchSettings

CLIMB_TRIALS = 6
# True curves are logistic only nearly, so the fit sees just the sizes this close to the answer.
WINDOW = 2.2
# Each round's trials: (size as a multiple of the estimate, share). The low ones fix the slope.
DESIGN = ((0.65, 0.08), (0.92, 0.42), (1.2, 0.5))
# Past the usual cost: only a size well above tells a slow rise from a curve that levels off.
LATE_DESIGN = ((0.6, 0.15), (1, 0.45), (2, 0.4))
SLOPES = np.geomspace(0.5, 300, 48)
# A weak prior (Student's t on the logarithm) keeps the slope finite on the first few trials.
SLOPE_LOG_PRIOR = -3 * np.log1p((np.log(SLOPES / 4) / 0.55) ** 2 / 5)
# The usual cost, in trials times precision², at 95% success: 800 trials by default.
USUAL_COST = 8.0
# At that cost the search ends with the interval that it has, in multiples of the precision: up
# to the first as found, up to the second as imprecise.
NEAR_ENOUGH, USABLE = 1.5, 3
# While it is unclear whether the rate is reached at all, it goes on to this multiple of the cost.
PATIENCE = 4


class FittedSize(NamedTuple):
    """The size at which the curve reaches the wanted rate, with its 95% interval."""

    low: float
    size: float
    high: float

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2 / self.size


def points_near(points: list[Point], size: float) -> list[Point]:
    """Those within the window around a size, or all if none is."""
    return [p for p in points if size / WINDOW <= p.population <= size * WINDOW] or points


def fit_curve(points: list[Point], success: float, around: float) -> FittedSize:
    """Fit logit p = logit(success) + slope · ln(N / size), by the posterior on a grid."""
    log_sizes = np.log([point.population for point in points])
    successes = np.array([point.successes for point in points])
    trials = np.array([point.trials for point in points])
    # The grid is finest in the middle, where the answer settles.
    steps = np.linspace(-1, 1, 121)
    grid = math.log(around) + np.sinh(4 * steps) / np.sinh(4) * math.log(2 * WINDOW)
    logits = math.log(success / (1 - success)) + SLOPES[:, None, None] * (log_sizes - grid[:, None])
    likelihood = (successes * logits - trials * np.logaddexp(0, logits)).sum(axis=2)
    posterior = likelihood + SLOPE_LOG_PRIOR[:, None]
    mass = np.exp(posterior - posterior.max()).sum(axis=0) * np.gradient(grid)
    below = (mass.cumsum() - mass / 2) / mass.sum()
    # Rounded, so that the last bits of a CPU's exp and log decide nothing.
    return FittedSize(*np.exp(np.interp([0.025, 0.5, 0.975], below, grid)).round(4).tolist())


def search_by_fit(evidence: Evidence, settings: SearchSettings) -> Rounds[Answer]:
    success = settings.success
    size: float = yield from _climb(evidence, success)
    if not any(point.successes for point in evidence.curve):
        return evidence.no_answer(success)
    # Rarer failures carry less information a trial.
    rarity = max(1.0, 0.05 / (1 - success))
    usual = max(round(USUAL_COST * rarity / settings.precision**2), evidence.trials + 100)
    top = _top(evidence)
    while True:
        spent = evidence.trials
        design, limit = (DESIGN, usual) if spent < usual else (LATE_DESIGN, PATIENCE * usual)
        yield _next_round(evidence, design, size, top, min(max(40, spent // 3), limit - spent))

        spent, top, rising = evidence.trials, _top(evidence), evidence.rising()
        size = min(size, top)
        estimate = fit_curve(points_near(rising, size), success, size)
        # A step of at most a doubling: large populations are dear, and far-off fits are guesses.
        size = min(max(estimate.size, size / 2, evidence.smallest), 2 * size, top)

        wanted = settings.precision * (NEAR_ENOUGH if spent >= usual else 1)
        low, _, high = (max(math.ceil(bound), evidence.smallest) for bound in estimate)
        precise = low == high or (estimate.half_width <= wanted and 2 * spent >= usual)
        usable = spent >= usual and estimate.half_width <= USABLE * settings.precision
        if (precise or usable) and _is_borne_out(evidence, estimate, success, spent > usual):
            return _answer(evidence, estimate, settings, precise)
        at_top = evidence.at(top)
        short = at_top.trials and at_top.rate < least_rate(success, at_top.trials)
        if spent >= PATIENCE * usual or (estimate.low > top and short):
            return evidence.no_answer(success)


def _climb(evidence: Evidence, success: float) -> Rounds[int]:
    """Double the size, on a few trials each, until most succeed; return where to look closer."""
    size = evidence.rung(FIRST_SIZE)
    while True:
        yield {size: CLIMB_TRIALS}
        if evidence.at(size).rate >= 0.8 * success:
            return size
        if size == evidence.largest or _top(evidence) < size:
            return max(evidence.rising(), key=lambda point: point.rate).population
        size = evidence.rung(2 * size)


def _top(evidence: Evidence) -> int:
    """The largest size worth trying: halfway to where success is known to fall, if it does."""
    curve, rising = evidence.curve, evidence.rising()
    if len(rising) == len(curve):
        return evidence.largest
    last, fallen = rising[-1].population, curve[len(rising)].population
    halfway = evidence.rung(math.sqrt(last * fallen))
    return halfway if last < halfway < fallen else last


def _next_round(
    evidence: Evidence, design: Sequence[tuple[float, float]], size: float, top: int, trials: int
) -> dict[int, int]:
    sizes = [min(evidence.rung(size * multiple), top) for multiple, _ in design]
    # Among small sizes the rungs coincide, and the last one must not lie below the estimate.
    sizes[-1] = min(max(sizes[-1], math.ceil(size)), top)
    counts = [int(share * trials) for _, share in design]
    counts[-1] += trials - sum(counts)
    asked: Counter[int] = Counter()
    for rung, count in zip(sizes, counts, strict=True):
        asked[rung] += count
    return dict(+asked)


def _is_borne_out(evidence: Evidence, estimate: FittedSize, success: float, late: bool) -> bool:
    """Whether the rate was seen at or above the estimate: a curve may level off just below it."""
    rising = evidence.rising()
    # Looking again and again, or cutting a curve where it falls, favours a lucky stretch. Then
    # the rate must be cleared by a margin.
    errors = -1.5 if late or len(rising) < len(evidence.points) else 0.5
    successes, trials = pooled(point for point in rising if point.population >= estimate.size)
    return trials * (1 - success) >= 4 and successes / trials >= least_rate(success, trials, errors)


def _answer(
    evidence: Evidence, estimate: FittedSize, settings: SearchSettings, precise: bool
) -> Answer:
    low, size, high = (max(math.ceil(bound), evidence.smallest) for bound in estimate)
    message = f"{100 * settings.success:g}% success from N={size} (95% interval {low} to {high})."
    if not precise:
        message += " Success rises slowly with N: lower search.precision for a narrower interval."
    return Answer("found" if precise else "imprecise", message, size, low, high)
