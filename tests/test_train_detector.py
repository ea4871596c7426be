import csv
import re
from importlib import import_module

import pytest

import soundscape_gen as sg


def test_the_example_trains_and_its_targets_are_the_scored_events(shared_data, tmp_path, capsys):
    torch = pytest.importorskip("torch", reason="it needs the [models] extra")
    example = import_module("scripts.train_detector")
    with (shared_data / "ESC-10/meta/esc10.csv").open() as file:
        rows = {(row["fold"], row["category"]): row for row in csv.DictReader(file)}
    with (tmp_path / "few.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows["1", "dog"])
        table.writeheader()
        table.writerows(rows[fold, name] for fold in "12" for name in ("dog", "rain", "rooster"))
    (tmp_path / "audio").symlink_to(shared_data / "ESC-10/audio")

    flags = "--table few.csv --epochs 2 --clips 16 --test-clips 3"
    with torch.random.fork_rng():
        score = example.main([str(tmp_path), "-o", str(tmp_path / "test"), *flags.split()])
    printed = capsys.readouterr().out
    first, second = map(float, re.findall(r"loss (\S+)", printed))
    assert second < first
    assert re.search(rf"detector +n/a +n/a +n/a +{score['standard']['segment_f1']:.4f}", printed)
    assert "deaf baseline" in printed

    recipe = example.recipe(tmp_path, "few.csv", fold=2)
    clips = sg.stream(recipe, clips=3, seed=1, include=["frames"], frame_rate=example.FRAME_RATE)
    perfect = {clip["key"]["clip_id"]: example.events_of(clip["frames"], clips.classes) for clip in clips}
    best = sg.score("soundscape-bench", tmp_path / "test", perfect, embedder="lexical", standard=True)
    assert best["standard"]["event_f1"] == 1
