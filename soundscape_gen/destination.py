"""An export is built aside and then moved into place, so that a failure leaves what was there before."""

import filecmp
import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from soundscape_gen.errors import SoundscapeError, listing

log = logging.getLogger(__name__)

_WAY_OUT = "Choose another place, or pass --force to replace it."


@contextmanager
def staged_file(path: Path, force: bool) -> Iterator[Path]:
    """Where to write. A file is known as ours only by holding the very same bytes."""
    if path.exists() and not path.is_file():
        raise SoundscapeError(f"{path}: not a file. This format is one file: name the file to write.")
    with _beside(path) as draft:
        yield draft
        if path.exists() and not force and not filecmp.cmp(draft, path, shallow=False):
            raise SoundscapeError(f"{path}: it exists, and holds something else. {_WAY_OUT}")
        shutil.move(draft, path.resolve())


@contextmanager
def staged_folder(folder: Path, ours: re.Pattern[str], force: bool) -> Iterator[Path]:
    """Where to write. With `force`, earlier files whose names match `ours` go, and all others stay."""
    if folder.exists() and not folder.is_dir():
        raise SoundscapeError(f"{folder}: not a folder. This format is a folder: name the folder to write.")
    with _beside(folder) as draft:
        draft.mkdir()
        yield draft
        if not folder.exists():
            draft.rename(folder.resolve())
            return
        new, old = _files(draft), _files(folder)
        same = {name for name in new & old if filecmp.cmp(draft / name, folder / name, shallow=False)}
        if old - same and not force:
            raise SoundscapeError(
                f"{folder}: it holds other files ({listing(sorted(old - same), 3)}). {_WAY_OUT}"
            )
        stale = {name for name in old - new if ours.fullmatch(name)}
        for name in stale:
            _remove(folder, name)
        for name in sorted(new - same):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft / name, folder / name)
        if kept := sorted(old - new - stale):
            log.warning("%s also holds files that are no part of this export: %s.", folder, listing(kept))


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    parent = path.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    try:
        work = tempfile.TemporaryDirectory(prefix=".export-", dir=parent)
    except OSError as error:
        raise SoundscapeError(f"{parent}: it can't be written to ({error.strerror}).") from error
    with work:
        yield Path(work.name) / (path.absolute().name.strip(".") or "export")


def _files(folder: Path) -> set[str]:
    """Hidden ones, such as git's and the Hub client's, are never touched."""
    entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    paths = (path for entry in entries for path in (entry, *entry.rglob("[!.]*")))
    return {path.relative_to(folder).as_posix() for path in paths if not path.is_dir()}


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink()
    for parent in Path(name).parents[:-1]:
        if not (folder / parent).is_symlink() and not any((folder / parent).iterdir()):
            (folder / parent).rmdir()
