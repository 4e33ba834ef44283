"""What passes between a sandbox and the host processes that run users' code."""

from collections.abc import Callable
from typing import Any, NamedTuple

from orchestration.usercode.uses import Found, Use

# The time of change that marks a file in the copy as the user's. Any write replaces it.
PLACED_NS = 10**18
# Set in a host, where a study must not start another.
HOST_VARIABLE = "EDA_IN_TRIAL"


class Call(NamedTuple):
    """Call `function(workspace, *arguments)`, and answer with `Done`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Fork(NamedTuple):
    """The child's socket and output follow, as file descriptors. The child sends its pid."""


class Reap(NamedTuple):
    """End a child. No answer comes, so that nobody waits while the system takes it down."""

    pid: int


class Poll(NamedTuple):
    """The answer is a child's exit status, or None if it runs."""

    pid: int


class Done(NamedTuple):
    value: Any = None
    error: Exception | None = None


class Ask(NamedTuple):
    """The code is about to use something. `path` is where that lies on the driver's machine."""

    use: Use
    path: str = ""
    in_copy: bool = True  # Else the node's own file serves, if it is the same.
    tentative: bool = False  # It counts as used only if it is a file.


class Reply(NamedTuple):
    use: Use
    found: Found
    here: bool = False  # Use the node's own disk.
    error: str = ""


class Notice(NamedTuple):
    # `clock`, with whether it runs; `note`, with a sentence for the user; or `bulletin`
    kind: str
    value: Any


class Bulletin(NamedTuple):
    """The value of such a notice, for the driver, and what the code has used since the last."""

    value: Any
    uses: set[Use]


class CodeError(Exception):
    """Users' code has raised, crashed or passed its time. The message says where."""

    def __init__(self, message: str, output: str = "", killed: bool = False) -> None:
        super().__init__(message)
        self.output = output  # the last of what it printed
        self.killed = killed  # from outside, so that another try may end well
