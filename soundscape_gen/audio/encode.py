"""Float32 to mp3, wav or flac, block by block."""

import io
import math
import struct
import wave
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain
from typing import Any, BinaryIO

import av
import numpy as np
import soundfile
from numpy.typing import NDArray

from soundscape_gen.audio.decode import AV_MAJOR, decode, decode_channels
from soundscape_gen.audio.sound import BadAudioError, Samples, channel_count, each_channel, joined_channels
from soundscape_gen.errors import SoundscapeError

# So many stay in the CPU's cache from one step of a conversion to the next.
_CACHED_SAMPLES = 1 << 16


def encode(blocks: Iterable[Samples], file: BinaryIO, form: str, sample_rate: int, bitrate_kbps: int) -> None:
    """Write audio that decodes with the level, timing and channels of the blocks. `file` must be seekable."""
    channels, blocks = _with_channel_count(blocks)
    check_encoder(form, sample_rate, channels)
    _encode(blocks, file, form, sample_rate, bitrate_kbps, channels)


def _with_channel_count(blocks: Iterable[Samples]) -> tuple[int, Iterable[Samples]]:
    rest = iter(blocks)
    first = next(rest, np.zeros(0, np.float32))
    # An iterator lets go of its list once it is used up, and a block may be large.
    return channel_count(first), chain(iter([first]), rest)


def _encode(
    blocks: Iterable[Samples], file: BinaryIO, form: str, sample_rate: int, bitrate_kbps: int, channels: int
) -> None:
    if form == "mp3":
        makeup = np.float32(1 / _mp3_gain(sample_rate, bitrate_kbps, channels))
        encode_mp3((block * makeup for block in blocks), file, sample_rate, bitrate_kbps, channels)
        return
    if form == "wav":
        with wave.open(file, "wb") as wav:
            wav.setparams((channels, 2, sample_rate, 0, "NONE", ""))
            for pcm in map(_pcm_16, blocks):
                wav.writeframesraw(pcm.ravel().data)
        return
    writes = _DeferredWrites()
    with soundfile.SoundFile(writes, "w", sample_rate, channels, "PCM_16", format=form) as writer:
        for pcm in map(_pcm_16, blocks):
            writer.write(pcm)
            writes.pass_to(file)
    writes.pass_to(file)


class _DeferredWrites:
    """Stands in for a file, because libsndfile would swallow the cause of a failed write."""

    def __init__(self) -> None:
        self._waiting: list[tuple[int, bytes]] = []
        self._position = self._size = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def write(self, data: bytes) -> int:
        self._waiting.append((self._position, bytes(data)))
        self._size = max(self._size, self.seek(len(data), io.SEEK_CUR))
        return len(data)

    def pass_to(self, file: BinaryIO) -> None:
        for position, data in self._waiting:
            if position != file.tell():
                file.seek(position)
            file.write(data)
        self._waiting.clear()
        file.seek(self._size)


def _pcm_16(block: Samples) -> NDArray[np.int16]:
    pcm = np.empty(block.shape, np.int16)
    may_clip = _checked_peak(block) > 32767 / 32768
    for start in range(0, len(block), _CACHED_SAMPLES):
        for samples, out in zip(each_channel(block), each_channel(pcm), strict=True):
            scaled = samples[start : start + _CACHED_SAMPLES] * np.float32(32768)
            np.rint(scaled, out=scaled)
            out[start : start + _CACHED_SAMPLES] = scaled.clip(-32768, 32767) if may_clip else scaled
    return pcm


def encode_mp3(
    blocks: Iterable[Samples], file: BinaryIO, sample_rate: int, bitrate_kbps: int, channels: int = 1
) -> None:
    """LAME at a constant bitrate. The muxer seeks back to write the header that makes the file gapless."""
    if channels > 2:
        raise SoundscapeError(f"An mp3 can't hold {channels} channels. Use flac or wav.")
    layout, options = "mono", {"compression_level": "7"}
    if channels == 2:
        # Joint stereo saves its bits on the difference between the channels, which is what tells a direction.
        layout, options["joint_stereo"] = "stereo", "0"
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", rate=sample_rate, layout=layout, options=options)
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.bit_rate = bitrate_kbps * 1000
        stream.codec_context.format = av.AudioFormat("fltp")
        position = 0
        for block in blocks:
            _checked_peak(block)
            planes = np.ascontiguousarray(np.atleast_2d(block.T))
            frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
            frame.sample_rate = sample_rate
            frame.pts = position
            position += len(block)
            container.mux(_with_whole_delay(stream.encode(frame)))
        container.mux(_with_whole_delay(stream.encode(None)))


def _with_whole_delay(packets: list[Any]) -> list[Any]:
    """FFmpeg 9.1 spreads the encoder's delay over the first packets, and its muxer reads only the first's."""
    if AV_MAJOR >= 19 and packets and packets[0].pts < 0 and packets[0].has_sidedata("skip_samples"):
        skip = packets[0].get_sidedata("skip_samples")
        skip.update(struct.pack("<I", -packets[0].pts) + bytes(skip)[4:])
        packets[0].set_sidedata(skip)
    return packets


@cache
def check_encoder(form: str, sample_rate: int, channels: int = 1) -> None:
    def round_trip(channel: int, click: Samples) -> Samples:
        file, samples = io.BytesIO(), joined_channels([click * (n == channel) for n in range(channels)])
        # A low bitrate would blur the click, and the delay is the same at all of them.
        _encode([samples], file, form, sample_rate, 64, channels)
        return each_channel(decode_channels(file.getvalue()).samples)[channel]

    for channel in range(channels):
        check_click(form, partial(round_trip, channel))


def check_click(codec: str, round_trip: Callable[[Samples], Samples], slack_samples: int = 0) -> None:
    """Prove that a click comes back at its own sample, in audio of its own length. Every key rests on it."""
    click = np.zeros(5000, np.float32)
    click[2000] = 0.5
    heard = round_trip(click)
    late, longer = heard.argmax() - click.argmax(), len(heard) - len(click)
    if abs(late) > slack_samples or longer:
        raise SoundscapeError(
            f"With av {av.__version__} and soundfile {soundfile.__version__}, {codec} audio comes back "
            f"{late:+} samples from its place and {longer:+} in length, so no key would be true of it. "
            "Install the versions in soundscape-gen's constraints.txt, and please report this."
        )


def float_wav_header(samples: int, sample_rate: int, channels: int = 1) -> bytes:
    """What precedes the samples of a float32 wav. libsndfile's own header holds a timestamp."""
    width = 4 * channels
    return b"".join(
        [
            struct.pack("<4sI4s", b"RIFF", 50 + width * samples, b"WAVE"),
            struct.pack(
                "<4sIHHIIHHH", b"fmt ", 18, 3, channels, sample_rate, width * sample_rate, width, 32, 0
            ),
            struct.pack("<4sII", b"fact", 4, samples),
            struct.pack("<4sI", b"data", width * samples),
        ]
    )


def library_versions() -> dict[str, str]:
    """The libraries on which the bytes of the audio depend."""
    from importlib.metadata import version

    return {
        **{name: version(name) for name in ("av", "numpy", "scipy", "soundfile", "soxr")},
        "libavcodec": ".".join(map(str, av.library_versions["libavcodec"])),
        "libsndfile": soundfile.__libsndfile_version__,
    }


@cache
def _mp3_gain(sample_rate: int, bitrate_kbps: int, channels: int) -> float:
    """LAME scales its input by a factor that depends on the bitrate, 0.95 for most: measure it."""
    tone = (0.1 * np.sin(2 * np.pi * 440 / sample_rate * np.arange(sample_rate // 2))).astype(np.float32)
    file = io.BytesIO()
    encode_mp3([joined_channels([tone] * channels)], file, sample_rate, bitrate_kbps, channels)
    heard = decode(file.getvalue()).samples[: len(tone)]
    return round(float((heard * tone).sum() / (tone * tone).sum()), 2)


def _checked_peak(block: Samples) -> float:
    peak = max(float(block.max(initial=0)), -float(block.min(initial=0)))
    # LAME aborts the whole process on a NaN.
    if not math.isfinite(peak):
        raise BadAudioError("not finite", "the mix holds NaN or infinite samples")
    return peak
