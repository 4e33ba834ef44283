"""The process that mirrors a study: `python -m orchestration.tracking.writer HOME STUDY ROLE`.

Each line of standard input is JSON: the cells that are under way, or null once the study has ended.
The end of input says that the command is gone. Standard output has lines of JSON: [kind, value].
"""

import json
import math
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from orchestration.tracking import embedded
from orchestration.tracking.address import Address, innermost_cause
from orchestration.tracking.mirror import (
    AT_ONCE,
    BACKLOG_SECONDS,
    DRIVER,
    STOPPING_SECONDS,
    VIEWER,
    WRITER_SUFFIX,
)

if TYPE_CHECKING:
    from orchestration.tracking.catching_up import CatchUp
    from orchestration.tracking.content import StudyRuns

POLL_SECONDS, RETRY_SECONDS, PASS_SECONDS = 0.25, 5.0, 2.0
# A remote MLflow may take this long over one pass, and this much more for each answer. Past that it
# is left behind when the trials end.
GRACE_SECONDS, SECONDS_PER_ANSWER = 12.0, 1.0
BUSY_TRIES = 5
CLIENT_SETTINGS = {
    # The client then waits as long as Retry-After asks. Its own back-off would take minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
    "OPENBLAS_NUM_THREADS": "1",
}


class Writer:
    """A VIEWER goes on until its input ends. It stands aside for the DRIVER's own writer."""

    def __init__(self, address: Address, study: str, channel: int, role: str = "") -> None:
        self.address, self.study, self.channel, self.role = address, study, channel, role
        self.ended, self.is_stopped = threading.Event(), False
        self.ended_at = math.inf
        self.under_way: set[int] = set()
        self.waiting = False
        self.patience = GRACE_SECONDS
        self.catch_up: CatchUp | None = None
        self.name = uuid.uuid4().hex
        self._told: set[str] = set()

    def tell(self, text: Any, kind: str = "message") -> None:
        with suppress(BrokenPipeError):
            os.write(self.channel, json.dumps([kind, text]).encode() + b"\n")

    def tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.tell(text, "note")

    def tell_behind(self, cause: str) -> None:
        self.tell(
            f"MLflow at {self.address.uri} is behind: {cause}. Every result is in the store, and "
            "once that is mended, the next run of this study or `eda ui` catches MLflow up."
        )

    def end(self) -> None:
        self.ended_at = min(self.ended_at, time.monotonic())
        self.ended.set()

    def follow_command(self) -> None:
        for line in sys.stdin.buffer:
            if (cells := json.loads(line)) is None:
                self.end()
            else:
                self.under_way = set(cells)
        if self.role == DRIVER:  # It has a moment to show that the study has stopped.
            self.is_stopped = True
            self.end()
            time.sleep(STOPPING_SECONDS)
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
            self.patience = min(self.patience + SECONDS_PER_ANSWER, GRACE_SECONDS)
        finally:
            self.waiting = False

    def run(self) -> int:
        from orchestration.store import Store
        from orchestration.tracking.content import StudyRuns

        with Store(self.address.home) as store:
            view = StudyRuns(store, self.study)
            # All definitions of a name share its experiment.
            driving = FileLock(self.address.own_file(view.study.name, ".driver"), timeout=0)
            if self.role == DRIVER:
                with suppress(Timeout):
                    driving.acquire()
            return self.follow_study(view, Path(driving.lock_file))

    def follow_study(self, view: "StudyRuns", driving: Path) -> int:
        from orchestration.store.connection import is_locked
        from orchestration.tracking.content import StudyRuns

        failing, busy = False, 0
        while True:
            last, self.patience, started = self.ended.is_set(), GRACE_SECONDS, time.monotonic()
            if self.role == VIEWER and view.store.find_study(self.study) != view.study.id:
                view = StudyRuns(view.store, self.study)
            is_running = not last if self.role == DRIVER else view.store.is_running(view.study.id)
            is_aside = self.role != DRIVER and is_locked(driving)
            view.look(is_running, self.under_way)
            rest = POLL_SECONDS + 4 * (time.monotonic() - started)  # The cores are the trials'.
            try:
                if self.role == VIEWER and is_aside:
                    self.connect(view)
                    is_done = False
                else:
                    with self.turn(view.study.name):
                        is_done = self.write(view, is_running, last, PASS_SECONDS + rest)
                    if not (is_running or is_done):
                        rest = 0
            except Exception as error:  # MLflow, SQLAlchemy and each driver raise their own
                self.catch_up, cause = None, innermost_cause(error)
                if ("429" in cause or "503" in cause) and (busy := busy + 1) <= BUSY_TRIES:
                    time.sleep(busy)
                    continue
                if last:
                    self.tell_behind(cause)
                    return 1
                if not failing:
                    self.tell(
                        f"Cannot write to MLflow at {self.address.uri}: {cause}. "
                        + "Trials go on, and " * is_running
                        + "MLflow is caught up when it answers.",
                        "note",
                    )
                    self.tell(None, "failing")
                failing, rest = True, RETRY_SECONDS
            else:
                if failing:
                    self.tell("MLflow answers again.", "note")
                failing, busy = False, 0
                if is_done or is_aside:
                    self.tell(None, "idle")
                if last:
                    assert self.catch_up
                    return int(bool(self.catch_up.given_up or not is_done))
                if is_done and not is_running:
                    rest += PASS_SECONDS
            self.ended.wait(rest)

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        """Two writers of one study take turns, and each rereads what the other wrote."""
        last_writer = self.address.own_file(name, WRITER_SUFFIX)
        lock = FileLock(self.address.own_file(name, ".lock"))
        with self.talking():
            lock.acquire()
        try:
            if not last_writer.exists() or last_writer.read_text() != self.name:
                self.catch_up = None
                last_writer.write_text(self.name)
            yield
        finally:
            lock.release()

    def connect(self, view: "StudyRuns") -> "CatchUp":
        from orchestration.tracking.catching_up import CatchUp

        if self.catch_up is None or self.catch_up.view is not view:
            if self.address.is_embedded:
                embedded.skip_flushes()
                embedded.prepare(self.address)
            self.address.check_name(view.study.name)
            self.catch_up = CatchUp(self.address, view, self)
            experiment = self.catch_up.experiment
            if experiment.name != view.study.name:
                self.tell_once(
                    f"Another EDA_HOME has the experiment '{view.study.name}' in this MLflow, so "
                    f"this one's is '{experiment.name}'."
                )
            if experiment.is_new and (warning := self.address.artifacts_warning):
                self.tell_once(warning)
            self.catch_up.leads = self.role != DRIVER or view.study.is_latest
            self.catch_up.show(view.store.is_running(view.study.id) and not self.ended.is_set())
            self.tell(experiment.id, "experiment")
        return self.catch_up

    def write(self, view: "StudyRuns", is_running: bool, last: bool, seconds: float) -> bool:
        """One pass, of about `seconds` unless it is the last. False if it was cut short."""
        catch_up, is_large = self.connect(view), len(view.items) > AT_ONCE
        catch_up.leads = self.role != DRIVER or view.study.is_latest
        deadline = time.monotonic() + seconds
        if last:
            deadline = self.ended_at + BACKLOG_SECONDS if is_large else math.inf
        if is_stopped := self.is_stopped:
            catch_up.stop_runs()
            deadline = self.ended_at + STOPPING_SECONDS / 2
        catch_up.show(is_running)
        self.tell(len(catch_up.lacking()), "left")
        is_done = True
        may_draw = not is_stopped and not (is_large and self.role != VIEWER)
        for step in catch_up.steps(is_running, may_draw):
            is_overtaken = self.ended.is_set() and not last
            if self.is_stopped and not is_stopped:
                catch_up.stop_runs()
                is_running, is_overtaken = False, True
                view.look(is_running)
            if is_overtaken or time.monotonic() > deadline:
                is_done = False
                break
            step()
        catch_up.show(is_running)
        self.tell(len(catch_up.lacking()), "left")
        if (last or (is_done and not is_running)) and self.address.is_embedded:
            embedded.checkpoint(self.address)
        return is_done


def main() -> None:
    os.environ.update(CLIENT_SETTINGS)
    home, study, role = sys.argv[1:]
    writer = Writer(Address(Path(home)), study, os.dup(1), role)
    os.dup2(2, 1)  # Whatever a library prints must stay out of the channel.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # SLURM sends it to all. The input ends next.
    for watch in writer.follow_command, writer.watch_for_slowness:
        threading.Thread(target=watch, daemon=True).start()
    # Without the interpreter's teardown, which takes half a second with MLflow loaded.
    os._exit(writer.run())


if __name__ == "__main__":
    main()
