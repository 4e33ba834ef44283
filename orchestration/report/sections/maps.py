"""The map of success over population size and α, or any other numeric setting."""

import math
from collections.abc import Sequence

import numpy as np

from orchestration.analysis.labels import is_number, sharing, symbol
from orchestration.analysis.samples import Sample
from orchestration.analysis.view import StudyView
from orchestration.report import style
from orchestration.report.panels import AXIS_LABELS, algorithm_axes
from orchestration.report.parts import Picture, Section

# Up to this many columns and rows, each cell has room for its number.
_LABELLED_COLUMNS, _LABELLED_ROWS = 10, 14


def add_maps(found: Section, view: StudyView, samples: Sequence[Sample]) -> None:
    maps = []
    for key in algorithm_axes(samples):
        axes = (key, "population")
        placed = [each for each in samples if all(is_number(each.settings.get(k)) for k in axes)]
        maps += [
            (group, key)
            for group in sharing(placed, lambda each, axes=axes: each not in axes)  # type: ignore[misc]
            if min(len(_values(group, each)) for each in axes) > 1
            and len(group) > max(len(_values(group, each)) for each in axes)
            and any(sample.begun for sample in group)
        ]
    found.add_gallery(
        "map",
        "Maps of success",
        "A cell in brackets, or crossed where there is no room for numbers, has too few, failed or "
        "unfinished trials. A blank one has none. The intervals are in the table of cells.",
        maps,
        lambda each: _picture(view, *each),
    )


def _values(samples: Sequence[Sample], key: str) -> list[float]:
    return sorted({sample.settings[key] for sample in samples})


def _picture(view: StudyView, samples: Sequence[Sample], key: str) -> Picture:
    sizes, values = _values(samples, "population"), _values(samples, key)
    (ax,) = style.new_axes(AXIS_LABELS["population"], symbol(key), width=0.85 * style.WIDTH)
    rates = np.full((len(values), len(sizes)), np.nan)
    labelled = len(sizes) <= _LABELLED_COLUMNS and len(values) <= _LABELLED_ROWS
    crossed = []
    for sample in filter(lambda sample: sample.begun, samples):
        row, column = values.index(sample.settings[key]), sizes.index(sample.settings["population"])
        rates[row, column] = rate = sample.success.value
        if labelled:
            # Neither 0 nor 1 by rounding.
            text = f"{np.clip(rate, 0.01, 0.99):.2f}" if 0 < rate < 1 else f"{rate:.0f}"
            ax.text(
                column,
                row,
                f"({text})" if sample.doubts else text,
                color="black" if rate > 0.45 else "white",
                size=8.5 if len(sizes) <= 6 else 6.5,
                ha="center",
                va="center_baseline",
            )
        elif sample.doubts:
            crossed.append((column, row))
    edges = (np.arange(len(each) + 1) - 0.5 for each in (sizes, values))
    mesh = ax.pcolormesh(*edges, rates, cmap="cividis", vmin=0, vmax=1, ec="face", lw=0.5)
    if crossed:
        ax.plot(*np.transpose(crossed), "x", color="#FF5555", ms=2.5, mew=0.6)
    letters = max(len(style.plain(size)) for size in sizes)
    for axis, ticks, room in (ax.xaxis, sizes, 38 // (letters + 1)), (ax.yaxis, values, 12):
        places = range(0, len(ticks), math.ceil(len(ticks) / room))
        axis.set_ticks(places, [style.plain(ticks[place]) for place in places])
    ax.grid(False)
    ax.spines[:].set_visible(False)
    bar = ax.figure.colorbar(mesh, ax.inset_axes((1.04, 0, 0.045, 1)), label="success rate")
    bar.set_ticks([0, 0.5, 1], labels=["0", "0.5", "1"])
    bar.ax.spines[:].set_visible(False)
    caption = view.names.of(samples[0], lambda each: each not in (key, "population"))
    return Picture.of(caption, ax.figure)
