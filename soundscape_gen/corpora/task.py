"""What `annotate` asks a model about a corpus's items, and how the replies become a prediction."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from soundscape_gen.split.location import Location


@dataclass(frozen=True)
class Prompt:
    """Results name a prompt by its version, so any change needs a new one."""

    version: str
    instruction: str


@dataclass(frozen=True)
class AnnotationItem:
    """All that a model may know of an item. `question` is empty where the audio says it all."""

    id: str
    location: Location
    audio: str
    question: str = ""

    def read(self) -> bytes:
        return self.location.read_audio_file(self.audio)

    def checksum(self, file: bytes) -> str:
        digest = hashlib.sha256(file)
        digest.update(self.question.encode())
        return digest.hexdigest()


class WindowTimes(Protocol):
    """The part of a recording that one request holds."""

    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...
    @property
    def is_whole(self) -> bool: ...


# Each window's start in seconds, with the reply to it.
Replies = Sequence[tuple[float, str]]
# Sends a text with the last window, and returns the reply's text.
Ask = Callable[[str], str]


def plain_request(instruction: str, item: AnnotationItem, window: WindowTimes) -> str:
    return f"{instruction}\n\n{item.question}".rstrip()


@dataclass(frozen=True)
class Task:
    id_field: str
    # Given the corpus's class, and where the corpus is.
    items: Callable[[Any, str | Path], list[AnnotationItem]]
    prompt: Prompt
    # The text that goes with a window, given the instruction.
    request: Callable[[str, AnnotationItem, WindowTimes], str] = plain_request
    # The longest audio in one request, unless the user says otherwise. None: it is never cut.
    window_s: float | None = None
    # The prediction from the replies to several windows, given the instruction.
    combine: Callable[[str, AnnotationItem, Replies, Ask], object] | None = None
    # Whether a transcript answers it, so that a local Whisper can.
    takes_transcripts: bool = False
