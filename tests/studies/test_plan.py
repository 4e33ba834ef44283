"""From overrides and files to cells."""

import pytest

from eda_core import InputError
from orchestration.config.formulas import evaluate
from orchestration.study import plan_study

from .conftest import write

ALPHA = """
    name: alpha
    trials: 20
    grid:
      algorithm: [fda, lfda]
      algorithm.alpha: [0.25, 0.5]
      problem: [isopeak]
      problem.n: [25, 45]
      population: [500, 2000]
"""
CNF = "p cnf 3 2\n1 -2 0\n2 3 0\n"


def cells(*overrides, study=None):
    return [entry.settings for entry in plan_study(study, overrides).entries]


def values(key, *overrides, study=None):
    return [cell.get(key) for cell in cells(*overrides, study=study)]


def test_an_axis_applies_only_where_its_setting_exists():
    assert values("algorithm", study=write("alpha.yaml", ALPHA)) == ["fda"] * 4 + ["lfda"] * 8


def test_overrides_give_the_cells_of_the_file():
    typed = "algorithm=fda,lfda problem=isopeak problem.n=25,45 algorithm.alpha=0.25,0.5"
    assert cells(*typed.split(), "population=500,2000") == cells(study=write("a.yml", ALPHA))


def test_overrides_replace_narrow_and_remove_axes():
    study = write("alpha.yaml", ALPHA)
    assert values("n", "algorithm=fda", "population=100", study=study) == [25, 45]
    assert set(values("algorithm.alpha", "~algorithm.alpha", study=study)) == {None, 0.5}


def test_a_union_pairs_values_and_shares_the_top_level():
    study = """
        algorithm: {name: lfda, alpha: 1}
        stop: {max_evaluations: 1e4}
        grid:
          - {problem.n: 25, population: 100}
          - {problem.n: 50, population: 200, trials: 7}
          - {problem.n: 25, population: 100, trials: 30}
    """
    entries = plan_study(write("pairs.yaml", study)).entries
    assert [(e.settings["n"], e.recipe.population, e.trials) for e in entries] == [
        (25, 100, 30),
        (50, 200, 7),
    ]
    assert all(entry.recipe.stop["max_evaluations"] == 10_000 for entry in entries)


def test_a_file_composes_with_a_defaults_list_and_interpolations():
    write("base.yaml", "problem: onemax\nproblem.n: 12\ntrials: 4")
    study = write("top.yaml", "defaults: [base, _self_]\npopulation: ${trials}")
    assert [(c["problem"], c["n"], c["population"]) for c in cells(study=study)] == [
        ("onemax", 12, 4)
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_as_a_clean_one(folder, encoding):
    clean = write("alpha.yaml", ALPHA)
    (folder / "saved.yaml").write_bytes(clean.read_text().replace("\n", "\r\n").encode(encoding))
    assert cells(study="saved.yaml") == cells(study=clean)


def test_with_no_study_or_choice_the_quickstart_runs():
    plan = plan_study(None, ["trials=3"])
    assert plan.definition.name == "quickstart"
    assert plan.searches
    assert {entry.settings["algorithm"] for entry in plan.entries} == {"fda", "lfda"}


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("population=range(10,40,10)", [10, 20, 30]),
        ("population=[10,20]", [10, 20]),
        ("+population=1e2", [100]),
        ("population=4*n,'2*n'", [100, 50]),
        ("population=ceil(sqrt(n)*log(n)),max(n,30),n^2", [17, 30, 625]),
        ("algorithm.alpha=range(0.1,0.35,0.1)", [0.1, 0.2, 0.3]),
        ("algorithm.margin=1/n", [0.04]),
        ("problem.shuffle=null,3", [None, 3]),
    ],
)
def test_the_grammar(override, expected):
    key = override.partition("=")[0].lstrip("+")
    assert values(key, "algorithm=lfda", "problem.n=25", override) == expected


def test_a_formula_stays_beside_its_value():
    found = cells("problem=onemax", "problem.n=10,20", "population=4*n")
    assert [(c["population"], c["population_formula"]) for c in found] == [(40, "4*n"), (80, "4*n")]


@pytest.mark.parametrize(
    "text",
    ["__import__('os')", "n.real", "9**9**9", "1/0", "m", "[n]", "", "(-n)**0.5", "n*" * 200],
)
def test_a_formula_is_only_arithmetic(text):
    with pytest.raises(InputError, match="population="):
        evaluate("population", text, 10)


def test_a_pattern_is_an_axis_of_files_found_beside_the_study():
    for number in (10, 2, 1):
        write(f"sat/uf-{number}.cnf", f"c {number}\n{CNF}")
    study = write("sat/all.yaml", "problem: file\nproblem.path: uf-*.cnf")
    assert values("problem.path", study=study) == ["uf-1.cnf", "uf-2.cnf", "uf-10.cnf"]
    assert values("n", "problem=file", "problem.path=sat/uf-[12].cnf") == [3, 3]


def test_unsuitable_cells_are_skipped_and_listed(capfd):
    write("my.py", "def f(x): return x.sum()")
    box = ["problem=function", "problem.function=my.py:f", "problem.n=8", "population=10,20"]
    assert values("algorithm", "algorithm=fda,umda", *box) == ["umda", "umda"]
    assert "Skipping 2 cells of algorithm=fda" in capfd.readouterr().err
    with pytest.raises(InputError, match="algorithm=fda"):
        cells("algorithm=fda", *box)


def test_a_search_starts_where_the_algorithm_can():
    plan = plan_study(None, ["algorithm=fda", "algorithm.selected=37", "population=search"])
    assert [search.smallest for search in plan.searches.values()] == [37]


def test_a_dry_run_lists_cells_and_stores_nothing(eda, folder):
    write("alpha.yaml", ALPHA)
    assert len(eda("run", "--dry-run", "alpha.yaml").out.splitlines()) == 13
    counts = eda("run", "alpha.yaml", "-m", "--json", "population=50", "--dry-run").json
    assert counts == {"cells": 6, "ran": 0, "reused": 0, "failed": 0}
    assert not (folder / "eda-runs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("algorithm=lfda algorithm.alpah=1", "'algorithm.alpha'"),
        ("algorithm=lfda alpha=1", "'algorithm.alpha'"),
        ("algorithm=fda algorithm.alpha=1", "algorithm.alpha"),
        ("algorithm=lfad", "'lfda'"),
        ("problem=isopeek", "'isopeak'"),
        ("popluation=5", "'population'"),
        ("stop.max_evals=5", "'stop.max_evaluations'"),
        ("quickstrat", "'quickstart'"),
        ("problem=dec5 problem.n=25,27", "25 or 30"),
        ("algorithm=lfda algorithm.alpha=0.5,-1", "alpha must be at least 0"),
        ("algorithm=lfda algorithm.tau=0", "tau must be above 0"),
        ("algorithm=lfda algorithm.tau=high", "neither a number"),
        ("algorithm=lfda algorithm.alpha=nan", "algorithm.alpha"),
        ("population=1", "population must be at least 2"),
        ("population=2.5", "whole number"),
        ("population=1e12", "at most"),
        ("population=range(2,1e12,1)", "100,000"),
        ("population=range(2,1000) seed=range(1000)", "100,000"),
        ("population=interval(1,9)", "range("),
        ("trials=0", "trials"),
        ("trials=1e9", "100,000,000"),
        ("seed=-1", "seed"),
        ("workers=0", "workers"),
        ("timeout=soon", "timeout"),
        ("name=a,b", "one value"),
        ("trials=", "KEY=VALUE"),
        ("quickstart trials 5", "KEY=VALUE"),
        ("--fast", "--help"),
        ("search.method=guess", "bisection"),
        ("problem=flat population=search", "stop.target"),
        ("problem=file", "needs problem.path"),
        ("problem=file problem.path=none.cnf", "no file none.cnf"),
        ("problem=file problem.path=*.wcnf", "No file matches"),
        ("problem=file problem.path=bad.cnf", "bad.cnf"),
        ("problem=function problem.n=5 problem.function=f", "FILE.py:NAME"),
        ("problem=function problem.n=5 problem.function=good.py:fit", "'fitness'"),
        ("problem=function problem.n=5 problem.function=bad.py:f", "bad.py, line 2"),
        ("algorithm=good.py:fitness", "needs algorithm.x"),
        ("missing.yaml", "no file missing.yaml"),
        ("broken.yaml", "line 1"),
        ("list.yaml", "key: value"),
        ("empty.yaml", "key: value"),
        ("problem=null", "no values"),
        ("empty-axis.yaml", "no values"),
        ("escape.yaml", "damaged"),
    ],
)
def test_bad_input_gets_one_message_and_stores_nothing(eda, folder, arguments, words):
    write("bad.cnf", "p cnf 3 1\n1 x 0\n")
    write("good.py", "def fitness(x): return 0")
    write("bad.py", "import math\nmath.sqrt(-1)")
    write("broken.yaml", "grid: [a, b")
    write("list.yaml", "- 1")
    write("empty.yaml", "")
    write("empty-axis.yaml", "population: []")
    write("escape.yaml", "files: {my.py: {../my.py: !!binary AAAA}}")
    status, out, err = eda("run", *arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert words in err
    assert "eda-files" not in err
    assert not (folder / "eda-runs").exists()
