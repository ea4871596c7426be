"""A pool's pieces as the composer needs them: by layer, by language and by voice."""

from dataclasses import dataclass

import numpy as np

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
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        index = pool.index
        self.frames: list[int] = index["frames"].tolist()
        self.rows: dict[Layer, list[int]] = {layer: pool.rows(layer).tolist() for layer in LAYERS}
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
        bursts = _grouped(pool.rows("vocal_burst"), index["speaker"], index["gender"])
        self.bursts = [SpeakerPieces(rows, speaker, gender) for (speaker, gender), rows in bursts.items()]
        self.burst_speakers = {voice.speaker for voice in self.bursts} - {NONE}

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


def _grouped(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> dict[tuple[int, int], list[int]]:
    groups: dict[tuple[int, int], list[int]] = {}
    for row, key in zip(
        rows.tolist(), zip(first[rows].tolist(), second[rows].tolist(), strict=True), strict=True
    ):
        groups.setdefault(key, []).append(row)
    return groups
