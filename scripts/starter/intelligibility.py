"""Check the speech against its transcriptions with Whisper: `python -m scripts.starter.intelligibility`."""

import argparse
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import jiwer
import soundfile
import soxr
from pypinyin import Style, lazy_pinyin
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from scripts.starter.pieces import POOL

WHISPER_RATE = 16_000


@dataclass(frozen=True)
class Heard:
    language: str
    text: str


class Listener:
    """Whisper, which is told neither the language nor the text."""

    def __init__(self, name: str) -> None:
        self._processor = WhisperProcessor.from_pretrained(name)
        self._model = WhisperForConditionalGeneration.from_pretrained(name).eval().requires_grad_(False)
        config = self._model.generation_config
        self._languages = {token_id: token.strip("<|>") for token, token_id in config.lang_to_id.items()}
        # The transcriptions spell numbers out, so Whisper must too.
        vocabulary = self._processor.tokenizer.get_vocab()
        digits = [token_id for token, token_id in vocabulary.items() if re.fullmatch("Ġ?[0-9]+", token)]
        config.suppress_tokens = [*config.suppress_tokens, *digits]

    def hear(self, path: Path) -> Heard:
        audio, rate = soundfile.read(path)
        audio = soxr.resample(audio, rate, WHISPER_RATE)
        features = self._processor(audio, sampling_rate=WHISPER_RATE, return_tensors="pt").input_features
        encoded = self._model.get_encoder()(features)
        language = self._languages[int(self._model.detect_language(encoder_outputs=encoded)[0])]
        tokens = self._model.generate(encoder_outputs=encoded, language=language, task="transcribe")
        return Heard(language, self._processor.batch_decode(tokens, skip_special_tokens=True)[0].strip())


def units(text: str, language: str) -> str:
    """Words without case or punctuation; for Mandarin, syllables with tones, the same in either script."""
    words = re.findall(r"\w+", text.lower())
    if language == "zh":
        words = [syllable for character in "".join(words) for syllable in lazy_pinyin(character, Style.TONE3)]
    return " ".join(words)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print each misheard piece, then a table by language.")
    parser.add_argument("--model", default="openai/whisper-small")
    parser.add_argument("--folder", choices=["speech", "replies"], default="speech")
    args = parser.parse_args()
    listener, folder = Listener(args.model), POOL / args.folder
    results: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
    for line in (folder / "metadata.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        language, heard = row["language"], listener.hear(folder / row["file_name"])
        said, understood = units(row["transcription"], language), units(heard.text, language)
        results[language].append((said, understood, heard.language == language))
        if said != understood or heard.language != language:
            print(
                f"{row['file_name']}: {row['transcription']} -> [{heard.language}] {heard.text}", flush=True
            )
    print("language\tpieces\tlanguage recognised\texact\terror rate")
    for language, rows in results.items():
        references, hypotheses, recognised = zip(*rows, strict=True)
        exact = sum(said == understood for said, understood, _ in rows)
        error_rate = jiwer.wer(list(references), list(hypotheses))
        print(f"{language}\t{len(rows)}\t{sum(recognised)}\t{exact}\t{error_rate:.1%}")


if __name__ == "__main__":
    main()
