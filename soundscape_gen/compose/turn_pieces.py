"""Which piece a speaker says in a conversation."""

import math
from bisect import bisect_right
from collections.abc import Callable, Container
from dataclasses import dataclass
from itertools import chain

from soundscape_gen.compose.pool_lookup import PoolLookup, SpeakerPieces
from soundscape_gen.compose.samplers import ShuffledSampler
from soundscape_gen.compose.speakers import eligible_voices
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.pool.by_label import rows_matching
from soundscape_gen.rng import Rng


@dataclass(frozen=True, slots=True)
class PieceGroup:
    """The short pieces of one voice, or its others. Their rows go from the shortest to the longest."""

    number: int
    voice: SpeakerPieces
    frames: list[int]


@dataclass(frozen=True, slots=True)
class VoiceGroups:
    # Those that pass speech.backchannels.
    short: PieceGroup | None
    long: PieceGroup | None


def backchannel_rows(recipe: Recipe, lookup: PoolLookup) -> set[int]:
    return set(rows_matching(lookup.pool, "speech", recipe.speech.backchannels))


class TurnPieces:
    """Spreads each voice's pieces evenly over the clips of one block, unless a length is called for."""

    def __init__(
        self, recipe: Recipe, lookup: PoolLookup, sampler: Callable[[str, list[list[int]]], ShuffledSampler]
    ) -> None:
        short, self._frames = backchannel_rows(recipe, lookup), lookup.frames
        groups: list[list[int]] = []

        def group(voice: SpeakerPieces, is_short: bool) -> PieceGroup | None:
            rows = sorted(
                (row for row in voice.rows if (row in short) == is_short), key=self._frames.__getitem__
            )
            if not rows:
                return None
            groups.append(rows)
            own = SpeakerPieces(rows, voice.speaker, voice.gender)
            return PieceGroup(len(groups) - 1, own, [self._frames[row] for row in rows])

        voices = chain.from_iterable(eligible_voices(recipe, lookup).values())
        self._groups = {one.rows[0]: VoiceGroups(group(one, True), group(one, False)) for one in voices}
        self._sampler = sampler("conversation", groups)
        lengths = [self._frames[row] for rows in groups for row in rows]
        self.mean_frames = sum(lengths) / max(1, len(lengths))

    def groups(self, voice: SpeakerPieces) -> VoiceGroups:
        return self._groups[voice.rows[0]]

    def peek(
        self, group: PieceGroup, blocked: Container[int], lean: float, rng: Rng, most: float = math.inf
    ) -> int | None:
        """A piece of at most `most` frames. The higher `lean`, the longer; at 0, the next in turn."""
        if not (count := bisect_right(group.frames, most)):
            return None
        row = None if lean else self._sampler.peek(group.number, blocked)
        if row is not None and row not in blocked and self._frames[row] <= most:
            return row
        rows = group.voice.rows[:count][:: -1 if lean > 0 else 1]
        first = int(count * rng.random() ** math.exp(abs(lean)))
        return next((row for row in chain(rows[first:], rows[:first][::-1]) if row not in blocked), None)

    def advance(self, group: PieceGroup) -> None:
        self._sampler.advance(group.number)
