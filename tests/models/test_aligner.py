import string
from itertools import groupby, product

import numpy as np
import pytest

from soundscape_gen.models.aligner import best_path, spelling


@pytest.mark.parametrize("tokens", [[1], [1, 2], [1, 1], [2, 1, 1], [1, 2, 1, 2, 1], [1, 1, 2, 2]])
def test_the_path_is_the_likeliest_of_all_that_spell_the_text(tokens):
    scores = np.random.default_rng(len(tokens)).normal(size=(5, 3)).astype(np.float32)
    spell = [one for one in product(range(3), repeat=5) if [n for n, _ in groupby(one) if n] == tokens]
    best = max(spell, key=lambda one: scores[range(5), one].sum(), default=None)
    path = best_path(scores, tokens, 0)
    assert best == (None if path is None else tuple(tokens[n // 2] if n % 2 else 0 for n in path))


@pytest.mark.parametrize(
    ("word", "letters"),
    [
        ("“Don’t!”", "don't"),
        ("'well-known',", "well known"),
        ("Café", "cafe"),
        ("Straße", "strasse"),
        ("42nd", None),
        ("R&D", None),
        ("€", None),
        ("да", None),
    ],
)
def test_a_word_is_spelled_as_it_is_said_or_not_at_all(word, letters):
    assert spelling(word, {*string.ascii_lowercase, "'"}) == letters
