"""What a line of plans.jsonl adds to a key's events, for readers that have no use for the whole plan."""

from collections.abc import Mapping
from typing import Any


def planned_classes(plan: Mapping[str, Any]) -> tuple[str | None, ...]:
    """Each event's class, in key order."""
    events = plan.get("events")
    return tuple(map(_class_of, events)) if isinstance(events, list) else ()


def planned_extras(plan: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each event's class and segments, where it has them, in key order."""
    events = plan.get("events")
    extras = [
        {"class": _class_of(event), "segments": isinstance(event, dict) and event.get("segments")}
        for event in (events if isinstance(events, list) else ())
    ]
    return [{name: value for name, value in extra.items() if value} for extra in extras]


def _class_of(event: object) -> str | None:
    for part in ("corrections", "labels"):
        if isinstance(event, dict) and isinstance(labels := event.get(part), dict) and "class" in labels:
            return labels["class"] if isinstance(labels["class"], str) else None
    return None
