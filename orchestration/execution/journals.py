"""The driver's side of the journals of long trials."""

from collections import defaultdict
from typing import NamedTuple

from orchestration.store.records import JournalPart
from orchestration.store.writer import StoreWriter


class JournalWanted(NamedTuple):
    """An actor asks for the journal of a trial."""

    number: int


class Journals:
    def __init__(self, store: StoreWriter) -> None:
        self._store = store
        self.unwritten: dict[tuple[int, int], JournalPart] = {}  # by the cell's id and the index
        self._begun: dict[int, set[int]] = defaultdict(set)
        for cell, number in store.journalled():
            self._begun[cell].add(number)

    def among(self, cell: int, indices: range) -> list[int]:
        return [index for index in indices if index in self._begun[cell]] if self._begun else []

    def add(self, cell: int, number: int, part: JournalPart) -> None:
        self._begun[cell].add(number)
        before = self.unwritten.get((cell, number))
        self.unwritten[cell, number] = before.then(part) if before else part

    def whole(self, cell: int, number: int) -> JournalPart | None:
        stored, later = self._store.journal(cell, number), self.unwritten.get((cell, number))
        whole = stored.then(later) if stored and later else stored or later
        return whole if whole and not whole.first else None
