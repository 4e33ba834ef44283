"""Studies as jobs of a real SLURM."""

import json
import re
from pathlib import Path

import pytest

from tests.services.slurm import Slurm
from tests.services.support import EDA, run, wait_for

# Noisy, so that a trial that goes on must also restore its generators. Slow while the brake is on.
FUNCTION = """
import os, time
import numpy as np

NOISE = np.random.default_rng(1)

def f(x):
    calls = os.open({folder!r} + "/calls", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(calls, b".")
    os.close(calls)
    time.sleep(0.25 * (os.system("test -e {folder}/brake") == 0))
    return x.sum() + NOISE.normal() + np.random.normal()
"""
STUDY = "algorithm=umda", "problem.function=my.py:f", "problem.n=200", "population=50"
CALLS = 400


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with Slurm(tmp_path_factory.mktemp("slurm")) as cluster:
        yield cluster


class Project:
    """A folder that all nodes see, with characters that mean something to a shell and to SLURM."""

    def __init__(self, slurm, tmp_path):
        self.slurm, self.folder = slurm, tmp_path / "it's 100%j $(here)"
        self.calls, self.brake = tmp_path / "calls", tmp_path / "brake"
        self.folder.mkdir()
        self.brake.touch()
        self.calls.touch()
        (self.folder / "my.py").write_text(FUNCTION.format(folder=str(tmp_path)))

    def eda(self, *arguments, within=(), **options):
        command = "env", f"--chdir={self.folder}", *within, *EDA, *arguments
        return self.slurm.login.run(*command, EDA_HOME=self.folder / "runs", **options)

    def submit(self, *overrides, name="s"):
        study = "run", f"name={name}", *STUDY, f"stop.max_evaluations={CALLS}", "mlflow=false"
        return json.loads(self.eda(*study, "launcher=slurm", *overrides, "--json").stdout)["job"]

    def json(self, *arguments):
        return json.loads(self.eda(*arguments, "--format=json").stdout)

    def log(self, job):
        return "".join(each.read_text() for each in self.folder.glob(f"runs/jobs/*-{job}.log"))

    def wait_for_calls(self, more):
        wanted = self.calls.stat().st_size + more
        wait_for(lambda: self.calls.stat().st_size >= wanted)

    def assert_as_on_one_worker(self, trials):
        ours = self.json("results", "s", "--table=trials")
        here = {"cwd": self.folder, "EDA_HOME": self.calls.with_name("alone")}
        study = "run", "name=s", *STUDY, f"stop.max_evaluations={CALLS}", f"trials={trials}"
        run(*EDA, *study, "workers=1", "mlflow=false", **here)
        theirs = json.loads(
            run(*EDA, "results", "s", "--table=trials", "--format=json", **here).stdout
        )
        timeless = dict.fromkeys(["seconds", "node"])
        assert [row | timeless for row in ours] == [row | timeless for row in theirs]
        return {row["node"].partition("-")[0] for row in ours}


@pytest.fixture
def project(slurm, tmp_path):
    yield Project(slurm, tmp_path)
    slurm.login.run("scancel", "--user=root")
    slurm.wait_until_idle()


def test_a_study_on_two_nodes_goes_through_its_time_limit(slurm, project):
    setup = "launcher.setup='echo set up on $(hostname)'"
    job = project.submit("trials=4", "launcher.nodes=2", "launcher.time=0:01:00", setup)
    assert "already has job" in project.eda("run", "s").stderr
    project.wait_for_calls(1)
    (row,) = project.json("status")
    assert (row["state"], row["job"], row["job_state"]) == ("running", job, "running")
    wait_for(lambda: "Time is up" in project.log(job))
    assert project.calls.stat().st_size > 100
    project.brake.unlink()
    slurm.wait_until_idle()
    assert project.log(job).count("set up on n1") == 2
    assert "Traceback" not in project.log(job)
    assert 4 * CALLS <= project.calls.stat().st_size <= 4 * (CALLS + 2)
    assert project.json("status")[0]["state"] == "finished"
    assert project.assert_as_on_one_worker(4) == {"n1", "n2"}
    for node in "n1", "n2":
        assert not list(slurm[node].file("/srv/tmp").glob("eda-*"))


def test_a_preempted_job_is_queued_again_even_where_slurm_would_cancel_it(slurm, project):
    job = project.submit("trials=2", "launcher.partition=scavenge")
    project.wait_for_calls(20)
    slurm.login.run("srun", "--partition=urgent", "--nodes=2", "--exclusive", "true")
    project.brake.unlink()
    wait_for(lambda: "run 2" in project.log(job))
    slurm.wait_until_idle()
    assert 2 * CALLS <= project.calls.stat().st_size <= 2 * (CALLS + 2)
    assert project.json("status")[0]["state"] == "finished"


def test_two_jobs_on_the_same_nodes_do_not_meet_and_cancelled_ones_stay_so(slurm, project):
    shape = "trials=2", "launcher.nodes=2", "launcher.cpus=1"
    jobs = [project.submit(*shape, f"seed={seed}", name=f"s{seed}") for seed in (0, 1)]
    wait_for(lambda: all("2 of 2 nodes" in project.log(job) for job in jobs))
    project.wait_for_calls(30)
    processes = slurm.processes("n1") + slurm.processes("n2")
    tokens = {variables.get("RAY_AUTH_TOKEN") for _, variables in processes} - {None}
    assert len(tokens) == 2
    files = [*project.folder.rglob("*"), *slurm["n1"].file("/srv").rglob("*")]
    texts = [line.encode() for line, _ in processes] + [
        f.read_bytes() for f in files if f.is_file()
    ]
    assert not any(token.encode() in text for token in tokens for text in texts)
    folders = {
        re.search(r"--temp_dir=(\S+)", line)[1]
        for line, _ in slurm.processes("n2")
        if "raylet/raylet" in line
    }
    assert [slurm["n2"].file(each).parent.stat().st_mode & 0o077 for each in folders] == [0, 0]
    slurm.login.run("scancel", *jobs)
    slurm.wait_until_idle()
    status = project.eda("status")
    assert status.stdout.count("unfinished") == 2 and f"-{jobs[0]}.log" in status.stderr


def test_a_job_runs_what_was_submitted_and_text_stays_text(slurm, project):
    (project.folder / "my.py").write_text("import os\nf = lambda x: os.cpu_count() * 0 + 1\n")
    name, account = "`touch a`; #SBATCH -N9", "$(touch b) x"
    held = "launcher.options=[--hold]", f"launcher.account='{account}'"
    job = project.submit("trials=1", *held, name=name)
    assert project.json("status")[0]["job_state"] == "pending (JobHeldUser)"
    assert slurm.ask("squeue", "-h", "-o%a %D") == f"{account} 1"
    (project.folder / "my.py").write_text("f = lambda x: 2\n")
    slurm.login.run("scontrol", "release", job)
    slurm.wait_until_idle()
    assert project.json("results", name)[0]["best_f_mean"] == 1
    assert project.json("status")[0]["state"] == "outdated"
    assert {each.name for each in project.folder.iterdir()} <= {"my.py", "runs", "__pycache__"}


def test_inside_an_allocation_it_uses_the_nodes_and_their_gpus(slurm, project):
    code = "import os\nf = lambda x: int(os.environ['CUDA_VISIBLE_DEVICES'])\n"
    (project.folder / "my.py").write_text(code + "import time; time.sleep(1)\n")
    study = "run", "name=s", *STUDY, "stop.max_generations=0", "trials=4", "mlflow=false"
    salloc = "salloc", "--nodelist=n1", "--ntasks=2", "--gres=gpu:2"
    project.eda(*study, "launcher=slurm", "resources.gpus=1", within=salloc)
    trials = project.json("results", "s", "--table=trials")
    assert {(row["node"][:2], row["best_f"]) for row in trials} == {("n1", 0), ("n1", 1)}
    assert not Path(project.folder, "runs/jobs").exists()


def test_what_slurm_or_the_setup_refuses_is_one_message(slurm, project):
    study = "run", *STUDY, "launcher=slurm", "mlflow=false"
    refused = project.eda(*study, "launcher.partition=none", status=2).stderr
    assert "not submitted" in refused and "nvalid partition" in refused
    job = project.submit("launcher.setup=module load nothing")
    slurm.wait_until_idle()
    assert "launcher.setup failed at: module load nothing" in project.log(job)
    assert not project.calls.stat().st_size
