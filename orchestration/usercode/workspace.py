"""Building algorithms and problems from recipes, with no need of the user's disk."""

import pkgutil
import shutil
import sys
import tempfile
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import cached_property
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any

from orchestration.recipes import Part, identify
from orchestration.usercode.references import (
    ENTRY_MODULE,
    PRODUCT,
    WORKSPACE_PREFIX,
    attribute,
    import_file,
    imports_from,
    is_reference,
    split_reference,
)

_BUILT_PARTS_KEPT = 16


class Workspace:
    """Unpacks each part's files into a folder of its own, and builds parts from there."""

    def __init__(self, read_file: Callable[[str], bytes]) -> None:
        self._read_file = read_file
        self._modules: dict[Path, dict[str, Any]] = {}
        self._entered: list[Path] = []
        self._built: OrderedDict[tuple[str, int], Any] = OrderedDict()

    @cached_property
    def root(self) -> Path:
        root = Path(tempfile.mkdtemp(prefix=WORKSPACE_PREFIX)).resolve()
        weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
        return root

    def close(self) -> None:
        """Remove the unpacked files now, for a process that ends without running finalizers."""
        if self._modules:
            shutil.rmtree(self.root, ignore_errors=True)

    def folder(self, files: dict[str, str]) -> Path:
        folder = self.root / identify(files)
        if folder not in self._modules:
            for name, digest in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(self._read_file(digest))
            self._modules[folder] = {}
        return folder

    @contextmanager
    def entered(self, *parts: Part) -> Iterator[None]:
        """While a user's code runs, its modules can be imported and its data files opened."""
        with ExitStack() as stack:
            for part in parts:
                if not part.has_code:
                    continue
                folder = self.folder(part.files)
                if self._entered[-1:] == [folder]:
                    continue
                names = _module_names(part.files)
                stack.enter_context(imports_from([folder], names, self._modules[folder]))
                stack.enter_context(chdir(folder))
                self._entered.append(folder)
                stack.callback(self._entered.pop)
            yield

    def locate(self, part: Part, target: str) -> Any:
        """The class or function that `target` names."""
        if not is_reference(target):
            return pkgutil.resolve_name(target)
        file, name = split_reference(target)
        with self.entered(part):
            module = sys.modules.get(ENTRY_MODULE) or import_file(self.folder(part.files) / file)
        return attribute(module, name)

    def build(self, part: Part, index: int = 0) -> Any:
        """The algorithm or problem of the trial `index`. Recent ones are built once."""
        key = (part.identity, index if part.per_trial else 0)
        if key not in self._built:
            self._built[key] = self.construct(part, index)
            if len(self._built) > _BUILT_PARTS_KEPT:
                self._built.popitem(last=False)
        self._built.move_to_end(key)
        return self._built[key]

    def construct(self, part: Part, index: int = 0) -> Any:
        settings: dict[str, Any] = part.settings | dict.fromkeys(part.per_trial, index)
        with self.entered(part):
            if settings.get("path") in part.files:
                settings["path"] = str(self.folder(part.files) / settings["path"])
            if is_reference(settings.get("function")):
                settings["function"] = self.locate(part, settings["function"])
            return self.locate(part, part.target)(**settings)


def _module_names(files: dict[str, str]) -> set[str]:
    """The top-level modules among a part's files."""
    code = [name for name in files if name.endswith(tuple(all_suffixes()))]
    names = {name.partition("/")[0].partition(".")[0] for name in code}
    return {ENTRY_MODULE, *names} - sys.stdlib_module_names - set(PRODUCT)
