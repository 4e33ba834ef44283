"""Python's functions on files, replaced by ones that go through the view.

An audit hook alone would not do: it sees neither `os.stat` nor a way to open another path.
"""

import builtins
import contextlib
import errno
import functools
import glob
import io
import os
import pkgutil
import re
import shlex
import shutil
import stat
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from orchestration.usercode.host.callers import caller, is_excused, is_librarys_check
from orchestration.usercode.host.view import Spot, View
from orchestration.usercode.uses import FILE, FOLDER

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_FILE_NAME = re.compile(r"[^\s\0]{0,1000}(/[^\s\0/]+|\w\.[A-Za-z]\w*)")
_SPAWNS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.spawn")


class _State(threading.local):
    busy = False  # within a stand-in
    pattern = ""  # of the glob that is running


class Files:
    """Made once, before anything else is imported. It does nothing until it has a view."""

    def __init__(self) -> None:
        self.view: Any = None
        self.on_spawn: Callable[[Any], None] = lambda _: None
        self._state = _State()
        self._written: weakref.WeakSet[Any] = weakref.WeakSet()
        handlers: dict[str, Callable[..., Any]] = {
            "io:open": self._open,
            "os:open": self._os_open,
            "os:access": self._access,
            "os:listdir": self._listdir,
            "os:scandir": self._scandir,
            "os:chdir": self._chdir,
            "os:mkdir": self._mkdir,
            **dict.fromkeys(("os:stat", "os:lstat"), self._stat),
            **dict.fromkeys(("os:remove", "os:unlink", "os:rmdir", "shutil:rmtree"), self._remove),
            **dict.fromkeys(("os:rename", "os:replace"), self._rename),
            **dict.fromkeys(("os:chmod", "os:utime", "os:truncate"), self._alter),
        }
        _replace([_StandIn(name, handler, self) for name, handler in handlers.items()])
        glob.iglob = self._globbing(glob.iglob, lambda pattern, **_: _wild_parts(pattern))
        Path.glob = self._globbing(Path.glob, lambda _, pattern, **__: str(pattern))  # type: ignore[method-assign]
        Path.rglob = self._globbing(Path.rglob, lambda _, pattern, **__: f"**/{pattern}")  # type: ignore[method-assign]
        sys.addaudithook(self._audit)

    @property
    def watching(self) -> bool:
        return self.view is not None and self.view.link.active and not self._state.busy

    @contextlib.contextmanager
    def aside(self) -> Iterator[View]:
        """Within, the real functions answer."""
        before, self._state.busy = self._state.busy, True
        try:
            yield self.view
        finally:
            self._state.busy = before

    def flush(self) -> None:
        """A host is killed when its work is done, and a fork would write a buffer twice."""
        for file in [sys.stdout, sys.stderr, *self._written]:
            with contextlib.suppress(OSError, ValueError, AttributeError):
                file.flush()

    def _globbing(self, real: Callable[..., Any], pattern_of: Callable[..., str]) -> Any:
        """A glob depends on the files that it matches, and not on the rest of its folder."""

        @functools.wraps(real)
        def matches(*arguments: Any, **options: Any) -> Iterator[Any]:
            state, before = self._state, self._state.pattern
            with contextlib.suppress(TypeError):
                state.pattern = before or pattern_of(*arguments, **options)
            try:
                return iter(list(real(*arguments, **options)))
            finally:
                state.pattern = before

        return matches

    def _opened(self, path: str, flags: int) -> str:
        if flags & _WRITES:
            blank = flags & (os.O_TRUNC | os.O_EXCL) or not flags & os.O_RDWR
            return self.view.for_writing(path, keeps_content=not blank)
        return _present(self.view.look(path, "content"), path).path

    def _open(self, real: Any, path: str, mode: str = "r", *more: Any, **options: Any) -> Any:
        flags = os.O_RDWR * ("+" in mode) | os.O_CREAT * ("r" not in mode and mode not in "bt")
        file = real(
            self._opened(path, flags | os.O_TRUNC * ("w" in mode or "x" in mode)),
            mode,
            *more,
            **options,
        )
        if flags:
            self._written.add(file)
        return file

    def _os_open(self, real: Any, path: str, flags: int, *more: Any, **options: Any) -> int:
        return real(self._opened(path, flags), flags, *more, **options)

    def _stat(self, real: Any, path: str, **options: Any) -> Any:
        spot = _present(self.view.look(path, "type"), path)
        if spot.found is None:
            return real(spot.path, **options)
        if spot.found.state == FILE and is_librarys_check():
            self.view.look(path, "content")
        if spot.here:
            return _Status(real(path, **options), path, self)
        mode = (stat.S_IFDIR if spot.found.state == FOLDER else stat.S_IFREG) | 0o755
        inode = zlib.crc32(os.fsencode(spot.path))
        return _Status(os.stat_result((mode, inode, 0, 1, *[0] * 6)), path, self)

    def _access(self, real: Any, path: str, *more: Any, **options: Any) -> bool:
        spot = self.view.look(path, "type")
        if spot.found is None or spot.here:
            return real(spot.path, *more, **options)
        return not spot.is_absent

    def _entries(self, path: str) -> dict[str, bool] | None:
        """None where the node's own folder serves."""
        spot = self.view.look(path, "listing", self._state.pattern)
        if self.view.origin_of(os.path.abspath(spot.path)) is None or spot.here:
            if not (spot.here and spot.found.value):
                return None
            # Others may have written here meanwhile.
            now = {entry.name: entry.is_dir() for entry in os.scandir(path)}
            return {name: now[name] for name, _ in spot.found.value if name in now} | now
        if not os.path.isdir(spot.path) and _present(spot, path).found and spot.found.value is None:
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path)
        return self.view.entries(spot)

    def _listdir(self, real: Any, path: str) -> list[str]:
        return real(path) if (entries := self._entries(path)) is None else list(entries)

    def _scandir(self, real: Any, path: str) -> Any:
        if (entries := self._entries(path)) is None:
            return real(path)
        return _Entries([_Entry(path, name, is_folder) for name, is_folder in entries.items()])

    def _chdir(self, real: Any, path: str) -> None:
        real(_present(self.view.look(path, "content"), path).path)

    def _mkdir(self, real: Any, path: str, *more: Any, **options: Any) -> None:
        is_there = os.path.lexists(path) and not self.view.has_made(os.path.abspath(path))
        real(path if is_there else self.view.for_writing(path), *more, **options)

    def _alter(self, real: Any, path: str, *more: Any, **options: Any) -> None:
        real(self.view.for_writing(path, keeps_content=True), *more, **options)

    def _remove(self, real: Any, path: str, *more: Any, **options: Any) -> None:
        view = self.view
        is_copied = view.rehearsal or view.origin_of(os.path.abspath(path))
        spot = view.look(path, "type") if is_copied else Spot(path)
        target = view.for_writing(spot.path if spot.found else path)
        exists = spot.found and not spot.is_absent and (not spot.here or os.path.lexists(path))
        if os.path.lexists(target) or not exists:
            real(target, *more, **options)
        view.removed(target)

    def _rename(self, real: Any, path: str, dst: Any, **options: Any) -> None:
        view = self.view
        is_copied = view.rehearsal or view.origin_of(os.path.abspath(path))
        source = view.for_writing(path, keeps_content=bool(is_copied))
        real(source, target := view.for_writing(os.fsdecode(dst)), **options)
        view.removed(source)
        view.removed(target)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """For what goes past the stand-ins."""
        if event not in _AUDITED or not self.watching or is_excused():
            return
        if event in _SPAWNS:
            self._spawning(event, arguments)
        elif isinstance(arguments[0], str | bytes | os.PathLike):
            with self.aside():
                self._native(event, os.fsdecode(arguments[0]), arguments)

    def _native(self, event: str, path: str, arguments: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect":
            path = path.removeprefix("file:").partition("?")[0]
        if path in ("", ":memory:") or (event == "ctypes.dlopen" and "/" not in path):
            return
        if event == "open" and arguments[2] & _WRITES:
            target = path if os.path.isdir(path) else self._opened(path, arguments[2])
        elif (spot := self.view.look(path, "content")).is_absent:
            return
        else:
            target = spot.path
            if event == "sqlite3.connect" and not self.view.rehearsal:
                self.view.for_writing(path, keeps_content=True)
        if os.path.abspath(target) != os.path.abspath(path):
            raise OSError(
                errno.ESTALE,
                f"Compiled code opens {path}, which is not at that path here. Give it a path from "
                "the code's own folder, as in Path(__file__).parent / NAME",
            )

    def _spawning(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The files that a command names are brought along."""
        command = arguments[{"os.system": 0, "os.spawn": 2}.get(event, 1)]
        folder = os.fsdecode(arguments[2] or "") if event == "subprocess.Popen" else ""
        words = []
        for part in command if isinstance(command, list | tuple) else [command]:
            words.append(text := os.fsdecode(part))
            with contextlib.suppress(ValueError):
                words += shlex.split(text)
        with self.aside() as view:
            view.spawned = True
            view.commands.update(re.findall(r"\$\{?(\w+)", " ".join(words)))
            if folder and view.origin_of(os.path.abspath(folder)):
                view.look(folder, "content")
            for word in {word.rpartition("=")[2].lstrip("<") for word in words}:
                path = os.path.abspath(os.path.join(folder, word))
                if _FILE_NAME.fullmatch(word) and (origin := view.origin_of(path)):
                    spot = view.in_copy(view.use_of("content", origin), origin, tentative=True)
                    if spot.found and spot.found.kept and spot.found.value:
                        view.texts[spot.path] = None
        self.on_spawn(arguments[3] if event == "subprocess.Popen" else None)


_AUDITED = frozenset({"open", "sqlite3.connect", "ctypes.dlopen", *_SPAWNS})


def _present(spot: Spot, path: str) -> Any:
    if spot.is_absent:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return spot


def _wild_parts(pattern: Any) -> str:
    return "/".join(filter(glob.has_magic, os.fsdecode(pattern).split("/")))


class _StandIn:
    """Not a function, which a class would bind as a method where it did not bind the real one."""

    def __init__(self, name: str, handler: Callable[..., Any], files: Files) -> None:
        self.real = pkgutil.resolve_name(name)
        functools.update_wrapper(self, self.real)
        self._name, self._handler, self._files = name, handler, files

    def __reduce__(self) -> Any:
        return pkgutil.resolve_name, (self._name,)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self._files.watching:
            rest = dict(options)
            named = [rest.pop(key) for key in ("file", "path", "src") if key in rest]
            path, *more = (*named, *arguments) or (None,)
            path = "." if path is None and self._name in ("os:listdir", "os:scandir") else path
            by_descriptor = any(rest[key] is not None for key in rest if key.endswith("dir_fd"))
            is_plain = isinstance(path, str | os.PathLike) and os.fspath(path) and not by_descriptor
            if is_plain and not rest.get("opener") and not is_excused():
                with self._files.aside():
                    return self._handler(self.real, os.fsdecode(path), *more, **rest)
        return self.real(*arguments, **options)


def _replace(stand_ins: list[_StandIn]) -> None:
    """Everywhere, since modules keep these functions under names of their own."""
    by_id = {id(each.real): each for each in stand_ins}
    for name, module in list(sys.modules.items()):
        if name in ("posix", "_io") or "importlib" in name:
            continue
        members = list(getattr(module, "__dict__", {}).values())
        for owner in [module, *(each for each in members if isinstance(each, type))]:
            for key, value in list(getattr(owner, "__dict__", {}).items()):
                function = value.__func__ if type(value) is staticmethod else value
                if id(function) in by_id:
                    setattr(owner, key, by_id[id(function)])
    for able in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
        able.update([by_id[id(each)] for each in able if id(each) in by_id])
    assert builtins.open is io.open and isinstance(shutil.rmtree, _StandIn)


class _Status:
    """A file's size and time count as used only if the code reads them."""

    def __init__(self, status: os.stat_result, path: str, files: Files) -> None:
        self._status, self._path, self._files = status, path, files

    def __getattr__(self, name: str) -> Any:
        timed = re.fullmatch(r"st_[amc]time(_ns)?", name)
        if not (timed or name == "st_size") or stat.S_ISDIR(self._status.st_mode):
            return getattr(self._status, name) or 0
        # A copy keeps the times of its source, which nothing then rests on.
        if (frame := caller()) and frame.f_code.co_filename == shutil.__file__:
            return getattr(self._status, name) or 0
        with self._files.aside() as view:
            spot = view.look(self._path, "modified" if timed else "size")
            if spot.found is None or spot.here:
                return getattr(os.stat(spot.path), name)
        return spot.found.value / 1e9 if timed and not timed[1] else spot.found.value

    def __getitem__(self, index: int) -> Any:
        names = {stat.ST_SIZE: "st_size", stat.ST_MTIME: "st_mtime", stat.ST_CTIME: "st_ctime"}
        return int(getattr(self, names[index])) if index in names else self._status[index]


class _Entry:
    """As `os.DirEntry`."""

    def __init__(self, folder: str, name: str, is_folder: bool) -> None:
        self.name, self.path, self._is_folder = name, os.path.join(folder, name), is_folder

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is_folder

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return not self._is_folder

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path)

    def inode(self) -> int:
        return self.stat().st_ino


class _Entries(contextlib.AbstractContextManager[Any]):
    """As what `os.scandir` gives."""

    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[_Entry]:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())
