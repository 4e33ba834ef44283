"""Start the nodes of a Ray cluster, or list them."""

import argparse
import ipaddress
import logging
import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from eda_core import InputError
from eda_core.settings import Natural, checked
from orchestration import offline
from orchestration.execution.cluster import (
    CONNECT_SECONDS,
    OBJECT_STORE_BYTES,
    TOKEN_REMEDY,
    allowed_cpus,
    held,
    reach,
    token_checked,
)
from orchestration.messages import counted, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    head = actions.add_parser("head", help="start the first node, and run until stopped")
    head.add_argument(
        "--address",
        default="127.0.0.1",
        metavar="HOST",
        help="this machine's address as the other nodes see it (default: loopback only)",
    )
    head.add_argument("--port", type=int, default=6379, help="default: %(default)s")
    join = actions.add_parser("join", help="add this machine, and run until stopped")
    status = actions.add_parser("status", help="list the nodes; fails if this machine is none")
    for action in join, status:
        action.add_argument("head", metavar="ADDRESS", help="the head, as HOST:PORT")
    join.add_argument(
        "--address",
        metavar="HOST",
        help="this machine's address as the other nodes see it (default: that towards the head)",
    )
    for action in head, join:
        action.add_argument(
            "--cpus", type=int, help="trials at a time here (default: each allowed CPU)"
        )


def run(args: argparse.Namespace) -> int:
    # Whoever reaches a node without it can run any code there.
    os.environ["RAY_AUTH_MODE"] = "token"
    return {"head": _head, "join": _join, "status": _status}[args.action](args)


def _head(args: argparse.Namespace) -> int:
    if not 0 < args.port < 2**16:
        raise InputError(f"--port must be from 1 to 65535, not {args.port}.")
    host = _own_address(args.address, args.port)
    with _node(host, args.cpus, gcs_server_port=args.port) as node:
        address = f"{host}:{args.port}"
        say(f"The head is up. Run studies on any node with RAY_ADDRESS={address}.")
        if ipaddress.ip_address(host).is_loopback:
            say("Only this machine can reach it: give --address to let others join.")
        else:
            say(f"Add a machine with `eda cluster join {address}`. {TOKEN_REMEDY}")
        print(address, flush=True)  # last, since scripts wait for it
        return _watch(node)


def _join(args: argparse.Namespace) -> int:
    here, head = reach(args.head)
    host = _own_address(args.address or here)
    with token_checked(args.head), _node(host, args.cpus, gcs_address=head) as node:
        say(f"Joined the cluster at {args.head} as {host}.")
        return _watch(node)


def _status(args: argparse.Namespace) -> int:
    _, head = reach(args.head)
    from ray._private.services import find_node_ids
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    with token_checked(args.head):
        nodes = GcsClient(address=head).get_all_node_info(timeout=CONNECT_SECONDS).values()
    alive = [node for node in nodes if node.state == node.ALIVE]
    for node in sorted(alive, key=lambda node: node.start_time_ms):
        cpus = counted(int(node.resources_total.get("CPU", 0)), "CPU")
        role = "head" if node.is_head_node else "worker"
        print(f"{node.node_manager_hostname}\t{node.node_manager_address}\t{role}\t{cpus}")
    if {node.node_id.hex() for node in alive}.isdisjoint(find_node_ids()):
        say(f"This machine is not a node. Add it with `eda cluster join {args.head}`.")
        return 1
    return 0


def _own_address(host: str, port: int = 0) -> str:
    """The IPv4 address of `host`, which must be one of this machine's, with `port` free."""
    try:
        with socket.create_server((socket.gethostbyname(host), port)) as listener:
            address = listener.getsockname()[0]
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen at {host}{f':{port}' if port else ''} ({error}). Give --address one "
            f"of this machine's IPv4 addresses{', and --port a free port' if port else ''}."
        ) from None
    if ipaddress.ip_address(address).is_unspecified:
        raise InputError(f"Other nodes cannot call {host}. Give --address the one that they use.")
    return address


@contextmanager
def _node(host: str, cpus: int | None, **where: Any) -> Iterator[Any]:
    """A running node, which is the head unless `gcs_address` names one.

    Not through `ray start`, which may open a port for Ray Client, and advises `ray stop`.
    """
    cpus = allowed_cpus() if cpus is None else checked("--cpus", cpus, Natural)
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    logging.getLogger("ray").setLevel(logging.ERROR)
    is_head = "gcs_address" not in where
    ensure_token_if_auth_enabled(create_token_if_missing=is_head)
    offline.use_node_address(host)
    parameters = RayParams(
        node_ip_address=host, num_cpus=cpus, object_store_memory=OBJECT_STORE_BYTES, **where
    )
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, _leave)
    with ExitStack() as stack:
        with held(signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            try:
                node = Node(parameters, head=is_head, shutdown_at_exit=False, spawn_reaper=True)
            except RuntimeError as error:  # such as another version of Ray or Python on the head
                raise InputError(f"Ray cannot start this node. {error}") from None
            stack.callback(node.kill_all_processes, check_alive=False, allow_graceful=True)
        yield node


def _leave(*_: object) -> None:
    raise SystemExit(0)


def _watch(node: Any) -> int:
    while not (dead := node.dead_processes()):
        time.sleep(0.5)
    say(
        f"Ray's {dead[0][0]} has ended, as it does when the head is gone, so this node stops. "
        f"Its logs are in {node.get_logs_dir_path()}."
    )
    return 1
