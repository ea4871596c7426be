"""Location-dependent F1 and class-dependent direction error, frame by frame and micro-averaged.

They follow DCASE 2024's task 3 without its distances, and DCASE 2025's where azimuths are folded.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from soundscape_gen.formats.timed_labels.seld import Source
from soundscape_gen.scoring.intervals import Floats
from soundscape_gen.scoring.matching import steady_stretches

TOLERANCE_DEG = 20


class Located(NamedTuple):
    """Each counts a source once for each of its frames."""

    true: int
    guessed: int
    # In each frame, the sources of a class are paired so that the sum of their angles is least.
    pairs: int
    hits: int
    degrees: float

    @property
    def parts(self) -> tuple[float, ...]:
        """The numerator and denominator of F1, and those of the error."""
        return 2 * self.hits, self.true + self.guessed, self.degrees, self.pairs


def located(key: Sequence[Source], predicted: Sequence[Source], is_folded: bool) -> Located:
    sources = [*key, *predicted]
    if not sources:
        return Located(0, 0, 0, 0, 0)
    true = guessed = pairs = hits = 0
    degrees = 0.0
    apart = _degrees_apart(key, predicted, is_folded)
    for frames, active in _stretches(sources):
        rows, columns = [n for n in active if n < len(key)], [n - len(key) for n in active if n >= len(key)]
        errors = _paired(apart[np.ix_(rows, columns)])
        true += frames * len(rows)
        guessed += frames * len(columns)
        pairs += frames * len(errors)
        hits += frames * int((errors <= TOLERANCE_DEG).sum())
        degrees += frames * float(errors.sum())
    return Located(true, guessed, pairs, hits, degrees)


def _stretches(sources: Sequence[Source]) -> Iterator[tuple[int, list[int]]]:
    """For each class, each number of frames in which the same sources sound, and those sources."""
    by_class = defaultdict(list)
    for number, source in enumerate(sources):
        for frames in source.frames:
            by_class[source.name].append((frames.start, frames.stop, number))
    for spans in by_class.values():
        yield from ((int(frames), sorted(active)) for frames, active in steady_stretches(spans))


def _paired(apart: Floats) -> Floats:
    from scipy.optimize import linear_sum_assignment

    return np.asarray(apart[linear_sum_assignment(apart)])


def _degrees_apart(key: Sequence[Source], predicted: Sequence[Source], is_folded: bool) -> Floats:
    """Rounded, so that a direction is 0° from itself, and exactly 20° is a hit."""
    if is_folded:
        true, guessed = ([one.direction.folded().azimuth for one in side] for side in (key, predicted))
        return np.asarray(np.abs(np.subtract.outer(true, guessed)).round(4))
    vectors = (np.reshape([one.direction.vector for one in side], (-1, 3)) for side in (key, predicted))
    return np.asarray(np.degrees(np.arccos(np.einsum("ax,bx->ab", *vectors).clip(-1, 1))).round(4))
