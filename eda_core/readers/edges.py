"""Problems on weighted pairs: cuts of a graph, spin glasses, and QUBO in four formats."""

import itertools

import numpy as np

from eda_core.errors import InputError
from eda_core.problems.additive import SolvedADF
from eda_core.problems.graphs import (
    BisectionInstance,
    IsingInstance,
    MaxCutInstance,
    QUBOInstance,
    edge_terms,
    symmetric,
)
from eda_core.readers.metis import read_metis
from eda_core.readers.numbers import Numbers
from eda_core.readers.pairs import (
    Entries,
    bare,
    dimacs_graph,
    is_bare,
    is_dimacs_graph,
    listed,
    triples,
    vartype,
)
from eda_core.readers.source import Line, Source, is_number, shown
from eda_core.settings import MAX_VARIABLES


def read_maxcut(source: Source, shuffle: int | None) -> MaxCutInstance:
    n, edges = listed(source, "vertices", "edges", unweighted=True)
    return MaxCutInstance(n, *_cuttable(source, n, edges)[:2], shuffle)


def read_bisection(source: Source, shuffle: int | None) -> BisectionInstance:
    if not is_dimacs_graph(source):
        return read_metis(source, shuffle)
    n, edges = dimacs_graph(source)
    return BisectionInstance(n, *_cuttable(source, n, edges)[:2], shuffle)


def _cuttable(source: Source, n: int, edges: Entries) -> Entries:
    _refuse_both_directions(source, n, edges)
    if len(loops := edges.lines[edges.diagonal & (edges.weights != 0)]):
        others = f", as are {len(loops) - 1:,} more" * (len(loops) > 1)
        qubo = "coo" if is_bare(source) else "biqmac"
        hint = f" If this is a QUBO, its format is {qubo}." * (not is_dimacs_graph(source))
        cause = f"this diagonal entry is left out{others}, since a loop is never cut.{hint}"
        source.warn(loops[0], cause)
    return edges.take(~edges.diagonal)


def read_biqmac(source: Source, shuffle: int | None) -> QUBOInstance:
    if is_dimacs_graph(source):
        cause = "this is a graph, not a QUBO. Its format is maxcut, bisection or ising."
        raise source.error(source.first.number, cause)
    n, entries = listed(source, "variables", "entries")
    _refuse_repeats(source, n, entries)
    return QUBOInstance(n, entries.pairs, symmetric(*entries[:2]), shuffle=shuffle)


def read_coo(source: Source, shuffle: int | None) -> SolvedADF:
    n, entries = bare(source)
    if not (stated := vartype(source)) or stated[1] == b"binary":
        return QUBOInstance(n, entries.pairs, entries.weights, shuffle=shuffle)
    fields, couplings = entries.take(entries.diagonal), entries.take(~entries.diagonal)
    terms = edge_terms(fields.pairs[:, :1], fields.weights, (-1, 1))
    terms = terms.join(edge_terms(couplings.pairs, couplings.weights, (1, -1, 1)))
    return SolvedADF(n, terms, minimize=True, shuffle=shuffle)


def read_orlib(source: Source, instance: int | None, shuffle: int | None) -> QUBOInstance:
    first = source.first
    if len(first.words) != 1:
        raise source.error(
            first.number,
            f"an OR-Library file starts with its number of instances, not {shown(first.text)}. "
            "One that starts with two counts is Biq Mac's, which is minimised: format biqmac.",
        )
    count = source.count(first.number, first.words[0], "instances", least=1)
    numbers = Numbers(source, first)
    starts = numbers.row_start
    headers = np.flatnonzero(np.diff(starts) == 2)
    if len(starts) > 1 and 0 not in headers:
        raise source.error(numbers.lines[0], "expected the counts `VARIABLES ENTRIES` here.")
    source.require_count(first.number, count, numbers.lines[starts[headers]], "instances")
    chosen = require_instance(source, instance, count)
    row, end = np.append(headers, len(starts) - 1)[chosen : chosen + 2]
    at = int(starts[row])
    line, counts = numbers.lines[at], [b"%.17g" % value for value in numbers.values[at : at + 2]]
    n, m = source.variables(line, counts[0]), source.count(line, counts[1], "entries")
    entries = triples(numbers, starts[row + 1 : end + 1], 1, n)
    source.require_count(line, m, entries.lines, "entries")
    _refuse_repeats(source, n, entries)
    return QUBOInstance(n, entries.pairs, symmetric(*entries[:2]), False, shuffle)


def read_qbsolv(source: Source, shuffle: int | None) -> SolvedADF:
    if is_bare(source):
        return read_coo(source, shuffle)
    line, text, words, _ = source.first
    if words[:2] != [b"p", b"qubo"] or len(words) != 6:
        form = "p qubo TOPOLOGY VARIABLES DIAGONALS COUPLERS"
        raise source.error(line, f"expected the header `{form}`, not {shown(text)}.")
    n = source.variables(line, words[3])
    kinds = ("diagonal entries", "couplers")
    claims = [source.count(line, word, what) for word, what in zip(words[4:], kinds, strict=True)]
    numbers = Numbers(source, source.first)
    entries = triples(numbers, numbers.row_start, 0, n)
    diagonal = entries.diagonal
    for claimed, which, what in zip(claims, (diagonal, ~diagonal), kinds, strict=True):
        source.require_count(line, claimed, entries.lines[which], what)
    _refuse_repeats(source, n, entries)
    return QUBOInstance(n, entries.pairs, entries.weights, shuffle=shuffle)


def ground_state_header(source: Source) -> tuple[Line, Line] | None:
    """The lines `ENERGY BITS` and `EDGES`, if the file starts with them."""
    lines = list(itertools.islice(source.lines(), 2))
    if [len(line.words) for line in lines] != [2, 1]:
        return None
    energy, bits = lines[0].words
    return (lines[0], lines[1]) if is_number(energy) and not bits.strip(b"01") else None


def read_ising(source: Source, shuffle: int | None) -> IsingInstance:
    if header := ground_state_header(source):
        state, counts = header
        if (n := len(state.words[1])) > MAX_VARIABLES:
            raise source.error(state.number, f"{n:,} spins pass the limit of {MAX_VARIABLES:,}.")
        m = source.count(counts.number, counts.words[0], "edges")
        numbers = Numbers(source, counts)
        edges = triples(numbers, numbers.row_start, 0, n)
        source.require_count(counts.number, m, edges.lines, "edges")
    else:
        n, edges = listed(source, "spins", "edges")
        _refuse_both_directions(source, n, edges)
    if len(loops := edges.lines[edges.diagonal]):
        raise source.error(
            loops[0],
            "a spin is coupled to itself, which could mean a field or a constant. "
            "Write a model with fields as a QUBO.",
        )
    energy = _stated_energy(source, edges) if header else None
    return IsingInstance(n, edges.pairs, edges.weights, energy, shuffle)


def _stated_energy(source: Source, edges: Entries) -> float | None:
    """The ground-state energy on the first line, unless the string beside it proves it wrong."""
    line, _, (energy, bits), _ = source.first
    spins = np.where(np.frombuffer(bits, np.uint8) == ord("1"), 1, -1)
    stated, found = float(energy), -float((edges.weights * spins[edges.pairs].prod(axis=1)).sum())
    # Real couplings give an energy with more digits than a file states.
    decimals = len(energy.partition(b".")[2])
    if abs(found - stated) <= (10.0**-decimals if decimals else 0) + 1e-12 * abs(stated):
        return found
    verdict = "is ignored" if found < stated else "stays the default target, unconfirmed"
    cause = f"the string has the energy {found:.15g}, so the stated {stated:.15g} {verdict}."
    source.warn(line, cause)
    return None if found < stated else stated


def require_instance(source: Source, instance: int | None, count: int) -> int:
    """The index from 0 of the instance that the user counts from 1."""
    if instance is None and count == 1:
        return 0
    if instance is not None and 1 <= instance <= count:
        return instance - 1
    if count == 1:
        raise InputError(f"{source.path} holds one instance: leave out instance={instance}.")
    wrong = "" if instance is None else f", not {instance}"
    raise InputError(
        f"{source.path} holds {count} instances. Pick one with instance, from 1 to {count}{wrong}."
    )


def _refuse_repeats(source: Source, n: int, entries: Entries) -> None:
    codes = np.sort(entries.pairs, axis=1) @ [n, 1]
    order = codes.argsort(kind="stable")
    if len(repeats := np.flatnonzero(np.diff(codes[order]) == 0)):
        earlier, later = entries.lines[order[repeats[0] : repeats[0] + 2]]
        raise source.error(
            later,
            f"this pair stood on line {earlier} already, and it could add to that entry or "
            "restate it. List each pair once, as one triangle of the matrix.",
        )


def _refuse_both_directions(source: Source, n: int, edges: Entries) -> None:
    """Parallel edges add up, but a list that mirrors every edge is likely to mean each once."""
    forth, back = edges.pairs @ [n, 1], edges.pairs @ [1, n]
    if (forth != back).any() and np.array_equal(np.sort(forth), np.sort(back)):
        raise source.error(
            edges.lines[np.argmax(forth > back)],
            "every edge stands in both directions, so it could count once or twice. "
            "List each edge once.",
        )
