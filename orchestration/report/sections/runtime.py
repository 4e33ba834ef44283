"""How long runs take: expected running time, the distribution of run length, convergence."""

from collections.abc import Sequence

import numpy as np

from orchestration.analysis.samples import (
    CUT_BY_DEFAULT,
    MOST_HISTORIES,
    READS_SUB_FUNCTIONS,
    Sample,
)
from orchestration.analysis.view import StudyView
from orchestration.report import estimates, style
from orchestration.report.estimates import Interval
from orchestration.report.panels import (
    Panel,
    along,
    axes_along,
    finished,
    merged,
    plot_along,
    remarked,
    single_panels,
)
from orchestration.report.parts import Picture, Section

_STEPS = 100


def section(view: StudyView) -> Section:
    found = Section("runtime", "Running time")
    sizes = [
        panel
        for panel in along(view.names, view.grid, "population")
        if any(sample.successes for series in panel.series for sample in series.items)
    ]
    found.add_gallery(
        "ert",
        "Expected running time against population size",
        "ERT is the evaluations of all finished trials, successful or not, divided by the number "
        "of successes: the cost of restarting until a run succeeds. So it depends on the limits "
        "that end unsuccessful runs. Bars are 95% intervals.",
        merged(sizes),
        _ert_picture,
    )
    panels = single_panels(view.names, [sample for sample in view.samples if sample.begun])
    solved = [each for each in panels if any(s.items[0].successes for s in each.series)]
    found.add_gallery(
        "run-length",
        "Distributions of run length",
        "The share of the trials with a target that had reached it by so many evaluations. A "
        "curve levels off at the success rate. Bands are pointwise 95% intervals.",
        merged(solved),
        _distribution_picture,
    )
    found.add_gallery(
        "convergence",
        "Convergence",
        "The median of the best value so far, and a band from the lower to the upper quartile of "
        "the trials. Values are noted at the end of each generation and joined by lines, and a "
        f"trial that has stopped keeps its last. A curve rests on at most {MOST_HISTORIES} trials.",
        panels,
        _convergence_picture,
    )
    return found


def _unranked(samples: Sequence[Sample]) -> list[str]:
    return [READS_SUB_FUNCTIONS] * any(sample.reads_sub_functions for sample in samples)


def _ert_picture(panel: Panel[Sample]) -> Picture:
    ax = axes_along(panel, "population", "ERT (evaluations)", log_y=True)
    for series in panel.series:
        series.label = remarked(series.label, _unranked(series.items))
    plot_along(ax, panel, "population", lambda sample: sample.ert, missing="no successes")
    return finished(panel, ax)


def _distribution_picture(panel: Panel[Sample]) -> Picture:
    (ax,) = style.new_axes("evaluations", "share of trials solved")
    ax.set_xscale("log")
    everyone = np.concatenate([series.items[0].judged for series in panel.series])
    spent = everyone["evaluations"][everyone["success"]]
    budget = max(series.items[0].budget for series in panel.series)
    start, end = spent.min() / 1.25, min(spent.max() * 1.25, budget)
    for series in panel.series:
        (sample,) = series.items
        trials = sample.judged
        times = np.where(trials["success"], trials["evaluations"], np.inf)
        steps = np.unique(times[trials["success"]])
        if len(steps) > _STEPS:
            steps = np.unique(np.quantile(steps, np.linspace(0, 1, _STEPS), method="nearest"))
        # Past the longest trial that a limit cut off, nothing is known of the unsolved ones.
        last = max(trials["evaluations"].max(), start * 1.1) if trials["cut"].any() else end
        at = np.array([start, *steps, min(last, end, sample.budget)])
        shares = [estimates.rate(times <= each, trials["unit"]) for each in at]
        remarks = [each for each in sample.remarks if each != "too few successes"]
        # Bands before the first success would only pile up.
        shares = [share if share.value else Interval(0.0) for share in shares]
        label = remarked(series.label, remarks)
        style.plot_band(ax, at, shares, series.look, label, steps=True, among=len(panel.series))
    ax.set_xlim(start, end)
    style.log_ticks(ax.xaxis)
    style.rate_axis(ax)
    return finished(panel, ax)


def best_so_far(histories: list[dict[str, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Evaluations, from where every trial has a value, and the median and quartiles at each."""
    start = max(history["evaluations"][0] for history in histories)
    at = np.unique(np.concatenate([history["evaluations"] for history in histories]))
    at = at[at >= start]
    if len(at) > _STEPS:
        wanted = np.geomspace(max(start, 1), at[-1], 2 * _STEPS)
        at = at[np.unique(np.minimum(at.searchsorted(wanted), len(at) - 1))]
    values = []
    for history in histories:
        spent, best = history["evaluations"], history["best_f"]
        before = best[spent.searchsorted(at, "right") - 1]
        # An infeasible trial has an infinite value, from which no line leads.
        values.append(np.where(np.isinf(before), before, np.interp(at, spent, best)))
    return at, np.quantile(values, [0.5, 0.25, 0.75], axis=0, method="nearest").T


def _convergence_picture(panel: Panel[Sample]) -> Picture:
    (ax,) = style.new_axes("evaluations", "best value so far")
    ax.set_xscale("log")
    curves = [best_so_far([each for _, each in s.items[0].histories()]) for s in panel.series]
    # A few trials that run on in vain would squeeze the rest into a corner.
    end = 1.5 * max(at[(spread == spread[-1]).all(axis=1).argmax()] for at, spread in curves)
    end = max(end, 3 * min(at[0] for at, _ in curves))
    for series, (at, spread) in zip(panel.series, curves, strict=True):
        (sample,) = series.items
        remarks = sample.doubts + ["infeasible"] * bool(np.isinf(spread[:, 0]).all())
        remarks += _unranked(series.items) + [CUT_BY_DEFAULT] * bool(sample.cut_by_default)
        # Trials that have all stopped keep their values, unless a limit cut them off.
        last = min(at[-1] if sample.finished["cut"].all() else end, end, sample.budget)
        shown = np.vstack([spread[at < last], spread[at <= last][-1:]])
        known = np.where(np.isfinite(shown), shown, np.nan)
        label = remarked(series.label, remarks)
        style.plot_band(
            ax, np.append(at[at < last], last), known, series.look, label, among=len(curves)
        )
    budget = max(series.items[0].budget for series in panel.series)
    ax.set_xlim(right=min(ax.get_xlim()[1], budget))
    style.log_ticks(ax.xaxis)
    return finished(panel, ax)
