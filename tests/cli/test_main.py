"""A script can tell from the exit status what happened."""

import os
import subprocess
import sys

import pytest

import soundscape_gen
from soundscape_gen.cli.main import main
from soundscape_gen.parallel import Workers


class Panic(BaseException):
    """As a Rust extension raises."""


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (soundscape_gen.SoundscapeError("x: no such folder."), 2, "error: x: no such folder.\n"),
        (PermissionError(13, "Permission denied", "x"), 2, "error: x: Permission denied.\n"),
        (KeyError("clips"), 3, "error: unexpected KeyError: 'clips'. Run again with --debug"),
        (EOFError("cut short"), 3, "error: unexpected EOFError: cut short."),
        (Panic("overflow"), 3, "error: unexpected Panic: overflow."),
        (MemoryError(), 3, "error: out of memory."),
        (KeyboardInterrupt(), 130, ""),
    ],
)
@pytest.mark.parametrize("debug", [[], ["--debug"]])
def test_each_kind_of_failure_has_its_status(error, status, message, debug, monkeypatch, capsys):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setitem(vars(soundscape_gen), "verify", fail)
    with pytest.raises(SystemExit) as stop:
        main(["verify", "x", *debug])
    err = capsys.readouterr().err
    assert (stop.value.code, message in err) == (status, True)
    assert ("Traceback" in err) == bool(debug and message)


def test_a_worker_that_dies_is_a_crash(cli, monkeypatch):
    def die(*arguments, **options):
        with Workers(2) as workers:
            list(workers.map(os._exit, [1]))

    monkeypatch.setitem(vars(soundscape_gen), "verify", die)
    run = cli("verify", "x")
    assert (run.status, "A worker process died" in run.err) == (3, True)


@pytest.mark.parametrize(
    ("argument", "closed"), [("--help", "stdout"), ("--version", "stdout"), ("--no-such-flag", "stderr")]
)
def test_a_closed_pipe_ends_the_program_quietly(argument, closed, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    program = "from soundscape_gen.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", program, argument], **streams)
    os.close(writer)
    assert (done.returncode, done.stdout or done.stderr or b"") == (141, b"")
