"""A Ray cluster of its own on the nodes of the SLURM allocation that this process is in."""

import ipaddress
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from orchestration import offline
from orchestration.errors import ClusterError
from orchestration.execution import cluster, slurm
from orchestration.messages import counted, say

JOIN_SECONDS = 300  # Python starts slowly on a busy shared disk.
# What the job or an enclosing step has asked for its tasks would cut our one task a node short.
_TASK_VARIABLES = re.compile(
    r"(SLURM|SRUN)_(NTASKS.*|NPROCS|NNODES|(CPUS|TRES|GPUS)_PER_TASK|(CPU|MEM)_BIND.*|DISTRIBUTION)"
)


@contextmanager
def allocated() -> Iterator[bool]:
    """As `cluster.connected`. This machine need not be among the nodes, as after `salloc`."""
    import ray

    offline.refuse_open_ray()
    if ray.is_initialized():
        raise ClusterError("launcher=slurm starts its own Ray. Call ray.shutdown() first.")
    names = slurm.call("scontrol", "show", "hostnames", os.environ["SLURM_JOB_NODELIST"]).split()
    if names == [os.environ.get("SLURMD_NODENAME")] and "SLURM_STEP_ID" not in os.environ:
        with cluster.embedded(None):
            yield True
        return
    with (
        cluster.own_token(),
        cluster.node(_own_address(names), num_cpus=0, num_gpus=0) as head,
        cluster.attached(head.head_address),
        _step(head.head_address, len(names)) as step,
    ):
        deadline = time.monotonic() + JOIN_SECONDS
        while (joined := sum(node["Alive"] for node in ray.nodes()) - 1) < len(names):
            if step.poll() is not None or time.monotonic() > deadline:
                break
            time.sleep(0.2)
        if not joined:
            raise ClusterError(
                f"No node has joined the head at {head.head_address}. Each needs this Python "
                f"({sys.executable}) and a way to that address; `srun` may have said more."
            )
        say(f"{joined:,} of {counted(len(names), 'node')} have joined.")
        yield True


def _own_address(names: list[str]) -> str:
    """That towards the other nodes. This machine's name may stand for loopback."""
    listed = slurm.call(
        "sinfo", "-h", "-N", "--all", "--format=%o", f"--nodes={','.join(names[:3])}"
    )
    for other in dict.fromkeys(listed.split()):
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((other, 9))  # It only looks up the route.
            own = probe.getsockname()[0]
            if own != probe.getpeername()[0] and not ipaddress.ip_address(own).is_loopback:
                return own
    return "127.0.0.1"


@contextmanager
def _step(head: str, nodes: int) -> Iterator["subprocess.Popen[bytes]"]:
    """The token reaches the nodes in their environment."""
    command = ["srun", f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1", "--whole"]
    command += ["--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--quiet"]
    # The others go on when one node is lost.
    command += ["--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
    command += [sys.executable, "-P", "-m", "orchestration", "cluster", "join", head, "--quiet"]
    environment = {k: v for k, v in os.environ.items() if not _TASK_VARIABLES.fullmatch(k)}
    step = subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=2, start_new_session=True
    )
    try:
        yield step
    finally:
        _stop_nodes(step)


def _stop_nodes(step: "subprocess.Popen[bytes]") -> None:
    """`srun` passes this signal on, where SIGTERM would have it kill the nodes before they tidy."""
    step.send_signal(signal.SIGUSR1)
    with suppress(subprocess.TimeoutExpired):
        step.wait(10)
    step.terminate()
    step.wait()
