"""Labels that a model gives to a pool's speech: how it is said, and when each word is."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from soundscape_gen.audio.sound import Samples
from soundscape_gen.errors import SoundscapeError, import_extra
from soundscape_gen.formats.labels import has_voice_caption
from soundscape_gen.formats.languages import english_name, language_code
from soundscape_gen.formats.plan import REFERENCE_LUFS, Plan, PlanEvent
from soundscape_gen.formats.recipe.load import PathLike, RecipeLike
from soundscape_gen.formats.word_times import Words, in_parts, shifted
from soundscape_gen.models.aligner import DEFAULT_ALIGNER
from soundscape_gen.models.whisper import DEFAULT_CAPTIONER, MOST_SECONDS, SAMPLE_RATE, Captioner
from soundscape_gen.parallel import progress_bar, with_progress
from soundscape_gen.pool.index import Pool
from soundscape_gen.pool.model_results import (
    ALIGNMENTS,
    CAPTIONS,
    CachedAligner,
    alignment_key,
    caption_key,
    fits,
    use_caption,
    with_caption,
    words_in_use,
)
from soundscape_gen.pool.store import Store
from soundscape_gen.pool.stretch import stretched_words
from soundscape_gen.render.mixer import amplitude
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.memory import Pieces
from soundscape_gen.sources.source import PieceInfo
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
    pool, speech = _speech(catalogue, workers, progress)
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


def _speech(catalogue: Catalogue, workers: int, progress: bool) -> tuple[Pool, list[PieceInfo]]:
    # Before the pool, which may take an hour to fetch.
    import_extra("transformers", "models")
    pool = pool_of(catalogue, workers, progress)
    return pool, [info for info in pool.infos() if info.layer == "speech"]


def _heard(store: Store, key: str) -> Samples:
    """At the level of speech in a clip, since a caption may speak of how loud a voice is."""
    gain = amplitude(REFERENCE_LUFS - store.load(key).measures.lufs)
    return store.resampled(key, SAMPLE_RATE)[: MOST_SECONDS * SAMPLE_RATE] * np.float32(gain)


@dataclass(frozen=True)
class Aligned:
    """Pieces that were aligned now, or before; those with times from their source; and the rest, by cause."""

    aligned: int
    cached: int
    from_source: int
    skipped: dict[str, int]


def align_pool(
    recipe: RecipeLike,
    *,
    model: str | None = None,
    language: str = "en",
    settings: Mapping[str, Any] | None = None,
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    pieces: Pieces | None = None,
    workers: int = 1,
    progress: bool = False,
) -> Aligned:
    """Find word times for the speech of a recipe's pool that has none, with a CTC model of `language`.

    Each piece is cached, so an interrupted run resumes. Later splits of a recipe with this `name` use the
    times, and `rekey(refresh=True)` carries them into an earlier one. No audio changes.
    """
    name, language = model or DEFAULT_ALIGNER, language_code(language)
    if name == DEFAULT_ALIGNER and language != "en":
        raise SoundscapeError(
            f"{name} knows only English. Name a CTC model of {english_name(language):.40} with --model."
        )
    catalogue = catalogue_of(recipe, settings, sources, mirror, pieces)
    if not catalogue.recipe.rules.times_words:
        raise SoundscapeError("This recipe's format has no word times. Give it `format_version: 3`.")
    pool, speech = _speech(catalogue, workers, progress)
    wanted = [info for info in speech if not info.words]
    aligner, aligned, skipped = CachedAligner(pool.store, name), [], Counter[str]()
    for info in with_progress(wanted, "word times", " pieces", progress):
        text = info.labels.get("transcription")
        ALIGNMENTS.discard_if_damaged(pool.recipe_name, key := alignment_key(info.stored_as, text))
        if not text:
            skipped["no transcription"] += 1
        # An English model would spell Spanish too, and be sure of itself.
        elif info.labels.get("language", language) != language:
            skipped["another language"] += 1
        elif (alignment := aligner.align(info.stored_as, text)) is None:
            skipped["digits, signs or letters that the model can't spell"] += 1
        elif not fits(alignment):
            skipped["the model hears other words"] += 1
        else:
            ALIGNMENTS.use(pool.recipe_name, key, name, alignment.words)
            aligned.append(info.stored_as)
    new = sum(stored_as in aligner.measured for stored_as in aligned)
    return Aligned(new, len(aligned) - new, len(speech) - len(wanted), dict(skipped))


def words_in_clip(words: Words, event: PlanEvent, rate: int) -> Words:
    """From seconds of the event's piece to seconds of its clip."""
    if event.stretch:
        words = in_parts(stretched_words(words, event.stretch.speed, rate), event.stretch.parts, rate)
    return shifted(words, event.start_sample / rate, digits=3)


def with_word_times(recipe_name: str, plan: Plan) -> Plan:
    """An earlier plan, with the times that a new one would have. Those that this cache lacks stay."""

    def timed(event: PlanEvent) -> PlanEvent:
        if event.layer != "speech" or not event.derivation or event.derivation.aligned:
            return event
        words, model = words_in_use(recipe_name, event.source, event.stored_as, event.label("transcription"))
        if not words:
            return event
        return replace(event, words=words_in_clip(words, event, plan.sample_rate), words_from=model)

    return replace(plan, events=tuple(map(timed, plan.events))) if plan.rules.times_words else plan
