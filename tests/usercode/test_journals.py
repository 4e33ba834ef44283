"""A long trial goes on from its journal, and ends as if it had never been stopped."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from orchestration.execution.hosted import JournalTerms
from orchestration.store import Store
from orchestration.store.records import Job, JournalPart
from orchestration.store.writer import StoreWriter
from orchestration.study import plan_study
from orchestration.usercode.protocol import Bulletin, CodeError
from tests.services.support import wait_for
from tests.studies.conftest import EDA, write

# The first call takes a second by the clock that journals go by, and each other one 30 ms.
HEADER = """
import itertools, os, random, time, numba, numpy as np, eda_core as eda

def paid():
    with open({calls!r}, "a") as calls:
        calls.write(".")
    if not hasattr(time, "real"):
        time.real, time.ahead = time.monotonic, 1.0
        time.monotonic = lambda: time.real() + time.ahead
    time.ahead += 0.03
    return 0
"""
UMDA = "algorithm=umda", "population=10"
REPEATABLE = {
    "plain": "def f(x): return paid() + x.sum()",
    "global noise": "def f(x): return paid() + x.sum() + np.random.normal() + random.random()",
    "own generators": "a, b = np.random.default_rng(1), random.Random(2)\n"
    "def f(x): return paid() + x.sum() + a.normal() + b.random()",
    "new generators": "def f(x): return paid() + x.sum() + np.random.default_rng().normal()",
    "compiled noise": "noise = numba.njit(lambda: np.random.normal())\nnoise()\n"
    "def f(x): return paid() + x.sum() + noise()",
    "object": "class F:\n rng = np.random.RandomState(3)\n"
    " def __call__(self, x): return paid() + x.sum() + self.rng.normal()\nf = F()",
}
CACHING = "seen = {}\ndef f(x): return paid() + seen.setdefault(x.tobytes(), x.sum())"
DRIFTING = "calls = itertools.count()\ndef f(x): return paid() + x.sum() + next(calls) / 7"
UNREPEATABLE = "n = [0]\ndef f(x):\n n[0] += 1\n return paid() + x.sum() + time.time_ns() % 997"


class Trials:
    def __init__(self, host, calls, code, *overrides):
        self.host, self.calls = host, calls
        write("my.py", HEADER.format(calls=str(calls)) + code)
        cell = "problem.function=my.py:f", "problem.n=60", "stop.max_evaluations=50"
        plan = plan_study(None, [*cell, *overrides])
        host.sandbox.forget(plan.sources.contents)
        self.recipe = plan.entries[0].recipe
        self.origin = plan.sources.origin(self.recipe.project)

    def run(self, earlier=None, timeout=None):
        """The trial without its time, its journal after each part, and its calls."""
        self.calls.write_text("")
        recipe, journals, answer = self.recipe, [], None
        talk = self.host.run(
            recipe, recipe.project, 0, "", timeout, journal=JournalTerms(earlier, 0)
        )
        try:
            while True:
                if isinstance(message := talk.send(answer), Bulletin):
                    answer, (_, part) = None, message.value
                    journals.append(earlier := earlier.then(part) if earlier else part)
                else:
                    answer = self.origin.answer(message)
        except StopIteration as end:
            return end.value.trial._replace(seconds=0), journals, len(self.calls.read_text())


@pytest.fixture
def trials(host, tmp_path_factory):
    return lambda *given: Trials(host, tmp_path_factory.mktemp("calls") / "calls", *given)


def length(journal):
    return len(journal.scores) // 8


@pytest.mark.parametrize("code", REPEATABLE.values(), ids=REPEATABLE)
@pytest.mark.parametrize("algorithm", [UMDA, ["algorithm=auto"]], ids=["umda", "auto"])
def test_no_recorded_call_is_made_again(trials, code, algorithm):
    lab = trials(code, *algorithm)
    whole, journals, calls = lab.run()
    assert list(map(length, journals)) == list(range(1, calls + 1))
    for journal in journals[0], journals[19], journals[23], journals[-1]:
        trial, _, paid = lab.run(journal)
        assert (trial, paid) == (whole, calls - length(journal))


@pytest.mark.parametrize("overrides", [["stop.target=36"], ["problem.vectorized=true"]])
def test_a_target_and_whole_batches(trials, overrides):
    lab = trials("def f(x): return paid() + x.sum(axis=-1)", *UMDA, *overrides)
    whole, journals, calls = lab.run()
    for done, journal in enumerate(journals, 1):
        assert lab.run(journal)[::2] == (whole, calls - done)


@pytest.mark.parametrize(("code", "calls"), [(CACHING, 26 + 2), (DRIFTING, 2 + 50)])
def test_a_function_with_a_memory_is_checked_and_starts_over_if_it_matters(trials, code, calls):
    lab = trials(code, *UMDA)
    whole, journals, _ = lab.run()
    assert lab.run(journals[23])[::2] == (whole, calls)


def test_a_function_that_nothing_repeats_goes_on(trials):
    lab = trials(UNREPEATABLE, *UMDA)
    assert lab.run(lab.run()[1][23])[2] == 1 + 26


def test_the_journal_of_another_course_is_dropped(trials):
    foreign = trials(REPEATABLE["plain"], *UMDA, "seed=1").run()[1][23]
    lab = trials(REPEATABLE["plain"], *UMDA)
    assert lab.run(foreign)[::2] == lab.run()[::2]


def test_the_time_limit_counts_the_journalled_calls(trials):
    lab = trials(REPEATABLE["plain"], *UMDA)
    with pytest.raises(CodeError, match="time limit of 60 s"):
        lab.run(lab.run()[1][23]._replace(seconds=61), timeout=60)


def test_the_store_joins_parts_and_counts_runs_that_add_none(eda):
    eda("run", "algorithm=umda", "problem=onemax", "trials=1", "mlflow=false", "workers=1")
    with StoreWriter() as store:
        store.add_job(Job(1, "7", "log"))
        assert [store.count_stalls(1, "7") for _ in range(2)] == [1, 2]
        for first, text in (0, "aab"), (2, "cd"), (4, "e"):
            part = JournalPart(first, "".join(8 * each for each in text).encode(), 1, text.encode())
            store.add([], [], journals={(1, 5): part})
        assert store.journal(1, 5)[1::2] == (b"a" * 16 + b"c" * 8 + b"d" * 8 + b"e" * 8, b"e")
        assert store.count_stalls(1, "7") == 0


LATE_READER = """
import time
def f(x):
    with open({calls!r}, "a") as calls:
        calls.write(".")
    time.sleep(0.03)
    return x.sum() * float(open("scale.txt").read())
"""


def test_sigterm_keeps_the_journal_until_a_file_that_the_trial_read_is_edited(tmp_path_factory):
    calls = tmp_path_factory.mktemp("outside") / "calls"
    write("my.py", LATE_READER.format(calls=str(calls)))
    study = [*EDA, "run", *UMDA, "problem.function=my.py:f", "problem.n=60", "trials=1"]
    study += ["stop.max_evaluations=70", "mlflow=false", "workers=1", "name=s"]
    for scale in 1, 100:
        Path("scale.txt").write_text(str(scale))
        calls.write_text("")
        with subprocess.Popen(study, stderr=subprocess.PIPE, text=True) as running:
            wait_for(lambda: len(calls.read_text()) >= 40, running)
            running.send_signal(signal.SIGTERM)
            said = running.communicate()[1].splitlines()
        assert running.returncode == 143 and said[-1] == "eda: terminated"
        assert "goes on from here" in said[-2] and "trials" in said[-3]
    assert json.loads(subprocess.check_output([*study, "--json"]))["ran"] == 1
    with Store() as store:
        (cell,) = store.cells("s")
        (trial,) = store.trials(cell)
        assert 0 <= len(calls.read_text()) - trial.evaluations <= 2
        assert trial.history["mean_f"].min() > 1000
        assert trial.seconds > 0.03 * trial.evaluations
        assert store.journal(cell.id, 0) is None
