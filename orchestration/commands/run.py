"""`eda run`"""

import glob
import json
import os
import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import TextIO

from eda_core import InputError
from orchestration.config.composition import compose_study
from orchestration.config.plan import Plan
from orchestration.config.printing import composed_yaml
from orchestration.config.studies import Submitted
from orchestration.execution.signals import interrupted_by_sigterm
from orchestration.home import eda_home
from orchestration.messages import counted, say
from orchestration.store import Store
from orchestration.store.lookup import CellLookup
from orchestration.study import StudyResult, plan_study, run_plan, say_changes

INTERMIXED = True
_ROWS_SHOWN = 60


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "eda run [STUDY] [KEY=VALUE ...] [OPTIONS]"
    parser.epilog = "Example: eda run algorithm=fda,lfda problem=dec5 population=500,search"
    add = parser.add_argument
    add(
        "words",
        nargs="*",
        metavar="STUDY, KEY=VALUE",
        help="a YAML file, or a shipped or stored study (default: quickstart), and overrides, in "
        "which a comma makes an axis; `eda list` shows the keys",
    )
    add("--dry-run", action="store_true", help="list the cells and run nothing")
    add("--json", action="store_true", help="print only the counts, as JSON")
    add("--submitted", type=int, help=SUPPRESS)  # A job runs the definition with this id.
    add = parser.add_argument_group("as in Hydra").add_argument
    add("-c", "--cfg", choices=["job"], help="print the composed config and run nothing")
    add("--resolve", action="store_true", help="with --cfg: resolve the interpolations")
    add("-p", "--package", metavar="KEY", help="with --cfg: print only this part")
    add("-cn", "--config-name", metavar="NAME", help="the study's file, in place of STUDY")
    add(
        *("-cd", "--config-dir", "-cp", "--config-path"),
        metavar="DIR",
        help="a folder to search first, for the study (default there: config) and for groups",
    )
    add("-m", "--multirun", action="store_true", help="not needed")


def run(args: Namespace) -> int:
    with interrupted_by_sigterm():
        return _run(args)


def _run(args: Namespace) -> int:
    words = _rejoined(args.words)
    studies = [args.config_name] * bool(args.config_name)
    studies += [word for word in words if not _is_override(word)]
    if len(studies) > 1:
        raise InputError(
            f"'{studies[1]}' is not an override, and a run takes one study. Write KEY=VALUE with "
            "no spaces, and quote patterns and formulas."
        )
    folder = args.config_dir
    if args.config_name and not folder:  # Hydra's applications keep theirs in conf/.
        folder = (
            "conf" if any(Path("conf").glob(f"{glob.escape(Path(studies[0]).stem)}.y*ml")) else None
        )
    study = Submitted(args.submitted) if args.submitted else studies[0] if studies else None
    given = study, list(filter(_is_override, words)), folder
    if args.cfg:
        print(composed_yaml(compose_study(*given), args.resolve, args.package), end="")
        return 0
    if args.resolve or args.package:
        raise InputError("--resolve and --package go with --cfg job.")
    plan = plan_study(*given)
    if args.dry_run:
        _show_plan(plan, args.json)
        return 0
    out = sys.stdout

    def show(result: StudyResult) -> None:
        if args.json:
            job = {"job": result.job} if result.job else {}
            _print_counts(result.size, result.ran, result.reused, result.failed, out, **job)
        elif not result.job:
            _show_results(result, plan.definition.is_named, out)

    return 1 if run_plan(plan, show).failed else 0


def _rejoined(words: list[str]) -> list[str]:
    """The shell splits `population=50, 100` into two words."""
    joined: list[str] = []
    for word in words:
        goes_on = (
            joined and "=" in joined[-1] and (joined[-1].endswith(",") or word.startswith(","))
        )
        if goes_on and "=" not in word:
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _is_override(word: str) -> bool:
    if word.endswith((".yaml", ".yml")) and Path(word).expanduser().is_file():
        return False
    return "=" in word or (word.startswith("~") and "/" not in word)


def _print_counts(cells: int, ran: int, reused: int, failed: int, out: TextIO, **more: str) -> None:
    counts = {"cells": cells, "ran": ran, "reused": reused, "failed": failed}
    print(json.dumps(counts | more), file=out, flush=True)


def _show_plan(plan: Plan, as_json: bool) -> None:
    stored = [0] * len(plan.entries)
    if (eda_home() / "store.db").exists():
        with Store(upgrade=False) as store:
            lookup = CellLookup(store, plan.sources.origin, plan.lineage)
            for place, entry in enumerate(plan.entries):
                if entry.trials and (cell := lookup.find(entry.recipe)):
                    stored[place] = store.count(cell, range(entry.trials))
        say_changes(lookup)
    if as_json:
        _print_counts(len(plan.entries), 0, sum(stored), 0, sys.stdout)
        return
    from orchestration.analysis.frames import frame_of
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


def _show_results(result: StudyResult, is_named: bool, out: TextIO) -> None:
    from orchestration.analysis.tables import caveats, cells_frame, searches_frame
    from orchestration.output.display import narrowed
    from orchestration.output.formats import to_text

    with Store(result.home) as store:
        cells, searches = store.cells(result.id), store.searches(result.id)
        is_latest, tables, warnings = store.study(result.id).is_latest, [], []
        if cells:
            frame = cells_frame(store, cells[:_ROWS_SHOWN])
            tables.append(narrowed(frame, "cells"))
            warnings = caveats(frame.drop(columns="failed"))
        if searches:
            tables.append(narrowed(searches_frame(store, searches[:_ROWS_SHOWN]), "searches"))
    print("\n".join(map(to_text, tables)), end="", file=out, flush=True)
    if max(len(cells), len(searches)) > _ROWS_SHOWN:
        say(f"These are the first {_ROWS_SHOWN} rows.")
    for warning in warnings:
        say(warning)
    name = shlex.quote(result.name if is_named and is_latest else result.definition)
    say(
        f"\n{counted(result.ran, 'trial')} ran, {result.reused:,} reused, {result.failed:,} failed."
    )
    page = shlex.quote(str((Path() if os.access(".", os.W_OK) else result.home) / "report.html"))
    say(f"See more: `eda ui`, `eda results {name}`, `eda report {name} --out {page}`.")
