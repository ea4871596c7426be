"""Arranging one clip's cast on its timeline: positions and levels, with bounded redraws."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from soundscape_gen.compose.acoustics import AcousticModel
from soundscape_gen.compose.beds import BedCut, draw_bed
from soundscape_gen.compose.conversation import Line, time_lines
from soundscape_gen.compose.excerpts import Excerpt, at_most, whole
from soundscape_gen.compose.piece_sampler import MARGIN, ClipPieces, Stretch
from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.compose.timeline import MAX_POLYPHONY, MIN_SNR, Placed, Timeline
from soundscape_gen.formats.recipe.distribution import Distribution
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.uaap import Layer
from soundscape_gen.rng import Rng

_TRIES = 12
_SUBSTITUTES = 3
# The planner's estimate leaves out how simultaneous sounds interfere.
_FLOOR_MARGIN_DB = 0.2
# It also leaves out how a room or a telephone line colours each sound.
_CHANNEL_MARGIN_DB = 2
# Room under the peak limit for what sounds with a peak, and for the encoder.
_PEAK_MARGIN_DB = 2.5
# No event is held down for a peak that plain speech would have.
_USUAL_CREST_DB = 12


class PlacementError(Exception):
    """An event that the recipe demands has no place. `key` is the recipe key in the way."""

    def __init__(self, key: str, layer: Layer, row: int) -> None:
        super().__init__(key, layer, row)
        self.key, self.layer, self.row = key, layer, row


@dataclass(frozen=True, slots=True)
class Limits:
    """The recipe's numbers that hold for a whole clip, as drawn for it."""

    lufs: float
    true_peak_db: float
    min_snr_db: float
    max_at_once: int


class Arrangement:
    """Speech comes first, then the beds under it, then bursts and sound events where they can be heard."""

    timeline: Timeline
    # The frame at which the conversation starts.
    lead: int

    def __init__(
        self,
        recipe: Recipe,
        lookup: PoolLookup,
        limits: Limits,
        acoustics: AcousticModel,
        name: tuple[int, ...],
    ) -> None:
        self._recipe, self._lookup, self._acoustics, self._name = recipe, lookup, acoustics, name
        self._pool, self.limits = lookup.pool, limits
        is_coloured = acoustics.channel and acoustics.channel.tail_samples
        self._floor_db = limits.min_snr_db + (_CHANNEL_MARGIN_DB if is_coloured else _FLOOR_MARGIN_DB)
        self._speech_peak_db = -math.inf
        self._ceiling_db: float | None = None
        self.lines: list[Line] = []
        # By the frame at which each bed starts.
        self.cuts: dict[int, BedCut] = {}
        self.left_out = 0

    def time_speech(self, cast: ClipPieces, frames: int) -> int:
        """Lay out the conversation, less the optional turns past `frames`, and return its length."""
        rng, speech = Rng(*self._name, "speech levels"), self._recipe.speech
        may_overlap = self.limits.max_at_once >= 2 + bool(cast.beds)
        for turn in cast.turns:
            excerpt = whole(turn.row, self._pool.piece(turn.row))
            level_db, overlap = speech.level_db.draw(rng), turn.overlap if may_overlap else None
            line = Line(turn.voice.speaker, excerpt, level_db, turn.gap, overlap, turn.optional)
            if burst := turn.burst:
                line.burst, line.burst_gap = self._cut(burst.row, burst.most_frames, rng), burst.gap
            self.lines.append(line)
        time_lines(
            self.lines, lambda first, second, overlap: self._audible_overlap(first, second, overlap, rng)
        )
        room = frames - 2 * MARGIN
        while self.lines and self.lines[-1].optional and self.lines[-1].end > room:
            self.lines.pop()
        if self._recipe.vocal_burst.share.low < 1:
            # A clip grows for speech, but not for a burst that it can do without.
            room = max([room, *(line.end for line in self.lines)])
            for line in self.lines[-2:]:
                line.burst = line.burst if line.last <= room else None
        return max((line.last for line in self.lines), default=0)

    def place(self, cast: ClipPieces, frames: int, speech_frames: int, unwanted: set[int]) -> None:
        timeline = self.timeline = Timeline(frames, self._floor_db, self.limits.max_at_once, self._acoustics)
        slack = frames - speech_frames
        margin = min(MARGIN, slack // 2)
        self.lead = Rng(*self._name, "lead").integer(margin, slack - margin)
        for line in self.lines:
            if key := timeline.add(Placed(line.speech, self.lead + line.start, line.level_db, line.speaker)):
                raise PlacementError(key, "speech", line.speech.row)
        rng = Rng(*self._name, "bed place")
        for stretch in cast.beds:
            self._place_bed(timeline, stretch, rng)
        self._speech_peak_db = max(
            [-math.inf, *(line.level_db + line.speech.crest_db - 1 for line in self.lines)]
        )
        self._place_bursts(timeline)
        self._place_sound_events(timeline, cast, unwanted)
        self._hold_down(timeline)

    def _audible_overlap(self, first: Line, second: Line, overlap: int, rng: Rng) -> int:
        """Draw the overlap again while it would bury either turn. The last draw is the recipe's shortest."""
        one, other = first.speech.sums, second.speech.sums
        ratio = 10 ** ((second.speech.gain_db(second.level_db) - first.speech.gain_db(first.level_db)) / 10)
        # Half of what each turn can bear is left for the bed, and for its other neighbour.
        floor = 2 * 10 ** (self._floor_db / 10)
        for seconds in _draws(self._recipe.speech.overlap, rng, self._recipe.speech.overlap.low):
            over_first, over_second = ratio * other[overlap], one[-1] - one[-1 - overlap]
            if one[-1] >= floor * over_first and ratio * other[-1] >= floor * over_second:
                break
            overlap = min(overlap, max(1, round(seconds * self._pool.frames_per_s)))
        return overlap

    def _place_bed(self, timeline: Timeline, stretch: Stretch, rng: Rng) -> None:
        span = range(stretch.start, min(stretch.end or timeline.frames, timeline.frames))
        speech = [(self.lead + line.start, self.lead + line.end) for line in self.lines]
        for level_db in _draws(self._recipe.bed.level_db, rng, self._recipe.bed.level_db.low):
            cut = draw_bed(self._recipe, self._pool, stretch.row, span, rng)
            key = timeline.add(Placed(cut.excerpt(speech), cut.start, level_db, is_bed=True))
            if not key:
                self.cuts[cut.start] = cut
                return
        raise PlacementError(key or MIN_SNR, stretch.layer, stretch.row)

    def _place_bursts(self, timeline: Timeline) -> None:
        settings, rng = self._recipe.vocal_burst, Rng(*self._name, "burst levels")
        for line in self.lines:
            if not line.burst:
                continue
            for level_db in _draws(settings.level_db, rng, settings.level_db.high):
                burst = Placed(
                    line.burst, self.lead + line.burst_start, self._held(line.burst, level_db), line.speaker
                )
                if (key := timeline.add(burst)) != MIN_SNR:
                    break
            # Like an overlap, a burst gives way to the limit on events at once.
            if key == MIN_SNR and settings.share.low == 1:
                raise PlacementError(key, "vocal_burst", line.burst.row)
            self.left_out += key is not None

    def _place_sound_events(self, timeline: Timeline, cast: ClipPieces, unwanted: set[int]) -> None:
        rng, count = Rng(*self._name, "sound event places"), len(cast.sound_events)
        used = unwanted | set(cast.sound_events)
        for dealt in cast.sound_events:
            row: int | None = dealt
            for _ in range(1 + _SUBSTITUTES):
                if row is None or not (key := self._place_sound_event(timeline, row, rng)):
                    break
                row = self._lookup.substitute(self._lookup.rows["sound_event"], used, rng)
                used.add(dealt if row is None else row)
            if key:
                if count <= self._recipe.sound_event.count.low:
                    raise PlacementError(key, "sound_event", dealt)
                count -= 1
                self.left_out += 1

    def _place_sound_event(self, timeline: Timeline, row: int, rng: Rng) -> str | None:
        settings = self._recipe.sound_event
        most_frames = round(settings.max_length.draw(rng) * self._pool.frames_per_s)
        excerpt = self._cut(row, min(most_frames, timeline.frames), rng)
        crowded = 0
        for level_db in _draws(settings.level_db, rng, settings.level_db.high):
            start = rng.integer(0, timeline.frames - len(excerpt.weighted))
            if not (key := timeline.add(Placed(excerpt, start, self._held(excerpt, level_db)))):
                return None
            crowded += key == MAX_POLYPHONY
        return MAX_POLYPHONY if crowded > _TRIES // 2 else MIN_SNR

    def _cut(self, row: int, frames: int, rng: Rng) -> Excerpt:
        return at_most(row, self._pool.piece(row), frames, self._recipe.pool.threshold_db, rng)

    def _held(self, excerpt: Excerpt, level_db: float) -> float:
        """No peak may pull the clip under its target, or further under than its speech does."""
        if level_db + excerpt.crest_db <= self._speech_peak_db:
            return level_db
        if self._ceiling_db is None:
            mix_db = self.timeline.loudness_db() if self.timeline.events else 0
            by_limit_db = self.limits.true_peak_db - self.limits.lufs - _PEAK_MARGIN_DB
            self._ceiling_db = max(mix_db + max(by_limit_db, _USUAL_CREST_DB), self._speech_peak_db)
        return min(level_db, self._ceiling_db - excerpt.crest_db)

    def _hold_down(self, timeline: Timeline) -> None:
        """Once more, for the beds, and because quiet events may have lowered the loudness of the mix."""
        self._ceiling_db = None
        for event in timeline.events[len(self.lines) :]:
            if (excess_db := event.level_db - self._held(event.excerpt, event.level_db)) > 0:
                event.level_db -= min(excess_db, timeline.headroom_db(event))


def _draws(distribution: Distribution, rng: Rng, last: float) -> Iterator[float]:
    for _ in range(_TRIES - 1):
        yield distribution.draw(rng)
    yield last
