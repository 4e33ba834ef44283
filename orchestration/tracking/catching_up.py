"""One pass over a study: what MLflow lacks, the most visible first."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Protocol

from orchestration.recipes import digest, identify
from orchestration.store import Cell
from orchestration.tracking import overview
from orchestration.tracking.address import WORKFLOW, Address, innermost_cause
from orchestration.tracking.artifacts import Artifacts
from orchestration.tracking.content import RUNNING, Item, StudyRuns
from orchestration.tracking.experiment import Experiment
from orchestration.tracking.mirror import AT_ONCE, REPORT_SUFFIX, report_mark
from orchestration.tracking.runs import FILES, Runs

FIGURES, REPORT, WHOLE = "eda.figures", "eda.report", "eda.whole"
# A run in progress is written ever more seldom, since MLflow keeps each value that it has had.
LEAST_PAUSE, LONGEST_PAUSE, PAUSE_SHARE = 1.0, 300.0, 0.05
FIGURES_PAUSE = 60.0
_FAILED_UPLOADS = 3  # in a row, after which no more are tried
_REMEDIES = {"boto3": " Install it: `pip install boto3`."}


@lru_cache(maxsize=1)
def _digest_of(file: Path, *stamp: int) -> str:
    """A report has megabytes, and a running study has several passes a second."""
    return digest(file.read_bytes())


class Audience(Protocol):
    def tell(self, text: Any, kind: str = "message") -> None: ...
    def talking(self) -> AbstractContextManager[None]: ...


class CatchUp:
    """What is known of one experiment. After an error, or another writer's turn, make a new one."""

    def __init__(self, address: Address, view: StudyRuns, audience: Audience) -> None:
        self.address, self.view, self._audience = address, view, audience
        self._talking = audience.talking
        keys = view.layout.names
        with self._talking():
            self.experiment = Experiment.of_study(
                address, view.study.name, lambda key: key in keys or bool(view.store.find_cell(key))
            )
        self.runs = Runs(self.experiment)
        self._reading: Iterator[None] | None = self.runs.read()
        self.given_up: set[tuple[str, str]] = set()  # a run or a file, and the state that failed
        self._written: dict[str, tuple[float, float]] = {}  # when first, and when last
        self._next_figures = time.monotonic() + FIGURES_PAUSE
        self._failed_uploads = 0
        self.leads = True  # False while a later definition of the name is the one to show.

    @property
    def _whole(self) -> str:
        return identify([item.state for item in self.view.items])

    def lacking(self, files: bool = True) -> list[Item]:
        """Until the runs are read, the experiment's own tag is all there is to go by."""
        if self._reading:
            is_whole = self.experiment.tags.get(WHOLE) == self._whole
            return [] if is_whole else [item for item in self.view.items if item.is_begun]
        runs = self.runs
        return [i for i in self.view.items if runs.is_due(i) or (files and runs.lacks_files(i))]

    def steps(self, is_running: bool, may_draw: bool) -> Iterator[Callable[[], object]]:
        """To be taken in turn. The caller may stop after any, and begin another pass."""
        view, runs = self.view, self.runs
        while self._reading:
            yield self._read_page
        due = list(filter(runs.is_due, view.items))
        ended = [item for item in due if item.status != RUNNING]
        # Those that wrongly show as running come first.
        first = [item for item in ended if item.key in runs.held][:AT_ONCE]
        first += [item for item in due if item.status == RUNNING and self._is_ripe(item)]
        first += [item for item in ended if item.key not in runs.held][:AT_ONCE]
        yield from (partial(self._write, item) for item in first)
        yield self._link_report
        if self.leads:
            keys = runs.mislabelled(view.layout.names, view.layout.order)
            yield from (partial(self._label, key) for key in keys)
        if may_draw:
            yield partial(self._draw, is_running)
        yield from (partial(self._write, item) for item in filter(runs.is_due, ended))
        artifacts = Artifacts(view)
        for item in filter(runs.lacks_files, view.items):
            if item.key in runs.held:
                yield partial(self._write_files, item, artifacts)
        yield partial(self._draw, is_running)
        if not (is_running or self.lacking()):
            with self._talking():
                self.experiment.tag(WHOLE, self._whole)

    def _read_page(self) -> None:
        with self._talking():
            if self._reading and next(self._reading, True):
                self._reading = None

    def _label(self, key: str) -> None:
        layout = self.view.layout
        with self._talking():
            self.runs.label(key, layout.names.get(key), layout.order.get(key))

    def _write_files(self, item: Item, artifacts: Artifacts) -> None:
        if self._upload(item.key, item.state, item.key, partial(artifacts.of, item)):
            with self._talking():
                self.runs.tag(item.key, {FILES: item.state})

    def stop_runs(self) -> None:
        for key in self.view.layout.names.keys() & self.runs.held.keys():
            with self._talking():
                self.runs.stop(key)

    def _is_ripe(self, item: Item) -> bool:
        first, last = self._written.get(item.key, (0.0, 0.0))
        pause = min(max(LEAST_PAUSE, PAUSE_SHARE * (last - first)), LONGEST_PAUSE)
        return time.monotonic() - last >= pause

    def _made(self, what: str, state: str, make: Callable[[], Any]) -> Any:
        """None if it cannot be made, which must not cost the others."""
        if (what, state) in self.given_up:
            return None
        try:
            return make()
        except Exception as error:
            self.given_up.add((what, state))
            name = self.view.layout.names.get(what)
            lacking = f"a part of the run '{name}'" if name else f"the {what}"
            self._audience.tell(f"MLflow lacks {lacking}: {innermost_cause(error)}.")
            return None

    def _write(self, item: Item) -> None:
        layout, now = self.view.layout, time.monotonic()
        if content := self._made(item.key, item.state, lambda: self.view.content(item)):
            with self._talking():
                self.runs.write(item, layout.names[item.key], layout.order[item.key], content)
            self._written[item.key] = self._written.get(item.key, [now])[0], now

    def _upload(
        self, what: str, state: str, key: str, make: Callable[[], Mapping[str, bytes]]
    ) -> bool:
        if self._failed_uploads >= _FAILED_UPLOADS or not (files := self._made(what, state, make)):
            return False
        try:
            with self._talking():
                self.runs.upload(key, files, "figures" if what == "figures" else "")
        except Exception as error:  # Each kind of artifact store raises its own.
            with self._talking():  # If MLflow itself is down, this says so.
                self.runs.tag(key, {FILES: ""})
            if not self._failed_uploads:
                place = self.runs.held[key].artifact_uri.rsplit("/", 2)[0]
                self._audience.tell(
                    f"MLflow gets the measures, but files cannot be written to {place}: "
                    f"{innermost_cause(error)}.{_REMEDIES.get(getattr(error, 'name', ''), '')} "
                    "The next run of this study, or `eda ui`, tries again."
                )
            self._failed_uploads += 1
            self.given_up.add((what, state))
            return False
        self._failed_uploads = 0
        return True

    def _attach(self, tag: str, mark: str, what: str, make: Callable[[], Any]) -> None:
        """Only runs hold files, so the study's go to its first run. The experiment links them."""
        held = {run.id: key for key, run in self.runs.held.items()}
        run_id, _, before = self.experiment.tags.get(tag, "").partition(" ")
        key = held.get(run_id)
        if not (key and before == mark) and self.leads:
            keys = self.view.layout.names
            key = key if key in keys else next((k for k in keys if k in self.runs.held), None)
            if key and self._upload(what, mark, key, make):
                with self._talking():
                    self.experiment.tag(tag, f"{self.runs.held[key].id} {mark}")

    def _link_report(self) -> None:
        if (file := self.address.own_file(self.view.study.name, REPORT_SUFFIX)).exists():
            mark = _digest_of(file, (status := file.stat()).st_mtime_ns, status.st_size)
            self._attach(REPORT, mark, "report", lambda: {"report.html": file.read_bytes()})

    def _draw(self, is_running: bool) -> None:
        view, started = self.view, time.monotonic()
        if view.done and not (is_running and started < self._next_figures):
            mark = f"{self._whole} {view.done}"
            self._attach(
                FIGURES, mark, "figures", lambda: overview.figures(view.store, view.study.id)
            )
            # The cores belong to the trials.
            self._next_figures = started + max(FIGURES_PAUSE, 50 * (time.monotonic() - started))

    def show(self, is_running: bool) -> None:
        """The table's columns, and the line above it."""
        if not self.leads:
            return
        view, experiment, links = self.view, self.experiment, {}
        if found := experiment.tags.get(FIGURES, "").split():
            page = (
                f"#/experiments/{experiment.id}/runs/{found[0]}/artifacts/{overview.FIGURES_PAGE}"
            )
            when = "" if found[1] == self._whole else f" (earlier, of {int(found[2]):,} trials)"
            links[f"Figures{when}"] = f"{page}?{WORKFLOW}"
        if found := experiment.tags.get(REPORT, "").split():
            made = self.address.own_file(view.study.name, f"{REPORT_SUFFIX}.json")
            now = report_mark(view.store, view.study.id)
            is_current = made.exists() and json.loads(made.read_text()) == [found[1], *now]
            # MLflow's own preview is a frame in which no link works.
            page = f"get-artifact?path=report.html&run_uuid={found[0]}"
            links["Report" if is_current else "Report (outdated)"] = page
        missing = [item for item in self.lacking(files=False) if item.status != RUNNING]
        text = overview.progress(view, is_running, 0 if self._reading else len(missing))
        if description := view.study.config.get("description"):
            text += f" · {overview.as_text(str(description)[:1000])}"
        columns = {("tags", "result"): 200}
        columns |= {("params", key): width for key, width in view.layout.widths.items()}
        if any(isinstance(item.source, Cell) for item in view.items):
            columns["metrics", "evaluations_median"] = 150
        with self._talking():
            experiment.save_view(columns)
            experiment.set_headline(links, text)
