"""From a definition to validated cells. Nothing is run and nothing is stored."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import eda_core as eda
from eda_core.problems.function import as_problem
from eda_core.settings import Count, Natural, checked
from orchestration.config.catalog import Catalog, Choice, Setting
from orchestration.config.definition import Definition, Plain
from orchestration.config.grids import SHARED, Grid, grids_of
from orchestration.messages import spell
from orchestration.recipes import FORMULA, Part, Recipe, identify
from orchestration.search import SearchSettings
from orchestration.store import Entry
from orchestration.usercode.references import explain, is_reference
from orchestration.usercode.sources import Files, Sources

MAX_TRIALS = 100_000_000


class SearchPlan(NamedTuple):
    recipe: Recipe  # without a population
    settings: SearchSettings
    smallest: int


@dataclass
class Plan:
    definition: Definition
    sources: Sources
    grids: list[Grid]
    entries: list[Entry] = field(default_factory=list)
    searches: dict[str, SearchPlan] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)  # reason → cells

    @property
    def config(self) -> dict[str, Any]:
        """The study with every default written out, and its files by digest."""
        return {
            "name": self.definition.name,
            "description": self.definition.description,
            "timeout": self.definition.timeout,
            "grid": [grid.written_out() for grid in self.grids],
            "files": self.sources.labels,
        }


class _Built(NamedTuple):
    part: Part
    made: Any
    labels: dict[str, Any]


def make_plan(definition: Definition) -> Plan:
    sources = Sources(definition.file, definition.embedded)
    plan = Plan(definition, sources, grids_of(definition, Catalog(sources), sources))
    entries: dict[str, Entry] = {}
    for grid in plan.grids:
        for entry in _Expansion(plan, grid).entries():
            # A cell that two blocks of a union share stands once, with the more trials.
            known = entries.setdefault(key := repr(entry.settings), entry)
            if (entry.trials or 0) > (known.trials or 0):
                entries[key] = entry
    plan.entries = list(entries.values())
    if not plan.entries:
        raise eda.Unsuitable(next(iter(plan.skipped)))
    if (trials := sum(entry.trials or 0 for entry in plan.entries)) > MAX_TRIALS:
        raise eda.InputError(
            f"The study has {trials:,} trials, past the limit of {MAX_TRIALS:,}. Lower `trials`."
        )
    return plan


class _Expansion:
    """Turns one grid into entries, building each problem and each algorithm as seldom as it can."""

    def __init__(self, plan: Plan, grid: Grid) -> None:
        self.plan, self.grid, self.workspace = plan, grid, plan.sources.workspace
        self._algorithms: dict[int, list[_Built]] = {}  # by n, which formulas depend on
        self._searches = list(grid.points("search"))

    def entries(self) -> Iterator[Entry]:
        grid = self.grid
        rests = list(grid.points("stop", "seed", "trials", "population"))
        for point in grid.points("problem"):
            problem = self._build("problem", grid.problem, point, None)
            n = problem.made.n
            if n not in self._algorithms:
                self._algorithms[n] = [
                    self._build("algorithm", grid.algorithm, each, n)
                    for each in grid.points("algorithm")
                ]
            pair = {"algorithm": grid.algorithm.name, "problem": grid.problem.name, "n": n}
            for algorithm in self._algorithms[n]:
                with self.workspace.entered(algorithm.part, problem.part):
                    for rest in rests:
                        try:
                            with self._naming(pair):
                                found = list(self._cell(algorithm, problem, pair, rest))
                        except eda.Unsuitable as error:
                            self.plan.skipped[str(error)] = self.plan.skipped.get(str(error), 0) + 1
                        else:
                            yield from found

    @contextmanager
    def _naming(self, settings: Mapping[str, Any], files: Files | None = None) -> Iterator[None]:
        """Say which point of the grid an error belongs to."""
        try:
            yield
        except Exception as error:
            own = isinstance(error, eda.InputError)
            text = str(error) if own else explain(error, self.workspace.root)
            if files:
                text = text.replace(f"{self.workspace.folder(files)}/", "")
            kind = eda.Unsuitable if isinstance(error, eda.Unsuitable) else eda.InputError
            raise kind(f"{spell(settings)}: {text}") from error

    def _build(self, group: str, choice: Choice, point: dict[str, Any], n: int | None) -> _Built:
        specs = {f"{group}.{name}": setting for name, setting in choice.settings.items()}
        if "problem.n" in point:
            n = specs["problem.n"].resolve("problem.n", point["problem.n"], None)
            point = point | {"problem.n": n}
        labels = _resolved(specs, point, n if isinstance(n, int) else None)
        part, facts = self._part(
            group, choice, {k: labels[f"{group}.{k}"] for k in choice.settings}
        )
        varied = {
            key: labels[key]
            for key, setting in specs.items()
            if point[key] != setting.default and point[key] != ()
        }
        with self._naming({group: choice.name, **varied}, part.files):
            made = self.workspace.construct(part)
            if group == "problem":
                made = as_problem(made)
        if "path" in facts:
            # A file's name may decide how it is read, but renaming it changes nothing else.
            facts["read as"] = [type(made).__name__, getattr(made, "minimize", None)]
        labels.pop("problem.n", None)
        for key, value in labels.items():
            if not isinstance(value, Plain):
                labels[key] = " ".join(map(str, value)) or None
        return _Built(replace(part, identity=identify(facts)), made, labels)

    def _part(
        self, group: str, choice: Choice, settings: dict[str, Any]
    ) -> tuple[Part, dict[str, Any]]:
        """The part, and what its identity rests on: files by their bytes, not by their paths."""
        sources, axes = self.plan.sources, self.grid.axes
        data = settings.pop("files", ())
        facts = {key: value for key, value in settings.items() if not choice.neutral(key, value)}
        target, files, code = choice.target, {}, None

        def take_code(reference: str, folders: Any) -> tuple[str, Any]:
            nonlocal code
            local, modules = sources.code(reference, folders)
            entry, _, name = local.rpartition(":")
            files.update(modules)
            code = reference, folders
            return local, [name, modules[entry], {k: v for k, v in modules.items() if k != entry}]

        facts["_target_"] = target
        if is_reference(target):
            target, facts["_target_"] = take_code(target, choice.folders)
        if settings.get("function") is not None:
            settings["function"], facts["function"] = take_code(
                settings["function"], axes[f"{group}.function"].folders
            )
        if data and code:
            facts["files"] = sources.data(data, axes[f"{group}.files"].folders, *code)
            files |= facts["files"]
        if settings.get("path") is not None:
            instance = sources.instance(settings["path"], axes[f"{group}.path"].folders)
            settings["path"], facts["path"] = next(iter(instance.items()))
            files |= instance
        return Part(target, settings, files, ""), facts

    def _cell(
        self, algorithm: _Built, problem: _Built, pair: dict[str, Any], point: dict[str, Any]
    ) -> Iterator[Entry]:
        searching = point["population"] == "search"
        values = _resolved(SHARED, point | {"population": None} if searching else point, pair["n"])
        trials = checked("trials", values.pop("trials"), Count)
        values.pop(f"trials{FORMULA}", None)
        values["study_seed"] = seed = checked("seed", values.pop("seed"), Natural)
        stop = {key[5:]: values[key] for key in SHARED if key.startswith("stop.")}
        recipe = Recipe(algorithm.part, problem.part, values["population"], stop, seed)
        labels = pair | {"population": None} | algorithm.labels | problem.labels | values
        start = partial(eda.Optimizer, algorithm.made, problem=problem.made, **stop)
        if not searching:
            # Any target will do here, and the known optimum may take an exact solver to find.
            start(
                population=recipe.population, target=0 if stop["target"] is None else stop["target"]
            )
            yield Entry(labels, recipe, trials)
            return
        for each in self._searches:
            chosen = _resolved(SHARED, each, pair["n"])
            settings = SearchSettings(**{key[7:]: chosen[key] for key in each})
            smallest, largest = _population_range(start, settings.max_population)
            if start(population=smallest).target is None:
                raise eda.InputError(
                    "A search needs to know what success is, and this problem has no known "
                    "optimum. Give stop.target."
                )
            key = identify(recipe.hash, asdict(settings))
            usable = replace(settings, max_population=largest)
            self.plan.searches[key] = SearchPlan(recipe, usable, smallest)
            yield Entry(labels | {"population": "search"} | chosen, recipe, None, key)


def _resolved(specs: Mapping[str, Setting], point: dict[str, Any], n: int | None) -> dict[str, Any]:
    """The values of a point, each formula kept beside its value."""
    values = {}
    for key, given in point.items():
        values[key] = specs[key].resolve(key, given, n)
        if isinstance(given, str) and values[key] != given:
            values[key + FORMULA] = given
    return values


def _population_range(start: Callable[..., Any], most: int) -> tuple[int, int]:
    """The least and the greatest population, up to `most`, that an algorithm takes."""

    def fits(size: int) -> bool:
        try:
            start(population=size)
        except eda.InputError:
            return False
        return True

    sizes = [*(2**power for power in range(1, most.bit_length())), most]
    inside = next(filter(fits, sizes), most)
    start(population=inside)  # Where no size fits, this says why.
    smallest = 2 + bisect_left(range(2, inside), True, key=fits)
    return smallest, inside + bisect_left(
        range(inside + 1, most + 1), True, key=lambda size: not fits(size)
    )
