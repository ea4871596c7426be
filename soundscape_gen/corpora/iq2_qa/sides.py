"""Cut an answer into statements, and tell to which side of the debate it gives each."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

Side = Literal["for", "against"]
OTHER: dict[Side, Side] = {"for": "against", "against": "for"}

_TEAM = r"(?:side|team|panel|bench|camp|speakers?|debaters?|panell?ists?)"
_PEOPLE = rf"(?:those|people|ones|{_TEAM})(?: who(?: are| were)?| that(?: is| was)?)?"
_ARGUING = r"(?: (?:argu|speak|spok|debat)\w{0,3})?"
_MOTION = r"(?:the|this) (?:motion|resolution|proposition|proposal)"
_OWNED = rf"(?:{_MOTION}'s )?"
_OF_MOTION = rf"(?: (?:of|to) {_MOTION}| {_TEAM})?"


def _names(word: str, stances: str, adjectives: str, nouns: str) -> str:
    return "|".join(
        [
            rf"(?:{_PEOPLE}{_ARGUING} )?(?:{stances}) {_MOTION}",
            rf"{_PEOPLE}{_ARGUING} (?:{stances})(?: it)?(?! (?:the|an?)\b)",
            rf"(?:{word}|{adjectives})(?:[- ]motion)?[- ]{_TEAM}",
            rf"{_OWNED}(?:{nouns}){_OF_MOTION}",
            rf"(?-i:{word.upper()})",
            rf"(?:{word}|{adjectives})(?= ?[:)])",
        ]
    )


_FOR = _names(
    "for",
    r"for|in favou?r(?: of)?|in support(?: of)?|(?:support|back|defend|favou?r)(?:ing|ed|s)?",
    "pro|affirmative|proposition|proposing|supporting",
    "proponents?|supporters|advocates|backers|defenders|proposers?|(?<=the )(?:affirmative|proposition)",
)
_AGAINST = _names(
    "against",
    r"against|opposed(?: to)?|in opposition(?: to)?|oppos(?:ing|es?)|reject(?:ing|ed|s)?",
    "con|anti|negative|opposition|opposing",
    r"opponents?|opposers|critics|detractors|s[kc]eptics|opposition|(?<=the )negative(?= \w+ed\b)",
)
_RELATIVE = rf"other {_TEAM}|their (?:opponents?|rivals|critics)"
_NEITHER = rf"(?:both|neither|each|two) {_TEAM}s?|moderator|audience"
_MENTION = re.compile(
    rf"\b(?:(?P<other>{_RELATIVE})|(?P<neither>{_NEITHER})|(?P<for>{_FOR})|(?P<against>{_AGAINST}))\b(?:'s?)?",
    re.IGNORECASE,
)
_ARTICLE = r"(?:(?:the|an?|one) )?(?:(?:speakers?|debaters?|members?) (?:on|from|of|for) (?:the )?)?\Z"
# What stands before a side that begins to speak in mid-sentence, and before one that is only spoken of.
_OPENS = re.compile(
    rf"(?:[,:(—–]|\s-|\b(?:while|whilst|whereas|but|and|yet|which|though|although|then|when|by)) ?{_ARTICLE}",
    re.IGNORECASE,
)
_SPOKEN_OF = re.compile(
    r"\b(?:(?<!according )to|with|unlike|against|despite|(?:rebut|counter|reject|dismiss|challeng|attack"
    rf"|accus|answer|address|refut|disput|criticis|criticiz)\w{{0,4}}) {_ARTICLE}",
    re.IGNORECASE,
)
# A side may also be named after what it said: "…, according to the proponents, and …".
_CREDITED = re.compile(rf"\b(?:according to|by|said|argued|for|of|from) {_ARTICLE}", re.IGNORECASE)
_TURN = re.compile(r",? (?:while|whilst|whereas|but)\b|, and\b", re.IGNORECASE)
_LOOK_BACK = 60
_SENTENCE_END = re.compile(r"(?<=[.!?;])[)\]]?\s|\n")
# Markdown and quotation marks, but not apostrophes.
_DECORATION = re.compile(r"""[*_`#"“”‘]|(?<!\w)'|'(?!\w)""")
_QUOTATION = re.compile(r'“[^“”]*”|"[^"]*"')
_FILLER = re.compile(r"\b(?:the|an?|while|whereas|but|and|however|then)\b|[\W\d]", re.IGNORECASE)


class Statement(NamedTuple):
    """Its text lacks the names of the sides. `side` is None for what is given to neither, or to both."""

    side: Side | None
    text: str


# Each text meets several others. Callers leave the list as it is.
@lru_cache(maxsize=64)
def statements(answer: str) -> list[Statement]:
    """A clause belongs to the side that is its subject, or else to the side of the clause before it."""
    found = []
    side: Side | None = None
    for sentence in _sentences(answer):
        speakers = _speakers(sentence)
        starts = [0, *(mention.start() for mention in speakers[1:])]
        for number, (start, end) in enumerate(zip(starts, [*starts[1:], None], strict=True)):
            if speakers:
                side = _side_of(speakers[number], side)
            text = " ".join(_MENTION.sub(" ", sentence[start:end]).split())
            if _FILLER.sub("", text):
                found.append(Statement(side, text))
    return found


def side_asked_about(question: str) -> Side | None:
    """The one side that a question's last sentence names, outside its quotations."""
    last = _SENTENCE_END.split(_QUOTATION.sub("", question).strip())[-1]
    named = {_side_of(mention, None) for mention in _MENTION.finditer(last)}
    return named.pop() if len(named) == 1 else None


def _sentences(answer: str) -> Iterator[str]:
    """A clause that ends by crediting a side counts as a sentence."""
    for raw in _SENTENCE_END.split(_DECORATION.sub("", answer.replace("’", "'"))):
        sentence, start = " ".join(raw.split()), 0
        for mention in _MENTION.finditer(sentence):
            if _TURN.match(sentence, mention.end()) and _CREDITED.search(_before(mention)):
                yield sentence[start : mention.end()]
                start = mention.end()
        yield sentence[start:]


def _before(mention: re.Match[str]) -> str:
    return mention.string[max(0, mention.start() - _LOOK_BACK) : mention.start()]


def _speakers(sentence: str) -> list[re.Match[str]]:
    speakers: list[re.Match[str]] = []
    for mention in _MENTION.finditer(sentence):
        before = _before(mention)
        # "Both sides" or "the audience" in a side's own sentence is part of what that side says.
        if speakers or mention.lastgroup == "neither":
            if _OPENS.search(before) if mention.lastgroup != "neither" else before.lower() in ("", "the "):
                speakers.append(mention)
        elif not _SPOKEN_OF.search(before):
            speakers.append(mention)
    return speakers


def _side_of(mention: re.Match[str], current: Side | None) -> Side | None:
    if mention.lastgroup == "neither":
        return None
    if mention.lastgroup == "other":
        return OTHER[current] if current else None
    return "for" if mention.lastgroup == "for" else "against"
