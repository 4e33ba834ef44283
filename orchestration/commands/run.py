"""`eda run`"""

import json
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from eda_core import InputError
from orchestration.config.plan import Plan
from orchestration.home import eda_home
from orchestration.messages import counted, say
from orchestration.store import Store
from orchestration.study import StudyResult, plan_study, run_plan

INTERMIXED = True
_ROWS_SHOWN = 60


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "eda run [STUDY] [KEY=VALUE ...] [--dry-run] [--json]"
    parser.epilog = "Example: eda run algorithm=fda,lfda problem=dec5 population=500,search"
    parser.add_argument(
        "words",
        nargs="*",
        metavar="STUDY, KEY=VALUE",
        help="a YAML file or a shipped study (default: quickstart), and overrides, in which a "
        "comma makes an axis; `eda list` shows the keys",
    )
    parser.add_argument("--dry-run", action="store_true", help="list the cells and run nothing")
    parser.add_argument("--json", action="store_true", help="print only the counts, as JSON")
    parser.add_argument("-m", "--multirun", action="store_true", help="as in Hydra; not needed")


def run(args: Namespace) -> int:
    studies = [word for word in args.words if not _is_override(word)]
    if len(studies) > 1:
        raise InputError(
            f"'{studies[1]}' is not an override, and a run takes one study. Write KEY=VALUE with "
            "no spaces, and quote patterns and formulas."
        )
    plan = plan_study(studies[0] if studies else None, list(filter(_is_override, args.words)))
    if args.dry_run:
        _show_plan(plan, args.json)
        return 0
    result = run_plan(plan)
    if args.json:
        _print_counts(result.size, result.ran, result.reused, result.failed)
    else:
        _show_results(result)
    return 1 if result.failed else 0


def _is_override(word: str) -> bool:
    if word.endswith((".yaml", ".yml")) and Path(word).expanduser().is_file():
        return False
    return "=" in word or (word.startswith("~") and "/" not in word)


def _print_counts(cells: int, ran: int, reused: int, failed: int) -> None:
    print(json.dumps({"cells": cells, "ran": ran, "reused": reused, "failed": failed}))


def _show_plan(plan: Plan, as_json: bool) -> None:
    stored = [0] * len(plan.entries)
    if (eda_home() / "store.db").exists():
        with Store() as store:
            for place, entry in enumerate(plan.entries):
                if entry.trials and (cell := store.find_cell(entry.recipe.hash)):
                    stored[place] = store.count(cell[0], range(entry.trials))
    if as_json:
        _print_counts(len(plan.entries), 0, sum(stored), 0)
        return
    from orchestration.analysis.tables import frame_of
    from orchestration.output.display import narrowed
    from orchestration.output.formats import to_text

    rows = [
        entry.settings | {"trials": entry.trials, "stored": count if entry.trials else None}
        for entry, count in zip(plan.entries, stored, strict=True)
    ]
    print(to_text(narrowed(frame_of(rows), "plan")), end="")
    missing = sum(entry.trials or 0 for entry in plan.entries) - sum(stored)
    searches = f", and {counted(len(plan.searches), 'search', 'searches')}" if plan.searches else ""
    say(f"{counted(len(rows), 'cell')}: {counted(missing, 'trial')} to run{searches}.")


def _show_results(result: StudyResult) -> None:
    from orchestration.analysis.tables import cells_frame, searches_frame
    from orchestration.output.display import narrowed
    from orchestration.output.formats import to_text

    with Store(result.home) as store:
        cells, searches = store.cells(result.name), store.searches(result.name)
        tables = []
        if cells:
            tables.append(narrowed(cells_frame(store, cells[:_ROWS_SHOWN]), "cells"))
        if searches:
            tables.append(narrowed(searches_frame(searches[:_ROWS_SHOWN]), "searches"))
    print("\n".join(map(to_text, tables)), end="", flush=True)
    if max(len(cells), len(searches)) > _ROWS_SHOWN:
        say(f"These are the first {_ROWS_SHOWN} rows.")
    name = shlex.quote(result.name)
    say(
        f"\n{counted(result.ran, 'trial')} ran, {result.reused:,} reused, {result.failed:,} failed."
    )
    say(f"See more: `eda ui`, `eda results {name}`, `eda report {name} --out report.html`.")
