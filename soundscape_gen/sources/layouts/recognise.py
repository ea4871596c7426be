"""Telling which layout a folder seems to have, to show the recipe lines that read it."""

import posixpath
from dataclasses import replace
from itertools import islice
from pathlib import Path
from textwrap import indent
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.key import KEY_LABELS
from soundscape_gen.formats.recipe.plain_yaml import dump_yaml
from soundscape_gen.formats.recipe.sources import SourceConfig
from soundscape_gen.formats.table import plain_name
from soundscape_gen.formats.uaap import UNLABELLED_LAYERS, Layer
from soundscape_gen.formats.versions import FORMAT_VERSION, FORMATS
from soundscape_gen.sources.layouts import table
from soundscape_gen.sources.layouts.audio_files import AudioFiles, root_of
from soundscape_gen.sources.layouts.listing import read_bytes
from soundscape_gen.sources.layouts.manifests import LHOTSE_MANIFEST, lhotse_manifests
from soundscape_gen.sources.layouts.trees import TRANSCRIPT_SUFFIX
from soundscape_gen.storage.files import files_below, is_audio_name

_MOST_FILES = 200_000
_MOST_TABLES_TRIED = 20
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")
# Common Voice's table of all good clips, beside those of its splits and of its rejects.
_BEST_TABLE = "validated.tsv"
_CLASS_COLUMNS = ("category", "class", "eventlabel", "scenelabel", "label", "labels")
_GROUP_COLUMNS = ("srcfile", "fsid")

Settings = dict[str, Any]


def likely_layer(folder: Path) -> Layer:
    """Speech corpora come in a toolkit's layout, or with a table that names no classes."""
    found = _recognised(folder, "speech")
    return "speech" if found and "class" not in found[1].get("fields", ()) else "sound_event"


def recipe_lines(name: str, layer: Layer, folder: Path) -> str | None:
    if (found := _recognised(folder, layer)) is None:
        return None
    kind, settings = found
    source = {"layer": layer, "folder": str(folder), **settings}
    lines = dump_yaml({"format_version": FORMAT_VERSION, "sources": {name: source}}).rstrip("\n")
    return f"It looks like {kind}, which these recipe lines read:\n\n{indent(lines, '  ')}"


def tables_in(folder: Path) -> list[str]:
    """The likeliest first."""
    files = islice(files_below(folder), _MOST_FILES)
    found = [name for name in files if name.lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)]
    return sorted(found, key=lambda name: (posixpath.basename(name) != _BEST_TABLE, name.count("/"), name))


def _recognised(folder: Path, layer: Layer) -> tuple[str, Settings] | None:
    files = list(islice(files_below(folder), _MOST_FILES))
    return _toolkit(folder, files) or _with_table(folder, layer) or _class_folders(files, layer)


def _toolkit(folder: Path, files: list[str]) -> tuple[str, Settings] | None:
    for name in sorted(files, key=lambda name: name.count("/")):
        home = (folder / name).parent if name.endswith(("wav.scp", ".gz", ".jsonl", ".json")) else folder
        if name.lower().endswith(TRANSCRIPT_SUFFIX):
            return "LibriSpeech", {"layout": "librispeech"}
        if posixpath.basename(name) == "wav.scp":
            return "a Kaldi data directory", {"folder": str(home), "layout": "kaldi"}
        if LHOTSE_MANIFEST.fullmatch(posixpath.basename(name)):
            first, *others = lhotse_manifests(home)
            chosen = {"table": first.name} if others else {}
            return "Lhotse manifests", {"folder": str(home), "layout": "lhotse", **chosen}
    return None


def _with_table(folder: Path, layer: Layer) -> tuple[str, Settings] | None:
    for name in tables_in(folder)[:_MOST_TABLES_TRIED]:
        config = SourceConfig(folder=str(folder), table=name)
        try:
            listed = table.read_listing(read_bytes(folder / name), name, config, FORMATS[FORMAT_VERSION])
        except (SoundscapeError, OSError):
            continue
        if first := next((entry for entry in listed.entries if entry.file), None):
            settings: Settings = {"table": name}
            audio = AudioFiles(folder, None, replace(listed, tables=[folder / name]))
            if not audio.search(first.file) and (near := audio.nearest(first.file)):
                settings |= {"audio_root": root} if (root := root_of(first.file, near)) else {}
                settings |= _urban_sound(first.fields, near)
            if fields := _fields(first.fields, layer):
                settings["fields"] = fields
            return "a corpus with a table of its own", settings
    return None


def _urban_sound(columns: dict[str, Any], found: str) -> Settings:
    """UrbanSound8K's files are in a subfolder for each fold, and its times are of the uncut recordings."""
    if "slice_file_name" not in columns:
        return {}
    return {"audio_root": posixpath.dirname(posixpath.dirname(found)) or ".", "ignore": ["start", "end"]}


def _fields(columns: dict[str, Any], layer: Layer) -> dict[str, str]:
    by_plain_name = {plain_name(name): name for name in columns}
    class_column, group_column = (
        next((by_plain_name[name] for name in names if name in by_plain_name), None)
        for names in (_CLASS_COLUMNS, _GROUP_COLUMNS)
    )
    fields = {"class": class_column, "group": group_column}
    if layer not in ("speech", *UNLABELLED_LAYERS) and not {"description", "caption"} & by_plain_name.keys():
        # Clotho has five captions in a row.
        fields = {next(iter(KEY_LABELS[layer])): by_plain_name.get("caption1", class_column), **fields}
    return {label: column for label, column in fields.items() if column and column != label}


def _class_folders(files: list[str], layer: Layer) -> tuple[str, Settings] | None:
    classes = {name.split("/")[0] for name in files if "/" in name and is_audio_name(name)}
    return ("a folder for each class", {"layout": "folders"}) if classes and layer != "speech" else None
