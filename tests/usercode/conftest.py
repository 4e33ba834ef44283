from contextlib import closing

import pytest

from orchestration.execution.hosted import TrialHost
from tests.studies.conftest import eda, folder, ray_session  # noqa: F401
from tests.usercode.lab import Lab


@pytest.fixture(scope="module")
def host():
    notes = {}
    with closing(TrialHost({}, notes.__setitem__)) as shared:
        shared.notes = notes
        yield shared


@pytest.fixture
def lab(host):
    return Lab(host)
