"""A scored item as a card on a score's page. The page's scripts draw it from plain data."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

from soundscape_gen.corpora.origin import has_spatial_clips
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.key import Event, Key, angles_of
from soundscape_gen.formats.key_file import segments_of
from soundscape_gen.formats.languages import english_name
from soundscape_gen.formats.records import inside
from soundscape_gen.formats.uaap import plain_language
from soundscape_gen.split.location import Location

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
    entry: dict[str, Any] = {
        "type": shortened(event.type),
        "start": event.start_time,
        "end": event.end_time,
        "fields": fields,
    }
    if angles := angles_of(event):
        fields |= {name: f"{angle:g}°" for name, angle in angles.items()}
        entry["direction"] = angles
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


_MOST_CHARACTERS = 10_000
# SoundMind's longest reference has 27,000.
_MOST_ANSWER_CHARACTERS = 50_000


class Cards:
    """Turns a corpus's results into cards. The defaults suit questions that are answered in words."""

    # Each is the name of a script in report/pages/static, or the full path of the corpus's own.
    scripts: ClassVar[tuple[str, ...]] = ("answers.js",)
    noun: ClassVar[str] = "question"
    per_page: ClassVar[int] = 1_000
    # A line of explanation for each figure and baseline, by its name.
    glossary: ClassVar[Mapping[str, str]] = {}

    def __init__(self, location: Location) -> None:
        # None for a corpus on the Hub, since a page uses no network.
        self.audio_folder = location.root if isinstance(location.root, Path) else None
        self.is_spatial = has_spatial_clips(location)

    def question(self, result: Any) -> dict[str, Any]:
        """What all models share: "id", "facts", "facets" to filter by, "audio" and what the script reads."""
        item = result.item
        return {
            "id": item.id,
            "facts": [],
            "facets": {},
            "audio": self.audio(item.audio_name),
            "asked": {"Question": shortened(item.question)},
            "reference": answer_text(item.reference_answer),
        }

    def answer(self, result: Any) -> dict[str, Any]:
        """One model's part, with its "score" from 0 to 1, or None, and its "outcomes" to filter by."""
        return {
            "score": round(result.score, 4),
            "outcomes": [result.outcome],
            "outcome": result.outcome,
            **answer_text(result.answer or ""),
        }

    def item_id(self, result: Any) -> str:
        return str(result.item.id)

    def notes(self) -> list[str]:
        return []

    def audio(self, name: str | None) -> str | None:
        """The name, if it is that of a file within the corpus's folder."""
        if not self.audio_folder or not name:
            return None
        try:
            name = inside(name)
        except SoundscapeError:
            return None
        return name if (self.audio_folder / name).is_file() else None


def facets_of(values: Mapping[str, object]) -> dict[str, list[str]]:
    return {name: [str(value)] for name, value in values.items() if value is not None}


def answer_text(text: str) -> dict[str, Any]:
    return {
        "text": shortened(text, _MOST_ANSWER_CHARACTERS),
        "is_whole": len(text) <= _MOST_ANSWER_CHARACTERS,
    }


def shortened(text: str, most: int = _MOST_CHARACTERS) -> str:
    """A model caught in a loop writes megabytes. The end is kept too, since a verdict stands there."""
    if (excess := len(text) - most) <= 0:
        return text
    half = most // 2
    return f"{text[:half]} [{excess:,} characters left out] {text[-half:]}"
