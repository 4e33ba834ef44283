"""Imports: whatever is not installed comes from the driver's disk, however it is imported."""

import builtins
import importlib.metadata
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import Any

from orchestration.usercode.host.callers import STANDARD, TOOL, USER, is_excused, owner, users_line
from orchestration.usercode.host.chance import Chance
from orchestration.usercode.host.stand_ins import Files
from orchestration.usercode.host.view import View
from orchestration.usercode.libraries import (
    PRODUCT,
    holds_libraries,
    is_installed,
    library_folders,
    version_of,
)
from orchestration.usercode.protocol import Ask
from orchestration.usercode.references import SourceLoader
from orchestration.usercode.uses import module_file

# A module that is first imported within a trial, and takes longer, is imported ahead of the next.
SLOW_SECONDS = 0.02


class Imports:
    """A finder for `sys.meta_path`."""

    def __init__(self, files: Files, chance: Chance) -> None:
        self._files, self._chance = files, chance
        self.late = False  # Whether the code's own import is over.
        self.slow: dict[str, list[str]] = {}  # module → `sys.path` as it was imported
        self._checked: set[str] = set(PRODUCT)
        self._for_children: set[str] = set()
        library_folders()  # It looks at the disk, which must not count as the code's doing.
        sys.path[:] = filter(holds_libraries, sys.path)
        for finder in self, chance:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        sys.dont_write_bytecode = True
        real = builtins.__import__

        def __import__(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> ModuleType:
            top = name.partition(".")[0]
            if not level and top not in self._checked and top in sys.modules:
                self._check_loaded(top, sys._getframe(1).f_code.co_filename)
            return real(name, globals, locals, fromlist, level)

        builtins.__import__ = __import__

    def _check_loaded(self, name: str, importer: str) -> None:
        """No finder is asked for a module that the host itself has loaded."""
        if owner(importer) != USER or not self._files.watching:
            return
        self._checked.add(name)
        spec = getattr(sys.modules[name], "__spec__", None)
        if not (spec and spec.has_location and is_installed(spec.origin)):
            return
        with self._files.aside() as view:
            self._note_version(view, name)
            folder = os.path.dirname(importer)
            if folder in sys.path and f"{name}.py" not in view.project.file_names:
                file = self._file_in(view, folder, name)[1]
                if file and not file.endswith("/"):
                    self._checked.remove(name)
                    raise ImportError(
                        f"{file} has the name of a module that edalab uses. Rename it"
                    )

    def _note_version(self, view: View, name: str) -> None:
        if name not in sys.stdlib_module_names:
            theirs, ours = view.link.look("version", name).state, version_of(name)
            if theirs and ours and theirs != ours:
                text = f"A node has {ours}, and this machine {theirs}. Their results may differ."
                view.link.tell("note", (name, text))

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        if not self._files.watching or (path is None and is_excused()):
            return None
        # An installed package's own modules.
        if path is not None and all(map(is_installed, path)):
            return None
        with self._files.aside() as view:
            portions = []
            for folder, file in self._candidates(view, fullname, path):
                if not folder:
                    return None
                if not file.endswith("/"):
                    return self._spec(view, fullname, f"{folder}/{file}")
                portions.append(os.path.normpath(f"{folder}/{file}"))
            if not portions:
                return None
            spec = ModuleSpec(fullname, None, is_package=True)
            spec.submodule_search_locations = list(dict.fromkeys(portions))
            return spec

    def _candidates(
        self, view: View, fullname: str, path: Sequence[str] | None
    ) -> Iterator[tuple[str, str]]:
        """Folders and files in the order of Python's search; no folder for an installed module."""
        name, asked = fullname.rpartition(".")[2], path is not None
        for entry in map(os.path.abspath, list(sys.path if path is None else path)):
            if entry in self._for_children:
                continue
            if view.origin_of(entry) or not (is_installed(entry) or holds_libraries(entry)):
                if (found := self._file_in(view, entry, name))[1]:
                    yield found
                continue
            if not asked:
                asked = True
                yield from self._package(view, name)
            if (spec := PathFinder.find_spec(fullname, [entry])) and spec.loader:
                yield "", ""

    def _file_in(self, view: View, folder: str, name: str) -> tuple[str, str]:
        if origin := view.origin_of(folder):
            if made := module_file(folder, name, view.is_own_making):
                return folder, made
            use = view.use_of("module", origin, name)
        elif view.has_made(folder):
            return folder, module_file(folder, name)
        else:
            use, origin = view.absolute_use("module", folder, name), folder
        file = view.link.ask(Ask(use, origin)).found.state
        if file and origin == folder:
            view.anchors[folder] = folder
        is_made = not file and os.path.isdir(f"{view.root}{origin}/{name}")
        return view.root + origin, f"{name}/" if is_made else file

    def _package(self, view: View, name: str) -> Iterator[tuple[str, str]]:
        """A package that the driver has from its own folder, PYTHONPATH or an editable install."""
        if not (place := view.link.look("package", name).value):
            self._checked.add(name)
            self._note_version(view, name)
            return
        folder = os.path.normpath(os.path.join(view.project.start, place[0]))
        view.anchors[f"package {name}"] = folder
        # Processes that the code spawns have no finder, but they get `sys.path`.
        is_module = place[1] and not place[1].startswith("__init__.")
        entry = view.root + (folder if is_module else os.path.dirname(folder))
        if entry not in sys.path:
            self._for_children.add(entry)
            sys.path.append(entry)
        yield view.root + folder, place[1] or "./"

    def _spec(self, view: View, name: str, file: str) -> ModuleSpec | None:
        origin = str(view.origin_of(file))
        view.in_copy(view.use_of("content", origin), origin)
        view.texts[file] = None
        loader = _Loader(name, file, self) if file.endswith(".py") else None
        return spec_from_file_location(name, file, loader=loader)

    def execute(self, loader: SourceLoader, module: ModuleType) -> None:
        started, late, self.late = time.monotonic(), self.late, False
        path = sys.path[:]
        try:
            with self._chance.fixed() if late else nullcontext():
                SourceLoader.exec_module(loader, module)
        finally:
            self.late = late
        if late and time.monotonic() - started > SLOW_SECONDS:
            self.slow[module.__name__] = path

    def find_distributions(self, context: Any) -> Iterator[importlib.metadata.Distribution]:
        """A package that travels may ask for its own version, on a node that has not got it."""
        if context.name and self._files.watching and users_line(STANDARD, TOOL):
            version = self._files.view.link.look("distribution", context.name).value
            if version and not any(PathFinder.find_distributions(context)):
                yield _Version(context.name, version)


class _Loader(SourceLoader):
    def __init__(self, name: str, path: str, imports: Imports) -> None:
        super().__init__(name, path)
        self._imports = imports

    def exec_module(self, module: ModuleType) -> None:
        self._imports.execute(self, module)


class _Version(importlib.metadata.Distribution):
    def __init__(self, name: str, version: str) -> None:
        self._text = f"Name: {name}\nVersion: {version}\n"

    def read_text(self, filename: str) -> str | None:
        return self._text if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        raise FileNotFoundError(path)
