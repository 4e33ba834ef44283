"""Algorithms that estimate the factorised model, and differ in where its network comes from."""

import dataclasses
from abc import abstractmethod
from typing import Annotated

import numpy as np

from eda_core.algorithms.base import Algorithm, Run
from eda_core.algorithms.generational import EDA
from eda_core.arrays import Floats
from eda_core.models.factorized import FactorizedModel
from eda_core.settings import NonNegative, Range
from eda_core.steps import Steps
from eda_core.strings import Strings
from eda_core.structure.network import BayesianNetwork, empty_network

Margin = Annotated[float, Range(least=0, most=0.5)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tracking(Algorithm):
    """An algorithm whose models can say how probable a string is, as table 1 shows it."""

    track_probabilities: bool = False

    def evaluated(self, run: Run, strings: Strings | np.ndarray) -> Steps[tuple[Strings, Floats]]:
        if self.track_probabilities and run.model:
            from eda_core.inference.probabilities import probability_notes

            run.notes |= probability_notes(run.model, run.problem)
        return super().evaluated(run, strings)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FactorizedEDA(Tracking, EDA):
    """A subclass defines `network`."""

    prior: NonNegative = 0.0
    margin: Margin = 0.0

    @abstractmethod
    def network(self, run: Run, selected: Strings) -> BayesianNetwork: ...

    def model(self, run: Run, selected: Strings, scores: Floats) -> FactorizedModel:
        network = self.network(run, selected)
        return FactorizedModel.estimate(network, selected, self.prior, self.margin)


@dataclasses.dataclass(frozen=True, kw_only=True)
class UMDA(FactorizedEDA):
    """The univariate marginal distribution algorithm: every variable on its own."""

    def network(self, run: Run, selected: Strings) -> BayesianNetwork:
        return empty_network(selected.n)
