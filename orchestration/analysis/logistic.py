"""Success against population size, through the curve that the population search fits."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from orchestration.analysis.samples import CUT_BY_DEFAULT, Sample
from orchestration.report.estimates import ENOUGH, Interval, student
from orchestration.search import Point, SearchSettings
from orchestration.search.evidence import Evidence, least_rate
from orchestration.search.fit import WINDOW, fit_curve, points_near
from orchestration.search.settings import SUREST_FIT

FEWEST_SIZES = 3
JACKKNIFE_BLOCKS = 16
TOO_SMALL, TOO_LARGE = (f"sizes too {each} to locate N95" for each in ("small", "large"))


class Curve(NamedTuple):
    """logit p = logit(success) + slope · ln(N / size), fitted to the sizes of `span`."""

    size: Interval
    success: float
    slope: float
    span: tuple[float, float]

    def __call__(self, populations: np.ndarray) -> np.ndarray:
        return expit(logit(self.success) + self.slope * np.log(populations / self.size.value))


def curve_through(points: Sequence[Point], success: float, around: float) -> Curve:
    """The fit gives the size for a rate, so two rates give the slope."""
    success = min(success, SUREST_FIT)
    other = success / 2
    low, size, high = fit_curve(list(points), success, around)
    lower = fit_curve(list(points), other, size / 2).size
    slope = (logit(success) - logit(other)) / max(math.log(size / lower), 0.01)
    sizes = [point.population for point in points]
    return Curve(Interval(size, low, high), success, slope, (min(sizes), max(*sizes, size)))


def curve_of_search(points: Sequence[Point], success: float, answer: float) -> Curve:
    """As the search itself does, from the sizes near its answer."""
    return curve_through(points_near(_rising(points), answer), success, answer)


def curve_of_samples(samples: Sequence[Sample]) -> Curve | str:
    """The curve through the sizes of a grid, or the reason why there is none."""
    sound = [sample for sample in samples if not sample.doubts]
    curve = curve_of_grid(_points(sound, hopeful=False))
    if any(sample.cut_by_default for sample in sound):
        # Those trials might have gone on to succeed, and N95 must not rest on that they did not.
        hoped = curve_of_grid(_points(sound, hopeful=True))
        if isinstance(curve, str) or isinstance(hoped, str):
            return curve if curve == hoped else CUT_BY_DEFAULT
        if hoped.size.value < curve.size.low:
            return CUT_BY_DEFAULT
    return "too few sound points" if isinstance(curve, str) and len(sound) < len(samples) else curve


def _points(samples: Sequence[Sample], hopeful: bool) -> list[list[Point]]:
    instances = defaultdict(list)
    for sample in samples:
        judged = sample.judged
        units, numbers, trials = np.unique(judged["unit"], return_inverse=True, return_counts=True)
        solved = judged["success"] | (judged["by_default"] & hopeful)
        wins = np.bincount(numbers, solved).astype(int)
        for unit, count, won in zip(units.tolist(), trials.tolist(), wins.tolist(), strict=True):
            instances[unit].append(Point(sample.settings["population"], count, won))
    return list(instances.values())


def curve_of_grid(
    instances: Sequence[Sequence[Point]], success: float = SearchSettings.success
) -> Curve | str:
    """The curve through each instance's points together, or the reason why there is none."""
    points = _summed(instances)
    rising = _rising(points)
    if len(points) < FEWEST_SIZES:
        return "too few sizes"
    if sum(point.trials for point in points) < ENOUGH * len(points):
        return "too few trials"
    if not any(point.successes for point in points):
        return "no successes"
    reached = [p for p in rising if p.rate >= least_rate(success, p.trials, 1)]
    if not reached:
        return TOO_SMALL if rising == points else "success falls again"
    if reached[0] == points[0] and sum(p.trials - p.successes for p in rising) < ENOUGH:
        return TOO_LARGE
    curve = curve_through(rising, success, fit_curve(rising, success, reached[0].population).size)
    if curve.size.value < points[0].population:
        return TOO_LARGE
    if curve.size.value > rising[-1].population:
        return TOO_SMALL
    # The fit looks no further than 2 · WINDOW, so an interval that nears it is cut short.
    if max(curve.size.high / curve.size.value, curve.size.value / curve.size.low) > 1.5 * WINDOW:
        return "N95 too uncertain"
    if len(instances) > 1:
        spread = _jackknife(instances, curve)
        size = curve.size.covering(curve.size.value / spread, curve.size.value * spread)
        return curve._replace(size=size)
    return curve


def _jackknife(instances: Sequence[Sequence[Point]], curve: Curve) -> float:
    """The factor by which other instances could move the answer, from leaving some out in turn."""
    count = min(len(instances), JACKKNIFE_BLOCKS)
    logs = []
    for block in range(count):
        rest = _summed([each for i, each in enumerate(instances) if i % count != block])
        rest = [point for point in rest if point.population <= curve.span[1]]
        logs.append(math.log(fit_curve(rest, curve.success, curve.size.value).size))
    return math.exp(student(count) * math.sqrt(count - 1) * float(np.std(logs)))


def _summed(instances: Sequence[Sequence[Point]]) -> list[Point]:
    sums: dict[int, Point] = {}
    for size, trials, successes, *_ in (point for points in instances for point in points):
        before = sums.get(size, Point(size))
        sums[size] = Point(size, before.trials + trials, before.successes + successes)
    return sorted(sums.values())


def _rising(points: Sequence[Point]) -> list[Point]:
    evidence = Evidence(0, 0)
    evidence.points = {point.population: point for point in points}
    return evidence.rising()
