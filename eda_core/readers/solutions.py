"""A file of known solutions."""

import json
import os

from eda_core.arrays import Ints
from eda_core.errors import InputError
from eda_core.readers.source import error_at, load
from eda_core.spaces import Space


def read_solutions(path: str | os.PathLike[str], space: Space) -> list[Ints]:
    """One solution on each line, or what `eda solve --json` printed. # starts a comment."""
    found = []
    for number, line in enumerate(load(path).decode(errors="replace").split("\n"), 1):
        try:
            for text in _texts(line.partition("#")[0].strip()):
                found.append(space.parse(text))
        except InputError as error:
            raise error_at(path, number, str(error)) from None
    if not found:
        raise InputError(f"{path} holds no solution. Write one on each line, as 0s and 1s.")
    return found


def _texts(line: str) -> list[str]:
    if not line.startswith("{"):
        return [line] if line else []
    try:
        result = json.loads(line)
        return [str(x) for x, _ in result.get("top") or [(result["best_x"], None)]]
    except (ValueError, KeyError, TypeError):
        raise InputError("this is not a result as `eda solve --json` prints it.") from None
