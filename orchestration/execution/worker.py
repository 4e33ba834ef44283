"""What runs inside an actor: batches of trials, each under the study's time limit."""

import gc
import os
import time
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from eda_core import InputError
from orchestration.execution.hosted import JournalTerms, TrialHost
from orchestration.execution.schedule import BatchResult, BatchTerms, JournalWanted
from orchestration.execution.trial import COMPILING, prepare, run_trial, when_compiling
from orchestration.recipes import Recipe
from orchestration.store.records import Failure, Trial
from orchestration.usercode.process import overtime, thread_limits
from orchestration.usercode.protocol import CodeError
from orchestration.usercode.references import explain
from orchestration.usercode.sandbox import Talk
from orchestration.usercode.uses import Use, Uses
from orchestration.usercode.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.execution.clock import Clock

_ERROR_LENGTH = 2000
# The driver hears of failures early, so that it can give a cell up.
_FAILURES_A_BATCH = 5
# For users' code that is killed from outside, which may have been for another's fault.
_TRIES = 2


class Worker:
    def __init__(self, node: str, on_compile: Callable[[], object], threads: int) -> None:
        # Built-in trials have one thread. The variables reach the libraries that load later.
        os.environ.update(thread_limits(1))
        threadpool_limits(1)
        when_compiling(on_compile)
        self._node, self._on_compile = node, on_compile
        self._files: dict[str, bytes] = {}
        self._workspace = Workspace(self._files.__getitem__)
        self._host = TrialHost(self._files, self._note, threads=threads)
        self._recipe = lru_cache(64)(Recipe.from_json)
        self._run, self._is_warm = 0, False
        self._notes: dict[str, str] = {}
        self._reported: tuple[int, set[Use]] = 0, set()  # a cell, and its uses that the driver has
        self._talk: Talk[BatchResult] | None = None

    @cached_property
    def _clock(self) -> "Clock":
        from orchestration.execution.clock import Clock

        return Clock()

    def _note(self, topic: str, text: str) -> None:
        if topic == COMPILING:
            self._on_compile()
        else:
            self._notes[topic] = text

    def run(
        self,
        run: int,
        cell: int,
        text: str,
        indices: Sequence[int],
        files: dict[str, bytes],
        known: Uses,
        journalled: Collection[int],
        terms: BatchTerms,
    ) -> Any:
        """A `BatchResult` of the trials that start in time; or a message, and then call `resume`.

        `known` are answers that the driver gives unasked.
        """
        self._files.update(files)
        if run != self._run:
            self._host.sandbox.forget(self._files)
            self._run, self._reported = run, (0, set())
        recipe = self._recipe(text)
        if recipe.project:
            self._host.sandbox.known[recipe.project] |= known
        self._talk = self._batch(cell, recipe, indices, journalled, terms)
        return self.resume(None)

    def resume(self, answer: Any) -> Any:
        assert self._talk
        try:
            return self._talk.send(answer)
        except StopIteration as end:
            return end.value

    def _batch(
        self,
        cell: int,
        recipe: Recipe,
        indices: Sequence[int],
        journalled: Collection[int],
        terms: BatchTerms,
    ) -> Talk[BatchResult]:
        trials: list[tuple[Any, ...]] = []
        failures: list[tuple[Any, ...]] = []
        uses: set[Use] = set()
        began = started = time.monotonic()
        for index in indices:
            if recipe.project:
                result = yield from self._hosted(recipe, index, terms, uses, index in journalled)
            else:
                result = self._built_in(recipe, index, terms.timeout)
            now = time.monotonic()
            if isinstance(result, Trial):
                trials.append((cell, *result))
            else:
                error, output = result
                facts = now - started, self._node, error[:_ERROR_LENGTH], output or None
                failures.append((cell, *Failure(index, recipe.trial_seed(index), *facts)))
            if (started := now) > began + terms.seconds or len(failures) >= _FAILURES_A_BATCH:
                break
        if self._reported[0] != cell:
            self._reported = cell, set()
        uses -= self._reported[1]
        self._reported[1].update(uses)
        if not self._is_warm:
            # While any actor waits for a node, Ray has all others collect garbage every few
            # seconds. Over what Numba has loaded, that takes a tenth of a second each time.
            self._is_warm = True
            gc.freeze()
        notes, self._notes = self._notes, {}
        return BatchResult(trials, failures, started - began, uses, notes)

    def _built_in(
        self, recipe: Recipe, index: int, timeout: float | None
    ) -> Trial | tuple[str, str]:
        try:
            if timeout is None:
                return run_trial(self._workspace, recipe, index, self._node)[0]
            from orchestration.execution.clock import Alarm, TimeIsUp

            prepare(self._workspace, recipe, index)
            try:
                with self._clock.running(Alarm(timeout)):
                    return run_trial(self._workspace, recipe, index, self._node)[0]
            except TimeIsUp:
                return overtime(timeout), ""
        except Exception as error:
            return explain(error), ""

    def _hosted(
        self,
        recipe: Recipe,
        index: int,
        terms: BatchTerms,
        uses: set[Use],
        begun: bool,
        tries: int = _TRIES,
    ) -> Talk[Trial | tuple[str, str]]:
        assert recipe.project
        journal = JournalTerms((yield JournalWanted(index)) if begun else None, terms.pause)
        try:
            hosted = yield from self._host.run(
                recipe, recipe.project, index, self._node, terms.timeout, journal=journal
            )
        except (CodeError, InputError) as error:
            if isinstance(error, CodeError) and error.killed and tries > 1:
                return (yield from self._hosted(recipe, index, terms, uses, True, tries - 1))
            return str(error), getattr(error, "output", "")
        except OSError as error:  # such as a full temporary folder
            self._host.close()
            return f"The node cannot hold the code's files: {error}", ""
        uses |= hosted.uses
        return hosted.trial

    def close(self) -> None:
        self._host.close()
