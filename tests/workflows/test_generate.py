import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import datasets
import jsonschema
import pytest

import soundscape_gen
from soundscape_gen import SoundscapeError
from tests.recordings import SHORT, contents, generate, lines, sound, wav_bytes, write_layer

ROOT = Path(__file__).parents[2]


def test_the_demo_has_all_layers_and_languages_and_verifies(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli("generate", "demo", "--workers", 2)
    assert run.status == 0
    assert re.match(r"12 clips, 0\.\d+ hours, in output/demo\n  events +\d+ speech, \d+ vocal_burst", run.out)
    assert "12/12" not in run.err, "redirected output has no progress bar"
    keys = lines(tmp_path / "output/demo/answers.jsonl")
    assert {event["type"] for key in keys for event in key["events"]} == {
        "speech",
        "vocal_burst",
        "sound_event",
        "music",
    }
    assert {language for key in keys for language in key["languages"]} == {"en", "de", "fr", "es", "nl", "zh"}
    assert cli("verify", "output/demo").status == 0


def test_real_recordings_give_a_split_that_verifies(shared_data, tmp_path, caplog):
    split = soundscape_gen.generate(
        "demo", tmp_path / "out", sources=shared_data / "recordings", clips=8, stems=True
    )
    assert caplog.text.count(": silent") == 4
    assert soundscape_gen.verify(split.folder).faults == []


def test_a_split_has_the_files_of_its_format_and_nothing_of_this_machine(small_split, recordings):
    files, schema = contents(small_split), json.loads((ROOT / "schemas/key.schema.json").read_text())
    tables = {"answers.jsonl", "plans.jsonl", "recipe.yaml", "manifest.json", "README.md"}
    assert {name for name in files if "/" not in name} == tables
    for key in lines(small_split / "answers.jsonl"):
        jsonschema.validate(key, schema)
        assert key.pop("audio") == f"clips/{key['clip_id']}.mp3"
        assert json.loads(files[f"clips/{key['clip_id']}.json"]) == key
        names = sorted(path.name for path in (small_split / "stems" / key["clip_id"]).iterdir())
        assert names == [f"{number:02d}_{event['type']}.wav" for number, event in enumerate(key["events"])]
    assert set(json.loads(files["manifest.json"])["checksums"]) == set(files) - {"manifest.json", "README.md"}
    assert not any(str(recordings.parent).encode() in data for data in files.values())


def test_datasets_loads_a_split(small_split, tmp_path):
    loaded = datasets.load_dataset(str(small_split), split="test", cache_dir=tmp_path)
    for row, key in zip(loaded, lines(small_split / "answers.jsonl"), strict=True):
        assert all(
            event.items() <= got.items() for event, got in zip(key["events"], row["events"], strict=True)
        )
        assert (row["audio"], row["languages"]) == (key["audio"], key["languages"])


def test_bytes_do_not_depend_on_workers_total_cache_or_place(
    small_split, own_recordings, tmp_path, empty_cache
):
    empty_cache()
    assert contents(generate(own_recordings, tmp_path / "a/b", 6, stems=True, workers=2)) == contents(
        small_split
    )
    fewer = contents(generate(own_recordings, tmp_path / "c", 2) / "clips")
    assert fewer.items() < contents(small_split / "clips").items()


def test_the_stored_recipe_makes_the_same_split(small_split, recordings, tmp_path):
    again = soundscape_gen.generate(
        small_split / "recipe.yaml", tmp_path / "out", sources=recordings, stems=True
    )
    assert contents(again.folder) == contents(small_split)


@pytest.mark.parametrize("shard_clips", [None, 4])
def test_raising_clips_extends_a_split_and_keeps_what_it_has(recordings, tmp_path, shard_clips):
    settings = {"output.shard_clips": shard_clips}
    split = generate(recordings, tmp_path / "grown", 5, settings)
    kept = split / ("shards/shard_00000.tar" if shard_clips else "clips/clip_004.mp3")
    written = kept.stat().st_mtime_ns
    assert contents(generate(recordings, split, 9, settings)) == contents(
        generate(recordings, tmp_path / "whole", 9, settings)
    )
    assert kept.stat().st_mtime_ns == written


def test_running_again_restores_lost_files_and_adds_stems(recordings, small_split, tmp_path):
    split = generate(recordings, tmp_path / "out", 6)
    (split / "clips/clip_001.mp3").write_bytes(b"damaged")
    expected = {**contents(small_split), "clips/clip_001.mp3.1.bak": b"damaged"}
    assert contents(generate(recordings, split, 6, stems=True)) == expected
    assert contents(generate(recordings, split, 6)) == expected


@pytest.mark.parametrize(
    ("clips", "settings", "message"),
    [
        (6, {"seed": 1}, "seed is 0, not 1"),
        (6, {"master.lufs": -20}, "master.lufs is -23, not -20"),
        (6, {"sources.music": None}, "its pool has other pieces"),
        (2, {}, "it has 6 clips, not 2"),
    ],
)
def test_another_split_is_replaced_only_by_force(
    own_split, small_split, recordings, tmp_path, clips, settings, message
):
    with pytest.raises(SoundscapeError, match=f"{message}.*--force"):
        generate(recordings, own_split, clips, settings)
    assert contents(own_split) == contents(small_split)
    (own_split / "clips/notes.txt").write_text("mine")
    fresh = contents(generate(recordings, tmp_path / "fresh", clips, settings))
    assert contents(generate(recordings, own_split, clips, settings, force=True)) == {
        **fresh,
        "clips/notes.txt": b"mine",
    }


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json", "README.md", ".git"])
def test_a_folder_with_anything_else_is_left_alone(cli, recordings, tmp_path, name):
    (tmp_path / name).write_text("{}")
    run = cli("generate", "demo", "--sources", recordings, "-o", tmp_path)
    assert (run.status, "--force" in run.err, contents(tmp_path)) == (2, True, {name: b"{}"})


def test_a_job_that_cannot_fit_is_refused_before_it_starts(recordings, tmp_path):
    with pytest.raises(SoundscapeError, match=r"need about [\d,.]+ GB, and the disk has .* --stems"):
        generate(recordings, tmp_path / "out", 100_000_000, {"duration": 600}, stems=True)
    assert not (tmp_path / "out").exists()


def test_rebuild_gives_the_same_bytes_from_the_cache_or_from_moved_sources(
    cli, small_split, own_recordings, tmp_path, empty_cache
):
    assert cli("rebuild", small_split, "-o", tmp_path / "a", "--stems", "--workers", 1).status == 0
    assert contents(tmp_path / "a") == contents(small_split)
    empty_cache()
    run = cli("rebuild", small_split, "-o", tmp_path / "b", "--workers", 1)
    assert (run.status, "--sources" in run.err) == (2, True)
    assert (
        cli("rebuild", small_split, "-o", tmp_path / "b", "--sources", own_recordings, "--workers", 2).status
        == 0
    )
    assert contents(tmp_path / "b/clips") == contents(small_split / "clips")
    assert soundscape_gen.verify(tmp_path / "b").ok


def test_rebuild_restores_a_split_in_place(own_split, small_split):
    shutil.rmtree(own_split / "clips")
    assert contents(soundscape_gen.rebuild(own_split, own_split, force=True).folder) == contents(small_split)


def test_rebuild_refuses_a_piece_that_has_changed(small_split, own_recordings, tmp_path, empty_cache):
    source = lines(small_split / "plans.jsonl")[0]["events"][0]["source"]
    (own_recordings / source).write_bytes(wav_bytes(sound(5, 3)))
    empty_cache()
    with pytest.raises(SoundscapeError, match=rf"{source} \(its audio has changed\)"):
        soundscape_gen.rebuild(small_split, tmp_path / "out", sources=own_recordings)


def test_users_text_stays_text_in_keys_and_card(tmp_path):
    text, name = 'a\u2028b\n"c" <i>|', "x: y\n---\n<b>"
    write_layer(
        tmp_path / "in/speech", [{"file_name": "a.wav", "audio": sound(0, 1), "text": text, "license": "a|b"}]
    )
    split = soundscape_gen.generate(
        "demo", tmp_path / "out", clips=1, sources=tmp_path / "in", settings={"name": name, **SHORT}
    )
    assert lines(split.folder / "answers.jsonl")[0]["events"][0]["transcription"] == text
    card = (split.folder / "README.md").read_text()
    assert "\n# x: y --- &lt;b&gt;\n" in card
    assert "| a\\|b | 1 | no |" in card
    assert len(datasets.load_dataset(str(split.folder), split="test", cache_dir=tmp_path / "cache")) == 1


def test_help_imports_nothing_heavy():
    code = (
        "import sys, soundscape_gen.cli.main; print({'numpy', 'pydantic', 'av', 'yaml'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "set()\n"
    )
