"""When each word of a known text is said, by a CTC model that spells in letters."""

import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soundscape_gen.audio.sound import Samples
from soundscape_gen.formats.word_times import Word, Words, written_words
from soundscape_gen.formats.words import spaced_apart, visible, without_tags
from soundscape_gen.models.pretrained import Pretrained
from soundscape_gen.models.whisper import SAMPLE_RATE, windows

DEFAULT_ALIGNER = "facebook/wav2vec2-base-960h"

# A letter fires well inside its sound, so words would start late and end early. These are the default
# model's median errors on one speaker; benchmarks/align.py measures the result on the others.
_EARLIER_START_S = 0.045
_LATER_END_S = 0.035
# Words with less between them touch.
_SHORTEST_PAUSE_S = 0.07
# The pool trims its pieces, and the model was trained with silence around speech.
_PADDING = SAMPLE_RATE // 5
# Unicode calls them punctuation, but they are said.
_SPOKEN_SIGNS = "&%‰#@§"


class Alignment(NamedTuple):
    """It has no words if the audio is too short for them."""

    words: Words
    # For each word: by how much the log probability of its frames is under that of what the model hears.
    misfits: tuple[float, ...]


def spelling(word: str, alphabet: set[str]) -> str | None:
    """In lower case, and with spaces for the punctuation inside it. None if it can't be spelled."""
    letters = ""
    for character in unicodedata.normalize("NFKC", visible(word)).lower().replace("’", "'"):
        kind = unicodedata.category(character)[0]
        unaccented = "".join(
            one
            for one in unicodedata.normalize("NFKD", character.casefold())
            if not unicodedata.combining(one)
        )
        if kind in "NS" or character in _SPOKEN_SIGNS:
            return None
        if kind in "PZ":
            letters += " " if character != "'" else "'" * ("'" in alphabet)
        elif character in alphabet:
            letters += character
        elif alphabet.issuperset(unaccented):
            letters += unaccented
        else:
            return None
    return " ".join(filter(None, (part.strip("'") for part in letters.split())))


class Aligner(Pretrained):
    way_out = f"Name a CTC model that spells in letters, such as {DEFAULT_ALIGNER}, or its folder."

    def _load(self, transformers: Any, place: str, pinned: dict[str, str]) -> tuple[Any, Any]:
        kinds = transformers.AutoConfig.from_pretrained(place, **pinned).architectures or ()
        if not any(kind.endswith("ForCTC") for kind in kinds):
            raise ValueError("it isn't a CTC model.")
        tokenizer = transformers.Wav2Vec2CTCTokenizer.from_pretrained(place, **pinned)
        vocabulary = tokenizer.get_vocab()
        self._blank = tokenizer.pad_token_id
        self._ids = {token.lower(): number for token, number in vocabulary.items() if len(token) == 1}
        self._ids[" "] = tokenizer.word_delimiter_token_id
        return (
            transformers.AutoFeatureExtractor.from_pretrained(place, **pinned),
            transformers.AutoModelForCTC.from_pretrained(place, dtype=self._dtype, **pinned),
        )

    def align(self, samples: Samples, transcription: str) -> Alignment | None:
        """For audio at 16 kHz. None if the model can't spell the text, as with digits or another script."""
        words, alphabet = written_words(transcription), set(self._ids)
        if not words or spelling(without_tags(" ".join(transcription.split())), alphabet) is None:
            return None
        spelled = [spelling(without_tags(word), alphabet) or " " for word in words]
        texts = [text + " " * (spaced_apart(text) == text) for text in spelled]
        tokens = [self._ids[letter] for letter in chain(*texts)]
        scores, frames_s = self._frames(samples)
        if (path := best_path(scores, tokens, self._blank)) is None:
            return Alignment((), ())
        # The state of the blank before each word.
        before = 2 * np.cumsum([0, *map(len, texts[:-1])])
        first = np.searchsorted(path, before + 1)
        last = np.searchsorted(path, before + 2 * np.array(list(map(len, spelled)))) - 1
        # Rounded down, so that no word outlasts its event.
        duration_s = 1000 * len(samples) // SAMPLE_RATE / 1000
        starts_s, ends_s = _edges(frames_s[first, 0], frames_s[last, 1], duration_s)
        forced = np.where(path % 2, np.take(tokens, path // 2, mode="clip"), self._blank)
        lost = scores.max(axis=1) - scores[np.arange(len(path)), forced]
        # A pause counts for the word after it, so that a word which the text lacks is noticed too.
        misfits = np.add.reduceat(lost.astype(float), np.searchsorted(path, before))
        return Alignment(tuple(map(Word, words, starts_s, ends_s)), tuple(misfits.round(1).tolist()))

    def _frames(self, samples: Samples) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Each frame's log probabilities, and its start and end in seconds."""
        scores, frames, start = [], [], 0
        for window in windows(samples):
            padded = np.pad(window, _PADDING)
            inputs = self.processor(padded, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            with self._torch.inference_mode():
                logits = self.model(**inputs.to(self._device, self._dtype)).logits[0]
            scores.append(logits.float().log_softmax(-1).cpu().numpy())
            # Every such model's step is a multiple of 10 ms.
            step = round(len(padded) / len(logits) / 160) * 160
            edges = step * (np.arange(len(logits))[:, None] + [0, 1]) - _PADDING
            frames.append(start + edges.clip(0, len(window)))
            start += len(window)
        return np.concatenate(scores), np.concatenate(frames) / SAMPLE_RATE


def _edges(
    starts_s: NDArray[np.float64], ends_s: NDArray[np.float64], duration_s: float
) -> tuple[list[float], list[float]]:
    """Of the words, from those of their letters."""
    starts_s, ends_s = starts_s - _EARLIER_START_S, ends_s + _LATER_END_S
    touch = starts_s[1:] - ends_s[:-1] < _SHORTEST_PAUSE_S
    starts_s[1:][touch] = ends_s[:-1][touch] = (starts_s[1:] + ends_s[:-1])[touch] / 2
    starts, ends = np.clip([starts_s, ends_s], 0, duration_s).round(3).tolist()
    return starts, ends


def best_path(scores: NDArray[np.float32], tokens: Sequence[int], blank: int) -> NDArray[np.int64] | None:
    """Each frame's state, by Viterbi's algorithm: 2n + 1 in token n, and 2n in the blank before it.

    `scores` are log probabilities, as (frames, vocabulary). None if the frames are too few for the tokens.
    """
    labels = np.full(2 * len(tokens) + 1, blank)
    labels[1::2] = tokens
    # The blank between two tokens may be left out, unless they are the same.
    leap_cost = np.where(labels[2:] != labels[:-2], 0, -np.inf)
    totals = np.full(len(labels), -np.inf)
    totals[0] = 0
    stepped, leapt = totals.copy(), np.full(len(labels), -np.inf)
    stepped[0] = -np.inf
    moves = []
    for frame in scores:
        stepped[1:], leapt[2:] = totals[:-1], totals[:-2] + leap_cost
        best = np.maximum(totals, np.maximum(stepped, leapt))
        # As bits, since ten minutes of speech have 500 million of these.
        moves.append(np.packbits([best > totals, leapt > np.maximum(totals, stepped)], axis=1))
        totals = best + frame[labels]
    state = len(labels) - 2 + int(totals[-2:].argmax())
    if totals[state] == -np.inf:
        return None
    path = []
    for move in reversed(moves):
        path.append(state)
        state -= int((move[:, state // 8] >> (7 - state % 8) & 1).sum())
    return np.array(path[::-1])
