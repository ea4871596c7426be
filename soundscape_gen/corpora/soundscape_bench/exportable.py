"""The predicted events that other tools can take. Exports and the standard figures must agree on them."""

from collections.abc import Iterable

from soundscape_gen.formats.key import Event
from soundscape_gen.formats.uaap import EVENT_TYPES

_LATEST_S = 1e9


def exportable(predicted: Iterable[Event]) -> list[Event]:
    """Those with a known type and usable times, in order of time."""
    usable = (e for e in predicted if e.type in EVENT_TYPES and 0 <= e.start_time < e.end_time < _LATEST_S)
    return sorted(usable, key=lambda event: event.span)
