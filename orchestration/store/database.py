"""The record of every study and trial: one SQLite file, which any number of processes may open."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from eda_core import InputError
from orchestration.errors import StoreError
from orchestration.home import eda_home
from orchestration.messages import say, unknown
from orchestration.recipes import Recipe, identify, sized
from orchestration.store.records import KEPT_TRIALS, Failure, Trial
from orchestration.usercode.workspace import Workspace

FORMAT_VERSION = 1
_LOCK_SECONDS = 600


@dataclass(frozen=True)
class Study:
    name: str
    config: dict[str, Any]  # resolved: every default is written out
    provenance: dict[str, Any]  # package versions and git commit
    updated: str


@dataclass(frozen=True)
class Entry:
    """One point of a study's grid: a cell and its number of trials, or a search."""

    settings: dict[str, Any]  # by the names that tables show
    recipe: Recipe
    trials: int | None
    search: str | None = None  # the hash of the search


@dataclass(frozen=True)
class Cell:
    """A cell as one study sees it: only the trials with an index below `trials` belong."""

    id: int
    hash: str
    settings: dict[str, Any]  # algorithm, problem, n, population, then dotted keys
    trials: int
    revision: int  # grows whenever a trial or a failure of the cell is stored
    search: str | None  # the hash of the search that probes this size
    recipe_json: str = field(repr=False)

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.from_json(self.recipe_json)


@dataclass(frozen=True)
class StoredSearch:
    hash: str
    settings: dict[str, Any]
    result: dict[str, Any] | None  # None until the search ends
    cells: list[Cell]  # the sizes probed so far, rising


class Store:
    """Open the store of `home` (default: `EDA_HOME`). Use one object in one thread at a time."""

    def __init__(self, home: Path | None = None, *, create: bool = False) -> None:
        self.home = Path(home).resolve() if home else eda_home()
        self.path = self.home / "store.db"
        if not (create or self.path.exists()):
            raise InputError(
                f"There are no studies in {self.home}. Run one with `eda run`, or set EDA_HOME."
            )
        try:
            self.home.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                self.path, _LOCK_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._check_format()
        except (OSError, sqlite3.OperationalError) as error:
            raise StoreError(
                f"Cannot open {self.path}: {error}. "
                "EDA_HOME must be a folder that you may write to, on a disk with free space."
            ) from error
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path} is not a store ({error}). Move it away, or set another EDA_HOME."
            ) from error
        self.workspace = Workspace(self.file)

    def _check_format(self) -> None:
        if self._value("PRAGMA user_version") == 0:
            # Turning on the write-ahead log does not wait for SQLite's own locks.
            with FileLock(self.home / "store.lock"):
                if self._value("PRAGMA user_version") == 0:
                    schema = Path(__file__).with_name("schema.sql").read_text()
                    self._db.executescript(
                        f"PRAGMA journal_mode = WAL; BEGIN; {schema}"
                        f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
                    )
        if (version := self._value("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, newer than the {FORMAT_VERSION} that "
                "this release reads. Upgrade edalab, or set another EDA_HOME."
            )
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()
        self.workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _value(self, query: str, *parameters: Any) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row and row[0]

    # Reading

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All reads within see one state of the store. Writers go on meanwhile."""
        self._db.execute("SAVEPOINT snapshot")
        try:
            yield
        finally:
            self._db.execute("RELEASE snapshot")

    def studies(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM studies ORDER BY updated")]

    def study(self, name: str) -> Study:
        query = "SELECT config, provenance, updated FROM studies WHERE name = ?"
        if (row := self._db.execute(query, (name,)).fetchone()) is None:
            raise unknown("study", name, self.studies())
        return Study(name, json.loads(row[0]), json.loads(row[1]), row[2])

    def cells(self, study: str) -> list[Cell]:
        """The cells of a study's grid, without the sizes that its searches probe."""
        rows = self._db.execute(
            "SELECT id, hash, settings, trials, revision, recipe FROM entries "
            "JOIN cells ON cell = id WHERE study = ? ORDER BY position",
            (study,),
        )
        return [
            Cell(key, hash_, json.loads(settings), trials, revision, None, recipe)
            for key, hash_, settings, trials, revision, recipe in rows
        ]

    def searches(self, study: str) -> list[StoredSearch]:
        rows = self._db.execute(
            "SELECT hash, settings, result FROM entries JOIN searches ON search = hash "
            "WHERE study = ? ORDER BY position",
            (study,),
        ).fetchall()
        searches = []
        for search, text, result in rows:
            settings = json.loads(text)
            probes = self._db.execute(
                "SELECT id, hash, population, trials, revision, recipe FROM probes "
                "JOIN cells ON cell = id WHERE search = ? ORDER BY population",
                (search,),
            )
            cells = [
                Cell(key, hash_, sized(settings, population), trials, revision, search, recipe)
                for key, hash_, population, trials, revision, recipe in probes
            ]
            searches.append(StoredSearch(search, settings, result and json.loads(result), cells))
        return searches

    def all_cells(self, study: str) -> list[Cell]:
        """The grid's cells, then those that the searches probe."""
        return self.cells(study) + [c for search in self.searches(study) for c in search.cells]

    def find_cell(self, cell_hash: str) -> tuple[int, Recipe] | None:
        """A cell's id and recipe, whether or not a study still has it."""
        query = "SELECT id, recipe FROM cells WHERE hash = ?"
        row = self._db.execute(query, (cell_hash,)).fetchone()
        return row and (row[0], Recipe.from_json(row[1]))

    def columns(
        self, cell_id: int, numbers: range, names: Sequence[str], table: str = "trials"
    ) -> list[tuple[Any, ...]]:
        """Some fields of `Trial` (or of `Failure`) for a cell's trials, in order of index."""
        return self._db.execute(
            f"SELECT {', '.join(names)} FROM {table} "
            "WHERE cell = ? AND number >= ? AND number < ? ORDER BY number",
            (cell_id, numbers.start, numbers.stop),
        ).fetchall()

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

    def file(self, digest: str) -> bytes:
        return self._value("SELECT content FROM files WHERE digest = ?", digest)

    def problem(self, cell: Cell, index: int = 0) -> Any:
        """The problem that a trial of the cell ran on, rebuilt from the store alone."""
        return self.workspace.build(cell.recipe.problem, index)

    def is_running(self, study: str) -> bool:
        try:
            with self._run_lock(study).acquire(blocking=False):
                return False
        except Timeout:
            return True

    # Writing

    def _run_lock(self, study: str) -> FileLock:
        return FileLock(self.home / "locks" / f"{identify(study)}.lock")

    @contextmanager
    def running(self, study: str) -> Iterator[None]:
        """A second run of one study waits for the first, and so repeats nothing."""
        if self.is_running(study):
            say(f"Another run of '{study}' is under way. Waiting for it to end.")
        with self._run_lock(study):
            yield

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield self._db
        except sqlite3.OperationalError as error:
            raise StoreError(
                f"Cannot write to {self.path}: {error}. What is stored is safe. "
                "Free some disk space and run the same command to go on."
            ) from error

    def cell_id(self, recipe: Recipe) -> int:
        """The id of a recipe's cell, which is added if it is new."""
        if known := self._value("SELECT id FROM cells WHERE hash = ?", recipe.hash):
            return known
        with self._transaction():
            return self._cell_id(recipe)

    def _cell_id(self, recipe: Recipe) -> int:
        known = self._value("SELECT id FROM cells WHERE hash = ?", recipe.hash)
        insert = "INSERT INTO cells (hash, recipe) VALUES (?, ?) RETURNING id"
        return known or self._value(insert, recipe.hash, recipe.to_json())

    def define(
        self,
        name: str,
        config: Mapping[str, Any],
        provenance: Mapping[str, Any],
        entries: Iterable[Entry],
        files: Mapping[str, bytes],
    ) -> None:
        """Make this a study's current definition. Earlier trials stay."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._transaction() as db:
            db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", files.items())
            db.execute(
                "REPLACE INTO studies VALUES (?, ?, ?, ?)",
                (name, json.dumps(config), json.dumps(provenance), now),
            )
            db.execute("DELETE FROM entries WHERE study = ?", (name,))
            for position, entry in enumerate(entries):
                if entry.search:
                    db.execute(
                        "INSERT OR IGNORE INTO searches VALUES (?, ?, NULL)",
                        (entry.search, entry.recipe.to_json()),
                    )
                cell = None if entry.search else self._cell_id(entry.recipe)
                db.execute(
                    "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
                    (name, position, json.dumps(entry.settings), cell, entry.trials, entry.search),
                )

    def save_search(
        self, search: str, probes: Iterable[tuple[Recipe, int]], result: Mapping[str, Any] | None
    ) -> None:
        """Note how many trials a search has asked of each size and, at its end, its answer."""
        with self._transaction() as db:
            db.execute("DELETE FROM probes WHERE search = ?", (search,))
            for recipe, trials in probes:
                db.execute(
                    "INSERT INTO probes VALUES (?, ?, ?, ?)",
                    (search, recipe.population, self._cell_id(recipe), trials),
                )
            db.execute(
                "UPDATE searches SET result = ? WHERE hash = ?",
                (result and json.dumps(result), search),
            )

    def add(self, trials: Sequence[tuple[Any, ...]], failures: Sequence[tuple[Any, ...]]) -> None:
        """Store rows that are a cell's id followed by a `Trial` or a `Failure`.

        A finished trial is never replaced, and it takes the place of an earlier failure.
        """
        cells = [(cell,) for cell in {row[0] for rows in (trials, failures) for row in rows}]
        with self._transaction() as db:
            marks = ", ?" * len(Trial._fields)
            db.executemany(f"INSERT INTO trials VALUES (?{marks}) ON CONFLICT DO NOTHING", trials)
            db.executemany(
                f"REPLACE INTO failures VALUES (?{', ?' * len(Failure._fields)})", failures
            )
            db.executemany(
                "DELETE FROM failures WHERE cell = ? AND EXISTS (SELECT 1 FROM trials "
                "WHERE trials.cell = failures.cell AND trials.number = failures.number)",
                cells,
            )
            db.executemany("UPDATE cells SET revision = revision + 1 WHERE id = ?", cells)
