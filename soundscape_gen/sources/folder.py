"""A folder of recordings with a metadata table."""

import hashlib
import logging
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from soundscape_gen.formats.recipe.sources import SourceConfig
from soundscape_gen.formats.table import check_table_size
from soundscape_gen.rng import fraction
from soundscape_gen.sources.listing import METADATA_NAMES, listed_rows, rows_from
from soundscape_gen.sources.source import DropError, Row, Shard

log = logging.getLogger(__name__)

_AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a")


def metadata_files(folder: Path) -> list[Path]:
    found = {name.lower(): name for name in os.listdir(folder) if name[:9].lower() == "metadata."}  # noqa: PTH208
    return [folder / found[name] for name in METADATA_NAMES if name in found]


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
                lines.append(f"{entry.path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="surrogateescape")).hexdigest()


@dataclass
class FolderSource:
    name: str
    config: SourceConfig
    folder: Path
    seed: int
    remote = False

    def stamp(self) -> str:
        return folder_stamp(self.folder)

    def shards(self) -> Sequence[Shard]:
        if not metadata_files(self.folder):
            return [Shard("", rows_from(self._unlisted_rows()), shuffled=True)]
        table, *others = metadata_files(self.folder)
        for other in others:
            log.warning("%s is not read, because %s is beside it.", other, table.name)
        check_table_size(table.stat().st_size, str(table))
        rows = listed_rows(table.read_bytes(), table.as_posix(), self.config, self.seed, self._find)
        return [Shard("", rows_from(rows), shuffled=True)]

    def identify(self, shard: Shard, row: Row) -> tuple[str, dict[str, str | None]]:
        return f"{self.name}/{row.name}", {}

    def _unlisted_rows(self) -> list[Row]:
        """Impulse responses need no labels, and so no table."""
        paths = [path for path in self.folder.rglob("[!.]*") if path.suffix.lower() in _AUDIO_SUFFIXES]
        names = sorted(
            (path.relative_to(self.folder).as_posix() for path in paths),
            key=lambda name: fraction(self.seed, "pool", name),
        )
        return [Row(name, position, {}, self.folder / name) for position, name in enumerate(names)]

    def _find(self, name: str) -> Path:
        if os.path.isfile(path := self.folder / name):  # noqa: PTH113 - Path.is_file raises on a long name.
            return path
        if len(matches := self._by_loose_name.get(_loose(name), [])) == 1:
            return matches[0]
        raise DropError("missing", "no such file")

    @cached_property
    def _by_loose_name(self) -> dict[str, list[Path]]:
        """A table made on Windows or macOS may differ from the disk in letter case or Unicode form."""
        found: dict[str, list[Path]] = {}
        for path in self.folder.rglob("*"):
            if path.is_file():
                found.setdefault(_loose(path.relative_to(self.folder).as_posix()), []).append(path)
        return found


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
