"""What the figures share: spans that overlap, the best one-to-one choice among pairs, and word errors."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

TimeSpan = tuple[float, float]
Row = TypeVar("Row", bound=Hashable)
Column = TypeVar("Column", bound=Hashable)
Weights = Mapping[tuple[Row, Column], float]
_Item = TypeVar("_Item")

_MOST_STATES = 16
# Clips are taken until they hold this many events and pairs, and their captions embedded together.
_BATCH = 8192


def overlaps(spans: Sequence[TimeSpan], others: Sequence[TimeSpan]) -> list[tuple[int, int, float]]:
    """(i, j, intersection over union) wherever `spans[i]` and `others[j]` share some time.

    Every span must end after it starts. `others` must be sorted by start, which
    keeps an hour-long clip from costing every pair.
    """
    starts, reach, latest = [], [], -inf
    for start, end in others:
        latest = end if end > latest else latest
        starts.append(start)
        reach.append(latest)
    found = []
    for i, (start, end) in enumerate(spans):
        for j in range(bisect_right(reach, start), bisect_left(starts, end)):
            other_start, other_end = others[j]
            if other_end > start:
                # Written out, since min and max would double the time of this, the innermost loop.
                first, second = (start, other_start) if start < other_start else (other_start, start)
                third, last = (end, other_end) if end < other_end else (other_end, end)
                found.append((i, j, (third - second) / (last - first)))
    return found


def best_matching(weights: Weights[Row, Column]) -> dict[Row, Column]:
    """Row → column, each used at most once, with the greatest sum of the given positive weights."""
    favourites: dict[Row, Column] = {}
    for (row, column), weight in weights.items():
        if row not in favourites or weight > weights[row, favourites[row]]:
            favourites[row] = column
    if len(set(favourites.values())) == len(favourites):
        return favourites  # Every row has its best column, which nothing can beat.
    return _by_dynamic_programming(weights) or _by_hungarian_method(weights)


def _by_dynamic_programming(weights: Weights[Row, Column]) -> dict[Row, Column] | None:
    """Exact, and None where too many rows compete at once.

    In most clips only a few do, and importing scipy takes longer than scoring 200 of them.
    """
    rivals = defaultdict(list)
    for (row, column), weight in weights.items():
        rivals[column].append((row, weight))
    last_column = {row: column for column, rows in rivals.items() for row, _ in rows}
    bit = {row: 1 << place for place, row in enumerate(last_column)}
    # For each set of rows already taken (a bit each), the best sum so far and its pairs.
    best: dict[int, tuple[float, tuple[tuple[Row, Column], ...]]] = {0: (0.0, ())}
    for column, rows in rivals.items():
        still_wanted = ~sum(bit[row] for row, _ in rows if last_column[row] == column)
        before, best = best, {}
        for taken, (total, pairs) in before.items():
            options = [(taken, total, pairs)]
            options += [
                (taken | bit[r], total + w, (*pairs, (r, column))) for r, w in rows if not taken & bit[r]
            ]
            for new_taken, new_total, new_pairs in options:
                state = new_taken & still_wanted
                if state not in best or new_total > best[state][0]:
                    best[state] = new_total, new_pairs
        if len(best) > _MOST_STATES:
            return None
    return dict(best[0][1])


def _by_hungarian_method(weights: Weights[Row, Column]) -> dict[Row, Column]:
    from scipy.optimize import linear_sum_assignment

    # Numbered as they come, so that ties are settled by the order of `weights`.
    rows, columns = (list(dict.fromkeys(side)) for side in zip(*weights, strict=True))
    row_at, column_at = ({name: at for at, name in enumerate(side)} for side in (rows, columns))
    matrix = np.zeros((len(rows), len(columns)))
    for (row, column), weight in weights.items():
        matrix[row_at[row], column_at[column]] = weight
    chosen = zip(*linear_sum_assignment(matrix, maximize=True), strict=True)
    return {rows[a]: columns[b] for a, b in chosen if matrix[a, b] > 0}


def best_total(weights: Weights[Row, Column]) -> float:
    """The sum of the weights that `best_matching` chooses."""
    return sum(weights[pair] for pair in best_matching(weights).items())


def batches(clips: Iterable[_Item], size_of: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    batch, size = [], 0
    for clip in clips:
        batch.append(clip)
        if (size := size + 1 + size_of(clip)) >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def word_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """Substitutions + deletions + insertions: jiwer's count, from the routine that jiwer itself calls."""
    return Levenshtein.distance(reference, hypothesis)


def steady_stretches(spans: Iterable[tuple[float, float, _Item]]) -> Iterator[tuple[float, Counter[_Item]]]:
    """The length of each stretch in which no span starts or ends, and the open spans by their label."""
    changes: defaultdict[float, Counter[_Item]] = defaultdict(Counter)
    for start, end, label in spans:
        changes[start][label] += 1
        changes[end][label] -= 1
    active: Counter[_Item] = Counter()
    for time, following in pairwise(sorted(changes)):
        active = active + changes[time]
        yield following - time, active
