"""What each seed gives is pinned, because stores reuse trials across releases.

If a change moves these results on purpose, raise the version in `eda_core.version` that covers
them, and run this module to pin again.
"""

import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from numpy._core import _multiarray_umath

import eda_core as eda
from eda_core.algorithms.deum import DEUM
from eda_core.version import ALGORITHM_VERSIONS
from tests.shipped import ALGORITHMS, PROBLEMS, build

PINS = Path(__file__).with_name("pinned.json")
DEUM_PINS = Path(__file__).with_name("pinned_deum.json")


def cases():
    deceptive = eda.problems.Dec3(12, shuffle=1)
    for name in ALGORITHMS:
        # LAPACK's last digits depend on the CPU.
        if not isinstance(algorithm := build("algorithm", name), DEUM):
            yield f"algorithm={name}", algorithm, deceptive
    for name in PROBLEMS:
        yield f"problem={name}", eda.LFDA(), build("problem", name, shuffle=1)
    ring = eda.problems.NK(24)
    for name in ("tournament", "proportional", "boltzmann"):
        yield f"selection={name}", eda.FDA(selection=name, cut=4, prior=1), ring
    yield "backward", eda.LFDA(direction="backward"), ring
    yield "kernighan_lin", eda.LFDA(local_search="kernighan_lin"), ring
    yield "auto, probed", eda.Auto(), eda.Function(ring, ring.n)
    yield "auto, searched", eda.Auto(), eda.problems.HIFF(32, shuffle=1)


def results():
    found = {"engine": eda.ENGINE_VERSION, "versions": ALGORITHM_VERSIONS}
    for name, algorithm, problem in cases():
        size = {"population": 70} if algorithm.needs_population else {}
        budget = 400 if size else 5000
        result = eda.optimize(
            problem, algorithm, **size, seed=7, target=problem.sign * 1e300, max_evaluations=budget
        )
        # To ten digits: the C library's exp and log may differ in their last.
        means = [f"{row['mean_f']:.10g}" for row in result.history]
        found[name] = zlib.crc32(repr((result.best_x.tolist(), result.evaluations, means)).encode())
    return found


def deum_cases():
    """Real tables with distinct sums, so that LAPACK's last digits break no tie."""
    ring = eda.problems.NK(16, instance=3)
    for name in ALGORITHMS:
        if isinstance(algorithm := build("algorithm", name), DEUM):
            yield name, algorithm, ring
    yield "deum_d, log", eda.DEUMd(transform="log", intercept=False), ring
    yield "isdeum_gibbs, probed", eda.IsDEUMGibbs(graph="probing"), eda.Function(ring, ring.n)


def deum_results():
    found = {}
    for name, algorithm, problem in deum_cases():
        result = eda.optimize(
            problem, algorithm, population=120, seed=7, target=1e300, max_generations=2
        )
        found[name] = [value for row in result.history for value in row.values()]
    return found


def test_the_deum_family_gives_its_results_within_a_tolerance():
    pinned = json.loads(DEUM_PINS.read_text())
    assert deum_results() == {name: pytest.approx(pinned[name], abs=1e-7) for name in pinned}


def test_results_are_those_of_this_engine_version():
    assert results() == json.loads(PINS.read_text())


def test_a_cpu_without_vector_instructions_gives_the_same(tmp_path):
    script = "import json, tests.test_pinned as pinned; print(json.dumps(pinned.results()))"
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "NPY_DISABLE_CPU_FEATURES": " ".join(_multiarray_umath.__cpu_dispatch__),
    }
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=PINS.parents[1], env=os.environ | generic
    )
    assert json.loads(output) == json.loads(PINS.read_text())


if __name__ == "__main__":
    PINS.write_text(json.dumps(results(), indent=1) + "\n")
    lines = [f" {json.dumps(name)}: {json.dumps(row)}" for name, row in deum_results().items()]
    DEUM_PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
