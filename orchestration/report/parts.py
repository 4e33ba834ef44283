"""What a report is made of: sections of figures and tables."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from orchestration.analysis.frames import frame_of
from orchestration.analysis.labels import T, is_number, symbol
from orchestration.analysis.pooling import as_given
from orchestration.output.formats import shown, to_csv, to_latex
from orchestration.report.style import render

_SHARES = ("success_rate", "effect", "precision", "recall")


class Picture(NamedTuple):
    caption: str
    files: dict[str, bytes]  # by suffix: svg, pdf

    @classmethod
    def of(cls, caption: str, figure: Any) -> "Picture":
        return cls(caption, render(figure))

    @property
    def points(self) -> tuple[float, float]:
        """Its width and height."""
        found = re.search(rb'viewBox="0 0 ([\d.]+) ([\d.]+)"', self.files["svg"])
        assert found
        return float(found[1]), float(found[2])


@dataclass
class Gallery:
    """Figures of one kind. A large study calls for more than a page can hold."""

    name: str  # of their files
    title: str
    note: str
    subjects: Sequence[Any]
    draw: Callable[[Any], Picture | list[Picture]]
    each: int = 1  # pictures of one subject
    drawn: int = 0
    pictures: list[Picture] = field(default_factory=list)

    def fill(self) -> None:
        for subject in spread(self.subjects, self.drawn):
            made = self.draw(subject)
            self.pictures += made if isinstance(made, list) else [made]


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most so many: the middle ones of equal stretches."""
    count = min(len(items), most)
    return [items[(2 * place + 1) * len(items) // (2 * count)] for place in range(count)]


def share_out(galleries: Sequence[Gallery], figures: int) -> None:
    """The kind with the fewest figures so far gets the next."""
    while waiting := [g for g in galleries if g.drawn < len(g.subjects) and g.each <= figures]:
        gallery = min(waiting, key=lambda each: (each.drawn > 0) * (each.drawn + 1) * each.each)
        gallery.drawn += 1
        figures -= gallery.each


@dataclass
class ReportTable:
    """CSV has every column unrounded. The page and LaTeX have the main ones, for reading."""

    name: str
    title: str
    note: str
    rows: list[dict[str, Any]]
    # Column → heading. `X_low` and `X_high` stand in brackets after X.
    headings: Mapping[str, str]
    spelling: Mapping[str, str] = field(default_factory=dict)  # of algorithms and problems

    @cached_property
    def readable(self) -> pd.DataFrame:
        rows = [as_given(row) for row in self.rows]
        columns = {
            heading: _column(rows, key)
            for key, heading in self.headings.items()
            if any(row.get(key) != "" and not pd.isna(row.get(key)) for row in rows)
        }
        for key in {"algorithm", "problem"} & set(columns):
            columns[key] = [self.spelling.get(name, name) for name in columns[key]]
        # Whole numbers stay numbers, which LaTeX aligns to the right.
        whole = {
            h: [row[key] for row in rows]
            for key, h in self.headings.items()
            if all(type(row.get(key)) is int for row in rows)
        }
        return pd.DataFrame(columns | whole)

    @cached_property
    def files(self) -> dict[str, bytes]:
        return {
            "csv": to_csv(frame_of(self.rows)).encode(),
            "tex": to_latex(self.readable).encode(),
        }


@dataclass
class Section:
    name: str
    title: str
    galleries: list[Gallery] = field(default_factory=list)
    tables: list[ReportTable] = field(default_factory=list)

    def add_table(
        self,
        name: str,
        title: str,
        note: str,
        rows: list[dict[str, Any]],
        headings: Mapping[str, str],
    ) -> None:
        if rows:
            self.tables.append(ReportTable(name, title, note, rows, headings))

    def add_gallery(
        self,
        name: str,
        title: str,
        note: str,
        subjects: Sequence[T],
        draw: Callable[[T], Picture | list[Picture]],
        each: int = 1,
    ) -> None:
        if subjects:
            self.galleries.append(Gallery(name, title, note, subjects, draw, each))


def setting_headings(keys: Sequence[str], wanted: Callable[[str], bool] = bool) -> dict[str, str]:
    """Short, unless two settings would then share a heading."""
    short = [symbol(key) for key in keys]
    return {
        key: name if short.count(name) == 1 else key
        for key, name in zip(keys, short, strict=True)
        if wanted(key)
    }


def _column(rows: Sequence[Mapping[str, Any]], key: str) -> list[str]:
    values, stem = [row.get(key) for row in rows], key.removesuffix("_rate")
    if not any(f"{stem}_low" in row for row in rows):
        # A setting is not rounded, or two rows could look alike.
        exact = "." in key
        return [str(v).removesuffix(".0") if exact and is_number(v) else shown(v) for v in values]
    intervals = np.array(
        [[row.get(name) for name in (key, f"{stem}_low", f"{stem}_high")] for row in rows], float
    )
    widths = intervals[:, 2] - intervals[:, 1]
    spans = (widths > 0) & np.isfinite(widths)
    # As many decimals as give an interval's width two digits; a column of shares has one number.
    decimals = np.zeros(len(rows), int)
    decimals[spans] = np.maximum(0, 1 - np.floor(np.log10(widths[spans])))
    if spans.any() and key in _SHARES:
        decimals[:] = max(2, math.ceil(np.median(decimals[spans])))
    return [
        "{} [{}, {}]".format(*(number(each, places) for each in interval))
        if spanned
        else number(interval[0])
        for interval, places, spanned in zip(
            intervals.tolist(), decimals.tolist(), spans, strict=True
        )
    ]


def number(value: Any, decimals: int | None = None) -> str:
    if math.isnan(value):
        return shown(value)
    if abs(value) >= 1e12 or (decimals or 0) > 10:
        return f"{value:.6g}"
    if decimals is None and abs(value) < 1000:
        return f"{value:.4g}"
    return f"{value:z.{decimals or 0}f}"
