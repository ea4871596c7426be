"""Checking a pool's labels against its audio. benchmarks/audit.py tests the thresholds.

What is measured of a piece is cached as soon as it is known. It holds no verdict and, but for the language
to transcribe in and the words to align, doesn't depend on labels. So it serves every recipe, and Whisper
needn't listen again to check a corrected label.
"""

import io
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from soundscape_gen.audio.clipping import clipped_share
from soundscape_gen.audio.decode import Blocks, read_channels
from soundscape_gen.audio.fingerprint import fingerprint, near_pairs, similarity
from soundscape_gen.audio.sound import Samples
from soundscape_gen.formats.languages import english_name, language_code
from soundscape_gen.formats.uaap import Layer
from soundscape_gen.formats.words import words
from soundscape_gen.models.voice_detector import VoiceDetector
from soundscape_gen.models.whisper import SAMPLE_RATE, Recogniser
from soundscape_gen.pool import cache
from soundscape_gen.pool.measure import MAX_PIECE_S
from soundscape_gen.pool.model_results import CachedAligner, fits
from soundscape_gen.pool.store import Store
from soundscape_gen.sources.source import Channels, PieceInfo, RawAudio
from soundscape_gen.storage.files import json_checksum


def _originals(
    audio: RawAudio, pieces: Sequence[PieceInfo], pool_rate: int
) -> Iterator[tuple[PieceInfo, Samples]]:
    """Each of a file's pieces as (samples, channels). The file is read once, and never held whole."""
    waiting = sorted(
        ((*_seconds(piece, pool_rate), number) for number, piece in enumerate(pieces)), reverse=True
    )
    started: dict[int, tuple[float, float, list[Samples]]] = {}
    now_s = 0.0
    for block, rate in _blocks(audio):
        next_s = now_s + len(block) / rate
        while waiting and waiting[-1][0] < next_s:
            start_s, end_s, number = waiting.pop()
            started[number] = start_s, end_s, []
        for number, (start_s, end_s, parts) in list(started.items()):
            parts.append(
                block[max(0, round((start_s - now_s) * rate)) : round((end_s - now_s) * rate)].copy()
            )
            if end_s <= next_s:
                yield pieces[number], _joined(started.pop(number)[2])
        if not waiting and not started:
            return
        now_s = next_s
    yield from ((pieces[number], _joined(parts)) for number, (*_, parts) in started.items())


def _seconds(piece: PieceInfo, pool_rate: int) -> tuple[float, float]:
    if piece.derivation is None:
        return 0, MAX_PIECE_S
    return piece.derivation.parts[0][0] / pool_rate, piece.derivation.parts[-1][1] / pool_rate


def _blocks(audio: RawAudio) -> Blocks:
    if isinstance(audio, Channels):
        yield audio.samples, audio.sample_rate
        return
    with audio.open("rb") if isinstance(audio, Path) else io.BytesIO(audio) as file:
        yield from read_channels(file, lenient=True)


def _joined(parts: list[Samples]) -> Samples:
    """Files that were joined end to end may change their number of channels."""
    channels = min(part.shape[1] for part in parts)
    return np.concatenate([part[:, :channels] for part in parts])


Result = TypeVar("Result")

_CLIPPING = ["clipping/2"]
_AGAIN = "its piece is measured again"


@dataclass
class Listener:
    """A piece is named by its key in the store. A model is loaded when the cache first lacks its answer."""

    store: Store
    model: str
    aligner: CachedAligner
    # The pieces of which something wasn't cached.
    measured: set[str] = field(default_factory=set)

    def languages(self, key: str) -> dict[str, float]:
        method = ["languages/1", self.model]
        return self._cached(key, method, lambda: self._recogniser.languages(self.samples(key)))

    def transcription(self, key: str, language: str, *, numerals: bool) -> str:
        method = ["transcription/1", self.model, language, numerals]
        return self._cached(
            key, method, lambda: self._recogniser.transcribe(self.samples(key), language, numerals=numerals)
        )

    def speech_s(self, key: str) -> float:
        return self._cached(key, ["speech/1"], lambda: self._detector.speech_s(self.samples(key)))

    def clipped_share(self, key: str) -> float | None:
        """None until `measure_clipping` has been given the piece's file."""
        record = cache.recall(self._name(key, _CLIPPING), _AGAIN)
        return record["result"] if record else None

    def measure_clipping(self, audio: RawAudio, pieces: Sequence[PieceInfo]) -> None:
        """Of a file's pieces, by the worst channel that each takes."""
        for piece, samples in _originals(audio, pieces, self.store.sample_rate):
            channel = piece.derivation.channel if piece.derivation else None
            channels = samples.T if channel is None else samples.T[channel : channel + 1]
            record = self._record(piece.stored_as, max(map(clipped_share, channels)))
            cache.write_record(self._name(piece.stored_as, _CLIPPING), record)

    def fingerprint(self, key: str) -> bytes:
        return bytes.fromhex(
            self._cached(key, ["fingerprint/1"], lambda: fingerprint(self.samples(key)).hex())
        )

    def similarity(self, key: str, other: str) -> float:
        def measure() -> float:
            return similarity(self.samples(key), self.samples(other))

        return 1.0 if key == other else self._cached(json_checksum([key, other]), ["similarity/1"], measure)

    def samples(self, key: str) -> Samples:
        return self.store.resampled(key, SAMPLE_RATE)

    @cached_property
    def _recogniser(self) -> Recogniser:
        return Recogniser(self.model)

    @cached_property
    def _detector(self) -> VoiceDetector:
        return VoiceDetector()

    def _cached(self, key: str, method: list[Any], measure: Callable[[], Result]) -> Result:
        result: Result = cache.read_or_compute(
            self._name(key, method), lambda: self._record(key, measure()), itemgetter("result"), _AGAIN
        )
        return result

    def _record(self, key: str, result: object) -> cache.Record:
        self.measured.add(key)
        return {"format_version": cache.FORMAT_VERSION, "result": result}

    def _name(self, key: str, method: list[Any]) -> str:
        """`method` starts with a name and a number: raise that whenever a piece would give another result."""
        return f"audit/{json_checksum([self.store.name, method])[:16]}/{key[:2]}/{key}.json"


# A `message`, and the figures behind it. Empty if the piece passes.
Finding = dict[str, Any]
# None if it can't tell: the piece lacks the label, say, or the model doesn't know its language.
Check = Callable[[PieceInfo, Listener], Finding | None]

_LEAST_LANGUAGE_PROBABILITY = 0.02
_MOST_CHARACTER_ERRORS = 0.55
# A model that mishears still writes about as much as is said, so a gap in length counts for more.
_MOST_LENGTH_GAP = 0.33
# A word or two that is misheard isn't evidence, however short the text. In bytes, as a Chinese character
# says as much as three letters.
_SHORTEST_TEXT_BYTES = 12
_LEAST_SPEECH_S = 0.3
_LEAST_CLIPPED_SHARE = 0.001
_LEAST_SIMILARITY = 0.9


def _language(piece: PieceInfo, listener: Listener) -> Finding | None:
    if "language" not in piece.labels:
        return None
    label, heard = language_code(piece.labels["language"]), listener.languages(piece.stored_as)
    if label not in heard:
        return None
    if heard[label] >= _LEAST_LANGUAGE_PROBABILITY:
        return {}
    likeliest = max(heard, key=heard.__getitem__)
    message = f"labelled {english_name(label)}, but sounds like {english_name(likeliest)}"
    return {"message": message, "label": label, "heard": likeliest, "probability": round(heard[label], 4)}


def _transcription(piece: PieceInfo, listener: Listener) -> Finding | None:
    if not (label := piece.labels.get("transcription")):
        return None
    languages, verdict = listener.languages(piece.stored_as), _language(piece, listener)
    if verdict is None and "language" in piece.labels:
        return None
    # Told the wrong language, Whisper translates.
    is_labelled_well = verdict == {}
    language = (
        language_code(piece.labels["language"])
        if is_labelled_well
        else max(languages, key=languages.__getitem__)
    )
    heard = listener.transcription(piece.stored_as, language, numerals=any(map(str.isdigit, label)))
    # By characters, as a small model misspells many a word that it hears.
    texts = ["".join(words(text)) for text in (label, heard)]
    shorter, longer = sorted(map(len, texts))
    errors, gap = Levenshtein.normalized_distance(*texts), 1 - shorter / max(1, longer)
    weight = min(1, max(len(text.encode()) for text in texts) / _SHORTEST_TEXT_BYTES)
    if weight * errors <= _MOST_CHARACTER_ERRORS and weight * gap <= _MOST_LENGTH_GAP:
        return {}
    message = f"labelled {label!r:.100}, but sounds like {heard!r:.100}"
    return {"message": message, "label": label, "heard": heard, "character_errors": round(errors, 3)}


def _words(piece: PieceInfo, listener: Listener) -> Finding | None:
    """Without a label, the language may be one that the aligner would only mishear."""
    label = piece.labels.get("transcription")
    if not label or language_code(piece.labels.get("language", "")) != "en":
        return None
    if (alignment := listener.aligner.align(piece.stored_as, label)) is None:
        return None
    if fits(alignment):
        return {}
    if not alignment.words:
        return {"message": f"labelled {label!r:.100}, but too short to say that", "label": label}
    misfit, (word, *_) = max(zip(alignment.misfits, alignment.words, strict=True))
    message = f"labelled {label!r:.100}, but something else is said at or just before {word!r:.40}"
    return {"message": message, "label": label, "word": word, "misfit": misfit}


def _speech(piece: PieceInfo, listener: Listener) -> Finding:
    if (seconds := listener.speech_s(piece.stored_as)) < _LEAST_SPEECH_S:
        return {}
    return {"message": f"it seems to hold {seconds:.1f} s of speech", "speech_s": round(seconds, 2)}


def _clipping(piece: PieceInfo, listener: Listener) -> Finding | None:
    if (share := listener.clipped_share(piece.stored_as)) is None:
        return None
    if share < _LEAST_CLIPPED_SHARE:
        return {}
    return {"message": f"{share:.1%} of its samples lie at a ceiling", "clipped_share": round(share, 4)}


# The checks of a single piece, each with the layers that it applies to.
PIECE_CHECKS: dict[str, tuple[Check, tuple[Layer, ...]]] = {
    "language": (_language, ("speech",)),
    "transcription": (_transcription, ("speech",)),
    "words": (_words, ("speech",)),
    "speech": (_speech, ("sound_event", "ambience", "music")),
    "clipping": (_clipping, ("speech", "vocal_burst", "sound_event", "ambience", "music")),
}


def duplicates(
    pieces: Sequence[PieceInfo], listener: Listener, flagged: Collection[str]
) -> dict[str, Finding]:
    """By id: all but one of each set of copies. The first that isn't `flagged` for another fault stays."""
    keys = sorted({piece.stored_as for piece in pieces})
    sets = {key: [key] for key in keys}
    for first, second in near_pairs([listener.fingerprint(key) for key in keys]):
        smaller, larger = sorted((sets[keys[first]], sets[keys[second]]), key=len)
        if smaller is not larger and listener.similarity(keys[first], keys[second]) >= _LEAST_SIMILARITY:
            larger += smaller
            sets.update(dict.fromkeys(smaller, larger))
    copies = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: (piece.id in flagged, piece.id)):
        copies[sets[piece.stored_as][0]].append(piece.id)
    return {
        copy: {"message": f"the same recording as {kept}", "duplicate_of": kept}
        for kept, *others in copies.values()
        for copy in others
    }
