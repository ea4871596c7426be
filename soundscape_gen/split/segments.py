"""When the events of a key are active, for exports and pages."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

from soundscape_gen.formats.jsonl import read_jsonl
from soundscape_gen.formats.key import SEGMENTS, Event, Key
from soundscape_gen.formats.plan import Plan
from soundscape_gen.split.keys import SplitReader

log = logging.getLogger(__name__)

Segments = list[tuple[float, float]]


def event_segments(key: Key, plan: Plan | None) -> list[Segments]:
    """For each event: the segments in its key, or else those in its plan, or else its bounds."""
    found = []
    for number, event in enumerate(key.events):
        given = event.extra.get(SEGMENTS) or (plan.events[number].segments if plan else None)
        if (segments := _within(event, given) if given else [event.span]) is None:
            log.warning(
                "%s, event %d: its segments aren't pairs of times that run from its start to its end, "
                "so it counts as active throughout.",
                key.clip_id,
                number + 1,
            )
        found.append(segments or [event.span])
    return found


def keys_by_segment(reader: SplitReader) -> Iterator[Key]:
    """Each key with an event for each segment. Plans of format 1 have none, and aren't read."""
    path = reader.plans_path()
    first = next((plan for _, plan in read_jsonl(path)), {}) if path else {}
    has_segments = first.get("format_version", 1) != 1
    pairs = reader.keys_with_plans() if has_segments else ((key, None) for _, key in reader.located_keys())
    for key, plan in pairs:
        events = (
            event._replace(start_time=start_s, end_time=end_s)
            for event, segments in zip(key.events, event_segments(key, plan), strict=True)
            for start_s, end_s in segments
        )
        yield replace(key, events=tuple(events))


def _within(event: Event, given: object) -> Segments | None:
    try:
        segments = [(float(start_s), float(end_s)) for start_s, end_s in given]  # type: ignore[attr-defined]
    except (TypeError, ValueError, OverflowError):
        return None
    times = list(chain.from_iterable(segments))
    is_sound = (times[0], times[-1]) == event.span and all(left < right for left, right in pairwise(times))
    return segments if is_sound else None
