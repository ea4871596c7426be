"""Which clips each rank of a distributed job reads.

Under plain DDP, a dataset must divide itself among the ranks. Accelerate and `split_dataset_by_node` divide
what they are given, and have no way to tell a dataset so. The same `stream(...)` has to serve both, in a
program that may well use both. So it looks on the call stack for who is reading it.
"""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from soundscape_gen.errors import SoundscapeError

_ACCELERATE = "accelerate.data_loader"


@dataclass(frozen=True)
class Shares:
    own: range
    # What to give a reader that divides the clips itself: those of all ranks, unless the user named a rank.
    undivided: range
    # The clips of all ranks.
    everyone: range
    job_size: int


def shares_of(clips: int, rank: int | None, world_size: int | None) -> Shares:
    job_rank, job_size = _place_in_job()
    is_named = rank is not None or world_size is not None
    rank, world_size = job_rank if rank is None else rank, job_size if world_size is None else world_size
    if not 0 <= rank < world_size:
        raise SoundscapeError(
            f"rank is {rank}, and must be from 0 to below world_size, which is {world_size}."
        )
    # A rank with a step more than the others would wait for them for ever. Further clips even that out.
    everyone = range(clips + -clips % world_size if job_size > 1 else clips)
    own = share(everyone, rank, world_size)
    return Shares(own, own if is_named else everyone, everyone, job_size)


def share(indexes: range, number: int, count: int) -> range:
    return indexes[len(indexes) * number // count : len(indexes) * (number + 1) // count]


def _place_in_job() -> tuple[int, int]:
    # A process group can't exist unless the module has been imported.
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    try:
        return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    except ValueError as error:
        raise SoundscapeError("RANK and WORLD_SIZE must be whole numbers, where they are set.") from error


def callers(module: str) -> Iterator[Any]:
    """The objects whose methods in that module led to this call, the nearest first.

    A forked DataLoader worker inherits the stack of the call that started it.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__") == module and "self" in frame.f_locals:
            yield frame.f_locals["self"]


def read_by_accelerate() -> bool:
    return any(True for _ in callers(_ACCELERATE))


def thrown_away(dataset: object, count: int) -> Callable[[int], bool]:
    """Whether the item at a position, of `count`, is one that nobody will see, and so needn't be rendered.

    With `dispatch_batches=False`, Accelerate reads every rank's batches on each rank, and keeps its own.
    """
    reader = next(callers(_ACCELERATE), None)
    if reader is None or type(reader).__name__ != "IterableDatasetShard" or reader.dataset is not dataset:
        return lambda _: False
    ranks, rank = reader.num_processes, reader.process_index
    batch = reader.batch_size // ranks if reader.split_batches else reader.batch_size
    # It fills an incomplete last step with the items of the first.
    reused = ranks * batch if count % (ranks * batch) else 0
    return lambda position: position >= reused and position // batch % ranks != rank
