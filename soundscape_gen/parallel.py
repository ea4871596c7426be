"""An ordered map over worker processes, with bounded memory."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Self, TypeVar

from tqdm import tqdm

from soundscape_gen.errors import SoundscapeError, WorkerDiedError

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 1024
# Forking spares each worker a second of imports, and the caller's script a __main__ guard.
# On macOS it is unsafe.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's monitor is a thread, and a process with threads isn't safe to fork.
    monitor_interval = 0


def progress_bar(total: int | None, what: str, unit: str, shown: bool) -> Any:
    """On standard error, and only if that is a terminal."""
    return _Bar(total=total, desc=what, unit=unit, disable=None if shown else True)


def with_progress(
    items: Iterable[Task], what: str, unit: str, shown: bool, total: int | None = None
) -> Iterator[Task]:
    """A `progress_bar` that counts the items as they are used. A collection needs no `total`."""
    return iter(_Bar(items, total=total, desc=what, unit=unit, disable=None if shown else True))


class Workers:
    """Processes that start when first needed. With a count of 1, the work is done in this process."""

    def __init__(self, count: int) -> None:
        if not 1 <= count <= MAX_WORKERS:
            raise SoundscapeError(f"--workers must be from 1 to {MAX_WORKERS}, not {count}.")
        self.count = count
        self._executor: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Results in the order of the tasks, which are read only a little ahead."""
        if self.count == 1:
            yield from map(work, tasks)
            return
        pending: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                pending.append(self._started().submit(work, task))
                if len(pending) > 2 * self.count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenProcessPool as error:
            guard = ' A Python script must keep its work under `if __name__ == "__main__":`.'
            raise WorkerDiedError(
                "A worker process died; the system may have run out of memory. Finished work is kept: "
                "run the same command again, perhaps with fewer --workers."
                + (guard if START_METHOD == "spawn" else "")
            ) from error

    def _started(self) -> ProcessPoolExecutor:
        if self._executor is None:
            context = multiprocessing.get_context(START_METHOD)
            self._executor = ProcessPoolExecutor(self.count, context, _serve_parent, (os.getpid(),))
        return self._executor


def _serve_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and don't outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
