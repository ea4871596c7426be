"""Events and their keys as a timeline takes them, on a split's page and on a score's."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from soundscape_gen.corpora.cards import shortened
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.segments import segments_of
from soundscape_gen.formats.uaap import plain_language
from soundscape_gen.languages import english_name

# In the order of their lanes.
LAYER_NAMES = {
    "speech": "Speech",
    "vocal_burst": "Vocal bursts",
    "sound_event": "Sound events",
    "music": "Music",
    "ambience": "Ambience",
}


def drawn(event: Event, more: Mapping[str, str | None] | None = None) -> dict[str, Any]:
    labels = event.labels | dict(more or {})
    fields = {name: shortened(text) for name, text in labels.items() if text}
    entry = {
        "type": shortened(event.type),
        "start": event.start_time,
        "end": event.end_time,
        "fields": fields,
    }
    pauses = [(before[1], after[0]) for before, after in pairwise(segments_of(event))]
    return {**entry, "pauses": pauses} if pauses else entry


def language_name(event: Event) -> str:
    code = plain_language(event.language)
    return english_name(code) or "unknown"


def key_facets(key: Key) -> dict[str, list[str]]:
    speech = [event for event in key.events if event.type == "speech"]
    return {
        "Language": sorted({language_name(event) for event in speech}),
        "Contains": [LAYER_NAMES[kind] for kind in dict.fromkeys(event.type for event in key.events)],
        "Speakers": [str(len({event.speaker_id for event in speech}))],
    }
