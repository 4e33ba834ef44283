"""Reading the store: one SQLite file, which any number of processes may open."""

import itertools
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from eda_core import InputError
from orchestration.home import eda_home
from orchestration.messages import unknown
from orchestration.recipes import Recipe, digest, sized
from orchestration.store.connection import connect, damaged, explained, is_locked
from orchestration.store.records import KEPT_TRIALS, CellFacts, Failure, Job, JournalPart, Trial
from orchestration.usercode.uses import Uses, unpack_uses
from orchestration.usercode.workspace import Workspace

# A name, which means its latest definition; `NAME@NUMBER`; or the id of a definition.
StudyKey = str | int
_CELL = "cells.id, cells.hash, revision, cells.recipe, cells.facts, uses"
_CELLS = (
    "SELECT coalesce(entries.cell, probes.cell) FROM entries "
    "LEFT JOIN probes USING (search) WHERE study = ?"
)


@dataclass(frozen=True)
class Study:
    """One definition of a study."""

    id: int
    name: str
    number: int
    is_latest: bool  # of its name
    lineage: str
    config: dict[str, Any]  # resolved: every default is written out
    provenance: dict[str, Any]  # package versions and git commit
    updated: str

    @property
    def numbered(self) -> str:
        return f"{self.name}@{self.number}"

    @property
    def title(self) -> str:
        """What commands know it by."""
        return self.name if self.is_latest else self.numbered


class _Described:
    settings: dict[str, Any]
    recipe_json: str
    facts_json: str

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.from_json(self.recipe_json)

    @cached_property
    def facts(self) -> CellFacts:
        return CellFacts(**json.loads(self.facts_json))

    @property
    def in_force(self) -> dict[str, Any]:
        """The settings, with the limit that applies where the study has set none."""
        limit = self.facts.default_limit
        return self.settings | ({} if limit is None else {"stop.max_generations": limit})


@dataclass(frozen=True)
class Cell(_Described):
    """A cell as one study sees it: only the trials with an index below `trials` belong."""

    settings: dict[str, Any]  # algorithm, problem, n, population, then dotted keys
    trials: int
    search: str | None  # the hash of the search that probes this size
    id: int
    hash: str
    revision: int  # grows whenever a trial or a failure of the cell is stored
    recipe_json: str = field(repr=False)
    facts_json: str = field(repr=False)
    uses: str | None = None  # the digest of what its code has used


@dataclass(frozen=True)
class StoredSearch(_Described):
    hash: str
    settings: dict[str, Any]
    result: dict[str, Any] | None  # as the search gave it; None until it ends
    cells: list[Cell]  # the sizes probed so far, rising
    recipe_json: str = field(repr=False)
    facts_json: str = field(repr=False)


class Store:
    """Open the store of `home` (default: `EDA_HOME`). Use one object in one thread at a time.

    Without `upgrade`, the file of an older format is left as it is.
    """

    _writes = False

    def __init__(self, home: Path | str | None = None, *, upgrade: bool = True) -> None:
        self.home = Path(home).resolve() if home else eda_home()
        self.path = self.home / "store.db"
        if not (self._writes or self.path.exists()):
            raise InputError(
                f"There are no studies in {self.home}. Run one with `eda run`, or set EDA_HOME."
            )
        self._db = connect(self.path, write=self._writes, upgrade=upgrade)
        self._workspace = Workspace(self.file)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error:
            with explained(self.path):
                raise

    def _value(self, query: str, *parameters: Any) -> Any:
        rows = self._rows(query, *parameters)
        return rows[0][0] if rows else None

    def _json(self, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise damaged(self.path) from None

    def check(self) -> None:
        """Raise if the file is damaged. Counts come from an index, and would not show that."""
        if self._value("PRAGMA quick_check(1)") != "ok":
            raise damaged(self.path)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All reads within see one state of the store. Writers go on meanwhile."""
        self._db.execute("SAVEPOINT snapshot")
        try:
            yield
        finally:
            with suppress(sqlite3.DatabaseError):  # After a damaged page, which has been reported.
                self._db.execute("RELEASE snapshot")

    def studies(self) -> list[str]:
        """The names, that of the last run last."""
        query = "SELECT name FROM studies GROUP BY name ORDER BY max(turn)"
        return [name for (name,) in self._rows(query)]

    def definitions(self, name: str | None = None) -> list[Study]:
        """Every definition of a name, or of all, that of the last run last."""
        query = "SELECT id FROM studies WHERE name = coalesce(?, name) ORDER BY turn"
        return [self.study(study) for (study,) in self._rows(query, name)]

    def find_study(self, name: str) -> int | None:
        query = "SELECT id FROM studies WHERE name = ? ORDER BY turn DESC LIMIT 1"
        stem, _, number = name.rpartition("@")
        numbered = "SELECT id FROM studies WHERE name = ? AND number = ?"
        return self._value(query, name) or self._value(numbered, stem, number)

    def _id(self, study: StudyKey) -> int:
        if isinstance(study, int):
            return study
        if found := self.find_study(study):
            return found
        earlier = [each.numbered for each in self.definitions(study.rpartition("@")[0])]
        raise unknown("study", study, earlier or self.studies())

    def study(self, study: StudyKey) -> Study:
        ((key, name, number, is_latest, lineage, config, provenance, updated),) = self._rows(
            "SELECT id, name, number, turn = (SELECT max(turn) FROM studies WHERE name = s.name), "
            "lineage, config, provenance, updated FROM studies AS s WHERE id = ?",
            self._id(study),
        )
        described = self._json(config), self._json(provenance), updated
        return Study(key, name, number, bool(is_latest), lineage, *described)

    def covers(self, study: int, other: int) -> bool:
        """Whether a definition has every trial and every search of another."""
        return not self._value(
            "SELECT 1 FROM entries AS old LEFT JOIN searches ON search = id WHERE study = ?2 "
            "AND NOT EXISTS (SELECT 1 FROM entries INDEXED BY entries_by_cell "
            "  WHERE study = ?1 AND cell = old.cell AND trials >= old.trials) "
            "AND (hash IS NULL OR hash NOT IN "
            "  (SELECT hash FROM entries JOIN searches ON search = id WHERE study = ?1)) LIMIT 1",
            study,
            other,
        )

    def cells(self, study: StudyKey) -> list[Cell]:
        """The cells of a study's grid, without the sizes that its searches probe."""
        rows = self._rows(
            f"SELECT settings, trials, {_CELL} FROM entries JOIN cells ON cell = id "
            "WHERE study = ? ORDER BY position",
            self._id(study),
        )
        return [Cell(self._json(text), trials, None, *fields) for text, trials, *fields in rows]

    def searches(self, study: StudyKey) -> list[StoredSearch]:
        rows = self._rows(
            "SELECT id, hash, settings, result, recipe, facts FROM entries "
            "JOIN searches ON search = id WHERE study = ? ORDER BY position",
            self._id(study),
        )
        searches = []
        for search, name, text, result, *described in rows:
            settings = self._json(text)
            probes = self._rows(
                f"SELECT population, trials, {_CELL} FROM probes JOIN cells ON cell = id "
                "WHERE search = ? ORDER BY population",
                search,
            )
            cells = [
                Cell(sized(settings, size), count, name, *rest) for size, count, *rest in probes
            ]
            result = result and self._json(result)
            searches.append(StoredSearch(name, settings, result, cells, *described))
        return searches

    def all_cells(self, study: StudyKey) -> list[Cell]:
        """The grid's cells, then those that the searches probe."""
        return self.cells(study) + [c for search in self.searches(study) for c in search.cells]

    def find_cell(self, cell_hash: str) -> Cell | None:
        """A cell without settings or a number of trials, whether or not a study has it."""
        rows = self._rows(f"SELECT {_CELL} FROM cells WHERE hash = ?", cell_hash)
        return Cell({}, 0, None, *rows[0]) if rows else None

    def versions(self, key: str) -> list[tuple[int, str | None, bool]]:
        """The cells of one recipe: the id, the digest of the uses, and whether it has a trial."""
        return self._rows(
            "SELECT id, uses, EXISTS (SELECT 1 FROM trials WHERE cell = id) AS begun FROM cells "
            "WHERE key = ? ORDER BY begun DESC, id",
            key,
        )

    def lineages(self, cell_id: int) -> set[str]:
        """Those of the studies that have a cell."""
        query = (
            "SELECT lineage FROM entries JOIN studies ON study = id WHERE cell = ?1 "
            "OR search IN (SELECT search FROM probes WHERE cell = ?1)"
        )
        return {lineage for (lineage,) in self._rows(query, cell_id)}

    def uses(self, name: str | None) -> Uses:
        """What the code of a cell has used, by `Cell.uses`."""
        if name is None:
            return {}
        listing = self._value("SELECT listing FROM uses WHERE digest = ?", name)
        if listing is None or digest(listing.encode()) != name:
            raise damaged(self.path)
        return unpack_uses(listing)

    def used_in(self, study: int, project: int) -> list[str]:
        """The distinct `Cell.uses` of a definition's cells in one of its projects."""
        query = (
            "SELECT DISTINCT uses FROM entries LEFT JOIN probes USING (search) JOIN cells "
            "ON id = coalesce(entries.cell, probes.cell) WHERE study = ? AND project = ?"
        )
        return [name for (name,) in self._rows(query, study, project)]

    def columns(
        self, cell_id: int, numbers: range, names: Sequence[str], table: str = "trials"
    ) -> list[tuple[Any, ...]]:
        """Some fields of `Trial` (or of `Failure`) for a cell's trials, in order of index."""
        return self._rows(
            f"SELECT {', '.join(names)} FROM {table} "
            "WHERE cell = ? AND number >= ? AND number < ? ORDER BY number",
            cell_id,
            numbers.start,
            numbers.stop,
        )

    def trials(self, cell: Cell, limit: int | None = None) -> list[Trial]:
        """A cell's finished trials; with `limit`, only those with an index below it."""
        numbers = range(cell.trials if limit is None else min(limit, cell.trials))
        return [Trial(*row) for row in self.columns(cell.id, numbers, Trial._fields)]

    def kept_trials(self, cell: Cell) -> list[Trial]:
        """The trials of a cell that hold networks."""
        return [trial for trial in self.trials(cell, KEPT_TRIALS) if trial.packed_networks]

    def failures(self, cell: Cell) -> list[Failure]:
        rows = self.columns(cell.id, range(cell.trials), Failure._fields, "failures")
        return [Failure(*row) for row in rows]

    def count(self, cell_id: int, numbers: range, table: str = "trials") -> int:
        """How many of these trials are finished (or, from "failures", have failed)."""
        query = f"SELECT count(*) FROM {table} WHERE cell = ? AND number >= ? AND number < ?"
        return self._value(query, cell_id, numbers.start, numbers.stop)

    def seconds(self, cell: Cell) -> float:
        query = "SELECT total(seconds) FROM trials WHERE cell = ? AND number < ?"
        return self._value(query, cell.id, cell.trials)

    def size(self, study: StudyKey) -> int:
        """Its cells and searches."""
        return self._value("SELECT count(*) FROM entries WHERE study = ?", self._id(study))

    def revision(self, study: int) -> int:
        """It grows with each write to one of a definition's cells."""
        return self._value(f"SELECT sum(revision) FROM cells WHERE id IN ({_CELLS})", study) or 0

    def progress(self, study: int) -> tuple[int, int]:
        """The trials in a definition's cells, and the evaluations in their journals."""
        trials = self._value(f"SELECT count(*) FROM trials WHERE cell IN ({_CELLS})", study)
        query = f"SELECT sum(length(scores)) / 8 FROM journals WHERE cell IN ({_CELLS})"
        return trials, self._value(query, study) or 0

    def journalled(self) -> list[tuple[int, int]]:
        """The trials that have a journal: each one's cell and index."""
        return self._rows("SELECT DISTINCT cell, number FROM journals")

    def journal(self, cell_id: int, number: int) -> JournalPart | None:
        query = "SELECT * FROM journals WHERE cell = ? AND number = ? ORDER BY first"
        parts, scores = [JournalPart(*row[2:]) for row in self._rows(query, cell_id, number)], []
        end = 0
        for part, after in itertools.zip_longest(parts, parts[1:]):
            if part.first != end:  # Two runs have written it at once.
                return None
            scores.append(part.scores[: after and 8 * (after.first - part.first)])
            end += len(scores[-1]) // 8
        return parts[-1]._replace(first=0, scores=b"".join(scores)) if parts else None

    def jobs(self) -> list[Job]:
        """The last one last."""
        return [Job(*row) for row in self._rows("SELECT study, job, log FROM jobs ORDER BY rowid")]

    def file(self, name: str) -> bytes:
        content = self._value("SELECT content FROM files WHERE digest = ?", name)
        if content is None or digest(content) != name:
            raise damaged(self.path)
        return content

    def problem(self, cell: Cell, index: int = 0) -> Any:
        """The problem of a trial, rebuilt; None if that would run a user's code."""
        part = cell.recipe.problem
        return None if part.has_code else self._workspace.build("problem", part, index)

    def lock_of(self, lineage: str) -> Path:
        return self.home / "locks" / f"{lineage}.lock"

    def is_running(self, study: StudyKey) -> bool:
        lineage = self._value("SELECT lineage FROM studies WHERE id = ?", self._id(study))
        query = "SELECT id FROM studies WHERE lineage = ? ORDER BY turn DESC LIMIT 1"
        return self._value(query, lineage) == self._id(study) and is_locked(self.lock_of(lineage))
