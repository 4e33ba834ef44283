"""The Ray that a study runs on: embedded on loopback, or the cluster that RAY_ADDRESS names."""

import logging
import os
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

from eda_core.errors import InputError
from orchestration import offline, ray_private
from orchestration.errors import ClusterError, Terminated
from orchestration.execution import machine
from orchestration.execution.signals import held, kept
from orchestration.home import variables

# Batches and results are small. Ray's default would reserve a third of the machine's memory.
OBJECT_STORE_BYTES = 512 * 2**20
CONNECT_SECONDS = 5
TOKEN_REMEDY = (
    "Give every node and the driver the same token, in RAY_AUTH_TOKEN or in the file that "
    "RAY_AUTH_TOKEN_PATH names (default ~/.ray/auth_token)."
)
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


def named_cluster() -> str | None:
    address = os.environ.get("RAY_ADDRESS", "").strip()
    return None if address in ("", "local") else address


@contextmanager
def connected(cpus: int | None = None) -> Iterator[bool]:
    """Ray, ready for actors; on leaving, only what was started here is stopped.

    An embedded Ray gets `cpus` (default: those allowed). Gives whether Ray is that one.
    """
    import ray

    offline.refuse_open_ray()
    if ray.is_initialized():
        yield False
    elif address := named_cluster():
        with attached(address):
            yield False
    else:
        with embedded(cpus):
            yield True


@contextmanager
def embedded(cpus: int | None) -> Iterator[None]:
    with own_token(), machine.own_folder() as folder, _driver():
        with _starting(folder):
            ray_private.init_local(
                folder,
                machine.allowed_memory(),
                num_cpus=cpus or machine.allowed_cpus(),
                num_gpus=machine.allowed_gpus(),
                object_store_memory=OBJECT_STORE_BYTES,
                include_dashboard=False,
                **_QUIET,
            )
        yield


@contextmanager
def attached(address: str) -> Iterator[None]:
    import ray

    head = address if address == "auto" else reach(address)[1]
    with _driver():
        try:
            with token_checked(address), _sigterm_ours():
                ray.init(address=head, **_QUIET)
        except (ConnectionError, RuntimeError) as error:
            raise InputError(
                f"Cannot attach to RAY_ADDRESS={address}: {error.__cause__ or error} A study "
                f"starts on a node of the cluster: run `eda cluster join {address}` on this "
                "machine first, or unset RAY_ADDRESS to use this machine alone."
            ) from None
        yield


@contextmanager
def node(host: str, **settings: Any) -> Iterator[ray_private.RayNode]:
    """A running node with a folder of its own. It is the head unless `gcs_address` names one."""
    import ray  # noqa: F401

    logging.getLogger("ray").setLevel(logging.ERROR)
    with machine.own_folder() as folder, ExitStack() as stack:
        with _starting(folder):
            settings |= {"temp_dir": folder, "object_store_memory": OBJECT_STORE_BYTES}
            started = stack.enter_context(closing(ray_private.RayNode(host, **settings)))
        yield started


@contextmanager
def own_token() -> Iterator[None]:
    """A token for this Ray alone. It is in no file, and only child processes learn it."""
    with variables(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32)):
        import ray  # noqa: F401

        ray_private.forget_token()
        try:
            yield
        finally:
            ray_private.forget_token()


@contextmanager
def _driver() -> Iterator[None]:
    import ray

    # Else SIGTERM prints a native stack.
    with variables(RAY_DISABLE_FAILURE_SIGNAL_HANDLER="1"):
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _sigterm_ours() -> Iterator[None]:
    """`ray.init` installs a handler that exits, and leaves it there."""
    try:
        with kept(signal.SIGTERM):
            yield
    except SystemExit as leaving:
        raise (Terminated() if leaving.code == signal.SIGTERM else leaving) from None


@contextmanager
def _starting(folder: str) -> Iterator[None]:
    from ray.exceptions import AuthenticationError

    with held(signal.SIGINT, signal.SIGTERM, signal.SIGHUP), _sigterm_ours():
        try:
            yield
        except (AuthenticationError, offline.NotOffline):
            raise
        except Exception as error:  # Ray raises a bare Exception when its start times out.
            raise ClusterError(
                f"Ray cannot start: {' '.join(str(error).split())[:400].rstrip('.')}. On a busy "
                "machine, try again; limits on processes, open files or memory (`ulimit -a`) can "
                f"stop it too. Its logs are in {folder}."
            ) from error


@contextmanager
def token_checked(address: str) -> Iterator[None]:
    """Turn Ray's refusal of a token into one message."""
    from ray.exceptions import AuthenticationError

    try:
        yield
    except AuthenticationError:
        raise InputError(
            f"The cluster at {address} needs its token, which is missing or wrong here. "
            + TOKEN_REMEDY
        ) from None


def reach(address: str) -> tuple[str, str]:
    """Check that something listens at HOST:PORT, which Ray itself would try for minutes.

    Returns this machine's address on the way there, and the head's as IP:PORT.
    """
    try:
        parts = urlsplit(f"//{address}")
        if "/" in address or not parts.hostname or not parts.port:
            raise ValueError(address)
    except ValueError:
        raise InputError(
            f"{address!r} is not the address of a Ray head. Write HOST:PORT, as "
            "`eda cluster head` prints it."
        ) from None
    try:
        with socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS) as link:
            host, port = link.getpeername()[:2]
            return link.getsockname()[0], f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"No Ray head answers at {address} ({error}). Start one there with "
            "`eda cluster head`, or correct the address."
        ) from None
