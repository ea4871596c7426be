"""The one place where a file's bytes become text."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

from soundscape_gen.errors import InputError, Place

log = logging.getLogger(__name__)

# Stands for bytes that couldn't be decoded. Unlike U+FFFD, it can't occur in a valid file.
UNDECODED = "\udcff"
codecs.register_error("soundscape-gen", lambda error: (UNDECODED, error.end))

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Candidates that are never read: they only keep text in another script from passing for Windows-1252.
# In a few rows chardet takes French for Windows-1251, so KOI8-R stands for Cyrillic.
_OTHER_SCRIPTS = ("gb18030", "big5hkscs", "cp932", "cp949", "koi8-r", "cp1253", "cp1256")
_UNICODE_SAMPLE_BYTES = 64
_SURROGATE = re.compile("[\ud800-\udfff]")


class Line(NamedTuple):
    number: int
    # Without white space around it. Of a line past the limit, only the start.
    text: str
    is_cut: bool


def open_text(file: BinaryIO, *, windows_1252: bool = False) -> TextIO:
    """A seekable file as a stream of text, with its line ends as they are. Closing it closes the file.

    It is UTF-8 unless chardet finds another Unicode encoding or, where allowed, Windows-1252. Allowing that
    costs a read of the whole file.
    """
    if windows_1252:
        encoding = _encoding(file.read(), (*_UNICODE, "cp1252"), _OTHER_SCRIPTS)
    else:
        encoding = _unicode_encoding(file.read(_UNICODE_SAMPLE_BYTES))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, "soundscape-gen", newline="")


def decode_text(data: bytes, where: str, *, windows_1252: bool = False) -> str:
    """All of a file's text, or an error that names the line. `where` names the file."""
    with open_text(io.BytesIO(data), windows_1252=windows_1252) as file:
        text = file.read()
    if UNDECODED in text:
        line = text.count("\n", 0, text.index(UNDECODED)) + 1
        raise InputError(Place.of(where).on_line(line), "not UTF-8 text. Save the file as UTF-8.")
    if file.encoding == "cp1252" and not text.isascii():
        line, sample = next((n, row) for n, row in enumerate(text.splitlines(), 1) if not row.isascii())
        log.warning(
            "%s, line %d: not UTF-8, so the file is read as Windows-1252: %.200r. "
            "If those letters are wrong, save it as UTF-8.",
            *(where, line, sample),
        )
    return text


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))


def read_start(path: Path, characters: int) -> str:
    with open_text(path.open("rb")) as file:
        return file.read(characters)


def filled_lines(file: TextIO, limit: int) -> Iterator[Line]:
    """Stream the lines that aren't empty. No more than `limit` characters of one are held."""
    number = 0
    while text := file.readline(limit + 1):
        number += 1
        is_cut, rest = len(text) > limit, text
        while len(rest) > limit and not rest.endswith(("\n", "\r")):
            rest = file.readline(limit + 1)
        # Files that were joined keep the byte-order mark of each.
        if (text := text.lstrip("\ufeff").strip()) or is_cut:
            yield Line(number, text, is_cut)


def file_lines(path: Path, limit: int) -> Iterator[Line]:
    with open_text(path.open("rb")) as file:
        yield from filled_lines(file, limit)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that aren't empty, without the marks that start and end a file, also one of several joined."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line := line.strip("\ufeff\x1a").strip():
            yield number, line


def encodable(text: str, mark: str = "\ufffd") -> str:
    """JSON can spell half of a surrogate pair, which neither UTF-8 nor a tokenizer takes."""
    try:
        text.encode("utf-16-le")  # Many times quicker than searching.
    except UnicodeEncodeError:
        return _SURROGATE.sub(mark, text)
    return text


@lru_cache(maxsize=16)  # A file of predictions is opened again for each reply.
def _unicode_encoding(sample: bytes) -> str:
    return _encoding(sample, _UNICODE, ())


def _encoding(sample: bytes, readable: tuple[str, ...], others: tuple[str, ...]) -> str:
    import chardet

    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=("ascii", *readable, *others),
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    return found if found in readable else "utf-8"
