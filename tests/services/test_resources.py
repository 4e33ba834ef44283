"""What a trial needs, Ray's own autoscaler, and machines that are short of something."""

import json
import subprocess
import sys

import pytest

from orchestration.errors import ClusterError
from orchestration.execution import machine as local
from tests.services.machines import Machine
from tests.services.support import EDA, wait_for

STUDY = "run", "name=s", "algorithm=umda", "problem.n=4", "population=2", "mlflow=false"
OWN = *STUDY, "problem.function=my.py:f", "stop.max_generations=0", "--json"
# Ray's provider for its own tests, whose nodes are processes. They come with one CPU and one GPU.
AUTOSCALING = {
    "cluster_name": "test",
    "max_workers": 2,
    "idle_timeout_minutes": 0.02,
    "upscaling_speed": 10,
    "provider": {
        "type": "fake_multinode",
        **dict.fromkeys(["use_node_id_as_ip", "disable_node_updaters"], True),
        "disable_launch_config_check": True,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {}, "node_config": {}, "max_workers": 0},
        "worker": {
            "resources": {"CPU": 1, "GPU": 1, "object_store_memory": 10**8},
            "node_config": {},
            "max_workers": 2,
        },
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    **{f"{each}_commands": [] for each in ("initialization", "setup", "head_setup")},
    **{f"{each}_commands": [] for each in ("worker_setup", "head_start_ray", "worker_start_ray")},
}
HEAD = """
import time
from orchestration.execution.cluster import node
with node("127.0.0.1", num_cpus=0, gcs_server_port=6379, autoscaling_config="/srv/scaling.yaml"):
    print(flush=True)
    time.sleep(600)
"""
# The first trial to begin lasts until it is let go, and the others until a second node is there.
WAITING = """
import os, time
def f(x):
    first = os.system("mkdir /srv/first 2>/dev/null") == 0
    while os.system("test -e /srv/" + ("end" if first else "grown")):
        time.sleep(0.1)
    return 1
"""


@pytest.fixture
def machine():
    with Machine() as alone:
        yield alone


def test_the_autoscaler_grows_for_waiting_trials_and_shrinks_beside_a_long_one(machine):
    machine.settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "a token"}
    machine.file("/srv/scaling.yaml").write_text(json.dumps(AUTOSCALING))
    machine.file("/srv/studies/my.py").write_text(WAITING)
    fake = {"RAY_FAKE_CLUSTER": 1, "AUTOSCALER_UPDATE_INTERVAL_S": 1, "RAY_enable_autoscaler_v2": 0}
    fake["RAY_OVERRIDE_NODE_ID_FOR_TESTING"] = "f" * 51 + "00000"
    boot = f"import os; os.environ.update({ {k: str(v) for k, v in fake.items()} })\n"
    head = machine.start(sys.executable, "-c", boot + HEAD, stdout=subprocess.PIPE)
    with head.stdout as output:
        output.readline()
    command = *EDA, *OWN, "trials=3", "resources.gpus=1"
    study = machine.start(*command, stdout=subprocess.PIPE, RAY_ADDRESS="127.0.0.1:6379")

    def workers():
        status = machine.run(*EDA, "cluster", "status", "127.0.0.1:6379", status=None)
        return status.stdout.count("worker\t1 CPU, 1 GPU")

    wait_for(lambda: workers() == 2, head, study)
    machine.file("/srv/grown").touch()
    wait_for(lambda: workers() == 1, head, study)
    machine.file("/srv/end").touch()
    assert json.loads(study.communicate()[0]) == {"cells": 1, "ran": 3, "reused": 0, "failed": 0}


def test_a_trial_gets_its_cpus_as_threads_on_a_machine_with_no_usual_place_to_write(machine):
    code = "import os\nimport numpy as np\nnp.ones((400, 400)) @ np.ones((400, 400))\n"
    code += "f = lambda x: int(os.environ['OMP_NUM_THREADS'])"
    machine.file("/srv/studies/my.py").write_text(code)
    machine.file(long := "/srv/" + "long" * 20).mkdir()
    machine.run("mount", "--bind", "-o", "ro", "/srv/home", "/srv/home")
    done = machine.run(*EDA, *OWN, "trials=2", "resources.cpus=2", TMPDIR=long)
    assert "load it anew" not in done.stderr
    (cell,) = json.loads(machine.run(*EDA, "results", "s", "--format=json").stdout)
    assert cell["best_f_mean"] == 2


def test_a_need_that_no_node_can_meet_is_said_at_once(machine):
    needs = "resources.cpus=4000", "resources.gpus=64", "resources.memory=100T"
    done = machine.run(*EDA, *STUDY, "problem=onemax", *needs, status=2)
    assert "A trial needs 4,000 CPUs, 64 GPUs, 102400G of memory, and no node" in done.stderr


def test_a_full_temporary_folder_is_passed_over(machine):
    machine.run("mount", "-t", "tmpfs", "-o", "size=1M", "none", "/srv/tmp")
    assert json.loads(machine.run(*EDA, *STUDY, "problem=onemax", "--json").stdout)["ran"] == 20


def test_with_no_temporary_folder_the_message_names_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setattr(local, "_SPARE_FOLDERS", ())
    monkeypatch.setenv("TMPDIR", str(tmp_path / ("long" * 9)))
    with pytest.raises(ClusterError, match=r"too long.*Set TMPDIR"), local.own_folder():
        pass


def test_a_ray_that_cannot_start_is_one_message(machine):
    done = machine.run(*EDA, *STUDY, "problem=onemax", status=1, RAY_REDIS_ADDRESS="nonsense")
    assert "eda: error: Ray cannot start" in done.stderr and "Traceback" not in done.stderr
