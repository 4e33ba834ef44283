"""docker-compose.yml: read by Compose itself, and its services' commands run without an engine."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.services.machines import Network
from tests.services.support import ROOT, need, run, wait_for

SECRETS = {"POSTGRES_PASSWORD": "p@ss/w:rd#1", "RAY_AUTH_TOKEN": "a token"}
READ_BACK = """
import json, sys
from orchestration import offline
from mlflow import MlflowClient

client = MlflowClient()
runs = client.search_runs([client.get_experiment_by_name("s").experiment_id])
files = [file.path for file in client.list_artifacts(runs[0].info.run_id, "networks")]
print(json.dumps([[run.data.metrics["trials"] for run in runs], files]))
"""


@pytest.fixture(scope="module")
def config():
    for compose in ["docker-compose"], ["docker", "compose"]:
        if shutil.which(compose[0]):
            version = run(*compose, "version", "--short", status=None)
            if version.returncode == 0 and not version.stdout.startswith("1."):
                files = "--file", ROOT / "docker-compose.yml", "--env-file", os.devnull
                return *compose, *files, "config", "--format", "json"
    need(False, "Docker Compose 2 or later")


@pytest.fixture(scope="module")
def services(config):
    return json.loads(run(*config, **SECRETS).stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_is_built_in(config, missing):
    assert missing in run(*config, status=1, **SECRETS | {missing: ""}).stderr


def test_only_mlflow_is_published_and_only_on_loopback(services):
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", [])]
    assert published == [("mlflow", "127.0.0.1")]


def start_postgres(machine, variables):
    """What the image's entry point does with its three variables."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    need(found, "PostgreSQL's server")
    machine.settings["PATH"] = f"{found[-1]}:{os.environ['PATH']}"
    owner = "setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"
    user, data = f"--username={variables['POSTGRES_USER']}", "/srv/home/data"
    machine.file("/srv/password").write_text(variables["POSTGRES_PASSWORD"])
    machine.run(*owner, "initdb", data, user, "--pwfile=/srv/password", "--no-sync", "-EUTF8")
    with machine.file(f"{data}/pg_hba.conf").open("a") as rules:
        rules.write("host all all all scram-sha-256\n")
    server = machine.start(*owner, "postgres", "-D", data, "-h*", "-k/srv/tmp", "-F")
    create = "createdb", "--host=/srv/tmp", user, variables["POSTGRES_DB"]
    wait_for(lambda: machine.run(*create, status=None).returncode == 0, server)
    return server


def test_the_services_run_a_study_into_mlflow_on_postgresql(services):
    with Network(*services) as network:
        running = {}

        def up(name):
            if name in running:
                return
            service, machine = services[name], network[name]
            for other in service.get("depends_on", ()):
                up(other)
            machine.settings |= service["environment"]
            running[name] = (
                start_postgres(machine, service["environment"])
                if name == "postgres"
                else machine.start(*service["command"])
            )
            _, *check = service["healthcheck"]["test"]
            wait_for(lambda: machine.run(*check, status=None).returncode == 0, *running.values())

        up("worker")
        assert running.keys() == services.keys()
        head = network["head"]
        clauses = "".join(f"{i} {i % 20 + 1} 0\n{i} -{i % 20 + 1} 0\n" for i in range(1, 21))
        head.file("/srv/studies/tiny.cnf").write_text(f"p cnf 20 40\n{clauses}")
        study = "name=s algorithm=fda problem=file problem.path=tiny.cnf population=20,30 trials=5"
        head.run("mount", "--bind", "-o", "ro", "/srv/studies", "/srv/studies")
        done = head.run("eda", "run", *study.split())
        head.run(*re.search("`(eda report .*)`", done.stderr)[1].split(), "--figures=0")
        assert head.run("eda", "ui").stdout.startswith("http://127.0.0.1:5000/#/experiments/1/")
        assert "MLflow" not in done.stderr
        trials, files = json.loads(head.run(sys.executable, "-c", READ_BACK).stdout)
        assert trials == [5, 5]
        assert "networks/trial-0.png" in files

        # The runs are in PostgreSQL and the files on the server's volume, not with the driver.
        query = "psql", "--host=/srv/tmp", "--username=mlflow", "-Atc", "SELECT count(*) FROM runs"
        assert network["postgres"].run(*query).stdout == "2\n"
        assert len(list(network["mlflow"].file("/srv/artifacts").rglob("trials.csv"))) == 2
        assert len(list(network["mlflow"].file("/srv/artifacts").rglob("report.html"))) == 1
        assert not list(head.file("/srv/eda-runs").glob("mlflow*"))

        # With the database's own address, the files have nowhere to go but this home.
        direct = {"MLFLOW_TRACKING_URI": "postgresql+psycopg://mlflow@postgres/mlflow"}
        direct["PGPASSWORD"] = SECRETS["POSTGRES_PASSWORD"]
        done = head.run("eda", "run", *study.split(), "name=direct", **direct)
        assert "set MLFLOW_DEFAULT_ARTIFACT_ROOT" in done.stderr
        assert network["postgres"].run(*query).stdout == "4\n"
