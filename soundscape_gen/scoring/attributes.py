"""The `attributes` part of the training reward: the fields that the prompt asks for and `skill` ignores."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from statistics import fmean

from soundscape_gen.formats.key import Event
from soundscape_gen.formats.labels import normal_label
from soundscape_gen.formats.uaap import AGE_GROUPS, LOUDNESS_DB, plain_label
from soundscape_gen.formats.versions import FORMAT_VERSION, FORMATS
from soundscape_gen.formats.words import plain_words
from soundscape_gen.scoring.skill.matching import Matching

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
