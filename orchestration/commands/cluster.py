"""Start the nodes of a Ray cluster, or list them."""

import argparse
import ipaddress
import os
import signal
import socket
import time
from contextlib import AbstractContextManager
from typing import Any

from eda_core import InputError
from eda_core.settings import Natural, checked
from orchestration import ray_private
from orchestration.config.resources import Resources, size_in_bytes
from orchestration.errors import ClusterError
from orchestration.execution import machine
from orchestration.execution.cluster import (
    CONNECT_SECONDS,
    TOKEN_REMEDY,
    node,
    reach,
    token_checked,
)
from orchestration.messages import say
from orchestration.ray_private import RayNode

_ENDINGS = signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1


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
    join.add_argument("--quiet", action="store_true", help="do not say that it has joined")
    for action in head, join:
        action.add_argument("--cpus", type=int, help="for trials here (default: those allowed)")
        action.add_argument("--gpus", type=int, help="default: those that this process can see")
        action.add_argument("--memory", metavar="SIZE", help="such as 64G (default: most of it)")


def run(args: argparse.Namespace) -> int:
    # Whoever reaches a node without it can run any code there.
    os.environ["RAY_AUTH_MODE"] = "token"
    return {"head": _head, "join": _join, "status": _status}[args.action](args)


def _head(args: argparse.Namespace) -> int:
    if not 0 < args.port < 2**16:
        raise InputError(f"--port must be from 1 to 65535, not {args.port}.")
    host = _own_address(args.address, args.port)
    with _node(host, args, gcs_server_port=args.port) as started:
        address = f"{host}:{args.port}"
        say(f"The head is up. Run studies on any node with RAY_ADDRESS={address}.")
        if ipaddress.ip_address(host).is_loopback:
            say("Only this machine can reach it: give --address to let others join.")
        else:
            say(f"Add a machine with `eda cluster join {address}`. {TOKEN_REMEDY}")
        print(address, flush=True)  # last, since scripts wait for it
        return _watch(started)


def _join(args: argparse.Namespace) -> int:
    here, head = reach(args.head)
    host = _own_address(args.address or here)
    with token_checked(args.head), _node(host, args, gcs_address=head) as started:
        if not args.quiet:
            say(f"Joined the cluster at {args.head} as {host}.")
        return _watch(started)


def _status(args: argparse.Namespace) -> int:
    _, head = reach(args.head)
    with token_checked(args.head):
        alive = ray_private.nodes_of(head, CONNECT_SECONDS)
    for each in alive:
        has = Resources.of_node(each.resources_total)
        role = "head" if each.is_head_node else "worker"
        print(f"{each.node_manager_hostname}\t{each.node_manager_address}\t{role}\t{has}")
    if {each.node_id.hex() for each in alive}.isdisjoint(ray_private.nodes_here()):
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


def _node(host: str, args: argparse.Namespace, **where: Any) -> AbstractContextManager[RayNode]:
    cpus = machine.allowed_cpus() if args.cpus is None else checked("--cpus", args.cpus, Natural)
    gpus = machine.allowed_gpus() if args.gpus is None else checked("--gpus", args.gpus, Natural)
    memory = size_in_bytes("--memory", args.memory) if args.memory else machine.allowed_memory()
    for ending in _ENDINGS:
        signal.signal(ending, _leave)
    return node(host, num_cpus=cpus, num_gpus=gpus, memory=memory, **where)


def _leave(*_: object) -> None:
    for ending in _ENDINGS:  # Another must not cut the tidying short.
        signal.signal(ending, signal.SIG_IGN)
    raise SystemExit(0)


def _watch(started: RayNode) -> int:
    while not (dead := started.dead_process()):
        time.sleep(0.5)
    raise ClusterError(
        f"Ray's {dead} has ended, as it does when the head is gone, so this node stops. Its logs "
        f"are in {started.logs}."
    )
