"""A model's answers in words, for the corpora that ask questions."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.problems import ProblemLog, RefusedError
from soundscape_gen.formats.text import encodable
from soundscape_gen.scoring.predictions import loose_json
from soundscape_gen.scoring.predictions.chat_replies import unwrapped
from soundscape_gen.scoring.predictions.files import Predictions, Reply, find_replies

_FIELDS = ("prediction", "transcript")


class Answer(NamedTuple):
    """What a model wrote, and the transcript of what it said aloud. It has at least one of them."""

    where: str
    text: str | None
    transcript: str | None
    # Of the audio and the question that it answers, as `annotate` writes it.
    input_sha256: str | None = None

    @property
    def given(self) -> str:
        """A spoken answer is scored from its transcript."""
        return self.transcript if self.transcript is not None else self.text or ""


def read_answers(
    predictions: Predictions, ids: Mapping[str, str], id_fields: tuple[str, ...], log: ProblemLog
) -> dict[str, Answer]:
    """Each answered item's answer by id. `ids` maps every name that an item goes by to its id."""
    replies = find_replies(predictions, ids, id_fields, log)
    answers = {}
    for item_id, reply in replies.items():
        try:
            text, transcript, input_sha256 = map(_as_text, _values(reply, id_fields, log))
        except RefusedError as error:
            log.add(error.kind, reply.where, f"{error.message} It counts as unanswered.")
            continue
        if text is not None or transcript is not None:
            answers[item_id] = Answer(reply.where, text, transcript, input_sha256)
    if log.counts["missing_prediction"] == len(replies):
        raise SoundscapeError(
            f'{next(iter(replies.values())).where}: no record has a "prediction". '
            f'Write each as {{"{id_fields[0]}": ..., "prediction": ...}}.'
        )
    if not answers and log.problems:
        seen = next(iter(replies.values())).format or "Python values"
        raise SoundscapeError(f"No reply can be read ({len(replies):,} found, as {seen}). {log.problems[0]}")
    return answers


def _values(reply: Reply, id_fields: tuple[str, ...], log: ProblemLog) -> list[object]:
    value = reply.read()
    if isinstance(value, str):
        value = _unpacked(value, id_fields, log)
    value = unwrapped(value)
    if not isinstance(value, Mapping) or value.keys().isdisjoint((*_FIELDS, *id_fields)):
        return [value, None, None]
    if value.keys().isdisjoint(_FIELDS):
        raise RefusedError("missing_prediction", 'it has no "prediction".')
    return [value.get(name) for name in (*_FIELDS, "input_sha256")]


def _unpacked(text: str, id_fields: tuple[str, ...], log: ProblemLog) -> object:
    """The value that a text spells as JSON, or else the text."""
    stripped = text.strip()
    try:
        return loose_json.loads(stripped, log.repairs)
    except ValueError:
        spans = loose_json.fields(stripped)
        if spans.keys().isdisjoint((*_FIELDS, *id_fields)):
            return text
        log.repairs["broken_json"] += 1
        return {
            name: loose_json.string_content(stripped[span.start : span.end].strip())
            for name, span in spans.items()
        }


def _as_text(value: object) -> str | None:
    if value is None or (isinstance(value, float) and value != value):  # pandas writes NaN for no value.
        return None
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):  # From batch_decode.
        value = value[0]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    is_structure = isinstance(value, list | dict)
    return encodable(json.dumps(value, ensure_ascii=False, default=str) if is_structure else str(value))
