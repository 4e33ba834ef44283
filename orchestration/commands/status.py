"""`eda status`"""

from argparse import ArgumentParser, Namespace
from typing import Any

import pandas as pd

from orchestration.execution.slurm import SlurmRefused, live_jobs
from orchestration.home import eda_home
from orchestration.messages import say
from orchestration.output.formats import TEXT_FORMATS
from orchestration.store import Store, Study
from orchestration.store.bundles import edit_warning
from orchestration.store.records import Job

_SLURM_SECONDS = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", help="default: every study")
    parser.add_argument("--format", choices=TEXT_FORMATS, default="table", help="default: table")
    parser.add_argument("--all", action="store_true", help="also list each earlier definition")


def run(args: Namespace) -> int:
    rows = []
    if args.names or (eda_home() / "store.db").exists():
        with Store() as store, store.snapshot():
            store.check()
            named = list(map(store.study, args.names))
            if args.all:
                every = store.definitions()
                named = [s for s in every if not named or s.name in {each.name for each in named}]
            studies, jobs = named or _listed(store), store.jobs()
            rows = [_progress(store, study) for study in studies]
        # Not within the snapshot: on a shared disk, that holds up the writer.
        _add_jobs(dict(zip((study.id for study in studies), rows, strict=True)), jobs)
    if rows or args.format != "table":
        print(TEXT_FORMATS[args.format](pd.DataFrame(rows)), end="")
    else:
        say(f"There are no studies in {eda_home()}. Start one with `eda run`.")
    return 0


def _add_jobs(rows: dict[int, dict[str, Any]], jobs: list[Job]) -> None:
    """Each study's last job, if any of them has had one."""
    if not (last := {job.study: job for job in jobs if job.study in rows}):
        return
    try:
        live, otherwise = live_jobs(list(last.values()), _SLURM_SECONDS), "ended"
    except SlurmRefused:
        live, otherwise = {}, "unknown"
    for study, row in rows.items():
        job = last.get(study)
        now = live.get(job) if job else None
        row["job"], row["job_state"] = job and job.job, now.described if now else job and otherwise
        if now and row["state"] != "finished":
            row["state"] = "running" if now.state == "RUNNING" else "queued"
        elif job and otherwise == "ended" and row["state"] in ("unfinished", "has failures"):
            say(f"Job {job.job} has ended before '{row['study']}' did. Its log is {job.log}.")


def _listed(store: Store) -> list[Study]:
    """Each study's last definition, unless another of the same name has all of its trials."""
    studies = store.definitions()
    last = {study.lineage: study for study in studies}
    latest = {study.name: study.id for study in studies}
    return [
        study
        for study in studies
        if last[study.lineage] is study
        if study.is_latest or not store.covers(latest[study.name], study.id)
    ]


def _progress(store: Store, study: Study) -> dict[str, Any]:
    cells, searches = store.cells(study.id), store.searches(study.id)
    wanted: dict[int, int] = {}
    for cell in cells + [cell for search in searches for cell in search.cells]:
        wanted[cell.id] = max(cell.trials, wanted.get(cell.id, 0))
    done, failed = (
        sum(store.count(cell, range(trials), table) for cell, trials in wanted.items())
        for table in ("trials", "failures")
    )
    ended = sum(each.result["status"] != "failed" for each in searches if each.result)
    if warning := edit_warning(store, study):
        say(warning)
    if store.is_running(study.id):
        state = "running"
    elif warning:
        state = "outdated"
    elif done == sum(wanted.values()) and ended == len(searches):
        state = "finished"
    else:
        state = "has failures" if failed else "unfinished"
    return {
        "study": study.title,
        "state": state,
        "cells": len(cells) + len(searches),
        "trials": sum(wanted.values()),
        "done": done,
        "failed": failed,
        "searches": len(searches),
        "searches_done": ended,
        "last_run": study.updated,
    }
