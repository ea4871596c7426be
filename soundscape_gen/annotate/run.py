"""`annotate`: run a model over a corpus, and write predictions that `score` reads."""

import hashlib
import json
import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from soundscape_gen.annotate.annotators import Annotator, LocalWhisper, Served
from soundscape_gen.annotate.dispatch import Dispatcher
from soundscape_gen.annotate.journal import open_journal
from soundscape_gen.corpora.registry import corpus_class
from soundscape_gen.corpora.task import AnnotationItem, Prompt, Task
from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.models.chat import TIMEOUT_S
from soundscape_gen.models.whisper import MOST_SECONDS
from soundscape_gen.parallel import progress_bar
from soundscape_gen.paths import local_path

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 256
_SHORTEST_WINDOW_S, _LONGEST_WINDOW_S = 1, 24 * 3600


@dataclass(frozen=True)
class Annotated:
    """Of the `items`, `resumed` had a prediction already. `failed` gives each failure's cause by id."""

    items: int
    resumed: int
    failed: dict[str, str]


def annotate(
    corpus: str,
    source: str | Path,
    output: str | Path,
    *,
    model: str,
    endpoint: str | None = None,
    concurrency: int = 4,
    window_s: float | None = None,
    limit: int | None = None,
    prompt: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    timeout_s: float = TIMEOUT_S,
    force: bool = False,
    progress: bool = False,
) -> Annotated:
    """Write a model's predictions to `output`, as JSONL. Run again, it asks only for what is lacking.

    `endpoint` is an OpenAI-compatible server, whose key is read from OPENAI_API_KEY; without one, `model`
    is a Whisper model to run here. `prompt` replaces the instruction, and `parameters` are further fields
    of each request. `limit` takes only the first items. `force` sets the output of another job aside.
    """
    path = local_path(output)
    kind = corpus_class(corpus)
    task = kind.task
    _check_numbers(task, concurrency, window_s, limit)
    chosen = task.prompt if prompt is None else _own_prompt(prompt)
    if endpoint is None:
        _check_whisper_can(corpus, task, window_s, has_instructions=prompt is not None or bool(parameters))
    window_s = window_s or (MOST_SECONDS if endpoint is None else task.window_s)
    items = task.items(kind, source)
    if not any(item.location.has(item.audio) for item in items):
        raise SoundscapeError(f"{source}: none of its audio is there. Use a copy with its audio.")
    annotator: Annotator = (
        LocalWhisper(model)
        if endpoint is None
        else Served(endpoint, model, _as_json(parameters or {}), chosen.version, timeout_s)
    )
    settings = {**annotator.settings, "window_s": window_s}
    inputs = {item.id: cache(partial(_checksum, item)) for item in items}
    wanted = items[:limit]
    local = {item.location.root for item in items if isinstance(item.location.root, Path)}
    with closing(annotator), open_journal(path, task.id_field, settings, inputs, force, local) as journal:
        finished = {name for name, record in journal.records.items() if record.prediction is not None}
        lacking = [item for item in wanted if item.id not in finished]
        with progress_bar(len(lacking), "annotate", " items", progress and bool(lacking)) as bar:
            dispatcher = Dispatcher(
                task, chosen.instruction, window_s, annotator, settings, journal, bar.update
            )
            dispatcher.run(lacking, 1 if endpoint is None else concurrency)
    records = [journal.records[item.id] for item in wanted]
    if cut_off := [r.id for r in records if any(reply.finish_reason == "length" for reply in r.replies)]:
        log.warning("Replies were cut off for %s. --param max_tokens=N allows longer ones.", listing(cut_off))
    failed = {record.id: record.error for record in records if record.error}
    return Annotated(len(wanted), len(wanted) - len(lacking), failed)


def _checksum(item: AnnotationItem) -> str:
    return item.checksum(item.read())


def _check_numbers(task: Task, concurrency: int, window_s: float | None, limit: int | None) -> None:
    if not 1 <= concurrency <= _MOST_AT_ONCE:
        raise SoundscapeError(f"--concurrency must be from 1 to {_MOST_AT_ONCE}, not {concurrency}.")
    if limit is not None and limit < 1:
        raise SoundscapeError(f"--limit must be 1 or more, not {limit}.")
    if window_s is not None and task.combine is None:
        raise SoundscapeError("This corpus's items have to be heard whole. Leave out --window.")
    if window_s is not None and not _SHORTEST_WINDOW_S <= window_s <= _LONGEST_WINDOW_S:
        raise SoundscapeError(
            f"--window must be from {_SHORTEST_WINDOW_S} to {_LONGEST_WINDOW_S} seconds, not {window_s:g}."
        )


def _check_whisper_can(corpus: str, task: Task, window_s: float | None, has_instructions: bool) -> None:
    if not task.takes_transcripts:
        raise SoundscapeError(
            f"{corpus} asks questions, and the local baseline only transcribes. Add --endpoint."
        )
    if has_instructions:
        raise SoundscapeError(
            "The local baseline takes no --prompt or --param. Leave it out, or add --endpoint."
        )
    if window_s and window_s > MOST_SECONDS:
        raise SoundscapeError(f"Whisper hears at most {MOST_SECONDS} s at a time. Give a shorter --window.")


def _own_prompt(text: str) -> Prompt:
    if not (text := text.strip()):
        raise SoundscapeError("The prompt is empty. Write an instruction, or leave out --prompt.")
    return Prompt(f"own/{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}", text)


def _as_json(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """As they will be read back from the file, with which the next run compares them."""
    try:
        return dict(json.loads(json.dumps(dict(parameters), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise SoundscapeError(f"A request's parameters must be JSON values ({error}).") from error
