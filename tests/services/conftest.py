import shutil

import pytest

from orchestration import offline  # noqa: F401

# isort: split

from orchestration.tracking.writer import CLIENT_SETTINGS
from tests.services.support import EDA, run
from tests.services.tracking import STUDY


@pytest.fixture(scope="session")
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
