"""Stream a file's records, so that one bad line needn't hide the next, and take their fields."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, TypeVar, cast

from soundscape_gen.errors import InputError, Place, SoundscapeError
from soundscape_gen.formats.jsonl import MAX_JSON_BYTES, Row, json_rows, jsonl_rows
from soundscape_gen.formats.problems import OnFault, Problem, shown
from soundscape_gen.formats.table import csv_rows, plain_name
from soundscape_gen.formats.text import encodable, open_text

Record = Mapping[str, Any]
Parsed = TypeVar("Parsed")

# Of a line or a cell, where it may hold a model's whole reply.
MAX_RECORD_CHARS = 8 * 2**20

_ROWS_AT_ONCE = 256
_FORM = "A file of keys holds one JSON object per line."
# Most names are like this, and need no parsing.
_PLAIN_PATH = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)*")


class BadRecordError(Exception):
    """A record can't be used. The arguments are the fault's kind and its message."""


def read_records(path: Path, on_fault: OnFault, form: str = _FORM) -> Iterator[tuple[Place, Record]]:
    """Each object of a JSONL file, or of a JSON document, with its place. `form` says what belongs there."""
    try:
        with open_text(path.open("rb")) as file:
            for row in json_rows(file, str(path), MAX_JSON_BYTES, MAX_JSON_BYTES):
                if row.problem:
                    on_fault(Problem("bad_json", row.where, f"{row.problem}. {form}"))
                else:
                    yield row.where, row.fields
    except OSError as error:
        on_fault(Problem("unreadable_file", Place(path), f"it can't be read ({error.strerror})."))


def csv_file_rows(path: Path, keys: Sequence[str], columns: Sequence[str]) -> Iterator[Row]:
    """The header has one of the `keys`. Only those and `columns` are read, and spelled as they are there."""
    spellings = _spellings(keys, columns)
    usual_limit = csv.field_size_limit(MAX_RECORD_CHARS)
    try:
        with open_text(path.open("rb")) as file:
            cast(TextIOWrapper, file).reconfigure(newline=None)
            for row in csv_rows(file, str(path), keys, "Add a header row with that name."):
                named = {spellings.get(plain_name(name)): cell for name, cell in row.fields.items()}
                cells = {name: cell.strip() or None for name, cell in named.items() if name}
                unread = _unread(row.fields, spellings) if None in named else ()
                yield Row(row.where, cells, row.problem, unread=unread)
    finally:
        csv.field_size_limit(usual_limit)


def parquet_rows(path: Path, keys: Sequence[str], columns: Sequence[str]) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    spellings = _spellings(keys, columns)
    with (
        intact(path, "Parquet", pa.ArrowException),
        pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file,
    ):
        # Of a column of audio, only the names are read.
        wanted = [
            f"{column.name}.path" if _is_audio(column.type) else column.name
            for column in file.schema_arrow
            if plain_name(column.name) in spellings
        ]
        unread = _unread(file.schema_arrow.names, spellings)
        batches = file.iter_batches(_ROWS_AT_ONCE, columns=wanted, use_threads=False)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), start=1):
            cells = {spellings[plain_name(name)]: cell for name, cell in row.items()}
            yield Row(Place(path, part=f"row {number}"), cells, unread=unread)


def gzipped_rows(path: Path, *_: Sequence[str]) -> Iterator[Row]:
    with intact(path, "gzip", zlib.error), open_text(cast(Any, gzip.open(path))) as file:
        yield from jsonl_rows(file, str(path), MAX_RECORD_CHARS)


@contextmanager
def intact(path: Path, kind: str, library_error: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (library_error, OSError, EOFError) as error:
        cause = f"not a readable {kind} file ({error}). Write it again, or get a new copy."
        raise InputError(path, cause) from error


def _spellings(keys: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    return {plain_name(name): name for name in (*columns, *keys)}


def _unread(columns: Iterable[str], spellings: Container[str]) -> list[str]:
    return [name for name in columns if name and plain_name(name) not in spellings]


def _is_audio(column_type: Any) -> bool:
    return {column_type.field(n).name for n in range(column_type.num_fields)} == {"bytes", "path"}


def attempt(where: str, on_fault: OnFault, parse: Callable[..., Parsed], *arguments: Any) -> Parsed | None:
    """What `parse` makes of its arguments; None once its fault is reported."""
    try:
        return parse(*arguments)
    except BadRecordError as error:
        on_fault(Problem(error.args[0], where, error.args[1]))
        return None


def is_new(name: str, item_id: str, where: str, seen: dict[str, str], on_fault: OnFault) -> bool:
    """Note where an id stands, and report it if it stood somewhere before."""
    if item_id in seen:
        earlier = Place.of(seen[item_id])
        is_nearby = earlier.line and earlier.file == Place.of(where).file
        first = f"on {earlier.position}" if is_nearby else f"in {earlier}"
        message = f"duplicate {name} {shown(item_id)}, first {first}. Give each an id of its own."
        on_fault(Problem("duplicate_id", where, message))
        return False
    seen[item_id] = where
    return True


def id_field(record: Record, name: str) -> str:
    value = record.get(name)
    return str(value) if type(value) is int else text_field(record, name).strip()


def text_field(record: Record, *names: str) -> str:
    """The first of these fields that is filled."""
    if (text := optional_text(record, *names)) is None:
        fields = " or ".join(f'"{name}"' for name in names)
        raise BadRecordError("missing_field", f"{fields} is missing or empty. Fill it in.")
    return text


def optional_text(record: Record, *names: str) -> str | None:
    for name in names:
        value = record.get(name)
        if value is not None and not isinstance(value, str):
            raise BadRecordError("bad_field", f'"{name}" must be text, not {shown(value)}. Put it in quotes.')
        if value and not value.isspace():
            return encodable(value)
    return None


def optional_number(record: Record, name: str) -> float | None:
    if (value := record.get(name)) in (None, ""):
        return None
    try:
        if not isinstance(value, bool) and 0 <= (number := float(value)) < 1e9:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadRecordError("bad_field", f'"{name}" must be a number, 0 or more, not {shown(value)}.')


def optional_count(record: Record, name: str) -> int | None:
    number = optional_number(record, name)
    if number is not None and not number.is_integer():
        raise BadRecordError("bad_field", f'"{name}" must be a whole number, not {number:g}.')
    return None if number is None else int(number)


def optional_flag(record: Record, name: str) -> bool | None:
    if (value := record.get(name)) in (None, ""):
        return None
    if (word := str(value).strip().lower()) not in ("true", "false", "1", "0"):
        raise BadRecordError("bad_field", f'"{name}" must be true or false, not {shown(value)}.')
    return word in ("true", "1")


def inside(name: str) -> str:
    """A file name from a corpus's metadata, refused if it leads out of the corpus."""
    if _PLAIN_PATH.fullmatch(name):
        return name
    path = PureWindowsPath(name)  # It knows both kinds of separator, and drives.
    if path.anchor or ".." in path.parts:
        raise SoundscapeError(f"{name!r} points outside the corpus. Give a path relative to its folder.")
    return str(PurePosixPath(*path.parts))


def file_field(record: Record, name: str) -> str | None:
    """A file's name, relative to the metadata's folder."""
    try:
        return (text := optional_text(record, name)) and inside(text.strip())
    except SoundscapeError as error:
        raise BadRecordError("outside_the_corpus", f"{name} {error}") from error
