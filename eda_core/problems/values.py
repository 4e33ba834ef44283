"""From what a user's function returns to doubles."""

import math
import operator
import reprlib
from typing import Any

import numpy as np

from eda_core.arrays import Floats
from eda_core.errors import InputError

EXACT_INTEGERS = 2.0**53  # Beyond this, doubles skip whole numbers.


def as_number(value: Any, sign: float) -> float:
    """One value, which may stand alone in a tuple or an array. NaN if it is no number.

    A whole number that no double holds becomes the next worse one, so that rounding never
    reaches a target.
    """
    while isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    try:
        if not isinstance(value, float | int) and np.size(value) == 1 and hasattr(value, "item"):
            value = value.item()
        if isinstance(value, str | bytes | complex) or np.ndim(value):
            return math.nan
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    if EXACT_INTEGERS <= abs(number) < math.inf:
        is_better = operator.gt if sign > 0 else operator.lt
        if is_better(number, value):
            return math.nextafter(number, -sign * math.inf)
    return number


def as_numbers(values: Any, count: int, sign: float) -> Floats | None:
    """`as_number` for each of a batch's values; None if there are not so many."""
    try:
        array = np.asarray(values)
    except ValueError:  # Rows of different lengths.
        array = np.fromiter(values, object)
    if array.size == count and array.shape[:1] in ((count,), ()):  # A column, or a squeezed one.
        array, values = array.reshape(count), values if array.ndim else [values]
    if array.shape != (count,):
        return None
    if array.dtype.kind in "biuf":
        numbers = array.astype(np.float64)
        given_as_floats = array is values and array.dtype.kind == "f"
        if given_as_floats or not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return numbers
    each = values if isinstance(values, list | tuple) else array
    return np.array([as_number(value, sign) for value in each])


def as_violations(entries: Any, count: int) -> Floats:
    """For each of `count` strings, the sum of its constraints' positive parts."""
    try:
        array = np.asarray(entries)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind == "b":
        raise InputError(
            "constraints gave true or false. It must give numbers, of which 0 or less is feasible: "
            "write a - b for a <= b."
        )
    if array.dtype.kind not in "iuf" or array.shape[:1] != (count,):
        raise InputError(
            "constraints must give a number or a list of numbers for each string, with one row a "
            f"string if vectorized, not {reprlib.repr(entries[0] if count == 1 else entries)}."
        )
    return np.maximum(array.astype(np.float64), 0).reshape(count, -1).sum(axis=1)


def exact_target(name: str, target: Any) -> None:
    """Refuse a whole number that would be rounded."""
    whole = int(target) if isinstance(target, int | np.integer) else 0
    if abs(whole) > 1e308 or float(whole) != whole:
        raise InputError(
            f"{name} is {target}, which has more digits than a double holds, so values near it "
            "cannot be told apart. Subtract a constant in the function, or scale it down."
        )
