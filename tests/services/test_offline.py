"""Nothing leaves the machine. What starts Ray here does so on a machine with only loopback."""

import inspect
import ipaddress
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from orchestration import offline, ray_private
from tests.services.machines import Machine
from tests.services.support import EDA, ROOT, need, python, run, wait_for

TRACE = "strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"
# MLflow keeps quiet by itself where it sees these, which would hide a leak.
AS_A_USER = "env", "-u", "CI", "-u", "PYTEST_CURRENT_TEST", "-u", "DO_NOT_TRACK"


@pytest.fixture
def machine():
    need(shutil.which("strace"), "strace")
    with Machine() as alone:
        yield alone


def assert_loopback_only(machine):
    trace = machine.file("/srv/trace").read_text()
    found = re.findall(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "([^"]+)"', trace)
    addresses = {ipaddress.ip_address(v4 or v6.removeprefix("::ffff:")) for v4, v6 in found}
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []
    # A name server may itself be on loopback.
    assert "htons(53)" not in trace
    assert "docker.sock" not in trace


def test_a_run_and_its_ui_stay_on_loopback(machine):
    traced = *AS_A_USER, *TRACE, "-A", "-o", "/srv/trace"
    study = "run name=s algorithm=lfda problem=dec3 problem.n=12 population=50 trials=2 --json"
    # Ray makes its token on this first run, and must not say so among the results.
    assert json.loads(machine.run(*traced, *EDA, *study.split()).stdout)["ran"] == 2

    ui = machine.start(*traced, *EDA, "ui", stdout=subprocess.PIPE)
    with ui.stdout as output:
        link = output.readline().decode()
    pattern = r"(http://127\.0\.0\.1:\d+)/\?(token=.+)#/experiments/(\d+)/runs\?workflowType="
    server, token, experiment = re.match(pattern, link).groups()
    url = f"{server}/api/2.0/mlflow/experiments/get?experiment_id={experiment}&{token}"
    fetch = f"import urllib.request as web; print(web.urlopen({url!r}).read().decode())"
    assert json.loads(machine.run(sys.executable, "-c", fetch).stdout)["experiment"]["name"] == "s"
    assert_loopback_only(machine)


def test_a_head_stays_on_loopback_and_stops_whole(machine):
    command = *TRACE, "-o", "/srv/trace", "sh", "-c", 'echo $$; exec "$@"', "sh"
    head = machine.start(*command, *EDA, "cluster", "head", "--cpus=0", stdout=subprocess.PIPE)
    with head.stdout as output:
        pid = int(output.readline())
        assert output.readline() == b"127.0.0.1:6379\n"
    assert machine.file("/srv/home/.ray/auth_token").stat().st_mode & 0o077 == 0
    machine.run("sh", "-c", f"kill {pid}")
    # strace ends only when every process that it follows has.
    wait_for(lambda: head.poll() is not None)
    assert head.returncode == 0
    assert_loopback_only(machine)


def test_ray_is_closed_in_a_notebook_that_imported_it_first(machine):
    code = """
import ray
from orchestration.execution.cluster import connected
with connected(1):
    with connected(1):
        pass
    assert ray.get(ray.remote(lambda: 7).remote()) == 7
assert not ray.is_initialized()
"""
    machine.run(*AS_A_USER, *TRACE, "-o", "/srv/trace", sys.executable, "-c", code)
    assert_loopback_only(machine)


def test_a_ray_that_was_started_open_is_refused():
    # A stand-in for the node: really starting Ray unclosed is what must never happen.
    code = """
import ray
ray._private.worker._global_node = object()
from orchestration.execution.cluster import connected
try:
    connected().__enter__()
finally:
    ray._private.worker._global_node = None
"""
    assert "NotOffline: Ray was started before" in run(sys.executable, "-c", code, status=1).stderr


def test_a_ray_whose_private_function_has_moved_is_refused(tmp_path):
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray" / "__init__.py").write_text("__version__ = '9.0'")
    code = "import orchestration.offline, ray"
    done = run(sys.executable, "-c", code, status=1, PYTHONPATH=tmp_path)
    assert "Ray 9.0 has no ray._private.node.Node.start_api_server" in done.stderr


def test_the_module_needs_only_the_standard_library():
    code = "import orchestration.offline, os; print(os.environ['MLFLOW_DISABLE_TELEMETRY'])"
    assert run(sys.executable, "-S", "-c", code, PYTHONPATH=ROOT).stdout == "true\n"


def test_rays_private_names_stand_in_one_module_and_the_readme_counts_them():
    import ray

    for name in ray_private.NAMES:
        ray_private.find(name)
    assert all(f'"{each}"' in inspect.getsource(ray.init) for each in ray_private.INIT_KEYWORDS)
    count = len(ray_private.NAMES) + len(ray_private.INIT_KEYWORDS)
    assert f"{count} private names of Ray" in " ".join((ROOT / "README.md").read_text().split())
    private = re.compile(r"\bray(\.\w+)*\._|\bray\S* import .*\b_|ray\.experimental|__ray_")
    folders = "orchestration", "eda_core", "benchmarks"
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    assert [file.name for file in files if private.search(file.read_text())] == ["ray_private.py"]


def test_importing_it_loads_neither_ray_nor_mlflow():
    code = "import orchestration.offline, json, sys; print(json.dumps(list(sys.modules)))"
    assert {"ray", "mlflow"}.isdisjoint(python(code))


def test_the_server_finds_no_docker(tmp_path, monkeypatch):
    (tmp_path / "docker").touch(mode=0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{Path(sys.executable).parent}")
    assert shutil.which("docker")
    assert not shutil.which("docker", path=offline.mlflow_server_environment()["PATH"])
