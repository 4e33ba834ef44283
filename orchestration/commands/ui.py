"""Open MLflow's UI on the studies."""

import argparse
import logging
import os
import secrets
import signal
import socket
from contextlib import ExitStack, suppress

from eda_core import InputError
from orchestration import offline
from orchestration.errors import FAILED
from orchestration.home import eda_home
from orchestration.messages import counted, say
from orchestration.store import Store
from orchestration.tracking.address import Address, runs_page, without_passwords
from orchestration.tracking.live import live_experiment
from orchestration.tracking.mirror import VIEWER, Mirror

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
                study = store.study(args.name or store.studies()[-1]).title
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    with ExitStack() as stack:
        listener = stack.enter_context(_listener(args.port)) if address.is_database else None
        # It writes whatever MLflow lacks of the study, while the page is open.
        mirror = Mirror(address.home, study or "", VIEWER)
        if study:
            mirror.start()
            stack.callback(mirror.abort)
        app = listener and _application(address)  # while the writer starts
        if study:
            mirror.connected.wait()
            experiment = mirror.experiment_id
        if experiment is None:
            return FAILED
        if listener:
            return _serve(app, listener, runs_page(experiment))
        if address.link:
            print(without_passwords(f"{address.link}/{runs_page(experiment)}"), flush=True)
        else:
            say(f"The runs are in experiment {experiment} at {address.uri}. Open it there.")
        if study and not mirror.idle.wait(3):
            say(f"Filling in {counted(mirror.left or 0, 'run')}. Ctrl-C leaves the rest for later.")
            mirror.idle.wait()
        return FAILED if mirror.is_failing else 0


def _listener(wanted: int | None) -> socket.socket:
    """Held from the start, so that no other user's server can take the port and the token."""
    for port in [USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError, OverflowError):
            return socket.create_server((HOST, port))
    raise InputError(f"Cannot listen on port {wanted}. Give another --port, or none.")


def _application(address: Address) -> object:
    """As `mlflow server` would set it up, in two processes more."""
    os.environ.update(offline.mlflow_server_environment())
    from mlflow.server import constants

    from orchestration.tracking.app import create

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = address.uri
    os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = address.uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = address.artifacts.as_uri()
    log = logging.FileHandler(address.home / "mlflow-ui.log", "w", delay=True)
    for logger in map(logging.getLogger, ("mlflow", "uvicorn", "alembic", "py.warnings")):
        logger.handlers, logger.propagate = [log], False
    logging.captureWarnings(True)
    return create()


def _serve(app: object, listener: socket.socket, page: str) -> int:
    import uvicorn

    from orchestration.tracking.app import guarded

    token = secrets.token_urlsafe(32)
    settings = uvicorn.Config(
        guarded(app, token),  # type: ignore[arg-type]
        lifespan="off",  # It only serves the assistant and jobs.
        ws="none",
        log_config=None,
        access_log=False,  # It would hold the token.
        timeout_graceful_shutdown=1,
    )
    say("MLflow's UI is at this link until you press Ctrl-C. Whoever has the link can use it.")
    print(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}{page}", flush=True)
    uvicorn.Server(settings).run([listener])
    return 0
