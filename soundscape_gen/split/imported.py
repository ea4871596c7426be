"""Making a split of real recordings and their labels. It has audio, keys and a manifest, and no plans."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import soundfile

from soundscape_gen.audio.decode import decoding, read_channels
from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.errors import InputError, SoundscapeError, counted, listing
from soundscape_gen.formats.fields import as_text
from soundscape_gen.formats.key import Event, Key, keys_checksum
from soundscape_gen.formats.key_file import parse_key
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.recipe.load import PathLike
from soundscape_gen.formats.text import encodable
from soundscape_gen.formats.timed_labels.keys import read_labelled
from soundscape_gen.formats.versions import FORMAT_VERSION
from soundscape_gen.parallel import with_progress
from soundscape_gen.split.audio_folder import audio_files
from soundscape_gen.split.identities import COUNTED_SPEAKER
from soundscape_gen.split.layout import ANSWERS
from soundscape_gen.split.manifest import Manifest, Recording, version_of
from soundscape_gen.split.reader import Split
from soundscape_gen.split.shards import file_chunks
from soundscape_gen.split.sharing import LicenceTally
from soundscape_gen.split.statistics import ContentTally
from soundscape_gen.split.writer import SplitWriter
from soundscape_gen.storage.files import atomic_writer, file_checksum, json_line, local_path
from soundscape_gen.storage.ownership import OutputFolder
from soundscape_gen.version import __version__

log = logging.getLogger(__name__)


_MOST_NAMED = 20
# Browsers, models' servers and Lhotse all read these. Any other file becomes FLAC.
_COPIED = (".wav", ".flac", ".mp3")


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
    name, labelled = encodable(folder.resolve().name), labelled.only(named & files.keys())
    manifest = _manifest(name, keys, labelled, recordings, license or "unknown", attribution)
    with SplitWriter.open(folder, force=force) as writer:
        _write(writer, manifest, keys, files, [*files.values(), *paths, *filter(None, [uem_path])])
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


def measure_recording(path: Path) -> Recording:
    """It is decoded to its end, block by block, since a header may be wrong. Raises BadAudioError."""
    samples: Counter[tuple[int, int]] = Counter()
    with path.open("rb") as file:
        for block, rate in read_channels(file, lenient=path.suffix.lower() not in _COPIED):
            samples[rate, block.shape[1]] += len(block)
    if not samples:
        raise BadAudioError("empty", "it holds no samples")
    if len(samples) > 1:
        raise BadAudioError("corrupt", "its rate or channel count changes part-way")
    [((rate, channels), count)] = samples.items()
    return Recording(sample_rate=rate, channels=channels, samples=count, checksum=file_checksum(path))


def _write(
    writer: SplitWriter,
    manifest: Manifest,
    keys: Sequence[Key],
    files: Mapping[str, Path],
    inputs: Iterable[Path],
) -> None:
    """`files` are the user's recordings by id. They are copied, since a link would expose them to edits."""
    names = {key.clip_id: _audio_name(files[key.clip_id]) for key in keys}
    answers = [json_line({**_record(key), "audio": names[key.clip_id]}).encode() for key in keys]
    checksums = {ANSWERS: hashlib.sha256(b"".join(answers)).hexdigest()}
    writer.begin_import(manifest, checksums[ANSWERS], names.values(), inputs)
    for clip_id, name in names.items():
        if (path := files[clip_id]).suffix.lower() in _COPIED:
            checksums[name] = writer.output.write(name, file_chunks(path))
        else:
            checksums[name] = _convert(path, writer.output, name)
    writer.output.write(ANSWERS, answers)
    writer.write_manifest(manifest.model_copy(update={"checksums": dict(sorted(checksums.items()))}))
    writer.mark_finished()


def _manifest(
    name: str,
    keys: Sequence[Key],
    labelled: Labelled,
    recordings: Mapping[str, Recording],
    licence: str,
    attribution: str | None,
) -> Manifest:
    """Without its checksums."""
    contents, licences = ContentTally(), LicenceTally(mixed=False)
    for key in keys:
        licences.add_piece(key.clip_id, licence, attribution)
        for event in key.events:
            contents.add(event, event.type, _speaker(key, event), as_text(event.extra.get("class")))
    records, audio = list(map(_record, keys)), [recordings[key.clip_id].checksum for key in keys]
    return Manifest(
        format_version=FORMAT_VERSION,
        name=name,
        split="test",
        versions={"soundscape-gen": __version__},
        pool_fingerprint=None,
        sources={},
        first_clip=0,
        clips=len(keys),
        part=None,
        shard_clips=None,
        stems_per=None,
        split_version=version_of(records, audio, labelled.to_json(), licence, attribution),
        keys_sha256=keys_checksum(parse_key(record, record["clip_id"]).digest() for record in records),
        summary={
            "hours": round(sum(key.duration_s for key in keys) / 3600, 4),
            **contents.summary(),
            "uncredited": licences.uncredited,
            "key_extra": sorted({name for key in keys for event in key.events for name in event.extra}),
        },
        **licences.fields(),
        labelled=labelled.to_json(),
        recordings={key.clip_id: recordings[key.clip_id] for key in keys},
        checksums={},
    )


def _speaker(key: Key, event: Event) -> str | None:
    name = str(event.extra.get("speaker") or event.speaker_id or "")
    return f"{name} of {key.clip_id}" if COUNTED_SPEAKER.fullmatch(name) else name or None


def _audio_name(path: Path) -> str:
    return f"clips/{path.stem}{path.suffix.lower() if path.suffix.lower() in _COPIED else '.flac'}"


def _record(key: Key) -> dict[str, Any]:
    """What wasn't labelled is null, or left out."""
    speech = [event for event in key.events if event.type == "speech"]
    speakers, languages = {event.speaker_id for event in speech}, {event.language for event in speech}
    return {
        "clip_id": key.clip_id,
        "duration": key.duration,
        "num_speakers": len(speakers) if speech and all(speakers) else None,
        "languages": sorted(filter(None, languages)),
        "events": [{**event.to_dict(), **event.extra} for event in key.events],
    }


def _convert(path: Path, output: OutputFolder, name: str) -> str:
    """With its own rate and channels."""
    with path.open("rb") as source, atomic_writer(output.folder / name) as file:
        try:
            with decoding(), ExitStack() as stack:
                flac = None
                for block, rate in read_channels(source, lenient=True):
                    if flac is None:
                        flac = soundfile.SoundFile(file, "w", rate, block.shape[1], "PCM_24", format="FLAC")
                        stack.enter_context(flac)
                    flac.write(block)
        except BadAudioError as error:
            raise InputError(path, f"it can't be stored as FLAC ({error}). Convert it to wav.") from error
        file.flush()
        output.prepare(name, checksum := file_checksum(Path(file.name)))
    return checksum
