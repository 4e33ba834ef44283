"""What decides a cell's results, and the identity and seeds that follow from it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import eda_core

# The value of `problem.instance` or `problem.shuffle` that stands for the trial's index.
PER_TRIAL = "trial"
SEED_SETTINGS = ("instance", "shuffle")
# Ends the name of the column that keeps the formula of a setting.
FORMULA = "_formula"
_to_json = json.JSONEncoder(sort_keys=True).encode


def digest(content: bytes) -> str:
    """The name under which a file's bytes are stored and sent."""
    return hashlib.sha256(content).hexdigest()


def identify(*facts: Any) -> str:
    """A hash of plain values. 1 and 1.0 are the same, and so are None and a missing key."""
    return digest(_to_json(_canonical(facts)).encode())[:16]


def _canonical(value: Any) -> Any:
    if type(value) in (str, int):
        return value
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


@dataclass(frozen=True)
class Part:
    """An algorithm or a problem, as data from which any process can build it."""

    target: str  # `eda_core.LFDA`, `package.module:Mine`, or `my.py:Mine` with my.py a file below
    settings: dict[str, Any]
    files: dict[str, str]  # path from the part's own folder → digest of the bytes
    identity: str
    # Listed data files, where they really lie: absolute, or from the part's own folder.
    listed: list[str] = field(default_factory=list)

    @cached_property
    def has_code(self) -> bool:
        """Whether building it runs anything but edalab."""
        return not is_built_in(self.target) or self.settings.get("function") is not None

    @cached_property
    def code_settings(self) -> list[str]:
        """The settings that name code. A class may use such a name for a plain word."""
        names = code_setting_names(self.target)
        return [key for key in names if isinstance(v := self.settings.get(key), str) and ":" in v]

    @cached_property
    def per_trial(self) -> list[str]:
        """The settings that take the trial's index."""
        return [key for key in SEED_SETTINGS if self.settings.get(key) == PER_TRIAL]


def code_setting_names(target: str) -> tuple[str, ...]:
    return ("function", "constraints", "space") if is_built_in(target) else ("function",)


def is_built_in(target: str) -> bool:
    return target.startswith(("eda_core.", "eda_core:")) and ".py:" not in target


class Project(NamedTuple):
    """Where a cell's user code lies on the machine that starts the study. No part of identity."""

    start: str  # the current folder
    algorithm: str  # the folder of its file, or else `start`
    problem: str
    file_names: tuple[str, str] = ("", "")  # of those two files
    study: str = ""  # the folder of the study file
    search_path: tuple[str, ...] = ()  # the driver's `sys.path`, without installed packages
    label: str = ""  # under which an export holds what the code used

    @classmethod
    def from_values(cls, values: Sequence[Any]) -> "Project":
        return cls._make(tuple(each) if isinstance(each, list) else each for each in values)


@dataclass(frozen=True)
class Recipe:
    """One fully resolved setting."""

    algorithm: Part
    problem: Part
    population: int | None
    stop: dict[str, Any]
    seed: int
    project: Project | None = None  # if a part has code
    variant: str = ""  # stands for what that code used as it was imported and built

    @cached_property
    def key(self) -> str:
        """A hash of all that is known before any code runs."""
        facts = [self.algorithm.identity, self.problem.identity, self.population, self.stop]
        if self.project and self.algorithm.has_code and self.problem.has_code:
            # A file in a folder that both share is recorded as the problem's alone.
            facts.append(self.project.algorithm == self.project.problem)
        return identify(eda_core.ENGINE_VERSION, *facts, self.seed)

    @cached_property
    def hash(self) -> str:
        return identify(self.key, self.variant) if self.variant else self.key

    @property
    def has_code(self) -> bool:
        return self.algorithm.has_code or self.problem.has_code

    @property
    def files(self) -> set[str]:
        """The digests of the files that are known to be needed before a trial starts."""
        return {*self.algorithm.files.values(), *self.problem.files.values()}

    def trial_seed(self, index: int) -> int:
        """Free of the algorithm and the budget, so that comparisons are paired."""
        text = f"{self.seed} {self.problem.identity} {self.population} {index}"
        # 48 bits pass unrounded through JSON readers and spreadsheets.
        return int(digest(text.encode())[:12], 16)

    def to_json(self) -> str:
        return json.dumps(self, default=_fields)

    @classmethod
    def from_json(cls, text: str) -> "Recipe":
        values = json.loads(text)
        values |= {name: Part(**values[name]) for name in ("algorithm", "problem")}
        if values.get("project"):
            values["project"] = Project.from_values(values["project"])
        return cls(**values)


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def trial_name(cell_hash: str, index: int) -> str:
    """What the `trials` table shows and `eda replay` takes."""
    return f"{cell_hash}-{index}"


def sized(settings: Mapping[str, Any], population: int) -> dict[str, Any]:
    """A search's settings, as those of the cell that probes one size."""
    return {**settings, "population": population}
