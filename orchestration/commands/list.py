"""`eda list`"""

import json
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from orchestration.config.axes import GROUPS, Axis
from orchestration.config.catalog import Catalog
from orchestration.config.checks import REQUIRED
from orchestration.config.composition import defaults
from orchestration.config.documents import read_document
from orchestration.config.grids import SHARED
from orchestration.home import shipped
from orchestration.messages import unknown
from orchestration.usercode.sources import Sources

_SECTIONS = {"algorithm": "algorithms", "problem": "problems", "study": "studies", "key": "keys"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", help=f"one of {', '.join(_SECTIONS.values())}, or a name among them"
    )


def run(args: Namespace) -> int:
    sections = _sections()
    chosen = {
        title: {name: entry for name, entry in entries.items() if args.name in (None, title, name)}
        for title, entries in sections.items()
    }
    if not any(chosen.values()):
        raise unknown("name", args.name, [*sections, *(n for s in sections.values() for n in s)])
    for title, entries in chosen.items():
        if entries:
            print(f"{title.capitalize()}:")
            for name, (summary, settings) in entries.items():
                print(f"  {name:<17} {summary}".rstrip())
                if settings:
                    indent = " " * 22
                    print(
                        textwrap.fill(
                            settings, 100, initial_indent=indent, subsequent_indent=indent
                        )
                    )
    return 0


def _sections() -> dict[str, dict[str, tuple[str, str]]]:
    """Section → name → what it is, and its settings."""
    catalog = Catalog(Sources())
    sections: dict[str, dict[str, tuple[str, str]]] = {}
    for group in GROUPS:
        entries = sections[_SECTIONS[group]] = {}
        for name, file in shipped(group).items():
            own = dict(read_document(file).content)
            choice = catalog.choice(group, {f"{group}._target_": Axis([own.pop("_target_")])})
            settings = {key: setting.default for key, setting in choice.settings.items()}
            entries[name] = choice.signature.summary, _spelt(settings | own)
    sections["studies"] = {
        name: (str(read_document(file).content.get("description", "")), "")
        for name, file in shipped("study").items()
    }
    keys = defaults() | {key: setting.default for key, setting in SHARED.items() if "." in key}
    sections["keys"] = {"defaults": ("What `eda run` takes for any study.", _spelt(keys))}
    return sections


def _spelt(defaults: Mapping[str, Any]) -> str:
    def spelt(value: Any) -> str:
        return (
            "???" if value is REQUIRED else value if isinstance(value, str) else json.dumps(value)
        )

    return " ".join(f"{key}={spelt(value)}" for key, value in defaults.items())
