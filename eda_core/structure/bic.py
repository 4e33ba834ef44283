"""Learning a Bayesian network by BIC_α (Mühlenbein and Höns, definition 21)."""

import math
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError, Unsuitable
from eda_core.settings import NonNegative, Range, checked
from eda_core.strings import Strings
from eda_core.structure.counts import n_ln_n
from eda_core.structure.network import Graph, LearnedNetwork
from eda_core.structure.pairs import dense_network

Direction = Literal["forward", "backward"]

ALPHA = 0.5
MAX_PARENTS = 8
DIRECTION: Direction = "forward"
MAX_LEARNED_VARIABLES = 20_000  # A learner keeps a gain for each pair: 3.2 GB here.

ParentLimit = Annotated[int, Range(least=0, most=16)]


def require_learnable(n: int) -> None:
    if n > MAX_LEARNED_VARIABLES:
        raise Unsuitable(
            f"A network can be learned on at most {MAX_LEARNED_VARIABLES:,} variables, not {n:,}."
        )


def _learned(strings: Strings, alpha: float, arcs: Ints, path: Floats) -> LearnedNetwork:
    path = path * (1.0, math.log(strings.size))  # Log-likelihood and ln M · V, as in figure 4.
    return LearnedNetwork(strings.n, arcs, float(path[-1, 0] - alpha * path[-1, 1]), path)


def greedy_bic(
    strings: Strings, alpha: float, max_parents: int, direction: Direction = DIRECTION
) -> LearnedNetwork:
    """From the empty network, add the arc that raises BIC_α most, until none does.

    Backward, start from as many arcs as `max_parents` allows, and delete (end of section 7.2).
    """
    if direction == "backward":
        start = dense_network(strings, max_parents)
        return climb_bic(strings, alpha, max_parents, start, delete_only=True)
    table, penalty = n_ln_n(strings.size), alpha * math.log(strings.size)
    found = kernels.greedy.add_arcs(strings.words, strings.size, table, table, penalty, max_parents)
    return _learned(strings, alpha, *found)


def climb_bic(
    strings: Strings, alpha: float, max_parents: int, start: Graph, delete_only: bool = False
) -> LearnedNetwork:
    """From a network within `max_parents`, add, delete or reverse the arc that gains most."""
    table, penalty = n_ln_n(strings.size), alpha * math.log(strings.size)
    found = kernels.climb.climb(
        strings.words, strings.size, table, penalty, max_parents, start.arc_array, delete_only
    )
    return _learned(strings, alpha, *found)


def learnable(rows: ArrayLike) -> Strings:
    rows = np.asarray(rows)
    if rows.dtype == object:  # As a data frame gives, if its columns differ in type.
        try:
            rows = rows.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Rows hold only 0 and 1, or False and True, and no missing value: {error}."
            ) from None
    strings = Strings.pack(rows)
    if not strings.size or not strings.n:
        raise InputError(f"There is nothing to learn from rows of shape {np.shape(rows)}.")
    require_learnable(strings.n)
    return strings


def learn_network(
    rows: ArrayLike,
    alpha: float = ALPHA,
    max_parents: int = MAX_PARENTS,
    direction: Direction = DIRECTION,
) -> LearnedNetwork:
    """Learn a Bayesian network from an array of 0 and 1 with one column for each variable."""
    alpha = checked("alpha", alpha, NonNegative)
    max_parents = checked("max_parents", max_parents, ParentLimit)
    direction = checked("direction", direction, Direction)
    return greedy_bic(learnable(rows), alpha, max_parents, direction)
