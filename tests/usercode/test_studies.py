"""Users' code in whole studies, on real actors."""

import gc
import os
import shutil
import signal
import site
import subprocess
import sys
import textwrap
import threading
import weakref
from pathlib import Path

import psutil
import pytest
import ray
from pandas.testing import assert_frame_equal

import eda_core
from orchestration import run_study
from orchestration.config.studies import given_study
from orchestration.execution.trial import run_trial
from orchestration.study import plan_study
from orchestration.usercode.workspace import Workspace
from tests.services.support import wait_for
from tests.studies.conftest import EDA, results_of, run, write

pytestmark = pytest.mark.usefixtures("ray_session")
SMALL = ["algorithm=umda", "population=40", "trials=6", "stop.max_generations=30", "workers=1"]
FUNCTION = [*SMALL, "problem=function", "problem.function=my.py:f", "problem.n=20"]


def best(result):
    return result.ran, result.reused, result.trials["best_f"].max()


def on_the_modules_ray(**variables):
    return os.environ | {"RAY_ADDRESS": ray.get_runtime_context().gcs_address} | variables


def pip(*arguments):
    """Into a folder of libraries that only this test has."""
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    options = ["--no-build-isolation", "--force-reinstall", "--upgrade", "--prefix", "env"]
    subprocess.run([*command, *options, "--ignore-installed", *arguments], check=True)
    (libraries,) = Path("env").resolve().glob("lib/*/site-packages")
    return str(libraries)


@pytest.fixture
def install(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    return lambda *arguments: site.addsitedir(pip(*arguments))


def package(name, place, k):
    backend = '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"\n'
    write(f"../{name}/pyproject.toml", f'{backend}[project]\nname = "{name}"\nversion = "1.0"')
    version = f"import importlib.metadata as m; VERSION = m.version('{name}')"
    write(f"../{name}/{place}/__init__.py", f"{version}\nK = {k}")
    shutil.rmtree(f"../{name}/build", ignore_errors=True)


@pytest.mark.parametrize(
    ("name", "place", "options"),
    [("flat", "flat", ["-e"]), ("nested", "src/nested", ["-e"]), ("copied", "copied", [])],
)
def test_the_users_package_travels_and_its_edit_is_noticed(
    eda, folder, monkeypatch, install, name, place, options
):
    (folder / "study").mkdir()
    monkeypatch.chdir("study")
    write("my.py", f"import {name}\ndef f(x): return {name}.K * x.sum()")
    package(name, place, 1)
    install(*options, f"../{name}")
    assert best(run(*FUNCTION)) == (6, 0, 20)
    package(name, place, 7)
    if not options:
        assert best(run(*FUNCTION)) == (0, 6, 20)  # It is not installed yet.
        install(f"../{name}")
    edited = run(*FUNCTION)
    assert best(edited) == (6, 0, 140)
    trials = results_of(edited.trials)

    assert eda("export", "scratch", "--out", str(folder / "all.yaml")).status == 0
    monkeypatch.chdir(folder)
    for each in "study", name:
        shutil.rmtree(each)
    assert_frame_equal(results_of(run(study="all.yaml").trials), trials)


def test_an_upgraded_library_gets_a_message(folder, monkeypatch, capfd):
    def release(version):
        shutil.rmtree("site-packages", ignore_errors=True)
        write("site-packages/public.py", "K = 1")
        write(
            f"site-packages/public-{version}.dist-info/METADATA",
            f"Name: public\nVersion: {version}",
        )

    write("my.py", "def f(x):\n    try: import public\n    except ImportError: pass\n    return 1")
    monkeypatch.syspath_prepend(folder / "site-packages")
    release("1.0")
    run(*FUNCTION)
    release("2.0")
    assert run(*FUNCTION).reused == 6
    assert "ran with public 1.0 (now public 2.0)" in capfd.readouterr().err


def test_after_each_edit_exactly_the_affected_cells_run(eda, folder, monkeypatch):
    write(
        "my.py",
        """
        import importlib, os
        import eda_core as eda

        class Mine(eda.Problem):
            def __init__(self, source: str):
                super().__init__(4)
                self.source = source

            def values(self, rows):
                if self.source == "module":
                    return [importlib.import_module("hel" + "per").K] * len(rows)
                if self.source == "variable":
                    return [int(os.environ["SCALE"])] * len(rows)
                return [int(open(self.source).read())] * len(rows)
        """,
    )
    data = folder.parent / f"{folder.name}.txt"
    secret = "31415926535"
    write("helper.py", "K = 1")
    write(data, "2")
    monkeypatch.setenv("SCALE", "3")
    study = [*SMALL, "problem=my.py:Mine", f"problem.source=module,{data},variable", "name=s"]

    def again():
        result = run(*study)
        return result.ran, list(result.cells["best_f_mean"])

    assert again() == (18, [1, 2, 3])
    write("helper.py", "K = 10")
    for command in ["status"], ["results", "s"], ["report", "s", "--figures", "0"]:
        assert "Changed since 's' ran: helper.py." in eda(*command).err
    assert "helper.py" in Path("report.html").read_text()
    assert eda("status", "--format", "json").json[0]["state"] == "outdated"
    assert again() == (6, [10, 2, 3])
    assert "Changed" not in eda("status").err
    write(data, "271828182845")
    monkeypatch.setenv("SCALE", secret)
    assert again() == (12, [10, 271828182845, int(secret)])
    write("helper.py", "K = 1  # as at first")
    Path("my.py").write_text(f"# A comment.\n{Path('my.py').read_text()}")
    assert again() == (0, [1, 271828182845, int(secret)])

    exported = eda("export", "s").out
    copies = given_study(write("all.yaml", exported)).bundle.files
    everything = [Path("eda-runs/store.db").read_bytes(), repr(copies).encode(), exported.encode()]
    assert not any(
        text in each for each in everything for text in (secret.encode(), b"271828182845")
    )
    (trial,) = set(run(*study).trials.query("index == 0 and best_f == 31415926535")["trial"])
    assert eda("replay", trial).status == 0
    monkeypatch.delenv("SCALE")
    assert "$SCALE" in eda("replay", trial).err


STATEFUL = """
    import numpy as np
    import eda_core as eda

    rng = np.random.default_rng(42)
    W = np.random.rand(20)
    memo = {}

    def noisy(x):
        return x @ W + rng.normal()

    class Scaled(eda.Problem):
        def __init__(self, k: int = 1, noise: float = 0.0):
            super().__init__(6)
            self.k, self.noise, self.rng = k, noise, np.random.default_rng(0)

        def values(self, rows):
            known = [memo.setdefault(row.tobytes(), self.k * row.sum()) for row in rows]
            return known + self.noise * self.rng.random(len(rows))
"""


def test_state_in_the_code_does_not_make_results_rest_on_the_workers(eda, monkeypatch):
    write("my.py", STATEFUL)
    blocks = [
        {"problem": "function", "problem.function": "my.py:noisy", "problem.n": 20},
        {"problem": "my.py:Scaled", "problem.k": [1, 100], "problem.noise": [0, 1]},
    ]
    results = []
    for workers in 1, 2:
        monkeypatch.setenv("EDA_HOME", f"on-{workers}")
        results.append(run(*SMALL, "trials=30", f"workers={workers}", study={"grid": blocks}))
    one, two = (results_of(each.trials) for each in results)
    assert_frame_equal(one, two)
    assert list(results[1].cells.query("`problem.noise` == 0")["best_f_mean"]) == [6, 600]
    for trial in two["trial"][[29, 89]]:
        assert eda("replay", trial).status == 0


def test_entropy_is_said_once(capfd):
    write("my.py", "import os\ndef f(x): return os.urandom(1)[0]")
    run(*FUNCTION, "workers=2", "seed=1,2")
    assert capfd.readouterr().err.count("draws on the system's entropy") == 1


def test_a_swallowed_timeout_is_a_timeout_and_the_last_output_stays(eda):
    slow = """
        import time
        def f(x):
            try:
                print("x" * 10**6, "step 17")
                time.sleep(5)
                return 1
            except:
                return 0
    """
    write("my.py", slow)
    result = run(*FUNCTION, "trials=1", "timeout=1")
    assert (result.ran, result.failed) == (0, 1)
    (trial,) = result.trials.itertuples()
    assert trial.error.startswith("Timeout")
    assert trial.output.endswith("xx step 17\n") and len(trial.output) <= 4000


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_behind(eda, folder, tmp_path_factory, ending):
    write(
        "my.py",
        "import time\ndef f(x):\n    print('x' * 10**6)\n    time.sleep(0.01)\n    return 0",
    )
    scratch = tmp_path_factory.mktemp("t").parents[2] / f"eda{os.getpid()}"
    scratch.mkdir()
    command = [*EDA, "run", *FUNCTION, "trials=9999", "stop.max_generations=1", "mlflow=false"]
    try:
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as driver:
            wait_for(
                lambda: any(row["done"] for row in eda("status", "--format", "json").json), driver
            )
            started = psutil.Process(driver.pid).children(recursive=True)
            driver.send_signal(ending)
        wait_for(lambda: not list(scratch.glob("eda-*")))
        assert sum(file.stat().st_size for file in scratch.rglob("*") if file.is_file()) < 5e6
        assert not [
            p for p in psutil.process_iter(["cmdline"]) if str(scratch / "eda-") in str(p.info)
        ]
    finally:
        for each in filter(psutil.Process.is_running, started):
            each.kill()  # Ray's agents outlive a killed driver for a minute.
        shutil.rmtree(scratch)


def test_a_script_without_a_guard_runs_or_says_what_to_do():
    script = """
        import sys, orchestration
        def f(x): return x.sum()
        function = "script.py:f" if sys.argv[1:] else f
        study = {"problem": "function", "problem.function": function, "problem.n": 5}
        print(orchestration.run_study(study, ["trials=2", "mlflow=false", "workers=1"]).ran)
    """
    write("script.py", script)

    def python(*arguments):
        command = [sys.executable, "script.py", *arguments]
        return subprocess.run(command, env=on_the_modules_ray(), capture_output=True, text=True)

    assert python().stdout == "2\n"
    assert 'under `if __name__ == "__main__":`' in python("by name").stderr


NOTEBOOK = """
    import dataclasses, functools
    import numba, numpy as np
    import eda_core as eda

    WEIGHTS = np.arange(6) * {k}
    NAMES = {{"a", "b", "c"}}

    @functools.cache
    def offset():
        return len(NAMES)

    @numba.njit
    def total(x, weights):
        return (x * weights).sum()

    def f(x):
        {comment}
        return total(x, WEIGHTS) + offset()

    class Mine(eda.Problem):
        def __init__(self, n: int = 6):
            super().__init__(n)

        def values(self, rows):
            return rows @ WEIGHTS

    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Greedy(eda.UMDA):
        tau: float = 0.2
"""


def notebook(k=1, comment=""):
    """A namespace whose code has no file."""
    scope = {"__name__": "__main__"}
    exec(textwrap.dedent(NOTEBOOK).format(k=k, comment=comment), scope)
    return scope


def test_functions_and_classes_of_a_notebook_run_in_a_dict(eda, monkeypatch):
    def study(cells):
        blocks = [
            {"problem": {"function": [cells["f"], lambda x: -1], "n": 6}},
            {"problem": cells["Mine"], "algorithm": [cells["Greedy"], eda_core.UMDA(tau=0.5)]},
            {"problem": eda_core.Function(sum, 3), "algorithm": eda_core.FDA},
        ]
        common = {
            "algorithm": "umda",
            "population": 40,
            "trials": 2,
            "stop": {"max_generations": 9},
        }
        return run_study(common | {"grid": blocks, "mlflow": False, "workers": 1})

    first = study(notebook())
    assert list(first.cells["best_f_mean"]) == [18, -1, 15, 15]
    assert list(first.cells["algorithm"]) == ["umda", "umda", "__main__:Greedy", "umda"]
    assert list(first.cells["algorithm.tau"]) == [0.3, 0.3, 0.2, 0.5]
    assert study(notebook(comment='"""Weighs."""  # A comment.\n\n')).ran == 0
    changed = study(notebook(k=2))
    assert (changed.ran, list(changed.cells["best_f_mean"])) == (6, [33, -1, 30, 30])
    assert eda("replay", first.trials["trial"][0]).status == 0
    assert eda("export", first.definition, "--out", "all.yaml").status == 0
    assert run(study="all.yaml").reused == 8


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(eda_core.InputError, match=r"lambda cannot be sent .* '_thread\.lock'"):
        run_study({"problem": {"function": lambda x: lock.locked(), "n": 2}})


def test_the_same_code_in_two_folders_reads_its_own_files():
    for name, value in ("a", 1), ("b", 2):
        write(f"{name}/my.py", "def f(x): return int(open('k').read())")
        write(f"{name}/k", str(value))
    study = [*FUNCTION, "problem.function=a/my.py:f,b/my.py:f"]
    assert list(run(*study).cells["best_f_mean"]) == [1, 2]
    assert best(run(*study, "problem.function=b/my.py:f")) == (0, 6, 2)


def test_a_search_on_edited_code_is_another_and_the_first_stays():
    write("my.py", "def f(x): return x[: int(open('k').read())].all()")
    search = ["population=search", "search.method=bisection", "search.runs=5", "stop.target=1"]
    results = []
    for k in 1, 9:
        write("k", str(k))
        results.append(run(*FUNCTION, *search, "stop.max_generations=0"))
    assert results[1].reused == 0
    assert results[0].searches["n95"][0] < 10 < 100 < results[1].searches["n95"][0]


def test_a_stored_study_goes_on_with_the_code_as_it_is_or_with_its_copies(eda):
    write("my.py", "import helper\ndef f(x): return helper.K")
    write("helper.py", "K = 1")
    run(*FUNCTION, "name=s")
    write("helper.py", "K = 2")
    assert best(run(study="s")) == (6, 0, 2)
    for name in "my.py", "helper.py":
        Path(name).unlink()
    done = eda("run", "s", "trials=8", "--json")
    assert (done.json["ran"], done.json["reused"]) == (2, 6)
    assert "the store's copies" in done.err


def test_an_actor_keeps_one_instance():
    (entry,) = plan_study(None, ["problem=maxcut", "problem.instance=trial"]).entries
    workspace = Workspace(bytes)
    gc.disable()
    try:
        built = []
        for index in range(3):
            run_trial(workspace, entry.recipe, index, "")
            built.append(weakref.ref(workspace.build("problem", entry.recipe.problem, index)))
        assert [each() is not None for each in built] == [False, False, True]
    finally:
        gc.enable()


def test_a_study_takes_a_space_and_constraints_and_notices_their_edits(eda):
    def code(ones, limit):
        write("my.py", "def f(x):\n    return x @ range(20)\n")
        write("rules.py", f"def g(x):\n    return x[15:].sum() - {limit}\n")
        write("space.py", f"from eda_core import spaces\nS = spaces.Subsets(20, {ones})\n")

    settings = ["algorithm=auto", "problem=function", "problem.function=my.py:f", "trials=2"]
    settings += ["problem.space=space.py:S", "problem.constraints=rules.py:g"]
    settings += ["problem.noisy=false", "stop.max_evaluations=500", "workers=1"]
    code(2, 1)
    assert best(run(*settings)) == (2, 0, 19 + 14)
    assert best(run(*settings)) == (0, 2, 19 + 14)
    code(2, 0)
    assert best(run(*settings)) == (2, 0, 14 + 13)
    code(3, 0)
    result = run(*settings)
    assert best(result) == (2, 0, 14 + 13 + 12)
    assert eda("replay", result.trials["trial"].iloc[0]).status == 0
