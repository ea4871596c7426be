"""Positions and levels for one clip's pieces, with bounded redraws."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from soundscape_gen.audio.envelope import frame_samples
from soundscape_gen.compose.acoustics import AcousticModel
from soundscape_gen.compose.beds import draw_bed
from soundscape_gen.compose.conversation import Conversation, draw_conversation
from soundscape_gen.compose.excerpts import Excerpt, at_most
from soundscape_gen.compose.length import EDGE_FRAMES, check_event_count, clip_samples
from soundscape_gen.compose.limits import Limits, PeakCeiling, limit_peaks
from soundscape_gen.compose.piece_sampler import BedSpan, ClipPieces
from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.compose.timeline import (
    MAX_POLYPHONY,
    MIN_SNR,
    OWN_REPEAT,
    TOO_LONG,
    Placed,
    PlacementError,
    Timeline,
)
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.rng import Rng

_SUBSTITUTES = 3
# Under a balance: the attempts with every sound event, and those before any may be left out as usual.
_WHOLE_ATTEMPTS = 12
_BALANCED_ATTEMPTS = 20


@dataclass(frozen=True, slots=True)
class Scene:
    """What stays the same through every attempt at a clip, and in each variant of a sweep."""

    number: int
    recipe: Recipe
    lookup: PoolLookup
    limits: Limits
    acoustics: AcousticModel


@dataclass(frozen=True, slots=True)
class Arrangement:
    samples: int
    frames: int
    # In the order in which they were placed.
    events: list[Placed]
    conversation: Conversation
    # The frame at which the conversation starts.
    lead: int
    # Optional events that found no position.
    left_out: int


def arrange(scene: Scene, pieces: ClipPieces, attempt: int, growth: float, unwanted: Set[int]) -> Arrangement:
    """Speech first, then the beds under it, then bursts and sound events where they can be heard.

    `growth` lengthens the clip, and no row in `unwanted` is taken as a substitute. Raises PlacementError.
    """
    recipe, limits, pool = scene.recipe, scene.limits, scene.lookup.pool
    name = recipe.seed, scene.number, attempt
    turns = pieces.turns
    if limits.max_at_once < 2 + bool(pieces.beds):
        turns = [replace(turn, overlap=None) for turn in turns]
    speech_frames = round(pieces.duration_s * pool.frames_per_s) - 2 * EDGE_FRAMES
    talk = draw_conversation(recipe, pool, turns, speech_frames, limits.floor_db, Rng(*name, "speech levels"))
    check_event_count(
        len(talk.speech), sum(map(bool, talk.bursts)), len(pieces.sound_events), len(pieces.beds)
    )

    samples = clip_samples(recipe, pieces.duration_s * growth, talk.frames)
    timeline = Timeline(
        samples // frame_samples(pool.sample_rate),
        limits.floor_db,
        limits.max_at_once,
        scene.acoustics,
        repeats_apart=recipe.format_version >= 2,
    )
    slack = timeline.frames - talk.frames
    edge = min(EDGE_FRAMES, slack // 2)
    lead = Rng(*name, "lead").integer(edge, slack - edge)
    speech = [event.later(lead) for event in talk.speech]
    for event in speech:
        timeline.require(event)

    rng, spans = Rng(*name, "bed place"), [(event.start, event.end) for event in speech]
    for bed in pieces.beds:
        _place_bed(scene, timeline, bed, spans, rng)

    ceiling = PeakCeiling(timeline, speech, limits)
    bursts = [burst.later(lead) for burst in talk.bursts if burst]
    left_out = _place_bursts(recipe, timeline, ceiling, bursts, Rng(*name, "burst levels"))
    rng = Rng(*name, "sound event places")
    rows, least = _events_to_place(scene, pieces.sound_events, attempt)
    left_out += len(pieces.sound_events) - len(rows)
    left_out += _place_sound_events(scene, timeline, ceiling, rows, least, unwanted, rng)
    # Once more, for the beds, and because quiet events may have lowered the loudness of the mix.
    return Arrangement(samples, timeline.frames, limit_peaks(timeline, speech, limits), talk, lead, left_out)


def _place_bed(
    scene: Scene, timeline: Timeline, bed: BedSpan, speech: Sequence[tuple[int, int]], rng: Rng
) -> None:
    levels = scene.recipe.bed.level_db
    span = range(bed.start, min(bed.end or timeline.frames, timeline.frames))
    for level_db in levels.tries(rng, last=levels.low):
        cut = draw_bed(scene.recipe, scene.lookup.pool, bed.row, span, rng)
        excerpt = cut.excerpt(speech)
        if not (key := timeline.add(Placed(excerpt, cut.start, level_db, bed=cut))):
            return
    raise PlacementError(key or MIN_SNR, excerpt)


def _place_bursts(
    recipe: Recipe, timeline: Timeline, ceiling: PeakCeiling, bursts: Sequence[Placed], rng: Rng
) -> int:
    """Returns how many were left out."""
    settings, left_out = recipe.vocal_burst, 0
    for burst in bursts:
        for level_db in settings.level_db.tries(rng, last=settings.level_db.high):
            if (key := timeline.add(burst.later(0, ceiling.level_db(burst.excerpt, level_db)))) != MIN_SNR:
                break
        # Like an overlap, a burst gives way to the limit on events at once.
        if key == MIN_SNR and settings.share.low == 1:
            raise PlacementError(key, burst.excerpt)
        left_out += key is not None
    return left_out


def _events_to_place(scene: Scene, rows: list[int], attempt: int) -> tuple[list[int], float]:
    """The sound events in the order in which to place them, and how many of them must find a position.

    Leaving out those that find none would tilt a balance toward short and loud classes. So a balanced clip is
    arranged anew, and then loses the events that were drawn last, whatever their class.
    """
    least = scene.recipe.sound_event.count.low
    if "sound_event" not in scene.lookup.classes or attempt >= _BALANCED_ATTEMPTS:
        return rows, least
    kept = rows[: max(math.ceil(least), len(rows) - max(0, attempt - _WHOLE_ATTEMPTS + 2) // 2)]
    return sorted(kept, key=lambda row: -scene.lookup.frames[row]), len(kept)


def _place_sound_events(
    scene: Scene,
    timeline: Timeline,
    ceiling: PeakCeiling,
    rows: Sequence[int],
    least: float,
    unwanted: Set[int],
    rng: Rng,
) -> int:
    """Returns how many were left out. One that finds no position gives way to another piece."""
    recipe, lookup, left_out = scene.recipe, scene.lookup, 0
    used = {*unwanted, *rows}
    for row in rows:
        first = excerpt = _cut(scene, row, timeline.frames, rng)
        for tried in range(1 + _SUBSTITUTES):
            if not (key := _place_sound_event(recipe, timeline, ceiling, excerpt, rng)):
                break
            like = lookup.alike("sound_event", row)
            if key == TOO_LONG:
                like = [other for other in like if lookup.fits(other, timeline.frames)]
            if not like or (substitute := lookup.substitute(like, used, rng)) is None:
                break
            used.add(substitute)
            if tried < _SUBSTITUTES:
                excerpt = _cut(scene, substitute, timeline.frames, rng)
        if key:
            if len(rows) - left_out <= least:
                raise PlacementError(key, first)
            left_out += 1
    return left_out


def _cut(scene: Scene, row: int, clip_frames: int, rng: Rng) -> Excerpt:
    recipe, pool = scene.recipe, scene.lookup.pool
    frames = min(clip_frames, round(recipe.sound_event.max_length.draw(rng) * pool.frames_per_s))
    return at_most(row, pool.piece(row), frames, recipe.pool.threshold_db, rng)


def _place_sound_event(
    recipe: Recipe, timeline: Timeline, ceiling: PeakCeiling, excerpt: Excerpt, rng: Rng
) -> str | None:
    """None if it is in; or else the recipe key that was most in its way."""
    if excerpt.frames > timeline.frames:
        return TOO_LONG
    levels, keys = recipe.sound_event.level_db, []
    for level_db in levels.tries(rng, last=levels.high):
        start = rng.integer(0, timeline.frames - excerpt.frames)
        if not (key := timeline.add(Placed(excerpt, start, ceiling.level_db(excerpt, level_db)))):
            return None
        keys.append(key)
    return max((MIN_SNR, MAX_POLYPHONY, OWN_REPEAT), key=keys.count)
