"""The decoded clip against what its plan says of it, with meters that generating doesn't use."""

import numpy as np
import pyloudnorm
import soxr

from soundscape_gen.audio.envelope import decibels, energy, envelope, frame_samples
from soundscape_gen.audio.sound import Samples
from soundscape_gen.audio.weighting import k_weighted
from soundscape_gen.formats.plan import Measured, Plan
from soundscape_gen.render.meter import CONTOUR_FLOOR_DB, Levels
from soundscape_gen.split.checks.keys import Findings

_LOUDNESS_TOLERANCE_LU = 0.5
# A clip that is said to be held back by the peak limit must come this near to it.
_NEAR_THE_LIMIT_DB = 2.5
_CONTOUR_TOLERANCE_DB = 3
# mp3 smears a sound over its neighbouring granules.
_SMEAR_SAMPLES = 3 * 576


def independent_lufs(samples: Samples, sample_rate: int) -> float:
    """pyloudnorm needs 400 ms. Shorter audio is repeated, which keeps its level."""
    repeats = 1 if len(samples) >= 0.4 * sample_rate else -(-sample_rate // len(samples))
    return float(
        pyloudnorm.Meter(sample_rate).integrated_loudness(np.tile(samples, repeats).astype(np.float64))
    )


def check_levels(heard: Samples, plan: Plan, measured: Measured) -> Findings:
    peak_db = _oversampled_peak_db(heard)
    if peak_db > plan.peak_limit_db:
        yield "peak", f"its true peak is {peak_db:.2f} dB, over the limit of {plan.peak_limit_db:g}"
    if plan.events:
        lufs = independent_lufs(heard, plan.sample_rate)
        is_held_back = measured.peak_limited and peak_db >= plan.peak_limit_db - _NEAR_THE_LIMIT_DB
        if lufs > plan.target_lufs + _LOUDNESS_TOLERANCE_LU or (
            lufs < plan.target_lufs - _LOUDNESS_TOLERANCE_LU and not is_held_back
        ):
            yield "loudness", f"it measures {lufs:.2f} LUFS, and the target is {plan.target_lufs:g}"
    yield from _check_contour(heard, plan, measured)
    yield from _check_silence(heard, plan)


def _oversampled_peak_db(heard: Samples) -> float:
    stream = soxr.ResampleStream(1, 4, 1, dtype="float32")
    peak = float(np.abs(heard).max())
    for start in range(0, len(heard), 2**18):
        fine = stream.resample_chunk(heard[start : start + 2**18], last=start + 2**18 >= len(heard))
        peak = max(peak, float(np.abs(fine).max(initial=0)))
    return decibels(peak * peak)


def _check_contour(heard: Samples, plan: Plan, measured: Measured) -> Findings:
    found = Levels(
        envelope(k_weighted(heard, plan.sample_rate), frame_samples(plan.sample_rate)), 0
    ).contour_db()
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


def _check_silence(heard: Samples, plan: Plan) -> Findings:
    """Where the key has no event, there is nothing to hear."""
    if plan.channel and plan.channel.noise:
        return
    unexplained, after = heard.copy(), plan.tail_samples + _SMEAR_SAMPLES
    for event in plan.events:
        unexplained[max(0, event.start_sample - _SMEAR_SAMPLES) : event.end_sample + after] = 0
    if energy(unexplained) and (
        frames := envelope(unexplained, frame_samples(plan.sample_rate))
    ).max() > 10 ** ((plan.target_lufs - 35) / 10):
        yield "events", f"it has a sound at {int(frames.argmax()) / 100:g} s, where its key has no event"
