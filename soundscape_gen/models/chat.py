"""A client for OpenAI-compatible chat endpoints, such as vLLM, llama.cpp and the hosted ones."""

import base64
import logging
import os
import random
import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, Self
from urllib.parse import SplitResult, parse_qsl, urlsplit

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.text import encodable
from soundscape_gen.models import completions, redaction
from soundscape_gen.models.completions import (
    ChatReply,
    EndpointError,
    FilteredError,
    RequestFailedError,
    ServiceError,
)

log = logging.getLogger(__name__)

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 4
FIRST_BACKOFF_S = 0.5
LONGEST_PAUSE_S = 300.0
TIMEOUT_S = 600.0
MAX_REPLY_BYTES = 16 * 2**20

_LONGEST_TIMEOUT_S = 24 * 3600
_RUN_AGAIN = "Run again once the service works."
_ROUTE = "/chat/completions"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ABOUT_THE_KEY = re.compile(r"api[ _-]?key|authorization header", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecognized|unknown (?:name|field|param)|not permitted|deprecated",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(r"too (?:long|large)|duration", re.IGNORECASE)
# No retry helps with these two, though a server may send them as HTTP 500.
_PAST_THE_CONTEXT = re.compile(
    r"context (?:length|size|window)|maximum model length|encoder cache size", re.IGNORECASE
)
_TAKES_NO_AUDIO = re.compile(r"audio input is not supported", re.IGNORECASE)


@dataclass(frozen=True)
class ChatAudio:
    """The bytes of an audio file, in one of the two formats that every such server takes."""

    data: bytes
    format: Literal["wav", "mp3"]


@dataclass(frozen=True)
class Advice:
    """What a command's user can change, in that command's flags."""

    field_flag: str = "--param"
    if_too_long: str = "Send less audio at a time, with --window."
    if_rate_limited: str = "Run again later, or with a lower --concurrency."
    if_slow: str = "Allow longer with --timeout, or lower --concurrency."
    model_needs: str = "takes audio"


class _UnreachableError(RequestFailedError):
    """No connection was made. If that lasts, the address is wrong or the server is down."""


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
        advice: Advice | None = None,
    ) -> None:
        if not 0 < timeout_s <= _LONGEST_TIMEOUT_S:
            raise SoundscapeError(
                f"The timeout must be above 0 seconds and at most a day, not {timeout_s:g}."
            )
        url = _base_url(endpoint)
        base = url._replace(query="", fragment="").geturl()
        self.address = base + _ROUTE  # Safe to show: a query may hold a secret.
        self.model, self._timeout_s, self._advice = model, timeout_s, advice or Advice()
        given = {"temperature": 0, **(parameters or {})}
        self.parameters = {name: value for name, value in given.items() if value is not None}
        if taken := sorted(self.parameters.keys() & {"model", "messages", "stream"}):
            raise SoundscapeError(f"The request's field {taken[0]!r} can't be set. Leave it out.")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SoundscapeError(f"{KEY_VARIABLE} has characters that no key has. Set it again.")
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        in_query = [value for name, value in query.items() if len(value) >= 8 and "version" not in name]
        self._secrets = [self._key, *in_query, *redaction.secret_fields(self.parameters)]
        import openai  # It takes about a second.

        self._openai = openai.OpenAI(
            base_url=base,
            default_query=query,
            api_key=self._key or "none",  # It insists on one; `_post` leaves the header out.
            max_retries=0,  # It can't see a failure, or a delay, that only the body tells of.
            timeout=openai.Timeout(timeout_s, connect=15),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=url.hostname not in _LOOPBACK,  # A proxy can't reach this machine's own ports.
            ),
        )
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._quiet_until = 0.0
        self._has_answered = False
        self._in_flight = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._close_if_unused()

    def _close_if_unused(self) -> None:
        """A thread whose socket is closed under it may wait out its whole timeout."""
        with self._lock:
            if self._closed.is_set() and not self._in_flight:
                self._openai.close()

    @contextmanager
    def _kept_open(self) -> Iterator[None]:
        with self._lock:
            self._in_flight += 1
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1
            self._close_if_unused()

    def ask(self, parts: Sequence[str | ChatAudio], system: str | None = None) -> ChatReply:
        """Send one user message. Raises RequestFailedError or EndpointError."""
        parts = [encodable(part, "?") if isinstance(part, str) else part for part in parts]
        text_only = all(isinstance(part, str) for part in parts)
        # Chat templates of text models often take nothing but a string.
        content = "\n\n".join(map(str, parts)) if text_only else [_content_part(part) for part in parts]
        messages: list[Any] = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": content})
        retries = 0
        while True:
            try:
                with self._kept_open():
                    self._wait()
                    return self._post(messages)
            except RequestFailedError as error:
                if retries == RETRIES and isinstance(error, _UnreachableError):
                    raise EndpointError(f"{error} {error.advice}") from None
                if retries == RETRIES or not error.is_transient:
                    raise
            self._closed.wait(FIRST_BACKOFF_S * 2**retries * random.uniform(0.75, 1))
            retries += 1

    def _hold_all_threads(self, pause_s: float) -> None:
        with self._lock:
            if pause_s >= 5 and self._quiet_until < time.monotonic():
                log.info("The endpoint asks for a pause of %.0f s.", pause_s)
            self._quiet_until = max(self._quiet_until, time.monotonic() + pause_s)

    def _wait(self) -> None:
        while not self._closed.wait(self._quiet_until - time.monotonic()):
            if self._quiet_until <= time.monotonic():
                return
        raise EndpointError(f"{self.address}: the client was closed.")

    def _post(self, messages: list[Any]) -> ChatReply:
        import openai

        started = time.monotonic()
        try:
            with self._openai.chat.completions.with_streaming_response.create(
                model=self.model,
                messages=messages,
                extra_body=self.parameters,
                extra_headers={} if self._key else {"Authorization": openai.Omit()},
            ) as response:
                text = self._receive(response.iter_bytes())
        except openai.APIStatusError as error:
            refused = error.response
            raise self._refusal(
                refused.status_code, completions.read_error(refused.text), refused.headers
            ) from None
        except openai.APIConnectionError as error:
            raise self._connection_error(error.__cause__ or error) from None
        return self._read_reply(text, response.headers, round(time.monotonic() - started, 3))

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
            raise self._connection_error(error) from None
        raise RequestFailedError(
            f"{self.address}: the reply is over {MAX_REPLY_BYTES >> 20} MB. Set max_tokens."
        )

    def _transient(self, cause: str, advice: str = _RUN_AGAIN) -> RequestFailedError:
        return RequestFailedError(f"{self.address}: {cause}.", advice, is_transient=True)

    def _connection_error(self, error: BaseException) -> SoundscapeError:
        kind = type(error).__name__
        if kind in ("ConnectError", "ConnectTimeout", "ProxyError"):
            return _UnreachableError(
                f"{self.address}: it can't be reached ({self._quote(str(error)) or kind}).",
                "Check the address, and that the server is running.",
                is_transient=True,
            )
        if kind.endswith("Timeout"):
            return self._transient(f"no reply within {self._timeout_s:g} s", self._advice.if_slow)
        return self._transient(f"the connection broke ({kind})")

    def _refusal(
        self, status: int, error: ServiceError, headers: Mapping[str, str], label: str = ""
    ) -> SoundscapeError:
        """Also starts any pause that the service asks for."""
        words = self._quote(error.message)
        said = (label or f"HTTP {status}") + (f" ({words})" if words else "")
        pause_s = completions.requested_pause_s(headers, error.body)
        if status in (400, 403) and error.is_filter:
            return FilteredError(ChatReply("", f"{completions.FILTERED}: {said}"))
        if way_out := self._why_all_would_fail(status, error, pause_s):
            return EndpointError(f"{self.address}: {said}. {way_out}")
        is_past_the_context = bool(_PAST_THE_CONTEXT.search(words))
        if _is_transient(status, pause_s) and not (status == 500 and is_past_the_context):
            if pause_s:
                self._hold_all_threads(pause_s)
            return self._transient(said, self._advice.if_rate_limited if status == 429 else _RUN_AGAIN)
        if status == 413 or is_past_the_context or _TOO_LONG.search(words):
            return RequestFailedError(f"{self.address}: {said}. {self._advice.if_too_long}")
        advice = self._leave_out(words) or (
            f"Check the model's name {self.model!r}, that it {self._advice.model_needs}, and that it "
            f"takes the request's fields: {self._advice.field_flag} NAME=null leaves one out."
        )
        return RequestFailedError(f"{self.address}: {said}.", advice)

    def _why_all_would_fail(self, status: int, error: ServiceError, pause_s: float) -> str | None:
        """The way out of a refusal that is not about this one request."""
        words = self._quote(error.message)
        # OpenRouter's 402 with a delay is a limit on requests in flight.
        if error.is_out_of_credit or (status == 402 and not pause_s):
            return "Add credit to the account or raise its limit, and then run again."
        if _TAKES_NO_AUDIO.search(words):
            return "Use a model that takes audio. llama.cpp's server also needs the model's --mmproj file."
        if _is_transient(status, pause_s):
            if pause_s > LONGEST_PAUSE_S:
                return f"It asks for a pause of {pause_s:,.0f} s: run again after that."
            if error.is_daily_limit:
                return "The day's quota is used up. Raise it, or run again tomorrow."
            return None
        is_wrong_key = status == 401 or (status == 400 and _ABOUT_THE_KEY.search(words))  # Gemini's is a 400.
        # Once the endpoint has answered, a 403 is about one request's content.
        if is_wrong_key or (status == 403 and not self._has_answered):
            return f"Check the key in {KEY_VARIABLE}." if self._key else f"Put your key in {KEY_VARIABLE}."
        if status in (404, 405) or status < 400:
            return f"Check the address, which mostly ends in /v1, and the model's name {self.model!r}."
        return self._leave_out(words) if _UNSUPPORTED.search(words) and not self._has_answered else None

    def _leave_out(self, words: str) -> str | None:
        """Advice on the first of the request's fields that the server's words name."""
        found = [match for name in self.parameters if (match := re.search(rf"\b{re.escape(name)}\b", words))]
        if not found:
            return None
        name = min(found, key=lambda match: match.start())[0]
        return f"Leave that field out with {self._advice.field_flag} {name}=null, or give it another value."

    def _read_reply(self, text: str, headers: Mapping[str, str], latency_s: float) -> ChatReply:
        document = completions.parsed(text)
        if completions.holds_error(document):
            error = completions.read_error(text)
            label = f"error {error.status}" if error.status else "an error"
            raise self._refusal(error.status or 500, error, headers, f"{label} in the reply")
        if (reply := completions.read_completion(document)) is None:
            shown = self._quote(completions.read_error(text).message) or "it is empty"
            raise self._transient(f"the reply is not a chat completion ({shown})", "Check the address.")
        reply = redaction.redacted(replace(reply, latency_s=latency_s), self._secrets)
        check_finished(reply, self.address)
        if not reply.text.strip():
            raise self._transient(
                "the reply has no text", f"Check that the model {self._advice.model_needs}."
            )
        self._has_answered = True
        return reply

    def _quote(self, text: str) -> str:
        return redaction.quoted(text, self._secrets)


def check_finished(reply: ChatReply, source: str) -> None:
    """Raises RequestFailedError where the reply's text, if it has any, is not the model's answer."""
    if completions.was_filtered(reply.finish_reason):
        raise FilteredError(reply)
    if completions.was_interrupted(reply.finish_reason):
        raise RequestFailedError(
            f"{source}: the service failed in mid-reply (finish_reason {reply.finish_reason!r}).",
            _RUN_AGAIN,
            is_transient=True,
        )
    if reply.finish_reason == "length" and not reply.text.strip():
        raise RequestFailedError(
            f"{source}: the model ran out of tokens before it answered. Raise max_tokens."
        )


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


def _content_part(part: str | ChatAudio) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    data = base64.b64encode(part.data).decode()
    return {"type": "input_audio", "input_audio": {"data": data, "format": part.format}}


def _is_transient(status: int, pause_s: float) -> bool:
    return status in (408, 409, 429) or status >= 500 or (status == 402 and pause_s > 0)
