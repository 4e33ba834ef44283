"""Keeps Ray and MLflow from contacting anyone. Import it before either of them.

Left alone, Ray reports usage, asks cloud metadata services where it runs, finds its own address
by connecting to a public DNS server and listens on every interface. MLflow sends telemetry and
fetches a model catalogue, and its server talks to Docker. This module needs only the standard
library and imports neither of them: it closes Ray when Ray is imported, or at once if it has been.
"""

import importlib.machinery
import os
import shutil
import sys
from collections.abc import Sequence
from types import ModuleType

from orchestration import ray_private
from orchestration.ray_private import NotOffline

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name this works on Linux: no DNS connect, and every listener on loopback.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def refuse_open_ray() -> None:
    """Raise if the Ray that this process uses was started before this module could close it."""
    if _started_open is not None and _started_open is ray_private.running_node():
        raise NotOffline(
            "Ray was started before edalab could keep it off the network. Call ray.shutdown() "
            "first, or import orchestration.offline before ray.init()."
        )


def mlflow_server_environment() -> dict[str, str]:
    """The environment for `mlflow server`, which removes containers if it finds `docker`."""
    folders = [path for path in os.get_exec_path() if not shutil.which("docker", path=path)]
    return {
        **os.environ,
        **ENVIRONMENT,
        # An empty PATH would be read as the current folder.
        "PATH": os.pathsep.join(folders) or os.devnull,
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }


class _ClosingLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        ray_private.close()


class _RayFinder:
    """Hands `import ray` to the loader above, so that no caller can forget a second step."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name) if name == "ray" else None
        if spec and spec.origin:
            spec.loader = _ClosingLoader(name, spec.origin)
        return spec


os.environ.update(ENVIRONMENT)
_started_open = ray_private.running_node()
if "ray" in sys.modules:
    ray_private.close()
else:
    sys.meta_path.insert(0, _RayFinder)
if "mlflow" in sys.modules:
    # Reads the environment again, and drops the telemetry client made at import.
    sys.modules["mlflow.telemetry"].set_telemetry_client()
