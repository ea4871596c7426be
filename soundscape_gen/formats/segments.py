"""When an event of a key is active, for exports and pages."""

import logging
from dataclasses import replace
from itertools import chain, pairwise

from soundscape_gen.formats.key import SEGMENTS, Event, Key

log = logging.getLogger(__name__)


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


def by_segment(key: Key) -> Key:
    """With an event for each segment."""
    events = (
        event._replace(start_time=start_s, end_time=end_s)
        for event in key.events
        for start_s, end_s in segments_of(event)
    )
    return replace(key, events=tuple(events))
