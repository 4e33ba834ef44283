"""The mirror through a real server with its own artifact store, which comes and goes."""

import json
import math
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from orchestration import offline  # noqa: F401

# isort: split
import time

from mlflow import MlflowClient
from mlflow.entities import ViewType

from orchestration.tracking import Mirror, artifacts, overview
from orchestration.tracking import runs as tracked
from orchestration.tracking.address import Address
from orchestration.tracking.mirror import DRIVER
from tests.services.support import EDA, environment, run, wait_for
from tests.services.tracking import (
    GRID,
    artifact,
    copy_study,
    everything,
    mirror_here,
    runs_of,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "orchestration.tracking.server", f"--port={port}"]
    command += ["--backend-store-uri=sqlite:///mlflow.db", "--uvicorn-opts=--no-access-log"]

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
        link.times.append(time.monotonic())
        if status := link.refuses(self.path):
            self.send_response(status)
            self.send_header("Retry-After", "1")
            self.send_header("Content-Length", "0")
            return self.end_headers()
        with closing(HTTPConnection("127.0.0.1", link.target)) as server, suppress(OSError):
            server.request(self.command, self.path, body, dict(self.headers))
            reply = server.getresponse()
            link.answers -= 1
            if link.answers >= 0:
                self.send_response(reply.status)
                self.end_headers()
                self.wfile.write(reply.read())

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def link(server, home, monkeypatch):
    """The way to the server, which a test can break."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.target, relay.answers, relay.flowing = server, math.inf, threading.Event()
        relay.uri = f"http://me:secret@127.0.0.1:{relay.server_port}"
        relay.refuses, relay.times = lambda _: None, []
        relay.flowing.set()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.uri)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=relay.serve_forever).start()
        yield relay
        relay.flowing.set()
        relay.shutdown()


def test_writes_that_are_cut_short_anywhere_leave_no_duplicates(home, link, monkeypatch):
    monkeypatch.setattr(artifacts, "PICTURES_PER_STUDY", 0)
    monkeypatch.setattr(overview, "figures", lambda *_: {})
    for link.answers in range(100):
        if mirror_here(home):
            break
    link.answers = math.inf
    written = everything(link.uri)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    Address(home).database.unlink()  # It has the measures of the cells as they ran, too.
    assert mirror_here(home)
    expected = everything(Address(home).uri)
    for runs in written, expected:
        for _, _, tags, _ in runs.values():
            del tags["mlflow.note.content"]  # it links to its experiment
    assert written == expected


def test_a_server_that_comes_back_is_caught_up_during_the_study(home, link, caplog):
    link.answers = 0
    mirror = Mirror(home, "s", DRIVER)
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


@pytest.mark.parametrize("call", ["runs/log-batch", "runs/create"])
def test_a_busy_server_is_asked_again_when_it_says(home, link, call):
    refused = []

    def once(path):
        if call in path and not refused:
            refused.append(len(link.times))
            return 429

    link.refuses = once
    assert mirror_here(home)
    assert len(runs_of(link.uri, view=ViewType.ALL)) == 3
    assert link.times[refused[0]] - link.times[refused[0] - 1] >= 1


def test_files_that_cannot_be_uploaded_cost_no_measure(home, link, caplog):
    link.refuses = lambda path: 403 if "mlflow-artifacts" in path else None
    assert not Mirror(home, "s").finish()
    (message,) = [each for each in caplog.messages if "Another EDA_HOME" not in each]
    assert "files cannot be written" in message and "403" in message
    assert all(run.data.metrics["trials"] for run in runs_of(link.uri).values())
    link.refuses = lambda _: None
    assert mirror_here(home)
    assert artifact(link.uri, runs_of(link.uri)["40"], "trials.csv").exists()


def test_two_homes_with_one_name_leave_each_other_alone(home, link):
    other = shutil.copytree(home, home.with_name("other"))
    for place, size in (home, 40), (other, 200):
        copy_study(place, "ours", f"population={size}", "trials=3", "mlflow=false")
        assert mirror_here(place, "ours")
    assert mirror_here(home.rename(home.with_name("moved")), "ours")
    client = MlflowClient(link.uri)
    experiments = client.search_experiments(filter_string="name LIKE 'ours%'", order_by=["name"])
    runs = [client.search_runs([each.experiment_id]) for each in experiments]
    assert [run.info.run_name for (run,) in runs] == ["lfda dec3-15 N=40", "lfda dec3-15 N=200"]


def test_an_experiment_is_read_to_its_last_page(home, link, monkeypatch):
    monkeypatch.setattr(tracked, "_PAGE", 1)
    assert mirror_here(home) and mirror_here(home)
    assert len(runs_of(link.uri, view=ViewType.ALL)) == 3


def test_the_servers_assistant_is_closed(server):
    with closing(HTTPConnection("127.0.0.1", server)) as connection:
        connection.request("GET", "/ajax-api/3.0/mlflow/assistant/config")
        assert connection.getresponse().read() == b"The assistant is closed."
