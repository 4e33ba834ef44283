"""The one step from what users write to the nested form that Hydra merges, and back.

`problem.n: 30` is `problem: {n: 30}`. `problem: dec3` names a choice, which gets a key of its own
so that it can stand beside the problem's settings.
"""

import dataclasses
import os
import pkgutil
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

from omegaconf import OmegaConf

from eda_core import InputError
from orchestration.config.axes import GROUPS, MAX_CELLS, Plain
from orchestration.config.documents import MAX_DEPTH, read_document
from orchestration.home import shipped
from orchestration.recipes import is_built_in

CHOICE = "_choice_"
SWEEPER = "hydra.sweeper.params"
MAX_KEYS = 5000


class Inline(NamedTuple):
    """An algorithm or a problem that the study defines where it names it."""

    name: str | None
    target: str
    settings: tuple[tuple[str, Any], ...] = ()


def flat(content: Mapping[Any, Any], choices: Sequence[str] = GROUPS) -> dict[str, Any]:
    """By dotted keys. `algorithm.name` and `algorithm._target_` become `algorithm`."""
    leaves: dict[str, Any] = {}
    for key, value in _leaves(content, ""):
        if key in leaves and leaves[key] != value:
            raise InputError(f"{key} is written twice, once with dots and once nested. Keep one.")
        if len(leaves) == MAX_KEYS:
            raise InputError(f"The study passes the limit of {MAX_KEYS:,} keys.")
        leaves[key] = value
    for group in (prefix + each for each in choices for prefix in ("", "grid.")):
        target = leaves.pop(f"{group}._target_", None)
        if group not in leaves and f"{group}.name" in leaves:
            leaves[group] = leaves.pop(f"{group}.name")
        if target is not None:
            targets = target if isinstance(target, list) else [target]
            name = leaves.get(group) if len(targets) == 1 else None
            leaves[group] = [Inline(name and str(name), str(each)) for each in targets]
    return leaves


def _leaves(content: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(key, int | float) and value is None:
            raise InputError(
                f"{key} stands alone as a key, as it does in `{{population: 50,100}}`. Put the "
                "values of an axis in brackets: [50, 100]."
            )
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(leaves: Mapping[str, Any], choice: str = CHOICE) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in leaves.items():
        *parents, last = key.split(".")
        if key.startswith(f"{SWEEPER}."):  # Its keys are overrides.
            parents, last = SWEEPER.split("."), key.removeprefix(f"{SWEEPER}.")
        elif key.removeprefix("grid.") in GROUPS:
            parents, last = [*parents, last], choice
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {}) if isinstance(node, dict) else None
        if not isinstance(node, dict) or last in node:
            raise InputError(f"{key} has a value and also keys below it. Keep one of them.")
        node[last] = value
    return tree


def unnested(tree: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removesuffix(f".{CHOICE}"): value for key, value in _leaves(tree, "")}


def plain(value: Any, objects: MutableMapping[str, dict[str, bytes]], depth: int = 0) -> Any:
    """A study from Python, as if it were read from a file. Its functions go into `objects`."""
    if depth > MAX_DEPTH:
        raise InputError(f"The study holds itself, or passes the limit of {MAX_DEPTH} levels.")
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value)
    if type(value).__module__ == "numpy" and not callable(value):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Plain):
        return value
    if isinstance(value, Mapping):
        return {key: plain(each, objects, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        if len(value) > MAX_CELLS:
            raise InputError(f"An axis has {len(value):,} values, past the limit of {MAX_CELLS:,}.")
        return [plain(each, objects, depth + 1) for each in value]
    return _shipped_choice(value) or _label(value, objects)


def _shipped_choice(thing: Any) -> Inline | None:
    """`eda.LFDA` and `eda.LFDA(alpha=0.25)` share their cells with `algorithm: lfda`."""
    kind = thing if isinstance(thing, type) else type(thing)
    if not is_built_in(f"{kind.__module__}.") or not (
        thing is kind or dataclasses.is_dataclass(thing)
    ):
        return None
    fields = [] if thing is kind else dataclasses.fields(thing)
    settings = tuple((field.name, getattr(thing, field.name)) for field in fields)
    if all(isinstance(value, Plain) for _, value in settings):
        for name, file in (shipped("algorithm") | shipped("problem")).items():
            target = read_document(file).content["_target_"]
            if target.endswith(f".{kind.__name__}") and pkgutil.resolve_name(target) is kind:
                return Inline(name, target, settings)
    return None


def _label(thing: Any, objects: MutableMapping[str, dict[str, bytes]]) -> str:
    from eda_core.algorithms.base import Algorithm
    from orchestration.usercode.objects import label_for

    if not (callable(thing) or isinstance(thing, Algorithm)):
        raise InputError(
            f"A study cannot hold {thing!r}. Give numbers, words, lists, functions or classes."
        )
    return label_for(thing, objects)
