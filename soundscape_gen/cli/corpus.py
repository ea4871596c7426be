"""The `corpus` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import soundscape_gen
from soundscape_gen.cli import options
from soundscape_gen.cli.output import counts, say, say_faults, say_fields, say_json
from soundscape_gen.cli.score import Corpus
from soundscape_gen.errors import counted

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Describe, check and build corpora.")

Source = Annotated[
    str,
    typer.Argument(
        metavar="PATH", help="A folder, a file of keys, or a Hub dataset as owner/name[@revision][:folder]."
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Write into a folder that holds something else.")]
Voice = Annotated[
    str | None, typer.Option(metavar="VOICE", help="A Piper voice's name, or its .onnx file, for that side.")
]
_MOST_FAULTS_SHOWN = 1_000


@app.command()
def info(corpus: Corpus, source: Source, as_json: options.AsJson = False) -> None:
    """Show what a corpus holds."""
    facts = soundscape_gen.load_corpus(corpus, source).info()
    if as_json:
        say_json({"corpus": corpus, **facts})
    else:
        say_info(corpus, source, facts)


@app.command()
def check(corpus: Corpus, source: Source, as_json: options.AsJson = False) -> None:
    """List a corpus's missing or unreadable files, duplicate ids and wrong labels."""
    findings = soundscape_gen.check_corpus(corpus, source)
    if as_json:
        say_json({"corpus": corpus, "ok": findings.ok, **asdict(findings)})
    else:
        say_faults(findings.faults, _MOST_FAULTS_SHOWN)
        for note in findings.notes:
            say(f"note: {note}")
        say(f"{source}: {counted(len(findings.faults), 'fault')}.")
    raise typer.Exit(0 if findings.ok else 1)


@app.command()
def build(
    corpus: Annotated[str, typer.Argument(metavar="CORPUS", help="aae-tts.")],
    source: Annotated[Path, typer.Argument(metavar="BRAT_DIR", help="Your own essays, as .txt and .ann.")],
    output: options.OutputFolder,
    for_voice: Voice = None,
    against_voice: Voice = None,
    force: Force = False,
) -> None:
    """Speak annotated essays with two voices. It needs the [tts] extra."""
    built = soundscape_gen.build_corpus(**options.arguments(locals()), progress=True)
    say_info(corpus, output, built.info())
    say("Not for redistribution: it holds the essays' text.")


def say_info(corpus: str, source: str | Path, facts: dict[str, Any]) -> None:
    say(f"{corpus} in {source}")
    say_fields([(name.replace("_", " "), _fact(name, value)) for name, value in facts.items() if value != {}])


def _fact(name: str, value: float | dict[str, int]) -> str:
    if not isinstance(value, dict):
        return f"{value:,}"
    if name == "hops":
        value = {f"with {counted(int(hops), 'hop')}": size for hops, size in value.items()}
    return counts(value)
