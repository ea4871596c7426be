"""The sound of a plan's room, telephone line and noise. Their seeds are in the plan, so nothing is drawn."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from soundscape_gen.audio.bands import band_starts_hz, colour_amplitudes, colour_shares, k_gains
from soundscape_gen.audio.loudness import energy, in_frames, k_weighted, mean_square
from soundscape_gen.audio.sound import Samples
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.plan import REFERENCE_LUFS, Acoustics, Noise, Plan, PlanEvent, Room
from soundscape_gen.formats.versions import Format
from soundscape_gen.pool.store import Store

TELEPHONE_BAND_HZ = (300, 3400)
FIRST_REFLECTION_S = 0.005
DIRECT_S = 0.0025
_LEAST_FFT = 4096

_TAPS = 2048
# They share no factor, so the sum of two loops of these lengths doesn't repeat within any clip.
_LOOP_SAMPLES = (2**17, 3**11)
# Shorter, since these are made for each clip.
_RAISED_LOOP_SAMPLES = (2**15, 3**4 * 5**4)


def impulse_response(acoustics: Acoustics, event: PlanEvent, store: Store) -> Samples:
    """Its first sample is the direct sound, so an event starts where its key says."""
    response = np.zeros(acoustics.tail_samples + 1, np.float32)
    room = (
        _room_response(acoustics.room, store)[: len(response)] if acoustics.room else np.ones(1, np.float32)
    )
    response[: len(room)] = room
    if event.distance_m:
        # The direct sound falls with distance, and the reverberation fills the room evenly.
        response[: round(DIRECT_S * store.sample_rate)] /= np.float32(event.distance_m)
    if acoustics.telephone or event.telephone:
        response = on_the_line(response, store.sample_rate)
    return response / np.float32(np.sqrt(energy(response)))


def convolver(response: Samples, rules: Format) -> Callable[[Samples], Samples]:
    """From one channel to those of the response. Format 1 keeps scipy's rounding, and so its bytes.

    By overlap-add, transforming the response once, and the samples once for all channels.
    """
    if len(response) == 1:
        return lambda samples: np.multiply.outer(response[0], samples).T
    if not rules.reuses_room_spectrum:
        return partial(convolved, response=response)
    from scipy import fft

    tail = len(response) - 1
    size = max(_LEAST_FFT, 1 << (2 * tail).bit_length())
    step, spectrum = size - tail, fft.rfft(np.atleast_2d(response.T), size)[:, None]

    def convolve(samples: Samples) -> Samples:
        count = -(-len(samples) // step)
        # scipy transforms four rows at once, in less time than three.
        rows = np.zeros((count + (count % 4 == 3), size), np.float32)
        rows[:count, :step] = in_frames(samples, step)
        spectra = fft.rfft(rows)[None]
        if response.ndim == 1:
            spectra *= spectrum
        else:
            spectra = spectra[:, :count] * spectrum
        rows = fft.irfft(spectra, size, overwrite_x=True)[:, :count]
        wet = np.zeros((len(rows), count + 1, step), np.float32)
        wet[:, :-1] = rows[..., :step]
        wet[:, 1:, :tail] += rows[..., step:]
        return wet.reshape(*response.shape[1:], -1).T[: len(samples) + tail]

    return convolve


def convolved(samples: Samples, response: Samples, mode: str = "full") -> Samples:
    from scipy import signal  # It takes a second to import, and most splits have no room or line.

    return np.asarray(signal.oaconvolve(samples, response, mode))


def _room_response(room: Room, store: Store) -> Samples:
    rate = store.sample_rate
    if room.response:
        recorded = store.load(room.response.stored_as).samples.astype(np.float32)
        size = np.abs(recorded)
        # The direct sound is the first strong peak; a reflection may be higher.
        onset = int((size >= 0.5 * size.max()).argmax())
        return recorded[onset + int(size[onset : onset + rate // 1000].argmax()) :]
    length = max(2, round(room.rt60_s * rate))
    response = white_noise(room.seed, 0, length)
    response *= 10 ** (-3 * np.arange(length, dtype=np.float32) / length)
    response[: min(length - 1, round(FIRST_REFLECTION_S * rate))] = 0
    response[0] = np.sqrt(energy(response) * 10 ** (room.direct_db / 10))
    return response


def on_the_line(samples: Samples, sample_rate: int) -> Samples:
    """A causal filter, so that nothing rings before an event's start."""
    from scipy import signal

    sections = signal.butter(6, TELEPHONE_BAND_HZ, "bandpass", fs=sample_rate, output="sos")
    return np.asarray(signal.sosfilt(sections, samples), np.float32)


def white_noise(seed: int, start: int, stop: int) -> Samples:
    """Of unit variance, from the generator's raw bits, which every version of numpy gives alike."""
    generator = np.random.PCG64(seed)
    generator.advance(start)
    quarters = generator.random_raw(stop - start).astype("<u8").view("<i2").reshape(-1, 4)
    samples = quarters[:, 0].astype(np.float32)
    for column in range(1, 4):
        samples += quarters[:, column]
    return samples * np.float32(np.sqrt(3 / 4) / 32768)


def weighted_noise(plan: Plan, start: int, samples: Samples, ring_samples: int) -> Samples:
    """The noise `samples`, which begin at `start`, K-weighted and longer by `ring_samples`."""
    acoustics = plan.acoustics
    # The W of ambisonics is the mono noise, whose loops are weighted already.
    is_fresh = acoustics and (acoustics.background or (acoustics.noise and not plan.rules.loops_noise))
    if is_fresh or plan.channel_count == 2:
        return k_weighted(samples, plan.sample_rate, ring_samples)
    return noise_samples(plan, start, start + len(samples) + ring_samples, weighted=True)


def noise_samples(plan: Plan, start: int, stop: int, *, weighted: bool = False) -> Samples:
    """Silence for a plan without noise. `weighted` picks format 2's K-weighted loops.

    Format 2 sums two loops from offsets that the seed gives, since its shipped recipes have noise in every
    clip. Format 1 filters fresh noise, which takes 16 ms for a clip of 36 s, against 1 ms.
    """
    if not (plan.acoustics and (noise := plan.acoustics.noise)):
        return np.zeros(stop - start, np.float32)
    rate, telephone = plan.sample_rate, plan.acoustics.telephone
    level = mean_square(REFERENCE_LUFS + noise.level_db)
    if not plan.rules.loops_noise:
        taps = _taps(noise.colour, rate, telephone)
        taps = taps * np.float32(np.sqrt(level / energy(k_weighted(taps, rate))))
        return convolved(white_noise(noise.seed, start, stop + _TAPS - 1), taps, "valid")
    if len(noise.raised_db) not in (0, len(band_starts_hz(rate))):
        raise SoundscapeError(
            f"{plan.clip_id}: its plan's noise.raised_db doesn't have a value for each band."
        )
    if noise.raised_db:
        loops = [_raised_loop(noise, rate, telephone, size)[int(weighted)] for size in _RAISED_LOOP_SAMPLES]
    else:
        loops = [_loop(noise.colour, rate, telephone, size)[weighted] for size in _LOOP_SAMPLES]
    samples = np.empty(stop - start, np.float32)
    (one, other), done = loops, 0
    # Up to the next end of either loop, so that each sample is written while it is in the CPU's cache.
    while done < len(samples):
        at = noise.seed + start + done
        first, second = one[at % len(one) :], other[at % len(other) :]
        part = samples[done : done + min(len(first), len(second))]
        np.add(first[: len(part)], second[: len(part)], out=part)
        if not noise.raised_db:
            part *= np.float32(np.sqrt(level / 2))
        done += len(part)
    return samples


def noise_treble(plan: Plan) -> tuple[float, float]:
    """The share of the synthetic noise that lies in the band that mp3 drops, and its whole energy."""
    if not (plan.acoustics and (noise := plan.acoustics.noise) and noise.raised_db):
        return 0, 0
    rate = plan.sample_rate
    bands = colour_shares(noise.colour, rate) * 10 ** (np.array(noise.raised_db) / 10)
    share = bands[-1] / bands.sum() * 0.05 * rate / (rate / 2 - band_starts_hz(rate)[-1])
    return float(share), mean_square(REFERENCE_LUFS + noise.level_db) * plan.samples


def _taps(colour: str, sample_rate: int, telephone: bool) -> Samples:
    hertz = np.fft.rfftfreq(_TAPS, 1 / sample_rate)
    # It stops short of the band that mp3 drops, so that it is as loud in the file as in the plan.
    spectrum = colour_amplitudes(colour, hertz) * (hertz < 0.42 * sample_rate)
    spectrum[0] = 0
    taps = (np.fft.fftshift(np.fft.irfft(spectrum)) * np.hanning(_TAPS)).astype(np.float32)
    taps = on_the_line(taps, sample_rate) if telephone else taps
    return np.asarray(taps / np.abs(taps).max())


@lru_cache(maxsize=2)
def _raised_loop(noise: Noise, sample_rate: int, telephone: bool, size: int) -> Samples:
    """As `_loop`, but with half of the noise's energy.

    It reaches the top of the band, which would otherwise open only under events.
    """
    bands, products = _band_loops(noise.colour, sample_rate, telephone, size)
    gains = 10 ** (np.array(noise.raised_db) / 20)
    gains *= np.sqrt(mean_square(REFERENCE_LUFS + noise.level_db) / 2 / (gains @ products @ gains))
    return np.asarray(np.einsum("b,bks->ks", gains.astype(np.float32), bands))


@lru_cache(maxsize=8)
def _band_loops(colour: str, sample_rate: int, telephone: bool, size: int) -> tuple[Samples, np.ndarray]:
    """A loop's part in each band, plain and K-weighted; and the mean product of each two weighted parts.

    A band fades out toward the middles of its neighbours, so any gains give a smooth spectrum. Adding the
    parts up for each clip is quicker than transforming a spectrum of its own.
    """
    hertz, starts = np.fft.rfftfreq(size, 1 / sample_rate), band_starts_hz(sample_rate)
    white = white_noise(size, 0, size)
    white = on_the_line(np.tile(white, 2), sample_rate)[size:] if telephone else white
    spectrum = np.fft.rfft(white) * colour_amplitudes(colour, hertz) * (hertz > 0)
    spectra = np.array([spectrum, spectrum * k_gains(sample_rate, size)], np.complex64)
    # Each bin's place among the bands, which is a whole number in a band's middle.
    places = np.interp(hertz, [*starts, sample_rate / 2], np.arange(len(starts) + 1) - 0.5)
    places = places.clip(0, len(starts) - 1).astype(np.float32)
    shares = (np.maximum(0, 1 - np.abs(places - band)) for band in range(len(starts)))
    bands = np.array([np.fft.irfft(spectra * share, size) for share in shares], np.float32)
    return bands, np.einsum("as,bs->ab", bands[:, 1], bands[:, 1]).astype(np.float64) / size


@lru_cache(maxsize=8)
def _loop(colour: str, sample_rate: int, telephone: bool, size: int) -> tuple[Samples, Samples]:
    """Noise whose end joins its start: plain, and K-weighted, in which it has a mean square of 1."""
    spectrum = np.fft.rfft(white_noise(size, 0, size)) * np.fft.rfft(
        _taps(colour, sample_rate, telephone), size
    )
    plain = np.fft.irfft(spectrum, size).astype(np.float32)
    weighted = k_weighted(np.tile(plain, 2), sample_rate)[size:]
    scale = np.float32(np.sqrt(size / energy(weighted)))
    return plain * scale, weighted * scale
