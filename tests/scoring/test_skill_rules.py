"""An edit that needs no listening gains little, and the form of a right answer costs little."""

import json
import random

import pytest

from benchmarks.systems import (
    FILLER,
    Honest,
    captioned,
    cut,
    cut_and_reworded,
    each,
    is_speech,
    speakers_in_turn,
    words_of,
)
from soundscape_gen import load_corpus, score
from soundscape_gen.formats.key import Event, answer_key
from soundscape_gen.models.lexical import LexicalEmbedder
from soundscape_gen.scoring.skill.captions import CaptionRanker, CaptionSample
from soundscape_gen.scoring.skill.matching import Trial, match
from soundscape_gen.scoring.skill.moments import timeline
from tests.recordings import plans
from tests.scoring_helpers import lexical_score, sound, speech, write_jsonl, write_split


@pytest.fixture(scope="module")
def keys(shared_data):
    return tuple(load_corpus("soundscape-bench", shared_data / "systems/vad-whisper/answers.jsonl"))


@pytest.fixture(scope="module")
def skill(shared_data, keys, minilm):
    def scored(system, *edits):
        replies = {}
        for key in keys:
            replies[key.clip_id], rng = list(system(key)), random.Random(key.clip_id)
            for edit in edits:
                replies[key.clip_id] = edit(replies[key.clip_id], rng)
        split = shared_data / "systems/vad-whisper/answers.jsonl"
        return score("soundscape-bench", split, replies, embedder=minilm)["skill"]

    return scored


def perfect(key):
    return key.events


def is_sound(event):
    return not is_speech(event)


def of_type(kind):
    return lambda event: event.type == kind


def left_out(wanted):
    return each(lambda event, rng: [], wanted)


def test_made_up_speakers_and_a_constant_caption_gain_a_real_transcriber_nothing(shared_data, skill):
    rows = map(json.loads, (shared_data / "systems/vad-whisper/predictions.jsonl").read_text().splitlines())
    answers = {row["clip_id"]: [Event(**event) for event in row["events"]] for row in rows}
    constant = each(lambda event, rng: [captioned(event, "neutral. calm and clear")])
    honest = skill(lambda key: answers[key.clip_id])
    assert honest > 0.2
    assert skill(lambda key: answers[key.clip_id], speakers_in_turn(99), constant) < honest + 0.03


def test_fillers_and_hedges_gain_nothing(keys, skill):
    bare, filled = (each(lambda e, rng, text=text: [captioned(e, text)], is_sound) for text in (None, FILLER))
    assert skill(perfect, filled) < skill(perfect, bare) + 0.03
    noisy = Honest(keys, error=0.5)

    def hedged(event, rng):
        others = (noisy.other(event, rng).caption for _ in range(2))
        return [captioned(event, " or ".join([event.caption, *others]))]

    assert skill(noisy, each(hedged, is_sound)) < skill(noisy) + 0.03


def test_how_an_answer_is_cut_worded_or_named_costs_little(keys, skill):
    sloppy = Honest(keys, sloppy_s=0.5)
    assert skill(sloppy, each(cut_and_reworded(3))) == pytest.approx(skill(sloppy), abs=0.03)
    assert skill(perfect, speakers_in_turn(None)) > 0.9
    assert skill(perfect, each(cut_and_reworded(2), of_type("music"))) > 0.98


def test_an_event_that_is_mostly_right_beats_silence(skill):
    bursts = of_type("vocal_burst")
    as_sounds = each(
        lambda event, rng: [Event("sound_event", *event.span, description=event.vocal_burst)], bursts
    )
    assert skill(perfect, left_out(bursts)) < skill(perfect, as_sounds) < 1
    others = left_out(lambda event: is_speech(event) and event.speaker_id != "speaker_1")
    assert skill(perfect, others) < skill(perfect, speakers_in_turn(1)) < 1


def test_a_real_pipeline_is_well_over_a_deaf_system_fitted_to_its_keys(shared_data, minilm):
    folder = shared_data / "soundscape-bench"
    result = score("soundscape-bench", folder, next(folder.glob("pred*")), embedder=minilm)
    keys = list(load_corpus("soundscape-bench", folder))
    bed = next(event for key in keys for event in key.events if event.type == "music")
    deaf = {key.clip_id: [bed._replace(start_time=0, end_time=key.duration_s)] for key in keys}
    assert score("soundscape-bench", folder, deaf, embedder=minilm)["skill"] < result["skill"] - 0.05


@pytest.fixture(scope="module")
def drawn(recordings, tmp_path_factory):
    rows = map(answer_key, plans(recordings, 20, {"speech.turns": 4}))
    return list(
        load_corpus("soundscape-bench", write_jsonl(tmp_path_factory.mktemp("keys") / "a.jsonl", rows))
    )


def own(key, predicted, keys=()):
    captions = CaptionSample()
    captions.add(event for one in keys for event in one.events)
    clips = (timeline(events, 60) for events in (key, predicted))
    (matching,) = match([Trial(*clips)], CaptionRanker(LexicalEmbedder(), captions.distractors()))
    assert sum(matching.lost().values()) == pytest.approx(matching.possible - matching.earned)
    return matching.earned / matching.possible


@pytest.mark.parametrize("seed", range(3))
def test_a_right_answer_scores_in_full_in_any_cuts_order_names_and_small_delay(drawn, seed):
    rng, scores = random.Random(seed), []
    for key in drawn:
        late_s, name = rng.uniform(-0.2, 0.2), str(rng.random())
        parts = [
            part._replace(
                start_time=part.start_time + late_s,
                end_time=part.end_time + late_s,
                speaker_id=part.speaker_id and name + part.speaker_id[::-1],
            )
            for event in key.events
            for part in cut(event, rng.randint(1, len(words_of(event)) or 5))
        ]
        rng.shuffle(parts)
        scores.append(own(key.events, parts, drawn))
    # Where two people say the same words at once, a late word may go to the other's turn. One clip can then
    # fall to 0.94.
    assert min(scores) > 0.9
    assert sum(scores) / len(scores) > 0.98


def test_invented_sounds_cost_one_each_also_under_a_missed_bed_and_however_they_are_cut():
    key = [Event("music", 0, 60, description="a waltz"), Event("speech", 0, 2, "good morning")]
    shots = [Event("sound_event", at, at + 1, description="gunshots") for at in (10, 20, 30)]
    for predicted in (shots, [part for shot in shots for part in cut(shot, 4)]):
        assert own(key, [key[1], *predicted]) == pytest.approx(2 / (3 + 3))


@pytest.mark.parametrize(("noise", "is_free"), [({"noise": {"colour": "pink"}}, True), (None, False)])
def test_background_noise_is_no_invention_where_the_clip_has_some(tmp_path, noise, is_free):
    keys = [[speech(n, n + 2, f"word{n}"), sound(10 + n, 11 + n, "steam hisses")] for n in range(3)]
    split = write_split(tmp_path, *keys)
    rows = [{"clip_id": f"clip_00{n}", "channel": noise, "measured": {"snr_db": [9, 9]}} for n in range(3)]
    write_jsonl(split / "plans.jsonl", rows)

    def with_sound(caption, end_s=9):
        return lexical_score(split, [[*key, sound(0, end_s, caption)] for key in keys])["skill"]

    assert (with_sound("Faint, steady background hiss") == 1) is is_free
    assert with_sound("gunshots") < 0.9
    assert with_sound("loud gunshot noise", 1) < 0.9
    assert with_sound("a dog barks in the background") < 0.9


def test_a_false_sound_costs_as_much_in_a_gap_in_a_bed_as_over_it():
    bed, shot = (
        Event("music", 0, 60, description="a waltz"),
        Event("sound_event", 10, 11, description="a gun"),
    )
    around = [bed._replace(end_time=10), shot, bed._replace(start_time=11)]
    assert own([bed], around) == own([bed], [bed, shot]) == pytest.approx(2 / 3)


def test_overlapping_turns_that_repeat_one_word_match_themselves():
    key = [Event("speech", 0, 1, "no no no no", "a"), Event("speech", 0.5, 1.5, "no", "b")]
    assert own(key, key) == pytest.approx(1)


def test_a_short_sound_under_missed_music_is_not_the_music_whatever_its_caption():
    music = Event("music", 0, 60, description="a waltz")
    assert own([music], [Event("sound_event", 10, 11, description="a waltz")]) == 0
    assert own([music], [Event("sound_event", 0, 60, description="a waltz")]) == pytest.approx(0.75)


def test_a_backchannel_written_into_its_turn_is_no_error():
    turn = Event("speech", 0, 6, "so we meet on Monday then", "A")
    key = [turn, Event("speech", 2, 2.5, "yeah", "B")]
    inline, wrong = (
        turn._replace(transcription=f"so we meet {word} on Monday then") for word in ("yeah", "no")
    )
    assert own(key, [inline]) == own(key, [turn]) > own(key, [wrong])
