"""The command `eda`. Only the chosen command's module is imported, so that each starts quickly."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from eda_core.errors import InputError
from orchestration import offline
from orchestration.errors import (
    BAD_INPUT,
    BROKEN_PIPE,
    FAILED,
    INTERRUPTED,
    TERMINATED,
    Stopped,
    Terminated,
)

# Each is a module of `commands` with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "run": "run a study: whatever of it is not yet in the store",
    "results": "print a table of a study's results",
    "status": "show the studies and their progress",
    "list": "show the algorithms, problems and shipped studies, with their settings",
    "ui": "open MLflow on the results",
    "report": "write a study's figures and tables as one HTML file",
    "replay": "run one trial again and say whether it matches",
    "export": "write a study as one YAML file that reproduces it elsewhere",
    "reproduce": "set the tables of both papers beside ours",
    "solve": "optimise one problem, with nothing to tune",
    "learn": "learn a Bayesian network from a table of two-valued columns",
    "cluster": "start the head of a Ray cluster, or join one",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="%(message)s")
    try:
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except (InputError, offline.NotOffline) as error:
        return _end(f"error: {error}", BAD_INPUT)
    except Stopped as error:
        return _end(f"error: {error}", FAILED)
    except Terminated:
        return _end("terminated", TERMINATED)
    except KeyboardInterrupt:
        return _end("interrupted", INTERRUPTED)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would flush once more as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        # A path that the user gave is bad input; a full disk is not.
        wrong_path = FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError
        return _end(f"error: {error}", BAD_INPUT if isinstance(error, wrong_path) else FAILED)
    return status


def _end(message: str, status: int) -> int:
    print(f"eda: {message}", file=sys.stderr)
    return status


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help"):
        lines = [f"  {command:<11}{summary}" for command, summary in COMMANDS.items()]
        print("usage: eda COMMAND [--help]\n\nThe lab for estimation-of-distribution algorithms.\n")
        print(*lines, sep="\n")
        return 0
    if name == "--version":
        from orchestration.provenance import release

        print(release())
        return 0
    if name not in COMMANDS:
        from orchestration.messages import unknown

        raise unknown("command", name, COMMANDS)
    command = import_module(f"{__package__}.commands.{name}")
    parser = _Parser(prog=f"eda {name}")
    parser.description = COMMANDS[name][0].upper() + COMMANDS[name][1:] + "."
    command.add_arguments(parser)
    # Options may stand between overrides, which argparse allows only without subcommands.
    intermixed = getattr(command, "INTERMIXED", False)
    parse = parser.parse_intermixed_args if intermixed else parser.parse_args
    return command.run(parse(arguments[1:]))
