"""Every use of Ray's private names. Importing this module does not import Ray."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PLACES = {
    "ray._private.node": [
        *("Node.start_api_server", "Node", "Node.gcs_address", "Node.dead_processes"),
        *("Node.get_logs_dir_path", "Node.kill_all_processes"),
    ],
    "ray._private.parameter": ["RayParams"],
    "ray._private.ray_constants": ["ENABLE_RAY_CLUSTER", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"],
    "ray._private.services": ["node_ip_address_from_perspective", "find_node_ids"],
    "ray._private.authentication.authentication_token_setup": ["ensure_token_if_auth_enabled"],
    "ray._private.worker": ["_global_node"],
    "ray._raylet": [
        *("GcsClient", "InnerGcsClient.get_all_node_info", "AuthenticationTokenLoader"),
        *("AuthenticationTokenLoader.instance", "AuthenticationTokenLoader.reset_cache"),
    ],
    "ray.experimental.internal_kv": ["_internal_kv_put", "_internal_kv_exists"],
}
NAMES = {name: module for module, names in _PLACES.items() for name in names}
INIT_KEYWORDS = ("_temp_dir", "_memory")


class NotOffline(RuntimeError):
    """Ray cannot be kept from contacting outside hosts."""


def find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(f"{NAMES[name]}:{name}")
    except (ImportError, AttributeError):
        raise NotOffline(
            f"Ray {sys.modules['ray'].__version__} has no {NAMES[name]}.{name}, so edalab cannot "
            "keep it off the network. Install the version of Ray that edalab requires: "
            "`pip check` names it."
        ) from None


def _replace(name: str, value: object) -> Any:
    before = find(name)
    owner, _, last = name.rpartition(".")
    setattr(find(owner) if owner else sys.modules[NAMES[name]], last, value)
    return before


def close() -> None:
    # The API server asks cloud metadata services even with statistics and dashboard off, and
    # has no switch. Actors and clusters work without it.
    _replace("Node.start_api_server", lambda *_, **__: None)
    # Ray reads these two from the environment as it is imported, which may have been earlier.
    _replace("ENABLE_RAY_CLUSTER", False)
    _replace("RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)


def running_node() -> object:
    return find("_global_node") if "ray" in sys.modules else None


def init_local(folder: str, memory: int | None, **options: Any) -> None:
    import ray

    # Without "local", Ray would join any cluster that was last started on this machine.
    ray.init(address="local", _temp_dir=folder, _memory=memory, **options)


def forget_token() -> None:
    """Ray reads its token once for the whole process."""
    find("AuthenticationTokenLoader").instance().reset_cache()


@contextmanager
def _node_address(address: str) -> Iterator[None]:
    """Still without the DNS connect. Child processes stay closed, and Ray tells them."""
    changes = {"ENABLE_RAY_CLUSTER": True, "node_ip_address_from_perspective": lambda *_: address}
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.callback(_replace, name, _replace(name, value))
        yield


class RayNode:
    """It is the head unless `gcs_address` names one.

    Not through `ray start`, which may open a port for Ray Client, and advises `ray stop`.
    """

    def __init__(self, host: str, **settings: Any) -> None:
        is_head = "gcs_address" not in settings
        find("ensure_token_if_auth_enabled")(create_token_if_missing=is_head)
        with _node_address(host):
            parameters = find("RayParams")(node_ip_address=host, **settings)
            self._node = find("Node")(parameters, is_head, shutdown_at_exit=False)
        self.head_address: str = self._node.gcs_address
        self.logs: str = self._node.get_logs_dir_path()

    def dead_process(self) -> str | None:
        return next((name for name, _ in self._node.dead_processes()), None)

    def close(self) -> None:
        self._node.kill_all_processes(check_alive=False, allow_graceful=True)


def nodes_of(head: str, seconds: float) -> list[Any]:
    """The live ones, oldest first, without joining the cluster."""
    nodes = find("GcsClient")(address=head).get_all_node_info(timeout=seconds).values()
    return sorted((n for n in nodes if n.state == n.ALIVE), key=lambda n: n.start_time_ms)


def nodes_here() -> set[str]:
    return find("find_node_ids")()


def raise_flag(name: str) -> None:
    """For an actor that is in the middle of a call."""
    find("_internal_kv_put")(name, "1")


def is_flag_raised(name: str) -> bool:
    return find("_internal_kv_exists")(name)
