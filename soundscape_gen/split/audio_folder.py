"""A plain folder of recordings, each under the id that it has as a clip."""

from pathlib import Path

from soundscape_gen.errors import InputError
from soundscape_gen.storage.files import AUDIO_SUFFIXES, visible_files


def audio_files(source: Path, output: Path | None = None) -> dict[str, Path]:
    """By id. Ids that differ only in case would be one file on many disks."""
    found: dict[str, Path] = {}
    for path in visible_files(source, AUDIO_SUFFIXES):
        if output and path.parent.resolve().is_relative_to(output.resolve()):
            continue
        if not path.stem.isprintable() or "\\" in path.stem:
            raise InputError(source, f"the name {path.name!r} can't be a clip's id. Rename the file.")
        if (first := found.setdefault(path.stem.casefold(), path)) != path:
            raise InputError(
                path, f"its id, {path.stem}, is also that of {first}. Rename or move one of the files."
            )
    if not found:
        raise InputError(source, "it holds no audio file, such as .wav, .flac or .mp3.")
    return {path.stem: path for path in found.values()}
