"""Real studies, run once for all tests of the report."""

from contextlib import chdir

import pytest

from orchestration import run_study
from orchestration.analysis.view import Scope, StudyView
from orchestration.execution.cluster import connected
from orchestration.report.page import build_report
from orchestration.store import Store

MARKUP = "<img src=x onerror=alert(1)>"
# Formula, mathtext, LaTeX, markup and Python at once. It is the name of a file.
ODD = "=1+1 $x^$ 5%_#&{ <b>--"
USER_CODE = """
def count(x):
    return float(x.sum())

def fragile(x):
    if x[:5].all():
        raise ValueError("<script>alert(1)</script>")
    return float(x.sum())
"""
STUDIES = {
    "grid": "algorithm: [fda, lfda], algorithm.alpha: [0.25, 0.5], problem: dec3, "
    "problem.n: [9, 12, 15], population: [16, 64, 256, 512], trials: 12",
    "searches": "algorithm: umda, problem: onemax, problem.n: [8, 16, 32], population: search, "
    "search.precision: 0.4",
    "pooled": "algorithm: [umda, fda], problem: dec3, problem.n: [9, 12, 15], seed: [0, 1], "
    "problem.shuffle: [1, 2, 3, 4, 5, 6, 7, 8], population: 20*n, trials: 2",
    "tiny": "algorithm: [umda, fda], problem: trap, problem.n: 60, population: 8, trials: 2",
}


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / f"{ODD}.py").write_text(USER_CODE)
    (folder / "my.py").write_text(USER_CODE)
    (folder / "odd.yaml").write_text(
        f"""
        name: '{MARKUP}'
        description: '{MARKUP}'
        trials: 8
        problem: function
        problem.n: 12
        problem.minimize: true
        stop.max_generations: 4
        grid:
          - {{problem.function: '{ODD}.py:count', algorithm: umda, population: [4, 60]}}
          - {{problem.function: 'my.py:count', algorithm: umda, population: 60,
              algorithm.tau: [0.2, 0.99]}}
          - {{problem.function: 'my.py:fragile', algorithm: umda, population: 10, stop.target: 1}}
        """
    )
    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        for name in "EDA_HOME", "RAY_ADDRESS":
            patch.delenv(name, raising=False)
        with connected(1):
            # All at once first, so that one actor runs every trial.
            for name, blocks in {"all": "}, {".join(STUDIES.values()), **STUDIES}.items():
                text = f"{{name: {name}, stop.max_generations: 8, grid: [{{{blocks}}}]}}"
                (folder / "study.yaml").write_text(text)
                run_study("study.yaml", ["mlflow=false"])
            run_study("odd.yaml", ["mlflow=false"])
    return folder / "eda-runs"


@pytest.fixture(scope="session")
def reported(home):
    """`reported(name, **scope)` gives the report, without figures unless they are asked for."""
    with Store(home) as store:
        yield lambda name, figures=0, **scope: build_report(
            StudyView(store, name, Scope(figures=figures, **scope))
        )


def rows(report, name):
    return next(t.rows for section in report.sections for t in section.tables if t.name == name)


def galleries(report):
    return {gallery.name: gallery for section in report.sections for gallery in section.galleries}
