"""What `eda run` and `run_study` take as a study: a file, a dict, or a shipped or stored name."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from eda_core import InputError
from orchestration.config.documents import Document, read_document
from orchestration.config.interpolation import escaped
from orchestration.config.shorthand import plain
from orchestration.home import eda_home, shipped
from orchestration.messages import say, some, unknown
from orchestration.store import Store, Study
from orchestration.store.bundles import files_of, named_paths
from orchestration.usercode.sources import Bundle


class Submitted(NamedTuple):
    """A stored definition, with its files as they were when its job was submitted."""

    id: int


StudyLike = str | os.PathLike[str] | Mapping[str, Any] | Submitted | None
_WRITTEN_OUT = ("name", "description", "timeout", "grid")


class GivenStudy(NamedTuple):
    document: Document
    bundle: Bundle
    file: Path | None = None
    provenance: Mapping[str, Any] = {}  # of an exported study
    stored: Study | None = None


def given_study(study: StudyLike, folders: tuple[Path, ...] = ()) -> GivenStudy:
    """`folders` are searched for its file before the current one."""
    if study is None or isinstance(study, Mapping):
        objects: dict[str, dict[str, bytes]] = {}
        given = _unpacked(Document(plain(study or {}, objects)), None)
        given.bundle.files |= objects
        return given
    if isinstance(study, Submitted):
        with Store() as store:
            return _stored(store, store.study(study.id), as_it_was=True)
    if not isinstance(study, str | os.PathLike):
        raise InputError(f"A study is a file, a name or a dict, and not {study!r}.")
    name, studies = os.fspath(study), shipped("study")
    path = Path(name).expanduser()
    files = [f / f"{path}{suffix}" for f in (*folders, Path()) for suffix in ("", ".yaml", ".yml")]
    for file in [*files, studies.get(name.removesuffix(".yaml"))]:
        if file and os.path.isfile(file) and (file.suffix or not _is_stored(name)):  # noqa: PTH113
            if not (document := read_document(file)).content:
                raise InputError(f"Cannot read {file}: it must hold lines of the form `key: value`")
            return _unpacked(document, file)
    names = []
    if (eda_home() / "store.db").exists():
        with Store(upgrade=False) as store:
            if found := store.find_study(name):
                return _stored(store, store.study(found))
            names = store.studies()
    if path.suffix in (".yaml", ".yml"):
        raise InputError(f"There is no file {name}. Check the path of the study.")
    raise unknown("study", name, [*studies, *names])


def _is_stored(name: str) -> bool:
    if not (eda_home() / "store.db").exists():
        return False
    with Store(upgrade=False) as store:
        return store.find_study(name) is not None


def _unpacked(document: Document, file: Path | None) -> GivenStudy:
    """An exported study brings its files along."""
    content = dict(document.content)
    files, layout, provenance = (content.pop(key, {}) for key in ("files", "layout", "provenance"))

    def is_sound(name: Any, copy: Any) -> bool:
        place = Path(str(name))
        inside = bool(place.parts) and not place.is_absolute() and ".." not in place.parts
        return isinstance(name, str) and isinstance(copy, bytes) and inside

    def holds(part: Any, check: Any) -> bool:
        return isinstance(part, dict) and all(
            isinstance(each, dict) and all(check(*item) for item in each.items())
            for each in part.values()
        )

    if not (holds(files, is_sound) and holds(layout, lambda _, place: isinstance(place, str))):
        raise InputError(
            "`files` and `layout` at the top of a study are written by `eda export`, and these are "
            "damaged. Export the study again. A function's data files go under `problem.files`."
        )
    bundle = Bundle(file.resolve() if file else Bundle.mark, files, layout)
    provenance = provenance if isinstance(provenance, dict) else {}
    return GivenStudy(Document(content, "_global_", document.anchored), bundle, file, provenance)


def exported(store: Store, study: Study) -> dict[str, Any]:
    """The document that reproduces a study elsewhere."""
    written = {key: study.config[key] for key in _WRITTEN_OUT}
    if (need := study.config.get("resources")) and tuple(need.values()) != (1, 0, None):
        written["resources"] = need
    return escaped(written) | {
        "provenance": study.provenance,
        "layout": study.config.get("layout", {}),
        "files": files_of(store, study),
    }


def _stored(store: Store, study: Study, as_it_was: bool = False) -> GivenStudy:
    """It goes on with the user's files as they are now, or else with the store's copies."""
    config, start = study.config, study.config.get("start")
    running = {key: config[key] for key in ("workers", "mlflow", "launcher") if key in config}
    given = _unpacked(Document(exported(store, study) | escaped(running)), None)
    bundle = given.bundle
    lost = [path for path in [start, *named_paths(study)] if path and not Path(path).exists()]
    if start and (as_it_was or not lost):
        if not as_it_was:
            bundle.files = {k: v for k, v in bundle.files.items() if k.startswith("__main__:")}
        bundle.start, bundle.search_path = Path(start), tuple(config["search_path"])
        bundle.mark = Path(config["file"]) if config["file"] else bundle.mark
    elif any(not label.startswith("__main__:") for label in bundle.files):
        why = f", since {some(lost[:1])} is gone" if lost else ""
        say(f"'{study.title}' goes on with the store's copies of its code and files{why}.")
    return given._replace(stored=study)
