"""WebDataset shards: a tar, gzipped or not, in which the members of one sample share a name."""

import gzip
import re
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, Self

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import parse_json
from soundscape_gen.formats.text import decode_text, encodable
from soundscape_gen.sources.source import MAX_MEMBER_BYTES, DropError, Row

SUFFIXES = (".tar", ".tar.gz", ".tgz")

_MEMBER = re.compile(
    r"(?:\./)?(?P<key>.+?)(?:\.(?:audio|meta|metadata))?\.(?P<kind>json|txt|mp3|wav|flac|ogg|oga|opus|m4a)",
    re.IGNORECASE | re.DOTALL,
)
# Another utterance by the same speaker, and what macOS adds to an archive.
_NOT_A_SAMPLE = re.compile(r"\.ref$|(^|/)(\._|__MACOSX/)")
_MAX_LABEL_BYTES = 2**20
_MAX_BUFFERED_BYTES = 2**26


@dataclass
class _Sample:
    offset: int
    fields: dict[str, Any] | None = None
    # The member stands in for its bytes while too many others wait for their labels.
    audio: bytes | tarfile.TarInfo | None = None
    problem: DropError | None = None


@dataclass
class _Headers:
    """Notes the header errors that tarfile hides. A TarInfo subclass is the only hook that sees them.

    Of 1,000 samples with the 101st header damaged, plain tarfile gives 100, or with `ignore_zeros` 999, and
    reports nothing either way; nor does it report a shard cut between members. With this hook, 999 are read
    and both faults are reported. A header takes 24 µs with or without it.
    """

    damaged_at: list[int] = field(default_factory=list)
    last: str = ""

    def member_class(self) -> type[tarfile.TarInfo]:
        headers = self

        class Member(tarfile.TarInfo):
            @classmethod
            def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
                try:
                    member = super().fromtarfile(tar)
                except tarfile.HeaderError as error:
                    kind = type(error).__name__
                    if kind == "InvalidHeaderError" and headers.last in ("", "member"):
                        headers.damaged_at.append(tar.offset)
                    if kind != "EmptyHeaderError":
                        headers.last = kind
                    raise
                headers.last = "member"
                return member

        return Member


def tar_rows(file: IO[bytes], start: int) -> Iterator[Row]:
    """Rows are named by their members, and a name is never used as a path. Positions are tar offsets."""
    waiting: dict[str, _Sample] = {}
    headers = _Headers()
    try:
        is_gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        stream: Any = gzip.GzipFile(fileobj=file) if is_gzipped else file
        stream.seek(start)
        with tarfile.open(
            fileobj=stream, mode="r:", ignore_zeros=True, tarinfo=headers.member_class()
        ) as tar:
            yield from _read(tar, waiting, headers)
        if headers.last == "EOFHeaderError":
            yield from (_row(key, sample, sample.offset) for key, sample in waiting.items())
            return
        cause = "it has no end mark"
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        cause = str(error)
    for key, sample in waiting.items():
        if sample.fields is None or not isinstance(sample.audio, bytes):
            sample.problem = DropError("truncated shard", "the shard ends before all of this piece")
        yield _row(key, sample, sample.offset)
    yield Row("(end)", start, problem=DropError("truncated shard", f"{cause}; what came before is used"))


def _read(tar: tarfile.TarFile, waiting: dict[str, _Sample], headers: _Headers) -> Iterator[Row]:
    """Yield each sample once it is whole. Its members needn't be neighbours."""
    previous, buffered = None, 0
    while True:
        member = tar.next()
        tar.members.clear()  # type: ignore[attr-defined]  # It would grow with the shard.
        earliest = next(iter(waiting.values())).offset if waiting else member.offset if member else 0
        while headers.damaged_at:
            place = headers.damaged_at.pop()
            yield Row(
                f"(byte {place})", min(earliest, place), problem=DropError("corrupt", "a damaged header")
            )
        named = _MEMBER.fullmatch(member.name) if member and member.isreg() else None
        if member and (not named or _NOT_A_SAMPLE.search(named["key"])):
            continue
        key = named["key"] if named else None
        sample = waiting.get(previous or "")
        if previous and key != previous and sample and sample.fields is not None and sample.audio is not None:
            del waiting[previous]
            if isinstance(sample.audio, bytes):
                buffered -= len(sample.audio)
            else:
                sample.audio = _content(tar, sample.audio)
            yield _row(previous, sample, earliest)
        if not (member and named and key):
            return
        previous = key
        sample = waiting.setdefault(key, _Sample(member.offset))
        kind = named["kind"].lower()
        if kind in ("json", "txt"):
            _add_labels(sample, tar, member, kind)
        elif member.size > MAX_MEMBER_BYTES:
            sample.audio = b""
            sample.problem = DropError("too large", "over the limit of 128 MB for a member")
        elif sample.audio is None and buffered > _MAX_BUFFERED_BYTES:
            sample.audio = member
        elif sample.audio is None:
            sample.audio = _content(tar, member)
            buffered += member.size


def _add_labels(sample: _Sample, tar: tarfile.TarFile, member: tarfile.TarInfo, kind: str) -> None:
    fields, where = {}, f"its .{kind} member"
    try:
        if member.size > _MAX_LABEL_BYTES:
            raise SoundscapeError(f"{where}: over the limit of 1 MB")
        text = decode_text(_content(tar, member), where)
        parsed = parse_json(text, where) if kind == "json" else {"txt": text}
        if not isinstance(parsed, dict):
            raise SoundscapeError(f"{where}: not a JSON object")
        fields = parsed
    except SoundscapeError as error:
        sample.problem = DropError("corrupt", str(error).rstrip("."))
    sample.fields = {**(sample.fields or {}), **fields}


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    file = tar.extractfile(member)
    assert file is not None
    return file.read()


def _row(key: str, sample: _Sample, position: int) -> Row:
    name = encodable(key, "?")
    audio = b"" if isinstance(sample.audio, tarfile.TarInfo) else sample.audio
    return Row(name, position, sample.fields or {}, audio, sample.problem)
