"""`--cfg job`: the composed config, with every setting and its default."""

from contextlib import closing
from typing import Any

from eda_core import InputError
from orchestration.config.axes import DATA_FILES, GROUPS, STUDY_KEYS, Block
from orchestration.config.catalog import Catalog, file_names
from orchestration.config.composition import Composition
from orchestration.config.documents import as_yaml
from orchestration.config.grids import completed, grids_of
from orchestration.config.interpolation import escaped
from orchestration.config.shorthand import nested
from orchestration.usercode.sources import Sources


def composed_yaml(composition: Composition, resolve: bool, package: str | None) -> str:
    """A study file. What differs between its algorithms, problems or blocks stands under `grid`."""
    with closing(Catalog(Sources(composition.given.bundle))) as catalog:
        if resolve:
            trees = [
                nested(escaped(_values(grid.whole) | grid.written_out()), "name")
                for grid in grids_of(composition, catalog)
            ]
        else:
            trees = [_tree(block, catalog, composition) for block in composition.blocks]
    shared = {k: v for k, v in trees[0].items() if all(each.get(k, ...) == v for each in trees)}
    rests = {repr(rest): rest for t in trees if (rest := {k: t[k] for k in t if k not in shared})}
    config: Any = shared | ({"grid": list(rests.values())} if rests else {})
    for part in package.split(".") if package and package != "_global_" else ():
        if not isinstance(config, dict) or part not in config:
            raise InputError(f"--package {package} is not in the config, or differs between cells.")
        config = config[part]
    if not isinstance(config, dict | list):
        return f"{config}\n"
    text = as_yaml(config)
    note = "  max_generations: null  # with no limit at all, 1000 for all algorithms but auto\n"
    return text.replace("  max_generations: null\n", note)


def _tree(given: Block, catalog: Catalog, composition: Composition) -> dict[str, Any]:
    _, settings, block = completed(given, catalog)
    # A setting that only another algorithm has is left out, as it is from this one's cells.
    kept = {
        key: axis
        for key, axis in block.items()
        if not key.startswith("hydra.")
        if key.partition(".")[0] not in GROUPS
        or key in (*GROUPS, *settings, *composition.mentioned)
        or key.endswith("._target_")
    }
    order = [*STUDY_KEYS, *GROUPS, *(f"{group}._target_" for group in GROUPS), *settings]
    return nested(_values({key: kept[key] for key in order if key in kept} | kept), "name")


def _values(block: Block) -> dict[str, Any]:
    return {
        key: list(file_names(axis))
        if key in DATA_FILES
        else axis.values[0]
        if len(axis.values) == 1
        else axis.values
        for key, axis in block.items()
        if not (key.endswith(".name") and key[:-5] in GROUPS)
    }
