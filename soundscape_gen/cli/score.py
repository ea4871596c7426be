"""The `score`, `compare` and `transfer` commands."""

from collections.abc import Callable
from functools import partial
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

import soundscape_gen
from soundscape_gen.cli import options
from soundscape_gen.cli.output import say, say_json
from soundscape_gen.corpora.registry import named
from soundscape_gen.errors import SoundscapeError

_PROSE = named(lambda entry: entry.scores_prose, "and")
Corpus = Annotated[str, typer.Argument(metavar="CORPUS", help=f"{named()}.")]
_KEY_HELP = (
    "A corpus's folder, its file of keys, a file or folder of labels, "
    "or a Hub dataset as owner/name[@revision][:folder]."
)
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page to open in a browser.")]


def _shared_flags(
    embedder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What compares texts: `lexical` (offline), or a Hub repo or folder with an ONNX sentence "
            f"encoder. By default EmbeddingGemma-300m, which is downloaded; for {_PROSE}, lexical.",
        ),
    ] = None,
    embedder_prompt: Annotated[
        str, typer.Option(metavar="TEXT", help="Put this before every text that is embedded.")
    ] = "",
    html: Html = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"For {_PROSE}: a model at --endpoint that also grades answers."),
    ] = None,
    endpoint: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="The judge's OpenAI-compatible server. Any key goes in OPENAI_API_KEY."
        ),
    ] = None,
    judge_param: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=JSON", help="A field of the judge's requests; null leaves one out. May repeat."
        ),
    ] = None,
    entailment: Annotated[
        bool,
        typer.Option(
            "--entailment",
            help=f"For {_PROSE}: check the answers' claims with a local model, which is downloaded.",
        ),
    ] = False,
    entailment_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="--entailment, with this Hub repo or folder as its model."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Seed of the intervals and tests.")] = 0,
    as_json: options.AsJson = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown tables.")] = False,
    latex: Annotated[
        bool, typer.Option("--latex", help="Print a LaTeX table, with a row for each model.")
    ] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each model.")] = False,
    breakdowns: Annotated[
        bool,
        typer.Option("--breakdowns", help="Print every table: all intervals, groups and pairs of models."),
    ] = False,
    standard: Annotated[
        bool, typer.Option("--standard", help="Add DER, speech detection error, cpWER, tcpWER and two F1s.")
    ] = False,
    classes: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="--standard, with this field as an event's class, such as type."),
    ] = None,
    force: options.ForceWithBackup = False,
    types: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TYPE,...", help="Score only these of speech, vocal_burst, sound_event and music."
        ),
    ] = None,
    words_only: Annotated[
        bool,
        typer.Option("--words-only", help="Score speech on its words, without voice captions or speakers."),
    ] = False,
    answered_only: Annotated[
        bool, typer.Option("--answered-only", help="Score only the clips that every model answered.")
    ] = False,
    uem: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With labels as --key: score only the times in this UEM."),
    ] = None,
) -> None:
    """Those of both `score` and `compare`."""


def _with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer goes by the signature, in which they take the place of `**shared`."""
    *own, _ = signature(command).parameters.values()
    vars(command)["__signature__"] = Signature([*own, *signature(_shared_flags).parameters.values()])
    return command


@_with_shared_flags
def score(
    corpus: Corpus,
    key: Annotated[str, typer.Option(metavar="PATH", help=_KEY_HELP)],
    predictions: Annotated[
        Path, typer.Option(metavar="PATH", help="A folder with a file per item, a JSONL file or a JSON file.")
    ],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The model's name in the result. By default, from the predictions."
        ),
    ] = None,
    details: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each item's result here, as JSONL.")
    ] = None,
    **shared: Any,
) -> None:
    """Score a model's predictions, and show where it fails."""
    _run(partial(soundscape_gen.score, corpus, key, predictions, model=model, details=details), shared)


@_with_shared_flags
def compare(
    corpus: Corpus,
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=PATH...",
            help="Each model with its predictions, or with its saved `score --json`, which needs no NAME=.",
        ),
    ],
    key: Annotated[
        str | None,
        typer.Option(metavar="PATH", help=f"{_KEY_HELP} Saved results need it only for baselines."),
    ] = None,
    rank_by: Annotated[
        str | None, typer.Option(metavar="FIGURE", help="Rank by this, such as reward, and not by skill.")
    ] = None,
    **shared: Any,
) -> None:
    """Rank models, and test which differences are real."""
    _run(partial(soundscape_gen.compare, corpus, key, _paths_by_name(models), rank_by=rank_by), shared)


def transfer(
    first: Annotated[
        Path, typer.Argument(metavar="RESULTS_DIR", help="Each model's saved `score --json` on one split.")
    ],
    second: Annotated[Path, typer.Argument(metavar="RESULTS_DIR", help="The same models on another split.")],
    figure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Such as reward, der or by_type.speech.reward. By default, as in `compare`."
        ),
    ] = None,
    html: Html = None,
    as_json: options.AsJson = False,
    force: options.ForceWithBackup = False,
) -> None:
    """Tell whether two splits, such as a real and a generated one, rank models alike."""
    from soundscape_gen.report.transfer import transfer_text

    result = soundscape_gen.transfer(first, second, figure=figure, html=html, force=force)
    if as_json:
        say_json(result.to_dict())
    else:
        say(transfer_text(result))


def _paths_by_name(models: list[str]) -> dict[str, str]:
    from soundscape_gen.scoring.saved import is_saved, saved_name

    paths: dict[str, str] = {}
    for model in models:
        name, _, path = model.partition("=")
        if is_saved(model):
            name, path = saved_name(model), model
        if not name or not path:
            raise SoundscapeError(f"{model!r} is not NAME=PATH. Write it like baseline=predictions.jsonl.")
        if name in paths:
            raise SoundscapeError(
                f"Two models are named {name!r}. Give each a name of its own, as NAME=PATH."
            )
        paths[name] = path
    return paths


def _run(workflow: Callable[..., Any], arguments: dict[str, Any]) -> None:
    from soundscape_gen.report.results import format_result

    as_json, breakdowns = arguments.pop("as_json"), arguments.pop("breakdowns")
    formats = {name: arguments.pop(name) for name in ("markdown", "latex", "csv")}
    if len(chosen := [f"--{name}" for name, wanted in {"json": as_json, **formats}.items() if wanted]) > 1:
        raise SoundscapeError(f"Choose one of {' and '.join(chosen)}.")
    arguments["judge_parameters"] = options.request_fields("--judge-param", arguments.pop("judge_param"))
    arguments["entailment"] = arguments.pop("entailment_model") or arguments["entailment"]
    result = workflow(**arguments)
    if as_json:
        say_json(result.to_dict())
    else:
        say(format_result(result, breakdowns=breakdowns, **formats))
