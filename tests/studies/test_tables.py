"""Tables and formats, on a store that an earlier run wrote."""

import csv
import gzip
import io
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from orchestration.analysis.pooling import instances
from orchestration.analysis.tables import TABLES, mean_history, table
from orchestration.cli import COMMANDS
from orchestration.output.formats import to_csv, to_json, to_latex
from orchestration.report.estimates import pooled_interval, wilson
from orchestration.store import FORMAT_VERSION, Store

# The study `sample` of stores/sample.yaml, in each format version that was ever released.
STORES = sorted(Path(__file__).with_name("stores").glob("format-*.db.gz"))


@pytest.fixture(params=STORES, ids=lambda path: path.name)
def store(request, folder):
    (folder / "eda-runs").mkdir()
    (folder / "eda-runs/store.db").write_bytes(gzip.decompress(request.param.read_bytes()))
    with Store() as opened:
        yield opened


def test_a_store_of_the_current_format_is_kept():
    assert STORES[-1].name == f"format-{FORMAT_VERSION}.db.gz"


def test_a_kept_store_opens_whole(store):
    cell = store.cells("sample")[0]
    trial = store.kept_trials(cell)[0]
    assert len(trial.networks) == len(trial.history["best_f"]) == trial.generations + 1
    assert store.problem(cell)(np.unpackbits(bytearray(trial.packed_x))[:12]) == trial.best_f
    assert store.searches("sample")[0].result["status"] == "found"


def test_a_newer_store_and_a_foreign_file_are_refused_untouched(store, eda):
    store.close()
    with sqlite3.connect(store.path) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    db.close()
    for content, words in ((store.path.read_bytes(), "newer"), (b"my notes" * 99, "not a store")):
        store.path.write_bytes(content)
        for command in (["run"], ["results", "sample"], ["status"]):
            status, _, err = eda(*command)
            assert status == 2 and words in err
        assert store.path.read_bytes() == content


def test_cells_summarise_their_trials(store):
    trials = table(store, "sample", "trials")
    cells = table(store, "sample", "cells").query("search.isna()")
    assert cells["failed"].sum() > 0
    for cell in cells.query("trials > 0").itertuples():
        own = trials[trials.trial.str.startswith(cell.cell) & trials.error.isna()]
        won = own[own.success]
        assert (cell.trials, cell.successes, cell.stop_target) == (len(own), len(won), len(won))
        interval = binomtest(len(won), len(own)).proportion_ci(method="wilson")
        assert (cell.success_low, cell.success_high) == pytest.approx(tuple(interval))
        assert (cell.best_f_mean, cell.best_f_std) == pytest.approx(own.best_f.agg(["mean", "std"]))
        if len(won):
            assert cell.ert == pytest.approx(own.evaluations.sum() / len(won))
            assert cell.evaluations_q75 == pytest.approx(
                won.evaluations.astype(float).quantile(0.75)
            )
        else:
            assert np.isnan(cell.ert)


def test_the_mean_of_the_best_keeps_trials_that_have_stopped(store):
    cell = store.cells("sample")[0]
    histories = [trial.history["best_f"] for trial in store.trials(cell)]
    longest = max(map(len, histories))
    assert min(map(len, histories)) < longest
    padded = [np.pad(history, (0, longest - len(history)), "edge") for history in histories]
    assert list(mean_history(store, cell)["best_f"]) == pytest.approx(np.mean(padded, axis=0))


def test_pooling(store):
    def grid(over):
        return table(store, "sample", "cells", over).query("algorithm == 'lfda'")

    apart, together = grid([]), grid(["shuffle"])
    assert list(together["pooled"]) == [2, 2]
    assert list(together["successes"]) == list(apart.groupby("n")["successes"].sum())
    assert "problem.shuffle" not in together
    (by_formula,) = grid(["problem.shuffle", "problem.n"]).itertuples()
    assert (by_formula.population_formula, by_formula.trials) == ("30*n", apart["trials"].sum())
    searches = table(store, "sample", "searches")
    (search,) = table(store, "sample", "searches", ["problem.shuffle"]).itertuples()
    assert search.n95_low < search.n95 == round(searches.n95.prod() ** 0.5) < search.n95_high
    assert "trial" not in table(store, "sample", "generations", ["problem.shuffle"])


def test_more_seeds_on_an_instance_are_no_more_instances(store):
    cells = [
        cell.settings for cell in store.cells("sample")[:4]
    ]  # Two sizes, each shuffled in two ways.
    assert len(set(instances(cells))) == len(set(instances(cells[:2]))) == 2
    seeded = [cells[0] | {"study_seed": s} for s in (1, 2)]
    assert len(set(instances(seeded))) == 1


@pytest.mark.parametrize("concentration", [0.2, 2, 1000])
@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_a_pooled_interval_covers_the_rate_however_instances_differ(rate, concentration):
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        rates = random.beta(rate * concentration, (1 - rate) * concentration, 10)
        wins = random.binomial(30, rates)
        low, high = pooled_interval(wins, [30] * 10)
        plain = wilson(wins.sum(), 300)
        assert low <= plain[0] and plain[1] <= high
        covered += low <= rate <= high
    assert covered >= 0.92 * 400


@pytest.mark.parametrize("name", TABLES)
def test_every_format_holds_the_table(store, eda, name):
    def shown(*options):
        return eda("results", "sample", "--table", name, *options)

    rows = shown("--format", "json").json
    assert {"algorithm", "problem", "n", "algorithm.tau"} <= rows[0].keys()
    as_csv = list(csv.DictReader(io.StringIO(shown("--format", "csv").out)))
    assert (len(as_csv), list(as_csv[0])) == (len(rows), list(rows[0]))
    shown("--out", "table.parquet")
    assert json.loads(to_json(pd.read_parquet("table.parquet"))) == rows
    assert shown("--format", "latex").out.count("\\\\\n") == len(rows) + 1
    assert len(shown().out.splitlines()) == len(rows) + 1


def test_users_text_stays_text():
    texts = ["=cmd|' /c calc'!A0", " +1", "@x", "a\r=b", r"\input{x}_50%&#$^~", "[1]"]
    frame = pd.DataFrame({"=name": texts, "best_f": -1.5})
    header, *rows = csv.reader(io.StringIO(to_csv(frame), newline=""))
    assert not any(row[0].lstrip()[0] in "=+-@" for row in [header, *rows])
    assert [row[1] for row in rows] == ["-1.5"] * len(texts)
    latex = to_latex(frame)
    assert r"\textbackslash{}input\{x\}\_50\%\&\#\$\textasciicircum{}\textasciitilde{}" in latex
    assert "\n[" not in latex


def test_json_is_exact_and_has_no_infinity():
    frame = pd.DataFrame({"best_f": [0.1 + 0.2, 1e-300, -np.inf]})
    assert [row["best_f"] for row in json.loads(to_json(frame))] == [0.1 + 0.2, 1e-300, None]


def test_wrong_names_get_the_nearest(store, eda):
    assert "'sample'" in eda("results", "smaple").err
    assert "'problem.shuffle'" in eda("results", "sample", "--over", "problem.shufle").err
    assert "'results'" in eda("result").err


def test_help_and_list_load_nothing_heavy():
    script = (
        "import sys; from orchestration.cli import main; sys.exit(main(['--help']) or "
        "main(['list']) or sorted({'numba', 'ray', 'mlflow'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in [*COMMANDS, "alpha=0.5", "isopeak", "quickstart"])
