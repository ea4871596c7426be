"""Speak the short replies in replies.tsv, which are the backchannels of a conversation.

Given a word alone, Kokoro often adds a syllable to it. The `style` of a longer sentence stops that for some.
"""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from scripts.starter.kokoro import Kokoro
from scripts.starter.phonemes import to_phonemes
from scripts.starter.pieces import Piece
from scripts.starter.speech import spoken

REPLIES = Path(__file__).with_name("replies.tsv")


def pieces(kokoro: Kokoro) -> Iterator[Piece]:
    count: Counter[str] = Counter()
    with REPLIES.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            voice, text = row["voice"], row["text"]
            style = None if row["style"] == "own" else int(row["style"])
            count[voice] += 1
            audio = kokoro.speak(to_phonemes(text, "en", voice), voice, style)
            yield spoken(f"{voice}_{count[voice]}", audio, text, "en", voice)
