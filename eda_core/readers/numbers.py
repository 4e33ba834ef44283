"""The numbers of a file as one array, read at NumPy's speed."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eda_core.arrays import Bytes, Ints
from eda_core.readers.source import COMMENT, COMMENT_MARKS, NUMBER, Line, Source, shown

Places = Ints | NDArray[np.bool_]  # Indices or a mask.

_PIECE_BYTES = 2**18  # Scratch arrays of this size stay in the CPU's cache.
LARGEST = 1e290  # So that sums stay finite.
_NUMBERS = re.compile(rb"\s*+(?:%s(?:\s++|\Z))*+(\S*)" % NUMBER)
_NEWLINE, _SPACE = ord("\n"), ord(" ")


class Numbers:
    """All the numbers after a header, or in a whole file.

    The letter `mark` may stand for a number too; `marked` holds the places where it does.
    """

    def __init__(self, source: Source, after: Line | None, mark: bytes = b"") -> None:
        self.source, self._after = source, after
        values: list[NDArray[Any]] = [np.empty(0, np.int32)]
        marked, count = [np.empty(0, np.int64)], 0
        for line, text in self._pieces():
            if mark and mark in text:
                text, places = _without_marks(text, mark)
                marked.append(count + places)
            values.append(self._parse(line, text))
            count += len(values[-1])
        self.values, self.marked = np.concatenate(values), np.concatenate(marked)
        if self.values.dtype.kind == "f":
            huge = np.flatnonzero(np.abs(self.values) > LARGEST)
            self.refuse(huge, "a number is too large to compute with.")

    def _pieces(self) -> Iterator[tuple[int, bytes]]:
        """Runs of lines between line feeds, without comments, and how many lines come before."""
        data = self.source.data
        line, start = (self._after.number, self._after.end) if self._after else (0, 0)
        while 0 <= start < len(data):
            end = data.find(b"\n", start + _PIECE_BYTES)
            text = data[start : end if end >= 0 else None] + b"\n"
            if any(letter in text for letter in COMMENT_MARKS):
                text = COMMENT.sub(b"\n", text)
            if not text.isspace():
                yield line, text
            line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == _NEWLINE)) - 1
            start = end

    def _parse(self, line: int, text: bytes) -> NDArray[Any]:
        # NumPy's parser names no place and lets some slips pass, so the text is checked first.
        if _only_integers(text):
            values = np.fromstring(text, np.int64, sep=" ")
            largest = max(-int(values.min()), int(values.max()))
            if largest < 2**62:  # Else some may have overflowed.
                return values.astype(np.int32) if largest < 2**31 else values
        elif (match := _NUMBERS.match(text)) and match[1]:
            raise self.source.error(
                line + text.count(b"\n", 0, match.end()),
                f"{shown(match[1])} is not a number. Numbers look like -3 or 2.5, with spaces "
                "between them, and a comment needs a line of its own.",
            )
        return np.fromstring(text, np.float64, sep=" ")

    @functools.cached_property
    def lines(self) -> Ints:
        """The line of each number."""
        lines = [np.empty(0, np.int64)]
        for line, text in self._pieces():
            data = np.frombuffer(text, np.uint8)
            lines.append(line + np.cumsum(data == _NEWLINE)[_before_words(data)])
        return np.concatenate(lines)

    @functools.cached_property
    def row_start(self) -> Ints:
        """Where each line that has numbers starts among them, and at last how many there are."""
        return np.flatnonzero(np.diff(self.lines, prepend=-1, append=-2))

    def refuse(self, places: Ints, cause: str) -> None:
        """Raise an error for the first of these numbers, if any. It fills the {} of `cause`."""
        if len(places):
            value = f"{self.values[places[0]]:.17g}"
            raise self.source.error(self.lines[places[0]], cause.format(value))

    def whole(self, places: Places, low: int, high: int, cause: str) -> Ints:
        """The numbers at these places, which must be whole and from low to high."""
        values = self.values[places]
        wrong = (values < low) | (values > high)
        if values.dtype.kind == "f":
            wrong |= values != np.floor(values)
        if wrong.any():
            self.refuse(np.arange(len(self.values))[places][wrong], cause)
        return values.astype(np.int64, copy=False)


def _before_words(data: Bytes) -> Ints:
    blank = data <= _SPACE
    return np.flatnonzero(blank[:-1] > blank[1:])


def _without_marks(text: bytes, mark: bytes) -> tuple[bytes, Ints]:
    """The text with 1 for each word that is the mark, and which of the words those are."""
    data = np.frombuffer(text, np.uint8).copy()
    at = np.flatnonzero(data == ord(mark))
    at = at[(data[at - 1] <= _SPACE) & (data[at + 1] <= _SPACE)]
    data[at] = ord("1")
    return data.tobytes(), _before_words(data).searchsorted(at - 1)


def _only_integers(text: bytes) -> bool:
    if text.translate(None, b"0123456789- \t\n"):
        return False
    data = np.frombuffer(text, np.uint8)
    before, here, after = data[:-2], data[1:-1], data[2:]
    return not ((here == ord("-")) & ((before > _SPACE) | (after < ord("0")))).any()
