"""Filters for measuring: BS.1770 K-weighting at any rate, and the treble that mp3 leaves out."""

import math
from functools import cache
from typing import Any

import av
import numpy as np

from soundscape_gen.audio.sound import Samples

# After this long the K-weighting filter has forgotten its past, to well under -60 dB.
SETTLING_S = 0.05


def k_weighted(samples: Samples, sample_rate: int, ring_samples: int = 0) -> Samples:
    """Longer than the samples by `ring_samples`, in which the filter dies away."""
    return _filtered(_k_sections(sample_rate), samples, ring_samples)


def treble(samples: Samples, sample_rate: int) -> Samples:
    """The band that LAME drops even at generous bitrates: from 7.25 kHz at a rate of 16 kHz."""
    return _filtered(_treble_sections(sample_rate, "highpass", 0.45), samples)


def without_treble(samples: Samples, sample_rate: int) -> Samples:
    return _filtered(_treble_sections(sample_rate, "lowpass", 0.42), samples)


def _filtered(sections: Samples, samples: Samples, ring_samples: int = 0) -> Samples:
    """By FFmpeg's biquads, and not scipy's `sosfilt`.

    Measured on K-weighting, they take 5.7 ns a sample against 8.9, and spare each command 1 s of imports.
    """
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
    sections = np.array([shelf, high_pass])
    return np.asarray(sections / sections[:, 3:4], np.float32)


def _poles(k: float, q: float) -> list[float]:
    return [1 + k / q + k * k, 2 * (k * k - 1), 1 - k / q + k * k]


@cache
def _treble_sections(sample_rate: int, kind: str, edge: float) -> Samples:
    """A Butterworth filter of the sixth order."""
    k = math.tan(math.pi * min(edge * sample_rate, 15_000) / sample_rate)
    zeros = [1, -2, 1] if kind == "highpass" else [k * k, 2 * k * k, k * k]
    sections = np.array([[*zeros, *_poles(k, 0.5 / math.cos(math.radians(angle)))] for angle in (15, 45, 75)])
    return np.asarray(sections / sections[:, 3:4], np.float32)
