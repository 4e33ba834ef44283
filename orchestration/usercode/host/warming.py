"""What a trial had to import and compile is done once in its parent, for the trials after it."""

import contextlib
import gc
import importlib
import pickle
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from orchestration.usercode.host.workspace import HostWorkspace
from orchestration.usercode.libraries import is_installed


class Warmth(NamedTuple):
    libraries: list[str]
    own_modules: dict[str, list[str]]  # each with the `sys.path` that it was found on
    signatures: dict[tuple[str, str], bytes]  # of compiled functions, pickled


def warmth_of(workspace: HostWorkspace, compiled: bool) -> Warmth | None:
    """Call it at the end of a trial."""
    if not compiled and len(sys.modules) == len(workspace.modules_before):
        return None
    libraries = [
        name
        for name, module in list(sys.modules.items())
        if name not in workspace.modules_before
        if is_installed(str(getattr(module, "__dict__", {}).get("__file__")))
    ]
    own = workspace.imports.slow
    if workspace.environment.altered:  # They may have read what the trial set.
        libraries, own = [name for name in libraries if name.startswith("eda_core.")], {}
    signatures = {}
    for name, dispatcher in _dispatchers() if compiled else ():
        if dispatcher.signatures:
            with contextlib.suppress(Exception):
                signatures[name] = pickle.dumps(dispatcher.signatures)
    return Warmth(libraries, own, signatures) if libraries or own or signatures else None


def warm(workspace: HostWorkspace, warmth: Warmth) -> None:
    """Whatever fails here fails again in a trial, which reports it."""
    path = sys.path[:]
    for name, found_on in (dict.fromkeys(warmth.libraries, path) | warmth.own_modules).items():
        sys.path[:] = found_on
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    sys.path[:] = path
    workspace.imports.slow = {}
    for key, dispatcher in _dispatchers() if warmth.signatures else ():
        with contextlib.suppress(Exception):
            for signature in pickle.loads(warmth.signatures[key]):
                dispatcher.compile(signature)


def _dispatchers() -> Iterator[tuple[tuple[str, str], Any]]:
    from numba.core.dispatcher import Dispatcher

    gc.unfreeze()
    for each in gc.get_objects():
        if issubclass(type(each), Dispatcher):
            yield (each.py_func.__module__, each.py_func.__qualname__), each
