"""One YAML file as plain values, read as Hydra reads it but within limits."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from omegaconf._utils import OmegaConfDumper, get_yaml_loader

from eda_core import InputError
from orchestration.config.axes import TEXT_KEYS

MAX_FILE_BYTES = 512 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 3_000_000  # with every alias written out
_PACKAGE = re.compile(r"(?:\s*#\s*@(?!package\b).*\n)*\s*#\s*@package +(\S+)")
_TEXT, _INT, _NULL = (f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "null"))


class Document(NamedTuple):
    content: dict[Any, Any]
    package: str | None = None  # from Hydra's header, `# @package _global_`
    anchored: frozenset[str] = frozenset()  # top-level keys whose values an alias repeats


@cache
def _loader() -> Any:
    class Loader(get_yaml_loader()):  # type: ignore[misc]
        def __init__(self, stream: bytes) -> None:
            super().__init__(stream)
            self.depth = 0
            self.aliased: set[int] = set()

        def compose_node(self, parent: Any, index: Any) -> Any:
            is_alias = self.check_event(yaml.AliasEvent)
            self.depth += 1
            if self.depth > MAX_DEPTH:
                raise ValueError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
            node = super().compose_node(parent, index)
            self.depth -= 1
            if is_alias:
                self.aliased.add(id(node))
            return node

    return Loader


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
        # As bytes: the YAML reader then knows UTF-16 and byte-order marks.
        loader = _loader()(raw := path.read_bytes())
        loader.name = path.name
        if (root := loader.get_single_node()) is None:
            return Document({})
        if not isinstance(root, yaml.MappingNode):
            raise ValueError("it must hold lines of the form `key: value`")
        _measure(root, {}, 0)
        _keep_text(root, "launcher" if path.parent.name == "launcher" else "")
        header = _PACKAGE.match(raw[:4096].decode(loader.encoding, "ignore").lstrip("\ufeff"))
        anchored = frozenset(str(key.value) for key, v in root.value if id(v) in loader.aliased)
        return Document(loader.construct_document(root), header and header[1], anchored)
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from None


def _measure(node: yaml.Node, known: dict[int, tuple[int, int]], depth: int) -> tuple[int, int]:
    """Its values and its levels once the aliases are written out, each looked at once."""
    if id(node) not in known and depth <= MAX_DEPTH:
        children = node.value if isinstance(node, yaml.CollectionNode) else []
        if isinstance(node, yaml.MappingNode):
            children = [each for pair in children for each in pair]
        parts = [_measure(child, known, depth + 1) for child in children]
        known[id(node)] = 1 + sum(p[0] for p in parts), 1 + max((p[1] for p in parts), default=0)
    size, levels = known.get(id(node), (0, 0))
    if depth + levels > MAX_DEPTH:
        raise ValueError(f"its aliases hold themselves, or pass the limit of {MAX_DEPTH} levels")
    if size > MAX_VALUES:
        raise ValueError(
            f"with its aliases written out, it passes the limit of {MAX_VALUES:,} values"
        )
    return size, levels


def _keep_text(node: yaml.Node, key: str, seen: set[int] | None = None) -> None:
    """YAML 1.1 would read the name `no` as false, the number 010 as eight, and 4:00:00 as 14400."""
    seen = set() if seen is None else seen
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            _keep_text(value, f"{key}.{name.value}".lstrip(".").removeprefix("grid."), seen)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_text(item, key, seen)
    elif node.tag != _NULL and _is_text(key):
        node.tag = _TEXT
    elif node.tag == _INT and re.fullmatch(r"[-+]?0\d+", node.value):
        raise ValueError(
            f"{node.value} in line {node.start_mark.line + 1} is an octal number to YAML. Write a "
            "number without a leading zero or separators, and text in quotes"
        )


def _is_text(key: str) -> bool:
    own = key.removeprefix("launcher.")  # A launcher's file may have the package `_global_`.
    return key in TEXT_KEYS or own in TEXT_KEYS or own.startswith("defaults")


class _Dumper(OmegaConfDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_yaml(content: Any) -> str:
    """As OmegaConf writes it, without its cost for each value."""
    _Dumper.add_representer(str, OmegaConfDumper.str_representer)
    return yaml.dump(content, Dumper=_Dumper, allow_unicode=True, sort_keys=False)
