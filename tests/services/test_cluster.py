"""Real clusters of machines that share no network, processes or study files."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest

from orchestration.cli import main
from tests.services.machines import Network
from tests.services.support import EDA, run, wait_for

TOKEN = {"RAY_AUTH_TOKEN": "the same on every node"}
# On the machine that is to be killed, a trial says that it has begun and then waits.
FUNCTION = """
import pathlib, socket, time
from weights import WEIGHT

def f(x):
    if socket.gethostname() == "doomed":
        pathlib.Path("/srv/busy").touch()
        time.sleep(600)
    return WEIGHT * int(x.sum())
"""
STUDY = (
    *("run", "name=s", "algorithm=umda", "problem=function", "problem.function=mine.py:f"),
    *("problem.n=12", "stop.target=24", "population=8,16", "trials=12", "--json"),
)
TRIALS = ("results", "s", "--table", "trials", "--format", "json")


def write_function(folder):
    (folder / "mine.py").write_text(FUNCTION)
    (folder / "weights.py").write_text("WEIGHT = 2\n")


def outcomes(trials):
    return [{k: v for k, v in row.items() if k not in ("seconds", "node")} for row in trials]


def test_a_study_survives_a_killed_node_and_uses_a_late_one(tmp_path):
    with Network("head", "doomed", "late") as network:
        head, doomed, late = network.machines.values()
        write_function(head.file("/srv/studies"))
        # Ray's default is to wait much longer before it takes a silent node for dead.
        impatient = {"RAY_health_check_period_ms": 1000, "RAY_health_check_timeout_ms": 3000}
        impatient |= {"RAY_health_check_failure_threshold": 3}
        command = *EDA, "cluster", "head", "--address=head", "--cpus=0"
        started = head.start(*command, stdout=subprocess.PIPE, **TOKEN, **impatient)
        with started.stdout as output:
            assert output.readline().decode() == f"{network.addresses['head']}:6379\n"

        join = *EDA, "cluster", "join", "head:6379", "--cpus=1"
        doomed.start(*join, **TOKEN)
        study = head.start(*EDA, *STUDY, stdout=subprocess.PIPE, RAY_ADDRESS="head:6379", **TOKEN)
        for token in {}, {"RAY_AUTH_TOKEN": "another"}:
            refused = late.run(*join, status=2, **token)
            assert "needs its token" in refused.stderr
            assert "Traceback" not in refused.stderr
        wait_for(doomed.file("/srv/busy").exists, study)
        doomed.kill()
        late.start(*join, **TOKEN)

        counts = json.loads(study.communicate(timeout=300)[0])
        assert (study.returncode, counts["ran"], counts["failed"]) == (0, 24, 0)
        trials = json.loads(head.run(*EDA, *TRIALS).stdout)
        assert {row["node"].partition("-")[0] for row in trials} == {"late"}

        def nodes():
            listed = late.run(*EDA, "cluster", "status", "head:6379", **TOKEN).stdout
            return [line.split()[0] for line in listed.splitlines()]

        # The study stopped nothing that it had not started. It may have seen the death first.
        wait_for(lambda: nodes() == ["head", "late"], started)

    write_function(tmp_path)
    run(*EDA, *STUDY, "workers=1", cwd=tmp_path)
    assert outcomes(trials) == outcomes(json.loads(run(*EDA, *TRIALS, cwd=tmp_path).stdout))


@pytest.fixture
def closed_port():
    """A port on loopback that is ours, and where nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("join nonsense", "HOST:PORT"),
        ("join ray://127.0.0.1:{port}", "HOST:PORT"),
        ("join 127.0.0.1:{port}", "No Ray head answers"),
        ("status 127.0.0.1:{port}", "No Ray head answers"),
        ("head --port 70000", "1 to 65535"),
        ("head --port {port}", "free port"),
        ("head --address 0.0.0.0", "cannot call 0.0.0.0"),
        ("head --cpus -1", "--cpus must be at least 0"),
    ],
)
def test_bad_input_is_one_message(arguments, cause, closed_port, capsys, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    assert main(["cluster", *arguments.format(port=closed_port).split()]) == 2
    assert cause in capsys.readouterr().err


def test_a_study_says_when_its_cluster_is_not_there(closed_port):
    code = "from orchestration.execution.cluster import connected\nwith connected(): pass"
    done = run(sys.executable, "-c", code, status=1, RAY_ADDRESS=f"127.0.0.1:{closed_port}")
    assert f"InputError: No Ray head answers at 127.0.0.1:{closed_port}" in done.stderr


PROJECT = {
    "pyproject.toml": '[project]\nname = "knapsack"\nversion = "1"\n',
    "src/knapsack/__init__.py": "from importlib.metadata import version\nV = version('knapsack')\n",
    "src/knapsack/items.csv": "1\n2\n3\n4\n5\n6\n",
    "src/knapsack/penalty.py": "COST = 1\n",
    "src/knapsack/objective.py": """
import importlib, os, time
from importlib.resources import files
import numpy as np

VALUES = np.loadtxt(files("knapsack") / "items.csv")

def plain(x):
    time.sleep(0.002)
    return x @ VALUES

def penalised(x):
    cost = importlib.import_module(".penalty", __package__).COST
    return plain(x) - cost * float(os.environ["RATE"]) - float(open("/srv/fee").read())
""",
    "conf/budget/small.yaml": "generations: 9\n",
    "conf/problem/knapsack.yaml": "defaults: [function]\nn: 6\n",
    "conf/config.yaml": """
defaults: [{algorithm: umda}, {problem: knapsack}, {budget: small}, _self_]
name: s
trials: 12
population: 8*${problem.n}
stop: {max_generations: "${budget.generations}"}
hydra:
  sweeper:
    params:
      problem.function: knapsack.objective.plain,knapsack.objective.penalised
""",
}


def test_a_hydra_study_of_an_editable_package_runs_on_nodes_that_lack_it(tmp_path):
    with Network("head", "first", "second") as network:
        head, *nodes = network.machines.values()
        for name, text in PROJECT.items():
            head.file(f"/srv/studies/{name}").parent.mkdir(parents=True, exist_ok=True)
            head.file(f"/srv/studies/{name}").write_text(text)
        head.file("/srv/fee").write_text("0")
        pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-index"
        head.run(*pip, "--no-build-isolation", "--prefix=/srv/env", "--editable", ".")
        (libraries,) = head.file("/srv/env").glob("lib/*/site-packages")
        # As `site` would at the start, for a folder of the environment itself.
        inside = f"/srv/env/{libraries.relative_to(head.file('/srv/env'))}"
        start = f"import site; site.addsitedir('{inside}')"
        eda = sys.executable, "-c", f"{start}; import orchestration.__main__"

        started = head.start(
            *EDA, "cluster", "head", "--address=head", "--cpus=0", stdout=subprocess.PIPE, **TOKEN
        )
        with started.stdout as output:
            output.readline()
        for node in nodes:
            node.start(*EDA, "cluster", "join", "head:6379", "--cpus=1", RATE=1000, **TOKEN)
        status = *EDA, "cluster", "status", "head:6379"
        wait_for(lambda: head.run(*status, **TOKEN).stdout.count("worker") == 2, started)

        def again(rate=2):
            study = "run", "--config-name", "config", "--json"
            done = head.run(*eda, *study, RAY_ADDRESS="head:6379", RATE=rate, **TOKEN)
            cells = json.loads(head.run(*eda, "results", "s", "--format", "json").stdout)
            return json.loads(done.stdout)["ran"], [cell["best_f_mean"] for cell in cells]

        assert again() == (24, [21, 19])
        trials = json.loads(head.run(*eda, *TRIALS).stdout)
        assert {row["node"].partition("-")[0] for row in trials} == {"first", "second"}
        head.file("/srv/studies/src/knapsack/penalty.py").write_text("COST = 2\n")
        assert again() == (12, [21, 17])
        head.file("/srv/fee").write_text("1")
        assert again(rate=3) == (12, [21, 14])
        head.file("/srv/studies/src/knapsack/items.csv").write_text("2\n" * 6)
        assert again(rate=3) == (24, [12, 5])

        head.run(*eda, "report", "s", "--files", "paper", "--figures", "0")
        report = pd.read_csv(head.file("/srv/studies/paper/cells.csv"))
        database = sqlite3.connect(shutil.copy(head.file("/srv/eda-runs/mlflow.db"), tmp_path))
        with closing(database):
            mirrored = database.execute(
                "SELECT m.value FROM latest_metrics m JOIN tags t USING (run_uuid) WHERE m.key = "
                "'best_f_mean' AND t.key = 'eda.current' AND t.value = 'true' ORDER BY 1 DESC"
            ).fetchall()
        assert [value for (value,) in mirrored] == list(report["best_f_mean"]) == [12, 5]
