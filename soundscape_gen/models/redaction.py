"""Keep keys out of messages and files. Servers and libraries repeat them in their errors."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from soundscape_gen.formats.text import encodable
from soundscape_gen.models.completions import ChatReply

BLANK = "[key]"

# Servers that check no key are often given a word such as EMPTY, which a model may also say.
_SHORTEST_REAL_KEY = 8
_SECRET_FIELD = re.compile(r"api[_-]?key|secret|password|authorization|(?:access|auth|session)_token", re.I)
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.I)
_LABELLED_KEY = re.compile(r"(\bBearer |[?&](?:[\w-]{0,20}(?:key|token)|sig|code)=)[^\s&'\"<]{8,}", re.I)
_LONGEST_QUOTE = 300


def environment_secrets() -> list[str]:
    values = (value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
    return [value for value in values if len(value) >= _SHORTEST_REAL_KEY]


def secret_fields(fields: Mapping[str, Any]) -> list[str]:
    """The values of those, at any depth, that are named like a key. Gateways take a provider's key so."""
    found = []
    for name, value in fields.items():
        if isinstance(value, Mapping):
            found += secret_fields(value)
        elif isinstance(value, str) and value and _SECRET_FIELD.search(name):
            found.append(value)
    return found


def without_secret_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    def shown(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return without_secret_fields(value)
        return BLANK if secret_fields({name: value}) else value

    return {name: shown(name, value) for name, value in fields.items()}


def quoted(text: str, secrets: Iterable[str]) -> str:
    """Someone else's words on one short line."""
    text = " ".join(_LABELLED_KEY.sub(rf"\1{BLANK}", _blanked(text, secrets)).split())
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def redacted(reply: ChatReply, secrets: Iterable[str]) -> ChatReply:
    real = [secret for secret in secrets if len(secret) >= _SHORTEST_REAL_KEY]
    names = ("finish_reason", "model", "system_fingerprint", "provider")
    labels: dict[str, Any] = {name: quoted(text, real) for name in names if (text := getattr(reply, name))}
    return replace(reply, text=_blanked(reply.text, real), **labels)


def _blanked(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, BLANK)
    return encodable(text, "?")
