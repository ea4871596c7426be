"""Parquet and Arrow shards, a few rows at a time. Positions are row numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import IO

import pyarrow
import pyarrow.parquet

from soundscape_gen.sources.records import record_row
from soundscape_gen.sources.source import DropError, RawAudio, Row

_BATCH_ROWS = 8
_DAMAGE = (pyarrow.ArrowException, OSError, UnicodeDecodeError)


def parquet_rows(
    file: IO[bytes], start: int, audio_fields: Sequence[str], find: Callable[[str], RawAudio]
) -> Iterator[Row]:
    try:
        # A buffer, in place of reading each row group whole: one group can be the whole shard.
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**18, pre_buffer=False)
    except _DAMAGE as error:
        yield _lost("(end)", start, "truncated shard", error)
        return
    end = 0
    for group in range(parquet.num_row_groups):
        number, end = end, end + parquet.metadata.row_group(group).num_rows
        if end <= start:
            continue
        # Arrow's allocator would keep the last group's pages beside this one's.
        pyarrow.default_memory_pool().release_unused()
        try:
            for batch in parquet.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False):
                for record in batch.to_pylist():
                    if number >= start:
                        yield record_row(record, number, audio_fields, find)
                    number += 1
        except _DAMAGE as error:
            yield from (_lost(str(lost), lost, "corrupt", error) for lost in range(max(number, start), end))


def arrow_rows(
    file: IO[bytes], start: int, audio_fields: Sequence[str], find: Callable[[str], RawAudio]
) -> Iterator[Row]:
    number = 0
    try:
        for batch in pyarrow.ipc.open_stream(file):
            for index in range(batch.num_rows):
                if number >= start:
                    yield record_row(batch.slice(index, 1).to_pylist()[0], number, audio_fields, find)
                number += 1
    except _DAMAGE as error:
        yield _lost("(end)", number, "truncated shard", error)


def _lost(name: str, position: int, reason: str, error: Exception) -> Row:
    return Row(name, position, problem=DropError(reason, str(error).partition("\n")[0][:200]))
