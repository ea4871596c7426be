"""Which audio and which keys differ between two splits."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from soundscape_gen.formats.key import Key
from soundscape_gen.formats.key_changes import Change, key_changes
from soundscape_gen.parallel import with_progress
from soundscape_gen.split.reader import SplitReader


@dataclass(frozen=True)
class SplitDiff:
    """Lists of clip ids, and each change to a key. A prediction stays valid for as long as its audio does."""

    audio_changed: list[str] = field(default_factory=list)
    key_changed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    predictions_valid: list[str] = field(default_factory=list)
    # One of the splits lacks their audio, so it wasn't compared.
    audio_missing: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def diff(
    before: str | os.PathLike[str], after: str | os.PathLike[str], *, progress: bool = False
) -> SplitDiff:
    """Compare two splits clip by clip: the bytes of the audio, and each field of the keys."""
    first, second = (
        SplitReader.open(split if isinstance(split, str) else Path(split)) for split in (before, after)
    )
    old, new = ({key.clip_id: key for key in one.checked_keys(needs_events=False)} for one in (first, second))
    found = SplitDiff(
        added=[clip for clip in new if clip not in old], removed=[clip for clip in old if clip not in new]
    )
    for clip in with_progress([clip for clip in new if clip in old], "diff", " clips", progress):
        if changes := key_changes(clip, _as_json(old[clip]), _as_json(new[clip])):
            found.key_changed.append(clip)
            found.changes.extend(changes)
        sides = (first.location, old[clip].audio_name), (second.location, new[clip].audio_name)
        if not all(location.has(name) for location, name in sides):
            found.audio_missing.append(clip)
        elif len({location.read_audio_file(name) for location, name in sides}) > 1:
            found.audio_changed.append(clip)
        else:
            found.predictions_valid.append(clip)
    return found


def _as_json(key: Key) -> dict[str, Any]:
    events = [{**event.to_dict(), **event.extra} for event in key.events]
    return {"duration": key.duration, **key.extra, "events": events}
