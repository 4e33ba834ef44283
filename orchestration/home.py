"""The surroundings: where the shipped configuration lies, where output goes, and variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds conf/ inside the package; a checkout has it beside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def eda_home() -> Path:
    """The absolute path of the folder for all output. It may not exist yet."""
    return Path(os.environ.get("EDA_HOME") or "eda-runs").expanduser().resolve()


@contextmanager
def variables(**values: str) -> Iterator[None]:
    """The environment with these, for the block."""
    before = {name: os.environ[name] for name in values.keys() & os.environ.keys()}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def shipped(group: str) -> dict[str, Path]:
    """The shipped choices of `algorithm`, `problem` or `study`. Shared bases begin with _."""
    files = sorted((CONF / group).rglob("[!_]*.yaml"))
    return {file.relative_to(CONF / group).with_suffix("").as_posix(): file for file in files}
