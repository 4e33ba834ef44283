"""Trials that raise, crash or hang, actors that are killed, and a disk that fills."""

import pytest
from pandas.testing import assert_frame_equal

from orchestration.execution import actors
from orchestration.execution.schedule import GIVE_UP_AFTER
from orchestration.store import database

from .conftest import results_of, run, write

pytestmark = pytest.mark.usefixtures("ray_session")
FAULTY = """
    import os, pathlib, posix, re, signal, time
    import eda_core as eda

    HERE = pathlib.Path({folder!r})

    class Faulty(eda.Problem):
        '''Does what the file named after its instance says.'''

        def __init__(self, n: int = 6, instance: int = 0):
            super().__init__(n, optimum=n)
            self.orders = [HERE / f"fault-{{instance}}", HERE / "fault-all"]

        def values(self, rows):
            for order in self.orders:
                if posix.access(order, os.F_OK):  # unseen, or it would be part of the identity
                    exec(posix.read(posix.open(order, os.O_RDONLY), 999))
            return rows.sum(axis=1)
"""
STUDY = ["algorithm=umda", "problem=faulty.py:Faulty", "problem.instance=trial", "population=8"]


@pytest.fixture(autouse=True)
def faulty(folder):
    write("faulty.py", FAULTY.format(folder=str(folder)))


def test_a_trial_fails_alone_and_is_tried_again(eda, folder, monkeypatch):
    faults = {
        20: ("1 / 0", "ZeroDivisionError"),
        25: ("os.kill(os.getpid(), signal.SIGSEGV)", "Crash"),
        30: ("try: time.sleep(99)\nexcept Exception: pass", "time limit"),
        35: ("signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(99)", "time limit"),
    }
    for index, (order, _) in faults.items():
        write(f"fault-{index}", order)
    write("fault-10", "order.unlink(); os.kill(os.getpid(), signal.SIGKILL)")  # Only once.
    arguments = [*STUDY, "trials=40", "timeout=2"]
    first = eda("run", *arguments, "mlflow=false", "--json")
    assert (first.status, first.json) == (1, {"cells": 1, "ran": 36, "reused": 0, "failed": 4})
    assert "4 trials failed" in first.err

    trials = eda("results", "scratch", "--table", "trials", "--format", "json").json
    assert [trial["index"] for trial in trials if trial["error"]] == list(faults)
    for index, (_, words) in faults.items():
        assert words in trials[index]["error"]
        assert trials[index]["success"] is None
    (cell,) = eda("results", "scratch", "--format", "json").json
    assert (cell["trials"], cell["failed"]) == (36, 4)
    assert cell["success_rate"] == cell["successes"] / 36
    assert "ZeroDivisionError" in eda("replay", trials[20]["trial"]).out
    assert eda("status", "--format", "json").json[0]["state"] == "has failures"

    for index in faults:
        (folder / f"fault-{index}").unlink()
    second = run(*arguments)
    assert (second.ran, second.reused, second.failed) == (4, 36, 0)
    monkeypatch.setenv("EDA_HOME", "unbroken")
    assert_frame_equal(results_of(second.trials), results_of(run(*arguments).trials))


def test_a_cell_that_only_fails_is_given_up_and_its_search_gives_no_number(capfd):
    write("fault-all", "open('nowhere.txt')")
    result = run(*STUDY, "problem=faulty.py:Faulty,onemax", "population=8,search", "trials=5000")
    cells = result.cells.query("population == 8 and search.isna()")
    assert list(cells["trials"]) == [0, 5000]
    assert GIVE_UP_AFTER <= cells["failed"].iloc[0] < 50
    assert list(result.searches["status"]) == ["failed", "found"]
    assert list(result.searches["n95"].isna()) == [True, False]
    messages = capfd.readouterr().err
    assert "given up" in messages and "problem.files" in messages


def test_a_full_disk_stops_the_study_and_loses_nothing(eda, monkeypatch):
    arguments = ["run", "algorithm=umda", "problem=onemax", "population=8", "mlflow=false"]
    assert eda(*arguments, "trials=10").status == 0
    connect = database.connect

    def with_a_small_disk(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 60")
        return db

    with monkeypatch.context() as patch:
        patch.setattr(database, "connect", with_a_small_disk)
        full = eda(*arguments, "trials=2000")
    assert full.status == 1
    assert "disk is full" in full.err and "Traceback" not in full.err
    counts = eda(*arguments, "trials=2000", "--json").json
    assert counts["reused"] >= 10
    assert counts["ran"] + counts["reused"] == 2000


def test_a_node_with_another_release_is_refused_by_name(eda, monkeypatch):
    monkeypatch.setattr(actors, "release", lambda: "edalab 99")
    status, _, err = eda("run", *STUDY, "mlflow=false")
    assert status == 2
    assert "at 127.0.0.1 is refused: it has edalab 0." in err and "edalab 99" in err
