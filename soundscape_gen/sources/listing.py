"""Loose audio files that a metadata table lists."""

import posixpath
from collections.abc import Callable, Iterator
from pathlib import PureWindowsPath
from typing import Any

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.recipe.sources import SourceConfig
from soundscape_gen.formats.table import read_table
from soundscape_gen.rng import fraction
from soundscape_gen.sources.fields import as_text, lookup, paths
from soundscape_gen.sources.source import DropError, RawAudio, Row

METADATA_NAMES = ("metadata.jsonl", "metadata.csv", "metadata.tsv")
_FILE_FIELDS = ["file_name", "file", "path", "file_path", "audio", "audio_file", "audio_filepath"]


def listed_rows(
    table: bytes, where: str, config: SourceConfig, seed: int, find: Callable[[str], RawAudio]
) -> list[Row]:
    """In a seeded order that doesn't depend on the table's. `find` gets a path inside the table's folder."""
    names = config.fields.get("file_name", _FILE_FIELDS)
    rows: dict[str, tuple[int, dict[str, Any], DropError | None]] = {}
    table_name = posixpath.basename(where)
    unnamed: list[dict[str, Any]] = []
    for record in read_table(table, where, names):
        place = f"{table_name}, line {record.line}"
        given = next(filter(None, (as_text(lookup(record.fields, name)) for name in names)), None)
        name = posixpath.normpath(given.replace("\\", "/")) if given else place
        problem = None
        if record.problem:
            problem = DropError("bad row", f"{place}: {record.problem}" if given else record.problem)
        elif not given:
            if not any(map(as_text, record.fields.values())):
                continue
            unnamed.append(record.fields)
            problem = DropError("bad row", f"it has no {names[0]}")
        elif name.split("/")[0] in ("", "..") or PureWindowsPath(name).drive or "\0" in name:
            problem = DropError("outside the folder", f"{place}: give a path from the folder of {table_name}")
        if name in rows and rows[name][1] != record.fields:
            problem = DropError(
                "listed twice", f"with other labels on lines {rows[name][0]} and {record.line}"
            )
        if name not in rows or problem:
            rows[name] = record.line, record.fields, problem
    if unnamed and len(unnamed) == len(rows):
        raise SoundscapeError(
            f"{where}: no row has a {names[0]} (found: {listing(paths(unnamed[0]), most=20)}). "
            "Rename that field, or name it in the recipe: `fields: {file_name: FIELD}`."
        )

    def row(position: int, name: str) -> Row:
        _, fields, problem = rows[name]
        return Row(name, position, fields, lambda: find(name), problem)

    order = sorted(rows, key=lambda name: fraction(seed, "pool", name))
    return [row(position, name) for position, name in enumerate(order)]


def rows_from(rows: list[Row]) -> Callable[[int], Iterator[Row]]:
    return lambda start: iter(rows[start:])
