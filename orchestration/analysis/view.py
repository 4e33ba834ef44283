"""The part of a study that a report covers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eda_core import InputError
from orchestration.analysis.labels import Names
from orchestration.analysis.pooling import NEAR_ANSWER, T, pooled, selected, setting_named
from orchestration.analysis.samples import Sample, Sampler
from orchestration.analysis.searches import SearchSample
from orchestration.messages import spell
from orchestration.recipes import FORMULA
from orchestration.store import Cell, Store, StoredSearch, StudyKey

# Their values are draws from one distribution, so the report pools them unless told not to.
REPLICATES = ("problem.instance", "problem.shuffle", "study_seed")


@dataclass(frozen=True)
class Scope:
    """What the user asks of a report."""

    only: Mapping[str, Sequence[str]] | None = None  # setting → the values to keep
    over: Sequence[str] = ()  # settings to pool, beside instances, shuffles and seeds
    apart: bool = False  # do not pool those
    figures: int = 36  # at most


class StudyView:
    """Read it inside `store.snapshot()`, so that a running study holds still."""

    def __init__(self, store: Store, name: StudyKey, scope: Scope | None = None) -> None:
        self.store, self.study, self.scope = store, store.study(name), scope or Scope()
        self.running = store.is_running(self.study.id)
        cells, searches = store.cells(self.study.id), store.searches(self.study.id)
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

    def _groups(self, items: Sequence[T]) -> list[tuple[dict[str, Any], list[T]]]:
        return pooled(items, [k for k in self.over if any(k in item.settings for item in items)])

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.store)

    @cached_property
    def grid(self) -> list[Sample]:
        return [self._sampler.sample(cells, shared) for shared, cells in self._groups(self.cells)]

    @cached_property
    def samples(self) -> list[Sample]:
        """Those of the grid, and for each search a size that it tried near its answer."""
        return self.grid + list(self._near_answers(scaled=False))

    @cached_property
    def rivals(self) -> list[Sample]:
        """As `samples`, but each search is scaled to its answer, so that none is handicapped."""
        return self.grid + list(self._near_answers(scaled=True))

    def _near_answers(self, scaled: bool) -> Iterator[Sample]:
        for answer in self.answers:
            if len(near := list(filter(None, answer.cells_at_answer))) == len(answer.searches):
                tried = [cell.settings["population"] for cell in near]
                sizes = [row["population"] for row in answer.rows] if scaled else tried
                own = {"population": None if sizes[1:] else sizes[0]}
                shared = answer.settings | own | {f"population{FORMULA}": NEAR_ANSWER}
                scales = [size / each for size, each in zip(sizes, tried, strict=True)]
                yield self._sampler.sample(near, shared, scales)

    @cached_property
    def answers(self) -> list[SearchSample]:
        return [SearchSample(self.store, *group) for group in self._groups(self.searches)]

    @cached_property
    def names(self) -> Names:
        return Names([*self.grid, *self.answers])

    @cached_property
    def default_limits(self) -> dict[str, int]:
        """The generations that each algorithm runs for where the study sets no limit."""
        limits = [
            (cell.settings["algorithm"], cell.facts.default_limit) for cell in self.distinct_cells
        ]
        return {algorithm: limit for algorithm, limit in limits if limit is not None}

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
    return setting_named(key, set(known))
