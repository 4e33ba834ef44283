"""The config of where a study runs, and what SLURM is asked for."""

import pytest

from eda_core import InputError
from orchestration.config.launcher import Slurm
from orchestration.execution.submission import sbatch_options
from orchestration.study import plan_study
from tests.studies.conftest import write

CELL = "algorithm=umda", "problem=onemax"
WANTED = Slurm(nodes=8, time="4:00:00", account="0123", setup=("module load gcc, cuda",))
SETTINGS = "nodes: 8, time: 4:00:00, account: 0123, setup: ['module load gcc, cuda']"


def definition(*overrides, study=None):
    return plan_study(study, [*CELL, *overrides]).definition


@pytest.mark.parametrize(
    "text",
    [
        "defaults: [{launcher: slurm}, _self_]\nlauncher: {%s}",
        "defaults: [{override /launcher: slurm}]\nlauncher: {%s}",
        "launcher: {name: slurm, %s}",
        "launcher: slurm\nlauncher.nodes: 8\nlauncher.time: 4:00:00\nlauncher.account: 0123\n"
        "launcher.setup: module load gcc, cuda  # %s",
        "launcher: ours  # %s",
        "defaults: [{launcher: ours}]  # %s",
    ],
)
def test_each_way_to_choose_a_launcher_in_a_file(text, eda):
    write("conf/launcher/ours.yaml", "{defaults: [slurm], %s}" % SETTINGS)  # noqa: UP031
    study = write("study.yaml", text % SETTINGS)
    assert definition(study=study).launcher == WANTED
    assert definition("launcher.nodes=2", study=study).launcher == WANTED._replace(nodes=2)
    assert definition("launcher=local", study=study).launcher is None
    printed = write("printed.yaml", eda("run", "study.yaml", *CELL, "--cfg", "job").out)
    assert definition(study=printed).launcher == WANTED


def test_overrides_and_a_file_that_stands_in_for_the_shipped_one():
    write("launcher/slurm.yaml", "account: '0123'")
    typed = "launcher.nodes=8", "launcher.time=4:00:00", "launcher.setup='module load gcc, cuda'"
    assert definition("launcher=slurm", *typed).launcher == WANTED
    assert definition("launcher=slurm", "launcher.partition=a,b").launcher.partition == "a,b"
    assert plan_study(None, ["launcher=slurm"]).definition.name == "quickstart"


@pytest.mark.parametrize(
    ("overrides", "options"),
    [
        ("", "--mem=0M --exclusive"),
        ("workers=7 launcher.nodes=2 resources.cpus=2", "--cpus-per-task=8"),
        ("launcher.cpus=8 resources.cpus=2 resources.memory=3G", "--cpus-per-task=8 --mem=13312M"),
        ("resources.gpus=1 resources.cpus=4", "--cpus-per-task=4 --gres=gpu:1"),
        ("resources.gpus=0.5 launcher.gpus=a100:2", "--cpus-per-task=4 --gres=gpu:a100:2"),
        ("launcher.memory=2G launcher.qos=long", "--mem=2048M --qos=long --exclusive"),
        ("launcher.options=--mem-per-cpu=1G", "--exclusive --mem-per-cpu=1G"),
    ],
)
def test_the_job_asks_for_what_its_trials_need(overrides, options):
    assert sbatch_options(definition("launcher=slurm", *overrides.split()))[2:] == options.split()


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("launcher=slrum", "Did you mean 'slurm'"),
        ("launcher.nodes=2", "Add launcher=slurm"),
        ("launcher=slurm launcher.node=2", "Did you mean 'launcher.nodes'"),
        ("launcher=slurm launcher.nodes=0", "launcher.nodes"),
        ("launcher=slurm launcher.nodes=1,2", "one value"),
        ("launcher=slurm launcher.time=4h", "4:00:00"),
        ("launcher=slurm launcher.memory=much", "500M or 4G"),
        ("launcher=slurm launcher.options=other.sh", "--NAME=VALUE"),
        ("launcher=slurm launcher.cpus=2 resources.cpus=4", "needs 4 CPUs"),
        ("resources.cpus=0", "resources.cpus"),
        ("resources.gpus=1.5", "resources.gpus"),
        ("resources.memory=4", "with its unit"),
        ("resources.gpu=1", "Did you mean 'resources.gpus'"),
    ],
)
def test_bad_input_is_named(overrides, words):
    with pytest.raises(InputError, match=words):
        sbatch_options(definition(*overrides.split()))


def test_without_slurm_the_message_names_the_way_out(eda, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    status, _, said = eda("run", *CELL, "launcher=slurm")
    assert status == 2 and "launcher=local" in said
