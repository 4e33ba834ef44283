"""The files that a study names, read once so that they can be hashed, stored and sent."""

import glob
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from eda_core import InputError
from orchestration.recipes import Project, digest
from orchestration.usercode.fingerprints import fingerprint
from orchestration.usercode.libraries import forget_libraries, own_search_path
from orchestration.usercode.objects import IDENTITY, PICKLE, PYTHON, label_for
from orchestration.usercode.origin import Origin
from orchestration.usercode.references import attribute, is_reference, split_reference
from orchestration.usercode.uses import MAX_FILE_BYTES, kept_files, pack_uses, unpack_uses

Files = dict[str, str]  # name in a part's folder → digest
Folders = tuple[Path, ...]
# In the record of what some code has used, beside the files, which go by their digests.
USES_FILE = "uses.json"


@dataclass
class Bundle:
    """What an exported or a stored study, or a dict with functions in it, brings along."""

    # Values that came with the study have this among their folders. Overrides have not.
    mark: Path = Path("<study>")
    files: dict[str, dict[str, bytes]] = field(default_factory=dict)  # label → name → bytes
    # Label → name → where that file lay: absolute, or from the folder `start`.
    layout: dict[str, dict[str, str]] = field(default_factory=dict)
    start: Path | None = None  # default: the current folder
    search_path: tuple[str, ...] = ()


class Code(NamedTuple):
    """A reference to code, found."""

    reference: str  # with a file's path taken from `folder`
    label: str
    folder: str
    files: Files
    identity: Any


def find(label: str, folders: Folders) -> Path:
    """The file `label`, in the first of the folders that has it."""
    for folder in folders:
        if os.path.isfile(path := folder / os.path.expanduser(label)):
            return path
    if any(os.path.isdir(folder / label) for folder in folders):
        raise InputError(f"{label} is a folder. Name its files with a pattern: '{Path(label)}/*'.")
    raise InputError(f"There is no file {label}. Check the path.")


class Sources:
    """Files by the label that the user wrote, from the disk or from the study's bundle."""

    def __init__(self, bundle: Bundle | None = None) -> None:
        forget_libraries()
        self._bundle = bundle = bundle or Bundle()
        self.start = str(bundle.start or Path.cwd())
        self.contents: dict[str, bytes] = {}  # by digest
        self.labels: dict[str, Files] = {}  # what an export has to hold
        self.layout: dict[str, dict[str, str]] = {}
        self.origins: dict[Project, Origin] = {}
        self.is_from_disk = True  # No copy stands in for a file.
        self._loaded: set[tuple[str, Folders]] = set()

    def _add(self, label: str, contents: Mapping[str, bytes]) -> Files:
        files = {name: digest(content) for name, content in contents.items()}
        if self.labels.setdefault(label, files) != files:
            raise InputError(f"{label} names two different files in this study. Give a full path.")
        self.contents.update(zip(files.values(), contents.values(), strict=True))
        return files

    def _is_bundled(self, label: str, folders: Folders) -> bool:
        bundle = self._bundle
        return bundle.mark in folders and (label in bundle.files or label in bundle.layout)

    def _load(
        self,
        label: str,
        folders: Folders,
        search: Callable[[], dict[str, Path]],
        is_kept: Callable[[str], bool] = bool,
    ) -> tuple[Files, dict[str, str]]:
        """The digests of the files that are kept, and where each of the label's files lies."""
        if (label, folders) not in self._loaded:
            copies = None
            if self._is_bundled(label, folders):
                copies = self._bundle.files.get(label)
                places = self._bundle.layout.get(label) or {name: name for name in copies or ()}
            else:
                places = {name: self._place(path, label) for name, path in search().items()}
            self.is_from_disk &= copies is None
            if copies is None:
                paths = {name: self._path(place) for name, place in places.items()}
                copies = {name: _read(path) for name, path in paths.items() if is_kept(path)}
            self._add(label, copies)
            if self.layout.setdefault(label, places) != places and not copies:
                raise InputError(f"{label} names two different files in this study. Rename one.")
            self._loaded.add((label, folders))
        return self.labels[label], self.layout[label]

    def _place(self, path: Path, label: str) -> str:
        is_full = any(each.startswith(("/", "~")) for each in label.split(" + ")[-1:])
        return str(path) if is_full else os.path.relpath(path, self.start)

    def _path(self, place: str) -> str:
        return os.path.normpath(os.path.join(self.start, place))

    def expand(self, pattern: str, folders: Folders) -> list[str]:
        """The files that a pattern matches, with uf20-2 before uf20-10."""
        if not set(pattern) & set("*?[") or self._is_bundled(pattern, folders):
            return [pattern]
        pattern = os.path.expanduser(pattern)
        for folder in folders:
            if (folder / pattern).is_file():
                return [pattern]
            matches = glob.glob(pattern, root_dir=folder, recursive=True)
            if files := [match for match in matches if (folder / match).is_file()]:
                return sorted(files, key=_natural_order)
        raise InputError(f"No file matches {pattern}. Check the pattern.")

    def instance(self, label: str, folders: Folders) -> tuple[str, str]:
        """The path of an instance file, and its digest."""
        name = Path(label).name
        files, places = self._load(label, folders, lambda: {name: _real(find(label, folders))})
        return self._path(places[name]), files[name]

    def code(self, reference: str, folders: Folders, beside: str | None = None) -> Code:
        """`beside` is the folder of the part's other code, if it has some."""
        if reference.startswith("__main__:"):
            return self._object(reference, beside or self.start)
        if not is_reference(reference):
            top = re.split(r"[.:]", reference)[0]
            near = [f for f in folders if (f / f"{top}.py").is_file() or (f / top).is_dir()]
            place = {".": _real(near[0]) if near else Path(self.start)}
            _, places = self._load(reference, folders, lambda: place, lambda _: False)
            return Code(reference, reference, beside or self._path(places["."]), {}, reference)
        label, name = split_reference(reference)
        entry = Path(label).name
        files, places = self._load(label, folders, lambda: {entry: find(label, folders).resolve()})
        own = os.path.dirname(self._path(places[entry]))
        way = os.path.relpath(own, beside or own)
        prints = {file: fingerprint(file, self.contents[each]) for file, each in files.items()}
        return Code(
            f"{os.path.normpath(f'{way}/{entry}')}:{name}",
            label,
            beside or own,
            {os.path.normpath(f"{way}/{file}"): each for file, each in files.items()},
            [name, way, prints.pop(entry), prints],
        )

    def _object(self, label: str, folder: str) -> Code:
        objects = self._bundle.files
        if label not in objects:
            named = label_for(attribute(sys.modules["__main__"], label[9:]), objects)
            if named not in objects:
                return self.code(named, ())
            objects[label] = objects[named]
        files = self._add(label, objects[label])
        python, _, identity = objects[label][IDENTITY].decode().partition(" ")
        if python != PYTHON:
            raise InputError(
                f"{label} was saved by Python {python}, and this is {PYTHON}. Use that release, or "
                "put the code in a file."
            )
        return Code(label, label, folder, {f"{label[9:]}.{PICKLE}": files[PICKLE]}, identity)

    def data(
        self, patterns: Sequence[str], folders: Folders, code: Code
    ) -> tuple[Files, list[str]]:
        """Listed files: those of the project by their places in the code's copy, and `Part.listed`.

        A file of the project is placed as it lies from the code, or else from where it was named.
        """
        folders = (*folders, Path(code.folder))

        def search() -> dict[str, Path]:
            placed: dict[str, Path] = {}
            for match in (m for each in patterns for m in self.expand(each, folders)):
                path = _real(find(match, folders))
                roots = [root for root in (folders[-1], *folders) if path.is_relative_to(root)]
                name = path.relative_to(roots[0]).as_posix() if roots else f"outside {len(placed)}"
                if placed.setdefault(name, path) != path:
                    raise InputError(f"Two data files are called {path.name}. Rename one.")
            return placed

        def is_kept(path: str) -> bool:
            project = Project(self.start, code.folder, code.folder, study=self._study_folder)
            is_small = os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES
            return is_small and self.origin(project).is_own(path)

        label = " + ".join([code.label, *patterns])
        files, places = self._load(label, folders, search, is_kept)
        listed = []
        for name, place in places.items():
            near = os.path.relpath(self._path(place), code.folder)
            if name not in files or name != near:
                listed.append(place if os.path.isabs(place) else near)
        return files, listed

    @cached_property
    def _study_folder(self) -> str:
        return str(self._bundle.mark.parent) if self._bundle.mark.is_absolute() else ""

    def project(self, algorithm: Code | None, problem: Code | None) -> Project:
        codes = algorithm, problem
        folders = [each.folder if each else self.start for each in codes]
        names = [each.reference.rpartition(":")[0] if each and each.files else "" for each in codes]
        return Project(
            self.start,
            folders[0],
            folders[1],
            (names[0], names[1]),
            self._study_folder,
            self.search_path,
            "used by " + " and ".join(each.label if each else "-" for each in codes),
        )

    @cached_property
    def search_path(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._bundle.search_path, *own_search_path()]))

    def keep_records(self) -> None:
        """Planning loads code that no cell may use, and planning an export has to load it again."""
        for project, origin in self.origins.items():
            if uses := origin.record(list(origin.known)):
                listing = pack_uses(uses).encode()
                self.contents[digest(listing)] = listing
                files = {name: name for name in sorted(kept_files(uses))}
                self.labels[project.label] = {USES_FILE: digest(listing)} | files

    def origin(self, project: Project) -> Origin:
        if project not in self.origins:
            recorded = None
            if copies := self._bundle.files.get(project.label):
                self._add(project.label, copies)
                self.is_from_disk = False
                recorded = unpack_uses(copies[USES_FILE])
            self.origins[project] = Origin(project, self.contents, recorded)
        return self.origins[project]


def _real(path: Path) -> Path:
    """A link keeps its name."""
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


def _read(path: str) -> bytes:
    try:
        if os.path.getsize(path) <= MAX_FILE_BYTES:
            return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    raise InputError(
        f"{path} is larger than the {MAX_FILE_BYTES // 2**20} MB that a study takes. Compress it."
    )


def _natural_order(text: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text
