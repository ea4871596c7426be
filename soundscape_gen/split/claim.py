"""Taking a folder for a split: an empty one, one that holds this same split, or any with --force."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.files import TEMPORARY_NAME, json_document, write_atomically
from soundscape_gen.formats.jsonl import read_json
from soundscape_gen.formats.recipe.load import load_recipe
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.split.draft import MARK, Draft, UnitRecord, remove_stale_files
from soundscape_gen.split.layout import ANSWERS, CARD, CORRECTIONS, MANIFEST, PLANS, RECIPE, WORK, read_plans
from soundscape_gen.split.lock import LOCK
from soundscape_gen.split.manifest import Manifest, SplitHeader, read_manifest

_RUN = "run.json"
_WAY_OUT = "Choose another folder with -o, or pass --force to replace it."
# What a file browser leaves in a folder that it has shown.
_LITTER = (".DS_Store", "Thumbs.db")
# The pool's fingerprint stands for these.
_NOT_COMPARED = ("clips", "sources", "exclude")


@dataclass(frozen=True)
class ExistingSplit:
    """The split that a folder holds."""

    recipe: Recipe
    about: SplitHeader
    # Of the split as it was last finished, if it ever was.
    manifest: Manifest | None
    is_finished: bool


def existing_split(folder: Path) -> ExistingSplit | None:
    manifest = read_manifest(folder) if (folder / MANIFEST).is_file() else None
    if (run := folder / WORK / _RUN).is_file():
        data = read_json(run)
        return ExistingSplit(
            load_recipe(data["recipe"]), SplitHeader(**data["about"]), manifest, is_finished=False
        )
    if manifest is None:
        return None
    return ExistingSplit(
        load_recipe(folder / RECIPE), manifest.about(), manifest, not (folder / WORK).exists()
    )


def differences(recipe: Recipe, about: SplitHeader, other: ExistingSplit) -> list[str]:
    """What makes `other` another split, apart from which of the clips it has."""
    ours, theirs = (dict(_flat(one.written())) for one in (recipe, other.recipe))
    keys = [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]
    found = [f"{key} is {theirs.get(key)}, not {ours.get(key)}" for key in keys]
    fingerprints = about.pool_fingerprint, other.about.pool_fingerprint
    if fingerprints[0] != fingerprints[1]:
        found.append("its pool has other pieces, or other speakers, languages or genders for them")
    return found


def claim(folder: Path, recipe: Recipe, about: SplitHeader, *, force: bool) -> ExistingSplit | None:
    """Decide, changing nothing. Returns the split to go on with, or None to start afresh."""
    ours = {LOCK, WORK, MARK, *_LITTER}
    content = [
        path.name
        for path in folder.iterdir()
        if path.name not in ours and not TEMPORARY_NAME.fullmatch(path.name)
    ]
    try:
        held = existing_split(folder)
    except (SoundscapeError, FileNotFoundError) as error:
        if force:
            return None
        raise SoundscapeError(
            f"{folder} holds something that can't be read as a split ({error}). {_WAY_OUT}"
        ) from error
    if held is None:
        if content and not force:
            raise SoundscapeError(
                f"{folder} holds {listing(sorted(content))}, and no split of ours. {_WAY_OUT}"
            )
        return None
    found = differences(recipe, about, held)
    if held.about.part != about.part or held.about.first_clip != about.first_clip:
        found.append(f"it is {_part(held.about)}, not {_part(about)}")
    elif _has_clips_past(folder, held, about):
        found.append(f"it has {held.about.clips:,} clips, not {about.clips:,}")
    if not found:
        # A forced run that was interrupted must not throw its own work away.
        return None if force and held.is_finished else held
    has_work = held.manifest or any((folder / WORK).glob("records/*.json"))
    if has_work and not force:
        raise SoundscapeError(f"{folder} holds another split: {listing(found, most=6)}. {_WAY_OUT}")
    return None


def begin(draft: Draft, recipe: Recipe, recipe_text: str, held: ExistingSplit | None) -> None:
    """Mark the folder as unfinished; then clear it, or make records of the clips that it has."""
    folder = draft.folder
    (folder / WORK).mkdir(exist_ok=True)
    if held is None:
        # In this order, so that no kill leaves the old clips under the new recipe.
        (folder / MANIFEST).unlink(missing_ok=True)
        (folder / WORK / _RUN).unlink(missing_ok=True)
        for path in (folder / WORK).iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if (folder / "index.html").is_file() and (folder / PLANS).is_file():
            shutil.rmtree(folder / "pages", ignore_errors=True)
        for name in (PLANS, ANSWERS, CORRECTIONS, CARD, RECIPE, "index.html"):
            (folder / name).unlink(missing_ok=True)
        remove_stale_files(folder, keep={})
    settings = {key: value for key, value in recipe.written().items() if key not in ("sources", "exclude")}
    write_atomically(
        folder / WORK / _RUN, json_document({"recipe": settings, "about": draft.about.model_dump()})
    )
    write_atomically(folder / MARK, "This split is unfinished. Run the same command again to finish it.\n")
    write_atomically(folder / RECIPE, recipe_text)
    if held and held.manifest and (folder / PLANS).is_file():
        adopt(draft, folder, held.manifest.checksums)


def adopt(draft: Draft, split: Path, checksums: dict[str, str]) -> None:
    """Make a record for each unit of a finished split that has none yet."""
    layout = draft.layout
    for unit in layout.grouped(read_plans(split)):
        name = layout.unit(unit[0].index)
        if not draft.record(name):
            draft.keep(
                name,
                UnitRecord(unit, {file: checksums[file] for file in layout.files(unit) if file in checksums}),
            )


def _has_clips_past(folder: Path, held: ExistingSplit, about: SplitHeader) -> bool:
    """Lowering the aim of an unfinished run loses nothing, unless it has got further already."""
    if held.about.clips <= about.clips:
        return False
    if held.manifest and held.manifest.clips > about.clips:
        return True
    for path in (folder / WORK).glob("records/*.json"):
        kind, _, number = path.stem.partition("_")
        if (int(number) + 1) * (about.shard_clips or 1 if kind == "shard" else 1) > about.indexes.stop:
            return True
    return False


def _part(about: SplitHeader) -> str:
    return (
        f"part {about.part[0]}/{about.part[1]}, from clip {about.first_clip}"
        if about.part
        else "a whole split"
    )


def _flat(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if key in _NOT_COMPARED:
            continue
        if isinstance(value, dict) and key != "duration":
            yield from ((f"{key}.{inner}", setting) for inner, setting in value.items())
        else:
            yield key, value
