"""What a line of plans.jsonl adds to a key's events, for readers that have no use for the whole plan."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import read_jsonl
from soundscape_gen.formats.key import Key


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


def with_planned_extras(keys: Iterable[Key], path: Path | None) -> Iterator[Key]:
    """Each key, with what only its plan in `path` holds added to its events' `extra`."""
    plans = (plan for _, plan in read_jsonl(path)) if path else iter(())
    for clip in keys:
        # Keys may have been taken out of answers.jsonl, so plans without one are passed over.
        plan = next((plan for plan in plans if plan.get("clip_id") == clip.clip_id), {})
        if not any(extras := planned_extras(plan)):
            yield clip
            continue
        if len(extras) != len(clip.events):
            raise SoundscapeError(
                f"{path}: the plan of {clip.clip_id} has other events than its key, so their "
                "classes and segments are unknown. `rekey` writes the keys again from the plans."
            )
        pairs = zip(clip.events, extras, strict=True)
        events = (event._replace(extra={**extra, **event.extra}) for event, extra in pairs)
        yield replace(clip, events=tuple(events))


def _class_of(event: object) -> str | None:
    for part in ("corrections", "labels"):
        if isinstance(event, dict) and isinstance(labels := event.get(part), dict) and "class" in labels:
            return labels["class"] if isinstance(labels["class"], str) else None
    return None
