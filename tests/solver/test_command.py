import json
import signal
import subprocess
import sys

import pytest

from orchestration.cli import main
from tests.services.support import wait_for

FUNCTIONS = """
def cut(x):
    print("chatter")
    return (x[:-1] ^ x[1:]).sum()

def batch(x):
    return x.sum(axis=1) + 0.5

def flat(x):
    return 0

def broken(x):
    return x.sum() if x.sum() < 18 else [][0]

def undefined(x):
    return float("nan")

def heavy(x):
    return [x.sum() - 4.25]

def slow(x):
    import time
    time.sleep(0.02)
    with open("calls", "a") as calls:
        calls.write("x")
    return x @ range(len(x))

from eda_core import spaces
THREE = spaces.Subsets(12, 3)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "my.py").write_text(FUNCTIONS)
    (tmp_path / "odd.cnf").write_text("p cnf 2 3\n1 0\n-1 0\n2 0\n")
    (tmp_path / "hard.wcnf").write_text("h 1 0\nh -1 0\n3 2 0\n")
    return tmp_path


@pytest.fixture
def solve(capsys):
    def solve(line, status=0):
        assert main(["solve", *line.split()]) == status
        return capsys.readouterr()

    return solve


def test_a_file_is_proven(solve):
    result = json.loads(solve("odd.cnf --json").out)
    assert list(result) == ["best_x", "best_f", "evaluations", "stop"]
    assert (result["best_x"][1], result["best_f"], result["stop"]) == ("1", 2, "proven")


def test_an_infeasible_result_is_never_a_cost(solve):
    out, err = solve("hard.wcnf --json")
    assert (json.loads(out)["best_f"], json.loads(out)["infeasible"]) == (None, True)
    assert "infeasible" in err
    assert "best_f       infeasible" in solve("hard.wcnf").out


def test_a_function_shows_its_structure_and_proves_nothing(solve, folder):
    out, err = solve("my.py:cut --n 4 --structure --draw cut.png")
    assert out.splitlines()[1] == "best_f       3"
    assert out.splitlines()[-3:] == ["0 1", "1 2", "2 3"]
    assert "proven" not in out + err
    assert "evaluations, best 3" in err
    assert (folder / "cut.png").read_bytes().startswith(b"\x89PNG")
    found = json.loads(solve("my.py:cut --n 4 --structure --json").out)["structure"]
    assert sorted(found) == [[0, 1], [1, 2], [2, 3]]


def test_minimising_batches_and_limits(solve):
    def result(options):
        return json.loads(solve(f"my.py:batch --n 30 --vectorized --json {options}").out)

    assert result("--minimize --max-evaluations 1.5e2") == {
        "best_x": "0" * 30,
        "best_f": 0.5,
        "evaluations": 150,
        "stop": "max_evaluations",
    }
    assert result("--target 25 --seed 1") == result("--target 25 --seed 1")
    assert result("--target 25 --seed 1") != result("--target 25 --seed 2")
    assert result("--max-seconds 0.05")["stop"] == "max_seconds"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("my.py:cut", "add --n"),
        ("my.py --n 5", "FILE.py:NAME"),
        ("my.py:cut --n 5 --format cnf", "--format is only for"),
        ("odd.cnf --minimize", "Leave out --minimize"),
        ("odd.cnf --draw a.txt", ".png"),
        ("odd.cnf --draw nowhere/a.png", "no folder"),
        ("absent.cnf", "absent.cnf"),
        ("my.py:cut --n 5 --max-evaluations 0", "at least 1"),
        ("my.py:undefined --n 5", "is nan"),
        ("my.py:broken --n 20", "IndexError: list index out of range (my.py, line 13)"),
        ("my.py:broken --n 20", "The best so far was 1"),
        ("odd.cnf --workers 2", "--workers is only for"),
        ("my.py:cut --n 5 --workers 0", "at least 1"),
        ("my.py:cut --n 5 --start 0101", "5"),
        ("my.py:cut --n 5 --start absent.txt", "absent.txt"),
        ("my.py:cut --n 5 --space my.py:THREE", "n"),
        ("my.py:cut --n 5 --journal my.py", "journal"),
        ("my.py:undefined --n 5 --max-failures 2", "--max-failures 2"),
    ],
)
def test_bad_input(solve, line, cause):
    out, err = solve(line, status=2)
    assert cause in err
    assert not out


def test_ctrl_c_prints_the_best_so_far_and_neither_ray_nor_mlflow_loads():
    command = "-X importtime -m orchestration solve my.py:flat --n 40 --max-seconds 100 --json"
    with subprocess.Popen(
        [sys.executable, *command.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        imported = set()
        while "evaluations" not in (line := process.stderr.readline()) and line:
            imported.add(line.split("|")[-1].strip())
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate()
    assert (process.returncode, json.loads(out)["stop"]) == (130, "interrupted")
    assert "numba" in imported
    assert not imported & {"ray", "mlflow", "hydra"}


def test_an_error_under_json_gives_the_best_so_far(solve):
    result = json.loads(solve("my.py:broken --n 20 --json", status=2).out)
    assert (result["stop"], result["best_f"]) == ("error", result["best_x"].count("1"))


def test_failures_constraints_spaces_and_top(solve):
    def result(options):
        return json.loads(solve(f"my.py:{options} --json --max-evaluations 400").out)

    failing = result("broken --n 20 --max-failures 400")
    assert (failing["best_f"], failing["failures"] > 0) == (17, True)
    assert result("cut --n 12 --constraints my.py:heavy")["best_f"] == 8
    top = result("cut --space my.py:THREE --top 3")["top"]
    assert [(x.count("1"), value) for x, value in top] == [(3, 6)] * 3
    assert result("cut --n 12 --noisy")["noisy"]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffa,b,c,d,e,f\r\n0,0,0,0,0,0\r\n0,1,0,1,0,1\r\n,,,,,\r\n",
        "# from savetxt\n" + "0.000000000000000000e+00 1.000000000000000000e+00 " * 3,
        "[0. 1. 0. 1. 0. 1.]",
        "FALSE;TRUE;FALSE;TRUE;FALSE;TRUE",
        '{"best_x": "010101", "best_f": 5}',
    ],
)
def test_a_start_is_given_as_bits_or_in_a_file(solve, folder, saved):
    (folder / "known.csv").write_bytes(saved.encode())
    for start in "known.csv", "000000 --start 010101":
        out = solve(f"my.py:cut --n 6 --start {start} --max-evaluations 2 --json").out
        assert json.loads(out)["best_x"] == "010101"


@pytest.mark.parametrize("line", ["#N/A,1,0,1,0,1", "0.5,1,0,1,0", "1e1,0,0,0,0", "0,1,0,1,0,"])
def test_a_start_that_is_not_bits_is_never_skipped_or_rounded(solve, folder, line):
    (folder / "known.csv").write_text(f"000000\n{line}\n")
    assert "known.csv, line 2" in solve("my.py:cut --n 6 --start known.csv", status=2).err


def test_a_qubo_is_maximised_on_request(solve, folder):
    (folder / "q.txt").write_text("2 3\n1 1 5\n2 2 -3\n1 2 -1\n")
    values = [
        json.loads(solve(f"q.txt --format biqmac --json {sense}").out)["best_f"]
        for sense in ("", "--maximize")
    ]
    assert values == [-3, 5]


def test_sigterm_prints_the_best_so_far_and_the_journal_goes_on(solve, folder):
    line = "my.py:slow --n 30 --workers 2 --journal run.db --max-evaluations 150 --json"
    command = [sys.executable, "-m", "orchestration", "solve", *line.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: (folder / "calls").exists() and len(calls_made(folder)) > 20, process)
        process.terminate()
        stopped = json.loads(process.communicate()[0])
    assert (process.returncode, stopped["stop"]) == (143, "interrupted")
    resumed = json.loads(solve(line).out)
    assert resumed["journalled"] >= stopped["evaluations"] > 15
    assert len(calls_made(folder)) <= 150 + 2 + 8  # Those in flight, and the test of the journal.
    whole = json.loads(solve(line.replace("run.db", "other.db")).out)
    assert resumed["best_x"] == whole["best_x"]


def calls_made(folder):
    return (folder / "calls").read_text()
