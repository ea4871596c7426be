"""Labels without audio, read as if they had been imported."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from soundscape_gen.errors import InputError
from soundscape_gen.formats.key import Key
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.problems import OnFault, refuse
from soundscape_gen.formats.text import read_start
from soundscape_gen.formats.timed_labels.keys import SUFFIXES, read_labelled
from soundscape_gen.split.layout import MANIFEST
from soundscape_gen.split.reader import SplitClip, SplitReader, find_split, is_split_folder
from soundscape_gen.storage.files import visible_files

_SNIFFED_CHARACTERS = 2**16
_OWN_SUFFIXES = (".json", ".jsonl")
_OF_A_LABEL = re.compile(r'"(?:start|start_time|onset|supervisions|annotations)"\s*:')


@dataclass(frozen=True)
class _LabelReader(SplitReader):
    """Labels without audio, read as if they had been imported."""

    keys: tuple[Key, ...] = field(repr=False)
    covered: Labelled = field(repr=False)

    @property
    def labelled(self) -> Labelled:
        return self.covered

    def located_keys(self, on_fault: OnFault = refuse) -> Iterator[tuple[str, Key]]:
        return ((f"{self.path}, {key.clip_id}", key) for key in self.keys)

    def clips(self, *, with_plans: bool = True) -> Iterator[SplitClip]:
        return (SplitClip(self.location, key, {}, None) for key in self.keys)


def open_keys(source: str | Path, uem: Path | None = None) -> SplitReader:
    """A split, its file of keys, or a file or folder of labels."""
    location = find_split(source)
    if not location.file and isinstance(folder := location.root, Path) and _is_label_folder(folder):
        keys, labelled = read_labelled([folder], uem)
        return _LabelReader(location, folder, tuple(keys), labelled)
    reader = SplitReader.at(location)
    if location.file and _holds_labels(reader.path):
        keys, labelled = read_labelled([reader.path], uem)
        return _LabelReader(location, reader.path, tuple(keys), labelled)
    if uem:
        raise InputError(source, "--uem goes with labels, such as an RTTM. For a split, give it to `import`.")
    return reader


def _is_label_folder(folder: Path) -> bool:
    if is_split_folder(folder) or (folder / MANIFEST).exists():
        return False
    # Parquet files may be an exported split's.
    files = visible_files(folder, SUFFIXES - {".parquet"})
    return bool(files) and all(map(_holds_labels, files))


def _holds_labels(path: Path) -> bool:
    start = read_start(path, _SNIFFED_CHARACTERS).lstrip()
    if path.suffix.lower() in _OWN_SUFFIXES or start.startswith(("{", "[")):
        return '"events"' not in start and bool(_OF_A_LABEL.search(start))
    return True
