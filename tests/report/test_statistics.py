"""Each estimate on synthetic data whose truth is known."""

import numpy as np
import pytest
from scipy import special, stats

from orchestration.analysis.logistic import TOO_LARGE, TOO_SMALL, Curve, curve_of_grid
from orchestration.analysis.paired import compare, holm, outcomes, rank_scores, signed_rank_p
from orchestration.analysis.samples import TRIAL
from orchestration.report import estimates
from orchestration.report.estimates import Interval
from orchestration.report.sections.runtime import best_so_far
from orchestration.search import Point


@pytest.fixture
def random():
    return np.random.default_rng(1)


def coverage(truth, intervals):
    given = [each for each in intervals if each.bounded]
    share = np.mean([each.low <= truth <= each.high for each in given])
    print(f"COVERAGE {share:.3f} of {len(given)}")
    return share


def instances(random, count, trials):
    """Instances whose success rates vary widely around 0.6."""
    units = np.repeat(np.arange(count), trials)
    return random.random(len(units)) < random.beta(1.5, 1, count)[units], units


def test_rate_is_wilsons_for_independent_trials():
    expected = stats.binomtest(7, 20).proportion_ci(method="wilson")
    assert estimates.rate([1] * 7 + [0] * 13) == pytest.approx((0.35, *expected))
    assert not estimates.rate([]).bounded


def test_pooled_rate_covers_only_because_it_counts_instances(random):
    draws = [instances(random, 10, 50) for _ in range(400)]
    assert coverage(0.6, [estimates.rate(*each) for each in draws]) > 0.93
    assert coverage(0.6, [estimates.rate(hits) for hits, _ in draws]) < 0.6


def test_mean_has_students_interval(random):
    values = random.normal(size=12)
    assert estimates.mean(values)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert not estimates.mean(values[:4]).bounded


def test_ert_counts_unsuccessful_trials_and_needs_successes():
    few = estimates.expected_running_time([100, 300, 1000, 1000], [1, 1, 0, 0])
    assert few.value == 1200 and not few.bounded
    assert np.isnan(estimates.expected_running_time([1000] * 20, [0] * 20)).all()


@pytest.mark.parametrize(
    ("chance", "trials"), [(0.3, 30), (0.6, 20), (0.9, 20), (1, 20), (0.5, 300)]
)
def test_ert_interval_covers(random, chance, trials):
    def draw():
        success = random.random(trials) < chance
        spent = np.where(success, random.gamma(10, 100, trials), 2000)
        return estimates.expected_running_time(spent, success)

    assert coverage(1000 + 2000 * (1 - chance) / chance, [draw() for _ in range(500)]) > 0.92


def test_pooled_ert_interval_covers(random):
    def draw():
        success, units = instances(random, 10, 20)
        return estimates.expected_running_time(np.where(success, 1000, 2000), success, units)

    assert coverage(1000 + 2000 * 0.4 / 0.6, [draw() for _ in range(400)]) > 0.92


def test_an_exact_power_law_is_found_and_an_exponential_bends():
    sizes = np.array([10, 20, 40, 80])

    def fit(values):
        replicates = [
            estimates.replicates_within(Interval(each, each / 1.1, each * 1.1), seed)
            for seed, each in enumerate(values)
        ]
        return estimates.fit_exponent(sizes, values, replicates)

    law = fit(3 * sizes**1.5)
    assert (law.exponent.value, law.factor, law.bends) == pytest.approx((1.5, 3, False))
    # Independent errors of ln 1.1 at 95%, through the formula for a slope's error.
    half = np.log(1.1) / np.sqrt(4 * np.log(sizes).var())
    assert law.exponent[1:] == pytest.approx((1.5 - half, 1.5 + half), abs=0.006)
    assert fit(np.exp(sizes / 10)).bends


@pytest.mark.parametrize("count", [1, 6])
def test_exponent_interval_covers(random, count):
    sizes, units = [25, 50, 100], np.repeat(np.arange(count), 24 // count)

    def draw():
        values, replicates = [], []
        for n in sizes:
            hardness = random.gamma(6, 1 / 6, count)[units] if count > 1 else 1
            success = random.random(24) < 0.8
            spent = n**1.5 * hardness * random.gamma(8, 1, 24)
            values.append(spent.sum() / success.sum())
            replicates.append(estimates.bootstrap(spent, success, units, random))
        return estimates.fit_exponent(sizes, values, replicates).exponent

    assert 0.91 < coverage(1.5, [draw() for _ in range(150)]) < 1


def test_blocks_keep_the_bootstrap_of_many_trials_as_wide(random):
    values = random.gamma(4, 1, 5000)
    spread = estimates.bootstrap(values).std() / stats.sem(values)
    assert spread == pytest.approx(1, abs=0.25)


SIZES = np.array([100, 150, 220, 330, 500, 750, 1100])


def grid(random, n95=450.0, trials=30):
    wins = random.binomial(trials, special.expit(special.logit(0.95) + 4 * np.log(SIZES / n95)))
    return [Point(int(size), trials, int(won)) for size, won in zip(SIZES, wins, strict=True)]


def test_curve_recovers_size_and_slope(random):
    curve = curve_of_grid([grid(random, trials=20_000)])
    assert (curve.size.value, curve.slope) == pytest.approx((450, 4), rel=0.04)
    assert curve(np.array(curve.size.value)) == pytest.approx(0.95)


def test_n95_of_a_grid_covers(random):
    curves = [curve_of_grid([grid(random)]) for _ in range(200)]
    assert coverage(450, [curve.size for curve in curves]) > 0.91


def test_pooled_n95_covers(random):
    hardness = np.exp(0.4 * stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000)))
    sizes = np.geomspace(300, 1100, 500)[:, None]
    rates = special.expit(special.logit(0.95) + 4 * np.log(sizes / (400 * hardness))).mean(axis=1)
    curves = [
        curve_of_grid([grid(random, 400 * each) for each in random.choice(hardness, 10)])
        for _ in range(80)
    ]
    found = [curve.size for curve in curves if isinstance(curve, Curve)]
    assert len(found) > 70
    assert coverage(np.interp(0.95, rates, sizes[:, 0]), found) > 0.88


@pytest.mark.parametrize(
    ("wins", "trials", "reason"),
    [
        ([0, 0, 0, 0], 20, "no successes"),
        ([20, 20, 20, 20], 20, TOO_LARGE),
        ([0, 2, 6, 12], 20, TOO_SMALL),
        ([0, 1, 2, 2], 2, "too few trials"),
        ([3, 20], 20, "too few sizes"),
        ([10, 70, 10, 0], 100, "success falls again"),
    ],
)
def test_a_grid_that_cannot_tell_says_why(wins, trials, reason):
    points = [Point(100 * 2**step, trials, won) for step, won in enumerate(wins)]
    assert curve_of_grid([points]) == reason


def runs(evaluations, success=True, cut=False, best_f=0.0, unit=0, failed=False):
    made = np.zeros(len(evaluations), TRIAL)
    made["place"] = np.arange(len(made))
    fields = {"success": success, "cut": cut, "best_f": best_f, "unit": unit, "failed": failed}
    for name, values in {"evaluations": evaluations, **fields}.items():
        made[name] = values
    return made


def budgeted(times, budget, unit=0):
    return runs(np.minimum(times, budget), times <= budget, times > budget, unit=unit)


@pytest.mark.parametrize(
    ("first", "second", "sign", "expected"),
    [
        (runs([10]), runs([20]), 1, 1),
        (runs([10]), runs([10]), 1, 0),
        (runs([30]), runs([20], False), 1, 1),  # converged, and would never have succeeded
        (runs([30]), runs([20], False, cut=True, best_f=-1), 1, 0),  # might have at 25
        (runs([20]), runs([20], False, cut=True), 1, 1),
        (runs([9], False, best_f=2), runs([9], False, best_f=1), 1, 1),
        (runs([9], False, best_f=2), runs([9], False, best_f=1), -1, -1),
        (runs([9], False, best_f=0.1 + 0.2), runs([9], False, best_f=0.3), 1, 0),
        (runs([9], False, best_f=-5), runs([9], False, best_f=-np.inf), 1, 1),
        (runs([9], False, best_f=-np.inf), runs([9], False, best_f=-np.inf), 1, 0),
    ],
)
def test_who_wins_a_pair(first, second, sign, expected):
    assert outcomes(first, second, sign) == [expected]
    assert outcomes(second, first, sign) == [-expected]


@pytest.mark.parametrize("count", [5, 10, 25, 200])
def test_p_on_one_instance_is_that_of_mann_and_whitney(random, count):
    first, second = random.permutation(10**6)[: 2 * count].reshape(2, -1) + np.c_[[0, 10**5]]
    result = compare(runs(first), runs(second))
    expected = stats.mannwhitneyu(second, first, method="exact" if count < 99 else "asymptotic")
    assert result.p == pytest.approx(expected.pvalue, rel=0.01)
    assert result.effect.value == pytest.approx(expected.statistic / count**2)
    assert (result.wins, result.losses) == ((first < second).sum(), (first > second).sum())


@pytest.mark.parametrize("count", [8, 30, 80])
def test_p_across_instances_is_that_of_wilcoxon(random, count):
    leads = random.normal(0.3, 1, count)
    expected = stats.wilcoxon(leads, method="exact" if count < 50 else "approx").pvalue
    assert signed_rank_p(leads) == pytest.approx(expected, rel=0.02)
    signs = np.sign(leads)
    sign_test = stats.binomtest(int((signs > 0).sum()), count).pvalue
    assert signed_rank_p(signs) == pytest.approx(sign_test)


@pytest.mark.parametrize("sign", [1, -1])
def test_rank_scores_sum_the_outcomes_of_all_pairs(random, sign):
    success = random.random(60) < 0.5
    values = random.choice([0.0, 1, 2, -sign * np.inf], 60)
    trials = runs(
        random.integers(9, size=60), success, ~success & (random.random(60) < 0.5), values
    )
    every = outcomes(np.repeat(trials, 60), np.tile(trials, 60), sign).reshape(60, 60)
    assert rank_scores(trials, sign).tolist() == every.sum(axis=1).tolist()


def test_equal_algorithms_under_unequal_budgets_seldom_differ(random):
    def p():
        first, second = random.exponential(1000, (2, 40)).astype(int)
        return compare(budgeted(first, 500), budgeted(second, 3000)).p

    assert np.mean([p() < 0.05 for _ in range(2000)]) < 0.06


def test_instances_that_favour_either_side_are_no_evidence(random):
    units = np.repeat(np.arange(10), 20)

    def draw(unit):
        first, second = random.lognormal(7, 1, (2, 10))[:, units] * random.gamma(9, 1, (2, 200))
        return compare(runs(first, unit=unit), runs(second, unit=unit))

    pooled = [draw(units) for _ in range(200)]
    assert np.mean([each.p < 0.05 for each in pooled]) < 0.06
    assert coverage(0.5, [each.effect for each in pooled]) > 0.92
    assert np.mean([draw(0).p < 0.05 for _ in range(100)]) > 0.4


def test_a_faster_algorithm_is_found_and_its_effect_covered(random):
    results = [
        compare(runs(random.exponential(1e6, 50)), runs(random.exponential(3e6, 50)))
        for _ in range(300)
    ]
    assert np.mean([each.p < 0.05 for each in results]) > 0.9
    assert coverage(0.75, [each.effect for each in results]) > 0.92


def test_failed_trials_cannot_make_a_winner():
    timed_out = np.arange(20) >= 10
    result = compare(runs([1] * 20, ~timed_out, failed=timed_out), runs([2] * 20))
    assert (result.wins, result.failed, result.p) == (10, 10, 1)
    assert result.effect.low < 0.5


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.01, 0.3], family=10) == pytest.approx([0.1, 1])


def test_convergence_keeps_trials_that_have_stopped():
    histories = [
        {"evaluations": np.array(at, float), "best_f": np.array(best, float)}
        for at, best in [([10, 20], [1, 9]), ([10, 20, 30], [-np.inf, 3, 4]), ([10, 30], [2, 6])]
    ]
    at, spread = best_so_far(histories)
    assert at.tolist() == [10, 20, 30]
    assert spread[:, 0].tolist() == [1, 4, 6]
