"""What a function keeps between its calls: its random generators, and a digest of the rest."""

import ctypes
import functools
import itertools
import random
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba import _helperlib  # Numba has no public way to save its generators.

from orchestration.usercode.host.callers import USER, owner

# Breadth first, so counters and generators near the function are found beside any amount of data.
_OBJECTS, _ITEMS, _ARRAY_BYTES = 2000, 32, 2**14
# Its Mersenne twister and its spare normal deviate, which `rnd_get_state` would leave out.
_NUMBA_BYTES = 4 + 624 * 4 + 4 + 8
_PLAIN = (int, float, complex, np.generic, itertools.count, type(None))
_GENERATORS = (np.random.BitGenerator, np.random.RandomState, random.Random)

Access = tuple[Callable[[], Any], Callable[[Any], object]]


class FunctionState:
    """As far as it can be reached from `roots` through attributes, containers and globals."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self._generators: dict[str, Any] = {}
        waiting, seen, marks = deque(roots.items()), set(), []
        kept: list[Any] = []  # so that no id is used twice
        while waiting and len(kept) < _OBJECTS:
            path, thing = waiting.popleft()
            kept.append(thing)
            kind = type(thing)
            if issubclass(kind, _PLAIN):
                marks.append((path, thing if isinstance(thing, int) else repr(thing)))
            elif kind in (str, bytes):
                marks.append((path, thing))
            elif id(thing) in seen or kind is random.SystemRandom:
                continue
            elif issubclass(kind, _GENERATORS):
                self._generators[path] = thing
            elif issubclass(kind, np.ndarray):
                is_small = thing.nbytes <= _ARRAY_BYTES
                marks.append((path, zlib.crc32(thing.tobytes()) if is_small else thing.shape))
            else:
                with suppress(Exception):  # It may be a proxy, or change as it is read.
                    waiting += [(f"{path}.{name}", part) for name, part in _parts(thing)]
                    if issubclass(kind, dict | list | set | deque):
                        marks.append((path, len(thing)))
            seen.add(id(thing))
        self.digest = hash(tuple(marks))

    def _accesses(self) -> dict[str, Access]:
        found: dict[str, Access] = {"random": (random.getstate, random.setstate)}
        found["numpy"] = functools.partial(np.random.get_state, False), np.random.set_state
        for name in "np", "py":
            place = getattr(_helperlib, f"rnd_get_{name}_state_ptr")()
            found[f"numba {name}"] = (
                functools.partial(ctypes.string_at, place, _NUMBA_BYTES),
                functools.partial(lambda to, state: ctypes.memmove(to, state, len(state)), place),
            )
        if hasattr(torch := sys.modules.get("torch"), "get_rng_state"):
            found["torch"] = torch.get_rng_state, torch.set_rng_state  # type: ignore[union-attr]
        return found | {path: _access(each) for path, each in self._generators.items()}

    def generators(self) -> dict[str, Any]:
        return {name: get() for name, (get, _) in self._accesses().items()}

    def restore(self, generators: Mapping[str, Any]) -> None:
        for name, (_, put) in self._accesses().items():
            if name in generators:
                put(generators[name])


def _access(generator: Any) -> Access:
    if isinstance(generator, random.Random):
        return generator.getstate, generator.setstate
    if isinstance(generator, np.random.RandomState):
        return functools.partial(generator.get_state, False), generator.set_state
    return lambda: generator.state, functools.partial(setattr, generator, "state")


def _is_users(names: Mapping[str, Any]) -> bool:
    """A notebook's module has no file."""
    file = names.get("__file__")
    return owner(file) == USER if file else names.get("__name__") not in sys.builtin_module_names


def _named(names: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [item for item in names.items() if not item[0].startswith("__")]


def _parts(thing: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(thing, np.random.Generator):
        return [("", thing.bit_generator)]
    if isinstance(thing, dict):
        return enumerate(itertools.islice(thing.values(), _ITEMS))
    if isinstance(thing, list | tuple | deque):
        return enumerate(itertools.islice(thing, _ITEMS))
    if isinstance(thing, MethodType):
        return enumerate([thing.__self__, thing.__func__])
    if isinstance(thing, functools.partial):
        return enumerate([thing.func, thing.args, thing.keywords])
    if isinstance(thing, ModuleType):
        return _named(vars(thing)) if _is_users(vars(thing)) else ()
    if isinstance(thing, FunctionType):
        inner = [cell.cell_contents for cell in thing.__closure__ or ()]
        own = [*enumerate([*inner, *(thing.__defaults__ or ())]), *vars(thing).items()]
        names = thing.__globals__ if _is_users(thing.__globals__) else {}
        return own + [(name, names[name]) for name in _read_by(thing.__code__) if name in names]
    if isinstance(thing, type):
        module = sys.modules.get(thing.__module__)
        is_users = module is None or _is_users(vars(module))
        return [*vars(thing).items(), *enumerate(thing.__bases__)] if is_users else ()
    if type(thing).__module__.startswith("numba."):  # Its globals are frozen as it is compiled.
        return ()
    if type(thing).__name__ == "builtin_function_or_method":  # such as `rng.normal`
        return [("", thing.__self__)]
    return [("", type(thing)), *getattr(thing, "__dict__", {}).items()]


@functools.lru_cache(1024)
def _read_by(code: Any) -> list[str]:
    inner = [
        name for each in code.co_consts if hasattr(each, "co_names") for name in _read_by(each)
    ]
    return [*code.co_names, *inner]
