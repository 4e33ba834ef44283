"""The shipped studies as `eda reproduce` runs them: whole, cut short, or on SATLIB's files."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from eda_core import InputError
from orchestration.config.axes import Axis, Block
from orchestration.config.composition import compose_study
from orchestration.config.plan import Plan, make_plan
from orchestration.home import shipped
from orchestration.recipes import PER_TRIAL
from orchestration.usercode.sources import Sources

QUICK_SHARE, QUICK_LEAST_TRIALS, QUICK_INSTANCES, QUICK_PRECISION = 0.2, 10, 8, 0.3


def plan_of(
    study: str, overrides: Sequence[str] = (), quick: bool = False, satlib: Path | None = None
) -> Plan:
    """A variant has a name of its own, so that it leaves the whole study's tables as they are."""
    # By its path: a file of that name in the current folder must not stand in for the paper's.
    composition = compose_study(shipped("study")[study], overrides)
    name, blocks = study, composition.blocks
    if quick:
        name, blocks = f"{name}-quick", [_shortened(block) for block in blocks]
    if satlib and any(map(_is_sat, blocks)):
        name = f"{name}-satlib"
        blocks = [_on_files(block, satlib) if _is_sat(block) else block for block in blocks]
    return make_plan(replace(composition, blocks=[b | {"name": Axis([name])} for b in blocks]))


def _shortened(block: Block) -> Block:
    """The first trials and instances, which a later whole run reuses."""
    (trials,) = block["trials"].values
    fewer = min(trials, max(round(QUICK_SHARE * trials), QUICK_LEAST_TRIALS))
    changes = {"trials": Axis([fewer], ()), "search.precision": Axis([QUICK_PRECISION], ())}
    if instances := block.get("problem.instance"):
        changes["problem.instance"] = replace(instances, values=instances.values[:QUICK_INSTANCES])
    return block | changes


def _is_sat(block: Block) -> bool:
    return block["problem"].values == ["sat"]


def _on_files(block: Block, folder: Path) -> Block:
    """As many files as the block has formulas, if there are so many, and as many trials in all."""
    (n,), (trials,) = block["problem.n"].values, block["trials"].values
    instances, pattern = block["problem.instance"].values, f"uf{n}-*.cnf"
    try:
        files = Sources().expand(f"**/{pattern}", (folder,))
    except InputError:
        raise InputError(
            f"There is no file {pattern} in or below {folder}. Give --satlib a folder in which "
            "SATLIB's uf20-91, uf50-218 and uf250-1065 are unpacked."
        ) from None
    files = files[: trials if instances == [PER_TRIAL] else len(instances)]
    kept = {key: axis for key, axis in block.items() if not key.startswith("problem.")}
    return kept | {
        "problem": Axis(["file"], ()),
        "problem._target_": Axis(["eda_core.read"]),
        "problem.path": Axis(files, (folder,)),
        "trials": Axis([math.ceil(trials * len(instances) / len(files))], ()),
    }
