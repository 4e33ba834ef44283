"""N95 and evaluations against the problem's size, with their exponents."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np

from orchestration.analysis.labels import Item, of_algorithm, sharing, symbol
from orchestration.analysis.logistic import FEWEST_SIZES
from orchestration.analysis.samples import READS_SUB_FUNCTIONS, Sample
from orchestration.analysis.view import StudyView
from orchestration.report.estimates import (
    RESAMPLES,
    Interval,
    PowerLaw,
    bootstrap,
    fit_exponent,
    replicates_within,
)
from orchestration.report.panels import (
    Panel,
    along,
    axes_along,
    finished,
    merged,
    plot_along,
    remarked,
)
from orchestration.report.parts import Picture, Section, setting_headings


class Measure(NamedTuple, Generic[Item]):
    name: str
    label: str
    missing: str
    note: str
    of: Callable[[Item], Interval]
    replicates: Callable[[Item, np.random.Generator], np.ndarray]


def _resampled_ert(sample: Sample, random: np.random.Generator) -> np.ndarray:
    trials = sample.judged
    return bootstrap(trials["evaluations"], trials["success"], trials["unit"], random)


N95: Measure[Any] = Measure(
    "n95",
    "N95",
    "no answer",
    "The bootstrap draws each size's N95 from within its own interval.",
    lambda answer: answer.n95,
    lambda answer, random: replicates_within(answer.n95, random),
)
EVALUATIONS: Measure[Any] = Measure(
    "evaluations",
    "evaluations at N95",
    "no answer",
    "The mean of the successes at the size that the search chose. It is nearly proportional to "
    "that size, and takes its relative interval from N95.",
    lambda answer: answer.evaluations,
    lambda answer, random: replicates_within(answer.evaluations, random),
)
ERT: Measure[Any] = Measure(
    "ert",
    "ERT (evaluations)",
    "no successes",
    "The bootstrap resamples each size's trials, or its instances where they are pooled.",
    lambda sample: sample.ert,
    _resampled_ert,
)


def section(view: StudyView) -> Section:
    found = Section("scaling", "Scaling with problem size")
    judged = [sample for sample in view.grid if sample.has_target or not sample.begun]
    rows = [
        *_add(found, view, view.answers, N95),
        *_add(found, view, view.answers, EVALUATIONS),
        *_add(found, view, judged, ERT),
    ]
    found.add_table(
        "exponents",
        "Exponents",
        f"The least-squares fit of ln y = ln a + b ln n, with the 95% interval of {RESAMPLES:,} "
        f"bootstrap fits. It needs {FEWEST_SIZES} reliable sizes, and describes their range only.",
        rows,
        setting_headings(view.names.keys)
        | {"measure": "measure", "sizes": "fitted n", "exponent": "exponent b"}
        | {"factor": "factor a", "remarks": "remarks"},
    )
    return found


def _add(
    found: Section, view: StudyView, items: Sequence[Item], measure: Measure[Item]
) -> list[dict[str, Any]]:
    panels: list[Panel[Item]] = []
    fits, rows = {}, []  # by a series' first item
    for problem in sharing(items, "problem".__eq__):
        tied = _tied_to_n(problem)
        for panel in along(view.names, problem, "n", tied):
            if tied:
                panel.caption += f"; {', '.join(map(symbol, tied))} set for each n"
            panels += [panel] * panel.begun
            for series in panel.series:
                fits[series.items[0]] = law, sizes = _fit(series.items, measure)
                if len(series.items) >= FEWEST_SIZES:
                    rows.append(_row(series.items, law, sizes, measure, tied))
    found.add_gallery(
        f"{measure.name}-by-n",
        f"{measure.label[0].upper()}{measure.label[1:]} against n",
        f"Bars are 95% intervals, and straight lines are fits of a·nᵇ. {measure.note} "
        "Hollow points are in no fit.",
        merged(panels),
        lambda panel: _picture(panel, [fits[each.items[0]] for each in panel.series], measure),
    )
    return rows


def _tied_to_n(items: Sequence[Item]) -> list[str]:
    """Settings that were chosen for each n, as in a paper's table, and so do not split a series."""
    tied: list[str] = []

    def follows_n(group: list[Item], key: str) -> bool | None:
        pairs = {(item.settings["n"], item.given.get(key)) for item in group}
        if len({value for _, value in pairs}) == 1:
            return None
        return len(pairs) == len({n for n, _ in pairs})

    given = [item.given for item in items]
    keys = dict.fromkeys(key for each in given for key in each if key not in ("n", "algorithm"))
    for key in sorted(keys, key=lambda key: not of_algorithm(key)):
        if len({each.get(key) for each in given}) > 1:
            alike = "algorithm".__eq__ if of_algorithm(key) else _untied(tied)
            if {follows_n(group, key) for group in sharing(items, alike)} - {None} == {True}:
                tied.append(key)
    return tied


def _untied(tied: Sequence[str]) -> Callable[[str], bool]:
    return lambda key: of_algorithm(key) and key not in tied


def _fit(items: Sequence[Item], measure: Measure[Item]) -> tuple[PowerLaw | None, list[int]]:
    """The law, if enough sizes are reliable, and those sizes."""
    sound = [item for item in items if measure.of(item).bounded and not item.doubts]
    sizes = [item.settings["n"] for item in sound]
    if len(set(sizes)) < FEWEST_SIZES:
        return None, sizes
    random = np.random.default_rng(0)
    replicates = [measure.replicates(item, random) for item in sound]
    return fit_exponent(sizes, [measure.of(item).value for item in sound], replicates), sizes


def _row(
    items: Sequence[Item],
    law: PowerLaw | None,
    sizes: list[int],
    measure: Measure[Item],
    tied: Sequence[str],
) -> dict[str, Any]:
    remarks = [] if law else ["too few reliable sizes"]
    if law and len(sizes) < len(items):
        # Those are mostly the hard ones, without which the exponent comes out low.
        remarks.append(f"{len(items) - len(sizes)} of {len(items)} sizes left out")
    if law and law.bends:
        remarks.append("not a power law: the points bend")
    if measure is not N95 and any(item.reads_sub_functions for item in items):
        remarks.append(READS_SUB_FUNCTIONS)
    settings = dict(items[0].given)
    if settings["population"] == "search":
        settings["population"] = None
    return (
        {key: value for key, value in settings.items() if key not in ("n", *tied)}
        | {"measure": measure.label, "sizes": f"{sizes[0]} to {sizes[-1]}" if law else None}
        | (law.exponent if law else Interval()).columns("exponent")
        | {"factor": law.factor if law else None, "remarks": "; ".join(remarks)}
    )


def _picture(
    panel: Panel[Item], fits: Sequence[tuple[PowerLaw | None, list[int]]], measure: Measure[Item]
) -> Picture:
    ax = axes_along(panel, "n", measure.label, log_y=True)
    for series, (law, sizes) in zip(panel.series, fits, strict=True):
        if measure is not N95 and any(item.reads_sub_functions for item in series.items):
            series.label = remarked(series.label, [READS_SUB_FUNCTIONS])
        if law:
            ends = np.array([sizes[0], sizes[-1]], float)
            ax.plot(ends, law.factor * ends**law.exponent.value, **series.look.line, lw=0.9)
            series.label += ": b = {:z.2f} [{:z.2f}, {:z.2f}]".format(*law.exponent).replace(
                "-", "−"
            )
            series.label += ", bends" * law.bends
        elif not any(np.isfinite(measure.of(item).value) for item in series.items):
            series.label += f": {measure.missing}"
        elif len(series.items) >= FEWEST_SIZES:
            series.label += ": too few reliable sizes"
    joined = [law is None for law, _ in fits]
    plot_along(ax, panel, "n", measure.of, joined=joined, missing=measure.missing)
    return finished(panel, ax)
