"""Meters that take audio a block at a time, so that memory doesn't grow with the clip."""

import math
from collections.abc import Callable

import numpy as np
import pyloudnorm
import soxr

from soundscape_gen.audio.envelope import Envelope, decibels, envelope
from soundscape_gen.audio.sound import Samples
from soundscape_gen.audio.weighting import SETTLING_S

_NOTHING = np.zeros(0, np.float32)
# pyloudnorm is given this many seconds at a time, after one second in which its filters settle.
_CHUNK_S = 30
_GATING_BLOCKS_PER_S = 10
_ABSOLUTE_GATE_LUFS = -70
_RELATIVE_GATE = 0.1


class StreamingFilter:
    """Runs a filter over the end of the block before as well, so that it has settled at each seam."""

    def __init__(self, apply: Callable[[Samples, int], Samples], sample_rate: int) -> None:
        self._apply, self._rate, self._before = apply, sample_rate, _NOTHING

    def __call__(self, block: Samples) -> Samples:
        joined = np.concatenate([self._before, block])
        filtered = self._apply(joined, self._rate)[len(self._before) :]
        self._before = joined[-round(SETTLING_S * self._rate) :].copy()
        return filtered


class EnvelopeMeter:
    """The mean square of every `size` samples."""

    def __init__(self, size: int) -> None:
        self._size, self._rest = size, _NOTHING
        self._frames: list[Envelope] = []

    def add(self, block: Samples) -> None:
        joined = np.concatenate([self._rest, block])
        whole = len(joined) // self._size * self._size
        self._frames.append(envelope(joined[:whole], self._size))
        self._rest = joined[whole:].copy()

    def frames(self) -> Envelope:
        return np.concatenate([*self._frames, envelope(self._rest, self._size)])


class PeakMeter:
    """True peak, by fourfold oversampling of every sample."""

    def __init__(self) -> None:
        self._stream, self._peak = soxr.ResampleStream(1, 4, 1, dtype="float32"), 0.0

    def add(self, block: Samples, *, last: bool) -> None:
        fine = self._stream.resample_chunk(block, last=last)
        self._peak = max(self._peak, float(np.abs(block).max()), float(np.abs(fine).max(initial=0)))

    def peak_db(self) -> float:
        return decibels(self._peak**2)


class LoudnessMeter:
    """BS.1770 loudness by pyloudnorm, which generating doesn't use.

    pyloudnorm takes no stream. So it measures the 400 ms blocks of one chunk after another, and the
    standard's two gates are applied here, to all of them.
    """

    def __init__(self, sample_rate: int) -> None:
        self._rate, self._waiting = sample_rate, _NOTHING
        self._measured: list[Envelope] = []

    def add(self, block: Samples) -> None:
        self._waiting = np.concatenate([self._waiting, block])
        # The last block that starts in a chunk ends after it.
        while len(self._waiting) >= (size := (_CHUNK_S + 2) * self._rate):
            self._measured.append(self._blocks(self._waiting[:size], (_CHUNK_S + 1) * _GATING_BLOCKS_PER_S))
            self._waiting = self._waiting[_CHUNK_S * self._rate :]

    def lufs(self) -> float:
        rest = self._waiting
        # pyloudnorm needs 400 ms. Shorter audio is repeated, which keeps its level.
        if len(rest) < 0.4 * self._rate:
            rest = np.tile(rest, -(-self._rate // len(rest)))
        blocks = np.concatenate([*self._measured, self._blocks(rest, None)])
        loud = 10 ** (blocks[blocks > _ABSOLUTE_GATE_LUFS] / 10)
        return decibels(float(loud[loud > _RELATIVE_GATE * loud.mean()].mean())) if len(loud) else -math.inf

    def _blocks(self, chunk: Samples, stop: int | None) -> Envelope:
        """In LUFS. The first second of a chunk was measured with the chunk before."""
        meter = pyloudnorm.Meter(self._rate)
        meter.integrated_loudness(chunk.astype(np.float64))
        return np.array(meter.blockwise_loudness[_GATING_BLOCKS_PER_S if self._measured else 0 : stop])
