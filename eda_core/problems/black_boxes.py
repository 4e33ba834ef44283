"""Benchmark functions that are not sums of small sub-functions."""

import math
import sys

import numpy as np

from eda_core import kernels
from eda_core.arrays import Floats
from eda_core.errors import InputError
from eda_core.problems.base import KernelProblem, require_fit
from eda_core.random import instance_generator
from eda_core.settings import Length, Natural, Positive, checked
from eda_core.strings import Strings


class LeadingOnes(KernelProblem):
    """The length of the run of ones at the start."""

    def __init__(self, n: int, shuffle: int | None = None) -> None:
        n = checked("n", n, Length)
        super().__init__(n, optimum=n, solution=np.ones(n), shuffle=shuffle)

    def scores(self, strings: Strings) -> Floats:
        return kernels.black_boxes.leading_ones(self.unshuffled(strings).words, strings.size)


class SixPeaks(KernelProblem):
    """The longest run at an end, plus n if the ends hold opposite runs above t (default 0.3 n)."""

    def __init__(self, n: int, t: int | None = None, shuffle: int | None = None) -> None:
        n = checked("n", n, Length)
        self.t: int = 3 * n // 10 if t is None else checked("t", t, Natural)
        if n < (least := 2 * self.t + 2):
            raise InputError(f"SixPeaks with t = {self.t} needs n of at least {least}, not {n}.")
        solution = np.arange(n) <= self.t
        super().__init__(n, optimum=2 * n - self.t - 1, solution=solution, shuffle=shuffle)

    def scores(self, strings: Strings) -> Floats:
        return kernels.black_boxes.six_peaks(self.unshuffled(strings).words, strings.size, self.t)


class HIFF(KernelProblem):
    """The sizes of all aligned blocks of 1, 2, 4, … n equal bits, summed."""

    def __init__(self, n: int, shuffle: int | None = None) -> None:
        levels = require_fit("HIFF", n, "a power of 2", lambda p: 2**p)
        super().__init__(n, optimum=n * (levels + 1), solution=np.ones(2**levels), shuffle=shuffle)

    def scores(self, strings: Strings) -> Floats:
        return kernels.black_boxes.hiff(self.unshuffled(strings).words, strings.size)


class EqualProducts(KernelProblem):
    """The gap between the products of two parts of n random numbers in (0, high], minimised."""

    def __init__(
        self, n: int, high: float = 4.0, instance: int = 0, shuffle: int | None = None
    ) -> None:
        super().__init__(n, minimize=True, shuffle=shuffle)
        drawn = instance_generator("instance", instance).random_sample(self.n)
        self.numbers: Floats = checked("high", high, Positive) * (1 - drawn)
        logs = np.log(self.numbers)
        reach = np.maximum(np.maximum(logs, 0).cumsum(), np.maximum(-logs, 0).cumsum())
        if (most := int(reach.searchsorted(-math.log(sys.float_info.min)))) < self.n:
            raise InputError(
                f"With high = {high}, products of {self.n} numbers pass the range of floating "
                f"point. Use n of at most {most}."
            )

    def scores(self, strings: Strings) -> Floats:
        words = self.unshuffled(strings).words
        return -kernels.black_boxes.product_gap(words, strings.size, self.numbers)
