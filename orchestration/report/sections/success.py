"""Success against population size, and against the algorithms' settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from orchestration.analysis.labels import of_task, sharing
from orchestration.analysis.logistic import Curve, curve_of_samples
from orchestration.analysis.samples import Sample
from orchestration.analysis.searches import SearchSample
from orchestration.analysis.view import StudyView
from orchestration.report import style
from orchestration.report.estimates import Interval, wilson
from orchestration.report.panels import (
    AXIS_LABELS,
    Panel,
    algorithm_axes,
    along,
    axes_along,
    finished,
    merged,
    panels_of,
    plot_along,
    remarked,
)
from orchestration.report.parts import Picture, Section, setting_headings
from orchestration.report.sections.maps import add_maps
from orchestration.search import Point, SearchSettings

_MOST_CURVES = 20


def section(view: StudyView) -> Section:
    found = Section("success", "Success and population size")
    judged = [sample for sample in view.grid if sample.has_target or not sample.begun]
    if any(sample.begun for sample in judged):
        _add_grid(found, view, judged)
        add_maps(found, view, judged)
    _add_searches(found, view)
    _add_settings(found, view)
    return found


def _add_grid(found: Section, view: StudyView, samples: list[Sample]) -> None:
    panels = merged([panel for panel in along(view.names, samples, "population") if panel.begun])
    curves = {id(each): curve_of_samples(each.items) for panel in panels for each in panel.series}
    found.add_gallery(
        "success",
        "Success against population size",
        "Bars are 95% intervals. A smooth curve is logistic in ln N, and N95 is where it reaches "
        "0.95; the bar above the plot is its 95% interval. Where the sizes do not enclose N95 the "
        "points are joined, and the legend says why. Hollow points are in no fit.",
        panels,
        lambda panel: _grid_picture(panel, [curves[id(each)] for each in panel.series]),
    )
    rows = []
    for series in (each for panel in panels for each in panel.series):
        curve, first = curves[id(series)], series.items[0]
        fitted = isinstance(curve, Curve)
        rows.append(
            {key: value for key, value in first.settings.items() if "population" not in key}
            | {
                "sizes": len(series.items),
                "trials": sum(len(each.judged) for each in series.items),
            }
            | (curve.size if isinstance(curve, Curve) else Interval()).columns("n95")
            | {"remarks": "" if fitted else curve}
        )
    found.add_table(
        "n95",
        "N95 from the grid",
        "A grid gives a rough N95, since its sizes were fixed beforehand. population=search "
        "places its trials where they tell most.",
        rows,
        setting_headings(view.names.keys)
        | {"sizes": "sizes", "trials": "trials", "n95": "N95", "remarks": "remarks"},
    )


def _grid_picture(panel: Panel[Sample], curves: Sequence[Curve | str]) -> Picture:
    ax = axes_along(panel, "population", "success rate")
    for place, (series, curve) in enumerate(zip(panel.series, curves, strict=True)):
        if isinstance(curve, Curve):
            _plot_curve(ax, curve, series.look)
            _mark_answer(ax, curve.size, series.look, sum(map(callable, curves[:place])))
            series.label += f": N95 = {_rounded(curve.size)}"
        else:
            series.label += f": {curve}"
    joined = [isinstance(curve, str) for curve in curves]
    plot_along(ax, panel, "population", lambda sample: sample.success, joined=joined)
    return _rate_picture(panel, ax, SearchSettings.success)


def _add_searches(found: Section, view: StudyView) -> None:
    panels = [
        panel
        for task in sharing([answer for answer in view.answers if answer.begun], of_task)
        for panel in panels_of(view.names, [[answer] for answer in task], most=4)
    ]
    found.add_gallery(
        "search",
        "Population searches",
        "Each point is a size that the search tried; its area grows with its trials, and the bar "
        "is its 95% interval. The curve is fitted near the answer only, and the bar above the plot "
        "is N95 with its interval. Pooled searches show one curve for each instance.",
        merged(panels),
        _search_picture,
    )


def _search_picture(panel: Panel[SearchSample]) -> Picture:
    (ax,) = style.new_axes(AXIS_LABELS["population"], "success rate")
    ax.set_xscale("log")
    for place, series in enumerate(panel.series):
        (answer,), look = series.items, series.look
        pooled = len(answer.searches) > 1
        for curve in answer.curves[:_MOST_CURVES]:
            # A search's own answer is the record. Only the slope is fitted here.
            drawn = curve if pooled or answer.bisected else curve._replace(size=answer.n95)
            _plot_curve(ax, drawn, look, **({"lw": 0.7, "alpha": 0.6} if pooled else {}))
        if not pooled or not answer.curves:
            for points in filter(None, answer.points[:_MOST_CURVES]):
                _plot_points(ax, points, look)
        label = series.label
        if answer.n95.bounded:
            _mark_answer(ax, answer.n95, look, place)
            label += f": {_name(answer)} = {_rounded(answer.n95)}"
        marker = None if pooled else look.marker
        style.add_key(ax, remarked(label, answer.doubts), marker=marker, **look.line)
    style.log_ticks(ax.xaxis)
    return _rate_picture(panel, ax, *{each.items[0].wanted for each in panel.series})


def _name(answer: SearchSample) -> str:
    return f"N{100 * answer.wanted:g}"


def _plot_points(ax: Axes, points: Sequence[Point], look: style.Look) -> None:
    sizes, trials = [point.population for point in points], [point.trials for point in points]
    lows, highs = zip(*(wilson(point.successes, point.trials) for point in points), strict=True)
    # The long bars of a handful of trials would otherwise take most of the ink.
    shades = [to_rgba(look.colour, min(0.7, 0.1 + count / 80)) for count in trials]
    ax.vlines(sizes, lows, highs, colors=shades, lw=0.6)
    areas = np.clip(1.3 * np.sqrt(trials), 3, 24)
    ax.scatter(
        sizes, [point.rate for point in points], areas, look.colour, marker=look.marker, lw=0
    )


def _plot_curve(ax: Axes, curve: Curve, look: style.Look, **more: Any) -> None:
    sizes = np.geomspace(*curve.span, 60)
    ax.plot(sizes, curve(sizes), **look.line, **more)


def _mark_answer(ax: Axes, size: Interval, look: style.Look, row: int) -> None:
    style.plot_above(ax, size[1:], row, color=look.colour, solid_capstyle="butt")
    style.plot_above(ax, size[:1], row, color=look.colour, marker=look.marker, ms=3.2)
    low, high = ax.get_xlim()
    if not ax.get_autoscalex_on():
        ax.set_xlim(min(low, size.low), max(high, size.high))


def _rounded(size: Interval) -> str:
    return "{:.0f} [{:.0f}, {:.0f}]".format(*size)


def _rate_picture(panel: Panel[Any], ax: Axes, *wanted: float) -> Picture:
    for level in wanted:
        ax.axhline(level, color=style.GREY, lw=0.5, ls=(0, (2, 2)), zorder=1)
    style.rate_axis(ax)
    return finished(panel, ax)


def _add_settings(found: Section, view: StudyView) -> None:
    """Sweeps that no map shows: of a search, at one size, or of a problem without a target."""
    searches = [
        (panel, key)
        for key in algorithm_axes(view.answers)
        for panel in along(view.names, view.answers, key)
        if panel.begun
    ]
    found.add_gallery(
        "n95-by-setting",
        "N95 against a setting",
        "Bars are 95% intervals.",
        searches,
        lambda each: _answers_picture(*each),
    )
    sweeps = []
    for task in sharing(view.grid, of_task):
        keys = algorithm_axes(task)
        if any(sample.successes for sample in task):
            task = [each for each, *others in sharing(task, "population".__ne__) if not others]
        else:
            keys.append("population")
        sweeps += [(p, key) for key in keys for p in along(view.names, task, key) if p.begun]
    found.add_gallery(
        "by-setting",
        "Results against a setting",
        "Bars are 95% intervals. Where no trial reaches a target, the mean best value is drawn.",
        sweeps,
        lambda each: _sweep_picture(*each),
    )


def _answers_picture(panel: Panel[SearchSample], key: str) -> Picture:
    ax = axes_along(panel, key, "N95", log_y=True)
    plot_along(ax, panel, key, lambda answer: answer.n95, missing="no answer")
    return finished(panel, ax)


def _sweep_picture(panel: Panel[Sample], key: str) -> Picture:
    if any(sample.successes for series in panel.series for sample in series.items):
        ax = axes_along(panel, key, "success rate")
        plot_along(ax, panel, key, lambda sample: sample.success)
        return _rate_picture(panel, ax)
    ax = axes_along(panel, key, "mean best value")
    plot_along(ax, panel, key, lambda sample: sample.best_f, missing="infeasible")
    return finished(panel, ax)
