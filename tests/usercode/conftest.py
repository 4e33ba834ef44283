from tests.studies.conftest import eda, folder, ray_session  # noqa: F401
