"""Running a study from start to end: what `eda run` and `run_study` share."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import eda_core
from eda_core.version import ALGORITHM_VERSIONS
from orchestration.config.composition import compose_study
from orchestration.config.definition import Definition
from orchestration.config.plan import Plan, make_plan
from orchestration.config.studies import StudyLike
from orchestration.execution.allocation import allocated
from orchestration.execution.cluster import connected
from orchestration.execution.driver import Driver
from orchestration.execution.machine import allowed_cpus
from orchestration.execution.slurm import own_job
from orchestration.execution.submission import submit
from orchestration.messages import counted, say, some, spell
from orchestration.store import Store
from orchestration.store.lookup import CellLookup
from orchestration.store.writer import StoreWriter
from orchestration.tracking.mirror import DRIVER, Mirror
from orchestration.usercode.references import refuse_within_trial

if TYPE_CHECKING:
    from pandas import DataFrame

    from orchestration.execution.pool import Pool

_LISTED = 10


@dataclass(frozen=True)
class StudyResult:
    """What a run did, in trials, and its tables. They are read on first use.

    They are this run's, whatever is run under the same name later.
    """

    name: str
    home: Path
    size: int  # cells of the grid; a search counts as one
    ran: int
    reused: int
    failed: int
    definition: str  # what commands know this run by, such as `alpha@2`
    id: int  # of that definition in the store
    job: str | None = None  # the SLURM job that is to run its trials

    def table(self, name: str, over: str | Sequence[str] = ()) -> "DataFrame":
        """`cells`, `trials`, `generations`, `searches` or `targets`, pooled `over` settings."""
        from orchestration.analysis.tables import table

        with Store(self.home) as store, store.snapshot():
            return table(store, self.id, name, [over] if isinstance(over, str) else over)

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

    @cached_property
    def targets(self) -> "DataFrame":
        return self.table("targets")


def run_study(study: StudyLike = None, overrides: Sequence[str] = ()) -> StudyResult:
    """Run the trials of a study that the store lacks.

    `study` is a YAML file, the name of a shipped or a stored study, or a dict with the keys of a
    file, in which functions and classes may stand. `overrides` are as on the command line.
    """
    return run_plan(plan_study(study, overrides))


def plan_study(
    study: StudyLike = None, overrides: Sequence[str] = (), config_dir: str | Path | None = None
) -> Plan:
    """Expand and validate a study, and list the cells that are skipped."""
    refuse_within_trial()
    if isinstance(overrides, str):
        raise eda_core.InputError(f"Give the overrides as a list, such as {overrides.split()}.")
    composition = compose_study(study, overrides, config_dir)
    plan = make_plan(composition)
    _list([f"Skipping {counted(n, 'cell')} of {why}" for why, n in plan.skipped.items()], 100)
    given = composition.given
    if (engine := given.provenance.get("engine")) not in (None, eda_core.ENGINE_VERSION):
        say(
            f"This study comes from engine {engine}, and this is engine "
            f"{eda_core.ENGINE_VERSION}: its trials will differ. Its provenance names its versions."
        )
    if engine is not None:
        theirs = given.provenance.get("algorithms") or {}
        used = {entry.recipe.algorithm.target.removeprefix("eda_core.") for entry in plan.entries}
        for name in sorted(used):
            if (version := theirs.get(name, 1)) != ALGORITHM_VERSIONS.get(name, 1):
                say(f"This study ran version {version} of {name}: those trials will differ.")
    for origin in plan.sources.origins.values():
        if differing := origin.unlike_the_record():
            say(f"These differ from what the study first ran with: {some(differing)}.")
    return plan


def run_plan(plan: Plan, show: Callable[[StudyResult], object] = id) -> StudyResult:
    return run_plans([plan], show)[0]


def run_plans(
    plans: Sequence[Plan], show: Callable[[StudyResult], object] = id
) -> list[StudyResult]:
    """One study after another on the same actors. Ray starts only if a trial has to run.

    `show` gets each result as soon as it is stored, before Ray stops and MLflow has it. Until
    then `sys.stdout` is standard error.
    """
    results = []
    with _resumable(), StoreWriter() as store, ExitStack() as ray:
        store.check()
        pool = None
        for plan in plans:
            definition, driver = plan.definition, None
            if definition.launcher and not own_job():
                with store.submitting():
                    if (driver := _driver(store, plan)).has_work:
                        job = submit(store, store.study(driver.study), definition)
                        results.append(_result(driver, job))
                        show(results[-1])
                        continue
            with store.running(definition.name, plan.lineage):
                driver = driver or _driver(store, plan)
                with Mirror(store.home, store.study(driver.study).numbered, DRIVER) as mirror:
                    if definition.mlflow:
                        mirror.start()
                    if driver.has_work:
                        pool = pool or ray.enter_context(_pool(definition))
                        driver.run(pool, mirror.show_begun)
                    mirror.drain()
                    _report(driver)
                    results.append(_result(driver))
                    show(results[-1])
                    if plan is plans[-1]:
                        ray.close()  # The mirror finishes meanwhile.
    return results


def _driver(store: StoreWriter, plan: Plan) -> Driver:
    name = plan.definition.name
    before = store.find_study(name)
    driver = Driver(store, plan)
    if before and not store.covers(driver.study, before):
        earlier = store.study(before).numbered
        say(f"'{name}' now names this study. The one before it stays, as '{earlier}'.")
    say_changes(driver.lookup)
    return driver


def _result(driver: Driver, job: str | None = None) -> StudyResult:
    defined = driver.store.study(driver.study)
    counts = len(driver.plan.entries), driver.ran, driver.reused, driver.failed
    return StudyResult(defined.name, driver.store.home, *counts, defined.numbered, defined.id, job)


def say_changes(lookup: CellLookup) -> None:
    if lookup.changes:
        say(f"Trials run again where they rest on what has changed: {some(lookup.changes)}.")
    if lookup.upgrades:
        say(
            f"Stored trials are reused, though they ran with {some(lookup.upgrades)}. If that can "
            "change your values, run the study with another EDA_HOME."
        )


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Finished trials are stored. The same command goes on from here.")
        raise


@contextmanager
def _pool(definition: Definition) -> Iterator["Pool"]:
    from orchestration.execution.actors import RayActors
    from orchestration.execution.pool import Pool

    need, workers = definition.resources, definition.workers
    cpus = allowed_cpus()
    if workers and need.cpus <= cpus:  # More workers than CPUs are the user's own choice.
        cpus = math.ceil(workers * need.cpus)
    ray = allocated() if definition.launcher else connected(cpus)
    # Ray prints to standard output when a process dies.
    with (
        redirect_stdout(sys.stderr),
        ray as is_ours,
        closing(Pool(RayActors(need, is_open=not is_ours), workers)) as pool,
    ):
        yield pool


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
    for origin in driver.plan.sources.origins.values():
        if changed := origin.changed_meanwhile():
            say(
                f"{some(changed)} changed while the study ran, so its trials may be of two "
                "different functions. The next run repeats them."
            )
    if searches := driver.store.searches(driver.study):
        from orchestration.analysis.searches import search_summary

        rows = [(each.settings, search_summary(driver.store, each)) for each in searches]
        _list([f"{brief(own)}: {row['message']}" for own, row in rows if row["status"] != "found"])


def _list(lines: Sequence[str], most: int = _LISTED) -> None:
    for line in lines[:most]:
        say(line)
    if len(lines) > most:
        say(f"And {len(lines) - most:,} more like these.")
