"""The file of predictions, which also holds the raw replies from which a run is resumed.

While a run lasts, each reply is added to a journal beside the file. When it ends, the file is replaced
whole and the journal removed; after a kill, the next run reads both. The file is its own record: it is ours
if a run takes over every byte of it, and is otherwise kept under another name.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel, ValidationError

from soundscape_gen.errors import InputError, SoundscapeError
from soundscape_gen.formats.jsonl import parse_json, read_jsonl
from soundscape_gen.models.completions import was_filtered, was_interrupted
from soundscape_gen.models.redaction import without_secret_fields
from soundscape_gen.storage.destination import created
from soundscape_gen.storage.files import json_line, remove_temporary_copies
from soundscape_gen.storage.locks import exclusive
from soundscape_gen.storage.ownership import OutputFolder


class RawReply(BaseModel):
    """What the model said to one window, or without times, to its own notes on all windows."""

    start_s: float | None = None
    end_s: float | None = None
    text: str
    finish_reason: str | None = None
    usage: dict[str, int | float] | None = None
    latency_s: float | None = None
    model: str | None = None
    system_fingerprint: str | None = None
    provider: str | None = None

    @property
    def is_answer(self) -> bool:
        return not (was_interrupted(self.finish_reason) or was_filtered(self.finish_reason))


class JournalEntry(BaseModel):
    """A line of the file. It has a prediction or an error; in the journal, perhaps neither yet."""

    id: str
    prediction: Any = None
    error: str | None = None
    settings: dict[str, Any]
    input_sha256: str
    replies: list[RawReply]


class _ForeignError(Exception):
    """Why a file is not an earlier run of the same job."""


@dataclass
class Journal:
    """Threads may share it. `records` holds all that is known of each item."""

    path: Path
    id_field: str
    settings: dict[str, Any]
    # For each item's id, in order, a function that gives the checksum of its input.
    inputs: Mapping[str, Callable[[], str]]
    records: dict[str, JournalEntry] = field(default_factory=dict)
    _file: BinaryIO | None = None  # A dry run has none.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        if self.path.exists() and not self.path.is_file():
            raise SoundscapeError(
                f"{self.path}: not a file. Name the JSONL file to write, such as model.jsonl."
            )
        self._aside = self.path.with_name(f"{self.path.name}.unfinished")

    def read(self, force: bool) -> None:
        """Start from what `writing` would. Nothing that is added then is written."""
        _refuse(self._resume(), force)

    @contextmanager
    def writing(self, force: bool, sources: Iterable[Path]) -> Iterator[None]:
        """`sources` are the corpus's files, which are never replaced."""
        path, output = self.path, OutputFolder(self.path.parent)
        with created(path.parent), exclusive(path.with_name(f".{path.name}.lock"), path):
            with suppress(_ForeignError):
                output.add([(path.name, self._checksum_as_written())])
            foreign = self._resume()
            output.protect([source.name for source in foreign], sources)
            _refuse(foreign, force)
            for source in foreign:
                output.set_aside(source.name)
            remove_temporary_copies(path)
            with self._aside.open("ab") as self._file:
                self._file.write(b"\n")  # Ends the line that a kill may have cut short.
                try:
                    yield
                finally:
                    with self._lock:
                        self._save(output)
                        self._file.close()

    def add(self, item: str, checksum: str, *replies: RawReply, **outcome: Any) -> None:
        """Keep an item's new replies, or its `prediction` or `error`."""
        news = JournalEntry(
            id=item, settings=self.settings, input_sha256=checksum, replies=list(replies), **outcome
        )
        with self._lock:
            if self._file and not self._file.closed:  # A reply may arrive after Ctrl-C.
                self._file.write(self._line(news))
                self._file.flush()
            self._merge(news)

    def replies(self, item: str) -> dict[float | None, RawReply]:
        """By the start of their window."""
        return {reply.start_s: reply for reply in self.records[item].replies} if item in self.records else {}

    def _save(self, output: OutputFolder) -> None:
        if records := [self.records[item] for item in self.inputs if item in self.records]:
            for record in records:
                if record.prediction is None and record.error is None:
                    record.error = "the run stopped before this item was finished."
            output.write(self.path.name, map(self._line, records))
        self._aside.unlink()

    def _resume(self) -> dict[Path, str]:
        """Take over the earlier run's records. Returns each file that is of another job, with the reason."""
        foreign = {}
        for source, lines in ((self.path, _saved_lines), (self._aside, _journal_lines)):
            try:
                for record in list(self._resumable(lines(source))):
                    self._merge(record)
            except _ForeignError as error:
                foreign[source] = str(error)
        self.records = {name: _without_fragments(record) for name, record in self.records.items()}
        return foreign

    def _resumable(self, lines: Iterable[dict[str, Any]]) -> Iterator[JournalEntry]:
        for line in lines:
            record = self._record(line)
            if record.id not in self.inputs:
                raise _ForeignError(f"it holds {record.id!r:.60}, which this corpus doesn't have")
            record.settings = without_secret_fields(record.settings)
            if difference := self._difference(record):
                # A failure leaves nothing to keep, and other settings may be what fixes it.
                if any(reply.is_answer for reply in record.replies):
                    raise _ForeignError(difference)
            elif record.replies or record.error:
                yield record

    def _difference(self, record: JournalEntry) -> str | None:
        for name, value in self.settings.items():
            if (before := record.settings.get(name)) != value:
                return f"it was made with the {name} {before!r:.100}, not {value!r:.100}"
        if record.replies and self.inputs[record.id]() != record.input_sha256:
            return f"it was made from other audio, or another question, for {record.id}"
        return None

    def _checksum_as_written(self) -> str:
        """Of what the file would hold if we had written its records, which a user's additions are not."""
        digest = hashlib.sha256()
        for line in _saved_lines(self.path):
            digest.update(self._line(self._record(line)))
        return digest.hexdigest()

    def _merge(self, news: JournalEntry) -> None:
        replies = self.replies(news.id)
        if news.replies:  # An earlier conclusion was drawn without them.
            replies.pop(None, None)
        replies |= {reply.start_s: reply for reply in news.replies}
        in_order = sorted(replies.values(), key=lambda reply: (reply.start_s is None, reply.start_s or 0))
        self.records[news.id] = news.model_copy(update={"replies": in_order})

    def _record(self, line: dict[str, Any]) -> JournalEntry:
        try:
            return JournalEntry.model_validate({**line, "id": line.get(self.id_field)})
        except (ValidationError, TypeError):
            raise _ForeignError("`annotate` didn't write it for this corpus") from None

    def _line(self, record: JournalEntry) -> bytes:
        fields = record.model_dump(exclude_none=True)
        return json_line({self.id_field: fields.pop("id"), **fields}).encode(errors="replace")


def _refuse(foreign: Mapping[Path, str], force: bool) -> None:
    if foreign and not force:
        source, reason = next(iter(foreign.items()))
        raise SoundscapeError(f"{source}: {reason}. Choose another file, or pass --force to set it aside.")


def _saved_lines(path: Path) -> Iterator[dict[str, Any]]:
    try:
        yield from (line for _, line in read_jsonl(path)) if path.exists() else ()
    except InputError as error:
        raise _ForeignError(f"{error.where.position}: {error.cause}".rstrip(".")) from None


def _journal_lines(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        if line and not line.startswith(b"{"):
            raise _ForeignError("`annotate` didn't write it")
        with suppress(SoundscapeError):  # A line that a kill cut short.
            yield parse_json(line, "")


def _without_fragments(record: JournalEntry) -> JournalEntry:
    """Version 0.1.0 took the start of a failed reply for the answer, and drew its conclusion from it."""
    if all(reply.is_answer for reply in record.replies):
        return record
    replies = [
        reply
        for reply in record.replies
        if was_filtered(reply.finish_reason) or (reply.is_answer and reply.start_s is not None)
    ]
    error = record.error or "the service did not finish a reply."
    return record.model_copy(update={"replies": replies, "prediction": None, "error": error})
