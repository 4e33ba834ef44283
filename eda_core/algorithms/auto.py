"""The solver: what `optimize` with no algorithm, `eda solve` and `algorithm=auto` run."""

import dataclasses
import math

from eda_core.algorithms.base import Algorithm, Run
from eda_core.archive.best import Archive
from eda_core.archive.checked import CheckedArchive
from eda_core.local_search import Method
from eda_core.problems.additive import ADF
from eda_core.problems.base import Problem
from eda_core.solver.examiner import Examiner, confirmation
from eda_core.solver.incumbent import Refuted
from eda_core.solver.portfolio import Portfolio
from eda_core.solver.structured import StructuredSearch
from eda_core.steps import Steps

# A search has stalled once it has spent this multiple of what its best string took, and a least
# amount. An unmet target multiplies the least amount.
STALL = 4
FOR_A_TARGET = 10
# The least evaluations for each variable, with and without a structure found, and their cap.
EVALUATIONS_WITH_STRUCTURE, EVALUATIONS_WITHOUT, MOST_EVALUATIONS = 50, 2000, 10**6
# The least work on sub-functions, for each variable and each unit of the function's size.
WORK, MOST_WORK = 1000, 2**31
SMALL_TREE = 2**27  # A given structure whose junction tree has no more entries needs no search.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """The solver, with nothing to tune: it finds the structure, then solves or searches that."""

    needs_population = False
    default_max_generations = None
    interruptible = True
    applies_local_search = True

    def archive(self, problem: Problem, goal: float, top: int) -> Archive:
        return (Archive if isinstance(problem, ADF) else CheckedArchive)(problem, goal, top)

    def search(self, run: Run) -> Steps[str]:
        if run.structure:
            return self._solve_additive(run, run.structure)
        portfolio = Portfolio(run)
        return Examiner(run, portfolio.favourites).watched(self._solve_black_box(run, portfolio))

    def _solve_additive(self, run: Run, function: ADF) -> Steps[str]:
        search = self._structured(run, function)
        yield from search.solve_exactly(SMALL_TREE)
        while not search.solved:
            if run.deadline == math.inf and _work_stalled(run, search):
                yield from search.solve_exactly()
                break
            yield from search.grow()
        return "proven" if search.solved else "stalled"

    def _solve_black_box(self, run: Run, portfolio: Portfolio) -> Steps[str]:
        archive = run.archive
        assert isinstance(archive, CheckedArchive)
        for known in filter(None, (run.start, run.earlier)):
            yield from portfolio.take_in(known)
        is_limited = min(run.max_evaluations, run.deadline) < math.inf
        structured, resume_at = None, math.inf

        def has_stalled() -> bool:
            return not is_limited and _evaluations_stalled(run, archive.gained_at)

        def is_refuted() -> bool:
            probes = portfolio.probes
            return bool(run.structure and probes and (probes.has_given_up or archive.noisy))

        def has_work() -> bool:
            return has_stalled() or is_refuted() or run.evaluations >= resume_at

        # A found structure proves nothing, so the real function is searched as well.
        while True:
            yield from portfolio.search(has_work)
            if portfolio.probes and portfolio.probes.has_news:
                run.structure = portfolio.probes.structure()
                structured = self._structured(run, run.structure)
            elif is_refuted():
                run.structure = structured = None
            elif portfolio.is_out_of_strings or has_stalled():
                was_noisy = archive.noisy
                yield from confirmation(archive)
                if was_noisy == archive.noisy:
                    run.exhausted = portfolio.is_exhausted
                    return "stalled"
            try:
                while structured and not structured.solved:
                    yield from portfolio.taking_in(structured.grow())
                    if _work_stalled(run, structured):
                        break
            except Refuted:
                run.structure = None
            if run.structure and structured and not structured.solved and run.deadline < math.inf:
                resume_at = run.evaluations + EVALUATIONS_WITH_STRUCTURE * run.problem.n
            else:
                structured, resume_at = None, math.inf

    def _structured(self, run: Run, function: ADF) -> StructuredSearch:
        usual: Method = "kernighan_lin" if function.balanced else "bitflip"
        polish = usual if self.local_search == "none" else self.local_search
        return StructuredSearch(run, function, polish)


def _stalled(run: Run, spent: int, spent_on_best: int, least: int) -> bool:
    patience = FOR_A_TARGET if run.goal < math.inf else 1
    return spent >= max(STALL * spent_on_best, patience * least)


def _work_stalled(run: Run, search: StructuredSearch) -> bool:
    least = min(WORK * run.problem.n * search.size, MOST_WORK)
    return _stalled(run, search.best.work, search.best.work_to_best, least)


def _evaluations_stalled(run: Run, gained_at: int) -> bool:
    # A constant is all that probing sees of a needle in a haystack.
    found = run.structure and not run.archive.constant
    least = run.problem.n * (EVALUATIONS_WITH_STRUCTURE if found else EVALUATIONS_WITHOUT)
    return _stalled(run, run.evaluations, gained_at, min(least, MOST_EVALUATIONS))
