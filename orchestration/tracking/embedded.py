"""The SQLite database under EDA_HOME that serves as MLflow by default."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Engine, event

from eda_core.disks import set_journal_mode
from orchestration import offline  # noqa: F401
from orchestration.tracking.address import Address, sqlite_uri


def skip_flushes() -> None:
    """MLflow commits several times a run. With a write-ahead log, none need wait for the disk."""
    if not event.contains(Engine, "connect", _relax):
        event.listen(Engine, "connect", _relax)


def _relax(connection: sqlite3.Connection, _: object) -> None:
    if connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
        connection.execute("PRAGMA synchronous = NORMAL")


def prepare(address: Address) -> None:
    """Create the database if there is none, and point it at the artifacts beside it."""
    with FileLock(address.home / "mlflow.lock"):
        if not address.database.exists():
            _create(address)
        with closing(sqlite3.connect(address.database, timeout=20)) as db:
            set_journal_mode(db, address.database)
            with db:
                _follow_move(db, address)


def checkpoint(address: Address) -> None:
    """Empty the write-ahead log into the database, so that a copy of that one file is whole."""
    with closing(sqlite3.connect(address.database, timeout=1)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _create(address: Address) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    # MLflow cannot open a database whose migrations were cut short, so it gets its name last.
    draft = Path(f"{address.database}-draft")
    # An earlier draft, or the log of a deleted database, which would corrupt the new one.
    for leftover in address.home.glob(f"{address.database.name}-*"):
        leftover.unlink()
    SqlAlchemyStore(sqlite_uri(draft), address.artifacts.as_uri()).engine.dispose()
    draft.replace(address.database)


def _follow_move(db: sqlite3.Connection, address: Address) -> None:
    """MLflow stores absolute paths, and people copy EDA_HOME from a cluster to a laptop."""
    here = address.artifacts.as_uri()
    for (location,) in db.execute("SELECT artifact_location FROM experiments").fetchall():
        root = location.rpartition("/")[0]
        if root != here and root.startswith("file:") and root.endswith(address.artifacts.name):
            for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
                db.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:root) + 1) "
                    f"WHERE instr({column}, :root || '/') = 1",
                    {"here": here, "root": root},
                )
