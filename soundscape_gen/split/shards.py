"""Files that hold many clips: tar shards, whose members decide their bytes, and exported Parquet."""

import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, cast

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.storage.files import write_chunks

_CHUNK_BYTES = 1 << 20


def write_shard(path: Path, members: Iterable[tuple[str, bytes]]) -> str:
    """Return the shard's checksum."""
    return write_chunks(path, shard_chunks(members))


def file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def shard_chunks(members: Iterable[tuple[str, bytes | Path]]) -> Iterator[bytes]:
    """A file is never in memory whole."""
    for name, content in members:
        header = tarfile.TarInfo(name)
        header.size = len(content) if isinstance(content, bytes) else content.stat().st_size
        yield header.tobuf(tarfile.USTAR_FORMAT)
        yield from [content] if isinstance(content, bytes) else file_chunks(content)
        yield bytes(-header.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def shard_members(path: Path) -> dict[str, tuple[int, int]]:
    """Each member's place, in order: in a tar its offset and size, and in Parquet its row group and row."""
    status = path.stat()
    return _index(path, status.st_ino, status.st_size, status.st_ctime_ns)


@contextmanager
def open_file(folder: Path, name: str) -> Iterator[BinaryIO]:
    """A file of a split, or a member of one of its shards. Raises FileNotFoundError."""
    shard, in_shard, member = name.rpartition(".tar/")
    if not in_shard:
        with (folder / name).open("rb") as file:
            yield file
        return
    path = folder / f"{shard}.tar"
    header = tarfile.TarInfo(member)
    header.offset_data, header.size = _place(path, member)
    with tarfile.open(path, "r:") as tar:
        yield cast(BinaryIO, tar.extractfile(header))


def read_file(folder: Path, name: str) -> bytes:
    with open_file(folder, name) as file:
        return file.read()


def read_member(path: Path, name: str) -> bytes:
    """Raises FileNotFoundError."""
    if path.suffix != ".parquet":
        return read_file(path.parent, f"{path.name}/{name}")
    group, row = _place(path, name)
    return bytes(_audio_column(path, group, path.stat().st_ctime_ns)[row]["bytes"].as_py())


def _place(path: Path, name: str) -> tuple[int, int]:
    if not (place := shard_members(path).get(name)):
        raise FileNotFoundError(2, "No such member", str(path / name))
    return place


@lru_cache(maxsize=4)
def _index(path: Path, *_version: int) -> dict[str, tuple[int, int]]:
    if path.suffix == ".parquet":
        return _parquet_index(path)
    try:
        with tarfile.open(path, "r:") as tar:
            return {member.name: (member.offset_data, member.size) for member in tar if member.isreg()}
    except tarfile.TarError as error:
        raise SoundscapeError(f"{path}: not a whole tar ({error}). `rebuild` makes it again.") from error


def _parquet_index(path: Path) -> dict[str, tuple[int, int]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            groups = (file.read_row_group(group, ["audio.path"]) for group in range(file.num_row_groups))
            return {
                audio["path"]: (group, row)
                for group, table in enumerate(groups)
                for row, audio in enumerate(table["audio"].to_pylist())
            }
    except (pa.ArrowException, KeyError) as error:
        raise SoundscapeError(f"{path}: not a whole Parquet file with audio. Export it again.") from error


@lru_cache(maxsize=1)
def _audio_column(path: Path, group: int, _version: int) -> Any:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        return file.read_row_group(group, ["audio"])["audio"]
