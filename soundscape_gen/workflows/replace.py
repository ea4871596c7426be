"""Making some clips of a finished split anew, while every other keeps its bytes."""

import dataclasses
import hashlib
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from soundscape_gen.compose.planner import Replanner
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.flags import Flag, read_flags
from soundscape_gen.formats.plan import Plan, clip_id
from soundscape_gen.formats.recipe.load import PathLike, load_recipe
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.parallel import Workers, with_progress
from soundscape_gen.pool.index import Pool
from soundscape_gen.pool.source_locations import locate, remember, source_files
from soundscape_gen.sources.memory import Pieces
from soundscape_gen.split.claim import Replacing, Run
from soundscape_gen.split.draft import Draft
from soundscape_gen.split.ids import check_order, clip_index, nearest_piece
from soundscape_gen.split.layout import MANIFEST, RECIPE, RUN, read_plans
from soundscape_gen.split.manifest import Manifest, Replacements, SplitHeader
from soundscape_gen.split.reader import finished_manifest
from soundscape_gen.split.shards import read_file
from soundscape_gen.split.writer import SplitWriter
from soundscape_gen.storage.files import local_path
from soundscape_gen.workflows.fetch import pieces_of
from soundscape_gen.workflows.pools import pool_of
from soundscape_gen.workflows.production import Job, produce, tool_versions

log = logging.getLogger(__name__)

# Draws in a row that may repeat an earlier version of a clip, before it counts as having no other.
_MOST_REPEATS = 20


@dataclass(frozen=True)
class Replaced:
    """The ids of the clips that were made anew, and of all pieces that the split now does without."""

    clips: list[str]
    pieces: list[str]


def replace(
    split: PathLike,
    *,
    piece_ids: Iterable[str] = (),
    clip_ids: Iterable[str] = (),
    flags: PathLike | None = None,
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    pieces: Pieces | None = None,
    force: bool = False,
    workers: int = 1,
    progress: bool = False,
) -> Replaced:
    """Make anew, in place, the clips that use one of `piece_ids`, and those in `clip_ids`.

    `flags` is a file of more: from `pool audit`, or saved on the split's page. The split stores the choice,
    so clips that are added later do without those pieces too. `pieces` are those that `generate` was given.
    """
    folder = local_path(split)
    asked = [
        *(Flag("--piece", source=name) for name in _listed(piece_ids)),
        *(Flag("--clip", clip_id=name) for name in _listed(clip_ids)),
        *(read_flags(local_path(flags)) if flags is not None else ()),
    ]
    if not asked and flags is None:
        raise SoundscapeError("Name what to replace, with --piece ID, --clip ID or --from FILE.")
    if (folder / RUN).is_file() and (redrawn := _redraw_failed(folder, asked)):
        return redrawn
    finished_manifest(folder, resumable=(folder / MANIFEST).is_file())
    with SplitWriter.open(folder, force=force) as writer:
        existing = writer.claim_in_place()
        assert existing.manifest
        named = _named_clips(folder, existing.manifest, asked)
        catalogue = locate(folder, sources, mirror, pieces)
        recipe, pool = load_recipe(folder / RECIPE), pool_of(catalogue, workers, progress)
        if pool.fingerprint != existing.header.pool_fingerprint:
            _check_same_pieces(folder, existing.header, pool)
        banned = sorted({*existing.header.replaced.pieces, *_named_pieces(asked, recipe, pool)})
        planner = Replanner(recipe, pool, banned, {})
        affected = [plan for plan in _plans(folder, existing.manifest) if planner.banned_in([plan])]
        planner.check_substitutes(affected)

        # A run that was killed has counted its redraws already.
        size, unfinished = planner.clips_per_scene, existing.replacing or Replacing()
        redraws = dict(existing.header.replaced.clips)
        for scene in sorted({index // size for index in named} - {*unfinished.named}):
            first = clip_id(scene * size)
            redraws[first] = _next_redraw(planner, scene, redraws.get(first, 0))
        replaced = Replacements(pieces=banned, clips=dict(sorted(redraws.items())))
        scenes = {*unfinished.scenes, *(index // size for index in chain(named, (p.index for p in affected)))}
        scenes |= _cut_scenes(folder, existing.header, replaced, recipe, pool)
        if not scenes and replaced == existing.header.replaced and existing.is_finished:
            return Replaced([], banned)

        header = existing.header.model_copy(update={"replaced": replaced, "versions": tool_versions()})
        job = Job(Draft(folder.absolute(), header), recipe, pool)
        indexes = [index for scene in sorted(scenes) for index in range(scene * size, (scene + 1) * size)]
        indexes = [index for index in indexes if index in header.indexes]
        with Workers(workers) as processes:
            planned = job.map(processes, Job.audible_plan, indexes)
            plans = list(with_progress(planned, "plans", " clips", progress, len(indexes)))
            # Nothing has changed up to here.
            replacing = unfinished.extended(scenes, {index // size for index in named})
            draft = writer.begin(recipe, header, source_files(catalogue), copy_of=folder, replacing=replacing)
            remember(folder, header.pool_fingerprint, catalogue)
            for unit in draft.layout.grouped(plans):
                draft.replan(unit)
            produce(job, processes, progress)
        writer.finish()
    return Replaced([plan.clip_id for plan in plans], banned)


def _redraw_failed(folder: Path, asked: list[Flag]) -> Replaced | None:
    """If the request is for clips at which `generate` stopped, have its next run draw them anew."""
    with SplitWriter.open(folder, force=False):
        run = Run.read(folder, None)
        if not (run and asked and all(flag.clip_id and not flag.source for flag in asked)):
            return None
        indexes = {clip_index(flag.clip_id or "", run.header.indexes, flag.where) for flag in asked}
        draft = run.draft
        if any(draft.has_reached(index) or not draft.failure_mark(index).exists() for index in indexes):
            return None
        size, before = len(run.recipe.sweep.values) if run.recipe.sweep else 1, run.header.replaced
        firsts = {clip_id(index - index % size) for index in indexes}
        redraws = before.clips | {first: before.clips.get(first, 0) + 1 for first in firsts}
        replaced = Replacements(pieces=before.pieces, clips=dict(sorted(redraws.items())))
        dataclasses.replace(run, header=run.header.model_copy(update={"replaced": replaced})).save()
        for index in indexes:
            draft.failure_mark(index).unlink()
    log.warning("%s will be drawn anew: run the `generate` that stopped again.", listing(sorted(firsts)))
    return Replaced([], before.pieces)


def _check_same_pieces(folder: Path, header: SplitHeader, pool: Pool) -> None:
    """A pool whose labels were corrected will do, since the clips that stay aren't planned again."""
    now = {info.id: (info.stored_as, info.speaker) for info in pool.infos()}
    if len(now) != sum(source["pieces"] for source in header.sources.values()) or any(
        now.get(one.source) != (one.stored_as, one.source_speaker) for one in pieces_of(folder)[0].values()
    ):
        raise SoundscapeError(
            f"{folder}: its sources no longer give the pool that it was made from. Restore them, bad "
            "pieces included, or pass --sources or --mirror with the files as they were."
        )
    log.warning(
        "The sources have changed since %s was made, as when a language is corrected. New clips are drawn "
        "by today's labels, and `rekey --refresh` gives those to the others.",
        folder,
    )


def _listed(ids: Iterable[str]) -> list[str]:
    return [ids] if isinstance(ids, str) else list(map(os.fspath, ids))


def _plans(folder: Path, manifest: Manifest) -> Iterable[Plan]:
    indexes = []
    for plan in read_plans(folder):
        indexes.append(plan.index)
        yield plan
    check_order(folder, indexes, manifest)


def _named_clips(folder: Path, manifest: Manifest, asked: list[Flag]) -> set[int]:
    """A flag from the page is about the audio that the listener heard, and lapses with it."""
    flags = [
        (clip_index(flag.clip_id, manifest.indexes, flag.where), flag.audio_sha256)
        for flag in asked
        if flag.clip_id and not flag.source
    ]
    heard, present = {index for index, checksum in flags if checksum}, {}
    for plan in read_plans(folder) if heard else ():
        if plan.index in heard:
            with suppress(FileNotFoundError):
                audio = read_file(folder, manifest.layout.audio(plan))
                present[plan.index] = hashlib.sha256(audio).hexdigest()
    named = {index for index, checksum in flags if not checksum or present.get(index, checksum) == checksum}
    if lapsed := sorted(heard - named):
        log.warning(
            "Skipped %s whose audio is no longer what was flagged: %s.",
            *(counted(len(lapsed), "clip"), listing(map(clip_id, lapsed))),
        )
    return named


def _named_pieces(asked: list[Flag], recipe: Recipe, pool: Pool) -> set[str]:
    # `pool audit` also flags the pieces that the recipe leaves out.
    excluded = set(recipe.exclude_pieces)
    flags = {flag.source: flag for flag in reversed(asked) if flag.source and flag.source not in excluded}
    for source, flag in reversed(flags.items()):
        if source not in pool.row_of:
            raise SoundscapeError(
                f"{flag.where}: the split's pool has no piece {source!r:.200}. "
                + nearest_piece(source, pool.row_of)
            )
    return set(flags)


def _next_redraw(planner: Replanner, scene: int, done: int) -> int:
    """The first that gives a version which the scene hasn't had."""
    earlier = []
    for count in range(done + 1):
        # A version that couldn't be planned is why the scene was drawn again.
        with suppress(SoundscapeError):
            earlier.append(planner.drawn(scene, count))
    for count in range(done + 1, done + 1 + _MOST_REPEATS):
        if planner.drawn(scene, count) not in earlier:
            return count
    raise SoundscapeError(
        f"{clip_id(scene * planner.clips_per_scene)}: its recipe and pool leave no other version of it. "
        "Change the recipe, and generate a new split."
    )


def _cut_scenes(folder: Path, header: SplitHeader, new: Replacements, recipe: Recipe, pool: Pool) -> set[int]:
    """Scenes of a sweep that lie only partly in this split, and change, if only in the variants outside."""
    size = len(recipe.sweep.values) if recipe.sweep else 1
    cut = {edge // size for edge in (header.indexes.start, header.indexes.stop) if edge % size}
    if not cut:
        return cut
    before, after = (Replanner(recipe, pool, one.pieces, one.clips) for one in (header.replaced, new))
    changed = {scene for scene in cut if before.scene_plans(scene) != after.scene_plans(scene)}
    if changed and header.part:
        raise SoundscapeError(
            f"{folder}: the variants of scene {min(changed)} go together, and this part has only some of "
            "them. `merge` the parts first."
        )
    return changed
