"""From the trials of a study to the estimates that verdicts rest on."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from orchestration.analysis.paired import outcomes
from orchestration.analysis.samples import Sample
from orchestration.analysis.searches import SearchSample
from orchestration.analysis.view import StudyView
from orchestration.messages import spell
from orchestration.report import estimates
from orchestration.report.estimates import ENOUGH
from orchestration.reproduce.verdicts import (
    NON_NEGATIVE,
    Estimate,
    Row,
    expect_mean,
    expect_population,
    expect_rate,
)

T = TypeVar("T", Sample, SearchSample)


class PaperResult(NamedTuple):
    """One table, figure or claim of a paper."""

    study: str
    title: str
    remark: str  # what a reader must know of how it is compared
    rows: Callable[[StudyView], Iterable[Row]]
    gallery: str | None = None  # the report's name for the figure that belongs to it

    @property
    def name(self) -> str:
        return self.study.rpartition("/")[2]


def one(items: Sequence[T], **wanted: Any) -> T:
    """The sample or search with these settings. `alpha` stands for `algorithm.alpha`."""

    def has(item: T, key: str) -> bool:
        return item.settings.get(key, item.settings.get(f"algorithm.{key}")) == wanted[key]

    found = [item for item in items if all(has(item, key) for key in wanted)]
    if len(found) != 1:
        raise LookupError(f"The study has {len(found)} cells with {spell(wanted)}, and not one.")
    return found[0]


def trusted(estimate: Estimate, *samples: Sample) -> Estimate:
    """Failed and missing trials are the slow ones, so the rest would mislead."""
    doubts = [*estimate.doubts, *(doubt for sample in samples for doubt in sample.doubts)]
    return estimate._replace(doubts=list(dict.fromkeys(doubts)))


def success(sample: Sample, runs: int) -> Estimate:
    return trusted(expect_rate(sample.judged["success"], sample.judged["unit"], runs), sample)


def mean(sample: Sample, column: str, runs: int, deviation: float | None = None) -> Estimate:
    """Of `best_f` or `evaluations`, over all trials."""
    return trusted(
        expect_mean(sample.finished[column], sample.finished["unit"], runs, deviation), sample
    )


def running_time(sample: Sample) -> Estimate:
    return Estimate(sample.ert, len(sample.finished), doubts=sample.doubts)


def mean_noted(sample: Sample, key: str, generation: int, runs: int) -> Estimate:
    """Of a column of the history, over the trials that reach a generation."""
    values, units = [], []
    for unit, history in sample.histories(len(sample.attempts)):
        if len(history["generation"]) > generation:
            # A trial that never has an arc notes no counts of arcs.
            values.append(history[key][generation] if key in history else 0)
            units.append(unit)
    return trusted(expect_mean(values, units, runs), sample)


def mean_count(sample: Sample, key: str, generation: int, runs: int) -> Estimate:
    return mean_noted(sample, key, generation, runs).within(NON_NEGATIVE)


def n95(answer: SearchSample, runs: int) -> Estimate:
    trials = answer.row["trials"]
    if not answer.n95.bounded:
        return Estimate(answer.n95, trials, doubts=answer.doubts)
    (curve,) = answer.curves
    expected = expect_population(answer.n95, curve.slope, curve.success, runs)
    return Estimate(answer.n95, trials, expected)


def chance_to_win(first: Sample, second: Sample) -> Estimate:
    """That a trial beats the other's trial of the same index, a tie being half a win."""
    count = min(len(first.finished), len(second.finished))
    ours, theirs = first.finished[:count], second.finished[:count]
    chance = estimates.rate((outcomes(ours, theirs, first.sign) + 1) / 2, ours["unit"])
    few = ["too few trials"] if count < ENOUGH else []
    return trusted(Estimate(chance, count, doubts=few), first, second)
