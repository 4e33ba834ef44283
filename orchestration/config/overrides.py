"""Overrides in Hydra's grammar, as a key and the values of its axis."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString, RangeSweep
from hydra.errors import HydraException

from eda_core import InputError
from orchestration.config.axes import (
    GROUPS,
    MAX_CELLS,
    MAY_BE_EMPTY,
    TEXT_KEYS,
    is_interpolated,
)
from orchestration.config.documents import MAX_DEPTH
from orchestration.config.launcher import LAUNCHER_KEYS
from orchestration.config.shorthand import flat

_SWEEP = re.compile(r"(range|choice|sort|shuffle|interval|glob|tag|int|float|str|bool)\(.*", re.S)
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[{]*[)\]}])")
parser = cache(OverridesParser.create)


def parse_overrides(texts: Iterable[str]) -> tuple[dict[str, list[Any]], list[str]]:
    """The values of each key, and the keys that `~key` takes out."""
    given: dict[str, Any] = {}
    removed = []
    for text in texts:
        key, equals, value = text.partition("=")
        if key.startswith("~"):
            removed.append(key[1:])
            continue
        key, value = key.lstrip("+").strip(), value.strip()
        if not (key and equals and value):
            raise InputError(f"'{text}' is not an override. Write KEY=VALUE, as in trials=50.")
        is_list = key in LAUNCHER_KEYS and (value.startswith("[") or value == "null")
        if key in TEXT_KEYS and not (is_list or set(value) & set("'\",\\")):
            given[key] = [value]
        elif len(values := parse_values(key, value)) == 1 and isinstance(values[0], dict):
            given |= flat({key: values[0]}, ())
        else:
            given[key] = values
    for key in given.keys() & {f"{group}.name" for group in GROUPS}:
        if key.replace("name", "_target_") in given:
            given[key] = given[key][0]
    return {key: spread(key, value) for key, value in flat(given).items()}, removed


def spread(key: str, given: Any) -> list[Any]:
    """The values of an axis, written as one value, a list or a sweep."""
    values: list[Any] = []
    for value in given if isinstance(given, list) else [given]:
        if isinstance(value, list):
            values += value
        elif is_interpolated(value):
            values.append(value)
        elif is_sweep(value) and key not in ("name", "description"):
            values += parse_values(key, value)
        elif key in GROUPS and isinstance(value, str):
            values += [each.strip() for each in value.split(",")]
        else:
            values.append(value)
    if (not values and key not in MAY_BE_EMPTY) or (key in GROUPS and None in values):
        raise InputError(f"{key} has no values. Give at least one, or leave the key out.")
    return values


def check_depth(key: str, text: str) -> None:
    """The grammars of Hydra and OmegaConf take ever longer with each level, and then overflow."""
    steps = ((each in "([{") - (each in ")]}") for each in re.findall(r"[][(){}]", text))
    if max(accumulate(steps), default=0) > MAX_DEPTH // 4:
        raise InputError(
            f"The value of {key} passes the limit of {MAX_DEPTH // 4} nested brackets."
        )


def is_sweep(value: Any) -> bool:
    return isinstance(value, str) and _SWEEP.fullmatch(value) is not None


def parse_values(key: str, text: str) -> list[Any]:
    check_depth(key, text)
    if re.fullmatch(r"\d{1,3}(,\d{3})*,0\d\d(,\d{3})*", text):
        raise InputError(f"{key}={text}: a comma makes an axis. Write {text.replace(',', '')}.")
    try:
        override = parser().parse_override(f"key={text}")
        sweep = override.value()
        if isinstance(sweep, Glob):  # Only the study's config groups can tell what it matches.
            return [sweep]
        if isinstance(sweep, RangeSweep):
            _check_range(key, text, sweep)
        if override.is_sweep_override():
            return [_plain(value) for value in override.sweep_iterator()]
        return [_plain(sweep)]
    except HydraException as error:
        if len(items := _COMMA_OUTSIDE_BRACKETS.split(text)) > 1:
            items = [item.strip() for item in items if item.strip()]
            return [value for item in items for value in parse_values(key, item)]
        if is_sweep(text):
            raise InputError(
                f"{key}={text} is not a list of values: {str(error).splitlines()[0]}. "
                "Write them with commas, or as range(START,STOP,STEP)."
            ) from None
        # Formulas with brackets, patterns and accented letters lie outside Hydra's grammar.
        return [text]


def _check_range(key: str, text: str, sweep: RangeSweep) -> None:
    span = (sweep.stop or 0) - (sweep.start or 0)
    if not (sweep.step and 0 < span / sweep.step <= MAX_CELLS):
        raise InputError(
            f"{key}={text} must give from 1 to {MAX_CELLS:,} values. Check its ends and its step."
        )


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        # A range adds its step in binary: 0.30000000000000004 and 0.3 must be one cell.
        return (
            short if abs((short := float(f"{value:.12g}")) - value) < 1e-15 * abs(value) else value
        )
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
