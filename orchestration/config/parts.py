"""One point of an algorithm's or a problem's axes, as a part with its files and its identity."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from orchestration.config.axes import Block, Plain
from orchestration.config.catalog import Catalog, Choice, Setting
from orchestration.recipes import FORMULA, Part, code_setting_names, identify
from orchestration.usercode.fingerprints import fingerprint
from orchestration.usercode.references import is_dotted, is_reference
from orchestration.usercode.sources import Code


class Planned(NamedTuple):
    part: Part
    facts: dict[str, Any]  # what its identity rests on: files by their bytes, not by their paths
    code: Code | None
    labels: dict[str, Any]  # its settings, as tables show them
    varied: dict[str, Any]  # those that are not at their defaults


def resolved(specs: Mapping[str, Setting], point: dict[str, Any], n: int | None) -> dict[str, Any]:
    """The values of a point, each formula kept beside its value."""
    values = {}
    for key, given in point.items():
        values[key] = specs[key].resolve(key, given, n)
        if isinstance(given, str) and values[key] != given:
            values[key + FORMULA] = given
    return values


def plan_part(
    catalog: Catalog, choice: Choice, axes: Block, point: dict[str, Any], n: int | None
) -> Planned:
    group = choice.group
    specs = {f"{group}.{name}": setting for name, setting in choice.settings.items()}
    if "problem.n" in point:
        n = specs["problem.n"].resolve("problem.n", point["problem.n"], None)
        point = point | {"problem.n": n}
    labels = resolved(specs, point, n if isinstance(n, int) else None)
    settings = {name: labels[f"{group}.{name}"] for name in choice.settings}
    part, facts, code = _part(catalog, choice, axes, settings)
    varied = {
        key: labels[key] for key, spec in specs.items() if point[key] not in (spec.default, ())
    }
    labels.pop("problem.n", None)
    for key, value in labels.items():
        if not isinstance(value, Plain):
            labels[key] = " ".join(map(str, value)) or None
    return Planned(part, facts, code, labels, varied)


def unresolved_part(
    catalog: Catalog, choice: Choice, axes: Block, point: dict[str, Any]
) -> Planned:
    """Good for loading its code, which no formula decides."""
    settings = {name: point[f"{choice.group}.{name}"] for name in choice.settings}
    return Planned(*_part(catalog, choice, axes, settings), {}, {})


def _part(
    catalog: Catalog, choice: Choice, axes: Block, settings: dict[str, Any]
) -> tuple[Part, dict[str, Any], Code | None]:
    group, code, data = choice.group, choice.code, settings.pop("files", ())
    facts = {key: value for key, value in settings.items() if not choice.is_neutral(key, value)}
    facts["_target_"] = code.identity if code else choice.target
    files = dict(code.files) if code else {}
    listed: list[str] = []
    facts["_versions_"] = choice.signature.versions or None
    for key in code_setting_names(choice.target):
        named = settings.get(key)
        # A class of the user's may have a setting of this name that is no code.
        is_code = is_reference(named) or (is_dotted(named) and ":" in str(named))
        if named is not None and (is_code or not choice.code):
            own = catalog.code(named, axes[f"{group}.{key}"].folders, code)
            has_colon = ":" in own.reference
            settings[key] = own.reference if has_colon else ":".join(own.reference.rsplit(".", 1))
            facts[key], code = own.identity, code or own
            files |= own.files
    if code:
        # Also tells these cells from those of format 1, which know nothing of what their code used.
        copies, listed = catalog.data(data, axes[f"{group}.files"].folders, code)
        contents = catalog.sources.contents
        facts["files"] = [{k: fingerprint(k, contents[v]) for k, v in copies.items()}, listed]
        files |= copies
    if settings.get("path") is not None:
        path, facts["path"] = catalog.sources.instance(
            settings["path"], axes[f"{group}.path"].folders
        )
        # Code may look at what lies beside the file, or at its name.
        settings["path"] = os.path.relpath(path, code.folder) if code else os.path.basename(path)  # noqa: PTH119
        facts["place"] = settings["path"] if code else None
        files[settings["path"]] = facts["path"]
    target = choice.code.reference if choice.code else choice.target
    return Part(target, settings, files, identify(facts), listed), facts, code
