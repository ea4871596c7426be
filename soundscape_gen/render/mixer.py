"""Any range of samples of a plan's events, each by itself, and of their mix."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from soundscape_gen.audio.looping import looped
from soundscape_gen.audio.loudness import (
    SILENCE,
    Envelope,
    envelope,
    frame_samples,
    k_weighted,
    scalable_loudness_lufs,
)
from soundscape_gen.audio.sound import Samples, audio_shape
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.plan import REFERENCE_LUFS, Plan, PlanEvent
from soundscape_gen.pool.measure import FULL_SCALE
from soundscape_gen.pool.store import Store, StoredPiece
from soundscape_gen.pool.stretch import load_stretched
from soundscape_gen.render.acoustics import convolver, impulse_response, noise_samples
from soundscape_gen.render.background import BackgroundTrack
from soundscape_gen.render.space import all_around, spatial_response

# A codec has a memory, so an event is damaged in fixed chunks, whatever range is asked for. Each chunk is
# coded with a margin on both sides, in which the codec settles.
_CHUNK_S, _MARGIN_S = 30, 0.2
# So many seconds of one channel are kept for the next use. That holds all events of a short clip.
_KEPT_S = 400
# A long clip has thousands of places, each with its own response.
_KEPT_RESPONSES = 16

# Memory follows the block, not the clip. A quarter of it is whole seconds and frames at every rate.
BLOCK_S = 88
# An event that needs more gain than this has all but vanished on a telephone line.
_MOST_MAKEUP_DB = 25


def amplitude(gain_db: float) -> np.float32:
    return np.float32(10 ** (gain_db / 20))


def block_samples(plan: Plan) -> int:
    """A short clip is one block, so that it is rendered once."""
    return BLOCK_S // (plan.channel_count if plan.duration_s > BLOCK_S else 1) * plan.sample_rate


def silence(plan: Plan, count: int) -> Samples:
    """With the plan's channels, each in one piece of memory."""
    return np.zeros(audio_shape(count, plan.channel_count), np.float32, order="F")


class Tracks:
    """Events go by their number in the plan, and positions count from an event's start.

    An event in one channel is damaged last, room and all. One with a direction is damaged first, at its
    source, since damage to each channel would bend that direction.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        # By number, for the events that were read so far. It spares opening each piece a second time.
        self.treble_shares: dict[int, float] = {}
        self._convolvers: OrderedDict[Hashable, Callable[[Samples], Samples]] = OrderedDict()
        self._opened: tuple[int, StoredPiece] | None = None
        self._peaks: dict[int, float] = {}
        self._kept: OrderedDict[tuple[int, ...], Samples] = OrderedDict()
        self._kept_samples = 0

    def samples(self, number: int, start: int, stop: int) -> Samples:
        """For an event that the acoustics change, the result is shared, and can't be written to."""
        plan, source = self._plan, partial(self._one_channel, number)
        if plan.channels == "mono":
            return source(start, stop)
        if plan.events[number].direction:
            return self._through_response(number, source, start, stop)
        return all_around(plan, source, self._length(number), start, stop)

    def _one_channel(self, number: int, start: int, stop: int) -> Samples:
        if not self._plan.events[number].damage:
            return self._undamaged(number, start, stop)
        size = _CHUNK_S * self._plan.sample_rate
        firsts = range(start // size * size, stop, size)
        return np.concatenate([self._chunk(number, at)[max(0, start - at) : stop - at] for at in firsts])

    def _chunk(self, number: int, start: int) -> Samples:
        # PyAV's codecs and the resampler are slow to import, and most splits have no damage.
        from soundscape_gen.render.damage import damaged, with_packets_lost

        event, rate = self._plan.events[number], self._plan.sample_rate

        def make() -> Samples:
            assert event.damage
            lead, samples = self._with_margins(number, start)
            samples = damaged(samples, rate, event.damage, self._peak(number))
            if event.damage.packet_loss:
                bounds = event.start_sample, event.end_sample
                samples = with_packets_lost(samples, event.start_sample + lead, rate, event.damage, bounds)
            return samples[start - lead :][: _CHUNK_S * rate]

        return self._keep((number, start), make)

    def _with_margins(self, number: int, start: int) -> tuple[int, Samples]:
        """An undamaged chunk, and where its first margin begins."""
        rate = self._plan.sample_rate
        lead = max(0, start - round(_MARGIN_S * rate))
        stop = min(self._length(number), start + round((_CHUNK_S + _MARGIN_S) * rate))
        return lead, self._undamaged(number, lead, stop)

    def _peak(self, number: int) -> float:
        if number not in self._peaks:
            starts = range(0, self._length(number), _CHUNK_S * self._plan.sample_rate)
            self._peaks[number] = max(float(np.abs(self._with_margins(number, at)[1]).max()) for at in starts)
        return self._peaks[number]

    def _length(self, number: int) -> int:
        """Of the event while it is one channel."""
        event = self._plan.events[number]
        return event.end_sample - event.start_sample + (0 if event.direction else self._plan.tail_of(event))

    def _undamaged(self, number: int, start: int, stop: int) -> Samples:
        event, dry = self._plan.events[number], partial(self._dry, number)
        if event.direction or not self._plan.tail_of(event):
            return dry(start, stop)
        return self._through_response(number, dry, start, stop)

    def _through_response(
        self, number: int, source: Callable[[int, int], Samples], start: int, stop: int
    ) -> Samples:
        event = self._plan.events[number]
        if not (tail := self._plan.tail_of(event)):
            return self._convolver(event)(source(start, stop))
        lead, end = max(0, start - tail), min(stop, event.end_sample - event.start_sample)
        wet = self._keep((number, lead, end), lambda: self._convolver(event)(source(lead, end)))
        return wet[start - lead : stop - lead]

    def _convolver(self, event: PlanEvent) -> Callable[[Samples], Samples]:
        plan, kept = self._plan, self._convolvers
        if (key := (event.distance_m, event.telephone, event.direction)) not in kept:
            if event.direction:
                response = spatial_response(plan, event, self._store)
            else:
                assert plan.acoustics
                response = impulse_response(plan.acoustics, event, self._store)
            kept[key] = convolver(response, plan.rules)
            if len(kept) > _KEPT_RESPONSES:
                kept.popitem(last=False)
        kept.move_to_end(key)
        return kept[key]

    def _keep(self, key: tuple[int, ...], make: Callable[[], Samples]) -> Samples:
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key]
        samples = self._kept[key] = make()
        samples.flags.writeable = False
        self._kept_samples += samples.size
        while self._kept_samples > _KEPT_S * self._plan.sample_rate:
            self._kept_samples -= self._kept.popitem(last=False)[1].size
        return samples

    def envelopes(self, number: int, samples: Samples) -> Envelope:
        """The plain and the K-weighted energy of each frame of a dry event, whose samples these are."""
        event, size = self._plan.events[number], frame_samples(self._plan.sample_rate)
        first, crossfade = event.offset_sample // size, event.crossfade_samples // size
        stored, count = self._piece(number).envelopes, len(samples) // size
        if not event.shape and first + count + crossfade <= stored.shape[1]:
            return stored[:, first : first + count] * amplitude(event.gain_db) ** 2
        # Within a frame, a fade or a crossfade may change the energy, but hardly what K-weighting does to it.
        plain, weighted = (looped(row, first, count, crossfade, power=2) for row in stored)
        heard = envelope(samples, size)
        return np.array([heard, heard * weighted / (plain + SILENCE)])

    def _piece(self, number: int) -> StoredPiece:
        # Only the last is kept, since each holds a file open.
        if not self._opened or self._opened[0] != number:
            event, store = self._plan.events[number], self._store
            key, stretch = event.stored_as, event.stretch
            self._opened = number, load_stretched(store, key, stretch) if stretch else store.load(key)
        return self._opened[1]

    def _dry(self, number: int, start: int, stop: int) -> Samples:
        event, stored, count = self._plan.events[number], self._piece(number), stop - start
        piece, self.treble_shares[number] = stored.samples, stored.measures.treble_share
        if event.crossfade_samples >= len(piece):
            raise SoundscapeError(f"{self._plan.clip_id}: its plan doesn't fit the piece {event.source}.")
        samples = looped(piece, event.offset_sample + start, count, event.crossfade_samples)
        samples *= amplitude(event.gain_db) / np.float32(FULL_SCALE)
        for (left, before), (right, after) in pairwise(event.shape):
            first, end = max(left, start), min(right, start + count)
            if first >= end or before == after == 1:
                continue
            if before == after:
                samples[first - start : end - start] *= np.float32(before)
            else:
                steps = np.arange(first - left, end - left, dtype=np.float32) + np.float32(0.5)
                samples[first - start : end - start] *= before + steps * np.float32(
                    (after - before) / (right - left)
                )
        return samples


class InaudibleError(SoundscapeError):
    """Rendering showed what the planner's envelopes could not: an event of the plan can't be heard."""

    def __init__(self, message: str, source: str) -> None:
        super().__init__(message, source)
        self.source = source

    def __str__(self) -> str:
        return str(self.args[0])


class Mixer:
    """Samples are at the plan's levels, before the master gain.

    An event that the acoustics change is levelled again: by `makeup_db`, or as measured at its first use.
    """

    def __init__(self, plan: Plan, store: Store, makeup_db: Sequence[float] = ()) -> None:
        self.plan, self.tracks = plan, Tracks(plan, store)
        self._makeup_db = dict(enumerate(makeup_db))
        background = plan.acoustics.background if plan.acoustics else None
        self.background = BackgroundTrack(plan, background, store) if background else None

    @property
    def makeup_db(self) -> tuple[float, ...]:
        changed = list(map(self.plan.changes, self.plan.events))
        return tuple(self._makeup(n) if one else 0.0 for n, one in enumerate(changed)) if any(changed) else ()

    def blocks(self) -> Iterator[tuple[int, int]]:
        step = block_samples(self.plan)
        return ((start, min(start + step, self.plan.samples)) for start in range(0, self.plan.samples, step))

    def parts(
        self, start: int, stop: int, among: Sequence[int] | None = None
    ) -> Iterator[tuple[int, int, Samples]]:
        """For each event that sounds or rings on in a range: its number, its part's start, and that part."""
        plan = self.plan
        for number in range(len(plan.events)) if among is None else among:
            event = plan.events[number]
            first, end = max(start, event.start_sample), min(stop, event.end_sample + plan.tail_of(event))
            if first < end:
                part = self.tracks.samples(number, first - event.start_sample, end - event.start_sample)
                yield number, first, part * amplitude(self._makeup(number)) if plan.changes(event) else part

    def noise(self, start: int, stop: int) -> Samples:
        """With the recorded background."""
        plan = self.plan
        if not plan.has_noise:
            return silence(plan, stop - start)
        if plan.channels == "mono":
            return self._mono_noise(start, stop)
        return all_around(plan, self._mono_noise, plan.samples, start, stop)

    def _mono_noise(self, start: int, stop: int) -> Samples:
        samples = noise_samples(self.plan, start, stop)
        if self.background:
            self.background.add_to(samples, start)
        return samples

    def mix(self, start: int, stop: int, among: Sequence[int] | None = None) -> Samples:
        """Everything; or the events with these numbers; or, for no numbers at all, the noise."""
        total = silence(self.plan, stop - start) if among else self.noise(start, stop)
        for _, first, part in self.parts(start, stop, among):
            total[first - start : first - start + len(part)] += part
        return total

    def _makeup(self, number: int) -> float:
        if number not in self._makeup_db:
            event, rate = self.plan.events[number], self.plan.sample_rate
            length, step = event.end_sample - event.start_sample, block_samples(self.plan)
            blocks = (
                self.tracks.samples(number, at, min(at + step, length)) for at in range(0, length, step)
            )
            frames = np.concatenate(
                [envelope(k_weighted(block, rate), frame_samples(rate)) for block in blocks]
            )
            gain_db = round(REFERENCE_LUFS + event.level_db - scalable_loudness_lufs(frames), 2)
            if gain_db > _MOST_MAKEUP_DB:
                raise _vanished(event)
            self._makeup_db[number] = gain_db
        return self._makeup_db[number]


def _vanished(event: PlanEvent) -> InaudibleError:
    key, way = "telephone.speakers" if event.telephone else "telephone.share", "the line or the room"
    if event.damage and event.damage.codec:
        key, way = "codec.share", "the codec"
    return InaudibleError(
        f"{key}: next to nothing of {event.source} passes {way}. Take the piece out.", event.source
    )
