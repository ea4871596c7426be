import json
import sys

import pytest

import soundscape_gen
from soundscape_gen.models.whisper import Captioner
from soundscape_gen.pool.cache import pools_folder
from soundscape_gen.pool.model_results import use_caption
from soundscape_gen.storage.files import file_checksum, write_atomically
from tests.recordings import contents, generate, lines

MODEL = "openai/whisper-tiny"
FEW = {"pool.pieces": 6}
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


class Describer:
    """In place of the model, which the first test runs."""

    def __init__(self, name):
        self.name = name

    def caption(self, batch):
        return [f"Heard by {self.name}."] * len(batch)


@pytest.fixture
def caption(recordings, empty_cache, monkeypatch):
    monkeypatch.setattr("soundscape_gen.workflows.labelling.Captioner", Describer)
    monkeypatch.setattr("soundscape_gen.workflows.labelling.import_extra", lambda *_: None)
    empty_cache()
    return lambda name, model: soundscape_gen.caption_pool(
        "demo", model=model, sources=recordings, settings={"name": name, **FEW}
    )


def test_captions_reach_only_the_recipe_that_asked_for_them(recordings, tmp_path, caption):
    def split(name, **options):
        return generate(recordings, tmp_path / name, 1, {"name": name, **FEW}, force=True, **options)

    other = split("other")
    caption("mine", "one")
    soundscape_gen.rekey(other, refresh=True)
    assert emotions(other) == emotions(split("other")) == {None}
    assert emotions(split("mine", seed=7, workers=2)) == {"Heard by one."}
    assert caption("other", "one").captioned == 0
    caption("other", "two")
    soundscape_gen.rekey(other, refresh=True)
    assert (emotions(other), emotions(split("mine"))) == ({"Heard by two."}, {"Heard by one."})


def test_a_damaged_caption_is_restored_or_asked_for(recordings, tmp_path, caption, caplog):
    caption("demo", "one")
    expected = contents(generate(recordings, tmp_path / "before", 1, FEW))
    for number, pattern in enumerate(["*[0-9a-f].json", "*.copy.json"]):
        for path in (pools_folder() / "captions/recipes").rglob(pattern):
            path.write_bytes(path.read_bytes().replace(b"Heard", b"Hoard"))
        caplog.clear()
        assert contents(generate(recordings, tmp_path / str(number), 1, FEW)) == expected
        assert "restored from its copy" in caplog.text
    for path in (pools_folder() / "captions").rglob("*.json"):
        path.write_bytes(bytes(100))
    with pytest.raises(soundscape_gen.SoundscapeError, match="Run `pool caption`"):
        generate(recordings, tmp_path / "refused", 1, FEW)
    assert caption("demo", "one").cached == 0
    assert contents(generate(recordings, tmp_path / "after", 1, FEW)) == expected


def test_the_captions_of_the_first_release_go_on_serving(recordings, tmp_path, caption):
    record = {"format_version": 1, "model": "old", "replaces": False, "captions": {"old": "Calm."}}
    for checksum in map(file_checksum, recordings.glob("speech/*.wav")):
        write_atomically(pools_folder() / f"captions/{checksum[:2]}/{checksum}.json", json.dumps(record))
    assert emotions(generate(recordings, tmp_path / "out", 1, FEW)) == {"Calm."}
    assert caption("demo", "old").captioned == 0


def test_without_the_extra_the_install_command_is_given(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    run = cli("pool", "caption", "demo")
    assert (run.status, 'pip install ".[models]"' in run.err) == (2, True)
