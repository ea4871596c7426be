"""One clip's result from another tool, as a list of events whose fields `event_fields` knows."""

import html
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from soundscape_gen.corpora.soundscape_bench.reply_text import MAX_EVENTS, Unreadable, too_large
from soundscape_gen.formats.problems import shown
from soundscape_gen.formats.rttm import rttm_turn
from soundscape_gen.formats.times import parse_time
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.scoring.record_files import WHISPER_TSV

Entries = list[object]

_TIMING = re.compile(r"^[ \t]*(\S+)[ \t]*-->[ \t]*(\S+).*$", re.MULTILINE)
_STYLE_CODE = re.compile(r"\{\\[^{}]*\}")
# WhisperX writes `[SPEAKER_00]: ` in subtitles, and `[[SPEAKER_00]]` in Audacity's labels.
_SPEAKER = re.compile(r"\[\[([^\[\]]+)\]\]|\[([^\[\]]+)\]:|\[?(speaker[ _]?\d+)(?:\]|:)", re.IGNORECASE)
_SOUND_CUE = re.compile(r"\[([^\[\]]+)\]|\(([^()]+)\)")
_OWN_LABEL = re.compile(rf"({'|'.join(EVENT_TYPES)})(?: ([^:]+))?(?:: (.*))?")


def convert(reply: object) -> tuple[str, Entries] | None:
    """The format's name and the events, if the reply is a text or an object in another tool's format."""
    if isinstance(reply, str):
        if not reply.startswith(("[", "{")):
            for name, start, read_text in _TEXTS:
                if found := start.match(reply):
                    body = reply[found.start("body") :].partition("```")[0]
                    # An event has one arrow, or at most two lines.
                    if (body.count("-->") or body.count("\n") // 2) > MAX_EVENTS:
                        raise too_large(f"{MAX_EVENTS:,} events")
                    return name, read_text(body)
    elif isinstance(reply, Mapping):
        for name, field, read_object in _OBJECTS:
            if isinstance(reply.get(field), list):
                return name, read_object(reply)
    return None


def _subtitles(text: str) -> Entries:
    import webvtt

    entries: Entries = []

    def as_webvtt(timing: re.Match[str]) -> str:
        """The library passes over a cue whose times it can't read, so those are listed here."""
        times = [parse_time(timing[1]), parse_time(timing[2])]
        if all(time is not None and 0 <= time < 1e9 for time in times):
            return " --> ".join(str(webvtt.models.Timestamp.from_seconds(time or 0)) for time in times)
        entries.append({"type": "speech", "start_time": timing[1], "end_time": timing[2]})
        return "-->"

    # But for its commas, SRT is WebVTT without the header.
    cues = _TIMING.sub(as_webvtt, "\n".join(line.rstrip() for line in text.splitlines()))
    for cue in webvtt.from_string(cues if cues.startswith("WEBVTT") else f"WEBVTT\n\n{cues}").captions:
        said = " ".join(html.unescape(_STYLE_CODE.sub("", cue.text)).split())
        start_s, end_s = (time.in_milliseconds() / 1000 for time in (cue.start_time, cue.end_time))
        if said:
            sound = _SOUND_CUE.fullmatch(said)
            labels = {"label": sound[1] or sound[2]} if sound else _speech(said, cue.voice)
            entries.append({"start_time": start_s, "end_time": end_s, **labels})
    return entries


def _speech(text: str, speaker: str | None = None) -> dict[str, Any]:
    if named := _SPEAKER.match(text):
        speaker, text = named[named.lastindex or 0], text[named.end() :]
    return {"type": "speech", "speaker_id": speaker, "transcription": text.strip()}


def _audacity(text: str) -> Entries:
    entries: Entries = []
    for start, end, label in _three_columns(text):
        if start == "\\":  # The frequencies of the label above.
            continue
        if own := _OWN_LABEL.fullmatch(label):
            labels = {"type": own[1], "speaker_id": own[2], "text": own[3]}
        else:
            labels = _speech(label) if _SPEAKER.match(label) else {"label": label}
        entries.append({"start_time": _seconds(start), "end_time": _seconds(end), **labels})
    return entries


def _whisper_tsv(text: str) -> Entries:
    """Its times are whole milliseconds. A table with fractions, or no turn of 100 ms, is another's."""
    rows = list(_three_columns(text))[1:]
    are_whole = all(re.fullmatch(r"[0-9]{1,12}", time) for row in rows for time in row[:2])
    unit = "ms" if are_whole and any(int(end) - int(start) >= 100 for start, end, _ in rows) else ""
    return [
        {"start_time": _seconds(start + unit), "end_time": _seconds(end + unit), **_speech(said)}
        for start, end, said in rows
    ]


def _three_columns(text: str) -> Iterator[list[str]]:
    for line in text.splitlines():
        if line.strip():
            yield [" ".join(cell.split()) for cell in [*line.split("\t", 2), "", ""][:3]]


def _seconds(text: str) -> float | str | None:
    seconds = parse_time(text)
    return text or None if seconds is None else seconds


def _rttm(text: str) -> Entries:
    lines = (line for line in text.splitlines() if line.lstrip().startswith("SPEAKER"))
    return [rttm_turn(line) or Unreadable(f"not an RTTM line: {shown(line)}", False) for line in lines]


def _whisper(result: Mapping[str, Any]) -> Entries:
    """Whisper, WhisperX and OpenAI's transcriptions API."""
    language = {"language": result.get("language")}
    return [
        # The API gives each segment a type of its own.
        language | segment | ({"type": "speech"} if segment.get("type") == "transcript.text.segment" else {})
        if isinstance(segment, dict)
        else segment
        for segment in result["segments"]
    ]


def _transformers(result: Mapping[str, Any]) -> Entries:
    return [
        dict(zip(("start_time", "end_time"), _listed(chunk, "timestamp"), strict=False)) | chunk
        for chunk in _objects(result, "chunks")
    ]


def _whisper_cpp(result: Mapping[str, Any]) -> Entries:
    return [
        {"start_time": times.get("from"), "end_time": times.get("to"), **segment}
        for segment in _objects(result, "transcription")
        for times in [_object(segment, "timestamps")]
    ]


def _jams(jam: Mapping[str, Any]) -> Entries:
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


def _lhotse(cut: Mapping[str, Any]) -> Entries:
    """Speech comes from the supervisions alone, which are what Lhotse's tools change."""
    speech = [{"type": "speech"} | _object(turn, "custom") | turn for turn in _objects(cut, "supervisions")]
    return [*speech, *(e for e in _objects(_object(cut, "custom"), "events") if e.get("type") != "speech")]


def _object(parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    return value if isinstance(value := parent.get(name), dict) else {}


def _listed(parent: Mapping[str, Any], name: str) -> list[Any]:
    return list(value) if isinstance(value := parent.get(name), list | tuple) else []


def _objects(parent: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """What isn't an object stays in the list as an empty one, to be reported."""
    return [value if isinstance(value, dict) else {} for value in _listed(parent, name)]


def _starting(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\ufeff?\s*+(?:```\w*\s++)?(?P<body>{pattern})")


_TEXTS: list[tuple[str, re.Pattern[str], Callable[[str], Entries]]] = [
    ("WebVTT", _starting(r"WEBVTT\b"), _subtitles),
    ("SRT", _starting(r"(?:\d++\s++)?\d[\d:.,]*+[ \t]*-->"), _subtitles),
    ("Audacity labels", _starting(r"-?\d[\d:.,]*+\t-?\d[\d:.,]*+(?:[\t\r\n]|$)"), _audacity),
    ("Whisper TSV", _starting(WHISPER_TSV.pattern), _whisper_tsv),
    ("RTTM", _starting(r"(?:;;.*\n\s*+)*+(?:SPEAKER|SPKR-INFO)(?:[ \t]++\S++){4}[ \t]++<NA>"), _rttm),
]
_OBJECTS: list[tuple[str, str, Callable[[Mapping[str, Any]], Entries]]] = [
    ("Whisper JSON", "segments", _whisper),
    ("Whisper JSON", "chunks", _transformers),
    ("whisper.cpp JSON", "transcription", _whisper_cpp),
    ("JAMS", "annotations", _jams),
    ("Lhotse cuts", "supervisions", _lhotse),
]
