"""`eda solve` with a real cluster, and with a real MLflow."""

import json
import subprocess

from orchestration import offline  # noqa: F401

# isort: split
from mlflow import MlflowClient

from orchestration.tracking.address import Address
from tests.services.machines import Network
from tests.services.support import EDA, environment, run, wait_for

TOKEN = {"RAY_AUTH_TOKEN": "the same on every node"}
FUNCTION = """
import os, socket, time
import numpy as np
from helper import PENALTY

WEIGHTS = np.loadtxt("weights.txt")

def f(x):
    assert socket.gethostname() != "head"
    if x.tolist() == [1] * 12:
        os._exit(1)
    time.sleep(0.01)
    return x @ WEIGHTS - PENALTY * max(0, x.sum() - 4)
"""
SOLVE = "solve", "mine.py:f", "--n=12", "--json"


def write_project(folder):
    (folder / "mine.py").write_text(FUNCTION)
    (folder / "helper.py").write_text("PENALTY = 50\n")
    (folder / "weights.txt").write_text("".join(f"{weight}\n" for weight in range(12)))


def test_a_node_without_the_files_makes_the_calls_and_the_run_is_the_same(tmp_path):
    options = "--workers=2", "--max-evaluations=150", "--max-failures=1", "--start=" + "1" * 12
    with Network("head", "node") as network:
        head, node = network.machines.values()
        write_project(head.file("/srv/studies"))
        command = *EDA, "cluster", "head", "--address=head", "--cpus=0"
        with head.start(*command, stdout=subprocess.PIPE, **TOKEN).stdout as output:
            output.readline()
        node.start(*EDA, "cluster", "join", "head:6379", "--cpus=2", **TOKEN)
        done = head.run(*EDA, *SOLVE, *options, RAY_ADDRESS="head:6379", **TOKEN)
    result = json.loads(done.stdout)
    assert (result["best_f"], result["failures"]) == (38, 1)
    write_project(tmp_path)
    assert result == json.loads(run(*EDA, *SOLVE, *options, cwd=tmp_path).stdout)


def test_progress_is_in_mlflow_while_the_run_goes_on(tmp_path):
    write_project(tmp_path)
    home = tmp_path / "home"
    command = [*EDA, *SOLVE, "--no-noisy", "--mlflow=mine"]
    with (tmp_path / "mine.py").open("a") as file:
        file.write("f = lambda x: time.sleep(0.05) or x @ WEIGHTS\n")
    settings = {"cwd": tmp_path, "env": environment(EDA_HOME=home), "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **settings) as process:
        (mark,) = wait_for(lambda: list(home.glob("mirror/*.live")), process)
        client = MlflowClient(Address(home).uri)

        def shown():
            runs = client.search_runs([mark.read_text()])
            return runs and "best_f" in runs[0].data.metrics and runs[0]

        assert wait_for(shown, process).info.status == "RUNNING"
        process.terminate()
        result = json.loads(process.communicate()[0])
    last = shown()
    assert (last.info.status, last.data.params["problem"]) == ("FINISHED", "mine.py:f")
    assert {
        key: last.data.metrics[key] for key in ("best_f", "evaluations")
    }.items() <= result.items()

    with subprocess.Popen([*EDA, "ui", "mine"], **settings) as ui:
        link = ui.stdout.readline().decode()
        ui.terminate()
    assert f"#/experiments/{mark.read_text()}/runs" in link
