"""From a composition to validated cells. No trial is run and nothing is stored."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import eda_core as eda
from eda_core.settings import Count, Natural, checked
from orchestration.config import checks
from orchestration.config.catalog import Catalog
from orchestration.config.composition import Composition
from orchestration.config.definition import Definition, definition_of
from orchestration.config.grids import SHARED, Grid, grids_of
from orchestration.config.parts import Planned, plan_part, resolved, unresolved_part
from orchestration.messages import spell
from orchestration.recipes import FORMULA, Part, Project, Recipe, identify, is_built_in
from orchestration.search import SearchSettings
from orchestration.store.records import CellFacts
from orchestration.store.writer import Entry
from orchestration.usercode.protocol import CodeError
from orchestration.usercode.references import explain
from orchestration.usercode.sandbox import Stage, answered
from orchestration.usercode.sources import Sources
from orchestration.usercode.uses import Use

MAX_TRIALS = 100_000_000
_BUILT_IN = Planned(Part("eda_core.Algorithm", {}, {}, ""), {}, None, {}, {})


class SearchPlan(NamedTuple):
    settings: SearchSettings
    smallest: int


@dataclass
class Plan:
    definition: Definition
    composition: Composition
    sources: Sources
    grids: list[Grid]
    entries: list[Entry] = field(default_factory=list)
    searches: dict[str, SearchPlan] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)  # reason → cells

    @cached_property
    def lineage(self) -> str:
        """The same for two plans of which one is an edit of the other."""
        given, name = self.composition.given, self.definition.name
        if given.stored and given.stored.name == name:
            return given.stored.lineage
        if given.file:
            return identify(name, str(given.file.resolve()))
        if self.definition.is_named:
            return identify(name)
        return identify(name, [entry.settings for entry in self.entries])

    @property
    def config(self) -> dict[str, Any]:
        """The study with every default written out, its files by digest, and where they lay."""
        sources, bundle = self.sources, self.composition.given.bundle
        projects = dict.fromkeys(entry.recipe.project for entry in self.entries)
        return {
            **self.definition.written_out,
            "grid": [grid.written_out() for grid in self.grids],
            "files": sources.labels,
            "layout": sources.layout,
            "start": sources.start if sources.is_from_disk or bundle.start else None,
            "file": str(bundle.mark) if bundle.mark.is_absolute() else None,
            "documents": list(map(str, self.composition.documents)),
            "projects": [project for project in projects if project],
            "search_path": sources.search_path if any(projects) else (),
        }


def make_plan(composition: Composition) -> Plan:
    sources = Sources(composition.given.bundle)
    entries: dict[Any, Entry] = {}
    with closing(Catalog(sources)) as catalog:
        grids = grids_of(composition, catalog)
        plan = Plan(definition_of(grids), composition, sources, grids)
        expansion = _Expansion(plan, catalog)
        for entry in (entry for grid in grids for entry in expansion.entries(grid)):
            # A cell that two blocks of a union share stands once, with the more trials.
            known = entries.setdefault(key := repr(entry.settings), entry)
            if known is not entry and known.recipe.hash != entry.recipe.hash:
                pair = spell({group: entry.settings[group] for group in ("algorithm", "problem")})
                raise eda.InputError(f"{pair} stands for two different classes. Rename one.")
            if (entry.trials or 0) > (known.trials or 0):
                entries[key] = entry
    sources.keep_records()
    plan.entries = list(entries.values())
    if not plan.entries:
        raise eda.Unsuitable(next(iter(plan.skipped)))
    if (trials := sum(entry.trials or 0 for entry in plan.entries)) > MAX_TRIALS:
        raise eda.InputError(
            f"The study has {trials:,} trials, past the limit of {MAX_TRIALS:,}. Lower `trials`."
        )
    return plan


@contextmanager
def _naming(settings: Mapping[str, Any]) -> Iterator[None]:
    """Say which point of the grid an error belongs to."""
    try:
        yield
    except Exception as error:
        text = str(error) if isinstance(error, eda.InputError | CodeError) else explain(error)
        kind = eda.Unsuitable if isinstance(error, eda.Unsuitable) else eda.InputError
        raise kind(f"{spell(settings)}: {text}") from error


class _Bench(NamedTuple):
    """Where the parts are built, and what their code used as it was imported."""

    stage: Stage | None = None
    project: Project | None = None
    uses: frozenset[Use] = frozenset()
    state: str = ""


class _Point(NamedTuple):
    """One combination of the settings that belong to neither the algorithm nor the problem."""

    start: checks.Start
    labels: dict[str, Any]
    trials: int | None
    search: SearchSettings | None = None


def _points(grid: Grid, n: int) -> Iterator[_Point]:
    for point in grid.points("stop", "seed", "trials", "population"):
        searching = point["population"] == "search"
        labels = resolved(SHARED, point | {"population": None} if searching else point, n)
        trials = checked("trials", labels.pop("trials"), Count)
        labels.pop(f"trials{FORMULA}", None)
        labels["study_seed"] = checked("seed", labels.pop("seed"), Natural)
        stop = {key[5:]: labels[key] for key in SHARED if key.startswith("stop.")}
        if not searching:
            yield _Point(checks.Start(stop, labels["population"]), labels, trials)
        for each in grid.points("search") if searching else ():
            chosen = resolved(SHARED, each, n)
            settings = SearchSettings(**{key[7:]: chosen[key] for key in each})
            start = checks.Start(stop, None, settings.max_population)
            yield _Point(start, labels | {"population": "search"} | chosen, None, settings)


class _Expansion:
    """Turns grids into entries, building each problem as seldom as it can."""

    def __init__(self, plan: Plan, catalog: Catalog) -> None:
        self.plan, self.catalog = plan, catalog
        self._projects: dict[Any, dict[Project, None]] = defaultdict(dict)
        self._parts: dict[Any, Planned] = {}

    def _planned(self, grid: Grid, group: str, point: dict[str, Any], n: int | None) -> Planned:
        choice = getattr(grid, group)
        folders = [
            grid.axes[k].folders for k in point if k.endswith((".function", ".path", ".files"))
        ]
        if (key := (choice, repr(point), n, *folders)) not in self._parts:
            self._parts[key] = plan_part(self.catalog, choice, grid.axes, point, n)
        return self._parts[key]

    def _bench(self, algorithm: Planned, problem: Planned) -> _Bench:
        if not (algorithm.code or problem.code):
            return _Bench()
        project = self.plan.sources.project(algorithm.code, problem.code)
        loaded = self.catalog.loaded(
            project, {"algorithm": algorithm.part, "problem": problem.part}
        )
        # A constructor of the user's must not see what it did for another problem.
        is_plain = is_built_in(problem.part.target) and "path" not in problem.part.settings
        purpose = None if is_plain else problem.part.identity
        held, bench = loaded.purpose or (None, None)
        if not (bench and held == purpose and bench.stage.process.is_open):
            origin = self.plan.sources.origin(project)
            stage = answered(loaded.fork(), origin)
            stage.give_instance(problem.part)
            used = origin.record(loaded.uses).items()
            state = identify(sorted((*use, f.state) for use, f in used if use.kind != "version"))
            bench = _Bench(stage, project, frozenset(loaded.uses), state)
            loaded.purpose = purpose, bench
        return bench

    def entries(self, grid: Grid) -> Iterator[Entry]:
        call, algorithms = self.catalog.call, list(grid.points("algorithm"))
        points: dict[int, list[_Point]] = {}
        # The algorithm's settings wait for n, but its code can be loaded beside the problem's.
        first = _BUILT_IN
        if grid.algorithm.code:
            first = unresolved_part(self.catalog, grid.algorithm, grid.axes, algorithms[0])
        for point in grid.points("problem"):
            problem = self._planned(grid, "problem", point, None)
            stage = self._bench(first, problem).stage
            with _naming({"problem": grid.names["problem"], **problem.varied}):
                facts = call(stage, checks.build_problem, problem.part)
            pair = {**grid.names, "n": facts.n}
            if facts.n not in points:
                with _naming(pair):
                    points[facts.n] = list(_points(grid, facts.n))
            starts = [each.start for each in points[facts.n]]
            for each in algorithms:
                algorithm = self._planned(grid, "algorithm", each, facts.n)
                bench = self._bench(algorithm, problem)
                with _naming({"algorithm": grid.names["algorithm"], **algorithm.varied}):
                    call(bench.stage, checks.build_algorithm, algorithm.part)
                with _naming(pair):
                    verdicts = call(
                        bench.stage, checks.check_cells, algorithm.part, problem.part, starts
                    )
                labels = pair | {"population": None} | algorithm.labels | problem.labels
                recipe = self._recipe(algorithm.part, _as_read(problem, facts), bench)
                for own, verdict in zip(points[facts.n], verdicts, strict=True):
                    if isinstance(verdict, eda.Unsuitable):
                        self.plan.skipped[f"{spell(pair)}: {verdict}"] += 1
                    else:
                        yield self._entry(recipe, labels, facts, bench, own, verdict)

    def _recipe(self, algorithm: Part, problem: Part, bench: _Bench) -> Callable[..., Recipe]:
        variant = ""
        if bench.project:
            # The same code in two folders may yet read other files once it runs.
            twins = self._projects[algorithm.identity, problem.identity, bench.state]
            twins[bench.project._replace(label="")] = None
            variant = identify(bench.state, list(twins).index(bench.project._replace(label="")))
        return partial(Recipe, algorithm, problem, project=bench.project, variant=variant)

    def _entry(
        self,
        recipe_of: Callable[..., Recipe],
        labels: dict[str, Any],
        problem: checks.ProblemFacts,
        bench: _Bench,
        point: _Point,
        verdict: checks.Accepted,
    ) -> Entry:
        recipe = recipe_of(point.start.population, point.start.stop, point.labels["study_seed"])
        facts = CellFacts(problem.space, [problem.minimize], verdict.default_limit, problem.ioh)
        search = None
        if point.search and verdict.sizes:
            search = identify(recipe.hash, asdict(point.search))
            smallest, largest = verdict.sizes
            usable = replace(point.search, max_population=largest)
            self.plan.searches[search] = SearchPlan(usable, smallest)
        return Entry(labels | point.labels, recipe, facts, point.trials, search, bench.uses)


def _as_read(problem: Planned, facts: checks.ProblemFacts) -> Part:
    """A file's name may decide how it is read, but renaming it changes nothing else."""
    if "path" not in problem.facts:
        return problem.part
    identity = identify(problem.facts | {"read as": [facts.kind, facts.minimize]})
    return replace(problem.part, identity=identity)
