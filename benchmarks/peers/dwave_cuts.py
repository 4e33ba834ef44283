"""The string that one anneal of dwave-samplers ends in, with as many sweeps as fit in a time.

Arguments: an .npz file of linear, pairs and quadratic, which give a function of bits to
minimise; the CPU seconds; and a JSON list of seeds. Prints a string and its seconds for each seed.
"""

import json
import sys
import time

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler


def anneal(model: dimod.BinaryQuadraticModel, sweeps: int, seed: int) -> tuple[list[int], float]:
    started = time.process_time()
    best = SimulatedAnnealingSampler().sample(model, num_reads=1, num_sweeps=sweeps, seed=seed)
    seconds, sample = time.process_time() - started, best.first.sample
    return [int(sample[v]) for v in range(model.num_variables)], seconds


def sweeps_within(model: dimod.BinaryQuadraticModel, seconds: float) -> int:
    """By trial anneals, whose time is not counted. A difference takes out the time to set up."""
    sweeps = 16
    _, setup = anneal(model, sweeps, 0)
    while (taken := anneal(model, sweeps, 0)[1] - setup) < seconds / 10:
        sweeps *= 2
    return int(sweeps * (seconds - setup) / taken)


if __name__ == "__main__":
    given, seconds, seeds = np.load(sys.argv[1]), float(sys.argv[2]), json.loads(sys.argv[3])
    model = dimod.BinaryQuadraticModel.from_numpy_vectors(
        given["linear"], (*given["pairs"].T, given["quadratic"]), 0.0, "BINARY"
    )
    sweeps = sweeps_within(model, seconds)
    print(json.dumps([anneal(model, sweeps, seed) for seed in seeds]))
