"""The result of one run, as `eda solve` prints it."""

import json

import eda_core as eda
from eda_core.strings import as_text
from orchestration.messages import counted

STOPS = {
    "proven": "the answer is proven optimal",
    "target": "the target is reached",
    "stalled": "nothing better for a long while; --max-seconds searches for longer",
    "max_evaluations": "the evaluations are spent",
    "max_seconds": "the time is up",
    "interrupted": "this is the best so far",
    "error": "this is the best so far",
}


def number(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def best_value(result: eda.Result) -> str:
    return str(number(result.best_f)) if result.feasible else "infeasible"


def infeasibility(result: eda.Result) -> str:
    if result.stop == "proven":
        return "it is proven that no string meets the hard constraints"
    return "no string that was tried meets the hard constraints"


def _extras(result: eda.Result) -> dict[str, object]:
    """What a plain run has nothing to say about."""
    extras = {
        "infeasible": not result.feasible,
        "violation": result.violation < float("inf") and number(result.violation),
        "noisy": result.noisy,
        "constant": result.constant and result.evaluations > 1,
        "failures": result.failures,
        "journalled": result.journalled,
    }
    return {key: value for key, value in extras.items() if value}


def as_json(result: eda.Result, structure: bool, top: int | None) -> str:
    fields: dict[str, object] = {
        "best_x": as_text(result.best_x),
        "best_f": number(result.best_f) if result.feasible else None,
        "evaluations": result.evaluations,
        "stop": result.stop,
        **_extras(result),
    }
    if structure:
        fields["structure"] = result.structure and result.structure.terms.scopes()
    if top:
        fields["top"] = [[as_text(x), number(value)] for x, value in result.top(top)]
    return json.dumps(fields)


def as_lines(result: eda.Result, structure: bool, top: int | None) -> str:
    meaning = STOPS[str(result.stop)] if result.feasible else infeasibility(result)
    if result.exhausted and result.feasible:
        meaning = "nothing is left to try"
    lines = [
        f"best_x       {as_text(result.best_x)}",
        f"best_f       {best_value(result)}",
        f"evaluations  {result.evaluations}",
        f"stop         {result.stop}: {meaning}",
    ]
    if violation := _extras(result).get("violation"):
        lines.append(f"violation    {violation}")
    lines += [f"found        {finding}" for finding in result.findings]
    if top:
        best = result.top(top)
        lines.append(f"top          {counted(len(best), 'string')}, with their values")
        lines += [f"{as_text(x)} {number(value)}" for x, value in best]
    if structure and result.structure:
        scopes = sorted(map(sorted, result.structure.terms.scopes()))
        lines.append(f"structure    {counted(len(scopes), 'sub-function')}, on bits counted from 0")
        lines += [" ".join(map(str, scope)) for scope in scopes]
    return "\n".join(lines)
