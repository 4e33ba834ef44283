"""Building algorithms and problems from recipes, with no need of the user's disk."""

import pkgutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from orchestration.recipes import Part

_resolve = cache(pkgutil.resolve_name)


class Workspace:
    """For edalab's own parts. A host extends it to users' code.

    It keeps one algorithm and one problem, since an instance may take gigabytes.
    """

    def __init__(self, read_file: Callable[[str], bytes]) -> None:
        self._read_file = read_file
        self._built: dict[str, tuple[Any, Any]] = {}

    def locate(self, group: str, part: Part, target: str) -> Any:
        """The class or function that `target` names. `group` is `algorithm` or `problem`."""
        return _resolve(target)

    def build(self, group: str, part: Part, index: int = 0) -> Any:
        """The algorithm or problem of the trial `index`."""
        key = (part.identity, part.settings.get("path"), index if part.per_trial else 0)
        if self._built.get(group, (None,))[0] != key:
            self._built.pop(group, None)
            self._built[group] = key, self.construct(group, part, index)
        return self._built[group][1]

    def construct(self, group: str, part: Part, index: int) -> Any:
        settings: dict[str, Any] = part.settings | dict.fromkeys(part.per_trial, index)
        for key in part.code_settings:
            settings[key] = self.locate(group, part, settings[key])
        maker = self.locate(group, part, part.target)
        if settings.get("path") not in part.files:
            return maker(**settings)
        with self.instance_file(group, part) as path:
            return maker(**settings | {"path": path})

    @contextmanager
    def instance_file(self, group: str, part: Part) -> Iterator[str]:
        """On disk only while it is read, so that a killed process leaves nothing behind."""
        name = part.settings["path"]
        with tempfile.TemporaryDirectory(prefix="eda-instance-") as folder:
            path = Path(folder, Path(name).name)
            path.write_bytes(self._read_file(part.files[name]))
            try:
                yield str(path)
            except ValueError as error:
                error.args = (str(error).replace(f"{folder}/", ""),)
                raise


def is_ready(thing: Any) -> bool:
    """Whether it is an algorithm or a problem itself, and not something that makes one."""
    from eda_core.algorithms.base import Algorithm
    from eda_core.problems.base import Problem

    is_of_ioh = hasattr(thing, "meta_data") and not isinstance(thing, type)
    return isinstance(thing, Algorithm | Problem) or is_of_ioh
