"""Studies on real Ray actors."""

import json
import shutil

import pytest
from pandas.testing import assert_frame_equal

import eda_core as eda_api
from orchestration import study
from orchestration.store import Store

from .conftest import results_of, run, write

pytestmark = pytest.mark.usefixtures("ray_session")
GRID = ["algorithm=fda,lfda", "problem=dec3", "problem.n=12", "search.precision=0.3"]
MINE = """
    import dataclasses
    import numpy as np
    import eda_core as eda
    from threadpoolctl import threadpool_info
    import helper

    WEIGHTS = np.loadtxt("weights.txt")

    def f(x):
        import scipy.linalg
        print("chatter")
        assert all(pool["num_threads"] == 1 for pool in threadpool_info()) if x.all() else True
        return helper.SCALE * (x @ WEIGHTS) + np.random.random() / 100

    class Weighted(eda.Problem):
        def __init__(self, n: int = 4, instance: int = 0):
            super().__init__(n)
            self.instance = instance

        def values(self, rows):
            return rows @ WEIGHTS * 0 + self.instance

    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Guess(eda.Algorithm):
        rounds: int = 1

        def search(self, run):
            for _ in range(self.rounds):
                yield eda.Generation((yield run.first_population()))
            return "guessed"
"""


def own_code(folder="code", scale=1):
    write(f"{folder}/my.py", MINE)
    write(f"{folder}/helper.py", f"SCALE = {scale}")
    write(f"{folder}/weights.txt", "1 2 3 4")


def test_one_worker_and_two_give_the_same_results(monkeypatch):
    results = []
    for workers in (1, 2):
        monkeypatch.setenv("EDA_HOME", f"on-{workers}")
        results.append(run(*GRID, "population=30,64,search", "trials=40", f"workers={workers}"))
    one, two = results
    assert_frame_equal(results_of(one.trials), results_of(two.trials))
    assert_frame_equal(one.generations, two.generations)
    assert_frame_equal(one.searches, two.searches)
    assert one.searches["n95"].notna().all()
    assert one.trials["trial"].is_unique

    row = one.trials.query("algorithm == 'lfda' and population == 30").iloc[17]
    problem = eda_api.problems.Dec3(n=12)
    direct = eda_api.optimize(problem, eda_api.LFDA(), population=30, seed=int(row.seed))
    assert (row.evaluations, row.best_x) == (direct.evaluations, "".join(map(str, direct.best_x)))
    history = one.generations.query("trial == @row.trial")
    for (_, counts), network in list(zip(history.iterrows(), direct.networks, strict=True))[1:]:
        expected = list(map(len, eda_api.compare_graphs(network, problem)))
        assert [counts.true_arcs, counts.spurious_arcs, counts.missed_arcs] == expected


def test_only_what_is_new_runs(monkeypatch):
    first = run(*GRID, "population=30,search", "trials=5", "name=a")
    more = run(*GRID, "population=30,40", "trials=8", "name=b")
    assert (more.ran, more.reused) == (22, 10)

    monkeypatch.setattr(study, "connected", lambda _: pytest.fail("Ray is not needed"))
    again = run(*GRID, "population=30,search", "trials=5", "name=a")
    assert (again.ran, again.reused) == (0, first.ran)
    fewer = run(*GRID, "population=40", "trials=2", "name=b")
    assert (fewer.ran, len(fewer.trials), list(fewer.cells["trials"])) == (0, 4, [2, 2])
    assert run(*GRID, "population=30,40", "trials=8", "name=b").reused == 32


def test_several_studies_run_on_one_set_of_actors(monkeypatch):
    pools, start = [], study._pool
    monkeypatch.setattr(study, "_pool", lambda workers: pools.append(workers) or start(workers))
    cell = ["algorithm=umda", "problem=onemax", "population=2", "workers=1", "mlflow=false"]
    plans = [study.plan_study(None, [*cell, f"seed={seed}", f"name={seed}"]) for seed in range(3)]
    results = study.run_plans(plans)
    assert [(result.name, result.ran) for result in results] == [("0", 20), ("1", 20), ("2", 20)]
    assert len(pools) == 1


def test_a_function_travels_with_its_files_and_replays_without_them(eda):
    own_code("a", scale=1)
    own_code("b", scale=100)
    blocks = [
        {"problem.function": f"{f}/my.py:f", "problem.files": f"{f}/weights.txt"} for f in "ab"
    ]
    write("two.yaml", json.dumps({"problem": "function", "problem.n": 4, "grid": blocks}))
    arguments = ["algorithm=umda", "population=60", "stop.max_generations=1", "trials=3"]
    done = eda("run", "two.yaml", *arguments, "mlflow=false", "workers=1", "--json")
    assert (done.status, done.json) == (0, {"cells": 2, "ran": 6, "reused": 0, "failed": 0})
    trials = eda("results", "two", "--table", "trials", "--format", "json").json
    assert [int(trial["best_f"]) for trial in trials] == [10] * 3 + [1000] * 3

    shutil.rmtree("a")
    replayed = eda("replay", trials[2]["trial"])
    assert replayed.status == 0
    assert "matches" in replayed.out and "chatter" not in replayed.out


def test_own_classes_and_files_run_and_export_as_one_file(eda, folder, monkeypatch):
    own_code("lab")
    write("lab/algorithm/guess.yaml", "_target_: my.Guess\nrounds: 2\nfiles: [weights.txt]")
    write("lab/one.cnf", "p cnf 4 2\n1 -2 0\n2 3 0\n")
    study_file = """
        name: "own \\\\${x}"
        trials: 3
        population: 2*n
        grid:
          - algorithm: guess
            problem: my.py:Weighted
            problem.files: [weights.txt]
            problem.instance: trial
          - {algorithm: [guess, umda], problem: file, problem.path: "*.cnf"}
    """
    original = run(study=write("lab/study.yaml", study_file))
    own = original.trials.query("problem != 'file'")
    assert list(own["best_f"]) == [0, 1, 2]
    assert set(zip(own["stop"], own["evaluations"], strict=True)) == {("guessed", 16)}

    (folder / "far").mkdir()
    assert eda("export", "own ${x}", "--out", "far/all.yaml").status == 0
    shutil.rmtree("lab")
    monkeypatch.chdir("far")
    copy = run(study="all.yaml")
    assert (copy.name, copy.ran) == ("own ${x}", 9)
    assert_frame_equal(results_of(copy.trials), results_of(original.trials))
    with Store() as store:
        assert store.study(copy.name).provenance["packages"]["numba"]


def test_replay_gives_networks_and_notices_a_difference(eda, folder):
    result = run("algorithm=lfda", "problem=dec3", "problem.n=12", "population=40", "trials=5")
    trials = result.trials
    with Store() as store:
        kept = store.kept_trials(store.cells(result.name)[0])
        assert [trial.number for trial in kept] == [0, 1, 2]
        assert eda("replay", trials.trial[1], "--networks", "n.json").status == 0
        written = json.loads((folder / "n.json").read_text())
        assert [row["arcs"] for row in written] == [
            network.arc_array.tolist() for network in kept[1].networks[1:]
        ]
        assert all(len(row["true"]) + len(row["spurious"]) == len(row["arcs"]) for row in written)
        store._db.execute("UPDATE trials SET evaluations = 1 WHERE number = 4")
    changed = eda("replay", trials.trial[4])
    assert changed.status == 1
    assert "differs from the stored trial in evaluations" in changed.out
    assert eda("replay", "nonsense").status == 2
