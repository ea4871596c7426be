"""Score only what a system attempts, and of real recordings only what was labelled."""

import json
import math
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, Self

import numpy as np
from xxhash import xxh3_64_hexdigest

from soundscape_gen.errors import SoundscapeError, listing, suggestion
from soundscape_gen.formats.key import TEXT_FIELDS, Event, Key
from soundscape_gen.formats.labelled import Labelled, Span, without
from soundscape_gen.formats.times import merged
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.formats.words import spaced_apart, words
from soundscape_gen.models.lexical import FUNCTION_WORDS

# Labels of one may be what a model files under the other, as with laughter.
_FILED_ALIKE = frozenset({"vocal_burst", "sound_event"})
_ENDING = re.compile(r"(?<=\w{3})(?:ing|e[dsr]|ers|e|(?<!s)s)$")
_TRUE_OF_ANY = FUNCTION_WORDS | {"sound", "sounds", "noise", "background", "other"}


def class_of(event: Event) -> str | None:
    name = event.extra.get("class")
    return name if isinstance(name, str) else None


def labelled_classes(events: Iterable[Event]) -> set[tuple[str, str]]:
    """Each type and class of sound."""
    return {(e.type, name) for e in events if e.type != "speech" and (name := class_of(e))}


@lru_cache(maxsize=4096)
def _stems(text: str) -> frozenset[str]:
    return frozenset(_ENDING.sub("", word) for word in words(text))


@dataclass(frozen=True)
class Scope:
    # None for all, and then a predicted event of an unknown type counts too, unless there are labels.
    types: tuple[str, ...] | None = None
    words_only: bool = False
    # None for all.
    clips: frozenset[str] | None = None
    # None where the keys are complete.
    labelled: Labelled | None = None
    # Each type and class, where the labels are classes. Sounds of any other class were not labelled.
    classes: frozenset[tuple[str, str]] = frozenset()
    # The times at which words count, for each clip in which only some turns were transcribed.
    transcribed: Mapping[str, tuple[Span, ...]] = field(default_factory=dict)

    def narrowed(self, types: Sequence[str] | None, words_only: bool, clips: frozenset[str] | None) -> Self:
        whole = replace(self, types=None, words_only=words_only, clips=clips)
        if types is None:
            return whole
        listed = ",".join([types] if isinstance(types, str) else types)
        names = [name.strip().lower() for name in listed.split(",")]
        for name in names:
            if name not in EVENT_TYPES:
                raise SoundscapeError(f"--types: there is no type {name!r}. {suggestion(name, EVENT_TYPES)}")
        known = self.labelled.types if self.labelled else EVENT_TYPES
        if not (chosen := tuple(kind for kind in known if kind in names)):
            raise SoundscapeError(f"--types: only {listing(known)} was labelled. Choose among those.")
        return whole if self.labelled and chosen == known else replace(whole, types=chosen)

    def describe(self) -> dict[str, str]:
        """The fields by which a result names what it covers. A whole score has none."""
        fields = {
            "types": ",".join(self.types or (self.labelled.types if self.labelled else ())),
            "speech_scored_on": "words only" if self.words_only else "",
            "clips_scored": "" if self.clips is None else "answered only",
        }
        if labelled := self.labelled:
            each = (f"{kind} ({', '.join(('times', *names))})" for kind, names in labelled.fields.items())
            fields["labelled"] = "; ".join(each)
            fields["labelled_classes"] = listing(sorted({name for _, name in self.classes}), most=12)
            if labelled.times or labelled.partly:
                # The checksum keeps results on other stretches of the same keys from being ranked together.
                checksum = xxh3_64_hexdigest(json.dumps(labelled.to_json(), sort_keys=True).encode())[:8]
                total_s = sum(end - start for spans in labelled.times.values() for start, end in spans)
                parts = f"{total_s:,.1f} s in {len(labelled.times):,} of the clips"
                fields["labelled_parts"] = f"{parts if labelled.times else 'differ by clip'} ({checksum})"
        return {name: value for name, value in fields.items() if value}

    def has_clip(self, clip_id: str) -> bool:
        return self.clips is None or clip_id in self.clips

    def has_field(self, clip_id: str, kind: str, name: str) -> bool:
        return self.labelled is None or name in self.labelled.fields_of(clip_id).get(kind, ())

    def types_of(self, clip_id: str) -> Collection[str]:
        known = self.labelled.fields_of(clip_id) if self.labelled else EVENT_TYPES
        return [kind for kind in known if self.types is None or kind in self.types]

    def spans_of(self, clip_id: str) -> tuple[Span, ...] | None:
        """None for the whole clip."""
        return self.labelled.times.get(clip_id) if self.labelled else None

    def labelling_of(self, clip_id: str) -> Hashable:
        """An answer is tried for chance only on clips that were labelled alike."""
        return self.labelled and tuple(self.labelled.fields_of(clip_id).items())

    def indices(self, key: Key) -> Sequence[int]:
        """The place in the whole key of each event that `key` keeps. One that is cut in two stands twice."""
        if self.types is None and self.labelled is None:
            return range(len(key.events))
        types = self.types_of(key.clip_id)
        kept = ((index, event) for index, event in enumerate(key.events) if event.type in types)
        return [index for index, event in kept for _ in self.cropped(key.clip_id, [event])]

    def key(self, key: Key) -> Key:
        if self.types is None and not self.words_only and self.labelled is None:
            return key
        types = self.types_of(key.clip_id)
        events = (
            event._replace(emotion=None, speaking_style=None)
            if self.words_only and event.type == "speech"
            else event
            for event in self.cropped(key.clip_id, key.events)
            if event.type in types
        )
        return replace(key, duration=key.duration_s, events=tuple(events))

    def predicted(self, clip_id: str, events: Sequence[Event]) -> Sequence[Event]:
        """Those that count. The others earn nothing and cost nothing, so none is a free guess."""
        if self.labelled is None:
            return events if self.types is None else [event for event in events if event.type in self.types]
        types, fields = self.types_of(clip_id), self.labelled.fields_of(clip_id)
        kept = [event for event in events if self._counts(event, types)]
        if not self.has_field(clip_id, "speech", "transcription"):
            # A word's timestamp may have no length, and then says nothing but the word.
            kept = [e for e in kept if not (e.transcription and e.start_time == e.end_time)]
            if not self.has_field(clip_id, "speech", "speaker_id"):
                kept = _as_one_voice(kept)
        elif spans := self.transcribed.get(clip_id):
            kept = [_with_words_in(event, spans) for event in kept]
        return self.cropped(clip_id, [_with_only(event, fields.get(event.type)) for event in kept])

    def is_of_another_class(self, event: Event) -> bool:
        return event.type in self._typed and bool(event.caption) and not self._names_a_class(event)

    def cropped(self, clip_id: str, events: Sequence[Event]) -> Sequence[Event]:
        spans = self.spans_of(clip_id)
        return events if spans is None else [part for event in events for part in _parts(event, spans)]

    def spliced(self, key: Key) -> Key:
        """Cropped events, with the unlabelled time cut out.

        `skill` lays an answer over other clips. With its own gaps in it, it would earn too little there.
        """
        if not (spans := self.spans_of(key.clip_id)):
            return key
        lengths_s = [0.0, *accumulate(end_s - start_s for start_s, end_s in spans)]
        times_s = np.reshape([event.span for event in key.events], (-1, 2))
        moved = np.interp(times_s, np.ravel(spans), np.repeat(lengths_s, 2)[1:-1]).tolist()
        events = (e._replace(start_time=a, end_time=b) for e, (a, b) in zip(key.events, moved, strict=True))
        return replace(key, duration=lengths_s[-1], events=tuple(events))

    def _counts(self, event: Event, types: Collection[str]) -> bool:
        if event.type in types:
            return not self.is_of_another_class(event)
        is_filed_alike = event.type in _FILED_ALIKE and not _FILED_ALIKE.isdisjoint(types)
        return self.types is None and is_filed_alike and self._names_a_class(event)

    def _names_a_class(self, event: Event) -> bool:
        """Whether a predicted sound is of a labelled class. Its words decide, never the clip's key."""
        return not self._class_stems.isdisjoint(_stems(class_of(event) or event.caption))

    @cached_property
    def _class_stems(self) -> frozenset[str]:
        """Beside other words, one in -ing names no class: an engine may be "running" as well as water."""
        stems: set[str] = set()
        for _, name in self.classes:
            telling = [word for word in words(name) if word not in _TRUE_OF_ANY] or words(name)
            stems |= _stems(" ".join([word for word in telling if not word.endswith("ing")] or telling))
        return frozenset(stems)

    @cached_property
    def _typed(self) -> set[str]:
        return {kind for kind, _ in self.classes}


def transcribed_spans(events: Sequence[Event]) -> tuple[Span, ...]:
    """All time but that of turns without words, where no other turn has any. Empty if there is none such."""
    turns = [event for event in events if event.type == "speech"]
    wordless = without(
        merged(turn.span for turn in turns if not turn.transcription),
        [turn.span for turn in turns if turn.transcription],
    )
    return without([(-math.inf, math.inf)], wordless) if wordless else ()


def _with_words_in(event: Event, spans: Sequence[Span]) -> Event:
    if not event.transcription:
        return event
    words = " ".join(part.transcription for part in _parts(event, spans) if part.transcription)
    return event._replace(transcription=words or None)


def _with_only(event: Event, names: Collection[str] | None) -> Event:
    if names is None:
        return event
    blank: dict[str, Any] = {name: None for name in TEXT_FIELDS if name not in names}
    return event._replace(**blank)


def _as_one_voice(events: list[Event]) -> list[Event]:
    """Labels without speakers say only that someone speaks, so two who speak at once are no error."""
    turns = [e for e in events if e.type == "speech" and e.speaker_id and e.start_time < e.end_time]
    if len({turn.speaker_id for turn in turns}) < 2:
        return events
    taken = set(map(id, turns))
    talk = [Event("speech", *span) for span in merged(turn.span for turn in turns)]
    return [*talk, *(event for event in events if id(event) not in taken)]


def _parts(event: Event, spans: Sequence[Span]) -> Iterator[Event]:
    """What lies in the spans. An event without a length stays if it starts in one, or has no times."""
    start_s, end_s = event.span
    if not start_s < end_s:
        if math.isnan(start_s) or any(first_s <= start_s <= last_s for first_s, last_s in spans):
            yield event
        return
    for first_s, last_s in spans:
        if (a := max(start_s, first_s)) < (b := min(end_s, last_s)):
            text = event.transcription
            if text and (a, b) != event.span:
                text = _words_between(text, *((time_s - start_s) / (end_s - start_s) for time_s in (a, b)))
            yield event._replace(start_time=a, end_time=b, transcription=text)


def _words_between(text: str, start: float, end: float) -> str | None:
    """Between these shares of a turn's time, taking each character to last equally long, as tcpWER does."""
    words = spaced_apart(text).split()
    edges = list(accumulate(map(len, words), initial=0))
    middles = ((edge + len(word) / 2) / edges[-1] for edge, word in zip(edges, words, strict=False))
    return " ".join(word for word, at in zip(words, middles, strict=True) if start <= at < end) or None
