"""What counts of a file: for Python source its syntax, for any other file its bytes."""

import ast
import re
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from orchestration.recipes import digest

# How the programs of Linux and macOS begin, and a pickle.
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\x80")
_LONGEST_SCRIPT = 2**20
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def essence(name: str, content: bytes) -> bytes:
    """Python source without comments, docstrings and formatting; anything else as it is."""
    return _syntax(content) if name.endswith(".py") else content


def fingerprint(name: str, content: bytes) -> str:
    return digest(essence(name, content))


@lru_cache(maxsize=256)
def _syntax(source: bytes) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        nodes = list(ast.walk(tree))
        names = {getattr(node, field, None) for node in nodes for field in ("id", "attr")}
        if names.isdisjoint({"__doc__", "getdoc"}):
            for node in nodes:
                if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, False) is not None:
                    del node.body[0]
        return ascii(_plain(tree)).encode()
    except (SyntaxError, ValueError, RecursionError):
        return source


def _plain(node: Any) -> Any:
    """Not `ast.dump`, whose text changes with each field that a release of Python adds."""
    if isinstance(node, ast.Constant):
        return [node.value]
    if isinstance(node, list):
        return [_plain(each) for each in node]
    if isinstance(node, ast.AST):
        fields = {name: value for name, value in ast.iter_fields(node) if value not in (None, [])}
        return type(node).__name__, {name: _plain(value) for name, value in fields.items()}
    return node


def words_of(name: str, content: bytes) -> set[str]:
    """What in a file could name an environment variable, in capitals."""
    pattern = rb"[A-Za-z_]\w+"
    if content.startswith(_PROGRAMS):  # They hold far too many words in small letters.
        pattern = rb"[A-Z][A-Z0-9_]+"
    elif len(content) > _LONGEST_SCRIPT or b"\0" in content:  # data
        return set()
    return {word.decode().upper() for word in re.findall(pattern, essence(name, content))}


def mentioned(names: Iterable[str], words: set[str]) -> list[str]:
    """The variables that the words name, whole or by a prefix such as `SIM_`."""
    prefixes = tuple(word for word in words if word.endswith("_") and word.strip("_"))
    return sorted(name for name in names if name.upper() in words or name.startswith(prefixes))
