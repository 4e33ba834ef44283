"""Group testing on plateaus: which bits make a step lose, where most do nothing."""

import numpy as np

from eda_core.arrays import Floats, Ints

PRIOR, SURE, CERTAIN = 0.03, 0.99, 0.999
PENALTY = 50.0  # In typical slopes, for a bit that is surely to blame, if every step ties.
TIE_MEMORY = 50  # Steps.


class Blame:
    """A step that does not lose clears all its bits. One that loses has at least one to blame."""

    def __init__(self, n: int) -> None:
        self._chances = np.zeros(n)
        self._tie_rate = 0.0

    def learn(self, flipped: Ints, score: float, parent_score: float) -> None:
        self._tie_rate += ((score == parent_score) - self._tie_rate) / TIE_MEMORY
        if score >= parent_score:
            self._chances[flipped] = 0
        elif len(flipped):
            prior = np.minimum(self._chances[flipped] + PRIOR, CERTAIN)
            self._chances[flipped] = prior / (1 - (1 - prior).cumprod()[-1])

    def penalties(self) -> Floats:
        """Only near certainty counts, since the bit that would gain may be under suspicion."""
        return np.where(self._chances >= SURE, PENALTY * self._tie_rate**3, 0.0)
