"""The part of a study that a report covers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eda_core import InputError
from orchestration.analysis import tables
from orchestration.analysis.labels import Names
from orchestration.analysis.samples import REPLICATES, Sample, SearchSample, load, selected
from orchestration.messages import spell
from orchestration.store import Cell, Store, StoredSearch


@dataclass(frozen=True)
class Scope:
    """What the user asks of a report."""

    only: Mapping[str, Sequence[str]] | None = None  # setting → the values to keep
    over: Sequence[str] = ()  # settings to pool, beside instances, shuffles and seeds
    apart: bool = False  # do not pool those
    figures: int = 36  # at most


class StudyView:
    """Read it inside `store.snapshot()`, so that a running study holds still."""

    def __init__(self, store: Store, name: str, scope: Scope | None = None) -> None:
        self.store, self.study, self.scope = store, store.study(name), scope or Scope()
        self.running = store.is_running(name)
        cells, searches = store.cells(name), store.searches(name)
        known = _values([*cells, *searches])
        self.only = {_key(key, known): values for key, values in (self.scope.only or {}).items()}
        self.cells, self.searches = selected(cells, self.only), selected(searches, self.only)
        if not self.cells and not self.searches:
            has = {key: ",".join(map(str, list(known[key])[:20])) for key in self.only}
            raise InputError(f"No cell matches --only. The study has {spell(has)}.")
        over = [_key(key, known) for key in self.scope.over]
        if unpooled := {"algorithm", "problem", "n", "population"} & set(over):
            raise InputError(
                f"A report draws its figures along {min(unpooled)}, so it cannot pool that. "
                f"`eda results NAME --over {min(unpooled)}` can."
            )
        known = _values([*self.cells, *self.searches])
        replicates = [key for key in REPLICATES if len(known.get(key, ())) > 1]
        self.over = list(dict.fromkeys(over if self.scope.apart else replicates + over))

    @cached_property
    def _loaded(self) -> tuple[list[Sample], list[SearchSample]]:
        return load(self.store, self.cells, self.searches, self.over)

    @property
    def samples(self) -> list[Sample]:
        """Those of the grid, and one near the answer of each search."""
        return self._loaded[0]

    @property
    def answers(self) -> list[SearchSample]:
        return self._loaded[1]

    @cached_property
    def grid(self) -> list[Sample]:
        return [sample for sample in self.samples if not sample.searched]

    @cached_property
    def names(self) -> Names:
        return Names([*self.grid, *self.answers])

    @cached_property
    def distinct_cells(self) -> list[Cell]:
        """Every cell that holds trials of the study, once."""
        cells = [*self.cells, *(cell for search in self.searches for cell in search.cells)]
        longest: dict[str, Cell] = {}
        for cell in cells:
            if cell.trials > getattr(longest.get(cell.hash), "trials", 0):
                longest[cell.hash] = cell
        return list(longest.values())


def _values(items: Sequence[Cell | StoredSearch]) -> dict[str, dict[Any, None]]:
    """Each setting's values, in order."""
    values: dict[str, dict[Any, None]] = {}
    for item in items:
        for key, value in item.settings.items():
            values.setdefault(key, {})[value] = None
    return values


def _key(key: str, known: Mapping[str, Any]) -> str:
    return tables.setting_named(key, set(known))
