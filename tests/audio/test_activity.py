import numpy as np
import pytest

from soundscape_gen.audio.activity import find_activity
from soundscape_gen.audio.decode import decode
from tests.noisy import RATE, added, hiss, tone


def found(samples, target="sound", rate=RATE):
    return find_activity(samples, rate, target, 40)


def seconds(activity):
    return np.array(activity.segments) / 100


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 48000])
def test_the_background_around_and_between_sounds_is_left_out(rate):
    bark = tone(0.5, rate=rate)
    activity = found(added(hiss(10, -22, rate=rate), {2: bark, 6: bark}, rate), rate=rate)
    assert seconds(activity) == pytest.approx(np.array([[2, 2.5], [6, 6.5]]), abs=0.05)
    assert activity.rise_db == pytest.approx(22, abs=3)
    assert not activity.faint


def test_a_noisy_recording_that_was_padded_with_dither_loses_both():
    recording = added(hiss(6, -25), {3: tone(0.5)})
    assert seconds(found(added(hiss(12, -62, seed=1), {3: recording}))) == pytest.approx(
        np.array([[6, 6.5]]), abs=0.05
    )


def test_a_steady_sound_stays_whole_and_one_with_a_horn_in_it_is_not_steady():
    rain = found(hiss(12, 0))
    assert (rain.segments, rain.steady, rain.faint) == (((0, 1200),), True, False)
    horn = found(added(hiss(12, 0), {8: tone(0.6, 3)}))
    assert (horn.segments, horn.steady, horn.faint) == (((0, 1200),), False, True)


def test_quiet_first_and_last_words_are_kept():
    words = {1: tone(0.2, -22), 1.6: tone(0.4), 2.1: tone(0.4), 3.4: tone(0.25, -20)}
    bounds = seconds(found(added(hiss(6, -26), words), "speech")).ravel()[[0, -1]]
    assert 0.9 <= bounds[0] <= 1
    assert 3.65 <= bounds[1] <= 3.8


def test_speech_that_barely_rises_keeps_its_whole_recording():
    activity = found(added(hiss(4, -2), {1: tone(1)}), "speech")
    assert (activity.segments, activity.faint) == (((0, 400),), True)


@pytest.mark.parametrize("target", ["speech", "sound", "any"])
@pytest.mark.parametrize("length", [1, 159, 161, 3300, 5000])
def test_a_very_short_recording_is_one_segment(target, length):
    assert found(hiss(1, 0)[:length], target).segments == ((0, -(-length // 160)),)


@pytest.mark.parametrize(
    "name", ["2-18766-A", "1-17742-A", "1-39901-A", "2-50668-A", "2-188822-C", "2-81731-A"]
)
def test_real_fire_waves_chainsaws_helicopters_and_rain_stay_whole(shared_data, name):
    samples = decode(shared_data / f"ESC-10/audio/{name}.ogg", RATE).samples
    assert np.diff(seconds(found(samples))).sum() > 0.95 * len(samples) / RATE


def test_a_quiet_word_is_not_taken_for_the_background_of_a_tightly_cut_recording(shared_data):
    for path in sorted((shared_data / "recordings/speech").glob("es_*"))[:12]:
        samples = decode(path, RATE).samples
        loud = np.flatnonzero(np.abs(samples) > 0.1 * np.abs(samples).max())
        samples = samples[loud[0] : loud[-1]]
        samples[: RATE * 2 // 5] *= 0.18
        assert found(samples, "speech").segments[0][0] <= 3, path.name


@pytest.mark.parametrize("swell_s", [0.5, 5.5])
def test_a_swell_that_starts_and_stops_at_once_is_not_speech(swell_s):
    word_s = 7 if swell_s < 1 else 2
    recording = added(hiss(10, -34), {swell_s: hiss(3, -20, seed=1), word_s: tone(0.5)})
    assert seconds(found(recording, "speech")) == pytest.approx(np.array([[word_s, word_s + 0.5]]), abs=0.12)


@pytest.mark.parametrize("syllable", [tone(0.12, -15), hiss(0.12, -12, seed=1)], ids=["voiced", "whispered"])
def test_a_quiet_sentence_long_after_a_loud_one_is_kept(syllable):
    sentence = {5 + 0.19 * place: syllable for place in range(16)}
    recording = added(hiss(10, -30), {1: tone(1), **sentence})
    assert seconds(found(recording, "speech")) == pytest.approx(np.array([[1, 2], [5, 7.97]]), abs=0.12)
