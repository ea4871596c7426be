"""Score one model, or compare several, on any corpus."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundscape_gen.corpora.corpus import Corpus, ItemResult, Predictions, Scoring
from soundscape_gen.corpora.registry import load_corpus
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.files import atomic_writer, json_line
from soundscape_gen.formats.jsonl import UTF16_MARKS
from soundscape_gen.models.judge import Judge
from soundscape_gen.scoring.comparison import Comparison, rank
from soundscape_gen.scoring.score import Score

if TYPE_CHECKING:
    from soundscape_gen.report.pages.score_page import ScorePage

log = logging.getLogger(__name__)


def score(
    corpus: str,
    key: str | Path,
    predictions: Predictions,
    *,
    embedder: str | Path | None = None,
    embedder_prompt: str = "",
    details: str | Path | None = None,
    html: str | Path | None = None,
    judge: str | None = None,
    endpoint: str | None = None,
    judge_parameters: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Score:
    """Score a model's predictions: a folder, a file, or a dict of replies by id.

    `key` is a folder, a file of keys or a Hub dataset. `details` is a JSONL file to write each match and
    miss to. `judge` names a model at `endpoint` that also grades answers in prose, and `judge_parameters`
    are fields of its requests. `seed` affects only the intervals. `html` is a page to write, with charts and
    each item's result.
    """
    scoring = Scoring(embedder, embedder_prompt, seed, _judge(judge, endpoint, judge_parameters))
    keys = load_corpus(corpus, key)
    with _page(html, keys) as page:
        name = "Predictions" if isinstance(predictions, Mapping) else Path(predictions).resolve().stem
        collect = page.collector(name) if page else None
        if details is None:
            result = keys.score(predictions, scoring, collect)
        else:
            details = Path(details).expanduser()
            _check_replaceable(details)
            with atomic_writer(details) as file:

                def write(item: ItemResult) -> None:
                    file.write("".join(map(json_line, item.details())).encode())
                    if collect:
                        collect(item)

                result = keys.score(predictions, scoring, write)
        if page:
            page.write(result)
    for warning in result.warnings:
        log.warning("%s", warning)
    return result


def compare(
    corpus: str,
    key: str | Path,
    models: Mapping[str, Predictions],
    *,
    embedder: str | Path | None = None,
    embedder_prompt: str = "",
    html: str | Path | None = None,
    judge: str | None = None,
    endpoint: str | None = None,
    judge_parameters: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Comparison:
    """Rank models, given as name → predictions, beside the corpus's baselines, and test every pair."""
    if not models:
        raise SoundscapeError("There is nothing to compare. Name at least one model and its predictions.")
    scoring = Scoring(embedder, embedder_prompt, seed, _judge(judge, endpoint, judge_parameters))
    keys = load_corpus(corpus, key)
    with _page(html, keys) as page:
        scores = {
            name: keys.score(predictions, scoring, page.collector(name) if page else None)
            for name, predictions in models.items()
        }
        comparison = rank(scores, keys.baselines(scoring))
        if page:
            page.write(comparison)
    for warning in comparison.warnings:
        log.warning("%s", warning)
    return comparison


def _page(html: str | Path | None, keys: Corpus[Any]) -> "AbstractContextManager[ScorePage | None]":
    if html is None:
        return nullcontext()
    from soundscape_gen.report.pages.score_page import score_page

    return score_page(html, keys)


def _judge(model: str | None, endpoint: str | None, parameters: Mapping[str, Any] | None) -> Judge | None:
    if model and endpoint:
        return Judge(endpoint, model, parameters or {})
    if model is None and endpoint is None and not parameters:
        return None
    raise SoundscapeError(
        "A judge takes a model and its address. Give both, as in --judge NAME --endpoint http://localhost:8000/v1."
    )


def _check_replaceable(details: Path) -> None:
    """Keys and predictions are JSONL too, and one slip on the command line would overwrite them."""
    if not details.exists():
        return
    if details.is_file():
        with details.open("rb") as file:
            head = file.read(1000)
        encoding = "utf-16" if head.startswith(UTF16_MARKS) else "utf-8-sig"
        start = head.decode(encoding, "replace").lstrip().partition("\n")[0]
        if '"outcome": ' in start or not start.startswith(("{", "[")):
            return
    raise SoundscapeError(
        f"{details} exists, and is not an earlier file of details. Give --details a new name."
    )
