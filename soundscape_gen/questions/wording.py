"""How a question names a sound, and which words of a turn it quotes."""

import re
from collections.abc import Iterator

from soundscape_gen.formats.words import words

_PREAMBLE = re.compile(
    r"(?:(?:the|this) (?:audio|clip|recording)(?: clip)? (?:features|contains|captures|consists of|is of) )?"
    r"(?:(?:this is |it is )?(?:(?:the|an?) )?(?:sounds?|noises?|recording|audio) of )?",
    re.IGNORECASE,
)
# Not after an initial or a title, such as "J." or "Mrs.".
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b[MDSJ][rst]\.)(?<!\b(?:Mrs|Sra|Mme)\.)(?<!\.\.)(?<=[.!?])\s+(?![a-z])|(?<=[。！？])"
)
_CLAUSE_END = re.compile(r"(?<=[,;:])\s+|(?<=[，；])")
_QUOTED_WORDS = range(3, 26)
_EDGES = " .…,;:。，；"


def sound_name(caption: str) -> str:
    """Its first sentence, without an opening such as "The sound of"."""
    return _split_caption(caption)[1]


def sound_phrase(caption: str) -> str:
    """Such as `the sound of “a goat”`, or `the sound “A dog barks”`."""
    preamble, name = _split_caption(caption)
    return f"the sound of “{name}”" if preamble else f"the sound “{name}”"


def quotations(transcription: str, language: str | None) -> Iterator[str]:
    """Its whole sentences, and the whole clauses of those that are too long."""
    for sentence in _SENTENCE_END.split(transcription):
        is_long = len(words(sentence, language)) > _QUOTED_WORDS[-1]
        for part in _CLAUSE_END.split(sentence) if is_long else [sentence]:
            if len(words(part, language)) in _QUOTED_WORDS:
                yield _quotable(part)


def _split_caption(caption: str) -> tuple[str, str]:
    sentence = _quotable(_SENTENCE_END.split(caption.replace("_", " "))[0])
    preamble = _PREAMBLE.match(sentence)
    assert preamble
    return preamble[0], sentence[preamble.end() :]


def _quotable(text: str) -> str:
    """Without quotation marks of its own, whose other half may lie outside it."""
    return re.sub('["“”]', "", text).strip(_EDGES)
