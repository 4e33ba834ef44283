import numpy as np
import pytest

import eda_core as eda
from eda_core import spaces
from tests.core import slow


def slow_search(problem, x, through_losses):
    """Passes that evaluate the whole function for every candidate flip."""
    while True:
        best, here, free = x, x, list(range(problem.n))
        while free:
            turn = [v for v in free if here[v] == len(free) % 2 or not problem.balanced]
            candidates = here ^ np.eye(problem.n, dtype=int)[turn]
            pick = np.argmax(problem.sign * problem(candidates))
            here = candidates[pick]
            free.remove(turn[pick])
            if problem.balanced and len(free) % 2:
                continue
            if problem.sign * (problem(here) - problem(best)) > 1e-9:
                best = here
            elif not through_losses:
                break
        if best is x:
            return x
        x = best


@pytest.mark.parametrize("method", ["bitflip", "kernighan_lin"])
@pytest.mark.parametrize(("n", "balanced"), [(4, False), (17, False), (4, True), (18, True)])
@pytest.mark.parametrize("minimize", [False, True])
def test_against_a_slow_version(method, n, balanced, minimize):
    problem = slow.random_adf(n, 5 * n, seed=n, minimize=minimize, shuffle=1)
    problem.space = (spaces.Halves if balanced else spaces.Bits)(n)
    rng = np.random.default_rng(0)
    starts = np.array([rng.permutation(n) % 2 for _ in range(65)])
    expected = [slow_search(problem, x, method == "kernighan_lin") for x in starts]
    assert np.array_equal(eda.climb(problem, starts, method), expected)


def test_kernighan_lin_leaves_a_trap_that_holds_bitflip():
    problem = eda.problems.Trap(5)
    assert problem(eda.climb(problem, [0] * 5, "bitflip")) == 4
    assert problem(eda.climb(problem, [0] * 5, "kernighan_lin")) == 5


def test_work_on_sub_functions_is_counted_apart():
    result = eda.optimize(eda.problems.OneMax(50), eda.UMDA(local_search="bitflip"), population=10)
    assert (result.success, result.evaluations) == (True, 1)
    assert result.partial_evaluations >= 500


def test_a_black_box_is_refused():
    with pytest.raises(eda.Unsuitable, match="black box"):
        eda.optimize(eda.Function(sum, 5), eda.UMDA(local_search="bitflip"), population=10)
