"""Clips and their events, as keys and predictions both hold them."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from soundscape_gen.languages import language_code


class _NoFields(Mapping[str, Any]):
    """An empty mapping that events can share. Unlike a MappingProxyType, it can be pickled."""

    def __getitem__(self, name: str) -> Any:
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "{}"


class Event(NamedTuple):
    """A UAAP event; a tuple, since scoring makes millions. A predicted time that can't be read is NaN."""

    type: str
    start_time: float
    end_time: float
    transcription: str | None = None
    speaker_id: str | None = None
    language: str | None = None
    emotion: str | None = None
    age: str | None = None
    gender: str | None = None
    voice_timbre: str | None = None
    speaking_style: str | None = None
    vocal_burst: str | None = None
    description: str | None = None
    loudness: str | None = None
    # A key's fields that UAAP doesn't define.
    extra: Mapping[str, Any] = _NoFields()

    @property
    def caption(self) -> str:
        if self.type == "speech":
            fields = self.emotion, self.speaking_style
        elif self.type == "vocal_burst":
            fields = self.vocal_burst, self.emotion
        else:
            return (self.description or "").strip()
        return ". ".join([stripped for text in fields if text and (stripped := text.strip())])

    def to_dict(self) -> dict[str, Any]:
        """The UAAP fields that it has."""
        return {
            name: None if isinstance(value, float) and math.isnan(value) else value
            for name, value in zip(self._fields[:-1], self, strict=False)
            if value is not None
        }


LABELS: tuple[str, ...] = Event._fields[3:-1]


@dataclass(frozen=True)
class Clip:
    clip_id: str
    duration: float | None
    events: tuple[Event, ...]
    audio: str | None
    # Every other field of the key, such as num_speakers and languages.
    extra: Mapping[str, Any]


def labels_of(fields: Mapping[str, Any], convert: Callable[[str, object], str | None]) -> list[Any]:
    """An event's values of LABELS. Any that isn't text, ready to use, goes through `convert`."""
    values = list(map(fields.get, LABELS))
    try:
        "".join([value for value in values if value is not None]).encode()
    except (TypeError, UnicodeEncodeError):
        return [
            None if value is None else convert(name, value)
            for name, value in zip(LABELS, values, strict=True)
        ]
    return values


def plain_label(label: str | None) -> str:
    """'Very loud' and 'very-loud' are very_loud."""
    return "_".join((label or "").casefold().replace("-", " ").split())


@lru_cache(maxsize=256)
def plain_language(language: str | None) -> str:
    return language_code(language or "")
