"""A small study, and reading back what MLflow holds of it."""

import os
from pathlib import Path

from orchestration import offline  # noqa: F401

# isort: split
from mlflow import MlflowClient
from mlflow.entities import ViewType

from orchestration.tracking.address import Address
from orchestration.tracking.writer import Writer
from tests.services.support import EDA, run

GRID = "problem=dec3", "problem.n=15", "algorithm=lfda", "stop.max_generations=20"
STUDY = "run", "name=s", *GRID, "population=40,200,search", "search.precision=0.3", "trials=6"


def mirror_here(home, study="s"):
    """The writer's last pass, without the seconds that a new process takes to import MLflow."""
    with Path(os.devnull).open("wb") as nowhere:
        writer = Writer(Address(home), study, nowhere.fileno())
        writer.end()
        return writer.run() == 0


def copy_study(home, name, *overrides):
    """Another definition over the same trials."""
    run(*EDA, "run", f"name={name}", *GRID, *overrides, EDA_HOME=home)


def runs_of(uri, study="s", view=ViewType.ACTIVE_ONLY):
    client = MlflowClient(uri)
    own = f"name LIKE '{study}%'"  # On a server, each test's copy of the study has its own.
    (experiment, *_) = client.search_experiments(filter_string=own, order_by=["creation_time DESC"])
    runs = client.search_runs([experiment.experiment_id], "", view)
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
