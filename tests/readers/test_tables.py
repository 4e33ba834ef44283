"""Tables as they are really saved, and `eda learn` on them."""

import csv
import gzip
import io
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eda_core as eda
from eda_core.readers.table import read_table
from orchestration.cli import main

BITS = [[0, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 1], [1, 1, 1], [0, 1, 0]]
FRAME = pd.DataFrame(BITS, columns=["a", "b", "c"])
CLEAN = FRAME.to_csv(index=False)
SEMICOLONS, SPACES = CLEAN.replace(",", ";"), CLEAN.replace(",", " ")
BODY = CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + SEMICOLONS.replace("\n", "\r\n"),
        "sep=;\nSurvey, spring;;\n;;\n" + SEMICOLONS.replace("\n", "\n;;\n"),
        "Survey, spring\n\n" + CLEAN + "\n\n",
        "What they said in spring\n" + SPACES,
        "# " + SPACES.replace("0", "0.000e+00"),
        "# " + CLEAN,
        "#" + SEMICOLONS,
        "# Survey\n# " + CLEAN.replace(",", "\t"),
        '# "a","b","c"\n' + BODY,
        "# a, b, c\n" + BODY.replace(",", " "),
        *["# a,b,c\n" + BODY.replace(",", separator) for separator in " \t;"],
        CLEAN.replace("1", "a").replace("0", "A").replace("a,b,c", "# a,b,c"),
        CLEAN.replace("1", "cafe\u0301", 4).replace("1", "caf\xe9").replace("0", "bar"),
        FRAME.astype({"a": bool, "c": float}).to_csv(index=False),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", ",\n"),
        "a,b,c\n" + BODY.replace("\n", ",\n"),
        re.sub("(?m)^(?=.)", ",", CLEAN),
        CLEAN.replace("1", "2").replace("0", "1"),
        CLEAN.replace("1", "Yes", 2).replace("1", "yes").replace("0", "no"),
        FRAME.to_csv(),
        FRAME.to_csv(index_label=False, sep=" ", quoting=csv.QUOTE_ALL),
        FRAME.astype(float).to_csv(index=False, sep=";", decimal=","),
        FRAME.astype(bool).to_string(index=False),
        gzip.compress(CLEAN.encode()),
    ],
)
def test_a_table_as_saved_is_the_clean_one(save, content):
    table = read_table(save(content))
    assert (table.names, table.rows.tolist()) == (["a", "b", "c"], BITS)


def test_names_that_are_numbers_or_absent(save):
    assert read_table(save("0,1,2\n" + BODY)).names == ["0", "1", "2"]
    for text in [BODY, "Survey\n" + BODY, BODY.replace("1", "y").replace("0", "n")]:
        table = read_table(save(text))
        assert (table.names, table.rows.tolist()) == (["X1", "X2", "X3"], BITS)
        assert "read as data" in table.notes[-1]
    assert read_table(save("0,1\n0,1\n1,0\n"), header=True).rows.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("cells", "states", "bits", "notes"),
    [
        ("a A a A", ["A", "a"], [1, 0, 1, 0], []),
        ("\xe9 E\u0301 e\u0301 \xc9", ["E\u0301", "\xe9"], [1, 0, 1, 0], []),
        ("True TRUE true True", ["True"], [0, 0, 0, 0], []),
        ("1e0 1E0 1 1.0", ["1e0"], [0, 0, 0, 0], []),
        (
            "a A b a",
            ["a", "b"],
            [0, 0, 1, 0],
            ["In column 'x', 'A' and 'a' are read as one value."],
        ),
    ],
)
def test_case_counts_where_nothing_else_tells_values_apart(save, cells, states, bits, notes):
    table = read_table(save("\n".join(["x", *cells.split()])))
    assert (table.states, table.rows.ravel().tolist(), table.notes) == ([states], bits, notes)


def test_numbers_above_values_that_differ_in_case_are_names(save):
    table = read_table(save("0,1,2\n" + BODY.replace("1", "a").replace("0", "A")))
    assert (table.names, table.rows.tolist()) == (["0", "1", "2"], BITS)


@pytest.mark.parametrize(
    ("header", "ignore", "names"),
    [
        ("#,b,c", [], ["#", "b", "c"]),
        ("#a,#b,#c", ["#b"], ["#a", "#c"]),
        ("#id,b,c", ["#id"], ["b", "c"]),
        ("cafe\u0301,the\u0301,c", ["caf\xe9"], ["the\u0301", "c"]),
    ],
)
def test_names_stay_as_they_are_spelt(save, header, ignore, names):
    assert read_table(save(f"{header}\n{BODY}"), ignore=ignore).names == names


def test_a_frame_may_mix_types_of_column():
    bits = np.repeat([[0, 0, 1], [1, 1, 1], [0, 0, 0], [1, 1, 0]], 10, axis=0)
    frame = pd.DataFrame(bits).astype({0: bool, 2: "Int64"})
    network, plain = eda.learn_network(frame), eda.learn_network(bits)
    assert len(network.arcs) == 1 and (network.arcs, network.score) == (plain.arcs, plain.score)
    for wrong in [frame.shift(), frame.assign(word="yes")]:
        with pytest.raises(eda.InputError, match="only 0 and 1"):
            eda.learn_network(wrong)


def test_a_column_may_be_constant_or_left_out(save):
    table = read_table(save(FRAME.assign(b="same").to_csv(index_label="id")), ignore=["id", "c"])
    assert (table.names, table.states) == (["a", "b"], [["0", "1"], ["same"]])


@settings(max_examples=100)
@given(
    st.lists(st.text('ab;,"é ', max_size=6), min_size=2, max_size=6),
    st.sampled_from([("0", "1"), ("-1", "1"), ("no", "yes"), ("a, b", "c; d"), ("2", "10")]),
    st.sampled_from(",;\t|"),
    st.integers(0, 99),
)
def test_tables_written_and_read_back(save, names, states, separator, seed):
    names = [f"v{' '.join(name.split())}{index}" for index, name in enumerate(names)]
    bits = np.random.default_rng(seed).integers(2, size=(12, len(names)))
    bits[-2:] = [[0], [1]]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if "," in states[0] else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(
        [names, *np.take(states, bits)]
    )
    table = read_table(save(text.getvalue()))
    assert (table.names, table.states) == (names, [list(states)] * len(names))
    assert np.array_equal(table.rows, bits)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("\n,,\n", 1, "empty"),
        ("a,b,c\n", 1, "no rows"),
        (CLEAN + "1,2,0\n", 8, "column 'b' has a third value, '2', beside '0' and '1'"),
        (CLEAN + "Total,4,3\n", 8, "column 'a' has a third value, 'Total'"),
        ("a,b,c\nkg,m,s\n" + BODY, 2, "third value, 'kg'"),
        (CLEAN + "1,,0\n", 8, "column 'b' is empty"),
        (CLEAN + "1,0\n", 8, "column 'c' is empty"),
        ("a,b,c\n1,0\n" + BODY, 2, "column 'c' is empty"),
        ("1,0\n" + BODY, 1, "is empty"),
        ("a,b\n1,yes\n0,NA\n1,yes\n", 3, "'NA', a missing value"),
        (CLEAN + "1,0,0,1\n", 8, "4 cells"),
        ("a,b,a\n" + BODY, 1, "two columns are named 'a'"),
        ("\xe9,b,e\u0301\n" + BODY, 1, "two columns are named"),
        ("gene\naa\nAa\naa\nAa\nAA\n", 6, "third value, 'AA'"),
        ("a,,c\n" + BODY, 1, "column 2 has no name"),
        ("a,b\n" + BODY, 1, "2 cells stand above 3 columns"),
        (("é" + CLEAN).encode("latin-1"), 1, "UTF-8"),
        ("0," * 30_000, 1, "limit is 20,000"),
    ],
)
def test_an_error_names_the_line_and_the_cause(save, content, line, cause):
    with pytest.raises(eda.InputError, match=f"line {line}: .*{re.escape(cause)}"):
        read_table(save(content))


NAMES = ['<b>&"x"', "$\\bad{$", "table", "âge; {1}", "age_1_"]


@pytest.fixture(scope="module")
def survey(save):
    """A child with two parents, a column on its own, and a constant."""
    generator = np.random.default_rng(0)
    bits = (generator.random((2000, 5)) < [0.3, 0.6, 0.05, 0.5, 0]).astype(int)
    bits[:, 2] ^= bits[:, 0] & ~bits[:, 1]
    frame = pd.DataFrame(np.take(["no", "yes"], bits), columns=NAMES)
    return save(frame.to_csv(index=False), "survey.csv"), bits


def learn(capsys, *arguments):
    assert main(["learn", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_learn_prints_the_network_by_name(survey, capsys):
    path, bits = survey
    network = eda.learn_network(bits, alpha=0.8)
    arcs = [[NAMES[parent], NAMES[child]] for parent, child in network.arcs]
    assert arcs and learn(capsys, path, "--alpha", 0.8) == {"arcs": arcs, "score": network.score}
    assert main(["learn", str(path), "--alpha", "0.8"]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [" -> ".join(arc) for arc in arcs]


def test_names_stay_text_in_graphml_and_pictures(survey, capsys, tmp_path):
    graphml, picture = tmp_path / "n.graphml", tmp_path / "n.svg"
    arcs = learn(capsys, survey[0], "--out", graphml, "--out", picture)["arcs"]
    graph = ElementTree.parse(graphml).find("{*}graph")
    assert graph.get("edgedefault") == "directed"
    assert [node.get("id") for node in graph.findall("{*}node")] == NAMES
    edges = [[edge.get("source"), edge.get("target")] for edge in graph.findall("{*}edge")]
    assert sorted(edges) == sorted(arcs)
    assert ElementTree.parse(picture).getroot().tag.endswith("svg")
    assert "$\\bad{$" in picture.read_text()


def test_bif_holds_the_frequencies_of_the_table(survey, capsys, tmp_path):
    path, bits = survey
    arcs = learn(capsys, path, "--out", tmp_path / "n.bif")["arcs"]
    text = (tmp_path / "n.bif").read_text()
    variables = re.findall(r'variable (\w+) {\n.*\n(?:  property label = "([\w% ]*)" ;\n)?}', text)
    assert [unquote(label) or word for word, label in variables] == NAMES
    words, found = [word for word, _ in variables], []
    for child, parents, body in re.findall(r"probability \( (\w+)(.*) \) {([^}]*)}", text):
        child, parents = words.index(child), list(map(words.index, re.findall(r"\w+", parents)))
        found += [[NAMES[parent], NAMES[child]] for parent in parents]
        rows = re.findall(r"(?:table|\((.*)\)) \S+, (\S+);", body)
        assert len(rows) == 2 ** len(parents)
        for states, p in rows:
            given_bits = [state == "yes" for state in re.findall(r"\w+", states)]
            if (matching := (bits[:, parents] == given_bits).all(axis=1)).any():
                assert float(p) == pytest.approx(bits[matching, child].mean())
    assert sorted(found) == sorted(arcs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "n.txt"], "must end in"),
        (["--out", "no/such/n.bif"], "no folder"),
        (["--alpha", "-1"], "alpha must be"),
        (["--ignore", "nobody"], "no column 'nobody'"),
    ],
)
def test_bad_options(survey, capsys, options, cause):
    assert main(["learn", str(survey[0]), *options]) == 2
    assert cause in capsys.readouterr().err


def test_the_samples_of_asia(shared, capsys):
    arcs = learn(capsys, shared / "bn" / "asia.txt")["arcs"]
    true = re.findall(r"(X\d) --> (X\d)", (shared / "bn" / "asia.graph.txt").read_text())
    assert len(set(map(frozenset, true)) & set(map(frozenset, arcs))) >= 7


def test_bif_keeps_values_that_are_no_words(save, capsys, tmp_path):
    learn(capsys, save("spin,answer\n-1,是\n1,否\n"), "--out", tmp_path / "n.bif")
    text = (tmp_path / "n.bif").read_text()
    assert text.isascii() and "{ minus_1, 1 }" in text
    assert list(map(unquote, re.findall('states = "(.*)"', text))) == ["-1,1", "否,是"]
