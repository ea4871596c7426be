"""From an arranged scene, in frames, to its plans, in samples."""

from dataclasses import replace

from soundscape_gen.audio.loudness import frame_samples
from soundscape_gen.compose.acoustics import AcousticModel, draw_acoustics, withheld_labels
from soundscape_gen.compose.cover import covering
from soundscape_gen.compose.places import Owner, draw_places
from soundscape_gen.compose.scene import Arrangement, Scene
from soundscape_gen.compose.sweep import varied
from soundscape_gen.compose.timeline import Placed
from soundscape_gen.formats.directions import Direction
from soundscape_gen.formats.key import key_times
from soundscape_gen.formats.plan import Acoustics, ConversationTarget, Plan, PlanEvent, Variant, clip_id
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.recipe.settings import mp3_bitrates
from soundscape_gen.formats.rng import Rng
from soundscape_gen.formats.turn_taking import FIGURES
from soundscape_gen.formats.word_times import shifted


def plans_of(scene: Scene, drawn: Arrangement, number: int, kind: str | None) -> list[Plan]:
    """One for each value of the sweep, or else just one. `number` counts the scenes of the whole split."""
    recipe, limits = scene.recipe, scene.limits
    models = {value: draw_acoustics(one, scene.lookup, scene.number) for value, one in scene.variants.items()}
    variants = [varied(scene, drawn, value, acoustics) for value, acoustics in models.items()]
    places = draw_places(scene, variants or [drawn.events])
    plan = Plan(
        format_version=recipe.format_version,
        clip_id=clip_id(number),
        sample_rate=recipe.audio.sample_rate,
        samples=drawn.samples,
        format=recipe.audio.format,
        channels=recipe.audio.channels,
        head=recipe.hrtf.head if recipe.hrtf else None,
        bitrate_kbps=_bitrate(recipe, scene.number),
        target_lufs=limits.lufs,
        peak_limit_db=limits.true_peak_db,
        min_snr_db=limits.min_snr_db,
        threshold_db=recipe.pool.threshold_db,
        left_out=drawn.left_out,
        acoustics=_covered(scene, drawn.events),
        scene_kind=kind,
        conversation=_conversation_target(recipe),
        key_extra=tuple(recipe.key.extra),
        events=_events(scene, drawn.events, scene.acoustics, places[0]),
    )
    if not recipe.sweep:
        return [plan]
    plans = []
    for at, (value, acoustics) in enumerate(models.items()):
        index, events = number * len(models) + at, _events(scene, variants[at], acoustics, places[at])
        mark = Variant(setting=recipe.sweep.setting, value=value, scene=number)
        plans.append(
            replace(plan, clip_id=clip_id(index), acoustics=acoustics.plan, variant=mark, events=events)
        )
    return plans


def _covered(scene: Scene, events: list[Placed]) -> Acoustics | None:
    """A recorded background stays as it was recorded. The variants of a sweep keep the noise as drawn."""
    recipe, plan = scene.recipe, scene.acoustics.plan
    if not (recipe.noise.cover and plan and plan.noise) or plan.background:
        return plan
    return replace(
        plan, noise=covering(plan.noise, events, scene.limits.min_snr_db, recipe.audio.sample_rate)
    )


def _conversation_target(recipe: Recipe) -> ConversationTarget | None:
    if not ((talk := recipe.speech.conversation) and recipe.speech.turns.high):
        return None
    talk_share = tuple(round(share, 4) for share in recipe.speech.talk_fractions)
    return ConversationTarget(**{name: getattr(talk, name) for name in FIGURES}, talk_share=talk_share)


def _bitrate(recipe: Recipe, scene: int) -> int:
    audio = recipe.audio
    if audio.bitrate_kbps.low == audio.bitrate_kbps.high:
        return round(audio.bitrate_kbps.low)
    wanted = audio.bitrate_kbps.draw(Rng(recipe.seed, scene, "bitrate"))
    allowed = [
        rate
        for rate in mp3_bitrates(audio.sample_rate)
        if audio.bitrate_kbps.low <= rate <= audio.bitrate_kbps.high
    ]
    return min(allowed, key=lambda rate: abs(rate - wanted), default=round(wanted))


def _events(
    scene: Scene, placed: list[Placed], acoustics: AcousticModel, places: dict[Owner, Direction]
) -> tuple[PlanEvent, ...]:
    recipe, rate = scene.recipe, scene.recipe.audio.sample_rate
    size, rules = frame_samples(rate), recipe.rules
    numbers: dict[int, str] = {}
    events, callers = [], acoustics.on_the_line(one.speaker for one in placed)
    callers += [one.speaker for one in placed if one.position.telephone and one.speaker is not None]
    speakers = {one.speaker for one in placed if one.excerpt.piece.info.layer == "speech"}
    unknown = () if speakers or recipe.key.loudness_without_speech else ("loudness",)
    for one in sorted(placed, key=lambda one: (one.start, one.shift, not one.bed, one.end)):
        excerpt, info, start = one.excerpt, one.excerpt.piece.info, one.start * size + one.shift
        is_borrowed = info.layer == "vocal_burst" and scene.lookup.speaker_of[excerpt.row] != one.speaker
        is_named = recipe.key.borrowed_speaker_id or (one.speaker in speakers and not is_borrowed)
        speaker_id = None
        if one.speaker is not None and is_named:
            speaker_id = numbers.setdefault(one.speaker, f"speaker_{len(numbers) + 1}")
        spans = excerpt.segments() if rules.detects_activity else ()
        is_caller = one.speaker in callers
        azimuth, elevation = places.get((one.speaker, one.sound), (None, None))
        events.append(
            PlanEvent(
                source=info.id,
                layer=info.layer,
                start_sample=start,
                end_sample=start + excerpt.frames * size,
                level_db=round(float(one.level_db - excerpt.ducked_db), 2),
                gain_db=round(float(excerpt.gain_db(one.level_db)), 2),
                offset_sample=excerpt.offset * size,
                crossfade_samples=excerpt.crossfade * size,
                shape=tuple([(round(frame * size), float(level)) for frame, level in excerpt.shape]),
                speaker_id=speaker_id,
                borrowed_voice=is_borrowed and rules.keeps_borrowed_voice,
                source_speaker=info.speaker,
                checksum=info.checksum,
                derivation=info.derivation,
                segments=tuple(
                    [key_times(start + first * size, start + end * size, rate) for first, end in spans]
                ),
                words=info.words and shifted(info.words, start / rate, digits=3),
                words_from=info.words_from,
                distance_m=acoustics.distance_m(one.speaker, one.sound, one.position),
                azimuth=azimuth,
                elevation=elevation,
                telephone=is_caller,
                damage=acoustics.damage(is_voice=one.speaker is not None, is_caller=is_caller),
                stretch=excerpt.piece.stretch,
                withheld=withheld_labels(recipe, info.layer, excerpt.piece.stretch)
                + (unknown if one.speaker is None else ()),
                origin=info.origin,
                labels=info.labels,
            )
        )
    return tuple(events)
