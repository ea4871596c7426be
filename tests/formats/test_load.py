import json
import re
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

from scripts.write_references import references
from soundscape_gen import SoundscapeError
from soundscape_gen.errors import InputError
from soundscape_gen.formats.recipe.load import load_recipe, parse_settings, portable_yaml, shipped_recipes
from soundscape_gen.formats.rng import Rng
from soundscape_gen.formats.versions import FORMATS

ROOT = Path(__file__).parents[2]
BOMB = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(15))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: x\nclipz: 3", "line 2: clipz: unknown key. Did you mean 'clips'?"),
        ("audio:\n  bitrate: 64", "line 2: audio.bitrate: unknown key. Did you mean 'bitrate_kbps'?"),
        ("duration: {uniforn: [1, 2]}", "duration: unknown distribution 'uniforn'. Did you mean 'uniform'?"),
        ("duration: {uniform: [9, 2]}", "lower end first"),
        ("duration: .nan", "duration: expected a number"),
        ("duration: 1e9", "outside the limits"),
        ("duration: {choice: {5: 0}}", "at least one must be above 0"),
        ("speech: {turns: 2.5}", "speech.turns: expected a whole number"),
        ("clips: 0", "clips: expected greater than or equal to 1"),
        ("clips: true", "clips takes a number"),
        ("audio: {bitrate_kbps: 320}", "Set audio.bitrate_kbps to one of 8, 16"),
        ("audio: 5", "audio: expected keys and values"),
        ("partition: [0.5, 0.1]", "partition: the first number must be below"),
        ("format_version: 99", "upgrade soundscape-gen"),
        ("sources: {speach: {folder: x}}", "Did you mean 'speech'?"),
        ("sources: {speech: {}}", "exactly one of"),
        ("sources: {speech: {folder: x, fields: {transcript: t}}}", "Did you mean 'transcription'?"),
        ("sources: {speech: {folder: x, filter: {a: {matches: '('}}}}", "not a regular expression"),
        ("sweep: {setting: room.rt60, values: [0, 99]}", "sweep: 99.0 is outside the limits"),
        ("seed: 1\nseed: 2", "line 2: seed is also on line 1"),
        ("clips: [1", "not valid YAML"),
        ("clips: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("- a list", "a recipe is a YAML mapping"),
        pytest.param("a: " + "[" * 5000, "levels of nesting", id="deep"),
        pytest.param(BOMB, "over the limits", id="aliases"),
        pytest.param("#" * 2**21, "over the limit of 1 MB", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_way_out(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(SoundscapeError, match=f"mine.yaml.*{re.escape(message)}"):
        load_recipe(tmp_path / "mine.yaml")


def test_a_mistyped_recipe_is_one_line_and_status_2(cli, tmp_path):
    run = cli("generate", "demo", "--set", "master.luf=-20", "-o", tmp_path / "out")
    assert (run.status, run.err) == (2, "error: master.luf: unknown key. Did you mean 'lufs'?\n")
    assert not (tmp_path / "out").exists()
    assert "Did you mean 'demo'?" in cli("generate", "dmeo").err
    assert "Traceback" in cli("generate", "dmeo", "--debug").err


def test_settings_are_yaml_and_norwegian_is_not_false():
    settings = parse_settings(["speech.languages={no: 1, English: 3}", "audio.bitrate_kbps=128"])
    recipe = load_recipe("demo", settings)
    assert (recipe.speech.languages, recipe.audio.bitrate_kbps.spec) == ({"en": 3, "no": 1}, 128)


def test_a_recipe_saved_on_windows_reads_alike(tmp_path):
    text = shipped_recipes()["demo"].read_text().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "r.yaml").write_bytes(text.encode(encoding))
        assert load_recipe(tmp_path / "r.yaml") == load_recipe("demo")


@pytest.mark.parametrize(
    ("spec", "mean", "deviation"),
    [
        (7, 7, 0),
        ({"uniform": [10, 22]}, 16, 3.46),
        ({"normal": [30, 2]}, 30, 1.97),
        ({"choice": {1: 3, 5: 1}}, 2, 1.73),
    ],
)
def test_distributions_have_their_moments(spec, mean, deviation):
    duration = load_recipe({"duration": spec}).duration
    draws = [duration.draw(Rng(0, clip)) for clip in range(4000)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((mean, deviation), abs=0.15)


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_meet_the_published_schema_and_survive_being_stored(name, tmp_path):
    schema = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/recipe.schema.json").read_text()))
    stored = portable_yaml(load_recipe(name))
    for text in (shipped_recipes()[name].read_text(), stored):
        schema.validate(json.loads(json.dumps(yaml.safe_load(text))))
    (tmp_path / "r.yaml").write_text(stored)
    assert load_recipe(tmp_path / "r.yaml") == load_recipe(name)
    with pytest.raises(jsonschema.ValidationError):
        schema.validate({"clipz": 3})


def test_the_published_schema_is_a_schema():
    schema = json.loads((ROOT / "schemas/recipe.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)


def test_the_published_schemas_and_the_table_of_keys_are_current():
    for path, text in references().items():
        assert path.read_text() == text, "run python -m scripts.write_references"


def test_a_format_has_defaults_that_a_recipe_may_change(monkeypatch):
    monkeypatch.setitem(FORMATS, 3, replace(FORMATS[3], defaults={"bed.fade": 2, "noise.share": 1}))
    given = {"bed": {"duck_db": 6}, "scenes": {"dry": {"noise": {"share": 0}}}}
    recipe = load_recipe({"format_version": 3, **given})
    assert (recipe.bed.fade.spec, recipe.bed.duck_db.spec, recipe.noise.share.spec) == (2, 6, 1)
    assert (recipe.kinds()["dry"].bed.fade.spec, recipe.kinds()["dry"].noise.share.spec) == (2, 0)
    assert load_recipe({"format_version": 3, "bed": {"fade": 1}}).bed.fade.spec == 1
    assert load_recipe({"format_version": 2, **given}).bed.fade.spec == 0.5


@pytest.mark.parametrize("line", ["seed: 2", "clips: many", "clips: a: b", "[a]: 1"])
def test_a_fault_in_a_recipe_has_its_file_and_line_as_data(tmp_path, line):
    path = tmp_path / "recipe.yaml"
    path.write_text(f"seed: 1\n{line}\n")
    with pytest.raises(InputError) as raised:
        load_recipe(path)
    assert (raised.value.where.file, raised.value.where.line) == (str(path), 2)


def test_a_kind_of_scene_that_would_exclude_pieces_is_told_that_it_does_not(caplog):
    load_recipe({"format_version": 2, "scenes": {"yard": {"exclude_pieces": ["speech/a.wav"]}}})
    assert "scenes.yard.exclude_pieces has no effect" in caplog.text
