"""Audio inside a Parquet file of `export parquet`, which is named as if that file were a folder."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError


def parquet_members(path: Path) -> dict[str, tuple[int, int]]:
    """Each audio file's row group, and its row there."""
    status = path.stat()
    return _index(path, status.st_ino, status.st_size, status.st_ctime_ns)


def read_parquet_member(path: Path, name: str) -> bytes:
    """Raises FileNotFoundError."""
    if not (place := parquet_members(path).get(name)):
        raise FileNotFoundError(2, "No such row", str(path / name))
    return bytes(_audio_column(path, place[0], path.stat().st_ctime_ns)[place[1]]["bytes"].as_py())


@lru_cache(maxsize=4)
def _index(path: Path, *_version: int) -> dict[str, tuple[int, int]]:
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
