"""`eda status`"""

from argparse import ArgumentParser, Namespace
from typing import Any

import pandas as pd

from orchestration.home import eda_home
from orchestration.messages import say
from orchestration.output.formats import TEXT_FORMATS
from orchestration.store import Store, Study
from orchestration.store.bundles import edit_warning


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
            rows = [_progress(store, study) for study in named or _listed(store)]
    if rows or args.format != "table":
        print(TEXT_FORMATS[args.format](pd.DataFrame(rows)), end="")
    else:
        say(f"There are no studies in {eda_home()}. Start one with `eda run`.")
    return 0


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
