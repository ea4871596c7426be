"""The leaderboard's columns. Each is a ratio of sums over clips; docs/scoring.md defines them."""

from collections import defaultdict
from collections.abc import Callable

from soundscape_gen.corpora.soundscape_bench.reward import ClipResult
from soundscape_gen.formats.uaap import plain_label, plain_language
from soundscape_gen.scoring.matching import agreement_after_relabelling, best_matching

# A match of at least this IoU is a detection, for precision, recall and F1.
DETECTED_IOU = 0.5

_ATTRIBUTES: dict[str, Callable[[str | None], str]] = {
    "language": plain_language,
    "gender": plain_label,
    "age": plain_label,
    "loudness": plain_label,
}


def figure_parts(result: ClipResult) -> dict[str, tuple[float, float]]:
    """One clip's share of each figure's numerator and denominator."""
    keys, predicted = len(result.matches), len(result.predicted)
    matched = [match for match in result.matches if match.predicted is not None]
    pairs = [(match.key, match.predicted) for match in matched if match.predicted is not None]
    score = sum(match.score for match in matched)
    detected = sum(match.iou >= DETECTED_IOU for match in matched)
    cosines = [(match, match.caption_cosine) for match in matched if match.caption_cosine is not None]
    voices = [cosine for match, cosine in cosines if match.key.type == "speech"]
    sounds = [cosine for match, cosine in cosines if match.key.type != "speech"]
    speakers = [(key.speaker_id, guess.speaker_id) for key, guess in pairs if key.speaker_id]
    soft = _score_with_speakers(result)
    parts: dict[str, tuple[float, float]] = {
        "reward": (score, keys),
        "balanced_reward": (2 * score, keys + predicted),
        "mean_iou": (sum(match.iou for match in matched), keys),
        "iou_x_cosine": (
            sum(match.iou * cosine for match, cosine in cosines),
            sum(1 for event in result.clip.events if event.caption),
        ),
        "f1": (2 * detected, keys + predicted),
        "precision": (detected, predicted),
        "recall": (detected, keys),
        # LAION's are means over clips.
        "soft_f1": (2 * soft / (keys + predicted), 1) if keys + predicted else (0, 0),
        "soft_recall": (soft / keys, 1) if keys else (0, 0),
        "wer": (sum(m.word_errors for m in result.matches), sum(m.key_words for m in result.matches)),
        "voice_caption_cosine": (sum(voices), len(voices)),
        "sound_caption_cosine": (sum(sounds), len(sounds)),
        "hallucination_rate": (len(result.unmatched), predicted),
        "predicted_per_key_event": (predicted, keys),
        "speaker_accuracy": (
            agreement_after_relabelling(pair for pair in speakers if pair[1]),
            len(speakers),
        ),
    }
    for name, normalised in _ATTRIBUTES.items():
        right = [
            normalised(true) == normalised(getattr(guess, name))
            for key, guess in pairs
            if (true := getattr(key, name))
        ]
        parts[f"{name}_accuracy"] = sum(right), len(right)
    return parts


def _score_with_speakers(result: ClipResult) -> float:
    """The sum of the matches' scores, without those of a wrong speaker under the best renaming."""
    total = 0.0
    numbers: dict[str, int] = {}
    by_speakers: defaultdict[tuple[int, int], float] = defaultdict(float)
    for match in result.matches:
        if not (true := match.key.speaker_id):
            total += match.score
        elif match.score and match.predicted and (guessed := match.predicted.speaker_id):
            pair = numbers.setdefault(true, len(numbers)), numbers.setdefault(guessed, len(numbers))
            by_speakers[pair] += match.score
    return total + sum(by_speakers[pair] for pair in best_matching(by_speakers).items())
