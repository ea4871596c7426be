"""The sound of a plan's room, telephone line and noise. Their seeds are in the plan, so nothing is drawn."""

import numpy as np

from soundscape_gen.audio.envelope import energy, mean_square
from soundscape_gen.audio.sound import Samples
from soundscape_gen.audio.weighting import k_weighted
from soundscape_gen.formats.plan import REFERENCE_LUFS, Acoustics, Noise, Room
from soundscape_gen.pool.store import Store

TELEPHONE_BAND_HZ = (300, 3400)
_FIRST_REFLECTION_S = 0.005
_NOISE_TAPS = 2048
_NOISE_FLAT_BELOW_HZ = 50
_SLOPES = {"white": 0, "pink": 0.5, "brown": 1}


def impulse_response(acoustics: Acoustics, store: Store) -> Samples:
    """Its first sample is the direct sound, so an event starts where its key says."""
    response = np.zeros(acoustics.tail_samples + 1, np.float32)
    room = (
        _room_response(acoustics.room, store)[: len(response)] if acoustics.room else np.ones(1, np.float32)
    )
    response[: len(room)] = room
    response = _on_the_line(response, store.sample_rate) if acoustics.telephone else response
    return response / np.float32(np.sqrt(energy(response)))


def noise_samples(acoustics: Acoustics, noise: Noise, sample_rate: int, start: int, stop: int) -> Samples:
    """Any range of the same endless noise."""
    hertz = np.fft.rfftfreq(_NOISE_TAPS, 1 / sample_rate)
    # It stops short of the band that mp3 drops, so that it is as loud in the file as in the plan.
    spectrum = np.maximum(hertz, _NOISE_FLAT_BELOW_HZ) ** -_SLOPES[noise.colour] * (
        hertz < 0.42 * sample_rate
    )
    spectrum[0] = 0
    taps = (np.fft.fftshift(np.fft.irfft(spectrum)) * np.hanning(_NOISE_TAPS)).astype(np.float32)
    taps = _on_the_line(taps, sample_rate) if acoustics.telephone else taps
    taps /= np.abs(taps).max()
    taps *= np.float32(
        np.sqrt(mean_square(REFERENCE_LUFS + noise.level_db) / energy(k_weighted(taps, sample_rate)))
    )
    return convolved(_white(noise.seed, start, stop + _NOISE_TAPS - 1), taps, "valid")


def convolved(samples: Samples, response: Samples, mode: str = "full") -> Samples:
    from scipy import signal  # It takes a second to import, and most splits have no room, line or noise.

    return np.asarray(signal.oaconvolve(samples, response, mode))


def _room_response(room: Room, store: Store) -> Samples:
    rate = store.sample_rate
    if room.response:
        recorded = store.load(room.response.checksum).samples.astype(np.float32)
        size = np.abs(recorded)
        # The direct sound is the first strong peak; a reflection may be higher.
        onset = int((size >= 0.5 * size.max()).argmax())
        return recorded[onset + int(size[onset : onset + rate // 1000].argmax()) :]
    length = max(2, round(room.rt60_s * rate))
    response = _white(room.seed, 0, length)
    response *= 10 ** (-3 * np.arange(length, dtype=np.float32) / length)
    response[: min(length - 1, round(_FIRST_REFLECTION_S * rate))] = 0
    response[0] = np.sqrt(energy(response) * 10 ** (room.direct_db / 10))
    return response


def _on_the_line(samples: Samples, sample_rate: int) -> Samples:
    """A causal filter, so that nothing rings before an event's start."""
    from scipy import signal

    sections = signal.butter(6, TELEPHONE_BAND_HZ, "bandpass", fs=sample_rate, output="sos")
    return np.asarray(signal.sosfilt(sections, samples), np.float32)


def _white(seed: int, start: int, stop: int) -> Samples:
    """Of unit variance, from the generator's raw bits, which every version of numpy gives alike."""
    generator = np.random.PCG64(seed)
    generator.advance(start)
    quarters = generator.random_raw(stop - start).astype("<u8").view("<i2").reshape(-1, 4)
    samples = quarters[:, 0].astype(np.float32)
    for column in range(1, 4):
        samples += quarters[:, column]
    return samples * np.float32(np.sqrt(3 / 4) / 32768)
