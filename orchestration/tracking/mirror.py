"""A command's handle on the process that writes to MLflow."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

from orchestration.messages import counted
from orchestration.recipes import digest
from orchestration.store import Store
from orchestration.tracking.address import Address, without_passwords

logger = logging.getLogger("orchestration.tracking")
REPORT_SUFFIX, WRITER_SUFFIX = ".html", ".writer"
# Whose writer it is: that of the command that runs the trials, or that of `eda ui`.
DRIVER, VIEWER = "driver", "viewer"
# A command waits for so many runs. For a larger study it waits only some seconds.
AT_ONCE, BACKLOG_SECONDS, STOPPING_SECONDS = 100, 4.0, 5.0
_CELLS_A_LINE = 400  # A pipe takes so short a line whole, or not at all.


class Mirror:
    """Keeps MLflow in step with one study of the store in `home`.

    The writing is done by a process of its own that reads the store, so trials never wait for
    it, and an MLflow that hangs cannot hold the command.
    """

    def __init__(self, home: Path, study: str, role: str = "") -> None:
        """`study` is a name, or `NAME@NUMBER` for one of its definitions."""
        self.address, self.study, self._role = Address(Path(home).resolve()), study, role
        self.experiment_id: str | None = None
        self.left: int | None = None  # the runs that MLflow lacks
        # Each is also set when the writer fails or ends.
        self.connected, self.idle = threading.Event(), threading.Event()
        self.is_failing = False
        self._writer: subprocess.Popen[bytes] | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._drained: float | None = None
        self._explained = False

    def start(self) -> None:
        """Begin to mirror the study as it goes, and whatever MLflow missed before."""
        arguments = str(self.address.home), self.study, self._role
        self._writer = subprocess.Popen(
            [sys.executable, "-P", "-m", "orchestration.tracking.writer", *arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Ctrl-C is the driver's business. The writer ends when its input closes.
            start_new_session=True,
        )
        assert self._writer.stdin
        os.set_blocking(self._writer.stdin.fileno(), False)
        self._listener.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._writer:
            self.stop() if failure else self.finish()

    def _send(self, message: Any) -> None:
        if self._writer and self._writer.stdin:
            with suppress(BrokenPipeError):
                self._writer.stdin.write(json.dumps(message).encode() + b"\n")

    def show_begun(self, cells: Iterable[int]) -> None:
        self._send(list(islice(cells, _CELLS_A_LINE)))

    def drain(self) -> None:
        """Say that the study's last trial is stored. This does not wait."""
        if self._writer and self._writer.stdin and self._drained is None:
            self._drained = time.monotonic()
            os.set_blocking(self._writer.stdin.fileno(), True)
            self._send(None)

    def finish(self) -> bool:
        """Wait for the rest, unless it is much or MLflow is down or slow; say if it is current."""
        if self._writer is None:
            self.start()
        assert self._writer
        try:
            self.drain()
            assert self._drained
            with Store(self.address.home) as store:
                size = store.size(self.study)
            latest = self._drained + 1.5 * BACKLOG_SECONDS - time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                self._writer.wait(max(0, latest) if size > AT_ONCE else None)
            status = self._writer.poll()
        finally:
            self.abort()
        if status == 0 or self._explained:
            pass
        elif size <= AT_ONCE:
            logger.warning("The writer to MLflow ended with status %s. `eda ui` goes on.", status)
        elif self.left != 0:
            left = counted(size if self.left is None else self.left, "run")
            logger.warning("MLflow has up to %s still to write. `eda ui` fills them in.", left)
        return status == 0

    def stop(self) -> None:
        """Leave the writer a moment to show that the study has stopped."""
        assert self._writer and self._writer.stdin
        try:
            self._writer.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._writer.wait(STOPPING_SECONDS)
        finally:
            self.abort()

    def abort(self) -> None:
        """Stop at once. The next run writes what is missing."""
        if self._writer and self._writer.stdin:
            self._writer.kill()
            self._writer.wait()
            self._writer.stdin.close()
            self._listener.join()

    def _listen(self) -> None:
        assert self._writer and self._writer.stdout
        with self._writer.stdout as lines:
            for line in lines:
                kind, value = json.loads(line)
                if kind == "experiment":
                    self.experiment_id = value
                    self.connected.set()
                elif kind == "left":
                    self.left = value
                elif kind in ("idle", "failing"):
                    self.is_failing = kind == "failing"
                    self.connected.set()
                    self.idle.set()
                else:
                    self._explained |= kind == "message"
                    logger.warning("%s", without_passwords(value))
        self.connected.set()
        self.idle.set()


def report_mark(store: Store, study: int) -> list[int]:
    """It changes when a report of the study would."""
    return [study, store.revision(study)]


@contextmanager
def attaching_report(home: Path, study: str, report: Path) -> Iterator[None]:
    """Put the HTML file that the block writes into MLflow, linked from the study's experiment.

    If MLflow is down or the study has never been mirrored, it goes with the next run or `eda ui`.
    """
    mirror = Mirror(home, study)
    try:
        mirrored = mirror.address.own_file(study, WRITER_SUFFIX).exists()
    except OSError:  # EDA_HOME is read-only or full, and the report needs neither it nor MLflow.
        yield
        return
    with Store(home) as store:
        mark = report_mark(store, store.study(study).id)
    try:
        if mirrored:
            mirror.start()  # it imports MLflow while the report is made
        yield
        try:
            page, kept = report.read_bytes(), mirror.address.own_file(study, REPORT_SUFFIX)
            Path(f"{kept}.json").write_text(json.dumps([digest(page), *mark]))
            kept.write_bytes(page)
        except OSError as error:
            logger.warning("MLflow does not link to this report: %s.", error.strerror)
        else:
            if mirrored:
                mirror.finish()
    finally:
        mirror.abort()
