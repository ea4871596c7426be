"""Putting pieces into the store: which parts of a file each is made of, and making it from them.

The parts are found once, when a pool is built, and a plan records them. Making the piece again takes the file
and that record alone, so it doesn't depend on a detector's verdict on another machine.
"""

import math
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from pydantic import TypeAdapter

from soundscape_gen.audio.activity import (
    DETECTOR_VERSION,
    SHORTEST_PAUSE,
    Activity,
    Spans,
    Target,
    find_activity,
)
from soundscape_gen.audio.loudness import energy, frame_samples, in_frames
from soundscape_gen.audio.sound import BadAudioError, Samples
from soundscape_gen.formats.plan import Derivation, piece_key
from soundscape_gen.formats.times import merged
from soundscape_gen.formats.word_times import Words, shifted
from soundscape_gen.parallel import Workers
from soundscape_gen.pool import cache
from soundscape_gen.pool.measure import MAX_PIECE_S, Measures, decoded, finished, normalise, prepare
from soundscape_gen.pool.store import Store, StoredPiece, audio_checksum
from soundscape_gen.sources.source import Channels, RawAudio, Span
from soundscape_gen.storage.files import json_checksum

Piece = TypeVar("Piece")
# A file's samples from one position to another, or to its end if that comes first.
Reader = Callable[[int, int], Samples]

# In frames. A key promises no pause over 2 s; the rest is room for another listener's idea of a pause.
LONGEST_PAUSE = 180
# What stays of a longer pause, on each side of it.
_PAUSE_KEPT = 50
_LONGEST_FILE_S = 24 * 3600
# Annotations often run a little past the end of their file. Kaldi allows as much.
_OVERSHOOT_S = 0.5
_FADE_S, _ATTACK_FADE_S = 0.004, 0.0005


@dataclass(frozen=True)
class Request:
    """What a source asks of a file."""

    span: Span | None
    channel: int | None
    # None for an impulse response, which has no sound to find.
    target: Target | None
    threshold_db: float
    # In seconds of the file. They set the bounds.
    words: Words = ()


class Prepared(NamedTuple):
    """A piece that is in the store. `checksum` is its file's."""

    checksum: str
    measures: Measures
    derivation: Derivation | None = None
    activity: Activity | None = None


_PREPARED = TypeAdapter(Prepared)
# A piece to find, one that a plan records, or with None the whole file, trimmed to its audible bounds.
Wanted = Request | Derivation | None


def add_pieces(
    store: Store, workers: Workers, pieces: Iterator[tuple[Piece, RawAudio, Wanted]]
) -> Iterator[tuple[Piece, Prepared | BadAudioError]]:
    """Put pieces into the store. A file is decoded once for all of its spans, and only if one is missing."""
    in_flight: deque[Sequence[Piece]] = deque()

    def tasks() -> Iterator[tuple[RawAudio, list[Wanted]]]:
        for audio, some in by_file(((piece, wanted), audio, wanted) for piece, audio, wanted in pieces):
            in_flight.append([piece for piece, _ in some])
            yield audio, [wanted for _, wanted in some]

    for results in workers.map(partial(_add_file, store), tasks()):
        yield from zip(in_flight.popleft(), results, strict=True)


def by_file(pieces: Iterator[tuple[Piece, RawAudio, Wanted]]) -> Iterator[tuple[RawAudio, list[Piece]]]:
    """The spans of one file and channel together, after all other pieces."""
    shared: dict[tuple[Path, int | None], list[Piece]] = {}
    for piece, audio, wanted in pieces:
        if wanted and wanted.span and isinstance(audio, Path):
            shared.setdefault((audio, wanted.channel), []).append(piece)
        else:
            yield audio, [piece]
    yield from ((path, some) for (path, _), some in shared.items())


def activity_record_name(identity: object) -> str:
    name = json_checksum(identity)
    return f"activity/{name[:2]}/{name}.json"


def _add_file(store: Store, task: tuple[RawAudio, Sequence[Wanted]]) -> list[Prepared | BadAudioError]:
    audio, wanted = task
    try:
        with _reading():
            checksum = audio_checksum(audio)
    except BadAudioError as error:
        return [error] * len(wanted)
    results: list[Prepared | BadAudioError] = []
    with ExitStack() as stack:
        file = _File(store, audio, checksum, stack)
        for one in wanted:
            try:
                results.append(file.found(one) if isinstance(one, Request) else file.made(one))
            except BadAudioError as error:
                results.append(error)
    return results


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadAudioError("unreadable", error.strerror or "") from error


@dataclass
class _File:
    store: Store
    audio: RawAudio
    checksum: str
    stack: ExitStack
    # A file that can't be decoded is tried once, however many spans it has.
    _decoded: Reader | BadAudioError | None = None

    def found(self, request: Request) -> Prepared:
        def find() -> cache.Record:
            derivation, activity, is_cut = _find(self._read(request), request, self.store.sample_rate)
            measures = self._put(derivation)._replace(is_cut=int(is_cut))
            return {"piece": _PREPARED.dump_python(Prepared(self.checksum, measures, derivation, activity))}

        # Without words, the record is named as the releases named it.
        asked = astuple(request) if request.words else astuple(request)[:-1]
        return cache.read_or_compute(
            activity_record_name([self.checksum, self.store.sample_rate, asked, DETECTOR_VERSION]),
            find,
            lambda record: _PREPARED.validate_python(record["piece"]),
            "its piece is decoded again",
            serves=lambda piece: bool(self.store.measures(piece_key(self.checksum, piece.derivation))),
        )

    def made(self, derivation: Derivation | None) -> Prepared:
        measures = self.store.measures(piece_key(self.checksum, derivation)) or self._put(derivation)
        return Prepared(self.checksum, measures, derivation)

    def _put(self, derivation: Derivation | None) -> Measures:
        if derivation:
            piece = _from_parts(self._read(derivation), derivation, self.store.sample_rate)
        else:
            with _reading():
                piece = StoredPiece(*prepare(self.audio, self.store.sample_rate, self.store.threshold_db))
        self.store.put(piece_key(self.checksum, derivation), piece, self.audio)
        return piece.measures

    def _read(self, wanted: Request | Derivation) -> Reader:
        if self._decoded is None:
            reader = _reader(self.audio, self.store.sample_rate, bool(wanted.span), wanted.channel)
            try:
                self._decoded = self.stack.enter_context(reader)
            except BadAudioError as error:
                self._decoded = error
        if isinstance(self._decoded, BadAudioError):
            raise self._decoded.with_traceback(None)
        return self._decoded


@contextmanager
def _reader(audio: RawAudio, sample_rate: int, has_spans: bool, channel: int | None) -> Iterator[Reader]:
    """Spans may lie anywhere in hours of audio, which are decoded to disk to keep memory low."""
    from soundscape_gen.audio.decode import decode_to_file

    if not has_spans or isinstance(audio, Channels):
        samples = decoded(
            audio, sample_rate, _LONGEST_FILE_S if has_spans else MAX_PIECE_S, lenient=True, channel=channel
        )
        yield lambda start, end: samples[start:end].copy()
        return
    with tempfile.TemporaryFile() as file:
        count = decode_to_file(audio, file, sample_rate, most_s=_LONGEST_FILE_S, channel=channel)

        def read(start: int, end: int) -> Samples:
            file.seek(4 * min(start, count))
            return np.fromfile(file, np.float32, max(0, min(end, count) - start))

        yield read


def _find(read: Reader, request: Request, sample_rate: int) -> tuple[Derivation, Activity, bool]:
    """Also whether the recording goes on past the limit."""
    size, most = frame_samples(sample_rate), MAX_PIECE_S * sample_rate
    start_s, end_s = request.span or (0, None)
    if words := request.words:
        # They may pass the ends of a row's own times.
        start_s = min(start_s, words[0].start_s)
        end_s = end_s and max(end_s, *(word.end_s + size / sample_rate for word in words))
    start = round(start_s * sample_rate)
    count = most + 1 if end_s is None else max(1, round((end_s - start_s) * sample_rate / size)) * size
    count = min(count, most + 1)
    samples = read(start, start + count)
    is_short = end_s is not None and len(samples) < count - _OVERSHOOT_S * sample_rate
    if request.span and (is_short or not len(samples)):
        raise BadAudioError(
            "times outside the file",
            f"it ends before {end_s or start_s:g} s; if the times are those of another recording, list their "
            "columns under `ignore`",
        )
    is_cut, samples = len(samples) > most, samples[:most]
    normalise(samples, size, request.threshold_db)
    activity = find_activity(samples, sample_rate, request.target or "any", request.threshold_db)
    frames = -(-len(samples) // size)
    if words := shifted(words, -start / sample_rate):
        last, length_s = words[-1], len(samples) / sample_rate
        if not is_cut and (last.start_s >= length_s or last.end_s > length_s + _OVERSHOOT_S):
            raise BadAudioError(
                "times outside the file",
                f"it ends before its alignment's last word, {last.word!r:.40}, does; align this file again",
            )
        spoken = bounded_by_words(activity.segments, words, sample_rate / size, frames)
        activity = replace(activity, segments=spoken, faint=False)
    parts, segments = without_long_pauses(activity.segments, frames if request.span and not words else None)
    derivation = Derivation(
        parts=tuple((start + first * size, start + end * size) for first, end in parts),
        channel=request.channel,
        threshold_db=request.threshold_db,
        span=request.span and (request.span.start_s, request.span.end_s),
        keeps_background=request.target == "any" or activity.faint,
        unfaded=request.target is None,
        aligned=bool(words),
    )
    return derivation, Activity(segments, activity.steady, activity.rise_db, activity.faint), is_cut


def bounded_by_words(segments: Spans, words: Words, frames_per_s: float, frames: int) -> Spans:
    """From the first word to the last, with all of every word active. None ends after `frames`."""
    spans = []
    for _, start_s, end_s in words:
        start = min(max(0, math.floor(round(start_s * frames_per_s, 3))), frames - 1)
        spans.append((start, min(max(start + 1, math.ceil(round(end_s * frames_per_s, 3))), frames)))
    first, last = spans[0][0], max(end for _, end in spans)
    spans += [(max(start, first), min(end, last)) for start, end in segments if start < last and end > first]
    return tuple(merged(spans, SHORTEST_PAUSE - 1))


def without_long_pauses(segments: Spans, given_frames: int | None) -> tuple[Spans, Spans]:
    """The parts to keep, and the segments once these are joined. The ends of a source's span stay."""
    first, last = segments[0][0], segments[-1][1]
    if given_frames is not None:
        first = 0 if first <= LONGEST_PAUSE else first
        last = given_frames if given_frames - last <= LONGEST_PAUSE else last
    parts, moved, removed = [[first, last]], [[0, segments[0][1] - first]], first
    for (_, before), (start, end) in pairwise(segments):
        if start - before > LONGEST_PAUSE:
            parts[-1][1] = before + _PAUSE_KEPT
            parts.append([start - _PAUSE_KEPT, last])
            removed += start - before - 2 * _PAUSE_KEPT
        moved.append([start - removed, end - removed])
    moved[-1][1] = last - removed
    return tuple((a, b) for a, b in parts), tuple((a, b) for a, b in moved)


def _from_parts(read: Reader, derivation: Derivation, sample_rate: int) -> StoredPiece:
    size = frame_samples(sample_rate)
    parts = [read(start, end) for start, end in derivation.parts]
    if any(
        len(part) <= end - start - size for part, (start, end) in zip(parts, derivation.parts, strict=True)
    ):
        raise BadAudioError("too short", "it ends before the part that the plan names")
    samples = np.concatenate(parts)
    # The same for every threshold, since that is no part of the piece's name in the store.
    normalise(samples, size, 60)
    if derivation.unfaded:
        return StoredPiece(*finished(in_frames(samples, size).ravel(), sample_rate))
    return joined(samples, list(map(len, parts)), sample_rate)


def joined(samples: Samples, lengths: Sequence[int], sample_rate: int) -> StoredPiece:
    """A piece of these samples, which are parts of these lengths, faded at each cut. It uses them up."""
    for part in np.split(samples, np.cumsum(lengths[:-1], dtype=int)):
        _fade_in(part, sample_rate)
        _fade_in(part[::-1], sample_rate)
    return StoredPiece(*finished(in_frames(samples, frame_samples(sample_rate)).ravel(), sample_rate))


def _fade_in(samples: Samples, sample_rate: int) -> None:
    """Just enough that a cut doesn't click, and less where it would blunt the sound's own attack."""
    size = frame_samples(sample_rate)
    is_attack = energy(samples[:size]) > 4 * energy(samples[size : 2 * size])
    count = min(len(samples) // 2, round((_ATTACK_FADE_S if is_attack else _FADE_S) * sample_rate))
    samples[:count] *= np.sin(np.arange(0.5, count, dtype=np.float32) * (np.pi / 2 / max(1, count))) ** 2
