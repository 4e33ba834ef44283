"""How a study's runs stand in MLflow's table: their names, their order and the columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from orchestration.analysis.labels import is_number, symbol
from orchestration.recipes import FORMULA

Settings = Mapping[str, Any]
_FIRST = ("algorithm", "problem", "n", "population")


class Layout:
    def __init__(self, runs: Mapping[str, Settings]) -> None:
        self._within_pairs = _varying(list(runs.values()))
        keys = dict.fromkeys([*_FIRST, *(key for settings in runs.values() for key in settings)])
        self.varying = [
            key
            for key in keys
            if key in self._within_pairs
            or (key in _FIRST and len({str(each.get(key)) for each in runs.values()}) > 1)
        ]
        # Along a row of sizes, success rises.
        by = sorted(
            self.varying, key=lambda key: (not key.startswith("problem"), key == "population")
        )
        ranked = sorted(runs, key=lambda run: [_rank(runs[run].get(key)) for key in by])
        # MLflow sorts parameters and tags as text.
        self.order = {run: f"{place:06d}" for place, run in enumerate(ranked)}
        self.widths = {
            key: _pixels(key, {str(each.get(key)) for each in runs.values()})
            for key in self.varying
        }
        self._symbols = Counter(map(symbol, self.varying))
        self.names = {run: self._name(settings) for run, settings in runs.items()}

    def _name(self, settings: Settings) -> str:
        """Such as `lfda α=0.25 isopeak-25 N=500`: the table cuts off the end."""

        def spelt(keys: Sequence[str]) -> list[str]:
            return [
                f"{symbol(key) if self._symbols[symbol(key)] == 1 else key}="
                f"{PurePath(value).name if key == 'problem.path' else value}"
                for key in keys
                if (value := settings.get(key)) is not None
            ]

        others = [key for key in self.varying if key not in _FIRST]
        own = [key for key in others if key.startswith("algorithm.")]
        words = [str(settings["algorithm"]), *spelt(own), f"{settings['problem']}-{settings['n']}"]
        if settings.get("population") is not None:
            words.append(f"N={settings['population']}")
        return " ".join(words + spelt([key for key in others if key not in own]))[:240]


def _pixels(heading: str, values: set[str]) -> int:
    return min(max(20 + 7 * len(heading), 30 + 8 * max(map(len, values))), 200)


def _rank(value: Any) -> tuple[Any, ...]:
    return (1, value) if is_number(value) else (0,) if value is None else (2, str(value))


def _varying(all_settings: Sequence[Settings]) -> set[str]:
    """The settings that tell two runs of one algorithm and problem apart."""
    first: dict[tuple[Any, ...], Any] = {}
    return {
        key
        for settings in all_settings
        for key, value in settings.items()
        if first.setdefault((settings["algorithm"], settings["problem"], key), value) != value
        if not key.endswith(FORMULA)
    }
