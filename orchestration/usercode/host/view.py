"""The user's files as the code sees them: a copy that fills on demand, and the node's own disk.

The copy has the driver's paths below its root. Relative paths and `__file__` lead into it, and
what is written there is discarded. A path that the code spells out in full is the node's own, as
long as it agrees with the driver's; otherwise the copy serves that too.
"""

import errno
import os
import re
import stat
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from orchestration.recipes import Project
from orchestration.usercode.host.link import Link
from orchestration.usercode.libraries import is_installed, is_within, library_folders
from orchestration.usercode.protocol import PLACED_NS, Ask
from orchestration.usercode.uses import ABSENT, FOLDER, Found, Use

_MACHINE = re.compile(
    r"/(proc|sys|dev(?!/shm/)|run(?!/media/)|etc|s?bin|lib\w*|System|Library"
    r"|usr/(local/)?(s?bin|lib\w*|share/(zoneinfo|fonts|locale)))(/|$)"
)
# File times lag the clock by up to one tick of the kernel.
_TICK_NS = 10**7
_MANY_MISSES = 32


class Spot(NamedTuple):
    """Where to carry out an operation. With no `found`, that path tells the whole truth."""

    path: str
    found: Found | None = None
    here: bool = False  # The node's own file agrees with what was found.

    @property
    def is_absent(self) -> bool:
        return self.found is not None and self.found.state == ABSENT and not self.here


def _lineage(path: str) -> Iterator[str]:
    while path != "/":
        yield path
        path = os.path.dirname(path)


class View:
    """Its methods expect the real functions of `os`, so the stand-ins step aside meanwhile."""

    def __init__(self, link: Link, root: str, project: Project, rehearsal: bool) -> None:
        self.link, self.root, self.project = link, root, project
        self.rehearsal = rehearsal  # Nothing at all may be written outside the copy.
        # A folder that the code has put on `sys.path` by its full path is its own anchor.
        self.anchors = {"problem": project.problem, "algorithm": project.algorithm}
        self.variables: dict[str, str] = {}  # those read so far whose values are absolute paths
        self.texts: dict[str, None] = {}  # code and programs, which may name variables
        self.commands: set[str] = set()  # the variables that shell commands have named
        self.spawned = False
        self.since = time.time_ns()  # when the current step began
        self._made: set[str] = set()  # outside the copy
        self._gone: set[str] = set()
        self._seen: set[str] = set()  # outside the copy
        self._missed: set[str] = set()
        self._misses: Counter[tuple[str, str]] = Counter()  # in the copy, by anchor and folder
        self._libraries = library_folders()
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._machine = [os.path.dirname(os.path.dirname(root)), sysconfig.get_path("scripts")]
        self._machine += [
            f"{p}/{d}" for p in (sys.prefix, sys.base_prefix) for d in ("lib", "share")
        ]
        self._cache = "" if is_within(project.start, cache) else cache

    def is_machines(self, path: str) -> bool:
        """Whether a path outside the copy is the node's own business."""
        if is_within(self.root, path) or is_installed(path):
            return True
        if any(is_within(path, folder) for folder in [*self._machine, self._cache] if folder):
            return True
        # A project may lie anywhere, /usr/lib too.
        return bool(_MACHINE.match(path)) and not (
            _MACHINE.match(self.project.start) and is_within(path, self.project.start)
        )

    def origin_of(self, path: str) -> str | None:
        """The driver's path for one in the copy."""
        return path[len(self.root) :] or "/" if is_within(path, self.root) else None

    def use_of(self, kind: str, origin: str, detail: str = "") -> Use:
        """Named from the anchor that shares most of its path."""
        anchor = max(self.anchors, key=lambda a: len(os.path.commonpath([self.anchors[a], origin])))
        if anchor.startswith("/"):
            return self.absolute_use(kind, origin, detail)
        return Use(kind, anchor, os.path.relpath(origin, self.anchors[anchor]), detail)

    def has_made(self, path: str) -> bool:
        """Whether the code has written this path outside the copy, or a folder above it."""
        return is_within(path, self._machine[0]) or not self._made.isdisjoint(_lineage(path))

    def absolute_use(self, kind: str, path: str, detail: str = "") -> Use:
        """The value of a variable is never stored, not even as the start of a path."""
        for name, folder in self.variables.items():
            if is_within(path, folder):
                return Use(kind, f"${name}", os.path.relpath(path, folder), detail)
        return Use(kind, "", path, detail)

    def look(self, given: str, kind: str, detail: str = "") -> Spot:
        path = os.path.abspath(given)
        if (origin := self.origin_of(path)) is None:
            return self._outside(given, path, kind, detail)
        spot = self.in_copy(self.use_of(kind, origin, detail), origin)
        # A relative path is looked for beside the code, then where the study was started.
        if spot.is_absent and not os.path.isabs(given) and not os.path.lexists(spot.path):
            folders = self.project.problem, self.project.algorithm
            if self.origin_of(os.getcwd()) in folders:
                use = Use(kind, "start", os.path.normpath(given), detail)
                other = self.in_copy(use, os.path.normpath(f"{self.project.start}/{given}"))
                return spot if other.is_absent else other
        return spot

    def is_own_making(self, copy: str) -> bool:
        """Whether the code has written this file of the copy, or came with it."""
        return os.path.isfile(copy) and os.lstat(copy).st_mtime_ns != PLACED_NS

    def in_copy(self, use: Use, origin: str, tentative: bool = False) -> Spot:
        copy = self.root + origin
        if self._gone and not self._gone.isdisjoint(_lineage(origin)):
            return Spot(copy)
        try:
            status: os.stat_result | None = os.lstat(copy)
        except (FileNotFoundError, NotADirectoryError):
            status = None
        is_listed = status and use.kind == "listing" and stat.S_ISDIR(status.st_mode)
        if status and status.st_mtime_ns != PLACED_NS and not is_listed:
            return Spot(copy)
        known = self.link.replies.get(use)
        if not (known or status) and self._is_unlisted(use):
            return Spot(copy, Found(ABSENT))
        is_lost = use.kind == "content" and not status and bool(known and known.found.value)
        reply = self.link.ask(Ask(use, origin, tentative=tentative), again=is_lost)
        if reply.found.state == ABSENT and not (known or use.is_absolute or tentative):
            self._misses.update((use.anchor, str(each)) for each in PurePath(use.name).parents)
        if reply.error:
            raise OSError(errno.ESTALE, reply.error)
        if reply.found.state == "forbidden":
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), origin)
        if use.kind == "content" and reply.found.state == FOLDER:
            os.makedirs(copy, exist_ok=True)
        return Spot(copy, reply.found)

    def _is_unlisted(self, use: Use) -> bool:
        """A cache is asked for another name in each call. One listing then answers them all."""
        path = PurePath(use.name)
        for folder in path.parents if self._misses else ():
            if self._misses[use.anchor, str(folder)] >= _MANY_MISSES:
                listing = self.link.ask(Ask(Use("listing", use.anchor, str(folder)))).found.value
                name = path.relative_to(folder).parts[0]
                return name != ".." and all(name != each for each, _ in listing or ())
        return False

    def _outside(self, given: str, path: str, kind: str, detail: str) -> Spot:
        # A library that resolves its own path looks at each folder above it.
        is_above = kind == "type" and any(is_within(each, path) for each in self._libraries)
        if is_above or self.is_machines(path):
            return Spot(given)
        use = self.absolute_use(kind, path, detail)
        if self._made and self.has_made(path):
            return self.in_copy(use, path) if self.rehearsal else Spot(given)
        if use not in self.link.replies and self._is_fresh_output(path):
            self._mark(path)
            return Spot(given)
        self._seen.add(path)
        reply = self.link.ask(Ask(use, path, in_copy=False))
        if reply.found.state == ABSENT:
            self._missed.add(path)
        return Spot(given, reply.found, True) if reply.here else self.in_copy(use, path)

    def _is_fresh_output(self, path: str) -> bool:
        """Whether another process has just written this file for the code."""
        if self.rehearsal or not ((self.spawned or path in self._missed) and os.path.isfile(path)):
            return False
        return os.stat(path).st_ctime_ns >= self.since - _TICK_NS

    def _mark(self, path: str) -> None:
        if path not in self._made:
            self._made.add(path)
            if path in self._seen or os.path.dirname(path) in self._seen:
                self.link.ask(Ask(self.absolute_use("written", path), path))

    def for_writing(self, given: str, keeps_content: bool = False) -> str:
        """Where a write goes."""
        path = os.path.abspath(given)
        source = self.look(given, "content").path if keeps_content else given
        if self.origin_of(path) is None:
            if self.is_machines(path):
                return given
            self._mark(path)
            if not self.rehearsal:
                return given
            if keeps_content and os.path.isfile(path):
                self.link.ask(Ask(self.absolute_use("content", path), path), again=True)
            source = path = self.root + path
        elif keeps_content and os.path.lexists(source):
            path = source
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.islink(path) and os.lstat(path).st_mtime_ns == PLACED_NS:
            self._detach(path, keeps_content)
        return path

    @staticmethod
    def _detach(link: str, keeps_content: bool) -> None:
        """A large file is in the copy as a link to the user's own, which no write may reach."""
        import shutil

        target = os.readlink(link)
        os.unlink(link)
        if keeps_content:
            shutil.copyfile(target, link)

    def removed(self, copy: str) -> None:
        if origin := self.origin_of(copy):
            self._gone.add(origin)

    def entries(self, spot: Spot) -> dict[str, bool]:
        """The names in a folder of the copy, and which of them are folders."""
        origin = str(self.origin_of(spot.path)).rstrip("/")
        theirs = dict(spot.found.value or ()) if spot.found else {}
        entries = {
            name: kind for name, kind in theirs.items() if f"{origin}/{name}" not in self._gone
        }
        if not (spot.found and spot.found.value is not None) or os.path.isdir(spot.path):
            # The files that happen to be here for other reasons must not show.
            for name in sorted(os.listdir(spot.path)):
                path = f"{spot.path}/{name}"
                if os.lstat(path).st_mtime_ns != PLACED_NS and name != "__pycache__":
                    entries[name] = os.path.isdir(path)
        return entries
