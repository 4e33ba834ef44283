"""What one trial needs of a node."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from eda_core import InputError
from orchestration.messages import counted

_SIZE = re.compile(r"(\d+\.?\d*) *([KMGT])(i?B)?", re.I)
_MOST = 4096


class Resources(NamedTuple):
    cpus: float = 1
    gpus: float = 0
    memory: int = 0  # bytes

    @classmethod
    def checked(cls, cpus: Any, gpus: Any, memory: Any) -> "Resources":
        for key, value, least in ("cpus", cpus, 0.01), ("gpus", gpus, 0):
            is_number = type(value) in (int, float) and least <= value <= _MOST
            # Ray shares out one device, but not several.
            if not is_number or (value > 1 and value % 1) or 0 < value < 0.01:
                raise InputError(
                    f"resources.{key} is {value!r}: give a whole number up to {_MOST:,}, or a "
                    "share of one such as 0.5."
                )
        return cls(cpus, gpus, 0 if memory is None else size_in_bytes("resources.memory", memory))

    @classmethod
    def of_node(cls, has: Mapping[str, float]) -> "Resources":
        return cls(has.get("CPU", 0), has.get("GPU", 0), int(has.get("memory", 0)))

    def fits_in(self, node: "Resources") -> int:
        """How many times."""
        return min(int(has / need + 1e-9) for need, has in zip(self, node, strict=True) if need)

    def __str__(self) -> str:
        parts = [counted(self.cpus, "CPU"), *[counted(self.gpus, "GPU")] * bool(self.gpus)]
        return ", ".join(
            parts + [f"{round(self.memory / 2**30, 2):g}G of memory"] * bool(self.memory)
        )


def size_in_bytes(key: str, given: Any) -> int:
    """A small bare number would be megabytes to SLURM and bytes to Ray."""
    if found := _SIZE.fullmatch(str(given).strip()):
        size = float(found[1]) * 1024 ** " KMGT".index(found[2].upper())
    else:
        size = given if type(given) in (int, float) else 0
    if not 2**20 <= size < 2**47:
        raise InputError(f"{key} is {given!r}: give a size with its unit, such as 500M or 4G.")
    return int(size)
