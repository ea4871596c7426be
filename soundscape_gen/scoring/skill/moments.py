"""The time side of `skill`: moments are matched, not events, so it doesn't matter where an answer is cut.

A key or a prediction is read as a timeline, with speech on one track and all other sounds on another.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from soundscape_gen.formats.key import Event
from soundscape_gen.formats.uaap import plain_language
from soundscape_gen.scoring.matching import TimeSpan
from soundscape_gen.scoring.normalise import normalised_words

# A pause that a prediction may fill, or leave open, at no cost.
MAX_PAUSE_S = 2.0
# Word timestamps often have no length, and their words still belong to the turn.
_SHORTEST_WORD_S = 0.01
# With a hair to spare, so that rounding doesn't decide about an answer that is exactly this late.
COLLAR_S = 0.2 + 1e-6
# Predicted time with no longer a gap is unbroken: either side of the gap may be off by the collar.
_BREAK_S = 2 * COLLAR_S


@dataclass(slots=True, eq=False)
class Timed:
    """An event, with what matching asks of it again and again."""

    # Among the events of its key or prediction.
    index: int
    type: str
    start_s: float
    end_s: float
    caption: str
    transcription: str
    language: str
    speaker: str | None
    # Up to the same speaker's or sound's next event on that side, if that is no more than a pause away.
    pause_before_s: float = 0.0
    pause_after_s: float = 0.0
    _words: dict[str, list[str]] = field(default_factory=dict)

    def words(self, language: str) -> list[str]:
        if language not in self._words:
            self._words[language] = normalised_words(self.transcription, language)
        return self._words[language]


@dataclass(frozen=True, slots=True)
class Timeline:
    duration_s: float
    # Speech, and all else. Each is sorted by start.
    tracks: tuple[list[Timed], list[Timed]]
    # The events that can match nothing, having no length or no readable times. An untimed entry has no index.
    unusable: list[tuple[int | None, str]]


def timeline(
    events: Sequence[Event],
    duration_s: float,
    *,
    untimed: int = 0,
    speakers: bool = True,
    left_out: Collection[int] = (),
) -> Timeline:
    """`untimed` counts a reply's entries that had no times. Without `speakers`, speech is nobody's."""
    clip = Timeline(duration_s, ([], []), [(None, "")] * untimed)
    for index, event in enumerate(events):
        if index in left_out:
            continue
        is_speech, start_s, end_s = event.type == "speech", event.start_time, event.end_time
        words = (is_speech and event.transcription) or ""
        if words and end_s == start_s:
            end_s += _SHORTEST_WORD_S
        if end_s > start_s:
            language = plain_language(event.language) if words else ""
            speaker = event.speaker_id if is_speech and speakers else None
            timed = Timed(index, event.type, start_s, end_s, event.caption, words, language, speaker)
            clip.tracks[not is_speech].append(timed)
        else:
            clip.unusable.append((index, event.type))
    for track in clip.tracks:
        # By more than the times, so that the order in which events are listed decides nothing.
        track.sort(key=lambda one: (one.start_s, one.end_s, one.caption, one.transcription, one.type))
        _note_pauses(track)
    return clip


def _note_pauses(track: list[Timed]) -> None:
    latest: dict[str | None, Timed] = {}
    for event in track:
        source = event.speaker if event.type == "speech" else event.caption
        if (before := latest.get(source)) and 0 < event.start_s - before.end_s <= MAX_PAUSE_S:
            before.pause_after_s = event.pause_before_s = event.start_s - before.end_s
        latest[source] = event


class Stretch(NamedTuple):
    """Some of a predicted event's time."""

    start_s: float
    end_s: float
    guess: Timed


def match_moments(
    pairs: Iterable[tuple[Timed, Timed]], spans: Mapping[Timed, TimeSpan]
) -> tuple[dict[Timed, list[Stretch]], dict[Timed, list[TimeSpan]]]:
    """Give each pair of a key event and a predicted one, in turn, the time that both still have free.

    `spans` has every predicted event's. Returns the stretches of each key event, in order, and the time
    that is left of each predicted one.
    """
    left = {guess: [span] for guess, span in spans.items()}
    free: dict[Timed, list[TimeSpan]] = {}
    matched: dict[Timed, list[Stretch]] = {}
    for true, guess in pairs:
        if not (offered := left[guess]):
            continue
        wanted = free.get(true)
        if wanted is None:
            wanted = [(true.start_s - COLLAR_S, true.end_s + COLLAR_S)]
        shared = [
            (start if start > first else first, end if end < last else last)
            for start, end in wanted
            for first, last in offered
            if start < last and first < end
        ]
        # A collar is for an event's own answer, not for a neighbour's that passes by.
        is_passing = true in matched and offered[0] != spans[guess]
        if shared and not (is_passing and all(a >= true.end_s or b <= true.start_s for a, b in shared)):
            free[true], left[guess] = _without(wanted, shared), _without(offered, shared)
            matched.setdefault(true, []).extend([Stretch(start, end, guess) for start, end in shared])
    for stretches in matched.values():
        stretches.sort()
    return matched, left


def _without(spans: list[TimeSpan], holes: list[TimeSpan]) -> list[TimeSpan]:
    """Both are in order, and each hole lies within a span."""
    if spans == holes:
        return []
    edges = sorted([edge for span in spans + holes for edge in span])
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start]


def covered_s(true: Timed, stretches: Sequence[Stretch]) -> float:
    """The key event's length, less what is missing beyond the collar at its edges and in long gaps."""
    late_s, early_s = stretches[0].start_s - true.start_s, true.end_s - stretches[-1].end_s
    missing_s = max(0.0, late_s - COLLAR_S) + max(0.0, early_s - COLLAR_S)
    for before, after in pairwise(stretches):
        if (gap_s := after.start_s - before.end_s) > MAX_PAUSE_S:
            missing_s += gap_s - _BREAK_S
    return max(0.0, true.end_s - true.start_s - missing_s)


def unbroken(stretches: Iterable[Stretch]) -> list[list[Stretch]]:
    """Runs in which each stretch goes on from the one before. What sounds at once is in different runs."""
    runs: list[list[Stretch]] = []
    # Where each run ends so far, in order.
    ends: list[tuple[float, int]] = []
    for stretch in sorted(stretches, key=lambda one: (one.start_s, one.end_s)):
        at = bisect_left(ends, (stretch.start_s - _BREAK_S, 0))
        # A run that ends no earlier is repeated by this stretch, however short it is.
        if at < len(ends) and ends[at][0] < min(stretch.start_s + COLLAR_S, stretch.end_s):
            _, number = ends.pop(at)
            runs[number].append(stretch)
        else:
            number = len(runs)
            runs.append([stretch])
        ends.insert(bisect_left(ends, (stretch.end_s, number)), (stretch.end_s, number))
    return runs


def overhangs(
    runs: Iterable[list[Stretch]], matched: Mapping[Timed, Sequence[Stretch]]
) -> tuple[dict[Timed, float], list[list[Stretch]]]:
    """The seconds of unmatched prediction that adjoin each key event's match, and the runs that adjoin none.

    A run between two matches is shared by them, and each edge of a match takes one run.
    """
    ends = sorted((stretches[-1].end_s, true.index, true) for true, stretches in matched.items())
    starts = sorted((-stretches[0].start_s, true.index, true) for true, stretches in matched.items())
    seconds: dict[Timed, float] = {}
    alone = []
    for run in runs:
        start_s, end_s = run[0].start_s, run[-1].end_s
        # Time runs backward in `starts`, so that one search serves both sides.
        before, after = _take_edge(ends, start_s, end_s), _take_edge(starts, -end_s, -start_s)
        sides = [(before[0], before[1] - before[0].pause_after_s)] if before else []
        sides += [(after[0], after[1] - after[0].pause_before_s)] if after else []
        for true, length_s in sides:
            seconds[true] = seconds.get(true, 0.0) + max(0.0, length_s) / len(sides)
        if not sides:
            alone.append(run)
    return seconds, alone


def _take_edge(
    edges: list[tuple[float, int, Timed]], start_s: float, end_s: float
) -> tuple[Timed, float] | None:
    """The key event whose match ends nearest to where a run starts, and how far past that the run goes."""
    first, last = (
        bisect_left(edges, (at_s,)) for at_s in (start_s - _BREAK_S, min(start_s + COLLAR_S, end_s))
    )
    if first == last:
        return None
    edge_s, _, true = edges.pop(min(range(first, last), key=lambda at: abs(edges[at][0] - start_s)))
    return true, end_s - edge_s
