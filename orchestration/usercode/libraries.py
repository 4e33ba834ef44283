"""Which code is installed on every node, and which packages are the user's own."""

import importlib.metadata
import json
import os
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from orchestration.recipes import digest

PRODUCT = ("eda_core", "orchestration")


def is_within(path: str, folder: str) -> bool:
    """For normalised, absolute paths."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@cache
def holds_libraries(entry: str) -> bool:
    """Whether an entry of `sys.path` is the standard library or a folder that pip installs into."""
    folder, stdlib = Path(entry), Path(sysconfig.get_path("stdlib"))
    return (
        folder.is_relative_to(stdlib)
        or (folder.parent == stdlib.parent and folder.suffix == ".zip")
        or folder.name in ("site-packages", "dist-packages")
        or entry.startswith("__editable__")  # a placeholder of setuptools
    )


@cache
def library_folders() -> tuple[str, ...]:
    product = [os.path.dirname(str(importlib.import_module(name).__file__)) for name in PRODUCT]
    folders = [*product, *(each for each in sys.path if holds_libraries(each))]
    return tuple({form(each) for each in folders for form in (os.path.abspath, os.path.realpath)})


def is_installed(path: str) -> bool:
    return any(is_within(path, folder) for folder in library_folders())


def own_search_path() -> tuple[str, ...]:
    """The folders on `sys.path` that hold the user's code: a script's, PYTHONPATH, editables."""
    return tuple(os.path.abspath(each) for each in sys.path if not holds_libraries(each))


class Package(NamedTuple):
    """A top-level module or package of the user's own."""

    folder: str
    file: str  # in that folder: `__init__.py`, `name.py`, or nothing for a namespace package


class _Direct(NamedTuple):
    """A distribution that pip took from a folder, a file or a repository, and not from an index."""

    folder: str  # of an editable install
    modules: set[str]
    is_portable: bool
    record: str


class Packages:
    """Finds modules as the user's own Python would, and imports none."""

    def __init__(self, search_path: Sequence[str]) -> None:
        self._path = [*search_path, *(each for each in sys.path if holds_libraries(each))]
        importlib.invalidate_caches()

    @cached_property
    def _direct(self) -> list[_Direct]:
        found = []
        for folder in filter(holds_libraries, self._path):
            for file in Path(folder).glob("*.dist-info/direct_url.json"):
                installed = importlib.metadata.PathDistribution(file.parent)
                # Conda's packages name the folder in which they were built.
                if (installed.read_text("INSTALLER") or "").strip() == "conda":
                    continue
                source, files = json.loads(file.read_bytes()), installed.files or []
                editable = source.get("dir_info", {}).get("editable")
                found.append(
                    _Direct(
                        unquote(urlsplit(source["url"]).path) if editable else "",
                        {each.parts[0].partition(".")[0] for each in files},
                        not any(each.name.endswith(tuple(EXTENSION_SUFFIXES)) for each in files),
                        digest(str([each.hash and each.hash.value for each in files]).encode()),
                    )
                )
        return found

    @property
    def editable_folders(self) -> list[str]:
        return [each.folder for each in self._direct if each.folder]

    def _spec(self, name: str) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, self._path)
        if spec is None or spec.origin is None:
            # Some editable installs have a finder of their own.
            others = [each for each in sys.meta_path if each is not PathFinder]
            spec = next(filter(None, (each.find_spec(name, None) for each in others)), spec)
        return spec

    def own(self, name: str) -> Package | None:
        """Where a module lies, unless it is absent or each node has to bring it."""
        if name in PRODUCT or (spec := self._spec(name)) is None:
            return None
        if spec.has_location and spec.origin:
            places = [Package(*os.path.split(os.path.abspath(spec.origin)))]
        else:
            places = [Package(each, "") for each in spec.submodule_search_locations or ()]
        travels = any(name in each.modules and each.is_portable for each in self._direct)
        return next((each for each in places if travels or not is_installed(each.folder)), None)

    def build(self, name: str) -> str:
        """Tells apart the builds of a compiled package that was not installed from an index."""
        return "".join(each.record for each in self._direct if name in each.modules)


def version_of(module: str) -> str:
    """Such as `scikit-learn 1.6.1` for `sklearn`; nothing if no distribution provides it."""
    if module in sys.stdlib_module_names or module in PRODUCT:
        return ""
    try:
        return f"{module} {importlib.metadata.version(module)}"
    except importlib.metadata.PackageNotFoundError:
        if PathFinder.find_spec(module, list(library_folders())) is None:
            return ""
        names = _distributions().get(module, [])
        return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)


_distributions = cache(importlib.metadata.packages_distributions)


def forget_libraries() -> None:
    """A notebook may install a package between two studies."""
    library_folders.cache_clear()
    _distributions.cache_clear()
