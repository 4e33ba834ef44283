"""Open MLflow's UI on the studies."""

import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

from eda_core import InputError
from orchestration.home import eda_home
from orchestration.messages import say
from orchestration.store import Store
from orchestration.tracking import Mirror
from orchestration.tracking.address import Address, runs_page, without_passwords
from orchestration.tracking.live import live_experiment

HOST, USUAL_PORT = "127.0.0.1", 5000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="the study to open (default: the last one run)")
    parser.add_argument("--port", type=int, help=f"default: {USUAL_PORT}, or else any free one")


def run(args: argparse.Namespace) -> int:
    address = Address(eda_home())
    experiment = live_experiment(address, args.name)
    study = None
    if not experiment or (address.home / "store.db").exists():
        with Store() as store:
            if not experiment and not store.studies():
                raise InputError(f"There are no studies in {store.home}. Run one with `eda run`.")
            if not experiment or (store.studies() and args.name in (None, *store.studies())):
                study = store.study(args.name or store.studies()[-1]).numbered
    port = None if address.is_server else _free_port(args.port)
    if study:
        # An interrupted study, or one run against another MLflow, is caught up first.
        mirror = Mirror(address.home, study)
        mirror.finish()
        experiment = mirror.experiment_id
    if experiment is None:
        return 1
    page = runs_page(experiment)
    if port is None:
        print(without_passwords(f"{address.uri.rstrip('/')}/{page}"))
        return 0
    return _serve(address, port, page)


def _free_port(wanted: int | None) -> int:
    for port in [USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as listener:
            return listener.getsockname()[1]
    raise InputError(f"Cannot listen on port {wanted}. Give another --port, or none.")


def _serve(address: Address, port: int, page: str) -> int:
    log_path = address.home / "mlflow-ui.log"
    command = [sys.executable, "-P", "-m", "orchestration.tracking.server"]
    command += ["--host", HOST, "--port", str(port), "--no-serve-artifacts"]
    command += ["--default-artifact-root", address.artifacts.as_uri()]
    # In the environment, since a password on a command line is there for all users to read.
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": address.uri}
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    with log_path.open("wb") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.1)
        if server.poll() is None:
            print(f"http://{HOST}:{port}/{page}", flush=True)
            say("MLflow's UI is at that link until you press Ctrl-C.")
            server.wait()
        say(f"MLflow's server has stopped. Its messages are in {log_path}.")
        return 1
    finally:
        server.terminate()
        server.wait()


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
