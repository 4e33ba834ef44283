"""From a study file and overrides to a definition: a name and a union of grids."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from eda_core import InputError
from eda_core.settings import checked
from orchestration.config.overrides import is_sweep, parse_override, parse_values
from orchestration.home import CONF
from orchestration.messages import unknown

Plain = bool | int | float | str | None
GROUPS = ("algorithm", "problem")
STUDY_KEYS = ("name", "description", "workers", "timeout", "mlflow")
DATA_FILES = ("algorithm.files", "problem.files")
MAX_WORKERS = 100_000
MAX_NAME_LENGTH = 200
MAX_STUDY_FILE_BYTES = 512 * 2**20


@dataclass(frozen=True)
class Axis:
    """The values that one key takes."""

    values: list[Any]
    # Where relative paths among them are looked for, in order. An exported study holds its
    # files, so the study file itself comes first.
    folders: tuple[Path, ...]
    # The file's own choices of algorithm or problem, where an override has replaced them.
    written_for: "Axis | None" = None


Block = dict[str, Axis]


@dataclass(frozen=True)
class Definition:
    name: str
    description: str | None
    workers: int | None
    timeout: float | None
    mlflow: bool
    common: Block  # what the file's top level and the overrides give to every block
    blocks: list[Block]  # each complete, with the common axes
    file: Path | None
    embedded: dict[str, dict[str, bytes]]  # of an exported study
    provenance: dict[str, Any]  # likewise


def shipped(group: str) -> dict[str, Path]:
    """The shipped choices of `algorithm`, `problem` or `study`."""
    files = sorted((CONF / group).rglob("*.yaml"))
    return {file.relative_to(CONF / group).with_suffix("").as_posix(): file for file in files}


def read_yaml(path: Path) -> dict[str, Any]:
    """A config file, composed by Hydra if it has a defaults list, with interpolations resolved."""
    try:
        if path.stat().st_size > MAX_STUDY_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_STUDY_FILE_BYTES // 2**20} MB")
        # As bytes: the YAML reader then knows UTF-16 and byte-order marks.
        with path.open("rb") as stream:
            config = OmegaConf.load(stream)
        if not (isinstance(config, DictConfig) and config):
            raise ValueError("it must hold lines of the form `key: value`")
        if "defaults" in config:
            with initialize_config_dir(str(path.parent.resolve()), version_base=None):
                config = compose(path.name, [f"hydra.searchpath=['{CONF}']"])
        content: Any = OmegaConf.to_container(config, resolve=True)
    except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException, HydraException) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from None
    return content


def load_definition(study: str | Path | None, overrides: Sequence[str] = ()) -> Definition:
    """Overrides win over a block of the grid, which wins over the top level of the file."""
    changes = dict(map(parse_override, overrides))
    if study is None and not changes.keys() & set(GROUPS):
        study = "quickstart"
    here = (Path.cwd(),)
    content: dict[str, Any] = {}
    folders: tuple[Path, ...] = here
    if study is not None:
        path = _study_file(study)
        content = {"name": path.stem} | read_yaml(path)
        folders = (path.resolve(), path.resolve().parent, *here)
    embedded, provenance = content.pop("files", {}), content.pop("provenance", {})
    grid = content.pop("grid", {})
    grids = grid if isinstance(grid, list) else [grid]
    if not grids or not all(isinstance(each, dict) for each in grids):
        raise InputError("`grid` must hold lines of the form `key: [values]`, or a list of such.")

    defaults = _block(read_yaml(CONF / "config.yaml"), here)
    top = _block(content, folders)
    written = [top | _block(each, folders) for each in grids]
    for key in [key for key, values in changes.items() if values is None]:
        if not any(key in block for block in written):
            raise unknown("key to take out:", key, {key for block in written for key in block})
        del changes[key]
        for block in [top, *written]:
            block.pop(key, None)
    typed = {key: _axis(key, values, here) for key, values in changes.items()}

    whole = {key: _single(key, (defaults | top | typed).get(key)) for key in STUDY_KEYS}
    _check(**whole)
    whole["name"] = str(whole["name"])
    if any(key in each for each in grids for key in STUDY_KEYS):
        raise InputError(
            f"{', '.join(STUDY_KEYS)} belong to the whole study: move them out of `grid`."
        )
    blocks = [_without_study_keys(_overridden(defaults | block, typed)) for block in written]
    return Definition(
        **whole,
        common=_without_study_keys(top | typed),
        blocks=blocks,
        file=None if study is None else folders[0],
        embedded=_checked_files(embedded),
        provenance=provenance if isinstance(provenance, dict) else {},
    )


def _study_file(study: str | Path) -> Path:
    path, studies = Path(study).expanduser(), shipped("study")
    for candidate in (path, Path(f"{path}.yaml"), studies.get(str(study).removesuffix(".yaml"))):
        if candidate and candidate.is_file():
            return candidate
    if path.suffix in (".yaml", ".yml"):
        raise InputError(f"There is no file {study}. Check the path of the study.")
    raise unknown("study", study, studies)


def _block(content: Mapping[str, Any], folders: tuple[Path, ...]) -> Block:
    return {key: _axis(key, value, folders) for key, value in _flattened(content)}


def _flattened(content: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`stop: {target: 3}` is `stop.target: 3`, and `algorithm: {name: fda}` is `algorithm: fda`."""
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif prefix[:-1] in GROUPS and key in ("name", "_target_"):
            yield prefix[:-1], value
        else:
            yield f"{prefix}{key}", value


def _axis(key: str, given: Any, folders: tuple[Path, ...]) -> Axis:
    values: list[Any] = []
    for value in given if isinstance(given, list) else [given]:
        if isinstance(value, list):
            values += value
        else:
            values += parse_values(key, value) if is_sweep(value) else [value]
    if (not values and key not in DATA_FILES) or (key in GROUPS and None in values):
        raise InputError(f"{key} has no values. Give at least one, or leave the key out.")
    for value in values:
        if not isinstance(value, Plain) or value != value:
            raise InputError(
                f"{key} cannot be {value!r}. Give a number, a word, true, false or null."
            )
    return Axis(values, folders)


def _overridden(block: Block, typed: Block) -> Block:
    result = block | typed
    for key, axis in block.items():
        group, dot, _ = key.partition(".")
        if dot and group in GROUPS and group in typed and key not in typed:
            result[key] = Axis(axis.values, axis.folders, written_for=block[group])
    return result


def _without_study_keys(block: Block) -> Block:
    return {key: axis for key, axis in block.items() if key not in STUDY_KEYS}


def _single(key: str, axis: Axis | None) -> Any:
    if axis and len(axis.values) > 1:
        raise InputError(f"{key} takes one value for the whole study. Quote a value with a comma.")
    return axis and axis.values[0]


def _check(name: Any, description: Any, workers: Any, timeout: Any, mlflow: Any) -> None:
    checked("mlflow", mlflow, bool)
    text = "" if name is None else str(name)
    if not (text.strip() and text.isprintable() and len(text) <= MAX_NAME_LENGTH):
        raise InputError(f"name must be 1 to {MAX_NAME_LENGTH} printable characters.")
    if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
        raise InputError(f"workers is {workers!r}: give a whole number from 1 to {MAX_WORKERS:,}.")
    if timeout is not None and (type(timeout) not in (int, float) or not 0 < timeout <= 1e8):
        raise InputError(
            f"timeout is {timeout!r}: give the seconds that a trial may take, or null."
        )


def _checked_files(embedded: Any) -> dict[str, dict[str, bytes]]:
    def is_sound(name: Any, content: Any) -> bool:
        place = Path(str(name))
        inside = bool(place.parts) and not place.is_absolute() and ".." not in place.parts
        return isinstance(name, str) and isinstance(content, bytes) and inside

    if not isinstance(embedded, dict) or not all(
        isinstance(files, dict) and files and all(is_sound(*item) for item in files.items())
        for files in embedded.values()
    ):
        raise InputError(
            "`files` at the top of a study is written by `eda export`, and this one is damaged. "
            "Export the study again. A function's data files go under `problem.files`."
        )
    return embedded
