"""A file's bytes and its lines, with errors that name the file and the line."""

import bz2
import codecs
import contextlib
import copy
import gzip
import logging
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from eda_core.arrays import Ints
from eda_core.errors import InputError
from eda_core.settings import MAX_VARIABLES

log = logging.getLogger("eda_core.read")

MAX_BYTES = 2**29  # Unpacked.
MAX_ENTRIES = 100_000_000  # The clauses or edges that a header may claim.
_BLOCK_BYTES = 2**16
_HELD_BLOCKS = 2**10  # A larger file is measured before the rest of it is kept.

COMMENT_MARKS = b"c%#"
COMMENT = re.compile(rb"\n[ \t]*+[%s].*" % COMMENT_MARKS)
_FILLED_LINE = re.compile(rb"\n[ \t]*+([^\s%s].*)" % COMMENT_MARKS)
NUMBER = rb"[+-]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+"


def _open_zip(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
    if "[Content_Types].xml" in names or "content.xml" in names:
        raise zipfile.BadZipFile("it is a workbook, so save the sheet as CSV in UTF-8")
    if len(names) != 1:
        raise zipfile.BadZipFile(f"the archive holds {len(names)} files, so unpack the one to read")
    return archive.open(names[0])


_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"]\x00\x00": lzma.open,
    b"PK\x03\x04": _open_zip,
}


def _within_limit(path: object, file: IO[bytes]) -> bytes:
    blocks = []
    while block := file.read(_BLOCK_BYTES):
        blocks.append(block)
        if len(blocks) == _HELD_BLOCKS:
            place = file.tell()
            file.seek(MAX_BYTES)
            if file.read(1):
                raise InputError(
                    f"{path} holds more than {MAX_BYTES // 2**20} MiB of text, which is the "
                    "limit for a file."
                )
            file.seek(place)
    return b"".join(blocks)


def load(path: str | os.PathLike[str]) -> bytes:
    """The file's text, unpacked, without a byte-order mark, and with a line feed to end a line."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the name of a file, not {path!r}.")
    try:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(Path(path).expanduser().open("rb"))
            magic = file.peek()
            for unpack in (each for mark, each in _UNPACKERS.items() if magic.startswith(mark)):
                file = stack.enter_context(unpack(file))
            data = _within_limit(path, file)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {str(cause).rstrip('.')}.") from None
    if b"\0" in data:
        raise error_at(
            path,
            data.count(b"\n", 0, data.index(b"\0")) + 1,
            "a zero byte shows that this is not plain text; it may be UTF-16, a workbook or an "
            "archive. Save it as UTF-8 text, which gzip, bzip2, xz or zip may then compress.",
        )
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")  # The end mark of DOS.


def shown(text: bytes | str) -> str:
    """A piece of a file, short and in quotes, with any control character spelt out."""
    piece = text.decode(errors="replace") if isinstance(text, bytes) else text
    return repr(piece if len(piece) <= 40 else f"{piece[:40]}…")


def is_number(word: bytes) -> bool:
    return re.fullmatch(NUMBER, word) is not None


def error_at(path: object, line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


class Line(NamedTuple):
    number: int
    text: bytes
    words: list[bytes]  # The first few.
    end: int  # Its place in the source's data.


class Source:
    """A file of lines of numbers. A line that starts with c, % or # is a comment."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path
        self.data = b"\n" + load(path)  # Each line follows a line feed, so counting them names it.
        first = next(self.lines(), None)
        if first is None:
            raise self.error(1, "the file is empty, or holds only comments.")
        self.first = first

    def error(self, line: int, cause: str) -> InputError:
        return error_at(self.path, line, cause)

    def warn(self, line: int, cause: str) -> None:
        log.warning("%s", self.error(line, cause))

    def line_at(self, place: int) -> int:
        return self.data.count(b"\n", 0, place)

    def without(self, lines: re.Pattern[bytes]) -> "Source":
        """With these lines emptied, where they stand below the first."""
        other, end = copy.copy(self), self.first.end
        other.data = self.data[:end] + lines.sub(b"\n", self.data[end:])
        return other

    def comments(self, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, re.Match[bytes]]]:
        """The comments that start with the pattern, mark and all, and their lines."""
        # Most files have comments only on top, and a byte is far quicker to find than a pattern.
        end = self.data.find(b"\n", max(0, *map(self.data.rfind, COMMENT_MARKS)))
        number = counted = 0
        for comment in COMMENT.finditer(self.data, 0, end if end >= 0 else len(self.data)):
            if found := pattern.match(comment[0].strip()):
                number += self.data.count(b"\n", counted, comment.end())
                counted = comment.end()
                yield number, found

    def lines(self) -> Iterator[Line]:
        """The lines that are neither empty nor comments. For headers: `Numbers` reads the rest."""
        number = counted = 0
        for match in _FILLED_LINE.finditer(self.data):
            number += self.data.count(b"\n", counted, match.end())
            counted = match.end()
            yield Line(number, match[1].strip(), match[1].split(maxsplit=8), counted)

    def comment_lines(self) -> Ints:
        feeds = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n"))
        return feeds.searchsorted([match.start() for match in COMMENT.finditer(self.data)]) + 1

    def count(self, line: int, word: bytes, what: str, least: int = 0, most: int = 0) -> int:
        """A count in a header, within its limit."""
        most = most or MAX_ENTRIES
        if not word.isdigit():
            raise self.error(line, f"{shown(word)} is not a number of {what}.")
        if float(word) > most:
            raise self.error(
                line, f"the header claims {shown(word)[1:-1]} {what}, and the limit is {most:,}."
            )
        if (count := int(float(word))) < least:
            raise self.error(line, f"the header says {count} {what}; at least {least} is needed.")
        return count

    def variables(self, line: int, word: bytes, what: str = "variables") -> int:
        return self.count(line, word, what, 1, MAX_VARIABLES)

    def require_count(self, header: int, claimed: int, lines: Ints, what: str) -> None:
        """Compare the count on a header's line with the things found, which start on `lines`."""
        says = f"the header on line {header} says {claimed:,} {what}"
        if len(lines) > claimed:
            cause = f"{says}, but the file has {len(lines):,}; the first too many is here."
            raise self.error(lines[claimed], f"{cause} Correct the header or the file.")
        if len(lines) < claimed:
            cause = f"{says}, but they end here after {len(lines):,}."
            last = lines[-1] if len(lines) else header
            raise self.error(last, f"{cause} Is the file cut short, or the header wrong?")
