"""How a request to a model fails, and when so many have that the run should stop."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.models.completions import ChatReply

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
