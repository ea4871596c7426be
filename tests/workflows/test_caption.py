import sys

import pytest

import soundscape_gen
from soundscape_gen.models.captioner import Captioner
from soundscape_gen.pool.captions import use_caption
from tests.recordings import contents, generate, lines

MODEL = "openai/whisper-tiny"
ENGLISH = {"sources.speech.filter": {"language": "en"}, "sources.speech.pieces": 4, "duration": 8}


def emotions(split):
    return {
        event["emotion"]
        for key in lines(split / "answers.jsonl")
        for event in key["events"]
        if event["type"] == "speech"
    }


def test_captions_are_batched_resumed_and_carried_into_a_split(tmp_path, empty_cache, monkeypatch, caplog):
    pytest.importorskip("transformers", reason="it needs the [models] extra")
    empty_cache()
    settings = {"sources": {"speech": {"folder": "builtin:speech"}}, **ENGLISH}
    caplog.set_level("INFO")
    split = generate(None, tmp_path / "out", 2, settings)
    assert emotions(split) == {None}
    assert "`pool caption`" in caplog.text
    audio = {name: data for name, data in contents(split).items() if name.endswith(".mp3")}
    batches, caption = [], Captioner.caption

    def interrupted_once(self, batch):
        batches.append(len(batch))
        if len(batches) == 2:
            raise KeyboardInterrupt
        return caption(self, batch)

    monkeypatch.setattr(Captioner, "caption", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        soundscape_gen.caption_pool("demo", model=MODEL, batch_size=3, settings=settings)
    done = soundscape_gen.caption_pool("demo", model=MODEL, batch_size=3, settings=settings)
    assert (batches, done.captioned, done.cached) == ([3, 1, 1], 1, 3)
    soundscape_gen.rekey(split, refresh=True)
    # This model transcribes, so its "caption" of a piece is that piece's words.
    for event in (event for key in lines(split / "answers.jsonl") for event in key["events"]):
        assert len(set(event["emotion"].lower().split()) & set(event["transcription"].lower().split())) >= 3
    assert audio.items() <= contents(split).items()
    assert contents(generate(None, tmp_path / "later", 2, settings)) == contents(split)


def test_a_sources_own_caption_stays_unless_all_are_replaced(own_recordings, tmp_path, empty_cache):
    empty_cache()
    split = generate(own_recordings, tmp_path / "out", 1, {"sources.speech.labels": {"emotion": "own"}})
    checksums = [event["checksum"] for event in lines(split / "plans.jsonl")[0]["events"]]
    for replaces, expected in ((False, "own"), (True, "Slow and low.")):
        for checksum in checksums:
            use_caption(
                "demo", checksum, "a/model", "Slow and low. It is in Korean. And then it", replaces=replaces
            )
        soundscape_gen.rekey(split, refresh=True)
        assert emotions(split) == {expected}


def test_without_the_extra_the_install_command_is_given(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    run = cli("pool", "caption", "demo")
    assert (run.status, 'pip install ".[models]"' in run.err) == (2, True)
