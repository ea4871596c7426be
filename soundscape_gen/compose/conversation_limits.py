"""What in a recipe or its pool can keep a conversation from its targets."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from soundscape_gen.compose.pool_lookup import PoolLookup, SpeakerPieces
from soundscape_gen.compose.speakers import eligible_voices
from soundscape_gen.compose.turn_pieces import backchannel_rows
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.turn_taking import FIGURES

# Over this floor, two turns of one level can seldom both be heard.
_HIGHEST_FLOOR_DB = -4


def check_speakers(recipe: Recipe, lookup: PoolLookup) -> None:
    speech, most = recipe.speech, _most_speakers(recipe, lookup)
    key = "speech.talk_share" if speech.talk_share else "speech.speakers"
    if most < (least := len(speech.talk_share) or speech.speakers.low):
        raise SoundscapeError(
            f"{key}: the conversation needs {least:g} speakers, and the pool can give a clip {most} with "
            f"language_mix: {speech.language_mix}. Ask for fewer in {key}, or add speakers."
        )


def shortage(recipe: Recipe, lookup: PoolLookup) -> str | None:
    """Why the talk may end well before its clip does."""
    speech, target, voices = recipe.speech, recipe.speech.conversation, _voices(recipe, lookup)
    assert target
    if recipe.mix.repeats or speech.fit != "fill":
        return None
    gap_s = target.hold * fmean(target.hold_gap) + target.switch * fmean(target.switch_gap)
    each_s = fmean(sum(_seconds(lookup, one.rows)) + gap_s * len(one.rows) for one in voices)
    if (seconds := each_s * (len(speech.talk_share) or speech.speakers.high)) >= recipe.duration.high:
        return None
    return (
        f"A clip's speakers have pieces for about {seconds:.0f} s of conversation, and then fall silent. "
        "Set mix.repeats, shorten `duration`, or add speech."
    )


def obstacles(recipe: Recipe, lookup: PoolLookup, missed: Mapping[str, tuple[float, float]]) -> Iterator[str]:
    """Sentences on the likely causes. `missed` has each figure's achieved value and its target."""
    speech, mix = recipe.speech, recipe.mix
    low = {name for name, (achieved, target) in missed.items() if achieved < target}
    voices, short = _voices(recipe, lookup), backchannel_rows(recipe, lookup)
    rows = [row for voice in voices for row in voice.rows]
    seconds, replies = _seconds(lookup, rows), _seconds(lookup, [row for row in rows if row in short])
    if "hold" in missed.keys() - low and (len(speech.talk_share) or speech.speakers.low) == 1:
        yield "A clip of one speaker has only holds: raise speech.speakers."
    if low & {"overlap", "interruption", "backchannel"}:
        if mix.max_at_once.low < 2 + any(kind != "none" for kind in recipe.bed.kind):
            yield "Two voices at once, and any bed, must fit in mix.max_at_once: raise it."
        if mix.min_snr_db.high > _HIGHEST_FLOOR_DB:
            yield "Two voices at once can seldom both meet mix.min_snr_db: lower it to -6."
        elif recipe.room.share.high or speech.level_db.high - speech.level_db.low > 6:
            yield "In a room, or at unequal levels, fewer overlaps meet mix.min_snr_db: lower it."
    if "backchannel" in low:
        able = sum(not short.isdisjoint(voice.rows) for voice in voices)
        if able < len(voices) or (not mix.repeats and len(replies) < 0.3 * len(rows)):
            yield (
                f'The pool lacks short replies, such as "yes": {len(replies):,} of its pieces, by {able} of '
                f"{counted(len(voices), 'speaker')}, pass speech.backchannels. Add some, or loosen that."
            )
    if (
        replies
        and ("backchannel" in low or "overlap" in missed.keys() - low)
        and 5 * min(replies) > fmean(seconds)
    ):
        yield (
            f"The pool lacks long turns for replies to fall in: its pieces last {fmean(seconds):.1f} s on "
            f"average, and the shortest reply {min(replies):.1f} s. Add longer turns."
        )
    if not mix.repeats and ("overlap" in missed.keys() - low or shortage(recipe, lookup)):
        yield "A clip may use up the pieces of a fitting length: set mix.repeats."
    if missed.keys() - {*FIGURES}:
        yield (
            "The floor passes as often as the conversation says, so an uneven speech.talk_share takes both "
            "short and long pieces from each speaker, and clips of many turns."
        )


def _voices(recipe: Recipe, lookup: PoolLookup) -> list[SpeakerPieces]:
    return [voice for voices in eligible_voices(recipe, lookup).values() for voice in voices]


def _seconds(lookup: PoolLookup, rows: list[int]) -> list[float]:
    return [lookup.frames[row] / lookup.pool.frames_per_s for row in rows]


def _most_speakers(recipe: Recipe, lookup: PoolLookup) -> int:
    by_language = eligible_voices(recipe, lookup)
    if recipe.speech.language_mix == "same":
        return max(map(len, by_language.values()))
    everyone = len({voice.speaker for voice in _voices(recipe, lookup)})
    return min(everyone, len(by_language)) if recipe.speech.language_mix == "different" else everyone
