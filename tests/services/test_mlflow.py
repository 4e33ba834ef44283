"""The mirror against a real MLflow on its database."""

import json
import math
import sys

import pandas as pd
import pytest

from orchestration import offline  # noqa: F401
from orchestration.tracking.writer import Writer

# isort: split

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import ViewType

from orchestration.analysis import tables
from orchestration.store import Store
from orchestration.store.records import KeptNetwork
from orchestration.store.writer import StoreWriter
from orchestration.tracking import Mirror, artifacts, attaching_report, pictures
from orchestration.tracking.address import Address
from tests.services.support import EDA, run
from tests.services.tracking import (
    GRID,
    artifact,
    copy_study,
    everything,
    history,
    mirror_here,
    runs_of,
)


def test_a_cells_run_holds_what_the_store_does(original):
    uri = Address(original).uri
    runs = runs_of(uri)
    assert runs.keys() == {"40", "200", "search"}
    cell_run = runs["40"]
    with Store(original) as store:
        cell = store.cells("s")[0]
        summary, trials = tables.cell_summary(store, cell), store.trials(cell)
    assert cell_run.data.params == {key: str(value) for key, value in cell.settings.items()}
    for key in "trials", "success_rate", "success_low", "success_high", "best_f_mean":
        assert cell_run.data.metrics[key] == summary[key]
    table = pd.read_csv(artifact(uri, cell_run, "trials.csv"))
    assert table["evaluations"].tolist() == [trial.evaluations for trial in trials]
    best = history(uri, cell_run, "generation/best_f")
    assert best == list(enumerate(trials[0].history["best_f"]))

    folder = artifact(uri, cell_run, "networks")
    assert (folder / "trial-0.png").read_bytes().startswith(b"\x89PNG")
    networks = json.loads((folder / "trial-0.json").read_text())
    assert [n["arcs"] for n in networks] == [n.arc_array.tolist() for n in trials[0].networks[1:]]
    for kind in "true", "spurious", "missed":
        counts = [(network["generations"][0], len(network[kind])) for network in networks]
        assert history(uri, cell_run, f"generation/{kind}_arcs") == counts


def test_a_searchs_run_holds_its_answer_and_curve(original):
    uri = Address(original).uri
    search_run = runs_of(uri)["search"]
    with Store(original) as store:
        result = store.searches("s")[0].result
    for key in "n95", "n95_low", "n95_high", "trials":
        assert search_run.data.metrics[key] == result[key]
    curve = [(size, successes / trials) for size, trials, successes, *_ in result["curve"]]
    assert history(uri, search_run, "success_by_population") == curve
    assert artifact(uri, search_run, "search/curve.png").read_bytes().startswith(b"\x89PNG")


def test_writing_again_changes_nothing_and_artifacts_follow_a_move(home):
    uri = Address(home).uri
    before = everything(uri)
    assert mirror_here(home)
    assert everything(uri) == before
    assert runs_of(uri)["40"].info.artifact_uri.startswith(home.as_uri())
    assert artifact(uri, runs_of(uri)["40"], "trials.csv").exists()


def test_a_new_definition_updates_the_same_run(home):
    uri = Address(home).uri
    before = runs_of(uri)["40"]
    curve = history(uri, before, "generation/best_f")
    MlflowClient(uri).set_tag(before.info.run_id, "mlflow.note.content", "my own note")
    copy_study(home, "s", "population=40", "trials=1")
    runs = runs_of(uri)
    after = runs["40"]
    assert (after.info.run_id, after.data.metrics["trials"]) == (before.info.run_id, 1)
    assert math.isnan(after.data.metrics["best_f_std"])
    assert history(uri, after, "generation/best_f") == curve
    assert after.data.tags["mlflow.note.content"] == "my own note"
    assert [name for name in runs if runs[name].data.tags["eda.current"] == "true"] == ["40"]


def test_failed_trials_show(home):
    with StoreWriter(home) as store:
        cell = store.cells("s")[0]
        with store._transaction() as db:
            db.execute("DELETE FROM trials WHERE cell = ? AND number = 0", [cell.id])
        store.add([], [(cell.id, 0, 1, 0.1, "node", "=Boom()", None)])
    assert mirror_here(home)
    uri = Address(home).uri
    failed = runs_of(uri)["40"]
    assert failed.info.status == "FAILED"
    assert (failed.data.metrics["trials"], failed.data.metrics["failed"]) == (5, 1)
    assert "'=Boom()" in artifact(uri, failed, "trials.csv").read_text()


def test_a_run_that_cannot_be_made_costs_no_other(home):
    with StoreWriter(home) as store, store._transaction() as db:
        db.execute(
            "UPDATE trials SET packed_networks = x'00' WHERE cell = ?", [store.cells("s")[0].id]
        )
    uri = Address(home).uri
    for each in runs_of(uri).values():
        MlflowClient(uri).delete_run(each.info.run_id)
    assert not mirror_here(home)
    has_files = {name: "eda.files" in run.data.tags for name, run in runs_of(uri).items()}
    assert has_files == {"40": False, "200": True, "search": True}


def test_what_was_deleted_comes_back_within_the_cap_on_pictures(home, monkeypatch):
    monkeypatch.setattr(artifacts, "PICTURES_PER_STUDY", 1)
    uri = Address(home).uri
    client = MlflowClient(uri)
    client.delete_experiment(client.get_experiment_by_name("s").experiment_id)
    assert mirror_here(home)
    for each in runs_of(uri).values():
        client.delete_run(each.info.run_id)
    assert mirror_here(home)
    folders = [artifact(uri, runs_of(uri)[name], "networks") for name in ("40", "200")]
    assert sorted((folder / "trial-0.png").exists() for folder in folders) == [False, True]


def test_two_writers_make_one_database_and_each_run_once(home):
    # As left by a writer that was killed while it made the database.
    Address(home).database.rename(f"{Address(home).database}-draft")
    mirrors = [Mirror(home, "s") for _ in range(2)]
    for mirror in mirrors:
        mirror.start()
    assert all([mirror.finish() for mirror in mirrors])  # noqa: C419  both must be waited for
    assert len(runs_of(Address(home).uri, view=ViewType.ALL)) == 3


def test_the_experiment_links_to_the_report(home, tmp_path):
    with attaching_report(home, "s", tmp_path / "page.html"):
        (tmp_path / "page.html").write_text("<h1>Results</h1>")
    uri = Address(home).uri
    note = MlflowClient(uri).get_experiment_by_name("s").tags["mlflow.note.content"]
    (holder,) = [run for run in runs_of(uri).values() if run.info.run_id in note]
    assert artifact(uri, holder, "report.html").read_text() == "<h1>Results</h1>"


def test_a_run_shows_its_trials_time_and_keeps_the_users_name(home):
    uri = Address(home).uri
    client, before = MlflowClient(uri), runs_of(uri)["40"]
    seconds = 6 * before.data.metrics["seconds_mean"]
    assert before.info.end_time - before.info.start_time == int(1000 * seconds)
    client.update_run(before.info.run_id, name="mine, N=40")
    copy_study(home, "s", "population=40,search", "search.max_population=8", "trials=7")
    runs = client.search_runs([before.info.experiment_id], order_by=["tags.`eda.current`"])
    assert {run.info.run_name: run.info.status for run in runs} == {
        "(old) lfda dec3-15 N=200": "FINISHED",
        "(old) lfda dec3-15 N=search": "FINISHED",
        "mine, N=40": "FINISHED",
        "lfda dec3-15 N=search": "FAILED",  # It has not reached 95%.
    }


def test_a_report_is_marked_once_the_study_has_more_trials(home):
    uri, page = Address(home).uri, home.with_name("page.html")
    client = MlflowClient(uri)
    experiment = client.get_experiment_by_name("s").experiment_id
    client.set_experiment_tag(experiment, "mlflow.note.content", "My own words.")
    with attaching_report(home, "s", page):
        page.write_text("<h1>Results</h1>")
    copy_study(home, "s", "population=40", "trials=9")
    note = client.get_experiment(experiment).tags["mlflow.note.content"]
    assert "[Report (outdated)](" in note and "[Figures](" in note
    assert note.endswith("**Finished:** 9 trials.\n\nMy own words.")


def test_learned_networks_get_the_pictures(home, monkeypatch):
    monkeypatch.setattr(artifacts, "PICTURES_PER_STUDY", 2)
    grid = "algorithm=fda,umda,lfda", "population=60,70", "trials=1", "mlflow=false"
    copy_study(home, "mixed", *grid)
    assert mirror_here(home, "mixed")
    client = MlflowClient(Address(home).uri)
    pictured = [
        run.data.params["algorithm"]
        for run in client.search_runs([client.get_experiment_by_name("mixed").experiment_id])
        if any(f.path.endswith("png") for f in client.list_artifacts(run.info.run_id, "networks"))
    ]
    assert pictured == ["lfda", "lfda"]


@pytest.mark.parametrize(
    ("arcs", "shown"),
    [
        ([0, 4, 9, 6, 5, 1, 0, 0], [1, 2, 4]),
        ([9, 7, 8, 5, 0], [0, 2, 3]),
        ([0, 0], [0]),
    ],
)
def test_a_picture_leaves_out_the_networks_of_a_converged_population(arcs, shown):
    networks = [KeptNetwork(9, True, np.zeros((count, 2)), 0.0, None) for count in arcs]
    assert pictures.most_telling(networks) == [networks[place] for place in shown]


def test_an_older_database_is_migrated_with_the_users_tags(home):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    uri = Address(home).uri
    MlflowClient(uri).set_tag(runs_of(uri)["40"].info.run_id, "mine", "kept")
    command.downgrade(_get_alembic_config(uri), "-1")
    done = run(*EDA, "run", "name=s", *GRID, "population=40", "trials=2", EDA_HOME=home)
    assert "MLflow" not in done.stderr
    after = runs_of(uri)["40"]
    assert (after.data.tags["mine"], after.data.metrics["trials"]) == ("kept", 2)


def test_a_large_study_ends_at_once_and_says_what_is_left(home):
    study = "run", "name=large", "algorithm=umda", "problem=onemax", "problem.n=4", "trials=1"
    done = run(*EDA, *study, "population=range(2,1500)", "stop.max_generations=0", EDA_HOME=home)
    *_, last_of_the_table, left = done.stderr.splitlines()
    assert last_of_the_table.startswith("See more")
    assert left.startswith("MLflow has up to 1,") and "`eda ui` fills them in" in left


def test_a_bucket_without_its_library_costs_no_measure_and_names_the_remedy(home, monkeypatch):
    uri, said = Address(home).database.rename(home.with_name("shared.db")), []
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{uri}")
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", "s3://bucket/eda")
    monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.setattr(Writer, "tell", lambda _, text, kind="": said.append(str(text)))
    copy_study(home, "bucket", "population=40", "trials=6", "mlflow=false")
    assert not mirror_here(home, "bucket")
    assert runs_of(uri, "bucket")["40"].data.metrics["trials"] == 6
    (message,) = [each for each in said if "s3://bucket/eda" in each]
    assert "pip install boto3" in message


def test_databricks_is_no_database_and_its_names_are_paths(home, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    address = Address(home)
    assert (address.is_database, address.artifacts_of("s"), address.link) == (False, None, None)
    address.check_name("/Users/me/s")
    with pytest.raises(ValueError, match="name=/Users/YOU/s"):
        address.check_name("s")
