import math
import re
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

import soundscape_gen as sg
from soundscape_gen.questions import run


@pytest.fixture(scope="module")
def other_scenes(make_scenes):
    """Other clips of the same pieces: all that a guesser could wish to learn from."""
    return make_scenes(200, seed=1)


def asked(split, folder, layout):
    """(template, text, answer) of each question."""
    corpus = sg.questions(split, folder, layout=layout)
    if layout == "soundmind":
        return [(item.extra["template"], item.question, item.label) for item in corpus]
    return [(query.query_type, query.question, query.reference_answer) for query in corpus]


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
    layout, scenes, other_scenes, tmp_path
):
    test = asked(scenes, tmp_path / "test", layout)
    counts = defaultdict(Counter)
    for template, _, answer in test:
        counts[template][answer] += 1
    assert all(len(own) > 1 and len(set(own.values())) == 1 for own in counts.values())
    assert len(test) > 1000
    assert abs(lead_over_chance(asked(other_scenes, tmp_path / "training", layout), test)) < 2.5


def test_without_balancing_the_same_guesser_wins(scenes, other_scenes, tmp_path, monkeypatch):
    monkeypatch.setitem(run._BALANCES, "iq2-qa", lambda questions, stream: list(questions))
    training, test = (
        asked(split, tmp_path / split.parent.name, "iq2-qa") for split in (other_scenes, scenes)
    )
    assert lead_over_chance(training, test) > 5
