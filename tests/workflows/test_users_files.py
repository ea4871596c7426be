"""No command loses a file that it didn't write."""

import json
import shutil
from functools import partial

import pytest

import soundscape_gen as sg
from soundscape_gen import SoundscapeError
from tests.recordings import contents, generate, lines, sound, write_layer, write_lines

RECIPE = "# Mine.\nclips: 2\nduration: 6\nsources:\n  speech: {folder: .}\n"


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my {name}")
    return {name: f"my {name}".encode() for name in names}


def correction(split, **fields):
    events = lines(split / "plans.jsonl")[0]["events"]
    return {"source": next(event["source"] for event in events if event["layer"] == "speech"), **fields}


@pytest.fixture
def project(tmp_path):
    """A folder of recordings that are named as clips are."""
    rows = [
        {"file_name": f"clips/clip_00{n}.wav", "audio": sound(n, 1), "text": f"Line {n}"} for n in range(3)
    ]
    (tmp_path / "project/clips").mkdir(parents=True)
    write_layer(tmp_path / "project", rows)
    return tmp_path / "project"


@pytest.mark.parametrize(
    ("recipe", "audio", "refused"),
    [("recipe.yaml", "mp3", "recipe.yaml"), ("my.yaml", "wav", "clip_000.wav")],
)
def test_neither_the_recipe_nor_a_recording_is_ever_replaced(project, recipe, audio, refused):
    (project / recipe).write_text(RECIPE)
    before = contents(project)
    with pytest.raises(SoundscapeError, match=f"{refused} is an input"):
        sg.generate(project / recipe, project, settings={"audio.format": audio}, force=True)
    assert contents(project) == before


def test_commands_that_read_a_split_leave_its_sources_alone(project, tmp_path):
    split = tmp_path / "split"
    sg.generate({"clips": 1, "duration": 6, "sources": {"speech": {"folder": project}}}, split)
    keys, before = split / "answers.jsonl", contents(project)
    lexical = {"embedder": "lexical", "force": True}
    for source in (project / "metadata.jsonl", project / "clips/clip_001.wav"):
        for command in (
            partial(sg.export_split, "rttm", split, source, force=True),
            partial(sg.export_split, "rttm", keys, source, key=split, force=True),
            partial(sg.score, "soundscape-bench", split, keys, html=source, **lexical),
            partial(sg.score, "soundscape-bench", keys, keys, details=source, **lexical),
            partial(sg.compare, "soundscape-bench", split, {"one": keys}, html=source, **lexical),
        ):
            with pytest.raises(SoundscapeError, match=f"{source.name} is an input"):
                command()
    assert contents(project) == before
    mine = put(project, "notes.txt")
    sg.export_split("rttm", split, project / "notes.txt", force=True)
    assert (project / "notes.txt.1.bak").read_bytes() == mine["notes.txt"]


def test_questions_leave_a_source_table_alone(project, tmp_path):
    folder = project.rename(tmp_path / "iq2_qa")
    rows = lines(folder / "metadata.jsonl")
    write_lines(folder / "metadata.jsonl", [row | {"speaker": str(n)} for n, row in enumerate(rows)])
    speech = {"speakers": {"uniform": [1, 2]}, "turns": 2}
    recipe = {"clips": 6, "duration": 6, "speech": speech, "sources": {"speech": {"folder": folder}}}
    sg.generate(recipe, tmp_path / "split")
    with pytest.raises(SoundscapeError, match=r"metadata\.jsonl is an input"):
        sg.questions(tmp_path / "split", tmp_path, layout="iq2-qa", force=True)


@pytest.mark.parametrize("output", [".", "out"])
def test_a_split_may_lie_among_its_sources(project, output):
    (project / "my.yaml").write_text(RECIPE)
    before = contents(project)
    for seed in (0, 1):
        assert len(sg.generate(project / "my.yaml", project / output, seed=seed, force=True)) == 2
    assert before.items() < contents(project).items()


def test_our_own_clips_are_not_replaced_once_they_are_sources(own_split):
    write_lines(own_split / "metadata.jsonl", [{"file_name": "clips/clip_005.mp3", "text": "Hello"}])
    before = contents(own_split)
    recipe = {"clips": 1, "duration": 20, "sources": {"speech": {"folder": own_split}}}
    with pytest.raises(SoundscapeError, match=r"clip_005\.mp3 is an input"):
        sg.generate(recipe, own_split, force=True)
    assert contents(own_split) == before


def test_force_keeps_what_is_in_the_way_and_says_so(recordings, tmp_path, caplog):
    mine = put(tmp_path / "out", "README.md", "recipe.yaml", "corrections.jsonl", "clips/clip_000.mp3")
    others = put(tmp_path / "out", "index.html", "pages/a", "clips/clip_001.mp3", ".a.0123abcd.tmp", ".lock")
    kept = {f"{name}.1.bak": content for name, content in mine.items()}
    fresh = contents(generate(recordings, tmp_path / "fresh", 1))
    for _ in range(2):
        assert contents(generate(recordings, tmp_path / "out", 1, force=True)) == fresh | kept | others
    assert caplog.text.count("is kept as") == 4


def test_extending_leaves_the_users_files_and_refuses_one_in_the_way(own_split, recordings):
    mine = put(own_split, "stems/clip_000/my_edit.wav", "clips/clip_000.wav", "clips/clip_007.mp3")
    before = contents(own_split)
    with pytest.raises(SoundscapeError, match=r"clips/clip_007\.mp3.*--force"):
        generate(recordings, own_split, 8)
    assert contents(own_split) == before
    assert mine.items() < contents(generate(recordings, own_split, 7)).items()


def test_a_split_is_extended_by_its_own_recipe_but_never_replaced_by_it(recordings, tmp_path):
    split = generate(recordings, tmp_path / "out", 1)
    recipe = split / "recipe.yaml"
    text = recipe.read_text()
    with pytest.raises(SoundscapeError, match="use a copy"):
        sg.generate(recipe, split, sources=recordings, seed=1, force=True)
    recipe.write_text(text.replace("\nseed: 0", "\nseed: 1"))
    with pytest.raises(SoundscapeError, match=r"recipe\.yaml was edited"):
        sg.generate(recipe, split, sources=recordings)
    recipe.write_text(text.replace("\nclips: 1", "\nclips: 2"))
    sg.generate(recipe, split, sources=recordings)
    assert contents(split) == contents(generate(recordings, tmp_path / "whole", 2))
    sg.generate(recipe, split, sources=recordings, clips=3)
    assert contents(split) == contents(generate(recordings, tmp_path / "whole", 3))


def test_lowering_clips_keeps_corrections_and_the_card(own_split, recordings, tmp_path):
    fix = correction(own_split, transcription="Fixed")
    sg.rekey(own_split, corrections=write_lines(tmp_path / "fixes.jsonl", [fix]))
    card, edited = put(own_split, "README.md"), put(own_split, "clips/clip_004.json")
    sg.write_report(own_split)
    files = contents(generate(recordings, own_split, 1, force=True))
    assert card.items() < files.items()
    assert lines(own_split / "corrections.jsonl") == [fix]
    assert files["clips/clip_004.json.1.bak"] == edited["clips/clip_004.json"]
    assert b'"Fixed"' in files["answers.jsonl"]
    assert [name for name in files if "index.html" in name or "clip_001" in name] == []


def test_rekey_and_rebuild_keep_the_notes_in_a_splits_corrections(own_split, tmp_path):
    text = json.dumps(correction(own_split, transcription="Fixed", note="heard twice"))
    (own_split / "corrections.jsonl").write_text(text)
    sg.rekey(own_split)
    assert (own_split / "corrections.jsonl").read_text() == text
    fix = correction(own_split, emotion="glad")
    for _ in range(2):
        sg.rekey(own_split, corrections=write_lines(tmp_path / "fixes.jsonl", [fix]))
    assert lines(own_split / "corrections.jsonl") == [json.loads(text), fix]
    assert contents(sg.rebuild(own_split, tmp_path / "again", stems=True).folder) == contents(own_split)


def test_rekey_keeps_a_shard_whose_key_was_edited(recordings, tmp_path):
    split = generate(recordings, tmp_path / "out", 2, {"output.shard_clips": 2})
    before, shard = contents(split), split / "shards/shard_00000.tar"
    shard.write_bytes(edited := shard.read_bytes().replace(b"speaker_1", b"speaker_9"))
    sg.rekey(split)
    assert contents(split) == {**before, "shards/shard_00000.tar.1.bak": edited}


def test_questions_leave_other_corpora_in_their_folder(small_split, tmp_path):
    sg.questions(small_split, tmp_path, layout="iq2-qa")
    mine = put(tmp_path, "mine/metadata.jsonl", "mine/audio/clip_000.mp3")
    sg.questions(small_split, tmp_path, layout="iq2-qa", seed=1, force=True)
    assert mine.items() < contents(tmp_path).items()


def test_a_hub_export_leaves_a_web_site_and_replaces_its_own_files(small_split, tmp_path):
    mine = put(tmp_path / "out", "index.html", "pages/about.html")
    for answers in (False, True):
        sg.export_split("hub", small_split, tmp_path / "out", answers=answers, force=True)
    assert (
        contents(tmp_path / "out") == contents(sg.export_split("hub", small_split, tmp_path / "new")) | mine
    )


@pytest.mark.parametrize("option", ["html", "details"])
def test_score_replaces_neither_the_users_file_nor_an_input(small_split, tmp_path, option):
    predictions = shutil.copy(small_split / "answers.jsonl", tmp_path / "model.jsonl")

    def score(name, **force):
        sg.score(
            "soundscape-bench",
            small_split,
            predictions,
            embedder="lexical",
            **{option: tmp_path / name},
            **force,
        )

    mine = put(tmp_path, "mine.html")
    with pytest.raises(SoundscapeError, match="--force"):
        score("mine.html")
    with pytest.raises(SoundscapeError, match="is an input"):
        score("model.jsonl", force=True)
    score("mine.html", force=True)
    assert (tmp_path / "mine.html.1.bak").read_bytes() == mine["mine.html"]
