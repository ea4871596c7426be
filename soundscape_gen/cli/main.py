"""The `soundscape-gen` program. Commands import the library when they run, so that `--help` is quick."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from soundscape_gen.cli import annotate, corpus, export, generate, pool, score, split
from soundscape_gen.cli.output import complain, hide_redirected_progress, say, show_log
from soundscape_gen.errors import SoundscapeError, WorkerDiedError
from soundscape_gen.version import __version__

_BAD_INPUT = 2
_CRASHED = 3
# What a shell reports for a program that SIGPIPE ended.
_CLOSED_PIPE = 141

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(generate.generate)
app.command("import")(split.import_split)
app.command()(split.verify)
app.command()(split.rekey)
app.command()(split.replace)
app.command()(split.diff)
app.command()(generate.rebuild)
app.command()(generate.merge)
app.command()(split.fit)
app.add_typer(pool.app, name="pool")
app.add_typer(corpus.app, name="corpus")
app.command()(score.score)
app.command()(score.compare)
app.command()(score.transfer)
app.command()(export.questions)
app.command()(annotate.annotate)
app.command()(export.export)
app.command()(export.report)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"soundscape-gen {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show a traceback with an error.")] = False,
) -> None:
    """Generate soundscape benchmarks whose answer keys are true of the audio, and score models on them.

    Exit status: 0 done; 1 a check found faults; 2 bad usage or input; 3 a crash; 130 Ctrl-C;
    141 the output's pipe was closed.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    given = list(sys.argv[1:] if arguments is None else arguments)
    show_log()
    if arguments is None:  # The environment of a program that calls this is not ours to change.
        hide_redirected_progress()
        # Each of numpy's idle threads would spin for 2**28 cycles before it sleeps, from the import on.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    try:
        # --debug may stand anywhere on the line.
        status = _run([argument for argument in given if argument != "--debug"], debug="--debug" in given)
    except BrokenPipeError:
        _discard_output()
        status = _CLOSED_PIPE
    if arguments is None:
        # Python would search every module for garbage as it exits, which takes a tenth of a second.
        gc.freeze()
    sys.exit(status)


def _run(arguments: list[str], *, debug: bool) -> int | str | None:
    try:
        return _invoke(arguments)
    except (BrokenPipeError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in a Rust extension is no Exception.
        if debug:
            import traceback

            traceback.print_exc()
        status, message = _describe(error)
        complain(f"error: {message}")
        return status


def _invoke(arguments: list[str]) -> int | str | None:
    status = None
    try:
        app(arguments, prog_name="soundscape-gen")
    except SystemExit as stop:
        # Typer turns these two errors into status 1, which here means that a check found faults.
        handled = stop.__context__
        error = handled.__cause__ if isinstance(handled, typer.Abort) else handled
        if isinstance(error, BrokenPipeError | EOFError):
            raise error from None
        status = stop.code
    # A short output is still in its buffer, and would meet a closed pipe only as Python exits.
    print(end="", flush=True)
    return status


def _describe(error: BaseException) -> tuple[int, str]:
    if isinstance(error, SoundscapeError):
        return _CRASHED if isinstance(error, WorkerDiedError) else _BAD_INPUT, str(error)
    if isinstance(error, OSError) and error.strerror:
        return _BAD_INPUT, f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return _CRASHED, "out of memory. Try fewer --workers, or a machine with more."
    return _CRASHED, f"unexpected {type(error).__name__}: {error}. Run again with --debug to see where."


def _discard_output() -> None:
    """Python flushes both streams as it exits, and would report the closed pipe."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(nowhere, descriptor)
