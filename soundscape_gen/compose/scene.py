"""What goes into arranging a clip, the limits that hold for it, and what comes out: drawn or scripted."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from soundscape_gen.audio.loudness import frame_samples
from soundscape_gen.compose.acoustics import AcousticModel, ScenePool, draw_acoustics
from soundscape_gen.compose.conversation import Conversation
from soundscape_gen.compose.excerpts import Excerpt
from soundscape_gen.compose.faults import OverLimitError
from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.compose.timeline import Placed, Timeline
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.recipe.section import MAX_CLIP_S, MAX_EVENTS
from soundscape_gen.formats.rng import Rng
from soundscape_gen.formats.times import merged

# Kept free of speech at each end of a clip.
EDGE_FRAMES = 20


def clip_samples(recipe: Recipe, duration_s: float, speech_frames: int) -> int:
    """Enough for the speech, and whole both in samples and in hundredths of a second."""
    rate = recipe.audio.sample_rate
    step = rate // math.gcd(rate, 100)
    samples = step * round(duration_s * rate / step)
    size = frame_samples(rate)
    if speech_frames * size > samples:
        samples = step * math.ceil((speech_frames + 2 * EDGE_FRAMES) * size / step)
    if samples > (MAX_CLIP_S + 1) * rate:
        raise OverLimitError("speech.turns: a clip would be over the limit of 4 hours. Lower it.")
    # An mp3 that ends so early in a frame decodes up to 46 samples too long.
    while recipe.audio.format == "mp3" and 1 <= samples % 576 <= 46:
        samples += step
    return samples


def check_event_count(turns: int, bursts: int, sound_events: int, beds: int) -> None:
    if turns + bursts + sound_events + beds <= MAX_EVENTS:
        return
    _, way_out = max(
        (turns + bursts, "lower speech.turns, or widen speech.gap"),
        (sound_events, "lower sound_event.count and sound_event.per_minute"),
        (beds, "raise bed.change_every"),
    )
    raise OverLimitError(
        f"duration: a clip would be over the limit of {MAX_EVENTS:,} events. Shorten it, or {way_out}."
    )


# The planner's estimate leaves out how simultaneous sounds interfere.
_FLOOR_MARGIN_DB = 0.2
# It also leaves out how a room, a telephone line or damage colours each sound.
_COLOURED_FLOOR_MARGIN_DB = 2
# Headroom under the peak limit for what sounds with a peak, and for the encoder.
_PEAK_MARGIN_DB = 2.5
# No event is turned down for a peak that plain speech would have.
_USUAL_CREST_DB = 12


@dataclass(slots=True)
class Limits:
    """As drawn for one clip."""

    lufs: float
    true_peak_db: float
    min_snr_db: float
    max_at_once: int
    # What the planner aims for, so that the rendered clip meets `min_snr_db`.
    floor_db: float


def draw_limits(recipe: Recipe, acoustics: AcousticModel, scene: int) -> Limits:
    rng = Rng(recipe.seed, scene, "limits")
    lufs, true_peak_db, min_snr_db = (
        round(setting.draw(rng), 2)
        for setting in (recipe.master.lufs, recipe.master.true_peak_db, recipe.mix.min_snr_db)
    )
    margin_db = _COLOURED_FLOOR_MARGIN_DB if acoustics.colours_events else _FLOOR_MARGIN_DB
    return Limits(lufs, true_peak_db, min_snr_db, recipe.mix.max_at_once.count(rng), min_snr_db + margin_db)


class PeakCeiling:
    """No peak may pull the clip under its target, or further under than its speech does.

    It goes by the loudness that the timeline has when a peak first passes those of the speech.
    """

    def __init__(self, timeline: Timeline, speech: Sequence[Placed], limits: Limits) -> None:
        self._timeline, self._limits = timeline, limits
        self._speech_peak_db = max(
            (one.level_db + one.excerpt.crest_db - 1 for one in speech), default=-math.inf
        )

    def level_db(self, excerpt: Excerpt, wanted_db: float) -> float:
        if wanted_db + excerpt.crest_db <= self._speech_peak_db:
            return wanted_db
        return min(wanted_db, self._ceiling_db - excerpt.crest_db)

    @cached_property
    def _ceiling_db(self) -> float:
        mix_db = self._timeline.loudness_db() if self._timeline.events else 0
        by_limit_db = self._limits.true_peak_db - self._limits.lufs - _PEAK_MARGIN_DB
        return max(mix_db + max(by_limit_db, _USUAL_CREST_DB), self._speech_peak_db)


def limit_peaks(timeline: Timeline, speech: Sequence[Placed], limits: Limits) -> list[Placed]:
    """The events, with all but the speech brought under the ceiling, as far as the floor allows."""
    ceiling, events = PeakCeiling(timeline, speech, limits), list(timeline.events)
    for number, event in enumerate(events[len(speech) :], start=len(speech)):
        if (excess_db := event.level_db - ceiling.level_db(event.excerpt, event.level_db)) > 0:
            events[number] = event.later(0, event.level_db - min(excess_db, timeline.headroom_db(number)))
    return events


@dataclass(slots=True)
class Scene:
    """What stays the same through every attempt at a clip, and in each variant of a sweep."""

    # Among the scenes of its kind.
    number: int
    recipe: Recipe
    lookup: PoolLookup
    limits: Limits
    acoustics: AcousticModel
    # Events take their pieces from here, and not from the lookup's pool.
    pool: ScenePool
    # The recipe at each value of the sweep.
    variants: Mapping[float, Recipe]

    def timeline(self, samples: int) -> Timeline:
        frames, limits = samples // frame_samples(self.recipe.audio.sample_rate), self.limits
        return Timeline(self.recipe, frames, limits.floor_db, limits.max_at_once, self.acoustics)


def draw_scene(recipe: Recipe, lookup: PoolLookup, number: int, variants: Mapping[float, Recipe]) -> Scene:
    acoustics, pool = draw_acoustics(recipe, lookup, number), ScenePool(recipe, lookup.pool, number)
    return Scene(number, recipe, lookup, draw_limits(recipe, acoustics, number), acoustics, pool, variants)


@dataclass(slots=True)
class Arrangement:
    samples: int
    frames: int
    # In the order in which they were placed.
    events: list[Placed]
    # A script has none.
    conversation: Conversation | None = None
    # The frame at which the conversation starts.
    lead: int = 0
    # Optional events that found no position.
    left_out: int = 0


def covered(events: Iterable[Placed]) -> list[tuple[int, int]]:
    """The spans in which any of these events sounds, in order. Those that only touch stay apart."""
    return merged(((event.start, event.end) for event in events), most_gap=-1)
