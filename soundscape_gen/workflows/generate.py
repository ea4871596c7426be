"""Recipe → split."""

import logging
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from soundscape_gen.compose.feasibility import obstacles
from soundscape_gen.compose.planner import Planner
from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.errors import SoundscapeError, counted, install_hint
from soundscape_gen.formats.key import WORDS
from soundscape_gen.formats.plan import Plan
from soundscape_gen.formats.recipe.load import PathLike, RecipeLike, is_shipped, load_recipe
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.pool.build import at_commits
from soundscape_gen.pool.index import Pool
from soundscape_gen.pool.source_locations import locate, recorded_fingerprint, remember, source_files
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.memory import Pieces
from soundscape_gen.split.layout import RECIPE
from soundscape_gen.split.manifest import SplitHeader, missed_targets
from soundscape_gen.split.reader import Split
from soundscape_gen.split.writer import SplitWriter
from soundscape_gen.storage.files import local_path
from soundscape_gen.workflows.engines import engine_named
from soundscape_gen.workflows.labelling import with_word_times
from soundscape_gen.workflows.pools import catalogue_of, pool_of
from soundscape_gen.workflows.production import Job, check_wavs_fit, produce, tool_versions

log = logging.getLogger(__name__)

# So much audio is planned before anything is written, to see that the recipe can be met and how large it is.
_TRIAL_S = 1500


def generate(
    recipe: RecipeLike,
    output: PathLike | None = None,
    *,
    clips: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    pieces: Pieces | None = None,
    stems: bool = False,
    part: tuple[int, int] | None = None,
    force: bool = False,
    workers: int = 1,
    engine: str = "local",
    progress: bool = False,
) -> Split:
    """Write a split, or finish or extend the one that is in `output`, and return it.

    `recipe` is a shipped recipe's name, a YAML file or a mapping. `settings` are dotted keys, as `--set` has
    them. `pieces` are `Piece` objects, or for each source's name its pieces or a `datasets` dataset. The
    other arguments are the flags of `soundscape-gen generate`.
    """
    folder = None if output is None else local_path(output)
    catalogue = catalogue_of(recipe, settings, sources, mirror, pieces, clips=clips, seed=seed)
    folder = folder or _default_folder(catalogue.recipe, part)
    if earlier := _stored_catalogue(recipe, catalogue.recipe, folder, force):
        stored, mirror = earlier.recipe.written(), mirror or earlier.mirror
        catalogue = catalogue_of(stored, settings, sources, mirror, pieces, clips=clips, seed=seed)
    indexes = _part_indexes(catalogue.recipe, part)
    check_wavs_fit(catalogue.recipe, has_stems=stems)
    runner = engine_named(engine, workers)
    pool = pool_of(catalogue, workers, progress)
    commits = {name: source["revision"] for name, source in pool.facts["sources"].items()}
    resolved = at_commits(catalogue, commits).recipe
    planner = Planner(resolved, pool)
    planner.check()
    trial = [planner.plan(index) for index in indexes[: math.ceil(_TRIAL_S / resolved.duration.high)]]
    _warn_of_untimed(trial)
    header = _header(resolved, pool, indexes, part, stems)
    with SplitWriter.open(folder, force=force) as writer:
        inputs = chain(filter(None, [recipe_file(recipe)]), source_files(catalogue))
        draft = writer.begin(resolved, writer.claim(resolved, header), inputs, samples=trial)
        remember(folder, pool.fingerprint, catalogue)
        with runner:
            produce(Job(draft, resolved, pool), runner, progress)
        # Clips from an earlier run take the labels that the sources have now, as a run from nothing would.
        if writer.resumed:
            times = partial(with_word_times, pool.recipe_name)
            writer.finish(lambda piece: pool.piece(pool.row_of[piece]).info.labels, times)
        else:
            writer.finish()
    split = Split(folder)
    _log_warnings(split.manifest["summary"])
    _warn_of_missed_targets(split.manifest["summary"], resolved, pool)
    return split


def _part_indexes(recipe: Recipe, part: tuple[int, int] | None) -> range:
    """A contiguous range, of whole shards where there are shards."""
    number, parts = part or (1, 1)
    if not 1 <= number <= parts:
        raise SoundscapeError(f"--part {number}/{parts}: parts count from 1 to N, as in --part 1/8.")
    size = recipe.output.shard_clips or 1
    units = math.ceil(recipe.clips / size)
    start, stop = (min(recipe.clips, -(-units * done // parts) * size) for done in (number - 1, number))
    return range(start, stop)


def _header(
    recipe: Recipe, pool: Pool, indexes: range, part: tuple[int, int] | None, stems: bool
) -> SplitHeader:
    told = ("layer", "dataset", "revision", "pieces", "dropped")
    return SplitHeader(
        format_version=recipe.format_version,
        name=recipe.name,
        description=recipe.description,
        split=recipe.split,
        versions=tool_versions(),
        pool_fingerprint=pool.fingerprint,
        sources={name: {key: source[key] for key in told} for name, source in pool.facts["sources"].items()},
        first_clip=indexes.start,
        clips=len(indexes),
        part=part,
        shard_clips=recipe.output.shard_clips,
        stems_per=recipe.output.stems_per if stems else None,
    )


def recipe_file(recipe: RecipeLike) -> Path | None:
    return None if isinstance(recipe, Mapping) or not (path := local_path(recipe)).is_file() else path


def _default_folder(recipe: Recipe, part: tuple[int, int] | None) -> Path:
    name = re.sub(r"[^\w-]+", "-", recipe.name).strip("-")[:60] or "split"
    return Path("output") / (f"{name}-part-{part[0]}-of-{part[1]}" if part else name)


def _warn_of_untimed(plans: list[Plan]) -> None:
    asking = [plan for plan in plans if plan.rules.times_words and WORDS in plan.key_extra]
    turns = [event for plan in asking for event in plan.events if event.layer == "speech"]
    if turns and not any(turn.words for turn in turns):
        log.warning(
            "key.extra asks for `words`, but the first clips' speech has no word times. "
            "Give its source `alignments`, or run `pool align` on this recipe, and generate again."
        )


def _log_warnings(summary: dict[str, Any]) -> None:
    if reused := summary["pieces_reused"]:
        log.warning(
            "The pool is too small to give each clip its own pieces: %s reused, one of them in %d clips.",
            counted(reused, "piece"),
            summary["most_clips_with_one_piece"],
        )
    if left_out := summary["events_left_out"]:
        log.warning(
            "%s left out: no position met mix.min_snr_db and mix.max_at_once.",
            counted(left_out, "event"),
        )
    if uncaptioned := summary["pieces_without_voice_caption"]:
        log.info(
            "No voice caption for %s of speech: emotion and speaking_style are null. To fill them, "
            "%s; then run `pool caption` on this recipe, and `rekey --refresh` on the split.",
            counted(uncaptioned, "piece"),
            install_hint("models"),
        )


# With fewer turns than this, chance alone can miss a target.
_FEW_TURNS = 150


def _warn_of_missed_targets(summary: dict[str, Any], recipe: Recipe, pool: Pool) -> None:
    """`summary` is the manifest's."""
    if "conversation" not in summary or not (missed := missed_targets(summary["conversation"])):
        return
    kinds = recipe.kinds().values() or [recipe]
    talks = [kind for kind in kinds if kind.speech.conversation and kind.speech.turns.high]
    causes = [cause for kind in talks for cause in obstacles(kind, PoolLookup(pool, kind), missed)]
    if (turns := summary["events"]["speech"]) < _FEW_TURNS:
        causes.append(f"Chance weighs much in only {turns} turns: make more clips, or longer ones.")
    figures = [f"{name} is {achieved:.1%}, not {target:.1%}" for name, (achieved, target) in missed.items()]
    log.warning(
        "The conversation missed its targets: %s. %s",
        "; ".join(figures),
        " ".join(dict.fromkeys(causes))
        or "Longer clips, and both short and long pieces from each speaker, help.",
    )


def _stored_catalogue(given: RecipeLike, today: Recipe, folder: Path, force: bool) -> Catalogue | None:
    """The recipe and sources of a split, where `given` stands for them.

    A split's own recipe has only the names of its folders. A shipped recipe stands for the one with which
    it made the split in `folder`, in an older format.
    """
    if (path := recipe_file(given)) and path.name == RECIPE:
        in_place = folder.exists() and folder.samefile(path.parent)
        # A recipe of the user's may have that name too, and lie beside another program's manifest.
        with suppress(SoundscapeError):
            if recorded_fingerprint(path.parent):
                found = locate(path.parent, None, None, stated_first=not in_place)
                return found if in_place else replace(found, mirror=None)
    if force or not (is_shipped(given) and (folder / RECIPE).is_file()):
        return None
    try:
        stored = load_recipe(folder / RECIPE)
    except SoundscapeError:
        return None  # Not a split of ours, which claiming the folder reports.
    if stored.name != today.name or stored.rules.has(today.format_version):
        return None
    log.info(
        "%s was made in format %d, and goes on by its own %s. --force would replace it in format %d.",
        *(folder, stored.format_version, RECIPE, today.format_version),
    )
    return locate(folder, None, None)
