"""What a study costs beyond its trials. Name some cases to run only those."""

import argparse
import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import eda_core as eda
from benchmarks.harness import cpu_seconds, peer, report
from orchestration import offline  # noqa: F401

EDA = [sys.executable, "-m", "orchestration"]
# Two evaluations and no generation: all that is timed is the study around them.
TRIVIAL = [
    "algorithm=umda",
    "problem=onemax",
    "problem.n=8",
    "population=2",
    "stop.max_generations=0",
]


def timed(command: list[str], files: dict[str, str] | None = None) -> tuple[float, str]:
    """The seconds that a command takes in an empty folder, and its output."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (files or {}).items():
            Path(folder, name).write_text(text)
        started = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=environment(folder), capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        return time.perf_counter() - started, done.stdout


def environment(home: str) -> dict[str, str]:
    elsewhere = ("RAY_ADDRESS", "MLFLOW_TRACKING_URI")
    return {key: value for key, value in os.environ.items() if key not in elsewhere} | {
        "EDA_HOME": home
    }


def run_seconds(*arguments: str) -> float:
    return timed([*EDA, "run", "--json", "workers=2", *arguments])[0]


def bare_loop(population: int, trials: int, barrier: Barrier | None = None) -> float:
    """Seconds for LFDA on IsoPeak-25, five generations a trial, with nothing kept."""
    problem, algorithm = eda.problems.IsoPeak(n=25), eda.LFDA()
    settings: dict[str, Any] = {"population": population, "target": 1e9, "max_generations": 5}
    eda.optimize(problem, algorithm, **settings)
    if barrier:
        barrier.wait()
    started = time.perf_counter()
    for seed in range(trials):
        eda.optimize(problem, algorithm, seed=seed, **settings)
    return time.perf_counter() - started


def two_bare_loops(population: int, trials: int) -> float:
    """Their trials a second, together."""
    with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
        seconds = pool.starmap(bare_loop, [(population, trials // 2, manager.Barrier(2))] * 2, 1)
    return sum(trials // 2 / each for each in seconds)


def efficiency(cells: int = 10, trials: int = 2000) -> None:
    population = 8000
    for _ in range(4):  # Towards 2 ms a trial; bare_loop runs one more to warm up.
        each = cpu_seconds(partial(bare_loop, population, 19), 3) / 20
        population = round(population * 0.002 / each)
    study = [
        *("algorithm=lfda", "problem=isopeak", "problem.n=25", f"population={population}"),
        *("stop.target=1e9", "stop.max_generations=5"),
    ]
    before = two_bare_loops(population, cells * trials // 2)
    # Start-up is the whole of a command with one cell of two trials.
    start_up = min(run_seconds(*study, "trials=2") for _ in range(2))
    whole = run_seconds(*study, f"trials={trials}", f"seed=range({cells})")
    bare = (before + two_bare_loops(population, cells * trials // 2)) / 2
    rate = cells * trials / (whole - start_up)
    report(
        f"{cells * trials:,} trials of {2000 / bare:.1f} ms on two workers, stored and mirrored",
        f"{rate:.0f} a second against {bare:.0f}: {rate / bare:.0%} "
        f"({whole:.1f} s, of which {start_up:.1f} s are start-up)",
        "≥ 85% of two bare loops",
        rate >= 0.85 * bare,
    )


def trivial(trials: int = 200_000) -> None:
    ours = trials / run_seconds(*TRIVIAL, f"trials={trials // 10}", "seed=range(10)")
    rates = {name: peer("orchestrators", name) for name in ("optuna", "tune", "hydra")}
    best = max(rates.values())
    others = ", ".join(f"{name} {rate:.0f}" for name, rate in rates.items())
    report(
        "trivial trials a second; start-up counts for ours only",
        f"{ours:,.0f} against {others}: {ours / best:.0f}×",
        "≥ 100× the best",
        ours >= 100 * best,
    )


def dry_run() -> None:
    grids = {
        "α, n and population": "problem=dec5 problem.n=range(5,55,5) "
        "algorithm.alpha=range(0.1,1.05,0.1) population=range(100,10100,100)",
        "shuffled instances": "problem=dec5 problem.n=50 problem.shuffle=range(10000)",
        "interpolations": "problem=onemax problem.n=range(10,110) seed=range(100) "
        "population=4*${problem.n} problem.shuffle=${seed}",
        "all algorithms on 14 problems": "algorithm=glob(*,exclude=beda) seed=range(32) "
        "problem=glob(*,exclude=[f*,b*,c*,e*,sixpeaks])",
    }
    for name, grid in grids.items():
        seconds, listed = timed([*EDA, "run", "--dry-run", "algorithm=lfda", *grid.split()])
        cells = len(listed.splitlines()) - 1
        report(f"dry run of {cells:,} cells: {name}", f"{seconds:.1f} s", "≤ 5 s", seconds <= 5)


USERS_CODE = """
import os, time
import numpy as np
WEIGHTS = np.arange(8.0)
{}
def f(x):
    return x @ WEIGHTS
"""


def users_code(trials: int = 1000) -> None:
    """What a trial costs beyond one of a built-in problem, from two studies of different length."""
    imports = {
        "nothing more": "",
        "2 s of loading": "time.sleep(2); DATA = np.ones(10**7)",
        "pandas and scikit-learn": "import pandas, sklearn.ensemble",
    }
    study = [*EDA, "run", *TRIVIAL, "problem=function", "problem.function=my.py:f", "mlflow=false"]
    for (name, line), workers in itertools.product(imports.items(), (1, 2)):
        files = {"my.py": USERS_CODE.format(line)}
        short, long = (
            timed([*study, f"trials={count}", f"workers={workers}"], files)[0]
            for count in (20, 20 + workers * trials)
        )
        cost = 1000 * (long - short) / trials
        case = f"a trial of users' code that imports {name}, on each of {workers} workers"
        report(case, f"{cost:.1f} ms", "≤ 10 ms", cost <= 10)


def driver_cost() -> None:
    """The driver's CPU time over all its threads, in two runs with batches of different sizes."""
    import numpy as np

    from orchestration.config.resources import Resources
    from orchestration.execution.actors import RayActors
    from orchestration.execution.cluster import connected
    from orchestration.execution.driver import Driver
    from orchestration.execution.pool import Pool
    from orchestration.store.writer import StoreWriter
    from orchestration.study import plan_study

    class CountingPool(Pool):
        batch_seconds, batches = 0.0, 0

        def _send(self, *batch: Any) -> None:
            self.batches += 1
            super()._send(*batch)

    study = ["algorithm=fda", "problem=dec5", "problem.n=25", "population=100"]
    counts, spent = [], []
    with (
        connected(2),
        tempfile.TemporaryDirectory() as home,
        StoreWriter(home) as store,
    ):
        for seed, (seconds, trials) in enumerate([(0.0, 10_000), (0.2, 50_000)]):
            plan = plan_study(None, [*study, f"trials={trials}", f"seed={seed}"])
            driver = Driver(store, plan)
            with closing(CountingPool(RayActors(Resources(), False), 2)) as pool:
                pool.batch_seconds = seconds
                started = time.process_time()
                driver.run(pool)
                spent.append(time.process_time() - started)
                counts.append((pool.batches, trials))
    batch, trial = np.linalg.solve(counts, spent)
    # 1,000 cores finish 10,000 trials of 100 ms a second, in batches of one second.
    load = 1000 * batch + 10_000 * trial
    report(
        "the driver's CPU time, and its sum for 1,000 cores on 100 ms trials",
        f"1,000 batches × {batch * 1e6:.0f} µs + 10,000 trials × {trial * 1e6:.0f} µs "
        f"= {load:.2f} s a second",
        "< 1 s a second",
        load < 1,
    )


CASES = {case.__name__: case for case in (efficiency, trivial, dry_run, users_code, driver_cost)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    for name in parser.parse_args().cases or CASES:
        CASES[name]()
