"""A study's experiment in MLflow: whose it is, its headline, its table, and a single live run."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from orchestration import offline  # noqa: F401

# isort: split
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from orchestration.tracking.address import SAVED_VIEW, Address, runs_page

HASH, CURRENT, ORDER, OWNER = "eda.hash", "eda.current", "eda.order", "eda.owner"
DESCRIPTION = "mlflow.note.content"
LONGEST_VALUE = 6000
_VIEW = f"mlflow.sharedViewState.{SAVED_VIEW}"
_HEADLINE = re.compile(r"^\[Runs\]\(#.*\n*|\[Report\]\(#\S*\)\s*", re.M)
_LONGEST_TAG = 5000  # of an experiment


class Experiment:
    """The one called `name`. If it is new, it has this `owner`."""

    def __init__(self, address: Address, name: str, owner: str | None = None) -> None:
        self.client, self.name = MlflowClient(address.uri), name
        if (found := self.client.get_experiment_by_name(name)) is None:
            self.tags = {OWNER: owner} if owner else {}
            self.id = self.client.create_experiment(name, address.artifacts_of(name), self.tags)
        else:
            self.id, self.tags = found.experiment_id, found.tags
            if found.lifecycle_stage == "deleted":  # it keeps its name, so no other can be made
                self.client.restore_experiment(self.id)
        self.is_new, self._headline = found is None, ""

    @classmethod
    def of_study(cls, address: Address, name: str, knows: Callable[[str], bool]) -> "Experiment":
        """Where another EDA_HOME has the name, this one's experiment has a suffix.

        One without an owner is taken over if this store `knows` the hashes of its current runs.
        """
        if address.is_embedded:
            return cls(address, name)
        client, owner = MlflowClient(address.uri), address.owner
        apart = f"{name} ({owner[:6]})"
        if client.get_experiment_by_name(apart):
            return cls(address, apart)
        if (found := client.get_experiment_by_name(name)) and found.tags.get(OWNER) != owner:
            current = f"tags.`{CURRENT}` = 'true'"
            runs = client.search_runs([found.experiment_id], current, max_results=100)
            hashes = filter(None, (run.data.tags.get(HASH) for run in runs))
            if OWNER in found.tags or not all(map(knows, hashes)):
                return cls(address, apart, owner)
        experiment = cls(address, name, owner)
        if experiment.tags.get(OWNER, owner) != owner:  # Another has made it just now.
            return cls(address, apart, owner)
        experiment.tag(OWNER, owner)
        return experiment

    def tag(self, name: str, value: str) -> None:
        if self.tags.get(name) != value:
            self.client.set_experiment_tag(self.id, name, value)
            self.tags[name] = value

    def set_headline(self, links: Mapping[str, str], text: str) -> None:
        """The first line of its description. The rest is the user's, who may be editing it."""
        links = {"Runs": runs_page(self.id), **links}
        line = " · ".join([*(f"[{name}]({to})" for name, to in links.items()), text])
        if line != self._headline:
            self.tags = self.client.get_experiment(self.id).tags
            notes = _HEADLINE.sub("", self.tags.get(DESCRIPTION, "")).strip()
            if (room := _LONGEST_TAG - len(notes) - 2) > len(line) - len(text):
                self.tag(DESCRIPTION, f"{line[:room]}\n\n{notes}".strip())
            self._headline = line

    def save_view(self, columns: Mapping[tuple[str, str], int], order: str | None = ORDER) -> None:
        """The table that `eda ui` opens. It takes each column's kind and name, and its pixels."""
        widths = {f"{kind}.`{key_of(name)}`": width for (kind, name), width in columns.items()}
        fixed = {"attributes.`Run Name`": 240, "runDateAndNestInfo": 42}  # the latter: the status
        view: dict[str, Any] = {
            "selectedColumns": list(widths),
            "columnOrder": [*fixed, *widths, "duration"],
            "columnWidths": fixed | widths,
            "searchFilter": f"tags.`{CURRENT}` = 'true'",
        }
        if order:
            view |= {"orderByKey": f"tags.`{order}`", "orderByAsc": True}
        self.tag(_VIEW, json.dumps(view))

    def begin_live_run(self, settings: Mapping[str, Any]) -> str:
        """A run that is no part of a study."""
        run_id = self.client.create_run(self.id, tags={CURRENT: "true"}).info.run_id
        self.client.log_batch(run_id, params=params_of(settings))
        if _VIEW not in self.tags:
            names = "best_f", "evaluations", "seconds"
            self.save_view({("metrics", name): 120 for name in names}, None)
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


def key_of(name: str) -> str:
    """A user's algorithm may name its settings and notes in ways that MLflow refuses."""
    return re.sub(r"[^/\w.\- ]", "_", name)[:250]


def params_of(settings: Mapping[str, Any]) -> list[Param]:
    return [Param(key_of(name), str(value)[:LONGEST_VALUE]) for name, value in settings.items()]
