"""Which MLflow is meant, and where its files lie."""

import json
import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from orchestration.recipes import identify

WORKFLOW = "workflowType=machine_learning"
SAVED_VIEW = "results"
_ARTIFACT_ROOT = "MLFLOW_DEFAULT_ARTIFACT_ROOT"  # as for `mlflow server`
_PASSWORD = re.compile(r"(://[^:/@\s]*:)\S*@")


@dataclass(frozen=True)
class Address:
    """The MLflow that `MLFLOW_TRACKING_URI` names, or else the database in `home`."""

    home: Path

    @property
    def database(self) -> Path:
        return self.home / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.home / "mlflow-artifacts"

    @property
    def uri(self) -> str:
        return os.environ.get("MLFLOW_TRACKING_URI", "").strip() or sqlite_uri(self.database)

    @property
    def is_embedded(self) -> bool:
        return self.uri == sqlite_uri(self.database)

    @property
    def is_database(self) -> bool:
        """Else it is a server, or a service such as Databricks."""
        return re.match(r"(sqlite|postgresql|mysql|mssql)\b", self.uri, re.I) is not None

    @property
    def link(self) -> str | None:
        """Where a browser finds the server, which from outside a container is another address."""
        link = os.environ.get("EDA_MLFLOW_LINK", "").strip() or self.uri
        return link.rstrip("/") if link.lower().startswith(("http://", "https://")) else None

    def artifacts_of(self, experiment: str) -> str | None:
        """A server decides where they go. A bare database would put them in ./mlruns."""
        if not self.is_database:
            return None
        if self.is_embedded:
            return (self.artifacts / identify(experiment)).as_uri()
        root = os.environ.get(_ARTIFACT_ROOT, "").strip().rstrip("/") or self.artifacts.as_uri()
        return f"{root}/{identify(experiment)}"

    @property
    def artifacts_warning(self) -> str | None:
        if not self.is_database or self.uri.startswith("sqlite") or os.environ.get(_ARTIFACT_ROOT):
            return None
        return (
            f"The database holds no files, so this experiment's go to {self.artifacts}. For others "
            f"to see them, use an MLflow server, or set {_ARTIFACT_ROOT} to a place that all reach."
        )

    def check_name(self, experiment: str) -> None:
        if self.uri.startswith("databricks") and not experiment.startswith("/"):
            raise ValueError(
                f"Databricks names an experiment by its path: give name=/Users/YOU/{experiment}"
            )

    @property
    def owner(self) -> str:
        """Stands for this EDA_HOME in a shared MLflow. A move keeps it; a copy gets its own."""
        (file := self.home / "mirror" / "owner.json").parent.mkdir(exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            place = {"path": str(self.home), "inode": file.parent.stat().st_ino}
            before = json.loads(file.read_text()) if file.exists() else {}
            owner = before["id"] if place.items() & before.items() else uuid.uuid4().hex
            if before != (now := place | {"id": owner}):
                (draft := file.with_suffix(".draft")).write_text(json.dumps(now))
                draft.replace(file)
        return owner

    def own_file(self, study: str, suffix: str) -> Path:
        """A file that the mirror keeps for a study."""
        folder = self.home / "mirror"
        folder.mkdir(exist_ok=True)
        return folder / f"{identify(study)}{suffix}"


def sqlite_uri(path: Path) -> str:
    return "sqlite:///" + re.sub(r"[%?]", lambda found: quote(found[0]), str(path))


def runs_page(experiment_id: str) -> str:
    """Without the query, the UI opens in a mode for language models, and shows no metrics."""
    query = f"{WORKFLOW}&viewStateShareKey={SAVED_VIEW}"
    return f"#/experiments/{experiment_id}/runs?{query}"


def innermost_cause(error: BaseException) -> str:
    """The innermost error, which says "Connection refused" where the outer ones fill a page."""
    while inner := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = inner
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1***@", text)
