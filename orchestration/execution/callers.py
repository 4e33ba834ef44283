"""Ray actors that call a user's function for `eda solve`."""

import contextlib
import functools
import os
import pickle
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from orchestration import offline  # noqa: F401

# isort: split
import ray
from ray.exceptions import RayActorError, RayError

from eda_core import InputError, Problem
from eda_core.evaluation.calls import attempt, packed
from eda_core.evaluation.workers import Workers, pickled
from orchestration.provenance import release
from orchestration.usercode import references
from orchestration.usercode.travel import Surroundings, unpack

_TIDY_SECONDS = 2


class Caller:
    def survey(self, surroundings: Surroundings) -> tuple[str, str, bool]:
        return release(), ray.get_runtime_context().get_node_id(), surroundings.are_shared()

    def load(self, surroundings: Surroundings, archive: bytes | None, problem: bytes) -> None:
        self.tidying, root = contextlib.ExitStack(), ""
        if archive is not None:
            root = self.tidying.enter_context(tempfile.TemporaryDirectory(prefix="eda-solve-"))
            unpack(archive, root)
        surroundings.enter(root)
        references.Referenced.root = root
        self.problem = pickle.loads(problem)

    def call(self, arguments: Any) -> Any:
        return packed(attempt(self.problem, arguments))

    def tidy(self) -> None:
        self.tidying.close()


class Actors(Workers):
    """Each takes one CPU of the cluster. Those that find none yet join when one is free."""

    def __init__(self, count: int, entry: str, journal: str | None) -> None:
        super().__init__(count)
        self._surroundings = Surroundings.here()
        self._entry, self._journal = entry, journal and os.path.abspath(journal)  # noqa: PTH100
        self._actor: Any = ray.remote(num_cpus=1)(Caller)
        self._actors: dict[int, Any] = {}
        self._nodes: dict[int, str] = {}
        # One thread, so that the archive is made once and Ray's own threads never wait for it.
        self._loader = ThreadPoolExecutor(1)

    @functools.cached_property
    def _archive(self) -> Any:
        return ray.put(self._surroundings.archive(self._entry, self._journal))

    def start(self, place: int, problem: Problem) -> Future[Any]:
        actor = self._actors[place] = self._actor.remote()
        self._nodes.pop(place, None)
        ready: Future[Any] = Future()

        def load(found: tuple[str, str, bool]) -> None:
            theirs, self._nodes[place], is_shared = found
            if theirs != release():
                raise InputError(f"A node has {theirs}, and this machine {release()}.")
            archive = None if is_shared else self._archive
            then(actor.load.remote(self._surroundings, archive, pickled(problem)), ready.set_result)

        def then(answer: Any, step: Callable[[Any], None]) -> None:
            def go_on(done: Future[Any]) -> None:
                try:
                    step(done.result())
                except Exception as error:
                    ready.set_exception(getattr(error, "cause", None) or error)

            answer.future().add_done_callback(lambda done: self._loader.submit(go_on, done))

        then(actor.survey.remote(self._surroundings), load)
        return ready

    def call(self, place: int, arguments: Any) -> Future[Any]:
        return self._actors[place].call.remote(arguments).future()

    def stop(self, place: int, busy: bool) -> None:
        actor = self._actors.pop(place)
        if not busy:
            with contextlib.suppress(RayError):
                ray.get(actor.tidy.remote(), timeout=_TIDY_SECONDS)
        ray.kill(actor)

    def lost_its_node(self, place: int, death: BaseException) -> bool:
        gone = {node["NodeID"] for node in ray.nodes() if not node["Alive"]}
        is_drained = isinstance(death, RayActorError) and death.preempted
        return is_drained or self._nodes.get(place) in gone


def cluster_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))
