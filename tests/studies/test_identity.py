"""What makes two cells the same, and what makes them differ."""

import pytest

import eda_core
from orchestration.recipes import Part, Recipe, identify
from orchestration.study import plan_study

from .conftest import write

CELL = ["algorithm=lfda", "problem=dec5", "population=100"]


def recipe(*overrides):
    (entry,) = plan_study(None, overrides).entries
    return entry.recipe


def function(reference, *more):
    return recipe("problem=function", f"problem.function={reference}", "problem.n=8", *more).hash


def test_hashes_and_seeds_are_pinned(monkeypatch):
    """If these change, every store in the world loses its trials."""
    monkeypatch.setattr(eda_core, "ENGINE_VERSION", 1)
    algorithm, problem = (Part("", {}, {}, identify({"setting": value})) for value in (0.5, 25))
    pinned = Recipe(algorithm, problem, 100, {"target": None, "max_generations": 5}, 0)
    assert (pinned.hash, pinned.trial_seed(7)) == ("203c48875dcfe45b", 198353591730132)


@pytest.mark.parametrize(
    "same",
    [
        "name=other",
        "trials=999",
        "workers=1",
        "timeout=9",
        "algorithm.alpha=0.5",
        "population=4*n",
        "algorithm.prior=0",
        "algorithm.max_parents=8.0",
        "stop.target=null",
    ],
)
def test_what_decides_no_result_is_no_part_of_the_identity(same):
    assert recipe(*CELL, same).hash == recipe(*CELL).hash


@pytest.mark.parametrize(
    ("other", "paired"),
    [
        ("algorithm=fda", True),
        ("algorithm.alpha=0.25", True),
        ("stop.max_evaluations=500", True),
        ("seed=1", False),
        ("population=101", False),
        ("problem.n=30", False),
        ("problem.shuffle=0", False),
    ],
)
def test_seeds_depend_on_the_problem_and_the_population_alone(other, paired):
    first, second = recipe(*CELL), recipe(*CELL, other)
    assert first.hash != second.hash
    assert (first.trial_seed(3) == second.trial_seed(3)) == paired
    assert first.trial_seed(3) != first.trial_seed(4)


def test_a_new_engine_reuses_nothing(monkeypatch):
    before = recipe(*CELL).hash
    monkeypatch.setattr(eda_core, "ENGINE_VERSION", eda_core.ENGINE_VERSION + 1)
    assert recipe(*CELL).hash != before


def test_a_setting_added_later_stays_out_at_its_neutral_value(monkeypatch):
    def identities():
        return [recipe(*CELL, f"algorithm.prior={prior}").hash for prior in (0, 1)]

    hashed = identities()
    monkeypatch.setattr(eda_core.LFDA, "neutral_settings", {"prior": 0}, raising=False)
    assert [a == b for a, b in zip(hashed, identities(), strict=True)] == [False, True]


def test_an_instance_is_known_by_its_bytes():
    def instance(path):
        return recipe("problem=file", f"problem.path={path}").hash

    write("a.cnf", "p cnf 3 1\n1 -2 0\n")
    write("moved/b.copy.cnf", "p cnf 3 1\n1 -2 0\n")
    before = instance("a.cnf")
    assert instance("moved/b.copy.cnf") == before
    write("a.cnf", "p cnf 3 1\n1 -3 0\n")
    assert instance("a.cnf") != before


def test_two_functions_of_one_file_differ():
    write("my.py", "f = sum\ng = max")
    assert function("my.py:f") != function("my.py:g")
