"""Times as people, models and other tools write them, and spans of time."""

import re
from collections.abc import Iterable
from typing import TypeVar

# Frames or seconds.
Time = TypeVar("Time", bound=float)

_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_FORMS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<s>(?:{_NUMBER})(?:e[-+]?\d{{1,2}})?) ?(?:s|secs?|seconds?)?",
        # Three digits after a comma might be thousands.
        r"(?P<s>0,\d+|\d+,(?:\d\d?|\d{4,})) ?(?:s|secs?|seconds?)?",
        r"(?:(?P<h>\d+):(?=[0-5]?\d:))?(?P<m>\d+):(?P<s>[0-5]?\d(?:[.,]\d*)?) ?(?:s|secs?|seconds?)?",
        # Gemini's: no clock has three digits of seconds, so these are milliseconds.
        r"(?:(?P<h>\d+):(?=[0-5]?\d:))?(?P<m>\d+):(?P<s>[0-5]?\d):(?P<ms>\d{3})",
        rf"(?:PT)?(?=[\d.])(?:(?P<h>\d+) ?h ?)?(?:(?P<m>{_NUMBER}) ?m(?:in)? ?)?"
        rf"(?:(?P<s>{_NUMBER}) ?s(?:ec)? ?)?(?:(?P<ms>{_NUMBER}) ?(?:ms|msec|milliseconds?))?",
    )
]
_LONGEST = 40


def parse_time(text: str) -> float | None:
    """Seconds, from `2.5`, `2,5`, `2.5s`, `2500ms`, `1m2.5s`, `01:02.5`, `0:01:02,500` or `01:02:500`."""
    text = text.strip()
    if len(text) > _LONGEST:
        return None
    if text.isascii() and text.replace(".", "", 1).isdigit():  # Nearly every cell of a table.
        return float(text)
    unsigned = text[1:] if text.startswith(("-", "+")) else text
    for form in _FORMS:
        if match := form.fullmatch(unsigned):
            parts = match.groupdict()
            h, m, s, ms = (
                float((parts.get(unit) or "0").replace(",", ".")) for unit in ("h", "m", "s", "ms")
            )
            seconds = round(3600 * h + 60 * m + s + ms / 1000, 9)
            return -seconds if text.startswith("-") else seconds
    return None


def merged(spans: Iterable[tuple[Time, Time]], most_gap: float = 0) -> list[tuple[Time, Time]]:
    """In order, with those that overlap, or lie at most so far apart, as one."""
    result: list[tuple[Time, Time]] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1] + most_gap:
            result[-1] = result[-1][0], max(result[-1][1], end)
        else:
            result.append((start, end))
    return result
