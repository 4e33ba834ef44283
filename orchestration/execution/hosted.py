"""A trial of users' code: the steps that a host takes, and the sandbox's side of them."""

import importlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from eda_core.settings import read_annotations
from orchestration.analysis.arcs import described_networks
from orchestration.execution.trial import COMPILING, prepare, run_trial, when_compiling
from orchestration.recipes import Part, Project, Recipe
from orchestration.store.records import JournalPart, Trial
from orchestration.usercode.protocol import Call
from orchestration.usercode.sandbox import Sandbox, Stage, Talk
from orchestration.usercode.uses import Use

if TYPE_CHECKING:
    from orchestration.execution.clock import Clock
    from orchestration.usercode.host.warming import Warmth
    from orchestration.usercode.host.workspace import HostWorkspace

_STARTS_OVER = (
    "A trial starts over, since its journal does not restore it: what the code does depends on "
    "what it has kept from earlier calls."
)


class HostedTrial(NamedTuple):
    trial: Trial
    uses: set[Use]
    networks: list[dict[str, Any]] | None


class JournalTerms(NamedTuple):
    """How a trial is to keep its journal."""

    earlier: JournalPart | None
    pause: float  # the least seconds between two parts


class _Held(NamedTuple):
    """What a host with imported code has forked, and what it has yet to learn from that."""

    problem: str
    stage: Stage
    warmth: list["Warmth"]
    algorithms: set[str]  # whose settings that fork has looked at


class TrialHost:
    """Runs each trial in a fork of a host that has imported the code and built the problem."""

    def __init__(
        self,
        files: Mapping[str, bytes],
        on_note: Callable[[str, str], object],
        shown: bool = False,
        threads: int = 1,
    ) -> None:
        self.sandbox = Sandbox(
            files, on_note, shown=shown, prelude=Call(_start, ()), threads=threads
        )
        self._lesson: tuple[Stage, Warmth] | None = None

    def run(
        self,
        recipe: Recipe,
        project: Project,
        index: int,
        node: str = "",
        timeout: float | None = None,
        networks: bool = False,
        journal: JournalTerms | None = None,
    ) -> Talk[HostedTrial]:
        parts = {"algorithm": recipe.algorithm, "problem": recipe.problem}
        loaded = yield from self.sandbox.loaded(project, parts)
        built = yield from self._built(loaded, recipe)
        if recipe.algorithm.target not in loaded.purpose.algorithms and built.is_forkable:
            loaded.purpose.algorithms.add(recipe.algorithm.target)
            yield from built.call(_read_annotations, recipe.algorithm)
        stage = yield from built.fork(again=True)
        spent = journal.earlier.seconds if journal and journal.earlier else 0.0
        try:
            arguments = recipe, index, node, timeout is not None, networks, journal
            ended = yield from stage.call(_trial, *arguments, timeout=timeout, spent=spent)
        finally:
            stage.close()
        if ended is None:
            assert journal
            self.sandbox.on_note("journal", _STARTS_OVER)
            anew = journal._replace(earlier=None)
            return (yield from self.run(recipe, project, index, node, timeout, networks, anew))
        trial, described, warmth = ended
        trial = trial._replace(seconds=trial.seconds + spent)
        if warmth:
            self._lesson = built, warmth
            loaded.purpose.warmth.append(warmth._replace(own_modules={}))
        return HostedTrial(trial, stage.uses, described)

    def _built(self, loaded: Stage, recipe: Recipe) -> Talk[Stage]:
        held, lesson, self._lesson = loaded.purpose, self._lesson, None
        if held and held.problem == recipe.problem.identity and held.stage.is_usable:
            if lesson and lesson[0] is held.stage and held.stage.is_forkable:
                yield from held.stage.call(_warm, lesson[1])
            return held.stage
        loaded.purpose = None
        for warmth in held.warmth if held and loaded.is_forkable else ():
            yield from loaded.call(_warm, warmth)
        stage = yield from loaded.fork()
        stage.give_instance(recipe.problem)
        if not recipe.problem.per_trial:
            yield from stage.call(prepare, recipe, 0)
        loaded.purpose = _Held(recipe.problem.identity, stage, [], set())
        return stage

    def close(self) -> None:
        self.sandbox.close()


@cache
def _clock() -> "Clock":
    from orchestration.execution.clock import Clock

    return Clock()


def _start(workspace: "HostWorkspace") -> None:
    """What every trial needs is loaded before the first fork."""
    from eda_core import kernels

    when_compiling(lambda: workspace.link.tell("note", (COMPILING, COMPILING)))
    for module in "execution.replaying", "usercode.host.warming":
        importlib.import_module(f"orchestration.{module}")
    importlib.import_module("eda_core.loop")
    _clock()
    kernels.random.seed_numba(0)


def _warm(workspace: "HostWorkspace", warmth: "Warmth") -> None:
    from orchestration.usercode.host.warming import warm

    warm(workspace, warmth)


def _read_annotations(workspace: "HostWorkspace", algorithm: Part) -> None:
    with suppress(NameError, TypeError):  # The trial reports it, or it is no dataclass.
        read_annotations(workspace.locate("algorithm", algorithm, algorithm.target))


def _trial(
    workspace: "HostWorkspace",
    recipe: Recipe,
    index: int,
    node: str,
    timed: bool,
    networks: bool,
    journal: JournalTerms | None,
) -> tuple[Trial, Any, "Warmth | None"] | None:
    """None if it cannot go on from its journal."""
    from orchestration.execution.replaying import Journalling, StartOver
    from orchestration.usercode.host.warming import warmth_of

    clock = _clock()
    clock.has_paused = False
    prepare(workspace, recipe, index)
    workspace.build("algorithm", recipe.algorithm)
    workspace.chance.remember_generators()
    workspace.chance.begin_trial(recipe.trial_seed(index))
    tell, calling = workspace.link.tell, None
    if journal and recipe.problem.has_code:
        calling = Journalling(*journal, lambda part: tell("bulletin", (index, part)))
        calling.roots["seeds"] = workspace.chance.seeds
    try:
        with clock.running(lambda running: tell("clock", running) if timed else None):
            trial, result = run_trial(workspace, recipe, index, node, calling)
    except StartOver:
        return None
    described = None
    if networks:
        problem = workspace.build("problem", recipe.problem, index)
        described = described_networks(result.networks, problem)
    workspace.link.active = False
    return trial, described, warmth_of(workspace, clock.has_paused)
