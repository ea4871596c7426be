"""Find each item's prediction in a folder, a JSONL file or a JSON document, without holding them all."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, NamedTuple

from soundscape_gen.corpora.corpus import Predictions
from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.jsonl import MAX_JSON_BYTES, UTF16_MARKS
from soundscape_gen.formats.problems import ProblemLog, RefusedError, shown
from soundscape_gen.scoring import loose_json

MAX_REPLY_BYTES = 8 * 2**20

_REPLY_SUFFIXES = (".json", ".txt")
_OPENING = re.compile(r"[\[{]")
_LIST_OF_RECORDS = re.compile(r"\[\s*(?:\{|$)")
_SNIFFED_LINES = 10
_ID_WITHIN_BYTES = 2**16


class Reply(NamedTuple):
    """`read` gives its text, or the value that a Python caller passed. It may raise RefusedError."""

    where: str
    read: Callable[[], object]


def find_replies(
    predictions: Predictions, ids: Mapping[str, str], id_fields: tuple[str, ...], log: ProblemLog
) -> dict[str, Reply]:
    """Each item's reply by id; of two, the later.

    `ids` maps every name that an item goes by to its id. A record names its item in one of `id_fields`.
    """
    finder = _Finder(ids, id_fields, log)
    replies: dict[str, Reply] = {}
    strangers: list[str] = []
    for name, reply in finder.named_replies(predictions):
        item_id = finder.item_id(name)
        if item_id is None:
            log.add("unknown_id", reply.where, f"{shown(name)} is not in the keys, so it is left out.")
            strangers.append(shown(name))
            continue
        if earlier := replies.get(item_id):
            log.add("duplicate_id", reply.where, f"a duplicate for {item_id}: it replaces {earlier.where}.")
        replies[item_id] = reply
    if not replies:
        source = "predictions" if isinstance(predictions, Mapping) else predictions
        found = f"It names {listing(strangers, 3)}" if strangers else "Found none"
        if not strangers and log.problems:
            found += f" ({str(log.problems[0]).rstrip('.')})"
        example = next(iter(ids.values()))
        raise SoundscapeError(
            f"{source}: no prediction belongs to any of the keys, whose ids are like {example!r}. {found}. "
            f'Give a folder of files like {example}.json, JSONL with "{id_fields[0]}" on each line, '
            "or one JSON object keyed by id."
        )
    return replies


@dataclass
class _Finder:
    ids: Mapping[str, str]
    id_fields: tuple[str, ...]
    log: ProblemLog

    def item_id(self, name: str) -> str | None:
        """The item that an id, a file's name or its path means."""
        if name in self.ids:
            return self.ids[name]
        stem = PureWindowsPath(name.strip()).stem
        return self.ids.get(stem) or self.ids.get(stem.removesuffix("_pred"))

    def named_replies(self, predictions: Predictions) -> Iterator[tuple[str, Reply]]:
        if isinstance(predictions, Mapping):
            for name in predictions:
                yield str(name), Reply(f"predictions[{name!r}]", partial(predictions.__getitem__, name))
            return
        path = Path(predictions).expanduser()
        if path.is_dir():
            yield from self._folder(path)
        elif not path.is_file():
            cause = "a pipe or device can't be read twice" if path.exists() else "no such file or folder"
            raise SoundscapeError(f"{path}: {cause}. Give the file or folder that holds the predictions.")
        elif self._is_jsonl(path):
            yield from self._lines(path)
        elif path.suffix.lower() in _REPLY_SUFFIXES and self.item_id(path.name):
            yield path.name, self._file(path)
        else:
            yield from self._document(path)

    def _folder(self, folder: Path) -> Iterator[tuple[str, Reply]]:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        # A plain clip_000.json comes first, to be replaced: beside the audio, it is the key itself.
        for path in sorted(entries, key=lambda path: not (path.suffix and path.stem in self.ids)):
            if path.suffix.lower() in _REPLY_SUFFIXES:
                yield path.name, self._file(path)
            elif (path / "predictions.json").is_file():
                yield path.name, self._file(path / "predictions.json")

    def _file(self, path: Path) -> Reply:
        where = str(path)
        return Reply(where, partial(self._read, path, where, 0, None))

    def _read(self, path: Path, where: str, offset: int, size: int | None) -> str:
        try:
            size = path.stat().st_size if size is None else size
            if size > MAX_REPLY_BYTES:
                raise RefusedError("too_large", f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MB.")
            with path.open("rb") as file:
                file.seek(offset)
                return self._decode(file.read(size), where)
        except OSError as error:
            raise RefusedError("unreadable_file", f"it can't be read ({error.strerror}).") from error

    def _decode(self, data: bytes, where: str) -> str:
        if data.startswith((codecs.BOM_UTF8, *UTF16_MARKS)):
            self.log.repairs["byte_order_mark"] += 1
        encoding = "utf-16" if data.startswith(UTF16_MARKS) else "utf-8-sig"
        try:
            return data.decode(encoding)
        except UnicodeDecodeError as error:
            message = f"byte {error.start + 1} is not UTF-8, so some letters are lost. Save it as UTF-8."
            self.log.add("not_utf8", where, message)
            return data.decode(encoding, errors="replace")

    def _is_jsonl(self, path: Path) -> bool:
        """By its content, whatever its name: one of its first lines starts a record."""
        with path.open("rb") as file:
            head = [line for _, _, line in islice(_bounded_lines(file), _SNIFFED_LINES)]
        if not head or head[0].startswith(UTF16_MARKS) or re.search(rb"\r[^\r\n]", head[0]):
            return False  # Its lines don't end in the byte that _lines looks for.
        lines = [text for line in head if (text := line.decode("utf-8-sig", errors="replace").strip())]
        is_record = [self._name_in(line) is not None for line in lines]
        if not any(is_record) or _LIST_OF_RECORDS.match(lines[0]):
            return False
        runs_on = lines[0].startswith("{") and lines[0].endswith(("[", "{", ",")) and not any(is_record[1:2])
        return not runs_on

    def _lines(self, path: Path) -> Iterator[tuple[str, Reply]]:
        with path.open("rb") as file:
            for number, (offset, size, line) in enumerate(_bounded_lines(file), start=1):
                text = line.decode("utf-8-sig", errors="replace").strip()
                where = f"{path}, line {number}"
                if line.startswith(codecs.BOM_UTF8) and not text:
                    self.log.repairs["byte_order_mark"] += 1
                if text and (name := self._named(text, where)) is not None:
                    yield name, Reply(where, partial(self._read, path, where, offset, size))

    def _document(self, path: Path) -> Iterator[tuple[str, Reply]]:
        """An object keyed by id, a list of records, or records one after another."""
        if path.stat().st_size > MAX_JSON_BYTES:
            raise SoundscapeError(
                f"{path}: over the limit of {MAX_JSON_BYTES >> 20} MB for one JSON document. Write it as "
                f'UTF-8 JSONL with "{self.id_fields[0]}" on each line, which may have any size.'
            )
        text = self._decode(path.read_bytes(), str(path))
        line, counted_to = 1, 0
        for name, span in self._parts(text):
            line, counted_to = line + text.count("\n", counted_to, span.start), span.start
            part = text[span.start : span.end]
            where = f"{path}, line {line}" + (f", {shown(name)}" if name else "")
            if (name := name or self._named(part, where)) is not None:
                yield name, Reply(where, partial(str, part))

    def _parts(self, text: str) -> Iterator[tuple[str | None, loose_json.Span]]:
        at = 0
        while opening := _OPENING.search(text, at):
            value = loose_json.value_at(text, opening.start(), len(text))
            at = value.end
            if loose_json.fields(text, value).keys() & self.id_fields:
                yield None, value
            else:
                yield from (
                    (name and loose_json.string_content(f'"{name}"'), span)
                    for name, span in loose_json.members(text, value)
                )

    def _named(self, record: str, where: str) -> str | None:
        name = self._name_in(record)
        if name is None:
            fields = " or ".join(f'"{field}"' for field in self.id_fields)
            self.log.add("missing_id", where, f"not a JSON object with {fields}, so it is left out.")
        return name

    def _name_in(self, record: str) -> str | None:
        if not record.startswith("{"):
            return None
        try:
            fields = json.loads(record)
        except (ValueError, RecursionError):
            spans = loose_json.fields(record, loose_json.Span(0, len(record), closed=False))
            fields = {
                name: loose_json.string_content(record[span.start : span.end].strip())
                for name, span in spans.items()
                if name in self.id_fields and span.closed
            }
        values = (fields.get(field) for field in self.id_fields)
        return next((str(value) for value in values if type(value) in (str, int)), None)


def _bounded_lines(file: BinaryIO) -> Iterator[tuple[int, int, bytes]]:
    """Each line's offset, size and bytes. Of a line past the limit, only the start, which has its id."""
    offset = 0
    while line := file.readline(MAX_REPLY_BYTES + 1):
        size, rest = len(line), line
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(MAX_REPLY_BYTES)
            size += len(rest)
        yield offset, size, line if size <= MAX_REPLY_BYTES else line[:_ID_WITHIN_BYTES]
        offset += size
