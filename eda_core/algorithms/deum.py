"""The DEUM family: fit a Markov fitness model, and sample it (Shakya, slides 27–61)."""

import dataclasses
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np

from eda_core import kernels, selection
from eda_core.algorithms.base import Run
from eda_core.algorithms.factorized import Margin
from eda_core.algorithms.generational import EDA
from eda_core.algorithms.markov import MNEDA
from eda_core.algorithms.vector import are_alike, last_vector, settled
from eda_core.arrays import Floats, Ints
from eda_core.models.base import Model
from eda_core.models.factorized import FactorizedModel
from eda_core.models.fitness import EnergyScale, FitnessModel, Transform, require_system
from eda_core.models.markov import MarkovNetwork, Sampler, Sweeps
from eda_core.problems.additive import ADF, require_additive
from eda_core.problems.base import Problem
from eda_core.settings import Positive, Range, Share
from eda_core.steps import Steps
from eda_core.strings import Strings
from eda_core.structure.bic import require_learnable
from eda_core.structure.cliques import Cliques, single_variables
from eda_core.structure.independence import maximal_cliques
from eda_core.structure.network import empty_network

# A test suits better than BIC: a missed edge spoils the fit, but a false one just gets α ≈ 0.
LEARNER = MNEDA(quantile=0.95)
BATCH = 64  # Chains that fill one word: fewer would take as long.
EXACT = 1 - 1e-12  # The R² of a model that is right up to rounding.
# Values of β, for coefficients whose typical size is 1.
BETA_STEP = 0.5  # What each generation of DEUMd adds.
FROZEN = 4.0  # Where an anneal ends.
ZERO_TEMPERATURE = 1e9  # Only a rise that is rounding error is still accepted.


class FittedVector(FactorizedModel):
    """Independent variables, with the fitness model that their probabilities come from."""

    def __init__(self, fitness: FitnessModel, probabilities: Floats) -> None:
        super().__init__(empty_network(len(probabilities)), probabilities)
        self.fitness = fitness


class FittedNetwork(MarkovNetwork):
    """The Gibbs distribution of a fitness model's energy."""

    def __init__(self, fitness: FitnessModel, betas: Floats, sampler: Sampler) -> None:
        super().__init__(fitness.cliques, fitness.coefficients, betas, sampler)
        self.fitness = fitness


@dataclasses.dataclass(frozen=True, kw_only=True)
class DEUM(EDA):
    """What the family shares (slide 27). `run.memory` is the scale of energies."""

    transform: Transform = "energy"
    intercept: bool = True

    def check_population(self, problem: Problem, population: int) -> None:
        super().check_population(problem, population)
        rows = self.selected_count(population)
        require_system(rows, self.least_cliques(problem) + self.intercept)

    def least_cliques(self, problem: Problem) -> int:
        return problem.n

    def select(self, run: Run, scores: Floats) -> Ints:
        # The mean of uniform strings is the true constant term. With the scale held there, the
        # solution of least norm credits a later gain to the variables that have settled.
        if run.memory is None or not run.memory.unit:
            sizes = run.problem.ranking.magnitudes(scores)
            run.memory = EnergyScale.of(sizes, self.transform, run.problem.sign)
        return super().select(run, scores)

    def fit(self, run: Run, cliques: Cliques, selected: Strings, scores: Floats) -> FitnessModel:
        fitness = FitnessModel(cliques, selected, scores, run.memory, self.intercept)
        run.notes["model_r_squared"] = fitness.r_squared
        return fitness


@dataclasses.dataclass(frozen=True, kw_only=True)
class DEUMpv(DEUM):
    """DEUM with a probability vector, which follows the signs of the fitness model."""

    learning_rate: Share = 0.1
    margin: Margin = 0.0

    def model(self, run: Run, selected: Strings, scores: Floats) -> FittedVector:
        fitness = self.fit(run, single_variables(selected.n), selected, scores)
        alphas, vector = fitness.coefficients, last_vector(run)
        vector = vector + self.learning_rate * (alphas != 0) * ((alphas < 0) - vector)  # Slide 31.
        return FittedVector(fitness, settled(vector, self.margin))


@dataclasses.dataclass(frozen=True, kw_only=True)
class DEUMd(DEUM):
    """DEUM with direct sampling of the Gibbs distribution, which cools each generation."""

    cooling: Positive | None = None  # None follows the size of the coefficients.
    margin: Margin = 0.0

    def model(self, run: Run, selected: Strings, scores: Floats) -> FittedVector:
        fitness = self.fit(run, single_variables(selected.n), selected, scores)
        alphas = fitness.coefficients
        cooling = self.cooling or BETA_STEP / kernels.markov.typical_size(alphas)
        vector = kernels.markov.logistic(cooling * run.generation * alphas)  # Slide 40.
        return FittedVector(fitness, settled(vector, self.margin))


def _cliques_of(problem: ADF, order: int) -> Cliques:
    return Cliques.within(problem.n, problem.terms.scopes(), order)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IsDEUM(DEUM):
    """DEUM with interactions, sampled by Markov chains. A subclass defines their `betas`."""

    sampler: ClassVar[Sampler]
    applies_local_search = True

    tau: Share = 1.0
    graph: Literal["auto", "problem", "probing", "learned"] = "auto"
    order: Annotated[int, Range(least=1, most=16)] = 2

    @abstractmethod
    def betas(self, typical_size: float) -> Floats:
        """1 / T for each sweep, for coefficients of this size."""

    def source(self, problem: Problem) -> str:
        if self.graph == "auto":
            return "problem" if isinstance(problem, ADF) else "probing"
        return self.graph

    def check(self, problem: Problem) -> None:
        if self.source(problem) == "problem":
            require_additive(problem, "Is-DEUM with graph=problem").derived(_cliques_of, self.order)
            return
        require_learnable(problem.n)

    def finds_structure(self, problem: Problem) -> bool:
        return self.source(problem) == "probing"

    def least_cliques(self, problem: Problem) -> int:
        if isinstance(problem, ADF) and self.source(problem) == "problem":
            return len(problem.derived(_cliques_of, self.order))
        return problem.n

    def search(self, run: Run) -> Steps[str]:
        if self.finds_structure(run.problem):
            from eda_core.structure.probing import probe

            run.structure = yield from probe(run)
        return (yield from super().search(run))

    def cliques(self, run: Run, selected: Strings, scores: Floats) -> Cliques:
        if run.structure and self.graph != "learned":
            return run.structure.derived(_cliques_of, self.order)
        # Dependencies show only among selected strings, so learn from the best of those fitted.
        count = min(selected.size, LEARNER.selected_count(run.population))
        best = selection.truncation(scores, count, run.random, run.problem.tolerance)
        graph = LEARNER.graph(run, selected.take(best))
        return Cliques.within(selected.n, maximal_cliques(graph), self.order)

    def model(self, run: Run, selected: Strings, scores: Floats) -> Model:
        last = run.model
        if isinstance(last, FittedNetwork):
            if are_alike(selected):
                return FittedVector(last.fitness, selected.ones() / selected.size)
            # Its own samples are too much alike to teach a model that was right about them.
            r_squared = last.fitness.agreement(selected, scores)[1]
            if r_squared >= EXACT:
                run.notes["model_r_squared"] = r_squared
                return last
        fitness = self.fit(run, self.cliques(run, selected, scores), selected, scores)
        betas = self.betas(kernels.markov.typical_size(fitness.coefficients))
        return FittedNetwork(fitness, betas, self.sampler)

    def offspring(self, run: Run, model: Model, count: int) -> Steps[tuple[Strings, Floats]]:
        """A few at a time, so that no chain runs after the target is reached."""
        batches, scores = [], []
        for first in range(0, count, BATCH):
            chains = model.sample(min(BATCH, count - first), run.random)
            batch, batch_scores = yield from self.evaluated(run, chains)
            batches.append(batch.words)
            scores.append(batch_scores)
        return Strings(np.hstack(batches), count), np.concatenate(scores)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IsDEUMMetropolis(IsDEUM):
    """Is-DEUM with the Metropolis sampler at zero temperature."""

    sampler: ClassVar[Sampler] = "metropolis"

    sweeps: Sweeps = 50

    def betas(self, typical_size: float) -> Floats:
        return np.full(self.sweeps, ZERO_TEMPERATURE / typical_size)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IsDEUMGibbs(IsDEUM):
    """Is-DEUM with the Gibbs sampler, annealed: T = 1 / (cooling · sweep)."""

    sampler: ClassVar[Sampler] = "gibbs"

    sweeps: Sweeps = 500
    cooling: Positive | None = None  # None follows the size of the coefficients.

    def betas(self, typical_size: float) -> Floats:
        cooling = self.cooling or FROZEN / (typical_size * self.sweeps)
        return cooling * np.arange(1.0, self.sweeps + 1)
