"""The driver's machine, as users' code sees it from any node."""

import hashlib
import importlib.metadata
import os
import tempfile
from collections.abc import Iterable, Mapping, MutableMapping
from functools import cached_property, lru_cache
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any, NamedTuple

from orchestration.home import eda_home
from orchestration.recipes import Project, digest
from orchestration.usercode.fingerprints import mentioned
from orchestration.usercode.libraries import Packages, is_within, version_of
from orchestration.usercode.uses import (
    ABSENT,
    MAX_FILE_BYTES,
    MIXED,
    Found,
    Use,
    Uses,
    is_machine_variable,
    observe,
)

MAX_KEPT_BYTES = 2**30
# Verdicts on a node whose disk disagrees with the driver's first answer.
ELSEWHERE, CHANGED, WRITTEN = "elsewhere", "changed", "written"


class Question(NamedTuple):
    """What a node asks: `look` up a use, `judge` a disagreement, or `send` a file's bytes."""

    verb: str
    use: Use


class Origin:
    """Answers each use once, so that a whole run sees one state of the user's files.

    `recorded` are answers of an earlier run, which stand in for the disk where they were kept.
    The bytes of kept files go into `contents`, unless that is None.
    """

    def __init__(
        self,
        project: Project,
        contents: MutableMapping[str, bytes] | None = None,
        recorded: Mapping[Use, Found] | None = None,
    ) -> None:
        self.project, self.contents = project, contents
        self._recorded = {use: found for use, found in (recorded or {}).items() if found.kept}
        # Variables and outside files, which have to be here too.
        self._expected = {use: found for use, found in (recorded or {}).items() if not found.kept}
        self.known: Uses = dict(self._recorded)
        self._changed: set[Use] = set()  # while the study ran
        self._written: set[str] = set()  # by the code itself, outside its copy
        self._package_folders: list[str] = []
        self._room = MAX_KEPT_BYTES
        self._home = str(eda_home())

    @cached_property
    def _packages(self) -> Packages:
        return Packages([self.project.start, *self.project.search_path])

    def answer(self, question: Question) -> Any:
        return {"look": self.look, "judge": self._judge, "send": self._send}[question.verb](
            question.use
        )

    def look(self, use: Use) -> Found:
        if use not in self.known:
            self.known[use] = self._on_disk(use) if use.name else self._named(use)
        return self.known[use]

    def path(self, use: Use) -> str | None:
        """None if its anchor is gone."""
        folder: str | None = "/"
        if use.anchor.startswith("$"):
            folder = os.environ.get(use.anchor[1:])
        elif use.anchor.startswith("package "):
            package = self.look(Use("package", detail=use.anchor.partition(" ")[2])).value
            folder = package and os.path.join(self.project.start, package[0])
        elif use.anchor:
            folder = getattr(self.project, use.anchor)
        return folder and os.path.normpath(os.path.join(folder, use.name))

    def _on_disk(self, use: Use) -> Found:
        if (path := self.path(use)) is None:
            return Found(ABSENT)
        if use.kind == "written":
            self._written.add(path)
            return Found("")
        found = observe(use, path, self._home)
        if use.kind == "module":
            return found
        if use.kind != "content" or not found.value:
            # That a file beside the code is absent is no secret, and an export has to know it.
            return found._replace(
                kept=self.is_own(path) or (not use.is_absolute and found.state == ABSENT)
            )
        size = os.path.getsize(path)
        is_kept = self.is_own(path) or path.endswith(tuple(all_suffixes()))
        if self.contents is None or not is_kept or size > min(MAX_FILE_BYTES, self._room):
            return found
        content = Path(path).read_bytes()
        if digest(content) != found.value:  # It is being saved.
            return found
        self.contents[found.value] = content
        self._room -= size
        return found._replace(kept=True)

    def is_own(self, path: str) -> bool:
        """Whether a file belongs to the project, so that the store may hold it."""
        project, real = self.project, os.path.realpath(path)
        folders = [project.start, project.algorithm, project.problem, project.study]
        folders += [*self._packages.editable_folders, *self._package_folders]
        for folder in map(os.path.realpath, filter(None, folders)):
            if is_within(real, folder) and not is_within(real, self._home):
                parts = Path(real).relative_to(folder).parts
                # Hidden files hold keys. And a home folder holds much more than one project.
                is_general = is_within(str(Path.home()), folder) or folder == tempfile.gettempdir()
                if not any(p.startswith(".") for p in parts) and not (is_general and parts[1:]):
                    return True
        return False

    def _named(self, use: Use) -> Found:
        name = use.detail
        match use.kind:
            case "package":
                return self._package(name)
            case "version":
                is_own = self.look(Use("package", detail=name)).value
                return Found("" if is_own else version_of(name))
            case "distribution":
                found = next(iter(importlib.metadata.distributions(name=name)), None)
                return Found("", found and found.version, kept=True)
            case "variable":
                value = os.environ.get(name)
                return Found(_concealed(name, value), value)
            case "variables":
                names = mentioned(os.environ, set(name.split()))
                values = {each: os.environ[each] for each in names if not is_machine_variable(each)}
                return Found(_concealed("", repr(values)), values)
            case _:
                return Found(self.project.file_names[use.anchor == "problem"], kept=True)

    def _package(self, name: str) -> Found:
        project = self.project
        if (package := self._packages.own(name)) is None:
            return Found(self._packages.build(name))
        if package.file.startswith("__init__."):
            self._package_folders.append(package.folder)
        # Files of a package within the project may be recorded by their place in the project.
        inside = [
            each for each in (project.problem, project.algorithm) if is_within(package.folder, each)
        ]
        state = f"{os.path.relpath(package.folder, inside[0]) if inside else ''}/{package.file}"
        return Found(state, [os.path.relpath(package.folder, project.start), package.file], True)

    def _is_written(self, use: Use) -> bool:
        if not (self._written and use.is_absolute and (path := self.path(use))):
            return False
        if use.kind == "listing" and any(os.path.dirname(each) == path for each in self._written):
            return True
        return not self._written.isdisjoint(map(str, [path, *Path(path).parents]))

    def _judge(self, use: Use) -> str:
        if self._is_written(use):
            return WRITTEN
        path, found = self.path(use), self.look(use)
        # A kept file is served as it was first read.
        if use in self._recorded or (use.kind == "content" and found.kept and found.value):
            return ELSEWHERE
        if not path or observe(use, path, self._home).state == found.state:
            return ELSEWHERE
        self._changed.add(use)
        return CHANGED

    def _send(self, use: Use) -> bytes | str:
        """A file's bytes, or why they cannot be had."""
        found, path = self.look(use), str(self.path(use))
        if found.kept and self.contents is not None:
            return self.contents[found.value]
        try:
            if os.path.getsize(path) > MAX_FILE_BYTES:
                return (
                    f"it is larger than the {MAX_FILE_BYTES // 2**20} MB that travel. Put the same "
                    "file at the same path on each node"
                )
            if digest(content := Path(path).read_bytes()) == found.value:
                return content
        except OSError:
            pass
        return "it has changed since the study began. Run the study again"

    def record(self, uses: Iterable[Use]) -> Uses:
        """What to store of the uses of some trials."""
        record = {}
        for use in uses:
            found = self.look(use)
            # What the code makes is no input, unless it was there to be read before.
            is_output = self._is_written(use) and not (use.kind == "content" and found.value)
            if use.kind == "written" or is_output or (use.kind == "version" and not found.state):
                continue
            record[use] = Found(MIXED) if use in self._changed else found
        # Code may find its data by its own name, as `a.py` does `a.json`.
        paths = [use.name for use in record if use.kind != "module"]
        for anchor, name in zip(("algorithm", "problem"), self.project.file_names, strict=True):
            if name and any(Path(name).stem in path and not path.endswith(".py") for path in paths):
                record[Use("file name", anchor)] = self.look(Use("file name", anchor))
        return record

    def differences(self, uses: Mapping[Use, Found]) -> list[Use]:
        """The uses that would now get another answer."""
        return [use for use, found in uses.items() if self.look(use).state != found.state]

    def unlike_the_record(self) -> list[str]:
        return list(dict.fromkeys(map(self.describe, self.differences(self._expected))))

    def changed_meanwhile(self) -> list[str]:
        changed = [use for use in self._changed if not self._is_written(use)]
        return sorted(set(map(self.describe, changed)))

    def describe(self, use: Use) -> str:
        """For a message."""
        if use.name:
            path = self.path(use) or use.name
            shown = os.path.relpath(path) if is_within(path, os.getcwd()) else path
            return os.path.join(shown, use.detail) if use.kind == "module" else shown
        names = {"variable": f"${use.detail}", "variables": "the environment"}
        return names.get(use.kind, use.detail or f"the name of the {use.anchor}'s file")


@lru_cache(maxsize=256)
def _concealed(name: str, value: str | None) -> str:
    """A slow hash, since the value may be a password."""
    if value is None:
        return ABSENT
    return hashlib.pbkdf2_hmac("sha256", os.fsencode(value), f"edalab {name}".encode(), 10**5).hex()
