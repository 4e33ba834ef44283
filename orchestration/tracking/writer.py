"""The process that mirrors one study: `python -m orchestration.tracking.writer HOME STUDY`.

A line on standard input says that the study has ended, and the end of input that the driver is
gone. Standard output carries lines of JSON to the driver: [kind, text].
"""

import json
import os
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from orchestration.tracking import embedded
from orchestration.tracking.address import Address
from orchestration.tracking.mirror import REPORT_SUFFIX, WRITER_SUFFIX

if TYPE_CHECKING:
    from orchestration.tracking.content import StudyRuns
    from orchestration.tracking.experiment import Experiment

POLL_SECONDS, RETRY_SECONDS = 0.25, 5.0
# A remote MLflow may take this long over one pass, and this much more for each run that it accepts.
# Past that it is left behind when the trials end. A healthy one finishes however large the study.
GRACE_SECONDS, SECONDS_PER_RUN = 12.0, 1.0
LONG_BACKLOG = 50
CLIENT_SETTINGS = {
    # The client's own retries take minutes, and may create a run twice.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
    "OPENBLAS_NUM_THREADS": "1",
}


class Writer:
    def __init__(self, address: Address, study: str, channel: int) -> None:
        self.address, self.study, self.channel = address, study, channel
        self.ended = threading.Event()
        self.waiting = False
        self.patience = GRACE_SECONDS
        self.experiment: Experiment | None = None
        self.unreadable: set[str] = set()
        self.name = uuid.uuid4().hex

    def tell(self, text: str, kind: str = "message") -> None:
        os.write(self.channel, json.dumps([kind, text]).encode() + b"\n")

    def tell_behind(self, cause: str) -> None:
        self.tell(
            f"MLflow at {self.address.uri} is behind: {cause}. Every result is in the store, and "
            "the next run of this study catches MLflow up."
        )

    def follow_driver(self) -> None:
        if os.read(0, 1):
            self.ended.set()
            os.read(0, 1)
        os._exit(1)

    def watch_for_slowness(self) -> None:
        while not (self.ended.is_set() and self.waiting and self.patience == 0):
            time.sleep(POLL_SECONDS)
            self.patience = max(self.patience - POLL_SECONDS * self.waiting, 0)
        self.tell_behind("it answers too slowly")
        os._exit(1)

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Count the time inside as MLflow's."""
        self.waiting = not self.address.uri.startswith("sqlite:")
        try:
            yield
        finally:
            self.waiting = False

    def run(self) -> int:
        from orchestration.store import Store
        from orchestration.tracking.content import StudyRuns

        with Store(self.address.home) as store:
            view = StudyRuns(store, self.study)
            self.study = view.study.name  # All definitions of a name share its experiment.
            return self.follow_study(view)

    def follow_study(self, view: "StudyRuns") -> int:
        failing = False
        while True:
            last, self.patience = self.ended.is_set(), GRACE_SECONDS
            try:
                with self.turn():
                    self.catch_up(view, last)
            except Exception as error:  # MLflow, SQLAlchemy and each driver raise their own
                self.experiment = None
                if last:
                    self.tell_behind(innermost_cause(error))
                    return 1
                if not failing:
                    self.tell(
                        f"Cannot write to MLflow at {self.address.uri}: {innermost_cause(error)}. "
                        "Trials go on, and MLflow is caught up when it answers."
                    )
                failing = True
            else:
                if failing:
                    self.tell("MLflow answers again.")
                if last:
                    return int(bool(self.unreadable))
                failing = False
            # Looking over a large study takes a while, and the cores belong to the trials.
            rest = POLL_SECONDS + view.size / 1000
            self.ended.wait(RETRY_SECONDS if failing else rest)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Two drivers of one study take turns, and each rereads what the other wrote."""
        last_writer = self.address.own_file(self.study, WRITER_SUFFIX)
        lock = FileLock(self.address.own_file(self.study, ".lock"))
        with self.talking():
            lock.acquire()
        try:
            if not last_writer.exists() or last_writer.read_text() != self.name:
                self.experiment = None
                last_writer.write_text(self.name)
            yield
        finally:
            lock.release()

    def connect(self) -> "Experiment":
        from orchestration.tracking.experiment import Experiment

        if self.experiment is None:
            if self.address.is_embedded:
                embedded.skip_flushes()
                embedded.prepare(self.address)
            with self.talking():
                self.experiment = Experiment(self.address, self.study)
            self.tell(self.experiment.id, "experiment")
        return self.experiment

    def catch_up(self, view: "StudyRuns", last: bool) -> None:
        experiment = self.connect()
        items = view.items(last)
        due = [item for item in items if item.state and not experiment.holds(item.key, item.state)]
        for position, item in enumerate(due):
            if self.ended.is_set() and not last:
                return  # the last pass sees all that is left, and can say how much it is
            if last and position == 0 and len(due) > LONG_BACKLOG:
                self.tell(f"Writing the last {len(due):,} runs to MLflow.")
            if item.key in self.unreadable:
                continue
            try:
                content = view.content(item)
            except Exception as error:  # It must not cost the others.
                self.unreadable.add(item.key)
                self.tell(f"MLflow lacks the run '{item.name}': {innermost_cause(error)}.")
                continue
            with self.talking():
                experiment.write(item.key, item.name, item.state, content)
            self.earn()
        with self.talking():
            experiment.save_view(view.columns)
        for key, tags in experiment.outdated_labels({item.key: item.name for item in items}):
            with self.talking():
                experiment.label(key, tags)
            self.earn()
        report = self.address.own_file(self.study, REPORT_SUFFIX)
        written = [item.key for item in items if item.key in experiment.runs]
        if last and written and report.exists():
            with self.talking():
                experiment.link_report(report.read_bytes(), written[0])
        if last and self.address.is_embedded:
            embedded.checkpoint(self.address)

    def earn(self) -> None:
        self.patience = min(self.patience + SECONDS_PER_RUN, GRACE_SECONDS)


def innermost_cause(error: BaseException) -> str:
    """The innermost error, which says "Connection refused" where the outer ones fill a page."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")


def main() -> None:
    os.environ.update(CLIENT_SETTINGS)
    writer = Writer(Address(Path(sys.argv[1])), sys.argv[2], channel=os.dup(1))
    os.dup2(2, 1)  # Whatever a library prints must stay out of the channel.
    for watch in writer.follow_driver, writer.watch_for_slowness:
        threading.Thread(target=watch, daemon=True).start()
    # Without the interpreter's teardown, which takes half a second with MLflow loaded.
    os._exit(writer.run())


if __name__ == "__main__":
    main()
