"""Files as they are really saved, broken ones, and the published instances."""

import csv
import gzip
import io
import lzma
import math
import re
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eda_core as eda
from eda_core.readers import source
from tests.problems.slow import every_string

CNF = "p cnf 3 2\n1 -2 0\n2 3 0\n"
EDGES = "3 2\n1 2 5\n2 3 -1\n"
GRAPH = "p edge 4 4\ne 1 2\ne 2 3\ne 3 4\ne 4 1\n"
ORLIB = "2\n2 1\n1 2 5\n2 1\n1 1 4\n"


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, text in members.items():
            writer.writestr(name, text)
    return archive.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "p cnf 3 2\n1 -2 0 2 3 0",
        "c p cnf 9 9\np  cnf\t3  2 \n1\n-2\n0\nc between\n\n2 3",
        CNF + "%\n0\n\n",
        CNF + "0\n\x1a",
        "p cnf 3 2\n+1 1 -2 -2 0\n2.0 3 2 0\n",
        "c Stützle\n".encode("latin-1") + CNF.encode(),
        lzma.compress(CNF.encode(), lzma.FORMAT_ALONE),
        zipped(formula=CNF),
    ],
)
def test_a_cnf_as_saved_is_the_clean_one(read, content):
    assert read(content)(every_string(3)).tolist() == [1, 1, 1, 2, 2, 2, 1, 2]


def test_the_header_gives_the_number_of_variables(read):
    assert read("p cnf 5 1\n1 -2 0\n").n == 5
    assert read("p cnf 5 0\n").optimum == 0


def test_a_file_of_many_pieces_keeps_its_clauses_and_its_lines(read):
    literals = np.random.default_rng(0).choice([*range(-20, 0), *range(1, 21)], (60_000, 3))
    lines = [f"{a} {b} {c} 0" for a, b, c in literals.tolist()]
    lines[30_000] += "\nc halfway"
    x = np.arange(20) % 2
    met = (x[abs(literals) - 1] == (literals > 0)).any(axis=1)
    assert read("\n".join(["p cnf 20 60000", *lines]))(x) == met.sum()
    weighted = [f"{'h' if holds else 2} {line}" for holds, line in zip(met, lines, strict=True)]
    assert read("\n".join(weighted))(x) == 2 * (~met).sum()
    for broken in ["1 x 0", "1 21 0"]:
        with pytest.raises(eda.InputError, match="line 60002"):
            read("\n".join(["p cnf 20 60000", *lines[:-1], broken]))


def test_hard_clauses_that_cannot_be_met_give_no_cost(read):
    result = eda.optimize(read("h 1 0\nh -1 0\n3 2 0\n"), eda.UMDA(), population=20)
    assert (result.feasible, result.best_f, result.success) == (False, math.inf, False)


def test_a_wcnf_without_a_top_has_no_hard_clause(read):
    assert read("p wcnf 1 2\n900 1 0\n2.5 -1 0\n")([[0], [1]]).tolist() == [900, 2.5]


def test_parallel_edges_add_up_and_loops_are_never_cut(read):
    assert read("2 3\n1 2 5\n1 2 1\n2 2 9\n", "maxcut").optimum == 6
    assert read("3 2\n1 2\n2 3\n", "gset").optimum == 2


@pytest.mark.parametrize(
    "text", ["4 2\n3 4\n\n1\n1\n", "% a\n\n4 1\n2\n% b\n1\n\n\n\n", "4 1\n2\n1"]
)
def test_an_empty_line_of_metis_is_a_vertex(read, text):
    problem = read(text)
    assert (problem.n, problem.balanced) == (4, True)
    assert problem.edges.tolist() == ([[0, 2], [0, 3]] if text.startswith("4 2") else [[0, 1]])


def test_bare_triples_say_how_they_are_read_unless_that_is_given(read, caplog):
    matrix = "1 1 -3\n1 2 -1\n2 1 -1\n"
    assert read(matrix, "coo").optimum == read(matrix, name="q.coo").optimum == -5
    assert not caplog.text
    assert read(matrix).optimum == -5
    assert re.search("read as coo.*biqmac.*--format", caplog.text)


def test_metis_with_three_numbers_on_every_line_is_no_list_of_triples(read):
    assert read("2 1 11\n1 2 5\n1 1 5\n").balanced
    assert not read("1 1 1\n1 2 -3\n").balanced


@pytest.mark.parametrize(("stated", "optimum", "verdict"), [(-3, -3, "unconf"), (0, -2, "ignored")])
def test_a_stated_energy_that_its_string_lacks_is_reported(read, caplog, stated, optimum, verdict):
    assert read(f"{stated} 111\n2\n0 1 1\n1 2 1\n").optimum == optimum
    assert re.search(f"line 1: the string has the energy -2.*{verdict}", caplog.text)


@pytest.mark.parametrize("name", ["G11", "bqp50-1.sparse", "edges.graph"])
@pytest.mark.parametrize("text", [EDGES, "3 3\n2 3\n1 3\n1 2\n", "3 1 J\n1 1 4\n"])
def test_a_layout_with_two_meanings_is_never_guessed(read, text, name):
    with pytest.raises(eda.InputError, match=r"maxcut.*biqmac.*--format"):
        read(text, name=name)


@pytest.mark.parametrize(
    ("content", "format", "line", "cause"),
    [
        ("", None, 1, "empty"),
        ("c only\n\n", "cnf", 1, "empty"),
        (CNF + "1 0\n", None, 4, "says 2 clauses, but the file has 3"),
        ("p cnf 3 3\n1 0\n2 0\n%\n0\n", None, 3, "says 3 clauses, but they end here after 2"),
        ("c\np cnf 3 1\nc\n1 -4 0\n", None, 4, "-4 names none of the header's 3"),
        ("p cnf 3 1\n1 99999999999999999999 0\n", None, 2, "names none"),
        ("p cnf 3 1\n1 -9223372036854775808 0\n", None, 2, "names none"),
        ("p cnf 3 1\n1.5 0\n", None, 2, "1.5 names none"),
        ("p cnf 3 1\n\n1 two 0\n", None, 3, "'two' is not a number"),
        ("p cnf 3 1\n1-2 0\n", None, 2, "'1-2' is not a number"),
        ("p cnf 3 1\n1 - 2 0\n", None, 2, "'-' is not a number"),
        ("p cnf 3\n1 0\n", None, 1, "expected the header"),
        ("p cnf x 1\n1 0\n", None, 1, "'x' is not a number of variables"),
        ("p cnf 0 0\n", None, 1, "at least 1"),
        ("p cnf 99999999999 1\n1 0\n", None, 1, "limit is 10,000,000"),
        ("p cnf 1 99999999999\n1 0\n", None, 1, "limit is 100,000,000"),
        (CNF + CNF, None, 4, "'p' is not a number"),
        (CNF.encode("utf-16"), None, 1, "UTF-16"),
        (CNF, "maxcut", 1, "expected the two counts"),
        (CNF, "wcnf", 1, "expected the header `p wcnf"),
        ("1 2 0\n2 3 0\n", None, 1, "clauses without a header"),
        ("<html>\n", None, 1, "no known format"),
        ("h 1 0\n-2 1 0\n", None, 2, "weight -2"),
        ("h 1 2\nh 1 0\n", None, 2, "an h stands among"),
        ("h 1 0\n5", None, 2, "cut short"),
        ("h 1 0\n1 99999999999 0\n", None, 2, "limit of 10,000,000"),
        (f"h 1 0\n{2**53} 1 0\n", None, 2, "rounded"),
        ("p wcnf 2 2 9\n9 1 0\n", None, 2, "says 2 clauses"),
        ("3 2\n1 2 5\n", "maxcut", 2, "says 2 edges"),
        ("3 2\n1 2 5\n2 3\n", "maxcut", 3, "three numbers"),
        ("3 1\n0 1 5\n", "maxcut", 2, "numbers them from 1"),
        ("3 1\n1 2 0,5\n", "maxcut", 2, "'0,5' is not a number"),
        ("3 1\n1 2 1e999\n", "maxcut", 2, "too large"),
        ("3 1\n1 2 nan\n", "maxcut", 2, "'nan' is not a number"),
        ("3 2\n1 2 5\n2 1 5\n", "maxcut", 3, "both directions"),
        ("3 2\n1 2 5\n2 1 5\n", "biqmac", 3, "stood on line 2"),
        ("3 1\n2 2 5\n", "ising", 2, "coupled to itself"),
        ("-1 11\n1\n0 2 1\n", None, 3, "2 is not a variable"),
        (EDGES, "orlib", 1, "Biq Mac's"),
        (ORLIB, "biqmac", 1, "expected the two counts"),
        ("2\n2 1\n1 2 5\n", None, 2, "says 2 instances"),
        ("p qubo 0 2 1 1\n0 0 1\n", None, 1, "says 1 couplers"),
        (GRAPH, None, 1, "does not say what is sought"),
        (GRAPH, "biqmac", 1, "a graph, not a QUBO"),
        (GRAPH + "e 1 3\n", "maxcut", 6, "says 4 edges, but the file has 5"),
        (GRAPH + "e 1 3 2\n", "maxcut", 6, "on every line"),
        (GRAPH + "1 3 2\n", "maxcut", 6, "on every line"),
        ("p edge 2 1\ne 0 1\n", "maxcut", 2, "numbers them from 1"),
        ("1 2 5\n2 3 -1\n", None, 1, "bare triples can mean several"),
        ("3 3 2\n1 1 5\n2 3 -1\n", None, 1, "write counts as `3 2`"),
        ("3 2 1\n1 2 5\n2 3 -1\n", "maxcut", 1, "write counts as `3 2`"),
        ("# vartype=SPIN\n0 1 5\n", "ising", 1, "its format is coo"),
        (EDGES, "coo", 1, "no header"),
        ("3 1\n2\n\n1\n", "bisection", 2, "does not list this vertex"),
        ("2 1\n\n2\n1\n", "bisection", 4, "2 vertices end before"),
        ("3 2\n2\n1\n\n", "bisection", 2, "says 2 edges"),
        ("2 1 1\n2 5\n1 6\n", None, 2, "another weight"),
        ("2 1 10\n5 2\n6 1\n", None, 3, "remove the weights"),
        ("2 1 1\n2 5\n1\n", None, 3, "2 for each neighbour"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(read, content, format, line, cause):
    with pytest.raises(eda.InputError, match=f"broken, line {line}: .*{re.escape(cause)}"):
        read(content, format, name="broken")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (ORLIB, {}, "holds 2 instances. Pick one with instance, from 1 to 2"),
        (ORLIB, {"instance": 0}, "from 1 to 2, not 0"),
        (CNF, {"instance": 2}, "holds one instance"),
        (CNF, {"format": "qubo"}, "one of cnf, wcnf"),
        (gzip.compress(CNF.encode())[:-9], {}, "cannot be read: Compressed file ended"),
        (zipped(a=CNF, b=CNF), {}, "holds 2 files"),
    ],
)
def test_other_errors(read, content, options, cause):
    with pytest.raises(eda.InputError, match=cause):
        read(content, **options)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in [tmp_path / "none.cnf", tmp_path]:
        with pytest.raises(eda.InputError, match=f"{path.name} cannot be read"):
            eda.read(path)


def test_a_file_that_unpacks_past_the_limit_is_refused_in_little_memory(read):
    content = gzip.compress(b"1 0\n" * 2**22, 1) * (source.MAX_BYTES // 2**24 + 1)
    tracemalloc.start()
    try:
        with pytest.raises(eda.InputError, match="more than 512 MiB"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < source.MAX_BYTES / 3
    finally:
        tracemalloc.stop()


def test_a_file_that_is_measured_first_is_then_read_whole(read, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 4)
    monkeypatch.setattr(source, "_HELD_BLOCKS", 3)
    for content in [CNF, gzip.compress(CNF.encode()), zipped(formula=CNF)]:
        assert read(content)([1, 1, 0]) == 2


SAMPLES = [
    *[(text, None) for text in (CNF, ORLIB, "h 1 0\n2 -1 0\n", "p wcnf 1 1 2\n1 1 0\n")],
    *[(text, None) for text in ("-1 11\n1\n0 1 1\n", "p qubo 0 2 1 1\n0 0 1\n0 1 2\n")],
    *[(GRAPH, "maxcut"), ("0 0 1\n0 1 2\n", None), ("# offset 2\n" + EDGES, "biqmac")],
    *[(EDGES, format) for format in (None, "maxcut", "biqmac", "ising")],
    *[(text, "bisection") for text in ("2 1 11\n1 2 5\n1 1 5\n", "3 1\n2\n1\n\n")],
]
SLIPS = ["", "0", "1", "2", "-1", "0.5", "1e30", "h", "x", "\n", "0 0", "%"]


@settings(max_examples=400)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from(SLIPS)), min_size=1, max_size=3),
    st.integers(1, 40),
)
def test_a_damaged_file_gives_a_problem_or_one_clear_error(read, sample, slips, kept):
    pieces = re.split(r"(\s)", sample[0])
    for place, slip in slips:
        pieces[place % len(pieces)] = slip
    try:
        problem = read("".join(pieces[:kept]), sample[1], instance=1)
    except eda.InputError as error:
        assert re.search(r"instance, line \d+: ", str(error))
    else:
        assert not math.isnan(problem(np.arange(problem.n) % 2))


def test_every_published_instance_reads(shared):
    with (shared / "optima.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        problem, best = eda.read(shared / row["file"], row["format"]), float(row["best"])
        assert (problem.n, problem.minimize) == (int(row["variables"]), row["sense"] == "min")
        if row["format"] == "ising":
            assert problem.optimum == best and problem.grid.size == problem.n
        elif row["format"] == "cnf":
            assert problem.optimum - best in (0, 1)
        if row["format"] in ("cnf", "ising", "wcnf", "wcnf-2022"):
            assert type(eda.read(shared / row["file"])) is type(problem)


@pytest.mark.parametrize(
    ("file", "format", "best"),
    [
        ("sat/structured/pret60_25.cnf", None, 159),
        ("sat/structured/aim-50-1_6-yes1-2.cnf", None, 80),
        ("maxsat/MANN_a9.clq.wcnf", None, 29),
        ("maxsat/karate.wcnf", None, 4),
        ("ising/IsingSpinGlass_pm_100_1.txt", None, -128),
        ("maxcut/G11.txt", "maxcut", 564),
        ("qubo/bqp50-1.sparse", "biqmac", -2098),
    ],
)
def test_published_optima_are_those_of_what_was_read(shared, file, format, best):
    assert eda.maximize_exactly(eda.read(shared / file, format, shuffle=1)).best_f == best
