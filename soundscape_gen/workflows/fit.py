"""A split → a recipe whose clips resemble it."""

import logging
import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.fitting import settings
from soundscape_gen.fitting.backgrounds import recording_labels, write_background
from soundscape_gen.fitting.excerpts import LONGEST_S, Excerpt, measure_split
from soundscape_gen.fitting.figures import Measure, side_by_side
from soundscape_gen.fitting.recipe_text import changed_settings, nested, recipe_text
from soundscape_gen.fitting.settings import fit_events, in_the_pools_words, lacking_classes
from soundscape_gen.formats.recipe.load import PathLike, RecipeLike
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.formats.versions import FORMAT_VERSION
from soundscape_gen.parallel import with_progress
from soundscape_gen.pool.build import open_pool
from soundscape_gen.split.layout import ANSWERS, RECIPE
from soundscape_gen.split.reader import SplitReader
from soundscape_gen.storage.destination import staged_folder
from soundscape_gen.storage.files import local_path
from soundscape_gen.workflows.generate import generate, recipe_file
from soundscape_gen.workflows.pools import catalogue_of, pool_of

log = logging.getLogger(__name__)

_BACKGROUNDS = "background"
_MOST_BACKGROUNDS = 200
# The recipe is tried on three clips for each excerpt, within these limits.
_TRIAL_CLIPS = 8, 40
_TRIAL_S = 720
# What of the base would undo the fit, or has no meaning beside it.
_REPLACED = (
    *("scenes", "script", "sweep", "strict_duration", "noise.", "background.", "bed.", "sound_event."),
    *("vocal_burst.", "speech.speakers", "speech.talk_share", "speech.conversation", "speech.turns"),
    *("speech.gap", "speech.overlap", "speech.continue_share"),
)


@dataclass(frozen=True)
class Fit:
    """`measures` set the split beside a trial of the recipe. The pool has no sounds of `lacking_classes`."""

    recipe: Path
    backgrounds: int
    measures: tuple[Measure, ...]
    lacking_classes: tuple[str, ...]

    @property
    def not_fitted(self) -> list[str]:
        return [measure.name for measure in self.measures if not measure.fitted]

    def to_dict(self) -> dict[str, Any]:
        return {
            "recipe": str(self.recipe),
            "backgrounds": self.backgrounds,
            "measures": list(map(asdict, self.measures)),
            "not_fitted": self.not_fitted,
            "lacking_classes": list(self.lacking_classes),
        }


def fit(
    split: PathLike,
    output: PathLike,
    *,
    base: RecipeLike = "demo",
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    force: bool = False,
    workers: int = 1,
    progress: bool = False,
) -> Fit:
    """Write `output`/recipe.yaml, which is `base` changed so that its clips resemble the split.

    Backgrounds are cut from the split's pauses into `output`/background. All other pieces come from the
    base's sources, or from `sources`.
    """
    source, folder = local_path(split), local_path(output)
    if source.resolve().is_relative_to(folder.resolve()) or (folder / ANSWERS).exists():
        raise SoundscapeError(f"{folder}: it holds a split. Give -o a folder of its own.")
    reader = SplitReader.open(source)
    kept = _kept_settings(catalogue_of(base, None, sources, mirror).recipe) | {"name": "fitted"}
    with staged_folder(folder, force=force, inputs=filter(None, [recipe_file(base)])) as draft:
        real, backgrounds = _measure(reader, draft / _BACKGROUNDS, progress)
        fitted = settings.channel(real, Recipe.model_validate(nested(kept)))
        # The trial opens the pool again, and warns of its pieces then.
        with _quiet(open_pool):
            pool = pool_of(catalogue_of(nested(kept | fitted), None, None, mirror), workers, progress)
        real = in_the_pools_words(real, pool)
        fitted |= fit_events(real, reader.location.name, kept | fitted, pool)
        fitted |= settings.background(real, is_cut=bool(backgrounds))
        if backgrounds:
            fitted[f"sources.{_BACKGROUNDS}"] = {"folder": _BACKGROUNDS}
        (draft / RECIPE).write_bytes(recipe_text(kept, fitted).encode())
    types = reader.labelled.types if reader.labelled else EVENT_TYPES
    _warn_of_backgrounds(backgrounds, types)
    if lacking := lacking_classes(real, pool):
        log.warning(
            "The pool has no sounds of the classes %s, so %s. Give --sources that have them in `class`.",
            listing(lacking, 40),
            "its other sounds stand in" if fitted["sound_event.count"] else "the clips lack them",
        )
    generated = _trial(folder / RECIPE, real, mirror)
    return Fit(folder / RECIPE, backgrounds, tuple(side_by_side(real, generated, types)), tuple(lacking))


def _kept_settings(base: Recipe) -> dict[str, Any]:
    if own := [name for name in ("scenes", "script", "sweep") if getattr(base, name)]:
        log.warning("The fitted recipe leaves out the base's %s.", listing(own))
    dropped = {f"sources.{name}" for name in base.sources if base.layer_of(name) == "background"}
    return {
        key: value
        for key, value in changed_settings(base).items()
        if key.endswith(".filter") or not (key.startswith(_REPLACED) or key in dropped)
    } | {"format_version": FORMAT_VERSION}


def _measure(split: SplitReader, folder: Path, progress: bool) -> tuple[list[Excerpt], int]:
    """The excerpts, and how many backgrounds were cut. Of a large split, evenly spaced excerpts give one."""
    expected = sum(math.ceil(key.duration_s / LONGEST_S) for key in split.checked_keys())
    labels, excerpts, backgrounds = recording_labels(split), list[Excerpt](), 0
    for excerpt, pauses in with_progress(measure_split(split), "fit", " excerpts", progress, expected):
        if backgrounds * expected <= len(excerpts) * _MOST_BACKGROUNDS:
            own = labels.get(excerpt.clip_id, {})
            backgrounds += write_background(folder, backgrounds, excerpt, pauses, own)
        excerpts.append(excerpt)
    if not any(excerpt.events for excerpt in excerpts) or not any(
        excerpt.bandwidth_hz for excerpt in excerpts
    ):
        raise SoundscapeError(
            f"{split.location}: there is nothing to measure. `fit` needs labelled stretches of a second or "
            "more, which have events and aren't silent."
        )
    return excerpts, backgrounds


def _warn_of_backgrounds(backgrounds: int, types: tuple[str, ...]) -> None:
    if not backgrounds:
        log.warning("No background was cut: no clip has a second of sound that its labels leave empty.")
    elif unlabelled := [kind for kind in EVENT_TYPES if kind not in types]:
        log.warning(
            "The labels have only %s, so the backgrounds may hold %s that no key will mention. Listen to "
            "them before you score those types.",
            listing(types),
            listing(unlabelled),
        )


def _trial(recipe: Path, real: list[Excerpt], mirror: PathLike | None) -> list[Excerpt]:
    in_time = round(_TRIAL_S / fmean(excerpt.duration_s for excerpt in real))
    clips = max(_TRIAL_CLIPS[0], min(3 * len(real), in_time, _TRIAL_CLIPS[1]))
    # What `generate` says of its split would be of one that the user never sees.
    with tempfile.TemporaryDirectory() as scratch, _quiet(generate):
        try:
            generate(recipe, scratch, clips=clips, mirror=mirror)
        except SoundscapeError as error:
            raise SoundscapeError(
                f"{recipe} was written, but needs a change to make clips. {error}"
            ) from error
        return [excerpt for excerpt, _ in measure_split(SplitReader.open(Path(scratch)))]


@contextmanager
def _quiet(function: Callable[..., object]) -> Iterator[None]:
    its_log = logging.getLogger(function.__module__)
    was_disabled, its_log.disabled = its_log.disabled, True
    try:
        yield
    finally:
        its_log.disabled = was_disabled
