"""The Ray that a study runs on: embedded on loopback, or the cluster that RAY_ADDRESS names."""

import logging
import os
import shutil
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from eda_core.errors import InputError
from orchestration import offline

# Batches and results are small. Ray's default would reserve a third of the machine's memory.
OBJECT_STORE_BYTES = 512 * 2**20
CONNECT_SECONDS = 5
TOKEN_REMEDY = (
    "Give every node and the driver the same token, in RAY_AUTH_TOKEN or in the file that "
    "RAY_AUTH_TOKEN_PATH names (default ~/.ray/auth_token)."
)


@contextmanager
def connected(workers: int | None = None) -> Iterator[None]:
    """Ray, ready for actors; on leaving, only what was started here is stopped.

    An embedded Ray gets `workers` CPUs (default: those allowed). A cluster keeps its own.
    """
    import ray

    offline.refuse_open_ray()
    if ray.is_initialized():
        yield
        return
    on_terminate, logs = signal.getsignal(signal.SIGTERM), None
    try:
        address = os.environ.get("RAY_ADDRESS", "").strip()
        if address in ("", "local"):
            with held(signal.SIGINT):
                logs = _start(workers)
        else:
            _attach(address)
        yield
    except Exception:
        logs = None  # They may say what went wrong.
        raise
    finally:
        ray.shutdown()
        if logs:
            shutil.rmtree(logs, ignore_errors=True)
        # Ray installs a handler of its own and leaves it there.
        if on_terminate is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)


@contextmanager
def held(*signals: signal.Signals) -> Iterator[None]:
    """Put off these signals to the end of the block: a half-started Ray cannot be stopped whole."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    arrived: list[int] = []

    def note(number: int, _: object) -> None:
        arrived.append(number)
        signal.signal(number, before[signal.Signals(number)])  # a second one is not put off

    before = {each: signal.signal(each, note) for each in signals}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
        if arrived:
            signal.raise_signal(arrived[0])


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


def allowed_cpus() -> int:
    """By affinity, a container's quota and a SLURM allocation. Ray would count the machine's."""
    import loky

    allotted = os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(loky.cpu_count(), int(allotted)) if allotted.isdecimal() else loky.cpu_count()


def _start(workers: int | None) -> str:
    """Gives the temporary folder that Ray has made, and would leave behind."""
    import ray

    started: Any = ray.init(
        # Without "local", Ray would join any cluster that was last started on this machine.
        address="local",
        num_cpus=workers or allowed_cpus(),
        object_store_memory=OBJECT_STORE_BYTES,
        include_dashboard=False,
        logging_level=logging.ERROR,
        log_to_driver=False,
    )
    return started.address_info["session_dir"]


def _attach(address: str) -> None:
    import ray

    head = address if address == "auto" else reach(address)[1]
    try:
        with token_checked(address):
            ray.init(address=head, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        raise InputError(
            f"Cannot attach to RAY_ADDRESS={address}: {error.__cause__ or error} A study starts "
            f"on a node of the cluster: run `eda cluster join {address}` on this machine first, "
            "or unset RAY_ADDRESS to use this machine alone."
        ) from None
