from dataclasses import replace

import numpy as np
import pytest
import soundfile
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score

import soundscape_gen as sg
from soundscape_gen.formats.directions import Direction
from soundscape_gen.formats.rng import Rng
from soundscape_gen.questions.balance import as_queries, candidates
from soundscape_gen.questions.places import nearer, which_side
from soundscape_gen.questions.scenes import scenes_of
from soundscape_gen.render.listeners import arrivals
from soundscape_gen.split.layout import read_plans
from tests.questions.test_balance import made_up
from tests.recordings import lines

ROOM = {"share": 1, "rt60": 0.3, "direct_db": 10, "speaker_distance": {"uniform": [0.3, 3]}}


@pytest.fixture(scope="module")
def plain():
    return [made_up(clip) for clip in range(500)]


def before_and_after(template, scenes, channels, place):
    """A template's questions before and after balancing. `place` draws an event's new fields."""
    found = []
    for scene in scenes:
        rng = Rng(scene.clip, "places")
        events = tuple(replace(event, **place(rng)) for event in scene.events)
        found += candidates(template, replace(scene, events=events, channels=channels), rng)
    return found, as_queries(found, Rng())


def share_guessed(questions, features):
    """Averaged over the answers, so that chance is 0.5."""
    table, answers = list(map(features, questions)), [one.fact.answer for one in questions]
    trees = ExtraTreesClassifier(10, min_samples_leaf=5, class_weight="balanced", random_state=0)
    return cross_val_score(trees, table, answers, cv=3, scoring="balanced_accuracy").mean()


@pytest.mark.parametrize(
    ("channels", "azimuths", "tells"),
    [("stereo", (-50, 90), False), ("binaural", (-50, 90), True), ("foa", (-180, 180), True)],
)
def test_the_mean_of_the_channels_says_nothing_of_the_side(plain, channels, azimuths, tells):
    def place(rng):
        azimuth = azimuths[0] + (azimuths[1] - azimuths[0]) * rng.random()
        elevation = 60 * rng.random() - 30 if channels == "foa" else None
        return {"direction": Direction(azimuth, elevation).vector, "level_db": 6 * rng.random()}

    def spectrum(question):
        (event,) = question.fact.evidence
        (response,) = arrivals(np.array([event.direction]), channels, None, 16_000)
        gains = np.abs(np.fft.rfft(response.mean(axis=0), 64))[2:26:4].round(4)
        return [*(gains * 10 ** (event.level_db / 20)), *gains]

    before, after = before_and_after(which_side, plain, channels, place)
    assert (share_guessed(before, spectrum) > 0.65) == tells
    assert len(after) > 200
    assert share_guessed(after, spectrum) < 0.57


def test_level_says_nothing_of_which_is_nearer(plain):
    def place(rng):
        distance_m = 0.5 + 3 * rng.random()
        return {"distance_m": distance_m, "level_db": 12 * rng.random() - 2 * distance_m}

    def levels(question):
        one, other = (event.level_db for event in question.fact.evidence)
        return [one, other, one - other]

    before, after = before_and_after(nearer, plain, "mono", place)
    assert share_guessed(before, levels) > 0.65
    assert len(after) > 200
    assert share_guessed(after, levels) < 0.57


@pytest.fixture(scope="module")
def split(make_scenes):
    settings = {
        "format_version": 3,
        "audio.channels": "stereo",
        "duration": 10,
        "speech.gap": 0.5,
        "room": ROOM,
    }
    return make_scenes(14, **settings, **{"sound_event.count": 0, "speech.turns": 4, "speech.speakers": 4})


def test_answers_are_true_of_the_audio_that_comes_with_them(split, tmp_path):
    sg.questions(split, tmp_path / "q", layout="choices")
    rows = [
        row for row in lines(tmp_path / "q/questions.jsonl") if row["template"] in ("which_side", "nearer")
    ]
    plans = {plan.clip_id: plan for plan in read_plans(split)}
    assert {row["answer"] for row in rows} == {"left", "right", "nearer", "farther"}
    for row in rows:
        samples, rate = soundfile.read(tmp_path / "q" / row["audio"])
        times = [round(rate * float(word)) for word in row["question"].split() if word[0].isdecimal()]
        if row["template"] == "which_side":
            left, right = samples[times[0] - 800 : times[0] + 800].std(axis=0)
            assert row["answer"] == ("left" if left > right else "right")
            continue
        asked, other = (
            next(e.distance_m for e in plans[row["clip_id"]].events if e.start_sample < at < e.end_sample)
            for at in (times[::-1] if row["question"].startswith("Compared") else times)
        )
        assert (other / asked if row["answer"] == "nearer" else asked / other) >= 2


def test_soundmind_keeps_the_channels(split, tmp_path):
    sg.questions(split, tmp_path / "q", layout="soundmind")
    assert {soundfile.info(path).channels for path in tmp_path.rglob("question.wav")} == {2}


def test_no_distance_is_asked_that_the_room_does_not_show(split):
    def has_distances(plan, **changes):
        (scene,) = scenes_of(replace(plan, acoustics=replace(plan.acoustics, **changes)), 0)
        return any(event.distance_m for event in scene.events)

    plan = next(iter(read_plans(split)))
    assert has_distances(plan)
    assert not has_distances(plan, room=None)
    assert not has_distances(plan, telephone=True)
    assert not has_distances(plan, room=replace(plan.acoustics.room, direct_db=40))
