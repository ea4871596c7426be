"""The files of a held-out test. They are built from a few named facts, so that nothing else can slip in."""

from typing import Any

import yaml

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import read_jsonl
from soundscape_gen.split.card import licence_section, markdown_text
from soundscape_gen.split.layout import ANSWERS
from soundscape_gen.split.location import Location
from soundscape_gen.split.manifest import Manifest

CLIP_LIST = "clips.jsonl"


def is_held_out(location: Location) -> bool:
    if location.file:
        return location.file == CLIP_LIST
    return location.has(CLIP_LIST) and not location.has(ANSWERS)


def held_out_clips(location: Location) -> dict[str, str] | None:
    """Each clip's audio by its id; None if this is not a held-out test."""
    if not is_held_out(location):
        return None
    path, clips = location.path(CLIP_LIST), dict[str, str]()
    for number, line in read_jsonl(path):
        clip_id, audio = line.get("clip_id"), line.get("audio")
        if not isinstance(clip_id, str) or not isinstance(audio, str) or clip_id in clips:
            raise SoundscapeError(
                f'{path}, line {number}: each line needs a "clip_id" of its own, and a path in "audio".'
            )
        clips[clip_id] = audio
    return clips


def held_out_manifest(manifest: Manifest, checksums: dict[str, str]) -> dict[str, Any]:
    shown = {"format_version", "name", "split", "clips", "commercial_use", "licenses"}
    return {**manifest.model_dump(include=shown), "checksums": dict(sorted(checksums.items()))}


def held_out_card(manifest: Manifest) -> str:
    header = {
        "pretty_name": manifest.name,
        "license": "other",
        "task_categories": ["audio-text-to-text"],
        "configs": [{"config_name": "default", "data_files": [{"split": manifest.split, "path": CLIP_LIST}]}],
    }
    return f"""---
{yaml.safe_dump(header, sort_keys=False, default_style=None, width=10**6)}---

# {markdown_text(manifest.name)}

A held-out test of {manifest.clips:,} mixed soundscapes, made by soundscape-gen. The task is to list each
clip's speech, vocal bursts, sound events and music, with their times, in LAION's UAAP schema. The answer
keys are kept by whoever published this test.

`{CLIP_LIST}` gives each clip's `clip_id`, and in `audio` the path of its sound. To write predictions:

```sh
soundscape-gen annotate soundscape-bench path/to/this/folder --model NAME --endpoint URL -o predictions.jsonl
```

{licence_section(manifest)}"""
