"""Functions, classes and objects that have no file of their own, as in a notebook."""

import dis
import functools
import hashlib
import io
import pickle
import sys
from collections.abc import Iterator, MutableMapping
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from eda_core import InputError

# The names of an object's two files. A pickle holds line numbers and random ids, so it is no
# identity.
PICKLE, IDENTITY = "object.pickle", "identity"
PYTHON = "{}.{}".format(*sys.version_info)  # Only the same release can load its code.
_CACHED = type(functools.cache(len))
_UNIMPORTANT = {"__doc__", "__dict__", "__weakref__", "__module__", "_abc_impl", "__slotnames__"}
_UNIMPORTANT |= {"__firstlineno__", "__static_attributes__"}


def importable_name(thing: Any) -> str | None:
    """`module:name`, if importing that module afresh gives the thing."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)) or module == "__main__":
        return None
    found: Any = sys.modules.get(module)
    if getattr(found, "__spec__", None) is None:
        return None
    for part in name.split("."):
        found = getattr(found, part, None)
    return f"{module}:{name}" if found is thing else None


def label_for(thing: Any, embedded: MutableMapping[str, dict[str, bytes]]) -> str:
    """The text that stands for an object in a study. Its files are added to `embedded`."""
    if name := importable_name(thing):
        return name
    stem = getattr(thing, "__name__", type(thing).__name__).strip("<>")
    stream = io.BytesIO()
    try:
        _Pickler(stream).dump(thing)
        files = {PICKLE: stream.getvalue(), IDENTITY: f"{PYTHON} {_identity(thing)}".encode()}
    except (TypeError, ValueError, AttributeError, RuntimeError, pickle.PickleError) as error:
        raise InputError(
            f"{stem} cannot be sent to the workers: {error}. Make what it needs inside it, or put "
            "it in a file and name it as FILE.py:NAME."
        ) from None
    label, number = f"__main__:{stem}", 1
    while embedded.setdefault(label, files)[IDENTITY] != files[IDENTITY]:
        number += 1
        label = f"__main__:{stem}_{number}"
    return label


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # A host watches `os.stat`, which a pickle knows as `posix.stat`.
        public = {"posix": "os", "_io": "io"}.get(module, module)
        return super().find_class(
            public if hasattr(sys.modules.get(public), name) else module, name
        )


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, _CACHED) and not importable_name(thing):  # Else it goes by its name.
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _identity(thing: Any) -> str:
    """A hash of all that the thing holds and refers to, whatever its lines are numbered."""
    hashed = hashlib.sha256()
    seen: dict[int, tuple[int, Any]] = {}  # It keeps each object alive, so that no id is reused.
    waiting = [thing]
    while waiting:
        each = waiting.pop()
        if each is None or type(each) in (bool, int, float, complex, str, bytes):
            hashed.update(pickle.dumps(each, 4))
        elif id(each) in seen and not isinstance(each, tuple | frozenset):
            hashed.update(b"again %d" % seen[id(each)][0])
        else:
            if not isinstance(each, tuple | frozenset):
                seen[id(each)] = len(seen), each
            parts = _parts(each)
            hashed.update(b"%s %d" % (type(each).__name__.encode(), len(parts)))
            waiting += parts
    return hashed.hexdigest()


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, ModuleType):
        return [thing.__name__]
    if name := importable_name(thing):
        return [name]
    if type(thing) in (list, tuple):
        return list(thing)
    if type(thing) in (set, frozenset):
        return sorted(map(_identity, thing))
    if type(thing) in (dict, MappingProxyType):
        return list(thing.items())
    if type(thing) is np.ndarray and not thing.dtype.hasobject:
        return [str(thing.dtype), thing.shape, thing.tobytes()]
    if isinstance(thing, CodeType):
        arguments = thing.co_argcount, thing.co_kwonlyargcount, thing.co_varnames
        return [thing.co_code, thing.co_exceptiontable, thing.co_names, thing.co_consts, arguments]
    if isinstance(thing, FunctionType):
        code, scope = thing.__code__, thing.__globals__
        used = {name: scope[name] for name in _names(code) if name in scope}
        if thing.__doc__ and code.co_consts[:1] == (thing.__doc__,):
            code = code.replace(co_consts=(None, *code.co_consts[1:]))
        enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
        return [code, thing.__defaults__, thing.__kwdefaults__, enclosed, used, vars(thing)]
    if isinstance(thing, type):
        members = {name: value for name, value in vars(thing).items() if name not in _UNIMPORTANT}
        return [thing.__name__, thing.__bases__, members]
    if isinstance(thing, functools.cached_property):
        return [thing.func]
    if isinstance(thing, _CACHED) or hasattr(type(thing), "recompile"):  # The latter is Numba's.
        return [thing.__wrapped__, repr(getattr(thing, "targetoptions", None))]
    reduce = cloudpickle.Pickler.dispatch_table.get(type(thing))
    reduced = reduce(thing) if reduce else thing.__reduce_ex__(4)
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]


def _names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
