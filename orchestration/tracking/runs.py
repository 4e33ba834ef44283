"""The runs of a study's experiment, found by their hashes.

A run's `eda.state` tag is written after its measures, and `eda.files` after its files. So a write
that was cut short is done again, and nothing that MLflow already holds is logged twice.
"""

import math
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestration import offline  # noqa: F401

# isort: split
from mlflow.entities import Metric, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from orchestration.home import variables
from orchestration.tracking.address import runs_page
from orchestration.tracking.content import KILLED, RUNNING, Content, Item
from orchestration.tracking.experiment import (
    CURRENT,
    DESCRIPTION,
    HASH,
    LONGEST_VALUE,
    ORDER,
    Experiment,
    key_of,
    params_of,
)

STATE, FILES, CURVES = "eda.state", "eda.files", "eda.curves"
NAME, GIVEN_NAME = "mlflow.runName", "eda.name"  # They differ once the user has renamed the run.
SIGN, OLD = "_Written by edalab._", "(old) "
_PAGE = 500


@dataclass(slots=True)
class Held:
    """What is kept in memory of a run."""

    id: str
    status: str
    tags: dict[str, str]
    artifact_uri: str

    @classmethod
    def of(cls, run: Run) -> "Held":
        tags = {key: value for key, value in run.data.tags.items() if key.startswith("eda.")}
        return cls(run.info.run_id, run.info.status, tags, run.info.artifact_uri)


class Runs:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._client = experiment, experiment.client
        self.held: dict[str, Held] = {}

    def read(self) -> Iterator[None]:
        """Yields after each page."""
        token, twins = None, []
        while True:
            page = self._client.search_runs(
                [self._experiment.id], max_results=_PAGE, order_by=["start_time"], page_token=token
            )
            for run in page:
                key, held = run.data.tags.get(HASH), Held.of(run)
                if key and self.held.setdefault(key, held).id != held.id:
                    twins.append(held.id)
            yield
            if not (token := page.token):
                break
        # A request that timed out may have made its run after a second one was made.
        for run_id in twins:
            self._client.delete_run(run_id)

    def is_due(self, item: Item) -> bool:
        if (run := self.held.get(item.key)) is None:
            return item.is_begun
        is_right = (run.status == RUNNING) == (item.status == RUNNING)
        return not is_right or run.tags.get(STATE) != item.state

    def lacks_files(self, item: Item) -> bool:
        run = self.held.get(item.key)
        is_wanted = item.is_begun and item.status != RUNNING
        return is_wanted and (run is None or run.tags.get(FILES) != item.state)

    def write(self, item: Item, name: str, order: str, content: Content) -> None:
        if item.key in self.held:
            run = self._client.get_run(self.held[item.key].id)  # The user may have edited it.
        else:
            # A second try after a lost answer would make a second run.
            with variables(MLFLOW_HTTP_REQUEST_MAX_RETRIES="0"):
                tags = {HASH: item.key, GIVEN_NAME: name}
                run = self._client.create_run(self._experiment.id, tags=tags, run_name=name)
        run_id, start, now = run.info.run_id, run.info.start_time, int(time.time() * 1000)
        self.held[item.key] = held = Held.of(run)
        # A measure that no longer applies cannot be removed, only overwritten.
        gone = dict.fromkeys(run.data.metrics.keys() - map(key_of, content.curves), math.nan)
        metrics = [
            Metric(key, value, now, 0)
            for key, value in (gone | {key_of(k): v for k, v in content.metrics.items()}).items()
            if str(run.data.metrics.get(key)) != str(value)  # as text, for NaN
        ]
        tags = {**content.tags, **_labels(run, name, order), STATE: item.state}
        if run.data.tags.get(DESCRIPTION, SIGN).endswith(SIGN):  # Else it is the user's own.
            back = f"[All runs]({runs_page(self._experiment.id)})"
            tags[DESCRIPTION] = "\n\n".join([back, *content.notes, SIGN])
        if content.curves and CURVES not in run.data.tags:
            # With one timestamp, MLflow drops the points that it got before a write was cut short.
            metrics += [
                Metric(key_of(key), value, start, step)
                for key, points in content.curves.items()
                for step, value in points
            ]
            tags[CURVES] = "written"
        params = [each for each in params_of(content.settings) if each.key not in run.data.params]
        self._client.log_batch(run_id, metrics, params)
        if content.status != RUNNING:  # MLflow shows the difference as the run's duration.
            self._client.set_terminated(run_id, content.status, start + int(1000 * content.seconds))
        elif held.status != RUNNING:
            self._client.update_run(run_id, RUNNING)
        held.status = content.status
        self.tag(item.key, tags)

    def tag(self, key: str, tags: Mapping[str, Any]) -> None:
        texts = {key_of(name): str(value)[:LONGEST_VALUE] for name, value in tags.items()}
        self._client.log_batch(self.held[key].id, tags=[RunTag(*each) for each in texts.items()])
        self.held[key].tags |= {k: v for k, v in texts.items() if k.startswith("eda.")}

    def mislabelled(self, names: Mapping[str, str], order: Mapping[str, str]) -> list[str]:
        """Given the name and the place of each run that the study's definition has now."""
        return [
            key
            for key, run in self.held.items()
            if (
                not {CURRENT: "true", GIVEN_NAME: names[key], ORDER: order[key]}.items()
                <= run.tags.items()
                if key in names
                else not run.tags.get(GIVEN_NAME, "").startswith(OLD)
            )
        ]

    def label(self, key: str, name: str | None, order: str | None) -> None:
        """Without a name, the run has left the study."""
        if name is None:
            self.stop(key)
        self.tag(key, _labels(self._client.get_run(self.held[key].id), name, order))

    def stop(self, key: str) -> None:
        if (run := self.held[key]).status == RUNNING:
            self._client.set_terminated(run.id, KILLED)
            run.status = KILLED

    def upload(self, key: str, files: Mapping[str, bytes], replacing: str = "") -> None:
        if replacing:
            with suppress(Exception):  # It is absent, or this kind of store cannot delete.
                where = self.held[key].artifact_uri, self._client.tracking_uri
                get_artifact_repository(*where).delete_artifacts(replacing)
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                path = Path(folder, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            self._client.log_artifacts(self.held[key].id, folder)


def _labels(run: Run, name: str | None, order: str | None) -> dict[str, str]:
    shown = run.data.tags.get(NAME, "")
    # Release 0.1.0 did not note the name that it gave.
    start = "{} {}-{}".format(*map(run.data.params.get, ("algorithm", "problem", "n")))
    given = run.data.tags.get(GIVEN_NAME, shown if shown.startswith(start) else "")
    labels = {CURRENT: "true", ORDER: order} if name and order else {CURRENT: "false"}
    labels[GIVEN_NAME] = name or OLD + given.removeprefix(OLD)
    return labels | ({NAME: labels[GIVEN_NAME]} if shown == given else {})
