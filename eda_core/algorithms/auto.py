"""The solver: what `optimize` with no algorithm, `eda solve` and `algorithm=auto` run."""

import dataclasses
import math

import numpy as np

from eda_core.algorithms.base import Algorithm, Generation, Run, Steps
from eda_core.arrays import Floats
from eda_core.local_search import Method
from eda_core.problems.additive import ADF
from eda_core.problems.base import Problem
from eda_core.solver.populations import feasible_strings
from eda_core.solver.pyramid import Pyramid
from eda_core.solver.sampling import Sampling, detect_noise
from eda_core.solver.structured import Refuted, StructuredSearch
from eda_core.structure.probing import probe

# A search has stalled once it has spent this multiple of what its best string took, and a least
# amount. An unmet target multiplies the least amount.
STALL = 4
FOR_A_TARGET = 10
# The least evaluations for each variable, with and without a structure found, and their cap.
EVALUATIONS_WITH_STRUCTURE, EVALUATIONS_WITHOUT, MOST_EVALUATIONS = 50, 2000, 10**6
# The least work on sub-functions, for each variable and each unit of the function's size.
WORK, MOST_WORK = 1000, 2**31
SMALL_TREE = 2**27  # A given structure whose junction tree has no more entries needs no search.
SHORTEST_GENERATION = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """The solver, with nothing to tune: it finds the structure, then solves or searches that."""

    needs_population = False
    default_max_generations = None
    interruptible = True
    applies_local_search = True

    def search(self, run: Run) -> Steps[str]:
        if run.structure:
            return self._solve_additive(run, run.structure)
        return _in_generations(run, self._solve_black_box(run))

    def _solve_additive(self, run: Run, function: ADF) -> Steps[str]:
        search = self._structured(run, function)
        yield from search.solve_exactly(SMALL_TREE)
        while not search.solved:
            if run.deadline == math.inf and _work_stalled(run, search):
                yield from search.solve_exactly()
                break
            yield from search.grow()
        return "proven" if search.solved else "stalled"

    def _solve_black_box(self, run: Run) -> Steps[str]:
        rows, scores = yield from feasible_strings(run, 1)
        yield from detect_noise(run, rows[0].astype(np.int64), float(scores[0]))
        search: Sampling | Pyramid
        structured = None
        if run.noisy or type(run.problem).repair is not Problem.repair:
            search = Sampling(run)
        else:
            search = Pyramid(run)
            # This alone solves easy functions, and probing costs least around a local optimum.
            yield from search.climb(rows, scores)
            run.structure = yield from probe(run, rows[0].astype(np.int64))
        if run.structure:
            structured = self._structured(run, run.structure)
        # A found structure proves nothing, so the real function is searched as well.
        while True:
            try:
                while structured and not structured.solved:
                    yield from structured.grow()
                    if _work_stalled(run, structured):
                        break
            except Refuted:
                run.structure = None
            if not run.structure or run.deadline == math.inf:
                structured = None
            if run.max_evaluations == run.deadline == math.inf and _evaluations_stalled(run):
                return "stalled"
            yield from search.grow()

    def _structured(self, run: Run, function: ADF) -> StructuredSearch:
        usual: Method = "kernighan_lin" if function.balanced else "bitflip"
        polish = usual if self.local_search == "none" else self.local_search
        return StructuredSearch(run, function, polish)


def _stalled(run: Run, spent: int, spent_on_best: int, least: int) -> bool:
    patience = FOR_A_TARGET if run.goal < math.inf else 1
    return spent >= max(STALL * spent_on_best, patience * least)


def _work_stalled(run: Run, search: StructuredSearch) -> bool:
    least = min(WORK * run.problem.n * search.size, MOST_WORK)
    return _stalled(run, search.work, search.work_to_best, least)


def _evaluations_stalled(run: Run) -> bool:
    # A constant is all that probing sees of a needle in a haystack.
    found = run.structure and np.ptp(run.structure.terms.values)
    least = run.problem.n * (EVALUATIONS_WITH_STRUCTURE if found else EVALUATIONS_WITHOUT)
    return _stalled(run, run.evaluations, run.evaluations_to_best, min(least, MOST_EVALUATIONS))


def _in_generations(run: Run, steps: Steps[str]) -> Steps[str]:
    """The same steps, with a generation ended whenever the evaluations have grown by a tenth."""
    seen: list[Floats] = []
    due = SHORTEST_GENERATION
    try:
        step = next(steps)
        while True:
            scores = yield step
            if not isinstance(step, Generation):
                seen.append(scores)
                if run.evaluations < due:
                    step = steps.send(scores)
                    continue
                yield Generation(np.concatenate(seen))
            seen, due = [], run.evaluations + max(SHORTEST_GENERATION, run.evaluations // 10)
            step = steps.send(scores)
    except StopIteration as end:
        return end.value
