"""Config as Hydra's users write it."""

import shutil
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import yaml
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from eda_core import InputError
from orchestration.home import CONF
from orchestration.study import plan_study

from .conftest import write


def cells(keys, *overrides, study=None):
    found = [
        [e.settings.get(key) for key in keys.split()] for e in plan_study(study, overrides).entries
    ]
    return [tuple(row) if len(row) > 1 else row[0] for row in found]


def study(text, name="s.yaml"):
    return write(name, text)


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        ("problem: {name: onemax, n: 10}\npopulation: ${problem.n}", []),
        ("problem: onemax\nproblem.n: 10\npopulation: ${problem.n}", []),
        ("problem: onemax", ["population=${problem.n}"]),
        ("problem: onemax\ngrid:\n  - population: ${problem.n}", []),
        ("problem: onemax\nsize: ${problem.n}\npopulation: ${size}", []),
        ("problem: onemax\npopulation: ${oc.select:problem.n,5}", []),
    ],
)
def test_an_interpolation_is_resolved_for_each_cell_after_the_overrides(text, overrides):
    assert cells("n population", "problem.n=20,40", *overrides, study=study(text)) == [
        (20, 20),
        (40, 40),
    ]


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("problem: [trap, ising]\npopulation: 2*${problem.n}", "population", [100, 200]),
        ("population: n+10\nstop.max_evaluations: 2*${population}", "stop.max_evaluations", [120]),
        ("algorithm.tau: ${algorithm.alpha}", "algorithm.tau", [0.5]),
        ("algorithm: {alpha: [0.2, 0.4], tau: '${.alpha}'}", "algorithm.tau", [0.2, 0.4]),
        (
            "size: [10, 20]\nproblem.n: ${size}\npopulation: ${size}",
            "n population",
            [(10, 10), (20, 20)],
        ),
        ("sizes: [10, 20]\npopulation: ${sizes[1]}", "population", [20]),
        ("count: 3\nseed: range(${count})", "study_seed", [0, 1, 2]),
        ("limits: {max_generations: 7}\nstop: ${limits}", "stop.max_generations", [7]),
        ("blocks: [{population: 8}, {population: 9}]\ngrid: ${blocks}", "population", [8, 9]),
        (
            "which: [onemax, dec3]\nproblem: ${which}\nsize: {onemax: 7, dec3: 9}\n"
            "problem.n: ${size.${problem}}",
            "problem n",
            [("onemax", 7), ("dec3", 9)],
        ),
        ("problem: file\nproblem.path: a.cnf\npopulation: 4*${problem.n}", "population", [12]),
        ("problem: file\nproblem.path: ${hydra:runtime.cwd}/a.cnf", "n", [3]),
        ("population: ${oc.env:SIZE,30}", "population", [30]),
    ],
)
def test_interpolations(text, keys, expected):
    write("a.cnf", "p cnf 3 1\n1 -2 0\n")
    assert cells(keys, study=study(text)) == expected


def test_the_name_may_be_an_interpolation():
    file = study("name: ${algorithm}-${problem.name}-${problem.n}-${now:%Y}")
    assert (
        plan_study(file, ["algorithm=umda"]).definition.name
        == f"umda-trap-50-{time.strftime('%Y')}"
    )


@pytest.mark.parametrize("ending", ["yaml", "yml"])
def test_a_child_adds_settings_to_the_choices_of_its_base(ending):
    write(f"base.{ending}", "algorithm: umda\nproblem: onemax")
    text = "defaults: [base, _self_]\nproblem: {n: 30}\nalgorithm: {elite: 2}"
    found = cells("algorithm problem n algorithm.elite", study=study(text, f"child.{ending}"))
    assert found == [("umda", "onemax", 30, 2)]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("[{algorithm: fda}]", "fda"),
        ("[{/algorithm: fda}, _self_]", "fda"),
        ("[algorithm/fda]", "fda"),
        ("[{override /algorithm: fda}]", "fda"),
        ("[named, {algorithm: fda}]", "fda"),
        ("[named, {override algorithm: fda}]", "fda"),
        ("[listed, _self_, {override algorithm: fda}]", "fda"),
        ("[listed, named]", "umda"),
        ("[{algorithm: fda}, {override hydra/launcher: basic}]", "fda"),
    ],
)
def test_a_defaults_list_chooses_and_labels_an_algorithm(entries, expected):
    write("named.yaml", "algorithm: umda")
    write("listed.yaml", "defaults: [{algorithm: pbil}]")
    file = study(f"defaults: {entries}")
    (entry,) = plan_study(file).entries
    assert (entry.settings["algorithm"], entry.recipe.algorithm.target[9:].lower()) == (
        expected,
    ) * 2
    assert cells("algorithm", "algorithm=ga,boa", study=file) == ["ga", "boa"]


APPLICATION = {
    "conf/config.yaml": """
        defaults:
          - algorithm: sparse
          - problem: dec3
          - budget: small
          - _self_
          - optional tuned: ${algorithm}_${problem}
        population: ${budget.population}
        stop: {max_evaluations: "${budget.evaluations}"}
        problem: {n: 12}
    """,
    "conf/algorithm/sparse.yaml": "defaults: [lfda]\nalpha: 1.0\ntau: 0.4",
    "conf/algorithm/dense.yaml": "defaults: [sparse, _self_]\nalpha: 0.1",
    "conf/budget/small.yaml": "population: 10\nevaluations: 100",
    "conf/budget/large.yaml": "defaults: [small]\nevaluations: 900",
    "conf/tuned/dense_onemax.yaml": "# @package _global_\npopulation: 77",
    "conf/experiment/late.yaml": """
        # @package _global_
        defaults:
          - override /algorithm: dense
          - override /budget: large
        algorithm: {tau: 0.2}
    """,
}


@pytest.fixture
def application():
    for name, text in APPLICATION.items():
        write(name, text)


@pytest.mark.parametrize(
    "overrides",
    [
        "",
        "algorithm=dense",
        "algorithm=dense problem=onemax",
        "budget=large budget.population=20",
        "+experiment=late",
        "+experiment=late algorithm=sparse budget=small algorithm.alpha=2",
    ],
)
def test_a_cell_is_what_hydra_itself_composes(application, folder, overrides):
    (entry,) = plan_study(None, overrides.split(), "conf").entries
    with initialize_config_dir(str(folder / "conf"), version_base=None):
        theirs = compose("config", [f"hydra.searchpath=['{CONF}']", *overrides.split()])
    assert entry.recipe.algorithm.target == theirs.algorithm._target_
    assert entry.recipe.problem.target == theirs.problem._target_
    for key in "population", "stop.max_evaluations", "algorithm.alpha", "algorithm.tau":
        assert entry.settings[key] == OmegaConf.select(theirs, key)
    assert entry.settings["n"] == theirs.problem.n


def test_the_users_own_groups_are_axes(application):
    file = "conf/config.yaml"
    assert cells("stop.max_evaluations", "budget=small,large", study=file) == [100, 900]
    assert cells("stop.max_evaluations", "budget=glob(*)", study=file) == [900, 100]
    assert cells("population", "population=5", study=file) == [5]
    write("conf/more.yaml", "defaults: [config]\ngrid: [{budget: large}, {seed: 1}]")
    assert cells("stop.max_evaluations study_seed", study="conf/more.yaml") == [(900, 0), (100, 1)]


@pytest.mark.parametrize(
    "arguments",
    [
        "--config-name config --config-dir conf",
        "-cn config.yaml -cp conf",
        "--config-name=config",
        "--config-dir conf",
    ],
)
def test_hydras_options_name_the_study(application, eda, arguments):
    assert "sparse    dec3 12         10" in eda("run", *arguments.split(), "--dry-run").out


def test_the_sweepers_params_are_overrides():
    text = """
        algorithm: umda
        hydra:
          mode: MULTIRUN
          sweeper:
            params:
              algorithm: fda,lfda
              +problem.n: range(10,25,5)
              population: ${problem.n}
    """
    expected = [(name, n, n) for name in ("fda", "lfda") for n in (10, 15, 20)]
    assert cells("algorithm n population", study=study(text)) == expected
    assert cells("n", "problem.n=5", "algorithm=fda", study="s.yaml") == [5]


def test_glob_study_and_searchpath():
    assert cells("algorithm", "algorithm=glob(*fda)") == ["fda", "lfda", "mnfda"]
    assert cells("algorithm", "algorithm=glob(*fda,exclude=l*)") == ["fda", "mnfda"]
    for name in "quickstart", "shakya/f6":
        assert plan_study(None, [f"+study={name}"]).entries == plan_study(name).entries
    write("far/algorithm/mine.yaml", "defaults: [umda]\nname: mine\ntau: 0.1")
    file = study("algorithm: mine\nhydra: {searchpath: ['file://far']}")
    assert cells("algorithm algorithm.tau", study=file) == [("mine", 0.1)]


def test_cfg_job_shows_every_setting_and_is_a_study(application, eda, folder):
    shown = eda("run", "conf/config.yaml", "algorithm.alpha=0.3", "--cfg", "job").out
    config = yaml.safe_load(shown)
    assert (
        config["algorithm"] | {"name": "sparse", "alpha": 0.3, "max_parents": 8}
        == config["algorithm"]
    )
    assert (config["population"], config["search"]["precision"]) == ("${budget.population}", 0.1)
    assert (
        eda("run", "conf/config.yaml", "--cfg", "job", "--resolve", "-p", "population").out
        == "10\n"
    )
    for arguments in ["conf/config.yaml"], ["quickstart"], ["muehlenbein/table3"]:
        copy = write("copy.yaml", eda("run", *arguments, "--cfg", "job").out)
        assert plan_study(copy).entries == plan_study(*arguments).entries
    assert not (folder / "eda-runs").exists()


@pytest.mark.parametrize("name", ["no", "1.10", "007", "1e3", "2027-01-02", "on"])
def test_a_name_stays_as_it_is_written(name):
    assert plan_study(study(f"name: {name}")).definition.name == name
    assert plan_study("s.yaml", [f"name={name}"]).definition.name == name


@pytest.mark.parametrize(
    "words", [["population=50,", "100"], ["population=50", ",", "100"], ["population=50, 100"]]
)
def test_spaces_in_a_list_on_the_command_line(eda, words):
    assert eda("run", "algorithm=umda", *words, "--dry-run", "--json").json["cells"] == 2


def test_a_class_of_ioh_is_a_problem():
    assert cells("n problem.instance", "problem=ioh.problem.OneMax", "problem.n=16") == [(16, 1)]


def test_a_key_may_hold_only_an_anchor():
    text = "shared: &s {algorithm: umda, population: 10}\ngrid: [*s, {<<: *s, population: 30}]"
    assert cells("population", study=study(text)) == [10, 30]
    with pytest.raises(InputError, match="Unknown key 'shared"):
        cells("population", study=study("shared: &s {population: 10}"))


def test_a_dict_is_a_study():
    given = {
        "problem": {"name": "onemax", "n": np.arange(4, 6)},
        "seed": range(2),
        "stop.target": np.float64(3),
    }
    expected = [(4, 0), (4, 1), (5, 0), (5, 1)]
    assert cells("n study_seed", study=given) == expected
    assert cells("population", study=OmegaConf.create({"population": "${trials}"})) == [20]


def test_a_path_is_looked_for_beside_the_file_that_has_it():
    write("shared/a.cnf", "p cnf 3 1\n1 -2 0\n")
    write("shared/sat.yaml", "# @package _global_\nproblem: {name: file, path: a.cnf}")
    assert cells("n", study=study("defaults: [shared/sat]")) == [3]
    shutil.move("shared/a.cnf", "a.cnf")
    assert cells("n", study="s.yaml") == [3]


LETTERS = "abcdefghijklmnopq"
PAIRS = list(pairwise(LETTERS))
REFUSED = {
    "population: 50,100": "Write [50, 100]",
    "grid: [{population: 50,100}]": "[50, 100]",
    "trials: 010": "octal",
    "population: ???": "needs population",
    "defaults: [{algorithm: '???'}]": "leaves algorithm open",
    "defaults: [{algorithm: [fda, lfda]}]": "algorithm: [fda, lfda]",
    "defaults: [{algorithm: lfad}]": "Did you mean 'lfda'",
    "defaults: [bsae]": "names bsae",
    "defaults: base": "must be a list",
    "defaults: [s]": "includes itself",
    "defaults: [{override hydra/launcher: joblib}]": "RAY_ADDRESS",
    "hydra: {run: {dir: out}}": "EDA_HOME",
    "hydra.job.chdir: true": "hydra.job.chdir",
    "hydra: {sweeper: {n_trials: 9}}": "hydra.sweeper.params",
    "hydra: {searchpath: [file://nowhere]}": "nowhere",
    "unused: 3": "Unknown key 'unused'",
    "population: ${nothing}": "'nothing'",
    "population: ${trials": "cannot be resolved",
    "population: ${seed}\nseed: ${population}": "refers to itself",
    "problem.n: 10\nproblem: {n: 20}": "written twice",
    "name: x${problem.n}\nproblem.n: [5, 10]": "one value",
    "problem: ioh.problem.OneMax": "needs problem.n",
    "problem: builtins.dict": "def make(n: int)",
    "problem: os.sep": "not a class",
    "problem: no.such.Thing": "Cannot import no.such.Thing",
    "population: &a [*a]": "hold themselves",
    "population: " + "[" * 2000 + "]" * 2000: "32 levels",
    "population: '" + "${" * 2000 + "a" + "}" * 2000 + "'": "nested brackets",
    "a: &a [1]\n" + "".join(f"{b}: &{b} [{f'*{a},' * 5}]\n" for a, b in PAIRS): "3,000,000 values",
    "a: &a {x: 1}\n" + "".join(f"{b}: &{b} {{x: *{a}, y: *{a}}}\n" for a, b in PAIRS): "5,000 keys",
    "name: ${q}\na: xx\n"
    + "".join(f"{b}: {f'${{{a}}}' * 5}\n" for a, b in PAIRS): "10,000 characters",
    "name: ${q}\na: xx\n"
    + "".join(f"{b}: {f'${{oc.select:{a}}}' * 3}\n" for a, b in PAIRS): "10,000",
}


@pytest.mark.parametrize("text", REFUSED, ids=lambda text: text[:40])
def test_what_cannot_be_honoured_is_refused_with_its_cause(eda, text):
    status, out, err = eda("run", str(study(text)), "--dry-run")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert REFUSED[text] in err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("hydra.run.dir=out", "EDA_HOME"),
        ("hydra/launcher=joblib", "RAY_ADDRESS"),
        ("algorithm=glob(x*)", "matches no option"),
        ("+study=quickstrat", "'quickstart'"),
        ("stop.max_evaluations=10,000", "Write 10000"),
        ("population=" + "[" * 2000, "nested brackets"),
        ("--config-dir nowhere", "no folder nowhere"),
        ("--cfg hydra", "job"),
        ("conf/config.yaml budget=huge", "large, small"),
        ("conf/config.yaml budget.evaluation=5", "budget.evaluation"),
        ("algorithm=typo", "'algorithm.alpha'"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_overrides_are_refused_with_their_cause(application, eda, arguments, words):
    Path("conf/algorithm/typo.yaml").write_text("defaults: [lfda]\nalpah: 1")
    status, out, err = eda("run", *arguments.split(), "--dry-run")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert words in err
