import numpy as np

import eda_core as eda

WEIGHTS, VALUES = 7 * np.arange(50) % 37 + 1, 11 * np.arange(50) % 53 + 1


def knapsack(x):
    return VALUES @ x - 100 * max(0, WEIGHTS @ x - WEIGHTS.sum() // 4)


class Counted:
    """A function that keeps what it was called with, and raises at one call."""

    def __init__(self, function=knapsack, fail_at=None):
        self.function, self.fail_at, self.calls = function, fail_at, []

    def __call__(self, x):
        if len(self.calls) == self.fail_at:
            raise OSError("the licence server is down")
        self.calls.append(tuple(x.tolist()))
        return self.function(x)


def outcome(result):
    return result.best_x.tolist(), result.best_f, result.evaluations, result.history


ALGORITHMS = {
    "auto": {},
    "umda": {"algorithm": eda.UMDA(), "population": 40},
    "cga": {"algorithm": eda.cGA(), "population": 30},
    "ldfa": {"algorithm": eda.LDFA(), "population": 40},
}
