"""Recipe + pool + a clip's number → its plan."""

from collections.abc import Sequence
from dataclasses import replace

from soundscape_gen.audio.envelope import frame_samples
from soundscape_gen.compose.acoustics import draw_acoustics
from soundscape_gen.compose.arrange import Arrangement, Scene, arrange
from soundscape_gen.compose.limits import Limits, draw_limits
from soundscape_gen.compose.piece_sampler import ClipPieces, PieceSampler
from soundscape_gen.compose.pool_lookup import PoolLookup, SpeakerPieces
from soundscape_gen.compose.speakers import Turn
from soundscape_gen.compose.sweep import drawing_value, varied, with_value
from soundscape_gen.compose.timeline import MAX_POLYPHONY, OWN_REPEAT, TOO_LONG, Placed, PlacementError
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.key import key_times
from soundscape_gen.formats.plan import Plan, PlanEvent, Variant, clip_id
from soundscape_gen.formats.recipe.schema import Recipe, mp3_bitrates
from soundscape_gen.pool.index import NONE, Pool
from soundscape_gen.rng import Rng

ATTEMPTS = 30
# From this attempt on, the piece that didn't fit is replaced; from this one on, the clip grows.
_REPLACE_FROM = 3
_GROW_FROM = 20
_GROWTH = 0.1


class AttemptsUsedUpError(SoundscapeError):
    """The last attempt at a clip gave a plan, and that was rejected too."""


class Planner:
    """A plan depends on the recipe, the pool and the arguments of the call alone.

    Some faults show only in the audio. `rejected` names, for each earlier plan of the clip in turn, the
    piece that rendering found inaudible in it.
    """

    def __init__(self, recipe: Recipe, pool: Pool) -> None:
        self.pool, self.lookup = pool, PoolLookup(pool, recipe)
        values = recipe.sweep.values if recipe.sweep else []
        self._variants = [(value, with_value(recipe, value)) for value in values]
        self.clips_per_scene = len(values) or 1
        self.recipe = with_value(recipe, drawing_value(recipe)) if values else recipe
        self._sampler = PieceSampler(self.recipe, self.lookup)

    def plan(self, index: int, rejected: Sequence[str] = ()) -> Plan:
        scene, variant = divmod(index, self.clips_per_scene)
        return self.scene_plans(scene, rejected)[variant]

    def scene_plans(self, scene: int, rejected: Sequence[str] = ()) -> list[Plan]:
        """One for each value of the sweep, or else just one."""
        return self._arranged(scene, self._sampler.pieces(scene), rejected)

    def scripted(self, index: int, piece_ids: Sequence[str]) -> Plan:
        """A clip of these pieces of speech in this order, and nothing else. It is as long as they need."""
        rng, turns = Rng(self.recipe.seed, index, "script"), []
        for row in map(self.pool.row_of.__getitem__, piece_ids):
            gap = round(self.recipe.speech.gap.draw(rng) * self.pool.frames_per_s)
            voice = SpeakerPieces([row], self.lookup.speaker_of[row], gender=NONE)
            turns.append(Turn(row, voice, gap, overlap=None, optional=False))
        return self._arranged(index, ClipPieces(0, turns, [], []), ())[0]

    def _arranged(self, number: int, pieces: ClipPieces, rejected: Sequence[str]) -> list[Plan]:
        recipe, acoustics = self.recipe, draw_acoustics(self.recipe, self.lookup, number)
        scene = Scene(number, recipe, self.lookup, draw_limits(recipe, acoustics, number), acoustics)
        unwanted: set[int] = set()
        passed, failure = 0, None
        for attempt in range(ATTEMPTS):
            if unwanted:
                pieces = pieces.without(
                    unwanted,
                    self.lookup,
                    Rng(recipe.seed, number, attempt, "substitutes"),
                    one_voice=recipe.format_version >= 2,
                )
            try:
                drawn = arrange(scene, pieces, attempt, 1 + _GROWTH * max(0, attempt - _GROW_FROM), unwanted)
                plans = self._plans(scene, drawn)
            except PlacementError as error:
                failure = error
                if attempt >= _REPLACE_FROM:
                    unwanted.add(error.row)
                continue
            if passed == len(rejected):
                return plans
            passed, failure = passed + 1, None
            excerpts = (event.excerpt for event in drawn.events)
            unwanted.update(one.row for one in excerpts if one.piece.info.id in rejected[:passed])
        clip = clip_id(number * self.clips_per_scene)
        if failure:
            raise SoundscapeError(_unmet(clip, failure, scene.limits))
        raise AttemptsUsedUpError(f"{clip}: each of its plans had an event that can't be heard.")

    def _plans(self, scene: Scene, drawn: Arrangement) -> list[Plan]:
        recipe, limits = self.recipe, scene.limits
        plan = Plan(
            format_version=recipe.format_version,
            clip_id=clip_id(scene.number),
            sample_rate=recipe.audio.sample_rate,
            samples=drawn.samples,
            format=recipe.audio.format,
            bitrate_kbps=self._bitrate(scene.number),
            target_lufs=limits.lufs,
            peak_limit_db=limits.true_peak_db,
            min_snr_db=limits.min_snr_db,
            threshold_db=recipe.pool.threshold_db,
            left_out=drawn.left_out,
            acoustics=scene.acoustics.plan,
            key_extra=tuple(recipe.key.extra),
            events=self._events(drawn.events),
        )
        if not recipe.sweep:
            return [plan]
        plans = []
        for index, (value, variant) in enumerate(self._variants, start=scene.number * self.clips_per_scene):
            acoustics = draw_acoustics(variant, self.lookup, scene.number)
            events = self._events(varied(scene, drawn, recipe.sweep.setting, value, acoustics))
            mark = Variant(setting=recipe.sweep.setting, value=value, scene=scene.number)
            plans.append(
                replace(plan, clip_id=clip_id(index), acoustics=acoustics.plan, variant=mark, events=events)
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

    def _is_borrowed(self, event: Placed) -> bool:
        is_burst = event.excerpt.piece.info.layer == "vocal_burst"
        is_own = self.lookup.speaker_of[event.excerpt.row] == event.speaker
        return is_burst and not is_own and self.recipe.format_version >= 2

    def _events(self, placed: list[Placed]) -> tuple[PlanEvent, ...]:
        size = frame_samples(self.pool.sample_rate)
        numbers: dict[int, str] = {}
        events = []
        for one in sorted(placed, key=lambda one: (one.start, not one.bed, one.end)):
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
                    borrowed_voice=self._is_borrowed(one),
                    source_speaker=info.speaker,
                    checksum=info.checksum,
                    derivation=info.derivation,
                    segments=tuple(
                        [
                            key_times(
                                (one.start + first) * size, (one.start + end) * size, self.pool.sample_rate
                            )
                            for first, end in excerpt.segments()
                        ]
                    ),
                    origin=info.origin,
                    labels=info.labels,
                )
            )
        return tuple(events)


def _unmet(clip: str, failure: PlacementError, limits: Limits) -> str:
    tried = f"in {ATTEMPTS} attempts at {clip}"
    if failure.key == MAX_POLYPHONY:
        return (
            f"{MAX_POLYPHONY}: {tried}, a {failure.layer} found no place with at most "
            f"{limits.max_at_once} events at once. Raise it, lower sound_event.count, or lengthen `duration`."
        )
    if failure.key == OWN_REPEAT:
        return (
            f"{OWN_REPEAT}: {tried}, a {failure.layer} found no place clear of its own repeat. "
            "Add pieces, lower sound_event.count, or lengthen `duration`."
        )
    if failure.key == TOO_LONG:
        return (
            f"{TOO_LONG}: {tried}, no sound event was short enough for the clip, and only a steady one is "
            "cut. Lengthen `duration`, or add shorter pieces."
        )
    ways_out = {
        "speech": "shorten speech.overlap, or lower any noise",
        "vocal_burst": "raise vocal_burst.level_db, or lower bed.level_db",
        "sound_event": "raise sound_event.level_db, lower sound_event.count, or lower bed.level_db",
    }
    subject = failure.layer if failure.layer in ways_out else "speech"
    way_out = ways_out.get(failure.layer, "lower bed.level_db, or raise bed.duck_db")
    return (
        f"{failure.key}: {tried}, {subject} never reached the floor of {limits.min_snr_db:g} dB. "
        f"Lower the floor, {way_out}."
    )
