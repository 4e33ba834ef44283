"""The scores that the solver has paid for, so that it pays for no string twice."""

import collections
import math

import numpy as np

from eda_core.archive.best import Archive
from eda_core.arrays import Bytes, Floats
from eda_core.steps import Asking
from eda_core.strings import Strings

MOST_REMEMBERED = 2**21  # About 200 MB. Past that, the older half is forgotten.
WAITING = math.nan  # The score of a string that is with a worker.


class Memory:
    """Under noise it answers nothing, since each value is new."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._scores: dict[int, float] = {}  # By a hash of 64 bits.
        self._older: dict[int, float] = {}
        # The strings that it had to ask for: for whom, and in all.
        self.paid: collections.Counter[object] = collections.Counter()
        self.total = 0
        self.answered_in_a_row = 0

    def knows(self, x: Bytes) -> bool:
        key = hash(np.packbits(x).tobytes())
        return not self._archive.noisy and (key in self._scores or key in self._older)

    def scores(self, strings: Strings, payer: object) -> Asking[Floats]:
        """Ask for those that are new. The batch is empty where it only waits for another lane's."""
        if self._archive.noisy:
            self.paid[payer] += strings.size
            return (yield strings)
        if len(self._scores) >= MOST_REMEMBERED // 2:
            self._older, self._scores = self._scores, {}
        known, older = self._scores, self._older
        keys = [hash(x.tobytes()) for x in np.packbits(strings.rows(dtype=np.uint8), axis=1)]
        new = {key: i for i, key in enumerate(keys) if key not in known and key not in older}
        known.update(dict.fromkeys(new, WAITING))
        self.paid[payer] += len(new)
        self.total += len(new)
        self.answered_in_a_row = 0 if new else self.answered_in_a_row + len(keys)
        if len(new) == len(keys):
            scores = yield strings
            known.update(zip(keys, scores.tolist(), strict=True))
            return scores
        if new or any(older.get(key, known.get(key)) is WAITING for key in keys):
            scores = yield strings.take(np.fromiter(new.values(), np.int64, len(new)))
            known.update(zip(new, scores.tolist(), strict=True))
        return np.array([known[key] if key in known else older[key] for key in keys])
