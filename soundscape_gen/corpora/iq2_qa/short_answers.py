"""Short answers, such as "before", "2" or "French", which are right or wrong."""

import re
from collections.abc import Sequence
from functools import lru_cache

from soundscape_gen.formats.words import words
from soundscape_gen.languages import ENGLISH_NAMES

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLINGS = {word: str(number) for number, word in enumerate(_NUMBERS)}
_SPELLINGS |= {"none": "0", "1st": "first", "2nd": "second", "3rd": "third", "mandarin": "chinese"}
_MARK = re.compile(r"<answer>|\banswer[\s*_]{0,4}(?:is\b:?|[:：])", re.IGNORECASE)
_LONGEST = 200


def choice_in(reply: str, choices: Sequence[str]) -> str | None:
    """The choice that the reply is, or that follows its last `<answer>`, `Answer:` or `The answer is`.

    A reply that says anything more there, such as two choices, has made none.
    """
    *before, answer = _MARK.split(reply)
    if before:
        answer = re.split(r"\n|</answer>", answer.lstrip(" \t\r\n*_"), maxsplit=1, flags=re.IGNORECASE)[0]
    if len(answer := answer.strip()) > _LONGEST:
        return None
    by_spelling = {plain_answer(choice): choice for choice in choices}
    given = plain_answer(answer)
    return by_spelling.get(given) or by_spelling.get(ENGLISH_NAMES.get(given, "").lower())


@lru_cache(maxsize=1024)
def plain_answer(text: str) -> str:
    """Without regard to case or punctuation, and with numbers as digits."""
    return " ".join(_SPELLINGS.get(word, word) for word in words(text)) or text.strip()
