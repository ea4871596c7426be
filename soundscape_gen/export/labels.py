"""Keys as other tools' files of timed labels: RTTM, CTM, SegLST, DCASE, Audacity, JAMS and Lhotse's cuts."""

import gzip
import io
import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from operator import attrgetter
from pathlib import Path, PureWindowsPath
from typing import Any

import soundfile

from soundscape_gen.corpora.soundscape_bench.corpus import split_angles
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.key_file import by_segment
from soundscape_gen.formats.timed_labels.seld import CLASS_LIST, sources_of
from soundscape_gen.formats.times import merged
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.formats.word_times import Words
from soundscape_gen.split.location import Location
from soundscape_gen.split.reader import SplitClip, SplitReader
from soundscape_gen.storage.files import (
    atomic_writer,
    json_document,
    json_line,
    write_atomically,
    write_chunks,
)

log = logging.getLogger(__name__)


_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")

_SUPERVISION_FIELDS = ("type", "start_time", "end_time", "transcription", "language", "gender")


def _unbroken(text: str | None) -> str:
    return _BREAKS.sub(" ", text or "").strip()


def speaker_of(event: Event) -> str:
    return _unbroken(event.speaker_id).replace(" ", "_") or "unknown"


def main_label(event: Event) -> str:
    """What was said, the burst's name, or the description."""
    labels = {"speech": event.transcription, "vocal_burst": event.vocal_burst}
    return labels.get(event.type, event.description) or ""


def write_rttm(clips: SplitReader, path: Path) -> None:
    lines = (
        f"SPEAKER {clip.clip_id} 1 {event.start_time:.3f} {event.end_time - event.start_time:.3f} "
        f"<NA> <NA> {speaker_of(event)} <NA> <NA>\n"
        for clip in map(by_segment, clips.completed_keys())
        for event in clip.events
        if event.type == "speech"
    )
    write_chunks(path, map(str.encode, lines))


def write_ctm(clips: SplitReader, path: Path) -> None:
    """The words of all speakers are on one channel, in order of time."""
    untimed, has_words = [], False
    with atomic_writer(path) as file:
        for clip in clips.clips():
            name = clip.key.clip_id
            turns = [
                words
                for event, words in zip(clip.key.events, clip.words(), strict=True)
                if event.type == "speech"
            ]
            untimed += [name] * turns.count(())
            for word, start_s, end_s in sorted(chain.from_iterable(turns), key=attrgetter("start_s")):
                has_words = True
                file.write(f"{name} 1 {start_s:.3f} {end_s - start_s:.3f} {word}\n".encode())
        way_out = "Give the source `alignments`, or run `pool align` on the recipe, and generate again."
        if not has_words:
            raise SoundscapeError(f"{clips.location}: it has no word times. {way_out}")
    if untimed:
        turns_left, names = counted(len(untimed), "turn"), listing(dict.fromkeys(untimed))
        log.warning("Left out %s without word times, in %s. %s", turns_left, names, way_out)


def write_seglst(clips: SplitReader, path: Path) -> None:
    """Who said what, as one JSON list."""
    segments = (
        {
            "session_id": clip.clip_id,
            "speaker": speaker_of(event),
            "start_time": event.start_time,
            "end_time": event.end_time,
            "words": _unbroken(event.transcription),
        }
        for clip in clips
        for event in clip.events
        if event.type == "speech"
    )
    lines = (f"{',' if n else ''}\n{json_line(segment).rstrip()}" for n, segment in enumerate(segments))
    write_chunks(path, map(str.encode, chain(["["], lines, ["\n]\n"])))


def write_dcase(clips: SplitReader, path: Path, captions: bool = False) -> None:
    """An event's class, or else its type; with `captions`, speech and each other event's own label."""
    with atomic_writer(path) as file:
        file.write(b"filename\tonset\toffset\tevent_label\n")
        for clip in map(by_segment, clips.completed_keys()):
            name = PureWindowsPath(clip.audio_name).name
            # YouTube's ids may start with a hyphen, and must still name their files.
            name = name if re.fullmatch(r"[\w.-]+", name) else _field(name)
            rows = [
                f"{name}\t{start_s:.3f}\t{end_s:.3f}\t{label}\n"
                for start_s, end_s, label in sorted(_merged(clip, captions))
            ]
            # A clip without events has a row too, so that false alarms in it count.
            file.write("".join(rows or [f"{name}\t\t\t\n"]).encode())


def _merged(clip: Key, captions: bool) -> Iterator[tuple[float, float, str]]:
    """DCASE's tools reject events of one class that overlap or touch."""
    by_label = defaultdict(list)
    for event in clip.events:
        label = _field(_label(event, captions)) or event.type
        by_label[label].append((round(event.start_time, 3), round(event.end_time, 3)))
    return ((*span, label) for label, spans in by_label.items() for span in merged(spans))


def _label(event: Event, captions: bool) -> str:
    if captions:
        return "" if event.type == "speech" else main_label(event)
    return str(event.extra.get("class") or "")


def write_seld(clips: SplitReader, folder: Path, key: SplitReader | None = None) -> None:
    """DCASE's table for each clip, in whole degrees. Predictions number their classes as their `key` does."""
    own = _placed_classes(clips)
    if not own:
        raise SoundscapeError(
            f"{clips.location}: no event has a direction. Generate the split with audio.channels set to "
            "stereo, binaural or foa, or use `export dcase` for times alone."
        )
    classes = list(dict.fromkeys([*(_placed_classes(key) if key else ()), *own]))
    write_atomically(folder / CLASS_LIST, "".join(f"{name}\n" for name in classes))
    for clip in map(by_segment, clips.completed_keys()):
        rows = {
            (frame, classes.index(name), number, round(azimuth), round(elevation or 0))
            for number, (name, (azimuth, elevation), frames) in enumerate(sources_of(clip.events, _class))
            for frame in chain(*frames)
        }
        lines = (f"{','.join(map(str, row))}\n" for row in sorted(rows))
        write_atomically(folder / f"{clip.clip_id}.csv", "".join(lines))


def _placed_classes(clips: SplitReader) -> list[str]:
    return sorted({one.name for clip in clips.completed_keys() for one in sources_of(clip.events, _class)})


def _class(event: Event) -> str:
    return _unbroken(_label(event, captions=False)) or event.type


def _field(text: str) -> str:
    """One line that a spreadsheet shows, and doesn't run as a formula.

    Readers of this format disagree on whether a double quote starts a quoted field, so none is left.
    """
    line = _unbroken(text).replace('"', "'")
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def write_audacity(clips: SplitReader, folder: Path) -> None:
    for clip in clips:
        write_atomically(folder / f"{clip.clip_id}.txt", "".join(map(_line, clip.events)))


def _line(event: Event) -> str:
    # The type comes first, so that no label can start a spreadsheet's formula.
    who = _unbroken(f"{event.type} {event.speaker_id or ''}")
    words = _unbroken(main_label(event))
    return f"{event.start_time:.6f}\t{event.end_time:.6f}\t{f'{who}: {words}' if words else who}\n"


_JAMS_VERSION = "0.3.5"


def write_jams(clips: SplitReader, folder: Path) -> None:
    """An annotation for each type of event, in a namespace that jams ships with."""
    for stored in clips.clips():
        clip = by_segment(stored.completed_key())
        kinds = [kind for kind in EVENT_TYPES if any(event.type == kind for event in clip.events)]
        jam = {
            "file_metadata": {
                "title": clip.clip_id,
                "duration": clip.duration_s,
                "jams_version": _JAMS_VERSION,
            },
            "annotations": [_annotation(clip, kind) for kind in kinds],
            "sandbox": {"key": stored.record},
        }
        write_atomically(folder / f"{clip.clip_id}.jams", json_document(jam))


def _annotation(clip: Key, kind: str) -> dict[str, Any]:
    observations = [
        {
            "time": event.start_time,
            "duration": round(event.end_time - event.start_time, 6),
            "value": main_label(event),
            "confidence": None,
        }
        for event in clip.events
        if event.type == kind
    ]
    return {
        "namespace": "tag_open",
        "annotation_metadata": {"annotation_tools": "soundscape-gen"},
        "time": 0,
        "duration": clip.duration_s,
        "data": observations,
        "sandbox": {"event_type": kind},
    }


def write_lhotse(clips: SplitReader, path: Path) -> None:
    """A cut for each clip, with a supervision for each turn of speech."""
    has_audio = any(clips.location.has(clip.audio_name) for clip in clips)
    is_spatial = bool(split_angles(clips))
    if not has_audio:
        log.warning("%s has no audio, so its cuts have labels and no recordings.", clips.location)
    with (
        atomic_writer(path) as file,
        gzip.GzipFile("", "wb", fileobj=file, mtime=0) if path.suffix == ".gz" else nullcontext(file) as out,
    ):
        for clip in clips.clips():
            recording = _recording(clip.location, clip.key) if has_audio else None
            out.write(json_line(_cut(clip, recording, is_spatial)).encode())


def _cut(whole: SplitClip, recording: dict[str, Any] | None, is_spatial: bool) -> dict[str, Any]:
    clip = whole.key
    length_s = recording["duration"] if recording else clip.duration_s
    # Only a spatial clip's events are in all of its channels.
    is_multi = recording and is_spatial and len(recording["channel_ids"]) > 1
    channel = recording["channel_ids"] if recording and is_multi else 0
    return {
        "id": clip.clip_id,
        "start": 0,
        "duration": length_s,
        "channel": channel,
        "supervisions": [
            _supervision(clip, number, event, words, length_s) | {"channel": channel}
            for number, (event, words) in enumerate(zip(clip.events, whole.words(), strict=True))
            if event.type == "speech"
        ],
        **({"recording": recording} if recording else {}),
        "custom": {"events": whole.record["events"]},
        "type": "MultiCut" if is_multi else "MonoCut",
    }


def _supervision(clip: Key, number: int, event: Event, words: Words, length_s: float) -> dict[str, Any]:
    if event.start_time >= length_s:
        raise SoundscapeError(
            f"{clip.clip_id}: speech starts at {event.start_time:g} s, but the clip ends at {length_s:g} s. "
            "Correct the key, or get a new copy of the audio."
        )
    # In seconds of the recording, not of the supervision.
    aligned = [[word, start_s, round(min(end_s, length_s) - start_s, 8)] for word, start_s, end_s in words]
    fields = {
        "id": f"{clip.clip_id}-{number:03d}",
        "recording_id": clip.clip_id,
        "start": event.start_time,
        # A key's times are rounded outward, and Lhotse rejects a supervision that outlasts its cut.
        "duration": round(min(event.end_time, length_s) - event.start_time, 8),
        "channel": 0,
        "text": event.transcription,
        "language": event.language,
        # Lhotse takes one name for one person in the whole set, and each clip has its own speaker_1.
        "speaker": f"{clip.clip_id}-{speaker_of(event)}",
        "gender": event.gender,
        "alignment": {"word": aligned} if aligned else None,
        "custom": {
            name: value
            for name, value in {**event.to_dict(), **event.extra}.items()
            if name not in _SUPERVISION_FIELDS
        },
    }
    return {name: value for name, value in fields.items() if value is not None}


def _recording(location: Location, clip: Key) -> dict[str, Any]:
    """Measured by libsndfile, with which Lhotse will read it."""
    name = clip.audio_name
    if ".parquet/" in name:
        raise SoundscapeError(f"{location}: Lhotse can't read audio in Parquet. Export the split itself.")
    try:
        info = soundfile.info(io.BytesIO(location.read_audio_file(name)))
    except soundfile.SoundFileError as error:
        raise SoundscapeError(
            f"{location}: {name} is not a readable mp3, wav or flac file. Get a new copy of it."
        ) from error
    if packed := location.packed(name):
        command = ["tar", "-xOf", str(location.path(packed[0]).absolute()), "--", packed[1]]
        source = {"type": "command", "source": shlex.join(command)}
    else:
        source = {"type": "file", "source": str(location.path(name).absolute())}
    channels = list(range(info.channels))
    return {
        "id": clip.clip_id,
        "sources": [{**source, "channels": channels}],
        "sampling_rate": info.samplerate,
        "num_samples": info.frames,
        "duration": info.frames / info.samplerate,
        "channel_ids": channels,
    }
