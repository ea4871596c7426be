"""That each event really is in the audio, at its stated time and level, and that nothing else is."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from soundscape_gen.audio.decode import decode
from soundscape_gen.audio.encode import encode
from soundscape_gen.audio.envelope import audible_bounds, energy, envelope, frame_samples
from soundscape_gen.audio.sound import Samples
from soundscape_gen.audio.weighting import k_weighted, without_treble
from soundscape_gen.formats.plan import REFERENCE_LUFS, Measured, Plan, PlanEvent
from soundscape_gen.render.meter import snr_db
from soundscape_gen.split.checks.keys import Findings
from soundscape_gen.split.checks.signal import independent_lufs

_SNR_ALLOWANCE_DB = 1
_LEVEL_TOLERANCE_DB = 1.5
_EDGE_TOLERANCE_FRAMES = 2
# Of an event, the file must hold this share at least, and as much more at most.
_LEAST_SHARE = 0.5
_WINDOW_FRAMES = 10
# The difference from the expected mix that no one needs to explain, as a share of the mix's energy.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Expected:
    """What the clip should hold, at the master gain: the mix, and each event from its start to its end."""

    mix: Samples
    events: list[Samples]
    # False where events were cut from the stem of a whole layer, and so may hold each other.
    are_apart: bool = True


def check_events(heard: Samples, expected: Expected, plan: Plan, measured: Measured) -> Findings:
    yield from _check_presence(heard, expected, plan)
    if expected.are_apart:
        weighted = k_weighted(expected.mix, plan.sample_rate)
        for number, (event, samples) in enumerate(zip(plan.events, expected.events, strict=True)):
            if samples.any():
                faults = _check_event(event, samples, weighted, plan, measured, measured.snr_db[number])
                yield from ((check, f"{describe(number, event, plan)} {fault}") for check, fault in faults)


def describe(number: int, event: PlanEvent, plan: Plan) -> str:
    start, end = event.start_sample / plan.sample_rate, event.end_sample / plan.sample_rate
    return f"event {number} ({event.layer}, {start:.2f}-{end:.2f} s)"


def _check_presence(heard: Samples, expected: Expected, plan: Plan) -> Findings:
    """Any encoder changes a signal. Where the clip differs from the mix, the mix is encoded to compare."""
    size = _WINDOW_FRAMES * frame_samples(plan.sample_rate)
    nearby = np.convolve(envelope(expected.mix, size), [0.1, 1, 0.1])[1:-1]
    allowed = _NEGLIGIBLE * nearby + 10 ** ((plan.target_lufs - 35) / 10)
    difference = heard - expected.mix
    excess = (
        envelope(without_treble(difference, plan.sample_rate) if plan.format == "mp3" else difference, size)
        - allowed
    )
    if (excess > 0).any():
        file = io.BytesIO()
        encode([expected.mix], file, plan.format, plan.sample_rate, plan.bitrate_kbps)
        again = np.resize(decode(file.getvalue()).samples, len(heard))
        codec_error = envelope(again - expected.mix, size)
        excess -= np.convolve(codec_error, [1, 2, 1])[1:-1]
    absent = False
    for number, (event, samples) in enumerate(zip(plan.events, expected.events, strict=True)):
        own = energy(samples)
        share = (
            1 + np.einsum("i,i->", samples, difference[event.start_sample : event.end_sample]) / own
            if own
            else 0
        )
        if not abs(share - 1) <= 1 - _LEAST_SHARE:
            absent = True
            yield (
                "events",
                f"{describe(number, event, plan)} is not in the audio at that time: {share:.0%} of it is",
            )
    if not absent and (excess > 0).any():
        at_s = int(excess.argmax()) * size / plan.sample_rate
        yield "events", f"at {at_s:.1f} s the audio is not the sum of its key's events"


def _check_event(
    event: PlanEvent,
    samples: Samples,
    weighted_mix: Samples,
    plan: Plan,
    measured: Measured,
    recorded_db: float,
) -> Iterator[tuple[str, str]]:
    rate = plan.sample_rate
    # At the reference, where the planner levelled it: the standard's absolute gate depends on the gain.
    to_reference = np.float32(10 ** (-(measured.master_gain_db + event.level_db) / 20))
    error_db = independent_lufs(samples * to_reference, rate) - REFERENCE_LUFS
    if not abs(error_db) <= _LEVEL_TOLERANCE_DB:
        yield "level", f"is at {event.level_db + error_db:.1f} dB, and its plan says {event.level_db:.1f}"
    own = k_weighted(samples, rate)
    level_db = snr_db(energy(own), energy(weighted_mix[event.start_sample : event.end_sample] - own))
    if not event.is_bed and level_db < plan.min_snr_db - _SNR_ALLOWANCE_DB:
        yield "snr", f"is at {level_db:.1f} dB over the rest, under the floor of {plan.min_snr_db:g}"
    elif abs(level_db - recorded_db) > _SNR_ALLOWANCE_DB:
        yield "snr", f"is at {level_db:.1f} dB over the rest, and its plan says {recorded_db:.1f}"
    # A room or a telephone line changes how a sound begins and dies away. Its bounds are the dry sound's.
    if not event.is_bed and not plan.tail_samples:
        frames = envelope(samples, frame_samples(rate))
        first, end = audible_bounds(frames, plan.threshold_db + 1)
        if max(first, len(frames) - end) > _EDGE_TOLERANCE_FRAMES:
            yield "events", f"is audible only from {first / 100:g} to {end / 100:g} s after its start"
