"""On plans alone, of clips that are made up here: benchmarks/questions.py does the same with real pools."""

from collections import Counter

import pytest

from soundscape_gen.formats.rng import Rng
from soundscape_gen.questions import templates
from soundscape_gen.questions.balance import as_claims, as_queries, candidates
from soundscape_gen.questions.scenes import MARGIN_S, AudibleScene, Heard
from soundscape_gen.questions.templates import Fact, Template
from tests.questions.guesser import guess, unbalanced

SOUNDS = ("dog", "bell", "siren", "thunder", "engine", "frog")


def made_up(clip, least=8):
    rng, events, speakers, at_s = Rng(clip), [], {}, 0.0
    for number in range(rng.integer(least, least + 6)):
        start_s = at_s + 0.6 + rng.random()
        at_s = start_s + 0.3 + rng.random()
        if rng.random() < 0.3:
            layer, text, speaker = "sound_event", SOUNDS[rng.integer(0, 5)], None
        else:
            speaker = speakers.setdefault(rng.integer(0, 3), len(speakers) + 1)
            layer, text = "speech", f"Line {number} here."
        span = start_s, at_s
        events.append(Heard(number, layer, *span, text, "en", speaker, True, True, (span,), None, False))
    return AudibleScene(clip, None, MARGIN_S, tuple(events), 0, at_s + 1)


@pytest.fixture(scope="module")
def scenes():
    return [made_up(clip) for clip in range(700)]


def found(find, scenes):
    template = find if isinstance(find, Template) else Template("own", find, (), 1, "own")
    return [one for scene in scenes for one in candidates(template, scene, Rng(scene.clip))]


def share_right(rule, questions):
    return sum(rule(one.fact.about[0], one.scene) == one.fact.answer for one in questions) / len(questions)


def no_in_the_first_turn(turn, scene):
    return "no" if turn is scene.turns[0] else "yes"


def before_in_the_first_half(turn, scene):
    return "before" if turn.start_s < scene.end_s / 2 else "after"


def order(scene, is_asked=lambda *_: True):
    for turn in scene.turns:
        for sound in (one for one in scene.events if one.layer != "speech" and is_asked(scene, turn, one)):
            answer = "before" if turn.number < sound.number else "after"
            yield Fact(answer, [turn, sound], (turn.text,), (turn, sound))


def test_the_first_turn_and_the_first_half_say_nothing(scenes):
    replies = found(templates.speaker_replies, scenes)
    assert share_right(no_in_the_first_turn, replies) > 0.6
    assert share_right(no_in_the_first_turn, as_queries(replies, Rng())) == pytest.approx(0.5, abs=0.05)
    long = [made_up(clip, least=30) for clip in range(200)]
    assert share_right(before_in_the_first_half, found(order, long)) > 0.7
    orders = as_queries(found(lambda scene: order(scene, templates.are_near), long), Rng())
    assert len(orders) > 150
    assert share_right(before_in_the_first_half, orders) == pytest.approx(0.5, abs=0.05)


def likely_a_dog(scene):
    """Each question has options of its own, and the dog is right more often than its share."""
    options = tuple(Rng(scene.clip, "options").shuffled(SOUNDS)[:4])
    yield Fact("dog" if "dog" in options and scene.clip % 2 else options[0], [], options=options)


@pytest.mark.parametrize("find", [templates.speaker_replies, likely_a_dog])
def test_a_classifier_finds_shortcuts_only_before_balancing(find, scenes):
    questions = found(find, scenes)
    before, after = (guess(one, trees=10) for one in (unbalanced(questions), as_queries(questions, Rng())))
    assert before.accuracy > before.chance + 0.15
    assert after.accuracy < after.chance + 0.05
    assert after.count > 300


def test_a_clue_is_found_that_tells_only_together_with_another(scenes):
    def crossed(scene):
        first = scene.events[0]
        is_yes = (first.start_s < 1.1) == (len(scene.events) < 11)
        yield Fact("yes" if is_yes else "no", [first], about=(first, None))

    assert as_queries(found(crossed, scenes), Rng()) == []


def test_a_template_that_cannot_be_fair_is_left_out(scenes):
    def first_of_three(scene):
        three = tuple(Rng(scene.clip, "three").shuffled(scene.events)[:3])
        yield Fact(str(three.index(min(three, key=lambda one: one.number))), three, about=three)

    assert as_queries(found(first_of_three, scenes), Rng()) == []


def test_each_answer_is_as_often_right_and_each_claim_as_often_true(scenes):
    questions = found(templates.count_speakers, scenes)
    counts = Counter(one.fact.answer for one in as_queries(questions, Rng()))
    assert len(counts) > 1 == len(set(counts.values()))
    claims = Counter((one.claimed, one.claimed == one.fact.answer) for one in as_claims(questions, Rng()))
    assert all(abs(claims[answer, True] - claims[answer, False]) <= 2 for answer in counts)
    assert min(claims.values()) > 20
