"""The local baseline: Whisper's timed segments as speech events. It hears nothing but words."""

from typing import Any

from soundscape_gen.audio.sound import Samples
from soundscape_gen.models.whisper import SAMPLE_RATE, Whisper, quiet_transformers

# It stands where a prompt's version does. Raise it whenever the same audio would give other events.
METHOD = "whisper-segments/1"
_WAY_OUT = "Without --endpoint, --model names a Whisper model, such as openai/whisper-base, or its folder."


class Transcriber:
    def __init__(self, name: str) -> None:
        self._whisper = Whisper(name, _WAY_OUT)
        self.commit = self._whisper.commit

    @quiet_transformers()
    def events(self, samples: Samples) -> list[dict[str, Any]]:
        """UAAP events for at most 30 s at 16 kHz, decoded greedily in the one language that it detects."""
        model, processor = self._whisper.model, self._whisper.processor
        inputs = self._whisper.inputs([samples])
        language, prompt = "en", {}
        if getattr(model.generation_config, "is_multilingual", False):
            language = processor.decode(model.detect_language(inputs["input_features"])).strip("<|>")
            prompt = {"language": language, "task": "transcribe"}
        output = model.generate(**inputs, **prompt, return_timestamps=True, return_segments=True)
        events = []
        for segment in output["segments"][0]:
            text = processor.decode(segment["tokens"], skip_special_tokens=True).strip()
            # Short audio is padded, and Whisper may time words into the padding.
            start_s = round(float(segment["start"]), 3)
            end_s = round(min(float(segment["end"]), len(samples) / SAMPLE_RATE), 3)
            if text and start_s < end_s:
                times = {"start_time": start_s, "end_time": end_s}
                events.append({"type": "speech", **times, "transcription": text, "language": language})
        return events
