"""Finding the audio files that a listing names."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path

from soundscape_gen.sources.layouts.listing import Listing
from soundscape_gen.sources.layouts.table import is_absolute
from soundscape_gen.sources.source import DropError
from soundscape_gen.storage.files import files_below, is_audio_name, without_audio_suffix

# A search beside the source's folder gives up after this many files.
_MOST_FILES_SEARCHED = 100_000
# A toolkit's relative paths start at its working directory, as from egs/corpus/s5 for data/train.
_FOLDERS_ABOVE = 3


def loose(name: str) -> str:
    """A table made on Windows or macOS may differ from the disk in letter case or Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


@dataclass
class AudioFiles:
    folder: Path
    audio_root: Path | None
    listing: Listing

    def why_missing(self, file: str) -> DropError:
        if re.match(r"\w\w+:/", file):
            return DropError("not a file", "URLs are never fetched; download the files, and list those")
        if not self._may_read(normal(self._root / file)):
            return DropError("outside the folder", "set `audio_root` to a folder that holds it")
        near = self._by_stem.get(_stem(file), [])
        return DropError("missing", "no such file" + (f", but there is {near[0]}" if len(near) == 1 else ""))

    def search(self, file: str) -> Path | None:
        # Unlike Path.is_file, it doesn't raise on a long name.
        exact = (path for path in self.places(file) if os.path.isfile(path) and self._may_read(path))  # noqa: PTH113
        return next(exact, None) or self._loose_match(file)

    def way_out(self, file: str) -> str:
        """Where a file that wasn't found seems to be, and what to tell the recipe."""
        if re.match(r"\w\w+:/", file):
            return "URLs are never fetched: download the files, and list those."
        if os.path.isfile(path := normal(self._root / file)):  # noqa: PTH113
            holder = self._common if is_absolute(file) else os.path.relpath(path.parent, self.folder)
            return f"It is outside the folder. To read it there, add `audio_root: {holder}`."
        if (found := self.nearest(file)) is None:
            return "Nothing of that name is in or beside the folder. Set `audio_root` to where the files are."
        if root := root_of(file, found):
            return f"There is {found}: add `audio_root: {root}` to the source."
        return f"There is {found}: correct the names in the table, or leave out their folders and suffixes."

    def nearest(self, file: str) -> str | None:
        """The path from the folder of a file with that name, in it or beside it."""
        beside = (f"../{name}" for name in islice(files_below(self.folder.parent), _MOST_FILES_SEARCHED))
        for names in (files_below(self.folder), beside):
            if near := [name for name in names if _stem(name) == _stem(file) and is_audio_name(name)]:
                found = max(near, key=lambda name: _shared_end(name, file))
                return Path(os.path.relpath(self.folder / found, self.folder)).as_posix()
        return None

    @property
    def _root(self) -> Path:
        return self.audio_root or self.folder

    def _may_read(self, path: Path) -> bool:
        """A table that came with a download must not pull other files of this machine into a split."""
        return self.listing.is_manifest or path.is_relative_to(self.folder) or path.is_relative_to(self._root)

    def places(self, file: str) -> Iterator[Path]:
        """Where a file is looked for under its exact name, in order."""
        if not is_absolute(file):
            yield from (normal(start / file) for start in self._starts)
            # Such a path starts at the table, and the audio root says that it may leave the folder.
            if self.audio_root and file.startswith("../"):
                yield from (normal(table.parent / file) for table in self.listing.tables[:1])
            return
        if not self.audio_root:
            yield normal(Path(file))
        # Where the named file is there but may not be read, only a copy of it stands in.
        size = None if self.audio_root else _size(Path(file))
        # The corpus may have moved. What tells its files apart stays, so none is taken for another.
        parts = file.split("/")
        for cut in range(1, self._common.rstrip("/").count("/") + 2):
            starts = self._starts if cut < len(parts) - 1 else self._starts[:1]
            moved = (normal(start.joinpath(*parts[cut:])) for start in starts)
            yield from (path for path in moved if size is None or _size(path) == size)
        yield normal(Path(file))

    @cached_property
    def _starts(self) -> Sequence[Path]:
        if self.audio_root:
            return [self.audio_root]
        above = self.folder.parents[:_FOLDERS_ABOVE] if self.listing.is_manifest else ()
        beside_table = [table.parent for table in self.listing.tables[:1]]
        # Common Voice names its files from clips/.
        is_common_voice = any("client_id" in entry.fields for entry in islice(self.listing.entries, 1))
        clips = [start / "clips" for start in beside_table if is_common_voice]
        return list(dict.fromkeys([self.folder, *beside_table, *clips, *above]))

    @cached_property
    def _common(self) -> str:
        """The folder that holds all files with an absolute path."""
        folders = {posixpath.dirname(one.file) for one in self.listing.entries if is_absolute(one.file)}
        return "/".join(_shared_start([folder.split("/") for folder in folders])) or "/"

    def _loose_match(self, file: str) -> Path | None:
        """A name may lack its suffix. Under an audio root, a bare name may be in any one subfolder."""
        name = loose(file)
        near = self._by_stem.get(_stem(file), []) if file else []
        same = [one for one in near if name in (loose(one), loose(posixpath.splitext(one)[0]))]
        if not same and self.audio_root and "/" not in file:
            same = [one for one in near if not is_audio_name(file) or name == loose(posixpath.basename(one))]
        return self._root / same[0] if len(same) == 1 else None

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in filter(is_audio_name, files_below(self._root)):
            found[_stem(name)].append(name)
        return found


class FilesInFolder(AudioFiles):
    """For a format that doesn't search for audio: a name is a path from the folder, and nothing else."""

    def places(self, file: str) -> Iterator[Path]:
        yield self.folder / file

    def why_missing(self, file: str) -> DropError:
        return DropError("missing", "no such file")

    def search(self, file: str) -> Path | None:
        if os.path.isfile(path := self.folder / file):  # noqa: PTH113 - Path.is_file raises on a long name.
            return path
        return matches[0] if len(matches := self._by_loose_name.get(loose(file), [])) == 1 else None

    @cached_property
    def _by_loose_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in filter(Path.is_file, self.folder.rglob("*")):
            found[loose(path.relative_to(self.folder).as_posix())].append(path)
        return found


def root_of(file: str, found: str) -> str | None:
    """The audio root under which a listed name leads to `found`, if there is one."""
    shared = _shared_end(found, file)
    has_other_suffix = is_audio_name(file) and loose(posixpath.basename(file)) != loose(
        posixpath.basename(found)
    )
    if has_other_suffix or (shared < len(file.split("/")) and not is_absolute(file)):
        return None
    return "/".join(found.split("/")[:-shared]) or "."


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except (OSError, ValueError):
        return None


def _stem(file: str) -> str:
    return without_audio_suffix(loose(posixpath.basename(file)))


def _shared_end(found: str, file: str) -> int:
    """How many names end both paths, given that the last ones match."""
    folders = [loose(path).split("/")[-2::-1] if "/" in path else [] for path in (found, file)]
    return 1 + len(_shared_start(folders))


def _shared_start(lists: list[list[str]]) -> list[str]:
    return [names[0] for names in takewhile(lambda names: len(set(names)) == 1, zip(*lists, strict=False))]
