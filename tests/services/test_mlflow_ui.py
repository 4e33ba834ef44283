"""What a researcher sees at the link of `eda ui`, in Chromium at 1,280 pixels."""

import shutil
import signal
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.services.support import EDA, environment, need, run, wait_for

STUDY = (
    *("run", "name=alpha", "description=<i>Mine</i> *at last*", "algorithm=lfda", "problem=dec3"),
    *("problem.n=15", "algorithm.alpha=0.25,0.5", "population=50,200,1000", "trials=8"),
    "stop.max_generations=20",
)
# The first two trials of each cell end, and the third waits.
WAITING = """
import os, time
def f(x):
    time.sleep(600 * (os.system("echo >> {calls}; test $(wc -l < {calls}) -gt 4") == 0))
    return x.sum()
"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium")
    closed = (
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
    )
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=closed)


@contextmanager
def ui(home):
    options = {"env": environment(EDA_HOME=home), "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*EDA, "ui", "--port=0"], **options) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ui")
    run(*EDA, *STUDY, cwd=folder)
    run(*EDA, "report", "alpha", "--figures=1", cwd=folder)
    with ui(folder / "eda-runs") as printed:
        yield printed


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        asked = set()
        context.on("request", lambda request: asked.add(urlsplit(request.url).hostname))
        yield context.new_page()
        assert asked <= {"127.0.0.1", None}


def column(page, name):
    return page.locator(f'.ag-row [col-id="{name}"]')


def follow(page, name):
    with page.context.expect_page() as opened:
        page.locator(f'a[target="_blank"]:text-is("{name}")').click()
    return opened.value


def test_the_table_shows_what_was_varied_and_what_came_of_it(page, link):
    page.goto(link)
    expect(column(page, "params.`population`")).to_have_text(["50", "200", "1000"] * 2)
    expect(column(page, "params.`algorithm.alpha`")).to_have_text(["0.25"] * 3 + ["0.5"] * 3)
    expect(column(page, "tags.`result`").last).to_have_text("solved 100% [68%, 100%]")
    for name in "tags.`result`", "params.`algorithm.alpha`", "metrics.`evaluations_median`":
        expect(column(page, name).last).to_be_in_viewport(ratio=0.95)
    expect(page.get_by_text("48 trials. · <i>Mine</i> *at last*")).to_be_visible()

    page.get_by_role("link", name="lfda α=0.5 dec3-15 N=200").click()
    expect(column(follow(page, "All runs"), "tags.`result`")).to_have_count(6)


def test_the_figures_are_there_and_the_reports_links_work(page, link):
    page.goto(link)
    figures = follow(page, "Figures").frame_locator("iframe")
    expect(figures.get_by_text("Success against population size")).to_be_visible()
    assert figures.locator("img").first.evaluate("picture => picture.naturalWidth") > 100
    report = follow(page, "Report")
    for kind, start in ("CSV", b"algorithm,"), ("PDF", b"%PDF"):
        with report.expect_download() as download:
            report.get_by_role("link", name=kind).first.click()
        assert download.value.path().read_bytes().startswith(start)
    report.get_by_role("link", name="Settings").click()
    expect(report.get_by_role("heading", name="Settings")).to_be_in_viewport()


def test_only_the_link_lets_one_in(link):
    parts = urlsplit(link)
    token, api = (
        parts.query.removeprefix("token="),
        "/api/2.0/mlflow/experiments/get?experiment_id=1",
    )
    cookie = {"Cookie": f"eda-ui-{parts.port}={token}"}

    def status(path, **headers):
        with closing(HTTPConnection(parts.hostname, parts.port)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    assert [status(path) for path in ("/", "/?token=", "/?token=%C3%A9", api)] == [403] * 4
    assert status(api, **cookie) == status(api, Authorization=f"Bearer {token}") == 200
    assert status(api, **cookie, Origin="http://127.0.0.1:1") == 403
    assert status("/ajax-api/3.0/mlflow/assistant/config", **cookie) == 404


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_running_study_is_live_and_a_stopped_one_looks_stopped(page, tmp_path, ending):
    (folder := tmp_path / "project").mkdir()
    (folder / "my.py").write_text(WAITING.format(calls=(calls := tmp_path / "calls")))
    study = "run", "algorithm=umda", "problem.function=my.py:f", "problem.n=8", "population=2"
    study += "stop.max_generations=0", "trials=5", "workers=1"
    with subprocess.Popen([*EDA, *study], cwd=folder, env=environment()) as running:
        try:
            wait_for(lambda: calls.exists() and len(calls.read_text()) == 5, running)
            with ui(folder / "eda-runs") as printed:

                def shows(words):
                    page.goto("about:blank")
                    page.goto(printed)
                    page.locator('a:text-is("Runs")[target="_blank"]').wait_for()
                    return page.get_by_text(words).count()

                wait_for(lambda: shows("Running: 2 of 5 trials, 0 of 1 cell"), running)
                expect(column(page, "tags.`result`")).to_contain_text("2/5: best")
                running.send_signal(ending)
                running.wait()
                wait_for(lambda: shows("Stopped: 2 of 5 trials"))
                page.get_by_role("link", name="umda function-8").click()
                expect(page.get_by_text("Killed", exact=True)).to_be_visible()
        finally:
            running.kill()
