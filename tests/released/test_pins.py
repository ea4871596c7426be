"""The comparisons with a release can fail."""

import shutil
from pathlib import Path

import pytest

import soundscape_gen as sg
from tests.released import observe
from tests.released.pins import RELEASES, breaks, changes


def released(split, output=None, *, force=False): ...


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        (lambda split, output=None, *, force=False, stems=False: None, None),
        (lambda split=".", output=None, force=False: None, None),
        (lambda split, output=None: None, "force is gone"),
        (lambda folder=".", output=None, *, force=False: None, "split is gone"),
        (lambda split, output, *, force=False: None, "output.default is gone"),
        (lambda split, *, output=None, force=False: None, "output.position is gone"),
        (lambda split, seed=0, output=None, *, force=False: None, "output.position was 1 and is 2"),
        (lambda split, output=None, *, force=True: None, "force.default was 'False' and is 'True'"),
        (lambda split, output=None, *, force=False, seed: None, "seed is new, and required"),
    ],
)
def test_a_signature_may_only_be_loosened(now, fault):
    found = list(breaks(observe.signature(released), observe.signature(now)))
    assert found == ([f".parameters.{fault}"] if fault else [])


def test_json_may_only_gain_fields():
    then = observe.fields({"ok": True, "wer": None, "faults": [{"check": "peak"}], "clips": 1})
    now = observe.fields({"ok": 1, "wer": 0.5, "faults": [{"kind": "peak"}], "clips": 2.5, "new": 0})
    assert list(breaks(then, now)) == [".ok was 'bool' and is 'number'", ".faults.[].check is gone"]


def test_a_plan_may_only_gain_fields():
    then = {"events": [{"start_sample": 160, "gain_db": -3.0, "level_db": 0.0}], "channel": None}
    now = {"events": [{"start_sample": 161, "gain_db": -3.01, "level_db": 0.1, "new": 0}], "channel": {}}
    assert [change.split()[0] for change in changes(then, now)] == [
        ".events[0].start_sample",
        ".events[0].level_db",
        ".channel",
    ]


@pytest.mark.parametrize("added", [False, True])
def test_one_more_starter_piece_shows_in_a_released_recipe(added, tmp_path):
    release = RELEASES[0]
    bursts = shutil.copytree(Path(sg.__file__).parent / "starter/vocal_burst", tmp_path / "bursts")
    if added:
        shutil.copy(release / "../format-1/recordings/vocal_burst/0.flac", bursts)
        with (bursts / "metadata.jsonl").open("a") as table:
            table.write('{"file_name": "0.flac", "vocal_burst": "sigh"}\n')
    settings = {"sources.vocal_burst.folder": str(bursts)}
    now = observe.plans_and_keys(
        sg.generate(release / "recipes/grow.yaml", tmp_path / "split", settings=settings)
    )
    then = observe.read_pin(release / "clips/grow.json.gz")
    assert [then[name] != now[name] for name in ("pool_fingerprint", "keys")] == [added, added]
