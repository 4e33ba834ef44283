"""Rows and verdicts as text, CSV, JSON or LaTeX, and the figures as files."""

import math
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from orchestration.analysis.frames import frame_of
from orchestration.analysis.view import StudyView
from orchestration.output.files import write_files
from orchestration.output.formats import TEXT_FORMATS, shown
from orchestration.report.sections import networks
from orchestration.report.style import paper_style
from orchestration.reproduce.measures import PaperResult
from orchestration.reproduce.verdicts import LEVEL, Row, Verdict

Compared = Mapping[PaperResult, Sequence[Row]]
_WIDTH = 100
_KEY = (
    f"Expected is where {100 * LEVEL:.0f} of 100 repeats of the paper's own experiment would fall, "
    "by our trials. A published figure agrees if it lies there."
)


def formatted(compared: Compared, form: str) -> str:
    """CSV and JSON are one table of unrounded numbers. Text and LaTeX have one for each result."""
    write = TEXT_FORMATS[form]
    if form in ("csv", "json"):
        return write(frame_of([_record(each, row) for each in compared for row in compared[each]]))
    parts = [(f"{each.title}\n{each.remark}", _readable(rows)) for each, rows in compared.items()]
    parts.append((f"Verdicts\n{_KEY}", _counts(compared)))
    indent = "% " if form == "latex" else ""
    return "\n".join(_wrapped(heading, indent) + write(frame) for heading, frame in parts)


def _wrapped(text: str, indent: str) -> str:
    lines = [line for each in text.splitlines() for line in textwrap.wrap(each, _WIDTH)]
    return "".join(f"{indent}{line}\n" for line in lines)


def _record(result: PaperResult, row: Row) -> dict[str, Any]:
    published, expected = (each or (None, None) for each in (row.published.values, row.expected))
    return {
        "result": result.name,
        "case": row.case,
        "measure": row.measure,
        "published": row.published.text,
        **dict(zip(("published_low", "published_high"), published, strict=True)),
        **row.estimate.ours.columns("ours"),
        **dict(zip(("expected_low", "expected_high"), expected, strict=True)),
        "trials": row.estimate.trials,
        "verdict": row.verdict and row.verdict.value,
        "note": row.note or None,
    }


def _readable(rows: Sequence[Row]) -> pd.DataFrame:
    def between(low: float = math.nan, high: float = math.nan) -> str | None:
        return None if math.isnan(low) else f"{_rounded(low)} to {_rounded(high)}"

    frame = pd.DataFrame(
        {
            "case": row.case,
            "measure": row.measure,
            "published": row.published.text,
            "ours": _rounded(row.estimate.ours.value),
            "95% interval": between(*row.estimate.ours[1:]),
            "expected": between(*row.expected or ()),
            "verdict": row.verdict and row.verdict.value,
            "note": row.note or None,
        }
        for row in rows
    )
    return frame.dropna(axis="columns", how="all")


def _rounded(value: float) -> str:
    return shown(float(f"{value:.3g}") if abs(value) < 100 else float(value))


def _counts(compared: Compared) -> pd.DataFrame:
    counts = {each.name: Counter(row.verdict for row in rows) for each, rows in compared.items()}
    counts["all"] = total = sum(counts.values(), Counter())
    columns: dict[Verdict | None, str] = {verdict: verdict.value for verdict in Verdict}
    if total[None]:
        columns[None] = "no verdict"
    return pd.DataFrame(
        {"result": name} | {heading: found[key] for key, heading in columns.items()}
        for name, found in counts.items()
    )


def write_figures(result: PaperResult, view: StudyView, folder: Path) -> list[Path]:
    """The result's figure, as `eda report` draws it, in SVG and PDF."""
    files = {}
    for gallery in networks.section(view).galleries if result.gallery else ():
        if gallery.name == result.gallery:
            gallery.drawn = 1
            with paper_style():
                gallery.fill()
            for suffix, content in gallery.pictures[0].files.items():
                files[folder / f"{result.name}.{suffix}"] = content
    write_files(files)
    return list(files)
