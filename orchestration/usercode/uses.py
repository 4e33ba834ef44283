"""What code can use of a machine, and how a machine's answer is written down.

The driver and the nodes look at their disks through the same function, and so can compare.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatch
from functools import lru_cache
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any, NamedTuple

from orchestration.recipes import digest
from orchestration.usercode.fingerprints import fingerprint

ABSENT, FILE, FOLDER = "absent", "file", "folder"
# The state of a use on which the trials of one cell disagree. It never holds again.
MIXED = "mixed"
MAX_FILE_BYTES = 256 * 2**20
_MACHINE_VARIABLES = re.compile(
    r"(SLURM\w*|SBATCH|SRUN|SALLOC|PBS|LSB|LSF|SGE|OAR|CONDOR|_CONDOR|OMPI|PMIX?|I_MPI|MPICH|UCX"
    r"|NCCL|CUDA|NVIDIA|ROCR|HIP|RAY|KUBERNETES|OMP|KMP|MKL|OPENBLAS|NUMBA|CONDA|LMOD|MLFLOW"
    r"|LD|DYLD|XDG|SSH|LC|TERM|DBUS|JPY)_.*|.*_NUM_THREADS|(?i:(HTTPS?|NO|ALL)_PROXY)"
    r"|PYTHON[A-Z]*|PATH|HOME|USER|USERNAME|LOGNAME|HOST|HOSTNAME|PWD|OLDPWD|SHELL|SHLVL|_|TERM"
    r"|TMPDIR|TEMP|TMP|DISPLAY|COLUMNS|LINES|LANG|LANGUAGE|VIRTUAL_ENV|JOB_ID|NSLOTS"
    r"|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK|JAVA_HOME|MODULEPATH|LOADEDMODULES|EDA_HOME|EDA_IN_TRIAL"
)


class Use(NamedTuple):
    """One thing that code has looked at.

    | kind                    | of                            | detail              |
    | content, type           | a path                        |                     |
    | size, modified, written | a path                        |                     |
    | listing                 | a folder                      | the glob's pattern  |
    | module                  | a folder                      | a module's name     |
    | package, version        |                               | a top-level module  |
    | distribution, variable  |                               | its name            |
    | variables               |                               | the code's words    |
    | file name               | `algorithm` or `problem`      |                     |

    A path is `name` from an anchor, so that it means the same after a move. The anchor is a folder
    of the `Project`, `package NAME`, `$VARIABLE`, or nothing if the name is absolute.
    """

    kind: str
    anchor: str = ""
    name: str = ""
    detail: str = ""

    @property
    def is_absolute(self) -> bool:
        return bool(self.name) and (not self.anchor or self.anchor.startswith("$"))


class Found(NamedTuple):
    """The answer to a use. Trials hold while their `state` does; the code needs the `value`."""

    state: str
    value: Any = None
    kept: bool = False  # The store and exports may hold the value, and the bytes of a file.


Uses = dict[Use, Found]


def pack_uses(uses: Mapping[Use, Found]) -> str:
    rows = [[*use, found.state, *[found.value] * found.kept] for use, found in uses.items()]
    return json.dumps(sorted(rows, key=lambda row: row[:4]))


def unpack_uses(text: str | bytes) -> Uses:
    return {Use(*row[:4]): Found(*row[4:])._replace(kept=len(row) > 5) for row in json.loads(text)}


def kept_files(uses: Mapping[Use, Found]) -> set[str]:
    """The digests of the files that belong in the store."""
    return {f.value for use, f in uses.items() if use.kind == "content" and f.kept and f.value}


def is_machine_variable(name: str) -> bool:
    """These stay each node's own, and are no part of identity."""
    return _MACHINE_VARIABLES.fullmatch(name) is not None


def type_of(path: str) -> str:
    return FOLDER if os.path.isdir(path) else FILE if os.path.exists(path) else ABSENT


def observe(use: Use, path: str, hidden: str = "") -> Found:
    """What this machine's disk answers. Listings leave out the folder `hidden`."""
    if use.kind == "module":
        return Found(module_file(path, use.detail), kept=True)
    if (kind := type_of(path)) == ABSENT or use.kind == "type":
        return Found(kind)
    try:
        status = os.stat(path)
        if use.kind in ("size", "modified"):
            measure = status.st_size if use.kind == "size" else status.st_mtime_ns
            return Found(str(measure), measure)
        if use.kind == "listing" and kind == FOLDER:
            entries = _listing(path, use.detail, hidden)
            return Found(digest(json.dumps(entries).encode()), entries)
        if use.kind == "content" and os.path.isfile(path):
            if status.st_size > MAX_FILE_BYTES // 8:
                return _large_content(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            content = Path(path).read_bytes()
            return Found(fingerprint(path, content), digest(content))
    except PermissionError:
        return Found("forbidden")
    return Found(kind)


@lru_cache(maxsize=1024)
def _large_content(path: str, *stamp: int) -> Found:
    with open(path, "rb") as file:
        hashed = hashlib.file_digest(file, "sha256").hexdigest()
    return Found(hashed, hashed)


def _listing(folder: str, pattern: str, hidden: str) -> list[list[Any]]:
    """Names, and which are folders. They keep the disk's order, which the code may rely on."""
    parts = [part for part in (pattern or "*").split("/") if part != "**"]
    parts += ["*"] * pattern.rstrip("/").endswith("**")
    with os.scandir(folder) as entries:
        return [
            [entry.name, entry.is_dir()]
            for entry in entries
            if entry.name != "__pycache__" and entry.path != hidden
            if ("**" in pattern and entry.is_dir()) or any(fnmatch(entry.name, p) for p in parts)
        ]


def module_file(folder: str, name: str, has: Callable[[str], bool] = os.path.exists) -> str:
    """What `import name` finds in a folder: a package's or a module's file, `name/`, or nothing."""
    # Extension modules come first, as in Python.
    suffixes = sorted(all_suffixes(), key=lambda suffix: suffix.startswith(".py"))
    files = [stem + suffix for stem in (f"{name}/__init__", name) for suffix in suffixes]
    return next((file for file in [*files, f"{name}/"] if has(f"{folder}/{file}")), "")
