"""Arguments and flags that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from soundscape_gen.errors import SoundscapeError

RecipeArgument = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A YAML file, or the name of a shipped recipe.")
]
SplitArgument = Annotated[Path, typer.Argument(metavar="SPLIT", help="A split's folder.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=YAML", help="Change a recipe key, as in audio.bitrate_kbps=128. May repeat."
    ),
]
Sources = Annotated[
    Path | None,
    typer.Option("--sources", metavar="DIR", help="Read recordings from DIR/<layer>/metadata.jsonl or .csv."),
]
Mirror = Annotated[
    Path | None,
    typer.Option("--mirror", metavar="DIR", help="Read the Hub dataset owner/name from DIR/owner/name."),
]
WorkerCount = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, help="Worker processes. By default, one for each CPU."),
]
Stems = Annotated[bool, typer.Option("--stems", help="Also write each event's own track.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace another split in the folder. Other files stay.")
]
ForceWithBackup = Annotated[
    bool, typer.Option("--force", help="Keep a file of yours that is in the way as NAME.1.bak.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Target = Annotated[
    str | None,
    typer.Option(metavar="events|captions|transcript", help="What a model is to write about a clip."),
]


def arguments(parameters: dict[str, Any], *own: str) -> dict[str, Any]:
    """A command's parameters, but for its `own`, as the library's arguments of the same names.

    The command passes `locals()` before it sets any other name.
    """
    found = {name: value for name, value in parameters.items() if name not in own}
    if "settings" in found:
        from soundscape_gen.formats.recipe.load import parse_settings

        found["settings"] = parse_settings(found["settings"] or [])
    if "workers" in found:
        from soundscape_gen.parallel import usable_cpus

        found["workers"] = found["workers"] or usable_cpus()
    return found


def request_fields(flag: str, assignments: list[str] | None) -> dict[str, Any]:
    """Fields of a request to a model's server, each given as KEY=JSON."""
    return dict(_request_field(flag, assignment) for assignment in assignments or [])


def _request_field(flag: str, assignment: str) -> tuple[str, Any]:
    name, _, value = assignment.partition("=")
    if not name or not value:
        raise SoundscapeError(f"{flag} {assignment!r} is not KEY=JSON. Write it like max_tokens=4096.")
    try:
        return name, json.loads(value)
    except ValueError as error:
        if value.lstrip().startswith(("{", "[")):
            raise SoundscapeError(f"{flag} {name}: not valid JSON ({error}). Check its quotes.") from error
        return name, value  # A bare word, as in reasoning_effort=low.
