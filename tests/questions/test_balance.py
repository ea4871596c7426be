import math
import re
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

import pytest

from soundscape_gen.questions import run
from soundscape_gen.questions.layouts import entailment_text, query_text
from soundscape_gen.split.layout import read_plans


@pytest.fixture(scope="module")
def other_scenes(make_scenes):
    """Other clips of the same pieces: all that a guesser could wish to learn from."""
    return make_scenes(200, seed=1)


def written(corpus):
    """(template, text, answer) of each question."""
    if corpus.name == "soundmind":
        return [(item.extra["template"], item.question, item.label) for item in corpus]
    return [(query.query_type, query.question, query.reference_answer) for query in corpus]


def asked(split, layout):
    """The same, without writing a corpus."""
    questions = run.ask(plans_of(split), layout, seed=0)
    if layout == "soundmind":
        return [
            (one.template.name, entailment_text(one), one.claimed == one.fact.answer) for one in questions
        ]
    return [(one.template.name, query_text(one), one.fact.answer) for one in questions]


@cache
def plans_of(split):
    return list(read_plans(split))


@cache
def features(text):
    words = re.findall(r"“.*?”|\w+", text)
    return {text, *words, *pairwise(words), *enumerate(words)}


def lead_over_chance(training, test):
    """In standard deviations, of naive Bayes on each template's words, their pairs and their places."""
    sizes, seen = defaultdict(Counter), Counter()
    for template, text, answer in training:
        sizes[template][answer] += 1
        seen.update((template, answer, feature) for feature in features(text))
    choices = {template: {answer for own, _, answer in test if own == template} for template in sizes}
    lead = variance = 0
    for template, text, answer in test:
        own = features(text)
        odds = {
            guess: math.log(size)
            + sum(math.log((seen[template, guess, one] + 1) / (size + 2)) for one in own)
            for guess, size in sizes[template].items()
        }
        chance = 1 / len(choices[template])
        lead += (max(odds, key=odds.get) == answer) - chance
        variance += chance * (1 - chance)
    return lead / math.sqrt(variance)


@pytest.mark.parametrize("layout", ["soundmind", "iq2-qa"])
def test_answers_are_balanced_and_a_guesser_of_the_text_stays_at_chance(
    layout, scenes, other_scenes, corpus_of
):
    test = written(corpus_of(scenes, layout))
    assert test == asked(scenes, layout)
    counts = defaultdict(Counter)
    for template, _, answer in test:
        counts[template][answer] += 1
    assert all(len(own) > 1 and len(set(own.values())) == 1 for own in counts.values())
    assert len(test) > 1000
    assert abs(lead_over_chance(asked(other_scenes, layout), test)) < 2.5


def test_without_balancing_the_same_guesser_wins(scenes, other_scenes, monkeypatch):
    monkeypatch.setitem(run._BALANCES, "iq2-qa", lambda questions, stream: list(questions))
    training, test = (asked(split, "iq2-qa") for split in (other_scenes, scenes))
    assert lead_over_chance(training, test) > 5
