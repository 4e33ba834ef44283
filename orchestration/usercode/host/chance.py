"""Randomness in users' code: seeded wherever it can be, and reported where it cannot."""

import functools
import gc
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np
from numpy.random import bit_generator

from orchestration.usercode.host.callers import STANDARD, is_excused, users_line
from orchestration.usercode.host.link import Link

_UNREPEATABLE = (
    "If values depend on that, its trials cannot be repeated, and `eda replay` will differ."
)


def _is_the_time(seed: Any) -> bool:
    """In seconds or a finer unit, or in milliseconds cut to the 32 bits that NumPy takes."""
    if not isinstance(seed, int | float) or not 0 < seed < 2**64:
        return False
    now = time.time()
    is_recent = any(abs(now - seed / 1000**power) < 60 for power in range(4))
    return is_recent or (1000 * now - seed) % 2**32 < 100


class Chance:
    """A generator that is made without a seed gets one from the current step's."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._seed, self.seeds = 0, random.Random(0)
        self._given: set[int] = set()
        self._unseeded: list[Any] = []  # Those that outlive a step start afresh in each trial.
        self._said: set[str] = set()
        self._seed_python = seed_python = random.Random.seed

        def seed(generator: random.Random, a: Any = None, *more: Any, **options: Any) -> None:
            self._unseeded = [each for each in self._unseeded if each is not generator]
            if a is None and link.active and not is_excused():
                a = self._draw()
                self._unseeded.append(generator)
            self._note_clock(a)
            seed_python(generator, a, *more, **options)

        random.Random.seed = seed  # type: ignore[method-assign, assignment]
        random.seed = functools.partial(seed, random.getstate.__self__)  # type: ignore[attr-defined]
        bit_generator.randbits = lambda _: self._draw()  # type: ignore[attr-defined]
        np.random.default_rng = self._noting_clock(self._noting_no_seed(np.random.default_rng))
        np.random.seed = self._noting_clock(np.random.seed)
        os.urandom = random._urandom = self._noting_entropy(os.urandom)  # type: ignore[attr-defined]

    def _draw(self) -> int:
        self._given.add(drawn := self.seeds.getrandbits(128))
        return drawn

    def _say(self, line: str | None, text: str) -> None:
        if line and self._link.active and text not in self._said:
            self._said.add(text)
            self._link.tell("note", (text, f"{line}, {text}"))

    def _note_clock(self, seed: Any) -> None:
        if _is_the_time(seed):
            self._say(users_line(STANDARD), f"takes a seed from the clock. {_UNREPEATABLE}")

    def _noting_clock(self, real: Callable[..., Any]) -> Any:
        @functools.wraps(real)
        def seeded(seed: Any = None) -> Any:
            self._note_clock(seed)
            return real(seed)

        return seeded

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
                self._say(users_line(STANDARD), f"draws on the system's entropy. {_UNREPEATABLE}")
            return real(size)

        return urandom

    def seed(self, seed: int) -> None:
        """Begin a step: an import, a constructor or a trial."""
        self._seed_interpreted(seed)
        # Only hosts that run trials have loaded it.
        if kernels := sys.modules.get("eda_core.kernels.random"):
            kernels.seed_numba(seed % 2**32)

    def _seed_interpreted(self, seed: int) -> None:
        self._seed, self.seeds = seed, random.Random(f"unseeded {seed}")
        self._seed_python(random.getstate.__self__, seed)  # type: ignore[attr-defined]
        np.random.seed(seed % 2**32)
        self._seed_torch()

    def _seed_torch(self) -> None:
        if manual_seed := getattr(sys.modules.get("torch"), "manual_seed", None):
            manual_seed(self._seed)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """As a finder, it seeds PyTorch as soon as that is imported."""
        if name != "torch" or not ((spec := PathFinder.find_spec(name)) and spec.loader):
            return None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            self._seed_torch()

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec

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
        self.seed(seed)
        for each in self._unseeded:
            if isinstance(each, random.Random):
                self._seed_python(each, f"{seed} {each.random()}")
            else:
                each.state = type(each)([seed, each.random_raw()]).state

    @contextmanager
    def fixed(self) -> Iterator[None]:
        """For a module that is imported within a trial: its constants are those of every trial."""
        states = random.getstate(), np.random.get_state(), self._seed, self.seeds
        torch_state = getattr(sys.modules.get("torch"), "get_rng_state", lambda: None)()
        self._seed_interpreted(0)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
            self._seed, self.seeds = states[2:]
            self._seed_torch()
            if torch_state is not None:
                sys.modules["torch"].set_rng_state(torch_state)
