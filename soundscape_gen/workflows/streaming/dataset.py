"""A stream as a `datasets.IterableDataset`.

`from_generator` would need a fixed list of shards, which it shuffles before it hands them to the ranks.
Unless all shards are of one size, which few numbers of clips allow, the ranks then get uneven shares.
"""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, Self

from datasets import IterableDataset, Split
from datasets.iterable_dataset import _BaseExamplesIterable

from soundscape_gen.workflows.streaming.ranks import Shares, callers, read_by_accelerate, share

# Any number of shards is possible. `datasets` divides by them only if the number of ranks is a factor.
_SHARDS_PER_RANK = 240

# The rows of these clips, in that epoch or else in the stream's.
Rows = Callable[[range, int | None], Iterator[dict[str, Any]]]


def as_dataset(rows: Rows, shares: Shares) -> Any:
    return IterableDataset(_Examples(rows, shares), split=Split.TRAIN)


class _Examples(_BaseExamplesIterable):  # type: ignore[misc]
    _sleep_on_threads_shutdown = False

    def __init__(self, rows: Rows, shares: Shares) -> None:
        super().__init__()
        self._rows, self._shares = rows, shares
        # The arguments of each call of `shard_data_sources`.
        self._divisions: tuple[tuple[int, int, bool], ...] = ()
        self._reader_divides = self._sent_by_accelerate = False
        self._epoch: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_sent_by_accelerate": self._sent_by_accelerate or read_by_accelerate()}

    @property
    def num_shards(self) -> int:
        return _SHARDS_PER_RANK * self._shares.job_size

    def shard_data_sources(self, num_shards: int, index: int, contiguous: bool = True) -> Self:
        part = copy(self)
        part._divisions += ((num_shards, index, contiguous),)
        return part

    def shuffle_data_sources(self, generator: object) -> Self:
        """The clips are in random order as they are."""
        return copy(self)

    def reshard_data_sources(self) -> Self:
        return copy(self)

    def _init_state_dict(self) -> dict[str, int]:
        """It is called before each pass, and in the reader's thread, which `__iter__` may not be."""
        readers = [one for one in callers(IterableDataset.__module__) if isinstance(one, IterableDataset)]
        by_node = any(getattr(reader, "_distributed", None) for reader in readers)
        self._reader_divides = by_node or self._sent_by_accelerate or read_by_accelerate()
        self._epoch = next((reader.epoch for reader in readers if reader.epoch), None)
        self._state_dict = {"clips_read": 0}
        return self._state_dict

    def __iter__(self) -> Iterator[tuple[str, dict[str, Any]]]:
        indexes = self._shares.undivided if self._reader_divides else self._shares.own
        for count, number, contiguous in self._divisions:
            indexes = share(indexes, number, count) if contiguous else indexes[number::count]
        state = self._state_dict or {"clips_read": 0}
        for row in self._rows(indexes[state["clips_read"] :], self._epoch):
            state["clips_read"] += 1
            yield row["clip_id"], row
