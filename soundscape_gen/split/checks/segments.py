"""What a key of format 2 promises of an event's inside: true segments, no long pause, and nothing cut.

The pool finds sounds by their spectrum, against an estimate of the background. These checks share none of
that: they look at levels alone, with margins so wide that what they find is beyond doubt.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from soundscape_gen.audio.envelope import Envelope, frame_samples
from soundscape_gen.formats.plan import Plan, PlanEvent

LONGEST_PAUSE_S = 2

_SILENCE_MARGIN_DB = 8
_LONGEST_SILENCE_IN_SEGMENT_S = 0.5
# Bare background holds its level this closely, and this far under the event's loudest fifth of a second.
_FLAT_DB, _FAR_UNDER_DB = 5, 22
_UNSTEADY_DB = 12


def plan_faults(event: PlanEvent, plan: Plan) -> Iterator[str]:
    if not event.segments or not event.derivation:
        yield "has no segments, or no derivation"
        return
    bounds = np.array([event.start_sample, event.end_sample]) / plan.sample_rate
    if not np.allclose([event.segments[0][0], event.segments[-1][1]], bounds, rtol=0, atol=0.0015):
        yield "has segments that don't start and end with it"
    for (_, end_s), (start_s, _) in pairwise(event.segments):
        if start_s - end_s > LONGEST_PAUSE_S and not event.is_bed:
            yield f"pauses for {start_s - end_s:.1f} s, from {end_s:.2f} s"
    if event.layer == "speech" and is_cut(event):
        yield "plays only part of its piece, and speech is never cut"


def is_cut(event: PlanEvent) -> bool:
    made = event.stretch or event.derivation
    parts = made.parts if made else ()
    return event.end_sample - event.start_sample < sum(end - start for start, end in parts)


def cut_faults(weighted: Envelope) -> Iterator[str]:
    """Given the K-weighted envelope of the whole piece, of which an event plays a part."""
    levels = np.convolve(weighted, np.ones(15), "same")
    peaks = np.array([part.max() for part in np.array_split(levels, max(2, len(levels) // 200))])
    if peaks.max() > peaks.min() * 10 ** (_UNSTEADY_DB / 10):
        yield "is cut from a piece that isn't steady, so its label may describe what was left out"


def audio_faults(event: PlanEvent, plan: Plan, plain: Envelope, treble: Envelope) -> Iterator[str]:
    """Given the event's envelope, and that of its first difference, in which a high sound stands out."""
    if not event.derivation or not event.segments:
        return
    per_s = plan.sample_rate / frame_samples(plan.sample_rate)
    start_s = event.start_sample / plan.sample_rate
    times = start_s + np.arange(0.5, len(plain)) / per_s
    active = np.searchsorted(np.ravel(event.segments), times) % 2 == 1
    silent = plain < plain.max() * 10 ** (-(event.derivation.threshold_db + _SILENCE_MARGIN_DB) / 10)
    if (first := _first_run(silent, LONGEST_PAUSE_S * per_s)) is not None:
        yield f"is silent for over {LONGEST_PAUSE_S} s, from {times[first]:.1f} s"
        return
    if event.derivation.span:
        # Its source's times decide where it starts and ends, even in silence.
        silent[: silent.argmin()] = silent[len(silent) - silent[::-1].argmin() :] = False
    if (first := _first_run(silent & active, _LONGEST_SILENCE_IN_SEGMENT_S * per_s)) is not None:
        yield f"is silent within a segment, from {times[first]:.1f} s"
    if active.any() and not active.all() and plain[~active].mean() > plain[active].mean() / 2:
        yield "sounds between its segments about as loudly as within them"
    if not event.derivation.keeps_background and len(
        bare := np.flatnonzero(_bare(plain, _FAR_UNDER_DB) & _bare(treble, 0))
    ):
        yield f"holds over {LONGEST_PAUSE_S} s of bare background, from {times[10 * bare[0]]:.1f} s"


def _first_run(mask: np.ndarray, longer_than: float) -> int | None:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    starts = edges[::2][edges[1::2] - edges[::2] > longer_than]
    return int(starts[0]) if len(starts) else None


def _bare(frames: Envelope, under_db: float) -> np.ndarray:
    """For each tenth of a second, whether a long stretch starts there that is flat, faint and the floor."""
    tenths = frames[: len(frames) // 10 * 10].reshape(-1, 10).mean(axis=1, dtype=np.float64)
    length = 10 * LONGEST_PAUSE_S + 1
    if len(tenths) <= length:
        return np.zeros(0, bool)
    levels_db = 10 * np.log10(tenths[1:] + tenths[:-1] + 1e-30)
    stretches = sliding_window_view(levels_db, length)
    return np.asarray(stretches.max(axis=1) < min(levels_db.min() + _FLAT_DB, levels_db.max() - under_db))
