"""Tables as people save them: JSON lines, or CSV with any usual separator, encoding and title rows."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.jsonl import UTF16_MARKS
from soundscape_gen.sources.fields import plain_name

log = logging.getLogger(__name__)

MAX_TABLE_BYTES = 2**30
MAX_LINE_CHARS = 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50


@dataclass(frozen=True)
class TableRow:
    line: int
    fields: dict[str, Any]
    # Why this line can't be trusted. It costs this record only.
    problem: str | None = None


def read_table(data: bytes, where: str, key_names: Sequence[str]) -> Iterator[TableRow]:
    """`where` names the file and ends in its suffix. A CSV's header is the first row with a key name."""
    text = _decode(data, where)
    return _csv_records(text, where, key_names) if where.lower().endswith("sv") else _json_records(text)


def check_table_size(size: int, where: str) -> None:
    if size > MAX_TABLE_BYTES:
        raise SoundscapeError(
            f"{where}: over the limit of 1 GB for a table. Divide it among several sources."
        )


def _decode(data: bytes, where: str) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SoundscapeError(f"{where}: this is a spreadsheet workbook, not text. Save it as CSV (UTF-8).")
    is_utf16 = data.startswith(UTF16_MARKS)
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        text = data.decode("cp1252", errors="replace")
        # Western text has its accents one or two at a time; other code pages give long runs, or gaps.
        if is_utf16 or "\ufffd" in text or re.search("[^\0-\x7f]{4}|[ÂÃ][\x80-\xbf]", text):
            raise SoundscapeError(f"{where}, line {line}: not UTF-8 text. Save the file as UTF-8.") from error
        log.warning("%s, line %d: not UTF-8, so the file is read as Windows-1252.", where, line)
    if "\0" in text:
        raise SoundscapeError(f"{where}: not text, or UTF-16 without its mark. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def _json_records(text: str) -> Iterator[TableRow]:
    if text.lstrip().startswith("["):
        whole = _parse(text, None)
        if isinstance(whole, list):
            yield from (_record(number, value) for number, value in enumerate(whole, start=1))
            return
    for number, line in enumerate(text.split("\n"), start=1):
        if line := line.strip().lstrip("\ufeff").removesuffix(","):
            yield _record(number, _parse(line, MAX_LINE_CHARS))


def _parse(text: str, limit: int | None) -> Any:
    """The value, or else the error."""
    if limit and len(text) > limit:
        return ValueError(f"over the limit of {limit:,} characters for a line")
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        return ValueError("nested too deeply")
    except ValueError as error:
        return ValueError(f"not valid JSON: {getattr(error, 'msg', error)}")


def _record(line: int, value: Any) -> TableRow:
    if isinstance(value, dict):
        return TableRow(line, value)
    return TableRow(line, {}, str(value) if isinstance(value, ValueError) else "not a JSON object")


def _csv_records(text: str, where: str, key_names: Sequence[str]) -> Iterator[TableRow]:
    stream = io.StringIO(text)
    header_line, separator, header = _find_header(stream, where, key_names)
    named = [plain_name(name) for name in header if name]
    if doubled := [name for name in header if name and named.count(plain_name(name)) > 1]:
        raise SoundscapeError(
            f"{where}, line {header_line}: two columns are named {doubled[0]!r}. Rename one."
        )
    # Strict quoting stops at an unclosed quote, which would otherwise swallow the rows after it.
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line, start = header_line + reader.line_num + 1, stream.tell()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if header_line + reader.line_num > line:
                raise SoundscapeError(
                    f"{where}, line {line}: a quote that opens here isn't closed properly ({error}). "
                    'Close it, and write a quote inside quoted text as "".'
                ) from error
            stream.seek(start)
            yield _loosely_quoted(line, stream.readline(), separator, header, str(error))
            continue
        if cells is None:
            return
        if any(cell.strip() for cell in cells) and [cell.strip() for cell in cells] != header:
            yield _csv_record(line, cells, header, separator)


def _loosely_quoted(line: int, text: str, separator: str, header: list[str], error: str) -> TableRow:
    """A line such as `a.wav,"Stop" she said`, or one with a space after a closing quote."""
    if len(text) > csv.field_size_limit():
        return TableRow(line, {}, f"over the limit of {csv.field_size_limit():,} characters for a cell")
    tight = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text)
    try:
        cells = next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = text.rstrip("\n").split(separator)
        if len(cells) != len(header) or text.count('"') % 2:
            return TableRow(line, {}, f"its quotes don't pair up: {error}")
    return _csv_record(line, cells, header, separator)


def _csv_record(line: int, cells: list[str], header: list[str], separator: str) -> TableRow:
    fields = {name: cell for name, cell in zip(header, cells, strict=False) if name}
    last_named = max(index for index, name in enumerate(header) if name)
    if len(cells) > len(header) and any(cell.strip() for cell in cells[last_named + 1 :]):
        problem = (
            f"{len(cells)} cells under {len(header)} columns; put text that holds {separator!r} in quotes"
        )
        return TableRow(line, fields, problem)
    return TableRow(line, fields)


def _find_header(stream: io.StringIO, where: str, key_names: Sequence[str]) -> tuple[int, str, list[str]]:
    wanted = {plain_name(name) for name in key_names}
    widest: list[str] = []
    lone: tuple[int, int, list[str]] | None = None
    for number in range(1, _HEADER_WITHIN_LINES + 1):
        line = stream.readline(csv.field_size_limit())
        readings = {
            separator: [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
            for separator in _SEPARATORS
        }
        widest = max([widest, *readings.values()], key=len)
        for separator, cells in sorted(readings.items(), key=lambda reading: -len(reading[1])):
            if wanted.intersection(map(plain_name, cells)):
                if sum(map(bool, cells)) > 1:
                    return number, separator, cells
                # Perhaps only a title, such as "Audio".
                lone = lone or (number, stream.tell(), cells)
    if lone:
        stream.seek(lone[1])
        return lone[0], ",", lone[2]
    raise SoundscapeError(
        f"{where}: no row among the first {_HEADER_WITHIN_LINES} has a {key_names[0]} column "
        f"(found: {listing(cell[:40] for cell in widest) or 'nothing'}). "
        f"Add a header row with that name, or name the column in the recipe's `fields`."
    )
