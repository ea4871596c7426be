"""A clip as the planner sees it: energy per frame, from which it knows what can be heard."""

from dataclasses import dataclass

import numpy as np

from soundscape_gen.audio.envelope import Envelope, running_sum, scalable_loudness_lufs
from soundscape_gen.compose.acoustics import AcousticModel
from soundscape_gen.compose.excerpts import Excerpt
from soundscape_gen.formats.plan import REFERENCE_LUFS

# The recipe keys that a placement can run into.
MIN_SNR = "mix.min_snr_db"
MAX_POLYPHONY = "mix.max_at_once"


@dataclass(slots=True)
class Placed:
    excerpt: Excerpt
    start: int
    level_db: float
    speaker: int | None = None
    is_bed: bool = False
    # Its energy within its bounds, and that of all else there.
    own: float = 0
    rest: float = 0

    @property
    def end(self) -> int:
        return self.start + len(self.excerpt.weighted)


@dataclass(slots=True)
class _Trace:
    """What an event puts into the mix, from its start to the reach of its tail."""

    start: int
    end: int
    reach: int
    weighted: Envelope
    sums: Envelope
    gain: float
    event: Placed

    def between(self, first: int, last: int) -> float:
        start, reach, sums = self.start, self.reach, self.sums
        if last <= start or first >= reach:
            return 0
        before = sums.item(first - start) if first > start else 0
        return float(self.gain * (sums.item((last if last < reach else reach) - start) - before))


class Timeline:
    """Takes only events that leave every event but the beds over the floor, and few enough at once."""

    def __init__(self, frames: int, floor_db: float, max_at_once: int, acoustics: AcousticModel) -> None:
        self.frames, self._max_at_once, self._acoustics = frames, max_at_once, acoustics
        self._floor = 10 ** (floor_db / 10)
        self.events: list[Placed] = []
        self._traces: list[_Trace] = []

    def add(self, event: Placed) -> str | None:
        """None if the event is in; or else the recipe key that keeps it out."""
        trace = self._trace(event)
        start, end, reach = trace.start, trace.end, trace.reach
        others = [other for other in self._traces if start < other.reach and other.start < reach]
        if len(others) >= self._max_at_once and _most_at_once(others, start, end) >= self._max_at_once:
            return MAX_POLYPHONY
        if not event.is_bed:
            event.own, event.rest = trace.between(start, end), self._acoustics.noise * (end - start)
            for other in others:
                event.rest += other.between(start, end)
            if event.own < self._floor * event.rest:
                return MIN_SNR
        masked = []
        for other in others:
            if not other.event.is_bed:
                rest = other.event.rest + trace.between(other.start, other.end)
                if other.event.own < self._floor * rest:
                    return MIN_SNR
                masked.append((other.event, rest))
        for earlier, rest in masked:
            earlier.rest = rest
        self.events.append(event)
        self._traces.append(trace)
        return None

    def _trace(self, event: Placed) -> _Trace:
        excerpt, start, decay = event.excerpt, event.start, self._acoustics.decay
        weighted, sums, frames = excerpt.weighted, excerpt.sums, len(excerpt.weighted)
        gain = 10 ** (excerpt.gain_db(event.level_db) / 10)
        if decay is not None:
            weighted = np.convolve(weighted, decay)[: self.frames - start]
            sums = running_sum(weighted)
            # The renderer restores an event's level within its bounds; its tail comes on top.
            gain *= excerpt.sums.item(frames) / sums.item(frames)
        return _Trace(start, start + frames, start + len(weighted), weighted, sums, gain, event)

    def loudness_db(self) -> float:
        """Of the whole mix, relative to the reference."""
        total = np.full(self.frames, self._acoustics.noise, np.float32)
        for trace in self._traces:
            total[trace.start : trace.reach] += trace.weighted * trace.gain
        return scalable_loudness_lufs(total) - REFERENCE_LUFS

    def headroom_db(self, event: Placed) -> float:
        """How far an event can be turned down before it meets the floor."""
        if event.is_bed or not event.rest:
            return np.inf
        return float(10 * np.log10(event.own / (self._floor * event.rest)))


def _most_at_once(traces: list[_Trace], start: int, end: int) -> int:
    sounding_then = [trace for trace in traces if trace.start < end and start < trace.end]
    changes = sorted(
        change for trace in sounding_then for change in ((max(start, trace.start), 1), (trace.end, -1))
    )
    most = sounding = 0
    for _, change in changes:
        sounding += change
        most = max(most, sounding)
    return most
