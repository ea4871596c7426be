"""A transcription as the words that were said, however they were written.

Digits are spelt out, rather than words turned into digits, so that a word's form doesn't depend on its
neighbours: a transcript gives the same words wherever it is cut. Reward keeps the plainer `words`.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from soundscape_gen.formats.words import without_tags, words

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_CHINESE = frozenset({"zh", "yue"})
_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_DIGIT = re.compile(r"\d")
_DOTLESS_I = str.maketrans("Iİ", "ıi")

_DECIMAL_POINT_LANGUAGES = frozenset({"en", "zh", "yue", "ja", "ko", "th", "hi", "he", "ms", "fil", "ta"})
# With the first digit outside the alternatives, `re` skips ahead to it.
_NUMBER_WITH_POINT = re.compile(r"(\d(?:\d{0,2}(?:,\d{3})+(?!\d)|\d*))(?:\.(\d+))?")
_NUMBER_WITH_COMMA = re.compile(r"(\d(?:\d{0,2}(?:[. ]\d{3})+(?!\d)|\d*))(?:[.,](\d+))?")
# unicode-rbnf can't spell a fraction in most languages, so it is read digit by digit after this word.
_DECIMAL_WORDS = {
    "en": "point", "zh": "点", "yue": "点", "ja": "点", "de": "komma", "nl": "komma", "sv": "komma",
    "fr": "virgule", "es": "coma", "it": "virgola", "pt": "vírgula",
}  # fmt: skip
_YEARS_IN_HUNDREDS = frozenset({"en", "de", "nl", "sv"})
_MAX_DIGITS = 12  # A longer number is read digit by digit.

_ENGLISH_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")
_ENGLISH_ORDINAL = re.compile(r"\b(\d{1,9})(?:st|nd|rd|th)\b")
_ENGLISH_MONEY = re.compile(r"([$€£])(\d+(?:[.,]\d+)*(?: (?:thousand|million|billion|trillion)\b)?)")
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound"}
_ENGLISH_SCALE = re.compile(r"\b(a )?(hundred|thousand|million|billion)( and)?\b")


def normalised_words(text: str, language: str | None) -> list[str]:
    """`words`, with numbers spelt out, simplified Chinese characters and the language's own lower case.

    English also has its contractions and common abbreviations expanded, and American spelling.
    Without a language, a text is taken as Japanese or Chinese by its script, and otherwise as English.
    """
    text = unicodedata.normalize("NFKC", without_tags(text))
    stated = language.replace("_", "-").partition("-")[0].lower() if language else None
    language = stated or _language_by_script(text)
    if language in ("tr", "az"):
        text = text.translate(_DOTLESS_I)
    if language == "en":
        text = _english(text.lower())
    elif _DIGIT.search(text):
        text = _spelt_numbers(text, language)
    if language in _CHINESE:
        text = _simplifier()(text).replace("〇", "零")
    # Soft hyphens, and the zero-width spaces that part Thai numerals.
    return words(text.replace("\u00ad", "").replace("\u200b", ""), stated)


def _language_by_script(text: str) -> str:
    return "ja" if _KANA.search(text) else "zh" if _HAN.search(text) else "en"


def _english(text: str) -> str:
    if _DIGIT.search(text):
        text = _ENGLISH_MONEY.sub(lambda m: f"{m[2]} {_CURRENCIES[m[1]]}{'s' * (m[2] != '1')}", text)
        text = _ENGLISH_ORDINAL.sub(lambda m: _spelt(m[1], "en", "spellout-ordinal"), text)
        text = _spelt_numbers(text.replace("%", " percent"), "en")
    if "hundred" in text or "thousand" in text or "illion" in text:
        text = _ENGLISH_SCALE.sub(lambda m: f"one {m[2]}" if m[1] else m[2], text)
    return " ".join(map(_english_token, text.replace("’", "'").split(" ")))


@lru_cache(maxsize=2**17)
def _english_token(token: str) -> str:
    """What stands between two spaces: most often a word, with any punctuation."""
    return _ENGLISH_WORD.sub(lambda m: _english_word(m[0]), token)


@lru_cache(maxsize=2**17)
def _english_word(word: str) -> str:
    # A word at a time, so that it can be cached. Whisper drops "um" and "mhm", which may be a whole turn.
    return _whisper_normaliser()(word).strip() or word


def _spelt_numbers(text: str, language: str) -> str:
    if _speller(language) is None:
        return text

    def spelt(number: re.Match[str]) -> str:
        whole, fraction = "".join(filter(str.isdecimal, number[1])), number[2] or ""
        four_digits = len(number[0]) == len(whole) == 4
        chinese_year = four_digits and language in _CHINESE and "年" in text[number.end() : number.end() + 2]
        if len(whole) > _MAX_DIGITS or not int(whole[0]) or chinese_year:
            said = [_spelt(digit, language) for digit in whole]
        elif four_digits and language in _YEARS_IN_HUNDREDS and 1100 <= int(whole) < 2100:
            said = [_spelt(whole, language, "spellout-numbering-year")]
        else:
            said = [_spelt(whole, language)]
        if fraction:
            said += [_DECIMAL_WORDS.get(language, ""), *(_spelt(digit, language) for digit in fraction)]
        return f" {' '.join(said)} "

    return (_NUMBER_WITH_POINT if language in _DECIMAL_POINT_LANGUAGES else _NUMBER_WITH_COMMA).sub(
        spelt, text
    )


@lru_cache(maxsize=2**14)
def _spelt(number: str, language: str, rules: str = "spellout-numbering") -> str:
    from unicode_rbnf.engine import RbnfError

    speller = _speller(language)
    assert speller is not None
    try:
        return speller.format_number(int(number), ruleset_names=[rules]).text
    except RbnfError:  # Not every language has a rule for every number. It stays in digits on both sides.
        return number


@cache
def _speller(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s").convert


@cache
def _whisper_normaliser() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normaliser = EnglishTextNormalizer()
    normaliser.standardize_numbers = str  # It would turn the words back into digits.
    return normaliser  # type: ignore[no-any-return]
