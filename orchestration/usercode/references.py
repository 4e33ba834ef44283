"""Names of users' code, such as `my.py:f` and `package.module:f`, and how a file is imported."""

import importlib
import importlib.util
import os
import re
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from eda_core import InputError
from orchestration.messages import unknown
from orchestration.usercode.libraries import is_installed
from orchestration.usercode.protocol import HOST_VARIABLE

# The module of a file whose own name is taken, as that of a file called random.py is.
ENTRY_MODULE = "_eda_user"
_DOTTED = re.compile(r"[^\W\d]\w*(\.\w+)*[.:](?!(py|ya?ml)$)[^\W\d][\w.]*")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and ".py:" in text


def is_dotted(text: object) -> bool:
    """Whether it reads as `package.module.Name` or `package.module:Name`."""
    return isinstance(text, str) and not is_reference(text) and bool(_DOTTED.fullmatch(text))


def split_reference(reference: object) -> tuple[str, str]:
    """The file and the name in `my.py:f`."""
    if not is_reference(reference):
        raise InputError(
            f"'{reference}' does not name Python code. Write FILE.py:NAME, as my.py:f."
        )
    file, _, name = str(reference).rpartition(":")
    return file, name


def refuse_within_trial() -> None:
    if HOST_VARIABLE in os.environ:
        raise InputError(
            "It starts a study, and a study runs it. Put the call of run_study under "
            '`if __name__ == "__main__":`'
        )


def load_object(reference: str) -> Any:
    """What `my.py:f` names, in this process."""
    file, name = split_reference(reference)
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}. Check the path in '{reference}'.")
    sys.path.insert(0, str(Path.cwd()))
    return attribute(import_file(str(path)), name)


class Referenced:
    """The function `my.py:f`. Another process imports the file anew, so nothing need be pickled."""

    root = ""  # On a node with a copy of the user's files, where that lies.

    def __init__(self, reference: str) -> None:
        self._function = load_object(reference)
        if not callable(self._function):
            raise InputError(f"{reference} must be a function, not {self._function!r:.80}.")
        file, name = split_reference(reference)
        self._reference = f"{Path(file).expanduser().resolve()}:{name}"

    def __call__(self, x: Any) -> Any:
        return self._function(x)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_from_root, (self._reference,)


def _load_from_root(reference: str) -> Any:
    return load_object(Referenced.root + reference)


class SourceLoader(SourceFileLoader):
    """Reads the source itself: cached bytecode misses an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def import_file(path: str) -> ModuleType:
    """Import a file under the name that its neighbours know it by. It can import them too."""
    folder, stem = os.path.dirname(path), Path(path).stem
    top, names = folder, [stem]
    while os.path.basename(top).isidentifier() and os.path.exists(f"{top}/__init__.py"):
        top, package = os.path.split(top)
        names.insert(0, package)
    sys.path.insert(0, folder)
    try:
        if names[1:] and stem.isidentifier() and _is_free(names[0], top):
            sys.path.insert(0, top)
            return importlib.import_module(".".join(names).removesuffix(".__init__"))
        name = stem if _is_free(stem, folder) else ENTRY_MODULE
        if name != ENTRY_MODULE and name in sys.modules:
            return sys.modules[name]
        # As a package, so that `from . import helper` works.
        spec = importlib.util.spec_from_file_location(
            name, path, loader=SourceLoader(name, path), submodule_search_locations=[folder]
        )
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        return module
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{os.path.basename(path)} cannot be imported: {explain(error)}"
        ) from error


def _is_free(name: str, folder: str) -> bool:
    """Whether a top-level module of this folder can go by its own name."""
    if name in sys.modules:
        return str(getattr(sys.modules[name], "__file__", "")).startswith(f"{folder}/{name}")
    return name.isidentifier() and name not in sys.stdlib_module_names


def import_dotted(target: str) -> Any:
    """What `package.module.Name` or `package.module:Name` names."""
    module, colon, name = target.partition(":")
    if not colon:
        module, _, name = target.rpartition(".")
    while True:
        try:
            return attribute(importlib.import_module(module), name)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            absent = isinstance(error, ModuleNotFoundError) and error.name
            if not f"{module}.".startswith(f"{absent}."):
                raise InputError(f"{module} cannot be imported: {explain(error)}") from error
            if "." not in str(absent):
                raise InputError(
                    f"Cannot import {target}: {error}. Name code of your own as FILE.py:NAME, and "
                    "an instance file as problem=file problem.path=FILE."
                ) from None
        # The last part is no module, but may be a class or a namespace in one.
        module, _, inner = module.rpartition(".")
        name = f"{inner}.{name}"


def attribute(owner: Any, name: str) -> Any:
    found = owner
    for part in name.split("."):
        found = getattr(found, part, None)
    if found is None or isinstance(found, ModuleType):
        defined = [key for key, value in vars(owner).items() if callable(value)]
        place = os.path.basename(getattr(owner, "__file__", None) or owner.__name__)
        raise unknown(f"function or class in {place}:", name, defined)
    return found


def explain(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's code that it passed."""
    text = f"{type(error).__name__}: {error}"
    # An exception from a worker brings its frames in its cause.
    frames = getattr(error.__cause__, "worker_frames", None) or traceback.extract_tb(
        error.__traceback__
    )
    own = [each for each in frames if each.filename[:1] == "/" and not is_installed(each.filename)]
    if own:
        text += f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})"
    return text
