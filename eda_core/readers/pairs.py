"""Lists of weighted pairs: below two counts, as a DIMACS graph, or bare."""

import re
from typing import NamedTuple

import numpy as np

from eda_core.arrays import Floats, Ints
from eda_core.readers.numbers import Numbers
from eda_core.readers.source import Source, is_number, shown
from eda_core.settings import MAX_VARIABLES

_GRAPH_WORDS = (b"edge", b"edges", b"col")
_VERTEX_WEIGHT = re.compile(rb"\n[ \t]*+n[ \t].*")
_VARTYPE = re.compile(rb"#.*?vartype[:=] *(binary|spin)\b", re.I)


class Entries(NamedTuple):
    """Pairs of variables from 0, each with its weight and its line."""

    pairs: Ints
    weights: Floats
    lines: Ints

    @property
    def diagonal(self) -> np.ndarray:
        """Which entries pair a variable with itself."""
        return np.equal(self.pairs[:, 0], self.pairs[:, 1])

    def take(self, which: np.ndarray) -> "Entries":
        return Entries(self.pairs[which], self.weights[which], self.lines[which])


def is_dimacs_graph(source: Source) -> bool:
    words = source.first.words
    return words[0] == b"p" and len(words) > 1 and words[1].lower() in _GRAPH_WORDS


def is_bare(source: Source) -> bool:
    """Whether the first line is already `i j weight`."""
    return len(source.first.words) == 3 and all(map(is_number, source.first.words))


def vartype(source: Source) -> tuple[int, bytes] | None:
    """The line on which dimod says whether the variables are binary or spins, and which."""
    return next(((line, found[1].lower()) for line, found in source.comments(_VARTYPE)), None)


def listed(source: Source, nodes: str, what: str, unweighted: bool = False) -> tuple[int, Entries]:
    """The number of variables and the entries, in any of the three layouts."""
    if is_dimacs_graph(source):
        return dimacs_graph(source)
    if not is_bare(source):
        return _counted(source, nodes, what, unweighted)
    if stated := vartype(source):
        raise source.error(stated[0], "a vartype shows that dimod wrote this: its format is coo.")
    return bare(source)


def _counted(source: Source, nodes: str, what: str, unweighted: bool) -> tuple[int, Entries]:
    """A line of two counts, then lines `i j weight` that count from 1."""
    line, text, words, _ = source.first
    words = words[words[0] == b"p" :]  # ZIMPL can write a p before them.
    if len(words) < 2 or not is_number(words[0]) or any(map(is_number, words[2:3])):
        form = f"{nodes} {what}".upper()
        raise source.error(line, f"expected the two counts `{form}`, not {shown(text)}.")
    n, m = source.variables(line, words[0], nodes), source.count(line, words[1], what)
    numbers = Numbers(source, source.first)
    starts = numbers.row_start
    entries = triples(numbers, starts, 1, n, unweighted and (np.diff(starts) == 2).all())
    source.require_count(line, m, entries.lines, what)
    return n, entries


def bare(source: Source) -> tuple[int, Entries]:
    """Lines `i j weight` alone: from 0 if dimod wrote them or one names 0, else from 1."""
    line, text, _, _ = source.first
    if not is_bare(source):
        raise source.error(line, f"expected `i j weight` and no header, not {shown(text)}.")
    numbers = Numbers(source, None)
    pairs, weights, lines = triples(numbers, numbers.row_start, 0, MAX_VARIABLES)
    below, is_dimod = len(pairs) - 1, vartype(source) is not None
    counts_lines = below > 0 and below in (pairs[0, 1], weights[0])
    if counts_lines and pairs[0, 0] >= pairs[1:].max() and not is_dimod:
        raise source.error(
            line,
            f"{shown(text)} could be an entry, or count the variables and the lines below. Move "
            f"an entry further down; write counts as `{pairs[0, 0]} {below}`.",
        )
    base = 0 if is_dimod or not pairs.all() else 1
    return int(pairs.max()) + 1 - base, Entries(pairs - base, weights, lines)


def dimacs_graph(source: Source) -> tuple[int, Entries]:
    """`p edge VERTICES EDGES`, then lines `e i j` or `e i j weight` that count from 1."""
    line, text, words, end = source.first
    if len(words) != 4:
        raise source.error(line, f"expected the header `p edge VERTICES EDGES`, not {shown(text)}.")
    n, m = source.variables(line, words[2], "vertices"), source.count(line, words[3], "edges")
    if weighed := _VERTEX_WEIGHT.search(source.data, end):
        source.warn(source.line_at(weighed.end()), "the weights of vertices are left out.")
        source = source.without(_VERTEX_WEIGHT)
    numbers = Numbers(source, source.first, mark=b"e")
    at, lengths = numbers.row_start[:-1], np.diff(numbers.row_start)
    wrong = (lengths != lengths[:1]) | (lengths < 3) | (lengths > 4)
    cause = "expected `e i j` on every line, or `e i j weight` on every line."
    numbers.refuse(np.union1d(at[wrong], np.setxor1d(at, numbers.marked)), cause)
    unweighted = (lengths == 3).all()
    edges = distinct = _entries(numbers, at + 1, 1, n, unweighted)
    if unweighted:  # The edges are a set, and many published graphs list each from both ends.
        firsts = np.unique(np.sort(edges.pairs, axis=1) @ [n, 1], return_index=True)[1]
        distinct = edges.take(np.sort(firsts))
    if m not in (len(distinct.lines), len(edges.lines)):
        source.require_count(line, m, edges.lines, "edges")
    if len(repeats := np.setdiff1d(edges.lines, distinct.lines)):
        cause = f"this edge stood above already. Each of the {len(distinct.lines):,} counts once."
        source.warn(repeats[0], cause)
    return n, distinct


def triples(numbers: Numbers, starts: Ints, base: int, n: int, unweighted: bool = False) -> Entries:
    """The lines that start at starts[:-1], with variables from `base`."""
    if not unweighted:
        numbers.refuse(starts[:-1][np.diff(starts) != 3], "expected three numbers: `i j weight`.")
    return _entries(numbers, starts[:-1], base, n, unweighted)


def _entries(numbers: Numbers, at: Ints, base: int, n: int, unweighted: bool) -> Entries:
    last = base + n - 1
    cause = f"{{}} is not a variable: this format numbers them from {base}, here up to {last}."
    pairs = numbers.whole(np.column_stack([at, at + 1]).ravel(), base, last, cause).reshape(-1, 2)
    weights = np.ones(len(at)) if unweighted else numbers.values[at + 2].astype(np.float64)
    return Entries(pairs - base, weights, numbers.lines[at])
