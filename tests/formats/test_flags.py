import json

import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.formats.flags import read_flagged
from soundscape_gen.formats.recipe.load import load_recipe

FLAGS = [{"source": name, "check": "clipping"} for name in ("music/é.wav", "music/b.wav", "music/é.wav")]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, FLAGS)),
        json.dumps(FLAGS, indent=1),
        json.dumps({"flagged": FLAGS}),
        json.dumps({"pieces": 3, "flagged": FLAGS}, indent=2),
    ],
)
def test_lines_a_list_and_a_whole_audit_read_alike(tmp_path, text):
    (path := tmp_path / "flags.json").write_text(text)
    assert read_flagged(path) == ["music/é.wav", "music/b.wav"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "can't be read.*`pool audit -o FILE` writes it"),
        ('{"source": "a"}\n{"check": "speech"}', 'line 2: "source" must be the id of a piece'),
        ('{"source": "a"}\nsource,check', r"line 2: not valid JSON \(.*\)\. Each flag is"),
        ('{"flagged": [3]}', 'flag 1: "source" must be'),
    ],
)
def test_a_bad_file_is_refused_by_its_line(tmp_path, text, message):
    if text:
        (tmp_path / "flags.jsonl").write_text(text)
    with pytest.raises(SoundscapeError, match=f"exclude_pieces: .*flags.jsonl.*{message}"):
        load_recipe({"format_version": 2, "exclude_pieces": tmp_path / "flags.jsonl"})


def test_a_recipe_takes_files_beside_it_and_ids(tmp_path):
    (tmp_path / "flags.json").write_text(json.dumps(FLAGS))
    (tmp_path / "none.jsonl").touch()
    (recipe := tmp_path / "r.yaml").write_text("exclude_pieces: [flags.json, none.jsonl, music/a.wav]")
    expected = ["music/a.wav", "music/b.wav", "music/é.wav"]
    assert load_recipe(recipe, {"format_version": 2}).exclude_pieces == expected
    with pytest.raises(SoundscapeError, match="exclude_pieces is no key of format 1"):
        load_recipe(recipe)
    with pytest.raises(SoundscapeError, match="more than a split's recipe can list"):
        load_recipe({"format_version": 2, "exclude_pieces": list(map(str, range(40_001)))})
