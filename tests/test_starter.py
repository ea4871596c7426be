"""The starter pool, as it ships."""

import json
from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import soundfile

import soundscape_gen

POOL = Path(str(files("soundscape_gen"))) / "starter"
LANGUAGES = {"en", "de", "fr", "es", "nl", "zh"}
REQUIRED_LABELS = {
    "speech": {"transcription", "language", "speaker", "gender"},
    "replies": {"transcription", "language", "speaker", "gender"},
    "vocal_burst": {"vocal_burst"},
    "sound_event": {"description"},
    "music": {"description"},
    "ambience": {"description"},
}
DURATIONS_S = {
    "speech": (1.5, 7),
    "replies": (0.4, 1.3),
    "vocal_burst": (0.2, 2),
    "sound_event": (0.1, 6),
    "music": (12, 20),
    "ambience": (10, 15),
}
each_layer = pytest.mark.parametrize("layer", REQUIRED_LABELS)


def rows(layer):
    lines = (POOL / layer / "metadata.jsonl").read_text(encoding="utf-8").splitlines()
    assert lines
    return [json.loads(line) for line in lines]


def test_the_pool_is_at_most_six_megabytes():
    assert 0 < sum(path.stat().st_size for path in POOL.rglob("*") if path.is_file()) <= 6_000_000


@each_layer
def test_the_metadata_lists_each_file_once(layer):
    on_disk = sorted(path.name for path in (POOL / layer).iterdir() if path.name != "metadata.jsonl")
    assert sorted(row["file_name"] for row in rows(layer)) == on_disk


@each_layer
def test_each_piece_has_its_labels_and_a_licence(layer):
    for row in rows(layer):
        given = {field for field, value in row.items() if value}
        assert given >= REQUIRED_LABELS[layer] | {"attribution"}, row
        assert row["license"] == "Apache-2.0", row


@each_layer
def test_each_piece_is_audible_unclipped_mono_of_a_usable_length(layer):
    shortest_s, longest_s = DURATIONS_S[layer]
    for row in rows(layer):
        audio, rate = soundfile.read(POOL / layer / row["file_name"])
        assert audio.ndim == 1, row
        assert shortest_s <= len(audio) / rate <= longest_s, row
        peak = np.abs(audio).max()
        assert 0.3 < peak < 1, row
        assert 20 * np.log10(peak / audio.std()) < 24, row


def test_the_six_languages_have_equal_shares():
    counts = Counter(row["language"] for row in rows("speech"))
    assert set(counts) == LANGUAGES
    assert min(counts.values()) >= max(16, max(counts.values()) - 2)


def test_each_language_has_a_female_and_a_male_voice():
    heard = {(row["language"], row["gender"]) for row in rows("speech")}
    assert heard == {(language, gender) for language in LANGUAGES for gender in ("female", "male")}


def test_a_speaker_has_one_gender_in_every_language():
    genders = defaultdict(set)
    for row in rows("speech"):
        genders[row["speaker"]].add(row["gender"])
    assert [speaker for speaker, found in genders.items() if len(found) > 1] == []


def test_each_english_voice_has_replies():
    english = {(row["speaker"], row["gender"]) for row in rows("speech") if row["language"] == "en"}
    assert {(row["speaker"], row["gender"]) for row in rows("replies")} == english


def test_transcriptions_are_distinct_and_spell_numbers_out():
    texts = [row["transcription"] for row in rows("speech")]
    assert len(set(texts)) == len(texts)
    assert [text for text in texts if any(character.isdigit() for character in text)] == []


def test_descriptions_are_distinct():
    texts = [row["description"] for layer in ("sound_event", "music", "ambience") for row in rows(layer)]
    assert len(set(texts)) == len(texts)


def test_bursts_suit_either_gender_and_belong_to_no_speaker():
    assert {row.get("gender") for row in rows("vocal_burst")} == {"female", "male", None}
    assert [row for row in rows("vocal_burst") if "speaker" in row] == []


def test_peaks_seldom_hold_the_demo_under_its_target(tmp_path):
    measured = [clip.plan["measured"] for clip in soundscape_gen.generate("demo", tmp_path / "demo")]
    assert sum(one["peak_limited"] for one in measured) <= 2
    assert min(one["lufs"] for one in measured) > -25
