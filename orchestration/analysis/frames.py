"""Rows as a DataFrame with the types that they had."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd


def frame_of(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Whole numbers stay whole beside nulls, and a column of mixed kinds becomes text."""
    columns = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key) for row in rows]
        kinds = {type(value) for value in values}
        if kinds == {int, type(None)} and all(abs(value or 0) < 2**63 for value in values):
            columns[key] = pd.Series(values, dtype="Int64")
        elif kinds == {type(None)}:
            columns[key] = pd.Series(values, dtype=float)
        elif len(kinds - {type(None)}) > 1 and kinds & {str, bool}:
            columns[key] = pd.Series([None if value is None else str(value) for value in values])
        else:
            columns[key] = pd.Series(values)
    return pd.DataFrame(columns)
