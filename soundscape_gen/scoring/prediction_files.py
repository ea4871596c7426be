"""Find each item's prediction in a folder, a JSONL file or a JSON document, without holding them all."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TextIO

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.jsonl import MAX_JSON_BYTES
from soundscape_gen.formats.problems import ProblemLog, RefusedError, shown
from soundscape_gen.formats.text import UNDECODED, filled_lines, open_text
from soundscape_gen.paths import local_path
from soundscape_gen.scoring import loose_json

# A file or folder, or the replies themselves by item id.
Predictions = str | Path | Mapping[str, object]

MAX_REPLY_BYTES = 8 * 2**20

_REPLY_SUFFIXES = (".json", ".txt")
_OPENING = re.compile(r"[\[{]")
_LIST_OF_RECORDS = re.compile(r"\[\s*(?:\{|$)")
_SNIFFED_LINES = 10
_ID_WITHIN_CHARS = 2**16
_MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")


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
        path = local_path(predictions)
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
        return Reply(where, partial(self._read, path, where, None))

    def _read(self, path: Path, where: str, position: int | None) -> str:
        """The whole file, or the next line from a position that `tell` gave."""
        try:
            with open_text(path.open("rb")) as file:
                if position is None:
                    self._count_mark(file)
                    text = file.read(MAX_REPLY_BYTES + 1)
                    is_cut = path.stat().st_size > MAX_REPLY_BYTES
                else:
                    file.seek(position)
                    _, text, is_cut = next(filled_lines(file, MAX_REPLY_BYTES), (0, "", False))
        except OSError as error:
            raise RefusedError("unreadable_file", f"it can't be read ({error.strerror}).") from error
        if is_cut:
            raise RefusedError("too_large", f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MB.")
        return self._report_lost_letters(text, where)

    def _count_mark(self, file: TextIO) -> None:
        if file.encoding in _MARKED_ENCODINGS:
            self.log.repairs["byte_order_mark"] += 1

    def _report_lost_letters(self, text: str, where: str) -> str:
        if (at := text.find(UNDECODED)) >= 0:
            byte = len(text[:at].encode()) + 1
            message = f"byte {byte} is not UTF-8, so some letters are lost. Save it as UTF-8."
            self.log.add("not_utf8", where, message)
        return text.replace(UNDECODED, "\ufffd")

    def _is_jsonl(self, path: Path) -> bool:
        """By its content, whatever its name: one of its first lines starts a record."""
        with open_text(path.open("rb")) as file:
            lines = [text for _, _, text in islice(_positioned_lines(file), _SNIFFED_LINES)]
        is_record = [self._name_in(line) is not None for line in lines]
        if not any(is_record) or _LIST_OF_RECORDS.match(lines[0]):
            return False
        runs_on = lines[0].startswith("{") and lines[0].endswith(("[", "{", ",")) and not any(is_record[1:2])
        return not runs_on

    def _lines(self, path: Path) -> Iterator[tuple[str, Reply]]:
        with open_text(path.open("rb")) as file:
            self._count_mark(file)
            for position, number, text in _positioned_lines(file):
                where = f"{path}, line {number}"
                if (name := self._named(text, where)) is not None:
                    yield name, Reply(where, partial(self._read, path, where, position))

    def _document(self, path: Path) -> Iterator[tuple[str, Reply]]:
        """An object keyed by id, a list of records, or records one after another."""
        if path.stat().st_size > MAX_JSON_BYTES:
            raise SoundscapeError(
                f"{path}: over the limit of {MAX_JSON_BYTES >> 20} MB for one JSON document. Write it as "
                f'UTF-8 JSONL with "{self.id_fields[0]}" on each line, which may have any size.'
            )
        with open_text(path.open("rb")) as file:
            self._count_mark(file)
            text = self._report_lost_letters(file.read(), str(path))
        line, counted_to = 1, 0
        for name, span in self._parts(text):
            line, counted_to = line + text.count("\n", counted_to, span.start), span.start
            part = text[span.start : span.end]
            where = f"{path}, line {line}" + (f", {shown(name)}" if name else "")
            if (name := name or self._named(part, where)) is not None:
                yield name, Reply(where, partial(str, part))

    def _parts(self, text: str) -> Iterator[tuple[str | None, loose_json.TextSpan]]:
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
            spans = loose_json.fields(record, loose_json.TextSpan(0, len(record), closed=False))
            fields = {
                name: loose_json.string_content(record[span.start : span.end].strip())
                for name, span in spans.items()
                if name in self.id_fields and span.closed
            }
        values = (fields.get(field) for field in self.id_fields)
        return next((str(value) for value in values if type(value) in (str, int)), None)


def _positioned_lines(file: TextIO) -> Iterator[tuple[int, int, str]]:
    """Each line's position, number and text. Of a line past the limit, only the start, which has its id."""
    position = file.tell()
    for number, text, is_cut in filled_lines(file, MAX_REPLY_BYTES):
        yield position, number, text[:_ID_WITHIN_CHARS] if is_cut else text
        position = file.tell()
