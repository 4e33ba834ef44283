"""Sorting results into figures and series, and the plot of a measure along one setting."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from orchestration.analysis.labels import (
    Item,
    Names,
    T,
    grouped,
    identity,
    is_number,
    of_algorithm,
    of_method,
    of_task,
    sharing,
    symbol,
)
from orchestration.analysis.pooling import NEAR_ANSWER
from orchestration.analysis.samples import Sample
from orchestration.report import style
from orchestration.report.estimates import Interval
from orchestration.report.parts import Picture

AXIS_LABELS = {"population": "population size N", "n": "problem size n"}


@dataclass
class Series(Generic[Item]):
    label: str
    look: style.Look
    items: list[Item]


@dataclass
class Panel(Generic[Item]):
    caption: str
    series: list[Series[Item]]

    @property
    def begun(self) -> bool:
        return any(item.begun for series in self.series for item in series.items)


def chunks(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Nearly equal runs of at most so many."""
    bounds = np.linspace(0, len(items), math.ceil(len(items) / most) + 1).round().astype(int)
    return [items[start:end] for start, end in pairwise(bounds)]


def panels_of(
    names: Names,
    groups: Sequence[list[Item]],
    free: Collection[str] = (),
    most: int = len(style.COLOURS),
) -> list[Panel[Item]]:
    """Figures for the series of one task. The settings in `free` vary within a series."""
    return [_panel(names, part, free) for part in _split(groups, most)]


def _split(groups: Sequence[list[Item]], most: int) -> list[Sequence[list[Item]]]:
    """Too many series are parted by a setting, if one parts them neatly, and else in order."""
    if len(groups) > most:
        for key in filter(of_algorithm, groups[0][0].given):
            parts = _parted(groups, key)
            if len(parts) > 1 and min(map(len, parts)) > 2:
                return [each for part in parts for each in _split(part, most)]
    return chunks(groups, most)


def _parted(groups: Sequence[list[Item]], key: str) -> list[list[list[Item]]]:
    return grouped(groups, lambda group: group[0].given.get(key))


def _panel(names: Names, groups: Sequence[list[Item]], free: Collection[str]) -> Panel[Item]:
    firsts = [group[0].given for group in groups]
    # Near their answers, searches have sizes of their own.
    sizes = {group[0].settings["population"] for group in groups}

    def in_caption(key: str) -> bool:
        shared = all(each.get(key) == firsts[0].get(key) for each in firsts)
        if key == "population" and firsts[0][key] == NEAR_ANSWER:
            shared &= len(sizes) == 1
        return key not in free and key != "algorithm" and shared

    def in_legend(key: str) -> bool:
        return key not in free and not in_caption(key)

    # An algorithm keeps its look throughout the report, where there are looks enough.
    numbers = [names.variants[identity(group[0].given, of_algorithm)] for group in groups]
    if len(names.variants) > len(style.COLOURS) or len(set(numbers)) < len(groups):
        numbers = list(range(len(groups)))
    series = [
        Series(names.of(group[0], in_legend), style.look(number), group)
        for group, number in zip(groups, numbers, strict=True)
    ]
    return Panel(names.of(groups[0][0], in_caption), series)


def along(
    names: Names, items: Sequence[Item], key: str, tied: Collection[str] = ()
) -> list[Panel[Item]]:
    """Figures whose series run along a numeric setting. `tied` settings change with it."""
    free = {key, *tied}
    items = [item for item in items if is_number(item.settings.get(key))]
    panels = []
    for task in sharing(items, lambda each: of_task(each) and each not in free):
        groups = [
            sorted(group, key=lambda item: item.settings[key])
            for group in sharing(task, lambda each: of_method(each) and each not in free)
            if len({item.settings[key] for item in group}) > 1
        ]
        parts = [groups] if "population" in free else _by_size(groups)
        panels += [panel for part in parts if part for panel in panels_of(names, part, free)]
    return panels


def _by_size(groups: list[list[Item]]) -> list[list[list[Item]]]:
    """Where both algorithms and population sizes vary, one part for each size."""
    if len(sharing([group[0] for group in groups], of_algorithm)) in (1, len(groups)):
        return [groups]
    sizes = _parted(groups, "population")
    # An algorithm that takes no population size belongs beside every size.
    sized = [part for part in sizes if part[0][0].given["population"] is not None]
    sizeless = [group for part in sizes if part not in sized for group in part]
    return [part + sizeless for part in sized or [[]]]


def side_by_side(samples: Sequence[Sample]) -> list[list[Sample]]:
    """The samples to set against each other."""
    parts = [part for task in sharing(samples, of_task) for part in _by_size([[s] for s in task])]
    return [[sample for (sample,) in part] for part in parts]


def single_panels(names: Names, samples: Sequence[Sample]) -> list[Panel[Sample]]:
    """Figures in which each sample is a series."""
    groups = side_by_side(samples)
    return [panel for group in groups for panel in panels_of(names, [[each] for each in group])]


def merged(panels: list[Panel[Item]]) -> list[Panel[Item]]:
    """Where each figure would have the same single series, the problems share figures."""
    labels = {series.label for panel in panels for series in panel.series}
    if len(labels) > 1 or len(panels) < 2 or any(len(panel.series) > 1 for panel in panels):
        return panels
    return [
        Panel(
            chunk[0].series[0].label,
            [
                Series(panel.caption, style.look(number), panel.series[0].items)
                for number, panel in enumerate(chunk)
            ],
        )
        for chunk in chunks(panels, 4)
    ]


def algorithm_axes(items: Sequence[Item]) -> list[str]:
    """The algorithms' settings that take several numbers, α first."""
    values: dict[str, set[float]] = {}
    for item in items:
        for key, value in item.given.items():
            if of_algorithm(key) and is_number(value):
                values.setdefault(key, set()).add(value)
    axes = [key for key in values if len(values[key]) > 1]
    return sorted(axes, key=lambda key: key != "algorithm.alpha")


def remarked(label: str, remarks: Sequence[str]) -> str:
    return f"{label} ({', '.join(remarks)})" if remarks else label


def axes_along(panel: Panel[Item], key: str, y_label: str, log_y: bool = False) -> Axes:
    """An empty plot whose horizontal axis suits the values of a setting."""
    (ax,) = style.new_axes(AXIS_LABELS.get(key, symbol(key)), y_label)
    values = sorted({item.settings[key] for series in panel.series for item in series.items})
    if key in AXIS_LABELS or (values[0] > 0 and values[-1] > 15 * values[0]):
        margin = (values[-1] / values[0]) ** 0.07
        ax.set(xscale="log", xlim=(values[0] / margin, values[-1] * margin))
        style.log_ticks(ax.xaxis, values)
    else:
        margin = 0.07 * (values[-1] - values[0])
        ax.set_xlim(values[0] - margin, values[-1] + margin)
        letters = max(len(style.plain(value)) for value in values)
        if np.diff(values).min() > 0.4 * (1 + letters) * margin:
            ax.set_xticks(values, [style.plain(value) for value in values])
        else:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=type(values[0]) is int))
    if log_y:
        ax.set_yscale("log")
    return ax


def plot_along(
    ax: Axes,
    panel: Panel[Item],
    key: str,
    measure: Callable[[Item], Interval],
    *,
    joined: Sequence[bool] | None = None,
    missing: str | None = None,
) -> None:
    """Each series' intervals. With `missing`, a point without a value is marked above the plot."""
    hollow = absent = False
    for place, series in enumerate(panel.series):
        at = _dodged(ax, [item.settings[key] for item in series.items], place, len(panel.series))
        intervals = [measure(item) for item in series.items]
        known = np.isfinite([each.value for each in intervals])
        doubtful = [
            not each.bounded or bool(item.doubts)
            for item, each in zip(series.items, intervals, strict=True)
        ]
        line = joined is None or joined[place]
        style.plot_intervals(
            ax, at, intervals, series.look, series.label, doubtful=doubtful, joined=line
        )
        hollow |= bool((known & doubtful).any())
        gaps = [
            x for x, item, ok in zip(at, series.items, known, strict=True) if not ok and item.begun
        ]
        if missing and gaps:
            absent = True
            style.plot_above(ax, gaps, 0, marker="x", ls="", color=series.look.colour)
    if hollow:
        style.add_key(ax, "not reliable", marker="o", mfc="white", color=style.GREY, ls="")
    if absent and missing:
        style.add_key(ax, missing, marker="x", color=style.GREY, ls="")


def finished(panel: Panel[Item], ax: Axes) -> Picture:
    if ax.get_yscale() == "log":
        style.log_ticks(ax.yaxis)
    return Picture.of(panel.caption, ax.figure)


def _dodged(ax: Axes, values: Sequence[float], place: int, count: int) -> list[float]:
    """Series stand a hair apart, or equal points and their bars would hide each other."""
    shift = (place - (count - 1) / 2) * min(0.01, 0.04 / count)
    low, high = ax.get_xlim()
    if ax.get_xscale() == "log":
        return [value * (high / low) ** shift for value in values]
    return [value + (high - low) * shift for value in values]
