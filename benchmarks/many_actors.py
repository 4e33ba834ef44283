"""Trials of 100 ms on more actors than this machine has cores: real ones, and simulated ones."""

import argparse
import heapq
import itertools
import os
import pickle
import resource
import secrets
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psutil

from benchmarks.harness import report
from benchmarks.studies import EDA, TRIVIAL, environment
from benchmarks.studies_kills import actors_of
from orchestration.execution.driver import Driver
from orchestration.execution.pool import Pool
from orchestration.execution.schedule import BatchResult
from orchestration.execution.trial import run_trial
from orchestration.store.writer import StoreWriter
from orchestration.study import plan_study
from orchestration.usercode.workspace import Workspace

SECONDS = 0.1
# Nothing built in sleeps, so the nodes get this. The trial itself is trivial.
SLEEPING_NODES = f"""
import sys, time
class Hook:
    def find_spec(self, name, *_):
        if name == "orchestration.execution.worker":
            from orchestration.execution import trial
            real = trial.run_trial
            trial.run_trial = lambda *given: time.sleep({SECONDS}) or real(*given)
sys.meta_path.insert(0, Hook())
"""
FUNCTION = f"import time\ndef f(x): return time.sleep({SECONDS}) or x.sum(axis=1)\n"
OWN = "problem=function", "problem.function=my.py:f", "problem.vectorized=true"


def _rate(folder: Path, overrides: tuple[str, ...], nodes: int, each: int) -> tuple[float, float]:
    """Trials a second over half a minute once every actor is at work, and the CPUs' load."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{(port := probe.getsockname()[1])}"
    env = environment(str(folder)) | {"RAY_AUTH_TOKEN": secrets.token_hex()}
    # Starting so many on two cores takes longer than Ray would wait.
    env |= {"RAY_worker_register_timeout_seconds": "600"}

    def stored() -> int:
        with closing(sqlite3.connect(folder / "store.db", 60)) as db:
            return db.execute("SELECT count(*) FROM trials").fetchone()[0]

    with ExitStack() as stack:

        def start(*arguments: object, **more: str) -> psutil.Popen:
            streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            command = [*EDA, *map(str, arguments)]
            process = psutil.Popen(command, cwd=folder, env=env | more, **streams)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        path = {"PYTHONPATH": str(folder / "hook")}
        started = [start("cluster", "head", "--port", port, "--cpus", each, **path)]
        started[0].stdout.readline()
        started += [
            start("cluster", "join", address, "--cpus", each, **path) for _ in range(1, nodes)
        ]
        study = start("run", *TRIVIAL, *overrides, "trials=1000000", RAY_ADDRESS=address)
        time.sleep(10)
        rates = [0.0]
        while True:  # until the rate is steady
            before, since = stored(), time.perf_counter()
            time.sleep(15)
            assert study.poll() is None
            rates.append((stored() - before) / (time.perf_counter() - since))
            actors = len(actors_of(*started))
            print(f"{actors} actors, {rates[-1]:.0f} trials a second", file=sys.stderr)
            if actors >= nodes * each and 20 < max(rates[-2:]) <= 1.1 * min(rates[-2:]):
                break
        before, since = stored(), time.perf_counter()
        load = psutil.cpu_percent(30)
        return (stored() - before) / (time.perf_counter() - since), load


def _real(name: str, overrides: tuple[str, ...], nodes: int = 4, each: int = 24) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch)).joinpath("my.py").write_text(FUNCTION)
        (folder / "hook").mkdir()
        (folder / "hook/sitecustomize.py").write_text("" if overrides else SLEEPING_NODES)
        rate, load = _rate(folder, overrides, nodes, each)
    share = rate * SECONDS / (nodes * each)
    report(
        f"{nodes * each} actors on {nodes} nodes, {name} that sleep 100 ms",
        f"{rate:.0f} a second, {share:.0%} of the ideal; {os.cpu_count()} cores {load:.0f}% busy",
        "≥ 90%",
        share >= 0.9,
    )


def built_in() -> None:
    _real("built-in trials", ())


def users_code() -> None:
    """Each is a fork, so two cores cannot keep 96 busy. Nor would 24 GB hold their hosts."""
    for each in 3, 8:
        _real("trials of users' code", OWN, each=each)


class SimulatedActors:
    """In place of Ray: each call is answered when its trials would have ended, through pickle."""

    is_open = False

    def __init__(self, count: int, row: tuple[Any, ...]) -> None:
        self.count, self._row, self.refused = count, row, {}
        self._due: list[tuple[float, int, Future[Any], Any]] = []
        self._order = itertools.count()
        threading.Thread(target=self._answer, daemon=True).start()

    def room(self) -> tuple[int, str]:
        return self.count, ""

    def start(self) -> tuple[Any, Any]:
        actor = SimpleNamespace(free=0.0)

        def run(*batch: Any) -> Any:
            _, cell, _, indices, *_ = pickle.loads(pickle.dumps(batch))
            actor.free = max(actor.free, time.monotonic()) + SECONDS * len(indices)
            return self._at(actor.free, (cell, indices))

        actor.run = SimpleNamespace(remote=run)
        return actor, self._at(0, None)

    def _at(self, moment: float, batch: Any) -> Any:
        heapq.heappush(self._due, (moment, next(self._order), future := Future(), batch))
        return SimpleNamespace(future=lambda: future)

    def _answer(self) -> None:
        while True:
            while self._due and self._due[0][0] <= time.monotonic():
                *_, future, batch = heapq.heappop(self._due)
                answer: Any = ("id", "node", "release")
                if batch:
                    rows = [(batch[0], i, *pickle.loads(self._row)) for i in batch[1]]
                    answer = BatchResult(rows, [], SECONDS * len(rows))
                future.set_result(answer)
            time.sleep(0.002)

    def admit(self, *found: str) -> str:
        return found[1]

    def have_compiled(self) -> bool:
        return False


def simulated(count: int = 5000, cells: int = 1000, trials: int = 3000) -> None:
    """Each row is a real trial's, of 2 KB. The rate is that of the middle three fifths."""
    study = "algorithm=lfda", "problem=nk", "problem.n=60", "population=2000"
    plan = plan_study(None, [*study, f"seed=range({cells})", f"trials={trials}"])
    trial, _ = run_trial(Workspace(bytes), plan.entries[0].recipe, 9, "node")
    marks = []
    with tempfile.TemporaryDirectory() as home, StoreWriter(home) as store:
        driver = Driver(store, plan)
        pool = Pool(SimulatedActors(count, pickle.dumps(tuple(trial[1:]))), None)
        driver.run(
            pool, lambda _: marks.append((time.perf_counter(), time.process_time(), driver.ran))
        )
        assert store.progress(driver.study)[0] == cells * trials
    first, *_, last = (each for each in marks if 0.2 <= each[2] / driver.ran <= 0.8)
    seconds, cpu, done = (b - a for a, b in zip(first, last, strict=True))
    share = done / seconds * SECONDS / count
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    report(
        f"the driver and the store against {count:,} simulated actors, {driver.ran:,} trials",
        f"{done / seconds:,.0f} a second, {share:.0%} of the ideal, on {cpu / seconds:.0%} of a "
        f"core; {megabytes:.0f} MB",
        "they keep up, in under 1 GB",
        share >= 0.97 and megabytes < 1000,
    )


CASES = {case.__name__: case for case in (simulated, built_in, users_code)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    for name in parser.parse_args().cases or CASES:
        CASES[name]()
