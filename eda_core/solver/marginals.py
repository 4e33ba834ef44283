"""Under noise, a probability for each bit, which adds up evidence that no single value gives."""

import math

import numpy as np

from eda_core.arrays import Bytes
from eda_core.random import Random
from eda_core.solver.surrogate import Surrogate

# For each evaluation, at first: a step of the natural gradient, and a pull towards the elite.
STEP, PULL, LEADERS = 0.25, 0.025, 4
# Their share of the strings grows while noise is at least this part of the spread of the scores.
DROWNED, FIRST_SHARE, SHARE_STEP, LARGEST_SHARE = 0.3, 0.5, 0.1, 0.9
MODE_SHARE = 0.05  # The likeliest string is tried too: it may be the best, or just infeasible.


class Marginals:
    def __init__(self, elite: Bytes) -> None:
        self._chances = np.full(elite.shape[1], elite[:LEADERS].mean())
        self.share = FIRST_SHARE

    def learn(self, model: Surrogate, elite: Bytes, noise: float, spread: float) -> None:
        p, n = self._chances, len(self._chances)
        change = SHARE_STEP if noise > DROWNED * spread else -SHARE_STEP
        self.share = min(LARGEST_SHARE, max(0.0, self.share + change))
        gradient, age = p * (1 - p) * model.slopes[:n], model.seen / n
        length = math.sqrt((gradient * model.slopes[:n]).cumsum()[-1]) + 1e-12
        towards = elite[:LEADERS].mean(axis=0) - p
        move = STEP / (1 + age / 2) * gradient / length + PULL / (1 + age) * towards
        margin = min(0.25, 1 / n)
        self._chances = np.clip(p + model.fit_every * move, margin, 1 - margin)

    def proposal(self, random: Random) -> Bytes | None:
        """None when it is the turn of a step from the elite."""
        draw = random.floats(1)[0]
        if draw < MODE_SHARE:
            return (self._chances > 0.5).astype(np.uint8)
        if 1 - draw < self.share:
            return (random.floats(len(self._chances)) < self._chances).astype(np.uint8)
        return None
