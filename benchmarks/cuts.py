"""The solver on large cuts and other quadratic functions, beside one anneal of dwave-samplers.

Run as `python -m benchmarks.cuts --data DIR`, where DIR holds maxcut/G22.txt, G55.txt and G70.txt.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np

import eda_core as eda
from benchmarks.harness import peer, report

BEST_KNOWN = {"G22": 13359, "G55": 10299, "G70": 9591}
# The search was not tuned on these, and their optima are not known.
HELD_OUT = {
    "signed MaxCut 5,000, degree 6": lambda: eda.problems.MaxCut(5000, 6, "signed"),
    "signed MaxCut 20,000, degree 3": lambda: eda.problems.MaxCut(20_000, 3, "signed"),
    "QUBO 2,500, density 0.1": lambda: eda.problems.QUBO(2500, 0.1),
    "QUBO 10,000, density 0.001": lambda: eda.problems.QUBO(10_000, 0.001),
    "Ising 10,000": lambda: eda.problems.Ising(10_000),
    "Ising 90,000": lambda: eda.problems.Ising(90_000),
}


def save_for_peer(problem: eda.ADF, path: Path) -> None:
    """The negated score as a polynomial, less its constant."""
    linear, pairs, quadratic = np.zeros(problem.n), [], []
    for scope, table in problem.sub_functions:
        cost = -problem.sign * (table - table.flat[0])
        if len(scope) == 1:
            linear[scope] += cost[1]
        else:
            linear[list(scope)] += cost[1, 0], cost[0, 1]
            pairs.append(scope)
            quadratic.append(cost[1, 1] - cost[1, 0] - cost[0, 1])
    np.savez(path, linear=linear, pairs=pairs, quadratic=quadratic)


def race(problem: eda.ADF, seconds: float, seeds: list[int]) -> tuple[float, float, str]:
    """Our mean value, the peer's, and both in words."""
    ours = [eda.optimize(problem, seed=seed, max_seconds=seconds).best_f for seed in seeds]
    with tempfile.TemporaryDirectory() as folder:
        save_for_peer(problem, path := Path(folder, "model.npz"))
        strings, times = zip(*peer("dwave_cuts", path, seconds, seeds), strict=True)
    theirs = problem(np.array(strings)).tolist()
    we, they = (
        f"{statistics.mean(values):,.1f} ({min(values):,.0f} to {max(values):,.0f})"
        for values in (ours, theirs)
    )
    words = f"{we}; dwave {they} in {statistics.mean(times):.1f} s"
    return statistics.mean(ours), statistics.mean(theirs), words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of optima.csv")
    parser.add_argument("--seed", type=int, default=1000, help="the first seed")
    parser.add_argument("--runs", type=int, default=5, help="runs a case")
    parser.add_argument("--seconds", type=float, default=10, help="the time of a run")
    args = parser.parse_args()
    seeds = list(range(args.seed, args.seed + args.runs))
    eda.optimize(eda.problems.MaxCut(2000), max_generations=20)  # Loads the kernels.
    for name, best in BEST_KNOWN.items():
        problem = eda.read(args.data / "maxcut" / f"{name}.txt", format="maxcut")
        we, they, words = race(problem, args.seconds, seeds)
        our_gap, their_gap = (100 * (best - value) / best for value in (we, they))
        report(
            f"{name}, mean cut in {args.seconds:g} s",
            f"{words}; gaps to {best:,}: {our_gap:.3f} % and {their_gap:.3f} %",
            "≤ half dwave's gap, or none",
            our_gap <= max(their_gap / 2, 0),
        )
    for name, build in HELD_OUT.items():
        problem = build()
        we, they, words = race(problem, args.seconds, seeds)
        met = problem.sign * (we - they) >= 0
        report(f"held out: {name}, mean in {args.seconds:g} s", words, "as good as dwave", met)


if __name__ == "__main__":
    main()
