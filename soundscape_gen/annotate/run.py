"""`annotate`: run a model over a corpus, and write predictions that `score` reads."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from soundscape_gen.annotate.annotators import Annotator, LocalWhisper, PythonModel, Served
from soundscape_gen.annotate.dispatch import Dispatcher
from soundscape_gen.annotate.estimate import DryRun, Estimate, check_prices, estimate
from soundscape_gen.annotate.journal import Journal, JournalEntry, RawReply
from soundscape_gen.annotate.windows import check_window
from soundscape_gen.corpora.corpus import AnnotationItem, Prompt, Task
from soundscape_gen.corpora.registry import corpus_class
from soundscape_gen.corpora.soundscape_bench.corpus import EVENTS, with_directions
from soundscape_gen.corpora.soundscape_bench.targets import target_named
from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.models.chat import TIMEOUT_S
from soundscape_gen.models.redaction import without_secret_fields
from soundscape_gen.models.whisper import MOST_SECONDS, Transcriber
from soundscape_gen.parallel import progress_bar
from soundscape_gen.storage.files import local_path

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 256


class _Default(int):
    """A number that the caller didn't choose."""


_REQUESTS_AT_ONCE = _Default(4)


@dataclass(frozen=True)
class Annotated:
    """Of the `items`, `resumed` had a prediction already. `failed` gives each failure's cause by id.

    `retryable` are the failed items that running again may fix. `usage`, `latency_s` and `served_models`
    sum up the items' replies, those of earlier runs too. A dry run gives an `estimate` in their place.
    """

    items: int
    resumed: int
    failed: dict[str, str]
    retryable: list[str] = field(default_factory=list)
    usage: dict[str, int | float] = field(default_factory=dict)
    latency_s: dict[str, float] = field(default_factory=dict)
    served_models: dict[str, int] = field(default_factory=dict)
    estimate: Estimate | None = None


def annotate(
    corpus: str,
    source: str | Path,
    output: str | Path,
    *,
    model: str | Callable[..., object],
    endpoint: str | None = None,
    concurrency: int = _REQUESTS_AT_ONCE,
    window_s: float | None = None,
    limit: int | None = None,
    prompt: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    timeout_s: float = TIMEOUT_S,
    force: bool = False,
    progress: bool = False,
    name: str | None = None,
    dry_run: bool = False,
    prices: Mapping[str, float] | None = None,
    target: str | None = None,
) -> Annotated:
    """Write a model's predictions to `output`, as JSONL. Run again, it asks only for what is lacking.

    `endpoint` is an OpenAI-compatible server, whose key is read from OPENAI_API_KEY; without one, `model`
    is a Whisper model to run here. `prompt` replaces the instruction, and `parameters` are further fields
    of each request. `limit` takes only the first items. `force` sets the output of another job aside.

    `target` asks about a split for "events", "captions" or a "transcript", as `export sft` does.

    `model` may be a callable, which the file calls `name`. As `model(audio, prompt, **parameters)` it
    returns text, events or a chat completion. `audio` has `samples`, `sample_rate`, `data` and `format`.
    `concurrency` is 4 for an endpoint and 1 for a callable, unless set.

    `dry_run` sends and writes nothing, and estimates what is left. `prices` are for a million tokens of
    "input", "output" and perhaps "audio"; without them, its cost comes from what the service reported.
    """
    path = local_path(output)
    kind = corpus_class(corpus)
    task = kind.task
    _check_model(model, endpoint, name)
    is_whisper = endpoint is None and not callable(model)
    if callable(model) and concurrency is _REQUESTS_AT_ONCE:
        concurrency = 1  # A model in this process is seldom safe to share between threads.
    _check_numbers(task, concurrency, window_s, limit)
    if prices:
        if not dry_run:
            raise SoundscapeError("--price is for an estimate. Add --dry-run, or leave it out.")
        check_prices(prices)
    chosen = _chosen_prompt(task, prompt, target)
    if is_whisper:
        _check_whisper_can(corpus, task, window_s, has_instructions=chosen != task.prompt or bool(parameters))
    window_s = window_s or (MOST_SECONDS if is_whisper else task.window_s)
    items = kind.annotation_items(source)
    if not any(item.location.has(item.audio) for item in items):
        raise SoundscapeError(f"{source}: none of its audio is there. Use a copy with its audio.")
    chosen = with_directions(chosen, items[0].angles)
    annotator: Annotator
    if callable(model):
        annotator = PythonModel(model, name, _as_json(parameters or {}), chosen.version)
    elif endpoint is None:
        # A dry run shouldn't download the weights.
        annotator = DryRun({"model": model, "prompt": Transcriber.METHOD}) if dry_run else LocalWhisper(model)
    else:
        annotator = Served(endpoint, model, _as_json(parameters or {}), chosen.version, timeout_s)
    settings = without_secret_fields({**annotator.settings, "window_s": window_s})
    inputs = {item.id: cache(partial(_checksum, item)) for item in items}
    wanted = items[:limit]
    local = {item.location.root for item in items if isinstance(item.location.root, Path)}
    counter = DryRun(settings)
    with closing(annotator), ExitStack() as stack:
        journal = Journal(path, task.id_field, settings, inputs)
        if dry_run:
            journal.read(force)
        else:
            stack.enter_context(journal.writing(force, local))
        finished = {record.id for record in journal.records.values() if record.prediction is not None}
        lacking = [item for item in wanted if item.id not in finished]
        if finished and callable(model) and name is None:
            log.warning(
                "%s: keeping the replies of an earlier %s. If the model has changed, pass another `name`.",
                path,
                settings["model"],
            )
        with progress_bar(len(lacking), "annotate", " items", progress and bool(lacking)) as bar:
            asked = counter if dry_run else annotator
            dispatcher = Dispatcher(task, chosen.instruction, window_s, asked, journal, bar.update)
            dispatcher.run(lacking, 1 if is_whisper or dry_run else concurrency)
    records = [journal.records[item.id] for item in wanted]
    resumed = len(wanted) - len(lacking)
    failed = {record.id: record.error for record in records if record.error}
    if dry_run:
        left = estimate(counter.lengths_s, journal.records.values(), prices)
        return Annotated(len(records), resumed, failed, estimate=left)
    return _summary(records, resumed, failed, dispatcher.retryable)


def _summary(
    records: list[JournalEntry], resumed: int, failed: dict[str, str], retryable: set[str]
) -> Annotated:
    if cut_off := [r.id for r in records if any(reply.finish_reason == "length" for reply in r.replies)]:
        log.warning("Replies were cut off for %s. --param max_tokens=N allows longer ones.", listing(cut_off))
    replies = [reply for record in records for reply in record.replies]
    # The name that the server gives often has a version.
    served = dict(Counter(reply.model for reply in replies if reply.model).most_common())
    if len(served) > 1:
        log.warning(
            "The replies come from different models: %s. For one model's score, name its exact version.",
            listing(f"{count:,} from {model}" for model, count in served.items()),
        )
    return Annotated(
        items=len(records),
        resumed=resumed,
        failed=failed,
        retryable=[item for item in failed if item in retryable],
        usage=_total_usage(replies),
        latency_s=_latency_summary(replies),
        served_models=served,
    )


def _total_usage(replies: Sequence[RawReply]) -> dict[str, int | float]:
    """Each count, summed over the replies that have it."""
    counted = [reply.usage for reply in replies if reply.usage]
    if 0 < len(counted) < len(replies):
        log.warning(
            "Only %d of %d replies have token counts, so the sums are too low.", len(counted), len(replies)
        )
    names = dict.fromkeys(name for usage in counted for name in usage)
    return {name: sum(usage.get(name, 0) for usage in counted) for name in names}


def _latency_summary(replies: Sequence[RawReply]) -> dict[str, float]:
    if not (times_s := [reply.latency_s for reply in replies if reply.latency_s is not None]):
        return {}
    figures = {"median": np.median(times_s), "p95": np.percentile(times_s, 95), "total": sum(times_s)}
    return {name: round(float(figure), 3) for name, figure in figures.items()}


def _check_model(model: object, endpoint: str | None, name: str | None) -> None:
    if callable(model):
        if endpoint is not None:
            raise SoundscapeError("A callable model runs here. Leave out `endpoint`, or give a model's name.")
    elif not isinstance(model, str | Path):
        raise SoundscapeError(f"`model` must be a name or a callable, not {type(model).__name__}.")
    elif name is not None:
        raise SoundscapeError("`name` is for a callable model. Leave it out: `model` is the name.")


def _checksum(item: AnnotationItem) -> str:
    return item.checksum(item.read())


def _check_numbers(task: Task, concurrency: int, window_s: float | None, limit: int | None) -> None:
    if not 1 <= concurrency <= _MOST_AT_ONCE:
        raise SoundscapeError(f"--concurrency must be from 1 to {_MOST_AT_ONCE}, not {concurrency}.")
    if limit is not None and limit < 1:
        raise SoundscapeError(f"--limit must be 1 or more, not {limit}.")
    if window_s is not None and task.combine is None:
        raise SoundscapeError("This corpus's items have to be heard whole. Leave out --window.")
    check_window(window_s)


def _check_whisper_can(corpus: str, task: Task, window_s: float | None, has_instructions: bool) -> None:
    if not task.takes_transcripts:
        raise SoundscapeError(
            f"{corpus} asks questions, and the local baseline only transcribes. Add --endpoint."
        )
    if has_instructions:
        raise SoundscapeError(
            "The local baseline takes no --prompt, --target or --param. Leave it out, or add --endpoint."
        )
    if window_s and window_s > MOST_SECONDS:
        raise SoundscapeError(f"Whisper hears at most {MOST_SECONDS} s at a time. Give a shorter --window.")


def _chosen_prompt(task: Task, own: str | None, target: str | None) -> Prompt:
    if target is None:
        return task.prompt if own is None else _own_prompt(own)
    if own is not None or task.prompt != EVENTS:
        raise SoundscapeError("--target chooses a built-in prompt of soundscape-bench. Leave it out here.")
    return target_named(target).prompt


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
