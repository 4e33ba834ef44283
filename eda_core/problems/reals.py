"""Functions of real variables, through a binary or Gray code."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from eda_core import kernels
from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError
from eda_core.problems.base import require_size
from eda_core.problems.function import Function
from eda_core.settings import Range, checked
from eda_core.strings import Strings

Code = Literal["gray", "binary"]
CODE: Code = "gray"
Bits = Annotated[int, Range(least=1, most=52)]  # More would not give more floats.
BENCHMARK_BITS = 32  # On finer grids rounding, not the function, would decide the best point.


class RealFunction(Function):
    """A function of reals, each coded by `bits` bits, highest first, in even steps."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        bounds: ArrayLike,
        bits: int = 16,
        code: Code = CODE,
        vectorized: bool = False,
        minimize: bool = False,
        optimum: float | None = None,
        shuffle: int | None = None,
    ) -> None:
        self.bounds = _checked_bounds(bounds)
        self.bits: int = checked("bits", bits, Bits)
        self.gray: bool = checked("code", code, Code) == "gray"
        n = len(self.bounds) * self.bits
        super().__init__(function, n, vectorized, minimize, optimum, shuffle)

    def arguments(self, strings: Strings, start: int, stop: int) -> Floats:
        stop = min(stop, strings.size)
        return kernels.reals.decode(strings.words, start, stop, self.bounds, self.gray)

    def decode(self, x: ArrayLike) -> Floats:
        """The point that a string stands for, or a row for each of several strings."""
        strings = self.unshuffled(Strings.pack(np.atleast_2d(x), self.n))
        points = self.arguments(strings, 0, strings.size)
        return points[0] if np.ndim(x) == 1 else points

    def encode(self, point: ArrayLike) -> Ints:
        """The string of the grid point that is nearest to a point."""
        point = np.asarray(point, np.float64)
        low, high = self.bounds.T
        if point.shape != low.shape or not ((low <= point) & (point <= high)).all():
            raise InputError(f"{point} is not a point of {len(low)} reals within the bounds.")
        levels = np.rint((point - low) / (high - low) * (2**self.bits - 1)).astype(np.int64)
        if self.gray:
            levels ^= levels >> 1
        x = (levels[:, None] >> np.arange(self.bits)[::-1] & 1).ravel()
        return self.shuffle.apply(x) if self.shuffle else x


def _checked_bounds(bounds: Any) -> Floats:
    try:
        pairs = np.array([(low, high) for low, high in bounds], np.float64)
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.ndim != 2 or not np.isfinite(pairs).all() or (pairs[:, 0] >= pairs[:, 1]).any():
        raise InputError(
            "bounds must hold a pair of finite numbers low < high for each real variable, "
            f"such as [(-5, 5), (0, 1)], not {bounds!r}."
        )
    return pairs


class _Benchmark(RealFunction):
    """A compiled function on [−reach, reach]^reals, minimised."""

    noisy = False
    has_kernel = True

    def __init__(
        self, function: str, reals: int, reach: float, n: int, code: Code, shuffle: int | None
    ) -> None:
        name = type(self).__name__
        if require_size(name, n, reals) > (most := reals * BENCHMARK_BITS):
            raise InputError(f"{name} takes {BENCHMARK_BITS} bits a real at most: use n ≤ {most}.")
        super().__init__(
            functools.partial(_compiled, function),
            [(-reach, reach)] * reals,
            n // reals,
            code,
            vectorized=True,
            minimize=True,
            shuffle=shuffle,
        )

    def scores(self, strings: Strings) -> Floats:
        return -self.function(self.arguments(self.unshuffled(strings), 0, strings.size))

    def grid_near(self, centre: float, steps: int) -> Floats:
        """The values that a real can take within so many steps of a centre."""
        (low, high), top = self.bounds[0], 2**self.bits - 1
        nearest = round((centre - low) / (high - low) * top)
        levels = np.arange(max(nearest - steps, 0), min(nearest + steps, top) + 1)
        return kernels.reals.grid_values(levels, top, low, high)


def _compiled(name: str, points: Floats) -> Floats:
    return getattr(kernels.reals, name)(points)


class Colville(_Benchmark):
    """Colville's function on [−10, 10]⁴, minimised, with n / 4 bits for each real."""

    def __init__(self, n: int, code: Code = CODE, shuffle: int | None = None) -> None:
        super().__init__("colville", 4, 10.0, n, code, shuffle)

    @functools.cached_property
    def optimum(self) -> float:
        """The least value on the grid, which misses the true minimum at (1, 1, 1, 1)."""
        # With a step of h, the nearest point has f < 500 h², while f ≥ 0.2 (x_i − 1)² for each i.
        near = self.grid_near(1.0, 64)
        valley, slope = (near[:, None] - near**2) ** 2, (1 - near) ** 2
        # x1 meets only x2, and x3 only x4.
        x1, x3 = (near[(weight * valley + slope).argmin(axis=1)] for weight in (100, 90))
        second, fourth = np.indices(valley.shape).reshape(2, -1)
        points = np.column_stack([x1[second], near[second], x3[fourth], near[fourth]])
        return float(self.function(points).min())


class F6(_Benchmark):
    """Schaffer's F6 on [−100, 100]², minimised, with n / 2 bits for each real."""

    def __init__(self, n: int, code: Code = CODE, shuffle: int | None = None) -> None:
        super().__init__("f6", 2, 100.0, n, code, shuffle)

    @functools.cached_property
    def optimum(self) -> float:
        """The least value on the grid, which misses the true minimum at (0, 0)."""
        # Up to 10 bits this is a whole quadrant. With more, the point nearest to the origin has
        # f < 0.005, and the rings around it have f > 0.009.
        near = self.grid_near(0.0, 512)
        points = np.column_stack([axis.ravel() for axis in np.meshgrid(*[near[near > 0]] * 2)])
        return float(self.function(points).min())
