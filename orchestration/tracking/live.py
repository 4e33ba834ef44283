"""One run's progress in MLflow, as it goes.

A process of its own does the writing, so that the run never waits for MLflow. It is this module,
run with HOME and NAME. Its input is a line of JSON with the settings, one for each `Progress`, and
last the status.
"""

import contextlib
import json
import math
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from eda_core.progress import Progress, Reporter
from orchestration.home import eda_home
from orchestration.messages import say
from orchestration.tracking.address import Address, innermost_cause, without_passwords

DEFAULT_NAME, SUFFIX = "solve", ".live"
GRACE_SECONDS = 30  # For what is left to write when the run ends.
RETRY_SECONDS, POINTS_AT_ONCE = 5, 200


@contextlib.contextmanager
def live(name: str = DEFAULT_NAME, settings: Mapping[str, Any] | None = None) -> Iterator[Reporter]:
    """Gives the `progress` for `optimize`. Its curves go to a new run of the experiment `name`."""
    home = eda_home()
    home.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-P", "-m", __name__, str(home), name]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
    assert writer.stdin
    lines, status = writer.stdin, "FAILED"

    def send(message: object) -> None:
        with contextlib.suppress(BrokenPipeError):
            lines.write(json.dumps(message, default=str).encode() + b"\n")

    send(dict(settings or {}))
    try:
        yield send
        status = "FINISHED"
    finally:
        send(status)
        lines.close()
        try:
            writer.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            say("MLflow answers too slowly, so it lacks the end of this run.")
        finally:
            writer.kill()
            writer.wait()


def live_experiment(address: Address, name: str | None) -> str | None:
    """The id of that experiment, or of the last one that a run was shown in."""
    if not address.home.is_dir():
        return None
    marks = [address.own_file(name, SUFFIX)] if name else address.home.glob(f"mirror/*{SUFFIX}")
    found = sorted((mark for mark in marks if mark.exists()), key=lambda mark: mark.stat().st_mtime)
    return found[-1].read_text() if found else None


def _write(address: Address, name: str, messages: "queue.SimpleQueue[Any]") -> None:
    from orchestration.tracking import embedded
    from orchestration.tracking.writer import CLIENT_SETTINGS

    os.environ.update(CLIENT_SETTINGS, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0")  # It has its own.
    os.environ["MLFLOW_LOGGING_LEVEL"] = "ERROR"
    from orchestration.tracking.experiment import Experiment

    settings, run, status, failing = messages.get()[1], None, None, False
    points: list[tuple[float, int, dict[str, float]]] = []
    while True:
        while not status and (not points or not messages.empty()):
            moment, message = messages.get()
            if isinstance(message, str):
                status = message
            elif (progress := Progress(*message)).evaluations:
                numbers = progress._asdict().items()
                shown = {k: v for k, v in numbers if v is not None and math.isfinite(v)}
                points.append((moment, progress.evaluations, shown))
        try:
            if run is None:
                if address.is_embedded:
                    embedded.prepare(address)
                experiment = Experiment(address, name)
                address.own_file(name, SUFFIX).write_text(experiment.id)
                run = experiment.begin_live_run(settings)
            while points:
                experiment.extend(run, points[:POINTS_AT_ONCE])
                del points[:POINTS_AT_ONCE]
            if status:
                return experiment.end_live_run(run, status)
            failing = False
        except Exception as error:  # MLflow, SQLAlchemy and each driver raise their own
            if not failing:
                cause = f"Cannot write to MLflow at {address.uri}: {innermost_cause(error)}."
                say(without_passwords(f"{cause} The run does not depend on it."))
            if status:
                return
            failing = True
            time.sleep(RETRY_SECONDS)


def main() -> None:
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        for line in sys.stdin:
            messages.put((time.time(), json.loads(line)))
        messages.put((time.time(), "KILLED"))

    threading.Thread(target=read, daemon=True).start()
    os.dup2(2, 1)  # Standard output is the run's own.
    _write(Address(Path(sys.argv[1])), sys.argv[2], messages)
    os._exit(0)  # Without the interpreter's teardown, which takes half a second with MLflow loaded.


if __name__ == "__main__":
    main()
