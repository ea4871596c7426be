"""A record's values: finding one by a name as people write it, and telling a placeholder from a label."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from soundscape_gen.formats.table import plain_name
from soundscape_gen.formats.text import encodable
from soundscape_gen.formats.words import without_corpus_tags

ABSENT: Any = object()


def lookup(record: Mapping[str, Any], path: str) -> Any:
    """The value at a dotted path, or ABSENT. A name may itself hold dots, as `Flash 2.0 Annotation` does."""
    if path in record:
        return record[path]
    wanted = plain_name(path)
    for key, value in record.items():
        name = plain_name(key)
        if name == wanted:
            return value
        if "." in wanted and isinstance(value, Mapping) and wanted.startswith(f"{name}."):
            found = lookup(value, wanted[len(name) + 1 :])
            if found is not ABSENT:
                return found
    return ABSENT


def paths(record: Mapping[str, Any], depth: int = 3) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, Mapping) and value and depth > 1:
            yield from (f"{key}.{inner}" for inner in paths(value, depth - 1))
        else:
            yield key


def as_text(value: Any) -> str | None:
    """None for what is empty or can't be a label."""
    if isinstance(value, str):
        text = value.strip()
        return (text if text.isascii() else encodable(text, "?")) or None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, list):
        return (
            ", ".join(filter(None, (as_text(item) for item in value if not isinstance(item, list)))) or None
        )
    return None


def as_number(value: Any) -> float | None:
    """Also with a decimal comma, unless that could be a thousands mark."""
    text = as_text(value) or ""
    if re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})|-?0,\d+", text):
        text = text.replace(",", ".")
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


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
