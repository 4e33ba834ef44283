"""The report: its sections, as one HTML page or as a folder of files."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import Any

import jinja2
import yaml

from orchestration.analysis.labels import symbol
from orchestration.analysis.view import StudyView
from orchestration.messages import counted
from orchestration.report.parts import Section, share_out
from orchestration.report.sections import comparisons, networks, overview, runtime, scaling, success
from orchestration.report.style import paper_style
from orchestration.store.bundles import edit_warning

_SECTIONS = (overview, success, scaling, runtime, comparisons, networks)
SHOWN_ROWS = 200
# The tables' files get what the figures leave of this, but no less than the second number.
# `--files` writes those that the page leaves out.
PAGE_BYTES, TABLE_BYTES = 6_800_000, 500_000  # before base64, which adds a third
_TYPES = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "csv": "text/csv;charset=utf-8",
    "tex": "application/x-tex",
}


@dataclass
class Report:
    view: StudyView
    sections: list[Section]
    trials: int
    warnings: list[str]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each figure and table, under the name that the page gives it."""
        for section in self.sections:
            named = [(table.name, table.files) for table in section.tables]
            for gallery in section.galleries:
                numbered = enumerate(gallery.pictures, 1)
                named += [(f"{gallery.name}-{number}", each.files) for number, each in numbered]
            for name, files in named:
                yield from ((f"{name}.{suffix}", content) for suffix, content in files.items())

    def _largest_download(self) -> int:
        tables = [table for section in self.sections for table in section.tables]
        sizes = sorted(len(content) for table in tables for content in table.files.values())
        galleries = [gallery for section in self.sections for gallery in section.galleries]
        pictures = [picture.files for gallery in galleries for picture in gallery.pictures]
        used = sum(2 * len(files["svg"]) + len(files["pdf"]) for files in pictures)
        room = max(PAGE_BYTES - used, TABLE_BYTES)
        totals = zip(sizes, accumulate(sizes), strict=True)
        return max((size for size, total in totals if total <= room), default=0)

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.globals |= {"address": _address, "counted": counted}
        view = self.view
        grid = [_with_limit(block, view) for block in view.study.config["grid"]]
        record = {"grid": grid, "provenance": view.study.provenance}
        return templates.get_template("page.html").render(
            report=self,
            view=view,
            pooled=", ".join(map(symbol, view.over)),
            only=" ".join(f"{key}={','.join(values)}" for key, values in view.only.items()),
            record=yaml.safe_dump(
                record, sort_keys=False, allow_unicode=True, default_flow_style=None
            ),
            made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
            shown_rows=SHOWN_ROWS,
            largest_download=self._largest_download(),
        )


def build_report(view: StudyView) -> Report:
    sections = [module.section(view) for module in _SECTIONS]
    for table in (table for section in sections for table in section.tables):
        table.spelling = view.names.spelling
    galleries = [gallery for section in sections for gallery in section.galleries]
    share_out(galleries, view.scope.figures)
    with paper_style():
        for gallery in galleries:
            gallery.fill()
    done, failed = (
        sum(view.store.count(cell.id, range(cell.trials), table) for cell in view.distinct_cells)
        for table in ("trials", "failures")
    )
    pending = sum(cell.trials for cell in view.distinct_cells) - done - failed
    open_searches = sum(search.result is None for search in view.searches)
    warnings = list(filter(None, [edit_warning(view.store, view.study)]))
    if pending or open_searches:
        state = "is still running" if view.running else "was stopped before its end"
        left = [counted(pending, "trial")] * bool(pending)
        left += [counted(open_searches, "search", "searches")] * bool(open_searches)
        warnings.append(
            f"The study {state}, with {' and '.join(left)} to go. Short trials finish first, so "
            "unfinished cells are marked, and kept out of fits and verdicts."
        )
    if failed:
        warnings.append(
            f"{counted(failed, 'trial')} failed. A cell with a failed trial is marked and kept "
            "out of fits, and the interval of its success rate allows for either outcome."
        )
    if cut := sum(sample.cut_by_default for sample in view.samples):
        limit = max(cell.facts.default_limit or 0 for cell in view.distinct_cells)
        warnings.append(
            f"{counted(cut, 'trial')} ended at the default limit of {limit:,} generations, which "
            "the study has not set. No verdict and no N95 rests on how they would have ended. Set "
            "stop.max_evaluations or stop.max_generations."
        )
    return Report(
        view, [each for each in sections if each.galleries or each.tables], done, warnings
    )


def _with_limit(block: dict[str, Any], view: StudyView) -> dict[str, Any]:
    """A block of the grid, with the limit that is in force where it sets none."""
    limit = view.default_limits.get(block["algorithm"])
    if limit is None or (block["stop.max_evaluations"], block["stop.max_generations"]) != (
        None,
        None,
    ):
        return block
    return block | {"stop.max_generations": f"{limit} (the default, since no limit is set)"}


def _address(content: bytes, suffix: str) -> str:
    return f"data:{_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"
