"""A subfolder for each class, and no table."""

from pathlib import Path

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.sources.layouts.entries import AUDIO_SUFFIXES, Entry, Listing, files_below
from soundscape_gen.sources.source import DropError


def read_listing(folder: Path) -> Listing:
    files = [name for name in files_below(folder) if name.lower().endswith(AUDIO_SUFFIXES)]
    if not any("/" in name for name in files):
        raise SoundscapeError(
            f"{folder}: no subfolder has audio files, and `layout: folders` needs one a class."
        )
    warnings = []
    if len({name.split("/")[0] for name in files}) == 1 and all(name.count("/") > 1 for name in files):
        only = files[0].split("/")[0]
        warnings.append(
            f"its one class is {only!r}. If the classes are inside that, add /{only} to `folder`."
        )
    return Listing([_entry(name) for name in files], warnings=warnings)


def _entry(file: str) -> Entry:
    name, slash, _ = file.partition("/")
    if not slash:
        return Entry(file, file, file, problem=DropError("no class", "it is in no subfolder"))
    return Entry(file, file, file, {"file_name": file, "class": name, "description": name.replace("_", " ")})
