"""Reading JSON and JSONL, within a size limit."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError

MAX_JSON_BYTES = 64 * 2**20
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def parse_json(text: bytes | str, where: str, limit: int = MAX_JSON_BYTES) -> Any:
    """Parse JSON that a user may have edited; `where` names the file and line in an error."""
    if len(text) > limit:
        raise SoundscapeError(f"{where}: over the limit of {limit >> 20} MB for one JSON value.")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 and error.pos < len(text.rstrip()) else ""
        raise SoundscapeError(
            f"{where}: not valid JSON ({error.msg}: {line}column {error.colno})."
        ) from error
    except UnicodeDecodeError as error:
        raise SoundscapeError(f"{where}: not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise SoundscapeError(f"{where}: the JSON is nested too deeply.") from error
    except ValueError as error:
        raise SoundscapeError(f"{where}: not valid JSON ({error}).") from error


def read_json(path: Path, limit: int = MAX_JSON_BYTES) -> Any:
    with path.open("rb") as file:
        return parse_json(file.read(min(limit, path.stat().st_size) + 1), str(path), limit)


def read_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Stream the objects of a JSONL file with their line numbers, passing over empty lines."""
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_JSON_BYTES + 1), b""), start=1):
            if not line.removeprefix(b"\xef\xbb\xbf").strip():
                continue
            value = parse_json(line, f"{path}, line {number}")
            if not isinstance(value, dict):
                raise SoundscapeError(f"{path}, line {number}: expected a JSON object.")
            yield number, value
