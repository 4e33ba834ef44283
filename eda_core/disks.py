"""How SQLite may use a disk. Its write-ahead log needs shared memory, which other hosts lack."""

import contextlib
import os
import sqlite3
import tempfile
from pathlib import Path
from typing import Any

from eda_core.errors import InputError

# Any other file system is taken to be shared among hosts.
LOCAL_TYPES = {
    *("apfs", "bcachefs", "btrfs", "ecryptfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "fuseblk"),
    *("hfs", "jfs", "ntfs", "ntfs3", "overlay", "rootfs", "tmpfs", "ufs", "vfat", "xfs", "zfs"),
}
# Mount options of NFS, Lustre and SMB with which other hosts do not see a lock.
WITHOUT_LOCKS = {
    *("nolock", "nolocks", "local_lock=all", "local_lock=flock", "local_lock=posix"),
    *("noflock", "localflock", "nobrl"),
}


def shared_mount(folder: Path) -> Any:
    """The mount that holds the folder, as psutil lists it; None if that is a local disk."""
    import psutil

    real = folder.resolve()
    above = [each for each in psutil.disk_partitions(True) if real.is_relative_to(each.mountpoint)]
    # Of mounts at one place, the last hides the others.
    mount = max(reversed(above), key=lambda each: len(each.mountpoint), default=None)
    return mount if mount and mount.fstype.lower() not in LOCAL_TYPES else None


def require_locks(folder: Path) -> None:
    """Before a database is opened for writing."""
    if not (mount := shared_mount(folder)):
        return
    causes = [f"it is mounted with {each}" for each in WITHOUT_LOCKS & set(mount.opts.split(","))]
    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            os.lockf(file.fileno(), os.F_TLOCK, 0)
        except OSError as error:
            causes.append(str(error.strerror))
    if causes:
        raise InputError(
            f"{folder} is on a file system ({mount.fstype}) without locks that all hosts see: "
            f"{min(causes)}. Two hosts could damage a database there. Use a folder on another disk."
        )


def set_journal_mode(db: sqlite3.Connection, path: Path) -> None:
    """Before writing. The mode stays with the file, which may have come from another disk."""
    if shared_mount(path.resolve().parent):
        db.execute("PRAGMA journal_mode = DELETE")
        return
    with contextlib.suppress(sqlite3.OperationalError):  # In use. The other mode is only slower.
        if db.execute("PRAGMA journal_mode = WAL").fetchone()[0] == "wal":
            # With the log, a commit that does not wait for the disk cannot damage the file.
            db.execute("PRAGMA synchronous = NORMAL")
