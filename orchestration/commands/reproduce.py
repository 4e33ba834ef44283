"""`eda reproduce`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from eda_core import InputError
from orchestration.analysis.frames import frame_of
from orchestration.analysis.view import Scope, StudyView
from orchestration.messages import counted, say, unknown
from orchestration.output.files import check_output, require_folder_of, write_output
from orchestration.output.formats import TEXT_FORMATS, format_for, packed_for
from orchestration.reproduce import muehlenbein, shakya
from orchestration.reproduce.measures import PaperResult
from orchestration.reproduce.output import formatted, write_figures
from orchestration.reproduce.plans import plan_of
from orchestration.reproduce.sweeps import SWEEPS, best_settings
from orchestration.store import Store
from orchestration.study import StudyResult, run_plans

INTERMIXED = True
RESULTS = [*muehlenbein.RESULTS, *shakya.RESULTS]
_CHOICES = {"muehlenbein": muehlenbein.RESULTS, "shakya": shakya.RESULTS} | {
    result.name: [result] for result in RESULTS
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="*", metavar="RESULT", help=f"{', '.join(_CHOICES)}; default: all")
    add("--quick", action="store_true", help="fewer trials, so wider intervals")
    add("--satlib", metavar="DIR", type=Path, help="use SATLIB's files, not generated formulas")
    add("--format", choices=TEXT_FORMATS, help="default: as --out ends, or table")
    add("--out", metavar="FILE", type=Path, help="default: standard output")
    add("--figures", metavar="DIR", type=Path, help="for figure 4; default: EDA_HOME/figures")
    add("--seed", metavar="N", type=int, help="another study seed, for an independent repeat")
    add("--workers", metavar="N", type=int, help="default: every CPU of the machine or cluster")
    add("--mlflow", action="store_true", help="also mirror the studies to MLflow")
    add("--sweeps", action="store_true", help="instead, repeat the search for Shakya's settings")


def run(args: Namespace) -> int:
    form = format_for(args.out, args.format, TEXT_FORMATS)
    _check(args)
    results = _chosen(args.results)
    finished = _run(args, list(SWEEPS) if args.sweeps else [each.study for each in results])
    with Store() as store:
        scope = Scope(over=["problem.path"])
        views = [
            StudyView(store, each.id, scope if each.name.endswith("-satlib") else None)
            for each in finished
        ]
        if args.sweeps:
            text = TEXT_FORMATS[form](frame_of([row for v in views for row in best_settings(v)]))
        else:
            pairs = list(zip(results, views, strict=True))
            text = formatted({result: list(result.rows(view)) for result, view in pairs}, form)
            for result, view in pairs:
                for path in write_figures(result, view, args.figures or store.home / "figures"):
                    say(f"Wrote {path}.")
    write_output(args.out, packed_for(args.out, text.encode()))
    return 1 if any(each.failed for each in finished) else 0


def _check(args: Namespace) -> None:
    """Before the trials, which take minutes."""
    if args.sweeps and (args.results or args.quick or args.satlib):
        raise InputError("--sweeps runs both sweeps whole. Give no RESULT, --quick or --satlib.")
    require_folder_of(args.out)
    check_output(args.out)
    check_output(args.figures, folder=True)
    if args.satlib and not args.satlib.expanduser().is_dir():
        raise InputError(f"There is no folder {args.satlib}. Check --satlib.")


def _chosen(names: list[str]) -> list[PaperResult]:
    choices = _CHOICES | {result.study: [result] for result in RESULTS}
    for name in names:
        if name not in choices:
            raise unknown("result", name, _CHOICES)
    return list(dict.fromkeys(result for name in names for result in choices[name])) or RESULTS


def _run(args: Namespace, studies: list[str]) -> list[StudyResult]:
    given = {"mlflow": args.mlflow, "seed": args.seed, "workers": args.workers}
    overrides = [f"{key}={value}" for key, value in given.items() if value is not None]
    satlib = args.satlib and args.satlib.expanduser().resolve()
    plans = [plan_of(study, overrides, args.quick, satlib) for study in studies]
    finished = run_plans(plans)
    ran, reused, failed = (
        sum(getattr(each, key) for each in finished) for key in ("ran", "reused", "failed")
    )
    say(f"{counted(ran, 'trial')} ran, {reused:,} reused, {failed:,} failed.")
    return finished
