"""README.md: the dataset card, whose front matter tells `datasets` what to load."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import yaml

from soundscape_gen.errors import counted, listing
from soundscape_gen.formats.key_schema import key_features
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.markup import latex_text, markdown_text
from soundscape_gen.formats.versions import FORMATS
from soundscape_gen.split.layout import ANSWERS, MANIFEST
from soundscape_gen.split.manifest import Manifest
from soundscape_gen.split.sharing import NOT_LEGAL_ADVICE, Sharing, uncredited_pieces
from soundscape_gen.split.statistics import Statistic, statistics

_MOST_CREDITS = 200
_MOST_LICENCES = 30
_MOST_UNCREDITED = 10
_UNCHECKED = "An earlier release wrote these, and checked no licences. Run `questions` again."
_GENERATED_FILES = """\
| `plans.jsonl` | each clip's pieces, positions and levels |
| `recipe.yaml` | the settings that made the split |
| `manifest.json` | versions, sources, licences and checksums |"""
_IMPORTED_FILES = (
    "| `manifest.json` | the types, fields and times that were labelled, licences and checksums |"
)

# For each count in the summary's `clips_with`, what those clips have.
_CONDITIONS = {
    "recorded_room": "the echoes of a recorded room",
    "simulated_room": "the echoes of a simulated room",
    "noise": "synthetic noise",
    "background": "a recorded background",
    "telephone": "a telephone line",
    "damage": "clipping, a codec or lost packets",
    "stretch": "pieces at another pitch or speed",
}
_CHANNELS = {
    "mono": "mono",
    "stereo": "stereo (left, right)",
    "binaural": "binaural (left ear, right ear)",
    "foa": "first-order ambisonic (W, Y, Z, X with SN3D weights)",
}
_DIRECTIONS = "Directions are in degrees: an azimuth of 0 is ahead, 90 is to the left, and up is positive."


def card_header(
    title: str, files: Mapping[str, str], languages: Sequence[str] = (), columns: object = None
) -> str:
    """`files` are each split's data."""
    data_files = [{"split": name, "path": path} for name, path in files.items()]
    header = {
        "pretty_name": title,
        "language": languages,
        "license": "other",
        "task_categories": ["audio-text-to-text"],
        "configs": [{"config_name": "default", "data_files": data_files}],
        "dataset_info": columns and {"features": columns},
    }
    stated = {name: value for name, value in header.items() if value}
    return f"---\n{yaml.safe_dump(stated, sort_keys=False, width=10**6)}---\n"


def _split_header(manifest: Manifest) -> str:
    summary = manifest.summary
    languages = [code for code in summary["turns_by_language"] if re.fullmatch("[a-z]{2,3}", code)]
    # Stated, because a type inferred from the first rows fails on a label that only later rows have.
    columns = key_features(
        FORMATS[manifest.format_version], summary.get("key_extra", ()), "channels" in summary
    )
    return card_header(manifest.name, {manifest.split: ANSWERS}, languages, columns)


def dataset_card(manifest: Manifest) -> str:
    clips = counted(manifest.clips, "real recording" if manifest.labelled else "mixed soundscape")
    size = f"{clips} ({manifest.summary['hours']:.2f} hours) with answer keys in LAION's UAAP schema."
    use = "They are for testing and training models that say what is heard, and when."
    return f"""{_split_header(manifest)}
# {markdown_text(manifest.name)}

{_paragraphs([f"{size} {use}", markdown_text(manifest.description)])}

```python
from datasets import load_dataset

keys = load_dataset("path/to/this/folder", split="{manifest.split}")
```

| file | what it holds |
|---|---|
| `answers.jsonl` | each clip's key, and in `audio` the path of its sound |
{_IMPORTED_FILES if manifest.labelled else _GENERATED_FILES}

{datasheet([manifest])}"""


def datasheet(manifests: Sequence[Manifest], answers: bool = True) -> str:
    """The end of a card for these splits: version, contents, method, licences, limits, citation.

    Without `answers`, it leaves out whatever tells what is in the clips or where they came from.
    """
    parts = []
    for manifest in manifests:
        of_split = f" of {markdown_text(manifest.split)}" if len(manifests) > 1 else ""
        parts += [f"## Version{of_split}", _version(manifest)]
        for table in statistics(manifest.summary, manifest.sources) if answers else ():
            parts += [f"## {table.title}{of_split}", markdown_table(table)]
        parts += [f"## Method{of_split}", markdown_text(" ".join(_how_it_was_made(manifest, answers)))]
        parts += [f"## Limits{of_split}", _bullets(_limits(manifest, answers))]
        parts += [f"## Licences and credits{of_split}", _licences(manifest, answers)]
    citations = "\n".join(map(_citation, manifests))
    how = "Add the authors, year and address of the publication, and cite the sources too."
    return _paragraphs([*parts, NOT_LEGAL_ADVICE, "## Citation", how, f"```bibtex\n{citations}\n```"]) + "\n"


def _version(manifest: Manifest) -> str:
    return (
        f"This is version `{manifest.split_version}`. A score was made with its keys if the result's "
        f"`keys_sha256` is\n`{manifest.keys_sha256}`."
    )


def _licences(manifest: Manifest, answers: bool) -> str:
    pieces = uncredited_pieces(manifest.summary) if answers else []
    note = f"Without a credit: {listing(pieces, _MOST_UNCREDITED)}. The split's manifest lists all."
    return terms_of_use(manifest, MANIFEST, [note] if pieces else [])


class Licensed(Protocol):
    """A split's manifest, or the origin of its questions."""

    @property
    def sharing(self) -> Sharing | None: ...
    @property
    def commercial_use(self) -> bool: ...
    @property
    def licenses(self) -> list[dict[str, Any]]: ...


def terms_of_use(split: Licensed, file: str | None, more_notes: Sequence[str] = ()) -> str:
    """`file` lists the licences and credits that don't fit. Without one, all are given."""
    verdict = "is allowed by the licence of every piece" if split.commercial_use else "is **not** allowed"
    shown, credits = split.licenses[: _MOST_LICENCES if file else None], _credit_lines(split.licenses, file)
    parts = [
        "" if split.sharing and split.sharing.ready else "**This audio is not ready to be shared.**",
        _bullets([*split.sharing.notes, *more_notes]) if split.sharing else _UNCHECKED,
        f"Commercial use of this split {verdict}. A licence that is unknown counts as no.",
        _licence_table(shown),
        f"`{file}` lists the other licences." if len(shown) < len(split.licenses) else "",
        credits and f"The recordings are credited to:\n\n{credits}",
    ]
    return _paragraphs(parts)


def _licence_table(licences: Iterable[Mapping[str, Any]]) -> str:
    rows = [
        [entry["license"], f"{entry['pieces']:,}", "yes" if entry["commercial_use"] else "no"]
        for entry in licences
    ]
    return markdown_table(Statistic("", ["licence", "pieces", "commercial use"], rows, 3))


def _credit_lines(licences: Iterable[Mapping[str, Any]], file: str | None = MANIFEST) -> str:
    credits = [f"{name} ({entry['license']})" for entry in licences for name in entry["attributions"]]
    if not file or (more := len(credits) - _MOST_CREDITS) <= 0:
        return _bullets(credits)
    return f"{_bullets(credits[:_MOST_CREDITS])}\n- and {more:,} more, all listed in `{file}`"


def _citation(manifest: Manifest) -> str:
    label = re.sub("[^a-z0-9]+", "-", f"{manifest.name} {manifest.split_version}".lower()).strip("-")
    made = "imported" if manifest.labelled else "made"
    note = f"Split {latex_text(manifest.split)}, version {manifest.split_version}, {made} with soundscape-gen"
    # BibTeX counts braces even after a backslash.
    title = latex_text(manifest.name.replace("{", "(").replace("}", ")"))
    return f"@misc{{{label},\n  title = {{{{{title}}}}},\n  note = {{{note}}}\n}}"


def markdown_table(table: Statistic) -> str:
    rule = "|".join("---" if index < table.text_columns else "--:" for index in range(len(table.header)))
    header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in (table.header, *table.rows))
    return "\n".join([header, f"|{rule}|", *rows])


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(line)}" for line in lines)


def _paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def _how_it_was_made(manifest: Manifest, answers: bool) -> list[str]:
    """Sentences of plain text."""
    tool = f"soundscape-gen {manifest.versions.get('soundscape-gen', '')}".strip()
    if manifest.labelled:
        covered = Labelled.from_json(manifest.labelled, MANIFEST).described()
        rates = sorted({one.sample_rate for one in manifest.recordings.values()})
        return [
            f"These are real recordings, imported with their labels by {tool}. Nothing was mixed.",
            f"They are sampled at {listing(f'{rate:,} Hz' for rate in rates)}.",
            f"Their labels cover {covered}.",
        ]
    sentences = [
        f"Each clip was mixed from labelled recordings, called pieces, by {tool}, so its key is known by "
        "construction: the times are the pieces' audible bounds, and the labels are their sources'."
    ]
    if not answers:
        return sentences
    summary, replaced = manifest.summary, manifest.replaced
    shortest, longest = summary["clip_seconds"]
    length = f"{shortest:g} s" if shortest == longest else f"from {shortest:g} to {longest:g} s"
    channels = summary.get("channels", "mono")
    sentences.append(f"The clips last {length}, and are {_CHANNELS[channels]} {listing(summary['audio'])}.")
    if channels != "mono":
        sentences.append(_DIRECTIONS)
    if conditions := [
        f"{_CONDITIONS[name]} in {counted(count, 'clip')}" for name, count in summary["clips_with"].items()
    ]:
        sentences.append(f"They have {'; '.join(conditions)}.")
    if corrected := summary["pieces_corrected"]:
        sentences.append(f"The labels of {counted(corrected, 'piece')} were corrected afterwards.")
    if replaced:
        sentences.append(
            f"After it was first made, {counted(len(replaced.pieces), 'piece')} and "
            f"{counted(len(replaced.clips), 'clip')} were replaced."
        )
    return sentences


def _limits(manifest: Manifest, answers: bool) -> list[str]:
    summary = manifest.summary
    if manifest.labelled:
        return [
            f"Only the types, fields and times that {MANIFEST} states were labelled. More may be heard.",
            "The keys are only as exact as the labels that were imported.",
            "Only the source can say how the audio was recorded and labelled, and who consented.",
        ]
    found = [
        "The scenes are artificial. Their pieces were chosen apart, so speakers needn't answer each other "
        "and sounds needn't belong together. Check on real recordings what a score says of a model.",
        "The labels are taken on trust. A source's mistake, or a sound in a piece that its label leaves "
        "out, carries over to the key.",
        "A model that was trained on the sources has heard these pieces before.",
        "Whether the speakers consented is for the sources to say.",
    ]
    if answers and summary["pieces_reused"]:
        found.append(
            f"The clips aren't independent: {summary['pieces_reused']:,} of the {summary['pieces_used']:,} "
            f"pieces recur, in up to {summary['most_clips_with_one_piece']:,} clips each."
        )
    if answers and summary["speakers"]:
        speakers = counted(summary["speakers"], "named speaker")
        genders = listing(f"{count:,} {name}" for name, count in summary["speakers_by_gender"].items())
        found.append(f"Results on speech rest on {speakers} (by gender: {genders}).")
    if answers and (models := summary["caption_models"]):
        found.append(f"Some emotions are model-labelled, by {listing(models)}.")
    return found


def released_card(manifest: Manifest) -> str:
    """As releases 0.1 and 0.2 wrote it. They kept no checksum by which to tell an edited one."""
    events = ", ".join(f"{count:,} {kind}" for kind, count in manifest.summary["events"].items())
    size = f"{manifest.clips:,} mixed soundscapes ({manifest.summary['hours']:.2f} hours)"
    return f"""{_split_header(manifest)}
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
    licences = "\n\n".join(
        filter(None, [_licence_table(manifest.licenses), _credit_lines(manifest.licenses)])
    )
    return f"""## Licences and credits

Commercial use of this split {verdict}. A licence that is unknown counts as no.
The terms of each licence, such as credit and sharing alike, apply to the clips.

{licences}
"""
