"""How far a run has come, told by the clock: also within a batch, and within a long call."""

import contextlib
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

TICK_SECONDS, REPORT_SECONDS = 0.05, 1.0
LOG_SECONDS = 5  # Between lines, where standard error is not a terminal.


class Progress(NamedTuple):
    seconds: float
    evaluations: int
    failures: int
    best_f: float | None  # None before the first value; the worst infinity while none is feasible.

    def __str__(self) -> str:
        text = (
            f"{self.seconds:.1f} s, {self.evaluations:,} evaluation{'s' * (self.evaluations != 1)}"
        )
        if self.failures:
            text += f", {self.failures:,} failed"
        if self.best_f is not None:
            text += (
                f", best {self.best_f:.15g}" if math.isfinite(self.best_f) else ", best infeasible"
            )
        return text


Reporter = Callable[[Progress], object]


@contextlib.contextmanager
def reported(look: Callable[[float], Progress], report: Reporter) -> Iterator[None]:
    """Report from a thread of its own: at the first value, each second, and at the end."""
    started, ended = time.monotonic(), threading.Event()

    def watch() -> None:
        last = Progress(0.0, 0, 0, None)
        while not ended.wait(REPORT_SECONDS if last.evaluations else TICK_SECONDS):
            now = look(time.monotonic() - started)
            if now.evaluations or now.seconds >= last.seconds + REPORT_SECONDS:
                report(last := now)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        report(look(time.monotonic() - started))


@contextlib.contextmanager
def printer() -> Iterator[Reporter]:
    """One line that is rewritten on a terminal, and a line now and then in a log."""
    from tqdm import tqdm

    logged = Progress(0.0, 0, 0, None)

    def show(progress: Progress) -> None:
        nonlocal logged
        is_first = progress.evaluations and not logged.evaluations
        if not line.disable:
            line.set_description_str(str(progress))
        elif is_first or progress.seconds >= logged.seconds + LOG_SECONDS:
            print(logged := progress, file=sys.stderr, flush=True)

    with tqdm(bar_format="{desc}", file=sys.stderr, disable=None, leave=False) as line:
        yield show
