"""The commands that make something else of a split: `export`, `questions` and `report`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import soundscape_gen
from soundscape_gen.cli import options
from soundscape_gen.cli.corpus import Force, say_info
from soundscape_gen.cli.output import say
from soundscape_gen.errors import SoundscapeError


def export(
    format: Annotated[
        str,
        typer.Argument(
            metavar="FORMAT",
            help="A file: rttm, ctm, dcase, seglst or lhotse. A folder: jams, audacity, seld, "
            "webdataset, hub, parquet or sft.",
        ),
    ],
    split: Annotated[
        list[str],
        typer.Argument(
            metavar="SPLIT",
            help="A split, its questions or predictions. For parquet several splits, or each as NAME=SPLIT.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="The file or folder to write.")
    ],
    no_answers: Annotated[
        bool, typer.Option("--no-answers", help="For hub and parquet: only the audio and credits.")
    ] = False,
    captions: Annotated[
        bool, typer.Option("--captions", help="For dcase: a class for each caption, not for each type.")
    ] = False,
    key: Annotated[
        str | None,
        typer.Option(
            "--key", metavar="PATH", help="For predictions: their split, for its clips and durations."
        ),
    ] = None,
    target: options.Target = None,
    window_s: Annotated[
        float | None, typer.Option("--window", metavar="SECONDS", help="For sft: the longest audio in a row.")
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Replace an earlier export. A file of yours is kept as NAME.1.bak."),
    ] = False,
) -> None:
    """Write a split or predictions in another tool's format, or a split for the Hub or for fine-tuning."""
    arguments = options.arguments(locals(), "split", "no_answers")
    path = soundscape_gen.export_split(**arguments, split=_splits(format, split), answers=not no_answers)
    say(f"Wrote {path}")
    if format in ("hub", "parquet"):
        _say_how_to_share(path)


def _say_how_to_share(export: Path) -> None:
    from soundscape_gen.split.sharing import NOT_LEGAL_ADVICE, exported_terms

    terms = exported_terms(export)
    for name, sharing in terms.items():
        for note in sharing.notes:
            say(f"{name}: {note}" if len(terms) > 1 else note)
    say(NOT_LEGAL_ADVICE)
    if terms and all(sharing.ready for sharing in terms.values()):
        say(f"To publish it: hf upload OWNER/NAME {shlex.quote(str(export))} . --repo-type dataset")
    else:
        say("Before you publish it, add what is missing, get permission, or leave those recordings out.")


def _splits(format: str, given: list[str]) -> str | list[str] | dict[str, str]:
    named = [split.partition("=")[::2] for split in given if "=" in split and not Path(split).exists()]
    if format != "parquet" or not named:
        return given[0] if len(given) == 1 else given
    if len(dict(named)) < len(given):
        raise SoundscapeError("Give each split as NAME=SPLIT, with a name of its own, or else name none.")
    return dict(named)


def questions(
    split: options.SplitArgument,
    layout: Annotated[
        str,
        typer.Option(
            "--as",
            metavar="choices|grounding|soundmind|iq2-qa",
            help="Multiple choice, things to locate, claims to judge, or queries with short answers.",
        ),
    ],
    output: options.OutputFolder,
    seed: Annotated[int, typer.Option(metavar="S", help="Another seed chooses other questions.")] = 0,
    spoken_answers: Annotated[
        bool,
        typer.Option("--spoken-answers", help="Also speak soundmind's answers. It needs the [tts] extra."),
    ] = False,
    force: Force = False,
) -> None:
    """Turn a split into questions whose answers are known."""
    corpus = soundscape_gen.questions(**options.arguments(locals()), progress=True)
    say_info(layout, output, corpus.info())


def report(
    split: options.SplitArgument,
    workers: options.WorkerCount = None,
    force: options.ForceWithBackup = False,
    latex: Annotated[
        bool, typer.Option("--latex", help="Print its statistics as LaTeX tables instead.")
    ] = False,
) -> None:
    """Write index.html into a split or a folder of questions, to see and hear them."""
    if latex:
        say(soundscape_gen.latex_statistics(split))
        return
    page = soundscape_gen.write_report(**options.arguments(locals(), "latex"), progress=True)
    say(f"Open {page} in a browser.")
