"""Finding each row's word times among a source's alignments."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from math import inf
from operator import attrgetter
from pathlib import Path

from soundscape_gen.errors import InputError, counted, listing
from soundscape_gen.formats.text import decode_text
from soundscape_gen.formats.word_times import (
    Track,
    Word,
    as_written,
    letters,
    read_ctm,
    read_textgrid,
    shifted,
)
from soundscape_gen.sources.layouts.listing import read_bytes
from soundscape_gen.sources.layouts.table import as_posix
from soundscape_gen.sources.source import PieceInfo, Row, Span
from soundscape_gen.storage.files import files_below, without_audio_suffix

_TEXTGRID = ".textgrid"
# What aligners write for a pause or a noise, without brackets.
_PAUSES = ("sil", "sp", "spn", "nsn")


def alignment_files(path: Path) -> list[Path]:
    """The file itself, or those below a folder."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    return [path / name for name in files_below(path) if name.lower().endswith((_TEXTGRID, ".ctm"))]


class AlignmentFiles:
    """A CTM's recording and a TextGrid are named like their audio file, or like a manifest's id.

    `recordings` are the source's audio files, and `consult` is told of each file before it is read.
    """

    def __init__(self, path: Path, recordings: Iterable[str], consult: Callable[[Path], None]) -> None:
        self._path, self._consult = path, consult
        self._sharing = Counter(tail for file in recordings for tail in _tails(_plain(file)))
        # Many rows may be parts of one recording.
        self._textgrid = lru_cache(maxsize=64)(lambda file: read_textgrid(self._text(file), file))

    def tracks(self, row: Row) -> tuple[str, list[Track]]:
        """Their origin, and the tracks, in seconds of the row's file."""
        recording = str(row.fields.get("recording", ""))
        if row.span and row.name != recording and (found := self._named.get(row.name)):
            # Kaldi times the words of an utterance from its own start.
            origin, tracks = self._read(found)
            return origin, [list(shifted(track, row.span.start_s)) for track in tracks]
        tails = [tail for tail in _tails(_plain(row.file)) if self._sharing[tail] == 1]
        names = [recording, *tails, *([] if row.span else [row.name])]
        found = next(filter(None, map(self._named.get, names)), None)
        deeper = self._by_tail.get(_plain(row.file), ())
        return self._read(found or (deeper[0] if len(deeper) == 1 else []))

    def _read(self, found: Path | list[Track]) -> tuple[str, list[Track]]:
        return ("textgrid", self._textgrid(found)) if isinstance(found, Path) else ("ctm", found)

    @cached_property
    def _named(self) -> dict[str, Path | list[Track]]:
        if not (files := alignment_files(self._path)):
            raise InputError(
                self._path,
                "no CTM file or TextGrid is there. In `alignments`, name one, or a folder that has some, "
                "as a path from `folder`.",
            )
        grids, ctms = {}, defaultdict[str, list[Track]](list)
        for file in files:
            if file.suffix.lower() == _TEXTGRID:
                name = file.relative_to(self._path) if file != self._path else Path(file.name)
                grids[name.with_suffix("").as_posix()] = file
            else:
                for recording, tracks in read_ctm(self._text(file), file).items():
                    ctms[_plain(recording)] += tracks
        return {**grids, **ctms}

    @cached_property
    def _by_tail(self) -> dict[str, list[Path | list[Track]]]:
        """For alignments that lie in more folders than their audio does, such as one for each speaker."""
        found = defaultdict(list)
        for name, alignment in self._named.items():
            for tail in _tails(name)[1:]:
                found[tail].append(alignment)
        return found

    def _text(self, file: Path) -> str:
        self._consult(file)
        return decode_text(read_bytes(file), str(file), windows_1252=True)


def _plain(file: str) -> str:
    return without_audio_suffix(as_posix(file))


def _tails(name: str) -> list[str]:
    """a/b/c, b/c and c."""
    parts = name.split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


class WordTimer:
    """Gives pieces the times of their words, and keeps note of those that get none."""

    def __init__(self) -> None:
        self._missing: set[str] = set()
        self._unused: dict[str, str] = {}

    def timed(self, piece: PieceInfo, span: Span | None, origin: str, tracks: Sequence[Track]) -> PieceInfo:
        text = piece.labels["transcription"]
        heard = [_within(track, span or Span(0, None)) for track in tracks]
        fitting = {
            as_written(text, track) or as_written(text, (w for w in track if w.word.lower() not in _PAUSES))
            for track in heard
        } - {()}
        if len(fitting) == 1:
            return replace(piece, words=shifted(fitting.pop(), 0), words_from=origin)
        if fitting:
            self._unused[piece.id] = "several channels or tiers have its words"
        elif any(heard):
            said = " ".join(one.word for one in max(heard, key=len))
            self._unused[piece.id] = f"{said!r:.200} is not {text!r:.200}"
        else:
            self._missing.add(piece.id)
        return piece

    def warnings(self) -> list[str]:
        warnings = []
        if unused := sorted(self._unused):
            warnings.append(
                f"the alignment of {counted(len(unused), 'piece')} doesn't fit the transcription, and is "
                f"not used: {listing(unused, most=20)}. In the first, {self._unused[unused[0]]}. "
                "Correct whichever is wrong."
            )
        if missing := sorted(self._missing):
            warnings.append(
                f"the alignments have no words for {counted(len(missing), 'piece')}: {listing(missing)}. "
                "Name each TextGrid, or each recording in a CTM, as its audio file is named."
            )
        return warnings


def _within(track: Track, span: Span) -> list[Word]:
    start_s, end_s = span.start_s, span.end_s or inf
    inside = (one for one in track if start_s <= (one.start_s + one.end_s) / 2 <= end_s and letters(one.word))
    return sorted(inside, key=attrgetter("start_s"))
