"""What a record of predictions says of itself: its item, and whether it is a reply or a single event."""

from collections.abc import Mapping
from typing import Any

from soundscape_gen.scoring import loose_json
from soundscape_gen.scoring.chat_replies import requested_file
from soundscape_gen.scoring.field_names import START_FIELDS, WHOLE_REPLY_FIELDS

# It stands for a value in a record that isn't valid JSON.
UNPARSED = object()


def fields_of(record: str, id_fields: tuple[str, ...]) -> dict[str, Any]:
    """Of a record that isn't valid JSON, only the ids have their values."""
    if not record.startswith("{"):
        return {}
    try:
        fields: dict[str, Any] = loose_json.loads(record)[0]
    except (ValueError, loose_json.TooDeepError):
        spans = loose_json.fields(record, loose_json.TextSpan(0, len(record), closed=False))
        fields = dict.fromkeys(spans, UNPARSED) | {
            name: loose_json.string_content(record[span.start : span.end].strip())
            for name, span in spans.items()
            if name in id_fields and span.closed
        }
    return fields


def item_name(fields: Mapping[str, Any], id_fields: tuple[str, ...]) -> str | None:
    for name in id_fields:
        # The `id` of a line of OpenAI's batch results is their own.
        value = fields.get("custom_id", fields.get(name)) if name == "id" else fields.get(name)
        if isinstance(value, dict):  # A column of audio.
            value = value.get("path")
        if type(value) in (str, int):
            return str(value)
    return uri if isinstance(uri := requested_file(fields), str) else None


def is_event(fields: Mapping[str, Any]) -> bool:
    """SegLST may have words without times."""
    names = fields.keys()
    return names.isdisjoint(WHOLE_REPLY_FIELDS) and not names.isdisjoint((*START_FIELDS, "words"))


def batch_format(fields: Mapping[str, Any]) -> str | None:
    if "custom_id" in fields:
        return "OpenAI batch results"
    return "Gemini batch results" if "response" in fields and fields.keys() & ("key", "request") else None
