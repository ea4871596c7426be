"""The one way in which a path that a user gives becomes a `Path`."""

import os
import re
from pathlib import Path

from soundscape_gen.errors import SoundscapeError

# One slash is enough, since a `Path` has already turned s3://bucket into s3:/bucket. One letter is a drive.
_URL = re.compile(r"((?:\w+::)*[A-Za-z][A-Za-z0-9+.-]+):/")


def local_path(given: str | os.PathLike[str]) -> Path:
    """Expand `~`, and refuse a URL, which would pass for a folder named `s3:`."""
    text = os.fspath(given)
    if url := _URL.match(text):
        # Not the whole of it: a URL may hold a password or a signature.
        raise SoundscapeError(
            f"{url[1]}://...: this is a URL, and a local path is needed. "
            "Use a local folder and copy the files to or from it, or mount the storage."
        )
    # Path.expanduser raises on a name such as ~draft, which a shell leaves as it is.
    return Path(os.path.expanduser(text))  # noqa: PTH111
