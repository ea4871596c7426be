"""One event from its fields, under UAAP's names or those of other tools."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

from soundscape_gen.errors import Place
from soundscape_gen.formats.directions import DIRECTION_FIELDS
from soundscape_gen.formats.key import EVENT_FIELDS, Event, Key, angles_of
from soundscape_gen.formats.key_file import labels_of
from soundscape_gen.formats.problems import ProblemLog, shown
from soundscape_gen.formats.text import encodable
from soundscape_gen.formats.timed_labels.names import meant_type, squeezed, with_usual_names
from soundscape_gen.formats.times import parse_time
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.formats.words import LANGUAGE_TAG, plain_words

RECORDING_FIELDS = ("clip_id", "audio", "session_id", "filename", "file_name", "file")
# Lhotse's `id` comes last, since batch results and segments have an `id` of their own.
CLIP_FIELDS = (*RECORDING_FIELDS, "id")

START_FIELDS = ("start_time", "start", "onset")
END_FIELDS = ("end_time", "end", "offset")
WORDS_FIELDS = ("text", "words", "transcript")
CLASS_FIELDS = ("label", "event_label", "class")
# A record with one of these holds a whole reply, not a single event.
WHOLE_REPLY_FIELDS = ("prediction", "response", "events", "segments", "chunks", "supervisions")

# The field in which a reader notes the `Place` of an event's fields.
PLACE = "@place"

# The columns that are read from a table.
COLUMNS = (
    *EVENT_FIELDS,
    *START_FIELDS,
    *END_FIELDS,
    *WORDS_FIELDS,
    *CLASS_FIELDS,
    *WHOLE_REPLY_FIELDS,
    *DIRECTION_FIELDS,
    "caption",
    "duration",
    "speaker",
    "error",
)


# It takes a `class_name`, and gives None for one that the split doesn't have.
TypeOf = Callable[[str], str | None]


@dataclass(frozen=True)
class Unreadable:
    """It stands in the list for an event that couldn't be parsed."""

    reason: str
    has_times: bool


@dataclass(frozen=True)
class Reading:
    """Where a result is from, where its problems go, and its clip's length if that is known."""

    where: Place
    log: ProblemLog
    duration_s: float | None
    # A prediction is read as well as it can be. In a key, nothing is guessed.
    is_key: bool = False

    def leave_out(self, number: int, line: str) -> None:
        if line.strip():
            message = f"{shown(line.strip())} has no times of its own, so it is left out."
            self.log.add("unreadable_line", self.where.on_line(number), message)


def class_name(label: str) -> str:
    return " ".join(plain_words(label))


def class_types(keys: Iterable[Key], planned: Mapping[str, Sequence[str | None]]) -> dict[str, str]:
    """The commonest type of each class, burst and caption. `planned` has each clip's classes, if known.

    It is settled for a whole split. Taken from each clip's own key, it would tell a prediction what is there.
    """
    labels: Counter[tuple[str, str]] = Counter()
    for key in keys:
        for event in key.events:
            given = event.vocal_burst, event.description, event.extra.get("class")
            labels.update((label, event.type) for label in given if isinstance(label, str))
        pairs = zip(planned.get(key.clip_id, ()), key.events, strict=False)
        labels.update((label, event.type) for label, event in pairs if label)
    names: Counter[tuple[str, str]] = Counter()
    for (label, kind), count in labels.items():
        names[class_name(label), kind] += count
    return {name: kind for name, kind in sorted(names, key=lambda pair: (names[pair], pair)) if name}


_TYPES = {name.replace("_", ""): name for name in EVENT_TYPES}
_OWN_NAMES = frozenset(EVENT_FIELDS)
_LABEL_NAMES = _OWN_NAMES - {"type", "start_time", "end_time"}
_KNOWN_NAMES = frozenset({*COLUMNS, *CLIP_FIELDS, PLACE})
_MAIN_FIELDS = {"speech": "transcription", "vocal_burst": "vocal_burst"}
_ANGLE = re.compile(r"([+-]?\d{1,4}(?:[.,]\d*)?) ?(?:[°º]|deg(?:rees?)?)? ?(?:to the )?([a-z]*)")
_SIGNS = {"azimuth": {"": 1, "left": 1, "right": -1}, "elevation": {"": 1, "up": 1, "down": -1}}


def item_name(fields: Mapping[str, Any], id_fields: Sequence[str]) -> str | None:
    """What a record calls the recording, or the item of a corpus, that it is about."""
    for name in id_fields:
        value = fields.get(name)
        if name == "id":
            # A line of OpenAI's batch results has an `id` of its own, and so has Lhotse's supervision.
            value = fields.get("custom_id", fields.get("recording_id", value) if is_event(fields) else value)
        if isinstance(value, dict):  # A column of audio.
            value = value.get("path")
        if type(value) in (str, int):
            return str(value)
    return None


def is_event(fields: Mapping[str, Any]) -> bool:
    """Whether a record is a single event. SegLST may have words without times."""
    is_whole = not fields.keys().isdisjoint(WHOLE_REPLY_FIELDS) or any(
        isinstance(value, list) and meant_type(name) for name, value in fields.items()
    )
    return not is_whole and ("words" in fields or has_start(fields))


def has_start(value: object) -> bool:
    return isinstance(value, Mapping) and not (
        value.keys().isdisjoint(START_FIELDS) and with_usual_names(value).keys().isdisjoint(START_FIELDS)
    )


def is_blank(fields: Mapping[str, Any]) -> bool:
    """DCASE gives a recording without events a row with only its name."""
    return (
        all(fields.get(column) is None for column in COLUMNS)
        and _first(with_usual_names(fields), COLUMNS) is None
    )


def read_event(entry: object, where: str, log: ProblemLog, type_of: TypeOf | None) -> Event | None:
    """None if it lacks a time."""
    if isinstance(entry, Event):
        entry = with_angles(entry)
    if isinstance(entry, dict):
        return _from_fields(entry, where, log, type_of)
    if isinstance(entry, Unreadable):
        log.add("unreadable_event", where, f"it can't be parsed ({entry.reason}).")
        return Event("", math.nan, math.nan) if entry.has_times else None
    log.add("unreadable_event", where, f"expected an object, not {shown(entry)}.")
    return None


def _from_fields(
    entry: Mapping[str, Any], where: str, log: ProblemLog, type_of: TypeOf | None
) -> Event | None:
    given, has_own_names = entry, _OWN_NAMES.issuperset(entry)
    if not has_own_names:
        entry = with_usual_names(entry)
    start, end = given.get("start_time"), given.get("end_time")
    if start is not None and end is not None:
        start_s, end_s = _seconds(start, where, log), _seconds(end, where, log)
    else:
        start, end, length = _first(entry, START_FIELDS), _first(entry, END_FIELDS), entry.get("duration")
        if start is None or (end is None and length is None):
            log.add("missing_time", where, "it lacks start_time or end_time, so it matches nothing.")
            return None
        log.repairs["time_field_name"] += 1
        start_s = _seconds(start, where, log)
        end_s = round(start_s + _seconds(length, where, log), 9) if end is None else _seconds(end, where, log)
    if not 0 <= start_s < end_s:
        _report_times(start_s, end_s, where, log)

    kind = entry.get("type")
    if kind not in EVENT_TYPES:
        kind = _type(entry, where, log, type_of)
    extra: dict[str, Any] = {}
    if not has_own_names:
        # Its further labels and its class, by which the standard figures can group events.
        extra = {
            name: value
            for name, value in given.items()
            if name not in _KNOWN_NAMES and type(value) is str and (value.isascii() or value.isprintable())
        }
        extra |= _class_of(given) | _read_angles(entry, where, log)
    if not has_own_names or (kind == "vocal_burst" and "description" in entry):
        entry = _renamed(entry, kind)
        if any(given.get(name) is None and entry.get(name) is not None for name in _LABEL_NAMES):
            log.repairs["label_field_name"] += 1
    labels = labels_of(entry, lambda name, value: _label(name, value, where, log))
    event = (
        Event._make((kind, start_s, end_s, *labels, extra)) if extra else Event(kind, start_s, end_s, *labels)
    )
    if event.transcription and LANGUAGE_TAG.search(event.transcription):
        log.repairs["language_tag"] += 1  # `words` drops it.
    return event


def _first(entry: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((value for name in names if (value := entry.get(name)) is not None), None)


def _seconds(value: object, where: str, log: ProblemLog) -> float:
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if math.isfinite(value):
                return float(value)
    elif isinstance(value, str) and (seconds := parse_time(value)) is not None:
        log.repairs["time_as_text"] += 1
        return seconds
    what = "NaN" if value != value else shown(value)
    log.add(
        "unreadable_time", where, f'{what} is not a time such as 2.5 or "00:02.5", so it matches nothing.'
    )
    return math.nan


def _report_times(start_s: float, end_s: float, where: str, log: ProblemLog) -> None:
    if end_s < start_s:
        message = f"it ends ({end_s:g}) before it starts ({start_s:g}), and matches nothing."
        log.add("reversed_time", where, message)
    elif end_s == start_s:
        log.add("zero_length", where, f"it starts and ends at {start_s:g}, and matches nothing.")
    if start_s < 0 or end_s < 0:
        log.add("negative_time", where, f"a time is negative ({start_s:g} to {end_s:g}). It counts as given.")


def _type(entry: Mapping[str, Any], where: str, log: ProblemLog, type_of: TypeOf | None) -> str:
    kind = entry.get("type")
    if known := meant_type(kind):
        log.repairs["type_spelling"] += 1
        return known
    if kind is None and (implied := _implied_type(entry, type_of)):
        log.repairs["type_from_fields"] += 1
        return implied
    message = f"the type {shown(kind)} is none of {', '.join(EVENT_TYPES)}: it matches nothing."
    log.add("unknown_type", where, message)
    return encodable(kind) if isinstance(kind, str) else ""


def _named_type(name: object) -> str | None:
    return _TYPES.get(squeezed(name)) if isinstance(name, str) else None


def _implied_type(entry: Mapping[str, Any], type_of: TypeOf | None) -> str | None:
    label = _first(entry, (*CLASS_FIELDS, "sound", "description", "caption"))
    if named := _named_type(label):
        return named
    if entry.get("vocal_burst"):
        return "vocal_burst"
    if _first(entry, ("transcription", *WORDS_FIELDS, "speaker_id", "speaker")) is not None:
        return "speech"
    if not isinstance(label, str):
        return None
    return (type_of and type_of(class_name(label))) or "sound_event"


def _renamed(entry: Mapping[str, Any], kind: str) -> Mapping[str, Any]:
    # WhisperX's `words` is a list beside `text`, and a label that only names the type says no more.
    texts = [text for name in WORDS_FIELDS if isinstance(text := entry.get(name), str)]
    label = _first(entry, CLASS_FIELDS)
    if label is None or _named_type(label):
        label = _first(entry, WORDS_FIELDS)  # What isn't text is repaired or reported later.
    if label is None and kind != "speech":
        label = entry.get("sound")
    caption = _first(entry, ("caption", "description") if kind == "vocal_burst" else ("caption",))
    others = {
        "speaker_id": entry.get("speaker"),
        _MAIN_FIELDS.get(kind, "description"): texts[0] if texts else caption or label,
    }
    if (
        kind == "speech"
        and (texts or entry.get("transcription"))
        and caption not in (*texts, entry.get("transcription"))
    ):
        others["speaking_style"] = caption  # Beside the words, a caption is about the voice.
    added = {name: value for name, value in others.items() if value is not None and entry.get(name) is None}
    return {**entry, **added}


def _class_of(entry: Mapping[str, Any]) -> dict[str, str]:
    label = entry.get("class") or _first(entry, CLASS_FIELDS)
    return {"class": encodable(label)} if isinstance(label, str) and not _named_type(label) else {}


def _label(name: str, value: object, where: str, log: ProblemLog) -> str | None:
    if isinstance(value, str):
        return encodable(value)
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        log.repairs["label_as_number"] += 1
        return str(value)
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        log.repairs["label_as_list"] += 1
        return encodable(", ".join(value))
    log.add("unreadable_label", where, f"{name} is {shown(value)} where text belongs, and counts as empty.")
    return None


def stated_angles(events: Iterable[Event]) -> tuple[str, ...]:
    """Which angles these events give. An azimuth alone is folded into ±90."""
    return next((tuple(angles) for angles in map(angles_of, events) if angles), ())


def with_angles(event: Event) -> dict[str, Any]:
    return event.to_dict() | angles_of(event)


def _read_angles(entry: Mapping[str, Any], where: str, log: ProblemLog) -> dict[str, float]:
    """In degrees from -180 to 180. An event with an angle that can't be read has no direction."""
    given = nested if isinstance(nested := entry.get("direction"), dict) else entry
    angles = {}
    for name in DIRECTION_FIELDS:
        if (value := given.get(name)) is None:
            continue
        if (degrees := _degrees(value, _SIGNS[name])) is None:
            message = f'{name} is {shown(value)}, not an angle such as -30 or "30°", so it has no direction.'
            log.add("unreadable_direction", where, message)
            return {}
        angles[name] = degrees if abs(degrees) <= 180 else round(math.remainder(degrees, 360), 9)
    return angles


def _degrees(value: object, signs: Mapping[str, int]) -> float | None:
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value) if not value < -10_000 and value < 10_000 else None
    found = isinstance(value, str) and _ANGLE.fullmatch(value.strip().lower().replace("−", "-"))
    if not found or found[2] not in signs:
        return None
    degrees = float(found[1].replace(",", "."))
    return abs(degrees) * signs[found[2]] if found[2] else degrees
