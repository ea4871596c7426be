"""A key's words, made fit for formats in which a tab or a newline has a meaning."""

import re

from soundscape_gen.formats.key import Event

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def one_line(text: str | None) -> str:
    return _BREAKS.sub(" ", text or "").strip()


def cell(text: str) -> str:
    """One line that a spreadsheet shows, and doesn't run as a formula."""
    line = one_line(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def speaker_of(event: Event) -> str:
    return one_line(event.speaker_id).replace(" ", "_") or "unknown"


def main_label(event: Event) -> str:
    """What was said, the burst's name, or the description."""
    labels = {"speech": event.transcription, "vocal_burst": event.vocal_burst}
    return labels.get(event.type, event.description) or ""
