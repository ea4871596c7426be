"""The form of the keys that this tool writes. schemas/key.schema.json is made from it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from soundscape_gen.formats.uaap import Loudness

Seconds = Annotated[float, Field(ge=0)]
Text = Annotated[str, Field(min_length=1)]
SpeakerId = Annotated[str, Field(pattern=r"^speaker_[1-9][0-9]*$")]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class _Timed(_Strict):
    start_time: Seconds
    end_time: Seconds


class SpeechEvent(_Timed):
    type: Literal["speech"]
    transcription: Text
    speaker_id: SpeakerId
    language: Text | None
    emotion: Text | None
    age: Text | None
    gender: Text | None
    voice_timbre: Text | None
    speaking_style: Text | None


class VocalBurstEvent(_Timed):
    type: Literal["vocal_burst"]
    speaker_id: SpeakerId
    vocal_burst: Text
    emotion: Text | None
    transcription: None


class SoundEvent(_Timed):
    type: Literal["sound_event", "music"]
    description: Text
    loudness: Loudness


class AnswerKey(_Strict):
    """A clip's answer key in the UAAP schema. Times are audible bounds, in seconds."""

    clip_id: Text
    duration: Annotated[float, Field(gt=0)]
    num_speakers: Annotated[int, Field(ge=0)]
    languages: list[Text]
    events: list[Annotated[SpeechEvent | VocalBurstEvent | SoundEvent, Field(discriminator="type")]]
    audio: Annotated[str, Field(description="Only in answers.jsonl: the clip's path in the split.")] = ""
