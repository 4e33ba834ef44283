"""Faults of the machine that stop a study. What is stored is safe, and the same command resumes."""

# Exit statuses.
FAILED, BAD_INPUT, INTERRUPTED, BROKEN_PIPE, TERMINATED = 1, 2, 130, 141, 143


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command as Ctrl-C does."""


class Stopped(RuntimeError):
    """The message names the cause and the remedy."""


class StoreError(Stopped):
    """The store cannot be written, most often because the disk is full."""


class ClusterError(Stopped):
    """Ray cannot run trials."""
