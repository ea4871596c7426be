"""Publishing a split: the rules for it, WebDataset shards, and a folder for `hf upload`."""

import hashlib
import logging
import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.directions import DIRECTION_FIELDS
from soundscape_gen.formats.jsonl import read_json
from soundscape_gen.formats.markup import markdown_text
from soundscape_gen.formats.plan import Plan
from soundscape_gen.formats.recipe.plain_yaml import parse_yaml
from soundscape_gen.formats.records import inside
from soundscape_gen.split.card import card_header, dataset_card, datasheet, released_licences
from soundscape_gen.split.corrections import corrections_text, stored_corrections
from soundscape_gen.split.layout import (
    ANSWERS,
    CARD,
    CLIP_LIST,
    CORRECTIONS,
    MANIFEST,
    MAX_MANIFEST_BYTES,
    NOTICE_FILE,
    PLANS,
    RECIPE,
    Layout,
    read_plans,
)
from soundscape_gen.split.manifest import Manifest, read_manifest
from soundscape_gen.split.publish import (
    card_checksum,
    current_manifest,
    key_document,
    listed_files,
    with_card,
    write_tables,
)
from soundscape_gen.split.reader import SplitReader
from soundscape_gen.split.shards import read_file, write_shard
from soundscape_gen.split.sharing import uncredited_pieces
from soundscape_gen.storage.files import (
    file_checksum,
    json_document,
    json_line,
    write_atomically,
    write_chunks,
)
from soundscape_gen.storage.ownership import OutputFolder

log = logging.getLogger(__name__)

GUESSABLE_SEEDS = 2**40
# The Hub takes fewer than 10,000 entries in a folder.
MOST_PER_FOLDER = 9_999
MOST_PER_SHARD = 1_000
# At 64 kbps that is 1.4 GB.
_MOST_SHARD_HOURS = 50


def clips_per_shard(clips: int, hours: float) -> int:
    return max(1, min(MOST_PER_SHARD, int(_MOST_SHARD_HOURS * clips / hours))) if hours else MOST_PER_SHARD


def write_webdataset(clips: SplitReader, folder: Path) -> None:
    lengths_s = [key.duration_s for key in clips]
    size = clips_per_shard(len(lengths_s), sum(lengths_s) / 3600)
    remaining = clips.clips(with_plans=False)

    def members() -> Iterator[tuple[str, bytes]]:
        for clip in islice(remaining, size):
            yield clip.key.clip_id + PureWindowsPath(clip.key.audio_name).suffix.lower(), clip.audio_file()
            yield f"{clip.key.clip_id}.json", json_document(clip.record).encode()

    for number, _ in enumerate(range(0, len(lengths_s), size)):
        write_shard(folder / f"shard_{number:05d}.tar", members())


def refuse_marked(split: Path) -> None:
    if (split / NOTICE_FILE).exists():
        raise SoundscapeError(
            f"{split}: it is marked as not for redistribution ({NOTICE_FILE}), so it can't be published. "
            "Others can build it from their own licensed copy."
        )


def publishable_manifest(split: Path, answers: bool) -> Manifest:
    refuse_marked(split)
    manifest = current_manifest(split)
    if manifest.part:
        raise SoundscapeError(f"{split}: it is part {manifest.part[0]} of a split. `merge` the parts first.")
    tables = [ANSWERS] if manifest.labelled else [PLANS, RECIPE]
    check_unchanged(split, manifest, [*tables, *manifest.checksums.keys() & {CORRECTIONS}])
    if unknown := sum(entry["pieces"] for entry in manifest.licenses if entry["license"] == "unknown"):
        log.warning(
            "The licence of %s is unknown. Make sure that you may publish.", counted(unknown, "piece")
        )
    if pieces := uncredited_pieces(manifest.summary):
        way_out = (
            "`import --attribution`" if manifest.labelled else "an `attribution` in `rekey --corrections`"
        )
        log.warning("%s has no credit for %s. Give it with %s.", split, listing(pieces), way_out)
    if manifest.labelled:
        return manifest
    recipe, _ = parse_yaml((split / RECIPE).read_bytes(), str(split / RECIPE))
    if not answers and abs(recipe["seed"]) < GUESSABLE_SEEDS:
        log.warning(
            "The seed %d can be guessed, and whoever also has the recipe and the sources can then make the "
            "keys again. Generate a held-out test with a random --seed of 15 digits or more.",
            recipe["seed"],
        )
    return manifest


def audio_reader(split: Path, manifest: Manifest) -> Callable[[str], bytes]:
    """It reads clips by name, in order, and checks each file or shard first."""
    check = lru_cache(1)(lambda file: check_unchanged(split, manifest, [file]))

    def read(name: str) -> bytes:
        check(name.rpartition("/")[0] if manifest.shard_clips else name)
        return read_file(split, inside(name))

    return read


def check_unchanged(split: Path, manifest: Manifest, names: Iterable[str]) -> None:
    """A damaged file must not be published with a fresh checksum that vouches for it."""
    for name in names:
        path = split / name
        if path.is_file() and file_checksum(path) == manifest.checksums.get(name):
            continue
        if manifest.labelled:
            raise SoundscapeError(f"{path}: it is missing, or was changed. Run `import` again.")
        if not path.is_file():
            raise SoundscapeError(f"{path}: it is missing. `rebuild` makes the split whole again.")
        raise SoundscapeError(
            f"{path}: it doesn't match its checksum in the manifest. Run `verify`: "
            "`rebuild` restores audio, and `rekey` keys."
        )


def held_out_manifest(split: Path, manifest: Manifest, checksums: dict[str, str]) -> dict[str, Any]:
    shown = {"format_version", "name", "split", "clips", "commercial_use", "licenses"}
    shown |= {"split_version", "keys_sha256", "sharing"}
    shown |= {"labelled"} if manifest.labelled else set()
    fields = manifest.model_dump(include=shown)
    plans = read_plans(split) if "channels" in manifest.summary else ()
    placed = next((event for plan in plans for event in plan.events if event.direction), None)
    if angles := [name for name in DIRECTION_FIELDS if getattr(placed, name, None) is not None]:
        fields |= {"channels": manifest.summary["channels"], "angles": angles}
    return {**fields, "checksums": dict(sorted(checksums.items()))}


def _held_out_opening(manifest: Manifest) -> str:
    """Releases 0.1 and 0.2 wrote the same, and their cards are recognised by it."""
    clips = "real recordings, imported" if manifest.labelled else "mixed soundscapes, made"
    return f"""{card_header(manifest.name, {manifest.split: CLIP_LIST})}
# {markdown_text(manifest.name)}

A held-out test of {manifest.clips:,} {clips} by soundscape-gen. The task is to list each
clip's speech, vocal bursts, sound events and music, with their times, in LAION's UAAP schema. The answer
keys are kept by whoever published this test.

`{CLIP_LIST}` gives each clip's `clip_id`, and in `audio` the path of its sound. To write predictions:

```sh
soundscape-gen annotate soundscape-bench path/to/this/folder --model NAME --endpoint URL -o predictions.jsonl
```

"""


def write(split: Path, folder: Path, answers: bool) -> None:
    manifest = publishable_manifest(split, answers)
    if manifest.labelled:
        _write_imported(split, manifest, folder, answers)
        return
    layout = _layout(manifest, answers)
    checksums = dict(_copy_clips(split, manifest, folder, layout, answers))
    if answers:
        _finish_split(split, manifest, folder, layout, checksums)
    else:
        clips = ((plan.clip_id, layout.audio(plan)) for plan in read_plans(split))
        _write_held_out(split, manifest, folder, clips, checksums)


def _write_imported(split: Path, manifest: Manifest, folder: Path, answers: bool) -> None:
    if manifest.clips > MOST_PER_FOLDER:
        raise SoundscapeError(f"{split}: the Hub takes fewer files in a folder. Use `export parquet`.")
    clips = {key.clip_id: inside(key.audio_name) for key in SplitReader.open(split)}
    check_unchanged(split, manifest, clips.values())
    (folder / "clips").mkdir()
    for name in [*clips.values(), *[ANSWERS, MANIFEST] * answers]:
        shutil.copyfile(split / name, folder / name)
    if answers:
        _copy_card(split, manifest, folder)
    else:
        checksums = {name: manifest.checksums[name] for name in clips.values()}
        _write_held_out(split, manifest, folder, clips.items(), checksums)


def listed_in(folder: Path) -> dict[str, str]:
    """The checksums of the split or held-out test that a folder holds. Its manifest is the record of them."""
    try:
        manifest = read_manifest(folder)
    except (SoundscapeError, OSError):
        return _listed_in_held_out(folder)
    listed = dict(listed_files(folder, manifest))
    # Corrections give answers away, so they go too, unless the user has written in the file.
    with suppress(SoundscapeError):
        listed[CORRECTIONS] = hashlib.sha256(corrections_text(stored_corrections(folder))).hexdigest()
    return listed


def _listed_in_held_out(folder: Path) -> dict[str, str]:
    try:
        manifest = Manifest.model_construct(**read_json(folder / MANIFEST, MAX_MANIFEST_BYTES))
        if not manifest.card_sha256:
            manifest = with_card(manifest, _held_out_opening(manifest) + released_licences(manifest))
        return {**manifest.checksums, CARD: manifest.card_sha256, MANIFEST: file_checksum(folder / MANIFEST)}
    except (SoundscapeError, OSError, AttributeError, KeyError, TypeError):
        return {}


def _layout(manifest: Manifest, answers: bool) -> Layout:
    """The split's own, unless that puts too much into one folder."""
    size = manifest.shard_clips
    entries = math.ceil(manifest.clips / size) if size else manifest.clips * (2 if answers else 1)
    if entries > MOST_PER_FOLDER:
        size = clips_per_shard(manifest.clips, manifest.summary["hours"])
        size = max(size, math.ceil(manifest.clips / MOST_PER_FOLDER))
        log.info("The Hub limits the files in a folder, so the clips go into shards of %d.", size)
    return Layout(size)


def _copy_clips(
    split: Path, manifest: Manifest, folder: Path, layout: Layout, answers: bool
) -> Iterator[tuple[str, str]]:
    """Each file's name and checksum. Shards are packed anew, since the split's own hold keys and stems."""
    read = audio_reader(split, manifest)

    def files(unit: list[Plan]) -> Iterator[tuple[str, bytes]]:
        for plan in unit:
            yield layout.audio(plan), read(manifest.layout.audio(plan))
            if answers:
                yield layout.key(plan), key_document(plan)

    for unit in layout.grouped(read_plans(split)):
        if layout.shard_clips:
            members = ((PurePosixPath(name).name, data) for name, data in files(unit))
            yield (shard := layout.shard(unit[0].index)), write_shard(folder / shard, members)
        else:
            yield from ((name, write_atomically(folder / name, data)) for name, data in files(unit))


def _finish_split(
    split: Path, manifest: Manifest, folder: Path, layout: Layout, checksums: dict[str, str]
) -> None:
    check_unchanged(split, manifest, [ANSWERS])
    for name in manifest.checksums.keys() & {RECIPE, CORRECTIONS}:
        shutil.copyfile(split / name, folder / name)
        checksums[name] = manifest.checksums[name]
    write_tables(OutputFolder(folder), layout, read_plans(split), checksums)
    changes = {"shard_clips": layout.shard_clips, "stems_per": None}
    published = manifest.model_copy(update={**changes, "checksums": dict(sorted(checksums.items()))})
    write_atomically(
        folder / MANIFEST, json_document(with_card(published, dataset_card(published)).model_dump())
    )
    _copy_card(split, published, folder)


def _copy_card(split: Path, manifest: Manifest, folder: Path) -> None:
    """It is the user's to edit."""
    card = (split / CARD).read_bytes() if _has_edited_card(split) else dataset_card(manifest)
    write_atomically(folder / CARD, card)


def _has_edited_card(split: Path) -> bool:
    return (split / CARD).is_file() and file_checksum(split / CARD) != card_checksum(read_manifest(split))


def _write_held_out(
    split: Path, manifest: Manifest, folder: Path, clips: Iterable[tuple[str, str]], checksums: dict[str, str]
) -> None:
    lines = (json_line({"clip_id": clip_id, "audio": audio}) for clip_id, audio in clips)
    checksums[CLIP_LIST] = write_chunks(folder / CLIP_LIST, map(str.encode, lines))
    text = _held_out_opening(manifest) + datasheet([manifest], answers=False)
    card = {"card_sha256": write_atomically(folder / CARD, text)}
    write_atomically(folder / MANIFEST, json_document(card | held_out_manifest(split, manifest, checksums)))
    if _has_edited_card(split):
        log.warning("The card is a new one: edits to %s might give answers away.", split / CARD)
