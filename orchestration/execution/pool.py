"""Actors that run batches: started as trials wait, replaced when they die, given back when idle."""

import contextlib
import random
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from orchestration import offline  # noqa: F401

# isort: split
from ray.exceptions import RayError, RayTaskError

from eda_core import InputError
from orchestration.errors import ClusterError
from orchestration.execution.actors import RayActors
from orchestration.execution.recorder import Recorder
from orchestration.execution.schedule import (
    MANY_WORKERS,
    Batch,
    BatchResult,
    BatchTerms,
    Died,
    Journalled,
    JournalWanted,
    Returned,
    Schedule,
)
from orchestration.execution.trial import COMPILING
from orchestration.messages import say
from orchestration.usercode.origin import Origin, Question
from orchestration.usercode.protocol import Bulletin
from orchestration.usercode.sources import Sources

Event = Returned | Journalled | Died
_SURVEY_SECONDS = 0.5
# A batch that overruns by so much comes back as it is, and its rest is sent again.
_SLACK_SECONDS = 0.2
_PATIENCE_SECONDS = 30
_FAILED_STARTS = 10
# About what it takes to start an actor again, as the next round of a search may need to.
IDLE_SECONDS = 5
# Actors that wait for a node: as many as the cluster holds, so that it may double, or this many.
LEAST_DEMAND = 64
_MESSAGES_A_SECOND = 1000  # to the driver
_AT_ONCE = 200  # answers, after which their actors get more


@dataclass(eq=False)
class _Slot:
    """One actor, and what the driver knows of it."""

    actor: Any
    node: str = ""  # Empty until it has started.
    batches: deque[Batch] = field(default_factory=deque)  # The first one is running.
    since: float = field(default_factory=time.monotonic)  # when that began, or the last ended
    answers: deque[Future[Any]] = field(default_factory=deque)
    files: set[str] = field(default_factory=set)
    told: dict[Origin, int] = field(default_factory=dict)  # how many of its answers the actor has


class Pool:
    """Keeps `workers` actors (default: all that the cluster has room for) busy with a schedule."""

    def __init__(self, actors: RayActors, workers: int | None) -> None:
        self._actors, self._workers = actors, workers
        self._slots: set[_Slot] = set()
        self._starting: dict[_Slot, None] = {}
        # Actors that can take a batch: those with none, and those about to finish their one.
        self._idle: dict[_Slot, None] = {}
        self._soon: dict[_Slot, None] = {}
        self._answers: SimpleQueue[_Slot] = SimpleQueue()
        self._failed_starts = self._room = 0
        self._start_failed = 0.0  # when the last of them was counted
        self._surveyed, self._had_room = 0.0, False
        self._served = time.monotonic()  # when an actor was last there
        self._said: set[str] = set()
        self._jitter = random.Random(0)
        self._run = 0  # counts the studies

    def close(self) -> None:
        self._actors.tidy([slot.actor for slot in self._slots if slot.told], _SURVEY_SECONDS)
        # Those that wait would else start in the others' places.
        for slot in sorted(self._slots, key=lambda slot: bool(slot.node)):
            self._discard(slot)

    def begin(
        self, schedule: Schedule, sources: Sources, recorder: Recorder, timeout: float | None
    ) -> None:
        self._schedule, self._sources, self._recorder = schedule, sources, recorder
        self._timeout, self._run = timeout, self._run + 1

    @property
    def _size(self) -> int:
        """The actors that have a node, or will soon."""
        return max(min(len(self._slots), self._room), len(self._slots) - len(self._starting))

    @property
    def batch_seconds(self) -> float:
        """Longer with more actors, since a call costs the driver as much as 20 trials do."""
        return max(0.2, min(self._size / 100, 1), self._size / _MESSAGES_A_SECOND)

    def cells_under_way(self) -> Iterable[int]:
        return {slot.batches[0].work.cell for slot in self._slots if slot.batches}

    def feed(self) -> None:
        """Hand out batches, each with the files and the answers that its actor lacks."""
        if time.monotonic() - self._surveyed > _SURVEY_SECONDS:
            self._survey()
        seconds, size = self.batch_seconds, self._size
        terms = BatchTerms(seconds + _SLACK_SECONDS, self._timeout, 2 * size / _MESSAGES_A_SECOND)
        for slots in (self._idle, self._soon):
            while slots:
                # Of unequal length, or the answers of thousands would all come at once.
                share = self._jitter.uniform(0.5, 1) if size >= MANY_WORKERS else 1
                if not (batch := self._schedule.take(share * seconds, size, slots is self._idle)):
                    return
                self._send(next(iter(slots)), batch, terms)

    def _send(self, slot: _Slot, batch: Batch, terms: BatchTerms) -> None:
        work, known, journalled = batch.work, {}, []
        files = {name: self._sources.contents[name] for name in work.recipe.files - slot.files}
        slot.files.update(files)
        if work.recipe.project:
            origin = self._sources.origin(work.recipe.project)
            known = dict(islice(origin.known.items(), slot.told.get(origin, 0), None))
            slot.told[origin] = len(origin.known)
            journalled = self._recorder.journalled(work.cell, batch.indices)
        if not slot.batches:
            slot.since = time.monotonic()
        slot.batches.append(batch)
        self._sort(slot)
        task = self._run, work.cell, work.text, batch.indices, files, known, journalled
        self._await(slot, slot.actor.run.remote(*task, terms))

    def _sort(self, slot: _Slot) -> None:
        self._idle.pop(slot, None)
        self._soon.pop(slot, None)
        if not slot.batches:
            self._idle[slot] = None
            return
        first, *queued = slot.batches
        # A second batch waits at the actor, which so never waits for the driver. But users' code
        # may ask a question, and the answer must be the actor's next call.
        is_long = first.seconds > max(2, self.batch_seconds)
        if not (queued or is_long or first.alone or first.work.recipe.project):
            self._soon[slot] = None

    def _await(self, slot: _Slot, answer: Any) -> None:
        # Not ray.wait, whose cost grows with the number of actors.
        future = answer.future()
        slot.answers.append(future)
        future.add_done_callback(lambda _: self._answers.put(slot))

    def collect(self, seconds: float) -> list[Event]:
        """What has happened, after waiting up to `seconds` for the first thing."""
        events: list[Event] = []
        with contextlib.suppress(Empty):
            ready = [self._answers.get(timeout=seconds)]
            ready += [
                self._answers.get_nowait() for _ in range(min(self._answers.qsize(), _AT_ONCE))
            ]
            for slot in ready:
                # In the order of the calls: the first without an answer is the one that ran.
                if slot in self._slots and slot.answers and slot.answers[0].done():
                    events += self._take_answer(slot)
                    if slot.answers and slot.answers[0].done():
                        self._answers.put(slot)
        return events

    def _take_answer(self, slot: _Slot) -> list[Event]:
        try:
            answer = slot.answers.popleft().result()
        except RayError as error:
            return self._lose(slot, error)
        if not slot.node:
            self._admit(slot, *answer)
            return []
        if isinstance(answer, Question | JournalWanted | Bulletin):
            return self._reply(slot, slot.batches[0], answer)
        events: list[Event] = []
        if slot.batches:
            events.append(Returned(slot.batches.popleft(), answer))
        slot.since = time.monotonic()
        self._sort(slot)
        return events

    def _reply(self, slot: _Slot, batch: Batch, message: Any) -> list[Event]:
        reply, project = None, batch.work.recipe.project
        assert project
        if isinstance(message, Question):
            reply = self._sources.origin(project).answer(message)
        elif isinstance(message, JournalWanted):
            reply = self._recorder.journal(batch.work.cell, message.number)
        self._await(slot, slot.actor.resume.remote(reply))
        if isinstance(message, Bulletin):
            return [Journalled(batch, message.value[0], message.value[1], message.uses)]
        return []

    def _lose(self, slot: _Slot, error: RayError) -> list[Event]:
        self._discard(slot)
        # A lost node takes all the actors that wait for it. Those deaths count as one.
        if not slot.node and time.monotonic() - self._start_failed > _SURVEY_SECONDS:
            self._failed_starts, self._start_failed = self._failed_starts + 1, time.monotonic()
            if self._failed_starts > _FAILED_STARTS:
                raise ClusterError(f"Workers die as they start: {error}") from error
        if not slot.batches:
            return []
        # Idle actors may have died too. Each would take the lost trial and seem its victim.
        while self._idle:
            other, _ = self._idle.popitem()
            self._await(other, other.actor.ping.remote())
        events: list[Event] = [Returned(batch, BatchResult()) for batch in slot.batches]
        if not getattr(error, "preempted", False):
            cause = repr(error.cause) if isinstance(error, RayTaskError) else None
            died = Died(slot.batches[0], slot.node, time.monotonic() - slot.since, cause)
            events = [*events[1:], died]
        return events

    def _admit(self, slot: _Slot, *found: str) -> None:
        if node := self._actors.admit(*found):
            slot.node, slot.since, self._failed_starts = node, time.monotonic(), 0
            del self._starting[slot]
            self._sort(slot)
        else:
            self._discard(slot)

    def _discard(self, slot: _Slot) -> None:
        self._slots.remove(slot)
        for slots in self._starting, self._idle, self._soon:
            slots.pop(slot, None)
        self._surveyed = 0.0
        self._actors.stop(slot.actor)

    def _survey(self) -> None:
        """Start the actors that the study has work for, and give back those that it has not."""
        now, actors, schedule = time.monotonic(), self._actors, self._schedule
        self._room, lack = actors.room()
        for reason in actors.refused.values():
            self._say_once(reason)
        if lack and not actors.is_open and self._had_room:
            raise ClusterError("The nodes have ended. The same command goes on from here.")
        self._had_room |= not lack
        if lack and not actors.is_open:
            raise InputError(f"{lack} Lower `resources`, or use a larger machine.")
        if lack:
            self._say_once(f"{lack} Waiting for a node, from an autoscaler or `eda cluster join`.")
        if lack or len(self._slots) > len(self._starting):
            self._served = now
        elif now - self._served > _PATIENCE_SECONDS:
            self._say_once("No worker has started yet. Waiting for a free CPU on the cluster.")
        if actors.have_compiled():
            self._say_once(COMPILING)
        most = self._room + max(self._room, LEAST_DEMAND) * actors.is_open
        busy = len(self._slots) - len(self._starting) - len(self._idle)
        wanted = min(self._workers or most, most, busy + schedule.waiting)
        if actors.is_open:
            # The last to be asked for are the furthest from having a node.
            unused = [*reversed(self._starting), *self._idle]
            spare = [slot for slot in unused if now - slot.since > IDLE_SECONDS]
            for slot in spare[: max(0, len(self._slots) - wanted)]:
                self._discard(slot)
        for _ in range(wanted - len(self._slots)):
            actor, first_answer = actors.start()
            self._slots.add(slot := _Slot(actor))
            self._starting[slot] = None
            self._await(slot, first_answer)
        self._surveyed = time.monotonic()

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)
