"""Measuring a clip, and finding what wouldn't be in its file as planned: an event, a level or the loudness.

The checks are those of `verify`, with its tolerances, so that they reject no plan that it would pass.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from soundscape_gen.audio.decode import decode_blocks
from soundscape_gen.audio.loudness import (
    ROW,
    SETTLING_S,
    SILENCE,
    Envelope,
    decibels,
    energy,
    envelope,
    frame_samples,
    gate_sensitivity_lu,
    inner_product,
    k_weighted,
    loudness_lufs,
    metered,
    reference_weighted,
    scalable_loudness_lufs,
    true_peak_db,
    true_peaks,
)
from soundscape_gen.audio.sound import Samples
from soundscape_gen.formats.plan import REFERENCE_LUFS, Measured, Plan, PlanEvent
from soundscape_gen.formats.recipe.settings import SNR_CAP_DB
from soundscape_gen.render.acoustics import weighted_noise
from soundscape_gen.render.mixer import Mixer, amplitude, block_samples

CONTOUR_FLOOR_DB = -70
# How far sounds may add to or cancel each other before their envelopes are no guide to their sum.
_MOST_INTERFERENCE_LU = 0.1
_MOST_INTERFERENCE_UNDER_EVENT_DB = 0.5
# A sound of which K-weighting leaves less is mostly rumble, and its plain energy says little of the rest.
_LEAST_WEIGHTING = 0.1

LEVEL_TOLERANCE_DB = 1.5
_LOUDNESS_TOLERANCE_LU = 0.5
# A clip that is said to be held back by the peak limit must come this near to it.
_NEAR_THE_LIMIT_DB = 2.5
# The share of an event that the file holds may differ from the whole by this much.
SHARE_TOLERANCE = 0.5
# Loudness meters differ by less than this.
_METERS_DIFFER_DB = 0.6
# Our copy of pyloudnorm's filter rounds to single precision, which changes a level by less than this.
_PREDICTION_ERROR_DB = 0.03
# An encoder may drop an event that is this far under the rest; sooner, where it is short of bits.
_FAINT_SNR_DB = -25
_FAINT_SNR_AT_LOW_BITRATE_DB = -10
# It may drop one that is this quiet even in silence, and so may rounding to 16 bits.
_FAINT_LUFS = -65


@dataclass(frozen=True)
class Levels:
    # The K-weighted energy of each frame.
    weighted: Envelope
    true_peak_db: float
    # What another meter read, where that outranks ours.
    reference_lufs: float | None = None

    def louder(self, gain_db: float) -> "Levels":
        return Levels(self.weighted * 10 ** (gain_db / 10), self.true_peak_db + gain_db)

    def lufs(self) -> float:
        return loudness_lufs(self.weighted) if self.reference_lufs is None else self.reference_lufs

    def contour_db(self) -> tuple[int, ...]:
        seconds = np.add.reduceat(self.weighted, np.arange(0, len(self.weighted), 100)) / 100
        return tuple(round(max(decibels(second), CONTOUR_FLOOR_DB)) for second in seconds.tolist())


@dataclass(frozen=True)
class Reading:
    levels: Levels
    # The true peak of each second, or 0 where that is far under the highest.
    peaks: Samples
    snr_db: tuple[float, ...]
    # Each event's K-weighted energy within its bounds.
    energies: list[float]
    # By number, the loudness of each event that is cut, faded or ducked.
    shaped_lufs: dict[int, float]
    # The mix, where the clip is one block, so that it needn't be rendered twice.
    mix: Samples | None


def snr_db(own: float, rest: float) -> float:
    return round(max(-SNR_CAP_DB, min(SNR_CAP_DB, decibels(own / rest) if rest else SNR_CAP_DB)), 2)


def read_mix(mixer: Mixer) -> Reading:
    return _by_envelopes(mixer) or _by_filtering(mixer)


def _by_envelopes(mixer: Mixer) -> Reading | None:
    """Without the filter, which is half of the cost of a clip. None where that might mislead.

    The pool knows what K-weighting does to each frame of a piece. The energies of unrelated sounds add up,
    and the plain samples show how nearly they do.
    """
    plan, size = mixer.plan, frame_samples(mixer.plan.sample_rate)
    is_short = len(list(mixer.blocks())) == 1
    on_frames = not any(
        plan.changes(event) or event.start_sample % size or event.end_sample % size for event in plan.events
    )
    if not (plan.rules.meters_by_envelopes and is_short and on_frames):
        return None
    mix = mixer.noise(0, plan.samples)
    heard = metered(mix)
    noise = envelope(weighted_noise(plan, 0, mix, 0), size)
    # The plain and the K-weighted energy of each frame, summed over the noise and the events.
    total = np.array([envelope(heard, size), noise], np.float64)
    events, lufs = [], {}
    for number, first, channels in mixer.parts(0, plan.samples):
        mix[first : first + len(channels)] += channels
        part = metered(channels)
        own = mixer.tracks.envelopes(number, part)
        during = total[:, first // size : first // size + own.shape[1]]
        during += own
        events.append((first, part, own, during))
        if plan.events[number].shape:
            lufs[number] = scalable_loudness_lufs(own[1])
    energies, snrs = [], []
    for first, part, own, during in events:
        own_plain, own_weighted = np.add.reduce(own, axis=1, dtype=np.float64).tolist()
        rest_plain, rest = np.add.reduce(during - own, axis=1).tolist()
        part -= heard[first : first + len(part)]
        # What lies under the cap on `snr_db` is of no account.
        negligible = own_plain * 10 ** (-SNR_CAP_DB / 10 - 1) + SILENCE
        interference = (energy(part) / size + negligible) / (rest_plain + negligible)
        is_rumble = own_weighted < _LEAST_WEIGHTING * own_plain
        if is_rumble or abs(decibels(interference)) > _MOST_INTERFERENCE_UNDER_EVENT_DB:
            return None
        energies.append(own_weighted * size)
        snrs.append(snr_db(own_weighted, max(0, rest) * interference))
    weighted = total[1] * envelope(heard, size) / (total[0] + SILENCE)
    if abs(scalable_loudness_lufs(weighted) - scalable_loudness_lufs(total[1])) > _MOST_INTERFERENCE_LU:
        return None
    peaks = np.maximum.reduceat(true_peaks(mix), np.arange(0, plan.samples, plan.sample_rate) // ROW)
    return Reading(
        Levels(weighted, decibels(float(peaks.max()) ** 2)), peaks, tuple(snrs), energies, lufs, mix
    )


def _by_filtering(mixer: Mixer) -> Reading:
    """The filter is linear, so each event is weighted once, and the sum of those is the weighted mix."""
    plan = mixer.plan
    settling, size = round(SETTLING_S * plan.sample_rate), frame_samples(plan.sample_rate)
    own, rest = [0.0] * len(plan.events), [0.0] * len(plan.events)
    envelopes, peaks = [], []
    shaped: dict[int, list[Envelope]] = {n: [] for n, event in enumerate(plan.events) if event.shape}
    for start, stop in mixer.blocks():
        lead, tail = max(0, start - settling), min(plan.samples, stop + settling)
        mix = mixer.noise(lead, tail)
        weighted = weighted_noise(plan, lead, mix, settling)
        inside = []
        for number, first, part in mixer.parts(lead, tail):
            mix[first - lead : first - lead + len(part)] += part
            filtered = k_weighted(part, plan.sample_rate, settling)
            weighted[first - lead : first - lead + len(filtered)] += filtered
            event = plan.events[number]
            begin, end = max(start, event.start_sample), min(stop, event.end_sample)
            if begin < end:
                inside.append((number, begin - lead, filtered[begin - first : end - first]))
        for number, begin, filtered in inside:
            own[number] += energy(filtered)
            if number in shaped:
                shaped[number].append(envelope(filtered, size))
            filtered -= weighted[begin : begin + len(filtered)]
            rest[number] += energy(filtered)
        envelopes.append(envelope(weighted[start - lead : stop - lead], size))
        # The abrupt ends of a block's margins ring, but by less than the margin on the peak limit.
        peaks.append(
            np.maximum.reduceat(
                true_peaks(mix), np.arange(start - lead, stop - lead, plan.sample_rate) // ROW
            )
        )
    by_second = np.concatenate(peaks)
    levels = Levels(np.concatenate(envelopes), decibels(float(by_second.max()) ** 2))
    lufs = {number: scalable_loudness_lufs(np.concatenate(frames)) for number, frames in shaped.items()}
    return Reading(
        levels, by_second, tuple(map(snr_db, own, rest)), own, lufs, mix if len(peaks) == 1 else None
    )


def read_blocks(
    blocks: Iterable[Samples], sample_rate: int, weigh: Callable[[Samples, int], Samples] = k_weighted
) -> Levels:
    """Of finished audio. All blocks but the last are whole frames."""
    before: list[Samples] = []
    envelopes, peak_db = [], -np.inf
    for block in blocks:
        joined = np.concatenate([*before, block])
        envelopes.append(envelope(weigh(joined, sample_rate)[-len(block) :], frame_samples(sample_rate)))
        peak_db = max(peak_db, true_peak_db(joined))
        before = [joined[-round(SETTLING_S * sample_rate) :]]
    return Levels(np.concatenate(envelopes), peak_db)


def misses_loudness(plan: Plan, measured: Measured, lufs: float, peak_db: float) -> bool:
    """Whether a file that measures so is too loud, or too quiet although the peak limit doesn't bind."""
    is_held_back = measured.peak_limited and peak_db >= plan.peak_limit_db - _NEAR_THE_LIMIT_DB
    over_lu = lufs - plan.target_lufs
    return bool(plan.events) and abs(over_lu) > _LOUDNESS_TOLERANCE_LU and (over_lu > 0 or not is_held_back)


def reference_lufs(file: BinaryIO, plan: Plan) -> float:
    """The loudness of the encoded file, as `verify` will measure it."""
    rate = plan.sample_rate
    # Our gating blocks are those of pyloudnorm only in a clip of whole frames of exactly 10 ms.
    is_alike = rate % 100 == 0 and plan.samples % (rate // 100) == 0 and plan.duration_s >= 1
    if plan.rules.predicts_reference_meter and is_alike:
        levels = read_blocks(decode_blocks(file, block_samples(plan)), rate, reference_weighted)
        doubt_lu = _PREDICTION_ERROR_DB + gate_sensitivity_lu(levels.weighted, _PREDICTION_ERROR_DB)
        if abs(abs(levels.lufs() - plan.target_lufs) - _LOUDNESS_TOLERANCE_LU) > doubt_lu:
            return levels.lufs()
    # It takes a second to import, and few clips need it.
    from soundscape_gen.audio.reference_loudness import ReferenceMeter

    meter = ReferenceMeter(plan.sample_rate)
    for block in decode_blocks(file, block_samples(plan)):
        meter.add(block)
    return plan.target_lufs + meter.error_db(plan.target_lufs)


def off_level_event(mixer: Mixer, reading: Reading) -> tuple[PlanEvent, float] | None:
    """An event that misses its planned level, and by how many dB.

    The planner knows the energy of whole frames only. That misleads it where a fade cuts into a click, or
    meets a deep duck.
    """
    for number, lufs in reading.shaped_lufs.items():
        event = mixer.plan.events[number]
        is_suspect = abs(lufs - REFERENCE_LUFS - event.level_db) > LEVEL_TOLERANCE_DB - _METERS_DIFFER_DB
        if is_suspect and abs(error_db := _reference_error_db(mixer, number)) > LEVEL_TOLERANCE_DB:
            return event, error_db
    return None


def _reference_error_db(mixer: Mixer, number: int) -> float:
    # It takes a second to import, and few clips have a suspect.
    from soundscape_gen.audio.reference_loudness import ReferenceMeter

    event, rate = mixer.plan.events[number], mixer.plan.sample_rate
    meter, step = ReferenceMeter(rate), block_samples(mixer.plan)
    for start in range(event.start_sample, event.end_sample, step):
        meter.add(mixer.mix(start, min(start + step, event.end_sample), [number]) / amplitude(event.level_db))
    return meter.error_db(REFERENCE_LUFS)


def faint_events(plan: Plan, reading: Reading, gain_db: float, *, low_bitrate: bool) -> list[int]:
    """The numbers of those that the file may lack."""
    least_db = _FAINT_SNR_AT_LOW_BITRATE_DB if low_bitrate else _FAINT_SNR_DB
    return [
        number
        for number, (event, snr_db) in enumerate(zip(plan.events, reading.snr_db, strict=True))
        if snr_db < least_db or REFERENCE_LUFS + event.level_db + gain_db < _FAINT_LUFS
    ]


def lost_event(mixer: Mixer, numbers: list[int], file: BinaryIO, gain_db: float) -> PlanEvent | None:
    """Of these events, one that can't be found in the encoded file."""
    plan = mixer.plan
    error, own = dict.fromkeys(numbers, 0.0), dict.fromkeys(numbers, 0.0)
    decoded = decode_blocks(file, block_samples(plan))
    for (start, stop), heard in zip(mixer.blocks(), decoded, strict=True):
        difference = heard / amplitude(gain_db) - mixer.mix(start, stop)
        for number, first, part in mixer.parts(start, stop, numbers):
            inside = part[: max(0, plan.events[number].end_sample - first)]
            error[number] += inner_product(inside, difference[first - start :][: len(inside)])
            own[number] += energy(inside)
    return next((plan.events[n] for n in numbers if not abs(error[n]) < SHARE_TOLERANCE * own[n]), None)
