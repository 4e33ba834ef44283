"""Run every benchmark, one process each, and end with the targets that were missed."""

import argparse
import subprocess
import sys
from pathlib import Path

BENCHMARKS = [
    *("core", "overheads", "generations", "deum", "exact", "local_search", "solver", "ordinary"),
    *("costly", "cuts", "readers", "search", "quickstart", "studies", "studies_million"),
    *("studies_kills", "many_actors", "many_cells", "report", "scaling"),
]
NEED_INSTANCES = {"deum", "exact", "local_search", "solver", "cuts"}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
parser.add_argument("--data", type=Path, help="the public instances: see docs/performance.md")
arguments = parser.parse_args()

missed = []
for name in arguments.names or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    if name in NEED_INSTANCES and not arguments.data:
        print("Skipped: it needs --data.")
        continue
    data = ["--data", str(arguments.data)] if name in NEED_INSTANCES else []
    command = [sys.executable, "-m", f"benchmarks.{name}", *data]
    print("| case | measured | target | |\n|---|---|---|---|", flush=True)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            if line.rstrip().endswith("MISSED |"):
                missed.append(line)
    if process.returncode:
        missed.append(f"{name} failed.\n")
print(f"\n## Missed: {len(missed)}\n\n{''.join(missed)}")
