"""Segment-based and event-based F1, as sed_eval defines its overall figures.

sed_eval has no wheels, and imports pkg_resources, which setuptools has dropped. So they are computed
here, and tested against theirs.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence

from soundscape_gen.formats.times import merged
from soundscape_gen.scoring.matching import TimeSpan, Weights, best_matching

# Each class's events, in order.
ByClass = Mapping[str, Sequence[TimeSpan]]

COLLAR_S = 0.2
OFFSET_SHARE = 0.2


def segment_f1_parts(key: ByClass, predicted: ByClass) -> tuple[float, float]:
    """Twice the seconds in which both have a class, and the sum of the seconds in which each has it."""
    both = each = 0.0
    for name in sorted(key.keys() | predicted.keys()):
        true, guessed = key.get(name, ()), predicted.get(name, ())
        count = _seconds_touched(true) + _seconds_touched(guessed)
        both += count - _seconds_touched([*true, *guessed])
        each += count
    return 2 * both, each


def event_f1_parts(key: ByClass, predicted: ByClass) -> tuple[float, float]:
    """Twice the most events that can be paired by class, onset and offset, and the events of both."""
    hits = sum(
        len(best_matching(close))
        for name, spans in key.items()
        for close in _close_pairs(spans, predicted.get(name, ()))
    )
    return 2 * hits, sum(map(len, [*key.values(), *predicted.values()]))


def _close_pairs(spans: Sequence[TimeSpan], guesses: Sequence[TimeSpan]) -> Iterator[Weights[int, int]]:
    """In groups that share no event, so that each matching stays small."""
    onsets_s = [onset_s for onset_s, _ in guesses]
    close: dict[tuple[int, int], float] = {}
    last = 0
    for i, (start_s, end_s) in enumerate(spans):
        # Wider than the collar, so that the test below alone decides at its very edge.
        first = bisect_left(onsets_s, start_s - 1.01 * COLLAR_S)
        if close and first >= last:
            yield close
            close = {}
        last = bisect_left(onsets_s, start_s + 1.01 * COLLAR_S)
        offset_collar_s = max(COLLAR_S, OFFSET_SHARE * (end_s - start_s))
        for j, (onset_s, offset_s) in enumerate(guesses[first:last], first):
            if abs(start_s - onset_s) <= COLLAR_S and abs(end_s - offset_s) <= offset_collar_s:
                close[i, j] = 1.0
    yield close


def _seconds_touched(spans: Iterable[TimeSpan]) -> int:
    whole = merged((math.floor(start), math.ceil(end)) for start, end in spans)
    return int(sum(end - start for start, end in whole))
