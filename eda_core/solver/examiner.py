"""Stands between a search and the loop, and has the answer evaluated again before it is given.

It keeps back the last evaluations of the budget for that. Where the function is free of noise
its checks change nothing in the search, so a larger budget takes the same run further.
"""

import dataclasses
import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from eda_core.algorithms.base import Run
from eda_core.archive.checked import AMPLE_REPEATS, CheckedArchive, Repeats
from eda_core.arrays import Bytes, Floats
from eda_core.steps import Ahead, Generation, Steps
from eda_core.strings import Strings

SHORTEST_GENERATION = 100  # A generation ends when the evaluations have grown by a tenth.
EARLY_LOOKS = (8, 32)  # After so many evaluations, and each generation, the best is repeated once.
BUDGET_SHARE = 1 / 20  # The most that the last check may take,
MOST_UNDER_NOISE = 64  # and under noise no more calls than these.
# Under noise, the search's favourite challenges the answer whenever the evaluations have grown by
# this factor and this number, so that a run that is cut short has a recent answer.
CHALLENGE_GROWTH, CHALLENGE_GAP = 1.3, 25
# Each is repeated for this share of all evaluations so far, if that is enough for a race.
CHALLENGE_SHARE, LEAST_RACE = 1 / 100, 3
LATE = 0.75  # After this share of the time, the last check is started early enough to fit in.


class _Spent(Exception):
    """Only what the last check needs is left. The argument is the reason to stop."""


@dataclasses.dataclass(eq=False)
class _Announced:
    strings: Strings
    within_budget: Strings
    is_look: bool = False
    scores: Floats | None = None


def confirmation(archive: CheckedArchive) -> Steps[None]:
    """Repeat the best string until it is confirmed, or shows noise."""
    while not archive.noisy and (count := archive.repeats_to_confirm - archive.repeats) > 0:
        assert archive.best_x is not None
        yield Repeats(archive.best_x, count)


class Examiner:
    def __init__(self, run: Run, favourites: Callable[[], list[Bytes]]) -> None:
        assert isinstance(run.archive, CheckedArchive)
        self.run, self.archive, self.favourites = run, run.archive, favourites
        budget = run.max_evaluations
        if budget < math.inf:
            most = max(int(BUDGET_SHARE * budget), min(2, int(budget) // 3))
            self.archive.most_repeats = max(0, min(most, int(budget) - len(run.start or ())))
        self._announced: deque[_Announced] = deque()
        self._under_way = 0
        self._seen: list[Floats] = []
        self._looks_due = [*EARLY_LOOKS]
        self._generation_due, self._challenge_due = SHORTEST_GENERATION, 2 * EARLY_LOOKS[0]
        self._started = time.monotonic()
        self._pace = 0.0  # Seconds an evaluation, lately.
        self._is_ending = False

    def watched(self, steps: Steps[str]) -> Steps[str]:
        try:
            step = next(steps)
            while True:
                step = steps.send((yield from self._passed_on(step)))
        except StopIteration as end:
            reason = end.value
        except _Spent as spent:
            reason = spent.args[0]
        yield from self._last_check(reason == "max_evaluations")
        return reason

    def _passed_on(self, step: Strings | np.ndarray | Generation | Ahead) -> Steps[Floats]:
        scores = np.empty(0)
        if isinstance(step, Ahead):
            yield from self._announce(step.strings)
        elif isinstance(step, Generation):
            yield from self._end_generation(step)
        else:
            scores = yield from self._scores(
                step if isinstance(step, Strings) else Strings.pack(step)
            )
            self._seen.append(scores)
            yield from self._review()
        return scores

    def _review(self) -> Steps[None]:
        evaluations = self.run.evaluations
        yield from self._try_the_target()
        if self.archive.noisy:
            if evaluations >= self._challenge_due:
                yield from self._renew_the_answer(evaluations)
        elif self._looks_due and evaluations >= self._looks_due[0]:
            self._looks_due = [due for due in self._looks_due if due > evaluations]
            yield from self._look()
        if evaluations >= self._generation_due:
            yield from self._end_generation(Generation(np.concatenate(self._seen)))

    def _end_generation(self, generation: Generation) -> Steps[None]:
        run = self.run
        if run.generation >= run.max_generations:
            yield from self._last_check(False)
        elif not self.archive.noisy:
            yield from self._look()
        self._seen = []
        self._generation_due = run.evaluations + max(SHORTEST_GENERATION, run.evaluations // 10)
        yield generation

    def _renew_the_answer(self, evaluations: int) -> Steps[None]:
        self._challenge_due = max(int(CHALLENGE_GROWTH * evaluations), evaluations + CHALLENGE_GAP)
        count = int(CHALLENGE_SHARE * evaluations)
        is_level = self.archive.is_level_with_target and evaluations > 4 * AMPLE_REPEATS
        fresh = max(2, count, AMPLE_REPEATS * is_level)
        yield from self._challenge(count if count >= LEAST_RACE else 0, fresh)
        yield from self._try_the_target()

    def _look(self) -> Steps[None]:
        archive = self.archive
        if archive.best_x is None or archive.repeats >= archive.repeats_to_confirm:
            return
        if self.run.workers > 1:  # Nothing need wait for it.
            yield from self._announce(Repeats(archive.best_x, 1), is_look=True)
        else:
            yield from self._scores(Repeats(archive.best_x, 1))

    def _try_the_target(self) -> Steps[None]:
        """Repeat a string that seems to reach the target. If it does, the loop ends the run."""
        archive = self.archive
        while archive.best_score >= archive.goal:
            yield from self._collect()
            assert archive.best_x is not None
            wanted = (
                archive.repeats if archive.noisy else archive.repeats_to_confirm - archive.repeats
            )
            repeats = Repeats(archive.best_x, max(1, wanted))
            yield from self._scores(repeats) if archive.noisy else self._at_once(repeats)

    def _challenge(self, race: int, fresh: int) -> Steps[None]:
        """Let the search's favourites race the answer, and give the winner fresh calls.

        With no calls for a race, the last favourite still has one, which shows a gross error.
        """
        archive = self.archive
        assert archive.best_x is not None
        winner = archive.best_x
        rivals = [x.astype(np.int64) for x in self.favourites() if not np.array_equal(x, winner)]
        rivals = rivals if race else rivals[-1:]
        if rivals and race:
            yield from self._scores(Repeats(winner, race))
        for x in rivals:
            yield from self._scores(Repeats(x, max(1, race), answer=False))
            # The search knows more than a short race can show, so the doubt favours it.
            if not archive.is_clearly_worse(x, winner):
                winner = x
        if fresh := int(min(fresh, self._left)):
            yield from self._scores(Repeats(winner, fresh))

    def _last_check(self, spend_all: bool) -> Steps[None]:
        self._is_ending = True
        yield from self._collect()
        archive = self.archive
        if archive.noisy:
            calls = int(min(self._reserve, self._left))
            race = calls // 8 if calls >= 8 * LEAST_RACE else 0
            if calls > 1:
                yield from self._challenge(race, calls - (3 * race or 1))
        for repeats in confirmation(archive):
            assert isinstance(repeats, Strings)
            yield repeats
        if spend_all and archive.best_x is not None:
            yield Repeats(archive.best_x, int(self._left))
        self._is_ending = False

    @property
    def _left(self) -> float:
        return self.run.max_evaluations - self.run.evaluations - self._under_way

    @property
    def _reserve(self) -> int:
        archive = self.archive
        if archive.noisy:
            return min(archive.most_repeats, MOST_UNDER_NOISE, 2 + self.run.evaluations // 16)
        return archive.repeats_to_confirm

    def _room(self) -> float:
        """How many more strings the search may have evaluated by the budget."""
        return self._left - (0 if self._is_ending else self._reserve)

    def _room_in_time(self) -> float:
        now, run = time.monotonic(), self.run
        if run.deadline == math.inf or not self._pace or self._is_ending or not self._reserve:
            return math.inf
        # The last check needs a round of calls, even where most workers then idle.
        needed = self._under_way + 1.5 * max(self._reserve, 2 * run.workers - 2)
        room = (run.deadline - now) / self._pace - needed
        if room < 1 and now >= self._started + LATE * (run.deadline - self._started):
            raise _Spent("max_seconds")
        return max(1, room)

    def _scores(self, strings: Strings) -> Steps[Floats]:
        if not strings.size:
            return np.empty(0)
        if self.run.workers == 1:
            return (yield from self._one_by_one(strings))
        entry = next((each for each in self._announced if each.strings is strings), None)
        entry = entry or (yield from self._announce(strings))
        assert entry
        yield from self._collect(entry)
        self._announced.remove(entry)
        assert entry.scores is not None
        if len(entry.scores) < strings.size:
            raise _Spent("max_evaluations")
        return entry.scores

    def _one_by_one(self, strings: Strings) -> Steps[Floats]:
        """In parts, where a string reaches the target or a limit is near."""
        parts, rest = [], strings
        while True:
            if (room := min(self._room(), self._room_in_time())) < 1:
                raise _Spent("max_evaluations")
            parts.append((yield from self._at_once(rest.head(int(min(room, rest.size))))))
            if len(parts[-1]) == rest.size:
                return parts[0] if len(parts) == 1 else np.concatenate(parts)
            rest = rest.tail(len(parts[-1]))
            if not isinstance(rest, Repeats):
                yield from self._try_the_target()

    def _at_once(self, strings: Strings) -> Steps[Floats]:
        started = time.monotonic()
        scores = yield strings
        seconds, weight = (time.monotonic() - started) / len(scores), min(1, len(scores) / 16)
        self._pace += (seconds - self._pace) * (weight if self._pace else 1)
        return scores

    def _announce(self, strings: Strings, is_look: bool = False) -> Steps[_Announced | None]:
        if not strings.size:
            return None
        self._room_in_time()
        entry = _Announced(
            strings, strings.head(int(max(0, min(self._room(), strings.size)))), is_look
        )
        self._announced.append(entry)
        if entry.within_budget.size:
            self._under_way += entry.within_budget.size
            yield Ahead(entry.within_budget)
        else:
            entry.scores = np.empty(0)
        return entry

    def _collect(self, last: _Announced | None = None) -> Steps[None]:
        """Get the scores of the announced batches in their order, up to one of them."""
        for entry in list(self._announced):
            if entry.scores is None:
                entry.scores = yield from self._at_once(entry.within_budget)
                self._under_way -= entry.within_budget.size
            if entry.is_look:
                self._announced.remove(entry)
            if entry is last:
                return
