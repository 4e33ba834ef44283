"""A stored study and the user's files: what it takes along, and what has been edited since."""

import os
from collections.abc import Iterator
from pathlib import Path

from orchestration.messages import some
from orchestration.recipes import Project
from orchestration.store.database import Store, Study
from orchestration.usercode.fingerprints import fingerprint
from orchestration.usercode.origin import Origin
from orchestration.usercode.sources import USES_FILE
from orchestration.usercode.uses import Use, Uses, kept_files, observe, pack_uses, unpack_uses


def _uses(store: Store, study: Study) -> Iterator[tuple[Project, list[Uses]]]:
    """Each project as the study last saw it, with the distinct uses of its cells."""
    for place, values in enumerate(study.config.get("projects", ())):
        yield Project.from_values(values), list(map(store.uses, store.used_in(study.id, place)))


def files_of(store: Store, study: Study) -> dict[str, dict[str, bytes]]:
    """What an export holds, by label."""
    files = {
        label: {name: store.file(digest) for name, digest in digests.items()}
        for label, digests in study.config["files"].items()
    }
    for project, lists in _uses(store, study):
        earlier = files.get(project.label, {}).get(USES_FILE)
        uses = unpack_uses(earlier) if earlier else {}
        uses |= {use: found for each in lists for use, found in each.items()}
        files[project.label] = {USES_FILE: pack_uses(uses).encode()}
        files[project.label] |= {digest: store.file(digest) for digest in sorted(kept_files(uses))}
    return files


def named_paths(study: Study) -> dict[str, str | None]:
    """Where the files that the study names lay, each with the digest of its copy if it has one."""
    config = study.config
    if not config.get("start"):  # It ran on copies.
        return {}
    return {
        os.path.normpath(Path(config["start"], place)): config["files"][label].get(name)
        for label, places in config["layout"].items()
        for name, place in places.items()
    }


def inputs_of(store: Store, study: Study) -> list[Path]:
    """The user's files that a study was made from."""
    paths = [*named_paths(study), *study.config.get("documents", ())]
    for project, lists in _uses(store, study):
        origin = Origin(project)
        read = {use for each in lists for use in each if use.kind == "content"}
        paths += filter(None, map(origin.path, read))
    return list(map(Path, paths))


def edits_since(store: Store, study: Study) -> list[str]:
    """The files that differ from those that the study's trials ran on.

    A store that has moved to another machine finds none. Variables are those of whoever asks, and
    so say nothing.
    """
    edited = []
    for path, copy in named_paths(study).items():
        if copy is None or (now := observe(Use("content"), path)).value in (None, copy):
            continue
        if now.state != fingerprint(path, store.file(copy)):
            edited.append(os.path.relpath(path))
    for project, lists in _uses(store, study) if study.config.get("start") else ():
        origin = Origin(project)
        if Path(project.algorithm).is_dir() and Path(project.problem).is_dir():
            for uses in lists:
                files = {use: found for use, found in uses.items() if _is_checked(origin, use)}
                edited += map(origin.describe, origin.differences(files))
    return list(dict.fromkeys(edited))


def _is_checked(origin: Origin, use: Use) -> bool:
    if use.anchor.startswith("$"):
        return False
    return bool(use.name and origin.path(use)) or use.kind == "package"


def edit_warning(store: Store, study: Study) -> str | None:
    if not (edited := edits_since(store, study)):
        return None
    return (
        f"Changed since '{study.title}' ran: {some(edited)}. These results are of the earlier "
        "version. Run the study again to bring them up to date."
    )
