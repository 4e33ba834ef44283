"""Statistics that must not mislead, on real studies."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from orchestration import offline, run_study  # noqa: F401

# isort: split
from mlflow import MlflowClient

from orchestration import cli
from orchestration.analysis.tables import caveats, table
from orchestration.analysis.view import Scope, StudyView
from orchestration.execution.cluster import connected
from orchestration.report import parts, style
from orchestration.report.ioh import export_ioh
from orchestration.report.page import build_report
from orchestration.store import Store
from orchestration.tracking import Mirror
from orchestration.tracking.address import Address

from .conftest import rows

CODE = """
from dataclasses import dataclass
import ioh
import eda_core as eda

@dataclass(frozen=True, kw_only=True)
class OnePlusOne(eda.Algorithm):
    def search(self, run):
        n = run.problem.n
        scores = yield run.random.integers(2, n)[None]
        while True:
            yield eda.Generation(scores)
            scores = yield (run.best_x ^ (run.random.floats(n) < 1 / n))[None]

def pbo(number: int = 1):
    return ioh.get_problem(number, 2, 16, ioh.ProblemClass.PBO)

class Partly(eda.Problem):
    def __init__(self, n: int = 12, instance: int = 0, fragile: bool = False):
        super().__init__(n, optimum=None if instance % 4 else n)
        self.fails = fragile and instance % 20 < 8

    def values(self, rows):
        assert not self.fails
        return rows.sum(axis=1)
"""
LIMITED = {"stop.max_generations": 30}
STUDIES = {
    "partly": LIMITED
    | {
        "algorithm": "umda",
        "problem": "my.py:Partly",
        "problem.instance": range(8),
        "population": 16,
        "trials": 6,
    },
    "unlimited": {
        "algorithm": ["my.py:OnePlusOne", "umda"],
        "problem": "leadingones",
        "problem.n": 100,
        "population": 500,
    },
    "unlimited search": {
        "algorithm": "ga",
        "problem": "leadingones",
        "problem.n": 100,
        "population": "search",
        "search.method": "bisection",
        "search.runs": 3,
        "search.max_population": 64,
    },
    "many": LIMITED
    | {
        "algorithm": "umda",
        "algorithm.tau": [0.1, 0.3, 0.5, 0.7, 0.9, 1],
        "problem": "onemax",
        "problem.n": range(30, 40),
        "population": 100,
        "trials": 10,
    },
    "searches": LIMITED
    | {
        "algorithm": ["fda", "lfda"],
        "problem": "dec3",
        "problem.n": [12, 18],
        "population": "search",
        "search.precision": 0.2,
    },
    "white box": {
        "algorithm": ["auto", "umda", "lfda"],
        "problem": "nk",
        "problem.n": 20,
        "population": 200,
        "stop.max_evaluations": 3000,
    },
    "pbo": {
        "algorithm": "umda",
        "problem": "my.py:pbo",
        "problem.number": [7, 19, 20],
        "population": 20,
        "trials": 2,
        "stop.max_evaluations": 100,
    },
    "doubtful": LIMITED
    | {
        "algorithm": "umda",
        "grid": [
            {
                "problem": "onemax",
                "problem.n": 30,
                "population": "search",
                "search.method": "bisection",
            },
            {
                "problem": "my.py:Partly",
                "problem.instance": "trial",
                "problem.fragile": True,
                "stop.target": 12,
                "population": 30,
            },
        ],
    },
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, chdir(tmp_path_factory.mktemp("fairness")):
        for name in "EDA_HOME", "RAY_ADDRESS", "MLFLOW_TRACKING_URI":
            patch.delenv(name, raising=False)
        Path("my.py").write_text(CODE)
        with connected(1):
            for name, study in STUDIES.items():
                run_study(study | {"name": name, "mlflow": False})
        with Store() as opened:
            yield opened


def report_of(store, name, figures=0):
    return build_report(StudyView(store, name, Scope(figures=figures)))


def test_trials_without_a_target_are_no_failures(store):
    judged = table(store, "partly", "trials").query("target.notna()")
    expected = judged["evaluations"].sum() / judged["success"].sum()
    frame = table(store, "partly", "cells", ["problem.instance"])
    for row in frame.iloc[0], rows(report_of(store, "partly"), "cells")[0]:
        assert (row["ert"], row["success_rate"]) == (expected, judged["success"].mean())
        assert "only 12 of 48 have a target" in row["remarks"]
    assert "no target" in caveats(frame)[0]


def test_the_default_limit_is_shown_and_decides_nothing(store, capsys):
    report = report_of(store, "unlimited")
    (comparison,) = rows(report, "comparisons")
    assert comparison["verdict"] == "undecided: cut off by the default limit"
    assert "default limit of 1,000 generations" in report.warnings[0]
    assert "1000 (the default" in report.html()
    cells = table(store, "unlimited")
    assert list(cells["stop.max_generations"]) == [1000, 1000] and cells["cut_by_default"][0] == 20
    cli.main(["results", "unlimited"])
    out, err = capsys.readouterr()
    assert "stop.max_generations" in out and "default limit" in err

    (search,) = table(store, "unlimited search", "searches").itertuples()
    assert (
        search.status == "limited"
        and np.isnan(search.n95)
        and "stop.max_generations" in search.message
    )


def test_only_algorithms_that_take_the_first_population_start_from_the_same_strings(store):
    assert [row["start"] for row in rows(report_of(store, "unlimited"), "comparisons")] == [None]
    assert {row["start"] for row in rows(report_of(store, "many"), "comparisons")} == {"the same"}
    assert "same strings" not in report_of(store, "unlimited").html()


def test_a_clean_sweep_is_a_verdict_however_many_problems_there_are(store):
    comparisons = rows(report_of(store, "many"), "comparisons")
    sweeps = [row for row in comparisons if row["effect"] in (0, 1)]
    assert len(comparisons) == 150 and len(sweeps) > 50
    assert all(row["verdict"] == f"{'A' if row['wins'] else 'B'} is better" for row in sweeps)
    assert min(row["p_holm"] for row in sweeps) == pytest.approx(15 * 2 / 184756)


def test_each_search_is_compared_at_its_own_answer(store):
    view = StudyView(store, "searches")
    for rival, tried, answer in zip(view.rivals, view.samples, view.answers, strict=True):
        scale = answer.n95.value / tried.settings["population"]
        assert 0.8 < scale < 1.25
        assert rival.ert.value == pytest.approx(scale * tried.ert.value, rel=0.01)
    sizes = table(store, "searches", "searches").query("n == 18")["n95"]
    row = rows(report_of(store, "searches"), "comparisons")[1]
    assert (row["a"], row["b"]) == tuple(map("{}, N = {:,}".format, ["FDA", "LFDA"], sizes))


def test_evaluations_do_not_rank_an_algorithm_that_reads_the_sub_functions(store):
    report = report_of(store, "white box")
    unranked = [row for row in rows(report, "comparisons") if "p" not in row]
    assert [(row["a"], row["verdict"]) for row in unranked] == [
        ("Auto", "not ranked: only A reads the sub-functions")
    ] * 2
    assert "reads the sub-functions" in rows(report, "cells")[0]["remarks"]
    assert "auto" in caveats(table(store, "white box"))[0]


def test_curves_end_at_the_budget(store, monkeypatch):
    ends = []

    def render(figure):
        if (ax := figure.axes[0]).get_xlabel() == "evaluations":
            ends.append(
                max(ax.get_xlim()[1], *(max(line.get_xdata(), default=0) for line in ax.lines))
            )
        return style.render(figure)

    monkeypatch.setattr(parts, "render", render)
    report_of(store, "white box", figures=3)
    assert len(ends) == 2 and max(ends) == 3000


def test_functions_of_ioh_keep_their_numbers(store, tmp_path):
    export_ioh(StudyView(store, "pbo"), tmp_path)
    documents = [json.loads(file.read_text()) for file in tmp_path.rglob("*.json")]
    found = {
        (d["function_id"], d["function_name"], d["scenarios"][0]["runs"][0]["instance"])
        for d in documents
    }
    assert found == {(7, "OneMaxEpistasis", 2), (19, "IsingRing", 2), (20, "IsingTorus", 2)}


def test_a_column_means_the_same_in_tables_mlflow_and_the_report(store):
    assert Mirror(store.home, "doubtful").finish()
    client = MlflowClient(Address(store.home).uri)
    runs = client.search_runs([client.get_experiment_by_name("doubtful").experiment_id])
    metrics = {run.data.tags["eda.kind"]: run.data.metrics for run in runs}
    report = report_of(store, "doubtful")
    for name, kind in ("cells", "cell"), ("searches", "search"):
        row, (shown,) = table(store, "doubtful", name).iloc[0], rows(report, name)
        shared = [key for key in metrics[kind] if key in row and key in shown]
        assert {"n95_low", "success_low"} & set(shared)
        assert (
            [row[k] for k in shared]
            == [shown[k] for k in shared]
            == [metrics[kind][k] for k in shared]
        )
    assert metrics["cell"]["failed"] == 8 and metrics["cell"]["success_low"] < 0.4
    assert metrics["search"]["n95_low"] < metrics["search"]["bracket_low"]
