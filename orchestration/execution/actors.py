"""The pool's view of a Ray cluster: the room that it has, and actors to fill it."""

from typing import Any

from orchestration import offline  # noqa: F401

# isort: split
import ray

from eda_core import InputError
from orchestration import ray_private
from orchestration.config.resources import Resources
from orchestration.provenance import release


def _actor_class() -> Any:
    """Defined here so that Ray sends its code: a node with another release can still answer."""

    class Actor:
        def start(self, expected: str, flag: str, threads: int) -> tuple[str, str, str]:
            import socket

            import ray

            node_id = ray.get_runtime_context().get_node_id()
            node = f"{socket.gethostname()}-{node_id[:6]}"
            try:
                from orchestration.provenance import release

                if (found := release()) == expected:
                    from orchestration.execution.worker import Worker
                    from orchestration.ray_private import raise_flag

                    self.worker = Worker(node, lambda: raise_flag(flag), threads)
            except ImportError as error:
                found = f"no usable edalab ({error})"
            return node_id, node, found

        def run(self, *batch: Any) -> Any:
            return self.worker.run(*batch)

        def resume(self, answer: Any) -> Any:
            return self.worker.resume(answer)

        def ping(self) -> None:
            pass

        def close(self) -> None:
            self.worker.close()

    return ray.remote(Actor)


class RayActors:
    """Each holds what one trial needs. Nodes may join and leave only if the cluster `is_open`."""

    def __init__(self, need: Resources, is_open: bool) -> None:
        self.need, self.is_open = need, is_open
        self.refused: dict[str, str] = {}  # node id → why
        self._actor, self._release = _actor_class(), release()
        self._compile_flag = f"eda-compiles-{ray.get_runtime_context().get_job_id()}-{id(self)}"

    def room(self) -> tuple[int, str]:
        """How many actors fit on the nodes; and if none does, why not."""
        alive = [node for node in ray.nodes() if node["Alive"]]
        nodes = [
            Resources.of_node(n["Resources"]) for n in alive if n["NodeID"] not in self.refused
        ]
        if count := sum(map(self.need.fits_in, nodes)):
            return count, ""
        if not (usable := {node for node in nodes if node.cpus}):
            if self.refused:
                raise InputError(" ".join(self.refused.values()))
            return 0, "The cluster has no CPUs."
        largest = " or ".join(map(str, sorted(usable)[-3:]))
        return 0, f"A trial needs {self.need}, and no node has that: they have {largest}."

    def start(self) -> tuple[Any, Any]:
        """An actor, and its first answer, for `admit`. Until it has a node it counts as demand."""
        need = self.need
        elsewhere = {"ray.io/node-id": f"!in({','.join(self.refused)})"} if self.refused else None
        actor = self._actor.options(
            num_cpus=need.cpus,
            num_gpus=need.gpus or None,
            memory=need.memory or None,
            label_selector=elsewhere,
        ).remote()
        threads = max(1, int(need.cpus))
        return actor, actor.start.remote(self._release, self._compile_flag, threads)

    def admit(self, node_id: str, node: str, found: str) -> str | None:
        """The name of the actor's node; None if that is refused."""
        if found == self._release:
            return node
        if node_id not in self.refused:
            addresses = {each["NodeID"]: each["NodeManagerAddress"] for each in ray.nodes()}
            self.refused[node_id] = (
                f"Node {node} at {addresses[node_id]} is refused: it has {found}, and this "
                f"machine has {self._release}. Install the same version on it."
            )
        return None

    def have_compiled(self) -> bool:
        return ray_private.is_flag_raised(self._compile_flag)

    def tidy(self, actors: list[Any], seconds: float) -> None:
        if answers := [actor.close.remote() for actor in actors]:
            ray.wait(answers, num_returns=len(answers), timeout=seconds)

    def stop(self, actor: Any) -> None:
        ray.kill(actor)
