"""What the solver costs by itself, and what it gains from workers."""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np

import eda_core as eda
from benchmarks.families import FAMILIES, Box
from benchmarks.harness import report

WORKERS, CALL_SECONDS = 8, 0.1
# From a uniform number to a call's length, as a multiple of the mean.
LENGTHS: dict[str, Callable[[float], float]] = {
    "equal": lambda u: 1.0,
    "from 0.05 to 0.15 s": lambda u: 0.5 + u,
    "from 0 to 0.2 s": lambda u: 2 * u,
    "exponential": lambda u: -np.log1p(-u),
}
SERIAL_BUDGET = 500


def own_cost() -> None:
    box, stamps = FAMILIES["knapsack-500"](0), []

    def stamped(x: np.ndarray) -> float:
        started = time.process_time()
        value = box.f(x)
        stamps.append((started, time.process_time()))
        return value

    eda.optimize(eda.Function(box.f, box.n), max_evaluations=30_000)  # Loads the kernels.
    eda.optimize(eda.Function(stamped, box.n), max_evaluations=100_000)
    starts, ends = np.array(stamps).T
    between = 1e3 * (starts[1:] - ends[:-1])
    costs = [between[a:b].mean() for a, b in ((0, 1000), (1000, 10_000), (10_000, None))]
    report(
        "ms an evaluation at n=500: up to 1,000, 10,000 and 100,000 evaluations",
        ", ".join(f"{cost:.3f}" for cost in costs),
        "< 1, not growing",
        max(costs) < 1 and costs[-1] < 1.5 * costs[0],
    )


def speed_up(name: str, budget: int) -> None:
    """Over the sum of the calls' lengths, which one worker could not beat."""
    box, length = FAMILIES["knapsack-or-zero-60"](0), LENGTHS[name]

    def seconds(x: np.ndarray) -> float:
        return CALL_SECONDS * length(np.random.default_rng(x.tolist()).random())

    def slow(x: np.ndarray) -> float:
        time.sleep(seconds(x))
        return box.f(x)

    started = time.perf_counter()
    result = eda.optimize(
        eda.Function(slow, box.n), max_evaluations=budget, workers=WORKERS, top=budget
    )
    taken = time.perf_counter() - started
    mean = statistics.mean(seconds(x) for x, _ in result.top(budget))
    ratio = result.evaluations * mean / taken
    report(f"{WORKERS} workers, start included, calls {name}", f"{ratio:.1f}×", "≥ 6×", ratio >= 6)


def mean_curve(boxes: list[Box], workers: int, budget: int) -> np.ndarray:
    curves = np.full((len(boxes), budget + 1), -np.inf)
    for seed, box in enumerate(boxes):
        problem = eda.Function(box.f, box.n)
        result = eda.optimize(problem, seed=seed, max_evaluations=budget, workers=workers)
        for evaluations, value in result.improvements:
            curves[seed, int(evaluations) :] = value
    return curves.mean(axis=0)


def extra_evaluations(runs: int) -> None:
    ratios = {}
    for family in "knapsack-500", "set-cover-200", "sensors-100", "vertex-cover-300":
        boxes = [FAMILIES[family](seed) for seed in range(runs)]
        serial = mean_curve(boxes, 1, SERIAL_BUDGET)
        parallel = mean_curve(boxes, WORKERS, 3 * SERIAL_BUDGET)
        ratios[family] = np.searchsorted(parallel, serial[-1]) / np.searchsorted(serial, serial[-1])
    for problem in eda.problems.Trap(100, shuffle=1), eda.problems.Ising(100):
        box = eda.Function(problem, 100, minimize=problem.minimize)
        one, many = (
            statistics.median(
                eda.optimize(box, seed=seed, target=problem.optimum, workers=count).evaluations
                for seed in range(5)
            )
            for count in (1, WORKERS)
        )
        ratios[type(problem).__name__] = many / one
    for name, ratio in ratios.items():
        report(f"evaluations of {WORKERS} workers, {name}", f"{ratio:.2f}×", "≤ 1.3×", ratio <= 1.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="seeds a family")
    parser.add_argument("--calls", type=int, default=1000, help="of a timed run")
    args = parser.parse_args()
    own_cost()
    for name in LENGTHS:
        speed_up(name, args.calls)
    extra_evaluations(args.runs)


if __name__ == "__main__":
    main()
