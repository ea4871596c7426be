"""Caption similarity without a model: the cosine of two sets of letter triples."""

from collections.abc import Sequence
from functools import lru_cache
from math import sqrt

from soundscape_gen.formats.words import plain_words

_FUNCTION_WORDS = frozenset(
    {"a", "an", "and", "are", "as", "at", "be", "by", "for", "from", "in", "is", "it", "its", "of", "on"}
    | {"or", "that", "the", "there", "this", "to", "with"}
)
_LONGEST_WORD = 100


class LexicalEmbedder:
    """It sees that "barks" is near "barking", but not that "dog" is near "puppy"."""

    name = "lexical"
    revision = "1"  # Raise it with any change that moves a score.
    prompt = ""

    def cosines(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        triples = {text: _triples(text) for text in {text for pair in pairs for text in pair}}
        sets = ((triples[key], triples[predicted]) for key, predicted in pairs)
        return [len(a & b) / sqrt(len(a) * len(b)) for a, b in sets]


def _triples(text: str) -> set[str]:
    found = set(plain_words(text))
    telling = found - _FUNCTION_WORDS or found or {text}
    # Unspaced text comes as long "words" that seldom recur, and would fill the cache.
    return set().union(*[_recurring(word) if len(word) < _LONGEST_WORD else _cut(word) for word in telling])


def _cut(word: str) -> tuple[str, ...]:
    padded = f" {word} "
    return tuple(padded[at : at + 3] for at in range(max(1, len(word))))


_recurring = lru_cache(maxsize=2**15)(_cut)
