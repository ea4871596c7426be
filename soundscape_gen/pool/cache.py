"""The files of the pool cache: where they are, and how they are written and checked.

Each file is written whole and carries a checksum, so any number of runs can share a cache without a lock.
A file is named by its path below `pools_folder()`.
"""

import errno
import json
import logging
import os
import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.versions import Format
from soundscape_gen.storage.files import cache_folder, json_checksum

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Record = dict[str, Any]

FORMAT_VERSION = 1

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_WRITE_ATTEMPTS = 100
_ABANDONED_AFTER_S = 3600


class DamageError(SoundscapeError):
    """A file of the cache isn't as it was written."""


def pools_folder() -> Path:
    return cache_folder() / "pools" / f"v{FORMAT_VERSION}"


def cache_tags(rules: Format) -> list[list[int]]:
    """What to add to a cached result's identity: for today's rules, and then for each earlier revision."""
    first_format, latest = rules.pool_revision
    tags = [[first_format, revision] for revision in range(latest, 0, -1)]
    # Release 0.1 added nothing.
    return [[] if tag == [1, 1] else tag for tag in tags]


def digest(data: bytes | memoryview) -> bytes:
    """It guards against accidents, not forgery, and is paid for each piece of each run: hence XXH3."""
    return xxhash.xxh3_64_digest(data)


def folders() -> list[Path]:
    """Where to look for a file, in order: what was written in place of a read-only cache outranks it."""
    overlay = _overlay()
    return [overlay, pools_folder()] if _is_private(overlay) else [pools_folder()]


def write(name: str, chunks: Sequence[bytes]) -> Path:
    """Write a file atomically; into a temporary folder of this user's, if the cache is read-only."""
    root, overlay = pools_folder(), _overlay()
    try:
        _replace(root, name, chunks)
    except OSError as error:
        if error.errno not in _READ_ONLY or not root.is_dir():
            raise
        overlay.mkdir(mode=0o700, exist_ok=True)
        if not _is_private(overlay):
            raise
        _announce_overlay(root, overlay)
        _replace(overlay, name, chunks)
        return overlay / name
    if _is_private(overlay):
        (overlay / name).unlink(missing_ok=True)
    return root / name


def upgrade(name: str, chunks: Sequence[bytes]) -> None:
    """Replace a file by its newer form. The older serves too, so a read-only or full disk is no failure."""
    with suppress(OSError):
        _replace(pools_folder(), name, chunks)


def write_record(name: str, record: Record) -> Path:
    return write(name, [encode_record(record)])


def encode_record(record: Record) -> bytes:
    return json.dumps({**record, "record_checksum": _record_checksum(record)}).encode()


def find(name: str) -> Path | None:
    return next((folder / name for folder in folders() if (folder / name).is_file()), None)


def read_record(name: str) -> Record | None:
    """None if there is none. Raises DamageError."""
    return record_at(path) if (path := find(name)) else None


def recall(name: str, consequence: str) -> Record | None:
    """A record that can be made again, so that damage is only a warning, which ends in `consequence`."""
    try:
        return read_record(name)
    except DamageError as error:
        log.warning("%s, so %s.", error, consequence)
        return None


def read_or_compute(
    name: str,
    compute: Callable[[], Record],
    parse: Callable[[Record], Result],
    consequence: str,
    serves: Callable[[Result], bool] = lambda _: True,
) -> Result:
    """`serves` may refuse a stored result, as when a piece that it names is gone.

    A new record is parsed from its JSON too, so that a first run and a later one get the very same values.
    """
    if (record := recall(name, consequence)) and serves(result := parse(record)):
        return result
    write_record(name, record := compute())
    return parse(json.loads(json.dumps(record)))


def record_at(path: Path) -> Record:
    """Records of release 0.1 have no checksum. Zeroed or cut short, they are no longer JSON."""
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise DamageError(f"{path} is damaged") from error
    stated = record.pop("record_checksum", None) if isinstance(record, dict) else ""
    if stated is not None and stated != _record_checksum(record):
        raise DamageError(f"{path} is damaged")
    return dict(record)


def discard(name: str) -> None:
    for folder in folders():
        (folder / name).unlink(missing_ok=True)


def remove_temporary_files() -> None:
    """Those that killed runs left. A live run that loses one to this writes it again."""
    for folder in folders():
        for path in folder.glob(f"*/.{'[0-9a-f]' * 16}.tmp"):
            with suppress(OSError):
                path.unlink()


def remove_old_temporary_files() -> None:
    """Those of release 0.1, which may be anywhere, and which a live run of it can't do without."""
    for path in [*pools_folder().rglob(".*.tmp"), *pools_folder().glob("indexes/.*/pool")]:
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(path.parent) if path.is_dir() else path.unlink()


def _replace(root: Path, name: str, chunks: Sequence[bytes]) -> None:
    path = root / name
    for attempts_left in reversed(range(_WRITE_ATTEMPTS)):
        path.parent.mkdir(parents=True, exist_ok=True)
        # One level down, so that finding those of killed runs doesn't mean listing every piece.
        temporary = root / name.partition("/")[0] / f".{secrets.token_hex(8)}.tmp"
        try:
            with temporary.open("xb") as file:
                file.writelines(chunks)
            temporary.replace(path)
        except BaseException as error:
            with suppress(OSError):
                temporary.unlink()
            if isinstance(error, OSError):
                if error.errno in (errno.ENOENT, errno.ESTALE) and attempts_left:
                    continue
                error.filename = str(path)
            raise
        return


def _record_checksum(record: object) -> str:
    return digest(json.dumps(record).encode()).hex()


def _overlay() -> Path:
    """Its name follows from the cache's, so that workers and later runs find it."""
    name = f"soundscape-gen-{os.getuid()}-{json_checksum(str(pools_folder()))[:16]}"
    # gettempdir() would raise on a machine with nowhere to write, where a warm cache still serves.
    with suppress(FileNotFoundError):
        return Path(tempfile.gettempdir(), name)
    return pools_folder() / name


def _is_private(folder: Path) -> bool:
    try:
        status = folder.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022


@cache
def _announce_overlay(root: Path, overlay: Path) -> None:
    log.info("The cache at %s is read-only. What it lacks is kept in %s.", root, overlay)
