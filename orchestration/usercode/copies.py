"""The temporary copy of the user's folders in which code runs, and its snapshots."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator

from orchestration.usercode.protocol import PLACED_NS

# Marks the files that a trial starts with and does not ask for.
_GIVEN_NS = PLACED_NS - 10**10
# Path → its time of change and its backup; None for a folder.
Snapshot = dict[str, tuple[int, str] | None]


class FolderCopy:
    """`root` has the driver's paths below it. Beside it lies the code's temporary folder."""

    def __init__(self, parent: str) -> None:
        self._folder = tempfile.mkdtemp(prefix="", dir=parent)
        self.root, self._backups = f"{self._folder}/files", f"{self._folder}/backups"
        for name in "files", "tmp", "backups":
            os.mkdir(f"{self._folder}/{name}")

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def has(self, origin: str) -> bool:
        return os.path.lexists(self.root + origin)

    def place(self, origin: str, content: bytes | None, given: bool = False) -> None:
        """Without `content`, the node's own file is linked."""
        path = os.path.normpath(self.root + os.path.normpath(origin))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.lexists(path):
            os.unlink(path)
        if content is None:
            os.symlink(origin, path)
        else:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o700), "wb") as file:
                file.write(content)
        changed = _GIVEN_NS if given else PLACED_NS
        os.utime(path, ns=(changed, changed), follow_symlinks=False)

    def _walk(self, folder: str = "") -> Iterator[tuple[str, os.stat_result]]:
        """Each folder comes after its content."""
        with os.scandir(folder or self._folder) as entries:
            found = [(each.path, each.stat(follow_symlinks=False)) for each in entries]
        for path, status in found:
            if stat.S_ISDIR(status.st_mode) and path != self._backups:
                yield from self._walk(path)
            yield path, status

    def snapshot(self) -> Snapshot:
        """Files from the user's disk need no backup: they can be asked for again."""
        snapshot: Snapshot = {}
        for path, status in self._walk():
            snapshot[path] = None
            if stat.S_ISREG(status.st_mode) and status.st_mtime_ns != PLACED_NS:
                # An old time, since a write within the same tick would not show.
                os.utime(path, ns=(_GIVEN_NS, _GIVEN_NS))
                descriptor, backup = tempfile.mkstemp(dir=self._backups)
                os.close(descriptor)
                snapshot[path] = status.st_size, shutil.copy(path, backup)
        return snapshot

    def discard(self, snapshot: Snapshot) -> None:
        for saved in filter(None, snapshot.values()):
            os.unlink(saved[1])

    def restore(self, snapshot: Snapshot, keep_placed: bool) -> None:
        """Undo all that was written since."""
        intact = set()
        for path, status in self._walk():
            if stat.S_ISDIR(status.st_mode):
                if path not in snapshot and not os.listdir(path):
                    os.rmdir(path)
            elif saved := snapshot.get(path):
                if (status.st_size, status.st_mtime_ns) == (saved[0], _GIVEN_NS):
                    intact.add(path)
            elif status.st_mtime_ns == PLACED_NS:
                if not (keep_placed or path in snapshot):
                    os.unlink(path)
            elif stat.S_ISREG(status.st_mode) or path not in snapshot:
                os.unlink(path)
        for path, saved in snapshot.items():
            if saved and path not in intact:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                shutil.copy(saved[1], path)  # in place, since the code may hold it open
                os.utime(path, ns=(_GIVEN_NS, _GIVEN_NS))
