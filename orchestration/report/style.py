"""The look of every figure: one column of a paper wide, and legible without colour.

with paper_style():
    (ax,) = new_axes("problem size n", "evaluations")
    plot_intervals(ax, sizes, intervals, look(0), "FDA")
    files = render(ax.figure)
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from orchestration.report.estimates import Interval

# Okabe and Ito's colours, without the yellow, which is too pale for a line.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
MARKERS = "os^DvPX"
DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2.2, 1.2), (7, 1.5), (3, 1, 1, 1, 1, 1))
GREY = "#666666"
# The plotting area in inches. With its labels it fills a column of 3.4.
WIDTH, HEIGHT = 2.85, 1.95
_LEGEND_LETTERS = 52
_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3)
_STYLE = {
    # Like Times, as most journals are. It also embeds three times as fast as DejaVu.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 9.5,
    "legend.fontsize": 8.5,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 8),
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.8,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "text.parse_math": False,  # A dollar in a user's name is a dollar.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "edalab",  # The same data give the same bytes.
}
# Indentation, and coordinates finer than a hundredth of a point: a quarter of a file.
_SVG_EXCESS = re.compile(rb" ?\n *(?=[<LMQCz])|(?<=\.\d\d)\d+(?= -?\d| \n)")


class Look(NamedTuple):
    """What sets a series apart. Each of the three would do by itself."""

    colour: str
    marker: str
    dashes: tuple[float, ...]

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": (0, self.dashes) if self.dashes else "-"}


def look(number: int) -> Look:
    number %= len(COLOURS)
    return Look(COLOURS[number], MARKERS[number], DASHES[number])


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw and render inside this. The user's own matplotlibrc has no effect there."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The font lacks some scripts. The caption and the tables show such a name in full.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_axes(
    x_label: str, *y_labels: str, width: float = WIDTH, height: float = HEIGHT
) -> list[Axes]:
    """A figure with one plot for each of `y_labels`, stacked. Labels and legend lie around it."""
    figure = Figure(figsize=(width, height))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1, "hspace": 0.14}
    plots = figure.subplots(len(y_labels), sharex=True, squeeze=False, gridspec_kw=spacing)[:, 0]
    for ax, label in zip(plots, y_labels, strict=True):
        ax.set_ylabel(wrapped(label, 36))
        ax.grid(axis="y")
    plots[-1].set_xlabel(wrapped(x_label))
    return list(plots)


def wrapped(text: str, letters: int = _LEGEND_LETTERS) -> str:
    """A few lines at most. What tells long paths apart is their end, so the middle goes."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    if len(text) > 3 * letters:
        text = f"{text[:letters]}…{text[-2 * letters :]}"
    # No break within "α = 0.5" or "[1, 2]".
    joined = re.sub(r" = | \[\S+ \S+\]", lambda found: found[0].replace(" ", "\xa0"), text)
    return textwrap.fill(joined, letters)


def add_key(ax: Axes, label: str, **style: Any) -> None:
    """Add a line to the legend."""
    ax.add_artist(Line2D([], [], label=f" {wrapped(label)}", **style))


def plot_intervals(
    ax: Axes,
    x: Sequence[float],
    intervals: Sequence[Interval],
    style: Look,
    label: str | None = None,
    *,
    doubtful: Sequence[bool] | None = None,
    joined: bool = True,
) -> None:
    """Points with error bars. Doubtful ones are hollow, and a missing one breaks the line."""
    at, (values, lows, highs) = np.array(x, float), np.array(intervals, float).reshape(-1, 3).T
    hollow = np.array(doubtful if doubtful is not None else np.zeros(len(at)), bool)
    crowded = len(at) > 30
    ax.vlines(at, lows, highs, color=style.colour, lw=0.7, alpha=0.3 if crowded else 0.7)
    if joined:
        ax.plot(at, values, **style.line, lw=0.9)
    for chosen, face in (~hollow, style.colour), (hollow, "white"):
        if chosen.any():
            marks: dict[str, Any] = {
                "color": style.colour,
                "mfc": face,
                "ms": 2 if crowded else None,
            }
            ax.plot(at[chosen], values[chosen], style.marker, **marks, zorder=3)
    if label is not None:
        add_key(ax, label, marker=style.marker, **style.line)


def plot_band(
    ax: Axes,
    x: np.ndarray,
    intervals: Any,
    style: Look,
    label: str | None = None,
    *,
    steps: bool = False,
    among: int = 1,
) -> None:
    """A curve with a band; `intervals` has a row (value, low, high) for each x.

    Bands are paler `among` many series.
    """
    values, lows, highs = np.array(intervals, float).reshape(-1, 3).T
    step = "post" if steps else None
    ax.fill_between(x, lows, highs, step=step, color=style.colour, alpha=0.2 / among**0.6, lw=0)  # type: ignore[arg-type]
    marker = style.marker if len(x) == 1 else None
    ax.plot(x, values, drawstyle="steps-post" if steps else "default", marker=marker, **style.line)
    if label is not None:
        add_key(ax, label, **style.line)


def plot_above(ax: Axes, x: Sequence[float], row: int, **style: Any) -> None:
    """Marks on a row above the plot, which belong to an x but to no y."""
    place = ax.get_xaxis_transform()
    ax.plot(x, [1.05 + 0.045 * row] * len(x), transform=place, clip_on=False, scaley=False, **style)


def rate_axis(ax: Axes) -> None:
    ax.set_ylim(-0.04, 1.04)
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])


def log_ticks(axis: Axis, values: Sequence[float] = ()) -> None:
    """After plotting on a log scale: ticks at the `values` if their labels fit, else round ones."""
    low, high = axis.get_view_interval()
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    powers = high > 1e6 and high > 100 * low

    def fit(ticks: list[float]) -> bool:
        # Half of each label and a gap, as a share of the axis.
        letters = np.array([3 if powers else len(plain(tick)) for tick in ticks])
        halves = 0.0105 * (letters + 2) if isinstance(axis, XAxis) else np.full(len(ticks), 0.055)
        gaps = np.diff(np.log(ticks)) / math.log(high / low)
        return len(ticks) > 1 and bool((gaps >= halves[1:] + halves[:-1]).all())

    ladders = [
        *([step * 10.0**decade for decade in decades for step in steps] for steps in _STEPS),
        *([10.0**decade for decade in decades[::stride]] for stride in (1, 2, 3, 5)),
    ]
    choices = [sorted(set(values)), *ladders[len(_STEPS) * powers :]]
    inside = ([tick for tick in ticks if low <= tick <= high] for ticks in choices)
    narrow = [float(f"{tick:.3g}") for tick in np.geomspace(low, high, 7)[1::2]]
    ticks = next(filter(fit, inside), narrow)
    if powers and all(math.log10(tick).is_integer() for tick in ticks):
        axis.set_ticks(
            ticks, [f"$10^{{{math.log10(tick):.0f}}}$" for tick in ticks], parse_math=True
        )
    else:
        axis.set_ticks(ticks, [plain(tick) for tick in ticks])
    axis.set_minor_locator(NullLocator())


def plain(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def render(figure: Any) -> dict[str, bytes]:
    """The SVG and the PDF, with the keys in a legend below the plot, where it hides nothing."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    keys = [line for ax in figure.axes for line in ax.lines if line.get_label().startswith(" ")]
    box = figure.get_tightbbox(renderer)
    if keys:
        labels = [key.get_label()[1:] for key in keys]
        legend = figure.legend(
            keys,
            labels,
            loc="upper left",
            bbox_to_anchor=(box.x0, box.y0 - 0.04) / figure.get_size_inches(),
            borderaxespad=0,
            ncols=2 if max(map(len, labels)) <= 21 else 1,
            handlelength=2.8,
            labelspacing=0.35,
            columnspacing=1.2,
        )
        below = legend.get_window_extent(renderer).transformed(figure.dpi_scale_trans.inverted())
        box = box.union([box, below])
    files = {}
    for kind, undated in ("svg", {"Date": None}), ("pdf", {"CreationDate": None}):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind, bbox_inches=box.padded(0.03), metadata=undated)
        files[kind] = buffer.getvalue()
    files["svg"] = _SVG_EXCESS.sub(b"", files["svg"])
    return files
