"""What users' code reads: it gets the user's own, and an edit is noticed."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eda_core import InputError
from orchestration.usercode.protocol import CodeError
from tests.studies.conftest import write
from tests.usercode.lab import by_hand, count_of, function


def text(name):
    return lambda value: write(name, f"{value}\n")


def module(name):
    return lambda value: write(name, f"K = {value}\n")


def database(value):
    with closing(sqlite3.connect("k.db")) as db, db:
        db.executescript(f"DROP TABLE IF EXISTS k; CREATE TABLE k AS SELECT {value}")


def script(value):
    write("sim.sh", f"#!/bin/sh\necho {value}\n").chmod(0o755)


READS = {
    "open": ("return int(open('k.txt').read())", text("k.txt")),
    "beside the file": ("return int((HERE / 'd/k.txt').read_text())", text("d/k.txt")),
    "resolved": ("return int((HERE.resolve() / 'k.txt').read_bytes())", text("k.txt")),
    "above the project": ("return int(open('../k.txt').read())", text("../k.txt")),
    "hidden": ("return int(open('.k').read())", text(".k")),
    "absolute": ("return int(open('{folder}/project/k.txt').read())", text("k.txt")),
    "absolute, outside": ("return int(open('{folder}/k.txt').read())", text("../k.txt")),
    "os.open": ("return int(os.read(os.open('k.txt', os.O_RDONLY), 9))", text("k.txt")),
    "FileIO": ("import io; return int(io.FileIO('k.txt').read())", text("k.txt")),
    "loadtxt": ("return float(np.loadtxt('k.txt'))", text("k.txt")),
    "np.load": ("return float(np.load('k.npy', mmap_mode='r')[0])", lambda k: np.save("k", [k])),
    "pandas": (
        "import pandas; return pandas.read_csv('k.csv.gz').k[0]",
        lambda value: pd.DataFrame({"k": [value]}).to_csv("k.csv.gz"),
    ),
    "linecache": ("import linecache; return int(linecache.getline('k.txt', 1))", text("k.txt")),
    "a library's compiled reader": (
        "import scipy.io; return scipy.io.mmread('k.mtx').item()",
        lambda value: write("k.mtx", f"%%MatrixMarket matrix array real general\n1 1\n{value}\n"),
    ),
    "ConfigParser": (
        "import configparser as c; p = c.ConfigParser(); p.read('k.ini')\n"
        "return p.getint('a', 'k', fallback=0)",
        lambda value: write("k.ini", f"[a]\nk = {value}"),
    ),
    "sqlite": (
        "import sqlite3; return sqlite3.connect('k.db').execute('SELECT * FROM k').fetchone()[0]",
        database,
    ),
    "size": ("return os.path.getsize('k')", lambda value: write("k", "x" * value)),
    "Path.glob": ("return len(list(Path().glob('*.csv')))", count_of("{}.csv")),
    "rglob": ("return sum(p.is_file() for p in HERE.rglob('*.csv'))", count_of("a/{}/b.csv")),
    "glob": ("return len(glob.glob('d/*/x.csv'))", count_of("d/{}/x.csv")),
    "absolute glob": ("return len(glob.glob('{folder}/d/*'))", count_of("../d/{}")),
    "listdir": ("return len(os.listdir('d'))", count_of("d/{}")),
    "walk": ("return sum(len(files) for *_, files in os.walk('d'))", count_of("d/e/{}")),
    "chdir": ("os.chdir(HERE / 'd'); return int(open('k.txt').read())", text("d/k.txt")),
    "copied": (
        "shutil.copy2('k.txt', '{folder}/c'); return int(open('{folder}/c').read())",
        text("k.txt"),
    ),
    "in a thread": (
        "from concurrent.futures import ThreadPoolExecutor as Pool\n"
        "return float(Pool().submit(np.loadtxt, 'k.txt').result())",
        text("k.txt"),
    ),
    "in a forked process": (
        "import multiprocessing as m\nwith m.get_context('fork').Pool(2) as pool:\n"
        "    return float(max(pool.map(np.loadtxt, ['k.txt'] * 4)))",
        text("k.txt"),
    ),
    "a program": ("return int(subprocess.check_output(['./sim.sh']))", script),
    "an argument": ("return int(subprocess.check_output('cat k.txt', shell=True))", text("k.txt")),
    "import": ("import helper; return helper.K", module("helper.py")),
    "computed name": ("return importlib.import_module('hel' + 'per').K", module("helper.py")),
    "namespace package": ("from loose.inner import K; return K", module("loose/inner.py")),
    "sys.path, relative": (
        "sys.path.append(str(HERE.parent / 'lib')); import far; return far.K",
        module("../lib/far.py"),
    ),
    "sys.path, absolute": (
        "sys.path.append('{folder}/lib'); import far; return far.K",
        module("../lib/far.py"),
    ),
    "runpy": ("import runpy; return runpy.run_path('helper.py')['K']", module("helper.py")),
    "from a spec": (
        "import importlib.util as u; s = u.spec_from_file_location('a', 'd/b.py')\n"
        "m = u.module_from_spec(s); s.loader.exec_module(m); return m.K",
        module("d/b.py"),
    ),
    "a stdlib name": ("import sched; return sched.K", module("sched.py")),
    "resources": (
        "import importlib.resources as r; return int(r.files('pack').joinpath('k').read_text())",
        lambda value: [write("pack/__init__.py", ""), write("pack/k", str(value))],
    ),
    "pkgutil": (
        "import pkgutil; return int(pkgutil.get_data('pack', 'k'))",
        lambda value: [write("pack/__init__.py", ""), write("pack/k", str(value))],
    ),
}


@pytest.mark.parametrize("way", READS)
def test_what_is_read_is_the_users_and_an_edit_is_noticed(lab, folder, monkeypatch, way):
    body, put = READS[way]
    (folder / "project").mkdir()
    monkeypatch.chdir("project")
    function(body.replace("{folder}", str(folder)))
    put(3)
    assert lab.value() == 3 == lab.trial(1)
    assert by_hand() == 3
    write("notes.txt", "no input")
    assert lab.changes() == []
    put(7)
    assert lab.changes()
    assert lab.value() == 7


VARIABLES = {
    "item": "return int(os.environ['SCALE'])",
    "getenv": "return int(os.getenv('SCA' + 'LE', 0))",
    "bytes": "return int(os.environb[b'SCALE'])",
    "expandvars": "return int(os.path.expandvars('$SCALE'))",
    "copy": "return int(dict(os.environ)['SCALE'])",
    "scan": "return sum(int(v) for k, v in os.environ.items() if k.lower() == 'scale')",
    "shell": "return int(subprocess.check_output('echo $SCALE', shell=True))",
    "script": "return int(subprocess.check_output(['sh', 'sim.sh'], env={**os.environ}))",
}


@pytest.mark.parametrize("way", VARIABLES)
def test_a_variable_is_the_drivers_and_no_other_counts(lab, monkeypatch, way):
    write("sim.sh", "echo $SCALE")
    function(VARIABLES[way])
    monkeypatch.setenv("SCALE", "3")  # The host began without it.
    assert lab.value() == 3
    monkeypatch.setenv("WINDOWID", "12345")
    assert lab.changes() == []
    monkeypatch.setenv("SCALE", "7")
    assert lab.changes() and lab.value() == 7


def test_variables_of_the_scheduler_stay_the_nodes_own(lab, monkeypatch):
    function("return len(os.getenv('SLURM_JOB_ID', '') + os.getenv('CUDA_VISIBLE_DEVICES', ''))")
    lab.value()  # The host is there before the driver gets these.
    monkeypatch.setenv("SLURM_JOB_ID", "4711")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    assert lab.changes() == [] and lab.value() == 0


def test_a_file_that_appears_is_a_change(lab):
    function("return CFG", top="CFG = int(open('k').read()) if os.path.exists('k') else 1")
    assert lab.value() == 1
    write("k", "5")
    assert lab.changes() == ["k"] and lab.value() == 5


def test_a_relative_path_is_looked_for_beside_the_code_and_then_here(lab):
    function("return int(open('a').read()) + int(open('b').read())", "src/my.py")
    for name, value in ("src/a", 1), ("a", 10), ("b", 100):
        write(name, str(value))
    assert lab.value(function="src/my.py:f") == 101
    write("src/b", "1000")
    assert lab.changes() == ["src/b"]


def test_comments_docstrings_and_formatting_are_no_change(lab):
    function("import helper; return helper.g(2)")
    write("helper.py", "def g(a): return a*(1+2)")
    assert lab.value() == 6
    before = lab.recipe.hash
    write(
        "helper.py", '"""Help."""\n\ndef g( a ):  # twice\n    "Three."\n    return a * (\n1 + 2)\n'
    )
    Path("my.py").write_text("# A comment.\n" + Path("my.py").read_text().replace("; ", "\n    "))
    assert lab.changes() == []
    assert lab.value() == 6 and lab.recipe.hash == before


def test_a_moved_project_is_the_same_unless_its_code_reads_by_its_own_name(lab, monkeypatch):
    function("return int((HERE / 'k').read_text())", "a/my.py")
    function("return int(Path(__file__).with_suffix('.txt').read_text())", "a/first.py")
    for name, value in ("a/k", 1), ("a/first.txt", 2), ("a/second.txt", 3):
        write(name, str(value))
    shutil.copytree("a", "b")
    for old, new, changed in ("my", "renamed", False), ("first", "second", True):
        shutil.move(f"b/{old}.py", f"b/{new}.py")
        lab.value(function=f"a/{old}.py:f")
        hashed, record = lab.recipe.hash, lab.origin.record(lab.uses)
        lab.plan(function=f"b/{new}.py:f")
        assert lab.recipe.hash == hashed
        assert bool(lab.origin.differences(record)) == changed


def test_a_file_of_a_package_is_imported_as_part_of_it(lab):
    write("src/pack/__init__.py", "")
    write("src/pack/state.py", "K = 1")
    write("src/pack/sub/__init__.py", "")
    top = "from .. import state\nimport pack.state\npack.state.K = 4"
    function("return state.K", "src/pack/sub/my.py", top)
    assert lab.value(function="src/pack/sub/my.py:f") == 4


def test_an_algorithm_and_a_problem_keep_their_own_helpers(lab):
    write("a/helper.py", "K = 1")
    write("a/mine.py", "import eda_core, helper\nassert helper.K == 1\nclass A(eda_core.UMDA): ...")
    write("b/helper.py", "K = 2")
    function("return helper.K", "b/mine.py", "import helper")
    assert lab.value("algorithm=a/mine.py:A", function="b/mine.py:f") == 2


def test_a_module_that_would_hide_one_of_the_hosts_is_named(lab):
    write("selectors.py", "K = 1")
    function("return selectors.K", top="import selectors")
    with pytest.raises(InputError, match=r"selectors\.py has the name of a module"):
        lab.value()


def test_what_is_written_to_a_full_path_stays_and_is_no_input(lab, folder):
    top = f"LOG = Path('{folder}/out/log.csv')\nLOG.parent.mkdir(exist_ok=True)"
    function(
        "new = not LOG.exists()\nglobal F; F = open(LOG, 'a'); F.write('x')\nreturn 1", top=top
    )
    lab.plan()
    assert not Path("out").exists()
    assert [lab.trial(index) for index in range(3)] == [1] * 3
    assert Path("out/log.csv").read_text() == "x" * 6
    assert lab.changes() == lab.origin.changed_meanwhile() == []


def test_an_edit_during_the_run_does_not_mix_two_functions(lab, folder, monkeypatch):
    (folder / "project").mkdir()
    monkeypatch.chdir("project")
    function(f"return int(open('{folder}/project/k').read()) + int(open('{folder}/k').read())")
    write("k", "1")
    write("../k", "10")
    assert lab.value() == 11
    write("k", "2")
    assert lab.trial(1) == 11
    write("../k", "20")
    with pytest.raises(CodeError, match=f"{folder}/k, and it has changed"):
        lab.trial(2)


def test_code_can_wait_for_another_process(lab, folder):
    top = f"import time\nANSWER = Path('{folder}/answer')"
    body = "os.system(f'(sleep 0.1; echo 4 > {ANSWER}.new; mv {ANSWER}.new {ANSWER}) &')"
    body += "\nwhile not ANSWER.exists(): time.sleep(0.01)"
    function(body + "\nvalue = int(ANSWER.read_text()); ANSWER.unlink(); return value", top=top)
    lab.plan()
    assert [lab.trial(index, timeout=20) for index in range(2)] == [4, 4]
    assert lab.changes() == []


def test_a_file_that_only_a_subprocess_reads_has_to_be_listed(lab):
    function("return int(subprocess.check_output('cat $(echo k)', shell=True))")
    write("k", "3")
    with pytest.raises(CodeError, match=r"problem\.files") as caught:
        lab.value()
    assert "k: No such file" in caught.value.output
    assert lab.value("problem.files=k") == 3


def test_the_store_gets_the_projects_files_and_no_others(lab, folder, monkeypatch):
    (folder / "project").mkdir()
    monkeypatch.chdir("project")
    names = ["own", ".env", "../near", "linked/far", f"{folder}/listed"]
    Path("linked").symlink_to(write("../elsewhere/far", "").parent)
    for name in names:
        write(name, f"content of {name}")
    function(f"return sum(len(open(name).read()) > 0 for name in {names})")
    assert lab.value(f"problem.files={folder}/listed") == 5
    assert [each for each in lab.contents.values() if b"content of" in each] == [b"content of own"]


def test_a_librarys_look_at_its_plug_ins_is_no_use_of_the_folder(lab):
    function(
        "import importlib.metadata as m, argparse; argparse.ArgumentParser(); "
        "m.entry_points(); return 1"
    )
    lab.value()
    write("notes.txt", "")
    assert lab.changes() == [] and not any(use.is_absolute for use in lab.uses)


def test_a_traceback_does_not_make_comments_count(lab):
    function("import traceback, warnings; traceback.format_stack(); warnings.warn('w'); return 1")
    lab.value()
    write("my.py", Path("my.py").read_text() + "# more\n")
    assert lab.changes() == []


def test_a_cache_that_is_asked_for_many_names_is_one_use(lab):
    function("return sum(os.path.exists(f'cache/{i}/value') for i in range(500))")
    write("cache/499/value", "")
    assert lab.value() == 1 and len(lab.uses) < 100
    write("cache/400/value", "")
    assert lab.changes() == ["cache"] and lab.value() == 2
