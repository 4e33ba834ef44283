"""What an algorithm's generator yields to the loop."""

from collections import deque
from collections.abc import Generator, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from eda_core.arrays import Floats
from eda_core.strings import Strings


class Generation(NamedTuple):
    """Yielded to end a generation, with the scores of its population."""

    scores: Floats


class Ahead(NamedTuple):
    """A batch that will be yielded later, in its turn. Idle workers can start on it now."""

    strings: Strings


T = TypeVar("T")
# A batch, packed or as plain rows, is answered with its scores.
Steps = Generator[Strings | np.ndarray | Generation | Ahead, Floats, T]
Asking = Generator[Strings, Floats, T]  # Steps that are all packed batches.
Lane = Asking[None]


def side_by_side(lanes: Iterable[Lane]) -> Steps[None]:
    """Run generators in turns, each with one batch ahead.

    A lane's scores come back after a fixed number of other batches, whichever call ends first.
    So slow calls leave no worker idle, and yet the run does not depend on the clock.
    """
    waiting: deque[tuple[Lane, Strings]] = deque()
    for lane in lanes:
        if (batch := next(lane, None)) is not None:
            yield Ahead(batch)
            waiting.append((lane, batch))
    while waiting:
        lane, batch = waiting.popleft()
        scores = yield batch
        try:
            batch = lane.send(scores)
        except StopIteration:
            continue
        yield Ahead(batch)
        waiting.append((lane, batch))
