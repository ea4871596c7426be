"""Where clips are made: in processes on this machine, or on a Ray cluster."""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, Self, TypeVar

from soundscape_gen.errors import SoundscapeError, WorkerDiedError, import_extra, suggestion
from soundscape_gen.files import cache_folder
from soundscape_gen.parallel import Workers

Task = TypeVar("Task")
Result = TypeVar("Result")

# A task whose worker dies runs again. That is safe, since a task keeps the clips that it finds finished.
_RETRIES = 5


class Engine(Protocol):
    count: int

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Results in the order of the tasks."""


class RayEngine:
    """Joins the cluster that this process or RAY_ADDRESS names, or else starts one here with `count` CPUs."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._ray: Any = import_extra("ray", "ray")
        self._started_here = False

    def __enter__(self) -> Self:
        ray = self._ray
        if not ray.is_initialized():
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            # Tasks and results are small, and Ray would otherwise set aside a third of the memory for them.
            here = {
                "address": "local",
                "num_cpus": self.count,
                "object_store_memory": 2**27,
                "include_dashboard": False,
            }
            try:
                ray.init(
                    **({} if os.environ.get("RAY_ADDRESS") else here),
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            except (ConnectionError, ValueError) as error:
                raise SoundscapeError(
                    f"--engine ray: can't join the cluster ({error}). Check RAY_ADDRESS."
                ) from error
            self._started_here = True
        self.count = self._cpus()
        return self

    def __exit__(self, *_: object) -> None:
        if self._started_here:
            self._ray.shutdown()

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        remote = self._ray.remote(max_retries=_RETRIES)(_with_cache)
        pending: deque[Any] = deque()
        try:
            for task in tasks:
                pending.append(remote.remote(str(cache_folder()), work, pickle.dumps(task)))
                if len(pending) > 4 * self.count:
                    yield self._result(pending.popleft())
                    # The cluster may have grown.
                    self.count = self._cpus()
            while pending:
                yield self._result(pending.popleft())
        finally:
            for reference in pending:
                self._ray.cancel(reference)

    def _cpus(self) -> int:
        return max(1, int(self._ray.cluster_resources().get("CPU", 1)))

    def _result(self, reference: Any) -> Any:
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self._ray.exceptions.RayError as error:
            raise WorkerDiedError(
                f"--engine ray: the cluster failed ({type(error).__name__}). Finished clips are kept: "
                "run the same command again."
            ) from error


def _with_cache(cache: str, work: Callable[[Any], Result], task: bytes) -> Result:
    """The task is unpickled here, because that opens the pool, for which the worker must know the cache."""
    os.environ["SOUNDSCAPE_GEN_CACHE"] = cache
    if not os.path.isdir(cache):  # noqa: PTH112
        raise SoundscapeError(
            f"--engine ray: a worker doesn't see the cache at {cache}. "
            "Put SOUNDSCAPE_GEN_CACHE and the output on storage that all nodes share."
        )
    return work(pickle.loads(task))


ENGINES: dict[str, Callable[[int], Engine]] = {"local": Workers, "ray": RayEngine}


def engine_named(name: str, workers: int) -> Engine:
    if name not in ENGINES:
        raise SoundscapeError(f"--engine {name}: no such engine. {suggestion(name, ENGINES)}")
    return ENGINES[name](workers)
