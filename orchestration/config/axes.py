"""A study as flat blocks: dotted keys, each with the values that it takes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestration.config.launcher import LAUNCHER_KEYS, LAUNCHER_LISTS, LAUNCHER_TEXTS
from orchestration.config.resources import Resources

Plain = bool | int | float | str | None
GROUPS = ("algorithm", "problem")
RESOURCE_KEYS = tuple(f"resources.{name}" for name in Resources._fields)
STUDY_KEYS = ("name", "description", "workers", "timeout", "mlflow", *RESOURCE_KEYS, *LAUNCHER_KEYS)
DATA_FILES = ("algorithm.files", "problem.files")
MAY_BE_EMPTY = (*DATA_FILES, *LAUNCHER_LISTS)
# `name: 1.10` and `problem.path=1e3` are text, whatever they look like.
TEXT_KEYS = ("name", "description", "problem.path", *LAUNCHER_TEXTS)
MISSING = "???"
MAX_CELLS = 100_000
# Where a key was written. Each block of `grid` is a scope too.
DEFAULT, OPTION, FILE, TYPED = "default", "option", "file", "typed"


@dataclass(frozen=True)
class Axis:
    """The values that one key takes."""

    values: list[Any]
    folders: tuple[Path, ...] = ()  # where relative paths among them are looked for, in order
    scope: str = DEFAULT

    def of(self, values: list[Any]) -> "Axis":
        return Axis(values, self.folders, self.scope)

    @cached_property
    def unfit(self) -> list[Any]:
        """The values that no setting can take."""
        return [v for v in self.values if v == MISSING or not isinstance(v, Plain) or v != v]


Block = dict[str, Axis]


def is_interpolated(value: Any) -> bool:
    return isinstance(value, str) and "${" in value
