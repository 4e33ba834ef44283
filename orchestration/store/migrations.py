"""From each earlier format of the store to the current one."""

import json
import pkgutil
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from eda_core import InputError
from orchestration.recipes import Recipe, identify, is_built_in
from orchestration.store.records import CellFacts, bits, stop_kind, unpack_columns
from orchestration.usercode.workspace import Workspace

FORMAT_VERSION = 3
SCHEMA = Path(__file__).with_name("schema.sql").read_text()
_NEW_COLUMNS = {
    "cells": ["key TEXT", "facts TEXT", "uses TEXT REFERENCES uses"],
    "failures": ["output TEXT"],
    "trials": [
        *("target REAL", "stop_kind TEXT", "read_sub_functions INTEGER", "shared_start INTEGER"),
        *("packed_improvements BLOB", "packed_front BLOB"),
    ],
}
_TABLES_KEPT = ("files", *_NEW_COLUMNS)
_REBUILT = ("studies", "entries", "searches", "probes")
_SOLVER = "eda_core.Auto"
# What format 1 ran under where a study set no limit.
_DEFAULT_GENERATIONS = 1000


def migrate(db: sqlite3.Connection) -> bool:
    """In one transaction, so that a kill leaves the old format whole. False if it was current."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version == FORMAT_VERSION:
            return False
        if version == 1:
            _from_format_1(db)
        elif version == 2:
            _create(db, but=(*_TABLES_KEPT, *_REBUILT, "uses"))
        else:  # The file is empty.
            _create(db, but=())
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    return True


def _create(db: sqlite3.Connection, but: tuple[str, ...]) -> None:
    # Not `executescript`, which would commit.
    lines = [line for line in SCHEMA.splitlines() if not line.startswith("--")]
    for statement in "\n".join(lines).split(";"):
        if not any(f"CREATE TABLE {table} " in statement for table in but):
            db.execute(statement.replace("CREATE INDEX", "CREATE INDEX IF NOT EXISTS"))


def _from_format_1(db: sqlite3.Connection) -> None:
    for table, columns in _NEW_COLUMNS.items():
        for column in columns:
            db.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    for table in _REBUILT:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    _create(db, but=_TABLES_KEPT)

    # A file's n stands only in the settings of a study that has it.
    query = "SELECT cell, search, settings FROM old_entries"
    sizes = {cell or search: json.loads(text)["n"] for cell, search, text in db.execute(query)}
    for cell, search in db.execute("SELECT cell, search FROM old_probes").fetchall():
        if search in sizes:
            sizes[cell] = sizes[search]
    db.create_function("stop_kind", 2, stop_kind, deterministic=True)
    for cell, text in db.execute("SELECT id, recipe FROM cells").fetchall():
        _complete_cell(db, cell, Recipe.from_json(text), sizes.get(cell))

    studies = db.execute("SELECT * FROM old_studies ORDER BY updated, rowid").fetchall()
    for study, (name, *fields) in enumerate(studies, 1):
        row = study, name, study, identify(name), *fields
        db.execute("INSERT INTO studies VALUES (?, ?, 1, ?, ?, '', ?, ?, ?)", row)
        copies: dict[str, int] = {}
        entries = db.execute("SELECT * FROM old_entries WHERE study = ?", (name,)).fetchall()
        for _, *fields, search in entries:
            if search and search not in copies:
                copies[search] = _copy_search(db, search, sizes[search])
            row = study, *fields, copies.get(search)
            db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, NULL)", row)
    # Those of definitions that were replaced.
    unused = "SELECT hash FROM old_searches EXCEPT SELECT hash FROM searches"
    for (search,) in db.execute(unused).fetchall():
        _copy_search(db, search, None)
    for table in _REBUILT:
        db.execute(f"DROP TABLE old_{table}")


def _facts(db: sqlite3.Connection, recipe: Recipe, cells: list[int], n: int | None) -> CellFacts:
    is_unlimited = recipe.stop["max_evaluations"] is recipe.stop["max_generations"] is None
    has_default = is_unlimited and recipe.algorithm.target != _SOLVER
    n = n or recipe.problem.settings.get("n")
    if not isinstance(n, int):
        query = "SELECT 8 * length(packed_x) FROM trials WHERE cell = ? LIMIT 1"
        n = max((size for cell in cells for (size,) in db.execute(query, (cell,))), default=0)
    minimize = _sense(db, cells)
    if recipe.problem.target == "eda_core.Function":
        minimize = [recipe.problem.settings["minimize"]]
    elif minimize is None and not recipe.problem.has_code:
        query = "SELECT content FROM files WHERE digest = ?"
        workspace = Workspace(lambda name: db.execute(query, (name,)).fetchone()[0])
        with suppress(InputError):  # A reader may have become stricter.
            minimize = [workspace.build("problem", recipe.problem).minimize]
    return CellFacts(bits(n), minimize, _DEFAULT_GENERATIONS if has_default else None)


def _sense(db: sqlite3.Connection, cells: list[int]) -> list[bool] | None:
    """The best value so far is never on the worse side of a generation's mean."""
    for cell in cells:
        for (packed,) in db.execute("SELECT packed_history FROM trials WHERE cell = ?", (cell,)):
            history = unpack_columns(packed)
            best, mean = history["best_f"], history["mean_f"]
            if len(infeasible := best[np.isinf(best)]):
                return [bool(infeasible[0] > 0)]
            lead = np.concatenate([(best - mean)[np.isfinite(mean)], np.diff(best)]).sum()
            if abs(lead) > 1e-9 * abs(best).sum():
                return [bool(lead < 0)]
    return None


def _complete_cell(db: sqlite3.Connection, cell: int, recipe: Recipe, n: int | None) -> None:
    facts = _facts(db, recipe, [cell], n)
    db.execute(
        "UPDATE cells SET key = hash, facts = ? WHERE id = ?", (json.dumps(facts._asdict()), cell)
    )
    # Without `stop.target` it was the optimum, which a success on the same instance shows.
    target = recipe.stop["target"]
    if target is None and "instance" not in recipe.problem.per_trial:
        query = "SELECT best_f FROM trials WHERE cell = ? AND success LIMIT 1"
        (target,) = db.execute(query, (cell,)).fetchone() or (None,)
    algorithm = recipe.algorithm.target
    db.execute(
        "UPDATE trials SET target = coalesce(:target, CASE WHEN success THEN best_f END), "
        "stop_kind = stop_kind(stop, :limit), shared_start = :shared, read_sub_functions = "
        "stop = 'proven' OR (partial_evaluations > 0 AND (:given OR evaluations <= :n)) "
        "OR (:solver AND :given) WHERE cell = :cell",
        {
            "target": target,
            "limit": facts.default_limit,
            "shared": algorithm != _SOLVER if is_built_in(algorithm) else None,
            "solver": algorithm == _SOLVER,
            "given": _had_sub_functions(recipe),
            "n": facts.space["n"],  # Probing takes more.
            "cell": cell,
        },
    )


def _had_sub_functions(recipe: Recipe) -> bool:
    """Whether work on sub-functions was on the problem's own, and not on those found by probing."""
    from eda_core.problems.additive import ADF

    algorithm, target = recipe.algorithm, recipe.problem.target
    if algorithm.target == "eda_core.LDFA" or algorithm.settings.get("graph") == "probing":
        return False
    if not is_built_in(target):
        return algorithm.target != _SOLVER and "graph" not in algorithm.settings
    maker: Any = pkgutil.resolve_name(target)
    return not isinstance(maker, type) or issubclass(maker, ADF)


def _copy_search(db: sqlite3.Connection, search: str, n: int | None) -> int:
    query = "SELECT recipe, result FROM old_searches WHERE hash = ?"
    text, result = db.execute(query, (search,)).fetchone()
    query = "SELECT population, cell, trials FROM old_probes WHERE search = ?"
    probes = db.execute(query, (search,)).fetchall()
    facts = _facts(db, Recipe.from_json(text), [cell for _, cell, _ in probes], n)
    row = search, text, json.dumps(facts._asdict()), result
    copy = db.execute("INSERT INTO searches VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
    db.executemany("INSERT INTO probes VALUES (?, ?, ?, ?)", [(copy, *each) for each in probes])
    assert copy
    return copy
