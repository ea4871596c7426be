"""A dataset of shards: WebDataset tars, parquet, Arrow, or audio files with a metadata table."""

import math
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from itertools import zip_longest
from pathlib import Path

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.rng import fraction
from soundscape_gen.formats.table import check_table_size
from soundscape_gen.sources import tar
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.labels import Labeller
from soundscape_gen.sources.layouts.listing import ListedRows
from soundscape_gen.sources.layouts.recognise import recipe_lines
from soundscape_gen.sources.layouts.table import METADATA_NAMES, read_listing
from soundscape_gen.sources.parts import with_parts
from soundscape_gen.sources.repository import Repository
from soundscape_gen.sources.source import MAX_MEMBER_BYTES, DropError, Row, Shard
from soundscape_gen.sources.stamps import folder_stamp
from soundscape_gen.sources.upstream import MLS, Upstream, upstream_of
from soundscape_gen.storage.files import pointer_problem

# A dataset that is stored in two of these ways is read in the one listed first.
_KINDS = (tar.SUFFIXES, (".parquet",), (".arrow",), METADATA_NAMES)


@dataclass
class DatasetSource(Source):
    # Where the files are, unless they are on the Hub.
    folder: Path | None
    # Shared by the sources that read one dataset, so that it is listed once.
    open_repository: Callable[[], Repository]

    @property
    def remote(self) -> bool:
        return self.folder is None

    @cached_property
    def repository(self) -> Repository:
        return self.open_repository()

    @cached_property
    def labeller(self) -> Labeller:
        return Labeller(self.layer, self.config, self.open_repository, self.rules, self.columns)

    def local_paths(self) -> Iterator[Path]:
        if self.folder:
            yield self.folder
            yield from (self.folder / shard.name for shard in self.shards())

    def stamp(self) -> str:
        # A pool stays at the commit that it was first built from, and so opens without the network.
        return folder_stamp(self.folder) if self.folder else "hub"

    def shards(self) -> Sequence[Shard]:
        """In a seeded order that goes round-robin through the dataset's folders."""
        by_folder: dict[str, list[str]] = {}
        is_weighed = bool(self._upstream and self._upstream.weighs_folders)
        for name in sorted(self._chosen_names, key=partial(self._rank, is_weighed)):
            folder = posixpath.dirname(name)
            by_folder.setdefault(posixpath.basename(folder) if is_weighed else folder, []).append(name)
        if self.remote:
            # A gated dataset lists its files to anyone, and refuses only a read.
            self.repository.check_access(next(iter(by_folder.values()))[0])
        return [self._shard(name) for turn in zip_longest(*by_folder.values()) for name in turn if name]

    def identify(self, shard: Shard, row: Row) -> tuple[str, dict[str, str | None]]:
        origin = {"shard": shard.name, "member": row.name}
        if not self.config.dataset:
            return f"{self.name}/{shard.name}/{row.name}", dict(origin)
        where = {"dataset": self.config.dataset, "revision": self.repository.commit}
        return f"{self.config.dataset}/{shard.name}/{row.name}", {**where, **origin}

    def warnings(self, fields: Sequence[str]) -> list[str]:
        if self._upstream is None:
            return super().warnings(fields)
        unasked = [
            name for name in self._chosen_names if _split_of(name) == "test" and not self._asks_for(name)
        ]
        if unasked and self.config.dataset == MLS:
            return [
                f"it draws from the dataset's official test set ({listing(unasked, most=2)}). "
                "Name the split that you mean in `files`, as in spanish/train-*."
            ]
        return []

    @cached_property
    def _upstream(self) -> Upstream | None:
        return upstream_of(self.config.dataset, self.rules)

    def _rank(self, is_weighed: bool, name: str) -> float:
        """Sorting by an exponential draw over the size picks each next shard in proportion to its size."""
        draw = fraction(self.seed, "shard", name)
        return -math.log1p(-draw) / max(1, self.repository.files[name]["size"]) if is_weighed else draw

    @cached_property
    def _chosen_names(self) -> list[str]:
        """A folder that has no training shards, as in a partial copy, gives what it has."""
        names = self._shard_names()
        if not (self._upstream and self._upstream.has_splits):
            return names
        wanted = {name for name in names if _split_of(name) == "train" or self._asks_for(name)}
        covered = set(map(posixpath.dirname, wanted))
        return [name for name in names if name in wanted or posixpath.dirname(name) not in covered]

    def _asks_for(self, name: str) -> bool:
        patterns = [pattern for pattern in self.config.files or () if _matches(name, pattern)]
        return bool(self.config.split) or any(_split_of(name) in pattern for pattern in patterns)

    def _shard_names(self) -> list[str]:
        everything = names = list(self.repository.files)
        if patterns := self.config.files:
            names = [name for name in names if any(_matches(name, pattern) for pattern in patterns)]
        elif self.config.config or self.config.split:
            names = self._files_of_split()
        for suffixes in _KINDS:
            if shards := [name for name in names if name.lower().endswith(suffixes)]:
                return shards
        where = self.config.dataset or self.folder
        is_plain_folder = self.config.folder and not patterns
        if is_plain_folder and self.folder and (lines := recipe_lines(self.name, self.layer, self.folder)):
            raise SoundscapeError(
                f"sources.{self.name}: {where} has no metadata.jsonl or metadata.csv. {lines}"
            )
        among = f" that matches {listing(patterns)}" if patterns else ""
        examples = {posixpath.dirname(name) or name: name for name in reversed(everything)}
        advice = (
            f"Correct sources.{self.name}.files" if patterns else "Add a table that lists the audio files"
        )
        raise SoundscapeError(
            f"sources.{self.name}: {where} has no metadata.jsonl, metadata.csv, tar, parquet or Arrow file"
            f"{among}. It has {listing(sorted(examples.values()), most=12) or 'no files'}. {advice}."
        )

    def _files_of_split(self) -> list[str]:
        """Only `datasets` knows which files make up a configuration and a split."""
        import datasets

        place = str(self.folder.resolve()) if self.folder else str(self.config.dataset)
        try:
            with self.repository.errors():
                builder = datasets.load_dataset_builder(
                    place, self.config.config, revision=self.repository.commit
                )
        except (ValueError, FileNotFoundError) as error:
            raise SoundscapeError(f"sources.{self.name}.config: {error}") from error
        by_split = {str(split): files for split, files in builder.config.data_files.items()}
        if self.config.split not in (None, *by_split):
            raise SoundscapeError(f"sources.{self.name}.split: the dataset has only {listing(by_split)}.")
        chosen = [files for split, files in by_split.items() if self.config.split in (None, split)]
        inside = {path.partition(f"{self.repository.root}/")[2] for files in chosen for path in files}
        return [name for name in self.repository.files if name in inside]

    def _shard(self, name: str) -> Shard:
        files = self.repository.files
        if not name.lower().endswith(METADATA_NAMES):
            read: Callable[[int], Iterator[Row]] = partial(self._rows, name)
            # The upstream datasets are known to hold each piece already cut.
            if self._upstream is None:
                read = with_parts(read, self.config, self.rules)
            return Shard(name, read, files[name]["size"], self.repository.version)
        check_table_size(files[name]["size"], name)
        folder = posixpath.dirname(name)

        @cache
        def rows() -> ListedRows:
            where = f"{self.config.dataset or self.folder}/{name}"
            listed = read_listing(self.repository.read(name), where, self.config, self.rules)
            return ListedRows(listed, self.seed, partial(self._file, folder))

        size = sum(details["size"] for path, details in files.items() if path.startswith(folder))
        version = f"{self.repository.version} {self.seed}"
        return Shard(name, lambda start: rows()(start), size, version, shuffled=True)

    def _rows(self, name: str, start: int) -> Iterator[Row]:
        with self.repository.open(name) as file:
            if self.repository.files[name]["size"] < 1024:
                if problem := pointer_problem(file.read()):
                    yield Row("(end)", start, problem=DropError("not fetched", problem))
                    return
                file.seek(0)
            if name.lower().endswith(tar.SUFFIXES):
                yield from tar.tar_rows(file, start)
            else:
                from soundscape_gen.sources import columnar

                read = columnar.parquet_rows if name.lower().endswith(".parquet") else columnar.arrow_rows
                to_row = partial(columnar.record_row, config=self.config, find=partial(self._file, ""))
                yield from read(file, start, to_row)

    def _file(self, folder: str, name: str) -> bytes | Path:
        """Only a file in the dataset's own listing is ever opened."""
        path = posixpath.join(folder, name)
        if path not in self.repository.files:
            raise DropError("missing", "the dataset has no such file")
        # By its path, a long file is decoded once for all of its parts.
        if self.folder and self.rules.reads_parts:
            return self.folder / path
        if self.repository.files[path]["size"] > MAX_MEMBER_BYTES:
            raise DropError("too large", "over the limit of 128 MB for a dataset's piece")
        return self.repository.read(path)


def _split_of(name: str) -> str:
    return posixpath.basename(name).partition("-")[0]


def _matches(name: str, pattern: str) -> bool:
    """A pattern may start at any folder, and `*` crosses folders."""
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"*/{pattern}")
