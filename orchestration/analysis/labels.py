"""Which results share a figure, and what they are called there."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from orchestration.analysis.frames import frame_of
from orchestration.analysis.pooling import NEAR_ANSWER, as_given
from orchestration.analysis.samples import Sample
from orchestration.analysis.searches import SearchSample
from orchestration.output.display import narrowed
from orchestration.store import Cell

Item = TypeVar("Item", Sample, SearchSample)
T = TypeVar("T")

_SYMBOLS = {
    "population": "N",
    "algorithm.alpha": "α",
    "algorithm.tau": "τ",
    "algorithm.delta_beta": "Δβ",
    "study_seed": "seed",
}
_GIVEN_AS_FILE = ("problem.path", "problem.function")


@cache
def of_algorithm(key: str) -> bool:
    return key.partition(".")[0] == "algorithm"


@cache
def of_method(key: str) -> bool:
    """Whether a setting says how a problem is attacked, and not what the task is."""
    return of_algorithm(key) or key == "population" or key.startswith("search.")


@cache
def of_task(key: str) -> bool:
    return not of_method(key)


def identity(given: Mapping[str, Any], wanted: Callable[[str], bool]) -> Hashable:
    return tuple([pair for pair in given.items() if pair[1] is not None and wanted(pair[0])])


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def sharing(items: Iterable[Item], wanted: Callable[[str], bool]) -> list[list[Item]]:
    """Groups that agree on the wanted settings."""
    return grouped(items, lambda item: identity(item.given, wanted))


def symbol(key: str) -> str:
    return _SYMBOLS.get(key, key.rpartition(".")[2])


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class Names:
    """Names results by the settings that tell them apart within one study."""

    def __init__(self, items: Sequence[Sample | SearchSample]) -> None:
        settings = frame_of([item.given for item in items])
        self.keys: list[str] = list(narrowed(settings, "plan")) if items else []
        # That τ varies for UMDA is no reason to write it after every other algorithm.
        self._fixed = {
            (name, key)
            for key in self.keys
            if key.startswith(("algorithm.", "problem.")) and key not in _GIVEN_AS_FILE
            for name, count in settings.groupby(key.partition(".")[0])[key].nunique(False).items()
            if count == 1
        }
        variants = dict.fromkeys(identity(item.given, of_algorithm) for item in items)
        self.variants = {variant: number for number, variant in enumerate(variants)}
        # The papers' spelling, where the name is a class's own: LFDA, IsoPeak.
        self.spelling: dict[str, str] = {}
        for item in items:
            cells = item.cells if isinstance(item, Sample) else item.searches[0].cells
            for group in "algorithm", "problem":
                name = item.settings.get(group)
                if cells and name and name not in self.spelling:
                    target = getattr(cells[0].recipe, group).target.rpartition(".")[2]
                    own = target.lower() == name.replace("_", "") and name != "function"
                    self.spelling[name] = target if own else name

    def of(self, item: Sample | SearchSample | Cell, wanted: Callable[[str], bool]) -> str:
        """Such as "LFDA, α = 0.25"."""
        given = as_given(item.settings) if isinstance(item, Cell) else dict(item.given)
        parts = []
        for key in self.keys:
            if (given.get(key.partition(".")[0]), key) in self._fixed:
                given.pop(key, None)
        if any(given.get(key) for key in _GIVEN_AS_FILE):
            given.pop("problem", None)  # The file says more than "file" does.
        leads = of_algorithm if wanted("algorithm") else of_task
        for key in sorted(self.keys, key=lambda key: (not leads(key), key == "population")):
            value = given.get(key)
            if value is None or not wanted(key) or (key, value) == ("population", "search"):
                continue
            if key in ("algorithm", "problem"):
                parts.append(self.spelling.get(value, value))
            elif key in _GIVEN_AS_FILE:
                parts.append(value)
            elif value == NEAR_ANSWER:
                size = item.settings["population"]
                parts.append(f"N = {size:,}" if size else f"N {value}")
            else:
                text = f"{value:,}".removesuffix(".0") if is_number(value) else value
                parts.append(f"{symbol(key)} = {text}")
        return ", ".join(parts)
