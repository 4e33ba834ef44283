"""Two algorithms, compared on pairs of trials that a budget may have cut off."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from orchestration.report.estimates import Interval, rate, unit_sums

LEVEL = 0.05
# With fewer, not even a clean sweep is significant.
FEWEST_UNITS = 6


class Comparison(NamedTuple):
    """Counts are the first algorithm's."""

    wins: int
    ties: int
    losses: int
    failed: int  # pairs in which a trial failed
    units: int  # what the test counts: pairs, or instances where several are pooled
    effect: Interval  # the chance of winning a pair, a tie being half a win
    p: float


def outcomes(first: np.ndarray, second: np.ndarray, sign: float = 1.0) -> np.ndarray:
    """For each pair of `samples.TRIAL` records, 1 if the first wins, -1 if the second, else 0.

    Fewer evaluations to the target win. A trial that a limit cut off might have gone on to
    succeed, so it loses only to a success that came within its own length. Between two
    unsuccessful trials the better value wins, `sign` being -1 where less is better.
    """

    def beats(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        outlasts = ~b["cut"] | (a["evaluations"] <= b["evaluations"])
        sooner = np.where(b["success"], a["evaluations"] < b["evaluations"], outlasts)
        # Sums of real tables differ in their last bits.
        better = (sign * a["best_f"] > sign * b["best_f"]) & ~np.isclose(
            a["best_f"], b["best_f"], rtol=1e-13, atol=0
        )
        return np.where(a["success"], sooner, ~b["success"] & better)

    return beats(first, second).astype(int) - beats(second, first)


def compare(first: np.ndarray, second: np.ndarray, sign: float = 1.0) -> Comparison:
    """The exact sign test on the trials that share a `place`, or on their instances."""
    _, here, there = np.intersect1d(first["place"], second["place"], True, return_indices=True)
    first, second = first[here], second[there]
    failed = first["failed"] | second["failed"]
    results = outcomes(first, second, sign)
    seen = results[~failed]
    # Time limits fail the slow trials, so a failed pair counts against whichever side leads.
    p = 1.0
    for side in 1, -1:
        (net,) = unit_sums(first["unit"], np.where(failed, -1, side * results))
        ahead, behind = int((net > 0).sum()), int((net < 0).sum())
        if ahead > behind and side * seen.sum() > 0:
            p = min(1.0, 2 * float(special.bdtr(behind, ahead + behind, 0.5)))
    effect = rate((seen + 1) / 2, first["unit"][~failed])
    if failed.any() and len(seen):
        worst, best = (np.where(failed, each, (results + 1) / 2) for each in (0, 1))
        effect = effect.covering(rate(worst, first["unit"]).low, rate(best, first["unit"]).high)
    counts = (int((seen == each).sum()) for each in (1, 0, -1))
    wins, ties, losses = counts
    return Comparison(wins, ties, losses, int(failed.sum()), len(net), effect, p)


def holm(p_values: ArrayLike, family: int | None = None) -> np.ndarray:
    """Holm's adjusted p-values. Members of the `family` that were not tested count as p = 1."""
    values = np.asarray(p_values, float)
    order = np.argsort(values)
    factors = (family or len(values)) - np.arange(len(values))
    adjusted = np.empty(len(values))
    adjusted[order] = np.minimum(np.maximum.accumulate(factors * values[order]), 1)
    return adjusted
