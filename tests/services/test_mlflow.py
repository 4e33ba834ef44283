"""The mirror against a real MLflow: on its database, and through a server that comes and goes."""

import json
import math
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

from orchestration import offline  # noqa: F401

# isort: split
from mlflow import MlflowClient
from mlflow.entities import ViewType

from orchestration.analysis import tables
from orchestration.store import Store
from orchestration.store.writer import StoreWriter
from orchestration.tracking import Mirror, attaching_report, content
from orchestration.tracking.address import Address
from orchestration.tracking.writer import CLIENT_SETTINGS, Writer
from tests.services.support import EDA, environment, run, wait_for

GRID = "problem=dec3", "problem.n=15", "algorithm=lfda", "stop.max_generations=20"
STUDY = "run", "name=s", *GRID, "population=40,200,search", "search.precision=0.3", "trials=6"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    # Characters that mean something in a URL.
    home = tmp_path_factory.mktemp("first") / "50%41 done? #1"
    assert "MLflow" not in run(*EDA, *STUDY, "workers=1", EDA_HOME=home).stderr
    return home


@pytest.fixture
def home(original, tmp_path, monkeypatch):
    """A copy of that study, as one takes it from a cluster to a laptop."""
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for name, value in CLIENT_SETTINGS.items():
        monkeypatch.setenv(name, value)
    return shutil.copytree(original, tmp_path / "copy")


def mirror_here(home, study="s"):
    """The writer's last pass, without the seconds that a new process takes to import MLflow."""
    with Path(os.devnull).open("wb") as nowhere:
        writer = Writer(Address(home), study, nowhere.fileno())
        writer.ended.set()
        return writer.run() == 0


def copy_study(home, name, *overrides):
    """Another definition over the same trials."""
    run(*EDA, "run", f"name={name}", *GRID, *overrides, EDA_HOME=home)


def runs_of(uri, study="s", view=ViewType.ACTIVE_ONLY):
    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name(study).experiment_id], "", view)
    assert len({run.info.run_name for run in runs}) == len(runs)
    return {run.info.run_name.split("N=")[1]: run for run in runs}


def history(uri, run, key):
    points = MlflowClient(uri).get_metric_history(run.info.run_id, key)
    return sorted((point.step, point.value) for point in points)


def artifact(uri, run, path):
    return Path(MlflowClient(uri).download_artifacts(run.info.run_id, path))


def everything(uri, study="s"):
    return {
        name: (
            run.info.status,
            run.data.params,
            run.data.tags,
            {key: history(uri, run, key) for key in run.data.metrics},
        )
        for name, run in runs_of(uri, study, ViewType.ALL).items()
    }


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
    assert runs_of(uri).keys() == {"200", "search"}


def test_what_was_deleted_comes_back_within_the_cap_on_pictures(home, monkeypatch):
    monkeypatch.setattr(content, "PICTURES_PER_STUDY", 1)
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


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "orchestration.tracking.server", f"--port={port}"]
    command += ["--backend-store-uri=sqlite:///mlflow.db"]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=folder, env=environment()) as process:
        try:
            wait_for(listens, process)
            yield port
        finally:
            process.terminate()


class Relay(BaseHTTPRequestHandler):
    """Passes requests to the server. Once `answers` runs out, the reply to each is lost."""

    def relay(self):
        link = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        link.flowing.wait()
        with closing(HTTPConnection("127.0.0.1", link.target)) as server, suppress(OSError):
            server.request(self.command, self.path, body, dict(self.headers))
            reply = server.getresponse()
            link.answers -= 1
            if link.answers >= 0:
                self.send_response(reply.status)
                self.end_headers()
                self.wfile.write(reply.read())

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def link(server, home, monkeypatch):
    """The way to the server, which a test can break."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.target, relay.answers, relay.flowing = server, math.inf, threading.Event()
        relay.uri = f"http://me:secret@127.0.0.1:{relay.server_port}"
        relay.flowing.set()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.uri)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=relay.serve_forever).start()
        yield relay
        relay.flowing.set()
        relay.shutdown()


def test_writes_that_are_cut_short_anywhere_leave_no_duplicates(original, home, link, monkeypatch):
    monkeypatch.setattr(content, "PICTURES_PER_STUDY", 0)
    for link.answers in range(100):
        if mirror_here(home):
            break
    link.answers = math.inf
    written = everything(link.uri)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    expected = everything(Address(original).uri)
    for runs in written, expected:
        for _, _, tags, _ in runs.values():
            del tags["mlflow.note.content"]  # it names the cap on pictures
    assert written == expected


def test_a_server_that_comes_back_is_caught_up_during_the_study(home, link, caplog):
    link.answers = 0
    mirror = Mirror(home, "s")
    mirror.start()
    wait_for(lambda: "Trials go on" in caplog.text)
    link.answers = math.inf
    assert mirror.finish()
    assert "answers again" in caplog.text
    assert len(runs_of(link.uri)) == 3


def test_a_server_that_hangs_holds_up_neither_trials_nor_the_command(home, link):
    link.flowing.clear()
    study = "run", "name=hung", *GRID, "population=30", "trials=2", "--json"
    done = run(*EDA, *study, EDA_HOME=home, MLFLOW_TRACKING_URI=link.uri)
    assert json.loads(done.stdout)["ran"] == 2
    assert "is behind" in done.stderr
    assert "secret" not in done.stderr
    link.flowing.set()
    assert mirror_here(home, "hung")
    assert runs_of(link.uri, "hung")["30"].data.metrics["trials"] == 2
