"""What chat services send back: a completion, or a failure, and when so many fail that a run should stop."""

import json
import math
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import value_at

FILTERED = "content_filter"

# The server gave up in mid-reply: OpenRouter and Mistral, vLLM and SGLang, DeepSeek.
_INTERRUPTED = ("error", "abort", "insufficient_system_resource")
_USAGE_FIELDS = {
    "prompt_tokens": ("prompt_tokens",),
    "completion_tokens": ("completion_tokens",),
    "total_tokens": ("total_tokens",),
    "audio_tokens": ("prompt_tokens_details", "audio_tokens"),
    "cached_tokens": ("prompt_tokens_details", "cached_tokens"),
    "reasoning_tokens": ("completion_tokens_details", "reasoning_tokens"),
    "cost": ("cost",),
}
# Gemini has a field for it. It and others also say it in words, as in "try again in 1m3.5s".
_DELAY = re.compile(r"(?:retry_?delay\W+|(?:retry|try again) in )((?:\d+(?:\.\d+)?(?:ms|s|m|h))+)\b", re.I)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SEARCHED_CHARS = 2**15


@dataclass(frozen=True)
class ChatReply:
    """`model`, `system_fingerprint` and `provider` are the server's own account of what answered."""

    text: str
    finish_reason: str | None = None  # "length" where the reply was cut off.
    usage: dict[str, int | float] | None = None
    latency_s: float | None = field(default=None, compare=False)
    model: str | None = None
    system_fingerprint: str | None = None
    provider: str | None = None


@dataclass(frozen=True)
class ServiceError:
    """`status` is the error's own code where that is an HTTP status. `body` is all of it, for searching."""

    status: int | None
    message: str
    body: str

    @property
    def is_filter(self) -> bool:
        """Azure's code, OpenAI's, and OpenRouter's field for moderation."""
        return any(
            f'"{word}"' in self.body for word in (FILTERED, "content_policy_violation", "flagged_input")
        )

    @property
    def is_out_of_credit(self) -> bool:
        return "insufficient_quota" in self.body or "credit balance is too low" in self.message

    @property
    def is_daily_limit(self) -> bool:
        """Gemini gives a delay of seconds even then."""
        return re.search(r"quotaId\W+\w*PerDay|free-models-per-day", self.body) is not None


def was_interrupted(finish_reason: object) -> bool:
    return isinstance(finish_reason, str) and finish_reason.lower() in _INTERRUPTED


def was_filtered(finish_reason: object) -> bool:
    """Gemini adds why, as in "content_filter: RECITATION"."""
    return isinstance(finish_reason, str) and finish_reason.lower().startswith(FILTERED)


def parsed(text: str) -> object:
    """None if it is not JSON. Gemini puts an error in a list."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return document[0] if isinstance(document, list) and document else document


def read_error(text: str) -> ServiceError:
    document = parsed(text)
    error = value_at(document, "choices", 0, "error") or value_at(document, "error") or document
    message = (
        error if isinstance(error, str) else value_at(error, "message") or value_at(error, "detail") or text
    )
    # OpenRouter says only "Provider returned error", and passes on the provider's own.
    if isinstance(raw := value_at(error, "metadata", "raw"), str):
        inner = parsed(raw)
        message = f"{message}: {value_at(inner, 'error', 'message') or value_at(inner, 'message') or raw}"
    code = str(value_at(error, "code"))
    status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else None
    return ServiceError(status, str(message), text[:_SEARCHED_CHARS])


def holds_error(document: object) -> bool:
    """OpenRouter has sent status 200 by the time that a provider fails."""
    return bool(value_at(document, "error") or value_at(document, "choices", 0, "error"))


def read_completion(document: object) -> ChatReply | None:
    """None if it is not a chat completion. Its text may be empty."""
    choice = value_at(document, "choices", 0)
    reason, message = _text(value_at(choice, "finish_reason")), value_at(choice, "message")
    if not isinstance(message, Mapping) and reason is None:  # Gemini's filter leaves the message out.
        return None
    content = value_at(message, "content") or value_at(message, "refusal")
    if isinstance(content, list):
        content = "".join(
            _text(value_at(part, "text")) or "" for part in content if value_at(part, "type") == "text"
        )
    counts = {name: value_at(document, "usage", *path) for name, path in _USAGE_FIELDS.items()}
    usage = {name: n for name, n in counts.items() if type(n) in (int, float) and 0 <= n < math.inf}
    return ChatReply(
        _text(content) or "",
        reason,
        usage or None,
        model=_text(value_at(document, "model")),
        system_fingerprint=_text(value_at(document, "system_fingerprint")),
        provider=_text(value_at(document, "provider")),
    )


def requested_pause_s(headers: Mapping[str, str], body: str) -> float:
    """The longest that the headers or the body ask for; 0 if none does."""
    in_body = [
        sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)([a-z]+)", delay.lower()))
        for delay in _DELAY.findall(body)
    ]
    header = headers.get("Retry-After", "")
    in_ms = _number(headers.get("retry-after-ms", ""))
    return max([in_ms / 1000 or _number(header) or _seconds_until(header), *in_body])


def _number(text: str) -> float:
    return float(text) if text.strip().replace(".", "", 1).isdecimal() else 0.0


def _seconds_until(date: str) -> float:
    try:
        moment = parsedate_to_datetime(date)
    except ValueError:
        return 0.0
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


FAILURES_AT_THE_START = 3
FAILURES_IN_A_ROW = 20

# Lengths, counts and request ids, in which messages of one cause differ.
_WORD_WITH_A_DIGIT = re.compile(r"(?<!HTTP )\b[\w-]*\d[\w-]*")


class RequestFailedError(SoundscapeError):
    """This request got no usable reply. Others may.

    `advice` is the way out if they all fail like this. `is_transient` means that it may succeed later.
    """

    def __init__(self, message: str, advice: str = "", *, is_transient: bool = False) -> None:
        super().__init__(message)
        self.advice, self.is_transient = advice, is_transient


class FilteredError(RequestFailedError):
    """The service's content filter blocked the request, or stopped its reply."""

    def __init__(self, reply: ChatReply) -> None:
        super().__init__(f"the service's content filter blocked it ({reply.finish_reason}).")
        self.reply = reply


class EndpointError(SoundscapeError):
    """No request can succeed until the user acts: a wrong address, model or key, or a server that is down."""


class FailureStreak:
    """Stops a run whose requests keep failing for one cause. Threads may share it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._failures: list[RequestFailedError] = []
        self._limit, self._in_flight = FAILURES_AT_THE_START, 0

    @contextmanager
    def request(self, *, counts: bool = True) -> Iterator[None]:
        """Wraps one request, with its retries. Raises EndpointError in place of making it."""
        with self._changed:
            # A refusal comes sooner than an answer, so requests in flight may yet end the streak.
            self._changed.wait_for(lambda: len(self._failures) < self._limit or not self._in_flight)
            if len(self._failures) >= self._limit:
                last = self._failures[-1]
                message = f"Stopped, as {len(self._failures)} requests in a row failed alike: {last}"
                raise EndpointError(f"{message} {last.advice}".rstrip()) from last.__cause__
            self._in_flight += 1
        try:
            yield
        except RequestFailedError as error:
            if counts and not isinstance(error, FilteredError):
                self._add(error)
            raise
        else:
            with self._changed:
                self._failures, self._limit = [], FAILURES_IN_A_ROW
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _add(self, error: RequestFailedError) -> None:
        with self._changed:
            if self._failures and _cause(self._failures[-1]) != _cause(error):
                self._failures = []
            self._failures.append(error)


def _cause(error: RequestFailedError) -> list[str]:
    return _WORD_WITH_A_DIGIT.sub("", str(error)).split()[:20]
