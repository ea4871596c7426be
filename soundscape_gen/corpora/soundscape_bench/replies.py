"""Turn one clip's prediction into events, leniently: what can't be understood is logged, never raised."""

import math
import re
from contextlib import suppress
from numbers import Real

from soundscape_gen.corpora.soundscape_bench.reply_text import (
    MAX_EVENTS,
    Unreadable,
    find_events,
    too_large,
)
from soundscape_gen.formats.key import Event
from soundscape_gen.formats.key_file import labels_of
from soundscape_gen.formats.problems import ProblemLog, RefusedError, shown
from soundscape_gen.formats.records import encodable
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.formats.words import LANGUAGE_TAG
from soundscape_gen.scoring.loose_json import MAX_DEPTH, TooDeepError, check_depth
from soundscape_gen.scoring.prediction_files import Reply

_TYPES = {name.replace("_", ""): name for name in EVENT_TYPES}
_TYPE_SEPARATORS = re.compile(r"[\s_\u2010-\u2015-]")
_TIME = re.compile(
    r"(?P<sign>[-+]?)(?:(?:(?P<hours>\d+):)?(?P<minutes>\d+):)?(?P<seconds>\d+(?:\.\d*)?|\.\d+)"
    r" ?(?:s|secs?|seconds?)?",
    re.IGNORECASE,
)
_LONGEST_TIME = 40
_WRAPPINGS = 4


def read_reply(reply: Reply, log: ProblemLog) -> list[Event]:
    """The events that count as predicted, from a list, an object with `events`, or a model's raw text."""
    where = reply.where
    try:
        entries = _entries(reply.read(), log)
    except TooDeepError:
        log.add("too_deep", where, f"the reply is nested past the limit of {MAX_DEPTH} levels. It scores 0.")
        return []
    except RefusedError as refusal:
        kind, message = refusal.args
        log.add(kind, where, f"{message} It scores 0.")
        return []
    events = (_event(entry, f"{where}, event {number}", log) for number, entry in enumerate(entries, start=1))
    return [event for event in events if event is not None]


def _entries(reply: object, log: ProblemLog) -> list[object]:
    for _ in range(_WRAPPINGS):
        if isinstance(reply, str):
            reply = find_events(reply, log.repairs)
        if isinstance(reply, list | tuple):
            if len(reply) > MAX_EVENTS:
                raise too_large(f"{MAX_EVENTS:,} events")
            check_depth(reply)
            return list(reply)
        if isinstance(reply, dict):
            # `prediction` first: a copy of a key's line with a reply added still has the key's `events`.
            if "prediction" in reply or "events" in reply:
                reply = reply["prediction" if "prediction" in reply else "events"]
            elif "type" in reply:
                log.repairs["events_outside_a_list"] += 1
                reply = [reply]
            else:
                raise RefusedError("unreadable_reply", 'the object has neither "events" nor "prediction".')
    raise RefusedError("unreadable_reply", f"expected a list of events, not {shown(reply)}.")


def _event(entry: object, where: str, log: ProblemLog) -> Event | None:
    if isinstance(entry, Event):
        entry = entry.to_dict()
    if isinstance(entry, Unreadable):
        log.add("unreadable_event", where, f"not valid JSON ({entry.reason}).")
        return Event("", math.nan, math.nan) if entry.has_times else None
    if not isinstance(entry, dict):
        log.add("unreadable_event", where, f"expected an object, not {shown(entry)}.")
        return None

    start, end = entry.get("start_time"), entry.get("end_time")
    if start is None or end is None:
        start, end = (
            (entry.get("start") if start is None else start),
            (entry.get("end") if end is None else end),
        )
        if start is None or end is None:
            log.add("missing_time", where, "it lacks start_time or end_time, so it is not counted.")
            return None
        log.repairs["time_field_name"] += 1
    start_s, end_s = _seconds(start, where, log), _seconds(end, where, log)
    if end_s < start_s:
        log.add(
            "reversed_time",
            where,
            f"it ends ({end_s:g}) before it starts ({start_s:g}), and matches nothing.",
        )
    elif end_s == start_s:
        log.add("zero_length", where, f"it starts and ends at {start_s:g}, and matches nothing.")
    if start_s < 0 or end_s < 0:
        log.add("negative_time", where, f"a time is negative ({start_s:g} to {end_s:g}). It counts as given.")

    kind = entry.get("type")
    labels = labels_of(entry, lambda name, value: _label(name, value, where, log))
    event = Event(kind if kind in EVENT_TYPES else _type(kind, where, log), start_s, end_s, *labels)
    if event.transcription and LANGUAGE_TAG.search(event.transcription):
        log.repairs["language_tag"] += 1  # `words` drops it.
    return event


def _seconds(value: object, where: str, log: ProblemLog) -> float:
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if math.isfinite(value):
                return float(value)
    elif isinstance(value, str) and len(value) <= _LONGEST_TIME and (time := _TIME.fullmatch(value.strip())):
        log.repairs["time_as_text"] += 1
        seconds = 3600 * int(time["hours"] or 0) + 60 * int(time["minutes"] or 0) + float(time["seconds"])
        return -seconds if time["sign"] == "-" else seconds
    what = "NaN" if value != value else shown(value)
    log.add(
        "unreadable_time", where, f'{what} is not a time such as 2.5 or "00:02.5", so it matches nothing.'
    )
    return math.nan


def _type(kind: object, where: str, log: ProblemLog) -> str:
    if isinstance(kind, str) and (known := _TYPES.get(_TYPE_SEPARATORS.sub("", kind.casefold()))):
        log.repairs["type_spelling"] += 1
        return known
    log.add(
        "unknown_type",
        where,
        f"the type {shown(kind)} is none of {', '.join(EVENT_TYPES)}: it matches nothing.",
    )
    return encodable(kind) if isinstance(kind, str) else ""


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
