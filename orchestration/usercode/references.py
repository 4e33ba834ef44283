"""Users' Python files: loading `my.py:f`, and finding the local modules that it imports."""

import ast
import importlib.util
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from eda_core import InputError
from orchestration.messages import unknown

# A user's file is loaded as a package of this name, so that a file called random.py hides
# nothing and `from . import helper` works.
ENTRY_MODULE = "_eda_user"
WORKSPACE_PREFIX = "eda-files-"
PRODUCT = ("eda_core", "orchestration")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and ".py:" in text


def split_reference(reference: object) -> tuple[str, str]:
    """The file and the name in `my.py:f`."""
    if not is_reference(reference):
        raise InputError(
            f"'{reference}' does not name Python code. Write FILE.py:NAME, as my.py:f."
        )
    file, _, name = str(reference).rpartition(":")
    return file, name


def as_reference(target: str, folders: Sequence[Path]) -> str:
    """Hydra's `my.Mine` as `my.py:Mine`, unless it names something installed."""
    module, _, name = target.replace(":", ".").rpartition(".")
    if is_reference(target) or module.partition(".")[0] in PRODUCT:
        return target
    file = module.replace(".", "/") + ".py"
    if any((folder / file).is_file() for folder in folders):
        return f"{file}:{name}"
    local = [folder for folder in sys.path if not _is_installed(folder)]
    for parts, path in _resolve(module, Path(), local):
        if ".".join(parts) == module:
            return f"{path}:{name}"
    return target


def load_object(reference: str) -> Any:
    """What `my.py:f` names. The file can import its neighbours, as a script can."""
    file, name = split_reference(reference)
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}. Check the path in '{reference}'.")
    sys.path[:0] = [str(path.parent), str(Path.cwd())]
    return attribute(import_file(path), name)


def import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(
        ENTRY_MODULE, path, submodule_search_locations=[str(path.parent)]
    )
    assert spec is not None
    module = sys.modules[ENTRY_MODULE] = importlib.util.module_from_spec(spec)
    try:
        # From the source itself: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[ENTRY_MODULE]
        raise InputError(
            f"{path.name} cannot be imported: {explain(error, path.parent)}"
        ) from error
    return module


def attribute(module: ModuleType, name: str) -> Any:
    if not callable(found := getattr(module, name, None)):
        defined = [key for key, value in vars(module).items() if callable(value)]
        raise unknown(f"function or class in {Path(str(module.__file__)).name}:", name, defined)
    return found


def explain(error: BaseException, folder: Path) -> str:
    """An exception in one line, with the last place in the user's code that it passed."""
    text = f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    if own := [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]:
        text += f" ({Path(own[-1].filename).name}, line {own[-1].lineno})"
        if isinstance(error, FileNotFoundError) and WORKSPACE_PREFIX in str(folder):
            text += ". List the files that this code opens in problem.files or algorithm.files."
    return text


@contextmanager
def imports_from(
    folders: Sequence[Path], names: set[str], loaded: dict[str, Any]
) -> Iterator[None]:
    """Let the top-level modules `names` come from `folders`, and put things back afterwards.

    They are kept in `loaded` between uses, so two versions of one module never meet.
    """

    def take_out() -> dict[str, Any]:
        keys = [key for key in list(sys.modules) if key.partition(".")[0] in names]
        return {key: sys.modules.pop(key) for key in keys}

    outer, path = take_out(), sys.path[:]
    sys.modules.update(loaded)
    sys.path[:0] = map(str, folders)
    try:
        yield
    finally:
        loaded.update(take_out())
        sys.modules.update(outer)
        sys.path[:] = path


def local_modules(entry: Path) -> dict[str, Path]:
    """The files that `entry` imports and that are not installed, by their place beside it.

    Importing it shows what it adds to `sys.path` and what it imports by computed names. Reading
    it shows imports inside functions.
    """
    names, before = {ENTRY_MODULE}, set(sys.modules)
    with imports_from([entry.parent, Path.cwd()], names, {}):
        # Its errors show when it is imported in earnest, beside its data files.
        with suppress(InputError):
            import_file(entry)
        folders = [folder for folder in sys.path if not _is_installed(folder)]
        imported = [
            name
            for name in set(sys.modules) - before - names
            if (file := getattr(sys.modules[name], "__file__", None))
            and not _is_installed(file)
            and name.partition(".")[0] not in PRODUCT
        ]
        for name in imported:
            del sys.modules[name]

    importlib.invalidate_caches()
    found: dict[str, Path] = {}
    waiting = [*imported, *_imported_names(entry, ENTRY_MODULE)]
    while waiting:
        for parts, file in _resolve(waiting.pop(), entry.parent, folders):
            package = parts if file.stem == "__init__" else parts[:-1]
            place = "/".join([*(part for part in package if part != ENTRY_MODULE), file.name])
            if place not in found and file != entry:
                found[place] = file
                waiting += _imported_names(file, ".".join(package))
    return found


def _is_installed(path: str) -> bool:
    roots = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return any(Path(path).resolve().is_relative_to(Path(root).resolve()) for root in roots)


def _resolve(name: str, beside: Path, folders: list[str]) -> Iterator[tuple[list[str], Path]]:
    """The local files that importing `name` runs: its packages' and its own."""
    parts = name.split(".")
    if parts[0] in PRODUCT:
        return
    for depth, part in enumerate(parts, 1):
        if part == ENTRY_MODULE:
            folders = [str(beside)]
        elif (spec := PathFinder.find_spec(part, folders)) is None:
            return
        else:
            if spec.origin:
                yield parts[:depth], Path(spec.origin)
            # A folder without __init__.py has no origin, but its modules can be imported.
            folders = [str(Path(folder, part)) for folder in folders]
            if spec.origin:
                folders = list(spec.submodule_search_locations or [])


def _imported_names(file: Path, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # A compiled module, or a broken one that fails when it is imported.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            for alias in node.names:
                yield ".".join(filter(None, [base, node.module, alias.name]))
