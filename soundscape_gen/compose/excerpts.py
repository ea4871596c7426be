"""Which part of a piece plays: how a sound is cut, and how a bed is looped, faded and ducked."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from operator import itemgetter

import numpy as np

from soundscape_gen.audio.activity import SHORTEST_PAUSE, Spans
from soundscape_gen.audio.looping import looped
from soundscape_gen.audio.loudness import Envelope, audible_bounds, running_sum, scalable_loudness_lufs
from soundscape_gen.formats.plan import REFERENCE_LUFS
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.recipe.section import MAX_CLIP_S
from soundscape_gen.formats.rng import Rng
from soundscape_gen.formats.times import merged
from soundscape_gen.pool.index import Pool, PoolPiece

# In frames: just enough that a cut doesn't click.
_CUT_FADE = 0.5
# An excerpt's edges are held to a stricter threshold, so that they are still audible under that fade.
_FADE_ALLOWANCE_DB = 6
# A long fade starts so far over the threshold of what is audible.
_FADE_FLOOR_DB = 10
# In frames.
_SECOND = 100
# Of the energy: 15 dB.
_UNBROKEN = 0.03
# The words with which a caption counts, or tells how a sound goes on.
_COURSE = re.compile(
    r"\b(\d+|once|twice|times|two|three|four|five|six|seven|eight|nine|ten|long|seconds?|then|until|before|after"
    r"|followed|finally|sudden|abrupt|gradual|louder|quieter|faster|slower|away"
    r"|start|begin|stop|end|grow|swell|fad|ris|fall|pass|approach|reced|accelerat)(e|e?s|ed|[np]?ing|ly)?\b",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Excerpt:
    """Positions are in frames."""

    row: int
    piece: PoolPiece
    # Its K-weighted energy before any gain, the running sum of that, and the loudness that levels it.
    weighted: Envelope
    sums: Envelope
    lufs: float
    offset: int = 0
    crossfade: int = 0
    shape: tuple[tuple[float, float], ...] = ()
    # How much quieter ducking makes it.
    ducked_db: float = 0
    contour: "Contour | None" = None
    frames: int = field(init=False)

    def __post_init__(self) -> None:
        self.frames = len(self.weighted)

    @property
    def crest_db(self) -> float:
        return self.piece.true_peak_db - self.lufs

    def gain_db(self, level_db: float) -> float:
        return REFERENCE_LUFS + level_db - self.lufs

    def segments(self) -> Spans:
        """Where it is active, from its own start."""
        activity = self.piece.info.activity
        assert activity
        if not self.offset and self.frames == len(self.piece.plain):
            return activity.segments
        inner = active_spans(self.piece, self.offset, self.frames, self.crossfade)
        edges = [0, *[edge for span in inner for edge in span][1:-1], self.frames]
        return tuple(zip(edges[::2], edges[1::2], strict=True))


def whole(row: int, piece: PoolPiece) -> Excerpt:
    return Excerpt(row, piece, piece.weighted, piece.sums, piece.lufs)


def at_most(recipe: Recipe, row: int, piece: PoolPiece, frames: int, rng: Rng) -> Excerpt:
    """The whole piece if it fits. Or else a stretch with its loudest moment, if it may be cut."""
    activity = piece.info.activity
    if len(piece.plain) <= frames or (recipe.rules.cuts_only_steady and not (activity and activity.steady)):
        return whole(row, piece)
    offset = around_loudest(piece.plain, frames, rng)
    if recipe.rules.detects_activity and (spans := active_spans(piece, offset, frames)):
        offset, frames = offset + spans[0][0], spans[-1][1] - spans[0][0]
    threshold_db = _threshold_db(recipe, piece)
    first, end = audible_bounds(piece.plain[offset : offset + frames], threshold_db - _FADE_ALLOWANCE_DB)
    offset, frames = offset + first, end - first
    fade_in = [(0, 0.0), (_CUT_FADE, 1.0)] if offset else []
    fade_out = [(frames - _CUT_FADE, 1.0), (frames, 0.0)] if offset + frames < len(piece.plain) else []
    weighted = piece.weighted[offset : offset + frames].copy()
    # A fade over half a frame leaves two thirds of its energy.
    weighted[0] *= 2 / 3 if fade_in else 1
    weighted[-1] *= 2 / 3 if fade_out else 1
    shape = tuple(dict(fade_in + fade_out).items())
    return Excerpt(
        row, piece, weighted, running_sum(weighted), scalable_loudness_lufs(weighted), offset, shape=shape
    )


@dataclass(frozen=True, slots=True)
class Contour:
    """As drawn for a sound event: how much of it plays if it is steady, and the frames of its two fades."""

    portion: float
    fades: tuple[int, int]


def draw_contour(recipe: Recipe, frames_per_s: float, rng: Rng) -> Contour:
    fade_in, fade_out = (round(recipe.sound_event.fade.draw(rng) * frames_per_s) for _ in range(2))
    return Contour(recipe.sound_event.portion.draw(rng), (fade_in, fade_out))


def contoured(
    recipe: Recipe, row: int, piece: PoolPiece, frames: int, contour: Contour | None, rng: Rng
) -> Excerpt:
    """Like `at_most`."""
    if contour and contour.portion < 1 and _is_uneventful(piece):
        frames = min(frames, max(_SECOND, round(contour.portion * len(piece.plain))))
    excerpt = at_most(recipe, row, piece, frames, rng)
    excerpt.contour = contour
    return _faded(recipe, excerpt, contour.fades) if contour and any(contour.fades) else excerpt


def _is_uneventful(piece: PoolPiece) -> bool:
    """Whether its caption holds of any part of it. Four knocks, or two wails of a siren, are steady too."""
    activity, caption = piece.info.activity, piece.info.labels["description"]
    if not (activity and activity.steady and len(piece.plain) >= _SECOND):
        return False
    return not _COURSE.search(caption) and _is_unbroken(_tenths(piece.plain))


def _tenths(plain: Envelope) -> list[float]:
    """The energy of each whole tenth of a second."""
    return list(np.add.reduce(plain[: len(plain) // 10 * 10].reshape(-1, 10), axis=1).tolist())


def _is_unbroken(tenths: list[float]) -> bool:
    """Whether nearly each is about as loud as the loudest."""
    return sorted(tenths)[len(tenths) // 10] > _UNBROKEN * max(tenths)


def _is_cut_off(inward: Envelope, *, is_start: bool) -> bool:
    """Given the frames from one edge on: whether a lasting sound is in full swing there."""
    if len(inward) < 2 * _SECOND or not _is_unbroken(tenths := _tenths(inward[:_SECOND])):
        return False
    edge, further = tenths[0], sum(tenths[5:]) / 5
    # A start that is far louder than what follows is the attack of a bang or a bell.
    return edge > further / 8 and not (is_start and edge > further * 4)


def _faded(recipe: Recipe, excerpt: Excerpt, fades: tuple[int, int]) -> Excerpt:
    """A fade starts at a level that is still audible, so that the event's bounds stay those of its sound."""
    frames, plain = excerpt.frames, excerpt.piece.plain[excerpt.offset :][: excerpt.frames]
    faintest = float(plain.max()) * 10 ** ((_FADE_FLOOR_DB - _threshold_db(recipe, excerpt.piece)) / 10)
    points, weighted = dict(excerpt.shape), excerpt.weighted.copy()
    for fade, edge, step in zip(fades, (0, frames), (1, -1), strict=True):
        fade, inward = min(fade, frames // 3), plain[::step]
        # An edge has a point already if it was cut here.
        is_abrupt = edge in points or _is_cut_off(inward, is_start=not edge)
        if fade > 1 and is_abrupt and (heard := max(inward[:2].tolist())) > faintest:
            floor = round(math.sqrt(faintest / heard), 4)
            points |= {edge: 0.0, edge + step * _CUT_FADE: floor, edge + step * fade: 1.0}
            weighted[::step][:fade] *= np.square(floor + np.arange(fade) * ((1 - floor) / (fade - _CUT_FADE)))
    if points == dict(excerpt.shape):
        return excerpt
    shape, lufs = tuple(sorted(points.items())), scalable_loudness_lufs(weighted)
    return replace(excerpt, weighted=weighted, sums=running_sum(weighted), lufs=lufs, shape=shape)


def _threshold_db(recipe: Recipe, piece: PoolPiece) -> float:
    return piece.info.derivation.threshold_db if piece.info.derivation else recipe.pool.threshold_db


def active_spans(piece: PoolPiece, offset: int, frames: int, crossfade: int = 0) -> Spans:
    """The piece's segments within a stretch of it, which may loop. They count from the stretch's start."""
    activity = piece.info.activity
    assert activity
    period = len(piece.plain) - crossfade
    # In a crossfade both passes sound. Without one, a stretch that fits is a single pass.
    passes = range(-offset, frames, period)
    shifted = [(shift + first, shift + end) for shift in passes for first, end in activity.segments]
    spans = merged([(first, end) for first, end in shifted if end > 0 and first < frames], SHORTEST_PAUSE - 1)
    return tuple((max(0, first), min(frames, end)) for first, end in spans)


def around_loudest(plain: Envelope, frames: int, rng: Rng) -> int:
    """An offset that leaves the loudest frame room to ring out."""
    loudest = int(plain.argmax())
    return max(0, min(loudest - rng.integer(0, frames // 2), len(plain) - frames))


Points = list[tuple[float, float]]

_OFFSET_TRIES = 8
_CURVE_STEPS = 16
# In frames. A bed stays silent through a shorter gap between the events that it pauses for.
_SHORTEST_PART = 100


@dataclass(slots=True)
class BedCut:
    """A stretch of a piece, cut or looped, that starts and ends on audible frames. Times are in frames."""

    recipe: Recipe
    row: int
    piece: PoolPiece
    start: int
    frames: int
    offset: int
    crossfade: int
    fade: int
    duck_db: float
    duck_ramp: int

    def excerpt(self, speech: Sequence[tuple[int, int]]) -> Excerpt:
        """Faded, and ducked under the spans of speech, whose starts and whose ends are both in order."""
        weighted = looped(self.piece.weighted, self.offset, self.frames, self.crossfade, power=2)
        fade = min(self.fade, self.frames // 3)
        points: Points = [(0, 1), (self.frames, 1)]
        if fade:
            points = [(0, 0), (fade, 1), (self.frames - fade, 1), (self.frames, 0)]
            ramp = _fade_in(fade)
            weighted[:fade] *= ramp
            weighted[-fade:] *= ramp[::-1]
        lufs, ducked_db = scalable_loudness_lufs(weighted), 0.0
        if self.duck_db and (dips := self._dips(speech)):
            weighted *= np.square(_at(np.arange(0.5, self.frames), dips))
            ducked_db = lufs - scalable_loudness_lufs(weighted)
            times = sorted({time for time, _ in points + dips if 0 <= time <= self.frames})
            if self.recipe.rules.detects_activity:
                times = _subdivided(times, points, dips)
            points = list(zip(times, (_at(times, points) * _at(times, dips)).round(4).tolist(), strict=True))
        sums, shape = running_sum(weighted), tuple(points)
        return Excerpt(
            self.row, self.piece, weighted, sums, lufs, self.offset, self.crossfade, shape, ducked_db
        )

    def _dips(self, speech: Sequence[tuple[int, int]]) -> Points:
        """The bed is fully down when a turn starts, and stays down over a pause too short to come up in."""
        low, ramp = 10 ** (-self.duck_db / 20), self.duck_ramp
        first = bisect_right(speech, self.start - ramp, key=itemgetter(1))
        last = bisect_left(speech, self.start + self.frames + ramp, key=itemgetter(0))
        spans = [(start - self.start, end - self.start) for start, end in speech[first:last]]
        return [
            point
            for start, end in merged(spans, 2 * ramp)
            for point in ((start - ramp, 1), (start, low), (end, low), (end + ramp, 1))
        ]


def draw_bed(recipe: Recipe, pool: Pool, row: int, span: range, rng: Rng, *, fills: bool = False) -> BedCut:
    """One that `fills` its span takes no notice of `bed.coverage`."""
    bed, piece, rate = recipe.bed, pool.piece(row), pool.frames_per_s
    if bed.start.high or bed.length.low < MAX_CLIP_S:
        # A start past the end leaves the bed its last second.
        late = min(round(bed.start.draw(rng) * rate), max(0, len(span) - round(rate)))
        span = span[late : late + round(bed.length.draw(rng) * rate)]
    frames = max(1, len(span) if fills else round(len(span) * bed.coverage.draw(rng)))
    start, length = span.start + rng.integer(0, len(span) - frames), len(piece.plain)
    # A held note adds to itself in a crossfade, or cancels, which envelopes can't foresee. So it is short.
    longest_crossfade = length // recipe.rules.crossfade_divisor
    crossfade = min(round(bed.crossfade.draw(rng) * rate), longest_crossfade) if length < frames else 0
    offset = _offset(recipe, piece, frames, rng) if length > frames else 0
    fade, ramp = round(bed.fade.draw(rng) * rate), round(bed.duck_ramp.draw(rng) * rate)
    cut = BedCut(recipe, row, piece, start, frames, offset, crossfade, fade, bed.duck_db.draw(rng), ramp)
    return trimmed(cut) or cut


def trimmed(cut: BedCut) -> BedCut | None:
    """From its first audible frame to its last. None if it lies wholly in a pause."""
    piece, frames, offset, crossfade = cut.piece, cut.frames, cut.offset, cut.crossfade
    threshold_db, period = _threshold_db(cut.recipe, piece), len(piece.plain) - crossfade
    if cut.recipe.rules.detects_activity:
        if not (spans := active_spans(piece, offset, frames, crossfade)):
            return None
        frames, offset = spans[-1][1] - spans[0][0], offset + spans[0][0]
    ends = piece.plain[offset % period], piece.plain[(offset + frames - 1) % period]
    if min(ends) < piece.plain.max() * 10 ** (-threshold_db / 10):
        first, end = audible_bounds(looped(piece.plain, offset, frames, crossfade, power=2), threshold_db)
        frames, offset = end - first, offset + first
    if (frames, offset) == (cut.frames, cut.offset):
        return cut
    return replace(cut, start=cut.start + offset - cut.offset, frames=frames, offset=offset)


def paused(cut: BedCut, spans: Sequence[tuple[int, int]]) -> list[BedCut]:
    """The parts of a bed between these spans, each going on where the one before it stopped."""
    end, parts, offset = cut.start + cut.frames, [], cut.offset
    edges = [cut.start, *(edge for span in spans for edge in span), end]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        first, last = max(first, cut.start), min(last, end)
        if last - first >= _SHORTEST_PART:
            fade = min(cut.fade, cut.duck_ramp)
            part = trimmed(replace(cut, start=first, frames=last - first, offset=offset, fade=fade))
            parts += [part] if part else []
            offset += last - first
    return parts


def _offset(recipe: Recipe, piece: PoolPiece, frames: int, rng: Rng) -> int:
    """Not into a quiet intro or a pause, which would need a huge gain."""
    enough = 0.1 * frames * np.add.reduce(piece.plain) / len(piece.plain)
    for _ in range(_OFFSET_TRIES):
        offset = rng.integer(0, len(piece.plain) - frames)
        is_loud = np.add.reduce(piece.plain[offset : offset + frames]) > enough
        if is_loud and (not recipe.rules.detects_activity or _fills(piece, offset, frames)):
            return offset
    return around_loudest(piece.plain, frames, rng)


def _fills(piece: PoolPiece, offset: int, frames: int) -> bool:
    """Whether little of a stretch would be lost to pauses at its ends."""
    spans = active_spans(piece, offset, frames)
    return bool(spans) and spans[-1][1] - spans[0][0] >= 0.9 * frames


@lru_cache(maxsize=64)
def _fade_in(frames: int) -> np.ndarray:
    """In energy."""
    return np.square(np.arange(0.5, frames, dtype=np.float32) / frames)


def _subdivided(times: list[float], fades: Points, dips: Points) -> list[float]:
    """Where a fade and a dip both slope, their product is a curve, which takes more points to follow."""
    curved = (np.diff(_at(times, fades)) != 0) & (np.diff(_at(times, dips)) != 0)
    more = [np.linspace(times[at], times[at + 1], _CURVE_STEPS + 1).round() for at in np.flatnonzero(curved)]
    return sorted({*times, *(int(time) for some in more for time in some)})


def _at(times: Sequence[float] | np.ndarray, points: Points) -> np.ndarray:
    return np.asarray(np.interp(times, [time for time, _ in points], [amplitude for _, amplitude in points]))
