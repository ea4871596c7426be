"""What an export reads: a split, or a model's predictions in the shape of one, for the same writers."""

import logging
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from soundscape_gen.errors import InputError, SoundscapeError, counted, listing
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.key_file import read_keys
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.problems import ProblemLog, refuse
from soundscape_gen.formats.records import read_records
from soundscape_gen.formats.text import encodable
from soundscape_gen.formats.timed_labels.events import class_types
from soundscape_gen.scoring.predictions.chat_replies import REPLY_FIELDS
from soundscape_gen.scoring.predictions.events import (
    Prediction,
    exportable,
    find_clip_replies,
    read_prediction,
)
from soundscape_gen.split.layout import ANSWERS, CLIP_LIST, TABLES, WORK
from soundscape_gen.split.location import Location
from soundscape_gen.split.reader import SplitReader
from soundscape_gen.storage.files import json_line

log = logging.getLogger(__name__)

# An id names files, tar members (whose first dot ends the name) and fields that spaces separate.
_PLAIN_ID = re.compile(r"\w[\w-]*")
_LONGEST_ID_BYTES = 90
_IMPORTED_IDS = {"rttm": re.compile(r"\S+"), "webdataset": re.compile(r"[ -\-/-~]{1,90}")}
_ANY = re.compile(".+")


def exportable_split(source: str | Path, format: str) -> SplitReader:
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


def holds_predictions(location: Location) -> bool:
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
def predicted_clips(predictions: Path, key: str | Path | None, format: str) -> Iterator[SplitReader]:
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
