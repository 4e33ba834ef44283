"""Tables whose columns hold two values each, as spreadsheets and statistics programs save them."""

import csv
import io
import itertools
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eda_core.arrays import Bytes
from eda_core.errors import InputError
from eda_core.readers.source import error_at, load, shown
from eda_core.structure.bic import MAX_LEARNED_VARIABLES

SEPARATORS = "\t;,|"  # The first wins a tie, so that a decimal comma does not split a cell.
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
ANSWERS = {"yes", "no", "true", "false"}  # Their case never tells two values apart.
MAX_LINE_BYTES = 2**23
_SAMPLED_ROWS = 200  # The layout is judged by the first so many rows.
_SAMPLED_BYTES = 2**20
_CHUNK_CELLS = 2**18
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")
_COMMA_HEADER = re.compile(r'# ?[^\s,;|"]+(, ?[^\s,;|"]+)+\s*')

_Meaning = tuple[float, str]  # Equal for spellings of one value. Numbers sort first.


class Table(NamedTuple):
    """`rows` holds 0 for a column's first state and 1 for its second. A constant column has one.

    `notes` tell the user what was skipped or assumed.
    """

    names: list[str]
    states: list[list[str]]
    rows: Bytes
    notes: list[str]


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(
    path: str | os.PathLike[str], header: bool | None = None, ignore: Collection[str] = ()
) -> Table:
    """Read a table of two-valued columns, without those named in `ignore`.

    `header` says whether the first row holds names; by default its cells tell.
    """
    data = load(path)
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise error_at(path, line, "this is not UTF-8. Save the table as UTF-8 text.") from None
    rows = _rows(path, data, _separator(path, data))
    sample = [_within_limit(path, row) for row in itertools.islice(rows, _SAMPLED_ROWS)]
    if not sample:
        raise error_at(path, 1, "the file is empty.")
    width = _commonest([len(row.cells) for row in sample])
    titles = _titles(sample, width)
    notes = [f"Line {row.line} is skipped as a title: {shown(_text(row))}." for row in titles]
    first, *below = sample[len(titles) :]
    if header is None:
        header = _is_header(first, below, width)
        if not header and titles and len(_filled(titles[-1])) > 1:
            raise error_at(
                path,
                titles[-1].line,
                f"{len(_filled(titles[-1]))} cells stand above {width} columns. Give each column "
                "one name or, if this is a title, pass --no-header.",
            )
        notes += [] if header else [f"Line {first.line} is read as data: no line names columns."]
    if header:
        names = [_clean(cell) for cell in first.cells]
        if not any(name.startswith("#") for name in names[1:]):
            names[0] = _uncommented(names[0])
        # R leaves out the name above its row labels.
        names = [""] * (len(names) == width - 1 and _has_labels(below)) + names
        body = itertools.chain(below, rows)
    else:
        names = [""] * width
        body = itertools.chain([first], below, rows)
    cells = _Cells(path, body, max(len(names), width))
    if not len(cells.lines):
        raise error_at(path, first.line, "the table has names, but no rows below them.")
    columns = _columns(cells, first.line, names, header, ignore, notes)
    states, bits = zip(
        *(cells.binary(at, name, notes) for name, at in columns.items()), strict=True
    )
    return Table(list(columns), list(states), np.column_stack(bits), notes)


def _within_limit(path: object, row: _Row) -> _Row:
    if len(row.cells) > MAX_LEARNED_VARIABLES:
        cause = f"the row has {len(row.cells):,} cells, and the limit is {MAX_LEARNED_VARIABLES:,}."
        raise error_at(path, row.line, cause)
    return row


def _lines(path: object, data: bytes) -> Iterator[str]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if len(line) > MAX_LINE_BYTES:
            raise error_at(path, number, f"the line passes the limit of {MAX_LINE_BYTES:,} bytes.")
        yield line.decode(errors="replace")  # Only a sample's cut end can be broken.


def _rows(path: object, data: bytes, separator: str) -> Iterator[_Row]:
    """The rows that are not empty. Those of a spaced table may be aligned by spaces and tabs."""
    # NumPy's savetxt puts a # before the names, and keeps their commas whatever the separator.
    lines = (
        line.replace(",", separator) if _COMMA_HEADER.fullmatch(line) else line
        for line in _lines(path, data)
    )
    if separator == " ":
        lines = (line.replace("\t", " ").removeprefix("# ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield _Row(reader.line_num, cells)
    except csv.Error as error:
        raise error_at(path, reader.line_num, f"{error}. Is a quote left open?") from None


def _uncommented(name: str) -> str:
    """The first name of a header that is written as a comment. A lone # is a name."""
    return re.sub(r'^# ?("?)(.+)\1$', r"\2", name)


def _separator(path: object, data: bytes) -> str:
    """The one that splits most rows alike. Spaces come last, since values may hold them."""

    def share_alike(separator: str) -> float:
        try:
            rows = itertools.islice(_rows(path, data[:_SAMPLED_BYTES], separator), _SAMPLED_ROWS)
            widths = [len(row.cells) for row in rows]
        except InputError:  # Split wrongly, a wide row is one overlong cell.
            return 0.0
        split = Counter(width for width in widths if width > 1)
        return max(split.values()) / len(widths) if 2 * split.total() > len(widths) else 0.0

    best = max(SEPARATORS, key=share_alike)
    return next(filter(share_alike, [best, " "]), ",")


def _commonest(widths: list[int]) -> int:
    return Counter(reversed(widths)).most_common(1)[0][0]


def _clean(cell: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", cell).split())


def _text(row: _Row) -> str:
    return " ".join(filter(None, map(_clean, row.cells)))


def _composed(text: str) -> str:
    """An accent may be saved as part of its letter or after it."""
    return unicodedata.normalize("NFC", _clean(text))


def _cased_meaning(cell: str) -> _Meaning:
    word = _composed(cell)
    if re.fullmatch(r"[+-]?\d{1,15}([.,]\d+)?([eE][+-]?\d\d?)?", word):
        return float(word.replace(",", ".")), ""
    return math.inf, word


def _meaning(cell: str) -> _Meaning:
    return _cased_meaning(_composed(cell).casefold())


def _meaning_in(column: Iterable[str]) -> Callable[[str], _Meaning]:
    """Case counts where nothing else tells a column's values apart, as with the alleles a and A."""
    spellings = set(column)
    meanings = set(map(_meaning, spellings))
    if len(meanings) != 1 or meanings.pop()[1] in ANSWERS | MISSING:
        return _meaning
    return _cased_meaning if len(set(map(_cased_meaning, spellings))) > 1 else _meaning


def _filled(row: _Row) -> list[str]:
    return [cell for cell in row.cells if cell.strip()]


def _values(rows: list[_Row]) -> set[_Meaning]:
    return set(map(_meaning, {cell for row in rows for cell in row.cells}))


def _titles(sample: list[_Row], width: int) -> list[_Row]:
    """The rows at the top that are too unlike the rows of the table to belong to it."""
    body = sample[len(sample) // 2 :]
    usual = _commonest([len(_filled(row)) for row in body])
    values = _values(body)

    def is_title(row: _Row) -> bool:
        filled = _filled(row)
        if len(filled) == usual or values.issuperset(map(_meaning, filled)):
            return False
        if len(filled) == usual - 1 and _has_labels(body):
            return False
        return len(row.cells) != width or 2 * len(filled) <= usual  # Spreadsheets pad a title.

    return list(itertools.takewhile(is_title, sample))


def _is_header(first: _Row, below: list[_Row], width: int) -> bool:
    """Whether a row is mostly words that are new to their columns, or has a value too many."""
    meanings = [_meaning(cell) for cell in first.cells]
    if len(meanings) != width:
        return not _values(below).issuperset(meanings)
    new_words = third_values = 0
    for at, top in enumerate(first.cells):
        spellings = Counter(row.cells[at] for row in below if len(row.cells) == width)
        meaning_of = _meaning_in(spellings)
        meaning = meaning_of(top)
        usual = list(dict.fromkeys(meaning_of(cell) for cell, _ in spellings.most_common()))
        new_words += meaning not in usual[:2] and meaning[0] == math.inf
        third_values += meaning not in usual and len(usual) == 2
    distinct = len(set(meanings))
    if 2 * new_words > len(_filled(first)) and (distinct > 2 or distinct == width or third_values):
        return True
    return third_values > 0 and distinct == width


def _has_labels(rows: list[_Row]) -> bool:
    """Whether the first column holds a different label for each row, as pandas and R write."""
    return len({row.cells[0] for row in rows}) == len(rows) > 2


class _Numbering(dict[str, int]):
    def __missing__(self, cell: str) -> int:
        self[cell] = len(self)
        return len(self) - 1


class _Cells:
    """The body of a table, with a number for each spelling of a cell: `codes[column, row]`."""

    def __init__(self, path: object, rows: Iterator[_Row], width: int) -> None:
        self.path, self.width = path, width
        numbering = _Numbering({"": 0})
        chunks, lines = [np.empty((width, 0), np.uint8)], [np.empty(0, np.int64)]
        while chunk := list(itertools.islice(rows, _CHUNK_CELLS // width + 1)):
            cells = itertools.chain.from_iterable(map(self._fitted, chunk))
            codes = np.fromiter(map(numbering.__getitem__, cells), np.uint32)
            chunks.append(codes.astype(np.min_scalar_type(len(numbering))).reshape(-1, width).T)
            lines.append(np.array([row.line for row in chunk]))
        self.spellings = list(numbering)
        self.codes, self.lines = np.concatenate(chunks, axis=1), np.concatenate(lines)

    def _fitted(self, row: _Row) -> list[str]:
        cells, spare = row.cells, self.width - len(row.cells)
        if not spare:
            return cells
        if any(map(str.strip, cells[self.width :])):
            cause = f"the row has {len(cells)} cells, and the others have {self.width}."
            raise error_at(self.path, row.line, cause)
        return cells[: self.width] + [""] * spare

    def is_empty(self, at: int) -> bool:
        return not any(self.spellings[code].strip() for code in np.unique(self.codes[at]))

    def is_labels(self, at: int) -> bool:
        return len(np.unique(self.codes[at])) == len(self.lines)

    def binary(self, at: int, name: str, notes: list[str]) -> tuple[list[str], Bytes]:
        """A column's states in order, as first spelt, and which of them each row has."""
        codes, firsts, counts = np.unique(self.codes[at], return_index=True, return_counts=True)
        cells = [self.spellings[code] for code in codes]
        meaning_of = _meaning_in(cells)
        groups: dict[_Meaning, list[int]] = {}
        for index in firsts.argsort().tolist():
            groups.setdefault(meaning_of(cells[index]), []).append(index)
        spelt = {key: _clean(cells[group[0]]) for key, group in groups.items()}
        usual = sorted(groups, key=lambda key: (-counts[groups[key]].sum(), key))[:2]
        for key, group in groups.items():
            line = self.lines[firsts[group[0]]]
            if key[0] == math.inf and key[1] in MISSING:
                found = f"is {shown(spelt[key])}, a missing value" if key[1] else "is empty"
                cause = f"the cell of column {shown(name)} {found}. Fill it in or remove the row"
            elif key not in usual:
                values = " and ".join(shown(spelt[each]) for each in sorted(usual))
                cause = (
                    f"column {shown(name)} has a third value, {shown(spelt[key])}, beside "
                    f"{values}. A column may have two: correct it"
                )
            else:
                continue
            raise error_at(self.path, line, f"{cause}, or leave the column out with --ignore.")
        for (_, word), group in groups.items():
            cases = sorted({_cased_meaning(cells[index])[1] for index in group})
            if len(cases) > 1 and word not in ANSWERS:
                listed = " and ".join(map(shown, cases))
                notes.append(f"In column {shown(name)}, {listed} are read as one value.")
        order = sorted(groups)
        ones = np.isin(self.codes[at], codes[groups[order[1]]] if len(order) > 1 else [])
        return [spelt[key] for key in order], ones.astype(np.uint8)


def _columns(
    cells: _Cells,
    line: int,
    names: list[str],
    header: bool,
    ignore: Collection[str],
    notes: list[str],
) -> dict[str, int]:
    """The place of each column that holds a variable, by its name."""
    columns: dict[str, int] = {}
    spelt: dict[str, str] = {}  # The names, by their composed forms.
    for at, name in enumerate(names + [""] * (cells.width - len(names))):
        if not name and cells.is_empty(at):
            continue
        if header and not name:
            if columns or not cells.is_labels(at):
                raise error_at(cells.path, line, f"column {at + 1} has no name. Give it one.")
            notes.append("The first column, which has no name, is skipped as the rows' labels.")
        elif _composed(name) in spelt:
            raise error_at(cells.path, line, f"two columns are named {shown(name)}. Rename one.")
        else:
            name = name or f"X{len(columns) + 1}"
            columns[name], spelt[_composed(name)] = at, name
    for name in map(_composed, ignore):
        if (found := spelt.get(name) or spelt.get(_uncommented(name))) is None:
            raise InputError(f"{cells.path} has no column {shown(name)} to ignore.")
        columns.pop(found, None)
    if not columns:
        raise InputError(f"No column of {cells.path} is left to learn from.")
    return columns
