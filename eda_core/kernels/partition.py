"""Partition crossover (Tinós, Whitley and Chicano) on the `terms` of `kernels.local_search`."""

from typing import Any

import numpy as np

from eda_core.arrays import Ints
from eda_core.kernels.jit import inlined, kernel

U = np.uint64


@inlined
def _root(parent: Ints, v: int) -> int:
    while parent[U(v)] != v:
        parent[U(v)] = parent[U(parent[U(v)])]
        v = parent[U(v)]
    return v


@kernel
def take_better_parts(terms: Any, x: Ints, donor: Ints) -> float:
    """Give x each part of the donor that is no worse than its own. Returns the gain.

    The parts are the connected components of the variables in which the two differ. No term spans
    two of them, so each is decided alone.
    """
    start, variables, strides, origin, values = terms
    n = len(x)
    parent, gains = np.empty(n, np.int64), np.empty(n, np.float64)
    for v in range(n):
        parent[v], gains[v] = v, 0.0
    for t in range(len(origin)):
        own, shift, part = origin[t], 0, -1
        for p in range(U(start[t]), U(start[t + 1])):
            v = U(variables[p])
            own += strides[p] * x[v]
            if x[v] != donor[v]:
                shift += strides[p] * (donor[v] - x[v])
                root = _root(parent, variables[p])
                if part < 0:
                    part = root
                elif root != part:
                    parent[U(root)] = part
                    gains[U(part)] += gains[U(root)]
        if part >= 0:
            gains[U(part)] += values[U(own + shift)] - values[U(own)]
    gain = 0.0
    for v in range(n):
        root = _root(parent, v)
        if gains[U(root)] >= 0:
            x[v] = donor[v]
            gain += gains[v] if root == v else 0.0
    return gain
