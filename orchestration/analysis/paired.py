"""Two algorithms, compared by ranks on trials that a limit may have cut off."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orchestration.report.estimates import Interval, rate, wilson

LEVEL = 0.05
# Up to so many trials or instances a test is exact, and beyond them normal.
EXACT = 50


class Comparison(NamedTuple):
    """Counts are the first algorithm's, over the pairs of trials with the same index."""

    wins: int
    ties: int
    losses: int
    failed: int  # pairs in which a trial failed
    instances: int
    effect: Interval  # the chance that a trial beats one of the other's, a tie being half a win
    p: float  # with each trial that failed, or that the default limit cut off, against the leader
    least_p: float  # that so many trials or instances can give


def outcomes(first: np.ndarray, second: np.ndarray, sign: float = 1.0) -> np.ndarray:
    """For each pair of `samples.TRIAL` records, 1 if the first wins, -1 if the second, else 0.

    Fewer evaluations to the target win. A trial that a limit cut off might have gone on to
    succeed, so it loses only to a success that came within its own length. Between two
    unsuccessful trials the better value wins, `sign` being -1 where less is better.
    """

    def beats(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        outlasts = ~b["cut"] | (a["evaluations"] <= b["evaluations"])
        sooner = np.where(b["success"], a["evaluations"] < b["evaluations"], outlasts)
        better = _merit(a, sign) > _merit(b, sign)
        return np.where(a["success"], sooner, ~b["success"] & better)

    return beats(first, second).astype(int) - beats(second, first)


def _merit(trials: np.ndarray, sign: float) -> np.ndarray:
    """Without the last bits, in which sums of real tables differ."""
    fraction, exponent = np.frexp(sign * trials["best_f"])
    return np.ldexp(np.round(fraction * 2.0**43), exponent - 43)


def rank_scores(trials: np.ndarray, sign: float = 1.0) -> np.ndarray:
    """For each trial, the others that it beats by `outcomes` less those that beat it (Gehan)."""

    def lead(among: np.ndarray, values: np.ndarray) -> np.ndarray:
        among = np.sort(among)
        return among.searchsorted(values) + among.searchsorted(values, "right") - len(among)

    won, spent, merit = trials["success"], trials["evaluations"], _merit(trials, sign)
    times, lengths = np.sort(spent[won]), np.sort(spent[~won & trials["cut"]])
    of_success = (~won).sum() - lengths.searchsorted(spent) - lead(times, spent)
    beaten_by = np.where(trials["cut"], times.searchsorted(spent, "right"), len(times))
    return np.where(won, of_success, lead(merit[~won], merit) - beaten_by)


def rank_sum_p(scores: np.ndarray, count: int) -> float:
    """The two-sided test of Wilcoxon, Mann and Whitney that the first `count` are a random draw."""
    total, size = abs(int(scores[:count].sum())), len(scores)
    if size <= EXACT:
        return _tail(_sums(tuple(np.sort(scores).tolist()), count), total)
    return _normal_tail(total, count * (size - count) / size / (size - 1) * (scores**2.0).sum())


def signed_rank_p(leads: np.ndarray) -> float:
    """Wilcoxon's two-sided test that leads are as likely to either side. Zeros are left out."""
    leads = leads[leads != 0]
    sizes = np.sort(abs(leads))
    ranks = sizes.searchsorted(abs(leads)) + sizes.searchsorted(abs(leads), "right") + 1  # doubled
    total = abs(int((np.sign(leads) * ranks).sum()))
    if len(leads) > EXACT and np.ptp(ranks):
        return _normal_tail(total, (ranks**2.0).sum())
    if len(leads) > EXACT:  # With one trial for each instance it is the sign test.
        from scipy.special import bdtr

        return min(1.0, 2 * float(bdtr(min((leads > 0).sum(), (leads < 0).sum()), len(leads), 0.5)))
    ways = np.ones(1)
    for rank in ranks.tolist():
        ways = np.pad(ways, (0, 2 * rank)) + np.pad(ways, (2 * rank, 0))
    return _tail(ways, total)


@lru_cache(maxsize=256)
def _sums(scores: tuple[int, ...], count: int) -> np.ndarray:
    """How many draws of `count` have each sum, with 0 in the middle."""
    reach = sum(score for score in scores if score > 0)
    ways = np.zeros((count + 1, 2 * reach + 1))
    ways[0, reach] = 1
    for score in scores:
        ways[1:] += np.roll(ways[:-1], score, axis=1)
    return ways[count].copy()


def _tail(ways: np.ndarray, total: int) -> float:
    return float(ways[abs(np.arange(len(ways)) - len(ways) // 2) >= total].sum() / ways.sum())


def _normal_tail(total: int, variance: float) -> float:
    return math.erfc((total - 1) / math.sqrt(2 * variance)) if total > 1 else 1.0


def _leads(first: np.ndarray, second: np.ndarray, sign: float) -> np.ndarray:
    """For each instance, the chance that the first wins less the chance that it loses."""
    order = np.argsort(first["unit"], kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(first["unit"][order])) + 1)
    if len(groups) == len(first):
        return outcomes(first, second, sign).astype(float)
    scores = (rank_scores(np.concatenate([first[each], second[each]]), sign) for each in groups)
    return np.array([each[: len(each) // 2].sum() / (len(each) // 2) ** 2 for each in scores])


def _at_worst(trials: np.ndarray, sign: float) -> np.ndarray:
    trials = trials.copy()
    trials["cut"] &= ~(trials["failed"] | trials["by_default"])
    trials["success"] &= ~trials["failed"]
    trials["best_f"][trials["failed"]] = -sign * np.inf
    return trials


def _at_best(trials: np.ndarray) -> np.ndarray:
    trials = trials.copy()
    trials["success"] |= trials["failed"] | trials["by_default"]
    trials["evaluations"] = (trials["evaluations"] + trials["by_default"]) * ~trials["failed"]
    return trials


def _effect(leads: np.ndarray, trials: int) -> Interval:
    if len(leads) > 1:
        return rate((leads + 1) / 2)
    # The chance varies no more than a rate of so many trials would (Birnbaum and Klose).
    chance = float(leads[0] + 1) / 2
    return Interval(chance, *wilson(chance * trials, trials))


def compare(first: np.ndarray, second: np.ndarray, sign: float = 1.0) -> Comparison:
    """The rank-sum test on the trials of one instance, or the signed-rank test across instances."""
    _, here, there = np.intersect1d(first["place"], second["place"], True, return_indices=True)
    first, second = first[here], second[there]
    failed = first["failed"] | second["failed"]
    seen = outcomes(first, second, sign)[~failed]
    wins, ties, losses = (int((seen == each).sum()) for each in (1, 0, -1))
    count, instances = len(first), len(np.unique(first["unit"]))
    if not len(seen):
        return Comparison(0, 0, 0, count, instances, Interval(), 1.0, 1.0)
    leads = _leads(first[~failed], second[~failed], sign)
    effect, side = _effect(leads, len(seen)), 1 if leads.sum() >= 0 else -1
    # Time limits fail the slow trials, and a trial that was cut off might have gone on to win.
    if (failed | first["by_default"] | second["by_default"]).any():
        against = _at_worst(first, sign), _at_best(second)
        in_favour = _at_best(first), _at_worst(second, sign)
        low, high = _leads(*against, sign), _leads(*in_favour, sign)
        effect = effect.covering(_effect(low, count).low, _effect(high, count).high)
        (first, second), leads = (against, low) if side > 0 else (in_favour, high)
    if instances > 1:
        p, least = signed_rank_p(leads), 2.0 ** (1 - instances)
        leads = np.sign(leads) * (abs(leads).argsort().argsort() + 1)
    else:
        p = rank_sum_p(rank_scores(np.concatenate([first, second]), sign), count)
        least = 2 / math.comb(2 * min(count, EXACT), min(count, EXACT))
    p = p if side * leads.sum() > 0 else 1.0
    return Comparison(wins, ties, losses, int(failed.sum()), instances, effect, p, least)


def holm(p_values: ArrayLike, family: int | None = None) -> np.ndarray:
    """Holm's adjusted p-values. Members of the `family` that were not tested count as p = 1."""
    values = np.asarray(p_values, float)
    order = np.argsort(values)
    factors = (family or len(values)) - np.arange(len(values))
    adjusted = np.empty(len(values))
    adjusted[order] = np.minimum(np.maximum.accumulate(factors * values[order]), 1)
    return adjusted
