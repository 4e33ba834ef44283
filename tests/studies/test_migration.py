"""What release 0.1.0 stored and exported, opened by this one."""

import gzip
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from orchestration.analysis.tables import table
from orchestration.store import FORMAT_VERSION, Store
from orchestration.store.records import Trial
from orchestration.store.writer import StoreWriter

from .conftest import results_of, run

STORES = Path(__file__).with_name("stores")
PATH = Path("eda-runs/store.db")


@pytest.fixture(autouse=True)
def released(folder):
    shutil.copytree(STORES / "varied", folder, dirs_exist_ok=True)
    PATH.parent.mkdir()
    PATH.write_bytes(gzip.decompress((STORES / "varied-1.db.gz").read_bytes()))


def rows(query, path=PATH):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def everything():
    """What format 1 holds, from either format."""
    old = rows("PRAGMA user_version") == [(1,)]
    search = "search" if old else "(SELECT hash FROM searches WHERE id = search)"
    study = "study" if old else "(SELECT name FROM studies WHERE id = study)"
    queries = [
        "SELECT * FROM files",
        "SELECT id, hash, recipe, revision FROM cells",
        f"SELECT cell, {', '.join(Trial._fields[:14])} FROM trials",
        "SELECT hash, recipe, result FROM searches",
        f"SELECT {search}, population, cell, trials FROM probes",
        "SELECT name, config, provenance, updated FROM studies",
        f"SELECT {study}, position, settings, cell, trials, {search} FROM entries",
    ]
    return [set(rows(query)) for query in queries]


def test_no_row_is_lost_and_the_layout_is_that_of_a_new_store():
    before = everything()
    assert all(before)
    Store().close()
    assert rows("PRAGMA user_version") == [(FORMAT_VERSION,)] and everything() == before
    StoreWriter("new").close()
    layout = (
        "SELECT m.name, c.name, c.type FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
    )
    assert set(rows(layout)) == set(rows(layout, "new/store.db"))
    assert rows("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("step", ["_complete_cell", "_copy_search"])
def test_a_kill_half_way_leaves_format_1_whole(step):
    before = everything()
    code = f"""
import os
from orchestration.store import Store, migrations
real = migrations.{step}
def fatal(db, *arguments):
    real(db, *arguments)
    db.execute("CREATE TABLE ballast AS SELECT zeroblob(9999999)")  # It spills into the file.
    os.kill(os.getpid(), 9)
migrations.{step} = fatal
Store()
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    assert rows("PRAGMA user_version") == [(1,)] and everything() == before
    Store().close()
    assert everything() == before


def test_built_in_cells_are_reused_and_their_new_facts_are_right(eda, monkeypatch, ray_session):
    with Store() as store:
        old = {cell.hash: (cell, store.trials(cell)) for cell in store.all_cells("varied")}
    again = run(study="varied.yaml")
    assert again.ran == 20  # The two cells of the user's code, and two more of the solver.
    assert len(eda("results", "varied@1", "--table", "trials", "--format", "json").json) == len(
        again.trials
    )

    monkeypatch.setenv("EDA_HOME", "fresh")
    fresh = run(study="varied.yaml")
    columns = [name for name in results_of(fresh.trials) if name != "target"]
    assert fresh.trials[columns].equals(again.trials[columns])
    with Store() as store:
        built_in = [cell for cell in store.all_cells("varied") if not cell.recipe.has_code]
        retired = [cell for cell in built_in if cell.hash not in old]
        assert [cell.settings["algorithm"] for cell in retired] == ["auto", "auto"]
        for cell in filter(lambda cell: cell.hash in old, built_in):
            migrated, trials = old[cell.hash]
            assert migrated.facts == cell.facts
            for before, now in zip(trials, store.trials(cell), strict=True):
                for name in "stop_kind", "read_sub_functions", "shared_start":
                    assert getattr(before, name) == getattr(now, name)
                assert before.target in (None, pytest.approx(now.target))
                assert set(before.improvements["best_f"]) <= set(now.improvements["best_f"])
    assert "default_limit" in {trial.stop_kind for _, trials in old.values() for trial in trials}


def test_old_trials_of_users_code_replay_and_say_what_they_lack(eda):
    for name in "mine.py", "scale.py", "weights.txt":
        Path(name).unlink()
    with Store() as store:
        trials = table(store, "varied", "trials")
    assert eda("replay", trials["trial"][trials["algorithm"] == "guess"].iloc[0]).status == 0
    assert (
        "only at the end of each generation" in eda("results", "varied", "--table", "targets").err
    )
    report = eda("report", "varied", "--figures", "0", "--ioh", "ioh", "--no-mlflow")
    assert "only by generation" in report.err


def test_trials_of_an_earlier_solver_stay_readable_and_their_replay_says_why_it_differs(eda):
    with Store() as store:
        trials = table(store, "varied", "trials").query("algorithm == 'auto'")
    assert len(trials) == 15
    replays = [eda("replay", trial) for trial in trials.query("problem == 'function'")["trial"]]
    assert any("version 2 of Auto" in replay.err for replay in replays)


def test_an_old_export_and_an_old_study_by_name_run(eda, folder, monkeypatch, ray_session):
    (folder / "far").mkdir()
    monkeypatch.chdir("far")
    monkeypatch.setenv("EDA_HOME", str(folder / "eda-runs"))
    assert run(study="varied").ran == 20
    Path("all.yaml").write_bytes(gzip.decompress((STORES / "varied-1.yaml.gz").read_bytes()))
    result = run(study="all.yaml")
    assert (result.ran, result.cells.query("problem == 'function'")["best_f_q25"].min()) == (0, 10)


def test_a_dry_run_leaves_the_format_alone(eda):
    before = PATH.read_bytes()
    assert eda("run", "varied.yaml", "--dry-run", "--json").json["reused"] == 21
    assert PATH.read_bytes() == before
