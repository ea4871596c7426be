"""Make a split of real recordings and their labels."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.errors import InputError, SoundscapeError, counted, listing
from soundscape_gen.formats.recipe.load import PathLike
from soundscape_gen.formats.text import encodable
from soundscape_gen.formats.timed_labels.keys import read_labelled
from soundscape_gen.parallel import with_progress
from soundscape_gen.split.audio_folder import audio_files
from soundscape_gen.split.imported import imported_manifest, measure_recording, write_imported
from soundscape_gen.split.manifest import Recording
from soundscape_gen.split.reader import Split
from soundscape_gen.split.writer import SplitWriter
from soundscape_gen.storage.files import local_path

log = logging.getLogger(__name__)

_MOST_NAMED = 20


def import_split(
    audio: PathLike,
    output: PathLike,
    *,
    labels: PathLike | Iterable[PathLike],
    uem: PathLike | None = None,
    license: str | None = None,
    attribution: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Split:
    """Make a split of the recordings under the folder `audio`, with keys from files or folders of `labels`.

    A clip's id is its file's name without the suffix. `uem` says which times were labelled. Audio without
    labels, and labels without audio, are left out with a warning. The inputs are only read.
    """
    source, folder = local_path(audio), local_path(output)
    paths = [local_path(path) for path in ([labels] if isinstance(labels, str | os.PathLike) else labels)]
    uem_path = None if uem is None else local_path(uem)
    _check_places(source, paths, folder)
    files = audio_files(source, folder)
    recordings, broken = _measure(files, progress)
    durations = {clip_id: recording.duration_s for clip_id, recording in recordings.items()}
    keys, labelled = read_labelled(paths, uem_path, durations)
    named = {key.clip_id for key in keys}
    if unusable := sorted(named & broken.keys()):
        others = f" Nor can {listing(unusable[1:])}." if unusable[1:] else ""
        raise InputError(
            files[unusable[0]], f"it can't be decoded ({broken[unusable[0]]}).{others} Replace or remove it."
        )
    if named.isdisjoint(files):
        raise InputError(
            source,
            f"its recordings are {listing(files)}, but the labels are of {listing(sorted(named))}. "
            "Labels must name a recording as its file is named, with or without the suffix.",
        )
    _name_left_out("with labels but no audio", named - files.keys())
    _name_left_out("with audio but no labels (if one has no events, list it in --uem)", files.keys() - named)
    keys = [key for key in keys if key.clip_id in files]
    manifest = imported_manifest(
        encodable(folder.resolve().name),
        keys,
        labelled.only(named & files.keys()),
        recordings,
        license or "unknown",
        attribution,
    )
    with SplitWriter.open(folder, force=force) as writer:
        write_imported(writer, manifest, keys, files, [*files.values(), *paths, *filter(None, [uem_path])])
    return Split(folder)


def _check_places(source: Path, labels: list[Path], folder: Path) -> None:
    if not labels:
        raise SoundscapeError("Name a file or folder of labels, with --labels.")
    if not source.is_dir():
        raise InputError(source, "no such folder. Name the folder that holds the recordings.")
    if source.resolve().is_relative_to(folder.resolve()):
        raise InputError(folder, "it holds the recordings, which are only read. Give -o a folder of its own.")
    for path in labels:
        if folder.resolve().is_relative_to(path.resolve()):
            raise InputError(folder, f"it would lie among the labels in {path}. Give -o a folder elsewhere.")


def _measure(files: dict[str, Path], progress: bool) -> tuple[dict[str, Recording], dict[str, str]]:
    """A file that can't be decoded is given with the cause. That matters only if it has labels."""
    recordings, broken = {}, {}
    for clip_id, path in with_progress(files.items(), "import", " files", progress):
        try:
            recordings[clip_id] = measure_recording(path)
        except BadAudioError as error:
            broken[clip_id] = str(error)
    return recordings, broken


def _name_left_out(what: str, ids: set[str]) -> None:
    if ids:
        log.warning(
            "Left out %s %s: %s.", counted(len(ids), "recording"), what, listing(sorted(ids), _MOST_NAMED)
        )
