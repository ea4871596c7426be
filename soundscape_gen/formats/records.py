"""Read a corpus's metadata record by record, so that one bad line needn't hide the next."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, TypeVar

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import MAX_JSON_BYTES, json_values
from soundscape_gen.formats.problems import OnFault, Problem, shown
from soundscape_gen.formats.text import open_text

Record = Mapping[str, Any]
Parsed = TypeVar("Parsed")

_FORM = "A file of keys holds one JSON object per line."
_SURROGATE = re.compile("[\ud800-\udfff]")
# Most names are like this, and need no parsing.
_PLAIN_PATH = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)*")


class BadRecordError(Exception):
    """A record can't be used. The arguments are the fault's kind and its message."""


def read_records(path: Path, on_fault: OnFault) -> Iterator[tuple[str, Record]]:
    """Each object of a JSONL file, or of a JSON document, with its place."""
    try:
        with open_text(path.open("rb")) as file:
            for line, value, problem in json_values(file, MAX_JSON_BYTES, MAX_JSON_BYTES):
                where = f"{path}, line {line}" if line else str(path)
                if problem:
                    on_fault(Problem("bad_json", where, f"{problem}. {_FORM}"))
                    continue
                is_list = line is None and isinstance(value, list)
                for number, record in enumerate(value if is_list else [value], start=1):
                    place = f"{where}, record {number}" if is_list else where
                    if isinstance(record, dict):
                        yield place, record
                    else:
                        message = f"expected a JSON object, not {shown(record)}. {_FORM}"
                        on_fault(Problem("bad_json", place, message))
    except OSError as error:
        on_fault(Problem("unreadable_file", str(path), f"it can't be read ({error.strerror})."))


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
        file, _, line = seen[item_id].rpartition(", line ")
        first = f"on line {line}" if file and where.startswith(file) else f"in {seen[item_id]}"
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


def encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which neither UTF-8 nor a tokenizer takes."""
    try:
        text.encode("utf-16-le")  # Many times quicker than searching.
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text
