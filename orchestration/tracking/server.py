"""`python -m orchestration.tracking.server OPTIONS`: `mlflow server`, closed as `eda ui` is."""

import os
import sys

from orchestration import offline

if __name__ == "__main__":
    # One worker takes a sixth of the default's memory. A later --workers overrides it.
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--workers=1", "--app-name=edalab"]
    command += sys.argv[1:]
    os.execve(sys.executable, command, offline.mlflow_server_environment())
