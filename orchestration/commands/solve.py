"""`eda solve`: one file or function, optimised in this process."""

import argparse
import contextlib
import io
import json
import logging
import math
import sys
import time
from pathlib import Path

from tqdm import tqdm

import eda_core as eda
from eda_core.strings import as_text
from orchestration.errors import INTERRUPTED
from orchestration.messages import counted, say
from orchestration.output.files import check_output, require_folder_of, write_output
from orchestration.usercode.references import explain, is_reference, load_object

LOG_SECONDS = 5  # Between lines of progress, where standard error is not a terminal.
FOR_FILES, FOR_FUNCTIONS = ("format", "instance"), ("n", "minimize", "vectorized")
STOPS = {
    "proven": "the answer is proven optimal",
    "target": "the target is reached",
    "stalled": "nothing better for a long while; --max-seconds searches for longer",
    "max_evaluations": "the evaluations are spent",
    "max_seconds": "the time is up",
    "interrupted": "this is the best so far",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", metavar="FILE|my.py:f", help="an instance file, or a function on bit strings")
    add("--seed", type=int, default=0, help="the same seed gives the same run")
    add("--json", action="store_true", help="print the result as JSON")
    add("--structure", action="store_true", help="also print the variables of each sub-function")
    add("--draw", type=Path, metavar="PICTURE", help="draw the structure to a PNG, SVG or PDF file")
    add = parser.add_argument_group("when to stop").add_argument
    add("--target", type=float, help="at this value or a better one")
    add("--max-evaluations", type=float, metavar="COUNT", help="after so many strings")
    add("--max-seconds", type=float, metavar="SECONDS", help="after so long")
    add = parser.add_argument_group("for a file").add_argument
    add("--format", help="its format, where its contents leave that open")
    add("--instance", type=int, help="which instance, where it holds several")
    add = parser.add_argument_group("for a function").add_argument
    add("--n", type=int, help="the number of bits")
    add("--minimize", action="store_true", default=None, help="seek the least value")
    add("--vectorized", action="store_true", default=None, help="it takes a batch of strings")


def run(args: argparse.Namespace) -> int:
    logging.getLogger("eda_core.compile").setLevel(logging.INFO)
    if args.draw:
        _check_picture(args.draw, Path(args.problem))
    with contextlib.redirect_stdout(sys.stderr):  # What a function prints is not the result.
        result = _solve(_problem(args), args)
    print(_as_json(result, args.structure) if args.json else _as_text(result, args.structure))
    if not result.feasible:
        say(f"The result is infeasible: {_infeasibility(result)}.")
    if (args.structure or args.draw) and not result.structure:
        say("No structure was found: the run ended before probing did, or probing did not settle.")
    elif args.draw and result.structure:
        from eda_core.drawing import draw_network

        figure = draw_network(eda.Graph(result.structure.n, result.structure.edges))
        figure.savefig(picture := io.BytesIO(), format=args.draw.suffix[1:].lower())
        write_output(args.draw, picture.getvalue())
    return INTERRUPTED if result.stop == "interrupted" else 0


def _check_picture(path: Path, problem: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise eda.InputError(f"--draw needs a name that ends in .png, .svg or .pdf, not '{path}'.")
    require_folder_of(path)
    check_output(path, [problem])


def _problem(args: argparse.Namespace) -> eda.Problem:
    is_function = is_reference(args.problem) or args.problem.endswith(".py")
    for option in FOR_FILES if is_function else FOR_FUNCTIONS:
        if getattr(args, option) is not None:
            kind = "an instance file" if is_function else "a function, written as my.py:f"
            raise eda.InputError(f"--{option} is only for {kind}. Leave it out.")
    if not is_function:
        return eda.read(args.problem, format=args.format, instance=args.instance)
    function = load_object(args.problem)
    if args.n is None:
        raise eda.InputError("A function needs the length of its strings: add --n, as in --n 40.")
    return eda.Function(function, args.n, bool(args.vectorized), bool(args.minimize))


def _solve(problem: eda.Problem, args: argparse.Namespace) -> eda.Result:
    progress = _Progress()
    optimizer = eda.Optimizer(
        problem=problem,
        seed=args.seed,
        target=args.target,
        max_evaluations=args.max_evaluations,
        max_seconds=args.max_seconds,
        callback=progress.show,
    )
    say(f"{'Minimising' if problem.minimize else 'Maximising'} over {counted(problem.n, 'bit')}.")
    try:
        return optimizer.run()
    except Exception as error:
        if not isinstance(problem, eda.Function):
            raise
        with contextlib.suppress(eda.InputError):  # No string may have a value yet.
            so_far = optimizer.result
            say(f"The best so far was {_value(so_far)}, at {as_text(so_far.best_x)}.")
        if isinstance(error, eda.InputError):
            raise
        raise eda.InputError(f"{args.problem} failed: {explain(error)}") from error
    finally:
        progress.close()


class _Progress:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self.line = tqdm(bar_format="{desc}", file=sys.stderr, disable=None, leave=False)
        self.started, self.logged = time.monotonic(), -math.inf

    def show(self, result: eda.Result) -> None:
        seconds = time.monotonic() - self.started
        text = (
            f"{seconds:.1f} s, {counted(result.evaluations, 'evaluation')}, best {_value(result)}"
        )
        if not self.line.disable:
            self.line.set_description_str(text)
        elif seconds >= self.logged + LOG_SECONDS:
            self.logged = seconds
            say(text)

    def close(self) -> None:
        self.line.close()


def _number(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _value(result: eda.Result) -> str:
    return str(_number(result.best_f)) if result.feasible else "infeasible"


def _infeasibility(result: eda.Result) -> str:
    if result.stop == "proven":
        return "it is proven that no string meets the hard constraints"
    return "no string that was tried meets the hard constraints"


def _as_json(result: eda.Result, structure: bool) -> str:
    fields: dict[str, object] = {
        "best_x": as_text(result.best_x),
        "best_f": _number(result.best_f) if result.feasible else None,
        "evaluations": result.evaluations,
        "stop": result.stop,
    }
    if not result.feasible:
        fields["infeasible"] = True
    if structure:
        fields["structure"] = result.structure and result.structure.terms.scopes()
    return json.dumps(fields)


def _as_text(result: eda.Result, structure: bool) -> str:
    meaning = STOPS[str(result.stop)] if result.feasible else _infeasibility(result)
    lines = [
        f"best_x       {as_text(result.best_x)}",
        f"best_f       {_value(result)}",
        f"evaluations  {result.evaluations}",
        f"stop         {result.stop}: {meaning}",
    ]
    if structure and result.structure:
        scopes = sorted(map(sorted, result.structure.terms.scopes()))
        lines.append(f"structure    {counted(len(scopes), 'sub-function')}, on bits counted from 0")
        lines += [" ".join(map(str, scope)) for scope in scopes]
    return "\n".join(lines)
