"""The (1+1) EA with rate 1/n. It accepts ties and never evaluates an unchanged string."""

import numpy as np

from benchmarks.best_seen import print_outcomes
from benchmarks.black_boxes import BlackBox


def search(f: BlackBox, n: int, budget: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    parent = rng.integers(2, size=n)
    parent_value = f(parent)
    for _ in range(budget - 1):
        while not (flips := rng.random(n) < 1 / n).any():
            pass
        child = parent ^ flips
        if (value := f(child)) >= parent_value:
            parent, parent_value = child, value


if __name__ == "__main__":
    print_outcomes(search)
