import csv
import io
import json

import pytest

from orchestration import cli
from orchestration.analysis.view import StudyView
from orchestration.commands.reproduce import RESULTS
from orchestration.execution.driver import Driver
from orchestration.home import shipped
from orchestration.reproduce.plans import plan_of
from orchestration.reproduce.sweeps import SWEEPS, best_settings
from orchestration.store import Store
from orchestration.store.writer import StoreWriter
from orchestration.study import run_study

STUDIES = [name for name in shipped("study") if "/" in name]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("EDA_HOME", "RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "eda-runs"


@pytest.fixture
def reproduce(capfd):
    def call(*arguments):
        capfd.readouterr()
        return cli.main(["reproduce", *arguments]), *capfd.readouterr()

    return call


@pytest.mark.parametrize("study", STUDIES)
def test_a_shipped_study_is_valid_and_skips_nothing(study):
    plan = plan_of(study)
    assert plan.definition.name == study
    assert plan.definition.description
    assert not plan.skipped


@pytest.mark.parametrize("result", RESULTS, ids=lambda result: result.name)
def test_every_row_finds_its_cell_and_has_no_verdict_before_the_trials(result):
    plan = plan_of(result.study, quick=True)
    with StoreWriter() as store:
        Driver(store, plan)  # It defines the study, and runs nothing yet.
        rows = list(result.rows(StudyView(store, plan.definition.name)))
    assert len({(row.case, row.measure) for row in rows}) == len(rows) > 0
    assert all(row.verdict is None for row in rows if row.published.values)


def test_each_algorithm_gets_the_same_effort_and_is_reported_on_other_seeds():
    reported = [
        entry.recipe
        for result in RESULTS
        if result.study.startswith("shakya/")
        for entry in plan_of(result.study).entries
    ]
    for sweep in SWEEPS:
        efforts = {}
        for entry in plan_of(sweep).entries:
            pair = entry.settings["algorithm"], entry.settings["problem"]
            efforts.setdefault(pair, []).append((entry.trials, entry.recipe.stop))
            assert all(entry.recipe.seed != recipe.seed for recipe in reported)
        assert len({repr(effort) for effort in efforts.values()}) == 1


def test_results_end_to_end(reproduce, home):
    wanted = ("table2", "figure4", "--quick", "--workers", "1")
    status, out, _ = reproduce(*wanted, "--format", "json")
    verdicts = {row["case"]: row["verdict"] for row in json.loads(out)}
    assert status == 0
    assert verdicts["α=0.5 n=50 N=400"] == "agrees"
    assert verdicts["α=0.1 n=100 N=800"] == "differs"
    assert verdicts["α=0.1 n=100 N=800, 6 parents"] == "agrees"
    assert verdicts["α=0.25"] == "not stated precisely enough"
    assert (home / "figures" / "figure4.pdf").read_bytes().startswith(b"%PDF")

    _, out, err = reproduce(*wanted, "--format", "csv")
    assert "0 trials ran" in err
    assert {row["case"]: row["verdict"] for row in csv.DictReader(io.StringIO(out))} == verdicts
    assert "536.5" in reproduce("table2", "--quick")[1]
    assert reproduce("table2", "--quick", "--out", "papers.tex")[:2] == (0, "")
    assert r"$\alpha$=0.1 n=100 N=800 & arcs & 536.5" in (home.parent / "papers.tex").read_text()


def test_the_best_setting_has_the_best_value_and_then_the_fewest_evaluations():
    overrides = ["algorithm=umda", "problem=onemax", "problem.n=60", "population=6,300,3000"]
    result = run_study(None, [*overrides, "trials=5", "workers=1", "mlflow=false"])
    with Store() as store:
        (best,) = best_settings(StudyView(store, result.name))
    assert (best["settings"], best["tried"]) == ("population=300", 3)


def test_satlib_files_replace_the_generated_formulas(tmp_path):
    for n in 20, 50:
        (tmp_path / f"set{n}").mkdir()
        for number in 1, 2:
            (tmp_path / f"set{n}" / f"uf{n}-0{number}.cnf").write_text(
                f"p cnf {n} 1\n{number} -3 4 0\n%\n0\n"
            )
    plan = plan_of("muehlenbein/table4", satlib=tmp_path)
    files = [entry for entry in plan.entries if entry.settings["problem"] == "file"]
    assert plan.definition.name == "muehlenbein/table4-satlib"
    assert {entry.settings["problem"] for entry in plan.entries} == {"dec5", "isopeak", "file"}
    assert {(entry.settings["n"], entry.trials) for entry in files} == {(20, 25), (50, 25)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tabel3"], "Did you mean 'table3'?"),
        (["sat", "--satlib", "."], "no file uf20-*.cnf"),
        (["--satlib", "nowhere"], "no folder nowhere"),
        (["--out", "nowhere/papers.csv"], "no folder nowhere"),
        (["--out", "papers.parquet"], "End --out in one of .csv"),
        (["--sweeps", "--quick"], "--sweeps"),
        (["table1", "--workers", "0"], "workers"),
        (["table1", "--seed", "-1"], "seed"),
    ],
)
def test_bad_input_is_refused_before_any_trial(reproduce, home, arguments, cause):
    status, out, err = reproduce(*arguments)
    assert (status, out) == (2, "")
    assert cause in err
    assert not home.exists()
