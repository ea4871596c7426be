"""A text as the words by which it is compared with another."""

import re
import unicodedata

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
