"""A study's experiment in MLflow. Every call to MLflow is made here."""

import json
import math
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestration import offline  # noqa: F401

# isort: split
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from orchestration.recipes import digest, identify
from orchestration.tracking.address import SAVED_VIEW, WORKFLOW, Address
from orchestration.tracking.content import SIGN, Content

HASH, STATE, CURRENT, CURVES = "eda.hash", "eda.state", "eda.current", "eda.curves"
NAME, DESCRIPTION, REPORT = "mlflow.runName", "mlflow.note.content", "eda.report"
LONGEST_VALUE = 6000


class Experiment:
    """The runs of one study, found by their hashes.

    A run's `eda.state` tag is written after everything else, so a write that was cut short is
    done again, and nothing that MLflow already holds is logged twice.
    """

    def __init__(self, address: Address, study: str) -> None:
        self.client = MlflowClient(address.uri)
        found = self.client.get_experiment_by_name(study)
        if found is None:
            # A server decides where artifacts go. A bare database would put them in ./mlruns.
            location = None if address.is_server else (address.artifacts / identify(study)).as_uri()
            self.id = self.client.create_experiment(study, location)
        else:
            self.id = found.experiment_id
            if found.lifecycle_stage == "deleted":  # it keeps its name, so no other can be made
                self.client.restore_experiment(self.id)
        self.tags: dict[str, str] = found.tags if found else {}
        self.runs: dict[str, Run] = {}
        for run in list(self._all_runs()):
            key = run.data.tags.get(HASH)
            # A request that timed out may have made its run after a second one was made.
            if key and self.runs.setdefault(key, run) is not run:
                self.client.delete_run(run.info.run_id)

    def _all_runs(self) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs([self.id], order_by=["start_time"], page_token=token)
            yield from page
            if not (token := page.token):
                return

    def holds(self, key: str, state: str) -> bool:
        run = self.runs.get(key)
        return bool(run and run.data.tags.get(STATE) == state and run.info.status != "RUNNING")

    def write(self, key: str, name: str, state: str, content: Content) -> None:
        if key not in self.runs:
            self.runs[key] = self.client.create_run(self.id, tags={HASH: key}, run_name=name)
        run = self.runs[key]
        self._upload(run, content.files)
        now = int(time.time() * 1000)
        # A measure that no longer applies cannot be removed, only overwritten.
        curves = {_key(name) for name in content.curves}
        gone = dict.fromkeys(run.data.metrics.keys() - curves, math.nan)
        metrics = [
            Metric(name, value, now, 0)
            for name, value in (gone | {_key(k): v for k, v in content.metrics.items()}).items()
            if str(run.data.metrics.get(name)) != str(value)  # as text, for NaN
        ]
        tags = {**content.tags, NAME: name, CURRENT: "true", DESCRIPTION: content.description}
        if DESCRIPTION in run.data.tags and not run.data.tags[DESCRIPTION].endswith(SIGN):
            del tags[DESCRIPTION]  # the user has written their own
        if content.curves and CURVES not in run.data.tags:
            # With one timestamp, MLflow drops the points that it got before a write was cut short.
            metrics += [
                Metric(_key(name), value, run.info.start_time, step)
                for name, points in content.curves.items()
                for step, value in points
            ]
            tags[CURVES] = "written"
        params = [
            Param(_key(name), str(value)[:LONGEST_VALUE])
            for name, value in content.settings.items()
            if _key(name) not in run.data.params
        ]
        self.client.log_batch(run.info.run_id, metrics, params)
        self.client.set_terminated(run.info.run_id, "FAILED" if content.failed else "FINISHED")
        self.client.log_batch(run.info.run_id, tags=_tags({**tags, STATE: state}))
        self.runs[key] = self.client.get_run(run.info.run_id)

    def begin_live_run(self, settings: Mapping[str, Any]) -> str:
        """A run that is no part of a study."""
        run_id = self.client.create_run(self.id, tags={CURRENT: "true"}).info.run_id
        params = [Param(_key(k), str(value)[:LONGEST_VALUE]) for k, value in settings.items()]
        self.client.log_batch(run_id, params=params)
        if f"mlflow.sharedViewState.{SAVED_VIEW}" not in self.tags:
            self.save_view(["best_f", "evaluations", "seconds"])
        return run_id

    def extend(self, run_id: str, points: Sequence[tuple[float, int, dict[str, float]]]) -> None:
        """Each point is a time, a step and the metrics there."""
        metrics = [
            Metric(name, value, int(moment * 1000), step)
            for moment, step, values in points
            for name, value in values.items()
        ]
        self.client.log_batch(run_id, metrics)

    def end_live_run(self, run_id: str, status: str) -> None:
        self.client.set_terminated(run_id, status)

    def outdated_labels(self, names: Mapping[str, str]) -> Sequence[tuple[str, dict[str, str]]]:
        """Tags to change, given the name of each run that the study's definition has now."""
        changes = []
        for key, run in self.runs.items():
            tags = {CURRENT: "true", NAME: names[key]} if key in names else {CURRENT: "false"}
            if not tags.items() <= run.data.tags.items():
                changes.append((key, tags))
        return changes

    def label(self, key: str, tags: dict[str, str]) -> None:
        self.client.log_batch(self.runs[key].info.run_id, tags=_tags(tags))
        self.runs[key].data.tags.update(tags)

    def save_view(self, metrics: Sequence[str]) -> None:
        """The table that `eda ui` opens: the current runs by name, with these metrics."""
        view = {
            "selectedColumns": [f"metrics.`{name}`" for name in metrics],
            "searchFilter": f"tags.`{CURRENT}` = 'true'",
            "orderByKey": f"tags.`{NAME}`",
            "orderByAsc": True,
        }
        self._tag(f"mlflow.sharedViewState.{SAVED_VIEW}", json.dumps(view))

    def _tag(self, name: str, value: str) -> None:
        if self.tags.get(name) != value:
            self.client.set_experiment_tag(self.id, name, value)
            self.tags[name] = value

    def link_report(self, html: bytes, key: str) -> None:
        """Only runs hold files, so the report goes to the run `key`; the experiment links it."""
        run = self.runs[key]
        mark = f"{run.info.run_id} {digest(html)}"
        if self.tags.get(REPORT) == mark:
            return
        self._upload(run, {"report.html": html})
        page = f"#/experiments/{self.id}/runs/{run.info.run_id}/artifacts/report.html?{WORKFLOW}"
        notes = re.sub(r"\[Report\]\(#\S*\)\s*", "", self.tags.get(DESCRIPTION, ""))
        self._tag(DESCRIPTION, f"[Report]({page})\n\n{notes}".strip())
        self._tag(REPORT, mark)

    def _upload(self, run: Run, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                path = Path(folder, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            self.client.log_artifacts(run.info.run_id, folder)


def _key(name: str) -> str:
    """A user's algorithm may name its settings and notes in ways that MLflow refuses."""
    return re.sub(r"[^/\w.\- ]", "_", name)[:250]


def _tags(tags: Mapping[str, Any]) -> list[RunTag]:
    return [RunTag(_key(name), str(value)[:LONGEST_VALUE]) for name, value in tags.items()]
