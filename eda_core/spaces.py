"""Which solutions a problem takes: how they are checked, repaired, stored and printed."""

import dataclasses
import math
import re
import reprlib
from typing import Any, ClassVar

import numpy as np

from eda_core import kernels
from eda_core.arrays import Ints
from eda_core.errors import InputError
from eda_core.random import Random
from eda_core.settings import Length, Natural, check_fields
from eda_core.strings import Strings, as_text


@dataclasses.dataclass(frozen=True)
class Space:
    """The solutions of a problem with n variables. A batch of them is a `Strings`."""

    kind: ClassVar[str]
    free: ClassVar[bool] = False  # Whether any variable can change on its own.

    n: Length

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def description(self) -> dict[str, Any]:
        """Plain values, as stores and journals keep them."""
        return {"kind": self.kind, **dataclasses.asdict(self)}

    @property
    def size(self) -> float:
        """The number of solutions; infinite if no run could try them all."""
        return 2.0**self.n if self.n < 64 else math.inf

    def repair(self, strings: Strings, random: Random) -> Strings:
        """The nearest members of the space."""
        return strings

    def admit(self, strings: Strings, random: Random) -> Strings:
        """What the function gets in place of strings that an algorithm proposes."""
        return self.repair(strings, random)

    def checked(self, name: str, solutions: Any) -> Strings:
        """A user's solution, or several, as arrays or as text."""
        several = [solutions] if isinstance(solutions, str) else solutions
        try:
            if hasattr(several, "__array__"):
                rows = np.array(several)
            else:
                rows = np.array([self.parse(x) if isinstance(x, str) else x for x in several])
            strings = Strings.pack(
                np.atleast_2d(rows) if rows.size else np.empty((0, self.n)), self.n
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        except (TypeError, ValueError):
            raise InputError(
                f"{name} must hold solutions of {self.n} bits each, not {reprlib.repr(solutions)}."
            ) from None
        moved = Strings(self.repair(strings, Random(0)).words ^ strings.words, strings.size)
        for index in np.flatnonzero(moved.rows(dtype=np.uint8).any(axis=1)).tolist():
            x = strings.row(index)
            raise InputError(f"{name}: {self.text(x)} has {x.sum()} ones, so it is not in {self}.")
        return strings

    def text(self, x: Ints) -> str:
        return as_text(x)

    def parse(self, text: str) -> Ints:
        """The inverse of `text`. The bits may also stand apart, as numbers or truth values."""
        digits = "".join(map(_digits, cells(text)))
        if len(digits) != self.n or digits.strip("01"):
            raise InputError(f"{reprlib.repr(text)} is not a string of {self.n} 0s and 1s.")
        return np.frombuffer(digits.encode(), np.uint8).astype(np.int64) - ord("0")

    def encode(self, x: Ints) -> bytes:
        """The stored form."""
        return np.packbits(x).tobytes()


@dataclasses.dataclass(frozen=True)
class Bits(Space):
    """All strings of n bits."""

    kind = "bits"
    free = True


@dataclasses.dataclass(frozen=True)
class Subsets(Space):
    """The strings of n bits with exactly k ones. The function never gets another."""

    kind = "subsets"

    k: Natural

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k > self.n:
            raise InputError(f"k must be at most n = {self.n}, not {self.k}.")

    @property
    def size(self) -> float:
        return (
            min(math.comb(self.n, self.k), 2**64) if min(self.k, self.n - self.k) < 64 else math.inf
        )

    def repair(self, strings: Strings, random: Random) -> Strings:
        words = kernels.subsets.with_ones(random.state, strings.words, strings.size, self.k)
        return strings if np.array_equal(words, strings.words) else Strings(words, strings.size)


@dataclasses.dataclass(frozen=True)
class Halves(Space):
    """The strings with as many 0s as 1s, to within one. Others are infeasible, not refused."""

    kind = "bits"

    def repair(self, strings: Strings, random: Random) -> Strings:
        words = kernels.subsets.balanced(random.state, strings.words, strings.size)
        return Strings(words, strings.size)

    def admit(self, strings: Strings, random: Random) -> Strings:
        return strings


def cells(text: str) -> list[str]:
    return re.findall(r"""[^\s,;\[\]()'"]+""", text)


def _digits(cell: str) -> str:
    if number := re.fullmatch(r"([01])(\.0*)?(e[+-]?0+)?", cell, re.IGNORECASE):
        return number[1]
    return {"false": "0", "true": "1"}.get(cell.lower(), cell)
