"""Runs users' code in processes of its own, and brings it what it asks for.

Code is imported once, in a host that is then forked: for each problem that it builds, and from
there for each trial. No fork sees what a sibling did, in memory or in its files.

Only the driver knows the user's disk, and an actor cannot call the driver. So each step here is a
`Talk`: a generator that yields questions for an `Origin`, and is sent the answers.
"""

import os
import re
import tempfile
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from orchestration.recipes import Part, Project, digest, identify
from orchestration.usercode.copies import FolderCopy, Snapshot
from orchestration.usercode.origin import CHANGED, WRITTEN, Origin, Question
from orchestration.usercode.process import Process
from orchestration.usercode.protocol import Ask, Bulletin, Call, CodeError, Notice, Reply
from orchestration.usercode.uses import MAX_FILE_BYTES, Found, Use, Uses, observe

T = TypeVar("T")
Talk = Generator[Any, Any, T]
_CODES_KEPT = 4
_SHORTEST_SECRET = 6
_MISSING_FILE = re.compile(
    r"FileNotFound|CalledProcessError|no such file|not exist|(cannot|unable to) open", re.I
)


def answered(talk: Talk[T], origin: Origin) -> T:
    """The result of a talk, on the driver itself."""
    try:
        question = next(talk)
        while True:
            question = talk.send(origin.answer(question))
    except StopIteration as end:
        return end.value


def method(workspace: Any, name: str, *arguments: Any) -> Any:
    """Lets a sandbox call a host's workspace without importing what that needs."""
    return getattr(workspace, name)(*arguments)


class Sandbox:
    """In a `rehearsal`, whatever the code writes is discarded, wherever it writes it."""

    def __init__(
        self,
        files: Mapping[str, bytes],
        on_note: Callable[[str, str], object] = lambda *_: None,
        *,
        rehearsal: bool = False,
        shown: bool = False,
        prelude: Call | None = None,
        threads: int = 1,
    ) -> None:
        self.files, self.on_note = files, on_note
        self.known: dict[Project, Uses] = defaultdict(dict)  # the answers so far
        self._rehearsal, self._shown, self._prelude = rehearsal, shown, prelude
        self._threads = threads
        self._first: Process | None = None
        self._folder = ""
        self._loaded: OrderedDict[str, Stage] = OrderedDict()

    def _first_host(self) -> Process:
        if self._first is None or not self._first.is_open:
            self.close()
            self._folder = os.path.realpath(tempfile.mkdtemp(prefix="eda-files-"))
            self._first = Process(None, self._shown, self._folder, self._threads)
            if self._prelude:
                for notice in self._first.call(self._prelude, None):
                    assert isinstance(notice, Notice)
                    self.on_note(*notice.value)
        return self._first

    def loaded(self, project: Project, parts: Mapping[str, Part]) -> Talk["Stage"]:
        """A host that has imported the code of these parts, by `algorithm` or `problem`."""
        first = self._first_host()
        parts = {group: _code_of(group, part) for group, part in parts.items() if part.has_code}
        key = identify(project, [[group, vars(part)] for group, part in parts.items()])
        if key in self._loaded and not self._loaded[key].is_usable:
            self._loaded.pop(key).end()
        if key not in self._loaded:
            if len(self._loaded) >= _CODES_KEPT:
                self._loaded.popitem(last=False)[1].end()
            base = Stage(self, project, FolderCopy(self._folder), first)
            for group in "algorithm", "problem":
                os.makedirs(base.copy.root + getattr(project, group), exist_ok=True)
            for group, part in parts.items():
                base.give(group, part.files)
            stage = yield from base.fork()
            try:
                arguments = base.copy.root, project, parts, self._rehearsal
                yield from stage.call(method, "load", *arguments)
            except BaseException:
                stage.end()
                raise
            self._loaded[key] = stage
        self._loaded.move_to_end(key)
        return self._loaded[key]

    def forget(self, files: Mapping[str, bytes]) -> None:
        """Begin another study, before which the user's files may have changed."""
        self._unload()
        self.known.clear()
        self.files = files

    def _unload(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].end()

    def close(self) -> None:
        self._unload()
        if self._first:
            self._first.close()


def _code_of(group: str, part: Part) -> Part:
    """What decides the import: no setting but the function, and no instance file."""
    instance = part.settings.get("path") if group == "problem" else None
    files = {name: each for name, each in part.files.items() if name != instance}
    return Part(
        part.target, {key: part.settings[key] for key in part.code_settings}, files, "", part.listed
    )


class Stage:
    """A host, with all that has been done in it and in the hosts that it was forked from."""

    def __init__(
        self,
        sandbox: Sandbox,
        project: Project,
        copy: FolderCopy,
        process: Process,
        parent: "Stage | None" = None,
    ) -> None:
        self.sandbox, self.project, self.copy = sandbox, project, copy
        self.process, self.parent = process, parent
        self.uses: set[Use] = set(parent.uses if parent else ())
        self.child: Stage | None = None
        self.purpose: Any = None  # its owner's note of what it holds
        self._steps: list[Callable[[Stage], Talk[Any]]] = []
        self._spare: Process | None = None
        self._snapshot: Snapshot | None = None
        self.is_forkable = True

    @property
    def is_usable(self) -> bool:
        return self.process.is_open or not self.is_forkable

    def give(self, group: str, files: Mapping[str, str]) -> None:
        """Put files of a part into the copy, by their paths from its folder."""

        def step(stage: Stage) -> Talk[None]:
            yield from ()
            stage.give(group, files)

        self._note_step(step)
        for name, file in files.items():
            origin = f"{getattr(self.project, group)}/{name}"
            self.copy.place(origin, self.sandbox.files[file], given=True)

    def give_instance(self, problem: Part) -> None:
        if (path := problem.settings.get("path")) in problem.files:
            self.give("problem", {path: problem.files[path]})

    def _note_step(self, step: Callable[["Stage"], Talk[Any]]) -> None:
        self.end_child()
        self._drop_spare()
        self._steps.append(step)
        if self._snapshot is not None:
            self.copy.discard(self._snapshot)
            self._snapshot = None

    def call(
        self, function: Any, *arguments: Any, timeout: float | None = None, spent: float = 0.0
    ) -> Talk[Any]:
        """The value of `function(workspace, *arguments)` in the host, `spent` into its time.

        It raises the code's `InputError` as it is, and any other failure as a `CodeError`.
        """
        if not self.is_forkable:
            child = yield from self.fork()
            return (yield from child.call(function, *arguments, timeout=timeout, spent=spent))
        self._note_step(lambda stage: stage.call(function, *arguments))
        return (yield from self._call(Call(function, arguments), timeout, spent))

    def _call(self, call: Call, timeout: float | None = None, spent: float = 0.0) -> Talk[Any]:
        talk, reply = self.process.call(call, timeout, spent), None
        reported: set[Use] = set()
        try:
            while True:
                message = talk.send(reply)
                reply = None
                if isinstance(message, Ask):
                    reply = yield from self._reply(message)
                elif message.kind == "bulletin":
                    yield Bulletin(message.value, self.uses - reported)
                    reported |= self.uses
                else:
                    self.sandbox.on_note(*message.value)
        except StopIteration as end:
            done = end.value
        except CodeError as error:
            raise CodeError(str(error), self._cleaned(error.output), error.killed) from None
        if done.error is None:
            return done.value
        text, output = self._cleaned(str(done.error)), self._cleaned(self.process.output)
        if _MISSING_FILE.search(text):
            text += ". A file that compiled code or a subprocess reads belongs in problem.files."
        failure = type(done.error)(text)
        failure.output = output
        raise failure

    def _cleaned(self, text: str) -> str:
        """With the user's own paths, and without the values of variables, which may be secrets."""
        known = self.sandbox.known[self.project]
        values: dict[str, str] = {}
        for use in self.uses:
            if use.kind in ("variable", "variables") and (value := known[use].value):
                values |= value if use.kind == "variables" else {use.detail: value}
        text = text.replace(self.copy.root, "")
        for name, value in values.items():
            if len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, f"${name}")
        # An exception may hold bytes that are not text, and the store takes only text.
        return text.encode(errors="backslashreplace").decode()

    def _drop_spare(self) -> None:
        if self._spare:
            self._spare.close()
            self._spare = None

    def fork(self, again: bool = False) -> Talk["Stage"]:
        """A host that starts where this one stands. The last one that was forked from it ends.

        If it will be asked `again`, the next is forked while this one works.
        """
        self.end_child()
        if self._snapshot is None and self.is_forkable:
            if self.parent:
                self.is_forkable = yield from self._call(Call(method, ("prepare_to_fork",)))
            self._snapshot = self.copy.snapshot()
        if self.is_forkable:
            process, self._spare = self._spare or self.process.fork(), None
            self.child = Stage(self.sandbox, self.project, self.copy, process, self)
            self._spare = self.process.fork() if again else None
            return self.child
        # Threads and subprocesses do not survive a fork, so every step is taken again.
        assert self.parent
        self.sandbox.on_note(
            "threads",
            "Your code leaves threads or processes running once it is loaded, so each trial "
            "has to load it anew.",
        )
        anew = yield from self.parent.fork()
        for step in self._steps:
            yield from step(anew)
        return anew

    def end_child(self, keep_placed: bool = False) -> None:
        if child := self.child:
            child.end_child()
            child._drop_spare()
            child.process.close()
            self.child = None
            if child._snapshot is not None:
                self.copy.discard(child._snapshot)
                child._snapshot = None
            if self._snapshot is not None:
                self.copy.restore(self._snapshot, keep_placed)

    def close(self) -> None:
        """End a trial's host. The files that it asked for stay, for the next."""
        if self.parent and self.parent.child is self:
            self.parent.end_child(keep_placed=self.parent.parent is not None)

    def end(self) -> None:
        """End a host that `Sandbox.loaded` gave, with its copy."""
        assert self.parent
        self.parent._snapshot = None
        self.parent.end_child()
        self.copy.remove()

    def _reply(self, ask: Ask) -> Talk[Reply]:
        use, known = ask.use, self.sandbox.known[self.project]
        if use not in known:
            known[use] = yield Question("look", use)
        found = known[use]
        is_file = use.kind == "content" and bool(found.value)
        if is_file or not ask.tentative:
            self.uses.add(use)
        if not ask.in_copy:
            verdict = None
            if observe(use, ask.path).state != found.state:
                verdict = yield Question("judge", use)
            # A file that changes is a changed function. One that comes or goes may be a signal.
            if verdict in (None, WRITTEN) or (verdict == CHANGED and not is_file):
                return Reply(use, found if verdict is None else Found(found.state), here=True)
        if is_file and not self.copy.has(ask.path):
            error = yield from self._place(use, found, ask.path)
            return Reply(use, found, error=error)
        return Reply(use, found)

    def _place(self, use: Use, found: Found, path: str) -> Talk[str]:
        """From the node's own disk if that has the file, or else from the driver. Gives why not."""
        content = None
        if observe(use, path).value == found.value:
            if os.path.getsize(path) > MAX_FILE_BYTES // 8:
                self.copy.place(path, None)
                return ""
            content = Path(path).read_bytes()
        if content is None or digest(content) != found.value:
            content = yield Question("send", use)
        if isinstance(content, str):
            return f"The code reads {path}, and {content}"
        self.copy.place(path, content)
        return ""
