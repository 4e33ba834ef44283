"""Which axes apply to each pair of an algorithm and a problem, and which keys are mistakes."""

import contextlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from eda_core import InputError
from orchestration.config.axes import (
    DATA_FILES,
    DEFAULT,
    GROUPS,
    MAX_CELLS,
    MAY_BE_EMPTY,
    MISSING,
    OPTION,
    STUDY_KEYS,
    TYPED,
    Axis,
    Block,
)
from orchestration.config.catalog import Catalog, Choice, Setting, file_names
from orchestration.config.checks import REQUIRED, parameters_of
from orchestration.config.composition import Composition
from orchestration.config.interpolation import Interpolator
from orchestration.messages import unknown
from orchestration.search import SearchSettings

WHOLE = Setting(None, frozenset({"int"}))
# The settings that every cell has, whatever its algorithm and problem.
SHARED = {
    "stop.target": Setting(None, frozenset({"float"})),
    "stop.max_evaluations": WHOLE,
    "stop.max_generations": WHOLE,
    "seed": WHOLE,
    "trials": WHOLE,
    "population": WHOLE,
} | {f"search.{name}": Setting(*each) for name, each in parameters_of(SearchSettings, "").items()}


@dataclass(frozen=True)
class Grid:
    """One algorithm on one problem, with an axis for every setting, given or not."""

    algorithm: Choice
    problem: Choice
    names: dict[str, str]  # of those two
    axes: Block
    whole: Block  # the keys of the whole study
    launcher: str | None  # the option of that group

    def points(self, *groups: str) -> Iterator[dict[str, Any]]:
        """Each combination of the keys that start with one of `groups`."""
        keys = _within(tuple(self.axes), groups)
        for values in itertools.product(*(self.axes[key].values for key in keys)):
            yield dict(zip(keys, values, strict=True))

    @property
    def size(self) -> int:
        searches, others = (
            math.prod([len(self.axes[key].values) for key in _within(tuple(self.axes), groups)])
            for groups in (("search",), (*GROUPS, "stop", "seed", "trials"))
        )
        sizes = self.axes["population"].values
        return others * sum(searches if size == "search" else 1 for size in sizes)

    def written_out(self) -> dict[str, Any]:
        """As a block of a study file."""
        block: dict[str, Any] = {}
        for choice in self.algorithm, self.problem:
            block[choice.group] = self.names[choice.group]
            block[f"{choice.group}._target_"] = choice.target
        is_searched = "search" in self.axes["population"].values
        for key, axis in self.axes.items():
            if key in DATA_FILES:
                block[key] = list(axis.values[0])
            elif is_searched or not key.startswith("search."):
                block[key] = axis.values if len(axis.values) > 1 else axis.values[0]
        return block


@lru_cache(maxsize=1024)  # Interpolations give thousands of grids with the same keys.
def _within(keys: tuple[str, ...], groups: tuple[str, ...]) -> list[str]:
    return [key for key in keys if key.partition(".")[0] in groups]


def completed(block: Block, catalog: Catalog) -> tuple[list[Choice], dict[str, Setting], Block]:
    """Its two classes, the settings that apply, and the block with the default of each."""
    choices = [catalog.choice(group, block) for group in GROUPS]
    settings = {
        f"{c.group}.{name}": each for c in choices[::-1] for name, each in c.settings.items()
    }
    settings |= SHARED
    missing = {
        key: Axis(
            [MISSING if setting.default is REQUIRED else setting.default], _folders(block, key)
        )
        for key, setting in settings.items()
        if key not in block
    }
    return choices, settings, block | missing


def _folders(block: Block, key: str) -> Any:
    """A class's default path is looked for where the class was named."""
    return block.get(f"{key.partition('.')[0]}._target_", Axis([])).folders


def grids_of(composition: Composition, catalog: Catalog) -> list[Grid]:
    interpolator, keys = Interpolator(), _KeyCheck()
    grids, cells, errors = [], 0, []
    for given in composition.blocks:
        # The code may read its listed files as it is imported.
        early = [key for key in (*DATA_FILES, *(f"{g}._target_" for g in GROUPS)) if key in given]
        for case in interpolator.resolved(given, early):
            choices, settings, block = completed(case, catalog)
            keys.add(block, settings)
            numeric = [key for key, setting in settings.items() if setting.is_numeric]
            # The size of a file's problem is known only once it is read, as it is to a formula.
            block.setdefault("problem.n", Axis(["n"]))
            wanted = [key for key in block if key in settings or key in STUDY_KEYS]
            for each in interpolator.resolved(
                block, [k for k in wanted if k not in early], numeric
            ):
                try:
                    grids.append(_grid(choices, settings, each, catalog))
                except InputError as error:  # A mistyped key explains it better.
                    errors.append(error)
                    break
                if (cells := cells + grids[-1].size) > MAX_CELLS:
                    raise InputError(
                        f"The grid has {cells:,} cells or more, past the limit of {MAX_CELLS:,}. "
                        "Take fewer values, or split it into several studies."
                    )
    keys.check(composition, catalog)
    if errors:
        raise errors[0]
    return grids


def _grid(
    choices: list[Choice], settings: dict[str, Setting], block: Block, catalog: Catalog
) -> Grid:
    names = {group: block[group].values[0] for group in GROUPS}
    axes = {key: block[key] for key in [*settings, *STUDY_KEYS] if key in block}
    for key, axis in axes.items():
        if not axis.values and key not in MAY_BE_EMPTY:
            raise InputError(f"{key} has no values. Give at least one, or leave the key out.")
        for value in axis.unfit:
            if value == MISSING:
                group = key.partition(".")[0]
                who = f"{group}={names[group]}" if group in names else "The study"
                raise InputError(f"{who} needs {key}. Give it a value.")
            raise InputError(
                f"{key} cannot be {value!r}. Give a number, a word, true, false or null."
            )
        if key in DATA_FILES:
            axes[key] = axis.of([file_names(axis)])
        elif key.endswith(".path") and None not in axis.values:
            expand = catalog.sources.expand
            axes[key] = axis.of(
                [p for each in axis.values for p in expand(str(each), axis.folders)]
            )
    if not choices[0].signature.needs_population:
        axes["population"] = Axis([None])
    whole = {key: axes.pop(key) for key in STUDY_KEYS if key in axes}
    launcher = block.get("hydra.runtime.choices.launcher", Axis([None])).values[0]
    return Grid(choices[0], choices[1], names, axes, whole, launcher)


class _KeyCheck:
    """A key must apply to some algorithm or problem of the scope that it was written in."""

    def __init__(self) -> None:
        self.written: dict[tuple[str, str], list[Block]] = defaultdict(list)
        self.used: set[tuple[str, str]] = set()
        self.known: dict[str, set[str]] = defaultdict(set)  # by scope

    def add(self, block: Block, settings: dict[str, Setting], is_chosen: bool = True) -> None:
        scopes = set()
        for key, axis in block.items():
            group, _, name = key.partition(".")
            scope = axis.scope
            if scope == OPTION and group in GROUPS:
                scope = f"{group}={block[group].values[0]}"
                if name == "name":  # Hydra users give their options a name to refer to.
                    continue
            if scope == DEFAULT or key in GROUPS or key in STUDY_KEYS or name == "_target_":
                continue
            if key in settings and (is_chosen or scope != TYPED):
                self.used.add((scope, key))
            elif is_chosen:
                self.written[scope, key].append(block)
            scopes.add(scope)
        for scope in scopes:
            self.known[scope] |= settings.keys()

    def _unused(self, mentioned: frozenset[str]) -> Iterator[tuple[str, str]]:
        """Keys of the user's own, such as those of a config group, are there to be referred to."""
        trees = {name.partition(".")[0] for name in mentioned} - {*GROUPS, "stop", "search"}
        relative = tuple(f".{name.lstrip('.')}" for name in mentioned if name.startswith("."))
        in_files = {key for scope, key in self.written if scope != TYPED}
        for scope, key in self.written:
            is_own = key in in_files and key.partition(".")[0] in trees
            is_named = key in mentioned or f".{key}".endswith(relative)
            if not ((scope, key) in self.used or is_own or is_named):
                yield scope, key

    def check(self, composition: Composition, catalog: Catalog) -> None:
        # `eda run alpha.yaml algorithm=fda` narrows the study, and its α is no mistake.
        for block in composition.replaced if any(self._unused(composition.mentioned)) else ():
            with contextlib.suppress(InputError):
                self.add(block, completed(block, catalog)[1], is_chosen=False)
        for scope, key in self._unused(composition.mentioned):
            group, dot, _ = key.partition(".")
            known = self.known[scope] | set(STUDY_KEYS)
            if dot and (near := {each for each in known if each.startswith(f"{group}.")}):
                blocks = self.written[scope, key]
                names = dict.fromkeys(str(b[group].values[0]) for b in blocks if group in GROUPS)
                raise unknown(f"key for {', '.join(names)}:" if names else "key", key, near)
            raise unknown("key", key, {*known, *GROUPS, "grid"}, listed=False)
