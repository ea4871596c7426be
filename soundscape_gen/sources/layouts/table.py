"""A table of files or of parts of files: ours, ESC-50's, DCASE's, Common Voice's, or a NeMo manifest."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.fields import ABSENT, as_text, lookup, paths
from soundscape_gen.formats.jsonl import Row
from soundscape_gen.formats.recipe.sources import SourceConfig
from soundscape_gen.formats.table import plain_name, read_table
from soundscape_gen.formats.versions import Format
from soundscape_gen.sources.layouts.listing import Entry, Listing, SpooledEntries
from soundscape_gen.sources.parts import PartColumns, part_columns
from soundscape_gen.sources.source import DropError

METADATA_NAMES = ("metadata.jsonl", "metadata.csv", "metadata.tsv")
_NEMO_FIELD = "audio_filepath"
_FILE_FIELDS = ["file_name", "file", "path", "file_path", "audio", "audio_file", _NEMO_FIELD]
_LATER_FILE_FIELDS = [
    "audio_path",
    "audio_filename",
    "wav",
    "wav_path",
    "wav_filename",
    "fname",
    "slice_file_name",
]


def read_listing(table: bytes, where: str, config: SourceConfig, rules: Format) -> Listing:
    names = config.fields.get("file_name", _FILE_FIELDS + _LATER_FILE_FIELDS * rules.searches_for_audio)
    if config.columns and not set(map(plain_name, names)).intersection(map(plain_name, config.columns)):
        raise SoundscapeError(f"{where}: `columns` has no {names[0]}. Give that name to the files' column.")
    entries = SpooledEntries(_entries(read_table(table, where, names, config.columns), where, names))
    del table
    columns: dict[str, None] = {}
    has_absolute = False
    for entry in entries:
        columns |= dict.fromkeys(entry.fields)
        has_absolute = has_absolute or is_absolute(entry.file)
    parts = part_columns(columns, config)
    if not rules.reads_parts:
        return Listing(
            SpooledEntries(_inside_folder(entry, posixpath.basename(where)) for entry in entries),
            warnings=parts.warnings(rules),
            unread_parts=[*parts.names.values(), *parts.unused],
        )
    for role, name in parts.names.items():
        if all(lookup(entry.fields, name) is ABSENT for entry in entries):
            raise SoundscapeError(
                f"{where}: no row has the field {name!r} (found: {listing(columns, most=20)}). "
                f"Correct `fields.{role}` in the recipe."
            )
    if has_absolute or parts.names:
        short = _short_names({entry.file for entry in entries}) if has_absolute else {}
        entries = SpooledEntries(_with_part(_renamed(entry, short, names), parts) for entry in entries)
    return Listing(
        entries,
        warnings=parts.warnings(rules),
        is_manifest=_NEMO_FIELD in columns and config.table is not None,
        unread_parts=[*parts.unused, *config.ignore],
    )


def as_posix(file: str) -> str:
    return posixpath.normpath(file.replace("\\", "/"))


def is_absolute(file: str) -> bool:
    return file.startswith("/") or (file[1:2] == ":" and bool(PureWindowsPath(file).drive))


def _entries(records: Iterator[Row], where: str, names: list[str]) -> Iterator[Entry]:
    unnamed, are_all_unnamed, table = None, True, posixpath.basename(where)
    for record in records:
        place = record.place_in(table)
        value = next(filter(as_text, (lookup(record.fields, name) for name in names)), None)
        given = as_text(value) or ""
        written = record.spaced_key if record.spaced_key.strip() == given else value
        file = as_posix(given) if given else ""
        spaced = as_posix(written) if given and isinstance(written, str) and written != given else ""
        problem = None
        if record.problem:
            problem = DropError("bad row", f"{place}: {record.problem}" if given else record.problem)
        elif not given:
            if not any(
                as_text(one) or (one and isinstance(one, dict | list)) for one in record.fields.values()
            ):
                continue
            unnamed = unnamed or record.fields
            problem = DropError("bad row", f"it has no {names[0]}")
        are_all_unnamed = are_all_unnamed and not (given or record.problem)
        yield Entry(file or place, place, file, record.fields, problem=problem, spaced_file=spaced)
    if unnamed and are_all_unnamed:
        raise SoundscapeError(
            f"{where}: no row has a {names[0]} (found: {listing(paths(unnamed), most=20)}). "
            "Rename that field, or name it in the recipe: `fields: {file_name: FIELD}`."
        )


def _inside_folder(entry: Entry, table: str) -> Entry:
    file = entry.file
    if entry.problem or not (file.split("/")[0] in ("", "..") or PureWindowsPath(file).drive or "\0" in file):
        return entry
    return replace(
        entry,
        problem=DropError("outside the folder", f"{entry.place}: give a path from the folder of {table}"),
    )


def _short_names(files: set[str]) -> dict[str, str]:
    """For each absolute path, the shortest end that tells it from the others, which outlasts a move."""
    names: dict[str, str] = {}
    left, depth = list(filter(is_absolute, files)), 1
    while left:
        ends = {file: "/".join(file.split("/")[-depth:]) for file in left}
        counts = Counter(ends.values())
        names |= {
            file: end.lstrip("/")
            for file, end in ends.items()
            if end == file or (counts[end] == 1 and end not in files)
        }
        left, depth = [file for file in left if file not in names], depth + 1
    return names


def _renamed(entry: Entry, short: dict[str, str], names: list[str]) -> Entry:
    """Neither an id nor a column that a recipe copies into its keys may hold an absolute path."""
    if entry.file not in short:
        return entry
    columns = set(map(plain_name, names))
    fields = {
        key: short[entry.file] if plain_name(key) in columns else one for key, one in entry.fields.items()
    }
    return replace(entry, name=short[entry.file], fields=fields)


def _with_part(entry: Entry, parts: PartColumns) -> Entry:
    if entry.problem or not parts.names:
        return entry
    try:
        span, channel = parts.span(entry.fields), parts.channel(entry.fields)
    except DropError as error:
        return replace(entry, name=f"{entry.name} ({entry.place})", problem=error)
    times = "-".join("" if time is None else f"{time:.6f}".rstrip("0").rstrip(".") for time in span or ())
    name = "#".join(filter(None, [entry.name, "" if channel is None else f"ch{channel}", times]))
    return replace(entry, name=name, span=span, channel=channel)
