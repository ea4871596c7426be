"""What every layout gives: entries that name a file, and perhaps a part of it."""

import gzip
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.table import MAX_TABLE_BYTES, check_table_size
from soundscape_gen.rng import fraction
from soundscape_gen.sources.source import DropError, RawAudio, Row, Span

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a"),
    *(".aac", ".aif", ".aiff", ".au", ".caf", ".oga", ".sph", ".webm", ".wma", ".mp4"),
)
# Less than this is the padding that a corpus gives its segments.
_LEAST_OVERLAP_S = 0.1


@dataclass(frozen=True)
class Entry:
    # The end of its piece's id.
    name: str
    # The file and line that list it.
    place: str
    # As the corpus writes it.
    file: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    span: Span | None = None
    channel: int | None = None
    problem: DropError | None = None


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    # The files that it was read from.
    tables: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Labels that hold for the whole corpus.
    assumed: dict[str, str] = field(default_factory=dict)
    # A toolkit's manifest, once a recipe names it, lists files anywhere. Other tables stay in their folders.
    is_manifest: bool = False


def read_bytes(path: Path) -> bytes:
    """A table, which may be gzipped."""
    check_table_size(path.stat().st_size, str(path))
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):
            return file.read()
        data = bytearray()
        try:
            with gzip.open(file) as unpacked:
                while len(data) <= MAX_TABLE_BYTES and (block := unpacked.read(2**22)):
                    data += block
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise SoundscapeError(f"{path}: a damaged gzip file ({error}). Copy it again.") from error
    check_table_size(len(data), str(path))
    return bytes(data)


def files_below(folder: Path) -> Iterator[str]:
    """Paths from `folder`, through links, but for hidden files and what macOS adds to a zip."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        start = Path(parent).relative_to(folder).as_posix()
        yield from (name if start == "." else f"{start}/{name}" for name in sorted(files) if name[0] != ".")


def rows_of(entries: Iterable[Entry], seed: int, find: Callable[[str], RawAudio]) -> list[Row]:
    """In a seeded order that doesn't depend on the listing's. An entry that is repeated counts once."""
    by_name: dict[str, Entry] = {}
    for entry in entries:
        first = by_name.setdefault(entry.name, entry)
        if replace(first, place="", problem=None) != replace(entry, place="", problem=None):
            twice = DropError("listed twice", f"with other labels in {first.place} and {entry.place}")
            by_name[entry.name] = replace(first, problem=twice)
        elif entry.problem:
            by_name[entry.name] = entry
    order = sorted(_with_overlaps(list(by_name.values())), key=lambda one: fraction(seed, "pool", one.name))
    return [
        Row(one.name, position, one.fields, partial(find, one.file), one.problem, one.span, one.channel)
        for position, one in enumerate(order)
    ]


def _with_overlaps(entries: list[Entry]) -> list[Entry]:
    """Each part of a file gets the field `overlapped`: whether another entry sounds during it."""
    by_track = defaultdict(list)
    for entry in entries:
        if entry.span:
            by_track[entry.file, entry.channel].append(
                (entry.span.start_s, entry.span.end_s or inf, entry.name)
            )
    overlapped = set()
    for spans in by_track.values():
        latest_end, latest = -inf, ""
        for start, end, name in sorted(spans):
            if min(end, latest_end) - start >= _LEAST_OVERLAP_S:
                overlapped |= {name, latest}
            latest_end, latest = max((latest_end, latest), (end, name))
    return [
        replace(one, fields={"overlapped": one.name in overlapped, **one.fields}) if one.span else one
        for one in entries
    ]
