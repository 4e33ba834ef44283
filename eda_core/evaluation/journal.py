"""Every evaluation of a run in one SQLite file, from which the same call goes on.

Generators cannot be saved, and need not be: a fresh run that is given the recorded values takes
the same course again.
"""

import contextlib
import itertools
import json
import math
import os
import sqlite3
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eda_core.arrays import Ints
from eda_core.disks import require_locks, set_journal_mode
from eda_core.errors import InputError
from eda_core.evaluation.agreement import disagreement
from eda_core.evaluation.calls import Evaluation
from eda_core.problems.base import Problem
from eda_core.strings import Strings

if TYPE_CHECKING:
    import pandas as pd

APPLICATION_ID, FORMAT = 0x4544414A, 1  # "EDAJ"
LOCK_SECONDS = 600  # On a shared disk, a reader holds up the writer.
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
-- One for each time that the run was started, with the evaluations that were known by then.
CREATE TABLE starts (
    known INTEGER, space TEXT, minimize INTEGER, seed TEXT, course TEXT, budget REAL
);
CREATE TABLE evaluations (
    evaluation INTEGER, x TEXT, value REAL, violation REAL, seconds REAL, error TEXT
);
COMMIT;
"""


class Journal:
    """`course` stands for all else that decides which strings the run asks for, but its budget."""

    def __init__(self, path: str | os.PathLike[str], problem: Problem, seed: int) -> None:
        self.path, self._problem = Path(path).expanduser(), problem
        self._run = (json.dumps(problem.space.description), problem.minimize, str(seed))
        self._known: dict[str, deque[Evaluation]] = defaultdict(deque)
        self._budgets: list[tuple[int, float]] = []
        self.earlier: Strings | None = None  # What was evaluated on another course.

    @contextlib.contextmanager
    def opened(self, course: str, budget: float, max_failures: int) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if not self.path.parent.is_dir() or self.path.is_dir():
            raise InputError(f"The journal {self.path} must be a file in a folder that exists.")
        require_locks(self.path.parent)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(FileLock(f"{self.path.resolve()}.lock", timeout=0))
            except Timeout:
                raise InputError(f"The journal {self.path} is in use by another run.") from None
            self._db = stack.enter_context(contextlib.closing(_connect(self.path, create=True)))
            self._load(course, budget, max_failures)
            set_journal_mode(self._db, self.path)
            yield

    def _load(self, course: str, budget: float, max_failures: int) -> None:
        rows = self._db.execute("SELECT rowid, * FROM evaluations ORDER BY evaluation").fetchall()
        starts = self._db.execute("SELECT * FROM starts ORDER BY rowid").fetchall() if rows else []
        if starts:
            self._require_same_run(*starts[-1][1:4])
        # With a lower limit than the failures on record, the function has been mended.
        failed = [row[0] for row in rows if row[6] is not None]
        mended = json.loads(starts[-1][4])[1] if starts else 0
        if sum(rowid > mended for rowid in failed) > max_failures:
            mended = max(failed)
        self._start = (len(rows), *self._run, json.dumps([course, mended]), budget)
        self._is_first = not starts
        same = [self._start]
        while starts and starts[-1][4] == self._start[4]:
            same.insert(0, starts.pop())
        self._budgets = [(after[0], own[5]) for own, after in itertools.pairwise(same)]
        earlier: dict[str, None] = {}
        for rowid, _, x, value, violation, seconds, error in rows:
            if error is None or rowid > mended:
                value, violation = (math.nan if v is None else v for v in (value, violation))
                self._known[x].append(Evaluation(value, violation, seconds, error))
                if rowid <= same[0][0]:
                    earlier[x] = None
        if earlier:
            self.earlier = self._problem.space.checked(str(self.path), list(earlier))

    def _require_same_run(self, space: str, minimize: int, seed: str) -> None:
        def said(space: str, minimize: int, seed: str) -> list[str]:
            kind, *sizes = json.loads(space).items()
            shape = ", ".join(f"{key}={value}" for key, value in sizes)
            sense = "minimises" if minimize else "maximises"
            return [f"has the space {kind[1].title()}({shape})", sense, f"has the seed {seed}"]

        for theirs, ours in zip(said(space, minimize, seed), said(*self._run), strict=True):
            if theirs != ours:
                raise InputError(
                    f"The run in the journal {self.path} {theirs}, and this one {ours}. Make the "
                    "same call again, or name another journal."
                )

    def verify(self, evaluate: Callable[[Strings], list[Evaluation]]) -> None:
        """Refuse a function that no longer gives the recorded values. Then note this start."""
        space = self._problem.space

        def again(texts: list[str]) -> list[Evaluation]:
            return evaluate(space.checked(str(self.path), texts))

        if found := disagreement(self._problem, self._known, again):
            raise InputError(
                f"The journal {self.path} is of another function: {found}. Name another journal; "
                "its best strings can be the new run's start."
            )
        with self._db:
            if self._is_first:
                self._db.execute("DELETE FROM starts")
            self._db.execute("INSERT INTO starts VALUES (?, ?, ?, ?, ?, ?)", self._start)

    def budget_at(self, evaluations: int) -> float | None:
        """The budget under which this part of the run was first made; None for a new part."""
        return next((budget for known, budget in self._budgets if evaluations < known), None)

    def take(self, strings: Strings) -> list[Evaluation | None]:
        """The recorded outcomes. Each serves once, so that a repeat stays a call of its own."""
        found = (self._known.get(text) for text in self._texts(strings))
        return [each.popleft() if each else None for each in found]

    def record(self, evaluations: Ints, strings: Strings, outcomes: Iterable[Evaluation]) -> None:
        rows = zip(evaluations.tolist(), self._texts(strings), outcomes, strict=True)
        with self._db:
            self._db.executemany(
                "INSERT INTO evaluations VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (number, x, *outcome[:3], _storable(outcome.error))
                    for number, x, outcome in rows
                ),
            )

    def _texts(self, strings: Strings) -> list[str]:
        return [self._problem.space.text(x) for x in strings.rows(dtype=np.uint8)]


def _storable(text: str | None) -> str | None:
    return text and text.encode(errors="backslashreplace").decode()


def _connect(path: Path, create: bool = False) -> sqlite3.Connection:
    if not create and not path.is_file():
        raise InputError(f"There is no journal {path}.")
    try:
        db = sqlite3.connect(path, LOCK_SECONDS)
        marks: Any = [db.execute(f"PRAGMA {name}").fetchone()[0] for name in _MARKS]
        if create and not any(marks):
            db.executescript(SCHEMA)
            return db
    except sqlite3.OperationalError as error:
        raise InputError(f"The journal {path} cannot be opened: {error}.") from None
    except sqlite3.DatabaseError:
        marks = [None]
    if marks[0] == APPLICATION_ID and marks[1] <= FORMAT:
        return db
    db.close()
    if marks[0] == APPLICATION_ID:
        raise InputError(f"The journal {path} was written by a later release of edalab.")
    raise InputError(f"{path} is not a journal. It is left as it is: name another file.")


_MARKS = ("application_id", "user_version", "schema_version")


def read_journal(path: str | os.PathLike[str]) -> "pd.DataFrame":
    """A journal as a table, also while its run goes on.

    A row is a call, in the order in which they ended: `evaluation` (its place in the run), `x` (as
    text), `value`, `violation`, `seconds`, and for a failed call `error`.
    """
    import pandas as pd

    with contextlib.closing(_connect(Path(path).expanduser())) as db:
        return pd.read_sql("SELECT * FROM evaluations ORDER BY rowid", db)
