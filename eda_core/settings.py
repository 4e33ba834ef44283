"""Kinds of setting with their ranges, and the one check of a value against its kind."""

import dataclasses
import functools
import math
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from eda_core.errors import InputError

MAX_VARIABLES = 10_000_000
MAX_POPULATION = 100_000_000
MAX_POPULATION_BITS = 2**35  # 4 GiB


@dataclasses.dataclass(frozen=True)
class Range:
    least: float = -math.inf
    most: float = math.inf
    above: float = -math.inf

    def __contains__(self, value: float) -> bool:
        return self.above < value < math.inf and self.least <= value <= self.most

    def __str__(self) -> str:
        limits = {"above": self.above, "at least": self.least, "at most": self.most}
        words = [f"{word} {limit:,}" for word, limit in limits.items() if math.isfinite(limit)]
        return " and ".join(words) or "finite"


_NUMBERS = (int, float, np.integer, np.floating)
Natural = Annotated[int, Range(least=0)]
Count = Annotated[int, Range(least=1)]
NonNegative = Annotated[float, Range(least=0)]
Positive = Annotated[float, Range(above=0)]
Share = Annotated[float, Range(above=0, most=1)]
Probability = Annotated[float, Range(least=0, most=1)]
Length = Annotated[int, Range(least=1, most=MAX_VARIABLES)]
PopulationSize = Annotated[int, Range(least=2, most=MAX_POPULATION)]


@functools.cache
def _parts(kind: Any) -> tuple[bool, Any, Range]:
    """Whether None is allowed, the plain type, and the range."""
    optional = get_origin(kind) in (Union, UnionType) and get_args(kind)[1:] == (NoneType,)
    if optional:
        kind = get_args(kind)[0]
    plain, limits = get_args(kind) if get_origin(kind) is Annotated else (kind, Range())
    return optional, plain, limits


def _is_number(value: object) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def checked(name: str, value: Any, kind: Any) -> Any:
    """The value as its kind's own type (100.0 becomes 100), or an error that names the setting."""
    optional, plain, limits = _parts(kind)
    if value is None and optional:
        return None
    if plain is int or plain is float:
        if not _is_number(value):
            raise InputError(f"{name} must be a number, not {value!r}.")
        if value not in limits:
            raise InputError(f"{name} must be {limits}, not {value}.")
        if plain is int and int(value) != value:
            raise InputError(f"{name} must be a whole number, not {value}.")
        return plain(value)
    if plain is bool:
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        return bool(value)
    if get_origin(plain) is Literal and value not in get_args(plain):
        choices = ", ".join(map(str, get_args(plain)))
        raise InputError(f"{name} must be one of {choices}, not {value!r}.")
    return value


@functools.cache
def _kinds(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


def read_annotations(cls: type) -> None:
    """Do now what the first `check_fields` of a class would, so that no fork has to."""
    for kind in _kinds(cls).values():
        _parts(kind)


def check_fields(settings: Any) -> None:
    """Check each field of a dataclass against its annotation."""
    for name, kind in _kinds(settings.__class__).items():
        object.__setattr__(settings, name, checked(name, getattr(settings, name), kind))
