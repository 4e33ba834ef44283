"""Telling a file's format from its layout, where that leaves no doubt."""

import re
from pathlib import Path

import numpy as np

from eda_core.arrays import Ints
from eda_core.errors import InputError
from eda_core.readers.edges import ground_state_header
from eda_core.readers.numbers import Numbers
from eda_core.readers.pairs import bare, is_bare, is_dimacs_graph, vartype
from eda_core.readers.source import Source, is_number, shown

_BY_HEADER = {b"cnf": "cnf", b"wcnf": "wcnf", b"qubo": "qbsolv"}
_ZIMPL = re.compile(rb"[#c]\s*ObjectiveOffset\b")  # It stands above a QUBO in Biq Mac's layout.
_ASK = "Say which with --format (in a study problem.format, in Python format=)."


def format_of(source: Source) -> str:
    words = source.first.words
    suffixes = {suffix.lower() for suffix in Path(source.path).suffixes}
    if words[0] == b"p" and len(words) > 1 and words[1].lower() in _BY_HEADER:
        return _BY_HEADER[words[1].lower()]
    if is_dimacs_graph(source):
        raise source.error(
            source.first.number,
            "a DIMACS graph does not say what is sought: maxcut (the largest cut), bisection (the "
            "least cut between equal sides) or ising (the least energy). " + _ASK,
        )
    if words[0] == b"p" and len(words) == 3 and any(source.comments(_ZIMPL)):
        return "biqmac"
    if is_bare(source) and vartype(source):
        return "coo"
    if words[0] == b"h" or (".wcnf" in suffixes and is_number(words[0])):
        return "wcnf"
    if not all(map(is_number, words[:2])):
        raise _unknown(source)
    # Neither an energy of 0 or less nor so long a string could be a count.
    if ground_state_header(source) and (float(words[0]) <= 0 or len(words[1]) >= 10):
        return "ising"
    return _format_of_numbers(source, suffixes)


def _format_of_numbers(source: Source, suffixes: set[str]) -> str:
    line, text, words, _ = source.first
    if ".cnf" in suffixes:
        return "cnf"  # Whose reader says that the header is missing.
    numbers = Numbers(source, source.first, mark=b"h")
    starts = numbers.row_start
    lengths = np.diff(starts)
    if len(numbers.marked):
        return "wcnf"
    if len(words) == 1 and lengths[:1].tolist() == [2]:
        return "orlib"
    if text.split()[-1] == b"0" and len(words) > 2 and not numbers.values[starts[1:] - 1].any():
        raise source.error(
            line,
            "these are clauses without a header. For CNF, add the line `p cnf VARIABLES CLAUSES`; "
            "if each starts with a weight, the format is wcnf. " + _ASK,
        )
    named_graph = bool(suffixes & {".graph", ".metis"})
    if is_bare(source) and not _has_metis_header(source, lengths, named_graph):
        return _format_of_triples(source, suffixes)
    if len(words) < 2 or not words[0].isdigit():
        raise _unknown(source)
    flagged = any(map(is_number, words[2:3]))
    listed = (lengths == 3).all() or (lengths == 2).all()
    if flagged or not listed or len(lengths) != float(words[1]):
        adjacent = flagged or len(numbers.values) == 2 * float(words[1])
        if named_graph or (adjacent and len(lengths) <= float(words[0])):
            return "bisection"
    if any(source.comments(_ZIMPL)):
        return "biqmac"
    raise source.error(
        line,
        "two counts and a list of pairs can mean several problems: maxcut (the cut is maximised), "
        "biqmac (a QUBO, minimised; for MQLib's add --maximize), ising (the energy is minimised) "
        "or bisection (METIS's lists of neighbours). " + _ASK,
    )


def _has_metis_header(source: Source, lengths: Ints, named_graph: bool) -> bool:
    """Whether a first line of three numbers is `VERTICES EDGES FORMAT`, and not an entry."""
    vertices, edges, flags = source.first.words
    if not re.fullmatch(b"[01]{1,3}", flags):
        return False
    if named_graph or len(lengths) > float(vertices):
        return named_graph
    if not (lengths == 3).all():
        return True
    sizes, weights, weighted = map(int, flags.zfill(3).decode())
    neighbours, spare = divmod(3 - sizes - weights, 1 + weighted)
    return not spare and neighbours * len(lengths) == 2 * float(edges)


def _format_of_triples(source: Source, suffixes: set[str]) -> str:
    entries = bare(source)[1]
    if suffixes & {".coo", ".qubo"}:
        return "coo"
    coo = "coo (a QUBO in which each entry counts once)"
    biqmac = "biqmac (one triangle of a symmetric Q, so entries off the diagonal count twice)"
    if entries.diagonal.any():  # A graph would have none.
        cause = f"these bare triples are read as {coo}, not as {biqmac}. {_ASK}"
        source.warn(source.first.number, cause)
        return "coo"
    raise source.error(
        source.first.number,
        f"bare triples can mean several problems: {coo}, {biqmac}, maxcut or ising. {_ASK}",
    )


def _unknown(source: Source) -> InputError:
    return source.error(
        source.first.number,
        f"no known format starts with {shown(source.first.text)}. The formats are DIMACS CNF, "
        "WCNF and graphs, Ising and max-cut edge lists, Biq Mac, OR-Library and qbsolv QUBO, bare "
        "triples, and METIS. Spaces stand between numbers, and a comment starts with c, % or #.",
    )
