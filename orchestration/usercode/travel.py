"""The user's folder as an archive, for a node that is to call a function and shares no disk."""

import io
import os
import sys
import tarfile
from collections.abc import Iterator
from typing import NamedTuple

from eda_core.errors import InputError
from orchestration.home import eda_home
from orchestration.recipes import digest
from orchestration.usercode.libraries import (
    holds_libraries,
    is_installed,
    is_within,
    own_search_path,
)

MAX_BYTES, MAX_FILES = 2**28, 20_000


class Surroundings(NamedTuple):
    """Where the code runs on this machine."""

    folder: str
    search_path: tuple[str, ...]
    modules: dict[str, str]  # The files of the user's own modules, with their digests.

    @classmethod
    def here(cls) -> "Surroundings":
        files = {
            getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values())
        }
        files.discard(getattr(sys.modules["__main__"], "__file__", None))
        own = [file for file in files if isinstance(file, str) and os.path.isfile(file)]
        modules = {os.path.abspath(file): _digest(file) for file in own if not is_installed(file)}
        return cls(os.getcwd(), own_search_path(), modules)

    def are_shared(self) -> bool:
        """Whether the node that asks has the same code at the same paths."""
        same = (
            os.path.isfile(file) and _digest(file) == each for file, each in self.modules.items()
        )
        return os.path.isdir(self.folder) and all(same)

    def enter(self, root: str = "") -> None:
        """Go there, or to the copy under a root."""
        os.makedirs(root + self.folder, exist_ok=True)
        os.chdir(root + self.folder)
        sys.path[:0] = [root + each for each in self.search_path]

    def archive(self, entry: str, left_out: str | None) -> bytes:
        """The current folder and that of the entry file, and the user's modules from elsewhere."""
        files, size = dict.fromkeys(self.modules), 0
        for folder in dict.fromkeys([self.folder, os.path.dirname(entry)]):
            for file in _files_under(folder):
                if file not in files and not (left_out and file.startswith(left_out)):
                    files[file], size = None, size + os.path.getsize(file)
                if size > MAX_BYTES or len(files) > MAX_FILES:
                    raise InputError(
                        f"A node does not have {entry}, and {folder} is too large to send: the "
                        f"limits are {MAX_BYTES // 2**20} MiB and {MAX_FILES:,} files. Start from "
                        "a folder that holds only what the function needs, or from a shared disk."
                    )
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", dereference=True) as tar:
            for file in files:
                tar.add(file)
        return packed.getvalue()


def unpack(archive: bytes, root: str) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(root, filter="data")


def _files_under(folder: str) -> Iterator[str]:
    """Without hidden files, which may hold secrets, and without environments and results."""
    for parent, children, names in os.walk(folder):
        if "pyvenv.cfg" in names or holds_libraries(parent) or is_within(parent, str(eda_home())):
            children[:], names = [], []
        children[:] = [each for each in children if each[0] != "." and each != "__pycache__"]
        paths = (os.path.join(parent, name) for name in names if name[0] != ".")
        yield from (path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK))


def _digest(file: str) -> str:
    with open(file, "rb") as stream:
        return digest(stream.read())
