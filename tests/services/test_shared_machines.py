"""A few allowed CPUs, and a disk that other hosts may share."""

import json
import shutil
import sys
from pathlib import Path

import psutil
import pytest

import eda_core as eda
from eda_core import disks
from tests.services.machines import Machine
from tests.services.support import EDA, run

STUDY = "run", "name=s", "algorithm=umda", "problem=onemax", "problem.n=9", "population=20"


@pytest.mark.parametrize("limit", [("taskset", "-c", "{cpu}"), ("env", "SLURM_CPUS_ON_NODE=1")])
def test_ray_gets_only_the_allowed_cpus(limit):
    code = """
from orchestration.execution.cluster import connected
import ray
with connected():
    print(ray.cluster_resources()["CPU"])
"""
    limit = [word.format(cpu=psutil.Process().cpu_affinity()[0]) for word in limit]
    assert float(run(*limit, sys.executable, "-c", code).stdout.split()[-1]) == 1


def has_write_ahead_log(path):
    return path.read_bytes()[18] == 2  # The version to write with, in SQLite's header.


def test_databases_lose_their_log_on_a_disk_that_is_not_known_to_be_local():
    with Machine() as machine:
        machine.file("/srv/studies/my.py").write_text("f = sum\n")
        solve = "solve", "my.py:f", "--n=9", "--max-evaluations=30", "--journal"
        machine.run(*EDA, *STUDY, "trials=2")
        machine.run(*EDA, *solve, "/srv/eda-runs/run.db")
        machine.file("/srv/net").mkdir()
        machine.run("mount", "-t", "ramfs", "none", "/srv/net")
        shutil.copytree(machine.file("/srv/eda-runs"), machine.file("/srv/net/home"))
        done = machine.run(*EDA, *STUDY, "trials=400", "--json", EDA_HOME="/srv/net/home")
        assert (json.loads(done.stdout)["reused"], "MLflow" in done.stderr) == (2, False)
        assert "journal: 30" in machine.run(*EDA, *solve, "/srv/net/home/run.db").stdout
        for name in "store.db", "mlflow.db", "run.db":
            assert has_write_ahead_log(machine.file(f"/srv/eda-runs/{name}"))
            assert not has_write_ahead_log(machine.file(f"/srv/net/home/{name}"))


@pytest.mark.parametrize("option", ["nolock", "local_lock=all", "localflock"])
def test_locks_that_other_hosts_do_not_see_are_refused(tmp_path, monkeypatch, option):
    # Tests cannot count on NFS, so its line is added to the real list of mounts.
    mounts = psutil.disk_partitions(True)
    nfs = mounts[0]._replace(mountpoint=str(tmp_path), fstype="nfs4", opts=f"rw,{option},hard")
    monkeypatch.setattr(psutil, "disk_partitions", lambda _: [*mounts, nfs])
    with pytest.raises(eda.InputError, match=f"nfs4.*mounted with {option}"):
        eda.optimize(eda.Function(sum, 9), journal=tmp_path / "run.db")
    assert not list(tmp_path.iterdir())
    assert disks.shared_mount(Path(f"{tmp_path}-beside")) is None
