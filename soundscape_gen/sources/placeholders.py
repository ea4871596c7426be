"""What corpora and spreadsheets write where a label is not known."""

import re

from soundscape_gen.formats.corpus_tags import without_corpus_tags

_NOTHING = r"n/a|n\.a\.?|nan|tbd|tba|undefined|not[ _-](available|applicable|given|known|specified|set)"
_UNKNOWN = rf"{_NOTHING}|na|nil|null|none|unk|unknown|unspecified|unlabell?ed|missing|todo|x{{3,}}|-1(\.0)?"
_ANY_LABEL = re.compile(rf"{_UNKNOWN}|do_not_wish_to_say|no (caption|description|label)", re.IGNORECASE)
_PLACEHOLDERS = {
    # A numbered name, such as unknown_2, does tell voices apart.
    "speaker": re.compile(
        rf"((speaker|spk)[ _-]?)?({_UNKNOWN}|anon|anonymous|unidentified|various|multiple)"
        r"([ _-]?(speakers?|spk))?",
        re.IGNORECASE,
    ),
    "language": re.compile(rf"{_UNKNOWN}|und|xx|zxx|mis", re.IGNORECASE),
    # "None", "na" and "null" are also things that people say.
    "transcription": re.compile(
        rf"{_NOTHING}|unknown|(?-i:NULL|NA|TODO)|ignore_time_segment_in_scoring|no (transcript(ion)?|text)",
        re.IGNORECASE,
    ),
}


def is_placeholder(label: str, text: str) -> bool:
    # As in <NA>, [unknown] and _unknown_.
    word = text.strip("<>[](){}_ ")
    has_content = any(character.isalnum() for character in word)
    return not has_content or _PLACEHOLDERS.get(label, _ANY_LABEL).fullmatch(word) is not None


def stated_label(label: str, text: str) -> str | None:
    """None for a placeholder. A transcription loses its corpus's tags."""
    if label == "transcription":
        text = without_corpus_tags(text, keep_markup=True)
    return None if is_placeholder(label, text) else text
