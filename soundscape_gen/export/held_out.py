"""The files of a held-out test. They are built from a few named facts, so that nothing else can slip in."""

from typing import Any

import yaml

from soundscape_gen.split.card import licence_section, markdown_text
from soundscape_gen.split.keys import CLIP_LIST
from soundscape_gen.split.manifest import Manifest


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
