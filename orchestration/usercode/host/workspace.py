"""Loads users' code into a host, and makes the host ready to be forked for each trial."""

import contextlib
import fcntl
import gc
import os
import stat
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orchestration.recipes import Part, Project, identify, is_built_in
from orchestration.usercode.host.chance import Chance
from orchestration.usercode.host.environment import Environment
from orchestration.usercode.host.imports import Imports
from orchestration.usercode.host.link import Link
from orchestration.usercode.host.stand_ins import Files
from orchestration.usercode.host.view import View
from orchestration.usercode.libraries import is_within
from orchestration.usercode.objects import PICKLE, Unpickler
from orchestration.usercode.references import (
    ENTRY_MODULE,
    attribute,
    import_dotted,
    import_file,
    is_reference,
    split_reference,
)
from orchestration.usercode.workspace import Workspace, is_ready

# These keep threads of their own, which a fork would not have.
_THREADED = {
    "jax",
    "tensorflow",
    "torch",
    "cupy",
    "polars",
    "duckdb",
    "onnxruntime",
    "grpc",
    "jpype",
}


class HostWorkspace(Workspace):
    def __init__(self, link: Link, files: Files) -> None:
        super().__init__(lambda _: b"")  # The sandbox has put the files into the copy.
        self.link, self.files = link, files
        self.chance = Chance(link)
        self.environment = Environment(files)
        self.imports = Imports(files, self.chance)
        self.modules_before: set[str] = set()
        self._entries: dict[str, Any] = {}
        self._offsets: dict[int, int] = {}

    def load(self, root: str, project: Project, parts: Mapping[str, Part], rehearsal: bool) -> None:
        """Import the code of the parts, each in the copy of its own folder."""
        os.environ["TMPDIR"] = tempfile.tempdir = f"{os.path.dirname(root)}/tmp"
        with self.files.aside():
            self.files.view = View(self.link, root, project, rehearsal)
        for group, part in parts.items():
            folder = self._folder(group)
            if group == "problem" and project.problem != project.algorithm:
                self._forget_modules(self._folder("algorithm"))
            os.chdir(folder)
            sys.path.insert(0, folder)
            self.files.view.texts |= dict.fromkeys(f"{folder}/{name}" for name in part.files)
            self._bring_listed(part)
            self.chance.seed(0)
            for target in [part.target, *(part.settings[key] for key in part.code_settings)]:
                self.locate(group, part, str(target))
        self.imports.late = True

    def _folder(self, group: str) -> str:
        return os.path.normpath(self.files.view.root + getattr(self.files.view.project, group))

    def _forget_modules(self, folder: str) -> None:
        """The problem's `helper` is not the algorithm's. Packages from elsewhere stay shared."""
        for name, module in list(sys.modules.items()):
            top = f"{folder}/{name.partition('.')[0]}"
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            if file == f"{top}.py" or is_within(file, top) or name.startswith(ENTRY_MODULE):
                del sys.modules[name]

    def _bring_listed(self, part: Part) -> None:
        """Compiled code and subprocesses read these, and cannot be sent to another path."""
        with self.files.aside() as view:
            for name in part.listed:
                spot = view.look(name if os.path.isabs(name) else os.path.abspath(name), "content")
                is_served = spot.here or not os.path.isabs(name) or (spot.found and spot.found.kept)
                if spot.is_absent or (spot.found and not is_served):
                    raise FileNotFoundError(
                        f"The listed file {name} is missing on this node, or differs from the "
                        "driver's. Put the same file at the same path on each node"
                    )

    def locate(self, group: str, part: Part, target: str) -> Any:
        if is_built_in(target):
            return super().locate(group, part, target)
        if target.startswith("__main__:"):
            path = f"{self._folder(group)}/{target.partition(':')[2]}.{PICKLE}"
            if path not in self._entries:
                with open(path, "rb") as stream:
                    self._entries[path] = Unpickler(stream).load()
            return self._entries[path]
        if not is_reference(target):
            found = import_dotted(target)
            is_of_ioh = isinstance(found, type) and found.__module__.startswith("ioh.")
            return _with_settings(found) if is_of_ioh else found
        file, name = split_reference(target)
        path = os.path.normpath(f"{self._folder(group)}/{file}")
        if path not in self._entries:
            sys.argv = [path]
            self._entries[path] = import_file(path)
        return attribute(self._entries[path], name)

    def construct(self, group: str, part: Part, index: int) -> Any:
        # Whatever a constructor draws is the same in every trial of the same instance.
        self.chance.seed(int(identify(part.settings, index * bool(part.per_trial)), 16))
        if is_ready(made := self.locate(group, part, part.target)):
            return made
        return super().construct(group, part, index)

    @contextlib.contextmanager
    def instance_file(self, group: str, part: Part) -> Iterator[str]:
        yield os.path.normpath(f"{self._folder(group)}/{part.settings['path']}")

    def prepare_to_fork(self) -> bool:
        """False if a fork would lack something that the code has started."""
        with self.files.aside():
            self.chance.remember_generators()
            self.modules_before = set(sys.modules)
            self.environment.altered = False
            self._offsets = dict(_read_offsets())
            gc.freeze()  # Else each fork's collector would copy every page that it looks at.
            return not (_has_threads() or _has_children())

    def begin_step(self) -> None:
        # The forks before have shared the position in each open file.
        for descriptor, offset in self._offsets.items():
            with contextlib.suppress(OSError):
                os.lseek(descriptor, offset, os.SEEK_SET)
        self._offsets = {}
        if self.files.view:
            self.files.view.since = time.time_ns()


def _with_settings(problem: type) -> Any:
    """A class of `ioh` is compiled, and does not show its parameters."""

    def make(n: int, instance: int = 1) -> Any:
        return problem(instance, n)

    return make


def _read_offsets() -> Iterator[tuple[int, int]]:
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            is_read = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if is_read and stat.S_ISREG(os.fstat(descriptor).st_mode) and descriptor:
                yield descriptor, os.lseek(descriptor, 0, os.SEEK_CUR)


def _has_threads() -> bool:
    # That of a progress bar is not missed.
    if sum(type(each).__name__ != "TMonitor" for each in threading.enumerate()) > 1:
        return True
    # OpenBLAS ends its threads at a fork and starts them again. OpenMP would hang in the child.
    if may_use_more := os.environ.get("OMP_NUM_THREADS") != "1":
        os.waitpid(os.fork() or os._exit(0), 0)
    native = [each.read_text() for each in Path("/proc/self/task").glob("*/comm")]
    native = [name for name in native if not name.startswith("jemalloc")]
    return len(native) != 1 and (may_use_more or not _THREADED.isdisjoint(sys.modules))


def _has_children() -> bool:
    try:
        return os.waitpid(-1, os.WNOHANG)[0] == 0 or _has_children()
    except ChildProcessError:
        return False
