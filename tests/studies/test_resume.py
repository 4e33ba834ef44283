"""Drivers in processes of their own: interrupted, killed, and two at once."""

import json
import os
import signal
import subprocess
import time

import psutil
import pytest
import ray
from pandas.testing import assert_frame_equal

from orchestration.store import Store
from tests.services.support import wait_for

from .conftest import EDA, results_of, run, write

STUDY = [
    *("algorithm=umda", "problem=slow.py:Slow", "population=6,search", "trials=300"),
    *("search.precision=0.2", "mlflow=false", "workers=1"),
]
SLOW = """
    import posix, time
    import eda_core as eda

    class Slow(eda.Problem):
        def __init__(self, n: int = 12):
            super().__init__(n, optimum=n)

        def values(self, rows):
            time.sleep(0.01 * posix.access({brake!r}, 0))  # unseen, and so no part of identity
            return rows.sum(axis=1)
"""


@pytest.fixture
def start(ray_session):
    """Starts drivers on the module's Ray."""
    environment = os.environ | {"RAY_ADDRESS": ray.get_runtime_context().gcs_address}
    started = []

    def start(*arguments):
        command = [*EDA, "run", "--json", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def wait_for_more_than(trials, eda, driver):
    """Through `eda status`, which so is shown to work while a study runs."""
    while driver.poll() is None:
        rows = eda("status", "--format", "json").json
        if rows and rows[0]["done"] > trials:
            assert rows[0]["state"] == "running"
            return rows[0]["done"]
        time.sleep(0.05)
    pytest.fail(driver.stderr.read())


def test_a_broken_run_ends_as_an_unbroken_one(start, eda, folder, monkeypatch):
    write("slow.py", SLOW.format(brake=str(write(folder / "brake", ""))))
    stored = 0
    for sign, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        driver = start(*STUDY)
        stored = wait_for_more_than(stored + 20, eda, driver)
        assert eda("results", "scratch").status == 0
        driver.send_signal(sign)
        _, messages = driver.communicate()
        assert driver.returncode == status
        assert "Traceback" not in messages
    assert eda("status", "--format", "json").json[0]["state"] == "unfinished"

    (folder / "brake").unlink()
    resumed = run(*STUDY)
    assert resumed.reused >= stored
    monkeypatch.setenv("EDA_HOME", "unbroken")
    unbroken = run(*STUDY)
    assert resumed.ran + resumed.reused == unbroken.ran
    assert_frame_equal(results_of(resumed.trials), results_of(unbroken.trials))
    assert_frame_equal(resumed.searches, unbroken.searches)


def test_drivers_share_a_home(start):
    cell = ["algorithm=umda", "problem=onemax", "population=10", "trials=2000", "mlflow=false"]
    drivers = [start(*cell, "workers=1", f"name={name}") for name in "aab"]
    counts = [json.loads(driver.communicate()[0]) for driver in drivers]
    assert [each["ran"] + each["reused"] for each in counts] == [2000] * 3
    assert counts[0]["ran"] + counts[1]["ran"] <= 2000
    with Store() as store:
        assert store._value("PRAGMA integrity_check") == "ok"
        assert store._value("SELECT count(*) FROM trials") == 2000


def test_idle_actors_that_died_with_a_busy_one_convict_no_trial(folder):
    """As when a node dies near the end of a study: the lost trial must not meet each dead actor."""
    waiting = f"""
        import os, posix, time
        import eda_core as eda

        class Waiting(eda.Problem):
            def __init__(self, n: int = 4, instance: int = 0):
                super().__init__(n)
                self.instance = instance

            def values(self, rows):
                posix.mkdir(f"{folder}/begun/{{os.getpid()}}")
                while len(posix.listdir("{folder}/begun")) <= 4 - bool(self.instance):
                    time.sleep(0.05)
                return rows.sum(axis=1)
    """
    write("my.py", waiting)
    (begun := folder / "begun").mkdir()
    study = ["algorithm=umda", "problem=my.py:Waiting", "problem.instance=trial", "population=2"]
    options = ["trials=4", "workers=4", "stop.max_generations=0", "mlflow=false", "--json"]
    with subprocess.Popen([*EDA, "run", *study, *options], stdout=subprocess.PIPE) as driver:
        wait_for(lambda: len(list(begun.iterdir())) == 4, driver)
        time.sleep(2)
        started = psutil.Process(driver.pid).children(recursive=True)
        actors = [
            each for each in started if each.name().startswith("ray::") and "Actor" in each.name()
        ]
        assert len(actors) == 4
        for actor in actors:
            actor.kill()
        assert json.loads(driver.stdout.read()) == {"cells": 1, "ran": 4, "reused": 0, "failed": 0}
