"""The pictures among a run's artifacts."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from eda_core.drawing import SPURIOUS, TRUE, draw_network
from orchestration.store.records import KeptNetwork

PANEL_INCHES = 5.0


def most_telling(networks: Sequence[KeptNetwork]) -> list[KeptNetwork]:
    """The first with arcs, the fullest, and the last with half as many: converging empties them."""
    arcs = [len(network.arc_array) for network in networks]
    first = next((place for place, count in enumerate(arcs) if count), 0)
    last = max(place for place, count in enumerate(arcs) if 2 * count >= max(arcs))
    fullest = arcs.index(max(arcs))
    if fullest in (first, last):
        fullest = max(range(first, last + 1), key=lambda at: (first < at < last, arcs[at]))
    return [networks[place] for place in sorted({first, fullest, last if max(arcs) else 0})]


def networks_picture(served: Mapping[KeptNetwork, Sequence[int]], problem: Any) -> bytes:
    """Three of a trial's networks, given the generations of each."""
    shown = most_telling(list(served))
    figure = Figure(figsize=(PANEL_INCHES * len(shown), 1.16 * PANEL_INCHES))
    for panel, network in enumerate(shown):
        ax = figure.add_axes((panel / len(shown), 0, 1 / len(shown), 0.94))
        draw_network(network, problem, ax)
        first, last = served[network][0], served[network][-1]
        title = f"generation {first}" if first == last else f"generations {first} to {last}"
        ax.set_title(title, y=0.99)
    return _png(figure)


def search_picture(curve: pd.DataFrame, result: Mapping[str, Any], wanted: float | None) -> bytes:
    """Success against population, with the answer and its interval."""
    figure = Figure(figsize=(7, 4.2))
    ax = figure.add_axes((0.1, 0.13, 0.87, 0.83))
    sizes, rates = curve["population"], curve["success_rate"]
    ax.vlines(sizes, curve["success_low"], curve["success_high"], color=TRUE, lw=1, alpha=0.6)
    ax.plot(sizes, rates, "o", color=TRUE, ms=4, label="observed, with 95% interval")
    if wanted is not None:
        ax.axhline(wanted, color="#555555", lw=0.8, ls="--")
    if result["n95"] is not None:
        label = f"N = {result['n95']} ({result['n95_low']} to {result['n95_high']})"
        ax.axvspan(result["n95_low"], result["n95_high"], color=SPURIOUS, alpha=0.15, lw=0)
        ax.axvline(result["n95"], color=SPURIOUS, label=label)
    ax.set(xscale="log", xlabel="population", ylabel="success rate", ylim=(-0.03, 1.03))
    wide = sizes.max() > 300 * sizes.min()
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
    ax.xaxis.set_major_formatter(ScalarFormatter())
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper left", bbox_to_anchor=(0, 0.9), frameon=False)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()
