"""Random problems, written in each format with random habits, read back, and enumerated."""

import bz2
import gzip
import itertools
import lzma
import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.problems.slow import every_string

N = 5
ROWS = every_string(N)
SPINS = 2 * ROWS - 1
PACKERS = [bytes, gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)]

examples = settings(max_examples=60)
literal = st.integers(-N, N).filter(bool)
clause = st.lists(literal, max_size=4)
weight = st.integers(-99, 99) | st.integers(-999, 999).map(lambda eighths: eighths / 8)
edges = st.dictionaries(st.sampled_from(list(itertools.combinations(range(N), 2))), weight)
entries = st.dictionaries(
    st.sampled_from(list(itertools.combinations_with_replacement(range(N), 2))), weight
)


def saved(random, lines, asides=("", "c note 1 0", "  ")):
    """Lines of words as the bytes of a file."""
    texts = []
    for words in lines:
        texts += [random.choice(asides)] * (random.random() < 0.2)
        spaced = random.choice([" ", "\t", "  "]).join(map(str, words))
        texts.append(random.choice(["", " "]) + spaced + random.choice(["", " "]))
    end = random.choice(["\n", "\r\n", "\r"])
    text = random.choice(["", "\ufeff"]) + end.join(texts) + random.choice(["", end])
    return random.choice(PACKERS)(text.encode())


def wrapped(random, clauses):
    """Clauses with their zeros, broken into lines anywhere, and ended in any usual way."""
    words = [word for each in clauses for word in (*each, 0)]
    ending = random.choice([[], [[0]], [["%"], [0]], None])
    lines = [[]]
    for word in words[: -1 if ending is None else None]:
        lines += [[]] * (random.random() < 0.3)
        lines[-1] = [*lines[-1], word]
    return lines + (ending or [])


def met(literals):
    return np.array([any(x[abs(v) - 1] == (v > 0) for v in literals) for x in ROWS])


def quadratic(pairs, values, off_diagonal=1):
    terms = (
        w * values[:, i] * values[:, j] * (off_diagonal if i != j else 1) for (i, j), w in pairs
    )
    return sum(terms, np.zeros(len(values)))


def cut(graph):
    return (sum(graph.values()) - quadratic(graph.items(), SPINS)) / 2


def listed(pairs, base=1):
    return [[i + base, j + base, w] for (i, j), w in pairs.items()]


def assert_reads_as(problem, values, minimize):
    assert (problem.n, problem.minimize) == (N, minimize)
    assert problem(ROWS).tolist() == np.asarray(values).tolist()


habits = st.randoms(use_true_random=True)


@examples
@given(st.lists(clause, max_size=8), clause.filter(bool), habits)
def test_cnf(read, clauses, last, random):
    clauses = [*clauses, last]
    problem = read(saved(random, [["p", "cnf", N, len(clauses)], *wrapped(random, clauses)]))
    assert_reads_as(problem, sum(map(met, clauses)), minimize=False)
    assert problem.optimum == len(clauses)


@examples
@given(
    st.lists(st.tuples(st.integers(0, 9) | st.none(), clause), max_size=8), st.booleans(), habits
)
def test_wcnf(read, clauses, with_header, random):
    clauses = [*clauses, (1, [N])]
    top = random.choice([100, 2**63 - 1, 2**64])
    hard = top if with_header else "h"
    lines = wrapped(random, [[hard if w is None else w, *each] for w, each in clauses])
    header = [["p", "wcnf", N, len(clauses), top]] * with_header
    costs = sum(np.where(met(each), 0, math.inf if w is None else w) for w, each in clauses)
    assert_reads_as(read(saved(random, header + lines), name="a.wcnf"), costs, minimize=True)


@examples
@given(edges, st.sampled_from([[], ["J"]]), habits)
def test_maxcut(read, graph, stray, random):
    problem = read(saved(random, [[N, len(graph), *stray], *listed(graph)]), "maxcut")
    assert_reads_as(problem, cut(graph), minimize=False)
    assert problem.optimum == cut(graph).max()


@examples
@given(edges, st.booleans(), st.sampled_from(["edge", "edges", "col"]), habits)
def test_dimacs_graph(read, graph, weighted, word, random):
    graph = graph if weighted else dict.fromkeys(graph, 1)
    lines = [["e", *edge[: 2 + weighted]] for edge in listed(graph)]
    content = saved(random, [["p", word, N, len(graph)], *lines])
    assert_reads_as(read(content, "maxcut"), cut(graph), minimize=False)
    assert_reads_as(read(content, "ising"), -quadratic(graph.items(), SPINS), minimize=True)
    cuts = np.where(abs(SPINS.sum(axis=1)) == 1, cut(graph), math.inf)
    assert_reads_as(read(content, "bisection"), cuts, minimize=True)


@examples
@given(entries, st.sampled_from([0, 1]), habits)
def test_bare_triples(read, matrix, base, random):
    matrix = {(0, 0): 1} | matrix | {(0, N - 1): 2}
    content = saved(random, listed(matrix, base))
    for format, off_diagonal in [(None, 1), ("coo", 1), ("qbsolv", 1), ("biqmac", 2)]:
        values = quadratic(matrix.items(), ROWS, off_diagonal)
        assert_reads_as(read(content, format), values, minimize=True)
    graph = {(i, j): w for (i, j), w in matrix.items() if i != j}
    assert_reads_as(read(saved(random, listed(graph, base)), "maxcut"), cut(graph), minimize=False)


@examples
@given(entries, st.booleans(), habits)
def test_dimod(read, matrix, spins, random):
    matrix = matrix | {(N - 1, 1): 2}
    header = ["# vartype=SPIN" if spins else "# vartype=BINARY"]
    x = SPINS if spins else ROWS
    values = sum(w * x[:, i] * (x[:, j] if i != j else 1) for (i, j), w in matrix.items())
    assert_reads_as(read(saved(random, [header, *listed(matrix, 0)])), values, minimize=True)


@examples
@given(edges, st.booleans(), habits)
def test_ising(read, graph, with_state, random):
    energies = -quadratic(graph.items(), SPINS)
    lines = [[N, len(graph)], *listed(graph)]
    if with_state:
        state = [energies.min(), "".join(map(str, ROWS[energies.argmin()]))]
        lines = [state, [len(graph)], *listed(graph, base=0)]
    problem = read(saved(random, lines), None if with_state else "ising")
    assert_reads_as(problem, energies, minimize=True)
    assert problem.optimum == energies.min()


@examples
@given(entries, habits)
def test_biqmac(read, matrix, random):
    problem = read(saved(random, [[N, len(matrix)], *listed(matrix)]), "biqmac")
    assert_reads_as(problem, quadratic(matrix.items(), ROWS, off_diagonal=2), minimize=True)


@examples
@given(st.lists(entries, min_size=1, max_size=10), habits)
def test_orlib(read, matrices, random):
    lines = [line for matrix in matrices for line in [[N, len(matrix)], *listed(matrix)]]
    chosen = random.randrange(len(matrices))
    problem = read(saved(random, [[len(matrices)], *lines]), instance=chosen + 1)
    values = quadratic(matrices[chosen].items(), ROWS, off_diagonal=2)
    assert_reads_as(problem, values, minimize=False)


@examples
@given(entries, habits)
def test_qbsolv(read, matrix, random):
    diagonal = sum(i == j for i, j in matrix)
    header = ["p", "qubo", 0, N, diagonal, len(matrix) - diagonal]
    problem = read(saved(random, [header, *listed(matrix, base=0)]))
    assert_reads_as(problem, quadratic(matrix.items(), ROWS), minimize=True)


@examples
@given(edges, st.sampled_from(["", "0", "1", "001", "10", "11 2", "110"]), habits)
def test_metis(read, graph, flags, random):
    weighted = flags[:3].strip().endswith("1")
    graph = graph if weighted else dict.fromkeys(graph, 1)
    lines = [[7] * {"10": 1, "11 2": 2, "110": 2}.get(flags, 0) for _ in range(N)]
    for (i, j), w in graph.items():
        lines[i] += [j + 1, w][: 1 + weighted]
        lines[j] += [i + 1, w][: 1 + weighted]
    problem = read(saved(random, [[N, len(graph), flags], *lines], ["% note"]), "bisection")
    cuts = np.where(abs(SPINS.sum(axis=1)) == 1, cut(graph), math.inf)
    assert_reads_as(problem, cuts, minimize=True)
    assert problem.optimum == cuts.min()
