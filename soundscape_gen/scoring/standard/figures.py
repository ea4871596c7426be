"""`--standard`: the field's own figures, on events as the RTTM, SegLST and DCASE exports have them."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from soundscape_gen.errors import SoundscapeError, suggestion
from soundscape_gen.formats.key import SEGMENTS, TEXT_FIELDS, Event
from soundscape_gen.formats.key_file import by_segment
from soundscape_gen.formats.timed_labels.events import class_name, stated_angles
from soundscape_gen.formats.timed_labels.seld import sources_of
from soundscape_gen.formats.times import merged
from soundscape_gen.formats.uaap import EVENT_TYPES, plain_label, plain_language
from soundscape_gen.scoring.intervals import in_order_of_id, intervals, ratios, summed_by
from soundscape_gen.scoring.matching import TimeSpan
from soundscape_gen.scoring.normalise import normalised_words
from soundscape_gen.scoring.predictions.events import exportable
from soundscape_gen.scoring.reward import ClipResult
from soundscape_gen.scoring.scope import Scope
from soundscape_gen.scoring.score import OF_DIRECTIONS, ItemResult, Score
from soundscape_gen.scoring.standard.detection import event_f1_parts, segment_f1_parts
from soundscape_gen.scoring.standard.diarisation import Turn, diarisation_errors
from soundscape_gen.scoring.standard.localisation import located
from soundscape_gen.scoring.standard.transcription import Utterance, speaker_word_errors
from soundscape_gen.split.reader import SplitClip, SplitReader

FIGURES = ("der", "cpwer", "tcpwer", "segment_f1", "event_f1", "detection_error")
# With this many guesses for each source, the nearest of them says little.
_FLOOD = 2
_CLASS = "class"
# A system may label an event's pauses or leave them out, so the key is read in both ways.
_LABELS = ("segments", "events")


class StandardTally:
    """Give it each clip's result, in the order of the keys, and then the score to add the figures to."""

    def __init__(self, reader: SplitReader, classes: str | None, scope: Scope) -> None:
        self._scope = scope
        self._field = _CLASS if classes is None else _checked_field(reader, classes)
        self._clips = reader.clips()
        self._labelled_classes = {*EVENT_TYPES, *(" ".join(name.split()) for _, name in scope.classes)}
        self._classes_by_name = {class_name(name): name for _, name in sorted(scope.classes)}
        self._ids: list[str] = []
        self._numbers = array("d")
        self._key_classes: set[str] = set()
        self._predicted_classes: set[str] = set()
        self._has_directions = False
        self._true_frames = self._guessed_frames = 0

    def add(self, result: ItemResult) -> None:
        assert isinstance(result, ClipResult)
        clip = next(clip for clip in self._clips if clip.key.clip_id == result.clip.clip_id)
        key = clip.completed_key()
        scope, name = self._scope, key.clip_id
        key = replace(key, events=tuple(event for event in key.events if event.type in scope.types_of(name)))
        predicted = exportable(result.predicted)
        classed = list(map(self._with_field, _with_planned_classes(predicted, clip)))
        guessed = self._by_class(name, classed)
        self._predicted_classes.update(guessed)
        if scope.classes and self._field == _CLASS:
            guessed = {label: spans for label, spans in guessed.items() if label in self._labelled_classes}
        untimed, timed, words = speaker_word_errors(*_utterances(scope.cropped(name, key.events), predicted))
        scored = scope.spans_of(name)
        class_of, angles = partial(_class_of, field=self._field), stated_angles(key.events)
        placed = sources_of((event for event in classed if class_of(event) in guessed), class_of)
        self._has_directions |= bool(angles)
        self._ids.append(name)
        for events in (by_segment(key).events, key.events):
            true = self._by_class(name, scope.cropped(name, events))
            # Uncropped, since the collars lie around the turns' own edges.
            speech = diarisation_errors(
                _turns(events),
                _turns(predicted),
                [(0, key.duration or math.inf)] if scored is None else scored,
            )
            self._numbers.extend(speech[:2] if scope.has_field(name, "speech", "speaker_id") else (0, 0))
            self._numbers.extend((untimed, words, timed, words))
            self._numbers.extend((*segment_f1_parts(true, guessed), *event_f1_parts(true, guessed)))
            self._numbers.extend(speech[2:])
            found = located(sources_of(scope.cropped(name, events), class_of), placed, len(angles) == 1)
            self._numbers.extend(found.parts)
        self._true_frames += found.true
        self._guessed_frames += found.guessed
        self._key_classes.update(true)

    def added_to(self, score: Score) -> Score:
        both = in_order_of_id(self._ids, self._numbers)
        names = FIGURES + OF_DIRECTIONS * self._has_directions
        values, count = ratios(both), len(FIGURES + OF_DIRECTIONS)
        # One choice for the whole split, so that each figure is its reference tool's on one of two files.
        is_whole = [_is_better(name, values[count + at], values[at]) for at, name in enumerate(names)]
        parts = both[:, [at + count * whole for at, whole in enumerate(is_whole)]]
        bounds = intervals(summed_by(score.scenes, parts) if score.scenes else parts, score.seed)
        fields = {
            "standard": dict(zip(names, ratios(parts), strict=True)),
            "standard_ci95": {name: ends and list(ends) for name, ends in zip(names, bounds, strict=True)},
            "standard_classes": self._field,
            "standard_labels": {name: _LABELS[whole] for name, whole in zip(names, is_whole, strict=True)},
        }
        return replace(score, standard=fields, warnings=(*score.warnings, *self._warnings()))

    def _by_class(self, clip_id: str, events: Iterable[Event]) -> dict[str, list[TimeSpan]]:
        """Merged, as `export dcase` writes them. Labelled classes stay apart, as in their file."""
        spans: defaultdict[str, list[TimeSpan]] = defaultdict(list)
        for event in events:
            start_s, end_s = round(event.start_time, 3), round(event.end_time, 3)
            if end_s > start_s:
                spans[_class_of(event, self._field)].append((start_s, end_s))
        has_speakers = self._scope.has_field(clip_id, "speech", "speaker_id")
        is_as_given = self._scope.classes and self._field == _CLASS and not has_speakers
        return {name: sorted(own) if is_as_given else merged(own) for name, own in spans.items()}

    def _with_field(self, guess: Event) -> Event:
        """A detector's label stands for whichever column of the keys holds the classes.

        So does a caption that is just the name of a labelled class, as `annotate` asks for.
        """
        label = guess.extra.get(_CLASS)
        if self._classes_by_name and not label:
            label = self._classes_by_name.get(class_name(guess.caption))
        return guess._replace(extra={self._field: label, **guess.extra}) if label else guess

    def _warnings(self) -> Iterator[str]:
        true, guessed = (names - set(EVENT_TYPES) for names in (self._key_classes, self._predicted_classes))
        if self._predicted_classes and (true or guessed) and not true & guessed:
            yield (
                f"The keys and the predictions have no {self._field} in common, such as "
                f"{min(true or guessed)!r:.60}, which lowers "
                f"{'seld_f1, ' * self._has_directions}segment_f1 and event_f1. "
                "Name another field with --classes, such as type."
            )
        if self._true_frames and not self._guessed_frames:
            yield 'No predicted event has an "azimuth", so seld_f1 is 0 and there is no direction_error.'
        elif self._guessed_frames > _FLOOD * self._true_frames > 0:
            yield (
                f"The predictions place {self._guessed_frames / self._true_frames:.1f} sources for each in "
                "the keys. direction_error counts only the nearest, so judge by seld_f1."
            )


def _is_better(figure: str, value: float | None, other: float | None) -> bool:
    if value is None or other is None:
        return value is not None
    return value > other if figure.endswith("f1") else value < other


def _with_planned_classes(predicted: Iterable[Event], clip: SplitClip) -> Iterator[Event]:
    """Where only the plan has an event's class, the key's own words for that event name it."""
    planned = {
        (event.type, event.caption, event.transcription): {_CLASS: completed.extra[_CLASS]}
        for event, completed in zip(clip.key.events, clip.completed_key().events, strict=True)
        if _CLASS in completed.extra and _CLASS not in event.extra
    }
    for guess in predicted:
        named = planned.get((guess.type, guess.caption, guess.transcription), {})
        yield guess._replace(extra={**named, **guess.extra})


def _checked_field(reader: SplitReader, field: str) -> str:
    known = {"type"}
    for key in reader.completed_keys():
        for event in key.events:
            known.update(name for name, value in {**event.labels, **event.extra}.items() if value is not None)
        known.discard(SEGMENTS)
        if field in known:
            return field
    raise SoundscapeError(
        f"--classes: no event in {reader.path} has a {field!r}. {suggestion(field, sorted(known))}"
    )


def _class_of(event: Event, field: str) -> str:
    value = getattr(event, field) if field == "type" or field in TEXT_FIELDS else event.extra.get(field)
    name = " ".join(str("" if value is None else value).split())
    # In a prediction, a class such as AudioSet's "Music" is read as the type.
    return name if plain_label(name) not in ("", event.type) else event.type


def _turns(events: Iterable[Event]) -> list[Turn]:
    return [(*event.span, _speaker(event)) for event in events if event.type == "speech"]


def _speaker(event: Event) -> str:
    return "_".join((event.speaker_id or "unknown").split())


def _utterances(key: Sequence[Event], predicted: Sequence[Event]) -> tuple[list[Utterance], list[Utterance]]:
    speech = [event for event in key if event.type == "speech"]
    guesses = [event for event in predicted if event.type == "speech"]
    return (
        [_utterance(event, event.language) for event in speech],
        list(map(_utterance, guesses, _languages(guesses, speech))),
    )


def _utterance(event: Event, language: str | None) -> Utterance:
    words = normalised_words(event.transcription or "", plain_language(language))
    return Utterance(*event.span, _speaker(event), words)


def _languages(guesses: Sequence[Event], speech: Sequence[Event]) -> Iterator[str | None]:
    """Its own if the key has that too, or else the nearest turn's: both sides must split words alike."""
    spoken = {plain_language(turn.language) for turn in speech}
    turns = sorted(speech, key=lambda turn: turn.start_time)
    starts_s = [turn.start_time for turn in turns]
    reach_s = list(accumulate((turn.end_time for turn in turns), max))
    for guess in guesses:
        own = plain_language(guess.language)
        if not speech or (own and own in spoken):
            yield own
            continue
        # The turns that overlap it, the next one, and those from the one that ended last before it.
        ended = bisect_left(reach_s, guess.start_time)
        first = bisect_left(reach_s, reach_s[ended - 1]) if ended else 0
        following = min(bisect_right(starts_s, guess.end_time), len(turns) - 1)
        near = turns[first : bisect_right(starts_s, starts_s[following])]
        yield min(near, key=partial(_distance_s, guess=guess)).language


def _distance_s(turn: Event, guess: Event) -> tuple[float, float]:
    """The gap, which is negative for an overlap; then how far their edges lie apart."""
    gap_s = max(turn.start_time, guess.start_time) - min(turn.end_time, guess.end_time)
    return gap_s, abs(turn.start_time - guess.start_time) + abs(turn.end_time - guess.end_time)
