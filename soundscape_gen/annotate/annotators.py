"""The two kinds of model that `annotate` runs: one behind an endpoint, and a local Whisper."""

import json
from collections.abc import Mapping
from typing import Any, Protocol

from soundscape_gen.annotate.windows import Window
from soundscape_gen.models import transcriber
from soundscape_gen.models.chat import ChatClient, ChatReply


class Annotator(Protocol):
    # Whatever decides its replies besides their input. A run is resumed only with the same.
    settings: dict[str, Any]

    def ask(self, text: str, window: Window) -> ChatReply:
        """Raises RequestFailedError if other requests may still succeed."""

    def close(self) -> None: ...


class Served:
    def __init__(
        self, endpoint: str, model: str, parameters: Mapping[str, Any], prompt_version: str, timeout_s: float
    ) -> None:
        self._client = ChatClient(endpoint, model, parameters, timeout_s)
        self.settings = {"model": model, "prompt": prompt_version, "parameters": self._client.parameters}

    def ask(self, text: str, window: Window) -> ChatReply:
        return self._client.ask([window.audio(), text])

    def close(self) -> None:
        self._client.close()


class LocalWhisper:
    def __init__(self, model: str) -> None:
        self._transcriber = transcriber.Transcriber(model)
        self.settings = {"model": model, "revision": self._transcriber.commit, "prompt": transcriber.METHOD}

    def ask(self, text: str, window: Window) -> ChatReply:
        """Whisper takes no instructions, so the text goes unread."""
        return ChatReply(json.dumps(self._transcriber.events(window.samples), ensure_ascii=False))

    def close(self) -> None:
        del self._transcriber
