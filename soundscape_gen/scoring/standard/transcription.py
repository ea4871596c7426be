"""cpWER and tcpWER, as meeteval defines them.

meeteval has no wheels and needs a C++ compiler. So they are computed here, and tested against theirs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from soundscape_gen.scoring.matching import TimeSpan, best_matching
from soundscape_gen.scoring.wer import word_errors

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
    # How many errors a pair saves, against leaving both speakers unpaired.
    saved = {
        (i, j): len(one.words) + len(other.words) - word_errors(one.words, other.words)
        for i, one in enumerate(true)
        for j, other in enumerate(guessed)
    }
    pairs = _best_pairs(saved)
    untimed = unpaired - sum(saved[pair] for pair in pairs)
    # Times can only lower a saving, so the slow distance is needed only for pairs that get chosen.
    timed: set[tuple[int, int]] = set()
    while waiting := pairs - timed:
        for i, j in waiting:
            saved[i, j] = _timed_saving(true[i], guessed[j])
        timed |= waiting
        pairs = _best_pairs(saved)
    return untimed, unpaired - sum(saved[pair] for pair in pairs), key_words


def _best_pairs(saved: dict[tuple[int, int], int]) -> set[tuple[int, int]]:
    return set(best_matching({pair: errors for pair, errors in saved.items() if errors}).items())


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


def _timed_saving(true: _Speaker, guessed: _Speaker) -> int:
    """Two words may be aligned if the guess's middle is within the collar of the true word.

    Against a deletion and an insertion, that saves two errors if they are equal, and otherwise one.
    """
    numbers = {word: number for number, word in enumerate(guessed.words)}
    guesses = np.array([numbers[word] for word in guessed.words])
    middles_s = np.array(guessed.spans).sum(axis=1) / 2
    earliest_s, latest_s = middles_s - COLLAR_S, middles_s + COLLAR_S
    best = np.zeros(len(guesses) + 1, np.int64)
    for word, (start_s, end_s) in zip(true.words, true.spans, strict=True):
        gains = ((earliest_s < end_s) & (start_s < latest_s)) * (1 + (guesses == numbers.get(word, -1)))
        best[1:] = np.maximum.accumulate(np.maximum(best[1:], best[:-1] + gains))
    return int(best[-1])
