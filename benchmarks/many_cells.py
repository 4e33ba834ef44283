"""10,000 cells with MLflow on: how long after the last trial the table and the prompt come."""

import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.harness import report
from benchmarks.studies import EDA, TRIVIAL, environment

CELLS, TRIALS = 10_000, 5


def count(database: Path, query: str) -> int:
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db,
    ):
        return db.execute(query).fetchone()[0] or 0
    return 0


def main(home: Path) -> None:
    command = [*EDA, "run", *TRIVIAL, f"seed=range({CELLS})", f"trials={TRIALS}"]
    options = {"env": environment(str(home)), "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as study:
        while count(home / "store.db", "SELECT max(rowid) FROM trials") < CELLS * TRIALS:
            assert study.poll() is None
            time.sleep(0.02)
        stored = time.perf_counter()
        study.stdout.readline()
        table = time.perf_counter() - stored
        study.communicate()
        prompt = time.perf_counter() - stored
    report(
        f"{CELLS:,} cells with MLflow on, after the last trial",
        f"the table in {table:.1f} s, the prompt in {prompt:.1f} s",
        "2 s and 10 s",
        table <= 2 and prompt <= 10,
    )
    started, mirror = time.perf_counter(), home / "mlflow.db"
    with subprocess.Popen([*EDA, "ui"], stderr=subprocess.DEVNULL, **options) as ui:
        ui.stdout.readline()
        link = time.perf_counter() - started
        while count(mirror, "SELECT count(*) FROM tags WHERE key = 'eda.state'") < CELLS:
            time.sleep(2)
        filled = time.perf_counter() - started
        ui.terminate()
    report(
        "`eda ui` on them",
        f"the link in {link:.1f} s, the measures of all in {filled:.0f} s",
        "at once, and filled in",
        link <= 10,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
