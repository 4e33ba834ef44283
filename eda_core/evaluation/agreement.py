"""Whether a function still gives the values that a journal holds, from a few calls."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from eda_core.archive.checked import ROUNDING
from eda_core.evaluation.calls import Evaluation
from eda_core.problems.base import Problem

STRINGS, STRINGS_UNDER_NOISE = 3, 8
DEVIATIONS = 3  # Under noise, the median difference may be so many deviations of one call.

Evaluate = Callable[[list[str]], list[Evaluation]]


def disagreement(
    problem: Problem, known: Mapping[str, Sequence[Evaluation]], evaluate: Evaluate
) -> str | None:
    """A difference beyond the noise, in words; None if there is none."""
    valued = {x: [each for each in outcomes if not each.error] for x, outcomes in known.items()}
    valued = {x: outcomes for x, outcomes in valued.items() if outcomes}
    if not valued:
        return None
    varied = [each for each in valued.values() if not all(_same(each[0], o) for o in each)]
    is_noisy = bool(problem.noisy or varied)
    changed: list[tuple[str, Evaluation]] = []
    if not is_noisy:
        # The best, since the answer rests on it, the worst, which shows a penalty, and one between.
        by_value = {each[0][:2]: x for x, each in valued.items()}
        order = sorted(by_value, key=lambda pair: (-pair[1], problem.sign * pair[0]))
        chosen = _spread([by_value[pair] for pair in order], STRINGS)
        chosen += [x for x in _spread(list(valued), STRINGS) if x not in chosen]
        fresh = zip(chosen, evaluate(chosen[:STRINGS]), strict=False)
        changed = [(x, new) for x, new in fresh if not new.error and not _same(valued[x][0], new)]
        if not changed:
            return None
        if problem.noisy is False:
            return _said(*changed[0], valued)
    # Chosen by their place alone: a value that was chosen for being high is a lucky one.
    chosen = _spread(list(valued), STRINGS_UNDER_NOISE)
    outcomes = evaluate(chosen * 2 + [x for x, _ in changed])
    pairs = [(x, outcomes[i], outcomes[i + len(chosen)]) for i, x in enumerate(chosen)]
    pairs += [(x, a, b) for (x, a), b in zip(changed, outcomes[2 * len(chosen) :], strict=True)]
    pairs = [(x, a, b) for x, a, b in pairs if not a.error and not b.error]
    if not is_noisy and all(_same(a, b) for _, a, b in pairs):
        return f"{_said(*changed[0], valued)} (if that is rare noise, say so with noisy)"
    if not pairs:
        return None
    repeated = [(a, b) for _, a, b in pairs]
    repeated += [(each[-1], each[-2]) for each in valued.values() if len(each) > 1]
    gaps = [gap for a, b in repeated if (gap := _gap(a, b)) < math.inf]
    deviation = math.hypot(*gaps) / math.sqrt(2 * max(1, len(gaps)))
    shifts = [(_gap(valued[x][0], a) + _gap(valued[x][0], b)) / 2 for x, a, b in pairs]
    if statistics.median(shifts) <= DEVIATIONS * deviation:
        return None
    x, new, _ = pairs[int(np.argmax(shifts))]
    return f"{_said(x, new, valued)}, with noise of about {deviation:.2g}"


def _spread(items: list[str], count: int) -> list[str]:
    """Evenly spaced ones, the first and the last among them."""
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, count).astype(int))]


def _same(one: Evaluation, other: Evaluation) -> bool:
    return all(
        math.isclose(a, b, rel_tol=ROUNDING) for a, b in zip(one[:2], other[:2], strict=True)
    )


def _gap(one: Evaluation, other: Evaluation) -> float:
    return sum(abs(a - b) for a, b in zip(one[:2], other[:2], strict=True) if a != b)


def _said(x: str, new: Evaluation, valued: Mapping[str, Sequence[Evaluation]]) -> str:
    old = valued[x][0]
    if old.value == new.value:
        return f"{x} had the violation {old.violation!r} and now has {new.violation!r}"
    return f"{x} had the value {old.value!r} and now has {new.value!r}"
