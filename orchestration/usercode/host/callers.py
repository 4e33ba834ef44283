"""On whose behalf a file, a module or a variable is asked for."""

import os
import sys
import sysconfig
from functools import cache
from types import FrameType

from orchestration.usercode.libraries import is_installed, is_within

_HERE = os.path.dirname(__file__)
_ORCHESTRATION = os.path.dirname(os.path.dirname(_HERE))
_STDLIB = sysconfig.get_path("stdlib")
USER, STANDARD, LIBRARY, TOOL, HOST, WATCHER = range(6)
# They read sources, caches, translations and lists of packages, which decide no result.
_TOOLS = (
    "/numba/",
    "/llvmlite/",
    "/eda_core/kernels/jit.py",
    "/tempfile.py",
    "/gettext.py",
    "/importlib/metadata/",
    "/importlib_metadata/",
    "/pkg_resources/",
)


@cache
def owner(file: str) -> int:
    if is_within(file, _HERE):
        return WATCHER
    if is_within(file, _ORCHESTRATION):
        return HOST
    if file.startswith(("<stdin", "<console", "<python-input", "<ipython-input")):
        return USER
    if file.startswith("<"):
        return STANDARD if file.startswith("<frozen") else LIBRARY
    if not is_installed(file):
        return USER
    if any(tool in file for tool in _TOOLS):
        return TOOL
    return STANDARD if is_within(file, _STDLIB) and "-packages/" not in file else LIBRARY


def is_excused() -> bool:
    """What an installed package does while it is imported is its own business, and the node's."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        kind = owner(code.co_filename)
        if kind in (USER, HOST):
            return False
        is_import = code.co_name == "<module>" and code.co_filename != "<string>"
        if code.co_filename.endswith("/linecache.py"):
            # Tracebacks read sources through it, but the user's own call reads data.
            while frame and frame.f_code.co_filename == code.co_filename:
                frame = frame.f_back
            return not (frame and owner(frame.f_code.co_filename) == USER)
        if kind == TOOL or (kind != WATCHER and is_import):
            return True
        if code.co_name == "which" and kind == STANDARD:  # It searches the node's own PATH.
            return True
        frame = frame.f_back
    return False


def caller(*skipped: int) -> FrameType | None:
    """The innermost frame that belongs to none of these owners, nor to the watchers."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and owner(frame.f_code.co_filename) in (WATCHER, *skipped):
        frame = frame.f_back
    return frame


def is_librarys_check() -> bool:
    """Whether a library asks if a file exists, as it does before its compiled code reads that."""
    asking, library = caller(), caller(STANDARD)
    is_check = asking and asking.f_code.co_name in ("exists", "isfile")
    return bool(is_check and library and owner(library.f_code.co_filename) == LIBRARY)


def users_line(*skipped: int) -> str | None:
    """Such as `my.py, line 3`, if that caller is the user's code."""
    frame = caller(*skipped)
    if frame is None or owner(frame.f_code.co_filename) != USER:
        return None
    return f"{os.path.basename(frame.f_code.co_filename)}, line {frame.f_lineno}"
