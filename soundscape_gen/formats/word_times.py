"""When each word of a transcription is said, and reading that from CTM files and Praat's TextGrids."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from soundscape_gen.errors import InputError, Place
from soundscape_gen.formats.fields import as_number
from soundscape_gen.formats.text import numbered_lines
from soundscape_gen.formats.words import plain_words, spaced_apart, visible, without_tags


class Word(NamedTuple):
    """Neighbours may overlap, as where one sound ends a word and starts the next."""

    word: str
    start_s: float
    end_s: float


Words = tuple[Word, ...]
# The words of one channel or tier.
Track = list[Word]

_LATEST_S = 1_000_000
_CTM_LINE = "A line reads RECORDING CHANNEL START DURATION WORD, in seconds, as in: talk 1 0.52 0.31 hello"
# Praat reads only the texts and numbers that stand free. The long form differs by its comments around them.
_TEXTGRID_VALUE = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])([-+]?\.?\d\S*)')


def letters(word: str) -> str:
    """What is compared of a word. Empty for punctuation, and for a tag such as <sil>."""
    return "".join(plain_words(without_tags(visible(word))))


def written_words(transcription: str) -> list[str]:
    """Its words as it spells them. In a script without spaces, each character is one."""
    return [transcription[start:end] for start, end in _places(transcription)]


def _places(transcription: str) -> list[tuple[int, int]]:
    places = []
    for token in re.finditer(r"\S+", transcription):
        start = end = token.start()
        for part in spaced_apart(token[0]).split() if letters(token[0]) else ():
            end += len(part)
            if letters(part):
                places.append((start, end))
                start = end
            elif start > token.start():
                places[-1], start = (places[-1][0], end), end
    return places


def as_written(transcription: str, timed: Iterable[Word]) -> Words:
    """An aligner's words as the transcription's own, or none if they are other words.

    Case and punctuation don't count, and words that the aligner split, such as "well-known", are joined.
    """
    places, timed = _places(transcription), [one for one in timed if letters(one.word)]
    written, said = [letters(transcription[a:b]) for a, b in places], [letters(one.word) for one in timed]
    if "".join(written) != "".join(said):
        return ()
    said_by = {count: number for number, count in enumerate(accumulate(map(len, said)), 1)}
    words, first_place, first = [], 0, 0
    for place, count in enumerate(accumulate(map(len, written))):
        if end := said_by.get(count):
            text, some = transcription[places[first_place][0] : places[place][1]], timed[first:end]
            words.append(Word(text, some[0].start_s, max(one.end_s for one in some)))
            first_place, first = place + 1, end
    return () if any(len(one.word.split()) > 1 for one in words) else tuple(words)


def text_of(transcription: str, words: Words, first: int, end: int) -> str:
    """The part of their transcription that holds `words[first:end]`, with what stands between them."""
    places, starts, at = iter(_places(transcription)), [], 0
    for one in words:
        starts.append(next(start for start, _ in places if start >= at))
        at = starts[-1] + len(one.word)
    cuts = [0, *starts[1:], len(transcription)]
    return transcription[cuts[first] : cuts[end]].strip()


def span_of(quote: str, words: Words) -> tuple[float, float] | None:
    """When it is said. None unless that is just once, and in whole words."""
    said, wanted = [letters(one.word) for one in words], letters(quote)
    text, starts = "".join(said), [0, *accumulate(map(len, said))]
    at = text.find(wanted)
    if not wanted or at != text.rfind(wanted) or at not in starts or at + len(wanted) not in starts:
        return None
    some = words[starts.index(at) : starts.index(at + len(wanted))]
    return some[0].start_s, max(one.end_s for one in some)


def in_parts(words: Words, parts: Sequence[tuple[int, int]], sample_rate: int) -> Words:
    """Their times once only these ranges of samples are kept, and joined."""

    def moved(time_s: float) -> float:
        kept = sum(min(max(time_s * sample_rate - start, 0), end - start) for start, end in parts)
        return round(kept / sample_rate, 6)

    return tuple(Word(word, moved(start_s), moved(end_s)) for word, start_s, end_s in words)


def shifted(words: Iterable[Word], by_s: float, speed: float = 1, digits: int = 6) -> Words:
    """Their times when they are played at this speed, from `by_s` on."""
    return tuple(
        Word(word, round(by_s + start_s / speed, digits), round(by_s + end_s / speed, digits))
        for word, start_s, end_s in words
    )


def read_ctm(text: str, path: Path) -> dict[str, list[Track]]:
    """The channels of each recording. What follows a word, such as its confidence, isn't read."""
    tracks: dict[str, dict[str, Track]] = defaultdict(lambda: defaultdict(list))
    for number, line in numbered_lines(text):
        if line.startswith((";;", "#")):
            continue
        cells = line.split()
        start_s, duration_s = map(as_number, cells[2:4]) if len(cells) >= 5 else (None, None)
        if start_s is None or duration_s is None or not are_times(start_s, start_s + duration_s):
            raise InputError(Place(path, number), f"{line!r:.80} is no line of a CTM. {_CTM_LINE}")
        # Some aligners number a word's pronunciations.
        word = re.sub(r"\(\d\)$", "", cells[4])
        tracks[cells[0]][cells[1]].append(Word(word, start_s, start_s + duration_s))
    return {recording: list(channels.values()) for recording, channels in tracks.items()}


def read_textgrid(text: str, path: Path) -> list[Track]:
    """The tiers that are named for words, as MFA's `words` and `anna - words` are, or else all."""
    try:
        tiers = list(_interval_tiers(text))
    except ValueError as error:
        raise InputError(path, f"{error}. Open it in Praat, and save it as a text file.") from error
    return [track for name, track in tiers if "word" in name.lower()] or [track for _, track in tiers]


def are_times(start_s: float, end_s: float) -> bool:
    return 0 <= start_s <= end_s < _LATEST_S


def _interval_tiers(text: str) -> Iterator[tuple[str, Track]]:
    values = (one for one in _TEXTGRID_VALUE.finditer(text) if one.lastindex)

    def take(group: int, what: str) -> str:
        if (value := next(values, None)) is None:
            raise ValueError("it ends before its last tier does")
        if value[group] is None or (group == 2 and as_number(value[2]) is None):
            line = text.count("\n", 0, value.start()) + 1
            raise ValueError(f"line {line} has {value[0]!r:.40} where a TextGrid has {what}")
        return str(value[group])

    def label() -> str:
        return take(1, "text in quotes").replace('""', '"')

    def number() -> float:
        return as_number(take(2, "a number")) or 0

    if not (label().startswith("ooTextFile") and label() == "TextGrid"):
        raise ValueError("not a TextGrid in Praat's long or short form")
    _, _, count = number(), number(), number()
    for _ in range(int(count)):
        kind, name, _, _, size = label(), label(), number(), number(), int(number())
        if kind != "IntervalTier":
            for _ in range(size):
                number(), label()
            continue
        intervals = [(number(), number(), label()) for _ in range(size)]
        track = [Word(word, start_s, end_s) for start_s, end_s, word in intervals if word.strip()]
        if odd := next((one for one in track if not are_times(one.start_s, one.end_s)), None):
            raise ValueError(f"{odd.word!r:.40} lasts from {odd.start_s:g} to {odd.end_s:g} s")
        yield name, track
