"""The predicted events that other tools can take. Exports and the standard figures must agree on them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from soundscape_gen.errors import Place, SoundscapeError, listing
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.problems import ProblemLog, RefusedError, shown
from soundscape_gen.formats.timed_labels import prose
from soundscape_gen.formats.timed_labels.events import (
    CLIP_FIELDS,
    RECORDING_FIELDS,
    Reading,
    TypeOf,
    has_start,
    read_event,
)
from soundscape_gen.formats.timed_labels.names import meant_type
from soundscape_gen.formats.timed_labels.tools import convert_object, convert_rows, find_text
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.scoring.predictions.chat_replies import unwrapped
from soundscape_gen.scoring.predictions.files import EventRows, Predictions, Reply, find_replies
from soundscape_gen.scoring.predictions.loose_json import check_depth
from soundscape_gen.scoring.predictions.reply_text import (
    MAX_EVENTS,
    check_size,
    find_events,
    too_large,
    without_thinking,
)

_WRAPPINGS = 6
_KNOWN_LISTS = ("events", "segments", "chunks", "transcription", "supervisions", "words")
_LATEST_S = 1e9
# Models often run a little past the end. A time in another unit runs far past it.
_FAR_PAST_RATIO, _FAR_PAST_S = 1.5, 5
# Repairs in a model's reply, but just how tables and other tools write an event.
_USUAL_ELSEWHERE = frozenset(
    {"time_as_text", "time_field_name", "label_field_name", "label_as_number", "type_from_fields"}
)


class Prediction(NamedTuple):
    events: list[Event]
    # The entries that lack a time, and so are not among the events.
    untimed: int = 0
    # False where the reply lists nothing that can be understood. An empty list is understood.
    is_readable: bool = False
    # The tool's format, where it is another than ours.
    format: str | None = None


def find_clip_replies(
    predictions: Predictions, ids: Mapping[str, str] | None, log: ProblemLog, *, needs_text: bool = True
) -> dict[str, Reply]:
    """Each clip's reply by id. It is an error if not one of them can be read."""
    replies = find_replies(predictions, ids, CLIP_FIELDS, log, has_event_rows=True)
    trial, seen, is_readable, has_events = ProblemLog(), None, False, False
    for reply in replies.values():
        prediction = read_prediction(reply, trial, outcome="")
        if prediction.is_readable and any(e.transcription or e.caption for e in prediction.events):
            return replies
        is_readable |= prediction.is_readable
        has_events |= bool(prediction.events)
        seen = seen or " of ".join(filter(None, (reply.format, prediction.format)))
    source = "predictions" if isinstance(predictions, Mapping) else str(predictions)
    if is_readable:
        if has_events and needs_text:
            message = "no event has words or a caption, which Reward and skill need. --standard scores times."
            log.add("times_only", source, message)
        return replies
    first = trial.problems[0]
    raise SoundscapeError(
        f"{source}: no reply can be read ({len(replies):,} found, as {seen or 'Python values'}). "
        f"The first, {first.where}: {first.message} A reply must list events "
        'with times, such as [{"type": "speech", "start_time": 1.5, "end_time": 3, "transcription": "Hi"}], '
        "or be Whisper's JSON, SRT, WebVTT, RTTM, SegLST, DCASE's TSV or Audacity's labels."
    )


def read_prediction(
    reply: Reply,
    log: ProblemLog,
    clip: Key | None = None,
    type_of: TypeOf | None = None,
    outcome: str = " It scores 0.",
) -> Prediction:
    """From a list, an object with `events`, a model's raw text or another tool's result.

    Of the `clip`, only the length is used. `outcome` ends the message about a reply that can't be used.
    """
    where = Place.of(reply.where)
    try:
        content = reply.read()
        tool, entries = _entries(content, Reading(where, log, clip.duration if clip else None))
    except RefusedError as refusal:
        log.add(refusal.kind, where, refusal.message + outcome)
        return Prediction([])
    _report_other_clips(entries, where, log)
    if tool or isinstance(content, EventRows):
        found = replace(log, repairs=Counter())
        events = _events(entries, where, found, type_of)
        log.repairs.update({kind: n for kind, n in found.repairs.items() if kind not in _USUAL_ELSEWHERE})
    else:
        events = _events(entries, where, log, type_of)
    if clip:
        last_s = clip.duration or max((event.end_time for event in clip.events), default=math.inf)
        report_late_times([event.end_time for event in events], clip.duration, where, log, last_s)
    is_readable = not entries or any(e.type and not math.isnan(e.end_time - e.start_time) for e in events)
    return Prediction(events, len(entries) - len(events), is_readable, tool)


def _entries(reply: object, reading: Reading) -> tuple[str | None, list[object]]:
    tool, log = None, reading.log
    if isinstance(reply, EventRows):
        reply = convert_rows(reply, reading)
    for _ in range(_WRAPPINGS):
        if isinstance(reply, str):
            check_size(reply)
            tool, reply = _from_text(reply, reading)
        if tool is None:
            reply = unwrapped(reply)
        if isinstance(reply, list | tuple):
            if reply and all(isinstance(one, dict) and not has_start(one) and _grouped(one) for one in reply):
                log.repairs["grouped_events"] += 1
                reply = [entry for group in reply for entry in _grouped(group) or ()]
            if len(reply) > MAX_EVENTS:
                raise too_large(f"{MAX_EVENTS:,} events")
            check_depth(reply)
            return tool, list(reply)
        if isinstance(reply, dict):
            # `prediction` first: a copy of a key's line with a reply added still has the key's `events`.
            if "prediction" in reply:
                reply = reply["prediction"]
            elif (grouped := _grouped(reply)) is not None:
                log.repairs["grouped_events"] += 1
                reply = grouped
            elif "events" in reply:
                reply = reply["events"]
            elif has_start(reply) and "supervisions" not in reply:
                log.repairs["events_outside_a_list"] += 1
                reply = [reply]
            elif converted := convert_object(reply, reading):
                tool, reply = converted
            elif "type" in reply:
                reply = [reply]
            elif len(reply) == 1 and isinstance(inner := next(iter(reply.values())), dict):
                reply = inner
            else:
                fields = shown(", ".join(map(str, reply)))
                message = f'the object has neither "events" nor "prediction", only {fields}.'
                raise RefusedError("unreadable_reply", message)
    raise RefusedError("unreadable_reply", f"expected a list of events, not {shown(reply)}.")


def _grouped(reply: Mapping[str, object]) -> list[object] | None:
    """The events of an object that has a list for each type, or one list under a name of its own."""
    groups, kind = {}, meant_type(reply.get("type"))
    for name, value in reply.items():
        entries = [value] if meant_type(name) and has_start(value) else value
        if isinstance(entries, list) and (any(map(has_start, entries)) or (meant_type(name) and not entries)):
            groups[name] = entries
    by_type = any(map(meant_type, groups)) or (kind and groups and not has_start(reply))
    # Typed `events` are the whole answer, and any other list repeats a part of it.
    is_whole = any(isinstance(entry, dict) and "type" in entry for entry in groups.get("events", ()))
    # JAMS's annotations have times too, but are lists of events themselves.
    if any(isinstance(entry, dict) and "namespace" in entry for entry in groups.get("annotations", ())):
        return None
    is_only_list = len(groups) == 1 and reply.keys().isdisjoint(_KNOWN_LISTS) and not has_start(reply)
    if is_whole or not (by_type or is_only_list):
        return None
    return [
        _in_group(entry, meant_type(name) or kind) for name, entries in groups.items() for entry in entries
    ]


def _in_group(entry: object, kind: str | None) -> object:
    """Within a group, `"type": "laugh"` says which burst it is."""
    if not kind or not isinstance(entry, dict) or meant_type(own := entry.get("type")):
        return entry
    return {"sound": own} | entry | {"type": kind}


def _from_text(text: str, reading: Reading) -> tuple[str | None, object]:
    # Most replies are JSON, and are spared the search.
    if not text.startswith(("[{", "{")) and prose.is_prose(answer := without_thinking(text)):
        if answer.count("\n") > 2 * MAX_EVENTS:
            raise too_large(f"{MAX_EVENTS:,} events")
        return prose.FORMAT, prose.read_prose(answer, reading)
    if not (found := find_text(text)):
        return None, find_events(text, reading.log.repairs)
    # An event has one arrow, or at most two lines.
    breaks = len(found.lines) - 1
    if max(text.count("-->") or breaks // 2, breaks // 10) > MAX_EVENTS:
        raise too_large(f"{MAX_EVENTS:,} events")
    return found.format, found.read(found.lines, reading)


def _events(entries: list[object], where: Place, log: ProblemLog, type_of: TypeOf | None) -> list[Event]:
    read = (
        read_event(entry, where.at(f"event {n}"), log, type_of) for n, entry in enumerate(entries, start=1)
    )
    return [event for event in read if event is not None]


def _report_other_clips(entries: list[object], where: str, log: ProblemLog) -> None:
    rows = [entry for entry in entries if isinstance(entry, dict)]
    field = next((name for name in RECORDING_FIELDS if rows and name in rows[0]), None)
    if field and len(names := {Path(str(row[field])).stem: None for row in rows if row.get(field)}) > 1:
        message = (
            f"its events name several recordings ({listing(map(shown, names), 3)}), and all count for "
            "this clip. If it is for all clips, give it a name that is not a clip's."
        )
        log.add("several_clips", where, message)


def report_late_times(
    ends_s: list[float], duration_s: float | None, where: str, log: ProblemLog, last_s: float = math.inf
) -> None:
    # A key without a duration says only that the clip lasts until its last event.
    length_s = duration_s or 10 * last_s
    limit_s = _FAR_PAST_RATIO * length_s + _FAR_PAST_S
    if late := [end_s for end_s in ends_s if end_s > limit_s]:
        end = f"the clip's end at {duration_s:g} s" if duration_s else "the key's last event"
        may_be_ms = length_s / 100 < max(late) / 1000 < limit_s
        unit = (
            "If these are milliseconds, give seconds" if may_be_ms else "Give seconds from the clip's start"
        )
        message = f"times run to {max(late):g} s, far past {end}. They count as given. {unit}."
        log.add("past_the_end", where, message)


def exportable(predicted: Iterable[Event]) -> list[Event]:
    """Those with a known type and usable times, in order of time."""
    usable = (e for e in predicted if e.type in EVENT_TYPES and 0 <= e.start_time < e.end_time < _LATEST_S)
    return sorted(usable, key=lambda event: event.span)
