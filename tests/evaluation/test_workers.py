import math
import os
import subprocess
import threading
import time

import numpy as np
import psutil
import pytest

import eda_core as eda
from tests.evaluation.conftest import ALGORITHMS, knapsack, outcome


def logged(function, path):
    """A closure, as a notebook's function is, whose calls take uneven times."""

    def f(x):
        with path.open("a") as log:
            log.write(f"{os.getpid()}\n")
        time.sleep(0.002 * np.random.default_rng().random() ** 3)
        return function(x)

    return f


@pytest.mark.parametrize("name", ["auto", "umda"])
@pytest.mark.parametrize(
    "limit", [{"max_evaluations": 250}, {"target": 24}, {"max_generations": 1}]
)
def test_the_run_does_not_depend_on_timing_and_every_call_is_counted(tmp_path, name, limit):
    results = []
    for log in tmp_path / "a", tmp_path / "b":
        problem = eda.Function(logged(np.sum, log), 30, shuffle=1)
        results.append(eda.optimize(problem, workers=3, **ALGORITHMS[name], **limit))
        pids = log.read_text().split()
        assert len(pids) == results[-1].evaluations
        assert str(os.getpid()) not in pids
    assert outcome(results[0]) == outcome(results[1])
    assert results[0].success is not False


@pytest.mark.parametrize(
    "problem",
    [
        eda.Function(knapsack, 50),
        eda.Function(lambda rows: rows @ np.arange(20), 20, vectorized=True, shuffle=2),
        eda.Function(np.sum, 20, constraints=lambda x: [x[:9].sum() - 2, x[9:].sum() - 3]),
        eda.problems.Trap(30, shuffle=1),
    ],
    ids=["plain", "vectorized", "constrained", "compiled"],
)
def test_workers_change_nothing_for_an_algorithm_of_the_papers(problem):
    options = {"population": 50, "max_evaluations": 333}
    alone = eda.optimize(problem, eda.LFDA(), **options)
    assert outcome(eda.optimize(problem, eda.LFDA(), workers=2, **options)) == outcome(alone)


class TwoArguments(Exception):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")


def refuse(x):
    raise TwoArguments(3, "no mesh")


FAULTS = {
    "raises": (lambda x: [][0], IndexError, "out of range"),
    "odd exception": (refuse, eda.CallFailed, "TwoArguments: 3: no mesh"),
    "nan": (lambda x: math.nan, eda.InputError, "is nan"),
    "none": (lambda x: None, eda.InputError, "is None"),
    "dies": (lambda x: os._exit(1), eda.CallFailed, "killed its worker"),
    "hangs": (lambda x: time.sleep(600), eda.CallFailed, "time limit of 1 s"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_call_ends_the_run_or_counts_as_infeasible(fault):
    fail, kind, text = FAULTS[fault]
    problem = eda.Function(lambda x: fail(x) if x.all() else x.sum(), 4)
    options = {"workers": 2, "max_call_seconds": 1, "start": ["0000", "1111"]}
    with pytest.raises(kind, match=text) as raised:
        eda.optimize(problem, **options)
    assert raised.value.result.best_f == 0
    result = eda.optimize(problem, **options, max_failures=1)
    assert (result.best_f, result.failures, result.noisy) == (3, 1, False)


def test_a_call_past_its_limit_leaves_no_program_running(tmp_path):
    def f(x):
        if x.all():
            (tmp_path / "pid").write_text(str((child := subprocess.Popen(["sleep", "600"])).pid))
            child.wait()
        return x.sum()

    assert eda.optimize(eda.Function(f, 2), max_call_seconds=0.5, max_failures=1).failures == 1
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_only_the_strings_at_fault_fail_in_a_batch():
    def batch(rows):
        assert not rows.all(axis=1).any()
        return np.where(rows.any(axis=1), rows.sum(axis=1), np.nan)

    problem = eda.Function(batch, 5, vectorized=True)
    result = eda.optimize(problem, max_failures=2)
    assert (result.best_f, result.failures, len(result.top(99))) == (4, 2, 30)
    with pytest.raises((AssertionError, eda.InputError)):
        eda.optimize(problem, max_failures=1)


def test_a_function_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(eda.InputError, match="cannot be sent to a worker"):
        eda.optimize(eda.Function(lambda x: lock and 1, 5), workers=2)


def test_time_runs_out_with_calls_under_way(tmp_path):
    problem = eda.Function(logged(lambda x: time.sleep(0.05) or x.sum(), tmp_path / "log"), 300)
    for options in ALGORITHMS["auto"], ALGORITHMS["umda"] | {"population": 5000}:
        (tmp_path / "log").write_text("")
        result = eda.optimize(problem, workers=3, max_seconds=2, **options)
        assert result.stop == "max_seconds"
        assert result.evaluations == len((tmp_path / "log").read_text().split())


def test_progress_comes_by_the_clock_from_the_first_value_on():
    reports, seen = [], threading.Event()

    def f(x):
        if reports is not None and f.calls == 1:
            assert seen.wait(60)  # The first report comes while the second call is under way.
        f.calls += 1
        return 7

    def report(progress):
        reports.append(progress)
        if progress.evaluations:
            seen.set()

    f.calls = 0
    eda.optimize(eda.Function(f, 9), eda.UMDA(), population=99, max_generations=0, progress=report)
    with_values = [(each.evaluations, each.best_f) for each in reports if each.evaluations]
    assert (with_values[0], with_values[-1]) == ((1, 7), (99, 7))
