"""What the planner learns by building algorithms and problems. For users' code, a host runs it."""

import inspect
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import eda_core as eda
from eda_core.problems.function import as_problem
from eda_core.version import ALGORITHM_VERSIONS, raised_versions
from orchestration.config.axes import Plain
from orchestration.recipes import Part
from orchestration.usercode.workspace import Workspace, is_ready

REQUIRED: Any = inspect.Parameter.empty


class Signature(NamedTuple):
    """Of a class, or of a function that returns an algorithm or a problem."""

    # Name → the default, and the words of the annotation, such as int, float, str and Literal.
    parameters: dict[str, tuple[Any, frozenset[str]]]
    neutral: dict[str, Any]  # settings that were added later, with the values that change nothing
    needs_population: bool
    summary: str
    versions: dict[str, int]  # those of the shipped algorithms that its results rest on, if raised


class ProblemFacts(NamedTuple):
    n: int
    space: dict[str, Any]
    minimize: bool
    kind: str  # the name of its class
    ioh: dict[str, Any] | None


class Start(NamedTuple):
    """What a cell asks of `Optimizer`. With `most`, a search picks the population."""

    stop: dict[str, Any]
    population: int | None
    most: int | None = None


class Accepted(NamedTuple):
    default_limit: int | None
    sizes: tuple[int, int] | None  # the least and the greatest that a search may try


def signature_of(workspace: Workspace, group: str, part: Part) -> Signature:
    maker = workspace.locate(group, part, part.target)
    neutral = getattr(maker, "neutral_settings", {})
    return Signature(
        {} if is_ready(maker) else parameters_of(maker, part.target),
        {name: value for name, value in neutral.items() if isinstance(value, Plain)},
        bool(getattr(maker, "needs_population", True)),
        (inspect.getdoc(maker) or "").partition("\n")[0],
        _versions(maker) if group == "algorithm" else {},
    )


def _versions(maker: Any) -> dict[str, int]:
    kind = maker if isinstance(maker, type) else type(maker)
    # A function may return any algorithm.
    return raised_versions(kind) if issubclass(kind, eda.Algorithm) else ALGORITHM_VERSIONS


def parameters_of(maker: Any, name: str) -> dict[str, tuple[Any, frozenset[str]]]:
    """Those that can be given by name and written in a config."""
    if not callable(maker):
        raise eda.InputError(f"{name} is not a class. Name one of your own as FILE.py:CLASS.")
    try:
        try:
            signature = inspect.signature(maker, eval_str=True)
        except NameError:  # An annotation names something that only type checkers import.
            signature = inspect.signature(maker)
    except ValueError:
        raise eda.InputError(
            f"{name} is compiled, and does not show its settings. Name a function of your own that "
            f"returns it, as problem=my.py:make with `def make(n: int): return {name}(…)`."
        ) from None
    parameters = {}
    for key, parameter in signature.parameters.items():
        named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        default = parameter.default
        if named and (default is REQUIRED or type(default) in Plain.__args__):
            words = re.findall(r"\w+", str(parameter.annotation))
            if parameter.annotation is REQUIRED:
                words = [type(default).__name__]
            parameters[key] = default, frozenset(words)
    return parameters


def build_problem(workspace: Workspace, part: Part) -> ProblemFacts:
    made = workspace.build("problem", part)
    problem, facts = as_problem(made), getattr(made, "meta_data", None)
    ioh = None
    if facts is not None and hasattr(facts, "problem_id"):
        ioh = {"id": facts.problem_id, "name": facts.name, "instance": facts.instance}
    return ProblemFacts(
        problem.n, problem.space.description, problem.minimize, type(problem).__name__, ioh
    )


def build_algorithm(workspace: Workspace, part: Part) -> None:
    workspace.build("algorithm", part)


def check_cells(
    workspace: Workspace, algorithm: Part, problem: Part, starts: Sequence[Start]
) -> list[Accepted | eda.Unsuitable]:
    made = workspace.build("algorithm", algorithm)
    optimizer = partial(
        eda.Optimizer, made, problem=as_problem(workspace.build("problem", problem))
    )
    verdicts: list[Accepted | eda.Unsuitable] = []
    for start in starts:
        try:
            verdicts.append(_check(partial(optimizer, **start.stop), start))
        except eda.Unsuitable as error:
            verdicts.append(eda.Unsuitable(str(error)))
    return verdicts


def _check(optimizer: Callable[..., eda.Optimizer], start: Start) -> Accepted:
    if start.most is None:
        # Any target will do here, and the known optimum may take an exact solver to find.
        target = 0 if start.stop["target"] is None else start.stop["target"]
        return Accepted(optimizer(population=start.population, target=target).default_limit, None)
    sizes = _population_range(optimizer, start.most)
    if (smallest := optimizer(population=sizes[0])).target is None:
        raise eda.InputError(
            "A search needs to know what success is, and this problem has no known optimum. "
            "Give stop.target."
        )
    return Accepted(smallest.default_limit, sizes)


def _population_range(optimizer: Callable[..., Any], most: int) -> tuple[int, int]:
    """The least and the greatest population, up to `most`, that an algorithm takes."""

    def fits(size: int) -> bool:
        try:
            optimizer(population=size)
        except eda.InputError:
            return False
        return True

    sizes = [*(2**power for power in range(1, most.bit_length())), most]
    inside = next(filter(fits, sizes), most)
    optimizer(population=inside)  # Where no size fits, this says why.
    smallest = 2 + bisect_left(range(2, inside), True, key=fits)
    return smallest, inside + bisect_left(
        range(inside + 1, most + 1), True, key=lambda size: not fits(size)
    )
