"""That each event really is in the audio, at its stated time and level, and that nothing else is.

The pool finds sounds by their spectrum, against an estimate of the background. These checks share none of
that: they look at levels alone, with margins so wide that what they find is beyond doubt.
"""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from soundscape_gen.audio.encode import encode
from soundscape_gen.audio.loudness import (
    Envelope,
    audible_bounds,
    energy,
    frame_samples,
    k_weighted,
    without_treble,
)
from soundscape_gen.audio.reference_loudness import ReferenceMeter
from soundscape_gen.audio.sound import Samples, audio_shape
from soundscape_gen.formats.plan import REFERENCE_LUFS, Measured, Plan, PlanEvent
from soundscape_gen.pool.store import Store
from soundscape_gen.render.meter import LEVEL_TOLERANCE_DB, SHARE_TOLERANCE, snr_db
from soundscape_gen.split.shards import open_file
from soundscape_gen.verify.blocks import (
    EnvelopeMeter,
    Expected,
    Replay,
    Spans,
    StreamingFilter,
    block_ranges,
    decoded_blocks,
)
from soundscape_gen.verify.keys import Findings

LONGEST_PAUSE_S = 2

_SILENCE_MARGIN_DB = 8
_LONGEST_SILENCE_IN_SEGMENT_S = 0.5
# Bare background holds its level this closely, and this far under the event's loudest fifth of a second.
_FLAT_DB, _FAR_UNDER_DB = 5, 22
_UNSTEADY_DB = 12

_SNR_ALLOWANCE_DB = 1
_EDGE_TOLERANCE_FRAMES = 2
_WINDOW_FRAMES = 10
# The difference from the expected mix that no one needs to explain, as a share of the mix's energy.
_NEGLIGIBLE = 0.01

# Of the energy. It is loose, since another platform's decoders and resampler made the pool there.
_TOLERANCE = 1e-3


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
    if event.derivation.aligned:
        # Its source's word times decide what is active, however faint that is.
        silent &= ~active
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
    if not (event.derivation.keeps_background or event.derivation.aligned) and len(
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


def describe(number: int, event: PlanEvent, plan: Plan) -> str:
    start, end = event.start_sample / plan.sample_rate, event.end_sample / plan.sample_rate
    return f"event {number} ({event.layer}, {start:.2f}-{end:.2f} s)"


def check_segments(plan: Plan, store: Store) -> Findings:
    """Of format 2's promises, those that take no audio of the clip."""
    for number, event in enumerate(plan.events if plan.rules.detects_activity else ()):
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
            under = _under(plan.events[number], difference, block)
            found[number] += own + np.einsum("i...,i...->...", part, under).sum()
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
            self._treble.add(np.diff(samples, axis=0, prepend=samples[:1]))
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
        if not (event.derivation and (event.derivation.span or event.derivation.aligned)):
            # Where a piece is cut to its sound, its ends are faded.
            threshold_db = (event.derivation or plan).threshold_db + (8 if plan.rules.detects_activity else 1)
            first, end = audible_bounds(frames, threshold_db)
            if max(first, len(frames) - end) > _EDGE_TOLERANCE_FRAMES:
                yield "events", f"is audible only from {first / 100:g} to {end / 100:g} s after its start"


def check_stem(blocks: Iterable[Samples], name: str, numbers: list[int], plan: Plan) -> Findings:
    """The stem of the noise has no events, and may sound anywhere."""
    spans, own, stray = Spans(plan, after=plan.tail_samples), set(numbers), None
    for (start, stop), block in zip(block_ranges(plan), blocks, strict=True):
        if own and stray is None:
            sounds = (block != 0).reshape(len(block), -1).any(axis=1)
            for number, span in spans.within(start, stop).items():
                if number in own:
                    sounds[span] = False
            stray = start + int(sounds.argmax()) if sounds.any() else None
    if stray is not None:
        yield (
            "stems",
            f"{name} sounds at {stray / plan.sample_rate:.3f} s, outside the bounds that the key gives",
        )


def stem_blocks(folder: Path, stems: dict[str, list[int]], plan: Plan) -> Iterator[Expected]:
    """Only the stems that sound in a block are read, one at a time: there may be thousands."""
    stem_of = {number: name for name, numbers in stems.items() for number in numbers}
    noise = [name for name, numbers in stems.items() if not numbers]
    bounds, with_tails = Spans(plan), Spans(plan, after=plan.tail_samples)
    for start, stop in block_ranges(plan):
        mix, events = np.zeros(audio_shape(stop - start, plan.channel_count), np.float32), {}
        spans = bounds.within(start, stop)
        for name in dict.fromkeys([*(stem_of[number] for number in with_tails.within(start, stop)), *noise]):
            with open_file(folder, name) as file:
                block, _ = soundfile.read(file, start=start, stop=stop, dtype="float32")
            mix += block
            events.update({n: block[span].copy() for n, span in spans.items() if stem_of[n] == name})
        yield Expected(start, mix, events)


def compare_stems(
    stems: Iterable[Expected], pool: Iterable[Expected], plan: Plan, per_event: bool
) -> Findings:
    # The energy of the difference, and that of the pool's.
    mix, events = np.zeros(2), np.zeros((len(plan.events), 2))
    for found, wanted in zip(stems, pool, strict=True):
        mix += energy(found.mix - wanted.mix), energy(wanted.mix)
        for number, samples in wanted.events.items() if per_event else ():
            events[number] += energy(found.events[number] - samples), energy(samples)
    for number, (event, (error, own)) in enumerate(zip(plan.events, events, strict=True)):
        if error > _TOLERANCE * own:
            yield "stems", f"the stem of {describe(number, event, plan)} isn't its piece, {event.source}"
    if mix[0] > _TOLERANCE * mix[1]:
        yield "stems", "its stems don't sum to the mix of its plan"
