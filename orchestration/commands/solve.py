"""`eda solve`: one file or function, optimised from this process."""

import argparse
import contextlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import eda_core as eda
from eda_core.evaluation.workers import Workers
from eda_core.progress import Reporter, printer
from eda_core.readers.solutions import read_solutions
from eda_core.settings import Count, checked
from eda_core.strings import as_text
from orchestration.errors import INTERRUPTED, TERMINATED
from orchestration.execution.cluster import connected, named_cluster
from orchestration.execution.signals import interrupted_by_sigterm
from orchestration.messages import counted, say
from orchestration.output import answers
from orchestration.output.files import check_output, require_folder_of, write_output
from orchestration.usercode.references import (
    Referenced,
    explain,
    is_reference,
    load_object,
    split_reference,
)

FOR_FILES = ("format", "instance")
FOR_FUNCTIONS = (
    *("n", "space", "vectorized", "noisy", "constraints"),
    *("workers", "max_failures", "max_call_seconds"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", metavar="FILE|my.py:f", help="an instance file, or a function on bit strings")
    add("--seed", type=int, default=0, help="the same seed and workers give the same run")
    add("--start", action="append", metavar="BITS|FILE", help="known solutions, evaluated first")
    add("--journal", metavar="FILE", help="keep every evaluation; the same command goes on from it")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--minimize", action="store_true", default=None, help="seek the least value")
    add("--maximize", action="store_false", dest="minimize", help="seek the greatest value")
    add = parser.add_argument_group("what to show").add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--top", type=int, metavar="COUNT", help="also print the best distinct solutions")
    add("--structure", action="store_true", help="also print the variables of each sub-function")
    add("--draw", type=Path, metavar="PICTURE", help="draw the structure to a PNG, SVG or PDF file")
    add("--mlflow", nargs="?", const="solve", metavar="NAME", help="show progress live in MLflow")
    add = parser.add_argument_group("when to stop").add_argument
    add("--target", type=number, help="at this value or a better one")
    add("--max-evaluations", type=float, metavar="COUNT", help="after so many strings")
    add("--max-seconds", type=float, metavar="SECONDS", help="after so long")
    add = parser.add_argument_group("for a file").add_argument
    add("--format", help="its format, where its contents leave that open")
    add("--instance", type=int, help="which instance, where it holds several")
    add = parser.add_argument_group("for a function").add_argument
    add("--n", type=int, help="the number of bits")
    add("--space", metavar="my.py:SPACE", help="in place of --n, such as a spaces.Subsets(100, 10)")
    add("--vectorized", action="store_true", default=None, help="it takes a batch of strings")
    add("--noisy", action=argparse.BooleanOptionalAction, help="default: the solver finds out")
    add("--constraints", metavar="my.py:g", help="feasible where each entry of g(x) is at most 0")
    add("--workers", type=int, help="calls at a time; with RAY_ADDRESS, on that cluster")
    add("--max-failures", type=int, metavar="COUNT", help="calls that may fail; default 0")
    add("--max-call-seconds", type=float, metavar="SECONDS", help="a longer call has failed")


def number(text: str) -> float:
    """A whole number keeps all its digits."""
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def run(args: argparse.Namespace) -> int:
    logging.getLogger("eda_core.compile").setLevel(logging.INFO)
    if args.draw:
        _check_picture(args.draw, [Path(each) for each in (args.problem, args.journal) if each])
    if args.top is not None:
        checked("--top", args.top, Count)
    try:
        with _output_as_messages(), interrupted_by_sigterm() as signals:
            result = _solve(_problem(args), args)
    except Exception as error:
        if isinstance(so_far := getattr(error, "result", None), eda.Result):
            say(f"The best so far was {answers.best_value(so_far)}, at {as_text(so_far.best_x)}.")
            if args.json:
                _show(so_far, args)
        raise
    _show(result, args)
    return (TERMINATED if signals else INTERRUPTED) if result.stop == "interrupted" else 0


def _show(result: eda.Result, args: argparse.Namespace) -> None:
    print((answers.as_json if args.json else answers.as_lines)(result, args.structure, args.top))
    if not result.feasible:
        say(f"The result is infeasible: {answers.infeasibility(result)}.")
    if (args.structure or args.draw) and not result.structure:
        say("No structure was found: the run ended before probing did, or probing did not settle.")
    elif args.draw and result.structure:
        from eda_core.drawing import draw_network

        figure = draw_network(eda.Graph(result.structure.n, result.structure.edges))
        figure.savefig(picture := io.BytesIO(), format=args.draw.suffix[1:].lower())
        write_output(args.draw, picture.getvalue())


@contextlib.contextmanager
def _output_as_messages() -> Iterator[None]:
    """What a function prints is not the result, be it from a worker or from another program."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _check_picture(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise eda.InputError(f"--draw needs a name that ends in .png, .svg or .pdf, not '{path}'.")
    require_folder_of(path)
    check_output(path, inputs)


def _problem(args: argparse.Namespace) -> eda.Problem:
    is_function = is_reference(args.problem) or args.problem.endswith(".py")
    for option in FOR_FILES if is_function else FOR_FUNCTIONS:
        if getattr(args, option) is not None:
            kind = "an instance file" if is_function else "a function, written as my.py:f"
            raise eda.InputError(f"--{option.replace('_', '-')} is only for {kind}. Leave it out.")
    if not is_function:
        return eda.read(
            args.problem, format=args.format, instance=args.instance, minimize=args.minimize
        )
    function = Referenced(args.problem)
    if args.n is None and args.space is None:
        raise eda.InputError("A function needs the length of its strings: add --n, as in --n 40.")
    return eda.Function(
        function,
        args.n,
        bool(args.vectorized),
        bool(args.minimize),
        space=args.space and load_object(args.space),
        noisy=args.noisy,
        constraints=args.constraints and Referenced(args.constraints),
    )


def _solve(problem: eda.Problem, args: argparse.Namespace) -> eda.Result:
    start = [x for each in args.start or () for x in _start(each, problem.space)]
    with _workers(problem, args) as workers, _progress(args) as progress:
        sense = "Minimising" if problem.minimize else "Maximising"
        say(f"{sense} over {counted(problem.n, 'bit')}.")
        try:
            return eda.optimize(
                problem,
                seed=args.seed,
                target=args.target,
                max_evaluations=args.max_evaluations,
                max_seconds=args.max_seconds,
                start=start,
                top=args.top,
                workers=workers,
                journal=args.journal,
                max_failures=args.max_failures or 0,
                max_call_seconds=args.max_call_seconds,
                progress=progress,
            )
        except (Exception, SystemExit) as error:
            if not isinstance(problem, eda.Function) or "result" not in vars(error):
                raise
            is_explained = isinstance(error, eda.InputError)
            text = str(error) if is_explained else f"{args.problem} failed: {explain(error)}"
            if args.max_failures:
                text += f" That is more failed calls than --max-failures {args.max_failures}."
            refusal = eda.InputError(text)
            vars(refusal)["result"] = vars(error)["result"]
            raise refusal from error


def _start(given: str, space: eda.spaces.Space) -> Any:
    is_file = given.strip("01, []") or os.path.isfile(given)  # noqa: PTH113
    return read_solutions(given, space) if is_file else space.checked("--start", given).rows()


@contextlib.contextmanager
def _workers(problem: eda.Problem, args: argparse.Namespace) -> Iterator[int | Workers]:
    if not named_cluster() or not isinstance(problem, eda.Function):
        yield 1 if args.workers is None else args.workers
        return
    from orchestration.execution.callers import Actors, cluster_cpus

    with connected():
        cpus = cluster_cpus()
        count = max(1, cpus) if args.workers is None else checked("workers", args.workers, Count)
        say(f"{counted(count, 'worker')} on the cluster, which has {counted(cpus, 'CPU')} now.")
        entry = Path(split_reference(args.problem)[0]).expanduser().resolve()
        yield Actors(count, str(entry), args.journal)


@contextlib.contextmanager
def _progress(args: argparse.Namespace) -> Iterator[Reporter]:
    with contextlib.ExitStack() as stack:
        reporters = [stack.enter_context(printer())]
        if args.mlflow:
            from orchestration.tracking.live import live

            settings = {key: value for key, value in vars(args).items() if value is not None}
            reporters.append(stack.enter_context(live(args.mlflow, settings)))
        yield lambda progress: [report(progress) for report in reporters]
