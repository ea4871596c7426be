import shutil

import numpy as np
import pytest

import soundscape_gen
from soundscape_gen.audio.decode import decode
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.word_times import Word
from soundscape_gen.models.aligner import DEFAULT_ALIGNER, Aligner, Alignment
from soundscape_gen.pool.cache import pools_folder
from tests.recordings import contents, lines, sound, write_layer, write_lines

SAID = ["One two.", "Three four.", "Five six.", "Room 7.", "Quite wrong.", "Acht neun."]


class Spreader:
    """In place of the model, which the last test runs."""

    def __init__(self, name):
        pass

    def align(self, samples, transcription):
        first, second = transcription.split()
        words = (Word(first, 0, 0.4), Word(second, 0.5, len(samples) / 16000))
        return None if "7" in second else Alignment(words, (0, 99 * ("wrong" in second)))


@pytest.fixture
def recipe(tmp_path, empty_cache, monkeypatch):
    monkeypatch.setattr("soundscape_gen.pool.model_results.Aligner", Spreader)
    for module in ("labelling", "audit"):
        monkeypatch.setattr(f"soundscape_gen.workflows.{module}.import_extra", lambda *_: None)
    empty_cache()
    rows = [
        {"file_name": f"{n}.wav", "audio": sound(n, 1, pad_s=0.2), "transcription": text, "language": code}
        for n, (text, code) in enumerate(zip(SAID, ["en"] * 5 + ["de"], strict=True))
    ]
    write_layer(tmp_path / "speech", [{**row, "speaker": row["language"]} for row in rows])
    return {
        "format_version": 3,
        "name": "mine",
        "clips": 1,
        "duration": 8,
        "sources": {"speech": {"folder": str(tmp_path / "speech")}},
        "speech": {"turns": 5, "speakers": 1},
        "bed": {"kind": "none"},
        "key": {"extra": ["words"]},
    }


def timed(split):
    events = lines(split / "answers.jsonl")[0]["events"]
    return {one["transcription"]: [word["word"] for word in one["words"]] for one in events if "words" in one}


def test_times_reach_old_and_new_splits_alike_and_change_no_audio(recipe, tmp_path, empty_cache):
    recipe["speed"] = {"speech": 1.2}
    old, resumed, new = tmp_path / "old", tmp_path / "resumed", tmp_path / "new"
    soundscape_gen.generate(recipe, old)
    shutil.copytree(old, resumed)
    assert not timed(old)
    soundscape_gen.align_pool(recipe)
    soundscape_gen.rekey(old, refresh=True)
    for folder in (new, resumed):
        soundscape_gen.generate(recipe, folder)
        assert contents(folder) == contents(old)
    assert timed(new) == {text: text.split() for text in SAID[:3]}
    events = lines(new / "plans.jsonl")[0]["events"]
    assert {event.get("words_from") for event in events} == {None, DEFAULT_ALIGNER}
    assert soundscape_gen.verify(new).ok

    source = next(event["source"] for event in events if event["labels"]["transcription"] == SAID[0])
    write_lines(tmp_path / "fix.jsonl", [{"source": source, "transcription": "One too."}])
    soundscape_gen.rekey(old, corrections=tmp_path / "fix.jsonl", refresh=True)
    assert timed(old).keys() == set(SAID[1:3])
    empty_cache()
    assert soundscape_gen.rekey(old, refresh=True, sources=tmp_path).changed == 0


def test_only_what_is_new_is_aligned_and_the_rest_is_counted(recipe, tmp_path, cli):
    write_lines(tmp_path / "my.yaml", [recipe])
    assert cli("pool", "align", tmp_path / "my.yaml", "--workers", 1).out.splitlines()[:4] == [
        "Aligned 3 pieces; 0 more were cached.",
        "Skipped 1 piece: digits, signs or letters that the model can't spell.",
        "Skipped 1 piece: the model hears other words.",
        "Skipped 1 piece: another language.",
    ]
    table = tmp_path / "speech/metadata.jsonl"
    table.write_text(table.read_text().replace("One two", "Won two"))
    for path in (pools_folder() / "alignments/recipes").rglob("*.json"):
        path.write_text("{")
    with pytest.raises(SoundscapeError, match="Run `pool align`"):
        soundscape_gen.generate(recipe, tmp_path / "out")
    done = soundscape_gen.align_pool(recipe)
    assert (done.aligned, done.cached) == (1, 2)
    assert soundscape_gen.align_pool(recipe, model="a/model", language="German").aligned == 1
    (tmp_path / "speech/own.ctm").write_text("1 1 0.2 0.4 three\n1 1 0.7 0.5 four\n")
    done = soundscape_gen.align_pool(recipe, settings={"sources.speech.alignments": "own.ctm"})
    assert (done.from_source, done.cached) == (1, 2)
    with pytest.raises(SoundscapeError, match="knows only English"):
        soundscape_gen.align_pool(recipe, language="de")
    with pytest.raises(SoundscapeError, match="format_version: 3"):
        soundscape_gen.align_pool({"format_version": 2, "sources": recipe["sources"]})


def test_the_audit_names_the_word_that_does_not_fit(recipe):
    result = soundscape_gen.audit_pool(recipe, checks=["words"])
    assert result["checks"]["words"] == {"checked": 4, "flagged": 1, "unchecked": 2}
    assert [flag["word"] for flag in result["flagged"]] == ["wrong."]
    assert (result["cached"], soundscape_gen.align_pool(recipe).cached) == (1, 3)


def test_the_model_times_real_words_across_windows_and_doubts_a_wrong_one(shared_data, monkeypatch):
    pytest.importorskip("transformers", reason="it needs the [models] extra")
    name, aligner = "dr1-mcpm0-sa2", Aligner(DEFAULT_ALIGNER)
    rows = [line.split() for line in (shared_data / "words/words.ctm").read_text().splitlines()]
    true = np.cumsum([[float(row[2]), float(row[3])] for row in rows if row[0] == name], axis=1)
    samples = decode(shared_data / f"words/{name}.flac", 16000).samples
    monkeypatch.setattr("soundscape_gen.models.aligner.windows", lambda audio: np.split(audio, [1600]))
    text = "Don’t ask me to carry an oily rag like that."
    words, misfits = aligner.align(samples, text.replace("carry", "polish"))
    assert np.abs([word[1:] for word in words] - true).mean() < 0.05
    assert [word.word for word, misfit in zip(words, misfits, strict=True) if misfit > 30] == ["polish"]
    assert aligner.align(samples[:1700], text * 3).words == ()
    assert aligner.align(samples, "rag & bone") is None
