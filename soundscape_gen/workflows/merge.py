"""Parts → the split that a single run would have written."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.plan import Plan
from soundscape_gen.formats.recipe.load import PathLike
from soundscape_gen.parallel import progress_bar
from soundscape_gen.split.claim import Run, differing
from soundscape_gen.split.corrections import Corrections, add_corrections, stored_corrections
from soundscape_gen.split.draft import Draft, UnitRecord
from soundscape_gen.split.layout import PLANS, read_plans
from soundscape_gen.split.manifest import Replacements
from soundscape_gen.split.reader import Split, finished_manifest
from soundscape_gen.split.shards import file_chunks
from soundscape_gen.split.writer import SplitWriter
from soundscape_gen.storage.files import file_checksum, local_path, write_chunks

log = logging.getLogger(__name__)


def merge(
    parts: Iterable[PathLike], output: PathLike, *, force: bool = False, progress: bool = False
) -> Split:
    """Join the folders that `generate(part=...)` wrote, given in any order. They are left as they are."""
    runs, folder = _in_order([local_path(part) for part in parts]), local_path(output)
    first, folders = runs[0], [run.folder for run in runs]
    if folder.exists() and any(map(folder.samefile, folders)):
        raise SoundscapeError(f"{folder} is one of the parts. Name a new folder with -o.")
    corrections = _corrections(folders)
    replaced = Replacements(
        pieces=sorted({piece for run in runs for piece in run.header.replaced.pieces}),
        clips=dict(sorted(clip for run in runs for clip in run.header.replaced.clips.items())),
    )
    whole = {"first_clip": 0, "clips": first.recipe.clips, "part": None, "replaced": replaced}
    with SplitWriter.open(folder, force=force) as writer:
        header = writer.claim(first.recipe, first.header.model_copy(update=whole), copy_of=first.folder)
        draft = writer.begin(first.recipe, header, folders, copy_of=first.folder)
        add_corrections(folder, corrections)
        with progress_bar(header.clips, "merge", " clips", progress) as bar:
            for run in runs:
                for unit in draft.layout.grouped(read_plans(run.folder)):
                    _copy(unit, run, draft)
                    bar.update(len(unit))
        writer.finish()
    if any(run.header.replaced.pieces != replaced.pieces for run in runs):
        used = {piece.source for plan in read_plans(folder) for piece in plan.pieces}
        if left := sorted(used.intersection(replaced.pieces)):
            log.warning(
                "Replaced in one part, and still used in another: %s. Run `replace --piece` on %s too.",
                *(listing(left), folder),
            )
    return Split(folder)


def _in_order(folders: list[Path]) -> list[Run]:
    if not folders:
        raise SoundscapeError("Name the folders of the parts to merge.")
    runs: dict[int, Run] = {}
    for folder in folders:
        manifest = finished_manifest(folder)
        run = Run.read(folder, manifest)
        if run is None or manifest.part is None:
            raise SoundscapeError(
                f"{folder} is a whole split, not a part. Parts come from `generate --part K/N`."
            )
        if file_checksum(folder / PLANS) != manifest.checksums.get(PLANS):
            raise SoundscapeError(f"{folder / PLANS} doesn't match its checksum. Generate that part again.")
        first, (number, total) = next(iter(runs.values()), run), manifest.part
        if found := run.differences(first.recipe, first.header) + differing(_shared(first), _shared(run)):
            raise SoundscapeError(f"{folder} is of another split than {first.folder}: {listing(found)}.")
        if number in runs:
            raise SoundscapeError(
                f"{runs[number].folder} and {folder} are both part {number}. Leave one out."
            )
        runs[number] = run
    if len(runs) < total:
        missing = listing(f"{number}/{total}" for number in range(1, total + 1) if number not in runs)
        raise SoundscapeError(f"Parts are missing: {missing}. Generate them, and name them all.")
    return [runs[number] for number in sorted(runs)]


def _shared(run: Run) -> dict[str, object]:
    """What all parts have in common, besides their settings and their pool."""
    return {
        "clips": run.recipe.clips,
        "the number of parts": run.header.part and run.header.part[1],
        "--stems": run.header.stems_per is not None,
        **run.header.versions,
    }


def _corrections(parts: list[Path]) -> Corrections:
    merged: Corrections = {}
    for part in parts:
        for target, changes in stored_corrections(part).items():
            known = merged.setdefault(target, {})
            for label, text in changes.items():
                if known.setdefault(label, text) != text:
                    raise SoundscapeError(
                        f"{part} corrects the {label} of {target} differently from an earlier part. "
                        "Rekey both with the same corrections."
                    )
    return merged


def _check_copy(original: Path, expected: str, found: str) -> None:
    if found != expected:
        raise SoundscapeError(f"{original} doesn't match its checksum. Run that part's `generate` again.")


def _copy(unit: list[Plan], part: Run, draft: Draft) -> None:
    assert part.manifest
    checksums = {name: part.manifest.checksums.get(name, "") for name in draft.layout.files(unit)}
    for name, checksum in checksums.items():
        original, target = part.folder / name, draft.folder / name
        if not (target.is_file() and file_checksum(target) == checksum):
            draft.note(name, checksum)
            write_chunks(target, file_chunks(original), partial(_check_copy, original, checksum))
    draft.keep(UnitRecord(unit, checksums))
