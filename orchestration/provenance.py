"""Which software a study ran on."""

import platform
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import eda_core
from eda_core.version import ALGORITHM_VERSIONS

_PACKAGES = ("edalab", "numpy", "numba", "scipy", "networkx", "ray", "hydra-core", "mlflow")


def release() -> str:
    """What every node of a cluster must agree on."""
    own = "".join(f", {name} {number}" for name, number in ALGORITHM_VERSIONS.items())
    return f"edalab {version('edalab')} (engine {eda_core.ENGINE_VERSION}{own})"


def provenance() -> dict[str, Any]:
    """Versions, and the commit of the repository in which the study was started."""
    return {
        "engine": eda_core.ENGINE_VERSION,
        "algorithms": ALGORITHM_VERSIONS,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": {name: version(name) for name in _PACKAGES},
        "git_commit": _commit(Path.cwd()),
        "edalab_commit": _commit(root)
        if ((root := Path(__file__).parents[1]) / ".git").exists()
        else None,
    }


def _commit(folder: Path) -> str | None:
    """With `-dirty` after it if tracked files have changed."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None
