"""Speak the sentences in sentences.tsv."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from scripts.starter.dsp import Signal, limit
from scripts.starter.kokoro import Kokoro
from scripts.starter.phonemes import to_phonemes
from scripts.starter.pieces import Piece, trim

SENTENCES = Path(__file__).with_name("sentences.tsv")
# The second letter of a Kokoro voice's name.
GENDERS = {"f": "female", "m": "male"}
# Kokoro's peaks stand up to 24 dB over its loudness, and would hold whole clips under their target.
CREST_DB = 14
# These pass the check of intelligibility only with their peaks.
UNLIMITED = {"nl_09", "nl_10", "nl_14", "nl_15"}
ATTRIBUTION = (
    "Synthesised with Kokoro-82M v1.0 by hexgrad (Apache-2.0), "
    "whose training data includes SIWIS (CC BY 4.0) and Koniwa tnc (CC BY 3.0)"
)


def pieces(kokoro: Kokoro) -> Iterator[Piece]:
    count: Counter[str] = Counter()
    with SENTENCES.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            language, voice, text = row["language"], row["voice"], row["text"]
            count[language] += 1
            audio = kokoro.speak(to_phonemes(text, language, voice), voice)
            yield spoken(f"{language}_{count[language]:02d}", audio, text, language, voice)


def spoken(name: str, audio: Signal, text: str, language: str, voice: str) -> Piece:
    labels = {
        "transcription": text,
        "language": language,
        "speaker": f"kokoro-{voice}",
        "gender": GENDERS[voice[1]],
        "license": "Apache-2.0",
        "attribution": ATTRIBUTION,
    }
    audio = trim(audio, within_db=48)
    return Piece(name, audio if name in UNLIMITED else limit(audio, CREST_DB), labels)
