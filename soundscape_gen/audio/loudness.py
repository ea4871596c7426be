"""Measuring level: K-weighting, energy per 10 ms frame, BS.1770 loudness and true peak.

The energies of channels add up, as BS.1770 has it for left and right. Ambisonics are as loud as their W.
"""

import math
from functools import cache
from typing import Any

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from soundscape_gen.audio.sound import Samples, channel_count, each_channel, joined_channels

# After this long the K-weighting filter has forgotten its past, to well under -60 dB.
SETTLING_S = 0.05


def metered(samples: Samples) -> Samples:
    """The channels that count toward a level: W of the four of ambisonics, and otherwise all."""
    return samples[:, 0] if channel_count(samples) == 4 else samples


def k_weighted(samples: Samples, sample_rate: int, ring_samples: int = 0) -> Samples:
    """The `metered` channels, longer by `ring_samples`, in which the filter dies away."""
    return _filtered(_k_sections(sample_rate), metered(samples), ring_samples)


def reference_weighted(samples: Samples, sample_rate: int) -> Samples:
    """K-weighting as pyloudnorm approximates it: a shelf of 4 dB at 1,500 Hz, and a high-pass at 38 Hz."""
    gain, k = 10 ** (4 / 40), math.tan(math.pi * 1500 / sample_rate)
    zeros = gain**2 * np.array(_poles(k / gain**0.5, 0.5**0.5))
    shelf = [*zeros, *_poles(k * gain**0.5, 0.5**0.5)]
    high_pass = [1, -2, 1, *_poles(math.tan(math.pi * 38 / sample_rate), 0.5)]
    return _filtered(_normalised([shelf, high_pass]), metered(samples))


def treble(samples: Samples, sample_rate: int) -> Samples:
    """The band that LAME drops even at generous bitrates: from 7.25 kHz at a rate of 16 kHz."""
    return _filtered(_treble_sections(sample_rate, "highpass", 0.45), samples)


def without_treble(samples: Samples, sample_rate: int) -> Samples:
    return _filtered(_treble_sections(sample_rate, "lowpass", 0.42), samples)


def _filtered(sections: Samples, samples: Samples, ring_samples: int = 0) -> Samples:
    """By FFmpeg's biquads, and not scipy's `sosfilt`.

    Measured on K-weighting, they take 5.7 ns a sample against 8.9, and spare each command 1 s of imports.
    """
    if samples.ndim > 1:
        return joined_channels([_filtered(sections, one, ring_samples) for one in samples.T])
    if not (count := len(samples) + ring_samples):
        return np.zeros(0, np.float32)
    graph = av.filter.Graph()
    if hasattr(graph, "threads"):  # Since PyAV 17.1.
        graph.threads = 1
    # The rate is a formality: the coefficients hold the real one.
    graph.link_nodes(
        graph.add("abuffer", "sample_rate=1000:sample_fmt=fltp:channel_layout=mono"),
        *(
            graph.add("biquad", "b0={}:b1={}:b2={}:a0={}:a1={}:a2={}".format(*row))
            for row in sections.tolist()
        ),
        graph.add("abuffersink"),
    ).configure()
    frame = av.AudioFrame("fltp", "mono", count)
    frame.sample_rate = 1000
    # In digital silence a filter decays into denormal numbers, which are many times slower.
    # An offset far below hearing keeps it out of them.
    np.add(samples, 1e-10, out=_samples_of(frame)[: len(samples)], dtype=np.float32)
    _samples_of(frame)[len(samples) :] = 1e-10
    graph.push(frame)
    # With no other owner, FFmpeg filters it in place.
    del frame
    filtered = graph.pull()
    assert isinstance(filtered, av.AudioFrame)
    return _samples_of(filtered)


def _samples_of(frame: av.AudioFrame) -> Samples:
    plane: Any = frame.planes[0]  # A buffer, though PyAV's types don't say so.
    return np.frombuffer(plane, np.float32, frame.samples)


@cache
def _k_sections(sample_rate: int) -> Samples:
    """The standard lists coefficients for 48 kHz; these are its two analogue stages, for any rate."""
    k, q = math.tan(math.pi * 1681.974451 / sample_rate), 0.7071752370
    high = 10 ** (3.999843854 / 20)
    middle = high**0.4996667742
    shelf = [high + middle * k / q + k * k, 2 * (k * k - high), high - middle * k / q + k * k, *_poles(k, q)]
    k, q = math.tan(math.pi * 38.13547088 / sample_rate), 0.5003270373
    passband = 1.004994899
    high_pass = [passband, -2 * passband, passband, *_poles(k, q)]
    return _normalised([shelf, high_pass])


def _normalised(rows: list[list[float]]) -> Samples:
    sections = np.array(rows)
    return np.asarray(sections / sections[:, 3:4], np.float32)


def _poles(k: float, q: float) -> list[float]:
    return [1 + k / q + k * k, 2 * (k * k - 1), 1 - k / q + k * k]


@cache
def _treble_sections(sample_rate: int, kind: str, edge: float) -> Samples:
    """A Butterworth filter of the sixth order."""
    k = math.tan(math.pi * min(edge * sample_rate, 15_000) / sample_rate)
    zeros = [1, -2, 1] if kind == "highpass" else [k * k, 2 * k * k, k * k]
    return _normalised([[*zeros, *_poles(k, 0.5 / math.cos(math.radians(angle)))] for angle in (15, 45, 75)])


# The mean square of each frame.
Envelope = NDArray[np.floating[Any]]

# An energy far below hearing, to add to one that may be 0 before dividing by it.
SILENCE = 1e-20

_OFFSET_DB = -0.691
_ABSOLUTE_GATE = 10 ** ((-70 - _OFFSET_DB) / 10)
_RELATIVE_GATE = 0.1
_BLOCK_FRAMES = 40
_HOP_FRAMES = 10
_HOPS_TO_BLOCK = np.full(4, 1 / _BLOCK_FRAMES)


def frame_samples(sample_rate: int) -> int:
    return round(sample_rate / 100)


def decibels(energy: float) -> float:
    return 10 * math.log10(energy) if energy > 0 else -math.inf


def mean_square(lufs: float) -> float:
    """The K-weighted energy of a steady sound of this loudness."""
    return float(10 ** ((lufs - _OFFSET_DB) / 10))


def energy(samples: Samples) -> float:
    """The sum of squares, without BLAS, whose threads would compete with the other workers."""
    if samples.ndim > 1:
        return sum(map(energy, samples.T))
    whole = len(samples) // 1024 * 1024
    rows, rest = samples[:whole].reshape(-1, 1024), samples[whole:]
    return float(np.einsum("ij,ij->i", rows, rows).sum(dtype=np.float64) + np.einsum("i,i->", rest, rest))


def inner_product(one: Samples, other: Samples) -> float:
    """Over all channels."""
    pairs = zip(each_channel(one), each_channel(other), strict=True)
    return sum(float(np.einsum("i,i->", *pair)) for pair in pairs)


def in_frames(samples: Samples, size: int) -> Samples:
    """Rows of `size` samples; zeros fill the last."""
    if short := -len(samples) % size:
        samples = np.concatenate([samples, np.zeros(short, np.float32)])
    return samples.reshape(-1, size)


def envelope(samples: Samples, size: int) -> Envelope:
    if samples.ndim > 1:
        return np.asarray(sum(envelope(channel, size) for channel in samples.T))
    whole = len(samples) // size * size
    rows = samples[:whole].reshape(-1, size)
    squares: Envelope = np.einsum("ij,ij->i", rows, rows)
    if whole < len(samples):
        last = in_frames(samples[whole:], size)
        squares = np.append(squares, np.einsum("ij,ij->i", last, last))
    return squares / np.float32(size)


def running_sum(frames: Envelope) -> Envelope:
    """One longer than the frames, so that the energy from frame a to frame b is sums[b] - sums[a]."""
    sums = np.empty(len(frames) + 1)
    sums[0] = 0
    np.add.accumulate(frames, dtype=np.float64, out=sums[1:])
    return sums


def audible_bounds(frames: Envelope, threshold_db: float) -> tuple[int, int]:
    """The first frame within `threshold_db` of the loudest, and the one after the last."""
    audible = frames >= frames.max() * 10 ** (-threshold_db / 10)
    return int(audible.argmax()), len(frames) - int(audible[::-1].argmax())


def loudness_lufs(weighted: Envelope) -> float:
    """BS.1770 integrated loudness from a K-weighted envelope; minus infinity for silence.

    Under 400 ms, where the standard has no block to measure, it is the level of the whole.
    """
    return _OFFSET_DB + decibels(_gated_mean(_gating_blocks(weighted), _ABSOLUTE_GATE))


def gate_sensitivity_lu(weighted: Envelope, shift_db: float) -> float:
    """How far the loudness moves, at most, if the blocks near its gates read this much higher or lower."""
    blocks = _gating_blocks(weighted)
    plain, *shifted = (
        decibels(_gated_mean(blocks, _ABSOLUTE_GATE * scale, _RELATIVE_GATE * scale))
        for scale in (1, 10 ** (shift_db / 10), 10 ** (-shift_db / 10))
    )
    return max(abs(level - plain) if level != plain else 0 for level in shifted)


def scalable_loudness_lufs(weighted: Envelope) -> float:
    """Loudness of audio that is yet to be levelled.

    The standard's absolute gate would make it depend on the gain, so here that gate stands 50 dB under the
    loudest block: about where it falls once the audio is at a usual level.
    """
    blocks = _gating_blocks(weighted)
    return _OFFSET_DB + decibels(_gated_mean(blocks, float(np.maximum.reduce(blocks)) * 1e-5))


def _gating_blocks(weighted: Envelope) -> Envelope:
    if len(weighted) <= _BLOCK_FRAMES:
        return weighted.mean(dtype=np.float64, keepdims=True)  # type: ignore[no-any-return]
    # A last block that is over half there counts, as it does in pyloudnorm: it matters for short events.
    count = round((len(weighted) / 100 - 0.4) / 0.1) + 1
    hops = np.add.reduceat(weighted, np.arange(0, len(weighted), _HOP_FRAMES)).astype(np.float64)
    return np.correlate(hops, _HOPS_TO_BLOCK)[:count]


def _gated_mean(blocks: Envelope, absolute_gate: float, relative_gate: float = _RELATIVE_GATE) -> float:
    loud = blocks[blocks > absolute_gate]
    if not len(loud):
        return 0.0
    louder = loud[loud > relative_gate * float(np.add.reduce(loud)) / len(loud)]
    return float(np.add.reduce(louder)) / len(louder)


ROW = 64
_ROWS_AT_ONCE = 1 << 13
# Stretches of this length that hold no high sample are passed over.
_SEARCH_SAMPLES = 64 * ROW


def true_peak_db(samples: Samples) -> float:
    return decibels(float(true_peaks(samples).max(initial=0)) ** 2)


def true_peaks(samples: Samples) -> Samples:
    """For each `ROW` samples, over all channels.

    0 where all are 4.5 dB under the highest, since no peak can hide there.
    """
    peaks = np.zeros(-(-len(samples) // ROW), np.float32)
    starts = np.arange(0, len(samples), _SEARCH_SAMPLES)
    channels = list(map(np.ascontiguousarray, each_channel(samples)))
    highest = [np.maximum(np.maximum.reduceat(c, starts), -np.minimum.reduceat(c, starts)) for c in channels]
    if least := 0.6 * float(np.max(highest, initial=0)):
        for channel, own in zip(channels, highest, strict=True):
            rows = np.flatnonzero((own >= least).repeat(_SEARCH_SAMPLES // ROW)[: len(peaks)])
            wanted = np.zeros(len(peaks), bool)
            wanted[rows] = (np.abs(_rows(channel, rows)) >= least).any(axis=1)
            _raise_to_true_peaks(peaks, channel, wanted)
    return peaks


def _raise_to_true_peaks(peaks: Samples, samples: Samples, wanted: NDArray[np.bool_]) -> None:
    """In the wanted rows of one channel."""
    # The resampler needs each wanted row's neighbours; where those are spliced, its output is ignored.
    near = wanted.copy()
    near[1:] |= wanted[:-1]
    near[:-1] |= wanted[1:]
    kept = np.flatnonzero(near)
    for start in range(0, len(kept), _ROWS_AT_ONCE):
        first = max(0, start - 1)
        chosen = kept[first : start + _ROWS_AT_ONCE + 1]
        counts = wanted[chosen]
        counts[: start - first] = counts[start - first + _ROWS_AT_ONCE :] = False
        rows = _rows(samples, chosen)
        fine = soxr.resample(rows.ravel(), 1, 4).reshape(len(chosen), -1)
        found = np.abs(np.hstack([fine[counts], rows[counts]])).max(axis=1)
        peaks[chosen[counts]] = np.maximum(peaks[chosen[counts]], found)


def _rows(samples: Samples, numbers: NDArray[np.intp]) -> Samples:
    """`in_frames(samples, ROW)[numbers]`, for numbers in order, without a copy of all samples."""
    whole = len(samples) // ROW
    rows = samples[: whole * ROW].reshape(-1, ROW)[numbers[numbers < whole]]
    return np.vstack([rows, in_frames(samples[whole * ROW :], ROW)]) if len(rows) < len(numbers) else rows
