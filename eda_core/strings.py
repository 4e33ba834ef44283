"""A batch of bit strings, packed as one row of 64-bit words for each variable."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from eda_core import kernels
from eda_core.arrays import Ints, Words
from eda_core.errors import InputError
from eda_core.random import Random


class Strings:
    """Bit j of words[v, w] is variable v of individual 64w + j. Bits past `size` are zero."""

    __slots__ = ("size", "words")

    def __init__(self, words: Words, size: int) -> None:
        self.words = words
        self.size = size

    @classmethod
    def pack(cls, rows: ArrayLike, n: int | None = None) -> "Strings":
        """From an array of 0 and 1 with shape (individuals, n). A given n is checked."""
        rows = np.ascontiguousarray(rows)
        if rows.ndim != 2 or rows.dtype.kind not in "biuf":
            raise InputError(
                "Strings must be an array of 0 and 1 with shape (individuals, n), "
                f"not one of {rows.dtype} with shape {rows.shape}."
            )
        if n is not None and rows.shape[1] != n:
            raise InputError(f"Strings of {n} bits are needed here, not of {rows.shape[1]}.")
        # Three compiled types serve all: each one more would cost a compilation.
        if rows.dtype.itemsize == 1:
            plain = rows.view(np.uint8)
        else:
            plain = rows.astype(np.float64 if rows.dtype.kind == "f" else np.int64, copy=False)
        words, binary = kernels.strings.pack(plain)
        if not binary:
            row, column = np.argwhere((rows != 0) & (rows != 1))[0]
            raise InputError(
                f"Strings hold only 0 and 1, but row {row}, column {column} is {rows[row, column]}."
            )
        return cls(words, len(rows))

    @classmethod
    def trimmed(cls, words: Words, size: int) -> "Strings":
        """From words whose bits past `size` may be set. It clears them in place."""
        if size % 64:
            words[:, -1] &= np.uint64((1 << size % 64) - 1)
        return cls(words, size)

    @classmethod
    def uniform(cls, n: int, size: int, random: Random) -> "Strings":
        width = -(-size // 64)
        return cls.trimmed(random.words(n * width).reshape(n, width), size)

    @property
    def n(self) -> int:
        return len(self.words)

    def __len__(self) -> int:
        return self.size

    def rows(self, start: int = 0, stop: int | None = None, dtype: DTypeLike = np.int64) -> Any:
        """A new array of shape (individuals, n).

        It is int64 by default, because users' arithmetic such as 2x − 1 wraps around in bytes.
        """
        stop = self.size if stop is None else min(stop, self.size)
        rows = np.empty((stop - start, len(self.words)), dtype)
        kernels.strings.unpack(self.words, start, rows)
        return rows

    def row(self, index: int) -> Ints:
        return self.rows(index, index + 1)[0]

    def ones(self) -> Ints:
        """For each variable, how many strings have a 1."""
        return np.bitwise_count(self.words).sum(axis=1, dtype=np.int64)

    def take(self, indices: Ints) -> "Strings":
        """The strings at these indices, which must lie within 0 … size − 1."""
        return Strings(kernels.strings.take(self.words, indices), len(indices))

    def head(self, size: int) -> "Strings":
        if size >= self.size:
            return self
        return Strings.trimmed(self.words[:, : -(-size // 64)].copy(), size)

    def tail(self, start: int) -> "Strings":
        return self.take(np.arange(start, self.size))

    def join(self, other: "Strings") -> "Strings":
        words = kernels.strings.join(self.words, self.size, other.words, other.size)
        return Strings(words, self.size + other.size)

    def equals(self, other: "Strings") -> bool:
        return self.size == other.size and np.array_equal(self.words, other.words)

    def transposed(self) -> "Strings":
        """Individuals and variables swapped, which makes a distance one XOR and popcount."""
        return Strings.pack(self.rows(dtype=np.uint8).T)


def as_text(x: ArrayLike) -> str:
    """One string as 0s and 1s."""
    return (np.asarray(x, np.uint8) + ord("0")).tobytes().decode()
