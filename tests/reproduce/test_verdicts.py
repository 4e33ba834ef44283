import numpy as np
import pytest
from scipy.special import expit, logit

from orchestration.report.estimates import Interval
from orchestration.reproduce.verdicts import (
    Estimate,
    Published,
    Row,
    Span,
    Verdict,
    expect_geometric_mean,
    expect_mean,
    expect_population,
    expect_rate,
)

TEN = Estimate(Interval(10, 9.5, 10.5), 100, Span(8, 12))


def verdict(published, estimate=TEN, readings=()):
    return Row("case", "measure", published, estimate, dict(readings)).verdict


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [("7.1", 7.05, 7.15), ("400", 399.5, 400.5), ("4.0e-4", 3.95e-4, 4.05e-4)],
)
def test_a_number_stands_for_all_that_round_to_it(text, low, high):
    assert Published.number(text).values == pytest.approx((low, high))


@pytest.mark.parametrize(
    ("published", "expected"),
    [
        (Published.number("11.9"), Verdict.AGREES),  # outside our own interval
        (Published.number("12.1"), Verdict.DIFFERS),
        (Published.number("7.9"), Verdict.DIFFERS),
        (Published("a plot"), Verdict.IMPRECISE),
        (Published.above("more than 9", 9), Verdict.AGREES),
        (Published.above("more than 10", 10), Verdict.IMPRECISE),
        (Published.above("more than 11", 11), Verdict.DIFFERS),
    ],
)
def test_the_rule(published, expected):
    assert verdict(published) == expected


def test_a_setting_left_open_excuses_only_what_it_explains():
    readings = {"τ=0.1": Span(14, 16), "τ=0.2": Span(20, 21), "unfinished": None}
    row = Row("case", "measure", Published.number("15"), TEN, readings)
    assert (row.verdict, row.note) == (Verdict.IMPRECISE, "fits τ=0.1")
    assert verdict(Published.number("18"), readings=readings) == Verdict.DIFFERS
    assert verdict(Published.number("10"), readings=readings) == Verdict.AGREES


@pytest.mark.parametrize(
    "estimate",
    [
        TEN._replace(doubts=["3 failed"]),
        expect_mean([10, 10], None, 1),
        expect_geometric_mean([], 1),
        expect_rate([True] * 4, None, 20),
    ],
)
def test_doubtful_trials_give_no_verdict(estimate):
    row = Row("case", "measure", Published.number("10"), estimate)
    assert row.verdict is None
    assert row.note


@pytest.mark.parametrize(("trials", "runs"), [(10, 1), (200, 10), (20, 100)])
def test_a_true_mean_is_rarely_said_to_differ(trials, runs):
    random = np.random.default_rng(0)
    ranges = [expect_mean(random.normal(size=trials), None, runs).expected for _ in range(2000)]
    papers = random.normal(size=(len(ranges), runs)).mean(axis=1)
    missed = np.mean([not low <= x <= high for x, (low, high) in zip(papers, ranges, strict=True)])
    assert 0.002 < missed < 0.02


def test_the_papers_own_deviation_widens_the_range():
    values = np.random.default_rng(0).normal(size=1000)
    low, high = expect_mean(values, None, 100, deviation=50).expected
    assert (high - low) / 2 == pytest.approx(2.58 * 5, rel=0.01)


@pytest.mark.parametrize(("successes", "expected"), [(70, "differs"), (180, "agrees")])
def test_nineteen_of_twenty(successes, expected):
    ours = expect_rate(np.arange(200) < successes, None, 20)
    assert verdict(Published("19 of 20", Span(0.95, 1)), ours) == expected


def test_a_figure_that_could_not_have_differed_does_not_agree():
    once = Published("1 of 1", Span(1, 1))
    rates = [expect_rate(np.arange(400) < successes, None, 1) for successes in (0, 200, 400)]
    assert [verdict(once, each) for each in rates] == ["differs", Verdict.IMPRECISE, "agrees"]


def test_instances_that_differ_widen_the_range_of_a_rate():
    hits, instances = np.arange(600) < 300, np.arange(600) // 100
    pooled, apart = (expect_rate(hits, units, 100).expected for units in (instances, None))
    assert pooled.low < apart.low - 0.15
    assert pooled.high > apart.high + 0.15


def test_the_range_of_a_population_holds_simulated_bisections():
    random, slope = np.random.default_rng(0), 5

    def bisection():
        low, high = 16, 16_000
        while high > 1.05 * low:
            middle = (low * high) ** 0.5
            passes = random.binomial(20, expit(logit(0.95) + slope * np.log(middle / 500))) >= 19
            low, high = (low, middle) if passes else (middle, high)
        return high

    found = np.array([bisection() for _ in range(1000)])
    low, high = expect_population(Interval(500, 499, 501), slope, 0.95, 20)
    assert np.mean((low <= found) & (found <= high)) > 0.98
    assert high / low < 1.5 * found.max() / found.min()
