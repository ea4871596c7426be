"""Word errors between a key's transcription and a predicted one."""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

# <en>, <zh-CN>, <zh_Hans_CN> and Whisper's <|en|>.
LANGUAGE_TAG = re.compile(r"<\|?[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,3}\|?>")
UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "km", "my"})


class _Punctuation(dict[int, int | None]):
    """A table for str.translate that fills as characters are met: all of Unicode would take 0.3 s."""

    def __missing__(self, code: int) -> int:
        self[code] = new = ord(" ") if unicodedata.category(chr(code))[0] in "PS" else code
        return new


_PUNCTUATION = _Punctuation({ord("'"): None, ord("’"): None})


def words(text: str, language: str | None = None) -> list[str]:
    """The words that WER compares; in a language written without spaces, the characters.

    Language tags are dropped, then: NFKC, casefold, apostrophes deleted, punctuation and symbols
    turned into spaces. Combining marks stay.
    """
    text = unicodedata.normalize("NFKC", LANGUAGE_TAG.sub(" ", text))
    spaced = text.casefold().translate(_PUNCTUATION).split()
    return list("".join(spaced)) if language in UNSPACED_LANGUAGES else spaced


def word_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """Substitutions + deletions + insertions: jiwer's count, from the routine that jiwer itself calls."""
    return Levenshtein.distance(reference, hypothesis)
