"""The rules that hold for publishing a split, in whatever form."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.files import file_checksum
from soundscape_gen.formats.plan import Plan
from soundscape_gen.formats.recipe.plain_yaml import parse_yaml
from soundscape_gen.split.layout import CORRECTIONS, PLANS, RECIPE, read_plans
from soundscape_gen.split.manifest import Manifest
from soundscape_gen.split.reader import finished_manifest
from soundscape_gen.split.shards import read_file

log = logging.getLogger(__name__)

NOTICE_FILE = "NOT_FOR_REDISTRIBUTION.txt"
_GUESSABLE_SEEDS = 2**40


def publishable_manifest(split: Path, answers: bool) -> Manifest:
    if (split / NOTICE_FILE).exists():
        raise SoundscapeError(
            f"{split}: it is marked as not for redistribution ({NOTICE_FILE}), so it can't be published. "
            "Others can build it from their own licensed copy."
        )
    manifest = finished_manifest(split)
    if manifest.part:
        raise SoundscapeError(f"{split}: it is part {manifest.part[0]} of a split. `merge` the parts first.")
    check_unchanged(split, manifest, [PLANS, RECIPE, *manifest.checksums.keys() & {CORRECTIONS}])
    if unknown := sum(entry["pieces"] for entry in manifest.licenses if entry["license"] == "unknown"):
        log.warning(
            "The licence of %s is unknown. Make sure that you may publish.", counted(unknown, "piece")
        )
    recipe, _ = parse_yaml((split / RECIPE).read_bytes(), str(split / RECIPE))
    if not answers and abs(recipe["seed"]) < _GUESSABLE_SEEDS:
        log.warning(
            "The seed %d can be guessed, and whoever also has the recipe and the sources can then make the "
            "keys again. Generate a held-out test with a random --seed of 15 digits or more.",
            recipe["seed"],
        )
    return manifest


def checked_clips(split: Path, manifest: Manifest) -> Iterator[tuple[Plan, bytes]]:
    """Each clip's plan and audio file."""
    checked = None
    for plan in read_plans(split):
        name = manifest.layout.audio(plan)
        if (file := manifest.layout.shard(plan.index) if manifest.shard_clips else name) != checked:
            check_unchanged(split, manifest, [checked := file])
        yield plan, read_file(split, name)


def check_unchanged(split: Path, manifest: Manifest, names: Iterable[str]) -> None:
    """A damaged file must not be published with a fresh checksum that vouches for it."""
    for name in names:
        if not (split / name).is_file():
            raise SoundscapeError(f"{split / name}: it is missing. `rebuild` makes the split whole again.")
        if file_checksum(split / name) != manifest.checksums.get(name):
            raise SoundscapeError(
                f"{split / name}: it doesn't match its checksum in the manifest. Run `verify`: "
                "`rebuild` restores audio, and `rekey` keys."
            )
