"""Links from a score's page to a corpus's audio."""

from pathlib import Path

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.report.pages.paging import url
from soundscape_gen.split.location import Location, inside


def audio_folder(location: Location) -> Path | None:
    """None for a corpus on the Hub, since a page uses no network."""
    return location.root if isinstance(location.root, Path) else None


def audio_link(folder: Path | None, name: str | None) -> str | None:
    """None unless the audio is a file within the folder."""
    if not folder or not name:
        return None
    try:
        name = inside(name)
    except SoundscapeError:
        return None
    return url(name) if (folder / name).is_file() else None
