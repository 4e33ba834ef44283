"""`eda report`"""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from eda_core import InputError
from orchestration.analysis.view import Scope, StudyView
from orchestration.messages import counted, say
from orchestration.output.files import check_output, write_files
from orchestration.report.ioh import export_ioh, require_empty
from orchestration.report.page import build_report
from orchestration.store import Store
from orchestration.store.bundles import inputs_of
from orchestration.tracking import attaching_report


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="a study, as `eda status` lists it")
    add("--out", metavar="FILE", type=Path, default="report.html", help="default: %(default)s")
    add("--files", metavar="DIR", type=Path, help="also write each figure and table as files")
    add("--ioh", metavar="DIR", type=Path, help="also export the trials in the IOHprofiler format")
    add(
        "--only",
        metavar="KEY=VALUES",
        action="append",
        default=[],
        help="keep the cells with these values, such as n=25,45; may be repeated",
    )
    add(
        "--over",
        metavar="KEY",
        action="append",
        default=[],
        help="pool the values of a setting, such as problem.path; may be repeated",
    )
    add("--apart", action="store_true", help="do not pool instances, shuffles and seeds")
    add(
        "--figures",
        metavar="N",
        type=int,
        default=Scope.figures,
        help="at most this many figures; default: %(default)s",
    )
    add("--no-mlflow", action="store_true", help="do not link the report from MLflow")


def run(args: Namespace) -> int:
    scope = _scope(args)
    if args.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"The report is one HTML file, so --out must end in .html, unlike '{args.out}'. Use "
            "--files DIR for figures as PDF and SVG, and tables as CSV and LaTeX."
        )
    check_output(args.files, folder=True)
    if args.ioh:
        check_output(args.ioh, folder=True)
        require_empty(args.ioh)
    with ExitStack() as stack:
        store = stack.enter_context(Store())
        study = store.study(args.name)
        check_output(args.out, inputs := inputs_of(store, study))
        # MLflow links to the report of the whole latest study, which no other may replace.
        if study.is_latest and not (args.no_mlflow or scope.only):
            stack.enter_context(attaching_report(store.home, study.name, args.out))
        with store.snapshot():
            _write(StudyView(store, study.id, scope), args, inputs)
    return 0


def _write(view: StudyView, args: Namespace, inputs: list[Path]) -> None:
    report = build_report(view)
    files = {args.files / name: content for name, content in report.files()} if args.files else {}
    write_files({args.out: report.html().encode()} | files, inputs)
    for warning in report.warnings:
        say(warning)
    say(f"Wrote {args.out}, on {counted(report.trials, 'trial')}.")
    if args.files:
        say(f"Wrote the figures and tables to {args.files}.")
    if args.ioh:
        trials, late = export_ioh(view, args.ioh)
        say(f"Exported {counted(trials, 'trial')} to {args.ioh}.")
        if late:
            say(
                f"Of those, {late:,} are from store format 1 and have their improvements only by "
                "generation. Times to their last value are exact, and the others late."
            )


def _scope(args: Namespace) -> Scope:
    if args.figures < 0:
        raise InputError(f"--figures must be 0 or more, not {args.figures}.")
    only: dict[str, list[str]] = {}
    for text in args.only:
        key, _, values = text.partition("=")
        if not values:
            raise InputError(f"--only takes KEY=VALUES, such as n=25,45, and not '{text}'.")
        only.setdefault(key.strip(), []).extend(value.strip() for value in values.split(","))
    over = [key.strip() for keys in args.over for key in keys.split(",")]
    return Scope(only, over, args.apart, args.figures)
