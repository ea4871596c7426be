"""`export_split`, and what it reads: a split, or a model's predictions in the shape of one."""

import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from soundscape_gen.corpora.origin import Origin, origin_of
from soundscape_gen.errors import InputError, SoundscapeError, counted, listing, suggestion
from soundscape_gen.export import hub, labels, parquet, questions, sft
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.key_file import read_keys
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.problems import ProblemLog, refuse
from soundscape_gen.formats.records import read_records
from soundscape_gen.formats.text import encodable
from soundscape_gen.formats.timed_labels.events import class_types
from soundscape_gen.pool.source_locations import protected_sources
from soundscape_gen.scoring.predictions.chat_replies import REPLY_FIELDS
from soundscape_gen.scoring.predictions.events import (
    Prediction,
    exportable,
    find_clip_replies,
    read_prediction,
)
from soundscape_gen.split.layout import ANSWERS, CLIP_FILE, CLIP_LIST, PAGE, TABLES, WORK
from soundscape_gen.split.location import Location
from soundscape_gen.split.reader import SplitReader, find_split, is_held_out
from soundscape_gen.storage.destination import staged_file, staged_folder
from soundscape_gen.storage.files import json_line, local_path

log = logging.getLogger(__name__)

Writer = Callable[[SplitReader, Path], None]
_Splits = Sequence[str | Path] | Mapping[str, str | Path]

_FILES: dict[str, Writer] = {
    "rttm": labels.write_rttm,
    "ctm": labels.write_ctm,
    "dcase": labels.write_dcase,
    "seglst": labels.write_seglst,
    "lhotse": labels.write_lhotse,
}
_FOLDERS: dict[str, Writer] = {
    "jams": labels.write_jams,
    "audacity": labels.write_audacity,
    "seld": labels.write_seld,
    "webdataset": hub.write_webdataset,
}
_FOR_THE_HUB = ("hub", "parquet")
FORMATS = (*_FILES, *_FOLDERS, *_FOR_THE_HUB, "sft")
# Predictions in these would pass for keys.
_OF_SPLITS = ("webdataset", *_FOR_THE_HUB, "sft")

_TABLES = (*TABLES, CLIP_LIST, PAGE)
_SPLIT_FILE = re.compile("|".join([CLIP_FILE.pattern, "pages/.+", *map(re.escape, _TABLES)]))


# An id names files, tar members (whose first dot ends the name) and fields that spaces separate.
_PLAIN_ID = re.compile(r"\w[\w-]*")
_LONGEST_ID_BYTES = 90
_IMPORTED_IDS = {"rttm": re.compile(r"\S+"), "webdataset": re.compile(r"[ -\-/-~]{1,90}")}
_ANY = re.compile(".+")


def export_split(
    format: str,
    split: str | Path | Sequence[str | Path] | Mapping[str, str | Path],
    output: str | Path,
    *,
    answers: bool = True,
    captions: bool = False,
    force: bool = False,
    key: str | Path | None = None,
    target: str | None = None,
    window_s: float | None = None,
) -> Path:
    """Write a split, or a model's predictions, in another tool's format, and return the file or folder.

    `hub` and `parquet` take a folder of questions too.
    `parquet` takes several splits too, as a list or by name.
    `answers=False` makes `hub` or `parquet` a held-out test.
    `captions` gives `dcase` a class for each caption.
    `force` replaces an earlier output, and keeps a file of the user's that is in the way under another name.
    `key` is the split that predictions are of, which gives their clips' durations and audio.
    `sft` takes questions too. Its `target` is "events", "captions" or "transcript", and `window_s` is the
    longest audio in a row.
    """
    if format not in FORMATS:
        raise SoundscapeError(f"There is no format {format!r}. {suggestion(format, FORMATS)}")
    if not answers and format not in _FOR_THE_HUB:
        raise SoundscapeError(f"--no-answers is for `export hub` or `parquet`: {format} holds the answers.")
    if captions and format != "dcase":
        raise SoundscapeError("--captions is for `export dcase`. Leave it out.")
    if (target, window_s) != (None, None) and format != "sft":
        raise SoundscapeError("--target and --window are for `export sft`. Leave them out.")
    path = local_path(output)
    if key is not None and format in _OF_SPLITS:
        raise SoundscapeError(f"--key is for predictions, and {format} holds a split. Leave it out.")
    if not isinstance(split, str | os.PathLike):
        if format != "parquet":
            raise SoundscapeError(f"{format} holds one split. `export parquet` makes one dataset of several.")
        _publish(split, path, format, answers, force)
    elif format in _FOR_THE_HUB:
        _publish([split], path, format, answers, force)
    elif format == "sft":
        _export_sft(split, path, target, window_s, force)
    else:
        path = _export_labels(split, path, format, key, captions, force)
    return path


def _export_labels(
    split: str | Path, path: Path, format: str, key: str | Path | None, captions: bool, force: bool
) -> Path:
    if format == "lhotse" and not path.name.endswith((".jsonl", ".jsonl.gz")):
        if path.suffix and not path.is_dir():
            raise SoundscapeError(f"{path}: Lhotse goes by a file's name. End it in .jsonl or .jsonl.gz.")
        path /= "cuts.jsonl.gz"
    location = find_split(split)
    if key is not None or (format not in _OF_SPLITS and _holds_predictions(location)):
        if path.resolve() == local_path(split).resolve():
            raise SoundscapeError(f"{path}: that holds the predictions. Export to another place.")
        inputs = [
            local_path(split),
            *_protected(location if key is None else Location.find(key), path, force),
        ]
        source: AbstractContextManager[SplitReader] = _predicted_clips(local_path(split), key, format)
    else:
        inputs, source = _protected(location, path, force), nullcontext(_exportable_split(split, format))
    if format in _FOLDERS:
        write = _FOLDERS[format]
        if format == "seld" and key is not None:
            write = partial(labels.write_seld, key=SplitReader.open(key))
        stage = staged_folder(path, force=force, inputs=inputs)
    else:
        write = partial(labels.write_dcase, captions=True) if captions else _FILES[format]
        stage = staged_file(path.resolve() if path.is_symlink() else path, force=force, inputs=inputs)
    with source as clips, stage as draft:
        write(clips, draft)
    return path


def _publish(splits: _Splits, path: Path, format: str, answers: bool, force: bool) -> None:
    pairs = splits.items() if isinstance(splits, Mapping) else ((None, split) for split in splits)
    named, inputs = [(name, local_path(split)) for name, split in pairs], []
    if not named:
        raise SoundscapeError("Name the splits to export.")
    for name, folder in named:
        if found := origin_of(Location(folder)):
            if len(named) > 1:
                raise SoundscapeError(f"{folder}: questions make a dataset of their own. Export them alone.")
            source, origin = Path(str(found[0])), found[1]
            origin = origin.model_copy(update={"split": parquet.checked_name(name)}) if name else origin
            return _publish_questions(source, origin, path, format, answers, force)
        inputs += _protected(Location(folder), path, force)
    if format == "hub":
        with staged_folder(path, force=force, inputs=inputs, listed=hub.listed_in(path)) as draft:
            return hub.write(folder, draft, answers)
    with staged_folder(path, force=force, inputs=[*inputs, *(folder for _, folder in named)]) as draft:
        return parquet.write(named, draft, answers)


def _publish_questions(
    source: Path, origin: Origin, path: Path, format: str, answers: bool, force: bool
) -> None:
    split = origin.split_folder(source)
    inputs = [source, *([split, *protected_sources(split, path, force)] if split else [])]
    if path.resolve() in (source.resolve(), split):
        raise SoundscapeError(f"{path}: that holds the questions or their split. Export to another place.")
    with staged_folder(path, force=force, inputs=inputs) as draft:
        questions.write(source, origin, draft, answers=answers, as_parquet=format == "parquet")


def _export_sft(
    source: str | Path, path: Path, target: str | None, window_s: float | None, force: bool
) -> None:
    location = find_split(source)
    inputs = _protected(location, path, force) + ([location.root] if isinstance(location.root, Path) else [])
    asked = sft.questions_in(source)
    if asked and target:
        raise SoundscapeError("--target is for a split: questions have their own answers. Leave it out.")
    with staged_folder(path, force=force, inputs=inputs) as draft:
        sft.write(asked or _exportable_split(source, "sft"), draft, target, window_s)
        sft.write_credits(location, draft)


def _protected(location: Location, output: Path, force: bool) -> list[Path]:
    """The sources of a split, which `force` must not move. Raises if the split can't go to `output`."""
    if is_held_out(location):
        raise SoundscapeError(f"{location}: a held-out test has no keys. Name the split that it came from.")
    if not isinstance(location.root, Path):
        return []
    if output.resolve().is_relative_to(location.root.resolve()):
        name = output.resolve().relative_to(location.root.resolve()).as_posix()
        is_its_folder = name in (".", "shards") and not location.file
        if is_its_folder or name == location.file or _SPLIT_FILE.fullmatch(name):
            raise SoundscapeError(f"{output}: that is part of the split itself. Export to another place.")
    return protected_sources(location.root, output, force)


def _exportable_split(source: str | Path, format: str) -> SplitReader:
    split = SplitReader.open(source)
    for key, (where, record) in zip(split.checked_keys(), read_records(split.path, refuse), strict=True):
        _check_id(key.clip_id, where, format if split.labelled else None)
        try:
            json_line(record).encode()
        except ValueError as error:
            raise InputError(
                where, "it holds NaN, Infinity or half a character, which JSON doesn't have. Fix that."
            ) from error
    if split.labelled and format not in ("webdataset", "sft"):
        _check_labelled(split, split.labelled, format)
    return split


def _check_labelled(split: SplitReader, labelled: Labelled, format: str) -> None:
    if format in ("rttm", "ctm", "seglst") and "speech" not in labelled.types:
        raise SoundscapeError(f"{split.location}: {format} holds only speech, and none was labelled.")
    # A UEM's rounding may leave out the last few samples.
    partly = [
        key.clip_id
        for key in split
        if key.clip_id in labelled.partly
        or sum(end - start for start, end in labelled.times_of(key.clip_id, key.duration_s))
        < key.duration_s - 0.05
    ]
    if partly:
        log.warning("Only part of %s was labelled, which %s can't say.", listing(partly), format)


def _check_id(clip_id: str, where: str, imported_as: str | None = None) -> None:
    """A recording's id is its file's name, so it is refused only by a format that can't hold it."""
    is_file_name = re.fullmatch(r"[^./\\][^/\\]*", clip_id) and clip_id.isprintable()
    if imported_as and is_file_name and _IMPORTED_IDS.get(imported_as, _ANY).fullmatch(clip_id):
        return
    if not _PLAIN_ID.fullmatch(clip_id) or len(clip_id.encode()) > _LONGEST_ID_BYTES:
        raise InputError(
            where,
            f"other tools can't take the clip_id {clip_id!r:.60}. "
            f"Use at most {_LONGEST_ID_BYTES} letters, digits, _ and -.",
        )


def _holds_predictions(location: Location) -> bool:
    """Whatever is on disk, and is neither a split nor a file of valid keys without replies."""
    if not isinstance(location.root, Path) or location.file in (ANSWERS, CLIP_LIST):
        return False
    if not location.file:
        return not any((location.root / name).exists() for name in (*TABLES, CLIP_LIST, WORK))
    try:
        keys = read_keys(location.path(location.file))
        return any(not key.extra.keys().isdisjoint(REPLY_FIELDS) for _, key in keys)
    except SoundscapeError:
        return True


@contextmanager
def _predicted_clips(predictions: Path, key: str | Path | None, format: str) -> Iterator[SplitReader]:
    """With `key`, that split's clips, each with its duration and audio. Without, those that have a reply."""
    problems = ProblemLog()
    split = None if key is None else SplitReader.open(key)
    replies = find_clip_replies(predictions, _names(split) if split else None, problems)
    if split is None:
        log.warning("%s is not a split or a file of valid keys, so it is read as predictions.", predictions)
    clips = split or (Key(clip_id, None, (), None, {}) for clip_id in sorted(replies))
    types = class_types(split, {}) if split else {}
    with tempfile.TemporaryDirectory() as folder:
        path, count, left_out = Path(folder) / "predictions.jsonl", 0, 0
        with path.open("w", encoding="utf-8") as file:
            for clip in clips:
                _check_id(clip.clip_id, str(predictions), format if split and split.labelled else None)
                reply = replies.get(clip.clip_id)
                prediction = read_prediction(reply, problems, clip, types.get) if reply else Prediction([])
                record, unusable = _record(clip, prediction.events)
                file.write(encodable(json_line(record)))
                count, left_out = count + 1, left_out + unusable
        for warning in problems.warnings(unless=("zero_length", "times_only")):
            log.warning("%s", warning)
        if count > len(replies):
            log.warning(
                "No prediction for %s: written without events.", counted(count - len(replies), "clip")
            )
        if left_out:
            log.warning("Left out %s without a known type or usable times.", counted(left_out, "event"))
        # As a file other than the split's own, these get its audio but not its plans.
        location = split.location if split else Location.find(predictions)
        yield SplitReader(replace(location, file=path.name), path)


def _names(split: SplitReader) -> dict[str, str]:
    names: dict[str, str] = {}
    for clip in split.checked_keys():
        names.setdefault(Path(clip.audio_name).stem, clip.clip_id)
        names[clip.clip_id] = names[clip.audio_name] = clip.clip_id
    return names


def _record(clip: Key, read: list[Event]) -> tuple[dict[str, Any], int]:
    """With the number of events that no other tool would take."""
    usable = exportable(read)
    events = [{**event.extra, **event.to_dict()} for event in usable]
    record = {"clip_id": clip.clip_id, "duration": clip.duration, "events": events, "audio": clip.audio}
    return record, len(read) - len(usable)
