"""LDFA (Shakya, slide 22): linkage detection, then FDA."""

import dataclasses

from eda_core.algorithms.base import Run
from eda_core.algorithms.fda import FDA
from eda_core.algorithms.lfda import LFDA
from eda_core.errors import Unsuitable
from eda_core.problems.base import Problem
from eda_core.steps import Steps
from eda_core.strings import Strings
from eda_core.structure.network import BayesianNetwork
from eda_core.structure.probing import probe


@dataclasses.dataclass(frozen=True, kw_only=True)
class LDFA(FDA):
    """The linkage detection factorisation algorithm: FDA on the sub-functions that probing finds.

    Where probing does not settle, each generation learns its network as LFDA does.
    """

    applies_local_search = True

    def finds_structure(self, problem: Problem) -> bool:
        return True

    def check(self, problem: Problem) -> None:
        if self.factorization not in ("merger", "junction_tree"):
            raise Unsuitable(
                f"The factorization {self.factorization} needs a grid, which probing cannot find. "
                "Use merger or junction_tree."
            )
        LFDA().check(problem)

    def search(self, run: Run) -> Steps[str]:
        run.structure = yield from probe(run)
        return (yield from super().search(run))

    def network(self, run: Run, selected: Strings) -> BayesianNetwork:
        return super().network(run, selected) if run.structure else LFDA().network(run, selected)
