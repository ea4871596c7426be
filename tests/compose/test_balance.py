from collections import Counter

import numpy as np
import pytest
import soundfile

import soundscape_gen as sg
from soundscape_gen.compose import piece_sampler
from soundscape_gen.compose.samplers import BalancedSampler
from tests.recordings import lines, planner, sound, write_layer, write_lines

SIZES = {"dog": 12, "cat": 3, "owl": 1}
RECIPE = {
    "format_version": 2,
    "duration": 4,
    "speech": {"turns": 1},
    "vocal_burst": {"share": 1, "balance": "class"},
    "sound_event": {"count": {"uniform": [1, 2]}, "balance": "class"},
    "bed": {"kind": "music", "balance": "Class"},
}


def write_sources(root):
    names = [name for name, size in SIZES.items() for _ in range(size)]
    for offset, layer in enumerate(["sound_event", "vocal_burst", "music"]):
        rows = [
            {"file_name": f"{n}.wav", "audio": sound(100 * offset + n, 0.4), "caption": "A sound."}
            | {"class": name, "fold": n % 2}
            for n, name in enumerate(names)
        ]
        write_layer(root / layer, rows)
    write_layer(
        root / "speech", [{"file_name": "0.wav", "audio": sound(999, 1), "text": "Hi.", "speaker": "a"}]
    )
    return root


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return write_sources(tmp_path_factory.mktemp("classes"))


def spread(plans, layer, label="class"):
    """How many values play, and how far apart their counts are."""
    counts = Counter(event.label(label) for plan in plans for event in plan.events if event.layer == layer)
    return len(counts), max(counts.values()) - min(counts.values())


@pytest.mark.parametrize("layer", ["sound_event", "vocal_burst", "music"])
def test_each_class_plays_equally_often_and_each_piece_plays(sources, layer):
    plans = list(map(planner(sources, recipe=RECIPE).plan, range(60)))
    assert spread(plans, layer) in [(3, 0), (3, 1)]
    assert len({event.source for plan in plans for event in plan.events if event.layer == layer}) == 16


def test_any_column_can_be_balanced(sources):
    plans = list(map(planner(sources, {"sound_event.balance": "fold"}, RECIPE).plan, range(20)))
    assert spread(plans, "sound_event", "fold") in [(2, 0), (2, 1)]


def test_a_substitute_is_of_the_same_class(sources):
    made = planner(sources, recipe=RECIPE)
    for index in range(12):
        before = [event for event in made.plan(index).events if event.layer == "sound_event"]
        after = [
            event for event in made.plan(index, [before[0].source]).events if event.layer == "sound_event"
        ]
        assert Counter(e.label("class") for e in after) == Counter(e.label("class") for e in before)
        assert (before[0].source in {e.source for e in after}) == (before[0].label("class") == "owl")


def test_a_crowded_clip_is_arranged_anew_rather_than_lose_an_event(sources):
    crowded = {"duration": 1.5, "speech.turns": 0, "bed.kind": "none", "mix.max_at_once": 1}
    crowded |= {"sound_event.count": {"uniform": [1, 3]}}
    plans = list(map(planner(sources, crowded, RECIPE).plan, range(60)))
    loose = map(planner(sources, crowded | {"sound_event.balance": None}, RECIPE).plan, range(60))
    assert sum(plan.left_out for plan in plans) == 0 < sum(plan.left_out for plan in loose)
    assert spread(plans, "sound_event")[1] <= 1


def test_a_later_block_goes_on_with_the_balance_and_needs_no_earlier_clips(sources, monkeypatch):
    monkeypatch.setattr(piece_sampler, "BLOCK_CLIPS", 10)
    settings = {"sound_event.count": 2}
    plans = list(map(planner(sources, settings, RECIPE).plan, range(42)))
    assert spread(plans, "sound_event")[1] <= 2
    assert planner(sources, settings, RECIPE).plan(37) == plans[37]


def test_a_class_that_is_passed_over_catches_up():
    sampler, drawn = BalancedSampler([[0], [1, 2], [3]], ["a", "b", "b"], "test"), []
    for turn in range(12):
        drawn.append(sampler.next_group(lambda group, turn=turn: group or turn > 3))
        sampler.advance(drawn[-1])
    assert Counter(drawn) == {0: 6, 1: 4, 2: 2}


def test_only_a_class_that_is_too_long_is_called_so(tmp_path, caplog):
    write_sources(tmp_path)
    planner(tmp_path, {"sound_event.filter": {"class": {"none_of": "owl"}}}, RECIPE).check()
    assert "too long" not in caplog.text
    table = tmp_path / "sound_event/metadata.jsonl"
    samples = np.sin(np.arange(48_000) * 0.3) * np.geomspace(0.5, 0.01, 48_000)
    soundfile.write(table.with_name("bell.wav"), samples, 16_000)
    write_lines(table, [*lines(table), {"file_name": "bell.wav", "description": "A bell", "class": "bell"}])
    planner(tmp_path, {"sound_event.max_length": 1}, RECIPE).check()
    assert "bell won't play, since each piece is too long" in caplog.text


def test_what_stands_in_the_way_is_said(tmp_path, caplog):
    table = write_sources(tmp_path) / "sound_event/metadata.jsonl"
    write_lines(table, [row | {"class": "unknown"} if n < 2 else row for n, row in enumerate(lines(table))])
    made = planner(tmp_path, {"sound_event.count": 4}, RECIPE)
    made.check()
    assert "2 sound_event pieces without a class won't play" in caplog.text
    assert "owl has only 1 piece" in caplog.text

    write_lines(table, [row | {"class": None} for row in lines(table)])
    with pytest.raises(sg.SoundscapeError, match=r"sound_event\.balance: no sound_event piece has a class"):
        sg.generate(RECIPE, tmp_path / "out", sources=tmp_path)
    with pytest.raises(sg.SoundscapeError, match=r"sound_event\.balance: .*'folds'\. Did you mean 'fold'"):
        planner(tmp_path, {"sound_event.balance": "folds"}, RECIPE)


def test_classes_are_in_the_fingerprint_only_where_they_decide_the_draw(tmp_path):
    table = write_sources(tmp_path) / "sound_event/metadata.jsonl"
    recipes = RECIPE, {"format_version": 2}
    before = [planner(tmp_path, recipe=recipe).pool.fingerprint for recipe in recipes]
    write_lines(table, [row | {"class": "cat"} for row in lines(table)])
    after = [planner(tmp_path, recipe=recipe).pool.fingerprint for recipe in recipes]
    assert (before[0] == after[0], before[1] == after[1]) == (False, True)
