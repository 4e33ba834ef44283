"""nevergrad's discrete (1+1) EA with Lengler's falling mutation rate.

Of seven discrete optimisers, this one had the best mean rank on the tuned half, by a little.
"""

import warnings

import nevergrad as ng

from benchmarks.best_seen import print_outcomes
from benchmarks.black_boxes import BlackBox


def search(f: BlackBox, n: int, budget: int, seed: int) -> None:
    # Signs of reals are how its mutations see bits. `TransitionChoice` takes 5 to 10 times as long
    # and does worse; with integer casting a third of the mutations change nothing.
    # All three start from the string of zeros.
    reals = ng.p.Array(shape=(n,))
    reals.random_state.seed(seed)
    optimizer = ng.optimizers.DiscreteLenglerFourthOnePlusOne(reals, budget=budget)
    optimizer.arity_for_discrete_mutation = 2
    for _ in range(budget):
        candidate = optimizer.ask()
        optimizer.tell(candidate, -f(candidate.value > 0))


if __name__ == "__main__":
    # It clips an infeasible string's loss to 5e20, which still ranks last.
    warnings.simplefilter("ignore", ng.errors.LossTooLargeWarning)
    print_outcomes(search)
