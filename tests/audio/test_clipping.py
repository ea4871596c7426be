import numpy as np
import pytest

from soundscape_gen.audio.clipping import clipped_share

NOISE = np.random.default_rng(0).standard_normal(32000).astype(np.float32)


@pytest.mark.parametrize("gain", [1 / 2.2, 0.01, 10_000])
@pytest.mark.parametrize(("low", "high"), [(-2.2, 2.2), (-9, 2.2), (-1.5, 2.2)])
def test_clipping_is_measured_at_any_gain_and_in_either_polarity(gain, low, high):
    expected = np.mean((low > NOISE) | (high < NOISE))
    assert clipped_share(NOISE.clip(low, high) * np.float32(gain)) == pytest.approx(expected, rel=0.1)


def test_noise_silence_and_a_tone_at_full_scale_are_not_clipped():
    tone = np.sin(np.arange(32000) * 0.0713).astype(np.float32)
    assert [clipped_share(one) for one in (NOISE, NOISE / 9, 0 * NOISE, NOISE[:0], tone)] == [0] * 5


def test_a_smeared_ceiling_at_full_scale_is_found_by_its_overshoot():
    smeared = (NOISE / 2).clip(-1, 1) + np.roll(NOISE, 999) / 8
    assert clipped_share(smeared) > 0.01
