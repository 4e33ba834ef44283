"""Environment variables: the code reads the driver's, and each one that it reads counts."""

import os
from collections import deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from orchestration.usercode.fingerprints import mentioned, words_of
from orchestration.usercode.host.callers import is_excused
from orchestration.usercode.host.stand_ins import Files
from orchestration.usercode.uses import is_machine_variable

_REAL: Any = type(os.environ)


class Environment:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._settled: set[str] = set()  # fetched from the driver, or set by the code
        self._copied: deque[str] = deque()  # what a copy of the whole environment is about to read
        self._was_copied = False
        self._sources = 0
        self.altered = False
        files.on_spawn = self.spawning
        environment = self

        class WatchedEnvironment(_REAL):
            def __getitem__(self, key: Any) -> Any:
                environment.read(os.fsdecode(key))
                return super().__getitem__(key)

            def __setitem__(self, key: Any, value: Any) -> None:
                super().__setitem__(key, value)
                environment.written(os.fsdecode(key))

            def __delitem__(self, key: Any) -> None:
                environment.read(os.fsdecode(key))
                super().__delitem__(key)
                environment.written(os.fsdecode(key))

            def __iter__(self) -> Iterator[Any]:
                environment.read_all()
                keys = list(super().__iter__())
                environment._copied = deque(map(os.fsdecode, keys))
                environment._was_copied = True
                return iter(keys)

        os.environ.__class__ = os.environb.__class__ = WatchedEnvironment

    def written(self, name: str) -> None:
        self._settled.add(name)
        self.altered |= self._files.watching and not is_excused()

    def read(self, name: str) -> None:
        if self._copied and self._copied[0] == name:
            self._copied.popleft()
        elif name not in self._settled and self._files.watching and not is_excused():
            if not is_machine_variable(name):
                self._take(name, self._files.view.link.look("variable", name).value)
            self._settled.add(name)

    def read_all(self) -> None:
        """Of a copy, or a subprocess, nobody sees which variables it uses.

        So those count that the code and its programs name. All would be too many: a study must go
        on from another terminal.
        """
        if not self._files.watching or is_excused():
            return
        with self._files.aside() as view:
            if self._sources == (sources := len(view.texts) + len(view.commands)):
                return
            self._sources = sources
            words = view.commands.union(*map(_words_in, view.texts))
            theirs = view.link.look("variables", " ".join(sorted(words))).value
            for name in mentioned({*_unwatched(), *theirs}, words):
                if name not in self._settled and not is_machine_variable(name):
                    self._take(name, theirs.get(name))

    def spawning(self, given: Any) -> None:
        """The program may name variables that a copy of the environment was made without."""
        before = _unwatched()
        self.read_all()
        if isinstance(given, dict) and self._was_copied:
            now = _unwatched()
            for name, _ in before.items() ^ now.items():
                if given.get(name) == before.get(name):
                    given.pop(name, None)
                    given |= {name: now[name]} if name in now else {}

    def _take(self, name: str, value: str | None) -> None:
        self._settled.add(name)
        if value is not None:
            _REAL.__setitem__(os.environ, name, value)
            if os.path.isabs(value) and (folder := os.path.normpath(value)) != "/":
                self._files.view.variables[name] = folder
        elif name in _unwatched():
            _REAL.__delitem__(os.environ, name)


def _unwatched() -> dict[str, str]:
    return {name: _REAL.__getitem__(os.environ, name) for name in _REAL.__iter__(os.environ)}


@cache
def _words_in(path: str) -> set[str]:
    return words_of(path, Path(path).read_bytes()) if os.path.isfile(path) else set()
