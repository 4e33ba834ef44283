"""Hydra's composition, on files in our shorthand. Every use of Hydra's private names is here.

Hydra works out the defaults lists, and OmegaConf merges the files in that order. Each value passes
through as a token: so it keeps the folder that it was written in, and a long axis costs nothing.
"""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from eda_core import InputError
from orchestration.config.axes import FILE, GROUPS, MISSING, OPTION, Axis, Block, is_interpolated
from orchestration.config.documents import Document, read_document
from orchestration.config.interpolation import mentions
from orchestration.config.overrides import parser, spread
from orchestration.config.shorthand import SWEEPER, flat, nested, unnested
from orchestration.messages import unknown

STUDY = "_study_"
MAX_FILES = 2000  # in one composition, each counted as often as it is included
_SUFFIXES = (".yaml", ".yml")
_ENTRY = re.compile(r"((?:optional |override )*)(/?)([^@]*)(@.*)?")


class Composed(NamedTuple):
    block: Block
    choices: dict[str, Any]  # the option of each config group


class _Source(NamedTuple):
    document: Document
    folders: tuple[Path, ...]
    label: str


class Repository(ConfigRepository):
    """Config files in `search_path`, and those that a study defines for itself."""

    def __init__(self, search_path: Sequence[Path], near: tuple[Path, ...]) -> None:
        self.search_path, self.sources = list(dict.fromkeys(search_path)), []
        self._near = near  # where paths are looked for after a file's own folder
        self.removed: Collection[str] = ()  # keys to leave out of the study's files
        self.were_removed: set[str] = set()
        self.files: dict[Path, None] = {}  # all that were read
        self.mentioned: set[str] = set()  # the keys that their interpolations or aliases name
        self._own: dict[str, _Source | None] = {}
        self._results: dict[tuple[str, bool], ConfigResult] = {}
        self._leaves: list[tuple[Any, tuple[Path, ...], str]] = []
        self._axes: dict[tuple[str, str], Axis] = {}
        self._is_draft, self._loads = False, 0
        self._declared: dict[tuple[str, ...], set[str]] = {}

    def add(self, path: str, document: Document, folders: tuple[Path, ...], label: str) -> None:
        self._own[path] = _Source(document, folders, label)
        self.mentioned |= mentions(document.content) | document.anchored

    def add_file(self, path: str, file: Path) -> None:
        self.files[file.resolve()] = None
        self.add(path, read_document(file), (file.resolve().parent, *self._near), file.name)

    def source(self, path: str) -> _Source | None:
        if path not in self._own:
            self._own[path] = None
            names = [path] if path.endswith(_SUFFIXES) else [path + each for each in _SUFFIXES]
            files = (folder / name for folder in self.search_path for name in names)
            if file := next(filter(Path.is_file, files), None):
                self.add_file(path, file)
        return self._own[path]

    def config_exists(self, config_path: str) -> bool:
        return self.load_config(config_path) is not None

    def group_exists(self, config_path: str) -> bool:
        return config_path in GROUPS or bool(self.get_group_options(config_path))

    def get_group_options(self, group_name: str, results_filter: Any = None) -> list[str]:
        return self._options(group_name)

    @cached_property
    def _options(self) -> Any:
        @cache
        def options(group: str) -> list[str]:
            if not re.fullmatch(r"[\w-]+(/[\w-]+)*", group):
                return []
            pattern = "**/[!_]*" if group == "study" else "[!_]*"
            return sorted(
                {
                    file.relative_to(folder / group).with_suffix("").as_posix()
                    for folder in self.search_path
                    for file in (folder / group).glob(pattern)
                    if file.suffix in _SUFFIXES
                }
            )

        return options

    def load_config(self, config_path: str) -> ConfigResult | None:
        self._loads += 1
        if self._loads > 3 * MAX_FILES:  # Hydra asks up to three times for each.
            raise InputError(f"The defaults lists pass the limit of {MAX_FILES:,} files.")
        key = config_path, self._is_draft
        if key not in self._results:
            if config_path == "_dummy_empty_config_":
                self.add(config_path, Document({}), (), "")
            if (source := self.source(config_path)) is None:
                return None
            try:
                self._results[key] = self._result(config_path, source)
            except ValueError as error:
                raise InputError(f"In {source.label}: {error}") from None
        return self._results[key]

    def _result(self, path: str, source: _Source) -> ConfigResult:
        content, package = dict(source.document.content), source.document.package
        top = path.partition("/")[0] if "/" in path else ""
        package = package or ("_global_" if top in ("", "study") else None)
        entries = content.pop("defaults", [])
        if not isinstance(entries, list):
            raise ValueError("`defaults` must be a list, as in `defaults: [base, _self_]`.")
        is_global = package == "_global_"
        leaves = flat(content, [group for group in GROUPS if is_global and group != top])
        if is_global and top not in GROUPS:
            self.were_removed |= leaves.keys() & {
                *self.removed,
                *(f"grid.{k}" for k in self.removed),
            }
            leaves = {key: value for key, value in leaves.items() if key not in self.were_removed}
        # `launcher: slurm` chooses an option, over which the file's own settings then go.
        for key in ("launcher", "launcher.name") if is_global and top != "launcher" else ():
            chosen = leaves.pop(key, None)
            if chosen and not any("launcher" in each for each in entries if isinstance(each, dict)):
                entries = [*entries, {"override /launcher": str(chosen)}]
        entries = [self._entry(each, leaves if is_global else None, top) for each in entries]
        scope = OPTION if top in GROUPS else FILE
        for key, value in leaves.items():
            if value != MISSING or key in GROUPS:  # As in Hydra, `???` overrides nothing.
                self._leaves.append((value, source.folders, scope))
                leaves[key] = f"#{len(self._leaves) - 1}"
        defaults = self._create_defaults_list(path, OmegaConf.create(list(filter(None, entries))))
        tree = OmegaConf.create(nested(leaves))
        return ConfigResult("edalab", path, tree, {"package": package}, defaults)

    def _entry(self, entry: Any, leaves: dict[str, Any] | None, top: str) -> Any:
        """An entry that chooses an algorithm or a problem also says so in the file's `leaves`."""
        if (
            isinstance(entry, str)
            and entry.lstrip("/").partition("/")[0] in GROUPS
            and "/" in entry
        ):
            entry = dict([entry.lstrip("/").split("/", 1)]) if leaves is not None else entry
        if not (isinstance(entry, dict) and len(entry) == 1):
            return entry
        ((key, option),) = entry.items()
        found = _ENTRY.fullmatch(str(key))
        assert found
        words, slash, group, package = found.groups("")
        if group.startswith("hydra/"):
            if option != "basic":
                raise ValueError(refusal(group.replace("/", ".")))
            return None
        # A draft is made to learn the algorithm and the problem, which the option may rest on.
        if self._is_draft and is_interpolated(option) and "override" not in words:
            words = "optional "
        if group in GROUPS and not package and leaves is not None:
            slash = "/"
            if isinstance(option, list):
                raise ValueError(
                    f"Hydra would merge the options of {group} into one. To run each, write "
                    f"`{group}: [{', '.join(map(str, option))}]` outside `defaults`."
                )
            if option is not None and group != top:
                leaves.setdefault(group, _as_choice(option))
        return {f"{words}{slash}{group}{package}": option}

    def compose(self, choices: Mapping[str, str | None], draft: bool = False) -> Composed:
        """The study with these options of config groups; None takes a group out.

        A `draft` may lack mandatory choices.
        """
        self._is_draft = draft
        others = tuple(
            f"{group}={option}" for group, option in choices.items() if group not in GROUPS
        )
        # The groups that the study's own defaults lists have, and those that must be added to them.
        known = self._declared.setdefault(others, set())
        while True:
            try:
                return self._compose(choices, known)
            except RecursionError:
                raise InputError("A config file includes itself through `defaults`.") from None
            except MissingConfigException as error:
                raise self._missing(error) from None
            except (HydraException, OmegaConfBaseException) as error:
                text = " ".join(str(error).split())
                twice = re.match(
                    r"(?:Multiple values for )?(algorithm|problem|launcher)(\. | appears)", text
                )
                absent = re.search(r"To append to your default list use (\+[^=]+)=", text)
                if (found := twice or absent) and found[1] not in known:
                    known.add(found[1])
                else:
                    raise InputError(text.replace(STUDY, self._own[STUDY].label)) from None  # type: ignore[union-attr]

    def _compose(self, choices: Mapping[str, str | None], known: set[str]) -> Composed:
        self._loads = 0
        groups = [group for group in (*GROUPS, "launcher") if group not in known]
        root = f"_root_{'_'.join(groups)}"
        if root not in self._own:
            self.add(root, Document({"defaults": [*({g: None} for g in groups), STUDY]}), (), "")
        overrides = [
            _override(
                f"~{group}" if option is None else f"{'+' * (f'+{group}' in known)}{group}", option
            )
            for group, option in choices.items()
        ]
        with warnings.catch_warnings(action="ignore"):
            listed = create_defaults_list(self, root, overrides, False, self._is_draft)
        merged = OmegaConf.create()
        for default in listed.defaults:
            loaded: Any = self._results[str(default.config_path), self._is_draft].config
            if default.package:
                OmegaConf.update(merged, default.package, loaded, merge=True)
            elif len(loaded):
                merged.merge_with(loaded)
        tree: Any = OmegaConf.to_container(merged)
        block = {key: self._axis(key, token) for key, token in unnested(tree).items()}
        return Composed(block, dict(listed.overrides.known_choices))

    def _axis(self, key: str, token: str) -> Axis:
        if (key, token) not in self._axes:
            value, *origin = (
                (MISSING, (), FILE) if token == MISSING else self._leaves[int(token[1:])]
            )
            is_raw = key.startswith((f"{SWEEPER}.", "hydra.searchpath")) or value == []
            values = [value] if is_raw else spread(key.removeprefix("grid."), value)
            self._axes[key, token] = Axis([] if value == [] else values, *origin)
        return self._axes[key, token]

    def _missing(self, error: MissingConfigException) -> InputError:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        if options := group and self.get_group_options(group):
            return unknown(group, option, options)
        places = ", ".join(str(each) for each in self.search_path[:-1] if each.is_dir())
        return InputError(
            f"A defaults list names {error.missing_cfg_file}, which is no config file in {places}."
        )


def _as_choice(option: str) -> str:
    """In a defaults list, `${size}` stands for the option of the group `size`."""
    return re.sub(r"\$\{([\w/-]+)\}", r"${hydra:runtime.choices.\1}", option)


@cache
def _override(key: str, option: str | None) -> Any:
    quoted = "" if option is None else "='{}'".format(option.replace("'", "\\'"))
    return parser().parse_override(key + quoted)


def refusal(key: str) -> str:
    """Why a key under `hydra` cannot be honoured."""
    remedies = {
        ("run", "sweep", "output_subdir"): "All output goes to the folder that EDA_HOME names.",
        ("launcher",): "Trials run on Ray: set `workers`, RAY_ADDRESS or launcher=slurm.",
        ("sweeper",): f"Of the sweeper's settings, only {SWEEPER} applies.",
        ("job",): "Trials are no Hydra jobs. The study's name is `name`.",
    }
    topic = [*key.split("."), ""][1]
    remedy = next((text for topics, text in remedies.items() if topic in topics), "")
    return f"{key} has no effect in edalab, so take it out. {remedy}".strip()
