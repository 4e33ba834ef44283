"""Results stay with the run that made them, and output destroys nothing."""

import gzip
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import ray

from tests.services.machines import Machine

from .conftest import EDA, run, write

STORES = Path(__file__).with_name("stores")
TINY = ["population=10", "trials=3", "problem=onemax", "workers=1", "mlflow=false"]


def listed(eda, *options):
    return [row["study"] for row in eda("status", "--format", "json", *options).json]


def algorithms(eda, name):
    return [row["algorithm"] for row in eda("results", name, "--format", "json").json]


def test_unnamed_studies_keep_their_own_tables(eda, capfd, ray_session):
    first, second = run("algorithm=umda", *TINY), run("algorithm=pbil", *TINY)
    assert "stays, as 'scratch@1'" in capfd.readouterr().err
    more = run("algorithm=pbil", *TINY, "trials=4")
    assert "stays" not in capfd.readouterr().err
    assert [(r.cells["algorithm"][0], len(r.trials)) for r in (first, second, more)] == [
        ("umda", 3),
        ("pbil", 3),
        ("pbil", 4),
    ]
    assert listed(eda) == ["scratch@1", "scratch"]
    assert listed(eda, "--all") == ["scratch@1", "scratch@2", "scratch"]
    assert (algorithms(eda, "scratch@1"), algorithms(eda, "scratch")) == (["umda"], ["pbil"])
    assert run("algorithm=umda", *TINY).definition == "scratch@1"
    assert listed(eda) == ["scratch@3", "scratch"]
    assert "scratch@3" in eda("results", "scratch@9").err


def test_two_files_of_one_name_both_stay_and_an_edit_is_one_study(eda, ray_session):
    for folder, name in ("a", "umda"), ("b", "pbil"), ("b", "cga"):
        run(*TINY, study=write(f"{folder}/study.yaml", f"algorithm: {name}"))
    assert listed(eda) == ["study@1", "study"]
    assert [algorithms(eda, f"study@{n}") for n in (1, 2, 3)] == [["umda"], ["pbil"], ["cga"]]


def test_two_unnamed_runs_at_once_print_their_own_tables(ray_session):
    environment = os.environ | {"RAY_ADDRESS": ray.get_runtime_context().gcs_address}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    drivers = {
        name: subprocess.Popen([*EDA, "run", f"algorithm={name}", *TINY], env=environment, **pipes)
        for name in ("umda", "pbil")
    }
    for name, driver in drivers.items():
        out, err = driver.communicate()
        assert out.splitlines()[1].split()[0] == name and "Waiting" not in err


def test_a_stored_study_goes_on_by_its_name(eda, ray_session):
    run("algorithm=umda,fda", *TINY, "population=2*n", "name=mine")
    with closing(sqlite3.connect("eda-runs/store.db")) as db, db:
        db.execute("DELETE FROM trials WHERE number = 2")
    assert eda("run", "mine", "--json").json == {"cells": 2, "ran": 2, "reused": 4, "failed": 0}
    assert listed(eda, "--all") == ["mine"]
    assert "'mine'" in eda("run", "mien").err


@pytest.fixture
def sample(folder):
    Path("eda-runs").mkdir()
    Path("eda-runs/store.db").write_bytes(gzip.decompress((STORES / "format-2.db.gz").read_bytes()))


@pytest.mark.parametrize(
    "command",
    [
        "results sample --format csv --out",
        "export sample --out",
        "reproduce table1 --format csv --out",
        "replay {trial} --networks",
    ],
)
@pytest.mark.parametrize("name", ["eda-runs/store.db", "eda-runs/store.db-wal", "soft", "hard"])
def test_no_output_goes_over_the_store(sample, eda, command, name):
    trial = eda("results", "sample", "--table", "trials", "--format", "json").json[0]["trial"]
    store = Path("eda-runs/store.db")
    Path("soft").symlink_to(store)
    Path("hard").hardlink_to(store)
    before = store.read_bytes()
    status, _, err = eda(*command.format(trial=trial).split(), name)
    assert status == 2 and "store" in err
    assert store.read_bytes() == before


def test_no_output_goes_over_an_input(eda, ray_session):
    files = [
        write("s.yaml", "problem: function\nproblem.function: my.py:f\nproblem.n: 3"),
        write("other.yaml", "# A week's work.\ntrials: 5"),
        write("my.py", "def f(x): return int(open('k.csv').read())"),
        write("k.csv", "1"),
    ]
    before = [file.read_text() for file in files]
    run("algorithm=umda", "population=2", "trials=1", study="s.yaml")
    for command in [["export", "s", "--out", str(file)] for file in files] + [
        ["results", "s", "--out", "k.csv"],
        ["results", "s", "--format", "json", "--out", "./my.py"],
    ]:
        assert eda(*command).status == 2
    assert [file.read_text() for file in files] == before
    assert [eda("export", "s", "--out", "all.yaml").status for _ in range(2)] == [0, 0]


def test_the_ending_gives_the_format_or_a_refusal(sample, eda):
    expected = pd.DataFrame(eda("results", "sample", "--format", "json").json)["ert"].dropna()
    readers = {
        "r.CSV": pd.read_csv,
        "r.csv.gz": pd.read_csv,
        "r.json.xz": pd.read_json,
        "r.Parquet": pd.read_parquet,
    }
    for name, read in readers.items():
        assert eda("results", "sample", "--out", name).status == 0
        assert list(read(name)["ert"].dropna()) == pytest.approx(list(expected))
    for options in ["r.xlsx"], ["r.tsv"], ["r.xlsx", "--format", "csv"], ["r.csv.zip"]:
        status, _, err = eda("results", "sample", "--out", *options)
        assert status == 2 and ".csv" in err and not Path(options[0]).exists()


def test_a_link_and_a_mode_outlive_a_new_output(sample, eda):
    write("real.csv", "old").chmod(0o600)
    Path("link.csv").symlink_to("real.csv")
    eda("results", "sample", "--out", "link.csv")
    assert Path("link.csv").is_symlink() and Path("real.csv").stat().st_mode & 0o777 == 0o600
    assert Path("real.csv").read_text().startswith("algorithm,")


@pytest.fixture
def machine():
    with Machine() as alone:
        alone.run("sh", "-c", "mkdir /srv/eda-runs && mount -t tmpfs -o size=2m none /srv/eda-runs")
        yield alone


def fill(machine):
    machine.run("sh", "-c", "cat /dev/zero > /srv/eda-runs/ballast", status=1)


def test_on_a_full_disk_the_old_file_stays(sample, machine, folder):
    old = machine.file("/srv/eda-runs/old.csv")
    old.write_text("old")
    fill(machine)
    options = "--table", "generations", "--out", "/srv/eda-runs/old.csv"
    done = machine.run(*EDA, "results", "sample", *options, status=1, EDA_HOME=folder / "eda-runs")
    assert "No space left" in done.stderr and "Traceback" not in done.stderr
    assert old.read_text() == "old" and len(list(old.parent.iterdir())) == 2


@pytest.mark.parametrize("with_log", [False, True], ids=["closed", "killed"])
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("fault", ["read-only", "full"])
def test_a_store_that_cannot_be_written_can_be_read(machine, fault, version, with_log):
    Path("store.db").write_bytes(gzip.decompress((STORES / f"format-{version}.db.gz").read_bytes()))
    with closing(sqlite3.connect("store.db")) as db:
        db.executescript("UPDATE studies SET updated = 'lately'" * with_log)
        for file in Path().glob("store.db*"):
            if not file.name.endswith("-shm"):
                machine.file(f"/srv/eda-runs/{file}").write_bytes(file.read_bytes())
    if fault == "full":
        fill(machine)
    else:
        machine.run("mount", "-o", "remount,ro", "/srv/eda-runs")
    code = """
from orchestration.cli import main
lines = "status --format json", "results sample --out r.csv", "export sample --out e.yaml"
assert not any(main(line.split()) for line in [*lines, "report sample --figures 0"][: 4 - {quick}])
"""
    (row,) = json.loads(machine.run(EDA[0], "-c", code.format(quick=with_log)).stdout)
    assert (row["done"], row["last_run"] == "lately") == (74, with_log)


@pytest.mark.parametrize("command", ["status", "results sample --table trials", "run sample"])
def test_a_damaged_store_is_one_message(sample, eda, command):
    store = Path("eda-runs/store.db")
    with closing(sqlite3.connect(store)) as db:
        pages = [
            page
            for (page,) in db.execute(
                "SELECT pageno FROM dbstat WHERE name = 'trials' AND pagetype = 'leaf'"
            )
        ]
    with store.open("r+b") as file:
        for page in pages[2:4]:
            file.seek(4096 * (page - 1))
            file.write(bytes(4096))
    status, out, err = eda(*command.split())
    assert (status, out) == (1, "") and err.splitlines()[-1].startswith(
        f"eda: error: {store.resolve()} is damaged"
    )
