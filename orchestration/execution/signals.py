"""Ending well on Ctrl-C and on a scheduler's SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from orchestration.errors import Terminated


def _may_handle() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def kept(number: signal.Signals) -> Iterator[None]:
    """Put back the handler that the block replaces, as Ray does that of SIGTERM."""
    before = signal.getsignal(number)
    try:
        yield
    finally:
        if before is not None and _may_handle():
            signal.signal(number, before)


@contextmanager
def held(*signals: signal.Signals) -> Iterator[None]:
    """Put off these signals to the end of the block: a half-started Ray cannot be stopped whole."""
    if not _may_handle():
        yield
        return
    arrived: list[int] = []

    def note(number: int, _: object) -> None:
        arrived.append(number)
        signal.signal(number, before[signal.Signals(number)])  # a second one is not put off

    before = {each: signal.signal(each, note) for each in signals}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
        if arrived:
            signal.raise_signal(arrived[0])


@contextmanager
def interrupted_by_sigterm() -> Iterator[list[int]]:
    """SIGTERM ends the block as Ctrl-C does. Gives the signals that have come."""
    arrived: list[int] = []

    def interrupt(number: int, _: object) -> None:
        arrived.append(number)
        if len(arrived) == 1:  # `timeout` and schedulers may send it twice.
            raise Terminated

    with kept(signal.SIGTERM):
        if _may_handle():
            signal.signal(signal.SIGTERM, interrupt)
        yield arrived
