"""Single trials of a user's function, without a study."""

import subprocess
import sys
from pathlib import Path

from orchestration.study import plan_study
from orchestration.usercode.origin import Origin
from orchestration.usercode.sandbox import answered
from tests.studies.conftest import write

HEADER = "import glob, importlib, json, os, pathlib, shutil, subprocess, sys\nimport numpy as np\n"
HEADER += "from pathlib import Path\nHERE = Path(__file__).parent\n"


class Lab:
    """Runs trials of `my.py:f` that evaluate two strings."""

    def __init__(self, host):
        self.host = host

    def plan(self, *overrides, function="my.py:f"):
        cell = ["algorithm=umda", "population=2", "stop.max_generations=0", "problem.n=2"]
        if not any(each.startswith("problem=") for each in overrides):
            cell += ["problem=function", f"problem.function={function}"]
        plan = plan_study(None, [*cell, *overrides])
        self.host.sandbox.forget(plan.sources.contents)
        self.host.notes.clear()
        self.recipe = plan.entries[0].recipe
        self.origin = plan.sources.origin(self.recipe.project)
        self.contents, self.uses = plan.sources.contents, set()

    def trial(self, index=0, timeout=None):
        talk = self.host.run(self.recipe, self.recipe.project, index, timeout=timeout)
        hosted = answered(talk, self.origin)
        self.uses |= hosted.uses
        return hosted.trial.best_f

    def value(self, *overrides, **options):
        self.plan(*overrides, **options)
        return self.trial()

    def changes(self):
        now = Origin(self.recipe.project)
        return sorted(set(map(now.describe, now.differences(self.origin.record(self.uses)))))


def function(body, name="my.py", top=""):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return write(name, f"{HEADER}{top}\ndef f(x):\n{lines}")


def by_hand(file="my.py"):
    path = Path(file)
    code = f"import {path.stem}, numpy; print(float({path.stem}.f(numpy.zeros(2, int))))"
    return float(
        subprocess.check_output([sys.executable, "-Bc", code], cwd=path.parent).split()[-1]
    )


def count_of(pattern):
    return lambda value: [write(pattern.format(number), "") for number in range(value)]
