"""What every layout gives: entries that name a file or a part of one, and the rows that they make."""

import gzip
import pickle
import weakref
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.fields import as_text, lookup
from soundscape_gen.formats.rng import fraction
from soundscape_gen.formats.table import MAX_TABLE_BYTES, check_table_size
from soundscape_gen.formats.text import decode_text, numbered_lines
from soundscape_gen.formats.word_times import Words
from soundscape_gen.sources.source import DropError, RawAudio, Row, Span
from soundscape_gen.storage.files import pointer_problem

_MOST_BYTES_IN_MEMORY = 2**25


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
    # `file` with the spaces that the table has around it, if any. Some of Clotho's names start with one.
    spaced_file: str = ""
    # In seconds of its file.
    words: Words = ()


class SpooledEntries:
    """Kept in a temporary file once they are many: as objects, a million take over a gigabyte."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._file = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("q", [0])
        for entry in entries:
            try:
                data = pickle.dumps(tuple(vars(entry).values()))
            except RecursionError:
                problem = DropError("bad row", f"{entry.place}: nested too deeply")
                data = pickle.dumps(tuple(vars(replace(entry, fields={}, problem=problem)).values()))
            self._ends.append(self._ends[-1] + self._file.write(data))
        self._file.flush()

    def __iter__(self) -> Iterator[Entry]:
        return map(self.__getitem__, range(len(self._ends) - 1))

    def __getitem__(self, number: int) -> Entry:
        self._file.seek(start := self._ends[number])
        return Entry(*pickle.loads(self._file.read(self._ends[number + 1] - start)))


@dataclass(frozen=True)
class Listing:
    entries: list[Entry] | SpooledEntries
    # The files that it was read from.
    tables: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Labels that hold for the whole corpus.
    assumed: dict[str, str] = field(default_factory=dict)
    # A toolkit's manifest, once a recipe names it, lists files anywhere. Other tables stay in their folders.
    is_manifest: bool = False
    # Those that look like times or a channel, and aren't read. Lines that differ there are of other audio.
    unread_parts: Sequence[str] = ()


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


def text_lines(path: Path) -> Iterator[tuple[str, str]]:
    """The place and the text of each line that isn't empty."""
    data = read_bytes(path)
    if problem := pointer_problem(data):
        raise SoundscapeError(f"{path}: {problem}.")
    for number, line in numbered_lines(decode_text(data, str(path), windows_1252=True)):
        yield f"{path.name}, line {number}", line


def keyed_lines(path: Path) -> Iterator[tuple[str, str, str]]:
    """The place, the first word and the rest of each line."""
    for place, line in text_lines(path):
        key, *rest = line.split(maxsplit=1)
        yield place, key, "".join(rest)


# Less than this is the padding that a corpus gives its segments.
_LEAST_OVERLAP_S = 0.1

# A file, its channel or -1, a start, an end, and the entry's name and number.
_Part = tuple[str, int, float, float, str, int]


class ListedRows:
    """The order doesn't depend on the listing's. A row is made only when it is read.

    `implied` gives the fields that an entry has without stating them.
    """

    def __init__(
        self,
        listing: Listing,
        seed: int,
        find: Callable[[str], RawAudio],
        implied: Callable[[Entry], Mapping[str, Any]] = lambda entry: {},
    ) -> None:
        self._listing, self._find, self._implied = listing, find, implied
        # By the number of a name's first entry, those of its others.
        self._repeats: dict[int, list[int]] = defaultdict(list)
        firsts: dict[str, int] = {}
        parts: list[_Part] = []
        for number, entry in enumerate(listing.entries):
            if (first := firsts.setdefault(entry.name, number)) != number:
                self._repeats[first].append(number)
            elif span := entry.span:
                channel = -1 if entry.channel is None else entry.channel
                parts.append((entry.file, channel, span.start_s, span.end_s or inf, entry.name, number))
        # The entries during which another of their file sounds.
        self.overlapped = _overlapped(parts)
        self._order = array("q", map(firsts.__getitem__, sorted(firsts, key=partial(fraction, seed, "pool"))))

    def __call__(self, start: int) -> Iterator[Row]:
        return map(self._row, range(start, len(self._order)))

    def _row(self, position: int) -> Row:
        number = self._order[position]
        same = [self._listing.entries[one] for one in (number, *self._repeats.get(number, ()))]
        first = same[0]
        overlap = {"overlapped": number in self.overlapped} if first.span else {}
        lines = [(one.place, {**overlap, **self._implied(one), **one.fields}) for one in same]
        problem = next(filter(None, (one.problem or self._conflict(first, one) for one in same)), None)
        return Row(
            *(first.name, position, lines[0][1], partial(self._audio, first), problem),
            *(first.span, first.channel, lines if len(lines) > 1 else (), first.file, first.words),
        )

    def _conflict(self, first: Entry, other: Entry) -> DropError | None:
        """Whether their labels agree is for the source's label rules to say."""
        if (first.file, first.span, first.channel) != (other.file, other.span, other.channel):
            cause = "other audio"
        elif first.spaced_file != other.spaced_file and first.fields != other.fields:
            cause = "other spaces around its name"
        else:
            unread = self._listing.unread_parts
            times = ({name: as_text(lookup(one.fields, name)) for name in unread} for one in (first, other))
            if not (differing := next(times).items() - next(times).items()):
                return None
            cause = f"another {min(differing)[0]}"
        return DropError("listed twice", f"with {cause} in {first.place} and {other.place}")

    def _audio(self, entry: Entry) -> RawAudio:
        if entry.spaced_file:
            with suppress(DropError):
                return self._find(entry.spaced_file)
        return self._find(entry.file)


def _overlapped(parts: list[_Part]) -> set[int]:
    parts.sort()
    found: set[int] = set()
    track, latest = None, (-inf, "", 0)
    for file, channel, start, end, name, number in parts:
        if track != (file, channel):
            track, latest = (file, channel), (-inf, "", 0)
        if min(end, latest[0]) - start >= _LEAST_OVERLAP_S:
            found |= {number, latest[2]}
        latest = max(latest, (end, name, number))
    return found
