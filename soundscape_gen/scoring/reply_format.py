"""The `format` part of the training reward: whether a reply is written as the prompt asks."""

import json
import math
import re
from collections.abc import Collection

from soundscape_gen.formats.key import EVENT_FIELDS, TEXT_FIELDS, Event, Key
from soundscape_gen.formats.uaap import AGE_GROUPS, EVENT_TYPES, GENDERS, LOUDNESS_DB
from soundscape_gen.scoring.predictions.chat_replies import unwrapped
from soundscape_gen.scoring.predictions.events import Prediction, exportable
from soundscape_gen.scoring.predictions.reply_text import without_thinking

_PATTERNS = {
    "speaker_id": TEXT_FIELDS["speaker_id"].pattern,
    "language": "[a-z]{2,3}",
    "gender": "|".join(GENDERS),
    "age": "|".join(AGE_GROUPS),
    "loudness": "|".join(LOUDNESS_DB),
}
# The prompt rounds the clip's length.
_PAST_THE_END_S = 0.2
# Room for indentation, and for the fields and events that a key lacks.
_TIMES_THE_KEY, _SPARE_CHARACTERS = 3, 1_000


def format_penalty(reply: object, prediction: Prediction, clip: Key, *, is_complete: bool = True) -> float:
    """From −1 to 0, so that valid output alone earns nothing.

    An entry counts half if it can be read, and half if it stands as asked in a reply that is one JSON list.
    A repeat counts nothing. Junk can hide in a valid field, so a reply far longer than the key loses too,
    unless the key is only what was labelled.
    """
    if not prediction.is_readable:
        return -1.0
    if not (count := len(prediction.events) + prediction.untimed) and clip.events:
        return -1.0  # Or else the safest reply would be to list nothing.
    text = _text(reply)
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        entries = None
    is_list = isinstance(entries, list) and len(entries) == count
    if count:
        readable = len({event[:-1] for event in exportable(prediction.events)})
        own = {field for event in clip.events for field in event.labels.items()}
        names = set(EVENT_FIELDS).union(*(event.extra for event in clip.events))
        end_s = (clip.duration or math.inf) + _PAST_THE_END_S
        exact = sum(_is_as_asked(entry, names, own, end_s) for entry in entries) if is_list else 0
        valid = (readable + min(readable, exact)) / (2 * count)
    else:
        valid = 1.0 if is_list else 0.5
    if not is_complete:
        return valid - 1
    key_text = json.dumps([{**event.extra, **event.to_dict()} for event in clip.events], default=str)
    return valid * min(1.0, (_TIMES_THE_KEY * len(key_text) + _SPARE_CHARACTERS) / (len(text) or 1)) - 1


def _text(reply: object) -> str:
    """Without the thoughts that a reasoning model puts before its answer."""
    content = unwrapped(reply)
    if isinstance(content, str):
        answer = without_thinking(content)
        is_preceded = not content.lstrip().startswith(answer) and content.rstrip().endswith(answer)
        return content[content.rindex(answer) :] if is_preceded else content
    if isinstance(content, list | tuple):
        content = [entry.to_dict() if isinstance(entry, Event) else entry for entry in content]
    return json.dumps(content, skipkeys=True, default=str)


def _is_as_asked(
    entry: object, names: Collection[str], own: Collection[tuple[str, str | None]], end_s: float
) -> bool:
    """The key's `own` values are right, even where the prompt doesn't offer them."""
    if not isinstance(entry, dict) or entry.get("type") not in EVENT_TYPES or entry.keys() - names:
        return False
    start, end = entry.get("start_time", ""), entry.get("end_time", "")
    if not ({type(start), type(end)} <= {int, float} and 0 <= start < end <= end_s):
        return False
    return all(
        isinstance(value, str)
        and ((name, value) in own or re.fullmatch(_PATTERNS.get(name) or "(?s).*", value))
        for name, value in entry.items()
        if name in TEXT_FIELDS and value is not None
    )
