"""Writing to the store: definitions, cells, trials, searches and what users' code has used."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from filelock import FileLock

from orchestration.messages import say
from orchestration.recipes import Recipe, digest, identify
from orchestration.store.connection import explained, is_locked
from orchestration.store.database import Store
from orchestration.store.lookup import CellLookup
from orchestration.store.records import CellFacts, Failure, Job, JournalPart, Trial
from orchestration.usercode.uses import MIXED, Found, Use, Uses, kept_files, pack_uses

_ROWS_AT_ONCE = 1024  # SQLite takes 32,766 values.
_LONG_LOG_PAGES = 8000


@dataclass(frozen=True)
class Entry:
    """One point of a study's grid: a cell and its number of trials, or a search."""

    settings: dict[str, Any]  # by the names that tables show
    recipe: Recipe
    facts: CellFacts
    trials: int | None
    search: str | None = None  # the hash of the search
    uses: frozenset[Use] = frozenset()  # of its code, as that was imported


class StoreWriter(Store):
    """It creates the store if there is none."""

    _writes = True

    @contextmanager
    def running(self, name: str, lineage: str) -> Iterator[None]:
        """A second run of one study waits for the first, and so repeats nothing."""
        if is_locked(self.lock_of(lineage)):
            say(f"Another run of '{name}' is under way. Waiting for it to end.")
        lock = FileLock(self.lock_of(lineage))
        with explained(self.path):
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def submitting(self) -> FileLock:
        """Two commands at once submit one job."""
        return FileLock(self.home / "jobs.lock")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def cell_id(self, recipe: Recipe, entry: Entry, lookup: CellLookup) -> int:
        """The cell of a recipe that is the entry's but for its population. It is added if new."""
        if known := lookup.find(recipe):
            return known
        with self._transaction():
            return self._add_cell(recipe, entry, lookup)

    def _add_cell(self, recipe: Recipe, entry: Entry, lookup: CellLookup) -> int:
        name, query = recipe.hash, "SELECT id FROM cells WHERE hash = ?"
        while known := self._value(query, name):
            if recipe.project is None:  # Another run has added it meanwhile.
                return lookup.note(recipe, known)
            name = identify(name)  # The code used other files there.
        cell = self._value(
            "INSERT INTO cells (hash, recipe, key, facts) VALUES (?, ?, ?, ?) RETURNING id",
            *(name, recipe.to_json(), recipe.key, json.dumps(entry.facts._asdict())),
        )
        if recipe.project:
            origin = lookup.origin_of(recipe.project)
            self._add_uses(cell, origin.record(entry.uses), origin.contents or {})
        return lookup.note(recipe, cell)

    def _add_files(self, names: Iterable[str], contents: Mapping[str, bytes]) -> None:
        for name in names:
            if not self._value("SELECT 1 FROM files WHERE digest = ?", name):
                self._rows("INSERT INTO files VALUES (?, ?)", name, contents[name])

    def _add_uses(self, cell: int, new: Uses, contents: Mapping[str, bytes]) -> None:
        before = self._value("SELECT uses FROM cells WHERE id = ?", cell)
        uses = self.uses(before)
        self._add_files(kept_files({u: f for u, f in new.items() if u not in uses}), contents)
        for use, found in new.items():
            if uses.setdefault(use, found).state != found.state and use.kind != "version":
                uses[use] = Found(MIXED)
        listing = pack_uses(uses)
        name = digest(listing.encode())
        self._rows("INSERT OR IGNORE INTO uses VALUES (?, ?)", name, listing)
        self._rows("UPDATE cells SET uses = ? WHERE id = ?", name, cell)
        self._rows(
            "DELETE FROM uses WHERE digest = ?1 "
            "AND NOT EXISTS (SELECT 1 FROM cells WHERE uses = ?1)",
            before,
        )

    def define(
        self,
        name: str,
        lineage: str,
        config: Mapping[str, Any],
        provenance: Mapping[str, Any],
        entries: Sequence[Entry],
        contents: Mapping[str, bytes],
        lookup: CellLookup,
    ) -> int:
        """Make this the name's latest definition, and give its id. The earlier ones stay."""
        for entry in entries:  # It reads the user's files, which must not hold up other writers.
            if not entry.search:
                lookup.find(entry.recipe)
        with self._transaction() as db:
            self._add_files(
                {d for files in config["files"].values() for d in files.values()}, contents
            )
            cells = [
                None
                if e.search
                else lookup.ids.get(e.recipe.hash) or self._add_cell(e.recipe, e, lookup)
                for e in entries
            ]
            rows = [
                (json.dumps(entry.settings), cell, entry.trials, entry.search)
                for entry, cell in zip(entries, cells, strict=True)
            ]
            hashed = digest(repr(rows).encode())
            study = self._same_definition(name, hashed, rows, entries, lookup)
            study = study or self._add_definition(name, rows, entries)
            db.execute(
                "UPDATE studies SET turn = (SELECT max(turn) + 1 FROM studies), lineage = ?, "
                "digest = ?, config = ?, provenance = ?, updated = ? WHERE id = ?",
                (
                    *(lineage, hashed, json.dumps(config), json.dumps(provenance)),
                    *(datetime.now(UTC).isoformat(timespec="seconds"), study),
                ),
            )
            places = {project: place for place, project in enumerate(config["projects"])}
            db.executemany(
                "UPDATE entries SET project = ? WHERE study = ? AND position = ?",
                [
                    (places[e.recipe.project], study, at)
                    for at, e in enumerate(entries)
                    if e.recipe.project
                ],
            )
            # Format 1 had to leave some facts open.
            db.executemany(
                "UPDATE cells SET facts = ?1 WHERE id = ?2 AND facts != ?1",
                [(json.dumps(e.facts._asdict()), c) for e, c in zip(entries, cells, strict=True)],
            )
        return study

    def _same_definition(
        self, name: str, hashed: str, rows: list[Any], entries: Sequence[Entry], lookup: CellLookup
    ) -> int | None:
        projects = {entry.search: entry.recipe.project for entry in entries if entry.search}
        query = "SELECT id FROM studies WHERE name = ? AND digest IN (?, '') ORDER BY turn DESC"
        for (study,) in self._rows(query, name, hashed):
            stored = self._rows(
                "SELECT settings, cell, trials, hash FROM entries LEFT JOIN searches "
                "ON search = id WHERE study = ? ORDER BY position",
                study,
            )
            if stored == rows and all(
                lookup.holds(project, cell.uses)
                for search in self.searches(study)
                if (project := projects[search.hash])
                for cell in search.cells
            ):
                return study
        return None

    def _add_definition(self, name: str, rows: list[Any], entries: Sequence[Entry]) -> int:
        study = self._value(
            "INSERT INTO studies SELECT NULL, ?1, coalesce(max(number), 0) + 1, 0, '', '', '', '', "
            "'' FROM studies WHERE name = ?1 RETURNING id",
            name,
        )
        searches: dict[str | None, int | None] = {None: None}
        for entry in entries:
            if entry.search not in searches:
                searches[entry.search] = self._value(
                    "INSERT INTO searches VALUES (NULL, ?, ?, ?, NULL) RETURNING id",
                    *(entry.search, entry.recipe.to_json(), json.dumps(entry.facts._asdict())),
                )
        self._db.executemany(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, NULL)",
            [(study, place, *row[:-1], searches[row[-1]]) for place, row in enumerate(rows)],
        )
        return study

    def search_ids(self, study: int) -> dict[str, int]:
        query = "SELECT hash, id FROM entries JOIN searches ON search = id WHERE study = ?"
        return dict(self._rows(query, study))

    def save_search(
        self, search: int, probes: Iterable[tuple[int, int, int]], result: Mapping[str, Any] | None
    ) -> None:
        """Note the size, the cell and the trials of each probe and, at the end, the answer."""
        with self._transaction() as db:
            db.execute("DELETE FROM probes WHERE search = ?", (search,))
            db.executemany("INSERT INTO probes VALUES (?, ?, ?, ?)", [(search, *p) for p in probes])
            db.execute(
                "UPDATE searches SET result = ? WHERE id = ?",
                (result and json.dumps(result), search),
            )

    def add(
        self,
        trials: Sequence[tuple[Any, ...]],
        failures: Sequence[tuple[Any, ...]],
        uses: Mapping[int, Uses] | None = None,
        contents: Mapping[str, bytes] | None = None,
        journals: Mapping[tuple[int, int], JournalPart] | None = None,
    ) -> None:
        """Store rows that are a cell's id followed by a `Trial` or a `Failure`, and their uses.

        A finished trial is never replaced, and it takes the place of its failure and its journal.
        """
        cells = [(cell,) for cell in {row[0] for rows in (trials, failures) for row in rows}]
        with self._transaction() as db:
            for cell, used in (uses or {}).items():
                self._add_uses(cell, used, contents or {})
            # Many rows a statement, during which other threads can run.
            start = 0
            while left := len(trials) - start:
                count = min(2 ** (left.bit_length() - 1), _ROWS_AT_ONCE)  # few, so they are cached
                marks = ", ".join([f"(?{', ?' * len(Trial._fields)})"] * count)
                values = list(chain.from_iterable(trials[start : (start := start + count)]))
                db.execute(f"INSERT INTO trials VALUES {marks} ON CONFLICT DO NOTHING", values)
            db.executemany(
                f"REPLACE INTO failures VALUES (?{', ?' * len(Failure._fields)})", failures
            )
            for trial, part in (journals or {}).items():
                self._add_to_journal(*trial, part)
            for table in "failures", "journals":
                db.executemany(
                    f"DELETE FROM {table} AS old WHERE cell = ? AND EXISTS (SELECT 1 FROM trials "
                    "WHERE cell = old.cell AND number = old.number)",
                    cells,
                )
            db.executemany("UPDATE cells SET revision = revision + 1 WHERE id = ?", cells)

    def checkpoint_on(self, thread: Executor) -> Future[None]:
        """Copying the write-ahead log into the file is half the cost of many trials."""
        self._rows(f"PRAGMA wal_autocheckpoint = {_LONG_LOG_PAGES}")  # That lets it start over.

        def checkpoint() -> None:
            with closing(sqlite3.connect(self.path)) as db:
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")

        return thread.submit(checkpoint)

    def _add_to_journal(self, cell: int, number: int, part: JournalPart) -> None:
        own = "cell = ?1 AND number = ?2"
        self._rows(f"DELETE FROM journals WHERE {own} AND first >= ?3", cell, number, part.first)
        last = f"SELECT rowid FROM journals WHERE {own} ORDER BY first DESC LIMIT 1"
        self._rows(f"UPDATE journals SET checkpoints = NULL WHERE rowid = ({last})", cell, number)
        self._rows("INSERT INTO journals VALUES (?, ?, ?, ?, ?, ?)", cell, number, *part)

    def add_job(self, job: Job) -> None:
        with self._transaction() as db:
            progress = json.dumps(self.progress(job.study))
            db.execute("INSERT INTO jobs VALUES (?, ?, ?, 0, ?)", (*job, progress))

    def count_stalls(self, study: int, job: str) -> int:
        """At a job's time limit: how many of its runs in a row have added nothing."""
        with self._transaction() as db:
            own, now = "WHERE study = ? AND job = ?", self.progress(study)
            rows = self._rows(f"SELECT stalls, progress FROM jobs {own}", study, job)
            stalls, most = (rows[-1][0], tuple(json.loads(rows[-1][1]))) if rows else (0, (0, 0))
            stalls = 0 if now > most else stalls + 1
            values = stalls, json.dumps(max(now, most)), study, job
            db.execute(f"UPDATE jobs SET stalls = ?, progress = ? {own}", values)
        return stalls
