"""A sandbox's hold on one host process: its calls, its time limit, its output and its end."""

import contextlib
import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Generator
from functools import cached_property
from multiprocessing.connection import Connection
from typing import Any

from orchestration.usercode.protocol import (
    HOST_VARIABLE,
    Ask,
    Call,
    CodeError,
    Done,
    Fork,
    Notice,
    Poll,
    Reap,
    Reply,
)

OUTPUT_BYTES = 4000
_LOOK_SECONDS = 1.0


def thread_limits(threads: int) -> dict[str, str]:
    return {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL")}


def overtime(seconds: float) -> str:
    """The error of a trial that passed the time limit."""
    return f"Timeout: the trial passed its time limit of {seconds:g} s."


class Process:
    """With `shown`, it prints to standard error. Otherwise only the end of its output is kept."""

    def __init__(
        self, parent: "Process | None", shown: bool, folder: str = "", threads: int = 1
    ) -> None:
        self._parent, self._shown = parent, shown
        self._tail = b""
        self._status: int | None = None
        ours, theirs = socket.socketpair()
        self._output: int | None
        self._output, printed = (None, os.dup(2)) if shown else os.pipe()
        self._line = Connection(ours.detach())
        try:
            if parent is None:
                self._start(theirs.fileno(), printed, folder, threads)
            else:
                parent._order(Fork(), theirs.fileno(), printed)
        except BaseException:
            self._line.close()
            self._close_output()
            raise
        finally:
            theirs.close()
            os.close(printed)

    def _start(self, line: int, printed: int, folder: str, threads: int) -> None:
        subprocess.run(
            [sys.executable, "-P", "-m", "orchestration.usercode.host", str(line), folder],
            stdin=None if self._shown else subprocess.DEVNULL,
            stdout=printed,
            stderr=printed,
            pass_fds=[line],
            # The order of a set of strings must not differ between hosts.
            env=os.environ | thread_limits(threads) | {"PYTHONHASHSEED": "0", HOST_VARIABLE: "1"},
            start_new_session=True,
            check=False,
        )

    @property
    def is_open(self) -> bool:
        return not self._line.closed

    @cached_property
    def _pid(self) -> int:
        """A fork's first message. 0 for the first host, and for a fork that never came to be."""
        try:
            return self._line.recv() if self._parent else 0
        except (EOFError, OSError):
            return 0

    def fork(self) -> "Process":
        return Process(self, self._shown)

    def _order(self, order: Fork | Reap | Poll, *descriptors: int) -> Any:
        try:
            self._line.send(order)
            if descriptors:
                with socket.socket(fileno=os.dup(self._line.fileno())) as line:
                    socket.send_fds(line, [b"."], descriptors)
            return self._line.recv() if isinstance(order, Poll) else None
        except (EOFError, OSError):
            raise self._crash() from None
        except BaseException:  # After Ctrl-C, the next answer would be to this order.
            self.close()
            raise

    def call(
        self, call: Call, timeout: float | None, spent: float = 0.0
    ) -> Generator[Ask | Notice, Reply | None, Any]:
        """Yields what the code asks and notes. Only the time in which its clock runs counts."""
        left, running = (timeout or math.inf) - spent, False
        try:
            if self._parent and not self._pid:
                raise EOFError
            self._line.send(call)
            while True:
                started = time.monotonic()
                message = self._receive(started + left if running else math.inf)
                left -= (time.monotonic() - started) * running
                match message:
                    case None:
                        self.close()
                        raise CodeError(overtime(timeout or 0), self.output)
                    case Done():
                        self._drain()
                        return message
                    case Notice("clock", value):
                        running = value
                    case _:
                        if reply := (yield message):
                            self._line.send(reply)
        except (EOFError, ConnectionError):
            raise self._crash() from None

    def _receive(self, deadline: float) -> Any:
        """None if the time is up."""
        looked = time.monotonic()
        while (now := time.monotonic()) < deadline:
            waiting = select.poll()
            for descriptor in filter(None, (self._line.fileno(), self._output)):
                waiting.register(descriptor, select.POLLIN)
            ready = dict(waiting.poll(1000 * min(deadline - now, _LOOK_SECONDS)))
            if self._line.fileno() in ready:
                return self._line.recv()
            if self._output in ready:
                self._read_output()
            # What a dead host has started may still hold its socket open.
            if self._parent and now - looked > _LOOK_SECONDS:
                looked, self._status = now, self._parent._order(Poll(self._pid))
                if self._status is not None:
                    raise EOFError
        return None

    def _read_output(self) -> None:
        assert self._output is not None
        if not (printed := os.read(self._output, 2**20)):
            self._close_output()
        self._tail = (self._tail + printed[-OUTPUT_BYTES:])[-OUTPUT_BYTES:]

    def _drain(self) -> None:
        if self._output is not None:
            waiting = select.poll()
            waiting.register(self._output, select.POLLIN)
            if waiting.poll(0):
                self._read_output()

    @property
    def output(self) -> str:
        return self._tail.decode(errors="replace")

    def _crash(self) -> CodeError:
        # Its socket closes a moment before it can be waited for.
        deadline = time.monotonic() + _LOOK_SECONDS
        with contextlib.suppress(CodeError):
            while self._status is None and self._parent and self._parent.is_open and self._pid:
                self._status = self._parent._order(Poll(self._pid))
                if time.monotonic() > deadline:
                    break
                time.sleep(0.005)
        self.close()
        status = -signal.SIGKILL if self._status is None else self._status
        cause = (
            f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
        )
        if is_killed := -status in (signal.SIGKILL, signal.SIGTERM):
            cause += ", as when memory runs out"
        return CodeError(f"Crash: the code's process ended with {cause}.", self.output, is_killed)

    def close(self) -> None:
        """End it, with all that it has started."""
        if not self.is_open:
            return
        with contextlib.suppress(CodeError, OSError):
            if self._parent is None:
                # It removes the sandbox's folder before it lets go of the socket.
                with socket.socket(fileno=os.dup(self._line.fileno())) as line:
                    line.shutdown(socket.SHUT_WR)
                self._line.poll(5)
            elif self._pid:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._pid, signal.SIGKILL)
                if self._parent.is_open:
                    self._parent._order(Reap(self._pid))
        self._line.close()
        self._drain()
        self._close_output()

    def _close_output(self) -> None:
        if self._output is not None:
            os.close(self._output)
            self._output = None
