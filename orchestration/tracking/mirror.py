"""The driver's handle on the process that writes to MLflow."""

import json
import logging
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestration.tracking.address import Address, without_passwords

logger = logging.getLogger("orchestration.tracking")
REPORT_SUFFIX, WRITER_SUFFIX = ".html", ".writer"


class Mirror:
    """Keeps MLflow in step with one study of the store in `home`.

    The writing is done by a process of its own that reads the store, so trials never wait for
    it, and an MLflow that hangs cannot hold the command.
    """

    def __init__(self, home: Path, study: str) -> None:
        """`study` is a name, or `NAME@NUMBER` for one of its definitions."""
        self.address, self.study = Address(Path(home).resolve()), study
        self.experiment_id: str | None = None
        self._writer: subprocess.Popen[bytes] | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._draining = self._explained = False

    def start(self) -> None:
        """Begin to mirror cells and searches as they end, and whatever MLflow missed before."""
        module = "orchestration.tracking.writer"
        self._writer = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(self.address.home), self.study],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Ctrl-C is the driver's business. The writer ends when its input closes.
            start_new_session=True,
        )
        self._listener.start()

    def drain(self) -> None:
        """Say that the study's last trial is stored. This does not wait."""
        if self._writer and self._writer.stdin and not self._draining:
            self._draining = True
            with suppress(BrokenPipeError):
                self._writer.stdin.write(b"\n")

    def finish(self) -> bool:
        """Wait for the rest to be written, unless MLflow is down or slow; say if it is current."""
        if self._writer is None:
            self.start()
        assert self._writer
        try:
            self.drain()
            status = self._writer.wait()
        finally:
            self.abort()
        if status and not self._explained:
            logger.warning(
                "The writer to MLflow ended with status %d. The next run catches MLflow up.", status
            )
        return status == 0

    def abort(self) -> None:
        """Stop at once. The next run writes what is missing."""
        if self._writer and self._writer.stdin:
            self._draining = True
            self._writer.kill()
            self._writer.wait()
            self._writer.stdin.close()
            self._listener.join()

    def _listen(self) -> None:
        assert self._writer and self._writer.stdout
        with self._writer.stdout as lines:
            for line in lines:
                kind, text = json.loads(line)
                if kind == "experiment":
                    self.experiment_id = text
                else:
                    self._explained = True
                    logger.warning("%s", without_passwords(text))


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
    try:
        if mirrored:
            mirror.start()  # it imports MLflow while the report is made
        yield
        try:
            shutil.copyfile(report, mirror.address.own_file(study, REPORT_SUFFIX))
        except OSError as error:
            logger.warning("MLflow does not link to this report: %s.", error.strerror)
        else:
            if mirrored:
                mirror.finish()
    finally:
        mirror.abort()
