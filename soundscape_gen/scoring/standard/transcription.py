"""cpWER and tcpWER, as meeteval defines them.

meeteval has no wheels and needs a C++ compiler. So they are computed here, and tested against theirs.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from soundscape_gen.scoring.matching import TimeSpan, Weights, best_total, word_errors

COLLAR_S = 5.0


class Utterance(NamedTuple):
    start_s: float
    end_s: float
    speaker: str
    words: Sequence[str]


@dataclass
class _Speaker:
    words: list[str] = field(default_factory=list)
    spans: list[TimeSpan] = field(default_factory=list)


def speaker_word_errors(key: Iterable[Utterance], predicted: Iterable[Utterance]) -> tuple[int, int, int]:
    """The errors of cpWER, those of tcpWER, and the key's words. Each pairs the speakers as suits it best."""
    true, guessed = _speakers(key), _speakers(predicted)
    key_words = sum(len(speaker.words) for speaker in true)
    unpaired = key_words + sum(len(speaker.words) for speaker in guessed)
    untimed, timed = best_total(_savings(true, guessed)), best_total(_timed_savings(true, guessed))
    return unpaired - int(untimed), unpaired - int(timed), key_words


def _speakers(utterances: Iterable[Utterance]) -> list[_Speaker]:
    """An utterance's time is shared among its words by their numbers of characters."""
    speakers: dict[str, _Speaker] = {}
    for start_s, end_s, name, words in sorted(utterances, key=lambda utterance: utterance.start_s):
        if words:
            speaker = speakers.setdefault(name, _Speaker())
            edges = [0, *accumulate(map(len, words))]
            character_s = (end_s - start_s) / edges[-1]
            speaker.words += words
            speaker.spans += pairwise(start_s + character_s * edge for edge in edges)
    return list(speakers.values())


def _savings(true: Sequence[_Speaker], guessed: Sequence[_Speaker]) -> Weights[int, int]:
    """How many errors each pair saves, against leaving both speakers unpaired."""
    # With a character for each word, the distance needn't hash a speaker's words again for each pair.
    counts = Counter(word for speaker in true for word in speaker.words)
    characters = {word: chr(number) for number, (word, _) in enumerate(counts.most_common(), 1)}
    said, heard = (
        ["".join([characters.get(word, "\0") for word in speaker.words]) for speaker in side]
        for side in (true, guessed)
    )
    return {
        (i, j): len(one) + len(other) - word_errors(one, other)
        for i, one in enumerate(said)
        for j, other in enumerate(heard)
    }


def _timed_savings(true: Sequence[_Speaker], guessed: Sequence[_Speaker]) -> Weights[int, int]:
    """Two words may be aligned if the guess's middle is within the collar of the true word.

    Against a deletion and an insertion, that saves two errors if they are equal, and otherwise one.
    Only such pairs are visited, as in Hunt and Szymanski's longest common subsequence.
    """
    by_time = sorted(
        ((start_s + end_s) / 2, (place, j, word))
        for j, speaker in enumerate(guessed)
        for place, (word, (start_s, end_s)) in enumerate(zip(speaker.words, speaker.spans, strict=True))
    )
    guesses = [guess for _, guess in by_time]
    earliest_s = [middle_s - COLLAR_S for middle_s, _ in by_time]
    latest_s = [middle_s + COLLAR_S for middle_s, _ in by_time]
    saved = {}
    for i, speaker in enumerate(true):
        # firsts[j][n] is the first place among j's words by which more than n errors can be saved.
        firsts: defaultdict[int, list[int]] = defaultdict(list)
        for word, (start_s, end_s) in zip(speaker.words, speaker.spans, strict=True):
            near = guesses[bisect_right(latest_s, start_s) : bisect_left(earliest_s, end_s)]
            # Backwards, so that this word is aligned only once.
            for place, j, guess in sorted(near, reverse=True):
                before = bisect_left(firsts[j], place)
                gained = (place, place) if guess == word else (place,)
                firsts[j][before : before + len(gained)] = gained
        saved.update({(i, j): len(places) for j, places in firsts.items()})
    return saved
