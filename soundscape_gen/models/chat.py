"""A client for OpenAI-compatible chat endpoints, such as vLLM, llama.cpp and the hosted ones."""

import base64
import json
import logging
import os
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Self

import httpx

from soundscape_gen.errors import SoundscapeError

log = logging.getLogger(__name__)

KEY_VARIABLE = "OPENAI_API_KEY"
# The pause before each retry, where the endpoint doesn't name one.
RETRY_PAUSES_S = (0.5, 1.0, 2.0, 4.0)
LONGEST_PAUSE_S = 300.0
TIMEOUT_S = 600.0
MAX_REPLY_BYTES = 16 * 2**20

_LONGEST_TIMEOUT_S = 24 * 3600
_ROUTE = "/chat/completions"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Servers that check no key are often given a word such as EMPTY, which a model may also say.
_SHORTEST_REAL_KEY = 8


class RequestFailedError(SoundscapeError):
    """This request got no usable reply, even when retried. Others may."""


class EndpointError(SoundscapeError):
    """No request can succeed until the user acts: a wrong address, model or key, or a server that is down."""


@dataclass(frozen=True)
class ChatAudio:
    """The bytes of an audio file, in one of the two formats that every such server takes."""

    data: bytes
    format: Literal["wav", "mp3"]


@dataclass(frozen=True)
class ChatReply:
    text: str
    finish_reason: str | None = None  # "length" where the reply was cut off.


class _PassingError(Exception):
    def __init__(self, cause: str, pause_s: float | None = None, kind: type = RequestFailedError) -> None:
        super().__init__(cause)
        self.pause_s, self.kind = pause_s, kind


class ChatClient:
    """One model at one endpoint. Threads may share a client; closing it ends their retries.

    `parameters` are further fields of each request, such as max_tokens; None leaves a field out.
    """

    def __init__(
        self,
        endpoint: str,
        model: str,
        parameters: Mapping[str, Any] | None = None,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        if not 0 < timeout_s <= _LONGEST_TIMEOUT_S:
            raise SoundscapeError(
                f"The timeout must be above 0 seconds and at most a day, not {timeout_s:g}."
            )
        self._url = _chat_url(endpoint)
        self.address = str(self._url.copy_with(query=None))  # Safe to show: a query may hold a secret.
        self.model = model
        given = {"temperature": 0, **(parameters or {})}
        self.parameters = {name: value for name, value in given.items() if value is not None}
        if taken := sorted(self.parameters.keys() & {"model", "messages", "stream"}):
            raise SoundscapeError(f"The request's field {taken[0]!r} can't be set. Leave it out.")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SoundscapeError(f"{KEY_VARIABLE} has characters that no key has. Set it again.")
        self._http = httpx.Client(
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {self._key}"} if self._key else {}),
            timeout=httpx.Timeout(timeout_s, connect=15),
            limits=httpx.Limits(max_connections=None),
            trust_env=self._url.host not in _LOOPBACK,  # A proxy can't reach this machine's own ports.
        )
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._quiet_until = 0.0
        self._has_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def ask(self, parts: Sequence[str | ChatAudio], system: str | None = None) -> ChatReply:
        """Send one user message. Raises RequestFailedError or EndpointError."""
        text_only = all(isinstance(part, str) for part in parts)
        # Chat templates of text models often take nothing but a string.
        content = "\n\n".join(map(str, parts)) if text_only else [_content_part(part) for part in parts]
        messages = [{"role": "system", "content": system}] if system else []
        request = {"model": self.model, "messages": [*messages, {"role": "user", "content": content}]}
        body = json.dumps(request | self.parameters).encode()
        pauses_s, pause_s = list(RETRY_PAUSES_S), 0.0
        while True:
            self._wait(pause_s)
            try:
                return self._attempt(body)
            except _PassingError as error:
                if not pauses_s:
                    raise error.kind(f"{self.address}: {error}") from None
                pause_s = pauses_s.pop(0)
                if error.pause_s is not None:
                    pause_s = error.pause_s
                    self._hold_all_threads(pause_s)

    def _hold_all_threads(self, pause_s: float) -> None:
        with self._lock:
            if pause_s >= 5 and self._quiet_until < time.monotonic():
                log.info("The endpoint asks for a pause of %.0f s.", pause_s)
            self._quiet_until = max(self._quiet_until, time.monotonic() + pause_s)

    def _wait(self, pause_s: float) -> None:
        while not self._closed.wait(max(pause_s, self._quiet_until - time.monotonic())):
            if self._quiet_until <= time.monotonic():
                return
            pause_s = 0.0
        raise EndpointError(f"{self.address}: the client was closed.")

    def _attempt(self, body: bytes) -> ChatReply:
        received = bytearray()
        try:
            with self._http.stream("POST", self._url, content=body) as response:
                for chunk in response.iter_bytes():
                    received += chunk
                    if len(received) > MAX_REPLY_BYTES:
                        raise RequestFailedError(
                            f"{self.address}: the reply is over {MAX_REPLY_BYTES >> 20} MB. Set max_tokens."
                        )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            cause = (
                f"it can't be reached ({self._quote(str(error)) or type(error).__name__}). "
                "Check the address, and that the server is running."
            )
            if not self._has_answered:
                raise EndpointError(f"{self.address}: {cause}") from None
            raise _PassingError(cause, kind=EndpointError) from None
        except httpx.TimeoutException:
            raise _PassingError(f"no reply within {self._http.timeout.read:g} s.") from None
        except httpx.RequestError as error:
            raise _PassingError(f"the connection broke ({type(error).__name__}).") from None
        text = received.decode(errors="replace")
        if not response.is_success:
            raise self._refusal(response, text)
        reply = self._read_reply(text)
        self._has_answered = True
        return reply

    def _refusal(self, response: httpx.Response, text: str) -> Exception:
        status = response.status_code
        said = f"HTTP {status}" + (f" ({words})" if (words := self._quote(_error_message(text))) else "")
        if status in (408, 409, 429) or status >= 500:
            pause_s = _retry_after_s(response.headers.get("Retry-After", ""))
            if pause_s is None or pause_s <= LONGEST_PAUSE_S:
                return _PassingError(f"{said}.", pause_s)
            way_out = f"It asks for a pause of {pause_s:,.0f} s: run again after that."
        # Once the endpoint has answered, a 403 is about one request's content.
        elif status == 401 or (status == 403 and not self._has_answered):
            way_out = f"Check the key in {KEY_VARIABLE}." if self._key else f"Put your key in {KEY_VARIABLE}."
        elif status in (404, 405) or status < 400:
            way_out = f"Check the address, which mostly ends in /v1, and the model's name {self.model!r}."
        else:
            return RequestFailedError(f"{self.address}: {said}.")
        return EndpointError(f"{self.address}: {said}. {way_out}")

    def _read_reply(self, text: str) -> ChatReply:
        try:
            choice = json.loads(text)["choices"][0]
            message, reason = choice["message"], choice.get("finish_reason")
            content = message.get("content") or message.get("refusal")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            shown = self._quote(_error_message(text)) or "it is empty"
            raise _PassingError(f"the reply is not a chat completion ({shown}).") from None
        if not isinstance(content, str) or not content.strip():
            if reason == "length":
                raise RequestFailedError(
                    f"{self.address}: the model ran out of tokens before it answered. Raise max_tokens."
                )
            raise _PassingError("the reply has no text.")
        if len(self._key) >= _SHORTEST_REAL_KEY:
            content = content.replace(self._key, "[key]")
        # JSON can spell half of a surrogate pair, which no UTF-8 file can hold.
        content = content.encode(errors="replace").decode()
        return ChatReply(content, self._quote(reason) if isinstance(reason, str) else None)

    def _quote(self, text: str) -> str:
        """A server's words on one short line, without the key, which some servers repeat."""
        text = text.replace(self._key, "[key]") if self._key else text
        text = " ".join(text.encode(errors="replace").decode().split())
        return text if len(text) <= 300 else f"{text[:300]}…"


def _chat_url(endpoint: str) -> httpx.URL:
    try:
        url = httpx.URL(endpoint.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise SoundscapeError("The endpoint is not a web address. Write it like http://localhost:8000/v1.")
    if url.userinfo:
        raise SoundscapeError(f"The endpoint's address holds a login. Put the key in {KEY_VARIABLE} instead.")
    return url.copy_with(path=(url.path.rstrip("/") or "/v1").removesuffix(_ROUTE) + _ROUTE)


def _content_part(part: str | ChatAudio) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    data = base64.b64encode(part.data).decode()
    return {"type": "input_audio", "input_audio": {"data": data, "format": part.format}}


def _error_message(text: str) -> str:
    try:
        error = json.loads(text)
        error = error.get("error", error)
        return str(error if isinstance(error, str) else error["message"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return text


def _retry_after_s(header: str) -> float | None:
    """The header is a number of seconds, or a date."""
    if header.strip().replace(".", "", 1).isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except ValueError:
        return None
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
