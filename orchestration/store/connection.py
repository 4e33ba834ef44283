"""Opening the store's file: new, of an older format, on a read-only or full disk, or damaged."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from eda_core import InputError
from eda_core.disks import require_locks, set_journal_mode
from orchestration.errors import StoreError
from orchestration.messages import say
from orchestration.store.migrations import FORMAT_VERSION, SCHEMA, migrate

_LOCK_SECONDS = 600


def connect(path: Path, *, write: bool, upgrade: bool) -> sqlite3.Connection:
    """With `upgrade`, an older format is migrated in place if it can be. Else a copy of it is."""
    with explained(path):
        try:
            db = _open(path, write)
        except (OSError, sqlite3.OperationalError):
            if write:
                raise
            db = _open_frozen(path)
        try:
            version = _version(db)
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, newer than the {FORMAT_VERSION} that "
                    "this release reads. Upgrade edalab, or set another EDA_HOME."
                )
            if version < FORMAT_VERSION and not (upgrade and _upgraded(db, path, write)):
                with closing(db):
                    db.backup(copy := _connection(""))
                migrate(db := copy)
            return db
        except BaseException:
            db.close()
            raise


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into one message."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise StoreError(
            f"Cannot use {path}: {error}. What is stored is safe. EDA_HOME must be a folder that "
            "you may write to, on a disk with free space; the same command then goes on."
        ) from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise InputError(
                f"{path} is not a store ({error}). Move it away, or set another EDA_HOME."
            ) from error
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_CORRUPT:
            raise damaged(path) from error
        raise


def damaged(path: Path) -> StoreError:
    return StoreError(
        f"{path} is damaged. Put a backup in its place, or save what is left with `sqlite3 "
        "store.db .recover`. In another EDA_HOME, a study gives the same trials again."
    )


def is_locked(lock: Path) -> bool:
    """Without writing anything."""
    with suppress(FileNotFoundError, PermissionError), lock.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _connection(name: str) -> sqlite3.Connection:
    return sqlite3.connect(
        name, _LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _open(path: Path, write: bool) -> sqlite3.Connection:
    if write:
        path.parent.mkdir(parents=True, exist_ok=True)
        require_locks(path.parent)
    db = _connection(path.as_uri())
    try:
        if write or _version(db) == 0:
            # Imported late: its hooks would slow every fork of a host of users' code.
            from filelock import FileLock

            # Turning on the write-ahead log does not wait for SQLite's own locks.
            with FileLock(path.with_suffix(".lock")):
                if (version := _version(db)) == 0:
                    # A trial is about 2 KB, which would leave half of a default page empty.
                    db.execute("PRAGMA page_size = 16384")
                if version <= FORMAT_VERSION:
                    set_journal_mode(db, path)
                db.execute("PRAGMA cache_size = -65536")  # KiB, so that a transaction fits
                if version == 0:
                    db.executescript(
                        f"BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
                    )
    except BaseException:
        db.close()
        raise
    return db


def _open_frozen(path: Path) -> sqlite3.Connection:
    """A reader of a write-ahead log needs a file for its index, unless it is the only one."""
    log = Path(f"{path}-wal")
    if not (log.exists() and log.stat().st_size):
        return _connection(f"{path.as_uri()}?immutable=1")
    db = _connection(f"{path.as_uri()}?mode=ro&vfs=unix-none")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def _upgraded(db: sqlite3.Connection, path: Path, write: bool) -> bool:
    if any(map(is_locked, path.parent.glob("locks/*.lock"))) and _version(db) < FORMAT_VERSION:
        if write:
            raise InputError(
                f"An earlier release of edalab is running a study in {path.parent}. Let it end, "
                "since this one has to change the store's format."
            )
        return False
    try:
        if migrate(db):
            say(f"{path} now has format {FORMAT_VERSION}, which earlier releases cannot read.")
    except sqlite3.OperationalError:
        if write:
            raise
        return False
    return True
