"""The decoded clip against what its plan says of it, with meters other than those of rendering."""

from collections.abc import Iterable

import numpy as np

from soundscape_gen.audio.loudness import Envelope, frame_samples, k_weighted
from soundscape_gen.audio.reference_loudness import ReferenceMeter
from soundscape_gen.audio.sound import Samples
from soundscape_gen.formats.plan import Measured, Plan
from soundscape_gen.render.meter import CONTOUR_FLOOR_DB, Levels, misses_loudness
from soundscape_gen.verify.blocks import EnvelopeMeter, PeakMeter, Spans, StreamingFilter, block_ranges
from soundscape_gen.verify.keys import Findings

_CONTOUR_TOLERANCE_DB = 3
# mp3 smears a sound over its neighbouring granules.
_SMEAR_SAMPLES = 3 * 576


def check_signal(heard: Iterable[Samples], plan: Plan, measured: Measured) -> Findings:
    rate = plan.sample_rate
    loudness, weigh = ReferenceMeter(rate), StreamingFilter(k_weighted, rate)
    peak = PeakMeter(plan.channel_count)
    # The energy of each frame: K-weighted, and with the times of the events silenced.
    weighted, unexplained = EnvelopeMeter(frame_samples(rate)), EnvelopeMeter(frame_samples(rate))
    spans = Spans(plan, _SMEAR_SAMPLES, plan.tail_samples + _SMEAR_SAMPLES)
    for (start, stop), block in zip(block_ranges(plan), heard, strict=True):
        loudness.add(block)
        peak.add(block, last=stop == plan.samples)
        weighted.add(weigh(block))
        rest = block.copy()
        for span in spans.within(start, stop).values():
            rest[span] = 0
        unexplained.add(rest)
    lufs, peak_db = plan.target_lufs + loudness.error_db(plan.target_lufs), peak.peak_db()
    if peak_db > plan.peak_limit_db:
        yield "peak", f"its true peak is {peak_db:.2f} dB, over the limit of {plan.peak_limit_db:g}"
    if misses_loudness(plan, measured, lufs, peak_db):
        yield "loudness", f"it measures {lufs:.2f} LUFS, and the target is {plan.target_lufs:g}"
    yield from _check_contour(weighted.frames(), plan, measured)
    frames = unexplained.frames()
    if not plan.has_noise and frames.max() > 10 ** ((plan.target_lufs - 35) / 10):
        yield "events", f"it has a sound at {int(frames.argmax()) / 100:g} s, where its key has no event"


def _check_contour(weighted: Envelope, plan: Plan, measured: Measured) -> Findings:
    found = Levels(weighted, 0).contour_db()
    if len(found) != len(measured.contour_db):
        yield "audio", f"its plan has the levels of {len(measured.contour_db)} seconds, not of {len(found)}"
        return
    planned = np.array(measured.contour_db)
    # Next to a loud second, a quiet one may hold little but the loud one's smear.
    padded = np.pad(planned, 1, constant_values=CONTOUR_FLOOR_DB)
    floor = np.maximum(np.maximum(padded[:-2], padded[2:]) - 15, plan.target_lufs - 30)
    wrong = np.abs(np.maximum(found, floor) - np.maximum(planned, floor)) > _CONTOUR_TOLERANCE_DB
    if wrong.any():
        second = int(wrong.argmax())
        yield (
            "audio",
            f"it isn't its plan's audio: second {second} is at {found[second]} dB, not {planned[second]}",
        )
