"""The time that counts towards a trial's limit. It stands while Numba compiles or loads."""

import faulthandler
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

# Compiled code does not see the alarm. So long after it, the process ends itself.
GRACE_SECONDS = 1.0


class Clock(event.Listener):
    """Calls `switch` with True whenever the time begins to count, and with False when it stops."""

    def __init__(self) -> None:
        self.has_paused = False
        self._switch: Callable[[bool], object] | None = None
        self._depth = 0
        event.register("numba:compiler_lock", self)

    def on_start(self, _: Any) -> None:
        self._depth += 1
        self.has_paused = True
        if self._switch and self._depth == 1:
            self._switch(False)

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._switch and not self._depth:
            self._switch(True)

    @contextmanager
    def running(self, switch: Callable[[bool], object]) -> Iterator[None]:
        try:
            self._switch = switch
            switch(True)
            yield
        finally:
            self._switch = None
            switch(False)


class TimeIsUp(BaseException):
    """Not an Exception, so that nothing on its way takes it for one."""


class Alarm:
    """A switch for trials that run in the actor itself. Users' code is ended from outside."""

    def __init__(self, seconds: float) -> None:
        self._left, self._running = seconds, False
        signal.signal(signal.SIGALRM, self._ring)

    def _ring(self, *_: Any) -> None:
        if self._running:
            raise TimeIsUp

    def __call__(self, running: bool) -> None:
        self._running = running
        if running:
            signal.setitimer(signal.ITIMER_REAL, self._left)
            faulthandler.dump_traceback_later(self._left + GRACE_SECONDS, exit=True, file=2)
        else:
            faulthandler.cancel_dump_traceback_later()
            self._left = max(signal.setitimer(signal.ITIMER_REAL, 0)[0], 1e-3)
