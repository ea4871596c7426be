"""What a line of plans.jsonl adds to a key's events, for readers that have no use for the whole plan."""

from collections.abc import Mapping
from typing import Any


def planned_classes(plan: Mapping[str, Any]) -> tuple[str | None, ...]:
    """Each event's class, in key order."""
    events = plan.get("events")
    return tuple(map(_class_of, events)) if isinstance(events, list) else ()


def _class_of(event: object) -> str | None:
    for part in ("corrections", "labels"):
        if isinstance(event, dict) and isinstance(labels := event.get(part), dict) and "class" in labels:
            return labels["class"] if isinstance(labels["class"], str) else None
    return None
