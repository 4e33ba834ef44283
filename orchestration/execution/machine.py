"""What this machine lets a Ray node have: CPUs, GPUs, memory and a temporary folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from orchestration.errors import ClusterError

# A socket's path has 103 bytes on macOS and 107 on Linux, of which Ray's own part takes up to 64.
_LONGEST_BASE = 24
_SPARE_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
_LEAST_FREE_BYTES = 64 * 2**20


def _allotted(name: str) -> int | None:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else None


def allowed_cpus() -> int:
    """By affinity, a container's quota and a SLURM allocation. Ray would count the machine's."""
    import loky

    return min(loky.cpu_count(), _allotted("CPUS_ON_NODE") or loky.cpu_count())


def allowed_gpus() -> int | None:
    """None leaves it to Ray, which would give a job without GPUs those of other jobs."""
    if _allotted("CPUS_ON_NODE") is None:
        return None
    return _allotted("GPUS_ON_NODE") or (None if os.environ.get("CUDA_VISIBLE_DEVICES") else 0)


def allowed_memory() -> int | None:
    """In bytes. None leaves it to Ray."""
    for_cpus = (_allotted("MEM_PER_CPU") or 0) * (_allotted("CPUS_ON_NODE") or 0)
    return (_allotted("MEM_PER_NODE") or for_cpus) * 2**20 or None


@contextmanager
def own_folder() -> Iterator[str]:
    """For one node's sockets and logs, closed to other users. A `ClusterError` leaves it."""
    folder, is_wanted = _new_folder(), False
    try:
        yield f"{folder}/r"  # Ray opens its own to everyone.
    except ClusterError:
        is_wanted = True
        raise
    finally:
        if not is_wanted:
            shutil.rmtree(folder, ignore_errors=True)


def _new_folder() -> str:
    named = filter(None, map(os.environ.get, ("RAY_TMPDIR", "TMPDIR")))
    causes = []
    for base in dict.fromkeys([*map(os.path.abspath, named), *_SPARE_FOLDERS]):
        try:
            if len(os.fsencode(base)) > _LONGEST_BASE:
                causes.append(f"{base} is too long a path for a socket")
            elif shutil.disk_usage(base).free < _LEAST_FREE_BYTES:
                causes.append(f"{base} is nearly full")
            else:
                return tempfile.mkdtemp(prefix="eda-", dir=base)
        except OSError as error:
            causes.append(f"{base}: {error.strerror}")
    raise ClusterError(
        f"Ray has no temporary folder ({'; '.join(causes)}). Set TMPDIR to a folder with "
        f"{_LEAST_FREE_BYTES // 2**20} MB free and a path of at most {_LONGEST_BASE} characters."
    )
