"""The sense of a file's function, its constants, and the entries that it leaves out."""

import json

import numpy as np
import pytest

import eda_core as eda
from orchestration.cli import main
from tests.problems.slow import every_string

QUBO = "3 5\n1 1 -4\n2 2 3\n3 3 -2\n1 2 6\n2 3 -1\n"  # From −6 at 101 to 11 at 110.
TRIANGLE = "3 3\n1 2 1\n2 3 -2\n1 3 5\n"
QBSOLV = "p qubo 0 3 2 1\n0 0 -4\n2 2 1\n0 1 7\n"
WCNF = "p wcnf 3 3 9\n9 1 0\n2 -1 2 0\n3 -2 3 0\n"
CNF, METIS = "p cnf 3 2\n1 -2 0\n2 3 0\n", "3 2\n2\n1 3\n2\n"
ROWS = every_string(3)
WITH_A_CHOICE = [
    (QUBO, "biqmac"),
    ("1\n" + QUBO, "orlib"),
    (QBSOLV, "qbsolv"),
    ("0 0 -4\n1 2 3\n", "coo"),
    (TRIANGLE, "maxcut"),
    (TRIANGLE, "ising"),
    ("-3 111\n2\n0 1 1\n1 2 2\n", "ising"),
]


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(("text", "format"), WITH_A_CHOICE)
def test_the_sense_changes_the_optimum_and_no_value(read, text, format, minimize):
    values = read(text, format, shuffle=2)(ROWS)
    problem = read(text, format, shuffle=2, minimize=minimize)
    assert problem(ROWS).tolist() == values.tolist()
    best = values.min() if minimize else values.max()
    assert problem.optimum == eda.maximize_exactly(problem).best_f == best


@pytest.mark.parametrize(
    ("text", "format", "own"), [(CNF, "cnf", False), (WCNF, "wcnf", True), (METIS, "metis", True)]
)
def test_a_format_with_one_sense_takes_only_that(read, text, format, own):
    assert read(text, format, minimize=own).minimize is own
    with pytest.raises(eda.InputError, match=f"always.*Leave out --{'max' if own else 'min'}imize"):
        read(text, format, minimize=not own)


@pytest.mark.parametrize(
    "comment",
    [
        "# ObjectiveOffset 40",
        "c ObjectiveOffset 4e1\nc Vars Non-zeros",
        "%objective offset:\t+40.0 ",
        "# scale : 1.0\n# offset : 40.0",
        "# Constant term of objective = 40.00",
        "constant 40",
    ],
)
def test_an_offset_is_counted(read, caplog, comment):
    for text in [f"{comment}\n{QUBO}", QUBO + comment]:
        assert read(text, "biqmac").optimum == 34
    assert not caplog.text


@pytest.mark.parametrize("header", ["# ObjectiveOffset 40\n", "c ObjectiveOffset 40\np "])
def test_zimpl_s_comment_tells_the_format(read, header):
    result = eda.optimize(read(header + QUBO))
    assert (result.best_f, result.best_x.tolist()) == (34, [1, 0, 1])
    assert read(header + QUBO, minimize=False).optimum == 51


@pytest.mark.parametrize(("text", "format"), [*WITH_A_CHOICE, (WCNF, "wcnf")])
def test_an_offset_moves_every_value_and_the_target(read, text, format):
    plain = read(text, format, shuffle=1)
    moved = read("c offset -2.5\n" + text, format, shuffle=1)
    assert moved(ROWS).tolist() == (plain(ROWS) - 2.5).tolist()
    assert (moved.optimum, moved.minimize) == (plain.optimum - 2.5, plain.minimize)


def test_a_scale_multiplies_the_entries_and_the_offset(read):
    problem = read("c scale : 0.5\nc offset : 10.0\n" + QBSOLV)
    assert problem(ROWS).tolist() == ((read(QBSOLV)(ROWS) + 10) / 2).tolist()


def test_a_torus_with_an_offset_keeps_its_grid(read):
    edges = eda.problems.Ising(9).edges + 1
    text = "\n".join(["9 18", *(f"{i} {j} 1" for i, j in edges)])
    plain, moved = (read(top + text, "ising", shuffle=3) for top in ("", "# offset 1\n"))
    assert plain.grid.shape == (3, 3) and np.array_equal(moved.grid, plain.grid)


@pytest.mark.parametrize(
    ("comment", "text", "format", "cause"),
    [
        ("# ObjectiveOffset 1,5", QUBO, "biqmac", "'1,5' is not a number"),
        ("# scale 100", QUBO, "biqmac", "scale is not counted"),
        ("c offset 3", CNF, "cnf", "offset is not counted"),
        ("% offset 3", METIS, "metis", "offset is not counted"),
    ],
)
def test_a_constant_that_is_not_counted_is_reported(read, caplog, comment, text, format, cause):
    assert read(f"{comment}\n{text}", format)(ROWS).tolist() == read(text, format)(ROWS).tolist()
    assert "line 1" in caplog.text and cause in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# ObjectiveOffset 1\n# offset 2\n" + QUBO, "line 2: line 1 has stated the offset"),
        ("# ObjectiveOffset 1e999\n" + QUBO, "line 1: the offset is too large"),
        (f"2\n{QUBO}# offset 2\n{QUBO}", "line 8: .*one instance or for all"),
    ],
)
def test_a_doubtful_constant_is_refused(read, text, cause):
    with pytest.raises(eda.InputError, match=cause):
        read(text, instance=1)


@pytest.mark.parametrize(
    ("text", "format", "optimum", "message"),
    [
        (QUBO, "maxcut", 6, "line 2: this diagonal entry is left out, as are 2 more"),
        ("p edge 2 2\ne 1 2\ne 2 2\n", "bisection", 1, "line 3: this diagonal entry is left out"),
        ("p edge 2 1\nn 1 7\nn 2 3\ne 1 2\n", "maxcut", 1, "line 2: the weights of vertices"),
        ("p edge 2 2\ne 1 2\ne 2 1\n", "maxcut", 1, "line 3: this edge stood above"),
        ("p edge 2 1\ne 1 2\ne 2 1\n", "maxcut", 1, "line 3: this edge stood above"),
        ("2 1 100\n4 2\n5 1\n", "bisection", 1, "line 1: the sizes of vertices"),
    ],
)
def test_entries_that_are_left_out_are_reported(read, caplog, text, format, optimum, message):
    assert read(text, format).optimum == optimum
    assert message in caplog.text


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    """Run a study of a file, and give the seeds and the best values of its trials."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDA_HOME", str(tmp_path / "home"))

    def study(text, *settings):
        (tmp_path / "q.txt").write_text(text)
        problem = ["problem=file", "problem.path=q.txt", "problem.format=biqmac", *settings]
        rest = ["algorithm=umda", "population=50", "trials=1", "workers=1", "mlflow=false"]
        assert main(["run", *problem, *rest, "name=q"]) == 0
        capsys.readouterr()
        assert main(["results", "q", "--table", "trials", "--format", "json"]) == 0
        return {row["seed"]: row["best_f"] for row in json.loads(capsys.readouterr().out)}

    return study


def test_a_study_may_choose_the_sense(study):
    assert sorted(study(QUBO, "problem.minimize=true,false").values()) == [-6, 11]


@pytest.mark.parametrize(
    ("comment", "stored", "best"),
    [
        ("", 798316324086, -6),
        ("# ObjectiveOffset 0\n", 179732378134180, -6),
        ("# ObjectiveOffset 40\n", 70949830267473, 34),
    ],
)
def test_stored_trials_are_current_unless_they_lack_a_constant(study, comment, stored, best):
    """A seed hashes the problem's identity. `stored` is that of a release that gave −6 thrice."""
    ((seed, found),) = study(comment + QUBO).items()
    assert (found, seed == stored) == (best, best == -6)
