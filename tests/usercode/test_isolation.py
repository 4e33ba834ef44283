"""No trial sees another: their state, their randomness and their processes."""

import time
from pathlib import Path

import numpy as np
import pytest

from orchestration.usercode.protocol import CodeError
from tests.studies.conftest import write
from tests.usercode.lab import count_of, function

STATE = {
    "global": ("CALLS.append(0); return len(CALLS)", "CALLS = []"),
    "environment": ("os.environ['N'] = os.getenv('N', '') + '.'; return len(os.environ['N'])", ""),
    "new file": ("open('log', 'a').write('.'); return os.path.getsize('log')", ""),
    "the user's file": (
        "open('k', 'r+').write(open('k').read() + '.'); return len(open('k').read()) - 5",
        "",
    ),
    "file of the import": (
        "LOG.write('.'); LOG.flush(); return len(open('log').read())",
        "LOG = open('log', 'a')",
    ),
    "offset": ("return int(DATA.read(1))", "DATA = open('k', 'rb', buffering=0)"),
    "subprocess": ("os.system('printf . >> log'); return os.path.getsize('log')", ""),
    "temporary folder": (
        "import tempfile; tempfile.mkdtemp(); return len(os.listdir(tempfile.gettempdir()))",
        "",
    ),
    "removal": ("os.remove(sorted(glob.glob('d/*'))[0]); return 3 - len(os.listdir('d'))", ""),
    "thread": (
        "return POOL.submit(lambda: CALLS.append(0) or len(CALLS)).result()",
        "from concurrent.futures import ThreadPoolExecutor\n"
        "CALLS = []; POOL = ThreadPoolExecutor(1); POOL.submit(int).result()",
    ),
    "a simulator that stays": (
        "SIM.stdin.write(b'\\n'); return int(SIM.stdout.readline().split()[0])",
        "SIM = subprocess.Popen(['cat', '-nu'], 0, stdin=-1, stdout=-1)",
    ),
}


@pytest.mark.parametrize("kind", STATE)
def test_no_trial_sees_what_another_did(lab, folder, kind):
    body, top = STATE[kind]
    function(body, top=top)
    write("k", "12345")
    count_of("d/{}")(3)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    lab.plan()
    assert [lab.trial(index) for index in range(3)] == [2, 2, 2]
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert ("threads" in lab.host.notes) == (kind in ("thread", "a simulator that stays"))


CHANCE = {
    "numpy": ("return np.random.random()", ""),
    "python": ("return random.random()", "import random"),
    "no seed": ("return np.random.default_rng().random()", ""),
    "no seed, at import": ("return RNG.random()", "RNG = np.random.default_rng()"),
    "python, no seed": ("return RNG.random()", "import random; RNG = random.Random()"),
    "numba": ("return g()", "import numba\ng = numba.njit(lambda: np.random.random())"),
}


@pytest.mark.parametrize("kind", CHANCE)
def test_noise_differs_between_trials_and_repeats_with_each(lab, kind):
    body, top = CHANCE[kind]
    function(body, top=top)
    lab.plan()
    first = [lab.trial(index) for index in range(3)]
    lab.plan()
    assert [lab.trial(index) for index in (2, 1, 0)] == first[::-1]
    assert len(set(first)) == 3


@pytest.mark.parametrize(
    ("body", "top"),
    [
        ("return W", "W = np.random.rand()"),
        ("return W", "W = np.random.default_rng().random()"),
        ("return W", "import numba\nW = numba.njit(lambda: np.random.random())()"),
        ("import late; return late.W", ""),
        ("return hash('text') % 10**9", ""),
    ],
)
def test_what_is_drawn_at_import_is_one_function(lab, body, top):
    write("late.py", "import numpy\nW = numpy.random.rand()")
    function(body, top=top)
    first = lab.value()
    lab.host.close()
    lab.plan("seed=5")
    assert lab.trial(3) == first


def test_pytorch_is_seeded_as_it_is_imported(lab, folder, monkeypatch):
    # PyTorch is too large to install for this. The library here starts from the clock, as it does.
    write(
        "site-packages/torch.py",
        "import random, time\n_RNG = random.Random(time.time_ns())\nrand = _RNG.random\n"
        "manual_seed, get_rng_state, set_rng_state = _RNG.seed, _RNG.getstate, _RNG.setstate",
    )
    monkeypatch.setenv("PYTHONPATH", str(folder / "site-packages"))
    write("late.py", "import torch\nV = torch.rand()")
    function("import late; return W + late.V + torch.rand()", top="import torch\nW = torch.rand()")
    runs = []
    for order in (0, 1), (1, 0):
        lab.host.close()
        lab.plan()
        runs.append({index: lab.trial(index) for index in order})
    lab.host.close()
    assert runs[0] == runs[1] and runs[0][0] != runs[0][1]


def test_a_seeded_generator_is_left_as_the_user_made_it(lab):
    function(
        "return max(A.random(), -1) + B.rand()",
        top="A = np.random.default_rng(42); B = np.random.RandomState(1)",
    )
    a, b = np.random.default_rng(42), np.random.RandomState(1)
    assert lab.value() == max(a.random(2) + b.rand(2)) == lab.trial(1)
    assert lab.host.notes == {}


def test_entropy_is_named(lab):
    function("return secrets.randbelow(9)", top="import secrets")
    lab.value()
    (note,) = lab.host.notes.values()
    assert note.startswith("my.py, line 7, draws on the system's entropy")


@pytest.mark.parametrize(
    "seeding",
    [
        "np.random.seed(int(time.time()))",
        "np.random.seed(int(time.time() * 1000) % 2**32)",
        "np.random.default_rng(time.time_ns())",
        "random.Random(time.time())",
    ],
)
def test_a_seed_from_the_clock_is_named(lab, seeding):
    function("return 1", top=f"import random, time; {seeding}")
    lab.value()
    (note,) = lab.host.notes.values()
    assert "takes a seed from the clock" in note and "cannot be repeated" in note


def test_compiled_code_can_seed_itself(lab):
    top = "import numba\n@numba.njit\ndef g(): np.random.seed(3); return np.random.random()"
    function("return g()", top=top)
    assert lab.value() == np.random.RandomState(3).random()


def test_slow_imports_and_compilation_are_not_repeated_for_each_trial(lab, folder):
    count = f"open('{folder}/count', 'a').write('{{}}')"
    write("late.py", f"import time; time.sleep(0.1); {count.format('L')}")
    top = f"""{count.format("I")}
import numba
def one(): ...
@numba.extending.overload(one)
def compiling():
    {count.format("C")}
    return lambda: 1
g = numba.njit(lambda: one())"""
    function("import late; return g()", top=top)
    lab.plan()
    assert [lab.trial(index) for index in range(6)] == [1] * 6
    counted = Path("count").read_text()
    assert (counted.count("I"), counted.count("L"), counted.count("C")) == (1, 2, 2)


@pytest.mark.parametrize(
    "harm",
    [
        "open('results.txt', 'w')",
        "open('{folder}/results.txt', 'w')",
        "(HERE / 'results.txt').write_text('')",
        "os.remove('{folder}/results.txt')",
        "os.replace('{folder}/results.txt', '{folder}/old.txt')",
        "shutil.rmtree('{folder}/out'); os.mkdir('{folder}/out')",
        "np.savetxt('{folder}/out/a.txt', [1])",
        "import logging; logging.basicConfig(filename='results.txt', filemode='w')",
    ],
)
def test_planning_changes_no_file(eda, folder, harm):
    function("return 0", top=harm.replace("{folder}", str(folder)))
    kept = [write("results.txt", "a week's work"), write("out/a.txt", "a week's work")]
    cell = "problem=function", "problem.function=my.py:f", "problem.n=2"
    assert eda("run", *cell, "--dry-run").status == 0
    assert [path.read_text() for path in kept] == ["a week's work"] * 2
    assert sorted(path.name for path in folder.iterdir()) == ["my.py", "out", "results.txt"]


def test_a_timeout_ends_all_that_the_trial_started(lab, folder):
    function(
        f"try: subprocess.run('sleep 1.5; touch {folder}/late', shell=True)\nexcept: pass\nreturn 0"
    )
    lab.plan()
    with pytest.raises(CodeError, match="Timeout"):
        lab.trial(timeout=0.3)
    time.sleep(2)
    assert not Path("late").exists()
