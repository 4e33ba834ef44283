"""METIS graphs: after the header, one line for each vertex with its neighbours."""

import re

import numpy as np

from eda_core.arrays import Floats, Ints
from eda_core.problems.graphs import BisectionInstance
from eda_core.readers.numbers import Numbers
from eda_core.readers.source import Source, shown


def read_metis(source: Source, shuffle: int | None) -> BisectionInstance:
    n, m, sizes, vertex_weights, weighted = _header(source)
    header, numbers = source.first.number, Numbers(source, source.first)
    lines, starts = numbers.lines, numbers.row_start
    # An empty line is a vertex without neighbours, and a comment is none.
    comments = source.comment_lines()
    vertex = lines - header - 1 - comments[comments > header].searchsorted(lines)
    numbers.refuse(
        np.flatnonzero(vertex >= n),
        f"the header's {n:,} vertices end before this line. Mind that an empty line is a vertex.",
    )
    lead, step, lengths = sizes + vertex_weights, 1 + weighted, np.diff(starts)
    numbers.refuse(
        starts[:-1][(lengths < lead) | ((lengths - lead) % step != 0)],
        f"the header's format asks for {lead} numbers, then {step} for each neighbour.",
    )
    if lead:
        source.require_count(header, n, lines[starts[:-1]], "vertices")
        own = starts[:-1, None] + np.arange(sizes, lead)
        numbers.refuse(
            own[numbers.values[own] != numbers.values[own[0]]],
            "this vertex weighs {}, unlike the first. Bisection keeps the numbers of vertices "
            "equal, not their weights: remove the weights.",
        )
    if sizes:
        source.warn(header, "the sizes of vertices are left out, since they do not change a cut.")
    column = np.arange(len(lines)) - np.repeat(starts[:-1], lengths) - lead
    at = np.flatnonzero((column >= 0) & (column % step == 0))
    neighbour = numbers.whole(at, 1, n, f"{{}} is not among the vertices 1 to {n}.") - 1
    vertex = vertex[at]
    numbers.refuse(at[vertex == neighbour], "vertex {} lists itself. Is a line missing above?")
    weights = numbers.values[at + 1].astype(np.float64) if weighted else np.ones(len(at))
    _require_symmetry(numbers, at, vertex * n + neighbour, neighbour * n + vertex, weights)
    once = vertex < neighbour
    source.require_count(header, m, lines[at[once]], "edges")
    return BisectionInstance(n, np.column_stack([vertex, neighbour])[once], weights[once], shuffle)


def _header(source: Source) -> tuple[int, int, int, int, int]:
    """The vertices and edges; then how many sizes and weights a vertex has, and an edge weights."""
    line, text, words, _ = source.first
    flags = words[2] if len(words) > 2 else b"0"
    if not 2 <= len(words) <= 4 or not re.fullmatch(b"[01]{1,3}", flags):
        form = "VERTICES EDGES [FORMAT [WEIGHTS]]"
        raise source.error(line, f"expected METIS's header `{form}`, not {shown(text)}.")
    n, m = source.variables(line, words[0], "vertices"), source.count(line, words[1], "edges")
    sizes, weights, weighted = map(int, flags.zfill(3).decode())
    if len(words) == 4:
        weights *= max(1, source.count(line, words[3], "weights for each vertex"))
    return n, m, sizes, weights, weighted


def _require_symmetry(numbers: Numbers, at: Ints, forth: Ints, back: Ints, weights: Floats) -> None:
    order = forth.argsort(kind="stable")
    numbers.refuse(at[order[1:][np.diff(forth[order]) == 0]], "the neighbour {} stands twice.")
    mirror = order[np.minimum(forth[order].searchsorted(back), len(order) - 1)]
    numbers.refuse(
        at[forth[mirror] != back],
        "the neighbour {} does not list this vertex in turn. Mind that an empty line is a vertex.",
    )
    numbers.refuse(
        at[weights[mirror] != weights], "the neighbour {} gives this edge another weight."
    )
