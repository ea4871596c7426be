"""What a model made of a piece, such as its voice caption or its word times.

A result is cached for all recipes. It is used only by those that asked for it, each known by its name, which
is all of a recipe that both its splits and its later versions keep. Word times are laid over a finished
piece and never move its bounds, so they change no clip's audio.
"""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.labels import has_voice_caption
from soundscape_gen.formats.word_times import Word, Words
from soundscape_gen.models.aligner import Aligner, Alignment
from soundscape_gen.models.whisper import SAMPLE_RATE
from soundscape_gen.pool import cache
from soundscape_gen.pool.cache import DamageError, Record
from soundscape_gen.pool.store import Store
from soundscape_gen.sources.cleaning import clean_voice_caption
from soundscape_gen.sources.source import PieceInfo
from soundscape_gen.storage.files import json_checksum

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelResults:
    """Those of one kind, each under a `key` that covers what the model was given."""

    # The folder in the cache, and the field of a record that holds each model's result.
    name: str
    # For messages.
    noun: str
    command: str

    def cached(self, key: str, model: str) -> Any:
        """For whichever recipe. None if there is none."""
        for name in (self._by_model(key, model), self._unowned(key)):
            record = cache.recall(name, f"the {self.noun} is made again")
            if record and model in record[self.name]:
                return record[self.name][model]
        return None

    def keep(self, key: str, model: str, result: object) -> None:
        _write(self._by_model(key, model), self._record(model, result))

    def use(self, recipe_name: str, key: str, model: str, result: object, **notes: object) -> None:
        """Make it the result that a recipe uses."""
        for name in self._by_recipe(key, recipe_name):
            _write(name, {**self._record(model, result), "model": model, **notes})

    def in_use(self, recipe_name: str, key: str, piece_id: str) -> Record | None:
        try:
            return self._in_use(recipe_name, key)
        except DamageError as error:
            raise SoundscapeError(
                f"{error}: it held the {self.noun} of {piece_id}. Run `{self.command}` on this recipe again."
            ) from error

    def discard_if_damaged(self, recipe_name: str, key: str) -> None:
        """For the command that is about to make the results again."""
        try:
            self._in_use(recipe_name, key)
        except DamageError as error:
            log.warning("%s, and is discarded.", error)
            for name in (*self._by_recipe(key, recipe_name), self._unowned(key)):
                try:
                    cache.read_record(name)
                except DamageError:
                    cache.discard(name)

    def _in_use(self, recipe_name: str, key: str) -> Record | None:
        if not any((folder / self.name).is_dir() for folder in cache.folders()):
            return None
        record, damaged = None, {}
        for name in self._by_recipe(key, recipe_name):
            try:
                found = cache.read_record(name)
                record = record or found
            except DamageError as error:
                damaged[name] = error
        for name, damage in damaged.items():
            if record is None:
                raise damage
            cache.write_record(name, record)
            log.warning("%s, and has been restored from its copy.", damage)
        return record or cache.read_record(self._unowned(key))

    def _record(self, model: str, result: object) -> Record:
        return {"format_version": cache.FORMAT_VERSION, self.name: {model: result}}

    def _by_model(self, key: str, model: str) -> str:
        return f"{self.name}/models/{json_checksum(model)[:16]}/{key[:2]}/{key}.json"

    def _by_recipe(self, key: str, recipe_name: str) -> list[str]:
        """Two copies: unlike a piece, a result can't be made again without its model."""
        stem = f"{self.name}/recipes/{json_checksum(recipe_name)[:16]}/{key[:2]}/{key}"
        return [f"{stem}.json", f"{stem}.copy.json"]

    def _unowned(self, key: str) -> str:
        """Release 0.1 didn't record the recipe. Its captions go on serving all, so that no key changes."""
        return f"{self.name}/{key[:2]}/{key}.json"


def _write(name: str, record: Record) -> None:
    try:
        if cache.read_record(name) == record:
            return
    except DamageError:
        log.debug("Replacing the damaged %s.", name)
    cache.write_record(name, record)


CAPTIONS = ModelResults("captions", "voice caption", "pool caption")


def caption_key(piece: PieceInfo) -> str:
    """A file's caption serves however it is trimmed. Each span or channel of a file has its own."""
    is_part = piece.derivation and (piece.derivation.span or piece.derivation.channel is not None)
    return piece.stored_as if is_part else piece.checksum


def use_caption(recipe_name: str, checksum: str, model: str, caption: str, *, replaces: bool) -> None:
    """Keep a caption, and make it the one that a recipe uses. `replaces`: even over the source's own."""
    CAPTIONS.keep(checksum, model, caption)
    CAPTIONS.use(recipe_name, checksum, model, caption, replaces=replaces)


def with_caption(piece: PieceInfo, recipe_name: str) -> PieceInfo:
    record = CAPTIONS.in_use(recipe_name, caption_key(piece), piece.id) if piece.layer == "speech" else None
    if not record or (has_voice_caption(piece.labels) and not record["replaces"]):
        return piece
    labels = piece.labels
    caption = clean_voice_caption(
        record["captions"][record["model"]], labels.get("language"), labels.get("gender")
    )
    if not caption:
        return piece
    return replace(piece, labels={**labels, "emotion": caption, "caption_model": record["model"]})


ALIGNMENTS = ModelResults("alignments", "alignment", "pool align")
# Chosen on the sentences in words/ and on the part `tune` of benchmarks/audit.py, whose true words reach 27.
_MOST_MISFIT = 30


def alignment_key(stored_as: str, transcription: str | None) -> str:
    return json_checksum([stored_as, transcription])


def fits(alignment: Alignment) -> bool:
    """Whether the model hears these words, and no others."""
    return bool(alignment.words) and max(alignment.misfits) <= _MOST_MISFIT


@dataclass
class CachedAligner:
    """The model is loaded when the cache first lacks its answer."""

    store: Store
    model: str
    # The pieces that weren't cached, by their keys in the store.
    measured: set[str] = field(default_factory=set)

    def align(self, stored_as: str, transcription: str) -> Alignment | None:
        """None if the model can't spell the text."""
        key = alignment_key(stored_as, transcription)
        if (result := ALIGNMENTS.cached(key, self.model)) is None:
            result = self._aligner.align(self.store.resampled(stored_as, SAMPLE_RATE), transcription) or ()
            ALIGNMENTS.keep(key, self.model, result)
            self.measured.add(stored_as)
        return Alignment(tuple(map(Word._make, result[0])), tuple(result[1])) if result else None

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self.model)


def words_in_use(
    recipe_name: str, piece_id: str, stored_as: str, transcription: str | None
) -> tuple[Words, str | None]:
    """The times that `pool align` gave a recipe, in seconds of the piece, and the model that found them."""
    record = ALIGNMENTS.in_use(recipe_name, alignment_key(stored_as, transcription), piece_id)
    if not record:
        return (), None
    return tuple(map(Word._make, record["alignments"][record["model"]])), record["model"]


def with_words(piece: PieceInfo, recipe_name: str) -> PieceInfo:
    if piece.layer != "speech" or piece.words:
        return piece
    words, model = words_in_use(recipe_name, piece.id, piece.stored_as, piece.labels.get("transcription"))
    return replace(piece, words=words, words_from=model) if words else piece
