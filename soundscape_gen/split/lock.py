"""One writer at a time for a split's folder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from soundscape_gen.destination import LOCK, created
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.locks import exclusive


def locked(folder: Path) -> AbstractContextManager[None]:
    return exclusive(folder / LOCK, folder)


@contextmanager
def writable(folder: Path) -> Iterator[None]:
    """Make and lock a folder."""
    if folder.exists() and not folder.is_dir():
        raise SoundscapeError(f"{folder} is a file. Name a folder with -o.")
    try:
        with created(folder), locked(folder):
            yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SoundscapeError(
            f"{error.filename or folder}: {error.strerror or error}. "
            "Finished clips are kept: fix that, and run the same command again."
        ) from error
