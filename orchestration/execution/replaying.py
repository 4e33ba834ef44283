"""The evaluator of a trial of users' code: it keeps a journal, and goes on from an earlier one.

As with a run's own journal, a fresh trial that is given the recorded scores takes the same course.
This one goes to the driver, so that it needs no shared disk and outlives its node.
"""

import contextlib
import math
import pickle
import time
import zlib
from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from eda_core import Function, Problem
from eda_core.arrays import Floats
from eda_core.evaluation.direct import Evaluator
from eda_core.evaluation.options import Calling
from eda_core.strings import Strings
from orchestration.store.records import JournalPart
from orchestration.usercode.host.state import FunctionState

# A call that takes so long is journalled as it ends. Quicker ones are gathered for a second.
SLOW_SECONDS, GATHER_SECONDS = 0.02, 1.0
# Calls that are quicker on average would fill the store, and cost little more than their replay.
QUICK_SECONDS, TRIAL_CALLS = 1e-4, 10_000


class StartOver(Exception):
    """The journal does not restore this trial."""


class _Checkpoint(NamedTuple):
    count: int  # type: ignore[assignment]
    course: int  # a checksum of the strings so far
    generators: dict[str, Any]
    has_memory: bool  # The function has changed something that it can reach.


class Journalling(Calling):
    """`send` takes the new parts, with at least `pause` seconds between two."""

    def __init__(
        self, earlier: JournalPart | None, pause: float, send: Callable[[JournalPart], object]
    ) -> None:
        super().__init__()
        self.earlier, self.send, self.pause = earlier, send, pause
        self.roots: dict[str, Any] = {}  # more that the function's values may depend on

    def __bool__(self) -> bool:
        return True

    @contextlib.contextmanager
    def evaluator(self, problem: Problem, *_: Any, **__: Any) -> Iterator[Evaluator]:
        yield (evaluator := _Replaying(problem, self))
        if evaluator.is_replaying:
            raise StartOver


class _Replaying(Evaluator):
    def __init__(self, problem: Problem, journalling: Journalling) -> None:
        super().__init__(problem)
        self._journalling, earlier = journalling, journalling.earlier
        self._is_by_string = isinstance(problem, Function) and not problem.vectorized
        own = {"f": problem.function, "g": problem.constraints} if type(problem) is Function else {}
        self._roots = (own or {"problem": problem}) | journalling.roots
        self._digest = FunctionState(self._roots).digest
        self._count = self._course = 0
        self._known = np.frombuffer(earlier.scores if earlier else b"", "<f8")
        self._checkpoints: list[_Checkpoint] = pickle.loads(earlier.checkpoints) if earlier else []
        self._is_suspect = bool(earlier) and self._checkpoints[-1].has_memory
        self._unsent: array[float] | None = array("d")
        self._seconds = self._sent_at = earlier.seconds if earlier else 0.0
        if self._is_suspect and len(self._checkpoints) == 1:  # To check it is to do it all again.
            raise StartOver

    @property
    def is_replaying(self) -> bool:
        return self._count < len(self._known)

    def scores(self, strings: Strings, goal: float, deadline: float) -> Floats:
        if self._unsent is None:
            return super().scores(strings, goal, deadline)
        self._course = zlib.crc32(strings.words.tobytes(), self._course)
        goal, parts, done = goal if self._is_by_string else math.inf, [], 0
        while True:
            rest = strings.tail(done) if done else strings
            parts.append((self._replayed if self.is_replaying else self._called)(rest, goal))
            if (done := done + len(parts[-1])) == strings.size or parts[-1][-1] >= goal:
                return np.concatenate(parts)

    def _called(self, strings: Strings, goal: float) -> Floats:
        started = time.monotonic()
        scores = super().scores(strings, goal, started + SLOW_SECONDS)
        seconds = time.monotonic() - started
        self._count += len(scores)
        self._seconds += seconds
        if self._unsent is None or self._count > TRIAL_CALLS + self._seconds / QUICK_SECONDS:
            self._unsent = None
            return scores
        self._unsent.frombytes(scores.tobytes())
        is_slow = seconds / (len(scores) if self._is_by_string else 1) >= SLOW_SECONDS / 2
        wait = max(self._journalling.pause, 0 if is_slow and self._checkpoints else GATHER_SECONDS)
        if self._seconds - self._sent_at >= wait:
            self._send(self._unsent)
        return scores

    def _send(self, scores: "array[float]") -> None:
        state = FunctionState(self._roots)
        has_memory = self._is_suspect or state.digest != self._digest
        now = _Checkpoint(self._count, self._course, state.generators(), has_memory)
        self._checkpoints = [*self._checkpoints[-1:], now]
        packed = np.asarray(scores, "<f8").tobytes(), self._seconds, pickle.dumps(self._checkpoints)
        self._journalling.send(JournalPart(self._count - len(scores), *packed))
        self._unsent, self._sent_at = array("d"), self._seconds

    def _replayed(self, strings: Strings, goal: float) -> Floats:
        """With a memory, the function has to repeat its first call, and those of the last part.

        If even the first differs, nothing would repeat it, and the journal is as good as any run.
        """
        start = self._count
        ahead = next(each for each in self._checkpoints if each.count > start)
        scores = self._known[start : min(start + strings.size, ahead.count)].astype(np.float64)
        is_last = ahead is self._checkpoints[-1]
        if (scores >= goal).any():
            scores = scores[: (scores >= goal).argmax() + 1]
        if self._is_suspect and not start:
            self._is_suspect = self._repeats(strings, scores[:1] if self._is_by_string else scores)
        elif self._is_suspect and is_last and not self._repeats(strings, scores):
            raise StartOver
        self._count += len(scores)
        if self._count == ahead.count:
            if self._course != ahead.course:
                raise StartOver
            FunctionState(self._roots).restore(ahead.generators)
        return scores

    def _repeats(self, strings: Strings, scores: Floats) -> bool:
        return np.array_equal(super().scores(strings.head(len(scores)), math.inf, math.inf), scores)
