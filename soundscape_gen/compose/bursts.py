"""Which vocal burst follows a turn."""

from dataclasses import dataclass

from soundscape_gen.compose.pool_lookup import PoolLookup, SpeakerPieces
from soundscape_gen.compose.samplers import ShuffledSampler
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.pool.index import NONE
from soundscape_gen.rng import Rng


@dataclass(slots=True)
class Burst:
    """Times are in frames."""

    row: int
    voice: SpeakerPieces
    gap: int
    most_frames: int


class ClipBursts:
    """The bursts of one clip. A voice that makes some stays with one speaker, so that it has one id."""

    def __init__(
        self, recipe: Recipe, lookup: PoolLookup, sampler: ShuffledSampler, scene: int, taken: set[int]
    ) -> None:
        self._recipe, self._lookup, self._sampler, self._taken = recipe, lookup, sampler, taken
        self._rng = Rng(recipe.seed, scene, "bursts")
        self._share = recipe.vocal_burst.share.draw(self._rng)
        self._owners: dict[int, int] = {}
        # A speaker of unknown gender takes that of their first burst that has one.
        self._genders: dict[int, int] = {}

    def after(self, speaker: SpeakerPieces) -> Burst | None:
        rng, lookup = self._rng, self._lookup
        if rng.random() >= self._share:
            return None
        group = self._sampler.next_group(lambda group: self._suits(group, speaker))
        if group is None:
            return None
        voice, row = lookup.bursts[group], self._sampler.peek(group, self._taken)
        self._sampler.advance(group)
        self._taken.add(row)
        if voice.speaker != NONE:
            self._owners[voice.speaker] = speaker.speaker
        if voice.gender != NONE:
            self._genders[speaker.speaker] = voice.gender
        settings, rate = self._recipe.vocal_burst, lookup.pool.frames_per_s
        return Burst(
            row, voice, round(settings.gap.draw(rng) * rate), round(settings.max_length.draw(rng) * rate)
        )

    def _suits(self, group: int, speaker: SpeakerPieces) -> bool:
        voice, me = self._lookup.bursts[group], speaker.speaker
        owner = (
            voice.speaker if voice.speaker in self._lookup.speakers else self._owners.get(voice.speaker, me)
        )
        gender = self._genders.get(me, speaker.gender)
        # Never skipped, since looking moves a piece that the clip has already to the back.
        is_left = self._recipe.mix.repeats or self._sampler.peek(group, self._taken) not in self._taken
        return owner == me and (NONE in (voice.gender, gender) or voice.gender == gender) and is_left
