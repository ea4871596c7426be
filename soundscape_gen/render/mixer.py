"""Any range of samples of a plan's stems and mix."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from soundscape_gen.audio.looping import looped
from soundscape_gen.audio.sound import Samples
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.plan import Plan, PlanEvent
from soundscape_gen.pool.measure import FULL_SCALE
from soundscape_gen.pool.store import Store
from soundscape_gen.render.acoustics import convolved, impulse_response
from soundscape_gen.render.noise import noise_samples

# Memory follows the block, not the clip. It is a whole number of seconds and of frames at every rate.
BLOCK_S = 88


def amplitude(gain_db: float) -> np.float32:
    return np.float32(10 ** (gain_db / 20))


class Mixer:
    """Samples are at the plan's levels, before the master gain."""

    def __init__(self, plan: Plan, store: Store, makeup_db: Sequence[float] = ()) -> None:
        self.plan, self.store, self.makeup_db = plan, store, tuple(makeup_db)
        # Of the pieces that were read so far, by id. It spares opening each a second time.
        self.treble_shares: dict[str, float] = {}
        self._response = (
            impulse_response(plan.acoustics, store) if plan.acoustics and plan.tail_samples else None
        )

    def blocks(self) -> Iterator[tuple[int, int]]:
        step = BLOCK_S * self.plan.sample_rate
        return ((start, min(start + step, self.plan.samples)) for start in range(0, self.plan.samples, step))

    def parts(
        self, start: int, stop: int, among: Sequence[int] | None = None
    ) -> Iterator[tuple[int, int, Samples]]:
        """For each event that sounds or rings on in a range: its number, its part's start, and that part."""
        tail = self.plan.tail_samples
        for number in range(len(self.plan.events)) if among is None else among:
            event = self.plan.events[number]
            first, end = max(start, event.start_sample), min(stop, event.end_sample + tail)
            if first >= end:
                continue
            lead = max(event.start_sample, first - tail)
            part = self._dry(event, lead - event.start_sample, min(end, event.end_sample) - lead)
            if self._response is not None:
                part = convolved(part, self._response)[first - lead : end - lead]
            if self.makeup_db:
                part *= amplitude(self.makeup_db[number])
            yield number, first, part

    def noise(self, start: int, stop: int) -> Samples:
        return noise_samples(self.plan, start, stop)

    def mix(self, start: int, stop: int, among: Sequence[int] | None = None) -> Samples:
        """Everything; or the events with these numbers; or, for no numbers at all, the noise."""
        total = np.zeros(stop - start, np.float32) if among else self.noise(start, stop)
        for _, first, part in self.parts(start, stop, among):
            total[first - start : first - start + len(part)] += part
        return total

    def _dry(self, event: PlanEvent, start: int, count: int) -> Samples:
        stored = self.store.load(event.stored_as)
        piece, self.treble_shares[event.source] = stored.samples, stored.measures.treble_share
        if event.crossfade_samples >= len(piece):
            raise SoundscapeError(f"{self.plan.clip_id}: its plan doesn't fit the piece {event.source}.")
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
