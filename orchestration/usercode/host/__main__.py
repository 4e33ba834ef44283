"""A host: `python -m orchestration.usercode.host SOCKET FOLDER`.

The first one runs none of the user's code. It forks, and so do its children: each answers calls
on a socket of its own, and ends with all that it has started when that socket closes.
"""

import contextlib
import os
import shutil
import signal
import socket
import sys
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from eda_core.errors import InputError, Unsuitable
from orchestration.usercode.host.link import Link
from orchestration.usercode.host.stand_ins import Files
from orchestration.usercode.protocol import Call, CodeError, Done, Fork, Poll, Reap
from orchestration.usercode.references import explain

if TYPE_CHECKING:
    from orchestration.usercode.host.workspace import HostWorkspace


class Host:
    def __init__(self, workspace: "HostWorkspace") -> None:
        self.workspace, self.link = workspace, workspace.link
        self.children: set[int] = set()

    def serve(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                match self.link.connection.recv():
                    case Call() as call:
                        self.link.connection.send(self.call(call))
                    case Fork():
                        self.fork()
                    case Reap(pid):
                        self.reap(pid, kill=True)
                    case Poll(pid):
                        self.link.connection.send(self.reap(pid, kill=False))
        for pid in list(self.children):
            self.reap(pid, kill=True)

    def call(self, call: Call) -> Done:
        self.workspace.begin_step()
        pid, self.link.active = os.getpid(), True
        try:
            return Done(call.function(self.workspace, *call.arguments))
        except InputError as error:
            kind = Unsuitable if isinstance(error, Unsuitable) else InputError
            return Done(error=kind(str(error)))
        except BaseException as error:
            return Done(error=CodeError(explain(error)))
        finally:
            self.link.active = False
            self.workspace.files.flush()
            if os.getpid() != pid:  # The code has forked, and its child has come back here.
                os._exit(0)

    def fork(self) -> None:
        with socket.socket(fileno=os.dup(self.link.connection.fileno())) as line:
            _, (own, output), *_ = socket.recv_fds(line, 1, 2)
        if pid := os.fork():
            # In both, so that the group exists whichever comes first.
            with contextlib.suppress(ProcessLookupError):
                os.setpgid(pid, pid)
            self.children.add(pid)
            os.close(own)
        else:
            os.setpgid(0, 0)
            os.set_inheritable(own, False)
            self.link.connection.close()
            self.link.connection, self.children = Connection(own), set()
            os.dup2(output, 1)
            os.dup2(output, 2)
            self.link.connection.send(os.getpid())
        os.close(output)

    def reap(self, pid: int, kill: bool) -> int | None:
        if kill:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
        try:
            ended, status = os.waitpid(pid, 0 if kill else os.WNOHANG)
        except ChildProcessError:
            ended, status = pid, 0
        if ended:
            self.children.discard(pid)
        return os.waitstatus_to_exitcode(status) if ended else None


def main() -> None:
    # Ray kills an actor's children outright, and this one has to tidy up after a killed actor.
    if os.fork():
        os._exit(0)
    os.setsid()
    first, descriptor, folder = os.getpid(), int(sys.argv[1]), sys.argv[2]
    os.set_inheritable(descriptor, False)
    try:
        files = Files()  # before NumPy, which keeps `open` for itself
        from orchestration.usercode.host.workspace import HostWorkspace

        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        Host(HostWorkspace(Link(Connection(descriptor)), files)).serve()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        if os.getpid() == first:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    main()
