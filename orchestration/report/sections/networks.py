"""Learned networks against the function's own graph, and the learner's path in BIC space."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eda_core.drawing import draw_network
from orchestration.analysis.arcs import KINDS, true_graph
from orchestration.analysis.labels import grouped
from orchestration.analysis.samples import MOST_HISTORIES, Sample
from orchestration.analysis.view import StudyView
from orchestration.report import estimates, style
from orchestration.report.estimates import ENOUGH, Interval
from orchestration.report.panels import Panel, finished, merged, remarked, single_panels
from orchestration.report.parts import Picture, Section, setting_headings, spread
from orchestration.store.records import KEPT_TRIALS, KeptNetwork, Trial

_FIRST_GENERATIONS, _LAST_GENERATIONS = 20, 20
_PATH_POINTS = 300
_STAGES = 3
_ROUND = [1, 2, 5, 10]
MOST_LINES = 400
_TABULATED = 6


class GenerationArcs(NamedTuple):
    number: int
    trials: int
    arcs: list[float]  # the mean of each of KINDS
    precision: Interval
    recall: Interval


def section(view: StudyView) -> Section:
    found = Section("networks", "Networks")
    noted = {sample: _first_history(sample) for sample in view.samples if sample.begun}
    with_arcs = [sample for sample, history in noted.items() if "arcs" in history]
    _add_accuracy(found, view, [each for each in with_arcs if "true_arcs" in noted[each]])
    # One sample of each algorithm tells whether it learns its networks, and by which score.
    kinds: dict[Any, KeptNetwork | None] = {}
    for sample in with_arcs:
        if kinds.get(sample.settings["algorithm"]) is None:
            kinds[sample.settings["algorithm"]] = _first_network(sample)
    networks = {
        each: network for each in with_arcs if (network := kinds[each.settings["algorithm"]])
    }
    learners = [sample for sample, network in networks.items() if network.score is not None]
    # Learned networks come before given ones, and a large one would be a blot of ink.
    legible = [each for each in learners or networks if _lines(noted[each]) <= MOST_LINES]
    found.add_gallery(
        "network",
        "Networks of one trial",
        "The first, the middle and the last network of a trial. An arc is true if its variables "
        "share a sub-function, whatever its direction. "
        f"Trials with more than {MOST_LINES} lines to draw are left out.",
        legible,
        lambda sample: _network_pictures(view, sample),
        _STAGES,
    )
    # Log-likelihoods of different population sizes lie too far apart for one plot.
    sizes = grouped(
        [each for each in learners if _is_scored_by_bic(each, networks[each])],
        lambda sample: sample.cells[0].settings["population"],
    )
    paths = [panel for size in sizes for panel in single_panels(view.names, size)]
    found.add_gallery(
        "bic-path",
        "Paths in BIC space",
        "How the first network of one trial was learned, arc by arc. The marker is where the "
        "search ended, and the thin line through it has the slope α: further arcs would gain less "
        "log-likelihood than α times their complexity. M counts the selected strings, and V the "
        "network's parameters.",
        paths,
        _path_picture,
    )
    return found


def _first_history(sample: Sample) -> dict[str, np.ndarray]:
    """The fullest of a few, since a trial may end before it has a network."""
    return max((history for _, history in sample.histories(KEPT_TRIALS)), key=len, default={})


def _lines(history: dict[str, np.ndarray]) -> float:
    return np.nanmax(history["arcs"] + history.get("missed_arcs", 0))


def _is_scored_by_bic(sample: Sample, network: KeptNetwork) -> bool:
    """A Bayesian score, such as BOA's, has a path too, but no penalty and no log-likelihood."""
    if network.path is None or network.score is None:
        return False
    return "algorithm.alpha" in sample.settings or not np.isclose(
        network.score, network.path[-1, 0]
    )


def _has_edges(sample: Sample) -> bool:
    history = _first_history(sample)
    return bool(np.nanmax(history["true_arcs"] + history["missed_arcs"]))


def _kept(sample: Sample) -> Iterator[tuple[Any, Trial]]:
    for cell in sample.cells:
        for trial in sample.store.kept_trials(cell):
            yield cell, trial


def _first_network(sample: Sample) -> KeptNetwork | None:
    return next((each for _, trial in _kept(sample) for each in trial.networks if each), None)


def generations(sample: Sample) -> list[GenerationArcs]:
    """Precision and recall, for as long as half of the trials that have networks still run."""
    noted = [(unit, history) for unit, history in sample.histories() if KINDS[0] in history]
    lengths = sorted(len(history["generation"]) for _, history in noted)
    end = lengths[len(lengths) // 2]
    numbers = np.arange(end)
    if end > _FIRST_GENERATIONS + _LAST_GENERATIONS:
        later = np.linspace(_FIRST_GENERATIONS, end - 1, _LAST_GENERATIONS).astype(int)
        numbers = np.append(numbers[:_FIRST_GENERATIONS], later)
    counts = np.full((len(KINDS), len(noted), len(numbers)), np.nan)
    for trial, (_, history) in enumerate(noted):
        reached = numbers[numbers < len(history["generation"])]
        counts[:, trial, : len(reached)] = [history[kind][reached] for kind in KINDS]
    units, found = np.array([unit for unit, _ in noted]), []
    for column, number in enumerate(numbers.tolist()):
        present = ~np.isnan(counts[:, :, column]).any(axis=0)
        if present.sum() >= min(ENOUGH, len(noted)):
            true, spurious, missed = arcs = counts[:, present, column]
            precision, recall = (
                Interval(
                    *np.clip(estimates.ratio(true, true + wrong, units[present]), 0, 1).tolist()
                )
                for wrong in (spurious, missed)
            )
            if (true + spurious).mean() < 1:
                precision = Interval()  # Nearly empty networks have no precision to speak of.
            means = arcs.mean(axis=1).tolist()
            found.append(GenerationArcs(number, len(true), means, precision, recall))
    return found


def _add_accuracy(found: Section, view: StudyView, samples: list[Sample]) -> None:
    panels = single_panels(view.names, samples)
    measured = cache(generations)
    listed = [series.items[0] for panel in spread(panels, _TABULATED) for series in panel.series]

    def picture(panel: Panel[Sample]) -> Picture:
        plots = style.new_axes("generation", "precision", "recall", height=1.35 * style.HEIGHT)
        for series in panel.series:
            rows, label = measured(series.items[0]), remarked(series.label, series.items[0].doubts)
            at = np.array([row.number for row in rows])
            for ax, name, key in zip(plots, ("precision", "recall"), (label, None), strict=True):
                values = [getattr(row, name) for row in rows]
                style.plot_band(ax, at, values, series.look, key, among=len(panel.series))
        for ax in plots:
            style.rate_axis(ax)
        plots[-1].xaxis.set_major_locator(MaxNLocator(8, steps=_ROUND, integer=True, min_n_ticks=1))
        return finished(panel, plots[0])

    found.add_gallery(
        "precision-recall",
        "Precision and recall",
        "Precision is the share of a network's arcs that are true, and recall the share of the "
        "function's edges that have an arc. A curve covers the trials that reached a generation, "
        f"at most {MOST_HISTORIES}, and ends when half have stopped. Bands are 95% intervals.",
        merged([panel for panel in panels if _has_edges(panel.series[0].items[0])]),
        picture,
    )
    found.add_table(
        "arcs",
        "Arcs by generation",
        "The numbers behind precision and recall. Arcs are means over the trials."
        + f" Of {len(panels):,} figures, {_TABULATED} are listed." * (len(panels) > _TABULATED),
        [
            sample.settings
            | {"generation": row.number, "trials": row.trials}
            | dict(zip(KINDS, row.arcs, strict=True))
            | row.precision.columns("precision")
            | row.recall.columns("recall")
            for sample in dict.fromkeys(listed)
            for row in measured(sample)
        ],
        setting_headings(view.names.keys)
        | {key: key.replace("_", " ") for key in ("generation", "trials", *KINDS)}
        | {"precision": "precision", "recall": "recall"},
    )


def _network_pictures(view: StudyView, sample: Sample) -> list[Picture]:
    cell, trial = next(_kept(sample), (None, None))
    if cell is None or trial is None:
        return []
    problem = true_graph(sample.store, cell, trial)
    first_use: dict[KeptNetwork, int] = {}
    for generation, network in enumerate(trial.networks):
        if network:
            first_use.setdefault(network, generation)
    pictures = []
    distinct = list(first_use)
    for network in dict.fromkeys(distinct[at] for at in (0, (len(distinct) - 1) // 2, -1)):
        ax = Figure(figsize=(3.4, 3.7)).add_axes((0, 0, 1, 1))
        when = f"generation {first_use[network]}" if len(first_use) > 1 else "every generation"
        caption = f"{view.names.of(sample, bool)}; trial {trial.number}, {when}"
        pictures.append(Picture.of(caption, draw_network(network, problem, ax)))
    return pictures


def _path_picture(panel: Panel[Sample]) -> Picture:
    (ax,) = style.new_axes("complexity V ln M", "log-likelihood")
    ends = []
    for series in panel.series:
        network = _first_network(series.items[0])
        if network is None or network.path is None or network.score is None:
            continue
        path, look = network.path, series.look
        shown = np.unique(np.linspace(0, len(path) - 1, _PATH_POINTS).round().astype(int))
        # Paired trials share their first strings, so a short path lies along a longer one.
        ax.plot(path[shown, 1], path[shown, 0], **look.line, zorder=2 + 1 / len(path))
        fit, complexity = path[-1]
        ax.plot(complexity, fit, look.marker, color=look.colour, ms=4.5, zorder=4)
        style.add_key(ax, series.label, marker=look.marker, **look.line)
        if complexity:
            # The score is fit - α · complexity.
            ends.append((complexity, fit, (fit - network.score) / complexity, look.colour))
    ax.margins(0.08)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    ax.set_autoscale_on(False)
    for complexity, fit, slope, colour in ends:
        reach = 0.12 / math.hypot(1 / (right - left), slope / (top - bottom))
        step = np.array([-reach, reach])
        ax.plot(complexity + step, fit + slope * step, color=colour, lw=0.5)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND))
    return finished(panel, ax)
