"""Match a prediction to a key, as `skill` defines it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from soundscape_gen.corpora.soundscape_bench.caption_ranks import CaptionPair, CaptionRanker
from soundscape_gen.corpora.soundscape_bench.joining import JoinedClip, JoinedEvent
from soundscape_gen.scoring.matching import best_matching, overlaps
from soundscape_gen.scoring.wer import word_errors

COLLAR_S = 0.2
# Too small to move a figure. It pairs events that share time but no content, for the breakdowns.
_OVERLAP_BONUS = 1e-12
# Clips are taken until they hold this many events and pairs, and their captions ranked together.
_BATCH = 8192


class Matching(NamedTuple):
    # IoU × content of each key event that was matched.
    scores: dict[JoinedEvent, float]
    # By type: the predicted events without a match.
    extras: Counter[str]
    # The numerator and the denominator of the F-measure.
    earned: float
    possible: int


class _Pair(NamedTuple):
    kind: str
    true: JoinedEvent
    guess: JoinedEvent
    iou: float
    # For speech whose key has words: max(0, 1 − WER).
    word_score: float | None


def corrected(own: float, chance: float) -> float | None:
    """None where another clip's answers are as good as a perfect one."""
    return (own - chance) / (1 - chance) if chance < 1 else None


def match_joined(clips: Iterable[tuple[JoinedClip, JoinedClip]], ranker: CaptionRanker) -> Iterator[Matching]:
    """The best matching of each (key, prediction). Another clip's prediction is stretched to fit."""
    batch: list[tuple[JoinedClip, JoinedClip, list[_Pair]]] = []
    size = 0
    for key, prediction in clips:
        batch.append((key, prediction, list(_pairs(key, prediction))))
        size += 1 + len(batch[-1][2])
        if size >= _BATCH:
            yield from _match_batch(batch, ranker)
            batch, size = [], 0
    yield from _match_batch(batch, ranker)


def _match_batch(
    batch: list[tuple[JoinedClip, JoinedClip, list[_Pair]]], ranker: CaptionRanker
) -> Iterator[Matching]:
    captions = ranker.scores(
        (kind, caption, guess.captions[0])
        for _, _, pairs in batch
        for kind, true, guess, _, word_score in pairs
        if guess.captions and word_score != 0
        for caption in true.captions
    )
    return (_match(key, prediction, pairs, captions) for key, prediction, pairs in batch)


def _pairs(key: JoinedClip, prediction: JoinedClip) -> Iterator[_Pair]:
    stretch = key.duration_s / prediction.duration_s if key.duration_s and prediction.duration_s else 1.0
    for kind, events in key.by_type.items():
        if not (guesses := prediction.by_type.get(kind)):
            continue
        spans = [(guess.start_s * stretch, guess.end_s * stretch) for guess in guesses]
        reach = [(true.start_s - COLLAR_S, true.end_s + COLLAR_S) for true in events]
        for i, j, _ in overlaps(reach, spans):
            true, guess = events[i], guesses[j]
            if iou := _iou_within_collar(true.start_s, true.end_s, *spans[j]):
                yield _Pair(kind, true, guess, iou, _word_score(true, guess) if true.transcription else None)


def _iou_within_collar(true_start: float, true_end: float, start: float, end: float) -> float:
    start = min(max(true_start, start - COLLAR_S), start + COLLAR_S)
    end = min(max(true_end, end - COLLAR_S), end + COLLAR_S)
    shared = min(end, true_end) - max(start, true_start)
    return shared / (max(end, true_end) - min(start, true_start)) if shared > 0 else 0.0


def _word_score(true: JoinedEvent, guess: JoinedEvent) -> float | None:
    said = true.words(true.language)
    return max(0.0, 1 - word_errors(said, guess.words(true.language)) / len(said)) if said else None


def _content(pair: _Pair, captions: Mapping[CaptionPair, float]) -> float:
    kind, true, guess, _, word_score = pair
    if word_score == 0:
        return 0.0
    if true.captions and guess.captions:
        caption_score = max([captions[kind, caption, guess.captions[0]] for caption in true.captions])
    else:
        caption_score = 0.0 if true.captions else 1.0
    return caption_score if word_score is None else word_score * (1 + caption_score) / 2


def _match(
    key: JoinedClip, prediction: JoinedClip, pairs: list[_Pair], captions: Mapping[CaptionPair, float]
) -> Matching:
    rows: dict[JoinedEvent, int] = {}
    columns: dict[JoinedEvent, int] = {}
    scored = {
        (rows.setdefault(pair.true, len(rows)), columns.setdefault(pair.guess, len(columns))): (
            pair,
            pair.iou * _content(pair, captions),
        )
        for pair in pairs
    }
    chosen = best_matching({at: score + _OVERLAP_BONUS * pair.iou for at, (pair, score) in scored.items()})

    extras = Counter({kind: len(guesses) for kind, guesses in prediction.by_type.items()})
    if prediction.unusable or prediction.repeats:
        # A key may hold two like sounds at once, and saying so is no repetition.
        extras.update(prediction.unusable + (prediction.repeats - key.repeats))
    possible = len(key) + extras.total()
    scores = {}
    for at in chosen.items():
        pair, scores[pair.true] = scored[at]
        extras[pair.kind] -= 1
    return Matching(scores, extras, 2 * sum(scores.values()), possible)
