"""Files as the whole package handles them: users' paths, atomic writes, checksums and the cache folder."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from soundscape_gen.errors import SoundscapeError

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a"),
    *(".aac", ".aif", ".aiff", ".au", ".caf", ".oga", ".sph", ".webm", ".wma", ".mp4"),
)
# One slash is enough, since a `Path` has already turned s3://bucket into s3:/bucket. One letter is a drive.
_URL = re.compile(r"((?:\w+::)*[A-Za-z][A-Za-z0-9+.-]+):/")


def local_path(given: str | os.PathLike[str]) -> Path:
    """Expand `~`, and refuse a URL, which would pass for a folder named `s3:`."""
    text = os.fspath(given)
    if url := _URL.match(text):
        # Not the whole of it: a URL may hold a password or a signature.
        raise SoundscapeError(
            f"{url[1]}://...: this is a URL, and a local path is needed. "
            "Use a local folder and copy the files to or from it, or mount the storage."
        )
    # Path.expanduser raises on a name such as ~draft, which a shell leaves as it is.
    return Path(os.path.expanduser(text))  # noqa: PTH111


TEMPORARY_NAME = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp")


def is_audio_name(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def without_audio_suffix(name: str) -> str:
    return name.rpartition(".")[0] if is_audio_name(name) else name


def files_below(folder: Path) -> Iterator[str]:
    """Paths from `folder`, through links, but for hidden files and what macOS adds to a zip."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        start = Path(parent).relative_to(folder).as_posix()
        yield from (name if start == "." else f"{start}/{name}" for name in sorted(files) if name[0] != ".")


def visible_files(folder: Path, suffixes: Container[str]) -> list[Path]:
    """Those of `files_below` that have one of these suffixes, in order."""
    paths = sorted(folder / name for name in files_below(folder))
    return [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]


def cache_folder() -> Path:
    if chosen := os.environ.get("SOUNDSCAPE_GEN_CACHE"):
        return local_path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("soundscape-gen")


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """A seekable file that takes the place of `path` once the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("x+b") as file:
            yield file
        temporary.replace(path)
    except BaseException as error:
        temporary.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise


def remove_temporary_copies(*paths: Path) -> None:
    """What killed runs left of `atomic_writer(path)`. The caller must be the only one that writes them."""
    targets = {(path.parent, path.name[:100]) for path in paths}
    for found in [one for parent in {path.parent for path in paths} for one in parent.glob(".*.tmp")]:
        if (match := TEMPORARY_NAME.fullmatch(found.name)) and (found.parent, match[1]) in targets:
            found.unlink()


def write_atomically(path: Path, content: bytes | str) -> str:
    """Write a file, and return its checksum."""
    return write_chunks(path, [content.encode() if isinstance(content, str) else content])


def write_chunks(
    path: Path, chunks: Iterable[bytes | memoryview], before: Callable[[str], None] | None = None
) -> str:
    """Write a file that needn't fit in memory, and return its checksum, which `before` gets first."""
    digest = hashlib.sha256()
    with atomic_writer(path) as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
        if before:
            before(digest.hexdigest())
    return digest.hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_checksum(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def json_line(value: object) -> str:
    """One line of JSONL, with its newline."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if not text.isascii():
        # Legal inside a JSON string, but str.splitlines and many editors break the line there.
        text = text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return text + "\n"


def json_document(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=1) + "\n"


_POINTERS = {
    "version https://git-lfs.": "a Git LFS pointer stands in its place; fetch the file with `git lfs pull`",
    "/annex/objects/": "a git-annex pointer stands in its place; fetch the file with `git annex get`",
}
HEAD_BYTES = max(map(len, _POINTERS))


def pointer_problem(head: bytes | str) -> str | None:
    """The cause and the way out, if a file that starts like this is a pointer."""
    for start, problem in _POINTERS.items():
        if head[: len(start)] == (start if isinstance(head, str) else start.encode()):
            return problem
    return None
