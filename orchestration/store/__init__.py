"""The record of every study and trial."""

from orchestration.store.database import FORMAT_VERSION, Cell, Entry, Store, StoredSearch, Study

__all__ = ["FORMAT_VERSION", "Cell", "Entry", "Store", "StoredSearch", "Study"]
