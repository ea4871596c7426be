"""A Whisper model on this machine's best device, to caption speech, transcribe it or check its labels."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from soundscape_gen.audio.loudness import envelope
from soundscape_gen.audio.sound import Samples
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.models.pretrained import Pretrained, quiet_transformers
from soundscape_gen.models.voice_detector import VoiceDetector

SAMPLE_RATE = 16_000
MOST_SECONDS = 30


class Whisper(Pretrained):
    way_out = "Name another Whisper model, or a folder that holds one, with --model."

    def _load(self, transformers: Any, place: str, pinned: dict[str, str]) -> tuple[Any, Any]:
        if transformers.AutoConfig.from_pretrained(place, **pinned).model_type != "whisper":
            raise ValueError("its architecture isn't Whisper.")
        processor = transformers.WhisperProcessor.from_pretrained(place, **pinned)
        model = transformers.WhisperForConditionalGeneration.from_pretrained(
            place, dtype=self._dtype, **pinned
        )
        # Each caller chooses its own prompt for language and task, or none.
        model.generation_config.forced_decoder_ids = None
        return processor, model

    def inputs(self, batch: Sequence[Samples]) -> dict[str, Any]:
        """The arguments of `model.generate` for audio at 16 kHz, of which the first 30 s are heard."""
        inputs = self.processor(
            list(batch), sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True
        )
        return {
            "input_features": inputs.input_features.to(self._device, self._dtype),
            "attention_mask": inputs.attention_mask.to(self._device),
        }


DEFAULT_CAPTIONER = "laion/BUD-E-Whisper_V1.21"
_MOST_CAPTION_TOKENS = 448


class Captioner(Whisper):
    """Voice captions, from a model that was tuned for them."""

    @quiet_transformers()
    def caption(self, batch: Sequence[Samples]) -> list[str]:
        """Each is audio at 16 kHz, of which the first 30 s are heard."""
        # A captioner was tuned without Whisper's prompt for language and task.
        tokens = self.model.generate(**self.inputs(batch), max_length=_MOST_CAPTION_TOKENS)
        return [text.strip() for text in self.processor.batch_decode(tokens, skip_special_tokens=True)]


DEFAULT_RECOGNISER = "openai/whisper-base"

# Where Whisper's code for a language isn't a key's.
_OUR_CODES = {"jw": "jv"}
# Above the fastest speech in any script. It ends a decoding that has fallen into a loop.
_MOST_TOKENS_PER_S = 20
_MOST_TOKENS = 440


class Recogniser(Whisper):
    """Which language a piece of speech is in, and what it says."""

    way_out = f"--model names a multilingual Whisper model, such as {DEFAULT_RECOGNISER}, or its folder."
    needs_languages = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._config = self.model.generation_config
        is_multilingual = getattr(self._config, "is_multilingual", False)
        if self.needs_languages and not is_multilingual:
            raise SoundscapeError(f"The model {name} can't tell one language from another. {self.way_out}")
        codes = (token.strip("<|>") for token in (self._config.lang_to_id if is_multilingual else ()))
        self._tokens = {_OUR_CODES.get(code, code): f"<|{code}|>" for code in codes}
        self._last: tuple[Samples, Any] | None = None

    def languages(self, samples: Samples) -> dict[str, float]:
        """The probability of each language that the model knows, by the first 30 s of audio at 16 kHz."""
        start = self._torch.tensor([[self._config.decoder_start_token_id]], device=self._device)
        encoded = self._encoded(next(windows(samples)))
        with self._torch.inference_mode():
            logits = self.model(encoder_outputs=encoded, decoder_input_ids=start).logits
        ids = [self._config.lang_to_id[token] for token in self._tokens.values()]
        return dict(zip(self._tokens, logits[0, -1, ids].float().softmax(0).tolist(), strict=True))

    @quiet_transformers()
    def transcribe(self, samples: Samples, language: str, *, numerals: bool) -> str:
        """Decoded greedily. Without `numerals`, numbers are spelled out."""
        suppressed = [*(self._config.suppress_tokens or []), *([] if numerals else self._numeral_ids)]
        # A model of English alone refuses this prompt.
        prompt = {"language": self._tokens[language], "task": "transcribe"} if self._tokens else {}
        texts = []
        for window in windows(samples):
            tokens = self.model.generate(
                encoder_outputs=self._encoded(window),
                **prompt,
                suppress_tokens=suppressed,
                max_new_tokens=min(_MOST_TOKENS, 10 + _MOST_TOKENS_PER_S * len(window) // SAMPLE_RATE),
            )
            texts.append(self.processor.decode(tokens[0], skip_special_tokens=True).strip())
        return " ".join(texts)

    def _encoded(self, window: Samples) -> Any:
        """The encoder is most of the cost, and both questions about a piece start from its output."""
        if self._last is None or not np.array_equal(self._last[0], window):
            features = self.inputs([window])["input_features"]
            with self._torch.inference_mode():
                self._last = window, self.model.get_encoder()(features)
        return self._last[1]

    @cached_property
    def _numeral_ids(self) -> list[int]:
        tokenizer = self.processor.tokenizer
        return [
            number
            for token, number in tokenizer.get_vocab().items()
            if number < tokenizer.eos_token_id and not set(token).isdisjoint("0123456789")
        ]


class Transcriber(Recogniser):
    """The local baseline: a voice detector finds the speech, and Whisper writes down each stretch of it.

    Left to itself, Whisper invents words for music and noise, and its times run on through pauses.
    """

    # It stands where a prompt's version does. Raise it whenever the same audio would give other events.
    METHOD = "vad-whisper/1"
    way_out = "Without --endpoint, --model names a Whisper model, such as openai/whisper-base, or its folder."
    needs_languages = False

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._detector = VoiceDetector()

    def events(self, samples: Samples) -> Iterator[dict[str, Any]]:
        """UAAP events for audio at 16 kHz, each in its own language."""
        for start, end in self._detector.stretches(samples):
            speech = samples[start:end]
            languages = self.languages(speech) if self._tokens else {"en": 1.0}
            language = max(languages, key=languages.__getitem__)
            if text := self.transcribe(speech, language, numerals=True):
                times = {"start_time": round(start / SAMPLE_RATE, 3), "end_time": round(end / SAMPLE_RATE, 3)}
                yield {"type": "speech", **times, "transcription": text, "language": language}


def windows(samples: Samples) -> Iterator[Samples]:
    """Stretches that Whisper can hear at once, each ending in the quietest moment of its last ten seconds."""
    size, most = SAMPLE_RATE // 5, MOST_SECONDS * SAMPLE_RATE
    earliest = most - 10 * SAMPLE_RATE
    while len(samples) > most:
        cut = earliest + int(envelope(samples[earliest:most], size).argmin()) * size + size // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples
