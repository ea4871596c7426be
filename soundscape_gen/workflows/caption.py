"""Filling in "how it is said" for a pool's speech."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from soundscape_gen.audio.sound import Samples
from soundscape_gen.errors import SoundscapeError, import_extra
from soundscape_gen.formats.labels import has_voice_caption
from soundscape_gen.formats.plan import REFERENCE_LUFS
from soundscape_gen.formats.recipe.load import PathLike, RecipeLike
from soundscape_gen.models.whisper import DEFAULT_CAPTIONER, MOST_SECONDS, SAMPLE_RATE, Captioner
from soundscape_gen.parallel import progress_bar
from soundscape_gen.pool.model_results import CAPTIONS, caption_key, use_caption, with_caption
from soundscape_gen.pool.store import Store
from soundscape_gen.render.mixer import amplitude
from soundscape_gen.sources.memory import Pieces
from soundscape_gen.workflows.pools import catalogue_of, pool_of


@dataclass(frozen=True)
class Captioned:
    """Pieces that were captioned now, or before; and those whose caption had nothing fit for a key."""

    captioned: int
    cached: int
    unusable: int


def caption_pool(
    recipe: RecipeLike,
    *,
    model: str | None = None,
    everything: bool = False,
    batch_size: int = 8,
    settings: Mapping[str, Any] | None = None,
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    pieces: Pieces | None = None,
    workers: int = 1,
    progress: bool = False,
) -> Captioned:
    """Caption the speech of a recipe's pool that has no voice caption, or with `everything` all of it.

    Captions are cached after each batch, so an interrupted run resumes. Later splits of a recipe with this
    `name` use them, and `rekey(refresh=True)` carries them into an earlier one. Other recipes are unchanged.
    """
    if batch_size < 1:
        raise SoundscapeError(f"--batch-size must be 1 or more, not {batch_size}.")
    name = model or DEFAULT_CAPTIONER
    catalogue = catalogue_of(recipe, settings, sources, mirror, pieces)
    # Before the pool, which may take an hour to fetch.
    import_extra("transformers", "models")
    pool = pool_of(catalogue, workers, progress)
    speech = [info for info in pool.infos() if info.layer == "speech"]
    for info in speech:
        CAPTIONS.discard_if_damaged(pool.recipe_name, caption_key(info))
    wanted = [info for info in speech if everything or not has_voice_caption(info.labels)]
    waiting = []
    stored_as = {caption_key(info): info.stored_as for info in wanted}
    for checksum in stored_as:
        if (known := CAPTIONS.cached(checksum, name)) is None:
            waiting.append(checksum)
        else:
            use_caption(pool.recipe_name, checksum, name, known, replaces=everything)
    if waiting:
        captioner = Captioner(name)
        with progress_bar(len(waiting), "captions", " pieces", progress) as bar:
            for start in range(0, len(waiting), batch_size):
                batch = waiting[start : start + batch_size]
                texts = captioner.caption([_heard(pool.store, stored_as[one]) for one in batch])
                for checksum, text in zip(batch, texts, strict=True):
                    use_caption(pool.recipe_name, checksum, name, text, replaces=everything)
                bar.update(len(batch))
    unusable = sum("caption_model" not in with_caption(info, pool.recipe_name).labels for info in wanted)
    return Captioned(len(waiting), len(wanted) - len(waiting), unusable)


def _heard(store: Store, key: str) -> Samples:
    """At the level of speech in a clip, since a caption may speak of how loud a voice is."""
    gain = amplitude(REFERENCE_LUFS - store.load(key).measures.lufs)
    return store.resampled(key, SAMPLE_RATE)[: MOST_SECONDS * SAMPLE_RATE] * np.float32(gain)
