"""The card as releases 0.1 and 0.2 wrote it. They kept no checksum by which to tell an edited one."""

from soundscape_gen.formats.markup import markdown_text
from soundscape_gen.split.card import credit_lines, licence_table, split_header
from soundscape_gen.split.manifest import Manifest


def released_card(manifest: Manifest) -> str:
    events = ", ".join(f"{count:,} {kind}" for kind, count in manifest.summary["events"].items())
    size = f"{manifest.clips:,} mixed soundscapes ({manifest.summary['hours']:.2f} hours)"
    return f"""{split_header(manifest)}
# {markdown_text(manifest.name)}

{size} with answer keys in LAION's UAAP schema,
made by soundscape-gen. Each clip was put together from labelled pieces, so its key is known by construction:
the times are audible bounds, and the labels are those of the pieces' sources.

Events: {events}.

```python
from datasets import load_dataset

keys = load_dataset("path/to/this/folder", split="{manifest.split}")
```

| file | what it holds |
|---|---|
| `answers.jsonl` | each clip's key, and in `audio` the path of its sound |
| `plans.jsonl` | each clip's pieces, positions and levels |
| `recipe.yaml` | the settings that made the split |
| `manifest.json` | versions, sources, licences and checksums |

{released_licences(manifest)}"""


def released_licences(manifest: Manifest) -> str:
    verdict = "is allowed by the licence of every piece" if manifest.commercial_use else "is **not** allowed"
    licences = "\n\n".join(filter(None, [licence_table(manifest.licenses), credit_lines(manifest.licenses)]))
    return f"""## Licences and credits

Commercial use of this split {verdict}. A licence that is unknown counts as no.
The terms of each licence, such as credit and sharing alike, apply to the clips.

{licences}
"""
