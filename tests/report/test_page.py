"""Reports of real studies."""

import base64
import csv
import io
import shutil
import sqlite3
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from orchestration import cli
from orchestration.analysis import tables
from orchestration.analysis.view import Scope, StudyView
from orchestration.report import page, parts, style
from orchestration.report.page import build_report
from orchestration.store import Store
from orchestration.store.writer import StoreWriter
from orchestration.tracking import Mirror

from .conftest import MARKUP, ODD, galleries, rows


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def downloads(self):
        return {
            each["download"]: base64.b64decode(each["href"].partition(",")[2])
            for _, each in self.tags
            if "download" in each
        }


@pytest.fixture
def eda(home, tmp_path, monkeypatch, capsys):
    """`eda report` on a copy of the store; gives the exit status and the messages."""
    shutil.copytree(home, tmp_path / "eda-runs")
    monkeypatch.chdir(tmp_path)
    for name in "EDA_HOME", "MLFLOW_TRACKING_URI":
        monkeypatch.delenv(name, raising=False)
    return lambda *arguments: (cli.main(["report", *arguments]), capsys.readouterr().err)


@pytest.fixture
def drawn(monkeypatch):
    """The texts of each figure as it is rendered, which must not overlap."""
    figures = []

    def render(figure):
        files = style.render(figure)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        unused = {
            tick.label1
            for ax in figure.axes
            for axis in (ax.xaxis, ax.yaxis)
            for tick in axis.get_major_ticks()
            if not ax.axison
            or not np.ptp([*axis.get_view_interval(), tick.get_loc()])
            <= np.ptp(axis.get_view_interval())
        }
        texts = [
            t for t in figure.findobj(Text) if t.get_visible() and t.get_text() and t not in unused
        ]
        boxes = [
            (t.get_text(), t.get_window_extent(canvas.get_renderer()).padded(-1)) for t in texts
        ]
        assert [
            (a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)
        ] == []
        figures.append([text for text, _ in boxes])
        return files

    monkeypatch.setattr(parts, "render", render)
    return figures


@pytest.mark.parametrize(
    ("study", "figures", "kinds"),
    [
        (
            "grid",
            12,
            "success map ert-by-n ert run-length convergence effects "
            "precision-recall network bic-path",
        ),
        ("searches", 5, "search n95-by-n evaluations-by-n run-length convergence"),
    ],
)
def test_the_axes_decide_the_figures(reported, drawn, study, figures, kinds):
    report = reported(study, figures)
    assert list(galleries(report)) == kinds.split()
    assert all(gallery.pictures for gallery in galleries(report).values())
    assert len(drawn) <= figures

    shown = Page(report.html())
    links = [each[key] for _, each in shown.tags for key in ("href", "src") if key in each]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert shown.downloads == dict(report.files())
    for name, content in report.files():
        if name.endswith(".svg"):
            assert ElementTree.fromstring(content).tag.endswith("svg")
        if name.endswith(".pdf"):
            assert content.startswith(b"%PDF") and b"/Type3" not in content


@pytest.mark.parametrize(("study", "over"), [("grid", []), ("pooled", ["shuffle", "seed"])])
def test_numbers_are_those_of_eda_results(reported, home, study, over):
    with Store(home) as store:
        expected = tables.table(store, study, "cells", over)
    found = tables.frame_of(rows(reported(study), "cells"))
    for column in (
        "n",
        "trials",
        "success_rate",
        "success_low",
        "success_high",
        "ert",
        "best_f_mean",
    ):
        np.testing.assert_allclose(found[column].astype(float), expected[column].astype(float))


def test_instances_are_pooled_and_seeds_are_no_instances(reported):
    report = reported("pooled")
    assert [row["trials"] for row in rows(report, "cells")] == [32] * 6
    assert {(row["instances"], row["verdict"]) for row in rows(report, "comparisons")} == {
        (8, "B is better")
    }
    assert len(rows(reported("pooled", apart=True), "cells")) == 96


def test_a_formula_is_one_series_along_n(reported):
    fitted = [row for row in rows(reported("pooled"), "exponents") if row["algorithm"] == "fda"]
    assert [(row["population"], row["sizes"]) for row in fitted] == [("20*n", "9 to 15")]
    assert fitted[0]["exponent_low"] > 0


def test_precision_and_recall_are_those_of_the_histories(reported, home):
    only = {"algorithm": ["lfda"], "alpha": ["0.50"], "n": ["15"], "population": ["256"]}
    first = rows(reported("grid", only=only), "arcs")[0]
    with Store(home) as store:
        frame = tables.table(store, "grid", "generations")
    own = frame.query(
        "`algorithm.alpha` == 0.5 and n == 15 and population == 256 and generation == 1"
    )
    assert (first["generation"], first["trials"]) == (1, len(own))
    assert first["precision"] == pytest.approx(own.true_arcs.sum() / own.arcs.sum())
    assert first["recall"] == pytest.approx(own.true_arcs.mean() / 15)


def test_few_trials_and_no_successes_give_no_confident_number(reported, drawn):
    report = reported("tiny", 2)
    for row in rows(report, "cells"):
        assert row["remarks"] == "too few trials; no successes"
        assert row["ert"] is row["best_f_mean_low"] is None and row["success_high"] > 0.6
    assert [row["verdict"] for row in rows(report, "comparisons")] == ["too few trials"]
    assert "UMDA (too few trials)" in drawn[0]


def test_failed_trials_are_shown_and_widen_the_interval(reported):
    report = reported(MARKUP)
    (failure,) = rows(report, "failures")
    cell = rows(report, "cells")[-1]
    assert 0 < failure["failed"] < 8 and cell["remarks"].startswith(f"{failure['failed']} failed")
    assert cell["success_low"] < cell["successes"] / 8 and cell["ert_low"] is None
    assert "failed" in report.warnings[0]


def test_less_is_better_where_the_problem_is_minimised(reported):
    (row,) = rows(reported(MARKUP), "comparisons")
    assert (row["a"], row["verdict"]) == ("UMDA, τ = 0.2", "A is better")


def test_users_names_stay_text(reported, drawn):
    report = reported(MARKUP, 3)
    shown, files = Page(report.html()), dict(report.files())
    assert {tag for tag, _ in shown.tags}.isdisjoint({"script", "b"})
    assert not any("onerror" in attributes for _, attributes in shown.tags)
    for text in MARKUP, ODD, "<script>alert(1)</script>":
        assert text in shown.text
    first = next(csv.DictReader(io.StringIO(files["cells.csv"].decode())))
    assert first["problem.function"] == f"'{ODD}.py:count"
    assert r"=1+1 \$x\textasciicircum{}\$ 5\%\_\#\&\{ \textless{}b" in files["cells.tex"].decode()

    # As mathtext, this name would not even render.
    with style.paper_style():
        (ax,) = style.new_axes("x", "y")
        style.add_key(ax, f"_{ODD}\x00名")
        ElementTree.fromstring(parts.render(ax.figure)["svg"])
    assert f"_{ODD} 名" in drawn[-1]


def test_an_unfinished_study_says_so(eda, tmp_path):
    with sqlite3.connect(tmp_path / "eda-runs" / "store.db") as db:
        later = "SELECT cell FROM entries, studies WHERE study = id AND name = 'grid' "
        later += "AND position >= ?"
        for position, number in (10, 0), (5, 7):
            db.execute(
                f"DELETE FROM trials WHERE cell IN ({later}) AND number >= ?", (position, number)
            )
        db.execute("UPDATE searches SET result = NULL")
    with StoreWriter() as store, store.running("grid", store.study("grid").lineage):
        report = build_report(StudyView(store, "grid", Scope(figures=3)))
    assert "still running, with 337 trials to go" in report.warnings[0]
    cells = rows(report, "cells")
    assert cells[7]["remarks"].startswith("5 not run yet") and cells[7]["ert_low"] is None
    assert (cells[-1]["trials"], cells[-1]["remarks"]) == (0, "12 not run yet")
    status, said = eda("searches", "--no-mlflow")
    assert status == 0 and "stopped before its end" in said and "3 searches" in said


def test_a_crowded_page_leaves_out_rows_and_files_and_says_so(reported, monkeypatch):
    for name, value in ("SHOWN_ROWS", 5), ("PAGE_BYTES", 0), ("TABLE_BYTES", 12_000):
        monkeypatch.setattr(page, name, value)
    shown = Page(reported("grid").html())
    assert 0 < sum(map(len, shown.downloads.values())) <= 12_000
    for words in "The first 5 of 36 rows", "too large for the page", "0 of 3 are drawn":
        assert words in shown.text


def test_mlflow_links_to_the_report(eda, tmp_path):
    assert eda("tiny", "--figures", "1", "--files", "paper", "--out", "new/tiny.html")[0] == 0
    assert Mirror(tmp_path / "eda-runs", "tiny").finish()
    (uploaded,) = (tmp_path / "eda-runs" / "mlflow-artifacts").rglob("report.html")
    assert uploaded.read_bytes() == (tmp_path / "new" / "tiny.html").read_bytes()
    assert {file.suffix for file in (tmp_path / "paper").iterdir()} == {
        ".svg",
        ".pdf",
        ".csv",
        ".tex",
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("gird", "Did you mean 'grid'"),
        ("grid --only n=10", "n=9,12,15"),
        ("grid --only n", "KEY=VALUES"),
        ("grid --only algorithm.alpah=1", "Did you mean 'algorithm.alpha'"),
        ("grid --over n", "cannot pool"),
        ("grid --figures -1", "0 or more"),
        ("grid --out paper.pdf", "--files"),
        ("grid --ioh eda-runs", "not empty"),
        ("grid --files eda-runs/store.db", "belongs to the store"),
    ],
)
def test_bad_input_is_named(eda, tmp_path, arguments, words):
    status, said = eda(*arguments.split())
    assert status == 2 and words in said
    assert [each.name for each in tmp_path.iterdir()] == ["eda-runs"]
