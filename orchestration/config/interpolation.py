"""`${…}`, resolved for each cell.

OmegaConf resolves one expression at a time, and is given only the finished values that it names.
So each distinct case is resolved once, and a chain of expressions cannot multiply the work.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import InterpolationKeyError, OmegaConfBaseException

from eda_core import InputError
from orchestration.config.axes import (
    DATA_FILES,
    GROUPS,
    MAX_CELLS,
    MISSING,
    Axis,
    Block,
    is_interpolated,
)
from orchestration.config.documents import MAX_DEPTH
from orchestration.config.formulas import is_formula
from orchestration.config.overrides import check_depth, spread
from orchestration.config.shorthand import CHOICE, nested
from orchestration.messages import unknown

MAX_LENGTH = 10_000
_NAMED = re.compile(r"(?:(?<!\\)\$\{|[:,])\s*['\"]?(\.*[\w.\[\]/-]+)")
_ALIAS = re.compile(r"\$\{\s*([\w.-]+)\s*\}")


def alias_of(axis: Axis) -> str | None:
    """The key that stands for an axis, if that is just `${key}`."""
    only = axis.values[0] if len(axis.values) == 1 else None
    return found[1] if isinstance(only, str) and (found := _ALIAS.fullmatch(only)) else None


def mentions(value: Any) -> set[str]:
    """The keys that the interpolations within a value name, as they are written."""
    if isinstance(value, dict | list):
        return set().union(*map(mentions, value.values() if isinstance(value, dict) else value))
    names = _NAMED.findall(value) if is_interpolated(value) else []
    return {name.replace("[", ".").replace("]", "").rstrip(".") for name in names}


def with_subtrees(block: Block) -> Block:
    """`stop: ${limits}` as one interpolation for each key below `limits`."""
    result = {}
    for key, axis in block.items():
        named = alias_of(axis)
        below = [each for each in block if each.startswith(f"{named}.")] if named else []
        if below and named not in block:
            for each in below:
                last = each.removeprefix(f"{named}.")
                is_choice = key in GROUPS and last in ("name", "_target_")
                result[key if is_choice else f"{key}.{last}"] = axis.of([f"${{{each}}}"])
        else:
            result.setdefault(key, axis)
    return result


class Interpolator:
    def __init__(self) -> None:
        self._values: dict[Any, Any] = {}

    def resolved(
        self, block: Block, wanted: Iterable[str], numeric: Collection[str] = ()
    ) -> Iterator[Block]:
        """The block, once for each combination of the values that the wanted keys refer to.

        The values of `numeric` keys may be formulas.
        """
        needs: dict[str, dict[str, bool]] = {}
        for key in wanted:
            if any(map(is_interpolated, block[key].values)):
                self._order(block, key, needs, [])
        pinned = {ref for refs in needs.values() for ref, whole in refs.items() if not whole}
        cases: list[tuple[Block, Block]] = [({}, {})]  # the axes so far: whole, and as pinned
        for key, refs in needs.items():
            grown = []
            for whole, chosen in cases:
                given = {r: whole[r].values if refs[r] else chosen[r].values[0] for r in refs}
                axis = self._axis(key, block[key], given, numeric)
                for values in [[each] for each in axis.values] if key in pinned else [axis.values]:
                    grown.append((whole | {key: axis}, chosen | {key: axis.of(values)}))
                if len(grown) > MAX_CELLS:
                    raise InputError(
                        f"The values that interpolations refer to pass the limit of {MAX_CELLS:,} "
                        "cells. Take fewer values, or split the study."
                    )
            cases = grown
        return (block | chosen for _, chosen in cases)

    def _order(self, block: Block, key: str, needs: dict[str, Any], path: list[str]) -> None:
        """Enter a key into `needs` after all that it refers to."""
        if key in needs:
            return
        if len(path) > MAX_DEPTH:
            raise InputError(f"From {path[0]}, interpolations pass the limit of {MAX_DEPTH} steps.")
        refs = {}
        for text in filter(is_interpolated, block[key].values):
            check_depth(key, text)
            for ref, is_exact, is_whole in _references(block, key, text):
                if ref in (*path, key):
                    if is_exact:
                        raise InputError(
                            f"{ref} refers to itself: {' → '.join([*path, key, ref])}."
                        )
                    continue
                self._order(block, ref, needs, [*path, key])
                refs[ref] = is_whole
        needs[key] = refs

    def _axis(self, key: str, axis: Axis, given: dict[str, Any], numeric: Collection[str]) -> Axis:
        if not any(map(is_interpolated, axis.values)):
            return axis
        values: list[Any] = []
        for value in axis.values:
            if not is_interpolated(value):
                values.append(value)
            elif (alias := _ALIAS.fullmatch(value)) and alias[1] in given:
                values += spread(key, given[alias[1]])
            else:
                # `2*${population}` is twice all of `n+10`.
                parts = {
                    ref: f"({each})" if ref in numeric and _is_sum(each) else each
                    for ref, each in given.items()
                }
                if (case := (key, value, repr(parts))) not in self._values:
                    self._values[case] = _resolve(key, value, parts)
                values += spread(key, self._values[case])
        return axis.of(values)


def _is_sum(value: Any) -> bool:
    return isinstance(value, str) and value != "n" and is_formula(value)


def _references(block: Block, key: str, text: str) -> Iterator[tuple[str, bool, bool]]:
    """Each key that an expression may need; whether it surely does; whether as a whole list."""
    names = _NAMED.findall(_standard(text))
    if text.count("${") > 1 and re.search(r"\$\{[^}]*\$\{", text):  # A value may name a key.
        names += [v for n in names if n in block for v in block[n].values if isinstance(v, str)]
    for name in names:
        if dots := len(name) - len(name.lstrip(".")):
            name = ".".join([*key.split(".")[:-dots], name[dots:]])
        name = name.replace("[", ".").replace("]", "").rstrip(".").removesuffix(f".{CHOICE}")
        name = (
            name[:-5]
            if name[:-5] in GROUPS and name.endswith(".name") and name not in block
            else name
        )
        parent, _, last = name.rpartition(".")
        if name in block:
            is_indexed = bool(re.search(rf"{re.escape(name)}[.\[]\$", text))
            yield name, True, is_indexed or key in DATA_FILES
        elif parent in block and last.isdecimal():
            yield parent, True, True
        else:
            yield from ((each, False, False) for each in block if each.startswith(f"{name}."))


def _standard(text: str) -> str:
    """With Hydra's own values and the name of a choice as plain keys."""
    text = text.replace("${hydra:", "${hydra.")
    return re.sub(r"\$\{\s*(algorithm|problem)\s*\}", rf"${{\1.{CHOICE}}}", text)


def _resolve(key: str, text: str, given: Mapping[str, Any]) -> Any:
    _register_resolvers()
    values = {ref: escaped(value) for ref, value in given.items()}
    for group in GROUPS:
        if group in values:
            values.setdefault(f"{group}.name", values[group])
    # Beside the key, so that `${.alpha}` finds its way.
    place = f"{key.rpartition('.')[0]}._value_".lstrip(".")
    try:
        config = OmegaConf.create(nested(values | {place: _standard(text)}))
        value = OmegaConf.select(config, place, throw_on_missing=True)
        value = OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
    except InterpolationKeyError as error:
        found = re.search(r"key '([^']*)'", str(error))
        raise unknown(f"key in {key}={text}:", found and found[1], (), listed=False) from None
    except (OmegaConfBaseException, RecursionError) as error:
        cause = "a value that it needs is ???" if MISSING in given.values() else str(error)
        raise InputError(f"{key}={text} cannot be resolved: {cause.splitlines()[0]}.") from None
    if isinstance(value, str) and len(value) > MAX_LENGTH:
        raise InputError(f"{key} grows past the limit of {MAX_LENGTH:,} characters.")
    return value


def escaped(value: Any) -> Any:
    """With each `${` as text, which would else be read as an interpolation."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


@cache
def _register_resolvers() -> None:
    """Hydra's own, such as `${now:%Y}`."""
    from hydra.core.utils import setup_globals

    setup_globals()
