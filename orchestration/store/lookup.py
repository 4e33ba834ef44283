"""Which stored cell a recipe means.

What users' code depends on is known only once it has run. So, as in a build cache, a recipe's key
finds the candidates, and the list of what each one used decides whether its trials still hold.
"""

from collections.abc import Callable

from orchestration.recipes import Project, Recipe
from orchestration.store.database import Store
from orchestration.usercode.origin import Origin


class CellLookup:
    def __init__(self, store: Store, origin_of: Callable[[Project], Origin], lineage: str) -> None:
        self._store, self.origin_of, self._lineage = store, origin_of, lineage
        self.ids: dict[str, int] = {}  # by the recipe's hash
        self.changes: dict[str, None] = {}  # what keeps stored trials from being reused
        self.upgrades: dict[str, None] = {}  # libraries, under trials that are reused
        self._taken: set[int] = set()
        self._verdicts: dict[tuple[Project, str | None], tuple[list[str], list[str]]] = {}

    def find(self, recipe: Recipe) -> int | None:
        if recipe.hash in self.ids:
            return self.ids[recipe.hash]
        changes: list[str] = []
        for cell, uses, begun in self._store.versions(recipe.key):
            if recipe.project is None:
                return self.note(recipe, cell)
            changed, upgraded = self._verdict(recipe.project, uses)
            changes = changed if begun and changed else changes
            # Without a trial it has used little so far, and may be meant for other files.
            is_free = begun or self._store.lineages(cell) <= {self._lineage}
            if not changed and is_free and cell not in self._taken:
                self.upgrades |= dict.fromkeys(upgraded * begun)
                return self.note(recipe, cell)
        self.changes |= dict.fromkeys(changes)
        return None

    def note(self, recipe: Recipe, cell: int) -> int:
        self.ids[recipe.hash] = cell
        self._taken.add(cell)
        return cell

    def holds(self, project: Project, uses: str | None) -> bool:
        return not self._verdict(project, uses)[0]

    def _verdict(self, project: Project, name: str | None) -> tuple[list[str], list[str]]:
        """What has changed, and which libraries have another version."""
        if (project, name) not in self._verdicts:
            origin, uses = self.origin_of(project), self._store.uses(name)
            differing = origin.differences(uses)
            self._verdicts[project, name] = (
                [origin.describe(use) for use in differing if use.kind != "version"],
                [
                    f"{uses[use].state} (now {origin.look(use).state or 'absent'})"
                    for use in differing
                    if use.kind == "version"
                ],
            )
        return self._verdicts[project, name]
