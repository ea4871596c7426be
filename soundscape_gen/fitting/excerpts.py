"""A split's labelled time, measured a minute at a time. Real and generated clips go through this one code."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soundscape_gen.audio.decode import decode, decode_to_file
from soundscape_gen.audio.loudness import (
    Envelope,
    decibels,
    envelope,
    frame_samples,
    in_frames,
    k_weighted,
    loudness_lufs,
    mean_square,
    scalable_loudness_lufs,
)
from soundscape_gen.audio.sound import BadAudioError, Samples, Sound, joined_channels
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.turn_taking import SpokenTurn
from soundscape_gen.split.reader import SplitReader

LONGEST_S = 60
_SHORTEST_S = 1
# Labels are rarely exact, and a room rings on after a word.
MARGIN_S = 0.25
_SHORTEST_PAUSE_S = 0.3
# An event's level is taken where it sounds alone, if it does for so many frames.
_LEAST_FRAMES = 20
_FAINT_DB = 15
_DIGITAL_SILENCE_LUFS = -110
# The band ends where the mean spectrum stays this far under its peak.
_BAND_DB = 60
_SPECTRUM_SAMPLES = 512
# The channels on which a recipe's levels are measured. None is the mean of all, as of an imported recording.
_METERED: dict[str, Sequence[int | None]] = {"mono": [None], "stereo": [0, 1], "binaural": [0, 1], "foa": [0]}


class Heard(NamedTuple):
    """The part of an event that lies in an excerpt."""

    type: str
    class_name: str | None
    length_s: float
    lufs: float | None


@dataclass(frozen=True)
class Excerpt:
    """A short clip, or a part of a long one. A level is None where there is nothing to measure."""

    clip_id: str
    duration_s: float
    sample_rate: int
    events: tuple[Heard, ...]
    # In milliseconds.
    turns: list[SpokenTurn]
    # The share of its time that each type of event fills.
    shares: dict[str, float]
    lufs: float | None
    background_lufs: float | None
    bandwidth_hz: float | None
    # The share of its talk that is far under the talk's mean level: pauses within turns, and murmurs.
    faint_talk: float | None

    def of_type(self, kind: str) -> list[Heard]:
        return [event for event in self.events if event.type == kind]

    def levels(self, kind: str) -> list[tuple[float, float]]:
        """Each event's LUFS, and its seconds."""
        return [(event.lufs, event.length_s) for event in self.of_type(kind) if event.lufs is not None]

    @property
    def reference_lufs(self) -> float | None:
        """What a recipe calls 0 dB: the mean level of its talk or, without any, of its sounds.

        A turn counts by its length. Short replies are quiet in real talk, and would drag the mean down.
        """
        levels = self.levels("speech") or self.levels("sound_event")
        return fmean(*zip(*levels, strict=True)) if levels else None


class Pause(NamedTuple):
    """A stretch that the labels leave empty, without its margins."""

    start_s: float
    end_s: float
    samples: Samples


def measure_split(split: SplitReader) -> Iterator[tuple[Excerpt, list[Pause]]]:
    for clip in split.clips():
        key, channels = clip.completed_key(), _METERED[clip.plan.channels if clip.plan else "mono"]
        try:
            for start_s, sound in _parts(split, key, channels):
                yield _measure(key, start_s, sound)
        except BadAudioError as error:
            raise SoundscapeError(
                f"{split.location}/{key.audio_name}: {error}. Use a copy of the split with all of its audio."
            ) from error


def _parts(split: SplitReader, key: Key, channels: Sequence[int | None]) -> Iterator[tuple[float, Sound]]:
    """The recording is decoded to disk, so that a long one takes no more memory than a short one."""
    if not split.location.has(key.audio_name):
        raise BadAudioError("missing", "there is no such file")
    content = split.location.content(key.audio_name)
    rate = decode(content, most_s=0, lenient=True).sample_rate
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in channels]
        for channel, file in zip(channels, files, strict=True):
            length_s = decode_to_file(content, file, rate, most_s=math.inf, channel=channel) / rate
        spans = split.labelled.times_of(key.clip_id, length_s) if split.labelled else [(0.0, length_s)]
        for start_s, end_s in ((start_s, min(end_s, length_s)) for start_s, end_s in spans):
            if end_s - start_s < _SHORTEST_S:
                continue
            parts = math.ceil((end_s - start_s - MARGIN_S) / LONGEST_S)
            edges = np.linspace(start_s * rate, end_s * rate, parts + 1, dtype=int).tolist()
            for first, last in pairwise(edges):
                for file in files:
                    file.seek(4 * first)
                read = [np.frombuffer(file.read(4 * (last - first)), np.float32) for file in files]
                yield first / rate, Sound(joined_channels(read), rate)


def _measure(key: Key, start_s: float, sound: Sound) -> tuple[Excerpt, list[Pause]]:
    samples, rate = sound.samples, sound.sample_rate
    size, end_s = frame_samples(rate), start_s + len(samples) / rate
    weighted = envelope(k_weighted(samples, rate), size)
    samples = samples.mean(axis=1) if samples.ndim > 1 else samples

    def frames(event: Event, margin_s: float = 0) -> slice:
        first, last = event.start_time - margin_s - start_s, event.end_time + margin_s - start_s
        return slice(max(0, math.floor(first * rate / size)), max(0, math.ceil(last * rate / size)))

    def counts(events: list[Event], margin_s: float = 0) -> NDArray[np.int32]:
        sounding = np.zeros(len(weighted), np.int32)
        for event in events:
            sounding[frames(event, margin_s)] += 1
        return sounding

    near = [
        one for one in key.events if start_s - MARGIN_S < one.end_time and one.start_time < end_s + MARGIN_S
    ]
    inside = [
        event._replace(start_time=max(start_s, event.start_time), end_time=min(end_s, event.end_time))
        for event in near
        if start_s < event.end_time and event.start_time < end_s
    ]
    # Music lies under the rest, so only its own level is taken from where nothing else sounds.
    alone = counts([event for event in inside if event.type != "music"]) == 1
    music_alone = counts(inside) == 1
    heard = []
    for event in inside:
        own = frames(event)
        level = _level(weighted[own][(music_alone if event.type == "music" else alone)[own]])
        heard.append(Heard(event.type, event.extra.get("class"), event.end_time - event.start_time, level))

    edges = np.flatnonzero(np.diff(counts(near, MARGIN_S) == 0, prepend=False, append=False))
    empty = [(a, b) for a, b in edges.reshape(-1, 2).tolist() if (b - a) * size >= _SHORTEST_PAUSE_S * rate]
    filled = {kind: counts([one for one in inside if one.type == kind]) > 0 for kind in ("speech", "music")}
    talk = weighted[filled["speech"]]
    excerpt = Excerpt(
        key.clip_id,
        end_s - start_s,
        rate,
        tuple(heard),
        [
            SpokenTurn(round(1000 * one.start_time), round(1000 * one.end_time), one.speaker_id or "")
            for one in inside
            if one.type == "speech"
        ],
        {kind: float(frames.mean()) for kind, frames in filled.items()},
        lufs if math.isfinite(lufs := loudness_lufs(weighted)) else None,
        _level(np.concatenate([weighted[:0], *(weighted[a:b] for a, b in empty)]), gated=False),
        _bandwidth_hz(Sound(samples, rate)),
        float((talk < talk.mean() * 10 ** (-_FAINT_DB / 10)).mean()) if len(talk) else None,
    )
    return excerpt, [
        Pause(start_s + a * size / rate, min(end_s, start_s + b * size / rate), samples[a * size : b * size])
        for a, b in empty
    ]


def _level(weighted: Envelope, *, gated: bool = True) -> float | None:
    """As a recipe means it: an event's level leaves out its pauses, and a background's doesn't."""
    if len(weighted) < _LEAST_FRAMES:
        return None
    lufs = scalable_loudness_lufs(weighted) if gated else decibels(weighted.mean() / mean_square(0))
    return lufs if lufs > _DIGITAL_SILENCE_LUFS else None


def _bandwidth_hz(sound: Sound) -> float | None:
    rows = in_frames(sound.samples, _SPECTRUM_SAMPLES)[::4] * np.blackman(_SPECTRUM_SAMPLES)
    # The lowest bins hold any offset and rumble, which may be far louder than what is heard.
    power = np.square(np.abs(np.fft.rfft(rows))).mean(axis=0)
    power[:3] = 0
    within = np.flatnonzero(power > power.max() * 10 ** (-_BAND_DB / 10))
    return float(within[-1] * sound.sample_rate / _SPECTRUM_SAMPLES) if len(within) else None
