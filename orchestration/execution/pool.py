"""Ray actors that run batches: started, checked, replaced, and added as nodes join."""

import contextlib
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from orchestration import offline  # noqa: F401

# isort: split
import ray
from ray.exceptions import RayError, RayTaskError
from ray.experimental import internal_kv

from eda_core import InputError
from orchestration.errors import ClusterError
from orchestration.execution.schedule import Batch, BatchResult, Died, Returned, Schedule
from orchestration.execution.trial import COMPILING
from orchestration.messages import say
from orchestration.provenance import release
from orchestration.usercode.origin import Origin, Question
from orchestration.usercode.sources import Sources

_SURVEY_SECONDS = 0.5
# A batch that overruns by so much comes back as it is, and its rest is sent again.
_SLACK_SECONDS = 0.2
_PATIENCE_SECONDS = 30
_FAILED_STARTS = 10


def _actor_class() -> Any:
    """Defined here so that Ray sends its code: a node with another release can still answer."""

    class Actor:
        def start(self, expected: str, signal: str) -> tuple[str, str, str]:
            import socket

            import ray
            from ray.experimental.internal_kv import _internal_kv_put

            node_id = ray.get_runtime_context().get_node_id()
            node = f"{socket.gethostname()}-{node_id[:6]}"
            try:
                from orchestration.provenance import release

                if (found := release()) == expected:
                    from orchestration.execution.worker import Worker

                    self.worker = Worker(node, lambda: _internal_kv_put(signal, "1"))
            except ImportError as error:
                found = f"no usable edalab ({error})"
            return node_id, node, found

        def run(self, *batch: Any) -> Any:
            return self.worker.run(*batch)

        def resume(self, answer: Any) -> Any:
            return self.worker.resume(answer)

        def close(self) -> None:
            self.worker.close()

    return ray.remote(num_cpus=1)(Actor)


@dataclass(eq=False)
class _Slot:
    """One actor, and what the driver knows of it."""

    actor: Any
    node: str = ""  # Empty until it has started.
    batches: deque[Batch] = field(default_factory=deque)  # The first one is running.
    since: float = 0.0  # when that one began
    answers: deque[Future[Any]] = field(default_factory=deque)
    files: set[str] = field(default_factory=set)
    told: dict[Origin, int] = field(default_factory=dict)  # how many of its answers the actor has


class Pool:
    """Keeps `workers` actors (default: one for each CPU of the cluster) busy with a schedule."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers
        self._actor = _actor_class()
        self._release = release()
        self._slots: set[_Slot] = set()
        # Actors that can take a batch: those with none, and those about to finish their one.
        self._idle: dict[_Slot, None] = {}
        self._soon: dict[_Slot, None] = {}
        self._answers: SimpleQueue[_Slot] = SimpleQueue()
        self._refused: dict[str, str] = {}  # node id → why
        self._failed_starts = 0
        self._surveyed = 0.0
        self._served = time.monotonic()  # when an actor was last there
        self._said: set[str] = set()
        self._sources = Sources()
        self._run = 0  # counts the studies
        self._compile_signal = f"eda-compiles-{time.time_ns()}"

    def close(self) -> None:
        if tidying := [slot.actor.close.remote() for slot in self._slots if slot.told]:
            ray.wait(tidying, num_returns=len(tidying), timeout=_SURVEY_SECONDS)
        for slot in list(self._slots):
            self._discard(slot)

    @property
    def batch_seconds(self) -> float:
        """Longer on a large cluster, so that the driver gets at most 1,000 batches a second."""
        return min(max(0.2, len(self._slots) / 1000), 1.0)

    def feed(self, schedule: Schedule, sources: Sources, timeout: float | None) -> None:
        """Hand out batches, each with the files and the answers that its actor lacks."""
        if sources is not self._sources:
            self._sources, self._run = sources, self._run + 1
        if time.monotonic() - self._surveyed > _SURVEY_SECONDS:
            self._survey(schedule.waiting + schedule.running)
        seconds = self.batch_seconds
        for slots in (self._idle, self._soon):
            while slots:
                slot = next(iter(slots))
                if not (batch := schedule.take(seconds, len(self._slots), slots is self._idle)):
                    return
                self._send(slot, batch, seconds + _SLACK_SECONDS, timeout)

    def _send(self, slot: _Slot, batch: Batch, *limits: Any) -> None:
        work, known = batch.work, {}
        files = {name: self._sources.contents[name] for name in work.recipe.files - slot.files}
        slot.files.update(files)
        if work.recipe.project:
            origin = self._sources.origin(work.recipe.project)
            known = dict(islice(origin.known.items(), slot.told.get(origin, 0), None))
            slot.told[origin] = len(origin.known)
        if not slot.batches:
            slot.since = time.monotonic()
        slot.batches.append(batch)
        self._sort(slot)
        task = self._run, work.cell, work.text, batch.indices, files, known
        self._await(slot, slot.actor.run.remote(*task, *limits))

    def _sort(self, slot: _Slot) -> None:
        self._idle.pop(slot, None)
        self._soon.pop(slot, None)
        if not slot.batches:
            self._idle[slot] = None
            return
        first, *queued = slot.batches
        # A second batch waits at the actor, which so never waits for the driver. But users' code
        # may ask a question, and the answer must be the actor's next call.
        if not (queued or first.seconds >= 2 or first.alone or first.work.recipe.project):
            self._soon[slot] = None

    def _await(self, slot: _Slot, answer: Any) -> None:
        # Not ray.wait, whose cost grows with the number of actors.
        future = answer.future()
        slot.answers.append(future)
        future.add_done_callback(lambda _: self._answers.put(slot))

    def collect(self, seconds: float) -> list[Returned | Died]:
        """What has happened, after waiting up to `seconds` for the first thing."""
        events: list[Returned | Died] = []
        with contextlib.suppress(Empty):
            slot = self._answers.get(timeout=seconds)
            while True:
                # In the order of the calls: the first without an answer is the one that ran.
                while slot in self._slots and slot.answers and slot.answers[0].done():
                    events += self._take_answer(slot)
                slot = self._answers.get_nowait()
        return events

    def _take_answer(self, slot: _Slot) -> list[Returned | Died]:
        try:
            answer = slot.answers.popleft().result()
        except RayError as error:
            return self._lose(slot, error)
        if not slot.node:
            self._admit(slot, *answer)
            return []
        if isinstance(answer, Question):
            project = slot.batches[0].work.recipe.project
            assert project
            self._await(
                slot, slot.actor.resume.remote(self._sources.origin(project).answer(answer))
            )
            return []
        events: list[Returned | Died] = []
        if slot.batches:
            events.append(Returned(slot.batches.popleft(), answer))
        slot.since = time.monotonic()
        self._sort(slot)
        return events

    def _lose(self, slot: _Slot, error: RayError) -> list[Returned | Died]:
        self._discard(slot)
        if not slot.node:
            self._failed_starts += 1
            if self._failed_starts > _FAILED_STARTS + len(self._slots):
                raise ClusterError(f"Workers die as they start: {error}") from error
        if not slot.batches:
            return []
        # Idle actors may have died too. Each would take the lost trial and seem its victim.
        while self._idle:
            other, _ = self._idle.popitem()
            self._await(other, other.actor.__ray_ready__.remote())
        running, *queued = slot.batches
        cause = repr(error.cause) if isinstance(error, RayTaskError) else None
        died = Died(running, slot.node, time.monotonic() - slot.since, cause)
        return [*(Returned(batch, BatchResult()) for batch in queued), died]

    def _admit(self, slot: _Slot, node_id: str, node: str, found: str) -> None:
        if found == self._release:
            slot.node, self._failed_starts = node, 0
            self._sort(slot)
            return
        self._discard(slot)
        if node_id not in self._refused:
            addresses = {each["NodeID"]: each["NodeManagerAddress"] for each in ray.nodes()}
            self._refused[node_id] = (
                f"Node {node} at {addresses[node_id]} is refused: it has {found}, and this "
                f"machine has {self._release}. Install the same version on it."
            )

    def _discard(self, slot: _Slot) -> None:
        self._slots.remove(slot)
        self._idle.pop(slot, None)
        self._soon.pop(slot, None)
        self._surveyed = 0.0
        ray.kill(slot.actor)

    def _survey(self, trials: int) -> None:
        """Start the actors that the cluster has room for and the study has work for."""
        self._surveyed = time.monotonic()
        nodes = [n for n in ray.nodes() if n["Alive"] and n["NodeID"] not in self._refused]
        cpus = sum(int(node["Resources"].get("CPU", 0)) for node in nodes)
        if self._refused and not cpus:
            raise InputError(" ".join(self._refused.values()))
        for reason in self._refused.values():
            self._say_once(reason)
        if not cpus:
            self._say_once("The cluster has no CPUs. Waiting for a node: `eda cluster join`.")
        if any(slot.node for slot in self._slots):
            self._served = self._surveyed
        elif cpus and self._surveyed - self._served > _PATIENCE_SECONDS:
            self._say_once("No worker has started yet. Waiting for a free CPU on the cluster.")
        if internal_kv._internal_kv_exists(self._compile_signal):
            self._say_once(COMPILING)
        elsewhere = {"ray.io/node-id": f"!in({','.join(self._refused)})"} if self._refused else None
        for _ in range(min(self._workers or cpus, cpus, trials) - len(self._slots)):
            slot = _Slot(self._actor.options(label_selector=elsewhere).remote())
            self._slots.add(slot)
            start = slot.actor.start.remote(self._release, self._compile_signal)
            self._await(slot, start)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)
