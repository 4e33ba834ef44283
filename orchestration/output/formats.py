"""A table as text. What users wrote stays text in a spreadsheet and in LaTeX."""

import json
import math
import re
from typing import Any

import pandas as pd

# A spreadsheet runs a field that starts like this as a formula.
_FORMULA_START = re.compile(r"\s*[=+\-@]|\t")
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
    return frame.astype(object).map(shown).to_string(index=False) + "\n"


def shown(value: Any) -> str:
    """A value for people: four digits or so, and a dash for nothing."""
    if pd.isna(value):
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e16 else f"{value:.4g}"
    return str(value)


TEXT_FORMATS = {"table": to_text, "csv": to_csv, "json": to_json, "latex": to_latex}
FORMAT_BY_SUFFIX = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".tex": "latex"}
