import json
from pathlib import Path

import pytest

import soundscape_gen
from tests.recordings import SHORT, contents

RELEASED_DEMO = Path(__file__).parents[1] / "stored/release-0.1.0/recipes/demo.yaml"


def version(split):
    [found] = {split.manifest["format_version"], *(clip.plan["format_version"] for clip in split)}
    return found


@pytest.mark.parametrize("names_its_sources", [False, True])
def test_a_shipped_name_extends_an_older_split_by_its_own_recipe(
    recordings, tmp_path, cli, names_its_sources
):
    out, options = tmp_path / "out", {"sources": recordings, "settings": SHORT}
    soundscape_gen.generate(RELEASED_DEMO, out, clips=1, **options)
    run = cli("generate", "demo", "-o", out, "--clips", 2, *["--sources", recordings] * names_its_sources)
    assert (run.status, "was made in format 1" in run.err) == (0, True)
    at_once = soundscape_gen.generate(RELEASED_DEMO, tmp_path / "at-once", clips=2, **options)
    assert (contents(out), version(at_once)) == (contents(at_once.folder), 1)
    assert "seed is 0, not 1" in cli("generate", "demo", "-o", out, "--seed", 1).err
    assert version(soundscape_gen.generate("demo", out, clips=1, force=True, **options)) == 2


def test_only_a_recipe_without_a_version_gets_a_note(recordings, tmp_path, cli):
    for number, stated in enumerate([{}, {"format_version": 1}, {"format_version": 2}]):
        (recipe := tmp_path / f"{number}.yaml").write_text(json.dumps({"clips": 1, "duration": 3, **stated}))
        run = cli("generate", recipe, "--sources", recordings, "-o", out := tmp_path / str(number))
        assert run.err.count("`format_version: 2`") == (not stated)
        assert version(soundscape_gen.open_split(out)) == stated.get("format_version", 1)
