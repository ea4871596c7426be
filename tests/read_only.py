"""A folder that really can't be written, also when the tests run as root."""

import ctypes
import multiprocessing
import os
import subprocess

import pytest

from tests.recordings import contents

_CAPABILITIES_V3 = 0x20080522


def _drop_privileges():
    """Root without capabilities obeys file modes, and still owns the tests' files."""
    if os.getuid() == 0:
        header, nothing = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, nothing) == 0


def with_read_only(folder, work):
    """What `work` returns in a child process that can't write to the folder."""
    context, before = multiprocessing.get_context("fork"), contents(folder)
    receiver, sender = context.Pipe(duplex=False)

    def child():
        _drop_privileges()
        with pytest.raises(PermissionError):
            (folder / "probe").touch()
        sender.send(work())

    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    process = context.Process(target=child)
    try:
        process.start()
        sender.close()
        result = receiver.recv()
    finally:
        process.join()
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    assert contents(folder) == before
    return result
