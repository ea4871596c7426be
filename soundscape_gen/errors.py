"""The error that users see, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class SoundscapeError(Exception):
    """Bad usage or input. The message names the place, the cause and the way out."""


class WorkerDiedError(SoundscapeError):
    """A worker process crashed or was killed. The same input may well succeed in another run."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    choices = list(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word[:200].lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Known: {listing(choices, most=30)}."


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(number: int, noun: str) -> str:
    """'1 clip', '2 clips'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def install_hint(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in your clone of soundscape-gen'


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SoundscapeError(f"This needs the [{extra}] extra ({error}): {install_hint(extra)}.") from error
