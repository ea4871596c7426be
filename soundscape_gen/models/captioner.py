"""Voice captions from a model of the Whisper architecture."""

from collections.abc import Sequence

from soundscape_gen.audio.sound import Samples
from soundscape_gen.models.whisper import MOST_SECONDS as MOST_SECONDS
from soundscape_gen.models.whisper import SAMPLE_RATE as SAMPLE_RATE
from soundscape_gen.models.whisper import Whisper, quiet_transformers

DEFAULT_MODEL = "laion/BUD-E-Whisper_V1.21"
_MOST_TOKENS = 448


class Captioner:
    def __init__(self, name: str) -> None:
        self._whisper = Whisper(name, "Name another Whisper model, or a folder that holds one, with --model.")

    @quiet_transformers()
    def caption(self, batch: Sequence[Samples]) -> list[str]:
        """Each is audio at 16 kHz, of which the first 30 s are heard."""
        whisper = self._whisper
        # A captioner was tuned without Whisper's prompt for language and task.
        tokens = whisper.model.generate(**whisper.inputs(batch), max_length=_MOST_TOKENS)
        return [text.strip() for text in whisper.processor.batch_decode(tokens, skip_special_tokens=True)]
