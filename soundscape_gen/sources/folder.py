"""A folder of recordings, with a table or in the layout of a known corpus."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from soundscape_gen.errors import SoundscapeError, counted, listing, suggestion
from soundscape_gen.formats.fields import ABSENT, as_text, is_placeholder, lookup
from soundscape_gen.formats.uaap import UNLABELLED_LAYERS, VOICED_LAYERS
from soundscape_gen.formats.versions import LATEST_FORMAT_LINE
from soundscape_gen.sources.alignments import AlignmentFiles, WordTimer, alignment_files
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.layouts import table
from soundscape_gen.sources.layouts.audio_files import AudioFiles, FilesInFolder, normal
from soundscape_gen.sources.layouts.listing import Entry, ListedRows, Listing, read_bytes
from soundscape_gen.sources.layouts.manifests import read_kaldi, read_lhotse
from soundscape_gen.sources.layouts.recognise import tables_in
from soundscape_gen.sources.layouts.trees import read_class_folders, read_librispeech
from soundscape_gen.sources.source import PieceInfo, Row, Shard
from soundscape_gen.sources.stamps import file_state, files_stamp, folder_stamp, names_stamp
from soundscape_gen.storage.files import AUDIO_SUFFIXES

log = logging.getLogger(__name__)

_FORMAT_1_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a")
_READERS = {"folders": read_class_folders, "librispeech": read_librispeech, "kaldi": read_kaldi}


def metadata_files(folder: Path) -> list[Path]:
    found = {name.lower(): name for name in os.listdir(folder) if name[:9].lower() == "metadata."}  # noqa: PTH208
    return [folder / found[name] for name in table.METADATA_NAMES if name in found]


@dataclass
class FolderSource(Source):
    folder: Path
    # The state of each file that its rows have depended on so far, or that was looked for in vain.
    consulted: dict[str, str] = field(default_factory=dict, init=False)
    _timer: WordTimer = field(default_factory=WordTimer, init=False)

    def stamp(self) -> str:
        """Only a source that may have files outside its folder is listed for this."""
        stamp = folder_stamp(self.folder)
        if self._alignments_path:
            stamp += files_stamp(alignment_files(self._alignments_path))
        if not (self.config.layout or self.config.table or self.config.audio_root):
            return stamp
        files = (
            self.local_paths() if self._listing.is_manifest or self._outside_root else self._listing.tables
        )
        return stamp + files_stamp(path for path in files if not path.is_relative_to(self.folder))

    def names_stamp(self) -> str:
        """Changes when a file comes or goes that a layout would list, or a loose name would match."""
        others = [path for path in (self._outside_root, self._alignments_path) if path and path.is_dir()]
        return " ".join(map(names_stamp, [self.folder, *others]))

    def local_paths(self) -> Iterator[Path]:
        yield self.folder
        yield from self._listing.tables
        yield from filter(None, map(self._audio.search, self._listed_files()))
        yield from alignment_files(self._alignments_path) if self._alignments_path else ()

    def shards(self) -> Sequence[Shard]:
        if self.rules.searches_for_audio and (problem := self._all_missing()):
            raise SoundscapeError(f"sources.{self.name}: {problem}")
        for path in self._listing.tables:
            self._consult(path)
        return [Shard("", self._rows, shuffled=True)]

    def with_words(self, piece: PieceInfo, row: Row) -> PieceInfo:
        if self._alignments:
            return self._timer.timed(piece, row.span, *self._alignments.tracks(row))
        if row.words and self.rules.times_words and self.layer == "speech":
            return self._timer.timed(piece, row.span, "lhotse", [list(row.words)])
        return piece

    def warnings(self, fields: Sequence[str]) -> list[str]:
        warnings = [*self._listing.warnings, *self._speaker_warning(), *self._timer.warnings()]
        if not self.rules.searches_for_audio and (problem := self._all_missing()):
            warnings.append(f"{problem} That takes {LATEST_FORMAT_LINE}.")
        overlapped = len(self._rows.overlapped)
        if overlapped and "overlapped" not in self.config.filter:
            warnings.append(
                f"{overlapped:,} rows overlap another row of their file, whose sound their keys won't name. "
                "`filter: {overlapped: {none_of: 'true'}}` leaves them out."
            )
        return warnings

    @cached_property
    def _listing(self) -> Listing:
        if self.config.layout == "lhotse":
            return read_lhotse(self.folder, self._table)
        if self.config.layout:
            return _READERS[self.config.layout](self.folder)
        if self._table is None:
            return self._unlabelled_files()
        where = self._table.as_posix()
        self._consult(self._table)
        found = table.read_listing(read_bytes(self._table), where, self.config, self.rules)
        if not self.config.table:
            for other in metadata_files(self.folder)[1:]:
                log.warning("%s is not read, because %s is beside it.", other, self._table.name)
        return replace(found, tables=[self._table])

    @cached_property
    def _table(self) -> Path | None:
        if self.config.table is None:
            found = [] if self.config.layout else metadata_files(self.folder)
            if not found and not self.config.layout and self.layer not in UNLABELLED_LAYERS:
                raise SoundscapeError(
                    f"sources.{self.name}: {self.folder} has no metadata file. Name its `table`."
                )
            return found[0] if found else None
        if not os.path.isfile(path := normal(self.folder / self.config.table)):  # noqa: PTH113
            known = tables_in(self.folder)
            hint = suggestion(self.config.table, known) if known else "Give its path from `folder`."
            raise SoundscapeError(f"sources.{self.name}.table: {path} is not a file. {hint}")
        return path

    @cached_property
    def _rows(self) -> ListedRows:
        # A recipe's own label outranks what a layout assumes.
        assumed = {
            name: text for name, text in self._listing.assumed.items() if name not in self.config.labels
        }
        if not self.rules.reads_parts:
            return ListedRows(self._listing, self.seed, self._find)
        return ListedRows(self._listing, self.seed, self._find, lambda entry: assumed | self._group(entry))

    def _group(self, entry: Entry) -> dict[str, str]:
        """Sounds cut from one recording share its background, so a partition keeps them together."""
        if not entry.span or self.layer in VOICED_LAYERS or lookup(entry.fields, "group") is not ABSENT:
            return {}
        return {"group": entry.fields["recording"] if self.config.layout else entry.name.split("#")[0]}

    def _unlabelled_files(self) -> Listing:
        """Impulse responses and backgrounds need no labels, and so no table."""
        suffixes = AUDIO_SUFFIXES if self.rules.searches_for_audio else _FORMAT_1_SUFFIXES
        paths = [path for path in self.folder.rglob("[!.]*") if path.suffix.lower() in suffixes]
        names = [path.relative_to(self.folder).as_posix() for path in paths]
        return Listing([Entry(name, name, name) for name in names])

    def _listed_files(self) -> Iterator[str]:
        seen = {""}
        for entry in self._listing.entries:
            for file in () if entry.problem else (entry.file, entry.spaced_file):
                if file not in seen:
                    seen.add(file)
                    yield file

    @property
    def _alignments_path(self) -> Path | None:
        return normal(self.folder / self.config.alignments) if self.config.alignments else None

    @cached_property
    def _alignments(self) -> AlignmentFiles | None:
        path = self._alignments_path
        return AlignmentFiles(path, self._listed_files(), self._consult) if path else None

    @property
    def _audio_root(self) -> Path | None:
        return normal(self.folder / self.config.audio_root) if self.config.audio_root else None

    @property
    def _outside_root(self) -> Path | None:
        root = self._audio_root
        return root if root and not root.is_relative_to(self.folder) else None

    @cached_property
    def _audio(self) -> AudioFiles:
        kind = AudioFiles if self.rules.searches_for_audio else FilesInFolder
        return kind(self.folder, self._audio_root, self._listing)

    def _all_missing(self) -> str | None:
        if any(map(self._audio.search, self._listed_files())):
            return None
        if not (files := list(dict.fromkeys(map(str.strip, self._listed_files())))):
            return None
        return (
            f"none of the {counted(len(files), 'file')} that it lists was found, such as {files[0]:.200}. "
            + self._audio.way_out(files[0])
        )

    def _speaker_warning(self) -> list[str]:
        names = self.config.fields.get("speaker", ["speaker", "speaker_id", "client_id"])
        if self.layer not in VOICED_LAYERS:
            return []
        given = Counter(as_text(lookup(one.fields, name)) for one in self._listing.entries for name in names)
        found = {text: rows for text, rows in given.items() if text and is_placeholder("speaker", text)}
        if not found:
            return []
        rows = counted(sum(found.values()), "row")
        start = f"the speaker of {rows} is {listing(map(repr, sorted(found)))}"
        if not self.rules.normalises_labels:
            return [f"{start}, which format 1 takes for one person. Add {LATEST_FORMAT_LINE}."]
        return [f"{start}, which names nobody, so each counts as a person of its own."]

    def _find(self, file: str) -> Path:
        path = self._audio.search(file)
        for place in self._audio.places(file):
            if place == path:
                break
            self._consult(place)
        if path is None:
            raise self._audio.why_missing(file)
        self._consult(path)
        return path

    def _consult(self, path: Path) -> None:
        if (name := str(path)) not in self.consulted:
            self.consulted[name] = file_state(name)
