"""Intervals, tests and warnings where clips share pieces."""

import json
from dataclasses import replace

import numpy as np
import pytest

import soundscape_gen as sg
from soundscape_gen.scoring import intervals as resampling
from soundscape_gen.scoring import plan_facts
from soundscape_gen.scoring.intervals import Uses, summed_by
from soundscape_gen.scoring.score import packed
from tests.scoring_helpers import lexical_score, sound, write_jsonl, write_split


def planned(folder, pieces, clips=48, sweep=False):
    """Two sounds a clip. In a sweep each scene has two clips."""
    size = 2 if sweep else 1
    own = [[pieces[(2 * (clip // size) + at) % len(pieces)] for at in (0, 1)] for clip in range(clips)]
    events = [
        [
            sound(10 * at + clip // size / 8, 10 * at + clip // size / 8 + 1, name)
            for at, name in enumerate(names)
        ]
        for clip, names in enumerate(own)
    ]
    plans = [
        {
            "clip_id": f"clip_{clip:03d}",
            "events": [{"checksum": name} for name in names],
            "measured": {"snr_db": [9, 9]},
            "variant": {"setting": "noise.level_db", "value": clip % 2, "scene": clip // 2}
            if sweep
            else None,
        }
        for clip, names in enumerate(own)
    ]
    write_jsonl(folder / "plans.jsonl", plans)
    return write_split(folder, *events), events


def hearing(events, pieces):
    return [[event for event in clip if event["description"] in pieces] for clip in events]


def width(ends):
    return ends[1] - ends[0]


FEW = ["bell", "dog", "rain", "horn", "glass", "siren", "cough"]


@pytest.mark.parametrize("pieces", [20, 2_000])
def test_intervals_cover_and_equal_models_seldom_differ(pieces, monkeypatch):
    monkeypatch.setattr(resampling, "RESAMPLES", 400)
    monkeypatch.setattr(resampling, "PERMUTATIONS", 100)
    random, items, found = np.random.default_rng(0), np.repeat(np.arange(50), 4), []
    for seed in range(100):
        heard = random.integers(pieces, size=200)
        right = random.random((200, 2)) < random.beta(0.5, 0.5, (pieces, 2))[heard]
        uses = Uses(np.stack([items, heard, heard % 2], 1), np.stack([right, np.ones((200, 2))], 2))
        parts = summed_by(items, uses.parts)
        low, high = resampling.intervals(parts, seed, uses)[0]
        differs = resampling.paired_differences(parts, seed, uses)[0, 1].p < 0.05
        found.append((low < 0.5 < high, differs, high - low, right[:, 0].mean()))
    covered, false, widths, values = np.transpose(found)
    assert covered.mean() >= 0.9
    assert false.mean() <= 0.1
    assert widths.mean() < 1.3 * 3.92 * values.std()


def test_pieces_that_are_heard_once_change_nothing(tmp_path):
    pieces = [f"sound {number}" for number in range(96)]
    split, events = planned(tmp_path, pieces)
    result = lexical_score(split, hearing(events, pieces[::3]))
    assert result.uses
    assert result.intervals == replace(result, uses=None).intervals
    assert not result.warnings


@pytest.mark.parametrize("most_clips", [5_000, 30])
def test_a_small_pool_widens_intervals_and_is_named(tmp_path, monkeypatch, most_clips):
    monkeypatch.setattr(plan_facts, "_MAX_CLIPS", most_clips)
    split, events = planned(tmp_path, FEW)
    result = lexical_score(split, hearing(events, FEW[::2]))
    for figure in ("skill", "reward", "f1"):
        assert width(result.intervals[figure]) > 3 * width(replace(result, uses=None).intervals[figure])
    # Four of seven pieces, by Student's t.
    assert result.intervals["reward"] == pytest.approx((0.07, 1), abs=0.07)
    assert result.intervals["reward"][1] <= 1
    assert "too small to conclude from" in result.warnings[0]


def test_a_gap_between_types_is_no_luck_of_the_pool():
    items, pieces = np.arange(120), np.arange(120) % 12
    parts = np.stack([pieces % 2, np.ones(120)], 1)[:, None]
    uses = Uses(np.stack([items, pieces, pieces % 2], 1), parts)
    assert resampling.intervals(parts, 0, uses) == resampling.intervals(parts, 0)


def test_each_point_of_a_sweep_allows_for_reuse(tmp_path):
    split, events = planned(tmp_path, FEW, sweep=True)
    points = lexical_score(split, hearing(events, FEW[::2]))["sweep"]["points"]
    assert [width(point["reward_ci95"]) > 0.8 for point in points] == [True, True]


def test_saved_results_are_tested_as_fresh_ones_are(tmp_path):
    split, events = planned(tmp_path / "split", FEW)
    fresh = {
        "a": lexical_score(split, hearing(events, FEW[:5])),
        "b": lexical_score(split, hearing(events, FEW[5:])),
    }
    files = {name: tmp_path / f"{name}.json" for name in fresh}
    for name, path in files.items():
        path.write_text(json.dumps(fresh[name].to_dict()))
    tests = sg.compare("soundscape-bench", None, files).tests
    assert tests == sg.compare("soundscape-bench", None, fresh).tests
    assert not any(test.significant for test in tests)

    saved = fresh["b"].to_dict()
    uses = saved["per_item"].pop("uses")
    files["b"].write_text(json.dumps(saved))
    by_clips = sg.compare("soundscape-bench", None, files)
    assert [test for test in by_clips.tests if not test.significant] == []
    assert "can't allow for their reuse" in by_clips.warnings[-1]

    saved["per_item"]["uses"] = uses | {"labels": packed(np.full((uses["count"], 3), 48))}
    files["b"].write_text(json.dumps(saved))
    with pytest.raises(sg.SoundscapeError, match="changed or damaged"):
        sg.compare("soundscape-bench", None, files)


def test_questions_allow_for_the_pieces_that_they_cite(tmp_path):
    rows = [
        {
            "id": str(n),
            "user_content": "?",
            "label": 1,
            "clip_id": n // 2 + 1,
            "evidence": [{"piece": FEW[n % 7]}],
        }
        for n in range(140)
    ]
    replies = {str(n): "entailed" if n % 7 < 4 else "not-entailed" for n in range(140)}
    result = sg.score("soundmind", write_jsonl(tmp_path / "test.jsonl", rows), replies)
    assert width(result["accuracy_ci95"]) > 0.8
    assert len(result.independent_parts) == 70
    assert "too small to conclude from" in result.warnings[-1]


def test_a_training_reward_warns_of_pieces_that_the_test_shares(tmp_path, caplog):
    def warnings(key, **options):
        caplog.clear()
        sg.RewardScorer("lexical", metric="skill", key=key, **options)
        return caplog.text

    train, test, other = (
        planned(tmp_path / name, pieces, 4)[0]
        for name, pieces in (("train", FEW[:4]), ("test", FEW[2:]), ("other", FEW[4:]))
    )
    assert "2 of the 5 pieces" in warnings(train)
    assert "3 of the 3 pieces" in warnings(test, test=other)
    assert warnings(train, test=other) == warnings(test) == ""
    sg.trl_reward(test, embedder="lexical", test=other)
    assert "3 of the 3 pieces" in caplog.text
    (other / "plans.jsonl").unlink()
    assert "Can't tell" in warnings(train, test=other)


def test_minimal_pairs_allow_for_the_piece_that_differs(tmp_path):
    clips = [
        [sound(0, 1 + scene / 9, "hum"), sound(10, 11, FEW[scene % 7])][:count]
        for scene in range(35)
        for count in (1, 2)
    ]
    plans = [
        {
            "clip_id": f"clip_{clip:03d}",
            "events": [{"checksum": event["description"]} for event in events],
            "measured": {"snr_db": [9] * len(events)},
            "variant": {"setting": "sound_event.count", "value": len(events), "scene": clip // 2},
        }
        for clip, events in enumerate(clips)
    ]
    write_jsonl(tmp_path / "plans.jsonl", plans)
    pairs = lexical_score(write_split(tmp_path, *clips), hearing(clips, FEW[:4]))["sweep"]["minimal_pairs"]
    assert pairs["noticed"] == pytest.approx(4 / 7)
    assert width(pairs["noticed_ci95"]) > 0.8
