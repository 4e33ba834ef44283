"""Which cells or searches are taken together, and which of them vary independently."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from orchestration.messages import unknown
from orchestration.recipes import FORMULA
from orchestration.store import Cell, StoredSearch

T = TypeVar("T", Cell, StoredSearch)
# In place of a population: a size that a search has tried near its answer.
NEAR_ANSWER = "near N95"


def as_given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With each formula in place of its value, so that `4*n` is one setting for every n."""
    return {
        key: settings.get(key + FORMULA, value)
        for key, value in settings.items()
        if not key.endswith(FORMULA)
    }


def pooled(items: Sequence[T], over: Sequence[str]) -> list[tuple[dict[str, Any], list[T]]]:
    """Cells or searches that differ only in the settings `over`, with the settings they share."""
    if not over:
        return [(item.settings, [item]) for item in items]
    known = {key for item in items for key in item.settings}
    dropped = {setting_named(key, known) for key in over} if items else set()
    groups: dict[tuple[Any, ...], tuple[dict[str, Any], dict[str, T]]] = {}
    for item in items:
        shared = {
            key: value
            for key, value in item.settings.items()
            if key.removesuffix(FORMULA) not in dropped
            and key.partition(".")[0] not in dropped
            # Over n, `4*n` is one value and its results are many.
            and not ("n" in dropped and key + FORMULA in item.settings)
        }
        identity = tuple((key, value) for key, value in shared.items() if value is not None)
        _, members = groups.setdefault(identity, (shared, {}))
        # Two names for one cell are no further evidence.
        if getattr(item, "trials", 1) > getattr(members.get(item.hash), "trials", 0):
            members[item.hash] = item
    return [(shared, list(members.values())) for shared, members in groups.values()]


def setting_named(key: str, known: set[str]) -> str:
    key = {"problem.n": "n", "seed": "study_seed"}.get(key, key)
    names = [key] if key in known else [name for name in known if name.endswith(f".{key}")]
    if len(names) != 1:
        raise unknown("setting", key, known)
    return names[0]


def instances(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """For each pooled cell, the unit that varies independently of the others.

    That is its instance: further seeds, shuffles or algorithms on it are no new instances.
    Within one instance it is each setting, of which other study seeds are just more trials.
    """

    def units(counts: Callable[[str], bool]) -> list[str]:
        return [repr([item for item in each.items() if counts(item[0])]) for each in settings]

    found = units(lambda key: key != "problem.shuffle" and key.split(".")[0] in ("problem", "n"))
    return found if len(set(found)) > 1 else units(lambda key: key != "study_seed")


def in_force(shared: Mapping[str, Any], members: Sequence[T]) -> dict[str, Any]:
    """The settings that a group shares, with the default limit if that holds for all of it."""
    limits = {member.in_force.get("stop.max_generations") for member in members}
    if "stop.max_generations" in shared and len(limits) == 1:
        return {**shared, "stop.max_generations": limits.pop()}
    return dict(shared)


def selected(items: Sequence[T], only: Mapping[str, Sequence[str]]) -> list[T]:
    """Those with one of the values given. A setting that one lacks does not exclude it."""

    def matches(settings: Mapping[str, Any], key: str) -> bool:
        own = {_spelt(settings.get(each)) for each in (key, key + FORMULA) if each in settings}
        return not own or any(_spelt(value) in own for value in only[key])

    return [item for item in items if all(matches(item.settings, key) for key in only)]


def _spelt(value: Any) -> str | float:
    """As typed or as stored, 0.50 is 0.5 and null is None."""
    try:
        return float(str(value))
    except ValueError:
        return {"null": "None", "true": "True", "false": "False"}.get(str(value), str(value))
