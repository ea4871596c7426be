"""Who speaks in a clip, which pieces they say, and who makes a burst."""

import math
from dataclasses import dataclass

from soundscape_gen.compose.pool_lookup import PoolLookup, SpeakerPieces
from soundscape_gen.compose.samplers import ShuffledSampler, WeightedRoundRobin
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.recipe.schema import MAX_CLIP_S, Recipe
from soundscape_gen.pool.index import NONE
from soundscape_gen.rng import Rng

# Loose enough that two speakers of a clip often share a language, and the shares still hold in a small split.
_LANGUAGE_SLACK = 3
# In conversation the floor mostly goes back to the speaker who had it before.
_REPLY_SHARE = 0.6


@dataclass(slots=True)
class Burst:
    row: int
    voice: SpeakerPieces
    gap: int
    most_frames: int


@dataclass(slots=True)
class Turn:
    """Times are in frames. A turn follows its gap, unless it overlaps the one before."""

    row: int
    voice: SpeakerPieces
    gap: int
    overlap: int | None
    # It may be left out if the clip has no room.
    optional: bool
    burst: Burst | None = None


@dataclass(slots=True)
class _Speaker:
    language: int
    group: int
    voice: SpeakerPieces
    gender: int
    said: int = 0


def eligible_voices(recipe: Recipe, lookup: PoolLookup) -> dict[str | None, list[SpeakerPieces]]:
    """Those in the recipe's languages, with pieces enough for their part of its least number of turns."""
    speech = recipe.speech
    least = (
        1
        if recipe.mix.repeats or speech.fit == "fill"
        else math.ceil(speech.turns.low / speech.speakers.high)
    )
    voices = {
        language: [voice for voice in voices if len(voice.rows) >= least]
        for language, voices in lookup.voices.items()
        if not speech.languages or language in speech.languages
    }
    return {language: some for language, some in voices.items() if some}


class SpeechDealer:
    def __init__(self, recipe: Recipe, lookup: PoolLookup, block: int, starts: dict[str, float]) -> None:
        self._recipe, self._lookup = recipe, lookup
        by_language = eligible_voices(recipe, lookup)
        self._voices = list(by_language.values())
        self.decks: dict[str, ShuffledSampler] = {}
        for name, voices in [
            *((f"speech {key}", one) for key, one in by_language.items()),
            ("bursts", lookup.bursts),
        ]:
            self.decks[name] = ShuffledSampler(
                [voice.rows for voice in voices], f"{recipe.seed} {name}", starts.get(name, 0)
            )
        *self._speech, self._bursts = self.decks.values()
        weights = [
            recipe.speech.languages.get(language or "") or sum(len(voice.rows) for voice in voices)
            for language, voices in by_language.items()
        ]
        self._languages = WeightedRoundRobin(
            weights, f"{recipe.seed} languages {block}", slack=_LANGUAGE_SLACK
        )

    def deal(self, scene: int, room: int, taken: set[int]) -> list[Turn]:
        """The turns of a clip that has `room` frames for them."""
        recipe, speech, rate = self._recipe, self._recipe.speech, self._lookup.pool.frames_per_s
        rng, burst_rng = Rng(recipe.seed, scene, "speech"), Rng(recipe.seed, scene, "bursts")
        wanted = speech.turns.count(rng)
        least = {"drop": max(1, round(speech.turns.low)), "grow": wanted, "fill": 1}[speech.fit]
        if speech.fit == "fill":
            wanted = MAX_CLIP_S * 100
        speaker_count = speech.speakers.count(rng)
        overlap_share, continue_share = speech.overlap_share.draw(rng), speech.continue_share.draw(rng)
        burst_share = recipe.vocal_burst.share.draw(burst_rng)
        cast: list[_Speaker] = []
        recent: list[_Speaker] = []
        owners: dict[int, int] = {}
        turns: list[Turn] = []
        while len(turns) < wanted:
            optional = len(turns) >= least
            goes_on = rng.random() < continue_share
            speaker = self._newcomer(cast) if len(cast) < speaker_count and not (cast and goes_on) else None
            speaker = speaker or self._returning(cast, recent, goes_on, rng)
            if speaker is None and len(cast) < speech.speakers.high:
                speaker = self._newcomer(cast)
            if speaker is None:
                if len(turns) >= speech.turns.low or speech.fit == "fill":
                    break
                raise SoundscapeError(
                    f"speech.turns: the pool has too few pieces for {speech.turns.low:g} turns in one clip. "
                    "Lower speech.turns, raise speech.speakers, add speech, or set mix.repeats."
                )
            deck = self._speech[speaker.language]
            row = deck.top(speaker.group, taken)
            gap = round(speech.gap.draw(rng) * rate)
            overlaps = rng.random() < overlap_share and bool(recent) and recent[-1] is not speaker
            overlap = round(speech.overlap.draw(rng) * rate) if overlaps else None
            room -= self._lookup.frames[row] + (-overlap if overlap is not None else gap if turns else 0)
            if optional and room < 0:
                break
            deck.deal(speaker.group)
            self._languages.use(speaker.language)
            taken.add(row)
            speaker.said += 1
            if speaker.said == 1:
                cast.append(speaker)
            if not recent or recent[-1] is not speaker:
                recent = [*recent[-1:], speaker]
            turn = Turn(row, speaker.voice, gap, overlap, optional)
            turns.append(turn)
            if burst_rng.random() < burst_share:
                turn.burst = self._burst(speaker, owners, taken, burst_rng)
                if turn.burst and speech.fit != "fill":
                    room -= turn.burst.gap + min(turn.burst.most_frames, self._lookup.frames[turn.burst.row])
        if len(cast) < min(speech.speakers.low, len(turns)) and not speech.continue_share.high:
            raise SoundscapeError(
                f"speech.speakers: the pool can't give one clip {speech.speakers.low:g} speakers "
                f"with language_mix: {speech.language_mix}. Lower it, or add speakers."
            )
        return turns

    def _newcomer(self, cast: list[_Speaker]) -> _Speaker | None:
        speech = self._recipe.speech
        present = {speaker.voice.speaker for speaker in cast}
        spoken = {speaker.language for speaker in cast}

        def is_open(language: int) -> bool:
            voices = self._voices[language]
            if speech.language_mix == "same" and (
                language not in spoken if cast else len(voices) < speech.speakers.low
            ):
                return False
            if speech.language_mix == "different" and language in spoken:
                return False
            return len(voices) > len(present) or any(voice.speaker not in present for voice in voices)

        language = self._languages.first(is_open)
        if language is None:
            return None
        voices = self._voices[language]
        group = self._speech[language].next_group(lambda group: voices[group].speaker not in present)
        assert group is not None
        return _Speaker(language, group, voices[group], voices[group].gender)

    def _returning(
        self, cast: list[_Speaker], recent: list[_Speaker], goes_on: bool, rng: Rng
    ) -> _Speaker | None:
        able = [one for one in cast if self._recipe.mix.repeats or one.said < len(one.voice.rows)]
        others = [one for one in able if one is not recent[-1]]
        if not others or (goes_on and len(others) < len(able)):
            return recent[-1] if able else None
        if rng.random() < _REPLY_SHARE and any(one is recent[0] for one in others):
            return recent[0]
        return others[rng.integer(0, len(others) - 1)]

    def _burst(self, speaker: _Speaker, owners: dict[int, int], taken: set[int], rng: Rng) -> Burst | None:
        """`owners` ties the maker of some bursts to one speaker of the clip, so that a voice has one id."""
        lookup, me = self._lookup, speaker.voice.speaker

        def suits(group: int) -> bool:
            voice = lookup.bursts[group]
            owner = voice.speaker if voice.speaker in lookup.speakers else owners.get(voice.speaker, me)
            genders_agree = NONE in (voice.gender, speaker.gender) or voice.gender == speaker.gender
            is_left = self._recipe.mix.repeats or self._bursts.top(group, taken) not in taken
            return owner == me and genders_agree and is_left

        group = self._bursts.next_group(suits)
        if group is None:
            return None
        voice, row = lookup.bursts[group], self._bursts.top(group, taken)
        self._bursts.deal(group)
        taken.add(row)
        if voice.speaker != NONE:
            owners[voice.speaker] = me
        if voice.gender != NONE:
            speaker.gender = voice.gender
        settings, rate = self._recipe.vocal_burst, lookup.pool.frames_per_s
        return Burst(
            row,
            voice,
            round(settings.gap.draw(rng) * rate),
            round(settings.max_length.draw(rng) * rate),
        )
