"""Whole files of timed labels: which format a file has, its records, and its events by recording."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from soundscape_gen.errors import InputError, Place, SoundscapeError, listing
from soundscape_gen.formats.jsonl import MAX_JSON_BYTES, Row, json_rows, value_at
from soundscape_gen.formats.key import Event
from soundscape_gen.formats.nist import RTTM_LINE, rttm_rows, stm_rows
from soundscape_gen.formats.problems import ProblemLog, shown
from soundscape_gen.formats.records import MAX_RECORD_CHARS, csv_file_rows, gzipped_rows, parquet_rows
from soundscape_gen.formats.text import UNDECODED, file_lines, open_text, read_text
from soundscape_gen.formats.timed_labels.events import (
    CLIP_FIELDS,
    COLUMNS,
    PLACE,
    RECORDING_FIELDS,
    START_FIELDS,
    Reading,
    is_blank,
    is_event,
    item_name,
    read_event,
)
from soundscape_gen.formats.timed_labels.tools import WHISPER_TSV, convert_object, convert_rows, find_text
from soundscape_gen.formats.times import parse_time
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.storage.files import without_audio_suffix

# The files that may hold one recording's labels. Of several predictions for one, the later here is scored.
LABEL_SUFFIXES = (".json", ".rttm", ".txt", ".aud", ".lab", ".tsv", ".csv", ".srt", ".vtt", ".jams")
SNIFFED_LINES = 10

_DCASE_LINE = re.compile(r"[^\t]+\t[\d.]+\t[\d.]+\t[^\t]+")
_DCASE_COLUMNS = ("filename", "onset", "offset", "event_label")
_HEADER = re.compile(rf"\W*(?:{'|'.join(START_FIELDS)})\W", re.IGNORECASE)
# What may name a single event's recording. In one recording's list of segments, `id` only counts them.
_NAMES = (*RECORDING_FIELDS, "recording_id")
_KNOWN = "Give RTTM, STM, SegLST, DCASE's TSV, Audacity's labels, SRT, WebVTT, JAMS or Lhotse's manifests."


class Label(NamedTuple):
    event: Event
    # Inside one JSON object, such as a JAMS file, it has the event's number and not a line of its own.
    where: Place


class RecordFormat(NamedTuple):
    name: str
    # It takes the file, the fields that may name an item, and the other fields that are of use.
    read: Callable[[Path, Sequence[str], Sequence[str]], Iterator[Row]]


def read_labels(
    path: Path,
    log: ProblemLog,
    durations: Mapping[str, float] | None = None,
    cuts: dict[str, list[tuple[float, float]]] | None = None,
) -> dict[str, list[Label]]:
    """A file's events by recording. One that names no recording is about the recording of its own name.

    A label without a known type or usable times goes to `log` instead. A recording may have no events.
    The recordings' `durations` tell whole seconds from the milliseconds of Whisper's tables.
    `cuts` is given the stretches of each recording that Lhotse's cuts cover.
    """
    recordings: dict[str, list[Label]] = {}
    durations = durations or {}
    try:
        parts = list(_parts(path, log, durations))
    except OSError as error:
        raise InputError(path, f"it can't be read ({error.strerror}). Name a file of labels.") from error
    for name, where, entries, offset_s, length_s in parts:
        recording = recording_name(name or path.name, durations)
        labels = recordings.setdefault(recording, [])
        if name and length_s and cuts is not None:
            cuts.setdefault(recording, []).append((offset_s, offset_s + length_s))
        for number, entry in enumerate(entries, start=1):
            own = entry.get(PLACE) if isinstance(entry, dict) else None
            place = own if isinstance(own, Place) else where.at(f"event {number}")
            event = read_event(entry, place, log, None)
            if event and event.type in EVENT_TYPES and event.start_time < event.end_time:
                labels.append(Label(_shifted(event, offset_s), place))
    return recordings


def recording_name(name: str, known: Container[str] = ()) -> str:
    """Without its folders and suffix. Some tools add to the audio's name, as in a.mp3.srt.

    A `known` name stays whole, since that of a.mp4.wav is a.mp4.
    """
    path = PureWindowsPath(name.strip())
    name = path.stem if path.suffix.lower() in LABEL_SUFFIXES and path.name not in known else path.name
    return name if name in known else without_audio_suffix(name)


def _shifted(event: Event, offset_s: float) -> Event:
    start_s, end_s = (round(time + offset_s, 9) for time in event.span)
    return event._replace(start_time=start_s, end_time=end_s)


class _Part(NamedTuple):
    """Some of a recording's events, with times that count from `offset_s`."""

    name: str | None
    where: Place
    entries: list[Any]
    offset_s: float = 0
    # Of a cut, which covers no more than that.
    length_s: float | None = None


def _parts(path: Path, log: ProblemLog, durations: Mapping[str, float]) -> Iterator[_Part]:
    reading = Reading(Place(path), log, durations.get(recording_name(path.name, durations)), is_key=True)
    lines, known = _first_lines(path), record_format(path)
    if lines and lines[0].startswith(("{", "[")):
        with open_text(path.open("rb")) as file:
            yield from _grouped(
                json_rows(file, str(path), MAX_JSON_BYTES, MAX_JSON_BYTES), reading, durations
            )
    elif known and (known.read is not _table_rows or _is_table(lines)):
        keys = START_FIELDS if known.read is _table_rows else CLIP_FIELDS
        yield from _grouped(known.read(path, keys, (*COLUMNS, *_NAMES)), reading, durations)
    elif path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(path, f"over the limit of {MAX_JSON_BYTES >> 20} MB for one recording's labels.")
    elif found := find_text(read_text(path)):
        yield _Part(None, reading.where, found.read(found.lines, reading))
    elif lines:
        raise InputError(path, f"its format is not known: it starts with {shown(lines[0])}. {_KNOWN}")
    else:
        yield _Part(None, reading.where, [])


def _is_table(lines: list[str]) -> bool:
    """Whisper's TSV has its own reader, and one without a header may be Audacity's labels."""
    return not find_text(lines[0]) or _is_headless_dcase(lines)


def _grouped(rows: Iterable[Row], reading: Reading, durations: Mapping[str, float]) -> Iterator[_Part]:
    single_events: dict[str | None, list[dict[str, Any]]] = {}
    for where, fields, *_ in readable(map(_decoded, rows), reading.log):
        if is_event(fields):
            events = single_events.setdefault(item_name(fields, _NAMES), [])
            events += [] if is_blank(fields) else [fields | {PLACE: where}]
        elif isinstance(fields.get("events"), list):
            yield _Part(item_name(fields, CLIP_FIELDS), where, fields["events"])
        elif "sources" in fields and "sampling_rate" in fields:
            continue  # Lhotse's recording, whose labels are in another manifest.
        elif converted := convert_object(fields, Reading(where, reading.log, None)):
            name, start_s = _excerpt(fields)
            length_s = parse_time(str(fields.get("duration"))) if "supervisions" in fields else None
            yield _Part(name, where, converted[1], start_s, length_s)
        else:
            reading.log.add("unreadable_record", where, f"it holds no timed labels. {_KNOWN}")
    for name, events in single_events.items():
        own = replace(reading, duration_s=durations.get(recording_name(name, durations))) if name else reading
        yield _Part(name, reading.where, convert_rows(events, own))


def _decoded(row: Row) -> Row:
    is_garbled = any(isinstance(cell, str) and UNDECODED in cell for cell in row.fields.values())
    return row._replace(problem="not UTF-8 text") if is_garbled else row


def _excerpt(record: Mapping[str, Any]) -> tuple[str | None, float]:
    """Its recording, and where in that it starts: Lhotse's cut has a name and a time of its own."""
    name = value_at(record, "recording", "id") or value_at(record, "supervisions", 0, "recording_id")
    if isinstance(name, str):
        return name, parse_time(str(record.get("start"))) or 0
    return item_name(record, CLIP_FIELDS), 0


def record_format(path: Path) -> RecordFormat | None:
    """By the file's name, or else its first lines. None for what may be JSON."""
    lines = _first_lines(path)
    if not lines or lines[0].startswith(("{", "[")):
        return None
    if known := BY_SUFFIX.get(path.suffix.lower()):
        return known
    if any(map(RTTM_LINE.match, lines)):
        return BY_SUFFIX[".rttm"]
    is_dcase = _is_headless_dcase(lines) or lines[0].startswith("filename\t")
    return BY_SUFFIX[".tsv"] if is_dcase else None


def event_rows(path: Path, text: str, log: ProblemLog) -> list[object] | None:
    """The rows of one clip's table. None if it has no header, or is Whisper's, which has its own reader."""
    if WHISPER_TSV.match(text):
        return None
    rows: list[object] = []
    try:
        for record in readable(_table_rows(path, START_FIELDS, (*COLUMNS, *RECORDING_FIELDS)), log):
            rows.append(record.fields)
    except SoundscapeError as error:
        if not rows and not _HEADER.match(text):
            return None
        log.add("unreadable_record", path.name, f"{error} The rows from there on are left out.")
    return rows


def readable(records: Iterable[Row], log: ProblemLog) -> Iterator[Row]:
    """The others are reported, and so, once, are the columns that a table of events loses."""
    is_reported = False
    for record in records:
        if record.problem:
            log.add("unreadable_record", record.where, f"{record.problem}, so it is left out.")
            continue
        # Beside a whole reply, the other columns are about the run, and no part of the prediction.
        if record.unread and not is_reported and any(name in record.fields for name in START_FIELDS):
            is_reported = True
            message = (
                f"these columns are left out: {listing(map(shown, record.unread))}. "
                "To have one scored, name it as in an answer key, such as speaker_id or transcription."
            )
            log.add("unknown_column", record.where, message)
        yield record


def _is_headless_dcase(lines: Iterable[str]) -> bool:
    """Whether one of DCASE's rows comes before any header. The first row may be damaged."""
    for line in lines:
        if _DCASE_LINE.fullmatch(line):
            return True
        if (cells := line.split("\t")[1:]) and all(parse_time(cell) is None for cell in cells):
            break
    return False


def _first_lines(path: Path) -> list[str]:
    return [line.text for line in islice(file_lines(path, 1000), SNIFFED_LINES)]


def _table_rows(path: Path, keys: Sequence[str], columns: Sequence[str]) -> Iterator[Row]:
    if not _is_headless_dcase(_first_lines(path)):
        yield from csv_file_rows(path, keys, columns)
        return
    for number, line, _ in file_lines(path, MAX_RECORD_CHARS):
        cells = dict(zip(_DCASE_COLUMNS, line.split("\t"), strict=False))
        yield Row(Place(path, number), dict.fromkeys(_DCASE_COLUMNS) | cells)


BY_SUFFIX = {
    ".csv": RecordFormat("CSV", _table_rows),
    ".tsv": RecordFormat("TSV", _table_rows),
    ".parquet": RecordFormat("Parquet", parquet_rows),
    ".rttm": RecordFormat("RTTM", rttm_rows),
    ".stm": RecordFormat("STM", stm_rows),
    ".gz": RecordFormat("gzipped JSONL", gzipped_rows),
}
