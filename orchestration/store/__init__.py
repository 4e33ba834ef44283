"""The record of every study and trial."""

from orchestration.store.database import Cell, Store, StoredSearch, Study, StudyKey
from orchestration.store.migrations import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "Cell", "Store", "StoredSearch", "Study", "StudyKey"]
