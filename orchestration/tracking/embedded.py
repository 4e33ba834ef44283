"""The SQLite database under EDA_HOME that serves as MLflow by default."""

import sqlite3
from contextlib import closing
from importlib.metadata import version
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
    """Create or migrate the database, and point it at the artifacts beside it."""
    with FileLock(address.home / "mlflow.lock"):
        if not address.database.exists():
            _create(address)
        elif _is_outdated(address):
            _migrate(address)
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


def _is_outdated(address: Address) -> bool:
    import mlflow.store.db_migrations as migrations
    from alembic.script import ScriptDirectory

    with closing(sqlite3.connect(address.database, timeout=20)) as db:
        ((revision,),) = db.execute("SELECT version_num FROM alembic_version")
    # Loading all of MLflow's migrations takes a while, so the answer is kept.
    checked = address.own_file("schema", ".checked")
    if checked.exists() and checked.read_text() == f"{version('mlflow')} {revision}":
        return False
    scripts = ScriptDirectory(migrations.__path__[0])
    if revision not in {each.revision for each in scripts.walk_revisions()}:
        raise ValueError("a later MLflow has written this database, so upgrade MLflow")
    if revision != scripts.get_current_head():
        return True
    checked.write_text(f"{version('mlflow')} {revision}")
    return False


def _migrate(address: Address) -> None:
    """On a copy, since MLflow's migrations are no transaction. The way back is one."""
    from mlflow.db import commands

    draft = Path(f"{address.database}-draft")
    for leftover in address.home.glob(f"{draft.name}*"):
        leftover.unlink()
    with closing(sqlite3.connect(address.database, timeout=20)) as db:
        with closing(sqlite3.connect(draft)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        commands.main(["upgrade", sqlite_uri(draft)], standalone_mode=False)
        with closing(sqlite3.connect(draft)) as copy:
            copy.backup(db)
    draft.unlink()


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
