"""Where a recording holds speech, by Silero VAD, whose weights come in its package."""

from soundscape_gen.audio.sound import Samples
from soundscape_gen.errors import import_extra

_SAMPLE_RATE = 16_000
_FRAME_S = 0.032
_SURE = 0.8
# Silero's own 100 ms would cut a sentence at each breath, and leave Whisper single words.
_SHORTEST_PAUSE_MS = 500


class VoiceDetector:
    def __init__(self) -> None:
        torch = import_extra("torch", "models")
        threads = torch.get_num_threads()
        self._silero = import_extra("silero_vad", "models")
        # Importing it leaves torch with one thread, for Whisper and for the host program too.
        torch.set_num_threads(threads)
        self._model = self._silero.load_silero_vad(sequence=True)

    def speech_s(self, samples: Samples) -> float:
        """The seconds of audio at 16 kHz that are very likely speech."""
        return _FRAME_S * int((self._model.audio_forward(samples, _SAMPLE_RATE) >= _SURE).sum())

    def stretches(self, samples: Samples) -> list[tuple[int, int]]:
        """Where each stretch of speech starts and ends, in samples at 16 kHz."""
        found = self._silero.get_speech_timestamps_sequence(
            samples, self._model, min_silence_duration_ms=_SHORTEST_PAUSE_MS
        )
        return [(stretch["start"], stretch["end"]) for stretch in found]
