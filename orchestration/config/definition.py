"""What holds for a whole study: its name, and how it is run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eda_core import InputError
from eda_core.settings import checked
from orchestration.config.axes import DEFAULT, STUDY_KEYS
from orchestration.config.composition import defaults
from orchestration.config.grids import Grid
from orchestration.config.launcher import LAUNCHER_LISTS, Slurm, launcher_of
from orchestration.config.resources import Resources

MAX_WORKERS = 100_000
MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Definition:
    name: str
    description: str | None
    workers: int | None
    timeout: float | None
    mlflow: bool
    resources: Resources
    launcher: Slurm | None
    is_named: bool

    @property
    def written_out(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("name", "description", "timeout", "workers")}
        resources = self.resources._asdict() | {"memory": self.resources.memory or None}
        launcher = self.launcher and {"name": "slurm", **self.launcher._asdict()}
        return own | {"mlflow": self.mlflow, "resources": resources, "launcher": launcher}


def definition_of(grids: Sequence[Grid]) -> Definition:
    whole: dict[str, Any] = {}
    for key in STUDY_KEYS:
        axes = [grid.whole[key].values for grid in grids if key in grid.whole]
        if key in LAUNCHER_LISTS:
            axes = [[tuple(v for v in values if v is not None)] for values in axes]
        values = {value: None for each in axes for value in each}
        if len(values) > 1 and key != "description":
            first, second, *_ = values
            raise InputError(
                f"{key} takes one value for the whole study, and it has {first} and {second}. "
                f"Give {key}=VALUE, in quotes if it has a comma."
            )
        whole[key] = next(iter(values), None)
        if len(values) > 1:
            whole[key] = ", ".join(map(str, list(values)[:20]))
    groups: dict[str, dict[str, Any]] = {"resources": {}, "launcher": {}}
    for key in [key for key in whole if "." in key]:
        group, name = key.split(".")
        groups[group][name] = whole.pop(key)
    _check(**whole)
    whole["resources"] = Resources.checked(**groups["resources"])
    # A user's own launcher/slurm.yaml stands in for the shipped one, and need not name itself.
    groups["launcher"]["name"] = groups["launcher"]["name"] or grids[0].launcher
    whole["launcher"] = launcher_of(groups["launcher"])
    whole["name"] = str(whole["name"])
    is_default = grids[0].whole["name"].scope == DEFAULT and whole["name"] == defaults()["name"]
    return Definition(**whole, is_named=not is_default)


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
