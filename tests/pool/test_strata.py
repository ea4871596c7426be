import pytest
from hypothesis import given
from hypothesis import strategies as st

import soundscape_gen as sg
from soundscape_gen.pool.selection import spread
from soundscape_gen.workflows.pools import catalogue_of, pool_of
from tests.recordings import sound, write_layer

SPEAKERS = {"en": 6, "fr": 2, "nl": 2, "de": 2, "es": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voices")
    voices = [(language, number) for language, count in SPEAKERS.items() for number in range(count)]
    rows = [
        {
            "file_name": f"{language}{number}.wav",
            "audio": sound(seed, 0.3),
            "text": "Hello.",
            "speaker": f"{language}{number}",
            "language": language,
            "studio": "ab"[number % 2],
        }
        for seed, (language, number) in enumerate(voices)
    ]
    write_layer(folder, rows)
    return folder


def speakers(folder, **keys):
    recipe = {"format_version": 3, "sources": {"speech": {"folder": str(folder)}}, **keys}
    return {info.speaker for info in pool_of(catalogue_of(recipe, None, None, None), 1, False).infos()}


def languages(names):
    return {name.rstrip("0123456789")[-2:] for name in names}


@pytest.mark.parametrize("cut", [0.1, 0.5])
def test_both_sides_get_every_language_that_has_two_speakers(folder, cut):
    low, high = (speakers(folder, partition=ends, stratify="language") for ends in ([0, cut], [cut, 1]))
    assert (low & high, len(low | high)) == (set(), 13)
    assert languages(low) & languages(high) == {"en", "fr", "nl", "de"}


def test_a_warning_says_what_each_side_lacks(folder, caplog):
    assert languages(speakers(folder, partition=[0, 0.5])) == {"de", "en", "nl"}
    assert "leaves no piece of the language es, fr." in caplog.text
    caplog.clear()
    speakers(folder, partition=[0.5, 1])
    assert "leaves the other side none of the language es, fr." in caplog.text
    assert "`stratify: language`" in caplog.text


def test_any_column_stratifies_and_a_wrong_one_is_refused(folder):
    low = speakers(folder, partition=[0, 0.5], stratify="studio")
    assert sum(int(name[-1]) % 2 for name in low) == 3
    with pytest.raises(sg.SoundscapeError, match="stratify: no source has a column 'studo'"):
        speakers(folder, partition=[0, 0.5], stratify="studo")


@given(st.lists(st.sampled_from("abcd"), max_size=40), st.floats(0.01, 0.99))
def test_each_value_is_shared_out_to_within_one_set(values, cut):
    sets = {str(n): [("speech", "", ""), ("speech", "class", value)] for n, value in enumerate(values)}
    places = spread(sets)
    for value in {value for value in values if values.count(value) > 1}:
        below = sum(places[str(n)] < cut for n, one in enumerate(values) if one == value)
        assert 0 < below < values.count(value)
        assert abs(below - cut * values.count(value)) <= 1
