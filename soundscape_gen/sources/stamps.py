"""Digests that change whenever files may have, without reading them."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def folder_stamp(folder: Path) -> str:
    """A digest of the names, sizes and times of all files below. The change time can't be set back."""
    lines = []
    waiting, visited = [str(folder)], set()
    while waiting:
        path = waiting.pop()
        if (real := os.path.realpath(path)) in visited:
            continue
        visited.add(real)
        with os.scandir(path) as entries:
            for entry in entries:
                try:
                    if entry.is_dir():
                        if os.access(entry.path, os.R_OK | os.X_OK):
                            waiting.append(entry.path)
                        continue
                    status = entry.stat()
                except OSError:
                    # A broken link: it is reported if the table lists it.
                    continue
                lines.append(_line(entry.path, status))
    return _digest(lines)


def files_stamp(files: Iterable[Path]) -> str:
    lines = []
    for path in files:
        with suppress(OSError):
            lines.append(_line(str(path), path.stat()))
    return _digest(lines)


def _line(path: str, status: os.stat_result) -> str:
    return f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _digest(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="surrogateescape")).hexdigest()
