"""The algorithms and problems that a study can name, and the settings that each one has."""

import inspect
import json
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from eda_core import InputError
from orchestration.config.definition import Axis, Plain, read_yaml, shipped
from orchestration.config.formulas import evaluate, is_formula
from orchestration.home import CONF
from orchestration.messages import unknown
from orchestration.recipes import PER_TRIAL, SEED_SETTINGS, Part
from orchestration.usercode.references import as_reference, is_reference
from orchestration.usercode.sources import Folders, Sources, find

REQUIRED: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Setting:
    """One parameter of a constructor."""

    default: Any
    types: frozenset[str]  # the words of its annotation, such as int, float, str and Literal

    def is_formula(self, value: Any) -> bool:
        if not isinstance(value, str) or not self.types & {"int", "float"}:
            return False
        return is_formula(value) or not self.types & {"str", "Literal"}

    def resolve(self, key: str, value: Any, n: int | None) -> Any:
        """A formula's value; and 1e6 as a whole number where one is wanted."""
        if value == PER_TRIAL and key.removeprefix("problem.") in SEED_SETTINGS:
            return value
        whole = "int" in self.types and "float" not in self.types
        if self.is_formula(value):
            value = evaluate(key, value, n)
            return int(value + 0.5 if value > 0 else value - 0.5) if whole else value
        if whole and isinstance(value, float) and value.is_integer():
            return int(value)
        if type(value) is int and "int" not in self.types and "float" in self.types:
            return float(value) if abs(value) < 2**53 else value
        return value


def settings_of(maker: Callable[..., Any]) -> dict[str, Setting]:
    """The parameters that can be given by name and written in a config."""
    try:
        signature = inspect.signature(maker, eval_str=True)
    except NameError:  # An annotation names something that only type checkers import.
        signature = inspect.signature(maker)
    settings = {}
    for name, parameter in signature.parameters.items():
        named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if named and (parameter.default is REQUIRED or isinstance(parameter.default, Plain)):
            words = re.findall(r"\w+", str(parameter.annotation))
            if parameter.annotation is REQUIRED:
                words = [type(parameter.default).__name__]
            settings[name] = Setting(parameter.default, frozenset(words))
    return settings


@dataclass(frozen=True)
class Choice:
    """One value of `algorithm` or `problem`."""

    name: str
    target: str  # `eda_core.LFDA` or `my.py:Mine`
    folders: Folders  # where the relative paths of its own config are looked for
    maker: Callable[..., Any]
    settings: dict[str, Setting]

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.maker) or "").partition("\n")[0]

    def neutral(self, name: str, value: Any) -> bool:
        """Whether a setting that was added later has the value that changes nothing."""
        return getattr(self.maker, "neutral_settings", {}).get(name, REQUIRED) == value


class Catalog:
    """Finds a choice among the user's files first, then among the shipped ones."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._found: dict[tuple[Any, ...], Choice] = {}

    def choice(
        self, group: str, name: Any, folders: Folders = (), data: Axis | None = None
    ) -> Choice:
        """`data` are the files that a user's code may open as it is imported."""
        key = group, name, folders, data and (tuple(data.values), data.folders)
        if key not in self._found:
            config, folders = self._config(group, str(name), folders)
            self._found[key] = self._make(str(name), config, folders, data)
        return self._found[key]

    def _config(self, group: str, name: str, folders: Folders) -> tuple[dict[str, Any], Folders]:
        if is_reference(name):
            return {"_target_": name}, folders
        label = f"{group}={name}"
        if files := self._sources.embedded(label, folders):
            return json.loads(self._sources.contents[next(iter(files.values()))]), folders
        known = shipped(group) | {
            file.stem: file
            for folder in reversed(folders)
            for place in (folder / "conf" / group, folder / group)
            for file in place.glob("*.yaml")
        }
        file = find(name, folders) if name.endswith((".yaml", ".yml")) else known.get(name)
        if file:
            config, folders = read_yaml(file), (file.parent, *folders)
        elif re.fullmatch(r"(\w+\.)+(?!py$)\w+", name):  # The study itself holds a `_target_`.
            config = {"_target_": name}
        else:
            raise unknown(group, name, known)
        if not isinstance(config.get("_target_"), str):
            raise InputError(f"{file} names no class. Add a line such as `_target_: my.py:Mine`.")
        if not (file and file.is_relative_to(CONF)):
            config["_target_"] = as_reference(config["_target_"], folders)
            self._sources.add(label, {"config.json": json.dumps(config).encode()})
        return config, folders

    def _make(
        self, name: str, config: Mapping[str, Any], folders: Folders, data: Axis | None
    ) -> Choice:
        target = config["_target_"]
        if is_reference(target):
            local, files = self._sources.code(target, folders)
            data = data or Axis([config.get("files")], folders)
            if names := file_names(data):
                files = files | self._sources.data(names, data.folders, target, folders)
            maker = self._sources.workspace.locate(Part(local, {}, files, ""), local)
        else:
            try:
                maker = pkgutil.resolve_name(target)
            except (ImportError, AttributeError, ValueError) as error:
                raise InputError(
                    f"Cannot import {target}: {error}. Name a class of your own as FILE.py:CLASS, "
                    "and an instance file as problem=file problem.path=FILE."
                ) from None
        if not callable(maker):
            raise InputError(f"{target} is not a class. Name one of your own as FILE.py:CLASS.")
        settings = settings_of(maker)
        for key, value in config.items():
            if key in settings:
                settings[key] = Setting(value, settings[key].types)
            elif key not in ("_target_", "files"):
                raise unknown(f"setting of {name}:", key, settings)
        if is_reference(target) or "function" in settings:
            settings["files"] = Setting(config.get("files"), frozenset())
        return Choice(name, target, folders, maker, settings)


def file_names(axis: Axis) -> tuple[str, ...]:
    """The values of `problem.files`, which together are one value."""
    names = [name for each in axis.values for name in (each if isinstance(each, list) else [each])]
    return tuple(str(name) for name in names if name is not None)
