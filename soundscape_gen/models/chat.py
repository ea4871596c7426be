"""A client for OpenAI-compatible chat endpoints, such as vLLM, llama.cpp and the hosted ones."""

import base64
import json
import logging
import os
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Self
from urllib.parse import SplitResult, parse_qsl, urlsplit

from soundscape_gen.errors import SoundscapeError

log = logging.getLogger(__name__)

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 4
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


class _BadReplyError(Exception):
    """A response of status 200 that holds no answer. `openai` doesn't retry these."""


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
        url = _base_url(endpoint)
        base = url._replace(query="", fragment="").geturl()
        self.address = base + _ROUTE  # Safe to show: a query may hold a secret.
        self.model, self._timeout_s = model, timeout_s
        given = {"temperature": 0, **(parameters or {})}
        self.parameters = {name: value for name, value in given.items() if value is not None}
        if taken := sorted(self.parameters.keys() & {"model", "messages", "stream"}):
            raise SoundscapeError(f"The request's field {taken[0]!r} can't be set. Leave it out.")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SoundscapeError(f"{KEY_VARIABLE} has characters that no key has. Set it again.")
        import openai  # It takes about a second.

        self._openai = openai.OpenAI(
            base_url=base,
            default_query=dict(parse_qsl(url.query, keep_blank_values=True)),
            api_key=self._key or "none",  # It insists on one; `_post` leaves the header out.
            max_retries=RETRIES,
            timeout=openai.Timeout(timeout_s, connect=15),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=url.hostname not in _LOOPBACK,  # A proxy can't reach this machine's own ports.
                # `openai` pauses only the thread that was told to; the others would keep asking.
                event_hooks={"request": [self._wait], "response": [self._note_pause]},
            ),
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
        self._openai.close()

    def ask(self, parts: Sequence[str | ChatAudio], system: str | None = None) -> ChatReply:
        """Send one user message. Raises RequestFailedError or EndpointError."""
        parts = [_encodable(part) if isinstance(part, str) else part for part in parts]
        text_only = all(isinstance(part, str) for part in parts)
        # Chat templates of text models often take nothing but a string.
        content = "\n\n".join(map(str, parts)) if text_only else [_content_part(part) for part in parts]
        messages: list[Any] = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": content})
        for _ in range(1 + RETRIES):
            try:
                return self._read_reply(self._post(messages))
            except _BadReplyError as error:
                cause = str(error)
        raise RequestFailedError(f"{self.address}: {cause}")

    def _note_pause(self, response: Any) -> None:
        if not _is_transient(response.status_code):
            return
        pause_s = _retry_after_s(response.headers)
        if pause_s > LONGEST_PAUSE_S:
            response.headers["x-should-retry"] = "false"
        elif pause_s:
            self._hold_all_threads(pause_s)
            del response.headers["Retry-After"]  # `_wait` pauses instead: close() can end that.

    def _hold_all_threads(self, pause_s: float) -> None:
        with self._lock:
            if pause_s >= 5 and self._quiet_until < time.monotonic():
                log.info("The endpoint asks for a pause of %.0f s.", pause_s)
            self._quiet_until = max(self._quiet_until, time.monotonic() + pause_s)

    def _wait(self, request: object) -> None:
        while not self._closed.wait(self._quiet_until - time.monotonic()):
            if self._quiet_until <= time.monotonic():
                return
        raise EndpointError(f"{self.address}: the client was closed.")

    def _post(self, messages: list[Any]) -> str:
        import openai

        try:
            with self._openai.chat.completions.with_streaming_response.create(
                model=self.model,
                messages=messages,
                extra_body=self.parameters,
                extra_headers={} if self._key else {"Authorization": openai.Omit()},
            ) as response:
                return self._receive(response.iter_bytes())
        except openai.APIStatusError as error:
            raise self._refusal(error.response) from None
        except openai.APIConnectionError as error:
            raise self._connection_error(error.__cause__ or error) from None

    def _receive(self, chunks: Iterable[bytes]) -> str:
        received = bytearray()
        try:
            for chunk in chunks:
                received += chunk
                if len(received) > MAX_REPLY_BYTES:
                    break
            else:
                return received.decode(errors="replace")
        except Exception as error:  # Of httpx or httpx2, by the version of `openai`.
            raise _BadReplyError(f"the connection broke ({type(error).__name__}).") from None
        raise RequestFailedError(
            f"{self.address}: the reply is over {MAX_REPLY_BYTES >> 20} MB. Set max_tokens."
        )

    def _connection_error(self, error: BaseException) -> SoundscapeError:
        kind = type(error).__name__
        if kind in ("ConnectError", "ConnectTimeout", "ProxyError"):
            return EndpointError(
                f"{self.address}: it can't be reached ({self._quote(str(error)) or kind}). "
                "Check the address, and that the server is running."
            )
        if kind.endswith("Timeout"):
            return RequestFailedError(f"{self.address}: no reply within {self._timeout_s:g} s.")
        return RequestFailedError(f"{self.address}: the connection broke ({kind}).")

    def _refusal(self, response: Any) -> SoundscapeError:
        status = response.status_code
        words = self._quote(_error_message(response.text))
        said = f"HTTP {status}" + (f" ({words})" if words else "")
        if _is_transient(status) and (pause_s := _retry_after_s(response.headers)) > LONGEST_PAUSE_S:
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
            raise _BadReplyError(f"the reply is not a chat completion ({shown}).") from None
        if not isinstance(content, str) or not content.strip():
            if reason == "length":
                raise RequestFailedError(
                    f"{self.address}: the model ran out of tokens before it answered. Raise max_tokens."
                )
            raise _BadReplyError("the reply has no text.")
        if len(self._key) >= _SHORTEST_REAL_KEY:
            content = content.replace(self._key, "[key]")
        self._has_answered = True
        return ChatReply(_encodable(content), self._quote(reason) if isinstance(reason, str) else None)

    def _quote(self, text: str) -> str:
        """A server's words on one short line, without the key, which some servers repeat."""
        text = text.replace(self._key, "[key]") if self._key else text
        text = " ".join(_encodable(text).split())
        return text if len(text) <= 300 else f"{text[:300]}…"


def _base_url(endpoint: str) -> SplitResult:
    try:
        url = urlsplit(endpoint.strip())
        is_valid = url.scheme in ("http", "https") and url.port != 0 and (url.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid or not endpoint.strip().isprintable():
        raise SoundscapeError("The endpoint is not a web address. Write it like http://localhost:8000/v1.")
    if "@" in url.netloc:
        raise SoundscapeError(f"The endpoint's address holds a login. Put the key in {KEY_VARIABLE} instead.")
    return url._replace(path=(url.path.rstrip("/") or "/v1").removesuffix(_ROUTE))


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 can't hold."""
    return text.encode(errors="replace").decode()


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


def _is_transient(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def _retry_after_s(headers: Mapping[str, str]) -> float:
    """The header is a number of seconds, or a date. 0 if there is none."""
    header = headers.get("Retry-After", "")
    if header.strip().replace(".", "", 1).isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except ValueError:
        return 0.0
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
