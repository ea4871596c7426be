"""Which vocal burst follows a turn."""

from dataclasses import dataclass

from soundscape_gen.compose.pool_lookup import PoolLookup, SpeakerPieces
from soundscape_gen.compose.samplers import Sampler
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
    """The bursts of one clip. A voice that makes some stays with one speaker, so that it has one id.

    From format 2 on, a speaker also stays with one voice: their own if the pool has it, or else the first
    that they borrow. A burst that names no speaker is a voice by itself.
    """

    def __init__(
        self, recipe: Recipe, lookup: PoolLookup, sampler: Sampler, scene: int, taken: set[int]
    ) -> None:
        self._recipe, self._lookup, self._sampler, self._taken = recipe, lookup, sampler, taken
        self._rng = Rng(recipe.seed, scene, "bursts")
        self._share = recipe.vocal_burst.share.draw(self._rng)
        self._one_voice = recipe.format_version >= 2
        self._owners: dict[int, int] = {}
        self._latest: dict[int, tuple[SpeakerPieces, int]] = {}
        # A speaker of unknown gender takes that of their first burst that has one.
        self._genders: dict[int, int] = {}

    def after(self, speaker: SpeakerPieces) -> Burst | None:
        rng = self._rng
        if rng.random() >= self._share or not (found := self._take(speaker)):
            return None
        voice, row = self._latest[speaker.speaker] = found
        if voice.speaker != NONE:
            self._owners[voice.speaker] = speaker.speaker
        if voice.gender != NONE:
            self._genders[speaker.speaker] = voice.gender
        settings, rate = self._recipe.vocal_burst, self._lookup.pool.frames_per_s
        gap, most_frames = (
            round(seconds.draw(rng) * rate) for seconds in (settings.gap, settings.max_length)
        )
        return Burst(row, voice, gap, most_frames)

    def _take(self, speaker: SpeakerPieces) -> tuple[SpeakerPieces, int] | None:
        latest = self._latest.get(speaker.speaker)
        if self._one_voice and latest and latest[0].speaker == NONE:
            return latest if self._recipe.mix.repeats else None
        group = self._sampler.next_group(lambda group: self._suits(group, speaker))
        if group is None:
            return None
        row = self._sampler.peek(group, self._taken)
        self._sampler.advance(group)
        self._taken.add(row)
        return self._lookup.bursts[group], row

    def _suits(self, group: int, speaker: SpeakerPieces) -> bool:
        lookup, me = self._lookup, speaker.speaker
        voice, gender = lookup.bursts[group], self._genders.get(me, speaker.gender)
        if self._one_voice:
            kept = self._latest[me][0].speaker if me in self._latest else None
            if (me if me in lookup.burst_speakers else kept) not in (None, voice.speaker):
                return False
        owner = voice.speaker if voice.speaker in lookup.speakers else self._owners.get(voice.speaker, me)
        may_repeat = self._recipe.mix.repeats and not (self._one_voice and voice.speaker == NONE)
        # Never skipped, since looking moves a piece that the clip has already to the back.
        is_left = may_repeat or self._sampler.peek(group, self._taken) not in self._taken
        return owner == me and (NONE in (voice.gender, gender) or voice.gender == gender) and is_left
