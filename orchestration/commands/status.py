"""`eda status`"""

from argparse import ArgumentParser, Namespace
from typing import Any

import pandas as pd

from orchestration.home import eda_home
from orchestration.messages import say
from orchestration.output.formats import TEXT_FORMATS
from orchestration.store import Store


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", help="default: every study")
    parser.add_argument("--format", choices=TEXT_FORMATS, default="table", help="default: table")


def run(args: Namespace) -> int:
    rows = []
    if args.names or (eda_home() / "store.db").exists():
        with Store() as store:
            rows = [_progress(store, name) for name in args.names or store.studies()]
    if rows or args.format != "table":
        print(TEXT_FORMATS[args.format](pd.DataFrame(rows)), end="")
    else:
        say(f"There are no studies in {eda_home()}. Start one with `eda run`.")
    return 0


def _progress(store: Store, name: str) -> dict[str, Any]:
    study, cells, searches = store.study(name), store.cells(name), store.searches(name)
    wanted: dict[int, int] = {}
    for cell in cells + [cell for search in searches for cell in search.cells]:
        wanted[cell.id] = max(cell.trials, wanted.get(cell.id, 0))
    done, failed = (
        sum(store.count(cell, range(trials), table) for cell, trials in wanted.items())
        for table in ("trials", "failures")
    )
    ended = sum(each.result["status"] != "failed" for each in searches if each.result)
    if store.is_running(name):
        state = "running"
    elif done == sum(wanted.values()) and ended == len(searches):
        state = "finished"
    else:
        state = "has failures" if failed else "unfinished"
    return {
        "study": name,
        "state": state,
        "cells": len(cells) + len(searches),
        "trials": sum(wanted.values()),
        "done": done,
        "failed": failed,
        "searches": len(searches),
        "searches_done": ended,
        "last_run": study.updated,
    }
