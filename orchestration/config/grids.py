"""Which axes apply to each pair of an algorithm and a problem, and which keys are mistakes."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eda_core import InputError
from orchestration.config.catalog import REQUIRED, Catalog, Choice, Setting, file_names, settings_of
from orchestration.config.definition import (
    DATA_FILES,
    GROUPS,
    STUDY_KEYS,
    Axis,
    Block,
    Definition,
    Plain,
)
from orchestration.config.overrides import MAX_CELLS
from orchestration.messages import unknown
from orchestration.search import SearchSettings
from orchestration.usercode.sources import Sources

WHOLE = Setting(None, frozenset({"int"}))
# The settings that every cell has, whatever its algorithm and problem.
SHARED = {
    "stop.target": Setting(None, frozenset({"float"})),
    "stop.max_evaluations": WHOLE,
    "stop.max_generations": WHOLE,
    "seed": WHOLE,
    "trials": WHOLE,
    "population": WHOLE,
} | {f"search.{name}": setting for name, setting in settings_of(SearchSettings).items()}


@dataclass(frozen=True)
class Grid:
    """One algorithm on one problem, with an axis for every setting, given or not."""

    algorithm: Choice
    problem: Choice
    axes: Block

    def points(self, *groups: str) -> Iterator[dict[str, Any]]:
        """Each combination of the keys that start with one of `groups`."""
        keys = [key for key in self.axes if key.partition(".")[0] in groups]
        for values in itertools.product(*(self.axes[key].values for key in keys)):
            yield dict(zip(keys, values, strict=True))

    @property
    def size(self) -> int:
        searched = [key for key in self.axes if key.startswith("search.")]
        others = [key for key in self.axes if key not in searched and key != "population"]
        searches = math.prod(len(self.axes[key].values) for key in searched)
        sizes = sum(searches if size == "search" else 1 for size in self.axes["population"].values)
        return sizes * math.prod(len(self.axes[key].values) for key in others)

    def written_out(self) -> dict[str, Any]:
        """As a block of a study file."""
        block: dict[str, Any] = {"algorithm": self.algorithm.name, "problem": self.problem.name}
        for key, axis in self.axes.items():
            if key.startswith("search.") and "search" not in self.axes["population"].values:
                continue
            if key in DATA_FILES:
                block[key] = list(axis.values[0])
            elif all(isinstance(value, Plain) for value in axis.values):
                block[key] = axis.values if len(axis.values) > 1 else axis.values[0]
        return block


def grids_of(definition: Definition, catalog: Catalog, sources: Sources) -> list[Grid]:
    def choices(group: str, block: Block, axis: Axis | None = None) -> list[Choice]:
        axis, data = axis or block[group], block.get(f"{group}.files")
        return [catalog.choice(group, name, axis.folders, data) for name in axis.values]

    def keys_of(group: str, block: Block, axis: Axis | None = None) -> set[str]:
        return {f"{group}.{name}" for c in choices(group, block, axis) for name in c.settings}

    known = [
        {*GROUPS, *SHARED}.union(*(keys_of(group, block) for group in GROUPS))
        for block in definition.blocks
    ]
    anywhere = set().union(*known)
    grids, cells = [], 0
    for block, here in zip(definition.blocks, known, strict=True):
        for key, axis in block.items():
            usable = anywhere if key in definition.common else here
            # `eda run alpha.yaml algorithm=fda` narrows the study, and its α is no mistake.
            if axis.written_for and key not in usable:
                usable = usable | keys_of(key.partition(".")[0], block, axis.written_for)
            if key not in usable:
                raise _unknown_key(key, usable, block)
        for algorithm, problem in itertools.product(*(choices(g, block) for g in GROUPS)):
            axes = _axes("problem", problem, block, sources)
            axes |= _axes("algorithm", algorithm, block, sources)
            axes |= {key: block.get(key, Axis([s.default], ())) for key, s in SHARED.items()}
            if not getattr(algorithm.maker, "needs_population", True):
                axes["population"] = Axis([None], ())
            grids.append(Grid(algorithm, problem, axes))
            if (cells := cells + grids[-1].size) > MAX_CELLS:
                raise InputError(
                    f"The grid has {cells:,} cells or more, past the limit of {MAX_CELLS:,}. "
                    "Take fewer values, or split it into several studies."
                )
    return grids


def _axes(group: str, choice: Choice, block: Block, sources: Sources) -> Block:
    axes = {}
    for name, setting in choice.settings.items():
        key = f"{group}.{name}"
        if key not in block and setting.default is REQUIRED:
            raise InputError(f"{group}={choice.name} needs {key}. Give it a value.")
        axis = block.get(key, Axis([setting.default], choice.folders))
        if key in DATA_FILES:
            axis = Axis([file_names(axis)], axis.folders)
        elif name == "path" and None not in axis.values:
            paths = [p for each in axis.values for p in sources.expand(str(each), axis.folders)]
            axis = Axis(paths, axis.folders)
        axes[key] = axis
    return axes


def _unknown_key(key: str, known: set[str], block: Block) -> InputError:
    group, dot, _ = key.partition(".")
    if dot and (near := {each for each in known if each.startswith(f"{group}.")}):
        chosen = f" for {', '.join(map(str, block[group].values))}:" if group in GROUPS else ""
        return unknown(f"key{chosen}", key, near)
    return unknown("key", key, {*known, *STUDY_KEYS, "grid"}, listed=False)
