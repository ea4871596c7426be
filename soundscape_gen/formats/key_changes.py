"""How one version of a clip's key differs from another, field by field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any


@dataclass(frozen=True)
class Change:
    """`event` counts from 0, and is None for a field of the clip.

    An event that only one key has is a change of the field "event", from or to None. One that was removed
    has its number in the earlier key, and any other that in the later.
    """

    clip_id: str
    event: int | None
    field: str
    before: Any
    after: Any


def key_changes(clip_id: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    """Of two keys as JSON. A field that is missing counts as null."""
    old, new = before.get("events"), after.get("events")
    if not (_is_event_list(old) and _is_event_list(new)):
        return list(_fields(clip_id, None, before, after))
    changes = list(_fields(clip_id, None, {**before, "events": None}, {**after, "events": None}))
    old, new = before["events"], after["events"]
    for one, other in () if old == new else _pairs(old, new):
        if one is None or other is None:
            events = None if one is None else old[one], None if other is None else new[other]
            changes.append(Change(clip_id, one if other is None else other, "event", *events))
        else:
            changes += _fields(clip_id, other, old[one], new[other])
    return changes


def _is_event_list(events: object) -> bool:
    return isinstance(events, list) and all(isinstance(event, dict) for event in events)


def _fields(
    clip_id: str, event: int | None, before: Mapping[str, Any], after: Mapping[str, Any]
) -> Iterator[Change]:
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield Change(clip_id, event, name, before.get(name), after.get(name))


def _pairs(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[tuple[int | None, int | None]]:
    """Events at the same times are paired first, so that one more doesn't shift all that follow it."""
    old_spans, new_spans = (
        [repr([event.get(name) for name in ("type", "start_time", "end_time")]) for event in events]
        for events in (old, new)
    )
    matcher = SequenceMatcher(None, old_spans, new_spans, autojunk=False)
    for _, start, stop, new_start, new_stop in matcher.get_opcodes():
        left = list(range(new_start, new_stop))
        for one in range(start, stop):
            other = next((other for other in left if new[other].get("type") == old[one].get("type")), None)
            if other is not None:
                left.remove(other)
            yield one, other
        yield from ((None, other) for other in left)
