"""Words for the user that several modules share."""

import sys
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from tqdm import tqdm

from eda_core import InputError

_LISTED = 40


def say(message: str) -> None:
    """Write to standard error, above the progress bar if there is one."""
    tqdm.write(message, file=sys.stderr)


def unknown(kind: str, name: object, known: Iterable[str], listed: bool = True) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = sorted(set(known))
    message = f"Unknown {kind} '{name}'."
    # `alpha` is nearest to `algorithm.alpha`, however many letters they differ by.
    nearest = [each for each in names if each.endswith(f".{name}")]
    if nearest := nearest or get_close_matches(str(name).lower(), names, n=1):
        message += f" Did you mean '{nearest[0]}'?"
    if listed and 0 < len(names) <= _LISTED:
        message += f" Choose from: {', '.join(names)}."
    return InputError(message)


def spell(settings: Mapping[str, Any]) -> str:
    """Settings as they would be typed on the command line."""
    return " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.15g} {noun if count == 1 else plural or noun + 's'}"


def some(names: Iterable[str], most: int = 3) -> str:
    """The first few, and how many more there are."""
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
