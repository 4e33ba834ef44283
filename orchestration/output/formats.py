"""A table as text. What users wrote stays text in a spreadsheet and in LaTeX."""

import bz2
import gzip
import json
import lzma
import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from eda_core import InputError

# A spreadsheet runs a field that starts like this as a formula.
_FORMULA_START = re.compile(r"\s*[=+\-@]|\t")
_ON_ONE_LINE = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t"})
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # They would be arguments of the \\ before a row.
    | dict.fromkeys("\r\n", " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "α": r"$\alpha$",
        "β": r"$\beta$",
        "τ": r"$\tau$",
    }
)


def to_csv(frame: pd.DataFrame) -> str:
    def inert(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        value = value.replace("\r", "\n")  # The writer quotes only the latter.
        return f"'{value}" if _FORMULA_START.match(value) else value

    safe = frame.copy(deep=False)
    for name in frame:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            safe[name] = frame[name].astype(object).map(inert)
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")


def to_json(frame: pd.DataFrame) -> str:
    """A list of rows. JSON has no infinity, so that is null, as a missing value is."""
    plain = frame.astype(object).where(frame.notna() & ~frame.isin([math.inf, -math.inf]), None)
    # Not DataFrame.to_json, which rounds to 15 digits.
    return json.dumps(plain.to_dict("records"), allow_nan=False) + "\n"


def to_latex(frame: pd.DataFrame) -> str:
    """A tabular that needs the package booktabs."""

    def row(values: Any) -> str:
        return " & ".join(shown(value).translate(_LATEX) for value in values) + r" \\"

    sides = "".join("r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in frame.dtypes)
    head = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", row(frame.columns), r"\midrule"]
    body = [row(values) for values in frame.itertuples(index=False)]
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])


def to_text(frame: pd.DataFrame) -> str:
    if frame.empty:
        return "No rows.\n"
    # Not DataFrame.to_string, which takes a second for 10,000 rows.
    columns = [
        [str(name), *(shown(each).translate(_ON_ONE_LINE) for each in values.tolist())]
        for name, values in frame.items()
    ]
    widths = [max(map(len, column)) for column in columns]
    return "".join(
        " ".join(map(str.rjust, row, widths)) + "\n" for row in zip(*columns, strict=True)
    )


def shown(value: Any) -> str:
    """A value for people: four digits or so, and a dash for nothing."""
    if type(value) not in (str, int) and pd.isna(value):
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e16 else f"{value:.4g}"
    return str(value)


TEXT_FORMATS = {"table": to_text, "csv": to_csv, "json": to_json, "latex": to_latex}
_BY_ENDING = {
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
    ".tex": "latex",
    ".txt": "table",
}
_COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
# Files that programs would take for something else than any text.
_BINARY = re.compile(r"\.(xls[xmb]?|ods|zip|zst|7z|tar|pdf|docx?|feather|h5|np[yz]|pkl|parquet|db)")


def format_for(out: Path | None, given: str | None, known: Collection[str]) -> str:
    """The format that `--format` gives, or else the ending of `--out`."""
    name = Path(out.name.lower() if out else "")
    ending = (name.with_suffix("") if name.suffix in _COMPRESSORS else name).suffix
    form = given or _BY_ENDING.get(ending, "" if ending else "table")
    if form not in known or (_BINARY.fullmatch(ending) and _BY_ENDING.get(ending) != form):
        endings = ", ".join(each for each, kind in _BY_ENDING.items() if kind in known)
        raise InputError(
            f"Cannot write {out} as {given or ending}. End --out in one of {endings}, with "
            f"{' or '.join(_COMPRESSORS)} after it if you like; or give --format for a text file."
        )
    return form


def packed_for(out: Path | None, content: bytes) -> bytes:
    """Compressed, if the file's name says so."""
    compress: Any = out and _COMPRESSORS.get(out.suffix.lower())
    return compress(content) if compress else content
