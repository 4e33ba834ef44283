import json
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from orchestration import cli, run_study
from orchestration.execution.cluster import connected

EDA = [sys.executable, "-m", "orchestration"]
TIMELESS = ["seconds", "node"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty current folder, with the output in `eda-runs` below it."""
    monkeypatch.chdir(tmp_path)
    for name in ("EDA_HOME", "RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture(scope="module")
def ray_session():
    """One start of Ray for a whole module."""
    with connected(2):
        yield


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def run(*overrides, study=None):
    return run_study(study, [*overrides, "mlflow=false"])


def results_of(trials):
    """The trials table without what differs from run to run."""
    return trials.drop(columns=TIMELESS)


class Output(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def eda(capfd):
    """The command line, in this process."""

    def call(*arguments):
        capfd.readouterr()
        return Output(cli.main(arguments), *capfd.readouterr())

    return call
