"""Read answer keys and their segments, strictly: a broken key would make every score wrong."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

from soundscape_gen.errors import InputError, Place, suggestion
from soundscape_gen.formats.key import EVENT_FIELDS, SEGMENTS, TEXT_FIELDS, WORDS, Event, Key
from soundscape_gen.formats.problems import OnFault, Problem, refuse, shown
from soundscape_gen.formats.records import read_records
from soundscape_gen.formats.text import encodable
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.formats.word_times import Word, Words, as_written

log = logging.getLogger(__name__)

_LATEST_S = 1e9
_EVENT_FIELDS = frozenset(EVENT_FIELDS)
_CLIP_FIELDS = frozenset(Key.__dataclass_fields__) - {"extra"}


def read_keys(path: Path, on_fault: OnFault = refuse) -> Iterator[tuple[Place, Key]]:
    """Each key with its place in the file."""
    for where, key in read_records(path, on_fault):
        try:
            yield where, parse_key(key, where)
        except InputError as error:
            on_fault(Problem("bad_key", error.where, error.cause))


def parse_key(key: Mapping[str, Any], where: str) -> Key:
    audio = key.get("audio")
    audio = audio if isinstance(audio, str) else None
    clip_id = key.get("clip_id")
    if clip_id is None and audio:
        clip_id = PureWindowsPath(audio).stem
    if type(clip_id) not in (str, int) or clip_id == "":
        raise InputError(where, 'the key needs a "clip_id", such as "clip_000".')
    if not isinstance(key.get("events"), list):
        raise InputError(where, 'the key needs "events", a list.')
    try:
        duration = None if key.get("duration") is None else _seconds(key, "duration")
    except ValueError as error:
        raise InputError(where, f"{error} Correct the key.") from None
    events: list[Event] = []
    try:
        for event in key["events"]:
            events.append(_event(event))
    except ValueError as error:
        place = Place.of(where).at(f"event {len(events) + 1}")
        raise InputError(place, f"{error} Correct the key.") from None
    extra = {name: value for name, value in key.items() if name not in _CLIP_FIELDS}
    return Key(encodable(str(clip_id)), duration, tuple(events), audio, extra)


def labels_of(fields: Mapping[str, Any], convert: Callable[[str, object], str | None]) -> list[Any]:
    """An event's values of TEXT_FIELDS. Any that isn't text, ready to use, goes through `convert`."""
    values = list(map(fields.get, TEXT_FIELDS))
    try:
        "".join([value for value in values if value is not None]).encode()
    except (TypeError, UnicodeEncodeError):
        return [
            None if value is None else convert(name, value)
            for name, value in zip(TEXT_FIELDS, values, strict=True)
        ]
    return values


def _event(event: object) -> Event:
    if not isinstance(event, dict):
        raise ValueError(f"expected an object, not {shown(event)}.")
    kind = event.get("type")
    if kind not in EVENT_TYPES:
        raise ValueError(f"the type is {shown(kind)}. {suggestion(str(kind), EVENT_TYPES)}")
    start, end = _seconds(event, "start_time"), _seconds(event, "end_time")
    if end <= start:
        raise ValueError(f"end_time ({end:g}) is not after start_time ({start:g}).")
    labels = labels_of(event, _label)
    if not _EVENT_FIELDS.issuperset(event):
        labels.append({name: value for name, value in event.items() if name not in _EVENT_FIELDS})
    return Event(kind, start, end, *labels)


def _label(name: str, value: object) -> str:
    if isinstance(value, str):
        return encodable(value)
    if type(value) is int and name in ("speaker_id", "age"):
        return str(value)
    raise ValueError(f"{name} must be text or null, not {shown(value)}.")


def _seconds(fields: Mapping[str, Any], name: str) -> float:
    value = fields.get(name)
    if value is None:
        raise ValueError(f"{name} is missing.")
    if not isinstance(value, (float, int)) or isinstance(value, bool) or not 0 <= value < _LATEST_S:
        raise ValueError(f"{name} must be a number of seconds, 0 or more, not {shown(value)}.")
    return float(value)


def segments_of(event: Event) -> list[tuple[float, float]]:
    """Its bounds, if it has no segments."""
    if not (given := event.extra.get(SEGMENTS)):
        return [event.span]
    try:
        segments = [(float(start_s), float(end_s)) for start_s, end_s in given]
    except (TypeError, ValueError, OverflowError):
        segments = []
    times = list(chain.from_iterable(segments))
    if times and (times[0], times[-1]) == event.span and all(left < right for left, right in pairwise(times)):
        return segments
    log.warning(
        "The segments of the %s from %g to %g s aren't pairs of times that run from its start to its end, "
        "so it counts as active throughout.",
        event.type,
        *event.span,
    )
    return [event.span]


def words_of(event: Event, planned: Words = ()) -> Words:
    """Its word times, or else those of its plan. Times of other words than its transcription's are none."""
    try:
        given = [
            Word(str(one["word"]), float(one["start_time"]), float(one["end_time"]))
            for one in event.extra.get(WORDS) or ()
        ]
    except (TypeError, ValueError, KeyError, OverflowError):
        # In another tool's key, or in one of format 2, the field may be anything.
        given = []
    return as_written(event.transcription or "", given or planned) if given or planned else ()


def by_segment(key: Key) -> Key:
    """With an event for each segment."""
    events = (
        event._replace(start_time=start_s, end_time=end_s)
        for event in key.events
        for start_s, end_s in segments_of(event)
    )
    return replace(key, events=tuple(events))
