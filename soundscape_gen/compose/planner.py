"""Recipe + pool + a clip's number → its plan."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from soundscape_gen.audio.envelope import frame_samples
from soundscape_gen.compose.acoustics import AcousticModel, draw_acoustics
from soundscape_gen.compose.arrange import Arrangement, Limits, PlacementError
from soundscape_gen.compose.piece_sampler import MARGIN, ClipPieces, PieceSampler
from soundscape_gen.compose.pool_lookup import PoolLookup, SpeakerPieces
from soundscape_gen.compose.speakers import Turn
from soundscape_gen.compose.sweep import drawing_value, varied, with_value
from soundscape_gen.compose.timeline import MAX_POLYPHONY, Placed
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.plan import Plan, PlanEvent, Variant, clip_id
from soundscape_gen.formats.recipe.schema import MAX_CLIP_S, Recipe, mp3_bitrates
from soundscape_gen.pool.index import NONE, Pool
from soundscape_gen.rng import Rng

ATTEMPTS = 30
# From this attempt on, the piece that didn't fit is replaced; from this one on, the clip grows.
_REPLACE_FROM = 3
_GROW_FROM = 20
_GROWTH = 0.1


class Planner:
    def __init__(self, recipe: Recipe, pool: Pool) -> None:
        self.pool, self.lookup = pool, PoolLookup(pool)
        values = recipe.sweep.values if recipe.sweep else []
        self._variants = [(value, with_value(recipe, value)) for value in values]
        self.recipe = with_value(recipe, drawing_value(recipe)) if values else recipe
        self._casting = PieceSampler(self.recipe, self.lookup)

    def plan(self, index: int) -> Plan:
        return next(self.candidates(index, set()))[0]

    def scripted(self, index: int, piece_ids: Sequence[str]) -> Plan:
        """A clip of these pieces of speech in this order, and nothing else. It is as long as they need."""
        rng, turns = Rng(self.recipe.seed, index, "script"), []
        for row in map(self.pool.row_of.__getitem__, piece_ids):
            gap = round(self.recipe.speech.gap.draw(rng) * self.pool.frames_per_s)
            voice = SpeakerPieces([row], self.lookup.speaker_of[row], gender=NONE)
            turns.append(Turn(row, voice, gap, overlap=None, optional=False))
        return next(self._arranged(index, ClipPieces(0, turns, [], []), set()))[0]

    def candidates(self, index: int, rejected: set[str]) -> Iterator[list[Plan]]:
        """The clip's plan, followed by those of the other variants of its scene; then others in their place.

        Pieces whose ids are in `rejected` by then are replaced.
        """
        scene, own = divmod(index, len(self._variants) or 1)
        for plans in self._arranged(scene, self._casting.cast(scene), rejected):
            yield [plans.pop(own), *plans]

    def _arranged(self, scene: int, cast: ClipPieces, rejected: set[str]) -> Iterator[list[Plan]]:
        recipe, rng = self.recipe, Rng(self.recipe.seed, scene, "limits")
        limits = Limits(
            round(recipe.master.lufs.draw(rng), 2),
            round(recipe.master.true_peak_db.draw(rng), 2),
            round(recipe.mix.min_snr_db.draw(rng), 2),
            recipe.mix.max_at_once.count(rng),
        )
        acoustics = draw_acoustics(recipe, self.lookup, scene)
        unwanted: set[int] = set()
        misfit = None
        for attempt in range(ATTEMPTS):
            name = recipe.seed, scene, attempt
            if unwanted:
                cast = self._recast(cast, unwanted, Rng(*name, "substitutes"))
            drawn = Arrangement(recipe, self.lookup, limits, acoustics, name)
            speech_frames = drawn.time_speech(cast, round(cast.duration_s * self.pool.frames_per_s))
            samples = self._samples(
                cast.duration_s * (1 + _GROWTH * max(0, attempt - _GROW_FROM)), speech_frames
            )
            try:
                drawn.place(cast, samples // frame_samples(self.pool.sample_rate), speech_frames, unwanted)
                plans = self._plans(scene, drawn, samples, acoustics)
            except PlacementError as error:
                misfit = error
                if attempt >= _REPLACE_FROM:
                    unwanted.add(error.row)
                continue
            yield plans
            misfit = None
            unwanted.update(
                one.excerpt.row for one in drawn.timeline.events if one.excerpt.piece.info.id in rejected
            )
        if misfit:
            raise SoundscapeError(_unmet(clip_id(scene * (len(self._variants) or 1)), misfit, limits))

    def _plans(self, scene: int, drawn: Arrangement, samples: int, acoustics: AcousticModel) -> list[Plan]:
        recipe, limits = self.recipe, drawn.limits
        plan = Plan(
            clip_id=clip_id(scene),
            sample_rate=recipe.audio.sample_rate,
            samples=samples,
            format=recipe.audio.format,
            bitrate_kbps=self._bitrate(scene),
            target_lufs=limits.lufs,
            peak_limit_db=limits.true_peak_db,
            min_snr_db=limits.min_snr_db,
            threshold_db=recipe.pool.threshold_db,
            left_out=drawn.left_out,
            channel=acoustics.channel,
            events=self._events(drawn.timeline.events),
        )
        if not recipe.sweep:
            return [plan]
        plans = []
        for index, (value, variant) in enumerate(self._variants, start=scene * len(self._variants)):
            acoustics = draw_acoustics(variant, self.lookup, scene)
            events = self._events(
                varied(drawn, recipe.sweep.setting, value, acoustics, self.pool.frames_per_s)
            )
            mark = Variant(setting=recipe.sweep.setting, value=value, scene=scene)
            plans.append(
                replace(plan, clip_id=clip_id(index), channel=acoustics.channel, variant=mark, events=events)
            )
        return plans

    def _bitrate(self, scene: int) -> int:
        audio = self.recipe.audio
        if audio.bitrate_kbps.low == audio.bitrate_kbps.high:
            return round(audio.bitrate_kbps.low)
        wanted = audio.bitrate_kbps.draw(Rng(self.recipe.seed, scene, "bitrate"))
        allowed = [
            rate
            for rate in mp3_bitrates(audio.sample_rate)
            if audio.bitrate_kbps.low <= rate <= audio.bitrate_kbps.high
        ]
        return min(allowed, key=lambda rate: abs(rate - wanted), default=round(wanted))

    def _samples(self, duration_s: float, speech_frames: int) -> int:
        """A length that is whole both in samples and in hundredths of a second."""
        rate = self.pool.sample_rate
        step = rate // math.gcd(rate, 100)
        samples = step * round(duration_s * rate / step)
        size = frame_samples(rate)
        if speech_frames * size > samples:
            samples = step * math.ceil((speech_frames + 2 * MARGIN) * size / step)
        if samples > (MAX_CLIP_S + 1) * rate:
            raise SoundscapeError("speech.turns: a clip would be over the limit of 4 hours. Lower it.")
        # An mp3 that ends so early in a frame decodes up to 46 samples too long.
        while self.recipe.audio.format == "mp3" and 1 <= samples % 576 <= 46:
            samples += step
        return samples

    def _recast(self, cast: ClipPieces, unwanted: set[int], rng: Rng) -> ClipPieces:
        """A speech piece or burst gives way to one of the same voice. One that has no substitute stays."""
        bursts = [turn.burst for turn in cast.turns if turn.burst]
        used = unwanted | {part.row for part in (*cast.turns, *bursts, *cast.beds)} | set(cast.sound_events)  # type: ignore[attr-defined]

        def swap(row: int, like: list[int]) -> int:
            if row not in unwanted or (other := self.lookup.substitute(like, used, rng)) is None:
                return row
            used.add(other)
            return other

        turns = []
        for turn in cast.turns:
            burst = turn.burst and replace(turn.burst, row=swap(turn.burst.row, turn.burst.voice.rows))
            turns.append(replace(turn, row=swap(turn.row, turn.voice.rows), burst=burst))
        sound_events = [swap(row, self.lookup.rows["sound_event"]) for row in cast.sound_events]
        beds = [replace(bed, row=swap(bed.row, self.lookup.rows[bed.layer])) for bed in cast.beds]
        return ClipPieces(cast.duration_s, turns, sound_events, beds)

    def _events(self, placed: list[Placed]) -> tuple[PlanEvent, ...]:
        size = frame_samples(self.pool.sample_rate)
        numbers: dict[int, str] = {}
        events = []
        for one in sorted(placed, key=lambda one: (one.start, not one.is_bed, one.end)):
            excerpt, info = one.excerpt, one.excerpt.piece.info
            speaker_id = (
                None
                if one.speaker is None
                else numbers.setdefault(one.speaker, f"speaker_{len(numbers) + 1}")
            )
            events.append(
                PlanEvent(
                    source=info.id,
                    layer=info.layer,
                    start_sample=one.start * size,
                    end_sample=one.end * size,
                    level_db=round(float(one.level_db - excerpt.ducked_db), 2),
                    gain_db=round(float(excerpt.gain_db(one.level_db)), 2),
                    offset_sample=excerpt.offset * size,
                    crossfade_samples=excerpt.crossfade * size,
                    shape=tuple([(round(frame * size), float(level)) for frame, level in excerpt.shape]),
                    speaker_id=speaker_id,
                    source_speaker=info.speaker,
                    checksum=info.checksum,
                    origin=info.origin,
                    labels=info.labels,
                )
            )
        return tuple(events)


def _unmet(clip: str, misfit: PlacementError, limits: Limits) -> str:
    tried = f"in {ATTEMPTS} attempts at {clip}"
    if misfit.key == MAX_POLYPHONY:
        return (
            f"{MAX_POLYPHONY}: {tried}, a {misfit.layer} found no place with at most "
            f"{limits.max_at_once} events at once. Raise it, lower sound_event.count, or lengthen `duration`."
        )
    ways_out = {
        "speech": "shorten speech.overlap, or lower any noise",
        "vocal_burst": "raise vocal_burst.level_db, or lower bed.level_db",
        "sound_event": "raise sound_event.level_db, lower sound_event.count, or lower bed.level_db",
    }
    subject = misfit.layer if misfit.layer in ways_out else "speech"
    way_out = ways_out.get(misfit.layer, "lower bed.level_db, or raise bed.duck_db")
    return (
        f"{misfit.key}: {tried}, {subject} never reached the floor of {limits.min_snr_db:g} dB. "
        f"Lower the floor, {way_out}."
    )
