"""Find each item's prediction in a folder or a file of records, without holding them all."""

import os
import pickle
import re
import tempfile
import weakref
from array import array
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from soundscape_gen.errors import InputError, Place, listing
from soundscape_gen.formats.jsonl import MAX_JSON_BYTES, Row
from soundscape_gen.formats.problems import ProblemLog, shown
from soundscape_gen.formats.text import open_text, read_start, read_text
from soundscape_gen.formats.timed_labels.events import COLUMNS, is_blank, is_event
from soundscape_gen.formats.timed_labels.reader import (
    BY_SUFFIX,
    LABEL_SUFFIXES,
    event_rows,
    readable,
    record_format,
    recording_name,
)
from soundscape_gen.formats.timed_labels.seld import CLASS_LIST, read_frames
from soundscape_gen.scoring.predictions.records import (
    UNPARSED,
    batch_format,
    count_mark,
    document_parts,
    fields_of,
    is_jsonl,
    positioned_lines,
    read_reply,
    record_name,
    report_lost_letters,
    tar_rows,
)
from soundscape_gen.split.layout import ANSWERS
from soundscape_gen.storage.files import local_path, without_audio_suffix


class Spool:
    """The file has no name, so only this process can reach it, and it goes when the last reply does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, value: object) -> int:
        position = self._file.seek(0, os.SEEK_END)
        pickle.dump(value, self._file)
        return position

    def get(self, position: int) -> object:
        self._file.seek(position)
        return pickle.load(self._file)


# In these formats, an empty file says that there are no events.
EMPTY_MEANS_NONE = (".rttm", ".aud", ".lab", ".tsv", ".srt")

_NEVER_NAME_CLIPS = (".srt", ".vtt", ".aud", ".lab", ".jams")
_SHARD_SUFFIXES = (".jsonl", ".tar", *BY_SUFFIX)
_WHISPER = re.compile(r'\s*\{\s*"(?:text|segments|speakers|systeminfo)"\s*:')
_LABEL_LINE = re.compile(r"^[\d.,]+\t[\d.,]+\t", re.MULTILINE)
_NAMES_A_TIME = re.compile("start|onset", re.IGNORECASE)
_SNIFFED_CHARS = 1000

# The name by which a file gives its item, and the file.
NamedFile = tuple[str, Path]


def reply_files(folder: Path) -> Iterator[NamedFile]:
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if path.suffix.lower() in LABEL_SUFFIXES and path.name != CLASS_LIST:
            yield path.name, path
        elif (path / "predictions.json").is_file():
            yield path.name, path / "predictions.json"


def shards(folder: Path) -> list[Path]:
    """Files for many items each. A split has none: its keys must never pass for predictions."""
    if (folder / ANSWERS).exists():
        return []
    paths = sorted([*folder.iterdir(), *folder.glob("data/*.parquet")])
    return [p for p in paths if p.suffix.lower() in _SHARD_SUFFIXES and p.is_file() and p.name[0] != "."]


def in_rising_order(files: list[NamedFile], ids: Container[str]) -> list[NamedFile]:
    """One item's files, the one to score last.

    Whisper writes each result in five formats, of which JSON has the most. Any other clip_000.json comes
    first, to be replaced: beside the audio, it is the key itself.
    """
    return [file for file in files if _is_whisper(file[1])] or sorted(
        files, key=lambda file: (file[1].stem not in ids, LABEL_SUFFIXES.index(file[1].suffix.lower()))
    )


def is_of_one_clip(path: Path) -> bool:
    """By its format alone, for when there are no keys to know its name by."""
    return path.suffix.lower() in _NEVER_NAME_CLIPS or _is_whisper(path) or has_audacity_labels(path)


def has_audacity_labels(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and bool(_LABEL_LINE.search(_start_of(path)))


def _is_whisper(path: Path) -> bool:
    return path.suffix.lower() == ".json" and bool(_WHISPER.match(_start_of(path)))


def _start_of(path: Path) -> str:
    try:
        return read_start(path, _SNIFFED_CHARS)
    except OSError:  # It is reported when the reply is read.
        return ""


# A file or folder, or the replies themselves by item id.
Predictions = str | Path | Mapping[str, object]


class Reply(NamedTuple):
    """`read` gives its text, or the value that a Python caller passed. It may raise RefusedError."""

    where: str
    read: Callable[[], object]
    # The kind of file that it came from.
    format: str | None = None


class EventRows(list[object]):
    """A reply from a table, an RTTM or another file that has a record for each event."""


def find_replies(
    predictions: Predictions,
    ids: Mapping[str, str] | None,
    id_fields: tuple[str, ...],
    log: ProblemLog,
    *,
    has_event_rows: bool = False,
) -> dict[str, Reply]:
    """Each item's reply by id; of two, the later.

    `ids` maps every name that an item goes by to its id; without it, each name's stem is an id. A record
    names its item in one of `id_fields`. With `has_event_rows`, a record may be a single event.
    """
    finder = _Finder(ids, (*id_fields, "custom_id", "key"), log, has_event_rows)
    replies: dict[str, Reply] = {}
    unknown_ids: list[str] = []
    for name, reply in finder.named_replies(predictions):
        item_id = finder.item_id(name)
        if item_id is None:
            log.add("unknown_id", reply.where, f"{shown(name)} is not in the keys, so it is left out.")
            unknown_ids.append(shown(name))
            continue
        if earlier := replies.get(item_id):
            log.add("duplicate_id", reply.where, f"a duplicate for {item_id}: it replaces {earlier.where}.")
        replies[item_id] = reply
    if not replies:
        source = "predictions" if isinstance(predictions, Mapping) else predictions
        found = f"It names {listing(unknown_ids, 3)}" if unknown_ids else "Found none"
        if not unknown_ids and log.problems:
            found += f" ({str(log.problems[0]).rstrip('.')})"
        seen = f" (read as {finder.format})" if finder.format else ""
        if ids is None:
            raise InputError(
                source,
                f"it has no {ANSWERS}, and no predictions{seen}. {found}. "
                "Give a split's folder, its file of keys, or predictions as `score` takes them.",
            )
        example = next(iter(ids.values()))
        raise InputError(
            source,
            f"no prediction belongs to any of the keys, whose ids are like {example!r}{seen}. "
            f'{found}. Give a folder of files like {example}.json, JSONL with "{id_fields[0]}" on each line, '
            "or one JSON object keyed by id.",
        )
    return replies


@dataclass
class _Finder:
    ids: Mapping[str, str] | None
    id_fields: tuple[str, ...]
    log: ProblemLog
    has_event_rows: bool
    # That of the file being read.
    format: str | None = None
    # By name, where the first of an item's events is, and their positions in the spool.
    _event_rows: dict[str, tuple[str, "array[int]"]] = field(default_factory=dict)

    def item_id(self, name: str) -> str | None:
        """The item that an id, a file's name or its path means."""
        if self.ids is not None and name in self.ids:
            return self.ids[name]
        if self.ids is None:
            return recording_name(name).removesuffix("_pred")
        stem = PureWindowsPath(name.strip()).stem
        return self.ids.get(stem) or self.ids.get(without_audio_suffix(stem).removesuffix("_pred"))

    def named_replies(self, predictions: Predictions) -> Iterator[tuple[str, Reply]]:
        if isinstance(predictions, Mapping):
            for name in predictions:
                yield str(name), Reply(f"predictions[{name!r}]", partial(predictions.__getitem__, name))
            return
        path = local_path(predictions)
        if path.is_dir():
            yield from self._folder(path)
        elif not path.is_file():
            cause = "a pipe or device can't be read twice" if path.exists() else "no such file or folder"
            raise InputError(path, f"{cause}. Give the file or folder that holds the predictions.")
        elif self._is_one_reply(path):
            yield path.name, self._file(path)
        else:
            yield from self._collection(path)
        for name, (where, positions) in self._event_rows.items():
            yield name, Reply(where, partial(self._read_rows, positions), self.format)

    def _is_one_reply(self, path: Path) -> bool:
        if self.ids is None:
            return is_of_one_clip(path)
        is_named = path.suffix.lower() in LABEL_SUFFIXES and self.item_id(path.name) is not None
        return is_named and not is_jsonl(path, self.id_fields)

    def _collection(self, path: Path) -> Iterator[tuple[str, Reply]]:
        """A file for any number of items."""
        if path.suffix.lower() == ".tar":
            self.format = "WebDataset"
            yield from self._records(tar_rows(path, self.id_fields[0]))
        elif known := record_format(path):
            self.format = known.name
            yield from self._records(known.read(path, self.id_fields, COLUMNS))
        elif is_jsonl(path, self.id_fields):
            self.format = "JSONL"
            yield from self._lines(path)
        else:
            self.format = _format_of(path)
            yield from self._document(path)

    def _folder(self, folder: Path) -> Iterator[tuple[str, Reply]]:
        by_item: dict[str | None, list[NamedFile]] = {}
        for name, path in reply_files(folder):
            # Without keys any name is an item's, and an RTTM's lines say better which.
            if self.ids is not None or path.suffix.lower() != ".rttm":
                by_item.setdefault(self.item_id(name), []).append((name, path))
        if by_item.keys() <= {None} and (paths := shards(folder)):
            for path in paths:
                yield from self._collection(path)
            return
        are_labels = cache(lambda: any(has_audacity_labels(path) for _, path in reply_files(folder)))
        for item_id, files in by_item.items():
            for name, path in in_rising_order(files, self.ids or ()) if item_id and files[1:] else files:
                yield name, self._file(path, are_labels)

    def _file(self, path: Path, are_labels: Callable[[], bool] = bool) -> Reply:
        self.format = _format_of(path)
        return Reply(Place(path), partial(self._read_file, path, are_labels), self.format)

    def _read_file(self, path: Path, are_labels: Callable[[], bool]) -> object:
        text, suffix = read_reply(path, Place(path), None, self.log), path.suffix.lower()
        if not text.strip() and (suffix in EMPTY_MEANS_NONE or (suffix == ".txt" and are_labels())):
            return []
        if (
            suffix == ".csv"
            and not _NAMES_A_TIME.search(text)
            and (names := path.with_name(CLASS_LIST)).is_file()
        ):
            classes = [line.strip() for line in read_text(names).splitlines()]
            return EventRows(read_frames(text, classes))
        is_table = suffix in (".csv", ".tsv") and self.has_event_rows
        rows = event_rows(path, text, self.log) if is_table else None
        return text if rows is None else EventRows(rows)

    def _read_rows(self, positions: Iterable[int]) -> EventRows:
        return EventRows(map(self._spool.get, positions))

    def _lines(self, path: Path) -> Iterator[tuple[str, Reply]]:
        with open_text(path.open("rb")) as file:
            count_mark(file, self.log)
            for position, number, text in positioned_lines(file):
                where = Place(path, number)
                if (name := self._reply_name(text, where)) is not None:
                    read = partial(read_reply, path, where, position, self.log)
                    yield name, Reply(where, read, self.format)

    def _document(self, path: Path) -> Iterator[tuple[str, Reply]]:
        """An object keyed by id, a list of records, or records one after another."""
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(
                path,
                f"over the limit of {MAX_JSON_BYTES >> 20} MB for one JSON document. Write it as "
                f'UTF-8 JSONL with "{self.id_fields[0]}" on each line, which may have any size.',
            )
        with open_text(path.open("rb")) as file:
            count_mark(file, self.log)
            text = report_lost_letters(file.read(), Place(path), self.log)
        line, counted_to = 1, 0
        for name, span in document_parts(text, self.id_fields):
            line, counted_to = line + text.count("\n", counted_to, span.start), span.start
            part = text[span.start : span.end]
            where = Place(path, line, shown(name) if name else "")
            if (name := name or self._reply_name(part, where)) is not None:
                yield name, Reply(where, partial(str, part), self.format)

    def _records(self, rows: Iterator[Row]) -> Iterator[tuple[str, Reply]]:
        # A line that isn't valid JSON may still hold a reply that can be repaired.
        for row in readable((row._replace(problem=None) if row.text else row for row in rows), self.log):
            where = row.where
            content = report_lost_letters(row.text, where, self.log) or {
                name: report_lost_letters(cell, where, self.log) if isinstance(cell, str) else cell
                for name, cell in row.fields.items()
            }
            name = self._reply_name(row.fields if row.text and row.fields else content, where)
            if name is not None:
                yield name, Reply(where, partial(self._spool.get, self._spool.put(content)), self.format)

    @cached_property
    def _spool(self) -> Spool:
        return Spool()

    def _reply_name(self, record: str | dict[str, Any], where: str) -> str | None:
        """The item whose whole reply a record holds. One that holds a single event is kept for later."""
        fields = fields_of(record, self.id_fields) if isinstance(record, str) else record
        name = record_name(fields, self.id_fields)
        if name is None:
            message = f'not a record with "{self.id_fields[0]}" or another id, so it is left out.'
            self.log.add("missing_id", where, message)
        elif self.has_event_rows and is_event(fields):
            _, positions = self._event_rows.setdefault(self.item_id(name) or name, (where, array("q")))
            if UNPARSED in fields.values():
                self.log.add("unreadable_record", where, "not valid JSON, so it is left out.")
            elif not is_blank(fields):
                positions.append(self._spool.put(fields))
            return None
        self.format = batch_format(fields) or self.format
        return name


def _format_of(path: Path) -> str:
    return f"a {path.suffix.lower()} file" if path.suffix else "text"
