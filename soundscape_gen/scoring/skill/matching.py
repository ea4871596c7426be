"""Match a prediction to a key, as `skill` defines it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from soundscape_gen.formats.times import merged
from soundscape_gen.scoring.matching import TimeSpan, batches, overlaps
from soundscape_gen.scoring.skill.captions import CaptionPair, CaptionRanker
from soundscape_gen.scoring.skill.moments import (
    COLLAR_S,
    Stretch,
    Timed,
    Timeline,
    covered_s,
    match_moments,
    overhangs,
    unbroken,
)
from soundscape_gen.scoring.skill.speech import speaker_scores, turn_likeness, word_scores

# Raise it with any change that moves a score. Results of different definitions are never ranked together.
DEFINITION = 2
CAUSES = ("missed", "invented", "timing", "words", "speakers", "captions")

_OTHER_TYPE = 0.75
# A match with less than this both of the key event's time and of its content is a coincidence, as when a
# false sound falls under a bed that was missed.
_LEAST_MATCH = 0.5
# As a share of a match's time.
_BRIEF = 0.2
_ALIGNMENTS = 3
# So many trials show which alignment is best, wherever it makes a difference.
_TO_CHOOSE_BY = 200


class Match(NamedTuple):
    """What was heard of one key event. Each figure is from 0 to 1."""

    iou: float
    caption: float
    # None for all but speech.
    words: float | None
    speaker: float | None
    # The predicted events that it was matched with, by index.
    predicted: tuple[int, ...]

    @property
    def score(self) -> float:
        if self.words is None or self.speaker is None:
            return self.iou * self.caption
        return self.iou * self.words * (2 + self.caption + self.speaker) / 4

    def lost(self) -> dict[str, float]:
        """1 − score, by cause."""
        if self.words is None or self.speaker is None:
            return {"timing": 1 - self.iou, "captions": self.iou * (1 - self.caption)}
        quarter = self.iou * self.words / 4
        return {
            "timing": 1 - self.iou,
            "words": self.iou * (1 - self.words),
            "speakers": quarter * (1 - self.speaker),
            "captions": quarter * (1 - self.caption),
        }


class FalseEvent(NamedTuple):
    type: str
    # The predicted events that it is made of, by index. An entry without times has none.
    predicted: tuple[int, ...]


class Matching(NamedTuple):
    """Of one clip. `earned` over `possible` is an F-measure."""

    key_events: int
    # By the key event's index.
    matches: dict[int, Match]
    false: list[FalseEvent]

    @property
    def earned(self) -> float:
        return 2 * sum([match.score for match in self.matches.values()])

    @property
    def possible(self) -> int:
        return self.key_events + len(self.matches) + len(self.false)

    def lost(self) -> dict[str, float]:
        """`possible` − `earned`, by cause."""
        lost = dict.fromkeys(CAUSES, 0.0)
        lost["missed"], lost["invented"] = self.key_events - len(self.matches), len(self.false)
        for match in self.matches.values():
            for cause, share in match.lost().items():
                lost[cause] += 2 * share
        return lost


class Trial(NamedTuple):
    """A prediction against a key, its times multiplied by `stretch` and then moved by `shift_s`."""

    key: Timeline
    prediction: Timeline
    stretch: float = 1.0
    shift_s: float = 0.0


class _Track(NamedTuple):
    """One track of a trial: where each predicted event lies, and those that meet, with their IoU."""

    spans: dict[Timed, TimeSpan]
    pairs: list[tuple[Timed, Timed, float]]


def corrected(own: float, chance: float) -> float | None:
    """None where another clip's answers are as good as a perfect one."""
    return (own - chance) / (1 - chance) if chance < 1 else None


def match(trials: Iterable[Trial], ranker: CaptionRanker) -> Iterator[Matching]:
    return (_joined(trial, tracks) for trial, tracks in _match_tracks(trials, ranker))


def match_by_chance(clips: Sequence[tuple[Timeline, Timeline]], ranker: CaptionRanker) -> list[Matching]:
    """The matching of each key with another clip's prediction.

    A guesser may place events by share of the clip, or by seconds from its start or its end. So predictions
    are laid over the keys in all three ways, and speech and the other sounds each take the best.
    """
    trials = [_alignments(key, prediction) for key, prediction in clips]
    tried: dict[tuple[int, int], list[Matching]] = {}

    def results(numbers: Iterable[int], way: int) -> list[list[Matching]]:
        wanted = [(number, way % len(trials[number])) for number in numbers]
        new = [at for at in wanted if at not in tried]
        found = _match_tracks((trials[number][way] for number, way in new), ranker)
        tried.update(zip(new, (tracks for _, tracks in found), strict=True))
        return [tried[at] for at in wanted]

    every = range(len(trials))
    sample = [results(every[:: len(every) // _TO_CHOOSE_BY or 1], way) for way in range(_ALIGNMENTS)]
    earned = [[sum(tracks[track].earned for tracks in some) for some in sample] for track in (0, 1)]
    speech, sounds = (results(every, sums.index(max(sums))) for sums in earned)
    return [_joined(trials[n][0], [speech[n][0], sounds[n][1]]) for n in every]


def _alignments(key: Timeline, prediction: Timeline) -> list[Trial]:
    longer_s = key.duration_s - prediction.duration_s
    stretch = key.duration_s / prediction.duration_s if key.duration_s and prediction.duration_s else 1.0
    if abs(longer_s) <= COLLAR_S:  # The collar hides any difference between the three.
        return [Trial(key, prediction, stretch)]
    return [Trial(key, prediction, stretch), Trial(key, prediction), Trial(key, prediction, 1.0, longer_s)]


def _joined(trial: Trial, tracks: Sequence[Matching]) -> Matching:
    speech, sounds = tracks
    unusable = [FalseEvent(kind, () if at is None else (at,)) for at, kind in trial.prediction.unusable]
    false = speech.false + sounds.false + unusable
    return Matching(sum(map(len, trial.key.tracks)), speech.matches | sounds.matches, false)


def _match_tracks(trials: Iterable[Trial], ranker: CaptionRanker) -> Iterator[tuple[Trial, list[Matching]]]:
    every = ((trial, [_track(trial, 0), _track(trial, 1)]) for trial in trials)
    for batch in batches(every, lambda one: sum(len(track.pairs) for track in one[1])):
        captions = ranker.scores(
            (true.type, true.caption, guess.caption)
            for _, tracks in batch
            for track in tracks
            for true, guess, _ in track.pairs
        )
        for trial, (speech, sounds) in batch:
            yield trial, [_match_track(speech, captions, True), _match_track(sounds, captions, False)]


def _track(trial: Trial, number: int) -> _Track:
    events, guesses = trial.key.tracks[number], trial.prediction.tracks[number]
    _, _, stretch, shift_s = trial
    spans = [(guess.start_s * stretch + shift_s, guess.end_s * stretch + shift_s) for guess in guesses]
    reach = [(true.start_s - COLLAR_S, true.end_s + COLLAR_S) for true in events]
    pairs = [(events[i], guesses[j], iou) for i, j, iou in overlaps(reach, spans)] if guesses else []
    return _Track(dict(zip(guesses, spans, strict=True)), pairs)


def _match_track(track: _Track, captions: Mapping[CaptionPair, float], is_speech: bool) -> Matching:
    def caption_score(true: Timed, guess: Timed) -> float:
        return captions[true.type, true.caption, guess.caption] * (
            1 if true.type == guess.type else _OTHER_TYPE
        )

    likeness = turn_likeness(track.pairs, track.spans) if is_speech else caption_score
    # Content outweighs time, since the IoU of a pair depends on where the answer is cut.
    pairs = sorted(track.pairs, key=lambda pair: -likeness(pair[0], pair[1]) - pair[2] / 2)
    matched, left = match_moments([pair[:2] for pair in pairs], track.spans)
    missed = dict.fromkeys(true for true, _, _ in track.pairs if true not in matched)
    words = word_scores(matched, track.spans, missed) if is_speech else {}
    if not is_speech:
        for true, stretches in matched.items():
            if len(stretches) > 1 and (strays := _strays(true, stretches, caption_score)):
                matched[true] = [stretch for stretch in stretches if stretch.guess.caption not in strays]
                for start_s, end_s, guess in stretches:
                    if guess.caption in strays:
                        left[guess].append((start_s, end_s))

    kept: dict[Timed, tuple[float, float]] = {}
    for true, stretches in list(matched.items()):
        if len(stretches) == 1:
            caption = caption_score(true, stretches[0].guess)
        else:
            weighted = [(end - start) * caption_score(true, guess) for start, end, guess in stretches]
            caption = sum(weighted) / sum([end - start for start, end, _ in stretches])
        covered = covered_s(true, stretches)
        content = words.get(true, caption) if any(one.guess.type == true.type for one in stretches) else 0.0
        if max(covered / (true.end_s - true.start_s), content) >= _LEAST_MATCH:
            kept[true] = covered, caption
        else:
            for start_s, end_s, guess in matched.pop(true):
                left[guess].append((start_s, end_s))

    extra_s, false = overhangs(runs, matched) if (runs := unbroken(_unmatched(left, matched))) else ({}, [])
    ious = {
        true: covered / (true.end_s - true.start_s + extra_s.get(true, 0.0))
        for true, (covered, _) in kept.items()
    }
    speakers = speaker_scores(matched, {true: ious[true] * words[true] for true in ious}) if is_speech else {}
    matches = {
        true.index: Match(ious[true], caption, words.get(true), speakers.get(true), _indices(matched[true]))
        for true, (_, caption) in kept.items()
    }
    return Matching(0, matches, [FalseEvent(run[0].guess.type, _indices(run)) for run in false])


def _strays(
    true: Timed, stretches: Sequence[Stretch], caption_score: Callable[[Timed, Timed], float]
) -> set[str]:
    """The wrong captions that a match has only briefly. A false sound could else hide in a gap in a bed."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for start_s, end_s, guess in stretches:
        seconds[guess.caption] += end_s - start_s
    whole_s, usual = sum(seconds.values()), max(seconds, key=seconds.__getitem__)
    # Where no caption prevails, a wrong one is a part of the answer like any other.
    least = _LEAST_MATCH if seconds[usual] > whole_s / 2 else 0
    types = {true.type} | {guess.type for _, _, guess in stretches if guess.caption == usual}
    right = {
        guess.caption
        for _, _, guess in stretches
        if guess.type in types and caption_score(true, guess) >= least
    }
    return {caption for caption, length_s in seconds.items() if length_s < _BRIEF * whole_s} - right - {usual}


def _unmatched(left: Mapping[Timed, list[TimeSpan]], matched: Mapping[Timed, list[Stretch]]) -> list[Stretch]:
    """Without the slivers by which the parts of a right answer overlap each other."""
    placed = {stretch.guess for stretches in matched.values() for stretch in stretches}
    return [
        Stretch(start_s, end_s, guess)
        for guess, spans in left.items()
        if spans
        for start_s, end_s in merged(spans)
        if end_s - start_s > COLLAR_S or guess not in placed
    ]


def _indices(stretches: Sequence[Stretch]) -> tuple[int, ...]:
    return tuple(dict.fromkeys([stretch.guess.index for stretch in stretches]))
