"""What reaches the terminal: results on standard output, everything else on standard error."""

import json
import logging
import os
import re
import sys
from collections.abc import Mapping, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Escape control characters, so that a file name or a caption can't drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def say(text: str) -> None:
    print(printable(text))


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def say_fields(rows: Sequence[tuple[str, str]]) -> None:
    """Print names and values in two columns."""
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        say(f"  {name:<{width}}  {value}")


def say_faults(faults: Sequence[object], most: int) -> None:
    for fault in faults[:most]:
        say(str(fault))
    if len(faults) > most:
        say("... --json lists the rest.")


def counts(by_name: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in by_name.items()) or "none"


def class_counts(by_layer: Mapping[str, Mapping[str, int]]) -> list[tuple[str, str]]:
    """A row for each layer. Of a long list, the commonest and the rarest classes."""
    rows = []
    for layer, classes in by_layer.items():
        text = counts(classes)
        if len(classes) > 20:
            ranked = sorted(classes.items(), key=lambda item: -item[1])
            text = (
                f"{counts(dict(ranked[:5]))}, ... ({len(ranked):,} classes) ..., {counts(dict(ranked[-5:]))}"
            )
        rows.append((f"{layer} classes", text))
    return rows


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(printable(prefix + record.getMessage()), file=sys.stderr)


def show_log() -> None:
    """Send the library's notes and warnings to standard error, clear of any progress bar."""
    log = logging.getLogger("soundscape_gen")
    log.setLevel(logging.INFO)
    if not any(isinstance(handler, _Handler) for handler in log.handlers):
        log.addHandler(_Handler())


def hide_redirected_progress() -> None:
    """Our own bars look for a terminal. Libraries read these variables when they are imported."""
    if not (sys.stderr and sys.stderr.isatty()):
        for name in ("HF_HUB_DISABLE_PROGRESS_BARS", "HF_DATASETS_DISABLE_PROGRESS_BARS", "TQDM_DISABLE"):
            os.environ.setdefault(name, "1")
