"""A clip as rows for supervised fine-tuning, for `export sft` and for `stream`.

It is cut into windows, each with the events that are true of it.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from soundscape_gen.annotate.windows import check_window
from soundscape_gen.corpora.corpus import WindowTimes
from soundscape_gen.corpora.soundscape_bench.corpus import TASK, with_directions
from soundscape_gen.corpora.soundscape_bench.targets import Target
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.key_file import words_of
from soundscape_gen.formats.labelled import Labelled, Span, without
from soundscape_gen.formats.plan import Plan
from soundscape_gen.formats.timed_labels.prose import escaped
from soundscape_gen.formats.times import merged
from soundscape_gen.formats.uaap import loudness_label
from soundscape_gen.formats.word_times import Words, text_of
from soundscape_gen.scoring.scope import class_of

UNCUT = (
    "A window can't end inside a turn without word times, a sound or its reverberation, "
    "nor be a mere fraction of a second."
)

# A cut stays this far from an event, since a codec smears its edges.
_MARGIN_S = 0.03
# Where one word runs into the next, this leaves room for a cut that rounds to their boundary.
_SEAM_S = 0.0004
# Less of a bed than this can't be recognised.
_LEAST_HEARD_S = 1
# Without a plan, a sound that fills this share of its clip is a bed.
_BED_SHARE = 0.9


def chat_row(request: str, reply: str, audio: Any) -> dict[str, Any]:
    """As ms-swift and LLaMA-Factory read it."""
    messages = [
        {"role": "user", "content": f"<audio>{escaped(request)}"},
        {"role": "assistant", "content": escaped(reply)},
    ]
    return {"messages": messages, "audios": [audio]}


@dataclass(frozen=True)
class Examples:
    target: Target
    window_s: float | None
    labelled: Labelled | None = None
    # What `annotate` adds to the instruction for this split.
    question: str = ""
    # Those that its keys give.
    angles: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_window(self.window_s)

    def request(self, duration_s: float) -> str:
        prompt = with_directions(self.target.prompt, self.angles)
        return TASK.request(prompt.instruction, self.question, WindowTimes(0, duration_s, True))

    def usable(self, key: Key) -> list[Span]:
        """The stretches of which the key tells."""
        spans = self.labelled.times_of(key.clip_id, key.duration_s) if self.labelled else [(0.0, math.inf)]
        return [(start_s, min(end_s, key.duration_s)) for start_s, end_s in spans]

    def left_out_s(self, key: Key, windows: list[Span]) -> float:
        return round(sum(end_s - start_s for start_s, end_s in without(self.usable(key), windows)), 1)

    def replies(self, key: Key, plan: Plan | None) -> Iterator[tuple[Span, str]]:
        """Each window of a clip, with its right reply."""
        heard, duration_s = soundings(key, plan), round(key.duration_s, 3)
        if self.target.is_transcript:
            if self.labelled and "speech" not in self.labelled.fields_of(key.clip_id):
                return
            heard = [one for one in heard if one.event.type == "speech"]
        for within in self.usable(key):
            for start_s, end_s in choose_windows(heard, within, key.duration_s, self.window_s or math.inf):
                # A key's times are rounded outward, and so may pass its duration.
                events = events_in(heard, (start_s, math.inf if end_s == duration_s else end_s))
                if self.target.is_transcript and not all(event.transcription for event in events):
                    continue
                if (start_s, end_s) == (0, duration_s) or not is_sliver(heard, (start_s, end_s)):
                    yield (start_s, end_s), self.target.reply(events)


class Sounding(NamedTuple):
    """An event, with what a cut has to mind."""

    event: Event
    # Its caption is true of any part of it, so it may be cropped.
    is_steady: bool
    segments: Sequence[Span]
    # How long it can be heard after its end.
    ring_s: float = 0
    level_db: float | None = None
    words: Words = ()


def soundings(key: Key, plan: Plan | None) -> list[Sounding]:
    if plan is None:
        return [
            Sounding(event, _is_steady(event, key), [event.span], words=words_of(event))
            for event in key.events
        ]
    return [
        # Halfway through its tail, a room has fallen by 30 dB.
        Sounding(
            e,
            p.is_bed,
            p.segments or [e.span],
            plan.tail_of(p) / plan.sample_rate / 2,
            p.level_db,
            words_of(e, p.words),
        )
        for e, p in zip(key.events, plan.events, strict=True)
    ]


def _is_steady(event: Event, key: Key) -> bool:
    """A caption may tell of one thing after another, but a class is labelled wherever it sounds."""
    is_bed = event.end_time - event.start_time >= _BED_SHARE * key.duration_s
    is_class = event.description == class_of(event)
    return event.type == "music" or (event.type == "sound_event" and (is_bed or is_class))


def _uncuttable(one: Sounding, longest_s: float) -> list[Span]:
    start_s, end_s = one.event.span
    first_s, last_s = start_s - _MARGIN_S, end_s + one.ring_s + _MARGIN_S
    if one.words and last_s - first_s > longest_s:
        spans = sorted(_phrases(one, longest_s))
        return [(first_s, spans[0][1]), *spans, (spans[-1][0], last_s)]
    if not one.is_steady:
        return [(first_s, last_s)]
    return [(first_s, min(start_s + _LEAST_HEARD_S, end_s)), (max(start_s, end_s - _LEAST_HEARD_S), last_s)]


def _phrases(turn: Sounding, longest_s: float) -> Iterator[Span]:
    """A turn is cut in its pauses. Only where none comes in time, and no room rings, between any words."""
    for first_s, last_s in merged([(a - _MARGIN_S, b + turn.ring_s + _MARGIN_S) for _, a, b in turn.words]):
        if last_s - first_s <= longest_s or turn.ring_s:
            yield first_s, last_s
        else:
            yield from ((a + _SEAM_S, b - _SEAM_S) for _, a, b in turn.words if first_s < a < b < last_s)


def choose_windows(
    heard: Sequence[Sounding], within: Span, duration_s: float, longest_s: float
) -> Iterator[Span]:
    """Windows that cut through nothing but steady sounds, and between the words of a turn that is too long.

    They skip any stretch that no window can hold.
    """
    gaps = list(without([within], (span for one in heard for span in _uncuttable(one, longest_s))))
    for edge_s in within:
        cuts_an_event = any(not o.is_steady and o.event.start_time < edge_s < o.event.end_time for o in heard)
        if not (cuts_an_event and 0 < edge_s < duration_s):
            gaps.append((edge_s, edge_s))
    if not (gaps := sorted(gaps)):
        return
    starts = [first_s for first_s, _ in gaps]
    start_s, end_s = starts[0], gaps[-1][1]

    def cut_by(limit_s: float) -> float:
        """In the middle of the last pause, or later if what follows fits only then."""
        at = bisect_right(starts, limit_s)
        first_s, last_s = gaps[at - 1]
        if limit_s <= last_s:
            return limit_s
        cut_s = min(last_s, max((first_s + last_s) / 2, starts[at] - longest_s + 0.001))
        # A window that lies within one pause gets all of it, so that it is no sliver.
        return last_s if first_s <= start_s < cut_s else cut_s

    while end_s - start_s > longest_s:
        # The first choice leaves no sliver for the last window.
        limits_s = min(start_s + longest_s, end_s - longest_s / 4), start_s + longest_s
        cut_s = next((s for s in map(cut_by, limits_s) if s > start_s), None)
        if cut_s is None:
            start_s = starts[bisect_right(starts, start_s)]
        else:
            yield round(start_s, 3), round(cut_s, 3)
            start_s = cut_s
    yield round(start_s, 3), round(end_s, 3)


def is_sliver(heard: Sequence[Sounding], window: Span) -> bool:
    """Too short to tell a bed by, and with nothing else in it."""
    start_s, end_s = window
    has_event = any(start_s <= one.event.start_time and one.event.end_time <= end_s for one in heard)
    return round(end_s - start_s, 3) < _LEAST_HEARD_S and not has_event


def _said_in(turn: Sounding, window: Span) -> Sounding:
    """With only the words of this window, and their times."""
    words, event = turn.words, turn.event
    inside = [at for at, (_, a, b) in enumerate(words) if window[0] <= (a + b) / 2 < window[1]]
    if not inside:
        return turn._replace(segments=())
    first, end = inside[0], inside[-1] + 1
    start_s = words[first].start_s if first else event.start_time
    end_s = max(one.end_s for one in words[first:end]) if end < len(words) else event.end_time
    said = text_of(event.transcription or "", words, first, end)
    return turn._replace(event=event._replace(transcription=said), segments=[(start_s, end_s)])


def events_in(heard: Sequence[Sounding], window: Span) -> list[Event]:
    """As the key of a clip that is only this window would have them."""
    start_s, end_s = window
    inside = []
    for one in (_said_in(one, window) if one.words else one for one in heard):
        if parts := [(max(a, start_s), min(b, end_s)) for a, b in one.segments if a < end_s and b > start_s]:
            inside.append((round(parts[0][0] - start_s, 3), round(parts[-1][1] - start_s, 3), one))
    turns = [one for _, _, one in inside if one.event.type == "speech"]
    speakers = {turn.event.speaker_id for turn in turns} - {None}
    numbers: dict[str | None, str] = {}
    events = []
    for first_s, last_s, one in sorted(inside, key=lambda found: found[0]):
        # Only their speech tells whose a burst is, and loudness is measured against speech.
        speaker, loudness = one.event.speaker_id, one.event.loudness if turns else None
        speaker = numbers.setdefault(speaker, f"speaker_{len(numbers) + 1}") if speaker in speakers else None
        if loudness and one.level_db is not None:
            loudness = loudness_label(one.level_db - fmean(turn.level_db or 0 for turn in turns))
        events.append(
            one.event._replace(start_time=first_s, end_time=last_s, speaker_id=speaker, loudness=loudness)
        )
    return events
