"""Ask for every reply that the journal lacks, a bounded number at a time, and watch what comes back."""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from soundscape_gen.annotate.annotators import Annotator
from soundscape_gen.annotate.journal import Journal, RawReply
from soundscape_gen.annotate.windows import Window, windows_of
from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.corpora.corpus import AnnotationItem, Task
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.models.completions import ChatReply, FailureStreak, FilteredError, RequestFailedError
from soundscape_gen.scoring.predictions.events import read_prediction
from soundscape_gen.scoring.predictions.files import Reply
from soundscape_gen.scoring.predictions.stitching import WindowReply

log = logging.getLogger(__name__)

_CUT_S = 30
# Only audio that goes well past the cut can show it.
_SHORTEST_AUDIO_S = 35
# Where the last event ends if nothing after the cut was heard. Models round their times.
_EARLIEST_END_S, _LATEST_END_S = 20, 31
_FEWEST_REPLIES, _REPLIES_TO_WARN_EARLY = 3, 10


class TruncationCheck:
    """Notices a model that hears only the first 30 s of a request, as several do without an error.

    It warns once: while the run lasts if the evidence is plain, or else at its end. Threads may share it.
    """

    def __init__(self, task: Task, earlier: Iterable[RawReply]) -> None:
        self._has_times, self._lock = task.takes_transcripts, threading.Lock()
        self._replies = self._at_the_cut = self._past_the_cut = 0
        self._has_warned = False
        for reply in earlier:
            self.add(reply)

    def add(self, reply: RawReply) -> None:
        if (end_s := self._last_end_s(reply)) is not None:
            with self._lock:
                self._replies += 1
                self._at_the_cut += _EARLIEST_END_S <= end_s <= _LATEST_END_S
                self._past_the_cut += end_s > _LATEST_END_S
                self._warn(_REPLIES_TO_WARN_EARLY)

    def finish(self) -> None:
        self._warn(_FEWEST_REPLIES)

    def _last_end_s(self, reply: RawReply) -> float | None:
        length_s = (reply.end_s or 0) - (reply.start_s or 0)
        is_whole = reply.is_answer and reply.finish_reason != "length"
        if not self._has_times or length_s < _SHORTEST_AUDIO_S or not is_whole:
            return None
        events = read_prediction(Reply("", lambda: reply.text), ProblemLog()).events
        # The prompt gives the audio's length, so a bed that runs all through needn't have been heard.
        ends_s = [e.end_time for e in events if e.start_time > 1 or e.end_time < length_s - 1]
        return max(filter(math.isfinite, ends_s), default=None)

    def _warn(self, fewest: int) -> None:
        keeps_ending_there = self._at_the_cut >= self._replies / 2 and self._past_the_cut <= self._replies / 5
        if self._replies >= fewest and keeps_ending_there and not self._has_warned:
            self._has_warned = True
            log.warning(
                f"{self._replies - self._past_the_cut:,} of {self._replies:,} replies to longer audio "
                f"end by about {_CUT_S} s, so the model may hear only the first {_CUT_S} s. "
                f"Run it with --window {_CUT_S}, into another file."
            )


Job = Callable[[], None]


@dataclass
class _Work:
    """An item whose windows are being asked. The thread that ends the last of them finishes it."""

    item: AnnotationItem
    is_known_to_fail: bool = False
    checksum: str = ""
    windows: Sequence[Window] = field(default_factory=list)
    waiting: int = 0
    error: RequestFailedError | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class Dispatcher:
    task: Task
    instruction: str
    window_s: float | None
    annotator: Annotator
    journal: Journal
    on_finished: Callable[[], object]
    # The items whose failure a retry may fix.
    retryable: set[str] = field(default_factory=set)
    _streak: FailureStreak = field(default_factory=FailureStreak)

    def run(self, items: Sequence[AnnotationItem], concurrency: int) -> None:
        """Items that failed before go last, so that they can't stop every run ahead of the others."""
        records = self.journal.records.values()
        self._truncation = TruncationCheck(self.task, (reply for one in records for reply in one.replies))
        failed = {record.id for record in records if record.error}
        # Where the same job has had answers, it is no news that these items fail again.
        known_to_fail = failed if any(record.prediction is not None for record in records) else set()
        in_order = sorted(items, key=lambda item: item.id in failed)
        _run_jobs(self._jobs(in_order, known_to_fail), concurrency)
        self._truncation.finish()

    def _jobs(self, items: Sequence[AnnotationItem], known_to_fail: set[str]) -> Iterator[Job]:
        decoded, windows = b"", list[Window]()
        for item in items:
            work = _Work(item, item.id in known_to_fail)
            try:
                file = item.read()
                if not windows or file != decoded:  # Questions about one recording follow each other.
                    windows = []
                    decoded, windows = file, windows_of(file, self.window_s, item.is_spatial)
            except BadAudioError as error:
                work.error = RequestFailedError(f"{item.audio} can't be decoded: {error}.")
            except SoundscapeError as error:
                work.error = RequestFailedError(str(error))
            if work.error:
                self._finish(work)
                continue
            work.checksum, work.windows = item.checksum(file), windows
            answered = self.journal.replies(item.id)
            lacking = [window for window in windows if window.start_s not in answered]
            work.waiting = len(lacking)
            yield from [partial(self._hear, work, one) for one in lacking] or [partial(self._finish, work)]

    def _hear(self, work: _Work, window: Window) -> None:
        try:
            text = self.task.request(self.instruction, work.item.question, window)
            self._ask(work, text, window, start_s=window.start_s, end_s=window.end_s)
        except RequestFailedError as error:
            work.error = error
        with work.lock:
            work.waiting -= 1
            is_last = not work.waiting
        if is_last:
            self._finish(work)

    def _ask(self, work: _Work, text: str, window: Window, **times: Any) -> str:
        try:
            with self._streak.request(counts=not work.is_known_to_fail):
                reply = RawReply(**times, **asdict(self.annotator.ask(text, window)))
        except FilteredError as error:
            # Kept, so that no later run sends it again.
            self.journal.add(work.item.id, work.checksum, RawReply(**times, **asdict(error.reply)))
            raise
        self.journal.add(work.item.id, work.checksum, reply)
        self._truncation.add(reply)
        return reply.text

    def _finish(self, work: _Work) -> None:
        prediction = None
        try:
            prediction = None if work.error else self._prediction(work)
        except RequestFailedError as error:
            work.error = error
        if work.error:
            log.warning("%s failed: %s", work.item.id, work.error)
            if work.error.is_transient:
                self.retryable.add(work.item.id)
        self.journal.add(
            work.item.id, work.checksum, prediction=prediction, error=work.error and str(work.error)
        )
        self.on_finished()

    def _prediction(self, work: _Work) -> object:
        known = self.journal.replies(work.item.id)
        for reply in known.values():
            if not reply.is_answer:
                raise FilteredError(ChatReply(reply.text, reply.finish_reason))
        replies = [WindowReply(one.start_s, one.end_s, known[one.start_s].text) for one in work.windows]
        if len(replies) == 1:
            return known[work.windows[0].start_s].text

        def conclude(text: str) -> str:
            # OpenAI's audio models refuse a request without audio.
            return known[None].text if None in known else self._ask(work, text, work.windows[-1])

        assert self.task.combine
        return self.task.combine(self.instruction, work.item, replies, conclude)


def _run_jobs(jobs: Iterable[Job], at_once: int) -> None:
    """An error lets the jobs in flight end, as their replies are paid for. Ctrl-C doesn't wait for them."""
    if at_once == 1:
        for job in jobs:
            job()
        return
    slots, errors = threading.Semaphore(at_once), list[Exception]()

    def work(job: Job) -> None:
        try:
            job()
        except Exception as error:
            errors.append(error)
        finally:
            slots.release()

    for job in jobs:
        slots.acquire()
        if errors:
            slots.release()
            break
        threading.Thread(target=work, args=(job,), daemon=True).start()
    for _ in range(at_once):
        slots.acquire()
    if errors:
        raise errors[0]
