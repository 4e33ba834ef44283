"""Running a study from start to end: what `eda run` and `run_study` share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import eda_core
from orchestration.config.definition import load_definition
from orchestration.config.plan import Plan, make_plan
from orchestration.execution.cluster import connected
from orchestration.execution.driver import Driver
from orchestration.messages import counted, say, spell
from orchestration.provenance import provenance
from orchestration.store import Store
from orchestration.tracking import Mirror

if TYPE_CHECKING:
    from pandas import DataFrame

    from orchestration.execution.pool import Pool

_LISTED = 10


@dataclass(frozen=True)
class StudyResult:
    """What a run did, in trials, and the study's tables. They are read on first use."""

    name: str
    home: Path
    size: int  # cells of the grid; a search counts as one
    ran: int
    reused: int
    failed: int

    def table(self, name: str, over: str | Sequence[str] = ()) -> "DataFrame":
        from orchestration.analysis.tables import table

        with Store(self.home) as store, store.snapshot():
            return table(store, self.name, name, [over] if isinstance(over, str) else over)

    @cached_property
    def cells(self) -> "DataFrame":
        return self.table("cells")

    @cached_property
    def trials(self) -> "DataFrame":
        return self.table("trials")

    @cached_property
    def generations(self) -> "DataFrame":
        return self.table("generations")

    @cached_property
    def searches(self) -> "DataFrame":
        return self.table("searches")


def run_study(study: str | Path | None = None, overrides: Sequence[str] = ()) -> StudyResult:
    """Run what the store lacks of a study: a YAML file or a shipped name, with overrides."""
    return run_plan(plan_study(study, overrides))


def plan_study(study: str | Path | None = None, overrides: Sequence[str] = ()) -> Plan:
    """Expand and validate a study, and list the cells that are skipped."""
    if isinstance(overrides, str):
        raise eda_core.InputError(f"Give the overrides as a list, such as {overrides.split()}.")
    definition = load_definition(study, overrides)
    # What a user's file prints as it is imported is not a result.
    with redirect_stdout(sys.stderr):
        plan = make_plan(definition)
    _list([f"Skipping {counted(n, 'cell')} of {why}" for why, n in plan.skipped.items()], 100)
    if (engine := definition.provenance.get("engine")) not in (None, eda_core.ENGINE_VERSION):
        say(
            f"This study was exported from engine {engine}, and this is engine "
            f"{eda_core.ENGINE_VERSION}: its trials will differ. The file names its versions."
        )
    return plan


def run_plan(plan: Plan) -> StudyResult:
    return run_plans([plan])[0]


def run_plans(plans: Sequence[Plan]) -> list[StudyResult]:
    """One study after another on the same actors. Ray starts only if a trial has to run."""
    results = []
    with _resumable(), Store(create=True) as store, ExitStack() as ray:
        pool = None
        for plan in plans:
            name = plan.definition.name
            with store.running(name):
                store.define(name, plan.config, provenance(), plan.entries, plan.sources.contents)
                driver = Driver(store, plan)
                with _mirrored(store, plan) as all_stored:
                    if driver.has_work:
                        pool = pool or ray.enter_context(_pool(plan.definition.workers))
                        driver.run(pool)
                    all_stored()
                    if plan is plans[-1]:
                        ray.close()  # The mirror finishes meanwhile.
                    _report(driver)
            counts = driver.ran, driver.reused, driver.failed
            results.append(StudyResult(name, store.home, len(plan.entries), *counts))
    return results


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Finished trials are stored. The same command goes on from here.")
        raise


@contextmanager
def _pool(workers: int | None) -> Iterator["Pool"]:
    from orchestration.execution.pool import Pool

    # Ray prints to standard output when a process dies.
    with redirect_stdout(sys.stderr), connected(workers), closing(Pool(workers)) as pool:
        yield pool


@contextmanager
def _mirrored(store: Store, plan: Plan) -> Iterator[Callable[[], None]]:
    """Gives the call that tells the mirror that the last trial is stored."""
    if not plan.definition.mlflow:
        yield lambda: None
        return
    mirror = Mirror(store.home, plan.definition.name)
    mirror.start()
    try:
        yield mirror.drain
        mirror.finish()
    finally:
        mirror.abort()


def _report(driver: Driver) -> None:
    def brief(settings: dict[str, object]) -> str:
        keys = ("algorithm", "problem", "n", "population", "problem.path", "problem.function")
        return spell({key: settings.get(key) for key in keys})

    failures = []
    for work in driver.works.values():
        if work.failed:
            left = f" The cell was given up, with {work.unrun:,} not run." if work.unrun else ""
            failed = counted(work.failed, "trial")
            failures.append(f"{brief(work.settings)}: {failed} failed.{left} {work.error}")
    _list(failures)
    answers = [(search.settings, search.machine.answer) for search in driver.searches]
    _list([f"{brief(s)}: {a.message}" for s, a in answers if a and a.status != "found"])


def _list(lines: Sequence[str], most: int = _LISTED) -> None:
    for line in lines[:most]:
        say(line)
    if len(lines) > most:
        say(f"And {len(lines) - most:,} more like these.")
