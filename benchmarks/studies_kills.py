"""A study on two nodes whose driver, actors and second node are killed at seeded moments.

A preemption is SIGTERM to every process at once, as SLURM sends it. The store begins as one of
release 0.1.0, which needs the git history, and the first kills fall into its migration.
"""

import argparse
import random
import secrets
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import HERE, report
from benchmarks.studies import EDA, TRIVIAL, environment
from orchestration.store import Store

# Slow while the brake is there, so that the study outlasts the kills.
PROBLEM = """
import pathlib, time
import numpy as np
import eda_core as eda

def long(x):
    time.sleep(0.03 * pathlib.Path({brake!r}).exists())
    return x.sum() + np.random.normal()

class Braked(eda.Problem):
    def __init__(self, n: int = 20):
        super().__init__(n, optimum=n)

    def values(self, rows):
        time.sleep(0.005 * pathlib.Path({brake!r}).exists())
        return rows.sum(axis=1)
"""
# Long trials go on from their journals.
STUDY = """
name: kills
mlflow: false
algorithm: [umda, lfda]
grid:
  - {problem: function, problem.function: braked.py:long, problem.n: 99, population: 20,
     stop.max_evaluations: 120, trials: 10}
  - {problem: braked.py:Braked, population: [20, 40, search], stop.max_generations: 20,
     trials: 800}
"""
RELEASE, IN_MIGRATION = "1b91ee5", 5
ROWS = (
    "SELECT hash, number, seed, success, best_f, evaluations, stop, packed_x, packed_history, "
    "packed_networks, seconds, node FROM trials JOIN cells ON cell = id"
)


def stored(home: Path) -> dict[tuple[str, int], tuple[Any, ...]]:
    """Every trial's row; its last two fields are its seconds and its node."""
    if not (home / "store.db").exists():
        return {}
    with closing(sqlite3.connect(home / "store.db", 60)) as db:
        rows = db.execute(ROWS).fetchall()
    trials = {row[:2]: row[2:] for row in rows}
    assert len(trials) == len(rows), "a trial is stored twice"
    return trials


def kill_trees(*roots: psutil.Popen, first: signal.Signals = signal.SIGKILL) -> None:
    members = [each for root in roots for each in (*root.children(recursive=True), root)]
    for number in first, signal.SIGKILL:
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)
        psutil.wait_procs(roots, 5)


def store_of_the_release(folder: Path, env: dict[str, str]) -> None:
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parent)
    (folder / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive, cwd=folder / "release", check=True)
    study = *TRIVIAL, "seed=range(50)", "trials=1000", "mlflow=false", "name=old"
    env = env | {"PYTHONPATH": str(folder / "release")}
    subprocess.run([*EDA, "run", *study], cwd=folder, env=env, capture_output=True, check=True)


def is_migrating(home: Path) -> bool:
    """Whether another process has begun to write."""
    with closing(sqlite3.connect(home / "store.db", 0)) as db:
        try:
            assert db.execute("PRAGMA user_version").fetchone() == (1,), "it was too quick to kill"
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def actors_of(*nodes: psutil.Popen) -> list[psutil.Process]:
    actors = []
    for process in (child for node in nodes for child in node.children(recursive=True)):
        with suppress(psutil.Error):
            if process.name().startswith("ray::") and "Actor" in " ".join(process.cmdline()):
                actors.append(process)
    return actors


def main(folder: Path, kills: int, seed: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, home = f"127.0.0.1:{port}", folder / "broken"
    env = environment(str(home)) | {"RAY_AUTH_TOKEN": secrets.token_hex()}
    (brake := folder / "brake").touch()
    (folder / "braked.py").write_text(PROBLEM.format(brake=str(brake)))
    (folder / "kills.yaml").write_text(STUDY)
    store_of_the_release(folder, env)
    old = stored(home)
    started: list[psutil.Popen] = []

    def start(*arguments: str, **more: str) -> psutil.Popen:
        streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        started.append(psutil.Popen([*EDA, *arguments], cwd=folder, env=env | more, **streams))
        return started[-1]

    def drive() -> psutil.Popen:
        return start("run", "--json", "kills.yaml", RAY_ADDRESS=address)

    def lead() -> psutil.Popen:
        head = start("cluster", "head", "--port", str(port), "--cpus", "1")
        head.stdout.readline()
        return head

    def join() -> psutil.Popen:
        return start("cluster", "join", address, "--cpus", "1")

    generator, done, seen, touched = random.Random(seed), Counter[str](), old, 0
    try:
        for _ in range(IN_MIGRATION):
            migrating = start("status")
            while not is_migrating(home):
                time.sleep(0.01)
            time.sleep(generator.uniform(0, 0.1))
            kill_trees(migrating)
            done["in the migration"] += 1
        head = lead()
        node, driver = join(), drive()
        for _ in range(kills - IN_MIGRATION):
            victim = generator.choice(["driver", "actor", "node", "preemption"])
            moment, which = generator.uniform(0, 1.5), generator.random()
            # Each kill falls on a study that is under way on both nodes.
            while len(now := stored(home)) == len(seen) or len(actors_of(head, node)) < 2:
                assert driver.poll() is None, "the study ended before the last kill"
                time.sleep(0.2)
            touched += sum(now.get(key) != row for key, row in seen.items())
            time.sleep(moment)
            if victim == "driver":
                driver.kill()
                driver.wait()
                driver = drive()
            elif victim == "node":
                kill_trees(node)
                node = join()
            elif victim == "preemption":
                kill_trees(driver, node, head, first=signal.SIGTERM)
                head = lead()
                node, driver = join(), drive()
            else:
                actors = actors_of(head, node)
                actors[int(which * len(actors))].kill()
            seen = stored(home)
            done[victim] += 1
        # The last driver must have planned by now. Else the brake would be an edit of the study.
        while len(stored(home)) == len(seen):
            time.sleep(0.2)
        brake.unlink()
        status = driver.wait()
        start("run", "kills.yaml", "workers=1", EDA_HOME=str(folder / "unbroken")).communicate()
    finally:
        for process in reversed(started):
            if process.poll() is None:
                process.terminate()
            process.wait()

    broken, unbroken = stored(home), old | stored(folder / "unbroken")
    touched += sum(broken.get(key) != row for key, row in seen.items())
    lost, extra = len(unbroken.keys() - broken.keys()), len(broken.keys() - unbroken.keys())
    changed = sum(broken[key][:-2] != row[:-2] for key, row in unbroken.items() if key in broken)
    with Store(home) as first, Store(folder / "unbroken") as second:
        answers = [[search.result for search in s.searches("kills")] for s in (first, second)]
    report(
        f"{kills} kills ({', '.join(f'{count} {victim}' for victim, count in done.items())}) "
        f"in {len(unbroken):,} trials",
        f"{lost} lost, {extra + touched} doubled, {changed} changed; exit status {status}; "
        f"searches {'equal' if answers[0] == answers[1] else 'differ'}",
        "none lost, doubled or changed",
        bool(unbroken)
        and answers[0] == answers[1]
        and not lost + extra + touched + changed + status,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
