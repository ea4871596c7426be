"""That each event really is in the audio, at its stated time and level, and that nothing else is."""

import tempfile
from collections.abc import Iterable

import numpy as np

from soundscape_gen.audio.encode import encode
from soundscape_gen.audio.envelope import Envelope, audible_bounds, energy, frame_samples
from soundscape_gen.audio.reference_loudness import ReferenceMeter
from soundscape_gen.audio.sound import Samples
from soundscape_gen.audio.weighting import k_weighted, without_treble
from soundscape_gen.formats.plan import REFERENCE_LUFS, Measured, Plan, PlanEvent
from soundscape_gen.pool.store import Store
from soundscape_gen.render.fidelity import LEVEL_TOLERANCE_DB, SHARE_TOLERANCE
from soundscape_gen.render.meter import snr_db
from soundscape_gen.split.checks.blocks import Expected, Replay, decoded_blocks
from soundscape_gen.split.checks.keys import Findings
from soundscape_gen.split.checks.meters import EnvelopeMeter, StreamingFilter
from soundscape_gen.split.checks.segments import audio_faults, cut_faults, is_cut, plan_faults

_SNR_ALLOWANCE_DB = 1
_EDGE_TOLERANCE_FRAMES = 2
_WINDOW_FRAMES = 10
# The difference from the expected mix that no one needs to explain, as a share of the mix's energy.
_NEGLIGIBLE = 0.01


def describe(number: int, event: PlanEvent, plan: Plan) -> str:
    start, end = event.start_sample / plan.sample_rate, event.end_sample / plan.sample_rate
    return f"event {number} ({event.layer}, {start:.2f}-{end:.2f} s)"


def check_segments(plan: Plan, store: Store) -> Findings:
    """Of format 2's promises, those that take no audio of the clip."""
    for number, event in enumerate(plan.events if plan.format_version >= 2 else ()):
        faults = list(plan_faults(event, plan))
        if (
            event.layer in ("sound_event", "vocal_burst")
            and is_cut(event)
            and store.measures(event.stored_as)
        ):
            faults += cut_faults(store.envelopes(event.stored_as)[1])
        yield from (("segments", f"{describe(number, event, plan)} {fault}") for fault in faults)


def check_presence(heard: Iterable[Samples], expected: Replay[Expected], plan: Plan) -> Findings:
    size, is_lossy = _WINDOW_FRAMES * frame_samples(plan.sample_rate), plan.format == "mp3"
    mix, error = EnvelopeMeter(size), EnvelopeMeter(size)
    lowpass = StreamingFilter(without_treble, plan.sample_rate)
    energies, found = np.zeros(len(plan.events)), np.zeros(len(plan.events))
    for samples, block in zip(heard, expected(), strict=True):
        difference = samples - block.mix
        mix.add(block.mix)
        error.add(lowpass(difference) if is_lossy else difference)
        for number, part in block.events.items():
            own = energy(part)
            energies[number] += own
            found[number] += own + np.einsum("i,i->", part, _under(plan.events[number], difference, block))
    shares = np.divide(found, energies, out=np.zeros_like(found), where=energies > 0)
    absent = np.flatnonzero(~(np.abs(shares - 1) <= SHARE_TOLERANCE)).tolist()
    for number in absent:
        event = describe(number, plan.events[number], plan)
        yield "events", f"{event} is not in the audio at that time: {shares[number]:.0%} of it is"
    if absent:
        return
    nearby = np.convolve(mix.frames(), [0.1, 1, 0.1])[1:-1]
    excess = error.frames() - _NEGLIGIBLE * nearby - 10 ** ((plan.target_lufs - 35) / 10)
    if is_lossy and (excess > 0).any():
        excess -= np.convolve(_codec_error(expected, plan, size), [1, 2, 1])[1:-1]
    if (excess > 0).any():
        at_s = int(excess.argmax()) * size / plan.sample_rate
        yield "events", f"at {at_s:.1f} s the audio is not the sum of its key's events"


def _codec_error(expected: Replay[Expected], plan: Plan, size: int) -> Envelope:
    """How far the encoder changes this very mix, in each window."""
    error = EnvelopeMeter(size)
    with tempfile.TemporaryFile() as file:
        encode((block.mix for block in expected()), file, plan.format, plan.sample_rate, plan.bitrate_kbps)
        for again, block in zip(decoded_blocks(file, plan), expected(), strict=True):
            error.add(again - block.mix)
    return error.frames()


def check_events(expected: Iterable[Expected], plan: Plan, measured: Measured) -> Findings:
    """Each event's level and bounds. It needs the events apart, which the stem of a layer doesn't give."""
    weigh = StreamingFilter(k_weighted, plan.sample_rate)
    sounding: dict[int, _EventCheck] = {}
    for block in expected:
        weighted_mix = weigh(block.mix)
        for number, part in block.events.items():
            event = plan.events[number]
            if number not in sounding:
                sounding[number] = _EventCheck(event, plan, measured.master_gain_db)
            sounding[number].add(part, _under(event, weighted_mix, block))
            if event.end_sample <= block.start + len(block.mix):
                for check, fault in sounding.pop(number).findings(measured.snr_db[number]):
                    yield check, f"{describe(number, event, plan)} {fault}"


def _edge_threshold_db(event: PlanEvent, plan: Plan) -> float:
    """The ends of a piece of format 2 are faded."""
    return event.derivation.threshold_db + 8 if event.derivation else plan.threshold_db + 1


def _under(event: PlanEvent, samples: Samples, block: Expected) -> Samples:
    """Of a block's samples, those within the event's bounds."""
    return samples[max(0, event.start_sample - block.start) : event.end_sample - block.start]


class _EventCheck:
    def __init__(self, event: PlanEvent, plan: Plan, master_gain_db: float) -> None:
        self._event, self._plan = event, plan
        # At the reference, where the planner levelled it: the standard's absolute gate depends on the gain.
        self._to_reference = np.float32(10 ** (-(master_gain_db + event.level_db) / 20))
        self._loudness = ReferenceMeter(plan.sample_rate)
        self._envelope = EnvelopeMeter(frame_samples(plan.sample_rate))
        self._treble = EnvelopeMeter(frame_samples(plan.sample_rate))
        self._weigh = StreamingFilter(k_weighted, plan.sample_rate)
        self._own = self._rest = 0.0

    def add(self, samples: Samples, weighted_mix: Samples) -> None:
        self._loudness.add(samples * self._to_reference)
        self._envelope.add(samples)
        if not self._event.is_bed:
            self._treble.add(np.diff(samples, prepend=samples[:1]))
        weighted = self._weigh(samples)
        self._own += energy(weighted)
        self._rest += energy(weighted_mix - weighted)

    def findings(self, recorded_db: float) -> Findings:
        event, plan, frames = self._event, self._plan, self._envelope.frames()
        if not frames.any():
            # `check_presence` reports it.
            return
        error_db = self._loudness.error_db(REFERENCE_LUFS)
        if not abs(error_db) <= LEVEL_TOLERANCE_DB:
            yield "level", f"is at {event.level_db + error_db:.1f} dB, and its plan says {event.level_db:.1f}"
        level_db = snr_db(self._own, self._rest)
        if not event.is_bed and level_db < plan.min_snr_db - _SNR_ALLOWANCE_DB:
            yield "snr", f"is at {level_db:.1f} dB over the rest, under the floor of {plan.min_snr_db:g}"
        elif abs(level_db - recorded_db) > _SNR_ALLOWANCE_DB:
            yield "snr", f"is at {level_db:.1f} dB over the rest, and its plan says {recorded_db:.1f}"
        # A room, a line or damage changes how a sound begins and dies away. Its bounds are the dry sound's.
        if event.is_bed or plan.changes(event):
            return
        yield from (("segments", fault) for fault in audio_faults(event, plan, frames, self._treble.frames()))
        # Times from its source outrank what can be heard.
        if not (event.derivation and event.derivation.span):
            first, end = audible_bounds(frames, _edge_threshold_db(event, plan))
            if max(first, len(frames) - end) > _EDGE_TOLERANCE_FRAMES:
                yield "events", f"is audible only from {first / 100:g} to {end / 100:g} s after its start"
