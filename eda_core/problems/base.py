"""What every problem is: a function on bit strings, with a sense and perhaps a known optimum."""

import bisect
import functools
import math
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eda_core.arrays import Floats, Ints
from eda_core.errors import InputError
from eda_core.problems.values import as_numbers, exact_target
from eda_core.random import Random, instance_generator
from eda_core.ranking import Constrained, Ranking
from eda_core.settings import MAX_VARIABLES, Length, checked
from eda_core.spaces import Bits, Space
from eda_core.strings import Strings, as_text

BATCH_ENTRIES = 2**24  # `values` gets at most so many bits at once: 128 MiB as int64.


class Shuffle:
    """Variable i of the problem stands at `place[i]`, negated where `flipped[i]`."""

    def __init__(self, n: int, seed: int, flip: bool = True) -> None:
        generator = instance_generator("shuffle", seed)
        self.place = generator.permutation(n)
        self.flipped = generator.randint(2, size=n) * flip

    def apply(self, x: Ints) -> Ints:
        shuffled = np.empty_like(x)
        shuffled[self.place] = x ^ self.flipped
        return shuffled

    def undo(self, strings: Strings) -> Strings:
        flips = (-self.flipped).astype(np.uint64)[:, None]
        return Strings.trimmed(strings.words[self.place] ^ flips, strings.size)


class Problem:
    """A function on strings of n bits. A subclass defines `values`.

    Inside the package a value becomes a *score*, of which more is always better.
    """

    tolerance = 0.0  # Scores that differ by no more are equal up to rounding.
    infeasible_score = -math.inf  # A string that scores this or less is infeasible.
    noisy: bool | None = None  # Whether a string's value can differ between calls, if known.
    vectorized = True  # Whether one call takes a whole batch.
    has_kernel = False  # Whether it defines `scores`, on packed strings, in place of `values`.

    def __init__(
        self,
        n: int | None = None,
        *,
        minimize: bool = False,
        optimum: float | None = None,
        solution: ArrayLike | None = None,
        shuffle: int | None = None,
        space: Space | None = None,
        noisy: bool | None = None,
    ) -> None:
        self.space = _checked_space(n, space)
        self.n: int = self.space.n
        self.minimize: bool = checked("minimize", minimize, bool)
        self.sign = -1.0 if minimize else 1.0
        if noisy is not None:
            self.noisy = checked("noisy", noisy, bool)
        if optimum is not None:
            exact_target("optimum", optimum)
            self.optimum = checked("optimum", optimum, float)
        # Flipping some variables would change the number of ones.
        self.shuffle = None if shuffle is None else Shuffle(self.n, shuffle, self.space.free)
        self.solution = None if solution is None else np.asarray(solution, np.int64)
        if self.shuffle and self.solution is not None:
            self.solution = self.shuffle.apply(self.solution)

    @functools.cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.sign, self.tolerance, self.infeasible_score)

    def constrain(self) -> None:
        """From now on `values_and_violations` gives the degree to which a string is infeasible."""
        self.ranking = Constrained(self.sign)
        self.infeasible_score = self.ranking.floor

    @property
    def balanced(self) -> bool:
        return not self.space.free

    @functools.cached_property
    def optimum(self) -> float | None:
        """The default target, which no string beats; None if unknown. It may be found on demand."""
        return None

    def values(self, rows: Ints) -> ArrayLike:
        """One value for each row of 0 and 1. The rows come with the shuffle undone."""
        raise InputError(f"{type(self).__name__} must define values(self, rows).")

    def values_and_violations(self, rows: Ints) -> tuple[ArrayLike, Floats | None]:
        return self.values(rows), None

    def arguments(self, strings: Strings, start: int, stop: int) -> Any:
        """A run of strings, as the rows that `values` takes."""
        return strings.rows(start, stop)

    def scores(self, strings: Strings) -> Floats:
        plain = self.unshuffled(strings)
        step = max(1, BATCH_ENTRIES // self.n)
        scores = np.empty(strings.size)
        for start in range(0, strings.size, step):
            values, violations = self.values_and_violations(
                self.arguments(plain, start, start + step)
            )
            count = min(step, strings.size - start)
            scores[start : start + count] = self.checked_scores(
                values, violations, plain, start, count
            )
        return scores

    def repair(self, strings: Strings, random: Random) -> Strings:
        """Sampled strings are made to meet the problem's constraint here."""
        return self.space.repair(strings, random)

    def value_of(self, score: float) -> float:
        return self.ranking.value_of(score)

    def __call__(self, x: ArrayLike) -> Any:
        """The value of one string, or an array of the values of several."""
        x = np.asarray(x)
        scores = self.scores(Strings.pack(np.atleast_2d(x), self.n))
        if x.ndim == 1:
            return self.value_of(float(scores[0]))
        return self.sign * np.where(scores > self.infeasible_score, scores, -np.inf) + 0.0

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n})"

    def unshuffled(self, strings: Strings) -> Strings:
        return self.shuffle.undo(strings) if self.shuffle else strings

    def checked_scores(
        self, values: Any, violations: Floats | None, strings: Strings, start: int, count: int
    ) -> Floats:
        """The scores of a user's values for `count` strings from `start` on."""
        numbers = as_numbers(values, count, self.sign)
        if numbers is None:
            raise self.bad_shape(values, count, strings.row(start))
        valid = self.are_valid(numbers, violations)
        if not valid.all():
            index = int(valid.argmin())
            given = np.asarray(values, object).reshape(count)[index]
            violation = 0.0 if violations is None else violations[index]
            raise self.bad_value(given, strings.row(start + index), violation)
        return self.ranking.scores(numbers, violations)

    def are_valid(self, numbers: Floats, violations: Floats | None) -> Any:
        valid = numbers > -np.inf if self.minimize else numbers < np.inf
        return valid if violations is None else valid & (violations >= 0)

    def bad_shape(self, values: Any, count: int, first: Ints) -> InputError:
        return InputError(
            f"Expected {count} values, one for each string, but got {reprlib.repr(values)} with "
            f"shape {np.asarray(values, object).shape}. The first string was {as_text(first)}."
        )

    def bad_value(self, value: object, x: Ints, violation: float = 0.0) -> InputError:
        if math.isnan(violation):
            return InputError(f"A constraint of the string {as_text(x)} is nan.")
        value = value.item() if isinstance(value, np.generic) else value
        return InputError(
            f"The value of the string {as_text(x)} is {reprlib.repr(value)}. It must be one "
            f"finite number, or {-self.sign * math.inf} for an infeasible string."
        )


class KernelProblem(Problem):
    """A problem whose `scores` is compiled code on packed strings."""

    noisy = False
    has_kernel = True


def _checked_space(n: int | None, space: Space | None) -> Space:
    if space is None:
        if n is None:
            raise InputError("Give n, the number of bits, or a space.")
        return Bits(n)
    if not isinstance(space, Space):
        raise InputError(f"space must be one of eda.spaces, such as Subsets(9, 3), not {space!r}.")
    if n not in (None, space.n):
        raise InputError(f"n is {n}, but the space is {space}. Leave n out.")
    return space


def require_fit(problem: str, n: int, shape: str, size: Callable[[int], int]) -> int:
    """The m ≥ 0 for which the rising size(m) is n; else an error with the nearest sizes."""
    n = checked("n", n, Length)
    beyond = 1
    while size(beyond) < n:
        beyond *= 2
    m = bisect.bisect_left(range(beyond), n, key=size)
    if size(m) == n:
        return m
    nearest = [size(each) for each in (m - 1, m) if each >= 0]
    choices = " or ".join(str(each) for each in nearest if each <= MAX_VARIABLES)
    raise InputError(f"{problem} needs n to be {shape}, and {n} is not: use {choices}.")


def require_size(problem: str, n: int, step: int, offset: int = 0) -> int:
    """n, if it is offset + step·m for some m ≥ 1."""
    shape = f"{step}m + {offset}" if offset else f"a multiple of {step}"
    require_fit(problem, n, shape, lambda m: offset + step * (m + 1))
    return int(n)


def square_grid(problem: str, n: int) -> Ints:
    """The variables, row by row, on a square of at least 3 × 3."""
    side = 3 + require_fit(problem, n, "a square of at least 9", lambda m: (m + 3) ** 2)
    return np.arange(side * side).reshape(side, side)
