"""The parts of the training reward.

`skill` is that of `score`, for one reply. `attributes` takes the fields that the prompt asks for and `skill`
ignores. `format` is whether the reply is written as the prompt asks.
"""

import json
import logging
import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from statistics import fmean

from soundscape_gen.formats.key import EVENT_FIELDS, TEXT_FIELDS, Event, Key
from soundscape_gen.formats.labels import normal_label
from soundscape_gen.formats.uaap import AGE_GROUPS, EVENT_TYPES, GENDERS, LOUDNESS_DB, plain_label
from soundscape_gen.formats.versions import FORMAT_VERSION, FORMATS
from soundscape_gen.formats.words import plain_words
from soundscape_gen.models.embedders import Embedder
from soundscape_gen.scoring.predictions.chat_replies import unwrapped
from soundscape_gen.scoring.predictions.events import Prediction, exportable
from soundscape_gen.scoring.predictions.reply_text import without_thinking
from soundscape_gen.scoring.skill import chance
from soundscape_gen.scoring.skill.matching import Matching, Trial, corrected, match, match_by_chance
from soundscape_gen.scoring.skill.moments import Timeline, timeline
from soundscape_gen.scoring.split_scorer import SplitScorer

log = logging.getLogger(__name__)
# Fewer than `score` takes, since matching them is most of what a reply costs.
_NEIGHBOURS = 5


class Listening:
    """It keeps a sample of the split's keys, and never reads the split again."""

    def __init__(self, split: SplitScorer, embedder: Embedder) -> None:
        self._ranker = split.caption_ranker(embedder)
        self._scenes = split.scenes()
        self._scope = scope = split._scope
        sample = (scope.spliced(scope.key(key)) for key in split.sample(chance.MAX_SAMPLE))
        keys = sorted(sample, key=lambda key: (key.duration_s, key.digest()))
        self._keys = [(key, timeline(key.events, key.duration_s)) for key in keys]
        self._durations_s = [key.duration_s for key in keys]
        self._attributes = Attributes(event for key in keys for event in key.events)
        plans, warnings = split.plan_facts
        for warning in warnings:
            log.warning("%s The reward takes every clip to have noise.", warning)
        quiet = plans.without_noise
        # By content, since a stream's clips have the same ids as a split's. None stands for every clip.
        self._without_noise = (
            None if len(quiet) >= len(split) else {key.digest() for key in split if key.clip_id in quiet}
        )

    def __call__(self, clip: Key, reply: Prediction) -> dict[str, float]:
        """Under 0 where the reply fits other clips better. Cut off there, guessing would pay on average."""
        has_noise = self._without_noise is not None and clip.digest() not in self._without_noise
        noise = self._ranker.background_noise(reply.events, clip.events) if has_noise else set()
        if not clip.events:
            is_right = reply.is_readable and len(reply.events) + reply.untimed == len(noise)
            return {"skill": float(is_right), "attributes": 0.0}
        prediction = timeline(reply.events, clip.duration_s, untimed=reply.untimed, left_out=noise)
        (own,) = match([Trial(timeline(clip.events, clip.duration_s), prediction)], self._ranker)
        others = self._neighbours(clip)
        elsewhere = match_by_chance([(timed, prediction) for _, timed in others], self._ranker)

        def beyond_chance(figure: Callable[[Sequence[Event], Matching], float]) -> float:
            # A mean of clips, as the reward is. With a ratio of sums, sparse clips would pay a guesser.
            found = [
                figure(key.events, matching) for (key, _), matching in zip(others, elsewhere, strict=True)
            ]
            return max(-1.0, corrected(figure(clip.events, own), fmean(found or [0])) or 0.0)

        return {
            "skill": beyond_chance(lambda _, matching: matching.earned / (matching.possible or 1)),
            "attributes": beyond_chance(self._attributes.of_reply(reply.events)),
        }

    def _neighbours(self, clip: Key) -> list[tuple[Key, Timeline]]:
        duration_s, scene = clip.duration_s, self._scenes.get(clip.clip_id)
        first, end = bisect_left(self._durations_s, duration_s), bisect_right(self._durations_s, duration_s)
        # Among clips of one length, each gets other neighbours, so that a policy can't learn to avoid them.
        at = first + int.from_bytes(clip.digest()[:4]) % max(1, end - first)
        nearest = (self._keys[index] for index in chance.nearest_first(self._durations_s, duration_s, at))
        others = (
            (key, timed)
            for key, timed in nearest
            if not _is_same(key, clip)
            and (scene is None or scene != self._scenes.get(key.clip_id))
            and self._scope.labelling_of(key.clip_id) == self._scope.labelling_of(clip.clip_id)
        )
        return list(islice(others, _NEIGHBOURS))


def _is_same(key: Key, other: Key) -> bool:
    """Further fields don't count, since a dataset's row may lack them."""
    return [event[:-1] for event in key.events] == [event[:-1] for event in other.events]


_ATTRIBUTES = {
    "speech": ("language", "gender", "age", "voice_timbre"),
    "vocal_burst": ("speaker_id",),
    "sound_event": ("loudness",),
    "music": ("loudness",),
}
_SCALES: dict[str, list[str]] = {"age": list(AGE_GROUPS), "loudness": list(LOUDNESS_DB)}
_MOST_VALUES = 256
# Where nearly every clip is in English, "en" must still beat null, and one slip mustn't outweigh all else.
_MOST_BY_CHANCE = 0.8
# So that an event counts even where only its stretched times meet another clip's.
_LEAST_SHARED_S = 0.01

# A value, as a set of which two can share a part. It is empty where the value isn't known.
Value = frozenset[str]


class Attributes:
    """A value earns 1 if it is right, and on average 0 if it is guessed, as does null."""

    def __init__(self, sample: Iterable[Event]) -> None:
        counts: defaultdict[tuple[str, str], Counter[Value]] = defaultdict(Counter)
        for event in sample:
            for name, value in _known(event):
                counts[event.type, name][value] += 1
        self._values = {field: dict(found.most_common(_MOST_VALUES)) for field, found in counts.items()}

    def of_reply(self, predicted: Sequence[Event]) -> Callable[[Sequence[Event], Matching], float]:
        """Its F-measure against a key. An event's fields count as far as the event itself was heard."""
        by_chance = cache(self._by_chance)

        def credit(kind: str, name: str, true: Value, text: str | None) -> float:
            chance = by_chance(kind, name, said := _value(name, text))
            return (_likeness(true, said) - chance) / (1 - chance)

        def f_measure(key: Sequence[Event], matching: Matching) -> float:
            earned, possible = 0.0, len(matching.false)
            speakers = _renaming(key, predicted, matching)
            for index, true in enumerate(key):
                if not (known := list(_known(true))):
                    continue
                possible += 1
                if heard := matching.matches.get(index):
                    guesses = [predicted[at] for at in heard.predicted]
                    guesses = [
                        g._replace(speaker_id=speakers.get(g.speaker_id, g.speaker_id)) for g in guesses
                    ]
                    credits = [
                        fmean([credit(true.type, name, value, getattr(guess, name)) for name, value in known])
                        for guess in guesses
                    ]
                    earned += 2 * heard.score * fmean(credits, [_shared_s(true, guess) for guess in guesses])
                    possible += 1
            return earned / (possible or 1)

        return f_measure

    def _by_chance(self, kind: str, name: str, said: Value) -> float:
        counts = self._values.get((kind, name), {})
        total = sum([count * _likeness(true, said) for true, count in counts.items()])
        return min(_MOST_BY_CHANCE, total / (sum(counts.values()) or 1))


def _known(event: Event) -> Iterator[tuple[str, Value]]:
    return (
        (name, value) for name in _ATTRIBUTES[event.type] if (value := _value(name, getattr(event, name)))
    )


@lru_cache(maxsize=4096)
def _value(name: str, text: str | None) -> Value:
    label = normal_label(name, text, FORMATS[FORMAT_VERSION])
    if not label or label == "unclear":
        return frozenset()
    if name == "voice_timbre":
        return frozenset(plain_words(label))
    if (label := plain_label(label)) in (scale := _SCALES.get(name, [])):
        # Its two edges, so that the next step of the scale is half right.
        return frozenset({f"edge {scale.index(label)}", f"edge {scale.index(label) + 1}"})
    return frozenset({label})


def _likeness(true: Value, said: Value) -> float:
    return 2 * len(true & said) / (len(true) + len(said))


def _shared_s(true: Event, guess: Event) -> float:
    return max(_LEAST_SHARED_S, min(true.end_time, guess.end_time) - max(true.start_time, guess.start_time))


def _renaming(
    key: Sequence[Event], predicted: Sequence[Event], matching: Matching
) -> dict[str | None, str | None]:
    """Whose turns each predicted speaker mostly has, so that a laugh can be given to the same voice."""
    together_s: defaultdict[tuple[str, str | None], float] = defaultdict(float)
    for index, heard in matching.matches.items():
        for guess in (predicted[at] for at in heard.predicted):
            if guess.type == "speech" and guess.speaker_id:
                together_s[guess.speaker_id, key[index].speaker_id] += _shared_s(key[index], guess)
    return dict(sorted(together_s, key=together_s.__getitem__))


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
