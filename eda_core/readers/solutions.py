"""A file of known solutions."""

import json
import os
import re

from eda_core.arrays import Ints
from eda_core.errors import InputError
from eda_core.readers.source import error_at, load
from eda_core.spaces import Space, cells

COMMENT = re.compile(r"#(?![A-Z]+[/!?]).*")  # But not a spreadsheet's #N/A or #REF!


def read_solutions(path: str | os.PathLike[str], space: Space) -> list[Ints]:
    """One solution on each line, or what `eda solve --json` printed. # starts a comment."""
    found: list[Ints] = []
    for number, line in enumerate(load(path).decode(errors="replace").split("\n"), 1):
        try:
            for text in _texts(COMMENT.sub("", line).strip()):
                if found or not _is_header(text, space):
                    found.append(space.parse(text))
        except InputError as error:
            raise error_at(path, number, str(error)) from None
    if not found:
        raise InputError(f"{path} holds no solution. Write one on each line, as 0s and 1s.")
    return found


def _is_header(text: str, space: Space) -> bool:
    names = [each for each in cells(text) if each.lower() not in ("false", "true", "nan")]
    return len(names) == space.n and all(name[0].isalpha() for name in names)


def _texts(line: str) -> list[str]:
    if not line.startswith("{"):
        return [line] if cells(line) else []
    try:
        result = json.loads(line)
        return [str(x) for x, _ in result.get("top") or [(result["best_x"], None)]]
    except (ValueError, KeyError, TypeError):
        raise InputError("this is not a result as `eda solve --json` prints it.") from None
