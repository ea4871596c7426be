"""The diarisation and detection error rates, as pyannote.metrics defines them.

That package would bring scikit-learn and force numpy 2.2 on every user, for these two figures. So they are
computed here, and tested against theirs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from soundscape_gen.scoring.matching import TimeSpan, best_matching, steady_stretches

# Start, end and speaker.
Turn = tuple[float, float, str]

# On each side of a key's boundary: pyannote's collar=0.5.
COLLAR_S = 0.25

_KEY, _PREDICTED, _COLLAR, _SCORED = range(4)


def diarisation_errors(
    key: Sequence[Turn], predicted: Iterable[Turn], scored: Sequence[TimeSpan]
) -> tuple[float, float, float, float]:
    """Seconds of missed, false and confused speech, and of the key's speech. Overlap counts per speaker.

    Then the same for detection, in which it only counts whether anyone speaks.
    """
    stretches = list(_stretches(key, predicted, scored))
    together: defaultdict[tuple[str, str], float] = defaultdict(float)
    for length_s, true, guessed in stretches:
        for speaker, turns in true.items():
            for other, other_turns in guessed.items():
                together[speaker, other] += length_s * turns * other_turns
    renamed = best_matching(together)
    errors_s = total_s = 0.0
    for length_s, true, guessed in stretches:
        right = sum(min(turns, guessed[renamed[one]]) for one, turns in true.items() if one in renamed)
        errors_s += length_s * (max(true.total(), guessed.total()) - right)
        total_s += length_s * true.total()
    undetected_s = sum(length_s for length_s, true, guessed in stretches if bool(true) != bool(guessed))
    return errors_s, total_s, undetected_s, sum(length_s for length_s, true, _ in stretches if true)


def _stretches(
    key: Sequence[Turn], predicted: Iterable[Turn], scored: Sequence[TimeSpan]
) -> Iterator[tuple[float, Counter[str], Counter[str]]]:
    """Each scored stretch in which nothing changes: its length, and each side's open turns by speaker."""
    collars = [(edge_s - COLLAR_S, edge_s + COLLAR_S) for turn in key for edge_s in turn[:2]]
    spans = [(*span, (_SCORED, "")) for span in scored] + [(*span, (_COLLAR, "")) for span in collars]
    for side, turns in ((_KEY, key), (_PREDICTED, predicted)):
        spans += [(start_s, end_s, (side, speaker)) for start_s, end_s, speaker in turns]
    for length_s, active in steady_stretches(spans):
        # Silence counts for nothing, and where a recording's length is unknown, the last one has no end.
        if active[_SCORED, ""] and not active[_COLLAR, ""] and len(active) > 1:
            true, guessed = (
                Counter({speaker: count for (side, speaker), count in active.items() if side == wanted})
                for wanted in (_KEY, _PREDICTED)
            )
            yield length_s, true, guessed
