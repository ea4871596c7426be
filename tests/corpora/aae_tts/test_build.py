import shutil
import sys
from functools import cache
from unittest import mock

import numpy as np
import pytest

import soundscape_gen as sg
from soundscape_gen.models.tts import PiperVoice
from soundscape_gen.split.layout import NOTICE_FILE
from soundscape_gen.storage.hub import HubUnavailableError
from soundscape_gen.workflows import aae_tts as essays
from tests.corpora.samples import edit, swapped, write_essays
from tests.recordings import RATE, heard, lines, lufs, span


@pytest.fixture(scope="module")
def load_voice():
    """Real voices, each loaded once."""
    pytest.importorskip("piper", reason="it needs the [tts] extra")
    return cache(PiperVoice)


@pytest.fixture(scope="module")
def built(load_voice, tmp_path_factory):
    root = tmp_path_factory.mktemp("essays")
    try:
        with mock.patch.object(essays, "PiperVoice", load_voice):
            sg.build_corpus("aae-tts", write_essays(root / "brat"), root / "built")
    except HubUnavailableError:
        pytest.skip("Piper's voices can't be downloaded here")
    return root / "built"


def pitch_hz(samples):
    """The median over the louder frames, by autocorrelation."""
    frames = samples[: len(samples) // 640 * 640].reshape(-1, 640)
    frames = frames[frames.std(axis=1) > samples.std()]
    lags = np.fft.irfft(np.abs(np.fft.rfft(frames, 1280)) ** 2)[:, 40:250].argmax(axis=1) + 40
    return RATE / np.median(lags)


def test_the_key_is_true_of_the_audio_and_each_side_has_its_voice(built):
    key, debate = lines(built / "answers.jsonl")[0], lines(built / "metadata.jsonl")[0]
    audio, events = heard(built / key["audio"]), key["events"]
    assert len(audio) == round(key["duration"] * RATE)
    assert lufs(audio) == pytest.approx(-23, abs=1)
    assert [event["speaker_id"][-1] for event in events] == list("1111221")
    assert events[3]["transcription"] == "one hive serves a café’s street"
    assert debate["speakers"] == {"for": "speaker_1", "against": "speaker_2"}
    outside = audio.copy()
    for event in events:
        assert (pitch_hz(audio[span(event)]) > 160) == (event["speaker_id"] == "speaker_1")
        # The mp3's own frames smear each edge a little.
        outside[max(0, span(event).start - 800) : span(event).stop + 800] = 0
    assert np.abs(outside).max() < 1e-3


def test_words_that_an_essay_repeats_are_spoken_twice(built):
    events = lines(built / "answers.jsonl")[1]["events"]
    assert [event["transcription"] for event in events] == ["We should walk", "It is free", "We should walk"]


def test_each_query_cites_the_turns_that_it_quotes(built):
    keys = {key["clip_id"]: key for key in lines(built / "answers.jsonl")}
    corpus = sg.load_corpus("aae-tts", built)
    assert len(corpus) == 9
    for query in corpus:
        for cited in query.extra["evidence"]:
            event = keys[query.debate.debate_id]["events"][cited["event"]]
            assert event["start_time"] == cited["start_time"]
            assert f"“{event['transcription']}”" in query.question + query.reference_answer


def test_it_checks_and_scores_as_both_corpora(built):
    assert sg.check_corpus("aae-tts", built).ok
    references = {query.id: query.reference_answer for query in sg.load_corpus("aae-tts", built)}
    assert sg.score("aae-tts", built, references)["score"] == 1
    assert (
        sg.score("aae-tts", built, {name: swapped(text) for name, text in references.items()})["score"] == 0
    )
    reward = sg.score("soundscape-bench", built, built / "answers.jsonl", embedder="lexical")["reward"]
    assert reward == pytest.approx(1)


def test_it_is_marked_as_not_for_redistribution(built):
    assert (built / NOTICE_FILE).read_text().startswith("Not for redistribution.")
    assert [debate["redistributable"] for debate in lines(built / "metadata.jsonl")] == [False, False]


def test_force_replaces_an_earlier_build_and_an_essay_sounds_the_same(
    built, load_voice, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(essays, "PiperVoice", load_voice)
    output = tmp_path / "out"
    (output / "audio").mkdir(parents=True)
    (output / "notes.txt").write_text("mine")
    command = ["corpus", "build", "aae-tts", write_essays(tmp_path / "brat", ["essay002"]), "-o", output]
    assert "it is not empty" in cli(*command).err
    shutil.copytree(built, output, dirs_exist_ok=True)
    done = cli(*command, "--force")
    assert done.status == 0
    assert "Not for redistribution" in done.out
    assert [path.read_bytes() for path in output.glob("audio/*")] == [
        (built / "audio/essay002.mp3").read_bytes()
    ]
    assert (output / "notes.txt").exists()


@pytest.mark.usefixtures("load_voice")
def test_a_voice_that_cannot_be_had_is_one_error(hub, tmp_path):
    (folder := hub.root / "rhasspy/piper-voices/en").mkdir(parents=True)
    (folder / "en_US-john-medium.onnx").write_text("no model")
    (folder / "en_US-john-medium.onnx.json").write_text("{}")
    for voice, cause in [
        ("en_US-jon-medium", "Did you mean 'en_US-john-medium'"),
        ("en_US-john-medium", "not a Piper voice"),
        (tmp_path / "mine.onnx", "no such file"),
    ]:
        with pytest.raises(sg.SoundscapeError, match=cause):
            PiperVoice(voice)


def test_bad_input_is_one_error_and_leaves_nothing(tmp_path, cli, monkeypatch):
    brat, output = write_essays(tmp_path / "brat", ["essay001"]), tmp_path / "out"
    monkeypatch.setitem(sys.modules, "piper", None)

    def error(corpus, source, *flags):
        done = cli("corpus", "build", corpus, source, "-o", output, *flags)
        assert (done.status, done.err.count("\n"), list(tmp_path.iterdir())) == (2, 1, [brat])
        return done.err

    assert "[tts] extra" in error("aae-tts", brat)
    assert "can't be built" in error("soundmind", brat)
    assert "no such folder" in error("aae-tts", brat / "essay001.ann")
    assert "Both sides have the voice" in error("aae-tts", brat, "--for-voice", "en_US-john-medium")
    edit(brat / "essay001.txt", "I think", "We think")
    assert "essay001.ann, line 1: T4's offsets 89 120 hold" in error("aae-tts", brat)
    assert "lists 6 more faults" in error("aae-tts", brat)
    (brat / "essay001.ann").write_text("T1\tMajorClaim 0 4\tBees\n")
    assert "nothing to ask" in error("aae-tts", brat)
    (brat / "essay001.ann").unlink()
    assert "it has no .ann files" in error("aae-tts", brat)
