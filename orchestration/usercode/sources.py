"""The user's files that a study needs, read once so that they can be hashed, stored and sent."""

import glob
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from eda_core import InputError
from orchestration.recipes import digest
from orchestration.usercode.references import local_modules, split_reference
from orchestration.usercode.workspace import Workspace

MAX_FILE_BYTES = 256 * 2**20
Files = dict[str, str]  # name in a part's folder → digest
Folders = tuple[Path, ...]


def find(label: str, folders: Folders) -> Path:
    """The file `label`, in the first of the folders that has it."""
    for folder in folders:
        if os.path.isfile(path := folder / os.path.expanduser(label)):  # noqa: PTH111, PTH113
            return path
    if any(os.path.isdir(folder / label) for folder in folders):  # noqa: PTH112
        raise InputError(f"{label} is a folder. Name its files with a pattern: '{Path(label)}/*'.")
    raise InputError(f"There is no file {label}. Check the path.")


class Sources:
    """Files by the label that the user wrote, from the disk or from an exported study."""

    def __init__(
        self, study: Path | None = None, embedded: Mapping[str, Mapping[str, bytes]] | None = None
    ) -> None:
        self._study, self._embedded = study, embedded or {}
        self._cache: dict[tuple[str, Folders], Files] = {}
        self.contents: dict[str, bytes] = {}  # by digest
        self.labels: dict[str, Files] = {}  # what an export has to hold
        self.workspace = Workspace(self.contents.__getitem__)

    def add(self, label: str, contents: Mapping[str, bytes]) -> Files:
        files = {name: digest(content) for name, content in contents.items()}
        if self.labels.setdefault(label, files) != files:
            raise InputError(f"{label} names two different files in this study. Give a full path.")
        self.contents.update(zip(files.values(), contents.values(), strict=True))
        return files

    def embedded(self, label: str, folders: Folders) -> Files | None:
        if self._study in folders and label in self._embedded:
            return self.add(label, self._embedded[label])
        return None

    def _load(self, label: str, folders: Folders, paths: Callable[[], dict[str, Path]]) -> Files:
        if (label, folders) not in self._cache:
            self._cache[label, folders] = self.embedded(label, folders) or self.add(
                label, {name: _read(path) for name, path in paths().items()}
            )
        return self._cache[label, folders]

    def expand(self, pattern: str, folders: Folders) -> list[str]:
        """The files that a pattern matches, with uf20-2 before uf20-10."""
        if not set(pattern) & set("*?[") or (self._study in folders and pattern in self._embedded):
            return [pattern]
        pattern = os.path.expanduser(pattern)  # noqa: PTH111
        for folder in folders:
            if (folder / pattern).is_file():
                return [pattern]
            matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
            if files := [match for match in matches if (folder / match).is_file()]:
                return sorted(files, key=_natural_order)
        raise InputError(f"No file matches {pattern}. Check the pattern.")

    def instance(self, label: str, folders: Folders) -> Files:
        return self._load(label, folders, lambda: {Path(label).name: find(label, folders)})

    def code(self, reference: str, folders: Folders) -> tuple[str, Files]:
        """`dir/my.py:f` as `my.py:f`, and that file with the local modules that it imports."""
        label, name = split_reference(reference)
        entry = Path(label).name

        def paths() -> dict[str, Path]:
            file = find(label, folders).resolve()
            return local_modules(file) | {entry: file}

        return f"{entry}:{name}", self._load(label, folders, paths)

    def data(self, patterns: Sequence[str], folders: Folders, code: str, at: Folders) -> Files:
        """Data files, each at its place relative to the code, or else to where it was named."""
        label = split_reference(code)[0]

        def paths() -> dict[str, Path]:
            roots = [find(label, at).resolve().parent, *folders]
            placed: dict[str, Path] = {}
            for match in (m for each in patterns for m in self.expand(each, (*folders, roots[0]))):
                path = find(match, (*folders, roots[0]))
                path = path.parent.resolve() / path.name
                root = next((root for root in roots if path.is_relative_to(root)), path.parent)
                if placed.setdefault(path.relative_to(root).as_posix(), path) != path:
                    raise InputError(f"Two data files are called {path.name}. Rename one.")
            return placed

        return self._load(" + ".join([label, *patterns]), folders, paths)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    raise InputError(
        f"{path} is larger than the {MAX_FILE_BYTES // 2**20} MB that a study takes. Compress it."
    )


def _natural_order(text: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text
