"""A host's line to its sandbox."""

import fcntl
import os
import tempfile
import threading
from multiprocessing.connection import Connection
from typing import Any

from orchestration.usercode.protocol import Ask, Notice, Reply
from orchestration.usercode.uses import Found, Use


class Link:
    """The code's own threads and forked processes ask on the same line, one at a time."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.active = False  # while users' code runs
        self.replies: dict[Use, Reply] = {}
        self._threads = threading.RLock()
        self._processes = tempfile.TemporaryFile()  # noqa: SIM115
        os.register_at_fork(after_in_child=self._unlock)

    def _unlock(self) -> None:
        self._threads = threading.RLock()

    def _exchange(self, message: Ask | Notice) -> Any:
        with self._threads:
            fcntl.lockf(self._processes, fcntl.LOCK_EX)
            try:
                self.connection.send(message)
                while isinstance(message, Ask):
                    # A process that was killed as it asked leaves its reply behind.
                    if (reply := self.connection.recv()).use == message.use:
                        return reply
            finally:
                fcntl.lockf(self._processes, fcntl.LOCK_UN)

    def ask(self, ask: Ask, again: bool = False) -> Reply:
        if again or (reply := self.replies.get(ask.use)) is None:
            reply = self._exchange(ask)
            if not ask.tentative:
                self.replies[ask.use] = reply
        return reply

    def look(self, kind: str, detail: str) -> Found:
        return self.ask(Ask(Use(kind, detail=detail))).found

    def tell(self, kind: str, value: Any) -> None:
        self._exchange(Notice(kind, value))
