"""Reward: matching predicted events to a key's, and the leaderboard's figures that follow from it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.uaap import plain_label, plain_language
from soundscape_gen.formats.words import words
from soundscape_gen.models.embedders import Embedder
from soundscape_gen.scoring.matching import batches, best_matching, best_total, overlaps, word_errors
from soundscape_gen.scoring.skill.matching import CAUSES, Matching

LOSSES = ("missed", "timing", "words", "captions")

# Too small to move Reward. It pairs events that overlap but share no content, so that the diagnosis
# blames their words or caption rather than calling them missed.
_OVERLAP_BONUS = 1e-12


class Match(NamedTuple):
    """A key event and what was matched to it. A part of the content that its key lacks is None."""

    key: Event
    predicted: Event | None
    iou: float
    caption_cosine: float | None
    word_score: float | None
    word_errors: int
    key_words: int
    score: float
    predicted_index: int | None = None

    @property
    def losses(self) -> tuple[float, float, float, float]:
        """1 − score, split as LOSSES names it. Content is charged only for the time that was shared."""
        if self.predicted is None:
            return 1.0, 0.0, 0.0, 0.0
        caption, spoken = self.caption_cosine, self.word_score
        share = self.iou if caption is None or spoken is None else self.iou / 2
        on_words = 0.0 if spoken is None else share * (1 - spoken)
        return 0.0, 1 - self.iou, on_words, 0.0 if caption is None else share * (1 - caption)


@dataclass(frozen=True)
class ClipResult:
    clip: Key
    # One for each key event, in the key's order.
    matches: tuple[Match, ...]
    predicted: Sequence[Event]
    unmatched: tuple[Event, ...]
    # Where only some types are scored: the place of each match's event in the whole key.
    key_indices: Sequence[int] = ()
    # Its indices are those of `clip.events` and `predicted`.
    skill: Matching = field(default_factory=lambda: Matching(0, {}, []))

    def details(self) -> Iterator[dict[str, Any]]:
        """The lines follow Reward's matching, in which each event, true or predicted, stands once."""
        invented: defaultdict[int | None, float] = defaultdict(float)
        for false in self.skill.false:
            for at in false.predicted:
                invented[at] += 1 / len(false.predicted)

        def of_skill(at: int | None, lost: dict[str, float]) -> dict[str, Any]:
            lost = dict.fromkeys(CAUSES, 0.0) | lost | {"invented": invented[at]}
            return {"predicted_index": at, "skill_lost": lost}

        for index, match in enumerate(self.matches):
            heard = self.skill.matches.get(index)
            yield {
                "clip_id": self.clip.clip_id,
                "outcome": "miss" if match.predicted is None else "match",
                "score": match.score,
                "iou": match.iou,
                "caption_cosine": match.caption_cosine,
                "wer": match.word_errors / match.key_words if match.key_words else None,
                "lost": dict(zip(LOSSES, match.losses, strict=True)),
                "key_index": self.key_indices[index] if self.key_indices else index,
                "key": match.key.to_dict(),
                "predicted": match.predicted and match.predicted.to_dict(),
                **of_skill(match.predicted_index, Matching(1, {0: heard} if heard else {}, []).lost()),
                "skill_match": heard and {"score": heard.score, **heard._asdict()},
            }
        used = {match.predicted_index for match in self.matches}
        for at, event in enumerate(self.predicted):
            if at not in used:
                line = {"clip_id": self.clip.clip_id, "outcome": "extra", "score": 0.0}
                yield {**line, "predicted": event.to_dict(), **of_skill(at, {})}


def match_clips(clips: Iterable[tuple[Key, Sequence[Event]]], embedder: Embedder) -> Iterator[ClipResult]:
    """Within each clip and event type, the one-to-one matching with the greatest sum of IoU × content."""
    every = (_Candidates(clip, predicted) for clip, predicted in clips)
    for batch in batches(every, lambda one: len(one.clip.events) + len(one.predicted) + len(one.pairs)):
        texts = list({pair: None for candidates in batch for pair in candidates.captions_to_compare()})
        cosines = dict(zip(texts, np.clip(embedder.cosines(texts), 0, 1).tolist(), strict=True))
        yield from (candidates.match(cosines) for candidates in batch)


def _by_type(events: Sequence[Event]) -> dict[str, list[int]]:
    """The indices of the events that have a length, by start.

    Equal times are sorted by content, so that no figure depends on the order in which events were listed.
    """
    order: dict[int, tuple[Any, ...]] = {
        index: (event.type, event.start_time, event.end_time)
        for index, event in enumerate(events)
        if event.end_time > event.start_time
    }
    if len(set(order.values())) < len(order):
        order = {
            index: (*order[index], [label or "" for label in events[index].labels.values()])
            for index in order
        }
    groups: dict[str, list[int]] = {}
    for index in sorted(order, key=order.__getitem__):
        groups.setdefault(events[index].type, []).append(index)
    return groups


class _Candidates:
    """The pairs of one clip that can score: of one type, and overlapping. Only their texts are embedded."""

    def __init__(self, clip: Key, predicted: Sequence[Event]) -> None:
        self.clip, self.predicted = clip, predicted
        self.key_captions = [event.caption for event in clip.events]
        self.captions = [event.caption for event in predicted]
        # (index in the key, index in the prediction, IoU)
        self.pairs: list[tuple[int, int, float]] = []
        guesses_by_type = _by_type(predicted)
        for kind, keys in _by_type(clip.events).items():
            if guesses := guesses_by_type.get(kind):
                found = overlaps([clip.events[i].span for i in keys], [predicted[j].span for j in guesses])
                self.pairs += [(keys[a], guesses[b], iou) for a, b, iou in found]

    def captions_to_compare(self) -> Iterator[tuple[str, str]]:
        for i, j, _ in self.pairs:
            key, predicted = self.key_captions[i], self.captions[j]
            if key and predicted and key != predicted:
                yield key, predicted

    def match(self, cosines: dict[tuple[str, str], float]) -> ClipResult:
        events = self.clip.events
        key_words = [_words(event, event.language) if event.type == "speech" else [] for event in events]
        scored = {}
        for i, j, iou in self.pairs:
            key, guess = events[i], self.predicted[j]
            parts = []
            cosine = word_score = None
            errors = 0
            if caption := self.key_captions[i]:
                other = self.captions[j]
                cosine = 1.0 if other == caption else cosines[caption, other] if other else 0.0
                parts.append(cosine)
            if said := key_words[i]:
                errors = word_errors(said, _words(guess, key.language))
                word_score = max(0.0, 1 - errors / len(said))
                parts.append(word_score)
            content = sum(parts) / len(parts) if parts else 1.0
            scored[i, j] = Match(key, guess, iou, cosine, word_score, errors, len(said), iou * content, j)

        chosen = best_matching({pair: m.score + _OVERLAP_BONUS * m.iou for pair, m in scored.items()})
        matches = tuple(
            scored[i, chosen[i]]
            if i in chosen
            else Match(key, None, 0.0, None, None, len(said), len(said), 0.0)
            for i, (key, said) in enumerate(zip(events, key_words, strict=True))
        )
        used = set(chosen.values())
        unmatched = tuple(event for j, event in enumerate(self.predicted) if j not in used)
        return ClipResult(self.clip, matches, self.predicted, unmatched)


def _words(event: Event, language: str | None) -> list[str]:
    return words(event.transcription, plain_language(language)) if event.transcription else []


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
        "speaker_accuracy": (best_total(Counter(pair for pair in speakers if pair[1])), len(speakers)),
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
    by_speakers: defaultdict[tuple[str, str], float] = defaultdict(float)
    for match in result.matches:
        if not (true := match.key.speaker_id):
            total += match.score
        elif match.score and match.predicted and (guessed := match.predicted.speaker_id):
            by_speakers[true, guessed] += match.score
    return total + best_total(by_speakers)
