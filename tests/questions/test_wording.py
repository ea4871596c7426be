from collections import defaultdict
from dataclasses import replace

import pytest

from soundscape_gen.questions.scenes import scenes_of
from soundscape_gen.questions.templates import sound_order, sound_overlap, who_bursts
from soundscape_gen.questions.wording import are_alike, quotations, sound_phrase
from soundscape_gen.split.layout import read_plans


@pytest.mark.parametrize(
    ("caption", "phrase"),
    [
        ("The sound of a goat", "the sound of “a goat”"),
        ("The audio features the sounds of rain. It is a clean recording.", "the sound of “rain”"),
        ("A dog barks.", "the sound “A dog barks”"),
        ("sea_waves", "the sound “sea waves”"),
    ],
)
def test_a_sound_is_named_once(caption, phrase):
    assert sound_phrase(caption) == phrase


@pytest.mark.parametrize(
    ("text", "language", "quotes"),
    [
        ("Well. Ask Mr. Lee at the desk. Is he in?", "en", ["Ask Mr. Lee at the desk", "Is he in?"]),
        ("so " * 20 + "it ends, and " + "on " * 30, "en", ["so " * 20 + "it ends"]),
        ("on " * 30, "en", []),
        ("今天下雨。我们不出门。", "zh", ["今天下雨", "我们不出门"]),
    ],
)
def test_a_quotation_is_a_whole_sentence_or_clause(text, language, quotes):
    assert list(quotations(text, language)) == quotes


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("a goat", "The sound of a mountaingoat", True),
        ("a camel", "a dromedary", True),
        ("Something mooing", "Two bulls", True),
        ("Hands clapping", "Applause", True),
        ("a goat", "The sound of a hammer", False),
        ("a scrambled signal", "a ram", False),
    ],
)
def test_sounds_that_a_listener_would_confuse(one, other, alike):
    assert are_alike(one, other) == alike


def facts(template, plans, **changes):
    """With those fields of every event changed, each by a function of the event."""
    for plan in plans:
        events = [replace(e, **{name: change(e) for name, change in changes.items()}) for e in plan.events]
        for scene in scenes_of(replace(plan, events=tuple(events)), 0):
            yield from template.find(scene)


def test_classes_pauses_and_borrowed_voices_cancel_questions(scenes):
    plans = [replace(plan, format_version=2) for plan in list(read_plans(scenes))[:40]]
    assert list(facts(sound_order, plans))
    assert not list(facts(sound_order, plans, labels=lambda event: event.labels | {"class": "one"}))
    assert list(facts(who_bursts, plans))
    assert not list(facts(who_bursts, plans, borrowed_voice=lambda event: True))
    assert {fact.answer for fact in facts(sound_overlap, plans)} == {"yes", "no"}
    paused = facts(sound_overlap, plans, segments=lambda event: ((0, 0.1),))
    assert {fact.answer for fact in paused} == {"no"}


def test_the_choices_leave_no_gap_and_each_is_sometimes_right(scenes, corpus_of):
    right = defaultdict(set)
    for query in corpus_of(scenes, "iq2-qa"):
        right[query.query_type, query.choices].add(query.reference_answer)
    assert all(answers == set(choices) for (_, choices), answers in right.items())
    choices = dict(right.keys())
    assert ",".join(choices["speakers_between"]) in "0,1,2,3,4"
