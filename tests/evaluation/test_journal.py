import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import eda_core as eda
from tests.evaluation.conftest import ALGORITHMS, Counted, knapsack, outcome

CHECKS = 3


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


def run(function, path, budget=300, n=50, minimize=False, **options):
    problem = eda.Function(function, n, minimize=minimize)
    return eda.optimize(problem, max_evaluations=budget, journal=path, **options)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_after_an_error_the_same_call_goes_on_and_gives_the_same(path, name):
    options = ALGORITHMS[name]
    with pytest.raises(OSError, match="licence") as raised:
        run(Counted(fail_at=170), path, **options)
    assert (raised.value.result.evaluations, raised.value.result.stop) == (170, "error")
    resumed = run(mended := Counted(), path, **options)
    assert outcome(resumed) == outcome(run(knapsack, None, **options))
    assert len(mended.calls) == 130 + CHECKS
    assert (resumed.journalled, resumed.journal_checks) == (170, CHECKS)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_larger_budget_goes_on_from_what_is_known(path, name):
    first = run(knapsack, path, 250, **ALGORITHMS[name])
    second = run(more := Counted(), path, 500, **ALGORITHMS[name])
    assert second.evaluations == 500
    assert second.best_f >= first.best_f
    assert len(more.calls) <= 250 + CHECKS + 2
    assert outcome(run(again := Counted(), path, 500, **ALGORITHMS[name])) == outcome(second)
    assert len(again.calls) == CHECKS


def test_a_larger_budget_keeps_the_course_that_the_smaller_one_took(path):
    trap = eda.problems.Trap(50, shuffle=0)
    run(trap, path, 700)
    assert run(more := Counted(trap), path, 3000, target=50).success
    assert not set(more.calls[CHECKS:-30]) & {
        tuple(map(int, x)) for x in eda.read_journal(path).x[:700]
    }


@pytest.mark.parametrize("change", [{"workers": 2}, {"start": np.zeros(50)}])
def test_on_another_course_the_solver_starts_from_all_that_is_known(path, change):
    first = run(knapsack, path, 200)
    second = run(knapsack, path, 260, **change)
    assert second.best_f >= first.best_f
    assert second.journalled >= 190
    assert outcome(run(knapsack, path, 260, **change)) == outcome(second)


def test_a_killed_run_pays_again_only_for_the_calls_in_flight(tmp_path):
    script = """
import os, sys, eda_core as eda
driver = os.getpid()
def f(x):
    with open("calls", "a") as log:
        log.write("c")
    if sys.argv[1:] and os.path.getsize("calls") == 90:
        os.kill(driver, 9)
    return float(x @ range(30) % 101)
result = eda.optimize(eda.Function(f, 30), max_evaluations=200, workers=2, journal=os.environ["J"])
print(result.best_x, result.history)
"""

    def python(journal, *arguments):
        command = ["env", f"J={journal}", sys.executable, "-c", script, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=100)

    assert python("a.db", "kill").returncode == -9
    resumed = python("a.db")
    assert 200 <= (tmp_path / "calls").stat().st_size <= 200 + CHECKS + 2
    assert resumed.stdout == python("b.db").stdout != ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "has the seed 0, and this one has the seed 1"),
        ({"minimize": True}, "maximises, and this one minimises"),
        ({"n": 49}, r"Bits\(n=50\), and this one has the space Bits\(n=49\)"),
        ({"function": lambda x: knapsack(x) + 1}, "another function"),
        ({"function": lambda x: max(0, knapsack(x))}, "another function"),
    ],
)
def test_the_journal_of_another_run_is_refused_and_kept(path, change, cause):
    run(knapsack, path, 100)
    before = eda.read_journal(path)
    with pytest.raises(eda.InputError, match=cause):
        run(**{"function": knapsack, "path": path} | change)
    assert eda.read_journal(path).equals(before)
    assert run(knapsack, path, 100).journalled == 100


@pytest.mark.parametrize("name", ["auto", "umda"])
@pytest.mark.parametrize("seed", range(6))
def test_noise_is_allowed_for_and_a_change_beyond_it_is_not(path, name, seed):
    noise = np.random.default_rng(seed)
    run(lambda x: x.sum() + noise.normal(), path, 150, **ALGORITHMS[name])
    assert run(lambda x: x.sum() + noise.normal(), path, 200, **ALGORITHMS[name]).journalled > 130
    with pytest.raises(eda.InputError, match="with noise of about"):
        run(lambda x: x.sum() + 8 + noise.normal(), path, 200, **ALGORITHMS[name])


def test_failures_are_kept_until_a_lower_limit_says_that_the_function_is_mended(path):
    def broken(x):
        return x.sum() if x[0] == 0 else 1 / 0

    first = run(broken, path, 100, 10, max_failures=100)
    table = eda.read_journal(path)
    assert (table.error == "ZeroDivisionError: division by zero").sum() == first.failures > 0
    assert table.value.isna().sum() == first.failures
    assert outcome(run(again := Counted(broken), path, 100, 10, max_failures=100)) == outcome(first)
    assert len(again.calls) == CHECKS
    mended = run(np.sum, path, 200, 10)
    assert (mended.best_f, mended.failures) == (10, 0)


def test_it_reads_as_a_table_while_the_run_goes_on(path):
    seen = []
    result = run(
        function := Counted(), path, callback=lambda _: seen.append(eda.read_journal(path))
    )
    table = seen[-1]
    assert 100 <= len(seen[0]) < len(table) == result.evaluations
    assert list(table.evaluation) == list(range(1, 301))
    assert [tuple(map(int, x)) for x in table.x] == function.calls
    assert table.value.max() == result.best_f


def test_other_files_are_left_alone(tmp_path, path):
    (notes := tmp_path / "notes.txt").write_text("a year of work\n" * 20)
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE evaluations (mine)")
    for file in notes, path:
        before = file.read_bytes()
        with pytest.raises(eda.InputError, match="is not a journal"):
            run(knapsack, file)
        assert file.read_bytes() == before
    with pytest.raises(eda.InputError, match="folder that exists"):
        run(knapsack, tmp_path / "nowhere" / "run.db")


def test_two_runs_cannot_share_one(path):
    with pytest.raises(eda.InputError, match="in use by another run"):
        run(knapsack, path, callback=lambda _: run(knapsack, path))


def test_a_journal_of_format_1_goes_on(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(Path(__file__).with_name("journal-1.sql").read_text())
    result = run(np.sum, path, 30, 8)
    assert (result.journalled, result.best_f) == (4, 8)
