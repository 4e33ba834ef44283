"""The Markov fitness model: an energy fitted to fitness (Shakya, slides 23–26)."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.arrays import Floats
from eda_core.errors import InputError, Unsuitable
from eda_core.problems.base import Problem
from eda_core.settings import checked
from eda_core.strings import Strings
from eda_core.structure.cliques import Cliques, single_variables

Transform = Literal["energy", "log"]

MAX_SYSTEM_ENTRIES = 2**28  # 2 GiB of equations.
ROUNDING = 1e-11  # A smaller share of the largest is LAPACK's noise, which differs by CPU.


def require_system(rows: int, coefficients: int) -> None:
    if rows * coefficients > MAX_SYSTEM_ENTRIES:
        raise Unsuitable(
            f"Fitting {coefficients:,} coefficients to {rows:,} strings passes the limit of "
            f"{MAX_SYSTEM_ENTRIES:,} entries. Select fewer strings or use fewer cliques."
        )


@functools.cache
def _lapack() -> tuple[Any, Any]:
    from scipy.linalg import lstsq
    from threadpoolctl import ThreadpoolController

    return lstsq, ThreadpoolController().select(user_api="blas")


def least_squares(matrix: Floats, right: Floats) -> tuple[Floats, int]:
    """The solution of least norm, and the rank. It overwrites the matrix.

    A complete orthogonal factorisation gives the same as the slides' SVD, in less time.
    """
    lstsq, threads = _lapack()
    with threads.limit(limits=1):  # A trial has one core, and its result must not depend on more.
        solution, _, rank, _ = lstsq(
            matrix, right, ROUNDING, overwrite_a=True, check_finite=False, lapack_driver="gelsy"
        )
    return solution, int(rank)


class EnergyScale(NamedTuple):
    """From scores to energies: U = (centre − score) / unit, or U = ∓ln f."""

    transform: Transform
    sign: float
    centre: float = 0.0
    unit: float = 0.0  # Zero where the scores had no spread to measure.

    @classmethod
    def of(cls, scores: Floats, transform: Transform, sign: float) -> "EnergyScale":
        """The scale on which these scores have mean 0 and deviation 1."""
        finite = scores[scores > -np.inf]
        if transform == "log" or not len(finite):
            return cls(transform, sign)
        # Within [−1, 0] first, so that no square overflows and no offset swallows the spread.
        top = float(finite.max())
        half = top / 2 - float(finite.min()) / 2
        if not half:
            return cls(transform, sign, top)
        mean, deviation = kernels.selection.mean_and_deviation(
            (finite / 2 - top / 2) / half, -math.inf
        )
        return cls(transform, sign, 2 * (top / 2 + mean * half), 2 * deviation * half)

    def energies(self, scores: Floats) -> Floats:
        """A string that scores −inf gets an energy above all the others."""
        if scores.min() == -np.inf:
            feasible = scores > -np.inf
            if not feasible.any():
                return np.zeros(len(scores))
            known = self.energies(scores[feasible])
            energies = np.full(len(scores), known.max() + (np.ptp(known) or 1.0))
            energies[feasible] = known
            return energies
        if self.transform == "energy":
            return (self.centre - scores) / (self.unit or 1.0)
        values = self.sign * scores
        if values.min() <= 0:
            raise InputError(
                f"transform=log needs values above 0, but a string has {values.min() + 0.0}. "
                "Use transform=energy, or add a constant to the function."
            )
        return -self.sign * kernels.markov.logarithms(values)

    def values(self, energies: Floats) -> Floats:
        if self.transform == "log":
            return np.exp(-self.sign * energies)
        return self.sign * (self.centre - energies * (self.unit or 1.0))


class FitnessModel:
    """U(x) = constant + Σ_c α_c Π_{i ∈ c} s_i on spins s = 2x − 1. Lower energy is fitter.

    `coefficients` holds the α of each of `cliques.sets`, `r_squared` the share of the fitted
    energies' variance that they explain, and `rank` the number of independent equations.
    """

    def __init__(
        self,
        cliques: Cliques,
        strings: Strings,
        scores: Floats,
        scale: EnergyScale,
        intercept: bool,
    ) -> None:
        require_system(strings.size, len(cliques) + intercept)
        self.cliques, self.scale, self.network = cliques, scale, cliques.graph
        energies = scale.energies(scores)
        products = kernels.markov.products(
            strings.words, strings.size, cliques.start, cliques.variables, intercept
        )
        solution, self.rank = least_squares(products.T, energies)
        solution[np.abs(solution) <= ROUNDING * np.abs(energies).max()] = 0
        self.coefficients = solution[: len(cliques)]
        self.constant = float(solution[-1]) if intercept else 0.0
        self.r_squared: float = kernels.markov.agreement(self.energies(strings), energies)[1]

    @classmethod
    def fit(
        cls,
        rows: ArrayLike,
        values: ArrayLike,
        cliques: Iterable[Sequence[int]] | None = None,
        *,
        transform: Transform = "energy",
        intercept: bool = True,
        minimize: bool = False,
    ) -> "FitnessModel":
        """Fit to rows of 0 and 1 and their values. By default each variable is a clique."""
        strings, problem, scores = _scored(rows, values, minimize)
        terms = single_variables(strings.n) if cliques is None else Cliques(strings.n, cliques)
        if not len(terms):
            raise InputError("A fitness model needs at least one clique.")
        scale = EnergyScale.of(scores, checked("transform", transform, Transform), problem.sign)
        return cls(terms, strings, scores, scale, checked("intercept", intercept, bool))

    @property
    def terms(self) -> dict[tuple[int, ...], float]:
        """The coefficient of each clique."""
        return dict(zip(self.cliques.sets, self.coefficients.tolist(), strict=True))

    def energies(self, strings: Strings) -> Floats:
        cliques = self.cliques
        if strings.n != cliques.n:
            raise InputError(f"The model has {cliques.n} variables, not {strings.n}.")
        return kernels.markov.energies(
            strings.words,
            strings.size,
            cliques.start,
            cliques.variables,
            self.coefficients,
            self.constant,
        )

    def predict(self, rows: ArrayLike) -> Floats:
        """The value of each row, in the function's own terms."""
        return self.scale.values(self.energies(Strings.pack(np.atleast_2d(rows))))

    def correlation(self, rows: ArrayLike, values: ArrayLike) -> float:
        """How well it predicts other rows: Pearson's correlation, on the scale of energy."""
        strings, _, scores = _scored(rows, values, self.scale.sign < 0)
        return self.agreement(strings, scores)[0]

    def agreement(self, strings: Strings, scores: Floats) -> tuple[float, float]:
        """The correlation of predicted and true energies, and R²."""
        return kernels.markov.agreement(self.energies(strings), self.scale.energies(scores))


def _scored(rows: ArrayLike, values: ArrayLike, minimize: bool) -> tuple[Strings, Problem, Floats]:
    strings = Strings.pack(rows)
    if not strings.size or not strings.n:
        raise InputError(f"A fitness model can make nothing of rows of shape {np.shape(rows)}.")
    problem = Problem(strings.n, minimize=minimize)
    return strings, problem, problem.checked_scores(values, None, strings, 0, strings.size)
