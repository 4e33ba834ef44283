"""From a study and overrides to blocks, one for each choice of its config groups.

An override wins over `hydra.sweeper.params`, those over a block of `grid`, and that over the files.
"""

import contextlib
import importlib.util
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob

from eda_core import InputError
from orchestration.config.axes import (
    DEFAULT,
    FILE,
    GROUPS,
    MAX_CELLS,
    MISSING,
    OPTION,
    STUDY_KEYS,
    TYPED,
    Axis,
    Block,
)
from orchestration.config.documents import Document, read_document
from orchestration.config.interpolation import Interpolator, alias_of, mentions, with_subtrees
from orchestration.config.overrides import parse_overrides, spread
from orchestration.config.repository import STUDY, Composed, Repository, refusal
from orchestration.config.shorthand import SWEEPER, Inline, flat
from orchestration.config.studies import GivenStudy, StudyLike, given_study
from orchestration.home import CONF
from orchestration.messages import unknown
from orchestration.usercode.references import is_dotted, is_reference
from orchestration.usercode.sources import find

Choices = dict[str, str | None]


@dataclass(frozen=True)
class Composition:
    # Each has one algorithm and one problem, with their `_target_`. Interpolations are unresolved.
    blocks: list[Block]
    given: GivenStudy
    # With the file's own algorithms and problems, where an override has replaced them.
    replaced: list[Block] = field(default_factory=list)
    mentioned: frozenset[str] = frozenset()  # the keys that interpolations name
    documents: tuple[Path, ...] = ()  # the user's config files


@cache
def defaults() -> dict[str, Any]:
    return flat(read_document(CONF / "config.yaml").content, ())


def compose_study(
    study: StudyLike = None,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
) -> Composition:
    """`config_dir` is searched first, for the study and for config groups."""
    typed, removed = parse_overrides(overrides)
    first: tuple[Path, ...] = ()
    if config_dir is not None:
        first = (Path(config_dir).expanduser().resolve(),)
        if not first[0].is_dir():
            raise InputError(f"There is no folder {config_dir}. Check --config-dir.")
        if study is None and any(first[0].glob("config.y*ml")):
            study = "config"
    composer = _Composer(given_study(study, first), first, typed, removed)
    if study is None and not composer.chooses:
        composer = _Composer(given_study("quickstart"), first, typed, removed)
    return composer.composition()


class _Composer:
    def __init__(
        self, given: GivenStudy, first: tuple[Path, ...], typed: dict[str, Any], removed: list[str]
    ) -> None:
        self.given, self.removed, self.here = given, removed, (Path.cwd(),)
        near = (given.file.resolve().parent, *self.here) if given.file else self.here
        more = typed.get("hydra.searchpath") or flat(given.document.content).get("hydra.searchpath")
        search_path = [each for folder in near for each in (folder, folder / "conf")]
        search_path[-2:-2] = map(_searched, more if isinstance(more, list) else [more] * bool(more))
        self.repository = Repository([*first, *search_path, CONF], near)
        label = given.file.name if given.file else "the study"
        self.repository.add(STUDY, given.document, (given.bundle.mark, *near), label)
        self.repository.removed = removed
        self.typed = {key: Axis(values, self.here, TYPED) for key, values in typed.items()}
        self.interpolator = Interpolator()
        self.keys: set[str] = set()
        self.count = itertools.count(1)
        self._options: dict[Any, str] = {}
        self._composed: dict[Any, Composed] = {}

    @property
    def chooses(self) -> bool:
        """Whether the overrides say what to run."""
        names = {*GROUPS, "problem.function"}
        typed = {key: axis for key, axis in self.typed.items() if key != "launcher"}
        return any(key in names or self._is_group(key, axis) for key, axis in typed.items())

    def composition(self) -> Composition:
        blocks = list(self._blocks(self.typed))
        taken = {key.removeprefix("grid.") for key in self.repository.were_removed}
        for key in self.removed:
            if key not in self.keys | taken and not self.repository.group_exists(key):
                raise unknown("key to take out:", key, self.keys)
        replaced = []
        if self.typed.keys() & set(GROUPS):
            others = {key: axis for key, axis in self.typed.items() if key not in GROUPS}
            with contextlib.suppress(InputError):  # The file may leave the choice open.
                replaced = list(self._blocks(others))
        files = [self.given.file, *self.repository.files]
        return Composition(
            blocks,
            self.given,
            replaced,
            frozenset(
                self.repository.mentioned | mentions([a.values for a in self.typed.values()])
            ),
            tuple(file.resolve() for file in files if file and not file.is_relative_to(CONF)),
        )

    def _is_group(self, key: str, axis: Axis) -> bool:
        """A folder that happens to be called `seed` does not make `seed=1` a choice."""
        group = key.partition("@")[0]
        if key in GROUPS or not (options := self.repository.get_group_options(group)):
            return False
        return group not in defaults() or str(axis.values[0]) in options

    def _values(self, key: str, axis: Axis) -> list[Any]:
        values = []
        for value in axis.values:
            if not isinstance(value, Glob):
                values.append(value)
            elif matches := value.filter(self.repository.get_group_options(key.partition("@")[0])):
                values += matches
            else:
                raise InputError(f"{key}=glob({','.join(value.include)}) matches no option.")
        return values

    def _choices(self, layer: Block, chosen: Choices) -> Iterator[tuple[Choices, Block]]:
        """Each combination of the user's own groups in a layer, and the rest of the layer."""
        groups = [key for key, axis in layer.items() if self._is_group(key, axis)]
        rest = {key: axis for key, axis in layer.items() if key not in groups}
        groups = [key for key in groups if key not in chosen]
        for options in itertools.product(*(self._values(key, layer[key]) for key in groups)):
            names = (None if option is None else str(option) for option in options)
            yield chosen | dict(zip(groups, names, strict=True)), rest

    def _compose(self, choices: Choices, draft: bool) -> Block:
        key = tuple(choices.items()), draft
        if key not in self._composed:
            self._composed[key] = self.repository.compose(choices, draft)
        block, options = self._composed[key]
        name = self.given.file.stem if self.given.file else choices.get("study")
        base = defaults() | ({"name": name} if name else {})
        base |= {f"hydra.runtime.choices.{group}": option for group, option in options.items()}
        base |= {"hydra.runtime.cwd": str(self.here[0]), "hydra.job.name": base["name"]}
        return {key: Axis([value], self.here) for key, value in base.items()} | block

    def _blocks(self, typed: Block) -> Iterator[Block]:
        gone: Choices = {
            k: None for k in self.removed if k not in GROUPS and self.repository.group_exists(k)
        }
        for outer, values in self._choices(typed, gone):
            top = self._compose(outer, draft=True)
            swept = _swept(top | values)
            for written in self._grid(top):
                for choices, layer in self._choices(written | swept | values, outer):
                    yield from self._pairs(choices, layer)

    def _grid(self, top: Block) -> Iterator[Block]:
        """The blocks of `grid`, of which there is one even if it is absent."""
        prefix, axis = "grid.", top.get("grid")
        if axis and (named := alias_of(axis)):
            prefix, axis = f"{named}.", top.get(named)
        blocks = [{k.removeprefix(prefix): each for k, each in top.items() if k.startswith(prefix)}]
        if axis:
            if not axis.values or not all(isinstance(each, dict) for each in axis.values):
                raise InputError(
                    "`grid` must hold lines of the form `key: [values]`, or a list of such."
                )
            blocks = [
                {key: axis.of(spread(key, value)) for key, value in flat(each).items()}
                for each in axis.values
            ]
        for number, block in enumerate(blocks, 1):
            if misplaced := block.keys() & {*STUDY_KEYS, "launcher"}:
                raise InputError(
                    f"{min(misplaced)} belongs to the whole study: move it out of `grid`."
                )
            self.keys |= block.keys()
            yield {
                key: Axis(each.values, each.folders, f"block {number}")
                for key, each in block.items()
                if key not in self.removed
            }

    def _pairs(self, choices: Choices, layer: Block) -> Iterator[Block]:
        """A block for each algorithm with each problem."""
        draft = with_subtrees(self._compose(choices, draft=True) | layer)
        if draft["problem"].scope == DEFAULT and "problem.function" in draft:
            draft["problem"] = draft["problem"].of(["function"])
        for case in self.interpolator.resolved(draft, GROUPS):
            pinned = {key: axis for key, axis in case.items() if axis is not draft[key]}
            options = [
                [self._option(group, value, case) for value in self._values(group, case[group])]
                for group in GROUPS
            ]
            for pair in itertools.product(*options):
                if next(self.count) > 2 * MAX_CELLS:
                    raise InputError(f"The grid passes the limit of {MAX_CELLS:,} cells.")
                chosen = {group: option for group, (_, option) in zip(GROUPS, pair, strict=True)}
                block = self._compose(choices | chosen, draft=False)
                self.keys |= {key for key, axis in block.items() if axis.scope == FILE}
                for group in GROUPS:
                    if block[group].scope == OPTION:
                        raise InputError(
                            f"The config file of an algorithm or a problem chooses the {group}. "
                            "Choose both in the study, or on the command line."
                        )
                block = with_subtrees(block | layer) | pinned
                for group, (name, _) in zip(GROUPS, pair, strict=True):
                    block[group] = block[f"hydra.runtime.choices.{group}"] = Axis([name])
                yield {key: axis for key, axis in block.items() if self._is_kept(key, axis)}

    def _is_kept(self, key: str, axis: Axis) -> bool:
        top = key.partition(".")[0]
        if top == "hydra" and axis.scope != DEFAULT:
            if key != "hydra.searchpath" and not key.startswith(f"{SWEEPER}."):
                if key != "hydra.mode" or axis.values[0] not in ("RUN", "MULTIRUN"):
                    raise InputError(refusal(key))
            elif (
                key == "hydra.searchpath"
                and axis.scope != TYPED
                and self.given.bundle.mark not in axis.folders
            ):
                raise InputError("As in Hydra, hydra.searchpath belongs in the study's own file.")
            return False
        if top.startswith("hydra/"):
            raise InputError(refusal(key.replace("/", ".")))
        is_empty = key in ("stop", "search", "resources") and axis.values == [None]
        return top != "grid" and not is_empty and not (key in self.removed and axis.scope == FILE)

    def _option(self, group: str, value: Any, block: Block) -> tuple[str, str]:
        """The name of an algorithm or a problem, and the option by which Hydra finds its config."""
        folders, base = block[group].folders, block[f"hydra.runtime.choices.{group}"].values[0]
        if value == MISSING:
            raise InputError(f"The study leaves {group} open. Choose one, as in {group}=NAME.")
        name = str(value.name or value.target if isinstance(value, Inline) else value)
        copy = (
            self.given.bundle.files.get(f"{group}={name}")
            if self.given.bundle.mark in folders
            else None
        )
        source = self.repository.source(f"{group}/{name}") if not name.startswith("/") else None
        if source and not copy and not isinstance(value, Inline):
            return name, name
        key = group, value, folders, base
        if key not in self._options:
            option = self._options[key] = f"_{len(self._options)}"
            content: dict[str, Any] = {"_target_": name}
            if copy:
                content = json.loads(copy["config.json"])
            elif isinstance(value, Inline):
                content = {"_target_": value.target, **dict(value.settings)}
                if source and source.document.content.get("_target_") == value.target:
                    content["defaults"] = [name]
                elif base not in (None, MISSING) and not value.name:
                    content["defaults"] = [base]
            elif name.endswith((".yaml", ".yml")):
                self.repository.add_file(f"{group}/{option}", find(name, folders))
                return name, option
            elif not (is_reference(name) or is_dotted(name)):
                raise unknown(group, name, self.repository.get_group_options(group))
            self.repository.add(f"{group}/{option}", Document(content), folders, name)
        return name, self._options[key]


def _swept(block: Block) -> Block:
    """`hydra.sweeper.params`, which are overrides written in a file."""
    layer: Block = {}
    for key, axis in block.items():
        if key.startswith(f"{SWEEPER}."):
            name, value = key.removeprefix(f"{SWEEPER}."), axis.values
            value = value[0] if len(value) == 1 else value
            if isinstance(value, str):
                given, removed = parse_overrides([f"{name}={value}"])
            else:
                given, removed = (
                    {name.lstrip("+"): spread(name, value)},
                    [name] * name.startswith("~"),
                )
            if removed:
                raise InputError(f"{SWEEPER} cannot take {removed[0]} out. Do that in an override.")
            layer |= {each: Axis(values, axis.folders, FILE) for each, values in given.items()}
    return layer


def _searched(entry: Any) -> Path:
    """The folder that an entry of `hydra.searchpath` names."""
    scheme, _, name = str(entry).rpartition("://")
    folder = Path(name.replace("${hydra:runtime.cwd}", ".").replace("${oc.env:PWD}", "."))
    if scheme == "pkg":
        top, *inner = name.replace("/", ".").split(".")
        spec = importlib.util.find_spec(top)
        places = spec and spec.submodule_search_locations
        folder = Path(next(iter(places)), *inner) if places else Path(entry)
    if scheme not in ("", "file", "pkg") or not folder.is_dir():
        raise InputError(f"hydra.searchpath names {entry}, which is no folder or package.")
    return folder.resolve()
