"""The one way to write output: whole or not at all, and never over the store or an input."""

import os
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from eda_core import InputError
from orchestration.errors import Stopped
from orchestration.home import eda_home

# What edalab keeps under EDA_HOME. Users may put their own files beside it.
_KEPT = ("store.", "mlflow.", "mlflow-artifacts", "mirror", "locks")
_DATABASE = b"SQLite format 3\0"


def check_output(path: Path | None, inputs: Iterable[Path] = (), *, folder: bool = False) -> None:
    """Call it before the work. `inputs` are the files that the output is made from."""
    if path is None:
        return
    real, home = path.expanduser().resolve(), eda_home()
    if real.is_relative_to(home) and real != home:
        top = real.relative_to(home).parts[0]
        if top in _KEPT or (
            top.startswith(_KEPT[:2]) and top.split(".")[1].startswith(("db", "lock"))
        ):
            raise InputError(f"{path} belongs to the store in {home}. Give another name.")
    if folder:
        if real.is_file():
            raise InputError(f"A folder is needed, and {path} is a file.")
    elif real.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    elif real.is_file():
        if any(each.is_file() and real.samefile(each) for each in inputs):
            raise InputError(
                f"{path} is an input of this command, and would be overwritten. Give another name."
            )
        if not os.access(real, os.W_OK):
            raise InputError(f"{path} is write-protected. Give another name.")
        with real.open("rb") as file:
            if file.read(len(_DATABASE)) == _DATABASE:
                raise InputError(f"{path} is a database, such as a store. Give another name.")


def require_folder_of(path: Path | None) -> None:
    if path and not path.expanduser().parent.is_dir():
        raise InputError(f"There is no folder {path.parent} for {path.name}. Make it first.")


def write_output(path: Path | None, content: bytes, inputs: Iterable[Path] = ()) -> None:
    """To a file, or with no `path` to standard output."""
    if path is None:
        sys.stdout.buffer.write(content)
    else:
        require_folder_of(path)
        write_files({path: content}, inputs)


def write_files(contents: Mapping[Path, bytes], inputs: Iterable[Path] = ()) -> None:
    """All are written beside their places first, and take those only if that went well."""
    inputs, drafts = list(inputs), {}
    for path in contents:
        check_output(path, inputs)
    with ExitStack() as tidying:
        for path, content in contents.items():
            with _explained(path):
                if _is_stream(path := path.expanduser()):
                    with path.open("ab") as stream:
                        stream.write(content)
                    continue
                real = path.resolve()
                real.parent.mkdir(parents=True, exist_ok=True)
                draft = drafts[real] = real.with_name(f".eda-{uuid.uuid4().hex}")
                with draft.open("xb") as file:
                    tidying.callback(draft.unlink, missing_ok=True)
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())  # A full disk may show only now.
                if real.exists():
                    shutil.copymode(real, draft)
        for real, draft in drafts.items():
            with _explained(real):
                draft.replace(real)


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout or a pipe, which cannot be replaced."""
    is_descriptor = str(path).startswith(("/dev/fd/", "/dev/stdout", "/dev/stderr", "/proc/self/"))
    return is_descriptor or (path.exists() and not stat.S_ISREG(path.stat().st_mode))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill. What it holds at the end goes to `path`, which is new or empty."""
    check_output(path, folder=True)
    with _explained(path):
        parent = path if path.is_dir() else path.parent
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".eda-", dir=parent) as draft:
            yield Path(draft)
            path.mkdir(exist_ok=True)
            for each in Path(draft).iterdir():
                each.rename(path / each.name)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        # A path that the user gave is bad input; a full disk is not.
        is_wrong = isinstance(error, PermissionError | NotADirectoryError | FileExistsError)
        text = f"Cannot write {path}: {error.strerror}. What was there is unchanged."
        raise (InputError if is_wrong else Stopped)(text) from error
