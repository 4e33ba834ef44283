"""Overrides in Hydra's grammar, as a key and the values of its axis."""

import re
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString, RangeSweep
from hydra.errors import HydraException

from eda_core import InputError

MAX_CELLS = 100_000
# `name=007` and `problem.path=1e3` are text, whatever they look like.
_TEXT_KEYS = ("name", "description", "problem.path")
_SWEEP = re.compile(r"(range|choice|sort|shuffle|interval|glob|tag|int|float|str|bool)\(.*", re.S)
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[]*[)\]])")


def parse_override(text: str) -> tuple[str, list[Any] | None]:
    """The key and its values; None where `~key` takes the key out."""
    key, equals, value = text.partition("=")
    if key.startswith("~"):
        return key[1:], None
    key = key.lstrip("+").strip()
    if not (key and equals and value.strip()):
        raise InputError(f"'{text}' is not an override. Write KEY=VALUE, as in trials=50.")
    if key in _TEXT_KEYS and not set(value) & set("'\",\\"):
        return key, [value]
    return key, parse_values(key, value)


def is_sweep(value: Any) -> bool:
    return isinstance(value, str) and _SWEEP.fullmatch(value) is not None


def parse_values(key: str, text: str) -> list[Any]:
    parser = OverridesParser.create()
    try:
        override = parser.parse_override(f"key={text}")
        sweep = override.value()
        if isinstance(sweep, RangeSweep):
            _check_range(key, text, sweep)
        if override.is_sweep_override():
            return [_plain(value) for value in override.sweep_iterator()]
        return [sweep]
    except HydraException as error:
        if len(items := _COMMA_OUTSIDE_BRACKETS.split(text)) > 1:
            return [value for item in items for value in parse_values(key, item.strip())]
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
    return value.text if isinstance(value, QuotedString) else value
