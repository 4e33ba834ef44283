"""The settings of the config group `launcher`."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from eda_core import InputError
from eda_core.settings import Count, checked
from orchestration.config.resources import size_in_bytes
from orchestration.messages import unknown

_TIME = re.compile(r"(\d+-)?\d+(:\d\d?){0,2}|UNLIMITED|INFINITE", re.I)
_GPUS = re.compile(r"([\w.-]+:)?\d+")


class Slurm(NamedTuple):
    """See conf/launcher/slurm.yaml."""

    nodes: int = 1
    time: str | None = None
    cpus: int | None = None
    memory: str | None = None
    gpus: str | None = None
    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    constraint: str | None = None
    setup: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    @property
    def memory_bytes(self) -> int | None:
        """0 is all that a node has."""
        if self.memory is None or self.memory.isdecimal():  # SLURM's own unit
            return self.memory and int(self.memory) * 2**20  # type: ignore[return-value]
        return size_in_bytes("launcher.memory", self.memory)

    @property
    def gpu_count(self) -> int | None:
        return None if self.gpus is None else int(self.gpus.rpartition(":")[2])


LAUNCHER_KEYS = tuple(f"launcher.{name}" for name in ("name", *Slurm._fields))
LAUNCHER_LISTS = ("launcher.setup", "launcher.options", "launcher.partition")
LAUNCHER_TEXTS = tuple(k for k in LAUNCHER_KEYS if k not in ("launcher.nodes", "launcher.cpus"))


def launcher_of(values: Mapping[str, Any]) -> Slurm | None:
    """From the values of `LAUNCHER_KEYS`, by their last words. None is the local one."""
    given = {key: value for key, value in values.items() if value not in (None, ())}
    if (name := given.pop("name", None)) is None and given:
        raise InputError(f"launcher.{min(given)} is a setting of SLURM. Add launcher=slurm.")
    if name not in (None, "local", "slurm"):
        raise unknown("launcher.name", name, ["local", "slurm"])
    if name != "slurm":
        return None
    for key, value in given.items():
        if key in ("nodes", "cpus"):
            given[key] = checked(f"launcher.{key}", value, Count)
        elif key in ("setup", "options"):
            given[key] = tuple(map(str, value))
        else:
            given[key] = ",".join(map(str, value)) if key == "partition" else str(value).strip()
            if not given[key].isprintable():
                raise InputError(f"launcher.{key} is {given[key]!r}: it must be one line of text.")
    slurm = Slurm(**given)
    if slurm.time and not _TIME.fullmatch(slurm.time):
        raise InputError(
            f"launcher.time is '{slurm.time}': write it as SLURM does, such as 90 for minutes, "
            "4:00:00 for hours or 2-0 for days."
        )
    if slurm.gpus and not _GPUS.fullmatch(slurm.gpus):
        raise InputError(f"launcher.gpus is '{slurm.gpus}': give a number, or TYPE:NUMBER.")
    for option in slurm.options:
        if option.startswith(("--job-name", "-J", "--output", "-o", "--array", "-a", "--wrap")):
            raise InputError(f"launcher.options has {option!r}, which is edalab's to set.")
        if not (option.startswith("-") and option.isprintable()):
            raise InputError(f"launcher.options has {option!r}: write each as --NAME=VALUE.")
    slurm.memory_bytes  # noqa: B018  It raises for a wrong size.
    return slurm
