"""The usual generation: select, build a model, sample it, replace."""

import dataclasses
from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np

from eda_core import kernels, selection
from eda_core.algorithms.base import Algorithm, Run
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError
from eda_core.models.base import Model
from eda_core.problems.base import Problem
from eda_core.settings import Count, Natural, Positive, Range, Share
from eda_core.steps import Generation, Steps
from eda_core.strings import Strings

Selection = Literal["truncation", "tournament", "proportional", "boltzmann"]
Replacement = Literal["elitist", "rtr"]
TournamentSize = Annotated[int, Range(least=1, most=10_000)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class EDA(Algorithm):
    """An algorithm that works in generations. A subclass defines `model`."""

    applies_local_search = True

    selection: Selection = "truncation"
    tau: Share = 0.3
    selected: Count | None = None
    tournament_size: TournamentSize = 2
    delta_beta: Positive | None = None
    delta_beta_scale: Positive = 1.0
    replacement: Replacement = "elitist"
    elite: Natural = 1
    window: Count | None = None

    @abstractmethod
    def model(self, run: Run, selected: Strings, scores: Floats) -> Model:
        """The model of the selected strings. `run.model` is still the last one, or None."""

    def check_population(self, problem: Problem, population: int) -> None:
        limits = {"selected": population, "window": population, "elite": population - 1}
        for name, most in limits.items():
            if (getattr(self, name) or 0) > most:
                raise InputError(
                    f"{name} is {getattr(self, name)}, but a population of {population} allows at "
                    f"most {most}. Lower it or raise the population."
                )

    def search(self, run: Run) -> Steps[str]:
        strings, scores = yield from self.evaluated(run, run.first_population())
        elite = self.elite if self.replacement == "elitist" else 0
        while True:
            yield Generation(scores)
            chosen = self.select(run, scores)
            sizes = run.problem.ranking.magnitudes(scores[chosen])
            model = run.model = self.model(run, strings.take(chosen), sizes)
            if model.gives_one_string():
                return (yield from self._converge(run, model, strings))
            if elite:
                best = selection.truncation(scores, elite, run.random, run.problem.tolerance)
                strings, scores = strings.take(best), scores[best]
            new, new_scores = yield from self.offspring(run, model, run.population - elite)
            if self.replacement == "rtr":
                strings, scores = self._restricted_tournaments(
                    run, strings, scores, new, new_scores
                )
            elif elite:
                strings, scores = new.join(strings), np.concatenate((new_scores, scores))
            else:
                strings, scores = new, new_scores
            del new  # A second population would stay in memory for a whole generation.

    def offspring(self, run: Run, model: Model, count: int) -> Steps[tuple[Strings, Floats]]:
        return self.evaluated(run, model.sample(count, run.random))

    def selected_count(self, population: int) -> int:
        return self.selected or max(1, round(self.tau * population))

    def select(self, run: Run, scores: Floats) -> Ints:
        count = self.selected_count(len(scores))
        match self.selection:
            case "truncation":
                return selection.truncation(scores, count, run.random, run.problem.tolerance)
            case "tournament":
                return selection.tournament(scores, count, run.random, self.tournament_size)
            case "proportional":
                sizes = run.problem.ranking.magnitudes(scores)
                return selection.proportional(sizes, count, run.random)
            case "boltzmann":
                scores = run.problem.ranking.magnitudes(scores)
                step = self.delta_beta or selection.scheduled_delta_beta(
                    scores, self.delta_beta_scale
                )
                return selection.boltzmann(scores, count, run.random, step)

    def _converge(self, run: Run, model: Model, population: Strings) -> Steps[str]:
        """End the run, but first evaluate the model's one string if it is new."""
        only = model.sample(1, run.random)
        differs = np.bitwise_or.reduce(population.words ^ -only.words, axis=0, keepdims=True)
        if Strings.trimmed(differs, population.size).ones()[0] == population.size:
            yield from self.evaluated(run, only)
        return "converged"

    def _restricted_tournaments(
        self, run: Run, old: Strings, old_scores: Floats, new: Strings, new_scores: Floats
    ) -> tuple[Strings, Floats]:
        """Each new string replaces the nearest of `window` random old ones, if it is better."""
        window = self.window or max(1, min(old.n, old.size // 20))
        both, scores = old.join(new), np.concatenate((old_scores, new_scores))
        order = run.random.permutation(old.size)
        survivors = kernels.replacement.restricted_tournaments(
            run.random.state, both.transposed().words, scores, order, window
        )
        survivors.sort()
        return both.take(survivors), scores[survivors]
