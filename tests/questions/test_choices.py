"""Multiple choice. Each answer is worked out again from the question's words and the clip's plan."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations

import pytest

import soundscape_gen as sg
from soundscape_gen.formats.plan import Acoustics, Background
from soundscape_gen.questions import listening
from soundscape_gen.questions.choices import multiple_choice
from soundscape_gen.questions.scenes import AudibleScene, Heard, scenes_of
from soundscape_gen.questions.source import planned_scenes
from soundscape_gen.questions.templates import TEMPLATES
from soundscape_gen.questions.wording import are_alike, everyday_phrase
from soundscape_gen.split.layout import read_plans
from tests.recordings import lines

QUARTERS = [f"the {place} quarter" for place in ("first", "second", "third", "last")]


@pytest.fixture(scope="module")
def folder(scenes, tmp_path_factory):
    sg.questions(scenes, folder := tmp_path_factory.mktemp("choices"), layout="choices")
    return folder


@pytest.fixture(scope="module")
def rows(folder):
    return lines(folder / "questions.jsonl")


@pytest.fixture(scope="module")
def plans(scenes):
    return {plan.clip_id: plan for plan in read_plans(scenes)}


def text_of(event):
    return event.label("description") or event.label("vocal_burst") or event.label("transcription")[:-1]


def true_answers(row, plan):
    question, choices, rate = row["question"], row["choices"], plan.sample_rate
    events = {text_of(event): event for event in plan.events}
    named = [e for text, e in events.items() if everyday_phrase(text) in question or f"“{text}”" in question]
    at = float(found[1]) * rate if (found := re.search(r"([\d.]+) seconds", question)) else None
    match row["template"]:
        case "sound_at":
            assert sum(choice in events for choice in choices) == 1
            return [text_of(e) for e in plan.events if e.start_sample < at < e.end_sample]
        case "absent_sound":
            return [choice for choice in choices if choice not in events]
        case "when_heard" | "when_said":
            return [QUARTERS[4 * event.start_sample // plan.samples] for event in named]
        case "louder":
            return [max(choices, key=lambda choice: events[choice].level_db)]
        case "heard_first":
            return [min(choices, key=lambda choice: events[choice].start_sample)]
        case "who_says":
            people = list(dict.fromkeys(e.speaker_id for e in plan.events if e.layer == "speech"))
            return [f"speaker {people.index(event.speaker_id) + 1}" for event in named]
    return None


def test_exactly_one_option_is_true(rows, plans):
    checked = set()
    for row in rows:
        if (true := true_answers(row, plans[row["clip_id"]])) is not None:
            assert [choice for choice in row["choices"] if choice in true] == [row["answer"]], row
            checked.add(row["template"])
    assert checked >= {"sound_at", "absent_sound", "when_said", "when_heard", "louder"}


def test_an_absent_option_is_like_nothing_in_its_clip(rows, plans):
    for row in (row for row in rows if row["template"] in ("sound_at", "absent_sound")):
        there = [text_of(event) for event in plans[row["clip_id"]].events if event.layer != "speech"]
        absent = set(row["choices"]) - set(there)
        assert len(absent) == (3 if row["template"] == "sound_at" else 1)
        assert not any(are_alike(option, text) for option in absent for text in there)


def test_wrong_words_are_in_the_right_language_and_not_in_the_clip(plans):
    def reworded(event):
        code = event.checksum
        return replace(event, corrections={"transcription": f"{code[:4]} {code[4:8]} {code[8:12]}."})

    own = [replace(plan, events=tuple(map(reworded, plan.events))) for plan in list(plans.values())[:40]]
    asked = [
        one for one in multiple_choice(list(planned_scenes(own)), 0) if one.template.name == "what_is_said"
    ]
    languages = {text_of(e): e.label("language") for plan in own for e in plan.events if e.layer == "speech"}
    assert asked
    for one in asked:
        [turn] = [e for e in own[one.clip].events if text_of(e) in one.choices]
        assert text_of(turn) == one.fact.answer
        assert turn.start_sample < float(one.fact.names[0]) * own[one.clip].sample_rate < turn.end_sample
        assert {languages[choice] for choice in one.choices} == {turn.label("language")}


def test_no_other_question_names_a_sound_whose_presence_is_asked(rows):
    by_clip = defaultdict(list)
    for row in rows:
        by_clip[row["clip_id"]].append(row)
    pairs = [pair for own in by_clip.values() for two in combinations(own, 2) for pair in (two, two[::-1])]
    pairs = [(one, other) for one, other in pairs if one["template"] in ("sound_at", "absent_sound")]
    assert len(pairs) > 30
    for one, other in pairs:
        for option in one["choices"]:
            assert option not in other["choices"]
            assert everyday_phrase(option) not in other["question"]


def test_the_files_are_a_corpus_in_which_no_letter_pays(scenes, folder, rows):
    assert sg.check_corpus("choices", folder).ok
    assert {f"audio/{path.name}" for path in (folder / "audio").iterdir()} == {row["audio"] for row in rows}
    assert (folder / rows[0]["audio"]).read_bytes() == (
        scenes / f"clips/{rows[0]['clip_id']}.wav"
    ).read_bytes()
    assert len(rows) > 2.5 * 200
    assert all(2 <= len(row["choices"]) <= 4 and row["evidence"][0]["piece"] for row in rows)
    assert not any("the sound “" in row["question"] for row in rows)
    assert len({row["question"][:12] for row in rows if row["template"] == "sound_at"}) == 3
    letters = Counter(row["choices"].index(row["answer"]) for row in rows if len(row["choices"]) == 4)
    assert max(letters.values()) < 0.3 * letters.total()
    assert all(len(template.phrasings) > 1 for template in TEMPLATES)


@pytest.mark.parametrize(
    ("caption", "phrase"),
    [
        ("crying_baby", "the crying baby"),
        ("sea_waves", "the sea waves"),
        ("The sound of a pair of open scissors", "the pair of open scissors"),
        ("A small dog barks loudly.", "the small dog barking loudly"),
        ("Birds chirp", "the birds chirping"),
        ("An engine idles", "the engine idling"),
        ("A tap drips", "the tap dripping"),
        ("Steam hisses", "the steam hissing"),
        ("A man juggles", "the sound described as “A man juggles”"),
        ("Rain is falling", "the sound described as “Rain is falling”"),
    ],
)
def test_a_sound_is_named_as_a_person_would(caption, phrase):
    assert everyday_phrase(caption) == phrase


def dog(*segments, **fields):
    bounds = segments[0][0], segments[-1][1]
    plain = Heard(0, "sound_event", *bounds, "dog", None, None, False, True, segments, None, False)
    return replace(plain, **fields)


def answers(template, *events):
    return [fact.answer for fact in template.find(AudibleScene(0, None, 0.5, events, 0, 30))]


def test_barks_of_one_recording_count_once_and_a_doubtful_pause_is_not_asked():
    barks = dog((1, 1.3), (2, 2.3), (3, 3.3))
    assert answers(listening.how_often, barks) == ["1"]
    assert answers(listening.how_often, barks, dog((4, 5))) == ["1"]
    assert answers(listening.how_often, barks, dog((9, 10))) == ["2"]
    for doubtful in (dog((5.3, 6)), dog((9, 10), clear=False), dog((9, 10), text="puppy")):
        assert not answers(listening.how_often, barks, doubtful)


def test_a_length_is_asked_only_if_faint_ends_leave_it_the_same():
    assert answers(listening.how_long, dog((1, 5), faded_s=0.5)) == ["about 4 seconds"]
    for doubtful in (dog((1, 5), faded_s=1.2), dog((1, 5), snr_db=3), dog((1, 2), (4, 5)), dog((1, 3.9))):
        assert not answers(listening.how_long, doubtful)


def test_speech_and_backgrounds_rule_out_options(plans):
    plan = plans["clip_000"]

    def lacks(caption, **labels):
        piece = replace(plan.events[0], layer="background", labels=labels)
        background = Background(pieces=(piece,), level_db=-30, seed=0)
        acoustics = Acoustics(room=None, telephone=False, noise=None, background=background, tail_samples=0)
        [scene] = scenes_of(replace(plan, acoustics=acoustics), 0)
        return scene.lacks(dog((0, 1), text=caption))

    assert lacks("rooster", description="sea_waves")
    assert not lacks("rooster", description="hens")
    assert not lacks("A woman talks", description="sea_waves")
    assert not lacks("rooster")


def test_a_faulty_template_is_named(make_scenes, tmp_path):
    split = make_scenes(4)

    def error(*templates, layout="choices"):
        with pytest.raises(sg.SoundscapeError) as raised:
            sg.questions(split, tmp_path / "out", layout=layout, templates=templates)
        return str(raised.value)

    def mine(scene):
        yield sg.Fact("ab"[scene.clip % 2], scene.turns)

    def stray(scene):
        yield sg.Fact("c", scene.turns, options=("a", "b"))

    assert "decorated with" in error(mine)
    assert "mine can't fill 'Is {0}?'" in error(sg.question_template("Is {0}?")(mine))
    assert "stray answers 'c'" in error(sg.question_template("Which?")(stray))
    assert "already is a template" in error(listening.louder)
    assert 'Only layout="choices"' in error(listening.louder, layout="iq2-qa")
    with pytest.raises(sg.SoundscapeError, match="its wording"):
        sg.question_template(mine)
