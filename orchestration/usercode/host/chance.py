"""Randomness in users' code: seeded wherever it can be, and reported where it cannot."""

import functools
import gc
import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import bit_generator

from orchestration.usercode.host.callers import STANDARD, is_excused, users_line
from orchestration.usercode.host.link import Link


class Chance:
    """A generator that is made without a seed gets one from the current step's."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._seeds = random.Random(0)
        self._given: set[int] = set()
        self._unseeded: list[Any] = []  # Those that outlive a step start afresh in each trial.
        self._said: set[str] = set()
        self._seed_python = seed_python = random.Random.seed

        def seed(generator: random.Random, a: Any = None, *more: Any, **options: Any) -> None:
            self._unseeded = [each for each in self._unseeded if each is not generator]
            if a is None and link.active and not is_excused():
                a = self._draw()
                self._unseeded.append(generator)
            seed_python(generator, a, *more, **options)

        random.Random.seed = seed  # type: ignore[method-assign, assignment]
        random.seed = functools.partial(seed, random.getstate.__self__)  # type: ignore[attr-defined]
        bit_generator.randbits = lambda _: self._draw()  # type: ignore[attr-defined]
        np.random.default_rng = self._noting_no_seed(np.random.default_rng)
        os.urandom = random._urandom = self._noting_entropy(os.urandom)  # type: ignore[attr-defined]

    def _draw(self) -> int:
        self._given.add(drawn := self._seeds.getrandbits(128))
        return drawn

    def _say(self, line: str | None, text: str) -> None:
        if line and self._link.active and text not in self._said:
            self._said.add(text)
            self._link.tell("note", (text, f"{line}, {text}"))

    def _noting_no_seed(self, real: Callable[..., Any]) -> Any:
        @functools.wraps(real)
        def default_rng(seed: Any = None) -> Any:
            if seed is None:
                self._say(
                    users_line(),
                    "makes a generator without a seed. In place of the system's entropy it gets "
                    "one from the study, so that each trial can be repeated.",
                )
            return real(seed)

        return default_rng

    def _noting_entropy(self, real: Callable[[int], bytes]) -> Any:
        @functools.wraps(real)
        def urandom(size: int) -> bytes:
            if not is_excused():
                self._say(
                    users_line(STANDARD),
                    "draws on the system's entropy. If values depend on that, its trials cannot "
                    "be repeated, and `eda replay` will differ.",
                )
            return real(size)

        return urandom

    def seed(self, seed: int) -> None:
        self._seeds = random.Random(f"unseeded {seed}")
        self._seed_python(random.getstate.__self__, seed)  # type: ignore[attr-defined]
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)

    def remember_generators(self) -> None:
        """Call it when the code is loaded and built, before the trials."""
        if self._given:
            self._unseeded += [
                each
                for each in gc.get_objects()
                if issubclass(type(each), np.random.BitGenerator)
                and isinstance(entropy := getattr(each.seed_seq, "entropy", None), int)
                and entropy in self._given
            ]
            self._given = set()

    def begin_trial(self, seed: int) -> None:
        from eda_core import kernels

        self.seed(seed)
        kernels.random.seed_numba(seed % 2**32)
        for each in self._unseeded:
            if isinstance(each, random.Random):
                self._seed_python(each, f"{seed} {each.random()}")
            else:
                each.state = type(each)([seed, each.random_raw()]).state

    @contextmanager
    def fixed(self) -> Iterator[None]:
        """For a module that is imported within a trial: its constants are those of every trial."""
        states = random.getstate(), np.random.get_state(), self._seeds
        self.seed(0)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
            self._seeds = states[2]
