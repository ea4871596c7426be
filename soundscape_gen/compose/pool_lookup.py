"""A pool's pieces as the composer needs them: by layer, by language and by voice."""

from dataclasses import dataclass

import numpy as np

from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.uaap import LAYERS, Layer
from soundscape_gen.pool.index import NONE, Pool
from soundscape_gen.rng import Rng


@dataclass(frozen=True, slots=True)
class SpeakerPieces:
    """The pieces of one speaker in one language; or the bursts of one speaker and gender."""

    rows: list[int]
    speaker: int
    gender: int


class PoolLookup:
    def __init__(self, pool: Pool, recipe: Recipe) -> None:
        self.pool = pool
        index = pool.index
        self.frames: list[int] = index["frames"].tolist()
        self.rows: dict[Layer, list[int]] = {layer: pool.rows(layer).tolist() for layer in LAYERS}
        # The pieces that are left out of `rows`, since they could only play cut, and aren't steady.
        self.too_long: dict[Layer, list[int]] = {}
        for layer, (_, seconds) in length_limits(recipe).items():
            rows, most = self.rows[layer], round(seconds * pool.frames_per_s)
            self.too_long[layer] = [row for row in rows if not self.fits(row, most)]
            self.rows[layer] = [row for row in rows if self.fits(row, most)]
        speech = pool.rows("speech")
        # A piece without a speaker's name counts as a speaker of its own.
        speakers = np.where(index["speaker"] == NONE, -2 - np.arange(len(index)), index["speaker"])
        self.speaker_of: list[int] = speakers.tolist()
        self.speakers: set[int] = set(speakers[speech].tolist())
        genders = self._genders(speech, speakers)
        # By language; None is for speech whose language isn't given.
        self.voices: dict[str | None, list[SpeakerPieces]] = {}
        for (language, speaker), rows in _grouped(speech, index["language"], speakers).items():
            name = None if language == NONE else pool.languages[language]
            self.voices.setdefault(name, []).append(SpeakerPieces(rows, speaker, genders.get(speaker, NONE)))
        bursts = _grouped(np.array(self.rows["vocal_burst"], int), index["speaker"], index["gender"])
        self.bursts = [SpeakerPieces(rows, speaker, gender) for (speaker, gender), rows in bursts.items()]
        self.burst_speakers = {voice.speaker for voice in self.bursts} - {NONE}

    def fits(self, row: int, frames: int) -> bool:
        return self.frames[row] <= frames or row in self.pool.steady

    def substitute(self, like: list[int], unwanted: set[int], rng: Rng) -> int | None:
        """A random one of `like` that isn't unwanted."""
        first = rng.integer(0, len(like) - 1)
        candidates = (like[(first + step) % len(like)] for step in range(len(like)))
        return next((row for row in candidates if row not in unwanted), None)

    def _genders(self, speech: np.ndarray, speakers: np.ndarray) -> dict[int, int]:
        """A speaker's gender. Where the pieces disagree it is one that matches no burst of a known gender."""
        genders: dict[int, int] = {}
        for speaker, gender in _grouped(speech, speakers, self.pool.index["gender"]):
            if gender != NONE:
                genders[speaker] = NONE - 1 if speaker in genders else gender
        return genders


def length_limits(recipe: Recipe) -> dict[Layer, tuple[str, float]]:
    """The key that limits the length of a layer's events, and its seconds. Format 1 cuts any piece to fit."""
    if recipe.format_version == 1:
        return {}
    sounds = (
        ("sound_event.max_length", recipe.sound_event.max_length.high),
        ("duration", recipe.duration.high),
    )
    return {
        "sound_event": min(sounds, key=lambda limit: limit[1]),
        "vocal_burst": ("vocal_burst.max_length", recipe.vocal_burst.max_length.high),
    }


def _grouped(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> dict[tuple[int, int], list[int]]:
    groups: dict[tuple[int, int], list[int]] = {}
    for row, key in zip(
        rows.tolist(), zip(first[rows].tolist(), second[rows].tolist(), strict=True), strict=True
    ):
        groups.setdefault(key, []).append(row)
    return groups
