"""One clip's result from another tool, as a list of events whose fields `read_event` knows."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from soundscape_gen.errors import InputError, Place
from soundscape_gen.formats.jsonl import list_at
from soundscape_gen.formats.nist import RTTM_LINE, holds_no_turn, rttm_turn
from soundscape_gen.formats.problems import shown
from soundscape_gen.formats.timed_labels.events import (
    CLASS_FIELDS,
    PLACE,
    RECORDING_FIELDS,
    Reading,
    Unreadable,
)
from soundscape_gen.formats.timed_labels.subtitles import (
    event_labels,
    has_no_words,
    read_subtitles,
    split_speaker,
)
from soundscape_gen.formats.times import parse_time
from soundscape_gen.formats.uaap import EVENT_TYPES

Entries = list[object]

WHISPER_TSV = re.compile(r"start\tend\ttext(?:[\r\n]|$)")
_OWN_LABEL = re.compile(rf"({'|'.join(EVENT_TYPES)})(?: ([^:]+))?(?:: (.*))?")
_FENCE = re.compile(r"^[ \t]*+```\w*+|```[ \t]*+$", re.MULTILINE)
_JSON_OR_THOUGHT = re.compile(r"""\{\s*+["']?\w{1,100}["']?\s*+:|</?think""", re.IGNORECASE)
# A segment with one of these says for itself what it is.
_OWN_LABELS = ("type", "transcription", "vocal_burst", "description", *CLASS_FIELDS)
_WHOLE_NUMBER = re.compile(r"[0-9]{1,12}(?:\.0)?")  # pandas saves 1500 as 1500.0.
_WHISPER_COLUMNS = {"start", "end", "speaker", "text", PLACE, *RECORDING_FIELDS}
# Any line but an empty one, a cue's number or an RTTM's comment.
_SNIFFED_LINE = re.compile(r"^[ \t]*+(?!\d++[ \t]*+$|;;)(.+)", re.MULTILINE)
_SNIFFED_LINES = 10


class LabelText(NamedTuple):
    """A text in a known format, which `read` turns into events."""

    format: str
    lines: list[str]
    read: Callable[[list[str], Reading], Entries]


def convert_object(result: Mapping[str, Any], reading: Reading) -> tuple[str, Entries] | None:
    """The format's name and the events, if the object is in another tool's format."""
    for name, field, read_object in _OBJECTS:
        if isinstance(result.get(field), list):
            if not result[field] and isinstance(text := result.get("text"), str) and text.strip():
                # To be reported for its lack of times.
                return name, _transcribed({"text": text}, reading)
            return name, read_object(result, reading)
    return None


def convert_rows(rows: list[Any], reading: Reading) -> Entries:
    """The rows of a table. Whisper's TSV and whisper.cpp's CSV are in whole milliseconds.

    A table with their columns is another's if most rows have fractions, if no turn would last 100 ms, or if
    its times fit the clip as seconds.
    """
    if not any("text" in row for row in rows if isinstance(row, dict)) or not all(
        row.keys() <= _WHISPER_COLUMNS for row in rows
    ):
        return rows
    cells = [(row.get("start") or "", row.get("end") or "") for row in rows]
    # JSONL and Parquet hold numbers, not text, and are not Whisper's tables.
    is_text = all(isinstance(cell, str) for pair in cells for cell in pair)
    whole = [(float(a), float(b)) for a, b in cells if is_text and all(map(_WHOLE_NUMBER.fullmatch, (a, b)))]
    longest_s = 2 * (reading.duration_s or 0)
    if 2 * len(whole) >= len(rows) and any(end - start >= 100 and end > longest_s for start, end in whole):
        if reading.is_key and reading.duration_s is None:
            raise InputError(
                reading.where,
                "its times are whole numbers, which may be seconds or, as in Whisper's tables, milliseconds. "
                "For seconds, name the columns start_time and end_time. Or `import` it with its audio.",
            )
        rows = [
            row | {"start": _seconds(start, "ms"), "end": _seconds(end, "ms")}
            for row, (start, end) in zip(rows, cells, strict=True)
        ]
    return [event for row in rows for event in _transcribed(row, reading)]


def find_text(reply: str) -> LabelText | None:
    if reply.startswith(("[", "{")):
        return None
    text = _FENCE.sub("", reply.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    # A title or a damaged line may come first. A model's notes before its JSON are not such a file.
    count = 1 if _JSON_OR_THOUGHT.search(text) else _SNIFFED_LINES
    for line in islice(_SNIFFED_LINE.finditer(text), count):
        for name, pattern, read_lines in _TEXTS:
            if pattern.match(line[1]):
                return LabelText(name, text.split("\n"), read_lines)
    return None


def _audacity(lines: list[str], reading: Reading) -> Entries:
    entries: Entries = []
    for where, start, end, label in _three_columns(lines, reading):
        own = _OWN_LABEL.fullmatch(label)
        # "music playing" is a class, not music with a speaker.
        if own and (own[1] in ("speech", "vocal_burst") or own[3] or not own[2]):
            labels = [{"type": own[1], "speaker_id": own[2], "text": own[3]}]
        elif split_speaker(label)[0] or has_no_words(label):
            labels = event_labels(label, None, reading.log.repairs)
        else:
            labels = [{"label": label}]
        entries += [
            {"start_time": _seconds(start), "end_time": _seconds(end), PLACE: where, **one} for one in labels
        ]
    return entries


def _whisper_tsv(lines: list[str], reading: Reading) -> Entries:
    rows = _three_columns(["" if WHISPER_TSV.match(line.lstrip()) else line for line in lines], reading)
    return convert_rows(
        [dict(zip((PLACE, "start", "end", "text"), row, strict=True)) for row in rows], reading
    )


def _three_columns(lines: list[str], reading: Reading) -> Iterator[tuple[Place, str, str, str]]:
    for number, line in enumerate(lines, start=1):
        start, end, text = (" ".join(cell.split()) for cell in [*line.split("\t", 2), "", ""][:3])
        if start == "\\":  # In Audacity's labels, the frequencies of the one above.
            continue
        if parse_time(start) is None and parse_time(end) is None:
            reading.leave_out(number, line)
        else:
            yield reading.where.on_line(number), start, end, text


def _seconds(text: str, unit: str = "") -> float | str | None:
    seconds = parse_time(text + unit)
    return text or None if seconds is None else seconds


def _rttm(lines: list[str], reading: Reading) -> Entries:
    entries: Entries = []
    for number, line in enumerate(map(str.strip, lines), start=1):
        if turn := rttm_turn(line):
            entries.append(turn | {PLACE: reading.where.on_line(number)})
        elif line.startswith("SPEAKER"):
            entries.append(Unreadable(f"not an RTTM line: {shown(line)}", False))
        elif not holds_no_turn(line):
            reading.leave_out(number, line)
    return entries


def _transcribed(segment: dict[str, Any], reading: Reading) -> Entries:
    """The events of a recogniser's segment, whose text may be a sound or silence."""
    text = segment.get("text")
    if not isinstance(text, str) or any(map(segment.get, _OWN_LABELS)):
        return [segment]
    speaker = segment.get("speaker_id", segment.get("speaker"))
    rest = {name: segment[name] for name in segment if name not in ("text", "words", "speaker", "speaker_id")}
    return [
        (rest if "type" in labels else rest | {"language": None}) | labels
        for labels in event_labels(text, speaker, reading.log.repairs)
    ]


def _whisper(result: Mapping[str, Any], reading: Reading) -> Entries:
    """Whisper, WhisperX and OpenAI's transcriptions API."""
    entries: Entries = []
    for segment in result["segments"]:
        if isinstance(segment, dict):
            # The API gives each segment a type of its own.
            untyped = {"type": None} if segment.get("type") == "transcript.text.segment" else {}
            entries += _transcribed({"language": result.get("language")} | segment | untyped, reading)
        else:
            entries.append(segment)
    return entries


def _transformers(result: Mapping[str, Any], reading: Reading) -> Entries:
    chunks = _with_speakers(_objects(result, "chunks"), _objects(result, "speakers"))
    spans = [[*list_at(chunk, "timestamp"), None, None][:2] for chunk in chunks]
    next_starts = [*(start for start, _ in spans[1:]), reading.duration_s]
    entries: Entries = []
    for chunk, (start, end), next_start in zip(chunks, spans, next_starts, strict=False):
        # Whisper gives no end where the audio stops in mid-sentence.
        event = {"start_time": start, "end_time": end} | chunk
        if end is None and isinstance(start, int | float):
            event["end_time"] = _open_end(start, next_start, reading)
        entries += _transcribed(event, reading)
    return entries


def _open_end(start_s: float, next_start: object, reading: Reading) -> float:
    if isinstance(next_start, int | float) and next_start > start_s:
        reading.log.repairs["open_end"] += 1
        return next_start
    message = (
        f"the chunk that starts at {shown(start_s)} has no end, and neither the next chunk nor the clip's "
        "duration gives one, so it matches nothing. Give it an end."
    )
    reading.log.add("unknown_end", reading.where, message)
    return start_s


def _with_speakers(chunks: list[dict[str, Any]], speakers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """insanely-fast-whisper repeats the chunks under `speakers`, but for those after the last turn."""
    turns = [turn for turn in speakers if "timestamp" in turn and "text" in turn]
    repeated = sum(len(_letters(turn)) for turn in turns)
    for number, chunk in enumerate(chunks):
        if repeated <= 0:
            return turns + chunks[number:]
        repeated -= len(_letters(chunk))
    return turns


def _letters(chunk: Mapping[str, Any]) -> str:
    return "".join(str(chunk.get("text")).split())


def _whisper_cpp(result: Mapping[str, Any], reading: Reading) -> Entries:
    language = _object(result, "result").get("language")
    return [
        event
        for segment in _objects(result, "transcription")
        for times in [_object(segment, "timestamps")]
        for event in _transcribed(
            {"start_time": times.get("from"), "end_time": times.get("to"), "language": language, **segment},
            reading,
        )
    ]


def _jams(jam: Mapping[str, Any], reading: Reading) -> Entries:
    """Scaper's values are objects with a `label`."""
    return [
        {
            "type": _object(annotation, "sandbox").get("event_type"),
            "start_time": observation.get("time"),
            "duration": observation.get("duration"),
            # Ours are words or captions, not classes.
            "text" if "event_type" in _object(annotation, "sandbox") else "label": (
                _object(observation, "value").get("label", observation.get("value"))
            ),
        }
        for annotation in _objects(jam, "annotations")
        for observation in _objects(annotation, "data")
    ]


def _lhotse(cut: Mapping[str, Any], reading: Reading) -> Entries:
    """Speech comes from the supervisions alone, which are what Lhotse's tools change."""
    speech = [{"type": "speech"} | _object(turn, "custom") | turn for turn in _objects(cut, "supervisions")]
    return [*speech, *(e for e in _objects(_object(cut, "custom"), "events") if e.get("type") != "speech")]


def _object(parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    return value if isinstance(value := parent.get(name), dict) else {}


def _objects(parent: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """What isn't an object stays in the list as an empty one, to be reported."""
    return [value if isinstance(value, dict) else {} for value in list_at(parent, name)]


# Each format, with a line by which it is known.
_TEXTS: list[tuple[str, re.Pattern[str], Callable[[list[str], Reading], Entries]]] = [
    ("WebVTT", re.compile(r"WEBVTT\b"), read_subtitles),
    ("SRT", re.compile(r"(?:\d++\s++)?\d[\d:.,]*+[ \t]*-->"), read_subtitles),
    ("Audacity labels", re.compile(r"-?\d[\d:.,Ee+-]*+ *\t *-?\d[\d:.,Ee+-]*+ *(?:\t|$)"), _audacity),
    ("Whisper TSV", WHISPER_TSV, _whisper_tsv),
    ("RTTM", RTTM_LINE, _rttm),
]
_OBJECTS: list[tuple[str, str, Callable[[Mapping[str, Any], Reading], Entries]]] = [
    ("Whisper JSON", "segments", _whisper),
    ("Whisper JSON", "chunks", _transformers),
    ("whisper.cpp JSON", "transcription", _whisper_cpp),
    ("JAMS", "annotations", _jams),
    ("Lhotse cuts", "supervisions", _lhotse),
]
