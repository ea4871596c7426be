"""Changing pitch and speed apart from each other: FFmpeg's `atempo`, and then resampling."""

import av
import numpy as np
import soxr

from soundscape_gen.audio.sound import Samples

# `atempo` sizes its window by the rate that it is told. This makes it 32 ms at 16 kHz, and not 64, in which
# a consonant or a knock is heard twice.
_WINDOW_SCALE = 0.75


def stretched(samples: Samples, sample_rate: int, semitones: float, speed: float) -> Samples:
    """Sample `n` moves to about `n / speed`. The ends fade, so put silence around what must stay whole."""
    ratio, count = 2 ** (semitones / 12), round(len(samples) / speed)
    samples = _at_tempo(samples, sample_rate, speed / ratio)
    if semitones:
        samples = soxr.resample(samples, sample_rate * ratio, sample_rate)
    return np.pad(samples[:count], (0, max(0, count - len(samples))))


def _at_tempo(samples: Samples, sample_rate: int, tempo: float) -> Samples:
    # One pass takes no tempo under a half, and skips samples over double.
    passes, rate = 1 if 0.5 <= tempo <= 2 else 2, round(sample_rate * _WINDOW_SCALE)
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add("abuffer", f"sample_rate={rate}:sample_fmt=flt:channel_layout=mono"),
        *(graph.add("atempo", f"{tempo ** (1 / passes):.9f}") for _ in range(passes)),
        graph.add("abuffersink"),
    ).configure()
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = rate
    graph.push(frame)
    graph.push(None)
    blocks: list[np.ndarray] = []
    while True:
        try:
            block = graph.pull()
        except EOFError:
            return np.concatenate(blocks).astype(np.float32, copy=False)
        assert isinstance(block, av.AudioFrame)
        blocks.append(block.to_ndarray()[0])
