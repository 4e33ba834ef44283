"""The numbers of every cell and search, and the trials that failed."""

from collections import Counter
from typing import Any

from orchestration.analysis.samples import Sample
from orchestration.analysis.searches import SearchSample
from orchestration.analysis.view import StudyView
from orchestration.recipes import trial_name
from orchestration.report.estimates import ENOUGH
from orchestration.report.parts import Section, setting_headings

_LONGEST_ERROR = 1000


def section(view: StudyView) -> Section:
    found, settings = Section("results", "Results"), setting_headings(view.names.keys)
    found.add_table(
        "cells",
        "Cells",
        "Brackets hold 95% intervals. The median evaluations are those of the successes. ERT is "
        "the expected running time: the evaluations of all trials with a target, solved or not, "
        f"divided by the number of successes. It has no interval below {ENOUGH} successes.",
        [_cell_row(sample) for sample in view.grid],
        settings
        | {"pooled": "cells", "trials": "trials", "success_rate": "success rate"}
        | {"evaluations_median": "median evaluations", "ert": "ERT"}
        | {"best_f_mean": "mean best value", "remarks": "remarks"},
    )
    found.add_table(
        "searches",
        "Population searches",
        "N95 is the smallest population that succeeds 95 times in 100, or as often as "
        "search.success says. The evaluations are the mean of the successes at that size, or at "
        "the cheapest size where one is given. Pooled searches give their geometric mean.",
        [_search_row(answer) for answer in view.answers],
        {key: heading for key, heading in settings.items() if key != "population"}
        | {"pooled": "searches", "n95": "N95", "cheapest": "cheapest N"}
        | {"evaluations": "evaluations", "trials": "trials", "remarks": "remarks"},
    )
    found.add_table(
        "failures",
        "Failed trials",
        "These raised an error, crashed or ran out of time, and no measure counts them. "
        "eda replay runs one again.",
        _failure_rows(view),
        settings | {"failed": "failed", "trial": "first trial", "error": "error"},
    )
    return found


def _cell_row(sample: Sample) -> dict[str, Any]:
    pooled = {"pooled": len(sample.cells)} if len(sample.cells) > 1 else {}
    return sample.in_force | pooled | sample.summary | {"remarks": sample.summary["remarks"] or ""}


def _search_row(answer: SearchSample) -> dict[str, Any]:
    row = answer.row
    cheapest = answer.settings.get("search.objective") == "evaluations"
    return (
        {key: value for key, value in answer.in_force.items() if key != "population"}
        | ({"pooled": len(answer.searches)} if len(answer.searches) > 1 else {})
        | answer.n95.columns("n95")
        | ({"cheapest": row["population"]} if cheapest else {})
        | answer.evaluations.columns("evaluations")
        | {key: row[key] for key in ("bracket_low", "bracket_high") if key in row}
        | {"trials": row["trials"], "status": row["status"]}
        | {"remarks": (row["message"] or row["status"]) if answer.doubts else ""}
    )


def _failure_rows(view: StudyView) -> list[dict[str, Any]]:
    rows = []
    for cell in view.distinct_cells:
        if failures := view.store.failures(cell):
            error, _ = Counter(failure.error for failure in failures).most_common(1)[0]
            first = next(failure.number for failure in failures if failure.error == error)
            facts = {"trial": trial_name(cell.hash, first), "error": error[:_LONGEST_ERROR]}
            rows.append(cell.in_force | {"failed": len(failures)} | facts)
    return rows
