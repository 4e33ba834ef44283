"""The algorithms and problems that a study names: their code, and the settings that each has."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from eda_core import InputError
from orchestration.config.axes import Axis, Block
from orchestration.config.checks import REQUIRED, Signature, signature_of
from orchestration.config.formulas import evaluate, is_formula
from orchestration.recipes import PER_TRIAL, SEED_SETTINGS, Part, Project, is_built_in
from orchestration.usercode.protocol import CodeError
from orchestration.usercode.references import is_dotted, is_reference, split_reference
from orchestration.usercode.sandbox import Sandbox, Stage, answered
from orchestration.usercode.sources import Code, Files, Folders, Sources
from orchestration.usercode.workspace import Workspace


@dataclass(frozen=True)
class Setting:
    """One parameter of a constructor."""

    default: Any
    types: frozenset[str]  # the words of its annotation, such as int, float, str and Literal

    @property
    def is_numeric(self) -> bool:
        return bool(self.types & {"int", "float"})

    def is_formula(self, value: Any) -> bool:
        if not isinstance(value, str) or not self.is_numeric:
            return False
        return is_formula(value) or not self.types & {"str", "Literal"}

    def resolve(self, key: str, value: Any, n: int | None) -> Any:
        """A formula's value; and 1e6 as a whole number where one is wanted."""
        if value is None or (value == PER_TRIAL and key.removeprefix("problem.") in SEED_SETTINGS):
            return value
        whole = "int" in self.types and "float" not in self.types
        if self.is_formula(value):
            if "," in value and not re.search(r"[(]", value):
                items = ", ".join(each.strip() for each in value.split(","))
                raise InputError(
                    f"{key} is the text '{value}'. Write [{items}] for an axis, and one number "
                    "without commas."
                )
            value = evaluate(key, value, n)
            return int(value + 0.5 if value > 0 else value - 0.5) if whole else value
        if whole and isinstance(value, float) and value.is_integer():
            return int(value)
        if type(value) is int and "int" not in self.types and "float" in self.types:
            return float(value) if abs(value) < 2**53 else value
        return value


@dataclass(frozen=True, eq=False)
class Choice:
    """The class behind one value of `algorithm` or `problem`."""

    group: str
    target: str  # `eda_core.LFDA` or `my.py:Mine`, as it was written
    code: Code | None  # if it is the user's
    signature: Signature
    settings: dict[str, Setting]

    def is_neutral(self, name: str, value: Any) -> bool:
        """Whether a setting that was added later has the value that changes nothing."""
        return self.signature.neutral.get(name, REQUIRED) == value


class Catalog:
    """Builds edalab's own classes in this process, and users' in a sandbox. Close it after use."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.workspace = Workspace(sources.contents.__getitem__)
        self._sandbox = Sandbox(sources.contents, rehearsal=True)
        self._found: dict[tuple[Any, ...], Choice] = {}

    def close(self) -> None:
        self._sandbox.close()

    def loaded(self, project: Project, parts: Mapping[str, Part]) -> Stage:
        try:
            return answered(self._sandbox.loaded(project, parts), self.sources.origin(project))
        except CodeError as error:
            raise InputError(f"The code cannot be loaded: {error}") from None

    def call(self, stage: Stage | None, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(workspace, *arguments)`, in that host or else here."""
        if stage is None:
            return function(self.workspace, *arguments)
        return answered(stage.call(function, *arguments), self.sources.origin(stage.project))

    def choice(self, group: str, block: Block) -> Choice:
        axis, data = block.get(f"{group}._target_"), block.get(f"{group}.files", Axis([]))
        if axis is None or len(axis.values) != 1 or not isinstance(target := axis.values[0], str):
            raise InputError(
                f"{group}={block[group].values[0]} names no class. Give its file a line such as "
                "`_target_: my.py:Mine`."
            )
        key = (group, target) + (axis.folders, file_names(data), data.folders) * (
            not is_built_in(target)
        )
        if key not in self._found:
            self._found[key] = self._choice(group, target, axis.folders, data)
        return self._found[key]

    def _choice(self, group: str, target: str, folders: Folders, data: Axis) -> Choice:
        code, stage, part = None, None, Part(target, {}, {}, "")
        if not is_built_in(target):
            code = self.code(target, folders)
            files, listed = self.data(file_names(data), data.folders, code)
            part = Part(code.reference, {}, code.files | files, "", listed)
            project = self.sources.project(
                *((code, None) if group == "algorithm" else (None, code))
            )
            stage = self.loaded(project, {group: part})
        try:
            signature = self.call(stage, signature_of, group, part)
        except (ImportError, AttributeError, CodeError) as error:
            raise InputError(f"Cannot import {target}: {error}") from None
        settings = {name: Setting(*each) for name, each in signature.parameters.items()}
        if code or "function" in settings:
            settings["files"] = Setting(None, frozenset())
        return Choice(group, target, code, signature, settings)

    def code(self, reference: Any, folders: Folders, beside: Code | None = None) -> Code:
        if not (is_reference(reference) or is_dotted(reference)):
            split_reference(reference)  # It says how to name code.
        return self.sources.code(reference, folders, beside and beside.folder)

    def data(self, names: tuple[str, ...], folders: Folders, code: Code) -> tuple[Files, list[str]]:
        return self.sources.data(names, folders, code) if names else ({}, [])


def file_names(axis: Axis) -> tuple[str, ...]:
    """The values of `problem.files`, which together are one value."""
    groups = [each if isinstance(each, list | tuple) else [each] for each in axis.values]
    return tuple(str(name) for each in groups for name in each if name is not None)
